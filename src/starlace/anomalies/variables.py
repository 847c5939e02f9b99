"""Arrays and frames as one matrix of values, in the user's own units.

A variable is a column, or one position of a vector column. Its values are float64: a number as it is, a date
in microseconds, a category by its place in the variable's list. A missing value is NaN.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.tables.kinds import Kind

UNSEEN = -1.0  # the value of a category that is not in its variable's list


class Variable(NamedTuple):
    column: str
    kind: Kind  # NUMBER, DATE or CATEGORY
    item: int | None = None  # the position, in a vector column
    categories: tuple[str | bool, ...] = ()  # commonest first
    # How the training frame held the column, so that rules can be tested on frames like it:
    source: str | None = None  # its name there, before any tidying
    parsed: bool = False  # whether numbers or dates were read from another type, such as text
    spellings: tuple[tuple[str, str | bool | None], ...] = ()  # cells read as a category spelled otherwise


class Layout(NamedTuple):
    """The variables of the training table, and how it was read; an array has no `schema`."""

    variables: list[Variable]
    schema: dict[str, Any] | None


class Rows(NamedTuple):
    """A table that is converted a piece at a time, so that a large one is never copied whole."""

    size: int
    values: Callable[[slice | np.ndarray], np.ndarray]
    category: Callable[[int, Variable], str | bool]  # one row's category as written, even if it is unseen


def array_layout(array: np.ndarray) -> Layout:
    return Layout([Variable(f"x{position}", Kind.NUMBER) for position in range(array.shape[1])], None)


def array_rows(array: np.ndarray, layout: Layout) -> Rows:
    """The rows of a 2-D numeric array whose columns are the layout's variables, in order."""
    for variable in layout.variables:
        if variable.kind != Kind.NUMBER:
            raise InputError(
                f"Column {variable.column!r} held a {variable.kind} in training, which an array cannot. "
                "Pass a pandas or Polars frame."
            )
    if array.shape[1] != len(layout.variables):
        raise InputError(
            f"X has {array.shape[1]} features, but Detector is expecting {len(layout.variables)} features as "
            "input. Pass the columns that it was fitted on."
        )
    return Rows(len(array), lambda rows: canonical(array[rows]), lambda row, variable: "")


def canonical(values: np.ndarray) -> np.ndarray:
    """A float64 copy in which equal values have equal bits, and infinities are missing, as in `tables`."""
    values = np.add(values, 0.0, dtype=np.float64, order="C")  # turns -0.0 into 0.0
    values[~np.isfinite(values)] = np.nan
    return values
