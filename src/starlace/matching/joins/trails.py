"""Lists the trails of a hop of variable length, by growing batches of them an edge at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from starlace.matching.joins.homing import Homing, Stretch
from starlace.matching.joins.index import Index, way_of
from starlace.matching.joins.kernels import Ways
from starlace.matching.joins.problem import Operand, Problem, Test
from starlace.matching.joins.spec import EARLIER, LATER
from starlace.matching.joins.table import (
    BATCH,
    FIRST,
    LAST,
    NEXT,
    NOTHING,
    TIP,
    Found,
    Table,
    depth_first,
    spans_between,
    spans_from,
    spread,
    window_of,
)


class Walker:
    """Follows hop `h` from its source if `forward`, or else from its target."""

    def __init__(self, index: Index, problem: Problem, h: int, forward: bool) -> None:
        self.index, self.h, self.forward = index, h, forward
        self.hop = hop = problem.hops[h]
        self.tail, self.head = (hop.source, hop.target) if forward else (hop.target, hop.source)
        self.allowed = problem.nodes[self.head]
        self.way = way_of(hop, forward)
        assert hop.lengths is not None
        self.fewest, most = hop.lengths
        self.most = index.graph.edge_count if most is None else min(most, index.graph.edge_count)
        tests = [_along(test, forward) for test in problem.chains[h]]
        self.chain = [test for test in tests if not test.implied]
        self.window = window_of(tests, NEXT)
        self.others = [test for test in tests if not any(test is used for used in self.window)]
        self._homings: dict[int, Homing] = {}  # by how many edges may follow
        # Along a strict order no edge can come twice.
        self.ordered = any(t.operator in ("<", ">") and t.left.keys is t.right.keys for t in self.chain)

    def trails(self, table: Table) -> Iterator[Table]:
        return depth_first(descend(self.started(table), self._finished, self._longer))

    def started(self, table: Table) -> Table:
        return table.beside({TIP: table[self.tail], self.h: np.empty((0, table.size), np.int32)})

    def grown(self, table: Table, found: Found, tests: list[Test]) -> Table:
        """The trails with one more edge."""
        rows, edges, neighbors = found
        length = len(table[self.h])
        lines = np.empty((length + 1, len(rows)), np.int32)
        table[self.h].take(rows, 1, lines[:length], "clip")
        lines[length] = edges
        longer = table.take(rows, {self.h: lines, TIP: neighbors, NEXT: edges, LAST: lines[length - 1]})
        if length:
            if not self.ordered:
                longer = longer.where((lines[:length] != edges).all(0))
            longer = longer.passing(tests)
        elif self.hop.spanning:
            longer.columns[FIRST] = edges
        longer.columns[LAST] = longer.columns.pop(NEXT)
        return longer

    def steps(
        self, table: Table, extend: Callable[[Ways, np.ndarray], Iterator[Found]] = spread
    ) -> Iterator[Table]:
        """Every way to add an edge that `extend` gives."""
        length = len(table[self.h])
        window = self.window if length else []
        ways, spans = spans_from(self.index, self.hop.allowed, self.way, table, TIP, window)
        for found in extend(ways, spans):
            room = BATCH // (1 + length // 8) + 1  # long trails make short batches
            for first in range(0, len(found[0]) or 1, room):
                rows, edges, neighbors = (column[first : first + room] for column in found)
                yield self.grown(table, (rows, edges, neighbors), self.others)

    def ended(self, table: Table) -> Table:
        """The trails as matches of the hop."""
        lines = table[self.h] if self.forward else table[self.h][::-1]
        columns = {v: column for v, column in table.columns.items() if v not in (TIP, FIRST, LAST)}
        return Table(table.size, columns | {self.h: lines, self.head: table[TIP]})

    def _finished(self, table: Table) -> Iterator[Table]:
        """The matches among some trails. Toward a bound head, a last edge is looked up by its two ends."""
        length = len(table[self.h])
        if self.head not in table.columns:
            if length >= self.fewest:
                yield self.ended(
                    table if self.allowed is None else table.where(self.allowed.take(table[TIP]))
                )
            return
        if length == self.fewest == 0:
            yield self.ended(table.where(table[TIP] == table[self.head]))
        if self.fewest <= length + 1 <= self.most:
            ways, joined, spans = spans_between(
                self.index, self.hop.allowed, self.way, table[TIP], table[self.head]
            )
            for rows, edges, neighbors in spread(ways, spans):
                yield self.ended(self.grown(table, (joined.take(rows), edges, neighbors), self.chain))

    def _longer(self, table: Table) -> Iterable[Table]:
        length = len(table[self.h]) + 1
        if self.head in table.columns:
            return self.steps(table, self._homeward(table[self.head], length)) if length < self.most else ()
        allowed = self.allowed if length == self.most else None
        return self.steps(table, partial(spread, allowed=allowed)) if length <= self.most else ()

    def _homeward(self, homes: np.ndarray, length: int) -> Callable[[Ways, np.ndarray], Iterator[Found]]:
        """What gives the edges that make trails of this length, less many that cannot get home in time."""
        left, back = self.most - length, way_of(self.hop, not self.forward)
        if left == 1:
            return partial(spread, probe=(self.index.pairs(self.hop.allowed, back), homes))
        if left > length:
            return spread
        if left not in self._homings:
            stretch = Stretch(self.hop.allowed, back, next((t for t in self.chain if t.is_order), None))
            self._homings[left] = Homing(self.index, [stretch], left, exact=False)
        return partial(self._homings[left].spread, homes=homes, allowed=None)


def _along(test: Test, forward: bool) -> Test:
    """A test of two edges of a trail, as one of the edge that is added against an edge that it has."""
    own, operator, other, implied = test.facing(LATER if forward else EARLIER)
    return Test(Operand(NEXT, own.keys), operator, Operand(FIRST if implied else LAST, other.keys), implied)


def descend(
    table: Table | None,
    finished: Callable[[Table], Iterable[Table]],
    longer: Callable[[Table], Iterable[Table]],
) -> Iterator[Any]:
    """For `depth_first`. A table's last extension replaces it, so a long trail keeps no shorter copies."""
    while table is not None:
        yield from finished(table)
        extensions, table = longer(table), None
        for extension in extensions:
            yield NOTHING
            if extension.size:
                if table is not None:
                    yield descend(table, finished, longer)
                table = extension
