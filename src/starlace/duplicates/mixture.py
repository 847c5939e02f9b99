"""The odds that a pair of rows is one thing, learnt from the pairs themselves.

This is Fellegi and Sunter's model, fitted by EM, with more classes of pairs than their two. Besides
strangers and duplicates there are namesakes, who share only a name, and relatives, who share anything but
a name: a family, the shops of one mall, the sizes of one product. Without those classes, the closest
pairs of a clean table would be taken for its duplicates.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from starlace.duplicates.comparison import Compared
from starlace.duplicates.found import DIFFERENT, GAP, LEVELS, OVERLAP, PART

# How often each level, from EQUAL to DIFFERENT, is expected before any pair is seen.
_SAME_NAME = np.array([0.68, 0.16, 0.12, 0.02, 0.02])
_SAME_OTHER = np.array([0.68, 0.1, 0.07, 0.05, 0.1])
_RELATIVE_NAME = np.array([0, 0, 0.02, 0.38, 0.6])
_RELATIVE_OTHER = np.array([0.4, 0.05, 0.05, 0.1, 0.4])
_PRIOR_PAIRS = 10  # what those expectations weigh
_LEAST_PAIRS = 1.0  # added to each class
_ROUNDS = 40
_MOST_PAIRS = 200_000  # to learn from


class Mixture(NamedTuple):
    """The classes are the duplicates, then one kind of relatives for each column of names."""

    rates: np.ndarray  # [class, column, level]: how often its pairs agree so; 1 for a gap
    sizes: np.ndarray  # the pairs in each class, then the namesakes
    strangers: float
    is_name: np.ndarray

    def log_odds(self, compared: Compared) -> np.ndarray:
        weights = self._weights(compared)
        return weights[0] - logsumexp(weights[1:], axis=0)

    def _weights(self, compared: Compared) -> np.ndarray:
        """[class, pair]: the log of how many such pairs each class expects, up to a factor for each pair."""
        logs = np.log(np.maximum(self.rates, 1e-300))
        classes = np.tile(compared.surprise, (len(logs), 1))
        namesakes = compared.of_names.copy()
        for column, levels in enumerate(compared.levels.T):
            classes += logs[:, column, levels]
            if self.is_name[column]:
                namesakes += logs[0, column, levels]
        # Namesakes must differ in something.
        namesakes[~np.isin(compared.levels[:, ~self.is_name], (OVERLAP, DIFFERENT)).any(axis=1)] = -np.inf
        weights = np.vstack([classes, namesakes]) + np.log(self.sizes)[:, None]
        return np.vstack([weights, np.full(len(namesakes), np.log(self.strangers))])


def fit(compared: Compared, is_name: np.ndarray, chances: np.ndarray, rows: int) -> Mixture:
    """Learn from the pairs that could be more than strangers."""
    every = len(compared.levels) // _MOST_PAIRS + 1
    some = Compared(*(part[::every] for part in compared))
    differing = np.flatnonzero(is_name)
    mixture = _fitted(some, every, is_name, differing, rows)
    real = [_are_relatives(mixture, at + 1, chances) for at in range(len(differing))]
    return mixture if all(real) else _fitted(some, every, is_name, differing[real], rows)


def _fitted(compared: Compared, every: int, is_name: np.ndarray, differing: np.ndarray, rows: int) -> Mixture:
    width, classes = len(is_name), 1 + len(differing)
    expected = np.tile(_RELATIVE_OTHER, (classes, width, 1))
    expected[0] = np.where(is_name[:, None], _SAME_NAME, _SAME_OTHER)
    expected[np.arange(1, classes), differing] = _RELATIVE_NAME
    # However many pairs say otherwise, duplicates mostly agree, and on their names above all.
    learnt = np.full((classes, width, 1), 0.98)
    learnt[0, :, 0] = np.where(is_name, 0.4, 0.8)
    rates = np.ones((classes, width, LEVELS))
    rates[..., :GAP] = expected
    mixture = Mixture(rates, np.full(classes + 1, _LEAST_PAIRS + rows / 100), rows * rows / 2, is_name)
    for _ in range(_ROUNDS):
        weights = mixture._weights(compared)
        shares = every * np.exp(weights - logsumexp(weights, axis=0))
        counts = np.array(
            [
                [np.bincount(levels, share, LEVELS)[:GAP] for levels in compared.levels.T]
                for share in shares[:classes]
            ]
        )
        counts = counts + _PRIOR_PAIRS * expected
        rates[..., :GAP] = learnt * counts / counts.sum(axis=2, keepdims=True) + (1 - learnt) * expected
        before, mixture = mixture.sizes, mixture._replace(sizes=shares[:-1].sum(axis=1) + _LEAST_PAIRS)
        if np.allclose(before, mixture.sizes, rtol=0.002, atol=0.02):
            break
    return mixture


def _are_relatives(mixture: Mixture, at: int, chances: np.ndarray) -> bool:
    """Whether a class is more than duplicates with a wrong name: too many, or unlike them elsewhere too."""
    agreeing = mixture.rates[:, :, : PART + 1].sum(axis=2)
    unlike = (agreeing[at] < 0.6 * agreeing[0]) & (chances[:, DIFFERENT] > 0.5)
    return bool(2 * mixture.sizes[at] > mixture.sizes[0] or np.count_nonzero(unlike) > 1)
