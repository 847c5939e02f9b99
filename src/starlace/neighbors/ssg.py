"""The satellite system graph over the first rows of an index: its codes, its edges and its calibration."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from starlace.kernels.pool import run_chunks
from starlace.neighbors.calibration import effort_for, pool_for
from starlace.neighbors.rows import EVERY_ROW
from starlace.neighbors.search import Eligible, search_graph
from starlace.neighbors.structures import Codec, Links, Scratch, Space, new_scratch
from starlace.neighbors.walk import Effort

_CHUNK_WORK = 1 << 14  # queries times pool in one kernel call
_NO_NODES = np.zeros(0, np.uint32)
_SEARCH: Any = search_graph


@cache
def _unchecked_search() -> Any:
    """The compiled search kernel, without Numba's look at its argument types.

    The types never vary, and the look takes a quarter of a quick query.
    """
    return next(iter(_SEARCH.overloads.values())).entry_point


class History(NamedTuple):
    candidates: int  # the l and r that the graph was built with
    degree: int
    built: int  # rows at the last full build
    measured: int  # nodes at the last measurement


@dataclass(frozen=True)
class SSG:
    """Never changes once built. Rows after the first `len(copies)` have no node, and are all scored."""

    space: Space
    codec: Codec
    links: Links
    copies: np.ndarray
    inner: bool
    recalls: np.ndarray  # as `calibration.measure` gives them
    history: History
    reach: float = 0.0  # as `calibration.usual_reach` gives it; 0 keeps every pool at its least
    _spare: list[Scratch] = field(default_factory=list, init=False)
    _pools: dict[tuple[int, float], float] = field(default_factory=dict, init=False)

    def over(self, vectors: np.ndarray) -> Self:
        """The same graph over a longer table."""
        return replace(self, space=self.space._replace(vectors=vectors))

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
        allowed: np.ndarray = EVERY_ROW,
        depth: int | None = None,
        hidden: np.ndarray = _NO_NODES,
        label: str | None = None,
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Each query's rows and scores, and how many queries fell short. Those have -1 as their last row."""
        found, scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
        effort = effort_for(pool, self.reach)
        eligible = Eligible(self.copies, allowed, depth or effort.most)
        if len(queries) == 1:
            return found, scores, self._fill(eligible, effort, queries, hidden, found, scores)

        def work(start: int, stop: int) -> int:
            parts = (array[start:stop] for array in (queries, hidden, found, scores))
            return self._fill(eligible, effort, *parts)

        return found, scores, sum(run_chunks(work, len(queries), _CHUNK_WORK // pool + 1, threads, label))

    def _fill(self, eligible: Eligible, effort: Effort, *arrays: np.ndarray) -> int:
        scratch = self._take_scratch(effort.most)
        search = _unchecked_search() if _SEARCH.overloads else _SEARCH
        short = search(self.space, self.codec, self.links, eligible, effort, self.inner, scratch, *arrays)
        self._spare.append(scratch)
        return short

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
