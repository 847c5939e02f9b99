"""Which rows the table shows, and in what order."""

import re

import polars as pl

_NUMERIC = re.compile(r"[-0-9.: ]+")
_TERM = re.compile(r'["“]([^"“”]+)["”]|(\S+)')
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
# Unicode does not take these letters apart into a plain one and an accent.
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe", "ς": "σ", "’": "'"}


def find(frame: pl.DataFrame, id: str, search: str) -> pl.Series:
    """The numbers of the rows that hold every word or quoted phrase of `search`, in any columns.

    Letter case and accents do not count. A row whose id is the search comes first, and then those whose
    ids hold it.
    """
    rows = pl.int_range(frame.height, eager=True)
    (wanted,) = _folded(pl.Series([search.strip()]))
    if not wanted:
        return rows
    columns = [_folded(column) if column.dtype == pl.String else column for column in frame]
    for phrase, word in _TERM.findall(wanted):
        rows = rows.filter(_holds(columns, rows, phrase or word))
    ids = _folded(frame[id][rows].cast(pl.String))
    return rows[ordered((ids == wanted).cast(pl.Int8) + ids.str.contains(wanted, literal=True), True)]


def ordered(keys: pl.Series, descending: bool) -> pl.Series:
    """The places of `keys` in sorted order. Ties keep their order, and missing values come last."""
    keyed = (_folded(keys) if keys.dtype == pl.String else keys).to_frame("key").with_row_index("place")
    return keyed.sort("key", descending=descending, nulls_last=True, maintain_order=True)["place"]


def _folded(texts: pl.Series) -> pl.Series:
    if (texts.str.len_bytes() == texts.str.len_chars()).all():  # ASCII, which is much quicker
        return texts.str.to_lowercase()
    bare = texts.str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.normalize("NFC")
    return bare.str.to_lowercase().str.replace_many(_PLAIN)


def _holds(columns: list[pl.Series], rows: pl.Series, term: str) -> pl.Series:
    """Text may hold the term anywhere. A number or a date must start with it."""
    found = pl.repeat(False, len(rows), eager=True)
    for column in columns:
        if column.dtype == pl.String:
            found |= column[rows].str.contains(term, literal=True).fill_null(False)
        elif column.dtype == pl.Boolean and term in _TRUTHS:
            found |= column[rows].eq_missing(_TRUTHS[term])
        elif (column.dtype.is_numeric() or column.dtype.is_temporal()) and _NUMERIC.fullmatch(term):
            found |= column[rows].cast(pl.String).str.starts_with(term).fill_null(False)
    return found
