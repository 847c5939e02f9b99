"""A join as the search sees it.

Variables are numbered: the nodes first, and then the hops. Every condition on two variables is a `Test` of
whole numbers, and so is the rule that two hops take different edges.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from starlace.matching.joins.index import Index, way_of
from starlace.matching.joins.kernels import HUGE
from starlace.matching.joins.spec import MIRRORED, Comparison, Hop, Join, Mask


class Operand(NamedTuple):
    variable: int
    keys: np.ndarray | None = None  # for each node or edge, a number that sorts as its value; None for itself

    @property
    def identity(self) -> tuple[int, int]:
        return self.variable, id(self.keys)


class Test(NamedTuple):
    left: Operand
    operator: str
    right: Operand
    implied: bool = False  # by other tests, so it is only worth using to narrow spans

    @property
    def variables(self) -> set[int]:
        return {self.left.variable, self.right.variable}

    @property
    def is_order(self) -> bool:
        return self.operator not in ("=", "<>")

    def facing(self, variable: int) -> "Test":
        """The same test, with this variable on the left."""
        if self.left.variable == variable:
            return self
        return Test(self.right, MIRRORED[self.operator], self.left, self.implied)


@dataclass(frozen=True, eq=False)
class Problem:
    nodes: Mapping[int, Mask]
    hops: Mapping[int, Hop]
    tests: tuple[Test, ...]
    chains: Mapping[int, tuple[Test, ...]]  # of hops with `lengths`; `implied` ones are their `spanning`


def problem_of(join: Join, index: Index) -> Problem:
    size = len(join.nodes)
    masks = [index.known(mask) for mask in (*join.nodes, *(hop.allowed for hop in join.hops))]
    tests = []
    for comparison in join.comparisons:
        operands = []
        for value, keys in zip(comparison[::2], _keys(comparison, index), strict=True):
            variable = value.place + size * (not value.of_node)
            masks[variable] = index.both(masks[variable], index.filled(value.column))
            operands.append(Operand(variable, keys))
        tests.append(Test(operands[0], comparison.operator, operands[1]))
    tests += _implied(tests)
    hops = {
        h: replace(hop, allowed=masks[h], directed=hop.directed and index.graph.directed)
        for h, hop in enumerate(join.hops, size)
    }
    ordered = {
        frozenset(test.variables)
        for test in tests
        if test.operator in ("<", ">", "<>") and test.left.keys is test.right.keys
    }
    apart = [(u, v) for u, v in join.apart if index.overlap(masks[u], masks[v])]
    apart += [
        (g, h)
        for g, h in combinations([h for h, hop in hops.items() if not hop.is_test], 2)
        if hops[g].clause == hops[h].clause and {g, h} not in ordered and index.overlap(masks[g], masks[h])
    ]
    tests += [Test(Operand(first), "<>", Operand(second)) for first, second in apart]
    chains = {
        h: (*(_link(link, index) for link in hop.chain), *(_link(link, index, True) for link in hop.spanning))
        for h, hop in hops.items()
        if hop.lengths
    }
    hops |= {h: as_present(hop, index) for h, hop in hops.items() if hop.present}
    return Problem(dict(enumerate(masks[:size])), hops, tuple(tests), chains)


def as_present(hop: Hop, index: Index) -> Hop:
    """A test for an edge is a hop like any other, over edges of which no two are parallel."""
    return replace(hop, allowed=index.one_a_pair(hop.allowed, way_of(hop, True)), absent=False, present=False)


def _keys(comparison: Comparison, index: Index) -> Iterator[np.ndarray]:
    """Both sides as whole numbers that compare as the values do."""
    sides = comparison.left, comparison.right
    real = any(side.is_real for side in sides)
    texts = [side.column for side in sides if side.column.kind == "text"]
    shared = texts if texts and texts[0].names is not texts[1].names else []

    def make() -> np.ndarray:
        values = side.column.values
        if shared:
            codes = {name: code for code, name in enumerate(sorted({*shared[0].names, *shared[1].names}))}
            return np.array([*(codes[name] for name in side.column.names), 0])[values]
        values = values if values.dtype.kind == "f" else values.astype(np.int64)
        values = values * side.scale + side.shift
        if not real:
            return values
        words = (values + 0.0).view(np.int64)  # which also makes -0.0 into 0.0
        return words ^ (words >> 63 & HUGE)

    for side in sides:
        yield index.kept(make, side.column, side.scale, side.shift, real, *shared)


def _link(comparison: Comparison, index: Index, implied: bool = False) -> Test:
    """A trail of one edge needs no value, so a missing one becomes a key that fails the test."""
    operands = []
    worst = ~HUGE if comparison.operator[0] == ">" else HUGE
    for value, keys in zip(comparison[::2], _keys(comparison, index), strict=True):
        if index.filled(value.column) is not None:
            keys = _with_gaps(keys, value.column.missing, worst, index)
        operands.append(Operand(value.place, keys))
        worst = ~worst
    return Test(operands[0], comparison.operator, operands[1], implied)


def _with_gaps(keys: np.ndarray, missing: np.ndarray, filler: int, index: Index) -> np.ndarray:
    return index.kept(lambda: np.where(missing, filler, keys), keys, missing, filler)


def _implied(tests: list[Test]) -> list[Test]:
    """From a < b and b <= c follows a < c, which prunes before b has a value."""
    operands = {side.identity: side for test in tests for side in (test.left, test.right)}
    below: dict[tuple[tuple[int, int], tuple[int, int]], bool] = {}  # and whether strictly
    for left, operator, right, _ in tests:
        for low, high, holds in (left, right, ("<", "<=", "=")), (right, left, (">", ">=", "=")):
            if operator in holds:
                below[low.identity, high.identity] = operator == holds[0]
    given = set(below)
    for middle in operands:
        lows = [(low, strict) for (low, high), strict in below.items() if high == middle]
        highs = [(high, strict) for (low, high), strict in below.items() if low == middle]
        for first, one in lows:
            for last, other in highs:
                below[first, last] = below.get((first, last), False) or one or other
    return [
        Test(operands[low], "<" if strict else "<=", operands[high], True)
        for (low, high), strict in below.items()
        if (low, high) not in given and low[0] != high[0]
    ]
