"""Rows below a table that are no part of it: totals, remarks, footnotes and row counts."""

import re

import polars as pl

from starlace.tables.columns import counted, quoted
from starlace.tables.values.numbers import parse_numbers

_MOST_ROWS = 100
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean|合计|合計|总计|итого):?",
    re.IGNORECASE,
)
_HEADING = re.compile(r"((foot ?)?notes?|sources?|legend|remarks?) ?(:|$)", re.IGNORECASE)
_REMARK = re.compile(
    r"(?i)^(```|[#*†]+ |// |©|[(\[]?\w[)\]] |[*†¹²³]+[a-z]|\(?\d+ (rows?|records?)\b|end of |(\S+ ){3})"
    r"|[^\W\d]: "
)


def without_footer(table: pl.DataFrame, places: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """The table, and notes on what was taken off its end. `places` are the rows' places in the file."""
    end = len(table) - _remark_count(table.tail(10 * _MOST_ROWS), places.tail(10 * _MOST_ROWS).to_list())
    while end > max(2, len(table) - _MOST_ROWS) and _is_total(table.head(end)):
        end -= 1
    if end == len(table):
        return table, []
    first = quoted(next(filter(None, table.row(end))))
    return table.head(end), [f"Skipped {counted(len(table) - end, 'line')} below the table, from {first}."]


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


def _is_total(table: pl.DataFrame) -> bool:
    """A row with two signs of three: it says "total", it adds up, and it has gaps where no other has."""
    cells = {name: cell for name, cell in table.row(-1, named=True).items() if cell is not None}
    name, first = next(iter(cells.items()))
    labelled = bool(_TOTAL.fullmatch(first)) and (table[name] == first).sum() == 1
    gaps = any(column.null_count() == 1 and column[-1] is None for column in table)
    if not (labelled or gaps):
        return False
    columns = [
        parsed for name in list(cells)[:20] if name != "label" and (parsed := parse_numbers(table[name]))
    ]
    numbers = [list(parsed.readings.values()) for parsed in columns if parsed.values[-1] is not None]
    sums = [any(map(_adds_up, readings)) for readings in numbers]
    if labelled:
        return any(sums) or (gaps and bool(numbers))
    return len(table) > 5 and table.to_series(0)[-1] is None and len(sums) == len(cells) and all(sums)


def _adds_up(values: pl.Series) -> bool:
    above = values.head(-1).cast(pl.Float64)
    return (above != 0).sum() > 1 and abs(float(above.sum()) - values[-1]) <= 1e-3 * abs(values[-1])
