"""Best-first search over the graph, which both queries and the build use.

The pool is one sorted array of keys, in spans of 32. A key holds a score, a node, and a lowest bit that says
it has been expanded.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint32, uint64

from starlace.kernels.jit import step
from starlace.kernels.lanes import prefetch
from starlace.kernels.simd import (
    key_score,
    lowest_bit,
    make_key,
    prefetch_passing,
    prefetch_row,
    prefetch_rows,
)
from starlace.kernels.simd_codes import GROUP, score_codes
from starlace.kernels.simd_floats import TILE, score_floats, score_narrow
from starlace.kernels.simd_pool import LANES, NO_KEY, SPAN, append_keys, append_unseen, even_keys, merge_span
from starlace.neighbors.codes import Probe
from starlace.neighbors.structures import Links, Scratch, Space
from starlace.neighbors.vectors import Table, load_rows

MOST_ABREAST = 8
_FEWEST_SEEDS = 4  # from the navigating points, and as many from the entries


class Target(NamedTuple):
    """The point that a walk heads for."""

    vector: np.ndarray
    probe: Probe
    exact: bool  # score the vectors, not the codes
    inner: bool
    weights: np.ndarray  # float32, empty or one a node: what the node's scores are multiplied by


class Effort(NamedTuple):
    """A walk expands its best `least` nodes, and up to `most` that score under `reach` times the `anchor`-th.

    So it goes on longer where distances rise slowly, which is where search is hard.
    """

    least: int
    most: int
    anchor: int
    reach: float
    kept: int  # the fewest nodes that the pool holds, expanded or not
    abreast: int  # how many nodes one hop expands, at the head of the pool


class Progress(NamedTuple):
    """Where a walk stands between two hops."""

    end: int  # of the pool's spans that are in use
    span: int  # the start of the first one that has nodes to expand
    waiting: int  # a bit for each of those
    start: int  # `Scratch.nodes[start:stop]` wait for their scores
    stop: int
    bound: int  # the highest key that the pool has a use for


@step(_nrt=False)
def key_node(key: int) -> int:
    return uint32(key) >> uint32(1)


@step(_nrt=False)
def begin_walk(seen: np.ndarray) -> int:
    """Forget which nodes were seen, by moving on to a new mark."""
    if seen[-1] == 255:
        for node in range(len(seen)):
            seen[node] = 0
    seen[-1] += 1
    return seen[-1]


@step(_nrt=False)
def list_unseen(edges: np.ndarray, node: int, seen: np.ndarray, nodes: np.ndarray, end: int) -> int:
    """Mark a seen node's targets as seen, append the new ones at `nodes[end]`, and return the new end."""
    targets, mark = edges[node], seen[-1]
    for first in range(0, len(targets), LANES):
        end = append_unseen(targets, first, seen, mark, nodes, end)
        if targets[uint64(first + LANES - 1)] == node:
            break
    return end


@step(_nrt=False)
def score_rows(
    table: Table, target: Target, rows: np.ndarray, floats: np.ndarray, scores: np.ndarray
) -> None:
    """Put the exact scores of the first tile of `rows` in `scores`. `floats` is room for a tile."""
    if table.kind and not len(table.scales) and len(target.vector) % LANES == 0:
        _score_narrow(target.vector, table.data, rows, table.kind, target.inner, scores)
        return
    if table.kind:
        load_rows(table, rows, TILE, floats, 0)
    score_floats(target.vector, table.data, rows, table.kind, floats, target.inner, scores)


@step(_nrt=False, forceinline=False)
def _score_narrow(
    query: np.ndarray, data: np.ndarray, rows: np.ndarray, kind: int, inner: bool, scores: np.ndarray
) -> None:
    """One copy of these loops serves every caller, which saves compile time."""
    score_narrow(query, data, rows, kind, inner, scores)


@step(_nrt=False)
def score_nodes(space: Space, target: Target, scratch: Scratch, start: int, stop: int) -> None:
    """Fill `scratch.scores[start:stop]` for the same places of `scratch.nodes`."""
    nodes, scores, probe = scratch.nodes, scratch.scores, target.probe
    last = nodes[uint64(max(stop - 1, start))]
    for spare in range(GROUP):  # a short group is filled up with a node that has been fetched anyway
        nodes[uint64(stop + spare)] = last
    if target.exact:
        for first in range(start, stop, TILE):
            for lane in range(TILE):
                scratch.rows[lane] = space.rows[nodes[uint64(first + lane)]]
            score_rows(space.table, target, scratch.rows, scratch.floats, scores[first:])
    else:
        for first in range(start, stop, GROUP):
            score_codes(
                space.codes, nodes, first, space.bits == 4, scratch.probe,
                probe.offset, probe.factor, probe.bias_weight, probe.base, scores,
            )  # fmt: skip
    if len(target.weights):
        for place in range(start, stop):
            scores[place] *= target.weights[nodes[place]]


@step(_nrt=False)
def prefetch_nodes(space: Space, exact: bool, nodes: np.ndarray, start: int, stop: int) -> None:
    if exact:
        for place in range(start, stop):
            prefetch_row(space.table.data, space.rows[nodes[uint64(place)]])
    else:
        for first in range(start, stop, GROUP):
            prefetch_rows(space.codes, nodes, first)


@step(_nrt=False)
def empty_pool(pool: np.ndarray, start: int, stop: int) -> None:
    """Clear the pool from `start` to the end of the span that holds `pool[stop - 1]`."""
    for place in range(start, (stop + SPAN - 1) & -SPAN):
        pool[uint64(place)] = NO_KEY


@step(_nrt=False)
def insert_keys(scratch: Scratch, count: int, end: int, most: int, bound: int) -> tuple[int, int]:
    """Sort `count` waiting keys into a pool that ends at `end`, and has no use for more than `most`.

    Spans after one that reaches `bound` are given up. Return the first span that changed, and the new end.
    """
    pool, keys, first = scratch.pool, scratch.keys, 0
    if end > 2 * SPAN:
        lowest = NO_KEY
        for place in range(count):
            lowest = min(lowest, keys[uint64(place)])
        while first + SPAN < end and pool[uint64(first + SPAN - 1)] < lowest:
            first += SPAN
    span = first
    while True:
        merge_span(pool, span, span >= end, keys, count)
        span += SPAN
        if span >= most or pool[uint64(span - 1)] >= bound:
            return first, span


@step(_nrt=False)
def list_seeds(space: Space, links: Links, target: Target, effort: Effort, scratch: Scratch) -> int:
    """List and count the nodes to start from: near navigating points, and entries of the nearest one.

    Each list is dealt into hands, more for a longer walk, and gives the best of each. That takes no sorting.
    """
    nodes, keys, seen, mark = scratch.nodes, scratch.keys, scratch.seen, scratch.seen[-1]
    hands, count, listed = _FEWEST_SEEDS, 0, links.navigating
    while 2 * hands <= effort.least // 2 and hands < len(listed):
        hands *= 2
    for _ in range(2):
        for place in range(len(listed)):
            nodes[uint64(count + place)] = listed[place]
        score_nodes(space, target, scratch, count, count + len(listed))
        for hand in range(hands):
            keys[hand] = NO_KEY
        for place in range(len(listed)):
            hand = uint64(place & (hands - 1))
            keys[hand] = min(keys[hand], make_key(scratch.scores[uint64(count + place)], place))
        nearest = NO_KEY
        for hand in range(min(hands, len(listed))):
            nearest, node = min(nearest, keys[hand]), listed[_place(keys[hand], listed)]
            nodes[uint64(count)] = node
            count += seen[node] != mark
            seen[node] = mark
        listed = links.entries[_place(nearest, links.navigating)]
    return count


@step(_nrt=False)
def _place(key: int, listed: np.ndarray) -> int:
    """The place that a key holds. `NO_KEY`, from a list with no finite score, gives the last."""
    return uint64(min(key & 0xFFFFFFFF, len(listed) - 1))


@step(_nrt=False)
def set_out(effort: Effort, seeds: int, scratch: Scratch) -> Progress:
    """The start of a walk from the first `seeds` of `scratch.nodes`."""
    empty_pool(scratch.pool, 0, effort.kept)
    return Progress(SPAN, 0, 0, 0, seeds, NO_KEY)


@step(_nrt=False)
def arrived(at: Progress) -> bool:
    return not at.waiting and at.start == at.stop


@step(_nrt=False)
def hop(
    space: Space,
    edges: np.ndarray,
    target: Target,
    effort: Effort,
    at: Progress,
    answers: int,
    scratch: Scratch,
) -> Progress:
    """Expand the best nodes, and while their neighbours are fetched, score those of the hop before.

    Nodes that are expanded among the first `answers` will probably be scored exactly, so their vectors are
    fetched too.
    """
    pool, nodes = scratch.pool, scratch.nodes
    listed = other = len(nodes) // 2 - at.start
    waiting = at.waiting
    for _ in range(_abreast(effort, at.span)):
        if not waiting:
            break
        place = uint64(at.span + lowest_bit(waiting))
        node, waiting = key_node(pool[place]), waiting & (waiting - 1)
        pool[place] |= 1
        listed = list_unseen(edges, node, scratch.seen, nodes, listed)
        if place < answers:
            prefetch_passing(space.table.data, space.rows[node])
    prefetch_nodes(space, target.exact, nodes, other, listed)
    score_nodes(space, target, scratch, at.start, at.stop)
    count, under = 0, key_score(at.bound)
    for first in range(at.start, at.stop, GROUP):
        count = append_keys(scratch.scores, nodes, first, at.stop, under, scratch.keys, count)
    span, end = insert_keys(scratch, count, at.end, effort.most, at.bound)

    far = float32(effort.reach) * key_score(pool[uint64(effort.anchor - 1)])
    limit = max(pool[uint64(effort.least - 1)], make_key(far, 0))
    span = min(span, at.span)
    waiting = even_keys(pool, span, limit)
    while not waiting and span + SPAN < end:
        span += SPAN
        waiting = even_keys(pool, span, limit)
    soon = waiting
    for _ in range(_abreast(effort, span) + 1):
        if not soon:
            break
        node, soon = key_node(pool[uint64(span + lowest_bit(soon))]), soon & (soon - 1)
        prefetch_row(edges, node)
        if answers:
            prefetch(space.rows, int64(node))
    bound = max(limit, pool[uint64(effort.kept - 1)])
    return Progress(end, span if waiting else 0, waiting, other, listed, bound)


@step(_nrt=False)
def _abreast(effort: Effort, span: int) -> int:
    """Far down the pool the order matters little, and several nodes share the cost of sorting."""
    return min(effort.abreast + span // SPAN, MOST_ABREAST)


@step(_nrt=False)
def held_keys(at: Progress, most: int, pool: np.ndarray) -> int:
    """How many nodes, up to `most`, the pool of a finished walk holds."""
    held = min(at.end, most)
    while held and pool[uint64(held - 1)] > min(at.bound | 1, NO_KEY - 1):
        held -= 1
    return held
