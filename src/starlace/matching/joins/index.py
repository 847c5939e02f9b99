"""What is prepared for one graph, and kept between queries as far as memory allows."""

from collections.abc import Callable
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xxhash

from starlace.graphs import Column, Graph
from starlace.kernels.lanes import LANES
from starlace.matching.adjacency import EITHER, IN, OUT, stable_order
from starlace.matching.joins.kernels import Ways, fill_pairs, fill_ways
from starlace.matching.joins.spec import Hop, Mask

_BYTES_A_PART = 256  # kept for each node and edge of the graph
_BYTES_ANYWAY = 64 << 20
_BYTES_AN_ENTRY = 1024
_BITS_A_PAIR = 16
_SAMPLE = 256

Made = TypeVar("Made")


class Arcs(NamedTuple):
    """Some edges, each from its tail to its head. Taken either way, an edge comes twice but a loop once."""

    tails: np.ndarray
    heads: np.ndarray
    edges: np.ndarray


class Summary(NamedTuple):
    """What the planner knows of some arcs."""

    arcs: int
    tails: int  # how many different ones
    heads: np.ndarray  # a sample
    degrees: np.ndarray


class Index:
    """Arrays among the arguments are told apart by identity, so masks go through `known` first."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._room = _BYTES_ANYWAY + _BYTES_A_PART * (graph.node_count + graph.edge_count)
        self._kept: dict[tuple[Any, ...], tuple[Any, int, Any]] = {}  # the least recently used first
        self._lock = Lock()

    def kept(self, make: Callable[[], Made], *arguments: Any) -> Made:
        """What `make` gave for these arguments, or gives now."""
        key = (make.__code__, *[id(a) if isinstance(a, np.ndarray) else a for a in arguments])
        with self._lock:
            if (entry := self._kept.pop(key, None)) is not None:
                self._kept[key] = entry
                return entry[0]
        made = make()
        size = _BYTES_AN_ENTRY + _bytes_of(made) + _bytes_of(arguments)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = made, size, arguments  # which keeps their identities from being used again
                self._room -= size
            while self._room < 0:
                self._room += self._kept.pop(next(iter(self._kept)))[1]
        return made

    def known(self, mask: Mask) -> Mask:
        """The one array that stands for all masks with these values. None of them may change."""
        if mask is None:
            return None
        return self.kept(lambda: self._first_like(np.require(mask, bool, ["C", "W"])), mask)

    def _first_like(self, mask: np.ndarray) -> Mask:
        return self.kept(lambda: None if mask.all() else mask, xxhash.xxh3_128_digest(mask.data))

    def both(self, first: Mask, second: Mask) -> Mask:
        if first is None or second is None or first is second:
            return second if first is None else first
        return self.kept(lambda: self.known(first & second), first, second)

    def overlap(self, first: Mask, second: Mask) -> bool:
        return (
            first is None or second is None or self.kept(lambda: bool((first & second).any()), first, second)
        )

    def filled(self, column: Column) -> Mask:
        return self.kept(lambda: self.known(~column.missing), column)

    def members(self, mask: Mask, count: int) -> np.ndarray:
        def make() -> np.ndarray:
            return np.arange(count, dtype=np.int32) if mask is None else mask.nonzero()[0].astype(np.int32)

        return self.kept(make, mask, count)

    def not_loops(self) -> Mask:
        return self.kept(lambda: self.known(self.graph.sources != self.graph.targets))

    def loops(self) -> Mask:
        return self.kept(lambda: self.known(self.graph.sources == self.graph.targets))

    def arcs(self, mask: Mask, way: int) -> Arcs:
        def make() -> Arcs:
            if way == OUT:
                edges = self.members(mask, self.graph.edge_count)
                chosen = slice(None) if mask is None else edges
                return Arcs(self.graph.sources[chosen], self.graph.targets[chosen], edges)
            if way == IN:
                tails, heads, edges = self.arcs(mask, OUT)
                return Arcs(heads, tails, edges)
            halves = self.arcs(mask, OUT), self.arcs(self.both(mask, self.not_loops()), IN)
            return Arcs(*map(np.concatenate, zip(*halves, strict=True)))

        return self.kept(make, mask, way)

    def summary(self, mask: Mask, way: int) -> Summary:
        def make() -> Summary:
            tails, heads, _ = self.arcs(mask, way)
            degrees = np.bincount(tails, minlength=self.graph.node_count).astype(np.int32)
            sample = heads[:: len(heads) // _SAMPLE + 1].astype(np.intp)
            return Summary(len(tails), int(np.count_nonzero(degrees)), sample, degrees)

        return self.kept(make, mask, way)

    def ways(self, mask: Mask, way: int, keys: np.ndarray | None = None) -> Ways:
        """Each node's edges are sorted by their `keys`, or else by neighbour."""

        def make() -> Ways:
            tails, heads, edges = self.arcs(mask, way)
            order = stable_order(heads) if keys is None else keys.take(edges).argsort().astype(np.int32)
            ways = Ways(np.zeros(self.graph.node_count + 1, np.int64), *np.empty((2, len(edges)), np.int32))
            fill_ways(ways, tails, heads, edges, order)
            return ways

        return self.kept(make, mask, way, keys)

    def one_a_pair(self, mask: Mask, way: int) -> Mask:
        """Of each set of parallel edges, the first."""

        def make() -> Mask:
            offsets, edges, neighbors = self.ways(mask, way)
            tails = np.repeat(np.arange(self.graph.node_count, dtype=np.int32), np.diff(offsets))
            first = (np.diff(tails, prepend=-1) | np.diff(neighbors, prepend=-1)) != 0
            chosen = np.zeros(self.graph.edge_count, bool)
            chosen[edges[first & (tails <= neighbors) if way == EITHER else first]] = True
            return self.known(chosen)

        return self.kept(make, mask, way)

    def in_order(self, items: np.ndarray, keys: np.ndarray | None) -> Ways:
        """Nodes or edges as the `edges` of one node, sorted by key. `neighbors` are their old places."""

        def make() -> Ways:
            places = np.arange(len(items)) if keys is None else keys.take(items).argsort(kind="stable")
            return Ways(np.array([0, len(items)]), items.take(places), places.astype(np.int32))

        return self.kept(make, items, keys)

    def slot_keys(self, ways: Ways, keys: np.ndarray) -> np.ndarray:
        return self.kept(lambda: np.pad(keys.take(ways.edges), (0, LANES)), ways.edges, keys)

    def turned(self, keys: np.ndarray) -> np.ndarray:
        """Keys in the opposite order."""
        return self.kept(lambda: ~keys, keys)

    def pairs(self, mask: Mask, way: int) -> np.ndarray:
        def make() -> np.ndarray:
            tails, heads, _ = self.arcs(mask, way)
            pairs = np.zeros(1 << (len(tails) * _BITS_A_PAIR // 8).bit_length(), np.uint8)
            fill_pairs(pairs, tails, heads)
            return pairs

        return self.kept(make, mask, way)


def way_of(hop: Hop, forward: bool) -> int:
    return EITHER if not hop.directed else OUT if forward else IN


def _bytes_of(made: Any) -> int:
    if isinstance(made, Column):
        return made.values.nbytes
    return sum(map(_bytes_of, made)) if isinstance(made, tuple) else getattr(made, "nbytes", 0)
