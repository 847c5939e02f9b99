"""Finds the rule for a row, or for a group of rows.

Each variable that weighs in the row's score offers tests that the row passes: at least its value, at most its
value, its category, or missing. A beam search looks for the fewest tests that no normal row passes together.
Each bound then moves out into the gap before the nearest normal row that only it shuts out, and is rounded.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from starlace.anomalies.reference import Reference
from starlace.anomalies.rounding import microseconds, round_date, round_number
from starlace.anomalies.rules import Condition, Operator, Reading, Rule, Value
from starlace.anomalies.variables import UNSEEN, Variable
from starlace.tables.kinds import Kind

_MOST_CONDITIONS = 3
_MOST_VARIABLES = 48
_BEAM = 32
_NAMED_COLUMNS = 3
_LEAST_WEIGHT = 0.01  # as a share of the heaviest variable's
_LEAST_SHARED_WEIGHT = 0.2  # the same for a group
_MARGIN = 0.25  # as a share of the row's deviation from the median, or of the typical one if that is more
_NEGLIGIBLE = 3  # a group's rule gets no further condition to shut out one normal row for so many members
_TOLERANCE = 0.001  # the share of normal rows that a short rule may meet


class Test(NamedTuple):
    """A condition on the values of one variable."""

    variable: int
    op: Operator
    bound: Any  # a number, or for "=" an array of categories

    def passes(self, columns: np.ndarray) -> np.ndarray:
        values = columns[self.variable]
        if self.op == "is missing":
            return np.isnan(values)
        if self.op == "=":
            return np.isin(values, self.bound)
        return values > self.bound if self.op == ">" else values < self.bound


class Profile(NamedTuple):
    """A variable's values in the normal rows."""

    median: float
    deviation: float  # the median of those that are not 0
    whole: bool


class Explainer:
    """Holds the reference rows, one variable a line, and which of them are normal."""

    def __init__(
        self, variables: list[Variable], schema: dict[str, Any] | None, reference: Reference
    ) -> None:
        self._variables, self._schema = variables, schema
        values, normal, self._estimated = reference
        self._normal = np.ascontiguousarray(values[normal].T)
        self._flagged = np.ascontiguousarray(values[~normal].T)
        self._profiles: dict[int, Profile] = {}

    def rule(self, rows: np.ndarray, weights: np.ndarray, category: Callable[[int, Variable], Any]) -> Rule:
        """The rule that some rows of values all meet. `weights` is each variable's part in their scores."""
        order = np.argsort(-weights, kind="stable")
        least = (_LEAST_WEIGHT if len(rows) == 1 else _LEAST_SHARED_WEIGHT) * weights.max(initial=0)
        heaviest = order[weights[order] > least][:_MOST_VARIABLES].tolist()
        if not heaviest:
            return self.no_rule()
        others = self._all_but(rows[0]) if len(rows) == 1 else np.ones(self._normal.shape[1], bool)
        offered = [test for place in heaviest for test in self._tests(place, rows[:, place])]
        peers = min(len(rows), self._flagged.shape[1] + 1)  # the reference may be a sample
        tests = self._search(offered, weights, others, peers // _NEGLIGIBLE)
        met = (others & _passing(tests, self._normal)).sum()
        short = bool(tests) and met <= max(_TOLERANCE * others.sum(), peers - 1)
        conditions = []
        for place, test in enumerate(tests):
            variable, value = self._variables[test.variable], None
            if test.op in (">", "<"):
                rivals = others & _passing(tests[:place] + tests[place + 1 :], self._normal)
                tests[place], value = self._loosen(test, rivals)
            elif test.op != "is missing":
                names = tuple(dict.fromkeys(_names(variable, rows[:, test.variable], category)))
                test, value = (test._replace(op="in"), names) if len(names) > 1 else (test, names[0])
            item = f"days since {variable.since}" if variable.since else cast(str | None, variable.item)
            conditions.append(Condition(variable.column, test.op, value, item))
        named = [
            self._variables[place] for place in ([test.variable for test in tests] if short else heaviest)
        ]
        columns = tuple(
            dict.fromkeys(name for v in named for name in (v.column, v.since) if name is not None)
        )
        return self._counted(tests, conditions, bool(short), columns if short else columns[:_NAMED_COLUMNS])

    def no_rule(self) -> Rule:
        return self._counted([], [], False, ())

    def above_median(self, rows: np.ndarray) -> np.ndarray:
        """[row, variable]: where a number is above that of half the normal rows."""
        numbers = [variable.kind != Kind.CATEGORY for variable in self._variables]
        return (rows > [self._profile(place).median for place in range(len(numbers))]) & np.array(
            numbers, bool
        )

    def _counted(
        self, tests: list[Test], conditions: list[Condition], short: bool, columns: tuple[str, ...]
    ) -> Rule:
        normal, flagged = (int(_passing(tests, rows).sum()) for rows in (self._normal, self._flagged))
        variables = [self._variables[test.variable] for test in tests]
        readings = tuple(map(self._reading, variables, [condition.value for condition in conditions]))
        counts = normal + flagged, normal, self._normal.shape[1] + self._flagged.shape[1]
        return Rule(tuple(conditions), short, columns, *counts, readings, estimated=self._estimated)

    def _reading(self, variable: Variable, value: Value) -> Reading:
        like = None
        if self._schema and variable.parsed:
            like = self._schema | {"columns": {variable.column: self._schema["columns"][variable.column]}}
        values = value if isinstance(value, tuple) else (value,)
        spellings = tuple(cell for cell, meant in variable.spellings if meant in values)
        since = next((self._reading(v, None) for v in self._variables if v.column == variable.since), None)
        return Reading(variable.source or variable.column, like, spellings, since)

    def _all_but(self, row: np.ndarray) -> np.ndarray:
        """A mask of the normal rows, without the row itself if it is one of them. Its copies stay."""
        copies = np.arange(self._normal.shape[1])
        for column, bits in zip(self._normal.view(np.int64), row.view(np.int64), strict=True):
            copies = copies[column[copies] == bits]
        others = np.ones(self._normal.shape[1], bool)
        others[copies[:1]] = False
        return others

    def _tests(self, place: int, values: np.ndarray) -> list[Test]:
        if (missing := np.isnan(values)).any():
            return [Test(place, "is missing", math.nan)] if missing.all() else []
        if self._variables[place].kind == Kind.CATEGORY:
            return [Test(place, "=", np.unique(values))]
        # The test that most rows pass keeps a margin, or a sliver of one column could cut out any row.
        median, deviation, _ = self._profile(place)
        low, high = float(values.min()), float(values.max())
        low -= _MARGIN * max(deviation, median - low) if low < median else 0
        high += _MARGIN * max(deviation, high - median) if high >= median else 0
        return [
            Test(place, ">", math.nextafter(low, -math.inf)),
            Test(place, "<", math.nextafter(high, math.inf)),
        ]

    def _profile(self, place: int) -> Profile:
        if place not in self._profiles:
            seen = self._normal[place][~np.isnan(self._normal[place])]
            median = float(np.quantile(seen, 0.5, method="lower")) if seen.size else 0.0
            halves = np.abs(seen[seen != median] / 2 - median / 2)
            deviation = 2 * float(np.quantile(halves, 0.5, method="lower")) if halves.size else 0.0
            self._profiles[place] = Profile(median, deviation, bool((seen == np.rint(seen)).all()))
        return self._profiles[place]

    def _search(self, tests: list[Test], weights: np.ndarray, others: np.ndarray, enough: int) -> list[Test]:
        if not tests:
            return []
        passing = _bitsets([test.passes(self._normal) & others for test in tests])
        useful = np.flatnonzero(np.bitwise_count(passing).sum(axis=1) < others.sum())
        gains = weights[[tests[place].variable for place in useful]]
        return [tests[useful[place]] for place in _fewest_passing(passing[useful], gains, enough)]

    def _loosen(self, test: Test, rivals: np.ndarray) -> tuple[Test, Value]:
        """Move a bound out to a round value, short of the nearest rival that it shuts out."""
        variable, column = self._variables[test.variable], self._normal[test.variable]
        value = math.nextafter(test.bound, math.inf if test.op == ">" else -math.inf)  # the last that passes
        beyond = column <= test.bound if test.op == ">" else column >= test.bound
        shut_out = column[beyond & rivals] if (beyond & rivals).any() else column[beyond]
        if not shut_out.size:  # the test shuts out missing values only
            shut_out = np.array([value + max(1.0, abs(value)) * (-1 if test.op == ">" else 1)])
        nearest = float(shut_out.max() if test.op == ">" else shut_out.min())
        aim = _middle(nearest, value, shut_out)
        if variable.kind == Kind.DATE:
            date = round_date(nearest, value, aim)
            return test._replace(bound=microseconds(date)), date
        number = round_number(nearest, value, aim, self._profile(test.variable).whole)
        return test._replace(bound=number), number


def _names(variable: Variable, codes: np.ndarray, unseen: Callable[[int, Variable], Any]) -> Iterator[Any]:
    for row in np.argsort(codes, kind="stable").tolist():
        yield unseen(row, variable) if codes[row] == UNSEEN else variable.categories[int(codes[row])]


def _passing(tests: list[Test], columns: np.ndarray) -> np.ndarray:
    passing = np.ones(columns.shape[1], bool)
    for test in tests:
        passing &= test.passes(columns)
    return passing


def _bitsets(masks: list[np.ndarray]) -> np.ndarray:
    packed = np.packbits(masks, axis=1)
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)


def _fewest_passing(passing: np.ndarray, gains: np.ndarray, enough: int) -> list[int]:
    """The few bitsets with the smallest intersection. Ties go to fewer of them, then to the highest gain."""
    best: list[int] = []
    fewest = math.inf
    beam: list[list[int]] = [[]]
    for _ in range(min(_MOST_CONDITIONS, len(passing))):
        counts = np.concatenate([_counts_within(passing, chosen) for chosen in beam])
        totals = np.concatenate([gains[chosen].sum() + gains for chosen in beam])
        ranked = (divmod(place, len(passing)) for place in np.lexsort((-totals, counts))[: 4 * _BEAM])
        grown = (tuple(sorted([*beam[old], new])) for old, new in ranked if new not in beam[old])
        beam = [list(chosen) for chosen in dict.fromkeys(grown)][:_BEAM]
        if counts.min() < fewest:
            best, fewest = beam[0], counts.min()
        if fewest <= enough:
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
