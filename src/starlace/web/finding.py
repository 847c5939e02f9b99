"""Which rows the table shows, and in what order."""

import re

import numpy as np
import polars as pl

_NUMERIC = re.compile(r"[-0-9.:]+")


def find(frame: pl.DataFrame, id: str, search: str, sort: str | None, descending: bool) -> np.ndarray:
    """The numbers of the rows that hold every word of `search`, in any columns and any letter case.

    Unless sorted, a row whose id is the search comes first, and then those whose ids hold it.
    """
    rows = pl.int_range(frame.height, eager=True)
    for word in search.split():
        rows = rows.filter(_holds(frame, rows, word))
    if sort:
        keys = frame[sort][rows]
        keys = keys.str.to_lowercase() if keys.dtype == pl.String else keys
    elif search.strip():
        ids, wanted = frame[id][rows].cast(pl.String).str.to_lowercase(), search.strip().lower()
        keys, descending = (ids == wanted).cast(pl.Int8) + ids.str.contains(wanted, literal=True), True
    else:
        return rows.to_numpy()
    keyed = pl.DataFrame({"key": keys, "row": rows})
    return keyed.sort("key", descending=descending, nulls_last=True, maintain_order=True)["row"].to_numpy()


def _holds(frame: pl.DataFrame, rows: pl.Series, word: str) -> pl.Series:
    """Text may hold the word anywhere. A number or a date must start with it."""
    found = pl.repeat(False, len(rows), eager=True)
    for column in frame:
        if column.dtype == pl.String:
            found |= column[rows].str.contains(f"(?i){pl.escape_regex(word)}").fill_null(False)
        elif (column.dtype.is_numeric() or column.dtype.is_temporal()) and _NUMERIC.fullmatch(word):
            found |= column[rows].cast(pl.String).str.starts_with(word).fill_null(False)
    return found
