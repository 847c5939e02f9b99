"""Which kind a column is, and why."""

import re
from typing import NamedTuple

import polars as pl

from starlace.tables import limits
from starlace.tables.frames import as_text
from starlace.tables.kinds import Kind
from starlace.tables.text import UNSPACED, Parsed, counted, is_missing, sample
from starlace.tables.values.categories import are_booleans
from starlace.tables.values.dates import dates_from_numbers, parse_dates
from starlace.tables.values.numbers import are_codes, parse_numbers
from starlace.tables.values.vectors import are_vectors

# By the last word of a column's name.
_ID_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "pk",
    "sku",
    "isbn",
    "ssn",
    "iban",
    "zip",
    "zipcode",
    "postcode",
    "phone",
}
_ID_WORDS_IF_UNIQUE = {"no", "nr", "number", "code", "idx", "account", "node", "row"}
_NAME_WORDS = {"name", "surname", "email", "address", "url"}
_TEXT_WORDS = {"text", "title", "description", "comment", "comments", "note", "notes", "message", "review"}
_TEXT_WORDS |= {"summary", "subject", "body", "memo", "query", "tags"}
_WORDS_OF_TEXT = 4  # an average from here up is prose; below it, names
_FEW = 20
_SHEET_DAYS = (29_221, 54_789)  # 1980 to 2050

NAMES = "names or codes, mostly different"


class Verdict(NamedTuple):
    kind: Kind
    reason: str
    parsed: Parsed | None = None  # kept, so that text is parsed once


def infer(column: pl.Series, first: bool) -> Verdict:
    """Judge a simplified column. `first` says that it is the first of several, where row numbers are put."""
    if column.dtype.is_nested():
        return Verdict(Kind.VECTOR, "lists of numbers") if are_vectors(column) else _of_words(as_text(column))
    if column.dtype == pl.Boolean:
        return Verdict(Kind.CATEGORY, "yes or no")
    if column.dtype == pl.Datetime:
        return Verdict(Kind.DATE, "dates")
    if column.dtype != pl.String:
        return _of_numbers(column, None, first)
    if not column.count():
        return Verdict(Kind.CATEGORY, "empty")
    if are_codes(column):
        return _of_codes(column, "digits kept as typed")
    if (numbers := parse_numbers(column)) and _fits(column, numbers.values):
        return _of_numbers(numbers.values, numbers, first)
    if (dates := parse_dates(column)) and _fits(column, dates.values):
        return Verdict(Kind.DATE, "dates", dates)
    if are_booleans(column):
        return Verdict(Kind.CATEGORY, "yes or no")
    if are_vectors(column):
        return Verdict(Kind.VECTOR, "lists of numbers")
    verdict = _of_words(column)
    return verdict._replace(reason="mixed units or spellings of numbers") if numbers else verdict


def _fits(cells: pl.Series, values: pl.Series) -> bool:
    """Whether the cells that were not read are few enough to be slips."""
    if values.null_count() == cells.null_count():
        return True
    unread = cells.filter(values.is_null() & cells.is_not_null())
    strays, read = unread.filter(~is_missing(unread)), values.count()
    if strays.is_empty():
        return read > 0
    # Where few values recur, as in 1, 2, 3, "4 or more", a word that recurs is one of them.
    is_level = strays.n_unique() < len(strays) and values.n_unique() <= 10 and read > _FEW
    return not is_level and (len(strays) <= read / 9 or (len(strays) == 1 and read >= 4))


def _words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def _of_numbers(values: pl.Series, parsed: Parsed | None, first: bool) -> Verdict:
    number = Verdict(
        Kind.NUMBER, f"numbers in {parsed.unit}" if parsed and parsed.unit else "numbers", parsed
    )
    words = _words_of(values.name)
    hinted = words[-1] in _ID_WORDS_IF_UNIQUE or words[-1].endswith("id") or words in (["index"], ["unnamed"])
    if not (first or hinted or words[-1] in _ID_WORDS or "date" in words):
        return number
    whole = values.drop_nulls().drop_nans()
    if whole.is_empty():
        return number
    if "date" in words and whole.is_between(*_SHEET_DAYS).all():
        return Verdict(Kind.DATE, "a spreadsheet's day numbers", parsed)
    if whole.dtype.is_float() and not (whole == whole.floor()).all():
        return number
    if words[-1] in _ID_WORDS:
        return _of_codes(whole, "named as an id")
    if (
        "date" in words
        and whole.is_between(19000101, 21001231).all()
        and dates_from_numbers(whole).is_not_null().all()
    ):
        return Verdict(Kind.DATE, "dates such as 20240131", parsed)
    if hinted and len(whole) >= 5 and whole.is_unique().all():
        return Verdict(Kind.ID, "named as an id, and all different")
    if first and len(whole) >= _FEW and whole[0] in (0, 1) and (whole.diff() == 1).all():
        return Verdict(Kind.ID, "row numbers")
    return number


def _of_codes(codes: pl.Series, reason: str) -> Verdict:
    """Codes that rows share, such as a shop's, are categories."""
    distinct = codes.drop_nulls().n_unique()
    if 2 * distinct > codes.count() or distinct > limits.CATEGORIES:
        return Verdict(Kind.ID, reason)
    return Verdict(Kind.CATEGORY, f"{reason}, {counted(distinct, 'value')}")


def _of_words(cells: pl.Series) -> Verdict:
    filled, distinct = cells.count(), cells.drop_nulls().n_unique()
    last = _words_of(cells.name)[-1]
    if last in _ID_WORDS:
        return _of_codes(cells, "named as an id")
    some = sample(cells).str.head(1000)
    words = some.str.count_matches(rf"[{UNSPACED}]{{2}}|[^\s{UNSPACED}]+").sum() / max(len(some), 1)
    prose = (words >= _WORDS_OF_TEXT and last not in _NAME_WORDS) or (words >= 1.5 and last in _TEXT_WORDS)
    all_different = distinct == filled and (filled >= 8 or prose or last in _NAME_WORDS)
    varied = all_different or (2 * distinct > filled and distinct > _FEW) or distinct > limits.CATEGORIES
    if prose and (varied or distinct > 10 * _FEW):
        return Verdict(Kind.TEXT, f"about {words:.0f} words a cell")
    return Verdict(Kind.ID, NAMES) if varied else Verdict(Kind.CATEGORY, counted(distinct, "value"))
