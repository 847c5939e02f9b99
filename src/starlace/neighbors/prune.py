"""Choosing a node's edges by the angle rule.

Under the inner product, rows are linked as if each were inverted, x → x / |x|². Long rows then ring the
origin, and the rows with the largest products against a query become neighbours. Inversion divides a squared
distance by both squared lengths, which is what the `weights` do.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, uint32

from starlace.kernels.jit import kernel, step
from starlace.kernels.simd import key_score, make_key
from starlace.kernels.simd_codes import read_trailer, unpack_code
from starlace.kernels.simd_floats import TILE
from starlace.kernels.simd_pool import LANES, NO_KEY, SPAN, keep_wide_angles
from starlace.neighbors.codes import TINY, Probe
from starlace.neighbors.structures import Links, Scratch, Space
from starlace.neighbors.vectors import load_rows
from starlace.neighbors.walk import (
    Effort,
    Target,
    arrived,
    begin_walk,
    empty_pool,
    held_keys,
    hop,
    insert_keys,
    key_node,
    list_seeds,
    list_unseen,
    prefetch_nodes,
    score_nodes,
    set_out,
)

_RESOLVED = 50.0  # codes can rank squared distances above this many squared steps
_SAMPLE = 8


class Rule(NamedTuple):
    cosine: float  # of α, the least angle between two edges of a node
    degree: int
    weights: np.ndarray  # float32 (nodes), or empty


@kernel(_nrt=False)
def choose_edges(
    space: Space,
    links: Links,
    rule: Rule,
    effort: Effort,
    afresh: bool,
    sources: np.ndarray,
    scratch: Scratch,
    chosen: np.ndarray,
) -> None:
    """Walk to each source's nearest nodes, and prune them, with its present edges, into `chosen`.

    The walk starts from those edges. If there are none, or with `afresh`, it starts from the navigating
    points.
    """
    for place in range(len(sources)):
        source = sources[place]
        exact = _needs_vectors(space, source)
        while True:
            target = _node_target(space, rule, source, exact, scratch)
            scratch.seen[source] = begin_walk(scratch.seen)
            seeds = 0 if afresh else list_unseen(links.edges, source, scratch.seen, scratch.nodes, 0)
            if not seeds:
                seeds = list_seeds(space, links, target, effort, scratch)
            at = set_out(effort, seeds, scratch)
            while not arrived(at):
                at = hop(space, links.edges, target, effort, at, 0, scratch)
            held = held_keys(at, effort.kept, scratch.pool)
            if exact or _resolved(target, scratch, held):
                break
            exact = True
        count = 0
        for node in links.edges[source]:
            if node != source and not afresh:
                scratch.nodes[count] = node
                count += 1
        held = _append_farther(space, target, count, held, scratch)
        _prune(space, rule, source, exact, held, scratch, chosen[place])


@kernel(_nrt=False)
def offer_back(
    space: Space, edges: np.ndarray, rule: Rule, offers: np.ndarray, most: int, scratch: Scratch
) -> None:
    """Add edges given as sorted keys, `source << 32 | target`. A source that overflows is pruned again."""
    nodes, start = scratch.nodes, 0
    while start < len(offers):
        source = uint32(offers[start] >> 32)
        own = edges[source]
        scratch.seen[source] = mark = begin_walk(scratch.seen)
        count = list_unseen(edges, source, scratch.seen, nodes, 0)
        while start < len(offers) and offers[start] >> 32 == source and count < most:
            if scratch.seen[uint32(offers[start])] != mark:
                nodes[count], scratch.seen[uint32(offers[start])] = offers[start], mark
                count += 1
            start += 1
        if count <= rule.degree:
            for place in range(count):
                own[place] = nodes[place]
            continue
        exact = _needs_vectors(space, source)
        prefetch_nodes(space, exact, nodes, 0, count)
        while True:
            target = _node_target(space, rule, source, exact, scratch)
            held = _append_farther(space, target, count, 0, scratch)
            if exact or _resolved(target, scratch, held):
                break
            exact = True
        _prune(space, rule, source, exact, held, scratch, own)


@step(_nrt=False, forceinline=False)
def _append_farther(space: Space, target: Target, count: int, held: int, scratch: Scratch) -> int:
    """Grow the pool by those of the first `count` listed nodes that lie beyond it. Return its size."""
    score_nodes(space, target, scratch, 0, count)
    last, farther = scratch.pool[held - 1] | 1 if held else -(1 << 63), 0
    for place in range(count):
        scratch.keys[farther] = key = make_key(scratch.scores[place], scratch.nodes[place] << 1)
        farther += last < key < NO_KEY
    empty_pool(scratch.pool, held, held + 1)
    insert_keys(scratch, farther, (held + SPAN) & -SPAN, held + farther, NO_KEY)
    return held + farther


@step(_nrt=False)
def _needs_vectors(space: Space, node: int) -> bool:
    return space.bits == 0 or read_trailer(space.codes, node)[0] < 0


@step(_nrt=False)
def _node_target(space: Space, rule: Rule, node: int, exact: bool, scratch: Scratch) -> Target:
    probe = Probe(0, 0.0, 0.0, 0.0)
    if exact:
        load_rows(space.table, space.rows[node:], 1, scratch.floats, TILE)
    else:
        unit, bias = read_trailer(space.codes, node)
        offset = unpack_code(space.codes, node, space.bits == 4, scratch.probe) << (space.bits - 1)
        probe = Probe(offset, -2.0 * abs(unit), 1.0, float64(bias))
    return Target(scratch.floats[TILE], probe, exact, False, rule.weights)


@step(_nrt=False)
def _weight(rule: Rule, node: int) -> float:
    return rule.weights[node] if len(rule.weights) else float32(1)


@step(_nrt=False)
def _resolved(target: Target, scratch: Scratch, held: int) -> bool:
    """Whether the pool's distances stand clear of the codes' rounding."""
    if not held:
        return False
    key = scratch.pool[min(held, _SAMPLE) - 1]
    weight = target.weights[key_node(key)] if len(target.weights) else 1.0
    return key_score(key) > _RESOLVED * (target.probe.factor / 2) ** 2 * weight


@step(_nrt=False, forceinline=False)
def _prune(
    space: Space, rule: Rule, source: int, exact: bool, count: int, scratch: Scratch, kept: np.ndarray
) -> None:
    """Keep the pool's candidates, nearest first, unless one lies within α of an edge already kept."""
    nodes, scores = scratch.nodes, scratch.scores
    lengths = scores[len(scores) // 2 :]
    floor = TINY if exact else max(4 * read_trailer(space.codes, source)[0] ** 2, TINY)
    for place in range(count):
        key = scratch.pool[place]
        nodes[place] = key_node(key)
        squared = max(key_score(key), floor * _weight(rule, nodes[place])) * _weight(rule, source)
        lengths[place] = np.sqrt(squared)
    degree = 0
    while degree < count and degree < rule.degree:
        edge, length = nodes[degree], lengths[degree]
        kept[degree] = edge
        degree += 1
        score_nodes(space, _node_target(space, rule, edge, exact, scratch), scratch, degree, count)
        weight, left = _weight(rule, edge), degree
        for first in range(degree, count, LANES):
            left = keep_wide_angles(
                nodes, lengths, scores, first, count - first, left, length, weight, rule.cosine
            )
        count = left
    for place in range(degree, len(kept)):
        kept[place] = source
