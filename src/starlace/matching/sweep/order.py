"""Chooses the order of the sweep, by a beam search over guesses at the sizes of its tables."""

from typing import NamedTuple

import numpy as np

from starlace.kernels.bits import lowest, popcount, without_lowest
from starlace.kernels.jit import kernel, step
from starlace.matching.sweep.candidates import Candidates

_SUBSETS = 0.5  # the sets that different mappings cover overlap, so their number counts by this power


class Guide(NamedTuple):
    """By pattern node, or by pair of them."""

    neighbors: np.ndarray
    rivals: np.ndarray
    sizes: np.ndarray  # classes of candidates
    spread: np.ndarray  # those left to the second node once the first has an image


def guide_for(candidates: Candidates, rivals: np.ndarray) -> Guide:
    neighbors, sizes = candidates.neighbors, candidates.domains.sum(axis=1).clip(min=1.0)
    heads, tails = (candidates.masks[ends] for ends in candidates.arcs())
    spread = np.full((len(sizes),) * 2, np.inf)
    for u, around in enumerate(candidates.bits(neighbors)):
        beside = tails[heads >> u & 1 != 0]
        for w in around.nonzero()[0]:
            spread[u, w] = max(np.count_nonzero(beside >> w & 1) / sizes[u], 1)
    for u in range(len(sizes)):
        spread = np.minimum(spread, spread[:, u, None] * spread[u])
    return Guide(neighbors, rivals, sizes, np.minimum(spread, sizes))


def best_order(guide: Guide, beam: int) -> tuple[list[int], float]:
    """An order in which each node is joined to an earlier one, and the entries that it may have to write."""
    bits = 1 << np.arange(len(guide.sizes))
    orders, pasts, entries, costs = np.zeros((1, 0), int), np.zeros(1, np.int64), np.ones(1), np.zeros(1)
    for depth in range(len(bits)):
        rows, nodes = (
            (pasts[:, None] & bits == 0) & (pasts[:, None] & guide.neighbors != 0) | (not depth)
        ).nonzero()
        tied = pasts[rows, None] & guide.neighbors[nodes, None] & bits != 0
        branching = np.where(tied, guide.spread.T[nodes], guide.sizes[nodes, None]).min(axis=1)
        pasts, same = np.unique(pasts[rows] | bits[nodes], return_inverse=True)
        guesses = np.empty(len(pasts))
        _guess_entries(guide, pasts, guesses, np.empty(len(bits)))
        costs = costs[rows] + np.minimum(entries[rows], guesses[same]) * branching + guesses[same]
        best = costs.argsort(kind="stable")
        best = best[np.sort(np.unique(same[best], return_index=True)[1])[:beam]]
        orders = np.column_stack((orders[rows[best]], nodes[best]))
        pasts, entries, costs = pasts[same[best]], guesses[same[best]], costs[best]
    return orders[0].tolist(), costs[0]


@kernel(_nrt=False)
def _guess_entries(guide: Guide, pasts: np.ndarray, entries: np.ndarray, choices: np.ndarray) -> None:
    """The boundary's images times the sets of clashes, which both past and future must be able to cover."""
    for i in range(len(pasts)):
        future, boundary, rest = ~pasts[i] & ~(-2 << len(choices) - 1), 0, pasts[i]
        while rest:
            boundary |= (guide.neighbors[lowest(rest)] & future != 0) << lowest(rest)
            rest = without_lowest(rest)
        inner, sets = pasts[i] & ~boundary, 1.0
        for side, other in (inner, future), (future, inner):
            images, covered = _fix_boundary(guide, boundary, choices), _cover(guide, side, other, choices)
            sets = covered if side == inner else min(sets, covered)
        entries[i] = images * sets


@step
def _fix_boundary(guide: Guide, boundary: int, choices: np.ndarray) -> float:
    for u in range(len(choices)):
        choices[u] = guide.sizes[u]
    images = 1.0
    while boundary:
        u = _extreme(choices, boundary, -1.0)
        images, boundary = images * _fix(guide, u, choices), boundary ^ 1 << u
    return images


@step
def _cover(guide: Guide, side: int, other: int, choices: np.ndarray) -> float:
    """The sets that one side can cover, of as many of each label as the other side has."""
    walks = sets = 1.0
    waiting, fixed = side, 0
    while waiting:
        u = _extreme(choices, waiting, 1.0)
        waiting ^= 1 << u
        rank = popcount(fixed & guide.rivals[u]) + 1
        if rank <= popcount(other & guide.rivals[u]):
            walks *= (
                _fix(guide, u, choices) * ((popcount(side & guide.rivals[u]) - rank + 1) / rank) ** _SUBSETS
            )
            sets *= (guide.sizes[u] + rank) / rank
            fixed |= 1 << u
    return min(walks, sets)


@step
def _extreme(choices: np.ndarray, nodes: int, sign: float) -> int:
    best = lowest(nodes)
    while nodes:
        best = lowest(nodes) if sign * choices[lowest(nodes)] > sign * choices[best] else best
        nodes = without_lowest(nodes)
    return best


@step
def _fix(guide: Guide, u: int, choices: np.ndarray) -> float:
    """The number of images that `u` can have. With one of them, the other nodes have fewer."""
    images = choices[u]
    for w in range(len(choices)):
        choices[w] = min(choices[w], guide.spread[u, w])
    return images
