"""Turning a column into the type of its kind, and settling spellings that read two ways."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables.columns import counted, quoted
from starlace.tables.frames import as_text
from starlace.tables.kinds import Kind
from starlace.tables.text import Parsed, is_missing
from starlace.tables.values.categories import Case, are_booleans, case_of, merge_spellings, parse_booleans
from starlace.tables.values.dates import dates_from_numbers, parse_dates
from starlace.tables.values.numbers import parse_durations, parse_numbers
from starlace.tables.values.vectors import as_vectors

Entry = Mapping[str, Any]  # what a schema holds for one column


class Conventions(NamedTuple):
    """What is known of how a file spells numbers, or of how it spells dates."""

    given: str | None  # by the user
    shown: frozenset[str]  # by the columns that can be read only one way
    separator: str | None = None
    lenient: bool = False  # whether a column without one readable cell is missing, instead of refused


class Converted(NamedTuple):
    values: pl.Series
    entry: dict[str, Any]
    notes: list[str]


def parse(column: pl.Series, kind: Kind) -> Parsed | None:
    """Parse text that is known to be numbers or dates. Dates may be spelled as numbers."""
    if column.dtype != pl.String or kind not in (Kind.NUMBER, Kind.DATE):
        return None
    if kind == Kind.NUMBER:
        return parse_durations(column) or parse_numbers(column, insist=True)
    dates = parse_dates(column, insist=True)
    return dates if dates and dates.values.count() else parse_numbers(column, insist=True)


def convert(
    column: pl.Series,
    kind: Kind,
    parsed: Parsed | None,
    earlier: Entry,
    conventions: Conventions,
    exact: bool,
) -> Converted:
    """Convert a simplified column. `earlier` is its entry in the first table's schema, if there is one."""
    if kind in (Kind.NUMBER, Kind.DATE):
        return _to_values(column, kind, parsed, earlier, conventions)
    if kind == Kind.CATEGORY:
        return _to_categories(column, earlier, exact)
    if kind == Kind.VECTOR:
        vectors = as_vectors(column, earlier.get("width"))
        return Converted(vectors, {"width": vectors.dtype.size}, [])  # type: ignore[attr-defined]
    return Converted(as_text(column), {}, [])


def _to_values(
    column: pl.Series, kind: Kind, parsed: Parsed | None, earlier: Entry, conventions: Conventions
) -> Converted:
    name, values = quoted(column.name), column
    entry: dict[str, Any] = {}
    if parsed:
        convention = _settle(name, parsed, earlier.get("convention"), conventions)
        values = parsed.readings.get(convention or "", parsed.values)
        entry = {"convention": convention, "unit": parsed.unit}
        if parsed.unit and earlier.get("unit") not in (None, "", parsed.unit):
            raise InputError(f"Column {name} is in {parsed.unit}, but was in {earlier['unit']}. Convert it.")
    if values.dtype.is_nested() or (kind == Kind.NUMBER and values.dtype == pl.Datetime):
        raise InputError(f"Column {name} holds {values.dtype} values, so it cannot be taken as a {kind}.")
    notes = []
    if values.dtype == pl.Float64 and np.isfinite(values.to_numpy()).sum() < values.count():
        if infinite := int(values.is_infinite().sum()):
            notes.append(f"Column {name}: {counted(infinite, 'infinite value')} taken as missing.")
        values = values.clone().scatter((~values.is_finite()).arg_true(), None)
    if kind == Kind.DATE and values.dtype != pl.Datetime:
        values = dates_from_numbers(values)
    if kind == Kind.NUMBER:
        entry["whole"] = values.dtype != pl.Float64 and earlier.get("whole", True)
        values = values.cast(pl.Int64 if entry["whole"] else pl.Float64)
    return Converted(
        values, entry, notes + (_unread(column, values, kind, conventions.lenient) if parsed else [])
    )


def _settle(name: str, parsed: Parsed, earlier: str | None, conventions: Conventions) -> str | None:
    """Choose by the user's word, the column itself, and then the other columns and the first table."""
    of_dates = "day" in parsed.readings
    choices = {"day", "month"} if of_dates else {".", ","}
    for convention in (conventions.given, parsed.shown):
        if convention in choices:
            return convention
    shown = conventions.shown & choices
    if earlier in choices and (earlier in shown or not shown):
        return earlier
    if len(shown) == 1 and earlier not in choices and not parsed.mixed:
        return next(iter(shown))
    if parsed.doubtful is None:
        return None
    if of_dates:
        raise InputError(
            f"Column {name}: day and month cannot be told apart in {quoted(parsed.doubtful)}. "
            "Say which comes first (--day-first or --month-first; day_first= in Python)."
        )
    # 1.234 is a fraction except in a file with semicolons. 1,234 is a thousand only in a file with commas.
    usual = conventions.separator == "," if "," in parsed.doubtful else conventions.separator != ";"
    if usual and "," not in shown and not parsed.mixed:
        return "."
    raise InputError(
        f"Column {name}: {quoted(parsed.doubtful)} could have a decimal mark or a thousands separator. "
        "Say which the decimal mark is (--decimal . or --decimal ,; decimal= in Python)."
    )


def _unread(cells: pl.Series, values: pl.Series, what: str, lenient: bool) -> list[str]:
    """Tell of the filled cells that became missing, and refuse numbers or dates if none could be read."""
    if values.null_count() == cells.null_count():
        return []
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    strays = rows.filter(~is_missing(cells.gather(rows)))
    row = (strays if len(strays) else rows)[0]
    example = f"{quoted(cells[row])} in row {row + 1:,}"
    if len(strays) and not values.count() and not lenient:
        raise InputError(
            f"Column {quoted(cells.name)}: {example} is not a {what}. Correct it, or change the kind."
        )
    gaps = counted(len(rows), "cell")
    return [f"Column {quoted(cells.name)}: {gaps} without a {what} taken as missing, such as {example}."]


def _to_categories(column: pl.Series, earlier: Entry, exact: bool) -> Converted:
    if column.dtype == pl.Boolean and "values" not in earlier:
        return Converted(column, {"boolean": True}, [])
    cells = as_text(column)
    if earlier.get("boolean") or (not earlier and not exact and are_booleans(cells)):
        values = parse_booleans(cells)
        return Converted(values, {"boolean": True}, _unread(cells, values, "yes or no", lenient=True))
    exact = earlier.get("exact", exact)
    # A schema of version 1 has no `case`, and its later rows are merged as its first ones were.
    case = earlier.get("case", Case.IGNORED) if earlier else case_of(cells)
    values, spellings, notes = merge_spellings(cells, earlier.get("values", ()), exact, Case(case))
    return Converted(values, {"values": spellings, "exact": exact, "case": str(case)}, notes)
