"""Numbers and dates as features, in two views: z-scores, and those of an asinh that tames long tails."""

import sys
from typing import NamedTuple

import numpy as np

from starlace.anomalies.features.categories import COMMON_SHARE, INDICATOR_SIZE

KNEE = 6.0  # in standard deviations
_TAMED_KNEE = 3.0
_RAREST = 4.5  # in standard deviations
_JUMP = 5  # the ratio of one deviation to the next smaller
_FARTHEST = 1e30  # deviations are held to this, so that float32 arithmetic on them stays finite


class Numbers(NamedTuple):
    """Each array has an entry for each number or date that varies."""

    variables: np.ndarray
    median: np.ndarray
    unit: np.ndarray  # the mean absolute deviation
    spread: np.ndarray  # [view, number]: the standard deviation in that view
    now: np.ndarray  # [start or stop, number]: in format 1, a stretch of dates that reads as its start


def learn_numbers(seen: dict[int, np.ndarray]) -> Numbers:
    """`seen` holds each variable's values, sorted and without the missing ones."""
    now, scales = np.full((2, len(seen)), np.inf), np.empty((4, len(seen)))
    for place, values in enumerate(seen.values()):
        scales[:, place] = _scale(values)
    return Numbers(np.array(list(seen), np.int64), scales[0], scales[1], scales[2:], now)


def number_features(numbers: Numbers, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The plain view and the tamed one, each float32 [row, number]. A missing value stays NaN."""
    with np.errstate(over="ignore"):
        deviations = _closed_up(values.take(numbers.variables, axis=1), numbers.now) - numbers.median
        deviations = np.clip(deviations / numbers.unit, -_FARTHEST, _FARTHEST).astype(np.float32)
    plain, tamed = numbers.spread.astype(np.float32)
    return soften(deviations / plain, KNEE), soften(np.arcsinh(deviations) / tamed, _TAMED_KNEE)


def soften(z_scores: np.ndarray, knee: float | np.ndarray) -> np.ndarray:
    """Grow only by logarithm past the knee, so that one sparse column does not outweigh several odd ones."""
    return knee * np.arcsinh(z_scores / knee)


def is_flag(seen: np.ndarray) -> bool:
    """Whether there are at most two different values."""
    return not seen.size or bool(((seen == seen.min()) | (seen == seen.max())).all())


def _scale(seen: np.ndarray) -> list[float]:
    """The median, the unit and the two spreads."""
    median = seen[len(seen) // 2]
    halves = seen / 2 - median / 2  # halved, so that the widest difference is still finite
    sizes = np.sort(np.abs(halves[halves != 0])) if halves.any() else np.ones(1)
    # A typo or sentinel would flatten its column, so values past a jump in the tail do not set the scale.
    tail = sizes[int(0.9 * (len(sizes) - 1)) :]
    reach = float(tail[np.append(tail[1:] / _JUMP > tail[:-1], True).argmax()])
    deviations = np.clip(halves, -reach, reach) / reach
    mean = float(np.abs(deviations).mean()) or 1.0
    unit = min(max(2 * mean * reach, sys.float_info.min), sys.float_info.max)
    views = np.array([deviations / mean, np.arcsinh(deviations / mean)])
    spreads = views.std(axis=1)
    if is_flag(seen) and mean >= COMMON_SHARE:  # an uncommon flag counts for as much as a category
        spreads = np.maximum(spreads, np.ptp(views, axis=1) / (INDICATOR_SIZE * np.sqrt(2)))
    if halves.any():  # in a column that is nearly constant, the usual other value is only so far out
        spreads = np.maximum(spreads, np.median(np.abs(views[:, halves != 0]), axis=1) / _RAREST)
    return [median, unit, *np.where(spreads > 0, spreads, 1)]


def _closed_up(values: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Shrink each date's stretch of `now` to its start, in place."""
    for place in np.flatnonzero(np.isfinite(now[0])):
        start, stop = now[:, place]
        values[:, place] -= np.clip(values[:, place], start, stop) - start
    return values
