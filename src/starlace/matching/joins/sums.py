"""Counts the branches of a join that nobody reads, by sums and in linear time.

A leaf is folded into its neighbour: each node gets, as a weight, the number of ways to match the leaf from
there. A rule that forbids something (the same edge twice, the same node twice, an `absent` edge) ties a leaf
to the rest. It is lifted by inclusion and exclusion: count without the rule, and take off the matches that
break it, which are those of a join with the two variables merged, or with the edge `present`.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starlace.matching.joins.index import Index, way_of
from starlace.matching.joins.order import Order
from starlace.matching.joins.problem import Problem, Test, as_present
from starlace.matching.joins.weights import product, summed

_MOST_TERMS = 250


class Fold(NamedTuple):
    leaf: int
    hop: int
    stem: int


class Term(NamedTuple):
    """The matches of `order.problem`, which is what the `folds` leave of the `whole`."""

    sign: int
    whole: Problem
    folds: list[Fold]
    order: Order

    def weights(self, index: Index) -> dict[int, np.ndarray]:
        weights: dict[int, np.ndarray] = {}
        for leaf, h, stem in self.folds:
            hop = self.whole.hops[h]
            tails, heads, _ = index.arcs(hop.allowed, way_of(hop, hop.source == stem))
            sums = summed(
                index.graph.node_count, tails, heads, weights.pop(leaf, None), self.whole.nodes[leaf]
            )
            weights[stem] = product(sums, weights.get(stem))
        return weights

    def folding_work(self, index: Index) -> float:
        """In the units of `Order.work`, which are rows of a table."""
        hops = (self.whole.hops[fold.hop] for fold in self.folds)
        return (
            sum(index.summary(hop.allowed, way_of(hop, True)).arcs + index.graph.node_count for hop in hops)
            / 8
        )


def folded(index: Index, problem: Problem, pinned: Collection[int], sign: int = 1) -> Term:
    """Fold the leaves that are not `pinned`, and that nothing ties."""
    absent = ((hop.source, hop.target) for hop in problem.hops.values() if hop.absent)
    folds = _folds(problem, set(pinned).union(*absent, *(test.variables for test in problem.tests)))
    gone = {variable for fold in folds for variable in fold[:2]}
    nodes = {u: mask for u, mask in problem.nodes.items() if u not in gone}
    hops = {h: hop for h, hop in problem.hops.items() if h not in gone}
    return Term(sign, problem, folds, Order(index, replace(problem, nodes=nodes, hops=hops)))


def corrected(index: Index, problem: Problem, anchor: int | None) -> list[Term] | None:
    """Terms whose signed sum is the count at each node of the `anchor`; or None if there are too many.

    The last term is the problem itself, without the rules.
    """
    pinned = set() if anchor is None else {anchor}
    terms, waiting = [], [(1, problem)]
    for _ in range(2 * _MOST_TERMS):
        sign, problem = waiting.pop()
        if (split := _lifted(index, problem, pinned)) is None:
            terms.append(folded(index, problem, pinned, sign))
        else:
            waiting += [(sign, split[0]), *((-sign, other) for other in split[1:] if _possible(index, other))]
        if not waiting:
            return terms
    return None


def _folds(problem: Problem, pinned: set[int]) -> list[Fold]:
    hops = {h: hop for h, hop in problem.hops.items() if not hop.absent}
    folds: list[Fold] = []
    while True:
        ends = [u for hop in hops.values() for u in (hop.source, hop.target)]
        leaves = (
            Fold(leaf, h, stem)
            for h, hop in hops.items()
            if h not in pinned and not hop.lengths
            for leaf, stem in ((hop.source, hop.target), (hop.target, hop.source))
            if leaf not in pinned and ends.count(leaf) == 1
        )
        if (fold := next(leaves, None)) is None:
            return folds
        folds.append(fold)
        del hops[fold.hop]


def _lifted(index: Index, problem: Problem, pinned: set[int]) -> list[Problem] | None:
    """The problem without one rule that ties a leaf, and then the ways to break that rule."""
    rules = [t for t in problem.tests if t.left.keys is None and not t.variables & problem.chains.keys()]
    others = (test.variables for test in problem.tests if not any(test is rule for rule in rules))
    loose = {variable for fold in _folds(problem, pinned.union(*others)) for variable in fold[:2]}
    for h, hop in problem.hops.items():
        if hop.absent and loose & {hop.source, hop.target}:
            without = {g: other for g, other in problem.hops.items() if g != h}
            broken = without | {h: as_present(hop, index)}
            return [replace(problem, hops=without), replace(problem, hops=broken)]
    for rule in rules:
        if loose & rule.variables:
            without_rule = replace(problem, tests=tuple(test for test in problem.tests if test is not rule))
            first, second = rule.left.variable, rule.right.variable
            if first in problem.nodes:
                return [without_rule, _merged_nodes(index, without_rule, first, second, pinned)]
            return [without_rule, *_merged_hops(index, without_rule, first, second, pinned)]
    return None


def _merged_nodes(index: Index, problem: Problem, u: int, v: int, pinned: set[int]) -> Problem:
    if u == v:
        return problem
    u, v = (v, u) if v in pinned else (u, v)
    nodes = {w: mask for w, mask in problem.nodes.items() if w != v}
    nodes[u] = index.both(nodes[u], problem.nodes[v])
    hops = {
        h: replace(
            hop, source=u if hop.source == v else hop.source, target=u if hop.target == v else hop.target
        )
        for h, hop in problem.hops.items()
    }
    return Problem(nodes, hops, _renamed(problem.tests, v, u), problem.chains)


def _merged_hops(index: Index, problem: Problem, g: int, h: int, pinned: set[int]) -> Iterator[Problem]:
    """An undirected hop may cross the other's edge either way, but a loop counts only once."""
    g, h = (g, h) if problem.hops[g].directed else (h, g)
    for crossed in [False] if problem.hops[h].directed else [False, True]:
        merged = problem
        for end, other in zip(
            ("source", "target"), ("source", "target")[:: -1 if crossed else 1], strict=True
        ):
            ends = getattr(merged.hops[g], end), getattr(merged.hops[h], other)
            merged = _merged_nodes(index, merged, *ends, pinned)
        allowed = index.both(merged.hops[g].allowed, merged.hops[h].allowed)
        hops = {f: hop for f, hop in merged.hops.items() if f != h}
        hops[g] = replace(hops[g], allowed=index.both(allowed, index.not_loops()) if crossed else allowed)
        yield replace(merged, hops=hops, tests=_renamed(merged.tests, h, g))


def _renamed(tests: tuple[Test, ...], old: int, new: int) -> tuple[Test, ...]:
    renamed = {}
    for test in tests:
        left, right = (
            side._replace(variable=new) if side.variable == old else side for side in (test.left, test.right)
        )
        if left.keys is None and left.variable > right.variable:
            left, right = right, left
        renamed[left.identity, test.operator, right.identity, test.implied] = test._replace(
            left=left, right=right
        )
    return tuple(renamed.values())


def _possible(index: Index, problem: Problem) -> bool:
    """False for most problems that merging has left with no match."""
    hops = [hop for hop in problem.hops.values() if not hop.absent and not hop.lengths]
    masks = [index.both(hop.allowed, index.loops() if hop.source == hop.target else None) for hop in hops]
    return all(index.overlap(mask, mask) for mask in (*masks, *problem.nodes.values())) and not any(
        test.left.keys is None and len(test.variables) == 1 for test in problem.tests
    )
