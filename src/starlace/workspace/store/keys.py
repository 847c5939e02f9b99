"""The keys under which labels are stored. A digest made here must never change between releases.

So the few spellings known here are fixed, and are not those of the table reader, which may learn more.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
import xxhash

from starlace.workspace.store.journal import By

_MISSING = np.uint64(2**64 - 1)
_EXACT = 2**53  # whole numbers below this are the same as floats
_BLANKS = ["na", "n/a", "nan", "nat", "null", "<na>", "#n/a", "\\n"]
_NUMBER = r"^-?(0|[1-9][0-9]*)([.,][0-9]+)?(e[-+]?[0-9]+)?$"
_MOMENT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[t ]([0-9:]{8}(?:\.[0-9]+)?)(?:z|\+00:?00)?)?$"
_SYNONYMS = (
    {"none": "null"} | dict.fromkeys(["yes", "y", "t"], "true") | dict.fromkeys(["no", "n", "f"], "false")
)


def row_keys(columns: Iterable[pl.Series], by: By) -> pl.Series:
    """Each row's key, from a keying's columns in its order."""
    if by == By.ID:
        return id_text(next(iter(columns))).alias("key")
    encode = {By.CELLS: _of_cells, By.VALUES: _of_values, By.CONTENT: _words}[by]
    words = np.column_stack([encode(column) for column in columns]).astype("<u8", copy=False)
    data, size = words.tobytes(), 8 * words.shape[1]
    digests = [xxhash.xxh3_128_hexdigest(data[at : at + size]) for at in range(0, len(data), size)]
    return pl.Series("key", digests, pl.String)


def id_text(values: pl.Series) -> pl.Series:
    """Ids or labels as text, so that 7, 7.0 and " 7" are all "7". Empty text is missing."""
    text = values.cast(pl.String).str.strip_chars()
    if values.dtype.is_float():
        text = text.str.strip_suffix(".0").replace("NaN", None)
    return text.replace("", None)


def whole_numbers(text: pl.Series) -> pl.Series:
    """The whole numbers that are spelt plainly, and null for the rest, such as 007 and +7."""
    whole = text.cast(pl.Int64, strict=False)
    return whole.set(whole.cast(pl.String).ne_missing(text), None)


def whole_if_all(text: pl.Series) -> pl.Series:
    """Text as whole numbers, if that loses nothing."""
    whole = whole_numbers(text)
    return whole if whole.null_count() == text.null_count() else text


def _of_cells(column: pl.Series, rounded: bool = False) -> np.ndarray:
    """A cell gives the same bytes as the number, date or truth that it plainly spells."""
    if column.dtype != pl.String:
        return _words(_rounded(column) if rounded else column)
    lower = column.str.to_lowercase()
    whole = whole_numbers(column)
    number = lower.set(~lower.str.contains(_NUMBER) | lower.str.contains(r"^-?[0-9]{16,}$"), None)
    number = number.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    moment = lower.set(~lower.str.contains(_MOMENT), None).str.replace(_MOMENT, "$1 $2")
    moment = moment.str.replace(" $", " 00:00:00").str.to_datetime(
        "%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False
    )
    words = np.full(len(column), _MISSING)
    left = ~lower.is_in(_BLANKS).fill_null(True)
    text = lower.zip_with(lower.is_in(["true", "false"]), column)
    for reading in (whole, _rounded(number) if rounded else number, moment, text):
        fits = left & reading.is_not_null()
        words[fits.to_numpy()] = _words(reading.filter(fits))
        left &= ~fits
    return words


def _of_values(column: pl.Series) -> np.ndarray:
    """Blind to what a reader may do to a value: merge spellings, take yes for true, lose a digit."""
    if column.dtype == pl.String:
        folded = column.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_suffix(".")
        column = folded.str.replace(r"^0+([0-9]+)$", "$1").replace(_SYNONYMS)
    return _of_cells(column, rounded=True)


def _rounded(column: pl.Series) -> pl.Series:
    if not column.dtype.is_float():
        return column
    return column.zip_with(column == column.floor(), column.cast(pl.Float32).cast(column.dtype))


def _words(column: pl.Series) -> np.ndarray:
    """Eight bytes a value. A whole number gives the same ones as an integer, as a float and as text."""
    return np.where(column.is_null().to_numpy(), _MISSING, _filled_words(column))


def _filled_words(column: pl.Series) -> np.ndarray:
    if column.dtype.is_temporal():
        return column.dt.epoch("us").fill_null(0).to_numpy().view(np.uint64)
    if column.dtype.is_numeric():
        values = column.fill_null(0).to_numpy()
        bits = (values.astype(np.float64) + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        if column.dtype.is_float():
            return bits
        return np.where(np.abs(values) < _EXACT, bits, values.astype(np.int64).view(np.uint64))
    if column.dtype.is_nested():
        return _digests(vector.tobytes() for vector in column.to_numpy().astype("<f4", copy=False))
    text = column.cast(pl.String)
    whole = whole_numbers(text)
    digests = _digests(text.fill_null("").cast(pl.Binary).to_list())
    return np.where(whole.is_not_null().to_numpy(), _filled_words(whole), digests)


def _digests(pieces: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, pieces), np.uint64)
