"""Cells as the table had them, kept beside the values that the models read."""

from typing import Literal

import polars as pl

from starlace.tables.frames import as_text
from starlace.tables.text import is_missing

Cells = dict[str, pl.Series]  # text, for just the columns whose values do not spell their cells
View = Literal["shown", "typed", "parsed"]


def kept_cells(typed: pl.DataFrame, values: pl.DataFrame) -> Cells:
    """The columns of `typed` that reading has changed."""
    cells = {}
    for before in typed:
        after = values.get_column(before.name, default=None)
        if after is None or after.dtype.is_nested() or before.equals(after):
            continue
        if not (text := as_text(before)).equals(as_text(after)):
            cells[before.name] = text
    return cells


def stacked_cells(*parts: tuple[pl.DataFrame, Cells]) -> Cells:
    """The cells of several tables with the same columns, each given with its values."""
    return {
        name: pl.concat([cells[name] if name in cells else as_text(values[name]) for values, cells in parts])
        for name in dict.fromkeys(name for _, cells in parts for name in cells)
    }


def misfits(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Which cells hold something that is no value of the column's kind."""
    unread = values.is_null() & cells.is_not_null()
    return unread & ~is_missing(cells) if unread.any() else unread


def with_misfits(values: pl.Series, cells: pl.Series | None) -> pl.Series:
    """The values; as text where some cells do not fit, so that those can stand in their places."""
    if cells is None or not (odd := misfits(cells, values)).any():
        return values
    return cells.zip_with(odd, as_text(values))


def with_cells(values: pl.DataFrame, cells: list[tuple[str, int, str]]) -> pl.DataFrame:
    """The values with single cells put back, by column and row. Those columns become text."""
    odd = pl.DataFrame(cells, ["column", "row", "cell"], orient="row")
    return values.with_columns(
        as_text(values[name]).clone().scatter(part["row"], part["cell"])
        for (name,), part in odd.group_by("column")
        if name in values
    )


def are_text(cells: pl.Series, values: pl.Series, view: View) -> bool:
    """Whether a view gives these cells in place of their values."""
    if values.dtype == pl.String or view == "shown":
        return values.dtype == pl.String
    if values.dtype == pl.Boolean:
        return not cells.str.to_lowercase().equals(values.cast(pl.String))
    return bool(misfits(cells, values).any())
