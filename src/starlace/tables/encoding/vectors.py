"""Columns that hold vectors already."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables.columns import quoted
from starlace.tables.encoding.block import Block, Setting


@dataclass(frozen=True)
class VectorBlock(Block):
    """Vectors less their mean, which is `weights`, and scaled; or without `weights`, as they are."""

    method = "vectors"
    scale: float = 1.0

    @classmethod
    def fit(cls, column: pl.Series, setting: Setting) -> Self:
        width: int = column.dtype.size  # type: ignore[attr-defined]
        some = column.drop_nulls()
        # One on its own is left as it is, so that distances are the user's own.
        if setting.blocks + setting.columns == 1 or some.is_empty():
            return cls(column.name, width)
        # An embedding sums up many features, so embeddings weigh as much as all other columns together.
        variance = min(max(setting.blocks / setting.columns, 1), width)
        vectors = some.gather_every(1 + len(some) * width // 10_000_000).to_numpy().astype(np.float64)
        scale = np.sqrt(variance / (vectors.var(axis=0).sum() or 1.0))
        return cls(column.name, width, float(scale), weights=vectors.mean(axis=0))

    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        if self.weights is not None:
            out[:] = np.nan_to_num((cells.to_numpy() - self.weights) * self.scale)
        elif cells.has_nulls():
            row = start + cells.is_null().arg_true()[0] + 1
            raise InputError(
                f"Column {quoted(self.column)}, row {row:,}, has no vector. Fill or remove the row."
            )
        else:
            out[:] = cells.to_numpy()
