"""The satellite system graph over the first rows of an index: its codes, its edges and its calibration."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from starlace.kernels.pool import run_chunks
from starlace.kernels.simd_pool import SPAN
from starlace.kernels.standing import Standing
from starlace.neighbors.calibration import effort_for, pool_for
from starlace.neighbors.centroids import MAX_ENTRIES
from starlace.neighbors.probes import NO_NODES
from starlace.neighbors.rows import EVERY_ROW
from starlace.neighbors.search import ROWS_ONLY, Caller, Eligible, Plan, search_graph
from starlace.neighbors.structures import Codec, Links, Space, new_scratch
from starlace.neighbors.vectors import Vectors
from starlace.neighbors.walk import MOST_ABREAST

_CHUNK_WORK = 1 << 14  # queries times pool in one kernel call

Fill = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], int]


class History(NamedTuple):
    candidates: int  # the l and r that the graph was built with
    degree: int
    built: int  # rows at the last full build
    measured: int  # nodes at the last measurement
    dropped: int = 0  # removed rows that have been cut out since the last full build


@dataclass(frozen=True)
class SSG:
    """Never changes once built. Rows after the first `len(copies)` have no node, and are all scored."""

    vectors: Vectors
    space: Space
    codec: Codec
    links: Links
    copies: np.ndarray
    inner: bool
    recalls: np.ndarray  # as `calibration.measure` gives them, for queries
    row_recalls: np.ndarray  # and for the rows themselves
    history: History
    reach: float = 0.0  # as `calibration.usual_reach` gives it; 0 keeps every pool at its least
    _spare: list[Standing] = field(default_factory=list, init=False)
    _pools: dict[tuple[int, float, bool], float] = field(default_factory=dict, init=False)

    def over(self, vectors: Vectors) -> Self:
        """The same graph over a longer table."""
        return replace(self, vectors=vectors, space=self.space._replace(table=vectors.table))

    def describe(self) -> str:
        codec = self.codec
        axes = f" on {len(codec.axes)} axes" if len(codec.axes) else ""
        return f"graph on {codec.bits}-bit codes{axes}" if codec.bits else "graph on float32"

    def pool(self, k: int, recall: float, own: bool = False) -> float:
        """The pool that gives this recall, or infinity. With `own`, the queries are rows of the index."""
        if (k, recall, own) not in self._pools:
            self._pools[k, recall, own] = pool_for(self.row_recalls if own else self.recalls, k, recall)
        return self._pools[k, recall, own]

    def search(
        self,
        queries: np.ndarray,
        k: int,
        pool: int,
        threads: int | None,
        allowed: np.ndarray = EVERY_ROW,
        depth: int | None = None,
        hidden: np.ndarray = NO_NODES,
        label: str | None = None,
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Each query's rows and scores, and how many queries fell short. Those have -1 as their last row."""
        found, scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
        fill = self.filler(pool, allowed, depth)

        def work(start: int, stop: int) -> int:
            return fill(*(array[start:stop] for array in (queries, hidden, found, scores)))

        return found, scores, sum(run_chunks(work, len(queries), _CHUNK_WORK // pool + 1, threads, label))

    def filler(self, pool: int, allowed: np.ndarray, depth: int | None, caller: Caller = ROWS_ONLY) -> Fill:
        """`search_graph` with all but its last four arguments given."""
        effort, spare = effort_for(pool, self.reach), self._spare
        eligible = Eligible(self.copies, allowed, depth or effort.most)
        plan = Plan(self.space, self.codec, self.links, eligible, effort, self.inner, caller)
        longest = effort.most + self._longest_list
        sizes = self.vectors.shape[1], self.codec.size, len(self.space.rows), longest

        def fill(queries: np.ndarray, hidden: np.ndarray, found: np.ndarray, scores: np.ndarray) -> int:
            try:
                search = spare.pop()
            except IndexError:
                search = None
            if search is None or search.work.pool.shape[1] < longest + 2 * SPAN:
                search = Standing(search_graph, new_scratch(*sizes, lanes=2))
            short = search.call(plan, queries, hidden, found, scores)
            spare.append(search)
            return short

        return fill

    @cached_property
    def _longest_list(self) -> int:
        return max(len(self.links.navigating) + MAX_ENTRIES, MOST_ABREAST * self.links.edges.shape[1])
