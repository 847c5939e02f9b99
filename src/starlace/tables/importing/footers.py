"""Rows below a table that are no part of it: totals, remarks and row counts."""

import re

import polars as pl

from starlace.tables.text import quoted
from starlace.tables.values.numbers import parse_numbers

_MOST_ROWS = 10
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean|合计|合計|总计|итого):?",
    re.IGNORECASE,
)
_REMARK = r"(?i)^(```|[#*] |// |©|\(?\d+ (rows?|records?)\b|end of )|\pL: |^(\S+ ){3}"


def without_footer(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The table, and a note for each row taken off its end."""
    notes: list[str] = []
    while len(table) > 2 and len(notes) < _MOST_ROWS:
        cells = {name: cell for name, cell in table.row(-1, named=True).items() if cell is not None}
        if not (_is_remark(table, cells) or _is_total(table, cells)):
            break
        notes.append(f"Skipped a line below the table, with {quoted(next(iter(cells.values())))}.")
        table = table.head(-1)
    return table, notes


def _is_remark(table: pl.DataFrame, cells: dict[str, str]) -> bool:
    """A lone cell that reads as a remark, unlike those above it, beside columns that are seldom empty."""
    first = table.to_series(0)
    if list(cells) != [first.name] or not first.tail(1).str.contains(_REMARK).item():
        return False
    if table.width == 1:
        return first[-1] == "```"
    body = table.filter(pl.any_horizontal(pl.nth(range(1, table.width)).is_not_null()))
    return len(table) - len(body) <= _MOST_ROWS and not body.to_series(0).str.contains(_REMARK).any()


def _is_total(table: pl.DataFrame, cells: dict[str, str]) -> bool:
    """A row with two signs of three: it says "total", it adds up, and it has gaps where no other has."""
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
