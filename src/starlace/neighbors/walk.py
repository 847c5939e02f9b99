"""Best-first search over the graph, which both queries and the build use.

The pool is one sorted array of keys. A key holds a score, a node, and a lowest bit that says it has been
expanded.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, uint32, uint64

from starlace.kernels.jit import step
from starlace.kernels.simd import key_score, lowest_bit, make_key, prefetch_row, prefetch_rows
from starlace.kernels.simd_codes import GROUP, score_codes
from starlace.kernels.simd_floats import TILE, score_floats
from starlace.kernels.simd_pool import (
    BLOCK,
    LANES,
    SPAN,
    append_unseen,
    even_keys,
    mark_seen,
    scores_under,
    shift_block,
)
from starlace.neighbors.codes import Probe
from starlace.neighbors.scan import NO_KEY
from starlace.neighbors.structures import Scratch, Space
from starlace.neighbors.vectors import Table, load_rows


class Target(NamedTuple):
    """The point that a walk heads for."""

    vector: np.ndarray
    probe: Probe
    exact: bool  # score the vectors, not the codes
    inner: bool
    weights: np.ndarray  # float32, empty or one a node: what the node's scores are multiplied by


class Effort(NamedTuple):
    """A walk's pool: the best `least` nodes, and up to `most` that score under `reach` times the `anchor`-th.

    So the pool grows where distances rise slowly, which is where search is hard.
    """

    least: int
    most: int
    anchor: int
    reach: float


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
    targets, start = edges[node], end
    for first in range(0, len(targets), LANES):
        end = append_unseen(targets, first, seen, seen[-1], nodes, end)
        if targets[first + LANES - 1] == node:
            break
    _pad(nodes, start, end)
    for first in range(start, end, GROUP):
        mark_seen(nodes, first, seen, seen[-1])
    return end


@step(_nrt=False)
def _pad(nodes: np.ndarray, start: int, stop: int) -> None:
    """Fill up a short group with a node that is being fetched anyway."""
    last = nodes[uint64(max(stop - 1, start))]
    for spare in range(GROUP):
        nodes[uint64(stop + spare)] = last


@step(_nrt=False)
def list_navigating(navigating: np.ndarray, seen: np.ndarray, nodes: np.ndarray, end: int) -> int:
    """Like `list_unseen`, for the navigating points."""
    for node in navigating:
        if seen[node] != seen[-1]:
            nodes[end], seen[node] = node, seen[-1]
            end += 1
    return end


@step(_nrt=False)
def score_rows(
    table: Table, target: Target, rows: np.ndarray, scratch: Scratch, scores: np.ndarray, at: int
) -> None:
    """Put the exact scores of the first tile of `rows` at `scores[at]`."""
    if table.kind:
        load_rows(table, rows, TILE, scratch.floats, 0)
    score_floats(target.vector, table.data, rows, table.kind, scratch.floats, target.inner, scores, at)


@step(_nrt=False)
def score_nodes(space: Space, target: Target, scratch: Scratch, start: int, stop: int) -> None:
    """Fill `scratch.scores[start:stop]` for the same places of `scratch.nodes`."""
    nodes, scores, probe = scratch.nodes, scratch.scores, target.probe
    _pad(nodes, start, stop)
    if target.exact:
        for first in range(start, stop, TILE):
            for lane in range(TILE):
                scratch.rows[lane] = space.rows[nodes[uint64(first + lane)]]
            score_rows(space.table, target, scratch.rows, scratch, scores, first)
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
def insert_key(pool: np.ndarray, last: int, key: int) -> int:
    """Insert a key at or before `pool[last]`, and return the start of the block that it went into."""
    block = last & -BLOCK
    while shift_block(pool, block, key):
        block -= BLOCK
    return block


@step(_nrt=False, forceinline=False)
def walk(
    space: Space, edges: np.ndarray, target: Target, effort: Effort, seeds: int, scratch: Scratch
) -> int:
    """Search from the first `seeds` of `scratch.nodes`. Return how many nodes the pool holds.

    The best node's neighbours are fetched while those of the node before it are scored, which hides the wait.
    """
    pool, nodes, scores = scratch.pool, scratch.nodes, scratch.scores
    least, most, anchor = BLOCK + effort.least - 1, BLOCK + effort.most - 1, BLOCK + effort.anchor
    reach = float32(effort.reach)
    for place in range(BLOCK, most + BLOCK + 1):
        pool[place] = NO_KEY
    end, cursor, bound = BLOCK, BLOCK, float32(np.inf)
    start, stop, other = 0, seeds, len(nodes) // 2
    while True:
        fetched = other
        waiting = even_keys(pool, cursor)
        while not waiting and cursor + BLOCK < end:
            cursor += BLOCK
            waiting = even_keys(pool, cursor)
        best = uint64(cursor + lowest_bit(waiting | 1 << BLOCK))
        if waiting and best < end:
            pool[best] |= 1
            fetched = list_unseen(edges, key_node(pool[best]), scratch.seen, nodes, other)
            prefetch_nodes(space, target.exact, nodes, other, fetched)
        elif start == stop:
            return end - BLOCK
        score_nodes(space, target, scratch, start, stop)
        for first in range(start, stop, SPAN):
            better = scores_under(scores, first, bound) & ((1 << min(stop - first, SPAN)) - 1)
            while better:
                place = uint64(first + lowest_bit(better))
                better &= better - 1
                prefetch_row(edges, nodes[place])
                end = min(end, most)
                cursor = min(cursor, insert_key(pool, end, make_key(scores[place], nodes[place] << 1)))
                end += 1
        bound = max(key_score(pool[least]), min(reach * key_score(pool[anchor]), key_score(pool[most])))
        while key_score(pool[end - 1]) > bound:
            end -= 1
        start, stop, other = other, fetched, start
