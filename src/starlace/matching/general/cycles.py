"""Rules out the data edges that lie on too few short cycles, and the data nodes with too few of the others.

A match takes the triangles and squares (4-cycles) on a pattern edge to different ones on its data edge. So
the edges of graph and pattern are sorted into the same tiers, and an edge's image is in each of its tiers.
Where labels are few, this tells nodes apart far better than they do.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from starlace.kernels.jit import kernel
from starlace.matching.adjacency import EITHER, Adjacency, Rows, stable_order
from starlace.matching.runs import lower_bound

# The fewest triangles and squares on an edge of each tier.
_TIERS = np.array([(0, 0), (0, 1), (0, 2), (0, 4), (0, 8), (1, 0), (1, 2), (2, 0)])
# A profile has a byte for each tier: how many of a node's edges are in it, up to 127.
_HIGH_BITS = np.uint64(0x8080808080808080)
_STEPS_AN_ARC = 32  # a graph that needs more is so dense that nearly all its edges are in every tier
_NODES_A_CALL = 1 << 14


class Census(NamedTuple):
    """`rows` are the graph's relations, and then one for each tier but the first."""

    rows: Rows
    relations: np.ndarray  # by tier
    profiles: np.ndarray  # by data node


_censuses: WeakKeyDictionary[Adjacency, Census | None] = WeakKeyDictionary()


def filter_by_cycles(adjacency: Adjacency, allowed: np.ndarray, relation: np.ndarray, rows: Rows) -> Rows:
    """Clear bits of `allowed`. If `rows` are the graph's own, change `relation` too, and give its rows."""
    tiers = _pattern_tiers(relation)
    if not tiers[1:].any():
        return rows
    if adjacency not in _censuses:
        _censuses[adjacency] = _take_census(adjacency.rows)
    if (census := _censuses[adjacency]) is None:
        return rows
    _compare(census.profiles, _profiles(tiers.sum(axis=2)), allowed)
    if rows is not adjacency.rows:
        return rows
    sizes = census.rows.offsets[census.relations, -1] - census.rows.offsets[census.relations, 0]
    smallest = np.where(tiers, sizes[:, None, None], sizes[0] + 1).argmin(axis=0)
    np.copyto(relation, census.relations[smallest], where=relation == EITHER)
    return census.rows


def _take_census(rows: Rows) -> Census | None:
    """None if the graph is too dense to repay it."""
    offsets = rows.offsets[EITHER]
    neighbors, degrees = rows.neighbors[: offsets[-1]], np.diff(offsets)
    if np.minimum(degrees.repeat(degrees), degrees[neighbors]).sum() > 2 * _STEPS_AN_ARC * len(neighbors):
        return None
    tiers = _tiers(offsets, neighbors)
    starts, parts = [*rows.offsets], [rows.neighbors]
    for tier in tiers[1:]:
        starts.append(np.append(0, tier.cumsum())[offsets] + sum(map(len, parts)))
        parts.append(neighbors[tier])
    relations = np.array([EITHER, *range(len(rows.offsets), len(starts))])
    tiered = Rows(np.array(starts), np.concatenate(parts))
    return Census(tiered, relations, _profiles(np.diff(tiered.offsets[relations])))


def _pattern_tiers(relation: np.ndarray) -> np.ndarray:
    """By tier and pair of pattern nodes, whether an edge of that tier joins them."""
    joined = (relation >= 0).astype(np.int64)
    triangles, degrees = joined @ joined, joined.sum(axis=1)
    squares = triangles @ joined - degrees - degrees[:, None] + 1
    return (relation >= 0) & (triangles >= _TIERS[:, 0, None, None]) & (squares >= _TIERS[:, 1, None, None])


def _profiles(degrees: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(degrees.clip(max=127).T, np.uint8).view(np.uint64).ravel()


def _tiers(offsets: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """By tier and arc, whether it is in the tier."""
    size = len(offsets) - 1
    ranks = np.diff(offsets) * size + np.arange(size)
    cycles, paths = np.zeros((2, len(neighbors)), np.int64), np.zeros(size, np.int64)
    for start in range(0, size, _NODES_A_CALL):
        _count_cycles(offsets, neighbors, ranks, paths, cycles, start, min(start + _NODES_A_CALL, size))
    cycles += cycles[:, stable_order(neighbors)]  # the reverse arcs
    return (cycles[0] >= _TIERS[:, :1]) & (cycles[1] >= _TIERS[:, 1:])


@kernel(_nrt=False)
def _count_cycles(
    offsets: np.ndarray,
    neighbors: np.ndarray,
    ranks: np.ndarray,
    paths: np.ndarray,
    cycles: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Find each cycle from its busiest node x, by the paths x, y, z, and add it to one arc of each edge."""
    for x in range(start, stop):
        for sweep in range(3):  # count the paths to each z, use the counts, and clear them
            for i in range(offsets[x], offsets[x + 1]):
                y = neighbors[i]
                if ranks[y] >= ranks[x]:
                    continue
                if sweep == 1:
                    cycles[0, i] += paths[y]
                for j in range(offsets[y], offsets[y + 1]):
                    z = neighbors[j]
                    if ranks[z] >= ranks[x]:
                        continue
                    if sweep == 1:
                        cycles[1, i] += paths[z] - 1
                        cycles[1, j] += paths[z] - 1
                        k = lower_bound(neighbors, offsets[x], offsets[x + 1] - 1, z)
                        cycles[0, j] += z < y and neighbors[k] == z
                    else:
                        paths[z] = paths[z] + 1 if sweep == 0 else 0


@kernel(_nrt=False)
def _compare(profiles: np.ndarray, needs: np.ndarray, allowed: np.ndarray) -> None:
    """A byte that falls short of the need borrows its high bit."""
    for u in range(len(needs)):
        need = needs[u]
        for x in range(len(allowed)):
            allowed[x] &= ~(np.int64((profiles[x] | _HIGH_BITS) - need & _HIGH_BITS != _HIGH_BITS) << u)
