"""Building the edges of the satellite system graph.

Every round reads one state of the graph and then writes the next, so threads cannot change the result.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from starlace import progress
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd_pool import LANES
from starlace.neighbors.layout import Links, Scratch, Space, new_scratch
from starlace.neighbors.prune import Rule, choose_edges, offer_back
from starlace.neighbors.reach import attach, flood
from starlace.storage.arrays import aligned_empty

_GROWTH = 0.25  # nodes that join together do not see each other, so they come in batches of this share
_CHUNK = 512
_DRAFT_POOL = 24
_DRAFT_DEGREE = 32
_MOST_OFFERS = 512  # that one node weighs at a time


class Options(NamedTuple):
    """The paper's l, r, s and α (in degrees)."""

    candidates: int
    degree: int
    navigating: int
    angle: float


class Linker:
    def __init__(
        self, space: Space, navigating: np.ndarray, options: Options, inner: bool, threads: int | None
    ) -> None:
        self._space, self._navigating, self._options, self._threads = space, navigating, options, threads
        weights = _inversion_weights(space) if inner else np.zeros(0, np.float32)
        self._rule = Rule(math.cos(math.radians(options.angle)), options.degree, weights)
        self._nodes = np.arange(len(space.rows), dtype=np.uint32)
        self._local = threading.local()

    def build(self, random: np.random.Generator) -> np.ndarray:
        """Draft a graph of near neighbours, then choose each node's edges from its neighbours and theirs."""
        draft_rule = self._rule._replace(degree=_DRAFT_DEGREE)
        draft = self._no_edges(self._nodes, draft_rule)
        others = random.permutation(np.delete(self._nodes, self._navigating))
        self._join(draft, np.sort(self._navigating), draft_rule, _DRAFT_POOL)
        self._insert(draft, others, len(self._navigating), draft_rule, _DRAFT_POOL)
        edges = self._choose(draft, self._nodes, self._rule, self._options.candidates, "Choosing edges")
        del draft
        self._offer_back(edges, self._nodes, edges, self._rule, "Adding reverse edges")
        self._connect(edges)
        return edges

    def extend(self, old: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A copy of the `old` edges, with the nodes after them linked in."""
        edges = self._no_edges(self._nodes, self._rule)
        edges[: len(old)] = old
        self._insert(edges, random.permutation(self._nodes[len(old) :]), 0, self._rule, self._options.candidates)
        self._connect(edges)
        return edges

    def _insert(self, edges: np.ndarray, nodes: np.ndarray, present: int, rule: Rule, pool: int) -> None:
        with progress.task("Finding neighbours" if len(nodes) > _CHUNK else None, len(nodes)) as advance:
            start = 0
            while start < len(nodes):
                batch = np.sort(nodes[start : start + int(_GROWTH * (present + start)) + 1])
                self._join(edges, batch, rule, pool)
                start += len(batch)
                advance(len(batch))

    def _join(self, edges: np.ndarray, nodes: np.ndarray, rule: Rule, pool: int) -> None:
        edges[nodes] = chosen = self._choose(edges, nodes, rule, pool)
        self._offer_back(edges, nodes, chosen, rule)

    def _choose(
        self, edges: np.ndarray, nodes: np.ndarray, rule: Rule, pool: int, label: str | None = None, afresh: bool = False
    ) -> np.ndarray:
        links, chosen = Links(edges, self._navigating), aligned_empty((len(nodes), _width(rule)), np.uint32)

        def work(start: int, stop: int) -> None:
            choose_edges(self._space, links, rule, pool, afresh, nodes[start:stop], self._scratch(), chosen[start:stop])

        run_chunks(work, len(nodes), _CHUNK, self._threads, label)
        return chosen

    def _offer_back(
        self, edges: np.ndarray, nodes: np.ndarray, chosen: np.ndarray, rule: Rule, label: str | None = None
    ) -> None:
        """Offer each chosen edge back to its target. Offers are dealt into ranges of targets, a thread's share each."""
        starts = np.arange(0, len(edges) + 16 * _CHUNK, 16 * _CHUNK) << 32

        def deal(start: int, stop: int) -> list[np.ndarray]:
            sources, targets = nodes[start:stop, None], chosen[start:stop]
            offers = (targets.astype(np.int64) << 32 | sources)[targets != sources]
            offers.sort()
            return np.split(offers, np.searchsorted(offers, starts[1:-1]))

        dealt = run_chunks(deal, len(nodes), max(16 * _CHUNK, len(nodes) // 64), self._threads)

        def accept(share: int, _: int) -> None:
            offers = np.concatenate([hand[share] for hand in dealt])
            if len(offers):
                offers.sort()
                offer_back(self._space, edges, rule, offers, _MOST_OFFERS, self._scratch())

        run_chunks(accept, len(starts) - 1, 1, self._threads if len(nodes) > _CHUNK else 1, label)

    def _connect(self, edges: np.ndarray) -> None:
        """Add edges from near nodes until every node can be reached from the navigating points."""
        reached, queue = np.zeros(len(edges), bool), np.empty(len(edges), np.uint32)
        reached[self._navigating], queue[: len(self._navigating)] = True, self._navigating
        head, tail = 0, len(self._navigating)
        while head < tail:
            head, tail = flood(edges, reached, queue, head, tail)
        lost = self._nodes[~reached]
        hosts = self._choose(edges, lost, self._rule, self._options.candidates, afresh=True)
        place = 0
        while place < len(lost) or head < tail:
            place, head, tail = attach(edges, self._rule.degree, lost, hosts, reached, queue, place, head, tail)

    def _no_edges(self, nodes: np.ndarray, rule: Rule) -> np.ndarray:
        edges = aligned_empty((len(nodes), _width(rule)), np.uint32)
        edges[:] = nodes[:, None]
        return edges

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "scratch"):
            longest = _MOST_OFFERS + self._options.candidates + _width(self._rule) + len(self._navigating)
            self._local.scratch = new_scratch(
                self._space.vectors.shape[1], self._space.codes.shape[1], len(self._nodes), longest
            )
        return self._local.scratch


def _width(rule: Rule) -> int:
    return -(-rule.degree // LANES) * LANES


def _inversion_weights(space: Space) -> np.ndarray:
    """One over each node's squared length, scaled so that none is above 1."""
    squares = np.einsum("ij,ij->i", space.vectors, space.vectors)[space.rows]
    floor = max(np.quantile(squares, 0.99) * 1e-8, 1e-30)
    return (floor / np.maximum(squares, floor)).astype(np.float32)
