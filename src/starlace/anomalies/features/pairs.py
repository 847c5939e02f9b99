"""A feature for each two numbers that move together: how far they disagree."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.features.numbers import KNEE, soften
from starlace.kernels.pool import single_blas

_CLOSE = 0.8  # a correlation
_BLOCK = 1024  # pairs are sought within blocks of this many numbers, so that time stays linear
_LEAST_VARIANCE = 0.002  # keeps rounding errors between two copies of a column from counting


class Pairs(NamedTuple):
    members: np.ndarray  # [first or second, pair]: places among the numbers
    terms: np.ndarray  # [first's factor, second's factor or offset; pair]


def learn_pairs(tamed: np.ndarray) -> Pairs:
    """Pair each number of the tamed view with the one that it follows most closely, if any is close."""
    tamed = np.nan_to_num(tamed).astype(np.float64)
    mean, spread = tamed.mean(axis=0), np.maximum(tamed.std(axis=0), 0.1)
    standard, found = (tamed - mean) / spread, {}
    for start in range(0, tamed.shape[1], _BLOCK):
        block = standard[:, start : start + _BLOCK]
        with single_blas():
            correlations = block.T @ block / len(block)
        np.fill_diagonal(correlations, 0)
        for one, other in enumerate(np.abs(correlations).argmax(axis=1)):
            if abs(correlations[one, other]) > _CLOSE:
                found[start + min(one, other), start + max(one, other)] = correlations[one, other]
    members, correlation = np.array(list(found), np.int64).reshape(-1, 2).T, np.array(list(found.values()))
    deviation = np.sqrt(2 + _LEAST_VARIANCE - 2 * abs(correlation))
    factors = [np.ones(len(found)), -np.sign(correlation)] / spread[members] / deviation
    return Pairs(members, np.vstack([factors, -(factors * mean[members]).sum(axis=0)]))


def pair_features(pairs: Pairs, tamed: np.ndarray) -> np.ndarray:
    """[row, pair]: NaN where either number is missing."""
    (first, second), terms = pairs
    return soften(tamed[:, first] * terms[0] + tamed[:, second] * terms[1] + terms[2], KNEE)
