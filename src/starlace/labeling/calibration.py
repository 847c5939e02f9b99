"""Turning the blend's logits into honest probabilities, which leave room for classes not yet seen.

The labels are no fair sample: the first are typical rows and the later ones hard, so their held-out accuracy
alone says little of the other rows'. Two small regressions fill the gap. Their coefficients were fitted to
the true accuracy of 377 runs of the labeler, from 2 to 77 classes, and they fade as labels accumulate.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from starlace.labeling.weights import softmax

_SURE = 0.99
_FEW = 30  # labels that can be held out, at which the correction for having few has lost half its say
_BISECTIONS = 14


class Trial(NamedTuple):
    """The blend's logits for some labels, each held out in turn."""

    logits: np.ndarray
    codes: np.ndarray
    counts: np.ndarray  # how many labels each stands for
    alone: np.ndarray  # whether it is its class's only label


class Calibration(NamedTuple):
    sharpness: float  # what the logits are multiplied by
    unseen: float  # the share of the rows that are of classes not yet seen

    @classmethod
    def fit(cls, trial: Trial, logits: np.ndarray, gap: float) -> Self:
        """`logits` are of random rows, and `gap` is their median squared distance to the nearest label."""
        if logits.shape[1] < 2:
            return cls(1.0, float(1 / (trial.counts.sum() + 2)))  # Laplace's rule of succession
        logits = logits.astype(np.float64)
        wanted = expit(_accuracy(trial, logits))
        low, high = -2.5, 2.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            too_sure = softmax(np.exp(middle) * logits).max(axis=1).mean() > wanted
            low, high = (low, middle) if too_sure else (middle, high)
        return cls(float(np.exp(low)), _unseen(trial, logits, gap))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """What a row lacks of 1 is the chance that it is of a class not yet seen."""
        return softmax(self.sharpness * logits.astype(np.float64)) * (1 - self.unseen)


def summing_to_one(chances: np.ndarray) -> np.ndarray:
    """Share the chance of a class not yet seen equally among those that have been."""
    lacking = 1 - chances.sum(axis=1, keepdims=True)
    return chances + np.where(lacking > 1e-9, lacking, 0) / max(chances.shape[1], 1)


def _accuracy(trial: Trial, logits: np.ndarray) -> float:
    """The log odds of being right about a row of a known class."""
    counts, alone = trial.counts * ~trial.alone, trial.alone.sum() / trial.counts.sum()
    # Lone labels leave the weights at their prior, which is the more timid the more classes there are.
    confidence = softmax(logits * (1 + 0.7 * alone**2 * np.log(logits.shape[1] / 2))).max(axis=1).mean()
    tested, wrong = counts.sum(), counts @ (trial.logits.argmax(axis=1) != trial.codes)
    held_out, claimed = logit(np.clip([1 - (wrong + 1) / (tested + 4), confidence], 1 - _SURE, _SURE))
    few = _FEW / (_FEW + tested)
    return (
        logit(min(confidence, 1 - 1e-9))
        - 0.45 * few * claimed
        + 0.2 * (1 - few) * (1 - alone) * (held_out - claimed)
        + alone * (0.42 + 0.29 * claimed - 0.56 * tested / (tested + 10))
    )


def _unseen(trial: Trial, logits: np.ndarray, gap: float) -> float:
    """Good and Turing's estimate, the share of the labels that are alone in their class, scaled down.

    It would hold for random picks, but these seek new classes out. It holds the more, the farther rows are
    from any label, and the more of them have no better support than a lone label has when it is held out.
    """
    if not trial.alone.any():
        return 0.0
    support = trial.logits[trial.alone].max(axis=1)
    weaker = np.searchsorted(np.sort(logits.max(axis=1)), support).mean() / len(logits)
    odds = -3.93 + 2.34 * gap + 0.6 * np.log(weaker + 0.01) + 0.78 * np.log(logits.shape[1])
    return float(min(trial.alone.sum() / trial.counts.sum() * expit(odds), _SURE))
