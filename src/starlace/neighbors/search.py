"""Answering queries: a walk on the codes, then exact scores for the nodes that they leave in doubt."""

from typing import NamedTuple

import numpy as np
from numba import float64, int64

from starlace.kernels.jit import kernel, step
from starlace.kernels.simd import key_score, make_key, prefetch_row
from starlace.kernels.simd_floats import TILE
from starlace.kernels.simd_pool import BLOCK
from starlace.neighbors.codes import Probe, query_probe
from starlace.neighbors.scan import NO_KEY
from starlace.neighbors.structures import Codec, Links, Scratch, Space
from starlace.neighbors.walk import (
    Effort,
    Target,
    begin_walk,
    insert_key,
    key_node,
    list_navigating,
    score_rows,
    walk,
)

_DOUBT = 2.5  # standard deviations of code error within which a node may still beat the k-th
_SAMPLE = 8  # nodes scored exactly before that deviation is trusted
_TOO_COARSE = 0.15  # a deviation above this share of the k-th squared distance makes the walk start again


class Eligible(NamedTuple):
    """Which rows may be returned."""

    copies: np.ndarray  # uint32 (rows in the graph): the next row with the same vector, or 0 after the last
    allowed: np.ndarray  # bool (rows), or empty for all
    depth: int  # how far down the pool answers may come from


@kernel(_nrt=False)
def search_graph(
    space: Space,
    codec: Codec,
    links: Links,
    eligible: Eligible,
    effort: Effort,
    inner: bool,
    scratch: Scratch,
    queries: np.ndarray,
    hidden: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Fill `found` and `scores`, and return how many queries fell short.

    Those get -1 as their last row. A query's `hidden` node, if there are any, is treated as absent.
    """
    k, short = found.shape[1], 0
    best = scratch.pool[len(scratch.pool) // 2 & -BLOCK :]
    for query in range(len(queries)):
        probe, exact = Probe(0, 0.0, 0.0, 0.0), True
        if codec.bits:
            probe, exact = query_probe(codec, queries, query, inner, scratch)
        while True:
            target = Target(queries[query], probe, exact, inner, scratch.scores[:0])
            mark = begin_walk(scratch.seen)
            if len(hidden):
                scratch.seen[hidden[query]] = mark
            seeds = list_navigating(links.navigating, scratch.seen, scratch.nodes, 0)
            held = walk(space, links.edges, target, effort, seeds, scratch)
            count = _list_eligible(space, eligible, min(held, eligible.depth), scratch)
            error = _rerank(space, eligible, target, count, k, scratch, best)
            distance = key_score(best[BLOCK + min(max(k, _SAMPLE), count) - 1])
            if exact or inner or not error > _TOO_COARSE * distance:
                break
            exact = True
        if best[BLOCK + k - 1] == NO_KEY:
            found[query, k - 1] = -1
            short += 1
            continue
        _offer_unlinked(space, eligible, target, k, scratch, best)
        for place in range(k):
            found[query, place] = best[BLOCK + place] & 0xFFFFFFFF
            scores[query, place] = key_score(best[BLOCK + place])
    return short


@step(_nrt=False)
def _next_allowed(eligible: Eligible, row: int) -> int:
    """The first allowed one of `row` and its later copies, or -1."""
    while row >= 0 and len(eligible.allowed) and not eligible.allowed[row]:
        row = _next_copy(eligible, row)
    return row


@step(_nrt=False)
def _next_copy(eligible: Eligible, row: int) -> int:
    return int64(eligible.copies[row]) or -1


@step(_nrt=False)
def _list_eligible(space: Space, eligible: Eligible, held: int, scratch: Scratch) -> int:
    """List the pool's allowed rows in `scratch.nodes`, with their estimates in `scratch.scores`."""
    count = 0
    for place in range(BLOCK, BLOCK + held):
        row = _next_allowed(eligible, int64(space.rows[key_node(scratch.pool[place])]))
        if row >= 0:
            scratch.nodes[count], scratch.scores[count] = row, key_score(scratch.pool[place])
            count += 1
    for spare in range(TILE):
        scratch.nodes[count + spare] = scratch.nodes[max(count - 1, 0)]
    return count


@step(_nrt=False)
def _offer_unlinked(
    space: Space, eligible: Eligible, target: Target, k: int, scratch: Scratch, best: np.ndarray
) -> None:
    """Score the few rows that have been added but are not yet in the graph."""
    total = len(space.table.data)
    for first in range(len(eligible.copies), total, TILE):
        for lane in range(TILE):
            scratch.rows[lane] = min(first + lane, total - 1)
        score_rows(space.table, target, scratch.rows, scratch, scratch.scores, 0)
        for row in range(first, min(first + TILE, total)):
            key = make_key(scratch.scores[row - first], row)
            if key < best[BLOCK + k - 1] and (not len(eligible.allowed) or eligible.allowed[row]):
                insert_key(best, BLOCK + k - 1, key)


@step(_nrt=False)
def _rerank(
    space: Space, eligible: Eligible, target: Target, count: int, k: int, scratch: Scratch, best: np.ndarray
) -> float:
    """Put the k best rows in `best`, as in a pool, and return the deviation of their estimates' errors."""
    rows, estimates, exact = scratch.nodes, scratch.scores, scratch.scores[-TILE:]
    sure = max(k, _SAMPLE)
    for place in range(BLOCK + sure + BLOCK):
        best[place] = NO_KEY if place >= BLOCK else -(1 << 63)
    fetched, end, total, squares, deviation = 0, BLOCK, 0.0, 0.0, 0.0
    for first in range(0, count, TILE):
        kth = key_score(best[BLOCK + k - 1])
        if first >= sure and estimates[first] - total / first - _DOUBT * deviation > kth:
            break
        while fetched < min(count, max(first + TILE, min(sure, first + 4 * TILE))):
            prefetch_row(space.table.data, rows[fetched])
            fetched += 1
        score_rows(space.table, target, rows[first:], scratch, exact, 0)
        scored = min(first + TILE, count)
        for place in range(first, scored):
            error = float64(estimates[place] - exact[place - first])
            total, squares = total + error, squares + error * error
            row = int64(rows[place])
            while row >= 0 and make_key(exact[place - first], row) < best[BLOCK + sure - 1]:
                insert_key(best, end, make_key(exact[place - first], row))
                end = min(end + 1, BLOCK + sure - 1)
                row = _next_allowed(eligible, _next_copy(eligible, row))
        deviation = np.sqrt(max(squares / scored - (total / scored) ** 2, 0.0))
    return deviation
