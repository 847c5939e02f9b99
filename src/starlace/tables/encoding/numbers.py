"""Numbers and dates as robust z-scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from starlace.tables.encoding.block import Block, Setting

_GAP = 1.0  # what a missing number adds to the distance from a present one
_LARGEST = 1e300  # keeps differences of numbers finite


@dataclass(frozen=True)
class NumberBlock(Block):
    """z-scores of asinh((x - median) / median non-zero deviation), and a 0/1 for gaps if there are any."""

    method = "numbers"
    median: float
    deviation: float
    mean: float
    spread: float

    @classmethod
    def fit(cls, column: pl.Series, setting: Setting) -> Self | None:
        values = _floats(column.drop_nulls())
        if not len(values):
            return None
        values.sort()  # so that the order of rows changes no rounding
        median = float(np.median(values))
        deviations = np.abs(values[values != median] - median)
        if not (len(deviations) or column.has_nulls()):
            return None
        deviation = float(np.median(deviations)) if len(deviations) else max(abs(median), 1.0)
        tamed = _tamed(values, median, deviation)
        mean, spread = float(tamed.mean()), float(tamed.std() or 1.0)
        return cls(column.name, 1 + column.has_nulls(), median, deviation, mean, spread)

    def fill(self, cells: pl.Series, out: np.ndarray, start: int) -> None:
        scores = (_tamed(_floats(cells), self.median, self.deviation) - self.mean) / self.spread
        gaps = np.isnan(scores)
        out[:, 0] = np.where(gaps, 0, scores)
        out[:, 1:] = _GAP * gaps[:, None]


def _floats(column: pl.Series) -> np.ndarray:
    return np.clip(column.cast(pl.Float64).to_numpy(), -_LARGEST, _LARGEST)


def _tamed(values: np.ndarray, median: float, deviation: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.arcsinh(np.clip((values - median) / deviation, -_LARGEST, _LARGEST))
