"""Finds the rule for a row.

Each variable offers tests that the row passes: at least its value, at most its value, its category, or missing.
A beam search looks for the fewest tests that no normal row passes together. Each bound then moves out into the
gap between the row and the nearest normal row that only this bound shuts out, and is rounded there.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from starlace.anomalies.rounding import microseconds, round_date, round_number
from starlace.anomalies.rules import Condition, Operator, Rule
from starlace.anomalies.variables import Variable
from starlace.tables import Kind

MOST_CONDITIONS = 3
_MOST_TESTS = 128  # the search keeps the tests that fewest normal rows pass
_BEAM = 32
_NAMED_COLUMNS = 3


class Test(NamedTuple):
    """A condition on the values of one variable."""

    variable: int
    op: Operator
    bound: float

    def passes(self, columns: np.ndarray) -> np.ndarray:
        values = columns[self.variable]
        if self.op == "is missing":
            return np.isnan(values)
        return {">": np.greater, "<": np.less, "=": np.equal}[self.op](values, self.bound)


class Explainer:
    """Holds the kept training rows, one variable a line, and which of them are normal."""

    def __init__(self, variables: list[Variable], values: np.ndarray, normal: np.ndarray) -> None:
        self._variables = variables
        self._normal = np.ascontiguousarray(values[normal].T)
        self._flagged = np.ascontiguousarray(values[~normal].T)
        self._ordered = np.array([variable.kind != Kind.CATEGORY for variable in variables])
        self._whole = ~(np.abs(self._normal - np.rint(self._normal)) > 0).any(axis=1)

    def rule(self, row: np.ndarray, weights: np.ndarray, category: Callable[[Variable], str | bool]) -> Rule:
        """The rule for a row of values. `weights` is each variable's part in the row's score."""
        others = np.ones(self._normal.shape[1], bool)
        others[np.flatnonzero((self._normal.T.view(np.int64) == row.view(np.int64)).all(axis=1))[:1]] = False
        tests = self._search(row, weights, others)
        short = bool(tests) and not (others & _passing(tests, self._normal)).any()
        conditions = []
        for place, test in enumerate(tests):
            variable = self._variables[test.variable]
            if test.op in "<>":
                rivals = others & _passing(tests[:place] + tests[place + 1 :], self._normal)
                tests[place], condition = self._loosen(test, float(row[test.variable]), rivals)
            else:
                value = category(variable) if test.op == "=" else None
                condition = Condition(variable.column, test.op, value, variable.item)
            conditions.append(condition)
        heaviest = [place for place in np.argsort(-weights, kind="stable") if weights[place] > 0]
        named = [test.variable for test in tests] if short else heaviest
        columns = tuple(dict.fromkeys(self._variables[place].column for place in named))[:_NAMED_COLUMNS]
        normal, flagged = (int(_passing(tests, rows).sum()) for rows in (self._normal, self._flagged))
        return Rule(
            tuple(conditions), short, columns, normal + flagged, normal, len(others) + self._flagged.shape[1]
        )

    def _search(self, row: np.ndarray, weights: np.ndarray, others: np.ndarray) -> list[Test]:
        tests = [
            test for place, value in enumerate(row) for test in _tests(place, value, self._ordered[place])
        ]
        passing = _bitsets([test.passes(self._normal) for test in tests]) & _bitsets([others])
        counts = np.bitwise_count(passing).sum(axis=1)
        # Of tests that shut out equally many rows, those on variables that weigh most come first.
        order = np.lexsort((-weights[[test.variable for test in tests]], counts))
        order = order[counts[order] < others.sum()][:_MOST_TESTS]
        return [tests[order[place]] for place in _fewest_passing(passing[order])]

    def _loosen(self, test: Test, value: float, rivals: np.ndarray) -> tuple[Test, Condition]:
        """Move a bound from the row's value to a round one, short of the nearest rival that it shuts out."""
        variable, column = self._variables[test.variable], self._normal[test.variable]
        beyond = column < value if test.op == ">" else column > value
        shut_out = column[beyond & rivals] if (beyond & rivals).any() else column[beyond]
        if not shut_out.size:  # the test shuts out missing values only
            shut_out = np.array([value + max(1.0, abs(value)) * (-1 if test.op == ">" else 1)])
        nearest = float(shut_out.max() if test.op == ">" else shut_out.min())
        aim = _middle(nearest, value, shut_out)
        if variable.kind == Kind.DATE:
            date = round_date(nearest, value, aim)
            return test._replace(bound=microseconds(date)), Condition(variable.column, test.op, date)
        number = round_number(nearest, value, aim, self._whole[test.variable] and value.is_integer())
        return test._replace(bound=number), Condition(variable.column, test.op, number, variable.item)


def _tests(variable: int, value: float, ordered: bool) -> list[Test]:
    if math.isnan(value):
        return [Test(variable, "is missing", value)]
    if not ordered:
        return [Test(variable, "=", value)]
    below, above = math.nextafter(value, -math.inf), math.nextafter(value, math.inf)
    return [Test(variable, ">", below), Test(variable, "<", above)]


def _passing(tests: list[Test], columns: np.ndarray) -> np.ndarray:
    passing = np.ones(columns.shape[1], bool)
    for test in tests:
        passing &= test.passes(columns)
    return passing


def _bitsets(masks: list[np.ndarray]) -> np.ndarray:
    packed = np.packbits(masks, axis=1)
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)


def _fewest_passing(passing: np.ndarray) -> list[int]:
    """The few bitsets with the smallest intersection. Ties go to fewer, then to earlier ones."""
    best: list[int] = []
    fewest = math.inf
    beam: list[list[int]] = [[]]
    for _ in range(min(MOST_CONDITIONS, len(passing))):
        counts = np.array([_counts_within(passing, chosen) for chosen in beam])
        order = np.argsort(counts, axis=None, kind="stable")[: MOST_CONDITIONS * _BEAM]
        grown = (tuple(sorted({*beam[place // len(passing)], place % len(passing)})) for place in order)
        beam = [list(chosen) for chosen in dict.fromkeys(grown)][:_BEAM]
        if counts.min() < fewest:
            best, fewest = beam[0], counts.min()
        if fewest == 0:
            break
    return best


def _counts_within(passing: np.ndarray, chosen: list[int]) -> np.ndarray:
    common = np.bitwise_and.reduce(passing[chosen], axis=0)
    words = np.flatnonzero(common)
    return np.bitwise_count(passing[:, words] & common[words]).sum(axis=1)


def _middle(nearest: float, value: float, shut_out: np.ndarray) -> float:
    """The middle of the gap: halfway if it is narrow, and by ratio if it is wide beside the rows shut out.

    Between normal rows up to 100 and an odd one at 1,000,000, an analyst expects 10,000 rather than 500,000.
    """
    half_gap, half_reach = abs(value / 2 - nearest / 2), float(shut_out.max() / 2 - shut_out.min() / 2)
    share = 1 / (1 + math.sqrt(1 + half_gap / half_reach)) if half_reach else 0.5
    return nearest * (1 - share) + value * share
