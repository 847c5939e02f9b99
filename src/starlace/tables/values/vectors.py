"""Vectors: the files that hold nothing else, and columns of lists."""

from pathlib import Path

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables.columns import quoted
from starlace.tables.text import sample

_ELEMENTS = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}
VECTOR_SUFFIXES = (".npy", *_ELEMENTS)
_SHORT = 32
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def read_vector_file(path: Path) -> np.ndarray:
    """Map a .npy, .fvecs, .ivecs or .bvecs file as a read-only matrix of its own element type."""
    suffix = path.suffix.lower()
    vectors = _read_npy(path) if suffix == ".npy" else _read_vecs(path, np.dtype(_ELEMENTS[suffix]))
    if vectors.ndim not in (1, 2) or vectors.dtype.kind not in "biuf" or not vectors.shape[-1]:
        raise InputError(
            f"{path} holds {vectors.dtype} values of shape {vectors.shape}. Save numbers, one vector a row."
        )
    return np.atleast_2d(np.asarray(vectors))


def are_vectors(column: pl.Series) -> bool:
    """Whether a column holds lists of numbers, stored or spelled as "[1, 2]", mostly of one length."""
    if column.dtype == pl.Array:
        return True
    some = sample(column)
    if some.dtype == pl.String:
        spelled = rf"^\[\s*{_NUMBER}([,\s]+{_NUMBER})+\s*\]$"
        if some.is_empty() or not (some[0].startswith("[") and some.head(20).str.contains(spelled).all()):
            return False
        some = _lists(some)
    lengths = some.list.len()
    if lengths.n_unique() > 2 and (lengths < _SHORT).all():
        return False  # among embeddings another length is a slip, but not among lists of ratings or of ids
    return len(some) > 0 and (lengths.filter(lengths > 0) == lengths.median()).sum() >= 0.6 * len(some)


def as_vectors(column: pl.Series, width: int | None) -> pl.Series:
    """The column as Array(Float32), refusing a row of another length or with anything but finite numbers."""
    name = quoted(column.name)
    if column.dtype == pl.String:
        column = _lists(column)
    if not column.dtype.is_nested():
        raise InputError(f"Column {name} holds single values, so it cannot be taken as vectors.")
    lengths = column.arr.len() if column.dtype == pl.Array else column.list.len()
    width = width or max(lengths.drop_nulls().mode(), default=1)
    if len(wrong := (lengths != width).arg_true()):
        raise InputError(
            f"Column {name}, row {wrong[0] + 1:,}, has {lengths[wrong[0]]:,} numbers where {width:,} are "
            "expected. Correct the row, or ignore the column."
        )
    vectors = column.cast(pl.Array(pl.Float32, width))
    step = 1 + (1 << 22) // width
    for start in range(0, len(vectors), step):
        part = vectors.slice(start, step)
        if len(
            bad := np.flatnonzero(~np.isfinite(part.to_numpy()).all(axis=1) & part.is_not_null().to_numpy())
        ):
            raise InputError(
                f"Column {name}, row {start + bad[0] + 1:,}, has NaN, infinity or a gap in its vector. "
                "Correct or remove the row."
            )
    return vectors


def _lists(cells: pl.Series) -> pl.Series:
    return cells.str.extract_all(r"[^\[\],\s]+").cast(pl.List(pl.Float32), strict=False)


def _read_npy(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers ({error}). Save it again.") from None


def _read_vecs(path: Path, element: np.dtype) -> np.ndarray:
    """Each row is its length, as a 32-bit integer, and then its elements."""
    with path.open("rb") as file:
        width = int.from_bytes(file.read(4), "little", signed=True)
    row_bytes = 4 + width * element.itemsize
    if width < 1 or path.stat().st_size % row_bytes:
        raise InputError(f"{path} is cut short, or is not a {path.suffix} file with rows of one length.")
    rows = np.memmap(path, np.uint8, "r").reshape(-1, row_bytes)
    if len(wrong := np.flatnonzero(rows[:, :4].view("<i4")[:, 0] != width)):
        raise InputError(f"{path}, row {wrong[0] + 1:,}, is not of length {width:,}, as the first row is.")
    return rows[:, 4:].view(element)
