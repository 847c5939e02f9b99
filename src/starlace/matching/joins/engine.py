"""Answers joins on one graph, as streams of batches."""

import time
from collections.abc import Generator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from starlace.graphs import Graph
from starlace.matching.joins.index import Index
from starlace.matching.joins.problem import problem_of
from starlace.matching.joins.request import Request
from starlace.matching.joins.spec import Join, Keep, Rows, Trails
from starlace.matching.joins.table import START, WEIGHT, Table
from starlace.matching.joins.weights import checked
from starlace.matching.schedule import Allowance

_CELLS_A_BATCH = 1 << 20
_LONGEST_WAIT = 0.03  # seconds for which rows are held back to fill a batch


class Joins:
    """Keeps the sorted edges of a graph between queries. Any number of threads may share one."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.index = Index(graph)
        self._requests: WeakKeyDictionary[Join, dict[Any, Request]] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return Joins, (self.graph,)

    def rows(
        self,
        join: Join,
        allowance: Allowance,
        starts: Mapping[int, np.ndarray] | None = None,
        keep: Keep | None = None,
    ) -> Generator[Rows, None, bool]:
        """Yield the matches, in batches that are never empty, and return whether that was all of them.

        Args:
            join: What to match.
            allowance: When to give up.
            starts: For some nodes of the join, the graph's node in each start row. A negative one is null.
            keep: The variables to give; by default all, with no weights.
        """
        size = len(join.nodes)
        keep = keep or Keep(range(size), [h for h, hop in enumerate(join.hops) if not hop.is_test])
        kept = {*keep.nodes, *(size + h for h in keep.hops)}
        kept |= {join.hops[h].source for h in keep.hops if join.hops[h].lengths}
        key = frozenset(starts or ()), frozenset(kept), keep.distinct
        requests = self._requests.setdefault(join, {})
        if key not in requests:
            requests[key] = Request(self.index, problem_of(join, self.index), *key)
        waiting: list[Table] = []
        cells, since = 0, time.monotonic()
        for table in requests[key].tables(_start_of(starts), keep.eager):
            if allowance.spent():
                return False
            if table.size:
                waiting.append(table)
                cells += table.size + sum(column.size for column in table.columns.values())
            if waiting and (cells >= _CELLS_A_BATCH or time.monotonic() - since > _LONGEST_WAIT):
                yield self._rows(waiting, join, keep)
                waiting, cells, since = [], 0, time.monotonic()
        if waiting:
            yield self._rows(waiting, join, keep)
        return True

    def _rows(self, tables: list[Table], join: Join, keep: Keep) -> Rows:
        def whole(variable: int) -> np.ndarray:
            return _end_to_end([table[variable] for table in tables])

        edges: dict[int, np.ndarray | Trails] = {}
        for h in keep.hops:
            variable, hop = len(join.nodes) + h, join.hops[h]
            edges[h] = self._trails(tables, variable, hop.source) if hop.lengths else whole(variable)
        weights = None
        if not keep.distinct and any(WEIGHT in table.columns for table in tables):
            weights = _end_to_end(
                [t[WEIGHT] if WEIGHT in t.columns else np.ones(t.size, np.int64) for t in tables]
            )
            checked(weights)
        start = whole(START) if START in tables[0].columns else None
        return Rows(
            sum(table.size for table in tables), start, {u: whole(u) for u in keep.nodes}, edges, weights
        )

    def _trails(self, tables: list[Table], h: int, source: int) -> Trails:
        lengths = np.repeat([len(table[h]) for table in tables], [table.size for table in tables])
        nodes = [self._passed(table[source], table[h]).T.ravel() for table in tables]
        edges = [table[h].T.ravel() for table in tables]
        return Trails(np.append(0, lengths.cumsum()), _end_to_end(edges), _end_to_end(nodes))

    def _passed(self, first: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Each edge leads from one of its ends to the other."""
        ends = self.graph.sources.take(edges) ^ self.graph.targets.take(edges)
        return np.bitwise_xor.accumulate(np.vstack([first, ends]), 0, np.int32)


def _start_of(starts: Mapping[int, np.ndarray] | None) -> Table:
    if not starts:
        return Table(1, {})
    columns = {u: np.require(nodes, np.int32, ["C", "W"]) for u, nodes in starts.items()}
    size = len(next(iter(columns.values())))
    table = Table(size, columns | {START: np.arange(size, dtype=np.int32)})
    return table.where(np.logical_and.reduce([nodes >= 0 for nodes in columns.values()]))


def _end_to_end(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
