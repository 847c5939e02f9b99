"""Places numbers and dates between 0 and 1, for colours and histograms."""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel

from starlace.tables import Kind

_EPOCH = datetime(1970, 1, 1)
_DAY = 86_400e6  # microseconds
_CRAMPED = 0.15  # a linear scale must give the middle 80% of the values this share of its length
_SUFFIXES = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")]


class Tick(BaseModel):
    at: float
    text: str


class Scale(NamedTuple):
    low: float
    high: float
    unit: float = 0.0  # if not 0, the scale is logarithmic beyond this size, and linear around zero
    dates: bool = False

    @classmethod
    def of(cls, column: pl.Series) -> "Scale":
        values = numbers(column.drop_nulls())
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        linear = cls(low, high, dates=column.dtype.is_temporal())
        if linear.dates or low == high or np.ptp(np.quantile(values, [0.1, 0.9])) >= _CRAMPED * (high - low):
            return linear
        sizes = np.abs(values[values != 0])
        logarithmic = cls(low, high, max(float(np.quantile(sizes, 0.05)), float(sizes.max()) * 1e-12))
        return logarithmic if len(logarithmic._powers(1)) >= 3 else linear

    def place(self, values: np.ndarray) -> np.ndarray:
        """Each value's place. NaN stays NaN."""
        low, high = self._stretched(np.array([self.low, self.high]))
        if low == high:
            return values * 0 + 0.5
        return np.clip((self._stretched(values) - low) / (high - low), 0, 1)

    def ticks(self) -> list[Tick]:
        if self.dates:
            values = sorted({self.low, (self.low + self.high) / 2, self.high})
        elif self.unit:
            powers = self._powers(1)
            values = powers[:: math.ceil(len(powers) / 7)] if len(powers) > 4 else self._powers(1, 3)
        else:
            values = self._round_numbers()
        places = self.place(np.array(values))
        return [Tick(at=at, text=self._text(value)) for at, value in zip(places, values, strict=True)]

    def _stretched(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.unit) if self.unit else values / 2  # halves cannot overflow

    def _powers(self, *factors: int) -> list[float]:
        top = math.floor(math.log10(max(abs(self.low), abs(self.high))))
        powers = range(math.ceil(math.log10(self.unit)), top + 1)
        sizes = [factor * 10.0**power for power in powers for factor in factors]
        return sorted(x for x in [0.0, *sizes, *(-size for size in sizes)] if self.low <= x <= self.high)

    def _round_numbers(self) -> list[float]:
        least = self.high / 7 - self.low / 7
        if least <= max(abs(self.low) * 1e-11, 1e-300):
            return [self.low]
        power = 10.0 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def _text(self, value: float) -> str:
        if self.dates:
            moment = _EPOCH + timedelta(microseconds=value)
            short = 0 < self.high - self.low < 3 * _DAY
            return f"{moment:%b %d, %H:%M}" if short else str(moment.date())
        for size, suffix in _SUFFIXES:
            if max(size, 1e4) <= abs(value) < 1e3 * size:
                return f"{value / size:.12g}{suffix}"
        return f"{value:.12g}"


def numbers(column: pl.Series) -> np.ndarray:
    """A column of numbers or dates as floats, with NaN where a value is missing."""
    if column.dtype.is_temporal():
        column = column.cast(pl.Datetime("us")).to_physical()
    return column.cast(pl.Float64).to_numpy()


def as_its_kind(column: pl.Series, kind: Kind) -> pl.Series:
    """Categories that are numbered, as shops may be, lie on no scale."""
    return column.cast(pl.String) if kind == Kind.CATEGORY and column.dtype.is_integer() else column


def is_continuous(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal()
