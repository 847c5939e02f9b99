"""Rows that are no part of a table: totals anywhere, and remarks, footnotes and row counts below it."""

import re

import numpy as np
import polars as pl

from starlace.tables.columns import counted, quoted
from starlace.tables.importing.totals import totals_at_end, totals_in

_MOST_ROWS = 100
_HEADING = re.compile(r"((foot ?)?notes?|sources?|legend|remarks?) ?(:|$)", re.IGNORECASE)
_REMARK = re.compile(
    r"(?i)^(```|[#*†]+ |// |©|[(\[]?\w[)\]] |[*†¹²³]+[a-z]|\(?\d+ (rows?|records?)\b|end of |(\S+ ){3})"
    r"|[^\W\d]: "
)


def without_footer(table: pl.DataFrame, places: pl.Series) -> tuple[pl.DataFrame, pl.Series, list[str]]:
    """The table less such rows, the `places` in the file of those that stay, and notes."""
    end = len(table) - _remark_count(table.tail(10 * _MOST_ROWS), places.tail(10 * _MOST_ROWS).to_list())
    end -= _aside_count(table.head(end), places.head(end))
    while end > max(2, len(table) - _MOST_ROWS) and (count := totals_at_end(table.head(end))):
        end -= count
    totals = totals_in(table.head(end))
    notes = [
        f"Skipped {counted(len(rows), 'line')} {what}, from {quoted(next(filter(None, table.row(rows[0]))))}."
        for what, rows in (("of totals", totals), ("below the table", range(end, len(table))))
        if rows
    ]
    kept = np.delete(np.arange(end), totals) if totals else slice(end)
    return table[kept], places[kept], notes


def _aside_count(table: pl.DataFrame, places: pl.Series) -> int:
    """The rows of a narrow block that blank lines set off below a full table, such as a summary."""
    last = table.tail(2 * _MOST_ROWS)
    wide = last.select(2 * pl.sum_horizontal(pl.all().is_not_null()) > last.width).to_series().to_numpy()
    count = int(wide[::-1].argmax()) if wide.any() else 0
    if not 1 < count < last.height / 2 or places[-count] == places[-count - 1] + 1:
        return 0
    return count if wide[:-count].mean() > 0.9 and last.width > 3 else 0


def _remark_count(table: pl.DataFrame, places: list[int]) -> int:
    """Remarks are lone cells, or a mark and its footnote, unlike the cells above them."""
    if table.width == 1:
        return int(table.rows()[-1:] == [("```",)])
    rows, count = table.rows(), 0
    for at in range(len(rows) - 1, max(1, len(rows) - _MOST_ROWS), -1):
        first, second, *others = rows[at]
        if any(others) or (second and (len(first or "") > 4 or not _REMARK.search(second))):
            break
        set_off, follows = places[at] > places[at - 1] + 1, at + count + 1 == len(rows)
        if second:
            starts = set_off and bool(others) and not any(_REMARK.search(row[1] or "") for row in rows[:at])
        elif _HEADING.match(first) and (set_off or first[-1] == ":"):
            starts = True
        else:
            full = [row[0] or "" for row in rows[:at] if any(row[1:])]
            unlike = _REMARK.search(first) and not any(map(_REMARK.search, full)) and 2 * len(full) > at
            starts = bool(unlike) and (set_off or follows)
        count = len(rows) - at if starts else count
    return count
