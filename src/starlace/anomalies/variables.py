"""Arrays and frames as one matrix of values, in the user's own units.

A variable is a column, a position in a vector or an encoded text, or a part of a date. Its values are
float64: a number as it is, a date in microseconds, a category by its place in the variable's list. A missing
value is NaN.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from starlace.errors import InputError
from starlace.tables.kinds import Kind

if TYPE_CHECKING:
    from starlace.tables.encoding.encoder import Encoder

UNSEEN = -1.0  # the value of a category that is not in its variable's list


class Variable(NamedTuple):
    column: str
    kind: Kind  # NUMBER, DATE or CATEGORY
    item: int | str | None = None  # a position; or of a date its "hour", "weekday" or "days" since another
    categories: tuple[str | int, ...] = ()
    # How the training frame held the column, so that rules can be tested on frames like it:
    source: str | None = None  # its name there, before any tidying
    parsed: bool = False  # whether numbers or dates were read from another type, such as text
    spellings: tuple[tuple[str, str | bool | None], ...] = ()  # cells read as a category spelled otherwise
    embedding: str | None = None  # the name of the one that it is a position in
    since: str | None = None  # the column that "days" count from
    usual_from: float | None = None  # this value and all above it score alike,
    strays: tuple[float, ...] = ()  # but for these


class Layout(NamedTuple):
    """The variables of the training table, and how it was read; an array has no `schema`."""

    variables: list[Variable]
    schema: dict[str, Any] | None
    texts: "Encoder | None" = None  # of the text columns


class Rows(NamedTuple):
    """A table that is converted a piece at a time, so that a large one is never copied whole."""

    size: int
    values: Callable[[slice | np.ndarray], np.ndarray]
    category: Callable[[int, Variable], str | int]  # one row's category as written, even if it is unseen


def plain(variables: list[Variable]) -> np.ndarray:
    """The places of the variables that are in no embedding."""
    return np.flatnonzero([variable.embedding is None for variable in variables])


def citable(variables: list[Variable]) -> np.ndarray:
    """The places of the variables that a rule may name: all but the positions in a vector or a text."""
    return np.flatnonzero([not isinstance(variable.item, int) for variable in variables])


def embedded(variables: list[Variable]) -> dict[str, np.ndarray]:
    """The places of each embedding's variables."""
    places: dict[str, list[int]] = {}
    for place, variable in enumerate(variables):
        if variable.embedding is not None:
            places.setdefault(variable.embedding, []).append(place)
    return {name: np.array(own) for name, own in places.items()}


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
