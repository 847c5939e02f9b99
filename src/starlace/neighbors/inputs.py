"""Turning what users pass into checked vectors."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd_floats import STORED_TYPES
from starlace.neighbors.vectors import MAX_LENGTH, NO_SCALES, Vectors, allocate, blocks, check_rows
from starlace.storage.arrays import for_kernels
from starlace.tables.forks import check_not_forked
from starlace.tables.kinds import is_frame

if TYPE_CHECKING:
    from starlace.tables.encoding.encoder import Encoder

METRICS = ("l2", "cosine", "ip")
MAX_DIMENSIONS = 1 << 16  # sums over codes fit an int32
MIN_SPREAD = 1e-12  # squared distances do not vanish in a float32
_CHUNK_VALUES = 1 << 18
_SMALL_BYTES = 1 << 24  # fewer are built in memory, even for a file
_HALF = np.array(0.5, np.float32)  # quicker to multiply by than a Python number
_FAR = 64  # values this many times their spread from zero are stored relative to an origin


class Intake(NamedTuple):
    """How an index reads vectors."""

    metric: str
    dimensions: int
    origin: np.ndarray | None  # float64: subtracted first, where float32 would lose the differences
    encoder: "Encoder | None"

    def read(self, given: Any, what: str, threads: int | None) -> tuple[np.ndarray, bool]:
        """A float32 matrix, which may be `given`'s own memory, and whether `given` was one 1-D vector."""
        array, single = self._matrix(given, what)
        if len(array) == 1 and array.dtype == np.float32 and self.origin is None:  # quicker for one query
            vectors = array.copy()
            if check_rows(vectors, self.metric == "cosine", NO_SCALES) < 0:
                return vectors, single
        return self.store(array, what, np.dtype(np.float32), threads, borrow=True).stored, single

    def read_rows(self, given: Any, like: Vectors, threads: int | None) -> Vectors:
        """Rows to add to `like`: in its type if that holds them exactly, or else as float32."""
        array, dtype = self._matrix(given, "vectors")[0], like.stored.dtype
        with np.errstate(all="ignore"):
            fits = all(np.array_equal(array[block].astype(dtype), array[block]) for block in blocks(array))
        folder = like.folder if array.nbytes > _SMALL_BYTES else None
        return self.store(array, "vectors", dtype if fits else np.dtype(np.float32), threads, folder)

    def _matrix(self, given: Any, what: str) -> tuple[np.ndarray, bool]:
        array = _numeric(given if self.encoder is None else _encoded(self.encoder, given), what)
        single = array.ndim == 1
        if single:
            single = array.size > 0
            array = array[None] if single else array.reshape(0, self.dimensions)
        if array.shape[1] != self.dimensions:
            raise InputError(
                f"Row 0 of the {what} has {array.shape[1]} values, and the index has {self.dimensions}. "
                "Give vectors of that width."
            )
        return array, single

    def store(
        self,
        array: np.ndarray,
        what: str,
        dtype: np.dtype,
        threads: int | None,
        folder: Path | None = None,
        borrow: bool = False,
    ) -> Vectors:
        """Check and convert a block at a time. With `borrow`, an array that needs no change is not copied."""
        unit, narrow = self.metric == "cosine", dtype != np.float32
        unchanged = array.dtype == dtype and self.origin is None and (narrow or not unit)
        borrow = borrow and unchanged and array.flags.c_contiguous and array.flags.aligned
        stored = for_kernels(array) if borrow else allocate(array.shape, dtype, folder)
        scales = np.empty(len(array)) if unit and narrow else NO_SCALES

        def work(start: int, stop: int) -> int:
            block, part = array[start:stop], stored[start:stop]
            if not borrow:
                with np.errstate(over="ignore"):
                    part[:] = block if self.origin is None else block - self.origin
            bad = check_rows(part.astype(np.float32, copy=False), unit, scales[start:stop])
            return start + bad if bad >= 0 else -1

        for row in run_chunks(work, len(array), _CHUNK_VALUES // self.dimensions, threads):
            if row >= 0:
                raise InputError(f"Row {row} of the {what} {_fault(array[row])}")
        return Vectors(stored, scales, folder)

    def restore(self, vectors: np.ndarray) -> np.ndarray:
        return vectors if self.origin is None else vectors + self.origin

    def distances(self, scores: np.ndarray) -> np.ndarray:
        """Turn the kernels' scores into this metric's distances, in place."""
        if self.metric == "l2":
            return np.sqrt(scores, scores)
        if self.metric == "cosine":
            np.multiply(scores, _HALF, scores)  # for unit vectors, |a - b|² = 2 (1 - cos)
        return scores


def first_vectors(
    given: Any, metric: str, seed: int, threads: int | None, folder: Path | None = None, borrow: bool = False
) -> tuple[Intake, Vectors]:
    """Read the rows that an index is built from, and settle how later ones are read."""
    if metric not in METRICS:
        raise InputError(f"metric must be 'l2', 'cosine' or 'ip'; got {metric!r}.")
    encoder = None
    if is_frame(given):
        from starlace.tables.encoding.encoder import Encoder

        encoder = Encoder.fit(given, seed=seed)
        given = encoder.transform(given)
    array = _numeric(given, "vectors")
    if array.ndim != 2 or not 1 <= array.shape[1] <= MAX_DIMENSIONS:
        raise InputError(
            f"The vectors must be a 2-D array of 1 to {MAX_DIMENSIONS:,} columns, one vector a row; "
            f"got shape {array.shape}."
        )
    intake = Intake(metric, array.shape[1], _origin(array) if metric == "l2" else None, encoder)
    name = "uint8" if array.dtype == bool else array.dtype.name
    dtype = np.dtype(name if name in STORED_TYPES else np.float32)
    vectors = intake.store(
        array, "vectors", dtype, threads, folder if array.nbytes > _SMALL_BYTES else None, borrow
    )
    if 0 < np.abs(_sample(vectors)).max(initial=0) < MIN_SPREAD:
        raise InputError(
            f"The values are under {MIN_SPREAD:g}, too small to square in float32. Scale them up."
        )
    return intake, vectors


def _numeric(given: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(given)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"The {what} must be dense rows of numbers{_ragged(given)}: {error}") from None
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 2:
        raise InputError(
            f"The {what} must be rows of real numbers; got {array.dtype} of shape {array.shape}."
        )
    return array


def _ragged(given: Any) -> str:
    widths = [np.size(row) for row in given] if isinstance(given, list | tuple) else []
    odd = next((row for row, width in enumerate(widths) if width != widths[0]), None)
    return "" if odd is None else f", but row {odd} has {widths[odd]} values and row 0 has {widths[0]}"


def _encoded(encoder: "Encoder", given: Any) -> np.ndarray:
    """Encode a frame, a pandas row, or plain values of the encoder's columns."""
    if is_frame(given):
        return encoder.transform(given)
    import polars as pl

    check_not_forked()
    if hasattr(given, "to_frame") and hasattr(given, "index"):
        return encoder.transform(given.to_frame().T.infer_objects())[0]
    values = np.asarray(given, dtype=object)
    if values.ndim not in (1, 2) or values.shape[-1] != len(encoder.columns):
        raise InputError(f"This index was built from a frame. Give rows with its columns: {encoder.columns}.")
    columns = dict(zip(encoder.columns, np.atleast_2d(values).T.tolist(), strict=True))
    vectors = encoder.transform(pl.DataFrame(columns, strict=False))
    return vectors[0] if values.ndim == 1 else vectors


def _sample(array: np.ndarray | Vectors) -> np.ndarray:
    return array[:: len(array) // 256 + 1]


def _origin(array: np.ndarray) -> np.ndarray | None:
    if np.can_cast(array.dtype, np.float32) or not len(array) or not np.isfinite(_sample(array)).all():
        return None
    middle = np.median(_sample(array), axis=0).astype(np.float64)
    spread = np.median(np.abs(_sample(array) - middle).max(axis=1))
    return middle if np.abs(middle).max() > _FAR * spread > 0 else None


def _fault(vector: np.ndarray) -> str:
    if not np.isfinite(vector).all():
        return f"holds NaN or infinity in column {np.isfinite(vector).argmin()}. Fill it in or drop the row."
    if np.abs(vector.astype(np.float64)).max() < 1:
        return "is zero, so it has no direction to compare under cosine. Leave it out or use metric='l2'."
    return f"is longer than {MAX_LENGTH:g}, too long to square in float32. Scale the vectors down."
