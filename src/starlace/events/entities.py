"""The ids in a log's entity columns, as numbers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace.tables.text import MISSING, places_in, sample, without_point_zero

_NEVER_IDS = ["NULL", "null", "None", "NaN", "nan", "unknown", "Unknown", "UNKNOWN"]
_LETTERS = r"^\pL+$"


def entity_ids(column: pl.Series) -> pl.Series:
    """A column's ids as text, with 7.0 and 7,0 as 7, and null for what stands for no id."""
    text = column.cast(pl.String)
    return text if column.dtype.is_integer() else without_blanks(without_point_zero(text))


def without_blanks(ids: pl.Series) -> pl.Series:
    """Null in place of `-`, `NULL` and the like. Among ids made of letters, NA and NAN are ids too."""
    distinct = ids.drop_nulls().unique()
    blanks = distinct.filter(distinct.str.to_lowercase().is_in([*MISSING, "", "(empty)", "(null)"]))
    if blanks.is_empty():
        return ids
    others = sample(ids.filter(~ids.is_in(blanks.implode())))
    if 2 * others.str.contains(_LETTERS).sum() > len(others):
        blanks = blanks.filter(~blanks.str.contains(_LETTERS) | blanks.is_in(_NEVER_IDS))
    return ids.set(ids.is_in(blanks.implode()).fill_null(False), None)


def overlap(first: pl.Series, second: pl.Series) -> bool:
    """Whether some id is in both columns."""
    return bool(entity_ids(first.unique()).is_in(entity_ids(second.unique()).implode()).any())


class Entities(NamedTuple):
    """A log's entities. Those of each kind are numbered from 0, in the order in which the rows name them."""

    ids: dict[str, pl.Series]  # by kind
    codes: dict[str, np.ndarray]  # by column: each row's entity, or -1

    @classmethod
    def of(cls, rows: pl.DataFrame, kinds: Mapping[str, str]) -> "Entities":
        """`kinds` gives each entity column's kind."""
        ids: dict[str, pl.Series] = {}
        codes: dict[str, np.ndarray] = {}
        for kind in dict.fromkeys(kinds.values()):
            columns = [entity_ids(rows[name]) for name in kinds if kinds[name] == kind]
            by_row = np.arange(len(columns) * rows.height).reshape(len(columns), -1).T.ravel()
            ids[kind] = pl.concat(columns).gather(by_row).drop_nulls().unique(maintain_order=True)
            codes |= {column.name: _places(column, ids[kind]) for column in columns}
        return cls(ids, {name: codes[name] for name in kinds})

    def codes_of(self, rows: pl.DataFrame, kinds: Mapping[str, str]) -> dict[str, np.ndarray]:
        """The codes of other rows, where an id that is not known is -1."""
        return {name: _places(entity_ids(rows[name]), self.ids[kind]) for name, kind in kinds.items()}


def _places(ids: pl.Series, known: pl.Series) -> np.ndarray:
    return places_in(ids, known).fill_null(-1).to_numpy()
