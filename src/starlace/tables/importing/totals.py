"""Rows of a report that add up other rows: a total at its end or its top, and subtotals in between."""

import re
from itertools import takewhile

import numpy as np
import polars as pl

from starlace.tables.values.numbers import parse_numbers

_SUM = (
    r"((grand|sub|sous)[ -]?)?(totals?|totale|totaal|sum|(zwischen|gesamt)?summe|(ins)?gesamt"
    r"|(gesamt)?ergebnis|合計|合计|总计|小計|小计|итого|всего)"
)
_LAST = re.compile(rf"({_SUM}|average|mean):?", re.IGNORECASE)
_STATISTIC = re.compile(
    rf"({_SUM}|average|avg|mean|median|(min|max)(imum)?|(std|standard)[. ]*(dev\w*)?|stdev|sd|count|n"
    r"|mittelwert|durchschnitt|moyenne|promedio|media)[.:]?",
    re.IGNORECASE,
)
_COLUMNS = 20  # that are looked at
_MOST_CELLS = 2_000_000  # in a larger table, only the last rows may be totals
_SMALL_CELLS = 100_000
_LEAST_TELLING = 20  # a smaller whole number may be a sum by chance
_NESTED = 20  # subtotals that a total may span, unless it spans the table


def totals_at_end(table: pl.DataFrame) -> int:
    """How many last rows sum the others up: a total, or a block such as Sum, Mean, Min and Max."""
    last = table.tail(min(_NESTED, table.height - 2))
    labels = [next(filter(None, row)) for row in last.reverse().iter_rows()]
    block = len([*takewhile(_STATISTIC.fullmatch, labels)])
    for parsed in filter(None, map(parse_numbers, table[:, :_COLUMNS] if block else ())):
        for values in parsed.readings.values():
            above, below = np.split(values.cast(pl.Float64).to_numpy(), [-block])
            above = above[~np.isnan(above)]
            if len(set(above[:1000])) > 2 and np.isclose(below, above.mean(), 1e-3, 0).any():
                return block
    return int(bool(labels) and _ends_in_total(table))


def _ends_in_total(table: pl.DataFrame) -> bool:
    """A last row with two signs of three: it says "total", it adds up, and it has gaps where no other has.

    In a small table, one whose numbers all add up needs no other sign.
    """
    cells = {name: cell for name, cell in table.row(-1, named=True).items() if cell is not None}
    name, first = next(iter(cells.items()))
    labelled = bool(_LAST.fullmatch(first)) and (table[name] == first).sum() == 1
    gaps = any(column.null_count() == 1 and column[-1] is None for column in table)
    if not (labelled or gaps or 5 < table.height <= _SMALL_CELLS // table.width):
        return False
    (adds,), (filled,), (telling,) = _sums(
        table[[name for name in cells if name != "label"]], np.array([len(table) - 1])
    )
    if labelled:
        return bool(adds or (gaps and filled))
    bare = gaps and table.to_series(0)[-1] is None and adds == min(len(cells), _COLUMNS)
    return len(table) > 5 and bool(bare or (telling and adds == filled > 1))


def totals_in(table: pl.DataFrame) -> list[int]:
    """The rows that add up a run of rows above or below them, and that say so or hold only numbers."""
    if not 5 < table.height <= _MOST_CELLS // max(table.width, 1):
        return []
    front = table[:, :_COLUMNS]
    has_gap = pl.any_horizontal(pl.all().is_null() & (2 * pl.all().null_count() < pl.len()))
    gaps, named = front.select(has_gap).to_series().to_numpy(), np.zeros(table.height, bool)
    for column in front:
        says = column.str.contains(rf"(?i)^{_SUM}([ :].{{0,50}})?$|^.{{1,50}} {_SUM}:?$").fill_null(False)
        if says.any():  # in a tidy table, a Total beside each Male and Female is data: it recurs, with no gap
            named |= says.to_numpy() & (gaps | column.is_unique().to_numpy())
    bare = np.flatnonzero(gaps & front.to_series().is_null().to_numpy())
    worded = front[bare].select(pl.any_horizontal(pl.all().str.contains(r"\pL{4}").fill_null(False)))
    rows = np.union1d(np.flatnonzero(named), bare[~worded.to_series().to_numpy()])
    if not 0 < 3 * len(rows) <= table.height:
        return []
    adds, filled, telling = _sums(front, rows)
    sure = (telling > 0) & ((named & gaps)[rows] | (adds == filled))
    # If most add up, so does the subtotal of a single row. If few do, one without a name does so by chance.
    return rows[sure | (named & gaps)[rows] if 2 * sure.sum() > len(rows) else sure & named[rows]].tolist()


def _sums(table: pl.DataFrame, rows: np.ndarray) -> np.ndarray:
    """For each of these rows: how many cells are sums, how many numbers, and how many sums are no chance."""
    counts = np.zeros((3, len(rows)), int)
    for cells in table[:, :_COLUMNS]:
        if cells[rows].count() and (parsed := parse_numbers(cells)):
            readings = (values.cast(pl.Float64).to_numpy() for values in parsed.readings.values())
            adds, own = np.any([_add_up(values, rows) for values in readings], axis=0), parsed.values[rows]
            telling = ((own.abs() >= _LEAST_TELLING) | (own != own.floor())).fill_null(False)
            counts += [adds, own.is_not_null().to_numpy(), adds & telling.to_numpy()]
    return counts


def _add_up(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether each of these rows sums the others as far as an end of the table, or as a near such row."""
    others = np.nan_to_num(values)
    others[rows] = 0
    sums, counts = (np.r_[0, part.cumsum()[np.r_[rows, -1]]] for part in (others, others != 0))
    here = np.arange(1, len(rows) + 1)[:, None]
    there = np.clip(here + np.r_[-len(sums), -_NESTED:0, 1, len(sums)], 0, len(sums) - 1)
    spanned = (sums[here] - sums[there]) * np.sign(here - there)
    close = np.isclose(spanned, values[rows, None], rtol=1e-3, atol=0)
    return (close & (abs(counts[here] - counts[there]) > 1)).any(axis=1)
