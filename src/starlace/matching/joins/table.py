"""A batch of partial matches, and the steps that extend or thin it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from starlace.matching.joins import kernels
from starlace.matching.joins.index import Index
from starlace.matching.joins.kernels import Ways
from starlace.matching.joins.problem import Test
from starlace.matching.joins.spec import Mask

BATCH = 1 << 15  # rows; more would not stay in the processor's cache

# Columns that are no variable. A growing trail has a TIP, a FIRST and a LAST edge, and takes a NEXT.
START, WEIGHT, TIP, FIRST, LAST, NEXT = range(-6, 0)

_OPERATORS = {
    "<": np.less,
    "<=": np.less_equal,
    "=": np.equal,
    "<>": np.not_equal,
    ">=": np.greater_equal,
    ">": np.greater,
}
_CUTS = {">=": [(0, 0)], ">": [(1, 0)], "<": [(0, 1)], "<=": [(1, 1)], "=": [(0, 0), (1, 1)]}  # shift, side
_ANY, _NO_PAIRS, _NO_ANCHORS = np.empty(0, bool), np.empty(0, np.uint8), np.empty(0, np.int32)

Probe = tuple[np.ndarray, np.ndarray]  # `pairs` and `anchors`, as `kernels.spread` takes them
Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, edges and neighbours


@dataclass(slots=True)
class Table:
    """All trails of one variable are equally long, and its column has a line for each of their edges."""

    size: int
    columns: dict[int, np.ndarray]

    def __getitem__(self, variable: int) -> np.ndarray:
        return self.columns[variable]

    def take(self, rows: np.ndarray, more: dict[int, np.ndarray] | None = None) -> "Table":
        more = more or {}
        taken = {v: column.take(rows, -1, mode="clip") for v, column in self.columns.items() if v not in more}
        return Table(len(rows), taken | more)

    def where(self, passed: np.ndarray) -> "Table":
        return self if passed.all() else self.take(passed.nonzero()[0])

    def only(self, variables: Collection[int]) -> "Table":
        return Table(self.size, {v: column for v, column in self.columns.items() if v in variables})

    def beside(self, more: dict[int, np.ndarray]) -> "Table":
        return Table(self.size, self.columns | more)

    def pieces(self) -> Iterator["Table"]:
        for first in range(0, self.size, BATCH):
            columns = {v: column[first : first + BATCH] for v, column in self.columns.items()}
            yield Table(min(BATCH, self.size - first), columns)

    def passing(self, tests: Iterable[Test]) -> "Table":
        passed = None
        for left, operator, right, _ in tests:
            first, second = self[left.variable], self[right.variable]
            if left.keys is not None and right.keys is not None:
                first, second = left.keys.take(first, mode="clip"), right.keys.take(second, mode="clip")
            if first.ndim == second.ndim == 2:
                first = first[:, None]
            holds = _OPERATORS[operator](first, second)
            holds = holds if holds.ndim == 1 else holds.all(tuple(range(holds.ndim - 1)))
            passed = holds if passed is None else passed & holds
        return self if passed is None else self.where(passed)


def window_of(tests: Iterable[Test], hop: int) -> list[Test]:
    """Those of the tests that edges sorted by one property can answer, with the hop on their left."""
    groups: dict[int, list[Test]] = {}
    for test in tests:
        if test.operator in _CUTS and hop in test.variables and len(test.variables) == 2:
            groups.setdefault(id(test.facing(hop).left.keys), []).append(test.facing(hop))
    window = max(groups.values(), key=lambda group: len(_sides(group)), default=[])
    given = _sides(test for test in window if not test.implied)
    return [test for test in window if not test.implied or not _sides([test]) <= given]


def _sides(tests: Iterable[Test]) -> set[int]:
    return {side for test in tests for _, side in _CUTS[test.operator]}


def spans_from(
    index: Index, mask: Mask, way: int, table: Table, tail: int, window: list[Test]
) -> tuple[Ways, np.ndarray]:
    """For each row, the slots of the edges that leave its `tail` and pass the tests of the `window`."""
    ways = index.ways(mask, way, window[0].left.keys if window else None)
    spans = np.empty((table.size, 2), np.int64)
    kernels.node_spans(ways.offsets, table[tail], spans)
    _narrow(index, ways, spans, table, window)
    return ways, spans


def paired(index: Index, table: Table, others: Table, window: list[Test]) -> Iterator[Table]:
    """Each row beside each of the `others` that passes the tests of the `window`, which sorting finds."""
    variable, keys = window[0].left if window else (min(others.columns), None)
    ways = index.in_order(others[variable], keys)
    spans = np.tile(ways.offsets, (table.size, 1))
    _narrow(index, ways, spans, table, window)
    return (table.take(rows, others.take(places).columns) for rows, _, places in spread(ways, spans))


def _narrow(index: Index, ways: Ways, spans: np.ndarray, table: Table, window: list[Test]) -> None:
    for (_, own), operator, (other, keys), _ in window:
        assert own is not None and keys is not None
        for shift, side in _CUTS[operator]:
            kernels.narrow(spans, index.slot_keys(ways, own), keys, table[other], shift, side)


def spans_between(
    index: Index, mask: Mask, way: int, tails: np.ndarray, heads: np.ndarray
) -> tuple[Ways, np.ndarray, np.ndarray]:
    """The rows that have edges from their tail to their head, and the slots of those edges."""
    ways, rows, spans = (
        index.ways(mask, way),
        np.empty(len(tails), np.intp),
        np.empty((len(tails), 2), np.int64),
    )
    count = kernels.pair_spans(ways, index.pairs(mask, way), tails, heads, rows, spans)
    return ways, rows[:count], spans[:count]


def spread(
    ways: Ways, spans: np.ndarray, allowed: Mask = None, probe: Probe | None = None
) -> Iterator[Found]:
    """The slots of the spans, a batch at a time. A batch may be empty."""
    row = 0
    pairs, anchors = probe or (_NO_PAIRS, _NO_ANCHORS)
    while row < len(spans):
        rows, found = np.empty(BATCH, np.intp), np.empty((2, BATCH), np.int32)
        row, count = kernels.spread(
            ways, spans, row, _ANY if allowed is None else allowed, pairs, anchors, rows, found
        )
        yield rows[:count], found[0, :count], found[1, :count]


def depth_first(tables: Iterable["Table | Iterator"]) -> Iterator[Table]:
    """Flatten nested streams without recursion, which long trails would exhaust."""
    stack = [iter(tables)]
    while stack:
        item = next(stack[-1], None)
        if item is None:
            stack.pop()
        elif isinstance(item, Table):
            yield item
        else:
            stack.append(item)


NOTHING = Table(0, {})  # yielded while a search finds no rows, so that its reader can see a time-out
