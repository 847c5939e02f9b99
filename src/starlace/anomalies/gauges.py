"""Puts the parts of a score on one scale: minus the logarithm of the share of rows that lie farther out."""

from typing import NamedTuple

import numpy as np

_BEYOND = np.array([1, 0.75, 0.5, 0.25, 0.1, 0.05])  # shares of the rows
_LEVELS = -np.log(_BEYOND)


class Gauges(NamedTuple):
    weights: np.ndarray  # for each part
    marks: np.ndarray  # [part, level]: its distance at each of the levels, rising

    @property
    def usual(self) -> np.ndarray:
        """Each part's median."""
        return self.marks[:, 2]


def learn_gauges(parts: np.ndarray, weights: np.ndarray) -> Gauges:
    marks = np.quantile(parts, 1 - _BEYOND, axis=0).T
    marks[:, 0] = 0
    # Where most rows tie, a least step keeps the smallest difference from counting as a vast one.
    least = np.maximum(parts.mean(axis=0) / 200, 1e-6)[:, None]
    marks[:, 1:] = np.maximum(np.diff(marks), least).cumsum(axis=1)
    return Gauges(weights, marks)


def combined(gauges: Gauges, parts: np.ndarray) -> np.ndarray:
    """The root of a sum of squares, so that one part alone can make a row stand out."""
    return parts[:, 0] if parts.shape[1] == 1 else np.sqrt(_squares(gauges, parts).sum(axis=1))


def shares(gauges: Gauges, parts: np.ndarray) -> np.ndarray:
    """[row, part]: what each part adds to `combined`."""
    if parts.shape[1] == 1:
        return parts
    return _squares(gauges, parts) / np.maximum(combined(gauges, parts), 1e-30)[:, None]


def _squares(gauges: Gauges, parts: np.ndarray) -> np.ndarray:
    """Past the last mark the tail is taken to be exponential, so that farther out stays worse."""
    levels = np.empty_like(parts)
    for part, marks in enumerate(gauges.marks):
        slope = (_LEVELS[-1] - _LEVELS[-4]) / (marks[-1] - marks[-4])
        beyond = np.maximum(parts[:, part] - marks[-1], 0)
        levels[:, part] = np.interp(parts[:, part], marks, _LEVELS) + slope * beyond
    return gauges.weights * levels**2
