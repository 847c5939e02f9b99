"""What an index holds at one moment, how it is searched, and when its graph is built again."""

import math
from numbers import Real
from typing import NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.kernels.pool import run_chunks
from starlace.neighbors.calibration import ROWS_A_PLACE
from starlace.neighbors.inputs import whole_number
from starlace.neighbors.linking import Options
from starlace.neighbors.rows import Rows
from starlace.neighbors.scan import scan, split_keys
from starlace.neighbors.ssg import SSG

EXACT_ROWS = 5000  # up to here exact search is about as quick, and needs no build
_MOST_REMOVED = 0.2  # of the rows, before their space is taken back
_LONG_BATCH = 10_000


def checked_options(candidates: int, degree: int, navigating: int, angle: float) -> Options:
    if not isinstance(angle, Real) or not 0 <= float(angle) <= 90:
        raise InputError(f"angle must be from 0 to 90 degrees; got {angle!r}.")
    return Options(
        whole_number("candidates", candidates, 1, 2048),
        whole_number("degree", degree, 2, 256),
        whole_number("navigating", navigating, 1, 1024),
        float(angle),
    )


class Contents(NamedTuple):
    rows: Rows
    graph: SSG | None
    inner: bool
    options: Options
    seed: int

    def holding(self, rows: Rows, threads: int | None) -> "Contents":
        """The contents once rows have been added or removed. Each kind of upkeep is rare enough to stay cheap."""
        graph = self.graph if rows.count > EXACT_ROWS else None
        stored = len(rows.ids)
        if graph and (stored - rows.count > _MOST_REMOVED * stored or stored >= 2 * graph.built):
            graph = None
        if graph:
            graph = graph.over(rows.vectors)
            if stored - len(graph.copies) > math.isqrt(stored) // 2:
                graph = graph.extended(self.options, self.seed, threads)
        if graph is None:
            rows = rows.compacted()
            if rows.count > EXACT_ROWS:
                graph = SSG.build(rows.vectors, self.inner, self.options, self.seed, threads)
        return self._replace(rows=rows, graph=graph)

    def nearest(
        self,
        queries: np.ndarray,
        k: int,
        recall: float,
        pool: int | None,
        allowed: np.ndarray | None,
        threads: int | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows and scores of each query's nearest among the live rows, or those that the mask `allowed` passes."""
        mask, count = (self.rows.alive, self.rows.count) if allowed is None else (allowed, np.count_nonzero(allowed))
        k = min(k, int(count))
        label = "Searching" if len(queries) >= _LONG_BATCH else None
        plan = self._plan(k, recall, pool, int(count)) if k else None
        if self.graph is None or plan is None:
            return self._scan(queries, k, mask, threads, label)
        found, scores, short = self.graph.search(queries, k, plan[0], threads, mask, plan[1], label=label)
        if short:
            again = np.flatnonzero(found[:, -1] < 0)
            found[again], scores[again] = self._scan(queries[again], k, mask, threads, label)
        return found, scores

    def neighbours_of_all(self, k: int, recall: float, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """`nearest` for every live row. Rows are asked in the graph's order, so that each finds the cache warm."""
        vectors, live = self.rows.vectors, self.rows.live
        k, order = min(k, len(live)), np.arange(len(live))
        if self.graph is not None:
            turns = np.full(len(vectors), len(vectors))
            turns[self.graph.space.rows] = np.arange(len(self.graph.space.rows))
            order = np.argsort(turns[live], kind="stable")
        found, scores = np.empty((len(live), k), np.int64), np.empty((len(live), k), np.float32)

        def work(start: int, stop: int) -> None:
            places = order[start:stop]
            found[places], scores[places] = self.nearest(vectors[live[places]], k, recall, None, None, 1)

        run_chunks(work, len(live), 1024, threads, "Linking similar rows" if self.graph else None)
        return found, scores

    def _plan(self, k: int, recall: float, pool: int | None, count: int) -> tuple[int, int] | None:
        """The pool for a walk and the depth in it that answers may come from, or `None` if a scan is quicker.

        Where only `count` rows may be returned, the walk still looks for the nearest of all rows, as many as should
        hold k of those. It answers only if they do, so its recall is the one that was measured.
        """
        if self.graph is None:
            return None
        share = count / len(self.rows.ids)
        if share == 1 and pool is not None:
            pool = min(max(pool, k), count)
            return pool, pool
        depth = math.ceil((k + 3 * math.sqrt(k * (1 - share)) + 3 * (1 - share)) / share)
        size = self.graph.pool(depth, recall) if pool is None else max(pool / share, depth)
        if size * ROWS_A_PLACE > count:
            return None
        return int(size), int(size) if share == 1 else min(int(size), depth + 32)

    def _scan(
        self, queries: np.ndarray, k: int, mask: np.ndarray, threads: int | None, label: str | None
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows.live if mask is self.rows.alive else np.flatnonzero(mask)
        return split_keys(scan(self.rows.vectors, rows, queries, k, self.inner, threads, label))
