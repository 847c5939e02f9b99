"""Turns a column into one small code a point, and a legend for the codes."""

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from starlace.tables.text import commonest, places_in
from starlace.web.scales import Scale, Tick, is_continuous, numbers
from starlace.web.values import clipped

MISSING, OTHER = -1, -2
STEPS = 64  # of a colour ramp
MAX_CATEGORIES = 35  # the page has this many pairs of colour and shape


class Colors(BaseModel):
    codes: list[int] = Field(
        description=f"For each point: a place in `categories`, or a step of the ramp from 0 to {STEPS - 1};"
        f" {MISSING} for a missing value, and {OTHER} for a category that is not listed."
    )
    categories: list[str] | None = None
    ticks: list[Tick] | None = Field(default=None, description="Marks along the ramp, for numbers and dates.")
    logarithmic: bool = False


def colors_of(column: pl.Series, order: list[str] | None = None) -> Colors:
    """Categories come in the given order, or else the commonest first."""
    if is_continuous(column):
        scale = Scale.of(column)
        steps = np.nan_to_num(np.rint(scale.place(numbers(column)) * (STEPS - 1)), nan=MISSING)
        return Colors(codes=steps.astype(int).tolist(), ticks=scale.ticks(), logarithmic=bool(scale.unit))
    values = column.cast(pl.String)
    if order is None:
        order = ["false", "true"] if column.dtype == pl.Boolean else commonest(values)["value"].to_list()
    listed = order[:MAX_CATEGORIES]
    codes = places_in(values, listed).fill_null(OTHER)
    return Colors(
        codes=np.where(values.is_null().to_numpy(), MISSING, codes.to_numpy()).tolist(),
        categories=[clipped(value) for value in listed],
    )
