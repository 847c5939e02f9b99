"""What an index holds at one moment, how it is searched, and when its graph is built again."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from starlace.kernels.pool import run_chunks
from starlace.neighbors.build import build_graph
from starlace.neighbors.calibration import ROWS_A_PLACE
from starlace.neighbors.compression import MAX_DEPTH
from starlace.neighbors.options import Options
from starlace.neighbors.rows import Rows, Subset
from starlace.neighbors.scan import scan, split_keys
from starlace.neighbors.ssg import SSG
from starlace.neighbors.upkeep import extend_graph, shrink_graph

EXACT_ROWS = 5000  # up to here exact search is about as quick, and needs no build
_MOST_REMOVED = 0.2  # of the rows, before their space is taken back
_MAX_POOL = 1 << 14  # keeping a longer one in order costs more than a scan
_LONG_BATCH = 10_000


@dataclass(frozen=True)
class Contents:
    rows: Rows
    graph: SSG | None
    inner: bool
    options: Options
    shortcuts: dict[tuple[Any, ...], Any] = field(
        default_factory=dict, init=False
    )  # by the options of a search

    def holding(self, rows: Rows, threads: int | None) -> "Contents":
        """The contents after a change of rows. Each kind of upkeep is rare enough to stay cheap."""
        graph = self.graph if rows.count > EXACT_ROWS else None
        stored = len(rows.ids)
        if graph:
            taken_in = stored + graph.history.dropped
            if taken_in - rows.count > _MOST_REMOVED * taken_in or taken_in >= 2 * graph.history.built:
                graph = None
        if graph:
            graph = graph.over(rows.vectors)
            if stored - len(graph.copies) > math.isqrt(stored) // 2:
                graph = extend_graph(graph, self.options, threads)
        if graph is None:
            rows = rows.compacted()
            if rows.count > EXACT_ROWS:
                graph = build_graph(rows.vectors, self.inner, self.options, threads)
        return replace(self, rows=rows, graph=graph)

    def purged(self) -> "Contents":
        """The same contents, with nothing left of the removed rows."""
        rows = self.rows.compacted()
        if self.graph is None or rows is self.rows:
            return replace(self, rows=rows)
        graph = shrink_graph(self.graph, self.rows.alive, rows.vectors, self.options, None)
        return replace(self, rows=rows, graph=graph)

    def nearest(
        self,
        queries: np.ndarray,
        k: int,
        recall: float,
        pool: int | None,
        allowed: Subset | None,
        threads: int | None,
        own: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows and scores of each query's nearest among the live rows, or the `allowed` ones.

        `own` says that the queries are rows of the index, which need a shorter search than others.
        """
        mask, rows = allowed or self.rows.everything
        k = min(k, len(rows))
        label = "Searching" if len(queries) >= _LONG_BATCH else None
        plan = self.plan(k, recall, pool, len(rows), own) if k else None
        if self.graph is None or plan is None:
            return self._scan(queries, k, rows, threads, label)
        found, scores, short = self.graph.search(queries, k, plan[0], threads, mask, plan[1], label=label)
        if short:
            again = np.flatnonzero(found[:, -1] < 0)
            found[again], scores[again] = self._scan(queries[again], k, rows, threads, label)
        return found, scores

    def neighbours_of_all(self, k: int, recall: float, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """`nearest` for every live row. They go in the graph's order, so that each finds the cache warm."""
        vectors, live = self.rows.vectors, self.rows.live
        k, order = min(k, len(live)), np.arange(len(live))
        if self.graph is not None:
            turns = np.full(len(vectors), len(vectors))
            turns[self.graph.space.rows] = np.arange(len(self.graph.space.rows))
            order = np.argsort(turns[live], kind="stable")
        found, scores = np.empty((len(live), k), np.int64), np.empty((len(live), k), np.float32)

        def work(start: int, stop: int) -> None:
            places = order[start:stop]
            found[places], scores[places] = self.nearest(
                vectors[live[places]], k, recall, None, None, 1, own=True
            )

        run_chunks(work, len(live), 1024, threads, "Linking similar rows" if self.graph else None)
        return found, scores

    def plan(
        self, k: int, recall: float, pool: int | None, count: int, own: bool = False
    ) -> tuple[int, int | None] | None:
        """The pool for a walk and any depth that answers must come from, or `None` if a scan is quicker.

        Where only `count` rows may be returned, the walk still looks for the nearest of all rows, as many as
        should hold k of those. It answers only if they do, so its recall is the one that was measured.
        """
        if self.graph is None:
            return None
        limit, share = min(count / ROWS_A_PLACE, _MAX_POOL), count / len(self.rows.ids)
        if share == 1:
            size = max(pool, k) if pool else self.graph.pool(k, recall, own)
            return (int(size), None) if size <= (_MAX_POOL if pool else limit) else None
        depth = math.ceil((k + 3 * math.sqrt(k * (1 - share)) + 3 * (1 - share)) / share)
        size = max(pool / share, depth) if pool else self.graph.pool(depth, recall, own)
        return (int(size), min(int(size), depth + MAX_DEPTH)) if size <= limit else None

    def _scan(
        self, queries: np.ndarray, k: int, rows: np.ndarray, threads: int | None, label: str | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return split_keys(scan(self.rows.vectors, rows, queries, k, self.inner, threads, label))
