"""Values as features for the trees, in two views: z-scores, and those of an asinh that tames long tails."""

import sys
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from starlace.anomalies.variables import Variable
from starlace.kernels.pool import single_blas
from starlace.tables import Kind

VIEWS = 2
LANES = 8  # features are padded with zeros to a multiple of this
COMMON_SHARE = 0.025  # a category this common gets a 0/1 feature
_KNEES = (6.0, 3.0)  # for each view, in standard deviations
_INDICATOR_SIZE = 2.0  # in standard deviations
_FEWEST_FOR_ONE_OFF = 20
_JUMP = 5  # the ratio of one deviation to the next smaller
_FARTHEST = 1e30  # deviations are held to this, so that float32 arithmetic on them stays finite
_CLOSE = 0.8  # a correlation
_PAIRING_ROWS = 4096
_PAIRING_COLUMNS = 1024  # pairs are sought within blocks of this many numbers, so that time stays linear


class Scaling(NamedTuple):
    """What turns values into features. The arrays of one group have an entry for each of its members."""

    numbers: np.ndarray  # the variables that are numbers or dates, and that vary
    median: np.ndarray
    unit: np.ndarray  # the mean absolute deviation
    spread: np.ndarray  # [view, number]: the standard deviation in that view
    present: np.ndarray  # [start or stop, number]: for a date, the stretch that reads as "now"

    pairs: np.ndarray  # [first or second, pair]: places in `numbers` of two that move together
    pair_terms: np.ndarray  # [first's factor, second's factor or offset; pair]: gives their disagreement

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
    def groups(self) -> list[slice]:
        """The features of numbers, pairs, indicators and rarities."""
        sizes = [len(self.numbers), self.pairs.shape[1], len(self.indicators), len(self.categories)]
        return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    @property
    def width(self) -> int:
        return max(1, -(-self.groups[-1].stop // LANES)) * LANES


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
            indicators += [
                (place, float(code)) for code in np.flatnonzero(counts >= max(2, COMMON_SHARE * len(column)))
            ]
            categories.append(place)
            rarities.append(np.log(len(column) / np.maximum([missing, 0, *counts], 1)))
        elif seen[0] < seen[-1]:
            numbers.append(place)
            scales.append(_number_scale(seen, variable.kind))
    scale = np.array(scales).reshape(-1, 6).T
    scaling = Scaling(
        np.array(numbers, np.int64),
        *(scale[0], scale[1], scale[2:4], scale[4:]),
        *(np.empty((2, 0), np.int64), np.empty((3, 0))),
        np.array([place for place, _ in indicators], np.int64),
        np.array([value for _, value in indicators], np.float64),
        np.array(categories, np.int64),
        np.cumsum([0, *map(len, rarities)])[:-1],
        np.concatenate([np.empty(0), *rarities]),
        usual,
        always,
    )
    tamed = features(scaling, values[:_PAIRING_ROWS])[1, :, : len(numbers)]
    pairs, pair_terms = _find_pairs(tamed.astype(np.float64))
    return scaling._replace(pairs=pairs, pair_terms=pair_terms)


def features(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """A float32 array [view, row, feature]. A missing number stands at its median."""
    out = np.zeros((VIEWS, len(values), scaling.width), np.float32)
    numbers, pairs, indicators, rarities = scaling.groups
    with np.errstate(over="ignore"):
        deviations = _until_now(values.take(scaling.numbers, axis=1), scaling.present) - scaling.median
        deviations = np.clip(deviations / scaling.unit, -_FARTHEST, _FARTHEST).astype(np.float32)
    missing = np.isnan(deviations)
    deviations[missing] = 0
    spread = scaling.spread.astype(np.float32)
    tamed = np.arcsinh(deviations) / spread[1]
    out[0, :, numbers] = _soften(deviations / spread[0], _KNEES[0])
    out[1, :, numbers] = tamed = _soften(tamed, _KNEES[1])

    (first, second), terms = scaling.pairs, scaling.pair_terms
    disagreement = _soften(tamed[:, first] * terms[0] + tamed[:, second] * terms[1] + terms[2], _KNEES[0])
    out[1, :, pairs] = np.where(missing[:, first] | missing[:, second], 0, disagreement)

    tested = values[:, scaling.indicators]
    indicated = (tested == scaling.indicated) | (np.isnan(tested) & np.isnan(scaling.indicated))
    out[:, :, indicators] = indicated * _INDICATOR_SIZE
    codes = 2 + np.nan_to_num(values.take(scaling.categories, axis=1), nan=-2).astype(np.intp)
    out[:, :, rarities] = scaling.rarity[scaling.rarity_start + codes]
    return out


def by_variable(scaling: Scaling, weights: np.ndarray) -> np.ndarray:
    """Sum [row, feature] weights into [row, variable]. The two of a pair take half each."""
    numbers, pairs, indicators, rarities = (weights[:, group] for group in scaling.groups)
    sources = [scaling.numbers, *scaling.numbers[scaling.pairs], scaling.indicators, scaling.categories]
    out = np.zeros((len(scaling.usual), len(weights)))
    np.add.at(
        out, np.concatenate(sources), np.hstack([numbers, pairs / 2, pairs / 2, indicators, rarities]).T
    )
    return out.T


def surprises(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """[row, variable]: from 1 up where a value breaks what always held in training, and 0 elsewhere."""
    present, missing, known = scaling.always
    broken = np.array(np.where(np.isnan(values), present, missing), np.float32)
    for place in np.flatnonzero(known):
        broken[:, place] += values[:, place] < 0
    constant = np.flatnonzero(~np.isnan(scaling.usual))
    change = np.abs(values[:, constant] / 2 - scaling.usual[constant] / 2)
    broken[:, constant] += np.where(change > 0, 1 + np.log1p(np.log1p(change)), 0)
    return broken


def _soften(z_scores: np.ndarray, knee: float) -> np.ndarray:
    """Grow only by logarithm past the knee, so that one sparse column does not outweigh several odd ones."""
    return knee * np.arcsinh(z_scores / knee)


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
        spreads = np.maximum(spreads, np.ptp(views, axis=1) / (_INDICATOR_SIZE * np.sqrt(2)))
    return [median, unit, *np.where(spreads > 0, spreads, 1), *present]


def is_flag(seen: np.ndarray) -> bool:
    """Whether there are at most two different values."""
    return not seen.size or bool(((seen == seen.min()) | (seen == seen.max())).all())


def _find_pairs(tamed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each number with the one that it follows most closely, if any follows closely."""
    mean, spread = tamed.mean(axis=0), np.maximum(tamed.std(axis=0), 0.1)
    standard, found = (tamed - mean) / spread, {}
    for start in range(0, tamed.shape[1], _PAIRING_COLUMNS):
        block = standard[:, start : start + _PAIRING_COLUMNS]
        with single_blas():
            correlations = block.T @ block / len(block)
        np.fill_diagonal(correlations, 0)
        for one, other in enumerate(np.abs(correlations).argmax(axis=1)):
            if abs(correlations[one, other]) > _CLOSE:
                found[start + min(one, other), start + max(one, other)] = correlations[one, other]
    pairs, correlation = np.array(list(found), np.int64).reshape(-1, 2).T, np.array(list(found.values()))
    # The constant keeps rounding errors between two copies of a column from counting as disagreement.
    factors = (
        [np.ones(len(found)), -np.sign(correlation)] / spread[pairs] / np.sqrt(2.002 - 2 * abs(correlation))
    )
    return pairs, np.vstack([factors, -(factors * mean[pairs]).sum(axis=0)])


def _until_now(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Close up each date's `present` stretch to its start, in place."""
    for place in np.flatnonzero(np.isfinite(present[0])):
        start, stop = present[:, place]
        values[:, place] -= np.clip(values[:, place], start, stop) - start
    return values
