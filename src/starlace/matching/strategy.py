"""Chooses the engine that answers a query."""

from collections.abc import Collection, Generator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from starlace.graphs import Column, Graph
from starlace.matching import hubs
from starlace.matching.adjacency import Adjacency, Cache
from starlace.matching.general import engine as general
from starlace.matching.general.engine import Regions
from starlace.matching.general.plain import PlainPlan
from starlace.matching.general.plan import Plan
from starlace.matching.joins import Comparison, Joins
from starlace.matching.masks import MAX_NODES
from starlace.matching.matches import Matches
from starlace.matching.pattern import Pattern
from starlace.matching.pieces import count_by_pieces, pieces_of
from starlace.matching.plain import Plain, plain_pattern
from starlace.matching.query import Attributes, Query, has_types, pattern_for
from starlace.matching.schedule import WHOLE, Allowance, Part
from starlace.matching.symmetry import orbits, symmetry_count
from starlace.matching.tally import Count

if TYPE_CHECKING:
    from starlace.matching.bitset.engine import BitsetEngine

# Up to this limit a plain search is over before symmetries or the pieces of a pattern could pay their way.
_SMALL_LIMIT = 10_000_000
# Smaller patterns in Cypher are not worth compiling a second engine for.
_FEWEST_FOR_BITSETS = 6
# Where most nodes share their label with more than so many, bitsets would nearly always be too wide.
_LARGEST_LABEL = 16_384


class Strategy:
    """Holds all that is prepared for one graph. `ssmgnn` is the published method, if that is to be used."""

    def __init__(
        self, graph: Graph, optional_types: Collection[str], ssmgnn: Any, cache: Cache | None
    ) -> None:
        self.graph = graph
        self.attributes = Attributes(graph)
        self.adjacency = Adjacency(graph, optional_types, cache)
        self.joins = Joins(graph)
        self.ssmgnn = ssmgnn

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "bitset"}

    @cached_property
    def bitset(self) -> "BitsetEngine | None":
        sizes = [high - low for low, high in self.adjacency.label_ranges.values()] or [self.graph.node_count]
        if self.ssmgnn or 2 * sum(size for size in sizes if size <= _LARGEST_LABEL) <= sum(sizes):
            return None
        from starlace.matching.bitset.engine import BitsetEngine

        return BitsetEngine(self.adjacency)

    def count_plain(
        self, pattern: Graph, part: Part, limit: int | None, allowance: Allowance
    ) -> Count | None:
        """The short way for a graph of labelled nodes, straight from its arrays. Else None."""
        if (plain := self._plain(pattern)) is None:
            return None
        if self.bitset is not None:
            return self.bitset.count(plain, limit, allowance, True, part, -1)
        if limit is not None and limit <= _SMALL_LIMIT and (planned := self._plan_plain(pattern, plain)):
            return general.count(*planned, limit, part, allowance)
        return None

    def find_plain(
        self, pattern: Graph, part: Part, limit: int | None, allowance: Allowance
    ) -> Matches | None:
        """The same for listing."""
        if self.ssmgnn and (plain := self._plain(pattern)) and (planned := self._plan_plain(pattern, plain)):
            return Matches(planned[0], pattern, partial(self._stream, *planned, allowance, part=part), limit)
        return None

    def _plain(self, pattern: Graph) -> Plain | None:
        size, directed = len(pattern.ids), pattern.directed and self.graph.directed
        if directed or has_types(pattern, self.graph) or not 0 < size <= MAX_NODES:
            return None
        return plain_pattern(
            self.adjacency.label_codes, pattern.labels, size, pattern.sources, pattern.targets
        )

    def _plan_plain(self, pattern: Graph, plain: Plain) -> tuple[Plan, Regions] | None:
        if not self.ssmgnn or (regions := self.ssmgnn.plain_regions(plain)) is None:
            return None
        labels, query = plain.names[plain.labels], partial(self._query, pattern)
        return PlainPlan(self.adjacency, labels, regions.plan.neighbors, regions.plan.order, query), regions

    def _query(self, pattern: Graph) -> Query:
        return Query(pattern_for(pattern, self.graph), self.attributes, False)

    def count(self, query: Query, unique: bool, part: Part, limit: int | None, allowance: Allowance) -> Count:
        if not query.induced and (limit is None or limit > _SMALL_LIMIT) and pieces_of(query.pattern)[1:]:
            if part[0]:
                return Count(0, True)
            part = WHOLE
            try:
                total = count_by_pieces(query.pattern, partial(self._count_piece, allowance=allowance))
                return Count(total // (symmetry_count(query) if unique else 1), True)
            except TimeoutError:
                pass  # one slice of the plain search gives a lower bound
        return self._count_whole(query, unique, part, limit, allowance)

    def _count_piece(self, pattern: Pattern, allowance: Allowance) -> int:
        count = self._count_whole(Query(pattern, self.attributes, False), False, WHOLE, None, allowance)
        if allowance.spent():
            raise TimeoutError
        return count.value

    def _count_whole(
        self, query: Query, unique: bool, part: Part, limit: int | None, allowance: Allowance
    ) -> Count:
        if (count := self._count_bitsets(query, unique, part, limit, allowance)) is not None:
            return count
        in_full = limit is None or limit > _SMALL_LIMIT
        if in_full and not self.ssmgnn and (filters := hubs.summable(self.adjacency, query)):
            if part[0]:
                return Count(0, True)
            part = WHOLE
            if (total := hubs.count_by_sums(self.joins, filters, allowance)) is not None:
                return Count(total // (symmetry_count(query) if unique else 1), True)
        factor = 1
        if in_full and not unique:  # count occurrences, and multiply
            unique, factor = True, symmetry_count(query)
        limit = limit and -(-limit // factor)
        if self._windows(query, part):
            matches = self.find(query, None, unique, part, limit, allowance)
            return Count(sum(map(len, matches.batches())) * factor, matches.complete)
        order, regions = self._regions(query)
        plan = Plan(self.adjacency, query, True, unique, order)
        value, complete = general.count(plan, regions, limit, part, allowance)
        return Count(value * factor, complete)

    def _count_bitsets(
        self, query: Query, unique: bool, part: Part, limit: int | None, allowance: Allowance
    ) -> Count | None:
        nodes, edges = query.pattern.nodes, query.pattern.edges
        if (
            query.induced
            or query.pattern.conditions
            or (query.pattern.text and query.size < _FEWEST_FOR_BITSETS)
        ):
            return None
        if any(edge.directed or edge.types for edge in edges) or any(node.labels[1:] for node in nodes):
            return None
        if query.named_edges and len(self.adjacency.repeats(self.adjacency.usual, directed=False)):
            return None
        names = [node.labels[0] if node.labels else None for node in nodes]
        ends = np.array([[edge.source for edge in edges], [edge.target for edge in edges]], np.int32)
        labels = Column.of(names) if any(node.labels for node in nodes) else None
        if (
            plain := plain_pattern(self.adjacency.label_codes, labels, query.size, *ends)
        ) is None or not self.bitset:
            return None
        root, divisor = -1, symmetry_count(query) if unique else 1
        if divisor > 1 and part[1] > 1:  # only a root that no symmetry moves keeps an occurrence in one part
            busiest = sorted(range(query.size), key=lambda u: -query.neighbors[u].bit_count())
            if (root := next((u for u in busiest if not orbits(query, [u])), -1)) < 0:
                return None
        count = self.bitset.count(plain, limit and limit * divisor, allowance, False, part, root)
        return count and Count(count.value // divisor, count.complete)

    def find(
        self,
        query: Query,
        drawn: Graph | None,
        unique: bool,
        part: Part,
        limit: int | None,
        allowance: Allowance,
    ) -> Matches:
        order, regions = self._regions(query)
        plan = Plan(self.adjacency, query, False, unique, order)
        return Matches(plan, drawn, partial(self._stream, plan, regions, allowance, part=part), limit)

    def _stream(
        self, plan: Plan, regions: Regions | None, allowance: Allowance, limit: int | None, part: Part
    ) -> Generator[np.ndarray, None, bool]:
        if regions is None and (windows := self._windows(plan.query, part)):
            return hubs.list_by_windows(self.joins, plan, windows, allowance)
        return general.find(plan, regions, limit, part, allowance)

    def _windows(self, query: Query, part: Part) -> list[Comparison]:
        return [] if self.ssmgnn or part != WHOLE else hubs.windows(self.adjacency, query)

    def _regions(self, query: Query) -> tuple[list[int] | None, Regions | None]:
        if self.ssmgnn is None:
            return None, None
        regions = self.ssmgnn.regions(query.pattern)
        return regions.plan.order.tolist(), regions
