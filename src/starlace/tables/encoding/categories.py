"""Categories as one-hot codes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from starlace.tables.encoding.block import Block, Setting, fill_hashed

_ONE_HOT = 32  # categories that each get a dimension, if there are no more
_COMMON = 16  # otherwise this many do, and the others share as many again


@dataclass(frozen=True)
class CategoryBlock(Block):
    """A 0/1 for each category, a gap being one. Among many, the rarer ones get hashed unit vectors."""

    method = "categories"
    values: list[str]

    @classmethod
    def fit(cls, column: pl.Series, setting: Setting) -> Self | None:
        counts = _text(column).alias("value").value_counts()
        values = counts.sort("count", "value", descending=[True, False])["value"]
        if len(values) < 2:
            return None
        if len(values) <= _ONE_HOT:
            return cls(column.name, len(values), values.to_list())
        return cls(column.name, 2 * _COMMON, values.head(_COMMON).to_list())

    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        cells, count = _text(cells), len(self.values)
        places = cells.replace_strict(self.values, range(count), default=-1, return_dtype=pl.Int32).to_numpy()
        known = places >= 0
        out[known.nonzero()[0], places[known]] = 1
        if self.width > count:
            fill_hashed(cells, ~known, out[:, count:])


def _text(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).fill_null("")
