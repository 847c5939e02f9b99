"""Finds the matches of a problem, depth first over batches of rows."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from starlace.matching.joins.homing import Homing, Stretch
from starlace.matching.joins.index import way_of
from starlace.matching.joins.kernels import Ways
from starlace.matching.joins.order import Bound, Move, Order, remembered
from starlace.matching.joins.problem import Test
from starlace.matching.joins.reach import Sweeper, can_sweep
from starlace.matching.joins.table import (
    NOTHING,
    START,
    WEIGHT,
    Table,
    depth_first,
    paired,
    spans_between,
    spans_from,
    spread,
    window_of,
)
from starlace.matching.joins.trails import Walker
from starlace.matching.joins.weights import product

_WORTH_CHOOSING = 8  # edges a row, above which it pays to look for a hop that offers the row fewer


class Offer(NamedTuple):
    """The edges of a hop for each row, and the tests that they may still fail."""

    ways: Ways
    spans: np.ndarray
    tests: list[Test]


class Search:
    """Gives the `kept` variables. With `distinct`, it may leave out rows that repeat others.

    `weights` says, for some variables, how often a match counts for each node that they may take.
    """

    def __init__(
        self, order: Order, weights: dict[int, np.ndarray], kept: Collection[int], distinct: bool
    ) -> None:
        self.index, self.problem = order.index, order.problem
        self.order, self.weights, self.distinct = order, weights, distinct
        self.kept = {*kept, START, WEIGHT}
        # Where one column tells distinct rows apart, a partial match with a value that was given is dropped.
        self._key, self._given = START, cast(np.ndarray | None, None)
        self.memory: dict[Any, Any] = {}

    def tables(self, start: Table) -> Iterator[Table]:
        """All ways to complete the rows. Some tables are empty."""
        bound = frozenset(start.columns) - {START, WEIGHT}
        telling = (self.kept & (self.order.everything | start.columns.keys())) - bound
        hops = self.problem.hops
        if self.distinct and len(hops) > 1 and len(telling) == 1 and telling.isdisjoint(hops):
            (self._key,) = telling
            size = start[START].max(initial=0) + 1 if self._key == START else self.index.graph.node_count
            self._given = np.zeros(size, bool)
        pieces = (self._allowed(piece, bound) for piece in start.pieces())
        return depth_first(self._after(pieces, frozenset(), bound, self.order.tests(frozenset(), bound)))

    def _after(
        self, tables: Iterator[Table], before: Bound, bound: Bound, tests: list[Test]
    ) -> Iterator[Any]:
        """Finish a move, and go on from there."""
        for table in tables:
            table = table.passing(tests) if table.size else table
            for u in (bound - before).intersection(self.weights):
                if table.size:
                    weights = product(self.weights[u].take(table[u]), table.columns.get(WEIGHT))
                    table = table.beside({WEIGHT: weights}).where(weights > 0)
            if self._given is not None and self._key in table.columns and table.size:
                table = table.where(~self._given.take(table[self._key]))
            if not table.size:
                yield NOTHING
                continue
            table = table.only(self._needed(bound))
            if bound != self.order.everything:
                yield self._moved(table, bound)
                continue
            if self._given is not None:
                self._given[table[self._key]] = True
            yield table

    def _moved(self, table: Table, bound: Bound) -> Iterator[Any]:
        move = self.order.move(bound)
        hop = self.problem.hops.get(move.variable)
        if hop is None or not bound & {hop.source, hop.target}:
            tables = self._crossed(table, move, bound)
        elif hop.lengths:
            tables = self._walked(table, move, bound)
        elif hop.source in bound and hop.target in bound:
            tables = self._closed(table, move)
        else:
            return self._extended(table, move, bound)
        return self._after(tables, bound, move.bound, self.order.tests(bound, move.bound))

    def _crossed(self, table: Table, move: Move, bound: Bound) -> Iterator[Table]:
        """Each row with every node that a variable may take, or with every edge and its ends."""
        if (hop := self.problem.hops.get(move.variable)) is None:
            nodes = self.index.members(self.problem.nodes[move.variable], self.index.graph.node_count)
            others = Table(len(nodes), {move.variable: nodes})
        else:
            arcs = self.index.arcs(hop.allowed, way_of(hop, True))
            others = Table(
                len(arcs.edges), dict(zip((hop.source, hop.target, move.variable), arcs, strict=True))
            )
            others = self._allowed(others, (hop.source, hop.target))
        if not table.columns and table.size == 1:
            return others.pieces()
        windows = (
            window_of([t for t in self.problem.tests if t.variables - bound == {v}], v)
            for v in others.columns
        )
        return paired(self.index, table, others, max(windows, key=len))

    def _closed(self, table: Table, move: Move) -> Iterator[Table]:
        hop = self.problem.hops[move.variable]
        ends = table[hop.source], table[hop.target]
        ways, joined, spans = spans_between(self.index, hop.allowed, way_of(hop, True), *ends)
        if hop.absent:
            passed = np.ones(table.size, bool)
            passed[joined] = False
            yield table.only(self._needed(move.bound)).where(passed)
        elif not self._is_read(move.variable):  # parallel edges need only be counted
            table = table.take(joined)
            yield table.beside({WEIGHT: product(spans[:, 1] - spans[:, 0], table.columns.get(WEIGHT))})
        else:
            for rows, edges, _ in spread(ways, spans):
                yield table.take(joined.take(rows), {move.variable: edges})

    def _extended(self, table: Table, move: Move, bound: Bound) -> Iterator[Any]:
        """Bind a new node. If two hops lead there, each row follows the one that offers it fewer edges."""
        hop = self.problem.hops[move.variable]
        head = hop.target if move.forward else hop.source
        own = move.variable, move.forward
        rivals = [
            (h, other.target == head)
            for h, other in self.problem.hops.items()
            if h != move.variable and not other.lengths and not other.absent
            if head in (other.source, other.target) and bound & {other.source, other.target}
        ]
        offer = self._offer(table, *own, bound)
        if not rivals:
            yield self._follow(table, own, offer, None, bound)
            return
        sizes = offer.spans[:, 1] - offer.spans[:, 0]
        if sizes.sum() > _WORTH_CHOOSING * table.size:
            other = self._offer(table, *rivals[0], bound)
            fewer = other.spans[:, 1] - other.spans[:, 0] < sizes
            offer.spans[:, 1] -= sizes * fewer
            other.spans[:, 1] = np.where(fewer, other.spans[:, 1], other.spans[:, 0])
            yield self._follow(table, rivals[0], other, own, bound)
        yield self._follow(table, own, offer, rivals[0], bound)

    def _offer(self, table: Table, h: int, forward: bool, bound: Bound) -> Offer:
        hop = self.problem.hops[h]
        tail, (window, others) = hop.source if forward else hop.target, self.order.window(bound, h)
        return Offer(*spans_from(self.index, hop.allowed, way_of(hop, forward), table, tail, window), others)

    def _follow(
        self, table: Table, own: tuple[int, bool], offer: Offer, rival: tuple[int, bool] | None, bound: Bound
    ) -> Iterator[Any]:
        (h, forward), (ways, spans, tests) = own, offer
        head = self.problem.hops[h].target if forward else self.problem.hops[h].source
        probe, after = None, bound | {h, head}
        if rival is not None:
            hop = self.problem.hops[rival[0]]
            anchor = hop.source if rival[1] else hop.target
            probe = self.index.pairs(hop.allowed, way_of(hop, rival[1])), table[anchor]
        read = self._needed(after).union({head} & self.weights.keys(), *(test.variables for test in tests))
        table = table.only(read)
        if read.isdisjoint((h, head)) and self.problem.nodes[head] is None:  # the edges need only be counted
            weights = product(spans[:, 1] - spans[:, 0], table.columns.get(WEIGHT))
            return self._after(
                iter([table.beside({WEIGHT: weights}).where(weights > 0)]), bound, after, tests
            )
        if probe is None and (homing := self._homing(bound, h, head)):
            found = homing[0].spread(ways, spans, table[homing[1]], self.problem.nodes[head])
        else:
            found = spread(ways, spans, self.problem.nodes[head], probe)

        def tables() -> Iterator[Table]:
            for rows, edges, nodes in found:
                yield table.take(rows, {h: edges, head: nodes})
                if self._given is not None and self._key in table.columns:
                    np.copyto(spans[:, 1], spans[:, 0], where=self._given.take(table[self._key]))

        return self._after(tables(), bound, after, tests)

    @remembered
    def _homing(self, bound: Bound, h: int, head: int) -> tuple[Homing, int] | None:
        """If the hop is on a ring that is half done: what looks ahead, and the node where the ring closes."""
        if not self.order.far_ringed or not (path := self.order.way_home(bound, h, head)):
            return None
        stretches = []
        for (before, _), (g, far) in pairwise([(h, head), *path]):
            hop = self.problem.hops[g]
            tests = (t.facing(g) for t in self.problem.tests if t.variables == {before, g} and t.is_order)
            stretches.append(Stretch(hop.allowed, way_of(hop, far == hop.source), next(tests, None)))
        return Homing(self.index, stretches[::-1], len(path), exact=True), path[-1][1]

    def _walked(self, table: Table, move: Move, bound: Bound) -> Iterator[Table]:
        h, walker = move.variable, self._walker(move.variable, move.forward)
        if walker.hop.shortest:
            return self._sweeper(h, move.forward).shortest(table)
        if not self.distinct or self._is_read(h) or not can_sweep(walker):
            return walker.trails(table)
        read = self._needed(move.bound).union(
            *(test.variables for test in self.order.tests(bound, move.bound))
        )
        if walker.hop.directed and walker.head not in bound and read.isdisjoint(table.columns):
            return self._sweeper(h, move.forward).reached_by_any(table)
        return self._sweeper(h, move.forward).reached(table)

    @remembered
    def _walker(self, h: int, forward: bool) -> Walker:
        return Walker(self.index, self.problem, h, forward)

    @remembered
    def _sweeper(self, h: int, forward: bool) -> Sweeper:
        return Sweeper(self.index, self.problem, h, forward)

    def _allowed(self, table: Table, nodes: Collection[int]) -> Table:
        for u in nodes:
            if (mask := self.problem.nodes[u]) is not None:
                table = table.where(mask.take(table[u]))
        return table

    def _is_read(self, h: int) -> bool:
        return h in self.kept or any(h in test.variables for test in self.problem.tests)

    @remembered
    def _needed(self, bound: Bound) -> set[int]:
        ends = ({hop.source, hop.target} for h, hop in self.problem.hops.items() if h not in bound)
        return self.kept.union(*ends, *(t.variables for t in self.problem.tests if not t.variables <= bound))
