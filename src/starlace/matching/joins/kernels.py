"""The loops that extend a batch of partial matches by one edge.

Each row of a batch gets a span of slots in some `Ways`. Comparisons narrow the spans, and `spread` turns
them into the rows of the next batch.
"""

from typing import Any, NamedTuple

import numpy as np

from starlace.kernels.bits import pick, popcount
from starlace.kernels.jit import kernel, step
from starlace.kernels.lanes import LANES, lanes_below, prefetch
from starlace.matching.runs import lower_bound

HUGE = 2**63 - 1  # counts stop here

at = np.uint64  # an index that cannot be negative spares Numba's wrap-around test


class Ways(NamedTuple):
    """Some edges, grouped by the node that they leave. Each has a slot."""

    offsets: np.ndarray
    edges: np.ndarray
    neighbors: np.ndarray


@kernel(_nrt=False)
def fill_ways(ways: Ways, tails: np.ndarray, heads: np.ndarray, edges: np.ndarray, order: np.ndarray) -> None:
    """A counting sort by tail, which keeps the `order`. `ways.offsets` starts as zeros."""
    offsets = ways.offsets
    for tail in tails:
        offsets[at(tail)] += 1
    for node in range(1, len(offsets)):
        offsets[node] += offsets[node - 1]
    for place in range(len(order) - 1, -1, -1):
        i = at(order[place])
        offsets[at(tails[i])] -= 1
        slot = at(offsets[at(tails[i])])
        ways.edges[slot], ways.neighbors[slot] = edges[i], heads[i]


@step
def _bit_of(pairs: np.ndarray, tail: int, head: int) -> Any:
    mixed = at(tail) * at(0x2545F4914F6CDD1D) + at(head) * at(0x3C79AC492BA7B653)
    return np.int64(mixed >> at(32)) & 8 * len(pairs) - 1


@step
def _may_hold(pairs: np.ndarray, tail: int, head: int) -> int:
    bit = _bit_of(pairs, tail, head)
    return pairs[at(bit >> 3)] >> (bit & 7) & 1


@kernel(_nrt=False)
def fill_pairs(pairs: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> None:
    """A Bloom filter, which tells in one read that most pairs of nodes have no edge."""
    for i in range(len(tails)):
        bit = _bit_of(pairs, tails[i], heads[i])
        pairs[at(bit >> 3)] |= 1 << (bit & 7)


@step
def ahead(spans: np.ndarray, row: int) -> int:
    """The first slot of a row that comes soon. Each row starts somewhere else, so it is fetched early."""
    return spans[at(min(row + 12, len(spans) - 1)), 0]


@step
def moved_on(spans: np.ndarray, row: int, stop: int) -> int:
    """The row to go on with, once this one's slots are used up to `stop`."""
    if stop == spans[at(row), 1]:
        return row + 1
    spans[at(row), 0] = stop
    return row


@kernel(_nrt=False)
def node_spans(offsets: np.ndarray, nodes: np.ndarray, spans: np.ndarray) -> None:
    for row in range(len(nodes)):
        spans[row, 0], spans[row, 1] = offsets[at(nodes[row])], offsets[at(nodes[row] + 1)]


@kernel(_nrt=False)
def pair_spans(
    ways: Ways, pairs: np.ndarray, tails: np.ndarray, heads: np.ndarray, rows: np.ndarray, spans: np.ndarray
) -> int:
    """The rows whose tail has edges to their head, and the spans of those. `ways` is sorted by neighbour."""
    likely = found = 0
    for row in range(len(tails)):
        rows[at(likely)] = row
        likely += _may_hold(pairs, tails[row], heads[row])
    for row in rows[:likely]:
        head, stop = heads[at(row)], ways.offsets[at(tails[at(row)] + 1)]
        first = lower_bound(ways.neighbors, ways.offsets[at(tails[at(row)])], stop, head)
        if first < stop and ways.neighbors[at(first)] == head:
            rows[found], spans[found, 0] = row, first
            spans[found, 1] = lower_bound(ways.neighbors, first, stop, head + 1)
            found += 1
    return found


@kernel(_nrt=False)
def narrow(
    spans: np.ndarray, slot_keys: np.ndarray, keys: np.ndarray, bound: np.ndarray, shift: int, side: int
) -> None:
    """Move each span's start (side 0) or stop (side 1) to the first key from `keys[bound] + shift` up.

    `slot_keys` goes on for `LANES` past the last slot.
    """
    for row in range(len(bound)):
        coming = ahead(spans, row)
        prefetch(slot_keys, coming)
        prefetch(slot_keys, coming + LANES - 1)
        key, first = keys[at(bound[row])], spans[row, 0]
        size = spans[row, 1] - first
        if key == HUGE and shift:
            spans[row, side] = first + size
            continue
        key += shift
        while size > LANES:
            half = size >> 1
            first, size = pick(slot_keys[at(first + half - 1)] < key, first + half, first), size - half
        spans[row, side] = first + popcount(lanes_below(slot_keys, first, key) & (1 << size) - 1)


@kernel(_nrt=False)
def spread(
    ways: Ways,
    spans: np.ndarray,
    row: int,
    allowed: np.ndarray,
    pairs: np.ndarray,
    anchors: np.ndarray,
    rows: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Use up spans from `row` on, writing a row, an edge and a neighbour for each slot, while there is room.

    Neighbours must be `allowed`, and be likely to make one of the `pairs` with their row's anchor, unless
    those arrays are empty. Returns the next row, and how many were written.
    """
    count, work = 0, 16 * len(rows)
    while row < len(spans) and count < len(rows) and work > 0:
        prefetch(ways.neighbors, ahead(spans, row))
        prefetch(ways.edges, ahead(spans, row))
        first, anchor = spans[row, 0], anchors[row] if len(pairs) else 0
        stop = min(spans[row, 1], first + len(rows) - count)
        for slot in range(first, stop):
            neighbor = ways.neighbors[at(slot)]
            if len(pairs) and not _may_hold(pairs, anchor, neighbor):
                continue
            rows[at(count)], found[0, at(count)], found[1, at(count)] = row, ways.edges[at(slot)], neighbor
            count += allowed[at(neighbor)] if len(allowed) else 1
        work -= stop - first
        row = moved_on(spans, row, stop)
    return row, count
