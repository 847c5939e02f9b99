"""The keys under which labels are stored. A digest made here must never change between releases."""

from collections.abc import Iterable

import numpy as np
import polars as pl
import xxhash

from starlace.workspace.store.journal import Keying

_MISSING = np.uint64(2**64 - 1)
_EXACT = 2**53  # whole numbers below this are the same as floats


def row_keys(rows: pl.DataFrame, keying: Keying) -> pl.Series:
    """Each row's key. `rows` holds the keying's columns, in its order."""
    if keying.by == "id":
        return as_text(rows.to_series()).alias("key")
    words = np.empty((rows.height, rows.width), "<u8")
    for position, column in enumerate(rows):
        words[:, position] = np.where(column.is_null().to_numpy(), _MISSING, _words(column))
    data, size = words.tobytes(), 8 * rows.width
    digests = [xxhash.xxh3_128_hexdigest(data[at : at + size]) for at in range(0, len(data), size)]
    return pl.Series("key", digests, pl.String)


def as_text(values: pl.Series) -> pl.Series:
    """Ids or labels as text, so that 7, 7.0 and " 7" are all "7". Empty text is missing."""
    text = values.cast(pl.String).str.strip_chars()
    if values.dtype.is_float():
        text = text.str.strip_suffix(".0").replace("NaN", None)
    return text.replace("", None)


def _words(column: pl.Series) -> np.ndarray:
    """Eight bytes a value. A whole number gives the same ones as an integer, as a float and as text."""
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
    whole = text.cast(pl.Int64, strict=False)
    is_whole = whole.cast(pl.String).eq_missing(text).to_numpy()
    return np.where(is_whole, _words(whole), _digests(text.fill_null("").cast(pl.Binary).to_list()))


def _digests(pieces: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, pieces), np.uint64)
