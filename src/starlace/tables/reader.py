"""A file or frame as a typed table."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from starlace.errors import InputError
from starlace.tables import is_frame
from starlace.tables.frames import as_frame
from starlace.tables.kinds import Kind


class Table(NamedTuple):
    frame: pl.DataFrame
    kinds: dict[str, Kind]
    notes: list[str]
    schema: dict[str, Any]


def infer_kinds(frame: Any) -> dict[str, Kind]:
    return read_table(frame).kinds


def read_table(
    source: Any,
    *,
    kinds: Mapping[str, Kind | str] | None = None,
    ids: Iterable[str] | Callable[[list[str]], Iterable[str]] = (),
    ignore: Iterable[str] = (),
    like: Mapping[str, Any] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> Table:
    if is_frame(source):
        frame = as_frame(source)
    elif Path(source).suffix == ".parquet":
        frame = pl.read_parquet(source)
    else:
        separator = separator or ("\t" if ".tsv" in Path(source).suffixes else ",")
        frame = pl.read_csv(source, infer_schema=False, separator=separator, has_header=header is not False)
    given = {name: Kind(column["kind"]) for name, column in like["columns"].items()} if like else {}
    given |= {name: Kind(kind) for name, kind in (kinds or {}).items()}
    given |= dict.fromkeys(ids(frame.columns) if callable(ids) else ids, Kind.ID)
    for name in [*given, *ignore]:
        if name not in frame.columns and given.get(name) != Kind.ID:
            raise InputError(f"There is no column {name!r}. The columns are {', '.join(frame.columns)}.")
    frame = frame.drop(ignore)
    found = {column.name: given.get(column.name) or _kind(column) for column in frame}
    frame = pl.DataFrame([_typed(column, found[column.name]) for column in frame])
    return Table(
        frame, found, [], {"version": 1, "columns": {n: {"kind": k.value} for n, k in found.items()}}
    )


def _kind(column: pl.Series) -> Kind:
    if column.dtype.is_numeric():
        return Kind.NUMBER
    if column.dtype.is_temporal():
        return Kind.DATE
    if column.dtype.is_nested():
        return Kind.VECTOR
    text = column.cast(pl.String).drop_nulls()
    if text.cast(pl.Float64, strict=False).null_count() == 0:
        return Kind.NUMBER
    return Kind.ID if text.n_unique() > max(20, len(text) / 2) else Kind.CATEGORY


def _typed(column: pl.Series, kind: Kind) -> pl.Series:
    if kind == Kind.NUMBER:
        if column.dtype == pl.String:
            whole = column.cast(pl.Int64, strict=False)
            return (
                whole if whole.null_count() == column.null_count() else column.cast(pl.Float64, strict=False)
            )
        return column.cast(pl.Int64 if column.dtype.is_integer() else pl.Float64)
    if kind == Kind.DATE:
        return column.cast(pl.Datetime("us"))
    if kind == Kind.VECTOR:
        return column.cast(pl.Array(pl.Float32, len(column[0])))
    return column.cast(pl.String).str.strip_chars()
