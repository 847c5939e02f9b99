"""Where the table lies in a grid of text: below any title, with or without a header."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from starlace.errors import InputError
from starlace.tables.columns import counted, quoted
from starlace.tables.importing.cells import Cells
from starlace.tables.importing.footers import without_footer
from starlace.tables.text import MISSING, distinct_names
from starlace.tables.values.numbers import is_unit

Row = tuple[str | None, ...]

_HEAD_ROWS = 100
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(\d{{4}}-\d\d$|\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}(\b|T)|(\d\d?[ -])?{_MONTH}[ -]\d\d?)", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+−(]?[$€£¥₹]? ?-?[.,]?\d[\d.,' ]*([eE][-+]?\d+)? ?[%$€£)]?")
_RULE = re.compile(r"-|[-=+: ]{3,}")
_COMMENT = re.compile(r"[#%](\s|$)|##|%%|//|```")
_USUAL_NAMES = {"id", "name", "label", "class", "source", "target", "from", "to", "src", "dst", "text", "key"}


class Layout(NamedTuple):
    header: int | None  # the row of column names
    start: int  # the first row of data
    notes: tuple[str, ...]
    stated: bool = False  # the user says that there is a header, so every row below it is data


def looks_like_value(cell: str) -> str | None:
    """Whether a cell is a "date" or a "number", roughly: enough to tell data from column names."""
    return "date" if _DATE.match(cell) else "number" if _NUMBER.fullmatch(cell) else None


def find_layout(origin: str, grid: pl.DataFrame, header: bool | None) -> Layout:
    """Find the header and the first row of data. `header` says whether there is one, if the user knows."""
    places = filled_rows(grid).arg_true().head(_HEAD_ROWS).to_list()
    if not places:
        raise InputError(f"{origin} is empty.")
    rows = grid[places].rows()
    values = _value_columns(rows)
    top = _top_row(rows, places, values, bool(header))
    titles = [row for row in rows[:top] if not _is_comment(row)]
    notes = (
        [f"Skipped {counted(top, 'line')} above the table, from {quoted(_cells(rows[0])[0])}."] if top else []
    )
    if header is None and _is_data(rows[top:], values, grid.slice(places[top] + 1)):
        if titles:
            raise InputError(
                f"{origin}: {quoted(_cells(titles[-1])[0])} has fewer cells than the rows below it, and no "
                "header follows. Name every column, or give --separator, or --no-header if it is a title."
            )
        notes.append("The first row looks like data, so the columns are named by position (see --header).")
        header = False
    if header is False:
        return Layout(None, places[top], tuple(notes))
    last = top
    while (
        not header
        and last + 2 < len(rows)
        and _is_below_header(rows[last + 1], rows[top], values, last > top)
    ):
        last += 1
    if last > top:
        lines = "a line" if last == top + 1 else counted(last - top, "line")
        notes.append(f"Skipped {lines} below the header, with {quoted(_cells(rows[top + 1])[0])}.")
    return Layout(places[top], places[last] + 1, tuple(notes), bool(header))


def table_in(grid: pl.DataFrame, layout: Layout) -> tuple[Cells, pl.Series]:
    """The named columns, less blank rows, repeats of the header and the footer; and each row's place."""
    names: Row = (None,) * grid.width if layout.header is None else grid.row(layout.header)
    body, notes = grid.slice(layout.start), list(layout.notes)
    wanted = filled_rows(body)
    if len(_cells(names)) > 1 and not layout.stated:
        same = [pl.nth(place).eq_missing(name) for place, name in enumerate(names[:20])]
        if repeats := (again := body.select(pl.all_horizontal(same)).to_series()).sum():
            wanted &= ~again
            notes.append(f"Skipped {counted(int(repeats), 'repeat')} of the header.")
    body, places = body if wanted.all() else body.filter(wanted), wanted.arg_true() + layout.start
    kept = [(name, cells) for name, cells in zip(names, body, strict=True) if name or cells.count()]
    given = [name and " ".join(name.split()) for name, _ in kept]
    final = distinct_names(given)
    if renamed := [(old, new) for old, new in zip(given, final, strict=True) if old and old != new]:
        notes.append(
            f"Repeated column names are numbered: {quoted(renamed[0][0])} is also {renamed[0][1]!r}."
        )
    body = pl.DataFrame({new: cells for new, (_, cells) in zip(final, kept, strict=True)})
    body, places, footer = (body, places, []) if layout.stated else without_footer(body, places)
    return Cells(body, (*notes, *footer), named=layout.header is not None), places


def filled_rows(grid: pl.DataFrame) -> pl.Series:
    return grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series()


def _cells(row: Row) -> list[str]:
    return [cell for cell in row if cell is not None]


def _is_word(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in MISSING and not looks_like_value(cell)


def _is_comment(row: Row) -> bool:
    """A column may be named "#" or "% done", so such a row is a comment only if it is not full."""
    first = _cells(row)[0]
    return (first[0] in "#%" and len(_cells(row)) == 1 < len(row)) or bool(_COMMENT.match(first))


def _value_columns(rows: list[Row]) -> dict[int, str]:
    """The columns that hold numbers or dates, judged by the lower rows, which no title reaches."""
    found = {}
    for place, column in enumerate(zip(*rows[len(rows) // 2 :][-20:], strict=True)):
        looks = Counter(looks_like_value(cell) for cell in _cells(column) if cell.lower() not in MISSING)
        for look, count in looks.most_common(1):
            if look and count > 0.6 * looks.total():
                found[place] = look
    return found


def _top_row(rows: list[Row], places: list[int], values: dict[int, str], stated: bool) -> int:
    """The first row of the table itself, be it a header or data."""
    lower = rows[len(rows) // 2 :]
    typical = sorted(len(_cells(row)) for row in lower)[len(lower) // 2]
    left = min(next(place for place, cell in enumerate(row) if cell) for row in lower)

    def is_names(row: Row) -> bool:
        words = sum(_is_word(row[place]) for place in values)
        return 2 * words > len(values) and len(_cells(row)) >= typical

    def is_title(at: int) -> bool:
        row, cells = rows[at], _cells(rows[at])
        if _is_comment(row) and not (is_names(row) and not any(map(is_names, rows[at + 1 : at + 10]))):
            return cells[0] not in ("#", "%") or len(cells) != typical or bool(values)
        if row[left] is None and len(cells) == typical - 1:
            return False  # pandas leaves its index column unnamed
        few = 2 * len(cells) <= typical and (len(cells) == 1 or not stated)
        return few and not all(map(looks_like_value, cells))

    top = next((at for at in range(len(rows)) if not is_title(at)), 0)
    # Details such as "Exported:, 2024-01-31" and rows of group names fill more cells than a title. They give
    # way to a row that has words above the numbers, and that is fuller or is set off from them.
    if (stated or _has_usual_name(rows[top])) and len(_cells(rows[top])) >= typical - 1:
        return top
    for at in range(top + 1, min(len(rows) - 1, top + 30)):
        above = [_cells(row) for row in rows[top:at]]
        fuller = all(len(set(cells)) < len(set(_cells(rows[at]))) or cells[0][-1] == ":" for cells in above)
        set_off = places[at] > places[at - 1] + 1 and (typical == 1 or not is_names(rows[top]))
        if is_names(rows[at]) and (fuller or set_off):
            return at
    return top


def _has_usual_name(row: Row) -> bool:
    return any(cell.lower() in _USUAL_NAMES for cell in _cells(row))


def _is_data(rows: list[Row], values: dict[int, str], body: pl.DataFrame) -> bool:
    """Whether the first of these rows is like the others, and so no header."""
    first, cells = rows[0], _cells(rows[0])
    if _has_usual_name(first):
        return False
    if values:
        above = {place: cell for place in values if (cell := first[place]) and cell.lower() not in MISSING}
        alike = all(looks_like_value(cell) == values[place] for place, cell in above.items())
        return bool(above) and alike and not _are_numbered_names(rows, above)
    # All text: the row is data if its cells come up again below, or are built like the codes below them.
    again = pl.all().is_in(cells)
    others = body.filter(~pl.all_horizontal(pl.nth(n).eq_missing(cell) for n, cell in enumerate(first[:20])))
    recurring = {
        cell for column in others.select(pl.all().filter(again).unique().implode()).row(0) for cell in column
    }
    coded = {cell for place, cell in enumerate(first) if cell and _is_like_codes(cell, rows[1:], place)}
    return 2 * len(recurring | coded) >= len(cells)


def _are_numbered_names(rows: list[Row], above: dict[int, str]) -> bool:
    """Columns named for years, such as 2021, 2022 or 1990, 2000; or 0, 1, 2 as pandas names them."""
    if len(above) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in above.values()):
        return False
    numbers = [int(cell) for cell in above.values()]
    steps = {after - before for before, after in pairwise(numbers)}
    if steps != {1} and not (steps <= {5, 10} and 1900 < numbers[0] < 2100):
        return False
    below = [[row[place] or "0" for row in rows[1:]] for place in above]
    if 1900 < numbers[0] < 2100:
        return not all(cell.isdecimal() and len(cell) == 4 for cell in below[0])
    fractions = all(any(not cell.isdecimal() for cell in column) for column in below)
    return numbers[0] <= 1 and (len(numbers) > 5 or fractions or rows[0][0] is None)


def _is_like_codes(cell: str, rows: list[Row], place: int) -> bool:
    shape = re.sub(r"\d+", "0", cell)
    alike = sum(re.sub(r"\d+", "0", row[place] or "") == shape for row in rows)
    return "0" in shape and alike > 0.8 * len(rows)


def _is_below_header(row: Row, names: Row, values: dict[int, str], goes_on: bool) -> bool:
    """A further header, as a survey's questions are, has words in place of all numbers and dates."""
    words = [
        str(cell) for place in values if _is_word(cell := row[place]) and not re.match(r"\W*\d", str(cell))
    ]
    if goes_on and words and len(words) == sum(row[place] is not None for place in values):
        return True
    return (len(words) == len(values) > 2 and len(set(words)) > 1) or _is_units(row, names, values)


def _is_units(row: Row, names: Row, values: dict[int, str]) -> bool:
    """A rule of dashes, or a row such as ",,kg,$", with no value, and nothing in the text columns."""
    cells = {place: cell for place, cell in enumerate(row) if cell}
    if all(map(_RULE.fullmatch, cells.values())) and len("".join(cells.values())) > 2:
        return True
    words = {place: cell for place, cell in cells.items() if cell != "-"}
    if any(
        looks_like_value(cell) or (names[place] or "").lower() in _USUAL_NAMES
        for place, cell in words.items()
    ):
        return False
    if not words:
        return len(cells) < len(_cells(names)) and cells.keys() <= values.keys()
    if all(cell[0] + cell[-1] in ("()", "[]") for cell in words.values()):
        return bool(values)
    units = [cell for cell in words.values() if _is_word(cell)]
    return words.keys() <= values.keys() and (len(set(units)) > 2 or any(map(is_unit, units)))
