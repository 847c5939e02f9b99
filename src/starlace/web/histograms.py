"""Shows one row against all rows, in each column of its rule."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from starlace.tables.text import commonest
from starlace.web.scales import Scale, Tick, is_continuous, numbers
from starlace.web.values import Cell, cell, clipped

if TYPE_CHECKING:
    from starlace.anomalies.rules import Condition, Rule

_BINS = 40
_BARS = 7


class Bins(BaseModel):
    """Places run from 0 to 1 along the axis, which the bins share equally."""

    counts: list[int]
    ticks: list[Tick]
    logarithmic: bool
    row_at: float | None
    bounds: list[float] = Field(description="The rule's numbers, which the row's must not be rounded to.")
    rule_span: tuple[float, float] | None = Field(description="The stretch that meets the rule.")


class Bar(BaseModel):
    value: str
    count: int
    is_row: bool


class Histogram(BaseModel):
    column: str
    value: Cell = Field(description="The row's own.")
    missing: int
    bins: Bins | None = Field(default=None, description="For numbers and dates.")
    bars: list[Bar] | None = Field(default=None, description="For categories: the commonest, and the row's.")
    others: int = Field(default=0, description="Rows in categories that have no bar.")


def histograms(frame: pl.DataFrame, row: int, rule: "Rule") -> list[Histogram]:
    """One for each thing that a short rule tests, or else for each of its columns that `frame` has."""
    if not rule.short:
        return [histogram(frame[name], row, []) for name in rule.columns if name in frame]
    tested: dict[str, tuple[pl.Series, list[Condition]]] = {}
    for condition, subject in zip(rule.conditions, rule.subjects(), strict=True):
        if condition.column in frame:
            values = frame.select(subject).to_series()
            name = condition.subject if condition.item else condition.column
            tested.setdefault(name, (values.alias(name), []))[1].append(condition)
    return [histogram(values, row, conditions) for values, conditions in tested.values()]


def histogram(column: pl.Series, row: int, conditions: "list[Condition]") -> Histogram:
    shared: dict[str, Any] = {"column": column.name, "value": cell(column[row], 200)}
    if is_continuous(column):
        return Histogram(**shared, missing=column.null_count(), bins=_bins(column, row, conditions))
    counts = commonest(column).with_columns(is_row=pl.col("value").eq_missing(column.cast(pl.String)[row]))
    shown = counts.filter(pl.col("is_row") | (pl.int_range(pl.len()) < _BARS)).rows()
    bars = [Bar(value=clipped(value), count=count, is_row=is_row) for value, count, is_row in shown]
    others = column.count() - sum(bar.count for bar in bars)
    return Histogram(**shared, missing=column.null_count(), bars=bars, others=others)


def _bins(column: pl.Series, row: int, conditions: "list[Condition]") -> Bins:
    scale, count = Scale.of(column), _BINS
    if column.dtype.is_integer() and scale.high - scale.low < 2 * _BINS:  # a bin a number
        count = int(scale.high - scale.low) + 1
        scale = Scale(scale.low - 0.5, scale.high + 0.5)
    ticks = [tick for tick in scale.ticks() if count == _BINS or "." not in tick.text]
    places = scale.place(numbers(column))
    limits = {op: value for _, op, value, _ in conditions if op in (">", "<")}
    for _, op, value, _ in conditions:
        if op == "=" and isinstance(value, int):  # as an hour is tested
            limits = {">": value - 0.5, "<": value + 0.5}
    bounds = {op: float(scale.place(numbers(pl.Series([value])))[0]) for op, value in limits.items()}
    return Bins(
        counts=np.histogram(places[~np.isnan(places)], count, (0, 1))[0].tolist(),
        ticks=ticks,
        logarithmic=bool(scale.unit),
        row_at=None if np.isnan(places[row]) else places[row],
        bounds=[value for _, _, value, _ in conditions if isinstance(value, int | float)],
        rule_span=(bounds.get(">", 0.0), bounds.get("<", 1.0)) if bounds else None,
    )
