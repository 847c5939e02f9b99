"""Chooses between listing a join's matches and counting its branches by sums."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from starlace.matching.joins.index import Index
from starlace.matching.joins.order import Order
from starlace.matching.joins.problem import Problem
from starlace.matching.joins.search import Search
from starlace.matching.joins.sums import Term, corrected, folded
from starlace.matching.joins.table import NOTHING, START, WEIGHT, Table
from starlace.matching.joins.weights import add_at, checked, total

_DOUBT = 4  # the work of a search is a guess, and that of sums is known
_WORK_A_TERM = 5000  # of Python's, in rows
_WORTH_CORRECTING = 20_000


class Request:
    """A problem, the nodes that `start` with values and the variables to give. It may run many times."""

    def __init__(
        self, index: Index, problem: Problem, started: frozenset[int], kept: frozenset[int], distinct: bool
    ) -> None:
        self.index, self.problem = index, problem
        self.started, self.kept, self.distinct = started, kept, distinct
        self.pinned = started | kept
        self.listing = Term(1, problem, [], Order(index, problem))
        self.folding = folded(index, problem, self.pinned)

    @cached_property
    def corrections(self) -> list[Term] | None:
        """Signed counts must be added up before they are given, so they need a single node as their key."""
        if len(self.pinned) > 1 or not self.pinned <= self.problem.nodes.keys():
            return None
        terms = corrected(self.index, self.problem, min(self.pinned, default=None))
        return terms if terms and len(terms[-1].folds) > len(self.folding.folds) else None

    def tables(self, start: Table, eager: bool) -> Iterator[Table]:
        """Unless `eager`, the first rows do not wait for all matches to be counted."""
        term = min(self.listing, self.folding, key=lambda term: self._work([term], start))
        work = self._work([term], start)
        if (
            eager
            and work > _WORTH_CORRECTING
            and self.corrections
            and self._work(self.corrections, start) < work
        ):
            return self.added_up(self.corrections, start)
        tables = self._searched(term, start, self.distinct)
        return tables if self.pinned else _until_found(tables) if self.distinct else map(_as_one_row, tables)

    def _work(self, terms: list[Term], start: Table) -> float:
        searching = start.size * sum(term.order.work(self.started) for term in terms)
        return _DOUBT * searching + sum(_WORK_A_TERM + term.folding_work(self.index) for term in terms)

    def _searched(self, term: Term, start: Table, distinct: bool) -> Iterator[Table]:
        return Search(term.order, term.weights(self.index), self.kept, distinct).tables(start)

    def added_up(self, terms: list[Term], start: Table) -> Iterator[Table]:
        """One row for each start row, or else for each node of the one kept variable, or else in all."""
        key = START if self.started else min(self.kept, default=None)
        size = 1 if key is None else self.index.graph.node_count
        if key == START:
            size = int(start[START].max(initial=0)) + 1
        sums = {1: np.zeros(size, np.int64), -1: np.zeros(size, np.int64)}
        for term in terms:
            for table in self._searched(term, start, False):
                if table.size:
                    table = _as_one_row(table) if key is None else table
                    places = np.zeros(1, np.int32) if key is None else table[key]
                    add_at(sums[term.sign], places, table.columns.get(WEIGHT))
                yield NOTHING
        counts = checked(sums[1]) - sums[-1]
        if key is not None and key != START:
            start = Table(size, {key: np.arange(size, dtype=np.int32)})
        counts = counts[start[START]] if key == START else counts
        yield from start.beside({WEIGHT: counts}).where(counts > 0).pieces()


def _until_found(tables: Iterator[Table]) -> Iterator[Table]:
    for table in tables:
        yield table
        if table.size:
            return


def _as_one_row(table: Table) -> Table:
    if not table.size:
        return table
    return Table(1, {WEIGHT: np.array([total(table[WEIGHT]) if WEIGHT in table.columns else table.size])})
