"""Chooses which variable to bind next, from estimates of how many rows each choice makes."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from starlace.matching.joins.homing import MOST_LEGS
from starlace.matching.joins.index import Index, way_of
from starlace.matching.joins.problem import Problem

_PASSING = 0.4  # the share of rows that a comparison is taken to let through
_EQUAL = 0.05
_HOMING = 0.1
_TYPICAL_LENGTH = 4  # of trails that may be longer

Bound = frozenset[int]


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
        # Then it may hold a ring of four or more, whose rows should come in runs of one start.
        links = {frozenset((hop.source, hop.target)) for hop in problem.hops.values() if not hop.absent}
        self.cyclic = len(links) >= max(len(problem.nodes), 4)
        self._shares: dict[tuple[int, bool], tuple[float, float]] = {}
        self._plans: dict[Bound, tuple[Move, float]] = {}

    def move(self, bound: Bound) -> Move:
        return self._plan(bound)[0]

    def work(self, bound: Bound) -> float:
        """For each row with these variables bound, until all are."""
        return 0.0 if bound == self.everything else self._plan(bound)[1]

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

    def _plan(self, bound: Bound) -> tuple[Move, float]:
        """Hops from bound nodes are taken greedily. Where there is none, each way to start is tried out."""
        if bound not in self._plans:
            moves = sorted(self._hops_from(bound), key=lambda move: (move.growth, move.work))[:1]
            if not moves:
                moves = sorted(self._starts(bound), key=lambda move: move.growth)[: 1 if bound else 8]
            costs = [(move, move.work + move.growth * self.work(move.bound)) for move in moves]
            self._plans[bound] = min(costs, key=lambda pair: pair[1])
        return self._plans[bound]

    def _hops_from(self, bound: Bound) -> Iterator[Move]:
        for h, hop in self.problem.hops.items():
            closing = hop.source in bound and hop.target in bound
            if h in bound or (hop.is_test and not closing):
                continue
            for forward, tail in (True, hop.source), (False, hop.target):
                if tail in bound:
                    after = bound | {h, hop.source, hop.target}
                    fan, share = self._fan(h, forward)
                    if hop.lengths:
                        fan = max(fan, 1.5) ** min(hop.lengths[1] or _TYPICAL_LENGTH, _TYPICAL_LENGTH)
                    passing = self._passing(bound, after)
                    if closing and not hop.lengths:
                        likely = min(
                            1, fan / (self.index.summary(hop.allowed, way_of(hop, not forward)).tails + 1)
                        )
                        yield Move(h, forward, 1, (1 if hop.absent else likely) * passing, after)
                    else:
                        growth = fan * passing * (1 / self.index.graph.node_count if closing else share)
                        if self.cyclic and not hop.lengths:
                            head = hop.target if forward else hop.source
                            growth *= _HOMING if self.way_home(bound, h, head)[1:] else 1
                        yield Move(h, forward, 1 + fan * passing, growth, after)

    def _starts(self, bound: Bound) -> Iterator[Move]:
        for u, mask in self.problem.nodes.items():
            if u not in bound:
                count = len(self.index.members(mask, self.index.graph.node_count))
                yield Move(u, True, count, count * self._passing(bound, bound | {u}), bound | {u})
        for h, hop in () if self.cyclic else self.problem.hops.items():
            if h not in bound and not hop.lengths and not hop.is_test and hop.source != hop.target:
                count, after = (
                    self.index.summary(hop.allowed, way_of(hop, True)).arcs,
                    bound | {h, hop.source, hop.target},
                )
                share = self._fan(h, True)[1] * self._fan(h, False)[1] * self._passing(bound, after)
                yield Move(h, True, count / 2, count * share, after)

    def _passing(self, before: Bound, after: Bound) -> float:
        tests = (test for test in self.compared if test.variables <= after and not test.variables <= before)
        return prod(_EQUAL if test.operator == "=" else _PASSING for test in tests)

    def _fan(self, h: int, forward: bool) -> tuple[float, float]:
        """How many edges of a hop leave a node that has some, and the share whose heads are allowed."""
        if (h, forward) not in self._shares:
            hop = self.problem.hops[h]
            arcs, tails, heads = self.index.summary(hop.allowed, way_of(hop, forward))
            mask, share = self.problem.nodes[hop.target if forward else hop.source], 1.0
            if mask is not None and arcs:
                rare = len(self.index.members(mask, len(mask))) / len(mask)
                share = int(mask.take(heads).sum()) / len(heads) or min(rare, 1 / len(heads))
            self._shares[h, forward] = arcs / max(tails, 1), share
        return self._shares[h, forward]
