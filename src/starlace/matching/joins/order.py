"""Chooses which variable to bind next, by estimates of the rows that each choice makes, and when to test."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from starlace.matching.joins.homing import MOST_LEGS
from starlace.matching.joins.index import Index, Summary, way_of
from starlace.matching.joins.problem import Problem, Test
from starlace.matching.joins.table import window_of

_PASSING = 0.4  # the share of rows that a comparison is taken to let through
_EQUAL = 0.05  # the same for `=`
_HOMING = 0.1  # and for the look ahead on a ring
_SCANNING = 0.25  # the work of passing over an edge, as a share of that of making a row
_TYPICAL_LENGTH = 4  # of trails that may be longer

Bound = frozenset[int]
Answer = TypeVar("Answer")


def remembered(method: Callable[..., Answer]) -> Callable[..., Answer]:
    """Keep a method's answers in its object's `memory`, so that they are freed as soon as the object is."""

    def recall(self: Any, *arguments: Any) -> Answer:
        if (key := (method, arguments)) not in self.memory:
            self.memory[key] = method(self, *arguments)
        return self.memory[key]

    return recall


class Move(NamedTuple):
    """Binds a node by trying all, or a hop and its ends."""

    variable: int
    forward: bool
    work: float  # for each row before the move
    growth: float  # rows after it, likewise
    bound: Bound  # after it


class Order:
    def __init__(self, index: Index, problem: Problem) -> None:
        self.index, self.problem = index, problem
        self.everything = frozenset([*problem.nodes, *problem.hops])
        self.compared = [test for test in problem.tests if test.operator != "<>" and not test.implied]
        links = {frozenset((hop.source, hop.target)) for hop in problem.hops.values() if not hop.absent}
        self.ringed = len(links) >= max(len(problem.nodes), 3)
        self.far_ringed = self.ringed and len(links) > 3  # then rows should come in runs of one start
        self.memory: dict[Any, Any] = {}

    def move(self, bound: Bound) -> Move:
        return self._plan(bound)[0]

    def work(self, bound: Bound) -> float:
        """For each row with these variables bound, until all are."""
        return 0.0 if bound == self.everything else self._plan(bound)[1]

    @remembered
    def tests(self, before: Bound, after: Bound) -> list[Test]:
        """Those that fall due between these two."""
        return [
            t
            for t in self.problem.tests
            if t.variables <= after and not t.variables <= before and not t.implied
        ]

    @remembered
    def window(self, bound: Bound, h: int) -> tuple[list[Test], list[Test]]:
        """The tests that the order of a hop's edges answers, and the others that are due once it is bound."""
        hop = self.problem.hops[h]
        window = window_of([test for test in self.problem.tests if test.variables - bound == {h}], h)
        answered = {_identity(test, h) for test in window}
        tests = self.tests(bound, bound | {h, hop.source, hop.target})
        return window, [test for test in tests if _identity(test, h) not in answered]

    @remembered
    def way_home(self, bound: Bound, h: int, head: int) -> list[tuple[int, int]]:
        """The fewest other hops that lead from the head of `h` to a bound node, each with its farther end.

        There are none if they would be more than the hops that lead up to the head.
        """
        hops = {g: hop for g, hop in self.problem.hops.items() if g != h and g not in bound}
        paths, seen = [[(h, head)]], {head}
        for path in paths:
            if len(path) > min(MOST_LEGS, len(self.problem.hops) - len(hops)):
                break
            for g, hop in hops.items():
                for near, far in (hop.source, hop.target), (hop.target, hop.source):
                    if near == path[-1][1] and far not in seen and not hop.lengths and not hop.absent:
                        if far in bound:
                            return [*path[1:], (g, far)]
                        seen.add(far)
                        paths.append([*path, (g, far)])
        return []

    @remembered
    def _plan(self, bound: Bound) -> tuple[Move, float]:
        """Hops from bound nodes are taken greedily. Where there is none, each way to start is tried out."""
        moves = sorted(self._hops_from(bound), key=lambda move: (move.growth, move.work))[:1]
        if not moves:
            moves = sorted(self._starts(bound), key=lambda move: move.growth)[: 1 if bound else 8]
        costs = [(move, move.work + move.growth * self.work(move.bound)) for move in moves]
        return min(costs, key=lambda pair: pair[1])

    def _hops_from(self, bound: Bound) -> Iterator[Move]:
        for h, hop in self.problem.hops.items():
            for forward, tail, head in (True, hop.source, hop.target), (False, hop.target, hop.source):
                if h not in bound and tail in bound and (head in bound or not hop.absent):
                    after = bound | {h, head}
                    work, growth = self._estimates(bound, h, forward, tail, head)
                    passing = self._passing(bound, after)
                    yield Move(h, forward, 1 + work * passing, growth * passing, after)

    def _estimates(self, bound: Bound, h: int, forward: bool, tail: int, head: int) -> tuple[float, float]:
        """The work and the growth of following a hop, but for comparisons."""
        hop, fan = self.problem.hops[h], self._fan(bound, h, forward, tail)
        if hop.lengths:
            fan = max(fan, 1.5) ** min(hop.lengths[1] or _TYPICAL_LENGTH, _TYPICAL_LENGTH)
            return fan, fan * (
                1 / (self.index.graph.node_count + 1) if head in bound else self._share(h, forward)
            )
        if head in bound:
            return 0, 1 if hop.absent else min(1, fan / (self._summary(h, not forward).tails + 1))
        homing = self.ringed and self.way_home(bound, h, head)
        return fan * _SCANNING, fan * self._share(h, forward) * (_HOMING if homing else 1)

    def _starts(self, bound: Bound) -> Iterator[Move]:
        for u, mask in self.problem.nodes.items():
            if u not in bound:
                count = len(self.index.members(mask, self.index.graph.node_count))
                yield Move(u, True, count, count * self._passing(bound, bound | {u}), bound | {u})
        for h, hop in () if self.far_ringed else self.problem.hops.items():
            if h not in bound and not hop.lengths and not hop.absent and hop.source != hop.target:
                count, after = self._summary(h, True).arcs, bound | {h, hop.source, hop.target}
                share = self._share(h, True) * self._share(h, False) * self._passing(bound, after)
                yield Move(h, True, count / 2, count * share, after)

    def _passing(self, before: Bound, after: Bound) -> float:
        tests = (test for test in self.compared if test.variables <= after and not test.variables <= before)
        return prod(_EQUAL if test.operator == "=" else _PASSING for test in tests)

    @remembered
    def _summary(self, h: int, forward: bool) -> Summary:
        hop = self.problem.hops[h]
        return self.index.summary(hop.allowed, way_of(hop, forward))

    def _fan(self, bound: Bound, h: int, forward: bool, tail: int) -> float:
        """How many edges of a hop leave its tail. A tail that another hop led to is more often a hub."""
        for g, hop in self.problem.hops.items():
            if g in bound and not hop.absent and tail in (hop.source, hop.target):
                return self._fan_after(g, tail == hop.target, h, forward)
        own = self._summary(h, forward)
        return own.arcs / max(own.tails, 1)

    @remembered
    def _fan_after(self, g: int, arriving_forward: bool, h: int, forward: bool) -> float:
        own, sample = self._summary(h, forward), self._summary(g, arriving_forward).heads
        return int(own.degrees.take(sample).sum()) / max(len(sample), 1) or 1 / (own.tails + 1)

    @remembered
    def _share(self, h: int, forward: bool) -> float:
        """Of a hop's edges, those whose heads are allowed."""
        hop = self.problem.hops[h]
        mask = self.problem.nodes[hop.target if forward else hop.source]
        if mask is None or not len(heads := self._summary(h, forward).heads):
            return 1
        rare = len(self.index.members(mask, len(mask))) / len(mask)
        return np.count_nonzero(mask.take(heads)) / len(heads) or min(rare, 1 / len(heads))


def _identity(test: Test, h: int) -> tuple[Any, ...]:
    left, operator, right, _ = test.facing(h)
    return left.identity, operator, right.identity
