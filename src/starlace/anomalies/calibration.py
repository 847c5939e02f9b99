"""Conformal p-values and thresholds. Here a higher score is more anomalous."""

import math

import numpy as np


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


def too_few(rate: float, rows: int) -> str | None:
    """The warning for a table in which no row can be flagged, if this is one."""
    if rows >= (needed := rows_needed(rate)):
        return None
    return (
        f"A false-alarm rate of {100 * rate:g}% needs {needed:,} rows, and there are {rows:,}. "
        "Rows are scored and ranked, but none is flagged."
    )


def ordinary(scores: np.ndarray, null: np.ndarray, rate: float) -> np.ndarray:
    """The rows that a rule should not meet. With too few rows to flag any, the worst few still are none."""
    return scores <= min(threshold(null, rate), np.quantile(scores, 1 - rate, method="higher"))


def null_scores(scores: np.ndarray) -> np.ndarray:
    """The sorted scores of the training rows. One that no other row shares does not count against itself."""
    distinct, copies = np.unique(scores, return_counts=True)
    return np.where(copies == 1, np.nextafter(distinct, -np.inf), distinct).repeat(copies)
