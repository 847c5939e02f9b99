"""Everything about a general search that is settled before it starts."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod

import numpy as np

from starlace.matching.adjacency import Adjacency, Rows
from starlace.matching.general.candidates import refine
from starlace.matching.general.cycles import filter_by_cycles
from starlace.matching.general.filters import Filters
from starlace.matching.general.joint import joint_conditions
from starlace.matching.general.state import NODE, Shape
from starlace.matching.masks import mask_of, members, merged, signed
from starlace.matching.query import Query
from starlace.matching.symmetry import orbits

# A smaller pattern cannot fail deeply enough to repay twins, restarts, or jumps to a node with few
# candidates.
_DEEP = 6
_FEW_CANDIDATES = 128
_PATIENCE, _ENDLESS = 1000, 2**62
_DETOUR = 8.0  # a small cycle is best followed one way round, towards what the look-ahead has stamped


class Plan:
    """With `unique`, it keeps one of the matches that differ by a symmetry; or, `counting`, `divisor`.

    `order` is a matching order to keep to, from a caller that filters the candidates itself. `starts` are the
    nodes that can be assigned before any neighbour, and the first of them is the root.
    """

    def __init__(
        self,
        adjacency: Adjacency,
        query: Query,
        counting: bool,
        unique: bool,
        order: Sequence[int] | None,
    ) -> None:
        self.adjacency, self.query, self.size = adjacency, query, query.size
        self.filters = filters = Filters(adjacency, query)
        allowed = filters.allowed()
        rows, relation = filters.relations()
        self.conditions, checked = joint_conditions(filters, unique)
        self.checked = query.everything if query.induced else checked
        self.ranges = filters.ranges
        rivals = _rivals(self.ranges)
        deep = query.size >= _DEEP
        plain = rows is adjacency.rows and not any(query.own) and all(u != w for u, w in filters.bundles)
        self.sizes = [high - low for low, high in filters.ranges]  # at least the numbers of candidates
        if order is None:
            if deep and filters.visible is adjacency.usual:
                rows = filter_by_cycles(adjacency, allowed, relation, rows)
            self.sizes = refine(allowed, rows, relation, rivals).tolist()
        self.twins = self._twins(relation.tolist())

        self.starts = self._starts(deep) if order is None else _starts_of(order, query.neighbors)
        self.divisor = 1
        above = self._break_symmetry(counting) if unique else [0] * query.size
        below = [0] * query.size
        for u, higher in enumerate(above):
            for w in members(higher):
                below[w] |= 1 << u
        masks = enumerate(zip(query.neighbors, above, below, self.twins, rivals, strict=True))
        successors = dict(pairwise(order or ()))
        nodes = np.array([(*map(signed, own), successors.get(u, -1)) for u, own in masks], NODE)
        self.shape = self._shape(nodes, relation, rows, allowed, plain)._replace(
            ordered=signed(mask_of(u for u in range(query.size) if above[u] | below[u])),
            induced=query.induced,
            patience=_PATIENCE if deep and order is None else _ENDLESS,
        )

    def _shape(
        self, nodes: np.ndarray, relation: np.ndarray, rows: Rows, allowed: np.ndarray, plain: bool
    ) -> Shape:
        deep = self.size >= _DEEP
        return Shape(
            nodes=nodes,
            relation=relation,
            offsets=rows.offsets,
            neighbors=rows.neighbors,
            allowed=allowed,
            positions=self.adjacency.positions,
            twins=self.adjacency.twins if plain and deep else np.empty(0, np.int32),
            checked=signed(self.checked),
            ordered=0,
            induced=False,
            deep=deep,
            detour=1.0 if deep else _DETOUR,
            patience=_ENDLESS,
        )

    @property
    def arena_size(self) -> int:
        """Room for the starts' candidates, a row for each intersection, and one store past the end."""
        intersections = int(np.count_nonzero(self.shape.relation >= 0)) // 2 - (self.size - len(self.starts))
        listed = sum(self.sizes[u] for u in self.starts)
        return listed + intersections * self.adjacency.longest_row + 1

    def _twins(self, relation: list[list[int]]) -> list[int]:
        """Nodes that can swap places with each other, but for the conditions on several variables."""
        kind, neighbors = self.filters.node_kind, self.query.neighbors
        twins = [1 << u for u in range(self.query.size)]
        for u, row in enumerate(relation):
            for w in range(u):
                if not (neighbors[u] ^ neighbors[w]) & ~(1 << u | 1 << w):
                    swapped = row.copy()
                    swapped[u], swapped[w] = row[w], row[u]
                    if swapped == relation[w] and kind(u) == kind(w):
                        twins[u] |= 1 << w
                        twins[w] |= 1 << u
        return twins

    def _starts(self, deep: bool) -> list[int]:
        """The best node of each connected piece and, in a `deep` pattern, all that have few candidates."""
        neighbors = self.query.neighbors
        tests = [self.query.nodes_of(read) for _, read in self.query.joint]

        def cost(u: int) -> tuple[bool, float]:
            ties = neighbors[u].bit_count() + sum(nodes >> u & 1 for nodes in tests) / (len(tests) + 1)
            return not ties, self.sizes[u] / (ties or 1) ** 2

        pieces = merged(neighbors[u] | 1 << u for u in range(self.query.size))
        starts = {min(members(piece), key=cost) for piece in pieces}
        starts.update(u for u, size in enumerate(self.sizes) if deep and size <= _FEW_CANDIDATES)
        return sorted(sorted(starts), key=cost)

    def _break_symmetry(self, counting: bool) -> list[int]:
        """For each node, those that must take higher images.

        A count leaves some twins loose, so that the tail can count them by arithmetic, and divides instead.
        """
        query, root, loose = self.query, self.starts[0], 0
        for u in sorted(range(query.size), key=lambda u: query.neighbors[u].bit_count()) if counting else ():
            others = self.twins[u] & ~query.neighbors[u] & ~(1 << u)
            if others and u != root and not query.neighbors[u] & loose and not self.checked >> u & 1:
                loose |= 1 << u
        order = [root, *members(query.everything & ~loose & ~(1 << root)), *members(loose)]
        found = orbits(query, order)
        self.divisor = prod(orbit.bit_count() for u, orbit in found.items() if loose >> u & 1)
        return [0 if loose >> u & 1 else found.get(u, 0) & ~(1 << u) for u in range(query.size)]


def _rivals(ranges: list[tuple[int, int]]) -> list[int]:
    """For each node, those whose ranges of data nodes overlap its own, directly or through others."""
    groups: list[int] = []
    numbers, end = [0] * len(ranges), -1
    for (low, high), u in sorted(zip(ranges, range(len(ranges)), strict=True)):
        if low >= end:
            groups.append(0)
        groups[-1] |= 1 << u
        numbers[u], end = len(groups) - 1, max(end, high)
    return [groups[number] for number in numbers]


def _starts_of(order: Sequence[int], neighbors: list[int]) -> list[int]:
    reached = accumulate((1 << u for u in order), initial=0)
    return [u for u, before in zip(order, reached, strict=False) if not neighbors[u] & before]
