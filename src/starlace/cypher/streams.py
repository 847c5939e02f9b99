"""Rows pass from clause to clause as a stream of frames, none of them empty.

Each frame has the column `WEIGHT`: how many equal rows each of its rows stands for.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from starlace.matching.schedule import Allowance

WEIGHT = "weight"
BATCH = 1 << 18  # rows
_BATCH_BYTES = 1 << 26

Found = TypeVar("Found")
Stream = Iterator[pl.DataFrame]
Stage = Callable[[Stream, Allowance], Stream]


class Stopped(TimeoutError):
    """A time-out or a cancel ended a query before it had its whole answer."""

    def __str__(self) -> str:
        return "The query was stopped by its time-out or cancelled, before it had its whole answer."


def check_time(allowance: Allowance) -> None:
    if allowance.spent():
        raise Stopped


def finished(search: Generator[Found, None, bool]) -> Iterator[Found]:
    """What a search finds. It raises `Stopped` if that was not everything."""
    if not (yield from search):
        raise Stopped


def chained(stages: Iterable[Stage], frames: Iterable[pl.DataFrame], allowance: Allowance) -> Stream:
    stream = iter(frames)
    for stage in stages:
        stream = stage(stream, allowance)
    return stream


def ones(count: int) -> pl.Series:
    return pl.Series(WEIGHT, np.ones(count, np.int64))


def pooled(stream: Stream, enough: Callable[[], int]) -> Iterator[tuple[pl.DataFrame, bool]]:
    """Join frames until they have `enough` rows. Each pool says whether it is known to be the last."""
    held, height = [], 0
    for frame in stream:
        held.append(frame)
        height += frame.height
        if height >= enough():
            yield stacked(held), False
            held, height = [], 0
    if held:
        yield stacked(held), True


def stacked(frames: Iterable[pl.DataFrame | None]) -> pl.DataFrame:
    present = [frame for frame in frames if frame is not None]
    return pl.concat(present, rechunk=True) if present[1:] else present[0]


def pieces(frame: pl.DataFrame, count: int) -> Iterator[slice]:
    """Cut `count` copies of a frame's rows into batches. Rows with long lists make short ones."""
    rows = frame.height if frame.height > 1 else 8  # Polars seldom has to copy a single row
    size = max(1, min(BATCH, int(_BATCH_BYTES * rows // max(frame.estimated_size(), 1))))
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def repeated(frame: pl.DataFrame, times: np.ndarray) -> Iterator[tuple[pl.DataFrame, slice]]:
    """Each row so many times, in batches, each with its place among all the copies."""
    ends = np.minimum(times, 2**62 // len(times), dtype=np.int64).cumsum()  # nobody reads as far as the cap
    for piece in pieces(frame, int(ends[-1])):
        first, last = ends.searchsorted([piece.start, piece.stop - 1], "right")
        counts = np.diff(np.minimum(ends[first : last + 1], piece.stop), prepend=piece.start)
        yield frame[np.arange(first, last + 1).repeat(counts)], piece


def flattened(frame: pl.DataFrame, lists: str) -> Iterator[tuple[pl.DataFrame, np.ndarray, pl.Series]]:
    """Runs of rows, each with the lengths of its lists (0 for a null) and all their items.

    Polars holds a list that all rows share only once, so the items of a whole frame may not fit in memory.
    """
    lengths = frame.select(pl.col(lists).list.len().fill_null(0).cast(pl.Int64)).to_series().to_numpy()
    cuts = np.flatnonzero(np.diff(offsets_of(lengths)[:-1] // (8 * BATCH))) + 1
    for start, stop in pairwise([0, *cuts.tolist(), frame.height]):
        rows = frame[start:stop]
        yield rows, lengths[start:stop], rows[lists].explode(empty_as_null=False, keep_nulls=False)


def nested(items: pl.Series, offsets: np.ndarray) -> pl.Series:
    """The lists of items that lie between each offset and the next."""
    import pyarrow as pa

    return pl.Series(pa.LargeListArray.from_arrays(offsets, items.rechunk().to_arrow()))


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, lengths.cumsum(dtype=np.int64))
