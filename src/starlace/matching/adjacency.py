"""The data graph, prepared once for all queries.

Searches number the nodes by label and then by falling degree. So a label is a range of numbers, and of the
symmetric mappings of a cycle or a clique, the one that is kept starts from its busiest node.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xxhash

from starlace.graphs import Column, Graph
from starlace.matching.twins import twin_numbers

EITHER, OUT, IN = range(3)

_EDGES_FOR_DEGREES = 2_000_000  # of more edges than this, a sample tells the busy nodes well enough
_LAYOUT = 1  # of `Rows` and `EdgeIndex`, which caches keep

Arrays = dict[str, np.ndarray]
Cache = Callable[[str, Callable[[], Arrays], str], Arrays]  # a name, what makes the arrays, and their stamp


class Rows(NamedTuple):
    """Some relations between nodes. Each gives each node a sorted row of other nodes."""

    offsets: np.ndarray  # by relation and node
    neighbors: np.ndarray


class EdgeIndex(NamedTuple):
    """Every edge, in the order of `edge_key`."""

    offsets: np.ndarray  # by the higher of the two ends, which tends to have the fewer edges
    keys: np.ndarray
    edges: np.ndarray


class Adjacency:
    def __init__(
        self, graph: Graph, optional_types: Collection[str] = (), cache: Cache | None = None
    ) -> None:
        self.graph = graph
        self._cache = cache
        self.size = graph.node_count
        self.optional_types = frozenset(optional_types)
        self.usual = ~has_name(graph.types, self.optional_types, graph.edge_count)

        stride = graph.edge_count // _EDGES_FOR_DEGREES + 1
        degrees = np.bincount(graph.sources[::stride], minlength=self.size)
        degrees += np.bincount(graph.targets[::stride], minlength=self.size)
        self.positions = stable_order(degrees.max(initial=0) - degrees)  # in the graph, of each number
        self.label_ranges: dict[str, tuple[int, int]] = {}
        if graph.labels is not None:
            codes = graph.labels.values[self.positions] + 1
            self.positions = self.positions[stable_order(codes)]
            ends = np.bincount(codes, minlength=len(graph.labels.names) + 1).cumsum().tolist()
            self.label_ranges = dict(zip(graph.labels.names, pairwise(ends), strict=True))
        self.label_codes = {name: code for code, name in enumerate(self.label_ranges, 1)}
        self.numbers = np.empty(self.size, np.int32)
        self.numbers[self.positions] = np.arange(self.size, dtype=np.int32)
        self.sources, self.targets = self.numbers.take(graph.sources), self.numbers.take(graph.targets)
        self.not_loops = graph.sources != graph.targets

        self._indexed_columns: dict[str, Column] = {}
        self.rows = Rows(**self._cached("link-rows", self._sorted_rows))

    def _cached(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        if self._cache is None:
            return compute()
        stamp = xxhash.xxh3_128(f"{_LAYOUT} {self.size} {self.graph.directed}".encode())
        for array in self.sources, self.targets, self.usual:
            stamp.update(array.data)
        return self._cache(name, compute, stamp.hexdigest())

    def _sorted_rows(self) -> Arrays:
        ways = (EITHER, OUT, IN) if self.graph.directed else (EITHER,)
        return rows_of([distinct(self.pairs(self.usual, way)) for way in ways], self.size)._asdict()

    def pairs(self, chosen: np.ndarray, way: int) -> np.ndarray:
        """The chosen edges, but for loops, as sorted words of (node, neighbour). Parallel edges repeat."""
        sources, targets = self.sources, self.targets
        chosen = chosen & self.not_loops
        if not chosen.all():
            edges = chosen.nonzero()[0]
            sources, targets = sources[edges], targets[edges]
        sides = [(sources, targets)] * (way != IN) + [(targets, sources)] * (way != OUT)
        halves = np.empty((len(sides), len(sources), 2), "<i4")
        for half, (nodes, neighbors) in zip(halves, sides, strict=True):
            half[:, 0], half[:, 1] = neighbors, nodes
        pairs = halves.reshape(-1).view("<i8")
        pairs.sort()
        return pairs

    def loops(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen edges are loops at each node."""
        return np.bincount(self.sources[chosen & ~self.not_loops], minlength=self.size)

    @cached_property
    def longest_row(self) -> int:
        """At least the length of any row of any relation."""
        optional = np.bincount(np.append(self.sources[~self.usual], self.targets[~self.usual]))
        return int(np.diff(self.rows.offsets[EITHER]).max(initial=0) + optional.max(initial=0))

    @cached_property
    def labels(self) -> np.ndarray:
        """0 for a node without a label, or else 1 + the label's code."""
        labels = self.graph.labels
        return np.zeros(self.size, np.int32) if labels is None else labels.values[self.positions] + 1

    @cached_property
    def label_bounds(self) -> np.ndarray:
        """The range of numbers for each of those codes."""
        starts = self.labels.searchsorted(np.arange(len(self.label_ranges) + 2))
        return np.column_stack((starts[:-1], starts[1:]))

    @cached_property
    def twins(self) -> np.ndarray:
        ways = self.rows.offsets[OUT:] if self.graph.directed else self.rows.offsets
        return twin_numbers(ways, self.rows.neighbors, self.labels)

    @cached_property
    def edge_index(self) -> EdgeIndex:
        return EdgeIndex(**self._cached("link-order", self._sorted_edges))

    def _sorted_edges(self) -> Arrays:
        keys = edge_key(self.sources, self.targets)
        edges = stable_order(keys & 0xFFFFFFFF)
        edges = edges[stable_order(keys[edges] >> 32)]
        keys = keys[edges]
        index = EdgeIndex(np.empty(self.size + 1, np.int64), keys, edges)
        _fill_offsets(index.offsets, keys, 0)
        return index._asdict()

    def repeats(self, chosen: np.ndarray, directed: bool) -> np.ndarray:
        """The chosen edges that join the same two nodes as an earlier one, and the same way if `directed`."""
        keys, edges = self._parallel_edges
        fitting = chosen[edges]
        keys = keys[fitting] >> (not directed)
        return edges[fitting][1:][keys[1:] == keys[:-1]]

    @cached_property
    def _parallel_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys and edges of the index, for those pairs of nodes that have several."""
        _, keys, edges = self.edge_index
        same = np.zeros(len(keys) + 1, bool)
        np.less(keys[1:] ^ keys[:-1], 2, out=same[1:-1])
        places = np.flatnonzero(same[1:] | same[:-1])
        return keys[places], edges[places]

    def indexed_column(self, key: str) -> Column:
        """An attribute in the order of the edge index, where the edges of one node lie side by side."""
        if key not in self._indexed_columns:
            self._indexed_columns[key] = self.graph.edge_attributes[key].take(self.edge_index.edges)
        return self._indexed_columns[key]


def edge_key(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One word of the higher end, the lower end, and a bit that says whether the edge runs upward."""
    higher, lower = np.maximum(sources, targets, dtype=np.int64), np.minimum(sources, targets, dtype=np.int64)
    return higher << 32 | lower << 1 | (sources < targets)


def has_name(column: Column | None, names: Collection[str], count: int) -> np.ndarray:
    if column is None or not names:
        return np.zeros(count, bool)
    return np.array([*(name in names for name in column.names), False])[column.values]


def stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of keys under 2³². Sorting words is several times quicker than NumPy's own."""
    words = keys.astype(np.int64) << 31 | np.arange(len(keys))
    words.sort()
    return (words & 0x7FFFFFFF).astype(np.int32)


def distinct(pairs: np.ndarray) -> np.ndarray:
    first = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=first[1:])
    return pairs if first.all() else pairs[first]


def rows_of(relations: Sequence[np.ndarray], size: int) -> Rows:
    """Each relation is an array of distinct, sorted pairs."""
    rows = Rows(np.empty((len(relations), size + 1), np.int64), np.empty(sum(map(len, relations)), np.int32))
    start = 0
    for offsets, pairs in zip(rows.offsets, relations, strict=True):
        _fill_offsets(offsets, pairs, start)
        rows.neighbors[start : start + len(pairs)] = pairs  # keeps the low half
        start += len(pairs)
    return rows


def _fill_offsets(offsets: np.ndarray, words: np.ndarray, start: int) -> None:
    """`words` are sorted, with a node in their upper halves."""
    offsets[0], offsets[1:] = start, np.bincount(words >> 32, minlength=len(offsets) - 1)
    offsets.cumsum(out=offsets)
