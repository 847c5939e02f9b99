"""Answering queries: a walk on the codes, then exact scores for the nodes that they leave in doubt."""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int64, uint64

from starlace.kernels.jit import kernel, step
from starlace.kernels.lanes import prefetch
from starlace.kernels.simd import key_score, make_key, prefetch_passing
from starlace.kernels.simd_floats import TILE
from starlace.kernels.simd_pool import NO_KEY, SPAN
from starlace.kernels.standing import remembered
from starlace.neighbors.codes import Probe, query_probe
from starlace.neighbors.structures import Codec, Links, Scratch, Space, lane_of
from starlace.neighbors.vectors import check_rows
from starlace.neighbors.walk import (
    Effort,
    Progress,
    Target,
    arrived,
    begin_walk,
    empty_pool,
    held_keys,
    hop,
    insert_keys,
    key_node,
    list_seeds,
    score_rows,
    set_out,
)

_DOUBT = 3.0  # standard deviations of code error within which a node may still beat the k-th
_SAMPLE = 8  # nodes scored exactly before that deviation is trusted
_TOO_COARSE = 0.15  # a deviation above this share of the k-th squared distance makes the walk start again


class Eligible(NamedTuple):
    """Which rows may be returned."""

    copies: np.ndarray  # uint32 (rows in the graph): the next row with the same vector, or 0 after the last
    allowed: np.ndarray  # bool (rows), or empty for all
    depth: int  # how far down the pool answers may come from


class Caller(NamedTuple):
    """What to do, beyond searching, for a caller with one query. In Python it would take as long again."""

    direct: bool  # check the query, and give distances in place of scores
    cosine: bool
    ids: np.ndarray  # int64 (rows): what to give in place of row numbers, or empty


ROWS_ONLY = Caller(False, False, np.zeros(0, np.int64))


class Plan(NamedTuple):
    space: Space
    codec: Codec
    links: Links
    eligible: Eligible
    effort: Effort
    inner: bool
    caller: Caller


class _Lane(NamedTuple):
    """A query that is being answered."""

    query: int  # or -1 for none
    probe: Probe
    exact: bool
    at: Progress


@kernel(_nrt=False)
def search_graph(
    given: tuple[Plan, Scratch] | None,
    memory: np.ndarray,
    queries: np.ndarray,
    hidden: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Fill `found` and `scores`, and return how many queries fell short. Call it through `Standing`.

    Those get -1 as their last row. A query's `hidden` node, if there are any, is treated as absent. Two
    queries take turns, so that one works while the other waits for memory.
    """
    plan, stack = remembered(given, memory)
    shared = lane_of(stack, 0)
    if plan.caller.direct:
        for slot in range(queries.shape[1]):
            shared.floats[TILE, slot] = queries[0, slot]
        queries = shared.floats[TILE:]
        if check_rows(queries, plan.caller.cosine, plan.space.table.scales[:0]) >= 0:
            return 1
    answers = 0 if plan.eligible.depth < plan.effort.most else found.shape[1]
    lane = other = _Lane(-1, Probe(0, 0.0, 0.0, 0.0), True, Progress(0, 0, 0, 0, 0, 0))
    turn, taken, short = 0, 0, 0
    while True:
        query, probe, exact, at = lane
        scratch = lane_of(stack, turn)
        if not arrived(at):
            target = Target(queries[uint64(query)], probe, exact, plan.inner, scratch.scores[:0])
            at = hop(plan.space, plan.links.edges, target, plan.effort, at, answers, scratch)
        else:
            if query >= 0:
                target = Target(queries[uint64(query)], probe, exact, plan.inner, scratch.scores[:0])
                if _answer(plan, target, at, scratch, found[query], scores[query]):
                    short += scratch.pool[found.shape[1] - 1] == NO_KEY
                    query = -1
                exact = True
            if query < 0 and taken < len(queries):
                query, taken = taken, taken + 1
                if plan.codec.bits:
                    probe, exact = query_probe(plan.codec, queries, query, plan.inner, shared, scratch.probe)
            if query >= 0:
                mark = begin_walk(scratch.seen)
                if len(hidden):
                    scratch.seen[hidden[query]] = mark
                target = Target(queries[uint64(query)], probe, exact, plan.inner, scratch.scores[:0])
                seeds = list_seeds(plan.space, plan.links, target, plan.effort, scratch)
                at = set_out(plan.effort, seeds, scratch)
        lane = _Lane(query, probe, exact, at)
        if other.query >= 0 or taken < len(queries):
            lane, other, turn = other, lane, 1 - turn
        elif query < 0:
            return short


@step(_nrt=False)
def _answer(
    plan: Plan, target: Target, at: Progress, scratch: Scratch, found: np.ndarray, scores: np.ndarray
) -> bool:
    """Write the answer of a finished walk, unless its codes prove too coarse. Say whether it was written."""
    space, eligible, caller, best, k = plan.space, plan.eligible, plan.caller, scratch.pool, len(found)
    count = _list_eligible(space, eligible, held_keys(at, eligible.depth, scratch.pool), scratch)
    error = _rerank(plan, target, count, k, scratch)
    distance = key_score(best[max(min(max(k, _SAMPLE), count) - 1, 0)])
    if not (target.exact or target.inner) and error > _TOO_COARSE * distance:
        return False
    if best[k - 1] == NO_KEY:
        found[k - 1] = -1
        return True
    _offer_unlinked(space, eligible, target, k, scratch)
    for place in range(k):
        row, score = best[place] & 0xFFFFFFFF, key_score(best[place])
        if caller.direct and not target.inner:
            score = score * float32(0.5) if caller.cosine else np.sqrt(score)
        found[place], scores[place] = caller.ids[row] if len(caller.ids) else row, score
    return True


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
    for place in range(held):
        row = _next_allowed(eligible, int64(space.rows[key_node(scratch.pool[place])]))
        if row >= 0:
            scratch.nodes[count], scratch.scores[count] = row, key_score(scratch.pool[place])
            count += 1
    for spare in range(TILE):
        scratch.nodes[count + spare] = scratch.nodes[max(count - 1, 0)]
    return count


@step(_nrt=False)
def _offer_unlinked(space: Space, eligible: Eligible, target: Target, k: int, scratch: Scratch) -> None:
    """Score the few rows that have been added but are not yet in the graph."""
    total = len(space.table.data)
    for first in range(len(eligible.copies), total, TILE):
        for lane in range(TILE):
            scratch.rows[lane] = min(first + lane, total - 1)
        score_rows(space.table, target, scratch.rows, scratch.floats, scratch.scores)
        count = 0
        for row in range(first, min(first + TILE, total)):
            scratch.keys[count] = key = make_key(scratch.scores[row - first], row)
            count += key < scratch.pool[k - 1] and (not len(eligible.allowed) or eligible.allowed[row])
        if count:
            insert_keys(scratch, count, (k + SPAN - 1) & -SPAN, k, NO_KEY)


@step(_nrt=False)
def _rerank(plan: Plan, target: Target, count: int, k: int, scratch: Scratch) -> float:
    """Put the k best of the listed rows in the pool, and return the deviation of their estimates' errors."""
    table, eligible, best = plan.space.table, plan.eligible, scratch.pool
    rows, estimates, exact = scratch.nodes, scratch.scores, scratch.scores[-TILE:]
    sure = max(k, _SAMPLE)
    trusted = max(sure, plan.effort.anchor)  # near copies err alike, and a long walk may have met many
    empty_pool(best, 0, sure)
    fetched, end, total, squares, deviation = 0, SPAN, 0.0, 0.0, 0.0
    for first in range(0, count, TILE):
        kth = key_score(best[k - 1])
        if first >= trusted and estimates[first] - total / first - _DOUBT * deviation > kth:
            break
        while fetched < min(count, max(first + TILE, min(sure + TILE, first + 4 * TILE))):
            prefetch_passing(table.data, rows[fetched])
            prefetch(eligible.copies, int64(rows[fetched]))
            prefetch(plan.caller.ids, int64(rows[fetched]) if len(plan.caller.ids) else 0)
            fetched += 1
        score_rows(table, target, rows[first:], scratch.floats, exact)
        scored, keys = min(first + TILE, count), 0
        for place in range(first, scored):
            error = float64(estimates[place] - exact[place - first])
            total, squares = total + error, squares + error * error
            row, most = int64(rows[place]), keys + sure
            while row >= 0 and keys < most:
                scratch.keys[keys] = make_key(exact[place - first], row)
                keys += 1
                row = _next_allowed(eligible, _next_copy(eligible, row))
        end = insert_keys(scratch, keys, end, sure, NO_KEY)[1]
        deviation = np.sqrt(max(squares / scored - (total / scored) ** 2, 0.0))
    return deviation
