"""The satellite system graph over the first rows of an index: its codes, its edges and its calibration."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from starlace import progress
from starlace.kernels.pool import run_chunks
from starlace.neighbors import calibration
from starlace.neighbors.calibration import Truth, find_truth, pool_for
from starlace.neighbors.cells import number_nodes
from starlace.neighbors.codes import encode
from starlace.neighbors.compression import MAX_DEPTH, choose_codec, rank_depth
from starlace.neighbors.layout import Codec, Links, Scratch, Space, new_scratch
from starlace.neighbors.linking import Linker, Options
from starlace.neighbors.search import Eligible, search_graph
from starlace.neighbors.walk import Effort
from starlace.storage.arrays import aligned_empty

_PROBES = 1000
_NEW_PROBES = 256
_UNMEASURED = 1000  # new nodes that may go without a measurement
_CHUNK_WORK = 1 << 14  # queries times pool in one kernel call
_NO_NODES = np.zeros(0, np.uint32)
_EVERY_ROW = np.zeros(0, bool)


@dataclass(frozen=True)
class SSG:
    """Never changes once it is built. Rows of `space.vectors` after the first `len(copies)` are searched exactly."""

    space: Space
    codec: Codec
    links: Links
    copies: np.ndarray
    inner: bool
    recalls: np.ndarray  # as `calibration.measure` gives them
    built: int  # rows at the last full build
    measured: int  # nodes at the last measurement
    _spare: list[Scratch] = field(default_factory=list, init=False)
    _pools: dict[tuple[int, float], float] = field(default_factory=dict, init=False)

    @classmethod
    def build(cls, vectors: np.ndarray, inner: bool, options: Options, seed: int, threads: int | None) -> Self:
        random = np.random.default_rng(seed)
        with progress.task("Ordering rows"):
            rows, copies, navigating = number_nodes(vectors, options.navigating, random, threads)
        probes = random.choice(len(rows), min(len(rows), _PROBES), replace=False)
        truth = find_truth(vectors, rows, probes, inner, threads)
        with progress.task("Compressing rows"):
            codec = choose_codec(vectors, truth, inner, random)
            space = Space(vectors, rows, encode(codec, vectors, rows, threads), codec.bits)
        links = Links(Linker(space, navigating, options, inner, threads).build(random), navigating)
        graph = cls(space, codec, links, copies, inner, np.zeros(0), len(vectors), len(rows))
        return replace(graph, recalls=graph._measure(truth, threads))

    def over(self, vectors: np.ndarray) -> Self:
        """The same graph over a longer table."""
        return replace(self, space=self.space._replace(vectors=vectors))

    def extended(self, options: Options, seed: int, threads: int | None) -> Self | None:
        """The graph with all its rows linked in, or `None` if the codes do not suit the new ones."""
        vectors, first = self.space.vectors, len(self.copies)
        random = np.random.default_rng([seed, first])
        new = number_nodes(vectors[first:], min(options.navigating, (len(vectors) - first) // 256 + 1), random, threads)
        rows = np.concatenate([self.space.rows, new.rows + first])
        truth = None
        if len(rows) - self.measured > _UNMEASURED:
            probes = self.measured + random.choice(len(rows) - self.measured, _NEW_PROBES, replace=False)
            truth = find_truth(vectors, rows, probes, self.inner, threads)
            if self.codec.bits and rank_depth(self.codec, vectors, truth, self.inner) > MAX_DEPTH:
                return None
        codes = aligned_empty((len(rows), self.codec.size), np.uint8)
        np.concatenate([self.space.codes, encode(self.codec, vectors, new.rows + first, threads)], out=codes)
        space = Space(vectors, rows, codes, self.codec.bits)
        edges = Linker(space, self.links.navigating, options, self.inner, threads).extend(self.links.edges, random)
        copies = np.concatenate([self.copies, np.where(new.copies > 0, new.copies + first, 0)])
        graph = replace(self, space=space, links=self.links._replace(edges=edges), copies=copies)
        if truth is None:
            return graph
        return replace(graph, recalls=np.minimum(self.recalls, graph._measure(truth, threads)), measured=len(rows))

    def describe(self) -> str:
        codec = self.codec
        axes = f" on {len(codec.axes)} axes" if len(codec.axes) else ""
        return f"graph on {codec.bits}-bit codes{axes}" if codec.bits else "graph on float32"

    def pool(self, k: int, recall: float) -> float:
        """The pool that gives this recall, or infinity."""
        if (k, recall) not in self._pools:
            self._pools[k, recall] = pool_for(self.recalls, k, recall)
        return self._pools[k, recall]

    def search(
        self,
        queries: np.ndarray,
        k: int,
        pool: int,
        threads: int | None,
        allowed: np.ndarray = _EVERY_ROW,
        depth: int | None = None,
        hidden: np.ndarray = _NO_NODES,
        label: str | None = None,
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Each query's rows and scores, and how many queries found fewer than `k`. Those have -1 as their last row."""
        found, scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
        eligible, effort = Eligible(self.copies, allowed, depth or pool), Effort(pool, k, 0.0)
        turns = np.arange(len(queries))

        def work(start: int, stop: int) -> int:
            scratch = self._take_scratch(pool)
            short = search_graph(
                self.space, self.codec, self.links, eligible, effort, self.inner,
                queries, turns[start:stop], hidden, scratch, found, scores,
            )  # fmt: skip
            self._spare.append(scratch)
            return short

        chunk = _CHUNK_WORK // pool + 1
        short = work(0, 1) if len(turns) == 1 else sum(run_chunks(work, len(turns), chunk, threads, label))
        return found, scores, short

    def _take_scratch(self, pool: int) -> Scratch:
        longest = 2 * pool + self._longest_list
        try:
            scratch = self._spare.pop()
        except IndexError:
            scratch = None
        if scratch is None or len(scratch.pool) < longest:
            scratch = new_scratch(self.space.vectors.shape[1], self.codec.size, len(self.space.rows), longest)
        return scratch

    @cached_property
    def _longest_list(self) -> int:
        return max(len(self.links.navigating), self.links.edges.shape[1], len(self.codec.axes), 64)

    def _measure(self, truth: Truth, threads: int | None) -> np.ndarray:
        if not truth.scores.size:  # one node
            return np.ones((len(calibration.POOLS), len(calibration.KS)))
        distinct = replace(self, copies=np.zeros_like(self.copies))
        queries, nodes = self.space.vectors[truth.probes], truth.nodes.astype(np.uint32)

        def search(probes: np.ndarray, k: int, pool: int) -> np.ndarray:
            return distinct.search(queries[probes], k, pool, threads, hidden=nodes[probes])[1]

        with progress.task("Measuring recall"):
            return calibration.measure(search, truth, len(self.space.rows))
