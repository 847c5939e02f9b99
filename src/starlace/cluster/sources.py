"""The vectors to index, as parts that workers read for themselves, a block at a time."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from dask import delayed, is_dask_collection

from starlace.errors import InputError
from starlace.neighbors.inputs import MAX_DIMENSIONS, Intake
from starlace.neighbors.rows import read_ids

_LEAST_BLOCK = 1 << 24  # bytes of float32
_LARGEST_BLOCK = 1 << 27
_MANY_BLOCKS = 4096  # every shard reads a slice of every block, so a huge source gets larger ones
_SUFFIXES = (".npy", ".parquet", ".pq")

# Takes a number of rows, and yields the vectors of at most that many at a time, with their ids if it has any.
Reader = Callable[[int], Iterator[tuple[np.ndarray, Any]]]


class Part(NamedTuple):
    """Consecutive rows, which one task reads."""

    name: str  # of the file or array
    start: int  # its first row there
    rows: int
    dimensions: int
    reader: Any  # a Reader, or a Dask task that makes one
    first: int = 0  # its first row in the whole source
    ids: Any = None  # those that were given beside the source, or a Dask task that makes them


class Block(NamedTuple):
    vectors: np.ndarray  # of the source's own number type
    ids: np.ndarray


class Source(NamedTuple):
    parts: list[Part]
    rows: int
    dimensions: int
    block_rows: int


def read_source(source: Any, ids: Any, column: str | None) -> Source:
    """Look at the shape of a source, and at none of its values."""
    if isinstance(source, np.ndarray) or (is_dask_collection(source) and hasattr(source, "chunks")):
        _refuse_columns("An array", ids, column)
        parts = _array_parts(source)
    else:
        parts = [part for path in _files(source) for part in _file_parts(path, ids, column)]
    parts = [part for part in parts if part.rows]
    if not parts:
        raise InputError("The source has no rows to index.")
    width = parts[0].dimensions
    if not 1 <= width <= MAX_DIMENSIONS:
        raise InputError(f"Vectors must have 1 to {MAX_DIMENSIONS:,} values; {parts[0].name} has {width:,}.")
    for part in parts:
        if part.dimensions != width:
            raise InputError(
                f"The vectors of {part.name} have {part.dimensions:,} values, and those of {parts[0].name} "
                f"have {width:,}. Give vectors of one length."
            )
    *firsts, rows = accumulate((part.rows for part in parts), initial=0)
    parts = [part._replace(first=first) for part, first in zip(parts, firsts, strict=True)]
    if ids is not None and not isinstance(ids, str):
        parts = _with_ids(parts, ids, rows)
    block = min(max(4 * width * rows // _MANY_BLOCKS, _LEAST_BLOCK), _LARGEST_BLOCK)
    return Source(parts, rows, width, block // (4 * width))


def blocks(part: Part, block_rows: int, metric: str) -> Iterator[Block]:
    """Read a part on a worker, refusing what `Index.build` would refuse."""
    intake, done = Intake(metric, part.dimensions, None, None), 0
    for vectors, ids in part.reader(block_rows):
        if part.ids is not None:
            ids = part.ids[done : done + len(vectors)]
        elif ids is None:
            ids = part.first + done + np.arange(len(vectors))
        with _rows_counted_from(part.start + done, part.name):
            intake.read(vectors, "vectors", 1)
            ids = read_ids(ids)
        yield Block(np.ascontiguousarray(vectors, vectors.dtype.newbyteorder("=")), ids)
        done += len(vectors)
    if done != part.rows:
        raise InputError(f"{part.name} gave {done:,} rows where its shape promised {part.rows:,}.")


@contextmanager
def _rows_counted_from(start: int, name: str) -> Iterator[None]:
    """Make an error about a row of a block name that row of the file."""
    try:
        yield
    except InputError as error:
        text = re.sub(r"(?<=[Rr]ow )\d+", lambda row: str(start + int(row[0])), str(error), count=1)
        raise InputError(f"In {name}: {text}") from None


def _files(source: Any) -> list[Path]:
    names = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError(
            f"The source must be a Dask array, or Parquet or .npy files; got {type(source).__name__}."
        )
    return [path.absolute() for name in names for path in _named(os.fspath(name))]


def _named(name: str) -> list[Path]:
    """A file, the files in a folder, or those that match a pattern; part.10 comes after part.9."""
    path = Path(name).expanduser()
    if path.is_file():
        return [path]
    matches = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    found = {file for match in matches for file in (_inside(match) if match.is_dir() else [match])}
    if not found:
        raise InputError(f"There are no Parquet or .npy files at {name}.")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def _inside(folder: Path) -> Iterator[Path]:
    """Names that start with a dot or an underscore are writers' scratch files, as in Spark and Arrow."""
    for path in folder.rglob("*"):
        hidden = any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
        if path.suffix.lower() in _SUFFIXES and path.is_file() and not hidden:
            yield path


def _file_parts(path: Path, ids: Any, column: str | None) -> list[Part]:
    from starlace.cluster.formats import npy_spans, parquet_spans

    if path.suffix.lower() == ".npy":
        _refuse_columns(str(path), ids, column)
        spans = npy_spans(path)
    else:
        spans = parquet_spans(path, column, ids if isinstance(ids, str) else None)
    return [Part(str(path), *span) for span in spans]


def _refuse_columns(name: str, ids: Any, column: str | None) -> None:
    if isinstance(ids, str) or column is not None:
        raise InputError(f"{name} has no named columns, so it has no {column or ids!r}. Parquet files do.")


def _array_parts(source: Any) -> list[Part]:
    import dask.array as da

    if source.ndim != 2 or source.dtype.kind not in "biuf":
        raise InputError(
            f"The array must hold numbers, one vector a row; got {source.dtype} of shape {source.shape}."
        )
    array = _measured(da.asarray(source))
    if array.numblocks[1] > 1:
        array = array.rechunk(("auto", -1))
    sizes = array.chunks[0]
    chunks = zip(accumulate(sizes, initial=0), sizes, array.to_delayed().ravel(), strict=False)
    return [
        Part("the array", start, rows, array.shape[1], delayed(_ChunkReader)(chunk))
        for start, rows, chunk in chunks
    ]


class _ChunkReader:
    def __init__(self, chunk: Any) -> None:
        self.chunk = np.asarray(chunk)

    def __call__(self, rows: int) -> Iterator[tuple[np.ndarray, None]]:
        return ((self.chunk[start : start + rows], None) for start in range(0, len(self.chunk), rows))

    def __sizeof__(self) -> int:
        return self.chunk.nbytes


def _with_ids(parts: list[Part], ids: Any, rows: int) -> list[Part]:
    lazy = is_dask_collection(ids)
    if hasattr(ids, "to_dask_array"):  # a column of a Dask frame
        ids = ids.to_dask_array()
    ids = _measured(ids) if lazy else read_ids(ids)
    if ids.shape != (rows,):
        raise InputError(f"The ids have shape {ids.shape}, and there are {rows:,} rows. Give one id a row.")
    if lazy:
        slices = ids.rechunk((tuple(part.rows for part in parts),)).to_delayed()
    else:
        slices = [ids[part.first : part.first + part.rows] for part in parts]
    return [part._replace(ids=some) for part, some in zip(parts, slices, strict=True)]


def _measured(array: Any) -> Any:
    """An array that comes from a frame or a filter does not know the lengths of its chunks."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array
