"""Lets the search for a ring meet itself in the middle.

Rows come in runs that share the node where the ring must close, their home. For each run, a short search
backward from home stamps the nodes that can still get there, and how late one may arrive at each. The rows
then take only edges to those nodes. The stamps may let through more than can close, but never less.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from starlace.kernels.bits import lowest, pick
from starlace.kernels.jit import kernel, step
from starlace.kernels.lanes import LANES, lanes_below, prefetch
from starlace.matching.joins.index import Index
from starlace.matching.joins.kernels import HUGE, Ways, ahead, at, moved_on
from starlace.matching.joins.problem import Test
from starlace.matching.joins.spec import Mask
from starlace.matching.joins.table import BATCH, Found
from starlace.matching.records import record

MOST_LEGS = 3  # different ones; the last may repeat
_WORTH = 8  # slots to stamp for each slot of a run, before the search gives up and lets all through
_QUEUE = 1 << 16

_MARK = record("stamp bound")
_RUN = record("home stamp stop")  # `stamp` is negative if the search gave up; `stop` is the row after the run


class Stretch(NamedTuple):
    """One edge of the way home, taken backward. `test` compares it, on the left, with the one before it."""

    mask: Mask
    way: int
    test: Test | None


class _Leg(NamedTuple):
    """By slot: an edge may be taken if its key is within the bound, and then sets the next edge's bound."""

    offsets: np.ndarray
    neighbors: np.ndarray
    keys: np.ndarray
    bounds: np.ndarray


class _Stamps(NamedTuple):
    marks: np.ndarray  # by node
    queue: np.ndarray  # nodes and their bounds
    run: np.ndarray  # one record
    length: int
    exact: bool  # or else ways of up to that length will do


class Homing:
    def __init__(self, index: Index, stretches: Sequence[Stretch], length: int, exact: bool) -> None:
        """`stretches` lead from home outward. Unless `exact`, there is one, which repeats."""
        tests = [stretch.test for stretch in stretches]
        nearer = [None, *tests[:-1]] if exact else tests
        legs = [_leg(index, stretch, test) for stretch, test in zip(stretches, nearer, strict=True)]
        self.legs = tuple(legs + legs[-1:] * (MOST_LEGS - len(legs)))
        self.index, self.keys = index, tests[-1] and _rising(index, tests[-1])[0]
        marks, run = np.zeros(index.graph.node_count, _MARK), np.array([(-1, 0, 0)], _RUN)
        self.stamps = _Stamps(marks, np.empty((_QUEUE, 2), np.int64), run, length, exact)

    def spread(self, ways: Ways, spans: np.ndarray, homes: np.ndarray, allowed: Mask) -> Iterator[Found]:
        """As `table.spread`."""
        row = self.stamps.run["stop"] = 0
        keys = np.empty(0, np.int64) if self.keys is None else self.index.slot_keys(ways, self.keys)
        while row < len(spans):
            rows, found = np.empty(BATCH, np.intp), np.empty((2, BATCH), np.int32)
            row, count = _spread(ways, keys, spans, row, homes, self.legs, self.stamps, rows, found)
            kept = slice(count) if allowed is None else allowed.take(found[1, :count]).nonzero()[0]
            yield rows[kept], found[0, kept], found[1, kept]


def _rising(index: Index, test: Test) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the edge before and of the edge itself, turned so that the first must be the lower."""
    own, before = test.left.keys, test.right.keys
    assert own is not None and before is not None
    return (index.turned(before), index.turned(own)) if test.operator[0] == "<" else (before, own)


def _leg(index: Index, stretch: Stretch, nearer: Test | None) -> _Leg:
    keys = None if nearer is None else _rising(index, nearer)[0]
    own = None if stretch.test is None else _rising(index, stretch.test)[1]
    strict = stretch.test is not None and stretch.test.operator in ("<", ">")

    def make() -> _Leg:
        ways = index.ways(stretch.mask, stretch.way, keys)
        size = len(ways.edges)
        return _Leg(
            ways.offsets,
            ways.neighbors,
            np.full(size + LANES, ~HUGE) if keys is None else index.slot_keys(ways, keys),
            np.full(size, HUGE) if own is None else np.maximum(own.take(ways.edges), -HUGE) - strict,
        )

    return index.kept(make, stretch.mask, stretch.way, keys, own, strict)


@kernel(_nrt=False)
def _spread(
    ways: Ways,
    keys: np.ndarray,
    spans: np.ndarray,
    row: int,
    homes: np.ndarray,
    legs: tuple[_Leg, ...],
    stamps: _Stamps,
    rows: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """`keys` are by slot, to hold against the bound at the node that it leads to. They may be empty."""
    run, count, work = stamps.run[0], 0, 16 * len(rows)
    while row < len(spans) and count < len(rows) and work > 0:
        if row >= run.stop:
            slots, run.stop = 0, row
            while run.stop < len(spans) and homes[run.stop] == homes[row]:
                slots += spans[run.stop, 1] - spans[run.stop, 0]
                run.stop += 1
            if slots and (run.home != homes[row] or run.stamp < 0):
                work -= _stamp(legs, stamps, homes[row], _WORTH * slots)
        prefetch(ways.neighbors, ahead(spans, row))
        prefetch(keys, ahead(spans, row))
        first, stamp = spans[row, 0], run.stamp
        stop = min(spans[row, 1], first + len(rows) - count)
        for slot in range(first, stop):
            neighbor = ways.neighbors[at(slot)]
            mark = stamps.marks[at(neighbor)]
            key = keys[at(slot)] if len(keys) else ~HUGE
            if pick(mark.stamp == stamp, np.int64(key <= mark.bound), np.int64(stamp < 0)):  # seldom true
                rows[count], found[0, count], found[1, count] = row, ways.edges[at(slot)], neighbor
                count += 1
        work -= stop - first
        row = moved_on(spans, row, stop)
    return row, count


@step
def _stamp(legs: tuple[_Leg, ...], stamps: _Stamps, home: int, budget: int) -> int:
    """Search back from home, and give the work that it took."""
    run, queue = stamps.run[0], stamps.queue
    run.home, stamp = home, abs(run.stamp) + 1
    queue[0, 0], queue[0, 1] = home, HUGE
    done, queued, work = 0, 1, 0
    for level in range(stamps.length):
        leg, last = legs[min(level, MOST_LEGS - 1)], level + 1 == stamps.length
        stamp += stamps.exact
        entries, done = range(done, queued), queued
        for entry in entries:
            coming = leg.offsets[at(queue[min(entry + 4, done - 1), 0])]
            prefetch(leg.keys, coming)
            prefetch(leg.bounds, coming)
            prefetch(leg.neighbors, coming)
            node, bound = at(queue[entry, 0]), queue[entry, 1]
            first = slot = leg.offsets[node]
            stop = leg.offsets[node + at(1)]
            if work > budget or (not last and queued + stop - first > len(queue)):
                run.stamp = -stamp
                return work
            while slot < stop:  # a vector of keys at a time
                late = ~lanes_below(leg.keys, slot, bound + 1) if bound < HUGE else 0
                fitting = min(lowest(late | 1 << LANES), stop - slot)
                slot += fitting
                if fitting < LANES:
                    break
            for taken in range(first, slot):
                neighbor, later = leg.neighbors[at(taken)], leg.bounds[at(taken)]
                mark = stamps.marks[at(neighbor)]
                better = (mark.stamp != stamp) | (mark.bound < later)
                mark.stamp, mark.bound = stamp, pick(better, later, mark.bound)
                if not last:
                    queue[at(queued), 0], queue[at(queued), 1] = neighbor, later
                    queued += better
            work += 1 + slot - first
    run.stamp = stamp
    return work
