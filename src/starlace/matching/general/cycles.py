"""Rules out the data edges that lie on too few short cycles, and the data nodes with too few of the others.

A match takes the triangles and squares (4-cycles) on a pattern edge to different ones on its data edge. So
the edges of graph and pattern are sorted into the same tiers, and an edge's image is in each of its tiers.
Where labels are few, this tells nodes apart far better than they do.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from starlace.kernels.jit import kernel, step
from starlace.kernels.lanes import prefetch
from starlace.matching.adjacency import EITHER, Adjacency, Rows, stable_order

# The fewest triangles and squares on an edge of each tier.
_TIERS = np.array([(0, 0), (0, 1), (0, 2), (0, 4), (0, 8), (1, 0), (1, 2), (2, 0)])
# A profile has a byte for each tier: how many of a node's edges are in it, up to 127.
_HIGH_BITS = np.uint64(0x8080808080808080)
_STEPS_AN_ARC = 32  # a graph that needs more is so dense that nearly all its edges are in every tier
_NODES_A_CALL = 1 << 14
_ENOUGH = int(_TIERS.max())
# `rank` goes by degree. `paths` is twice the paths of two edges from the node at hand, plus 1 for an edge.
_NODE = np.dtype([("rank", "i4"), ("paths", "i4")])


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
    neighbors, degrees = rows.neighbors[: offsets[-1]], np.diff(offsets).astype(np.int32)
    if np.minimum(degrees.repeat(degrees), degrees.take(neighbors)).sum() > 2 * _STEPS_AN_ARC * len(
        neighbors
    ):
        return None
    cycles = _cycles(offsets, neighbors)
    arcs = np.flatnonzero(cycles.view(np.uint16))
    tails, (triangles, squares) = offsets.searchsorted(arcs, "right"), cycles.take(arcs, axis=0).T
    starts, parts = [*rows.offsets], [rows.neighbors]
    for tier in _TIERS[1:].tolist():
        inside = (triangles >= tier[0]) & (squares >= tier[1])
        starts.append(np.bincount(tails[inside], minlength=len(offsets)).cumsum() + sum(map(len, parts)))
        parts.append(neighbors[arcs[inside]])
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


def _cycles(offsets: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """By arc, its triangles and its squares, up to `_ENOUGH`."""
    size = len(offsets) - 1
    nodes, met = np.zeros(size, _NODE), np.empty(size + 1, np.uint32)
    nodes["rank"][stable_order(np.diff(offsets))] = np.arange(size)
    cycles = np.zeros((len(neighbors), 2), np.uint8)
    for start in range(0, size, _NODES_A_CALL):
        _count_cycles(offsets, neighbors, nodes, met, cycles, start, min(start + _NODES_A_CALL, size))
    both_ways = cycles.copy()
    _add_reversed(neighbors, cycles, offsets.copy(), both_ways)
    return both_ways


@kernel(_nrt=False)
def _count_cycles(
    offsets: np.ndarray,
    neighbors: np.ndarray,
    nodes: np.ndarray,
    met: np.ndarray,
    cycles: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Find each cycle from its busiest node x, by the paths x, y, z, and add it to one arc of each edge."""
    last = len(neighbors) - 1
    for x in range(start, stop):
        rank, count = nodes[x].rank, 0
        for i in range(offsets[x], offsets[x + 1]):
            prefetch(offsets, neighbors[min(i + 16, last)])
            prefetch(nodes, neighbors[min(i + 16, last)])
            prefetch(neighbors, offsets[neighbors[min(i + 8, last)]])
            y = neighbors[i]
            if nodes[y].rank < rank:
                count = _meet(nodes, met, count, y, 1)
                for j in range(np.uint64(offsets[y]), np.uint64(offsets[y + 1])):
                    count = _meet(
                        nodes, met, count, neighbors[j], 2 * (nodes[np.uint32(neighbors[j])].rank < rank)
                    )
        for i in range(offsets[x], offsets[x + 1]):
            y, squares = neighbors[i], 0
            if nodes[y].rank < rank:
                for j in range(np.uint64(offsets[y]), np.uint64(offsets[y + 1])):
                    paths = nodes[np.uint32(neighbors[j])].paths
                    if paths > 2:
                        squares += (paths >> 1) - 1
                        _add(cycles[j], paths & (neighbors[j] < y), (paths >> 1) - 1)
                _add(cycles[i], nodes[y].paths >> 1, squares)
        for z in met[:count]:
            nodes[z].paths = 0


@step
def _meet(nodes: np.ndarray, met: np.ndarray, count: int, z: int, paths: int) -> int:
    node = nodes[np.uint32(z)]
    met[np.uint64(count)], new = z, (node.paths == 0) & (paths > 0)
    node.paths += paths
    return count + new


@step
def _add(cycles: np.ndarray, triangles: int, squares: int) -> None:
    cycles[0], cycles[1] = min(cycles[0] + triangles, _ENOUGH), min(cycles[1] + squares, _ENOUGH)


@kernel(_nrt=False)
def _add_reversed(neighbors: np.ndarray, cycles: np.ndarray, cursors: np.ndarray, sums: np.ndarray) -> None:
    """Rows are sorted, so the arcs into a node come in the order of its own row."""
    for i in range(len(neighbors)):
        back = cursors[neighbors[i]]
        cursors[neighbors[i]] += 1
        if cycles[i, 0] | cycles[i, 1]:
            _add(sums[back], cycles[i, 0], cycles[i, 1])


@kernel(_nrt=False)
def _compare(profiles: np.ndarray, needs: np.ndarray, allowed: np.ndarray) -> None:
    """A byte that falls short of the need borrows its high bit."""
    for u in range(len(needs)):
        need = needs[u]
        for x in range(len(allowed)):
            allowed[x] &= ~(np.int64((profiles[x] | _HIGH_BITS) - need & _HIGH_BITS != _HIGH_BITS) << u)
