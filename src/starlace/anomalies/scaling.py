"""Values as features for the trees, in two views: z-scores, and z-scores of an asinh that tames long tails."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.variables import Variable
from starlace.tables import Kind

VIEWS = 2
LANES = 8  # features are padded with zeros to a multiple of this
_LARGEST = 1e15  # its square, summed over any number of features, fits in a float32
_INDICATORS = 12  # the commonest categories of a variable get a 0/1 feature each
_INDICATOR_SIZE = 2.0  # in standard deviations
_FEWEST_FOR_ONE_OFF = 20


class Scaling(NamedTuple):
    """What turns values into features. The arrays of one group have an entry for each of its members."""

    numbers: np.ndarray  # the variables that are numbers or dates, and that vary
    median: np.ndarray
    unit: np.ndarray  # the mean absolute deviation
    spread: np.ndarray  # [view, number]: the standard deviation in that view
    present: np.ndarray  # [start or stop, number]: for a date, the stretch that reads as "now"

    indicators: np.ndarray  # the variable of each 0/1 feature
    indicated: np.ndarray  # the value that sets it, which may be NaN

    categories: np.ndarray  # the variables that get a feature for how rare their category is
    rarity_start: (
        np.ndarray
    )  # where a variable's part of `rarity` starts: missing, unseen, then its categories
    rarity: np.ndarray

    usual: np.ndarray  # [variable]: the value that it always has, or NaN if it varies
    always: np.ndarray  # [present, missing or known; variable]: whether that always holds

    @property
    def sources(self) -> np.ndarray:
        """The variable of each feature."""
        return np.concatenate([self.numbers, self.indicators, self.categories])

    @property
    def width(self) -> int:
        return max(1, -(-len(self.sources) // LANES)) * LANES


def learn_scaling(variables: list[Variable], values: np.ndarray) -> Scaling:
    """Fit the scaling to a sample of rows."""
    # A single exception does not end "always": left out of training, that row would have been a surprise too.
    allowed = int(len(values) >= _FEWEST_FOR_ONE_OFF)
    usual, always = np.full(len(variables), np.nan), np.zeros((3, len(variables)), bool)
    numbers, scales, indicators, categories, rarities = [], [], [], [], []
    for place, variable in enumerate(variables):
        column = values[:, place]
        seen = np.sort(column[~np.isnan(column)])
        missing = len(column) - len(seen)
        always[:2, place] = missing <= allowed, len(seen) <= allowed
        if not always[:2, place].any():
            indicators.append((place, np.nan))
        if not seen.size:
            continue
        if np.count_nonzero(seen != seen[len(seen) // 2]) <= allowed and len(seen) > 2 * allowed:
            usual[place] = seen[len(seen) // 2]
        elif variable.kind == Kind.CATEGORY:
            counts = np.bincount(seen[seen >= 0].astype(np.intp), minlength=len(variable.categories))
            always[2, place] = np.count_nonzero(counts == 1) + np.count_nonzero(seen < 0) <= allowed
            indicators += [(place, code) for code in np.flatnonzero(counts[:_INDICATORS] > 1)]
            categories.append(place)
            rarities.append(np.log(len(column) / np.maximum([missing, 0, *counts], 1)))
        elif seen[0] < seen[-1]:
            numbers.append(place)
            scales.append(_number_scale(seen, variable.kind))
    scale = np.array(scales).reshape(-1, 6).T
    return Scaling(
        np.array(numbers, np.int64),
        *(scale[0], scale[1], scale[2:4], scale[4:]),
        np.array([place for place, _ in indicators], np.int64),
        np.array([value for _, value in indicators], np.float64),
        np.array(categories, np.int64),
        np.cumsum([0, *map(len, rarities)])[:-1],
        np.concatenate([np.empty(0), *rarities]),
        usual,
        always,
    )


def features(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """A float32 array [view, row, feature]. A missing number stands at its median."""
    out = np.zeros((VIEWS, len(values), scaling.width), np.float32)
    numbers, indicators = len(scaling.numbers), len(scaling.indicators)
    with np.errstate(over="ignore"):
        deviations = (_until_now(values[:, scaling.numbers], scaling.present) - scaling.median) / scaling.unit
    deviations = np.clip(deviations, -1e38, 1e38).astype(np.float32)
    deviations[np.isnan(deviations)] = 0
    spread = scaling.spread.astype(np.float32)
    out[0, :, :numbers] = np.clip(deviations, -_LARGEST, _LARGEST) / spread[0]
    out[1, :, :numbers] = np.arcsinh(deviations) / spread[1]

    tested = values[:, scaling.indicators]
    indicated = (tested == scaling.indicated) | (np.isnan(tested) & np.isnan(scaling.indicated))
    out[:, :, numbers : numbers + indicators] = indicated * _INDICATOR_SIZE
    codes = np.nan_to_num(values[:, scaling.categories], nan=-2).astype(np.intp) + 2
    out[:, :, numbers + indicators : len(scaling.sources)] = scaling.rarity[scaling.rarity_start + codes]
    return out


def surprises(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """[row, variable]: from 1 up where a value breaks what always held in training, and 0 elsewhere."""
    present, missing, known = scaling.always
    broken = np.where(np.isnan(values), present, missing).astype(np.float32)
    for place in np.flatnonzero(known):
        broken[:, place] += values[:, place] < 0
    constant = np.flatnonzero(~np.isnan(scaling.usual))
    change = np.abs(values[:, constant] / 2 - scaling.usual[constant] / 2)
    broken[:, constant] += np.where(change > 0, 1 + np.log1p(np.log1p(change)), 0)
    return broken


def _number_scale(seen: np.ndarray, kind: Kind) -> list[float]:
    """The median, unit, two spreads and `present` stretch of sorted values that are not all equal."""
    present = np.array([np.inf, np.inf])
    if kind == Kind.DATE:
        # New rows come with later dates. For as long again as training lasted, they count as its last days.
        first, late, last = np.quantile(seen, [0.01, 0.9, 0.99])
        if seen[0] < late:
            present = np.array([late, last + (last - first)])
            seen = _until_now(seen[:, None], present[:, None])[:, 0]
    median = seen[len(seen) // 2]
    unit = max(np.abs(seen / len(seen) - median / len(seen)).sum(), np.finfo(float).tiny)
    deviations = seen / unit - median / unit
    return [median, unit, deviations.std() or 1, np.arcsinh(deviations).std() or 1, *present]


def _until_now(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Close up each date's `present` stretch to its start, in place."""
    for place in np.flatnonzero(np.isfinite(present[0])):
        start, stop = present[:, place]
        values[:, place] -= np.clip(values[:, place], start, stop) - start
    return values
