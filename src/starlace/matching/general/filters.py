"""What each node and each edge of a pattern asks by itself, worked out for the whole graph at once."""

from collections import Counter, defaultdict
from functools import reduce
from operator import and_, or_

import numpy as np

from starlace.matching.adjacency import (
    EITHER,
    IN,
    OUT,
    Adjacency,
    Rows,
    distinct,
    edge_key,
    has_name,
    rows_of,
)
from starlace.matching.conditions.sift import sift
from starlace.matching.masks import signed
from starlace.matching.query import Kind, Query

_PLAIN: Kind = ((), frozenset())

# A bundle is the pattern edges between two nodes, each as its kind's first variable and its way.
Bundle = tuple[tuple[int, int], ...]


class Filters:
    def __init__(self, adjacency: Adjacency, query: Query) -> None:
        self.adjacency = adjacency
        self.query = query
        self.first_of_kind: dict[Kind, int] = {}
        self.fits: dict[int, np.ndarray] = {}  # for each edge variable, which data edges it may take
        self.indices: dict[Kind, tuple[np.ndarray, np.ndarray]] = {}  # the fitting part of the edge index
        self.bundles: dict[tuple[int, int], list[int]] = defaultdict(list)  # edge variables by their ends
        for variable, edge in enumerate(query.pattern.edges, query.size):
            first = self.first_of_kind.setdefault(query.kinds[variable], variable)
            self.fits[variable] = self.fits[first] if first < variable else self._fitting_edges(variable)
            self.bundles[min(edge.source, edge.target), max(edge.source, edge.target)].append(variable)

        self.visible = adjacency.usual  # the edges that an induced match may not leave over
        if named := adjacency.optional_types & {name for edge in query.pattern.edges for name in edge.types}:
            self.visible = self.visible | has_name(adjacency.graph.types, named, len(self.visible))
        self.ranges = [self._range(node.labels) for node in query.pattern.nodes]

    def _fitting_edges(self, variable: int) -> np.ndarray:
        graph, types = self.adjacency.graph, self.query.kinds[variable][0]
        fits = has_name(graph.types, types, graph.edge_count) if types else self.adjacency.usual
        return fits & self._sifted(variable, graph.edge_count) if self.query.own[variable] else fits

    def _sifted(self, variable: int, count: int) -> np.ndarray:
        """Which rows meet the variable's own conditions."""
        return sift(self.query.own[variable], count, self.query.pattern.text, self.query.column)

    def _range(self, labels: tuple[str, ...]) -> tuple[int, int]:
        """A range of numbers that holds every node with one of the labels."""
        if not labels:
            return 0, self.adjacency.size
        ranges = sorted(filter(None, map(self.adjacency.label_ranges.get, labels)))
        return (ranges[0][0], ranges[-1][1]) if ranges else (0, 0)

    def has_choices(self, variable: int) -> bool:
        """Whether an edge variable may find several data edges between the same two nodes."""
        return len(self.adjacency.repeats(self.fits[variable], self.query.edge(variable).directed)) > 0

    def node_kind(self, node: int) -> tuple[Kind, Bundle]:
        return self.query.kinds[node], self.bundle(node, node)

    def bundle(self, node: int, other: int) -> Bundle:
        variables = self.bundles.get((node, other) if node < other else (other, node), ())
        if len(variables) < 2:
            return (self._strand(variables[0], node),) if variables else ()
        layers: dict[int, Counter[tuple[int, int]]] = defaultdict(Counter)
        for variable in variables:
            layers[self.query.edge(variable).layer][self._strand(variable, node)] += 1
        return tuple(sorted(reduce(or_, layers.values()).elements()))

    def _strand(self, variable: int, node: int) -> tuple[int, int]:
        """One edge of a bundle, as seen from one end."""
        edge = self.query.edge(variable)
        way = (
            EITHER if not edge.directed or edge.source == edge.target else OUT if edge.source == node else IN
        )
        return self.first_of_kind[self.query.kinds[variable]], way

    def allowed(self) -> np.ndarray:
        """For each data node, the mask of the pattern nodes that it may stand for."""
        adjacency = self.adjacency
        alike: dict[tuple[Kind, Bundle], int] = defaultdict(int)
        for node in range(self.query.size):
            alike[self.node_kind(node)] |= 1 << node
        allowed = np.zeros(adjacency.size, np.int64)
        for ((labels, _), loops), nodes in alike.items():
            node = nodes.bit_length() - 1
            tests = [adjacency.loops(self.fits[loop[0]]) >= loops.count(loop) for loop in set(loops)]
            if self.query.induced:
                tests.append(adjacency.loops(self.visible) == len(loops))
            if self.query.own[node]:
                tests.append(self._sifted(node, adjacency.size)[adjacency.positions])
            for low, high in [self._range((label,)) for label in labels] or [self._range(())]:
                allowed[low:high] |= reduce(and_, (test[low:high] for test in tests), True) * signed(nodes)
        return allowed

    def relations(self) -> tuple[Rows, np.ndarray]:
        """Rows of neighbours, and which relation each ordered pair of pattern nodes needs.

        An induced query has every visible edge as relation 0.
        """
        pairs = [(u, w) for ends in self.bundles if ends[0] != ends[1] for u, w in (ends, ends[::-1])]
        bundles = [self.bundle(*pair) for pair in pairs]
        plain = self.first_of_kind.get(_PLAIN, -1)
        rows = self.adjacency.rows
        numbers: dict[Bundle, int] = {((plain, way),): way for way in (EITHER, OUT, IN)}
        if self.query.induced or any(bundle not in numbers for bundle in bundles):
            visible = [self.adjacency.pairs(self.visible, EITHER)] if self.query.induced else []
            numbers = {bundle: i for i, bundle in enumerate(dict.fromkeys(bundles), len(visible))}
            relations = [*map(distinct, visible), *(self._pairs(bundle, visible) for bundle in numbers)]
            rows = rows_of(relations, self.adjacency.size)
        relation = np.full((self.query.size,) * 2, -1)
        for pair, bundle in zip(pairs, bundles, strict=True):
            relation[pair] = numbers[bundle]
        return rows, relation

    def _pairs(self, bundle: Bundle, visible: list[np.ndarray]) -> np.ndarray:
        """The pairs of data nodes that have enough edges of each kind, and if induced no others."""
        choices = [
            _repeated(self.adjacency.pairs(self.fits[first], way), count)
            for (first, way), count in Counter(bundle).items()
        ]
        pairs = reduce(lambda left, right: np.intersect1d(left, right, assume_unique=True), choices)
        for edges in visible:
            pairs = pairs[edges.searchsorted(pairs, "right") - edges.searchsorted(pairs) == len(bundle)]
        return pairs

    def first_edges(self, variable: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The first data edge that an edge variable may take, for each pair of nodes. There must be one."""
        adjacency, query = self.adjacency, self.query
        kind = query.kinds[variable]
        if kind not in self.indices:
            index = adjacency.edge_index
            fitting = slice(None) if self.fits[variable].all() else self.fits[variable][index.edges]
            self.indices[kind] = index.keys[fitting], index.edges[fitting]
        keys, edges = self.indices[kind]
        sought = edge_key(adjacency.numbers[sources], adjacency.numbers[targets])
        return edges[keys.searchsorted(sought if query.edge(variable).directed else sought & ~1)]


def _repeated(pairs: np.ndarray, times: int) -> np.ndarray:
    """The sorted pairs that come at least so many times."""
    return distinct(pairs if times == 1 else pairs[times - 1 :][pairs[times - 1 :] == pairs[: 1 - times]])
