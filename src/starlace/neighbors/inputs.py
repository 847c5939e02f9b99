"""Turning what users pass into checked float32 rows and checked options."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.kernels.jit import kernel
from starlace.kernels.pool import run_chunks
from starlace.storage.arrays import aligned_empty
from starlace.tables.forks import check_not_forked
from starlace.tables.kinds import is_frame

if TYPE_CHECKING:
    from starlace.tables.encoding.encoder import Encoder

METRICS = ("l2", "cosine", "ip")
MAX_DIMENSIONS = 1 << 16  # sums over codes fit an int32
MAX_LENGTH = 1e18  # squared distances fit a float32
MIN_SPREAD = 1e-12  # and do not vanish in one
_CHUNK_VALUES = 1 << 21
_FAR = 64  # values this many times their spread from zero are stored relative to an origin


class Intake(NamedTuple):
    """How an index reads vectors."""

    metric: str
    dimensions: int
    origin: np.ndarray | None  # float64: subtracted first, where float32 would lose the differences
    encoder: "Encoder | None"

    def read(self, given: Any, what: str, threads: int | None) -> tuple[np.ndarray, bool]:
        """A new float32 matrix, and whether `given` was one 1-D vector."""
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
        if (
            len(array) == 1 and array.dtype == np.float32 and self.origin is None
        ):  # the quick way for one query
            vectors = array.copy()
            if _check_rows(vectors, self.metric == "cosine") < 0:
                return vectors, single
        return self.convert(array, what, threads), single

    def convert(self, array: np.ndarray, what: str, threads: int | None) -> np.ndarray:
        vectors = aligned_empty(array.shape, np.float32)

        def work(start: int, stop: int) -> int:
            with np.errstate(over="ignore"):
                vectors[start:stop] = (
                    array[start:stop] if self.origin is None else array[start:stop] - self.origin
                )
            bad = _check_rows(vectors[start:stop], self.metric == "cosine")
            return start + bad if bad >= 0 else -1

        for row in run_chunks(work, len(array), _CHUNK_VALUES // self.dimensions, threads):
            if row >= 0:
                raise InputError(f"Row {row} of the {what} {_fault(array[row])}")
        return vectors

    def restore(self, vectors: np.ndarray) -> np.ndarray:
        return vectors if self.origin is None else vectors + self.origin

    def distances(self, scores: np.ndarray) -> np.ndarray:
        """Turn the kernels' scores into this metric's distances, in place."""
        if self.metric == "l2":
            return np.sqrt(scores, scores)
        if self.metric == "cosine":
            scores *= 0.5  # for unit vectors, |a - b|² = 2 (1 - cos)
        return scores


def first_vectors(given: Any, metric: str, seed: int, threads: int | None) -> tuple[Intake, np.ndarray]:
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
    vectors = intake.convert(array, "vectors", threads)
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


def _sample(array: np.ndarray) -> np.ndarray:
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


@kernel(_nrt=False, reorder=True)
def _check_rows(vectors: np.ndarray, unit: bool) -> int:
    """Return the first unusable row, or -1. With `unit`, scale each row to length 1."""
    for row in range(len(vectors)):
        square = 0.0
        for column in range(vectors.shape[1]):
            square += np.float64(vectors[row, column]) * vectors[row, column]
        if not square <= MAX_LENGTH * MAX_LENGTH or (unit and square == 0):
            return row
        if unit:
            scale = 1 / np.sqrt(square)
            for column in range(vectors.shape[1]):
                vectors[row, column] *= scale
    return -1
