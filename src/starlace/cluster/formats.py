"""Parquet and .npy files, cut into spans of rows that can be read in little memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from starlace.errors import InputError

_SPAN_VALUES = 1 << 24
_MOST_SPANS = 1024  # of one file
_READ_BUFFER = 1 << 20


class Span(NamedTuple):
    start: int
    rows: int
    dimensions: int
    reader: Any


class _Columns(NamedTuple):
    values: tuple[str, ...]  # one column of lists, or a column for each dimension
    ids: str | None


def npy_spans(path: Path) -> list[Span]:
    from starlace.tables import read_vectors

    rows, width = read_vectors(path).shape
    step = _span_rows(rows, width)
    return [
        Span(start, min(step, rows - start), width, partial(_read_npy, path, start, min(start + step, rows)))
        for start in range(0, rows, step)
    ]


def _read_npy(path: Path, start: int, stop: int, rows: int) -> Iterator[tuple[np.ndarray, None]]:
    for first in range(start, stop, rows):
        # Mapped anew for each block, since a map's pages count toward the worker's memory while it lasts.
        yield np.atleast_2d(np.load(path, mmap_mode="r"))[first : min(first + rows, stop)], None


def _span_rows(rows: int, width: int) -> int:
    return max(_SPAN_VALUES // max(width, 1), rows // _MOST_SPANS, 1)


def parquet_spans(path: Path, column: str | None, ids: str | None) -> list[Span]:
    """Each span is one row group, or several small ones."""
    with _opened(path) as file:
        if not file.metadata.num_rows:
            return []
        columns = _columns(path, file.schema_arrow, column, ids)
        width = _matrix(path, next(file.iter_batches(1, columns=columns.values)), columns, 0, None).shape[1]
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    spans: list[Span] = []
    start, rows, groups, enough = 0, 0, [], _span_rows(sum(sizes), width)
    for group, size in enumerate(sizes):
        rows += size
        groups.append(group)
        if rows >= enough or group == len(sizes) - 1:
            spans.append(Span(start, rows, width, partial(_read_groups, path, columns, groups, start, width)))
            start, rows, groups = start + rows, 0, []
    return spans


def _read_groups(
    path: Path, columns: _Columns, groups: list[int], start: int, width: int, rows: int
) -> Iterator[tuple[np.ndarray, Any]]:
    names = [*columns.values, *([] if columns.ids is None else [columns.ids])]
    with _opened(path) as file:
        for batch in file.iter_batches(rows, groups, names, use_threads=False):
            ids = None
            if columns.ids is not None:
                ids = _filled(path, batch, columns.ids, start).to_numpy(zero_copy_only=False)
            yield _matrix(path, batch, columns, start, width), ids
            start += len(batch)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:
        try:
            yield pq.ParquetFile(file, buffer_size=_READ_BUFFER, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path} is damaged, or is neither Parquet nor .npy ({error}).") from None


def _columns(path: Path, schema: pa.Schema, column: str | None, ids: str | None) -> _Columns:
    column, ids = (None if name is None else _spelled(path, schema, name) for name in (column, ids))
    lists = [field.name for field in schema if _is_number(getattr(field.type, "value_type", pa.null()))]
    lists = [name for name in lists if not pa.types.is_dictionary(schema.field(name).type)]
    if column is not None and column not in lists:
        raise InputError(
            f"Column {column!r} of {path} holds {schema.field(column).type}, not lists of numbers."
        )
    if column is None and len(lists) > 1:
        raise InputError(f"{path} has several vector columns ({', '.join(lists)}). Name one.")
    if lists:
        return _Columns((column or lists[0],), ids)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    numbers = [field.name for field in schema if _is_number(field.type) and field.name not in [ids, *index]]
    if not numbers:
        raise InputError(f"{path} has neither a vector column nor number columns.")
    for name in numbers:
        if name.lower() == "id":
            raise InputError(f"Column {name!r} of {path} would be part of the vectors. Name it as the ids.")
    return _Columns(tuple(numbers), ids)


def _spelled(path: Path, schema: pa.Schema, name: str) -> str:
    found = [name] if name in schema.names else [own for own in schema.names if own.lower() == name.lower()]
    if len(found) != 1:
        raise InputError(f"{path} has no column {name!r}. It has: {', '.join(schema.names[:20])}.")
    return found[0]


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _matrix(
    path: Path, batch: pa.RecordBatch, columns: _Columns, start: int, width: int | None
) -> np.ndarray:
    values = [_filled(path, batch, name, start) for name in columns.values]
    if _is_number(values[0].type):
        return np.column_stack([column.to_numpy() for column in values])
    lengths = pc.list_value_length(values[0]).to_numpy()
    width = int(lengths[0]) if width is None else width
    for row in np.flatnonzero(lengths != width)[:1]:
        raise InputError(
            f"In {path}: Row {start + row} has {lengths[row]:,} values, and row 0 has {width:,}. "
            "Give vectors of one length."
        )
    return values[0].flatten().to_numpy(zero_copy_only=False).reshape(len(batch), width)


def _filled(path: Path, batch: pa.RecordBatch, name: str, start: int) -> pa.Array:
    column = batch.column(name)
    if column.null_count:
        row = start + column.is_null().index(True).as_py()
        raise InputError(
            f"In {path}: Row {row} has nothing in column {name!r}. Fill it in or leave the row out."
        )
    return column
