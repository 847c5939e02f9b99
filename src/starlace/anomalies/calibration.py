"""Conformal p-values and thresholds. Here a higher score is more anomalous."""

import math

import numpy as np

_INNER, _OUTER = 0.3, 0.1  # the shares of rows, from the top, between which the normal tail is measured
_GAP_WIDTH = 0.75  # as a share of the distance between those two quantiles
_GAP_CROSSING = 0.8  # the share of the scores above a gap's start that must also lie above its end
_MOST_DOUBTED = 0.01


def p_values(null: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The share of the sorted `null` scores that are at least as high, counting the score itself as one."""
    return (1 + len(null) - np.searchsorted(null, scores)) / (len(null) + 1)


def threshold(null: np.ndarray, rate: float) -> float:
    """A score's p-value is at most `rate` exactly when it is above this."""
    allowed = np.count_nonzero(np.arange(1, len(null) + 1) / (len(null) + 1) <= rate)
    return float(null[-allowed]) if allowed else math.inf


def rows_needed(rate: float) -> int:
    """The fewest null scores with which a p-value can reach `rate`."""
    rows = max(1, math.ceil(1 / rate) - 2)
    return next(count for count in range(rows, rows + 3) if 1 / (count + 1) <= rate)


def without_anomalies(scores: np.ndarray, fewest: int) -> np.ndarray:
    """Estimate the sorted scores of the normal rows from those of all rows, leaving `fewest` or more.

    Scores beyond a gap are dropped. A tail that is merely heavy may be anomalies or may be normal, so it is
    only thinned: that can at most double a false-alarm rate, and add at most one point to it.
    """
    scores = scores[: max(fewest, len(scores) - _beyond_gap(scores))]
    excess = np.max(_excess(np.sqrt(scores), caution=1.5), initial=0)
    # One always goes, since a training row's own score must not count against it.
    doubted = min(max(1, round(min(excess, _MOST_DOUBTED * len(scores)))), len(scores) - fewest)
    return np.delete(scores, len(scores) - 1 - 2 * np.arange(max(doubted, 0)))


def _excess(scores: np.ndarray, caution: float) -> np.ndarray:
    """For each score, how many more reach it than an exponential tail allows, less `caution` deviations."""
    inner, outer = np.quantile(scores, [1 - _INNER, 1 - _OUTER])
    if inner == outer:  # most rows are copies of a few, so the tail has no shape to go by
        return np.zeros(len(scores))
    expected = len(scores) * _OUTER * (_OUTER / _INNER) ** (np.maximum(scores - outer, 0) / (outer - inner))
    excess = np.arange(len(scores), 0, -1) - expected - caution * np.sqrt(expected)
    return np.where(scores > outer, excess, 0)


def _beyond_gap(scores: np.ndarray) -> int:
    """The size of the largest group of top scores that stands apart and is too large for a normal tail."""
    inner, outer = np.quantile(scores, [1 - _INNER, 1 - _OUTER])
    # A gap must be wide beside the scores' spread, the steps that counts give, and its own height.
    step = np.diff(scores[: math.ceil((1 - _OUTER) * len(scores)) + 1]).max(initial=0)
    far_side = np.searchsorted(
        scores, scores + np.maximum(max(_GAP_WIDTH * (outer - inner), 2 * step), scores / 4)
    )
    beyond, above = len(scores) - far_side, len(scores) - np.searchsorted(scores, scores, "right")
    unexpected = np.append(_excess(scores, caution=2), 0)[far_side] > 0
    return int(beyond[unexpected & (scores >= outer) & (beyond >= _GAP_CROSSING * above)].max(initial=0))
