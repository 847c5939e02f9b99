"""The rows that rules are tested on, and the summary that takes their place in a file."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.variables import Variable
from starlace.kernels.pool import single_blas
from starlace.tables.kinds import Kind

_MOST_ROWS = 50_000
_MOST_VALUES = 4_000_000
MOST_SUMMED_UP = 20_000
_FEWEST = 10  # rows in a cell
_SHARED = 5  # a value that this many rows have stays exact
_STEPS = 16  # any other moves by up to 3% of its distance from the median, or of the usual one


class Reference(NamedTuple):
    values: np.ndarray  # of the variables that a rule may cite
    normal: np.ndarray
    estimated: bool = False  # whether they only stand in for the training rows


class Summary(NamedTuple):
    """Cells of like rows. Each variable is rounded and sorted within a cell, so no row holds together."""

    levels: np.ndarray
    codes: np.ndarray  # [variable, place]: positions in `levels`, cell after cell
    sizes: np.ndarray  # of the cells
    normal: np.ndarray  # for each cell, whether its rows are

    def stand_ins(self) -> Reference:
        """Rows made up by dealing each cell's values at random."""
        cells, rng = np.arange(len(self.sizes)).repeat(self.sizes), np.random.default_rng(0)
        order = np.argsort(cells + rng.random(self.codes.shape), axis=1)
        return Reference(self.levels[np.take_along_axis(self.codes, order, 1)].T, self.normal[cells], True)


def reference_size(variables: list[Variable]) -> int:
    return min(_MOST_ROWS, max(256, _MOST_VALUES // len(variables)))


def sum_up(variables: list[Variable], reference: Reference, points: np.ndarray) -> Summary:
    """`points` holds the rows' features. Flagged rows too few to fill a cell are left out."""
    values, normal, _ = reference
    with single_blas():
        cells = _cells(points, np.flatnonzero(normal))
        cells += _cells(points, np.flatnonzero(~normal)) if (~normal).sum() >= _FEWEST else []
    rounded = values.T.copy()
    for variable, column in zip(variables, rounded, strict=True):
        if variable.kind != Kind.CATEGORY:
            _round(column)
    ordered = np.hstack([np.sort(rounded[:, cell]) for cell in cells])
    levels = np.unique(ordered)
    codes = np.searchsorted(levels, ordered).astype(np.min_scalar_type(len(levels)))
    return Summary(levels, codes, np.array([*map(len, cells)]), normal[[cell[0] for cell in cells]])


def _cells(points: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Halve the rows across their longest direction, again and again."""
    cells, waiting = [], [rows]
    while waiting:
        rows = waiting.pop()
        if len(rows) < 2 * _FEWEST:
            cells.append(rows)
            continue
        centred = points[rows] - points[rows].mean(axis=0)
        along = centred[:, np.square(centred).sum(axis=0).argmax()]
        for _ in range(2):
            along = centred @ (along / (np.abs(along).max() or 1) @ centred)
        least = max(_FEWEST, len(rows) // 20)
        cut = min(max(int(np.count_nonzero(along < 0)), least), len(rows) - least)
        rows = rows[np.argsort(along, kind="stable")]
        waiting += [rows[:cut], rows[cut:]]
    return cells


def _round(column: np.ndarray) -> None:
    """Move the values that few rows share to a grid that widens away from the median, in place."""
    present = ~np.isnan(column)
    distinct, which, copies = np.unique(column[present], return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return
    median = np.quantile(column[present], 0.5, method="lower")
    halves = distinct / 2 - median / 2  # halved, so that the widest difference is still finite
    unit = np.quantile(np.abs(halves[halves != 0]), 0.25, method="lower") if halves.any() else 1
    with np.errstate(over="ignore"):
        steps = (np.floor(np.arcsinh(halves / unit) * _STEPS) + 0.5) / _STEPS
        moved = np.nan_to_num(2 * (median / 2 + unit * np.sinh(steps)))
    moved = np.rint(moved) if (distinct == np.rint(distinct)).all() else moved
    column[present] = np.where(copies >= _SHARED, distinct, moved)[which]
