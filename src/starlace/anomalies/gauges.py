"""Puts the parts of a score on one scale: minus the logarithm of the share of rows that lie farther out."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.features.numbers import soften

_BEYOND = np.array([1, 0.75, *0.5 ** np.arange(1, 8)])  # shares of the rows
_LEVELS = -np.log(_BEYOND)
_LEAST_STEP = 0.25  # in standard deviations
_NO_KNEE = 1e30
_MEDIAN, _OUTER = 2, 4  # places among those. The rows beyond the outer mark might all be anomalies.


class Gauges(NamedTuple):
    weights: np.ndarray  # for each part, up to 1
    factors: np.ndarray  # of each part's square, so that a table's parts together count as one embedding
    marks: np.ndarray  # [part, level]: its distance at each of the levels, rising
    knees: np.ndarray  # for each part, the distance past which it grows only by logarithm

    @property
    def usual(self) -> np.ndarray:
        """Each part's median."""
        return self.marks[:, _MEDIAN]

    @property
    def outer(self) -> np.ndarray:
        """The distance that one row in eight exceeds."""
        return self.marks[:, _OUTER]

    @property
    def slopes(self) -> np.ndarray:
        """How fast each part's level would rise in an exponential tail."""
        return (_LEVELS[_OUTER] - _LEVELS[_MEDIAN]) / (self.outer - self.usual)


def learn_gauges(parts: np.ndarray, weights: np.ndarray, factors: np.ndarray, heavy: list[int]) -> Gauges:
    """`heavy` are the parts in which many normal rows may lie very far out, and would crowd out the rest."""
    knees = np.full(len(weights), _NO_KNEE)
    knees[heavy] = np.maximum(np.quantile(parts[:, heavy], 1 - _BEYOND[_OUTER], axis=0), _LEAST_STEP)
    marks = np.quantile(soften(parts, knees), 1 - _BEYOND, axis=0).T
    marks[:, 0] = 0
    # Where most rows lie at no distance, a least step keeps a small difference from counting as a vast one.
    step = np.maximum(_LEAST_STEP - marks[:, [_MEDIAN]] / 2, 1e-3)
    least = np.where(np.arange(1, len(_LEVELS)) > _MEDIAN, step, 1e-3)
    marks[:, 1:] = np.maximum(np.diff(marks), least).cumsum(axis=1)
    # Anomalies stretch a tail, and must not make each other look usual: no tail counts as heavier than this.
    gauges, tail = Gauges(weights, factors, marks, knees), marks[:, _OUTER:]
    tail[:] = np.minimum(tail, tail[:, :1] + (_LEVELS[_OUTER:] - _LEVELS[_OUTER]) / gauges.slopes[:, None])
    return gauges


def combined(gauges: Gauges, parts: np.ndarray) -> np.ndarray:
    """The root of a sum of squares, so that one part alone can make a row stand out."""
    return parts[:, 0] if parts.shape[1] == 1 else np.sqrt(_squares(gauges, parts).sum(axis=1))


def shares(gauges: Gauges, parts: np.ndarray) -> np.ndarray:
    """[row, part]: what each part adds to `combined`."""
    if parts.shape[1] == 1:
        return parts
    return _squares(gauges, parts) / np.maximum(combined(gauges, parts), 1e-30)[:, None]


def _squares(gauges: Gauges, parts: np.ndarray) -> np.ndarray:
    """A part of weight w counts as if 1 / w times as many rows lay beyond: late, but then in full."""
    parts = soften(parts, gauges.knees)
    levels = np.maximum(parts - gauges.marks[:, -1], 0) * gauges.slopes + np.log(gauges.weights)
    for part, marks in enumerate(gauges.marks):
        levels[:, part] += np.interp(parts[:, part], marks, _LEVELS)
    return gauges.factors * np.maximum(levels, 0) ** 2
