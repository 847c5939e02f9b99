"""Which kind a column is, and why."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace.tables import limits
from starlace.tables.columns import TIME_WORDS, counted, words_of
from starlace.tables.frames import as_text
from starlace.tables.kinds import Kind
from starlace.tables.text import UNSPACED, Parsed, is_missing, sample
from starlace.tables.values.categories import are_booleans
from starlace.tables.values.dates import STAMPS, dates_from_numbers, parse_dates
from starlace.tables.values.numbers import are_codes, parse_durations, parse_numbers
from starlace.tables.values.vectors import are_vectors

# A whole word of a name that says id is enough. Any other word needs the values to bear it out.
_ID_WORDS = {"id", "uuid", "guid"}
_RUN_TOGETHER = re.compile(
    r"(user|customer|client|member|account|order|item|product|movie|node|row|record|session|patient)id"
)
_CODE_WORDS = {"key", "pk", "sku", "isbn", "ssn", "iban", "zip", "zipcode", "postcode", "phone"}
_CODE_WORDS |= {"plz", "tel", "telephone", "fax", "msisdn", "imei", "ean", "gtin", "upc", "barcode"}
_SERIAL_WORDS = {"no", "nr", "number", "code", "idx", "index", "unnamed", "account", "node", "row"}
_NAME_WORDS = {"name", "surname", "email", "address", "url"}
_TEXT_WORDS = {"text", "title", "description", "comment", "comments", "note", "notes", "message", "review"}
_TEXT_WORDS |= {"summary", "subject", "body", "memo", "query", "tags"}
_DURATION_WORDS = {"duration", "elapsed", "length", "runtime", "wait", "talk", "hold", "spent", "pace", "lap"}
_DURATION_WORDS |= {"dauer", "durée", "duración", "durata"}
_WORDS_OF_TEXT = 4  # an average from here up is prose; below it, names
_FEW = 20
_SHEET_DAYS = (29_221, 54_789)  # 1980 to 2050

NAMES = "names or codes, mostly different"


class Verdict(NamedTuple):
    kind: Kind
    reason: str
    parsed: Parsed | None = None  # kept, so that text is parsed once


def infer(column: pl.Series, first: bool, guess: bool) -> Verdict:
    """Judge a simplified column.

    `first` says that it is the first of several, where row numbers are put. Without `guess`, whole numbers
    are numbers unless their name says id, or they count the rows under a name that says so.
    """
    if column.dtype.is_nested():
        return Verdict(Kind.VECTOR, "lists of numbers") if are_vectors(column) else _of_words(as_text(column))
    if column.dtype == pl.Boolean:
        return Verdict(Kind.CATEGORY, "yes or no")
    if column.dtype == pl.Datetime:
        return Verdict(Kind.DATE, "dates")
    if column.dtype != pl.String:
        return _of_numbers(column, None, first, guess)
    if not column.count():
        return Verdict(Kind.CATEGORY, "empty")
    if are_codes(column):
        return _of_codes(column, "digits kept as typed")
    if (numbers := parse_numbers(column)) and _fits(column, numbers.values):
        return _of_numbers(numbers.values, numbers, first, guess)
    if (dates := parse_dates(column)) and _fits(column, dates.values):
        return Verdict(Kind.DATE, "dates", dates)
    if (
        (lengths := parse_durations(column))
        and _fits(column, lengths.values)
        and _lasts(column, lengths.values)
    ):
        return Verdict(Kind.NUMBER, "durations, with 2:03 as 123", lengths)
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


def _lasts(cells: pl.Series, values: pl.Series) -> bool:
    """Whether cells such as 0:04:05 are lengths of time, by their name or by being no times of day."""
    if _DURATION_WORDS.intersection(words := words_of(cells.name)) or cells.str.contains("day").any():
        return True
    hours = cells.filter(values.is_not_null()).str.extract(r"^(\d+)").cast(pl.Float64).to_numpy()
    early = (hours == 0).mean() > 0.5 and values.n_unique() > _FEW and not set(words) <= TIME_WORDS
    return bool(early or (hours > 24).any())


def may_name_rows(name: str) -> bool:
    """Whether a column of whole numbers under this name could be what links call the rows by."""
    return not (_CODE_WORDS | _SERIAL_WORDS).isdisjoint(words_of(name)[-1:])


def _says_serial(word: str) -> bool:
    return word in _SERIAL_WORDS or word.endswith(("nr", "nummer"))  # German runs its words together


def says_id(words: list[str]) -> bool:
    return any(word in _ID_WORDS or _RUN_TOGETHER.fullmatch(word) for word in words[:1] + words[-1:])


def _of_numbers(values: pl.Series, parsed: Parsed | None, first: bool, guess: bool) -> Verdict:
    number = Verdict(
        Kind.NUMBER, f"numbers in {parsed.unit}" if parsed and parsed.unit else "numbers", parsed
    )
    words = words_of(values.name) or [""]
    first, dated = guess and first, guess and "date" in words
    coded, serial = guess and words[-1] in _CODE_WORDS, _says_serial(words[-1])
    if guess and not says_id(words) and _are_stamps(values):
        return Verdict(Kind.DATE, "times such as 20240131093000", parsed)
    if not (first or dated or coded or serial or says_id(words)):
        return number
    whole = values.drop_nulls().drop_nans()
    if whole.is_empty():
        return number
    if dated and whole.is_between(*_SHEET_DAYS).all():
        return Verdict(Kind.DATE, "a spreadsheet's day numbers", parsed)
    if whole.dtype.is_float() and not (whole == whole.floor()).all():
        return number
    if says_id(words):
        return _of_codes(whole, "named as an id")
    if dated and whole.is_between(19000101, 21001231).all() and dates_from_numbers(whole).is_not_null().all():
        return Verdict(Kind.DATE, "dates such as 20240131", parsed)
    steps = whole[0] in (0, 1) and (whole.diff() == 1).all()
    if steps and len(whole) >= (5 if serial else _FEW) and (first or serial):
        return Verdict(Kind.ID, "row numbers")
    if coded and (_of_one_length(whole) or _dealt_out(whole)):
        return _of_codes(whole, "codes")
    if guess and serial and len(whole) >= 5 and whole.is_unique().all():
        return Verdict(Kind.ID, "serial numbers") if _of_one_length(whole) or _dealt_out(whole) else number
    return number


def _are_stamps(values: pl.Series) -> bool:
    some = sample(values)
    return len(some) >= 5 and some.is_between(*STAMPS).all() and not dates_from_numbers(some).has_nulls()


def _of_one_length(whole: pl.Series) -> bool:
    """Whether all have as many digits, as codes do and amounts seldom do. Long ones may lack a first 0."""
    digits = len(f"{whole.to_numpy().max():.0f}")
    full = float((whole >= 10.0 ** (digits - 1)).sum()) / len(whole)
    return bool((whole > 0).all()) and full >= (0.8 if digits >= 5 else 1)


def _dealt_out(whole: pl.Series) -> bool:
    """Whether all differ, in a range so narrow that by chance some would be equal."""
    return bool(np.ptp(whole.to_numpy().astype(float)) < len(whole) ** 2 / 6 and whole.is_unique().all())


def _of_codes(codes: pl.Series, reason: str) -> Verdict:
    """Codes that rows share, such as a shop's, are categories."""
    distinct = codes.drop_nulls().n_unique()
    if 2 * distinct > codes.count() or distinct > limits.CATEGORIES:
        return Verdict(Kind.ID, reason)
    return Verdict(Kind.CATEGORY, f"{reason}, {counted(distinct, 'value')}")


def _of_words(cells: pl.Series) -> Verdict:
    filled, distinct = cells.count(), cells.drop_nulls().n_unique()
    named = words_of(cells.name) or [""]
    last = named[-1]
    if says_id(named):
        return _of_codes(cells, "named as an id")
    some = sample(cells).str.head(1000)
    words = some.str.count_matches(rf"[{UNSPACED}]{{2}}|[^\s{UNSPACED}]+").sum() / max(len(some), 1)
    prose = words >= _WORDS_OF_TEXT or (words >= 1.5 and last in _TEXT_WORDS)
    all_different = distinct == filled and (filled >= 8 or prose or last in _NAME_WORDS | _CODE_WORDS)
    varied = all_different or (2 * distinct > filled and distinct > _FEW) or distinct > limits.CATEGORIES
    if prose and (varied or distinct > 10 * _FEW):
        return Verdict(Kind.TEXT, f"about {words:.0f} words a cell")
    return Verdict(Kind.ID, NAMES) if varied else Verdict(Kind.CATEGORY, counted(distinct, "value"))
