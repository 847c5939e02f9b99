"""Turning the blend's logits into honest probabilities, which leave room for classes not yet seen.

The labels are no fair sample: the first are typical rows and the later ones hard. So mean confidence is read
from the model's view of random rows, in two parts. The share of the labels that are alone in their class
stands for rows that the blend cannot be tested on, and the graph says how many of those are right. For the
rest, the blend's own confidence is tempered. benchmarks/labeling_confidence.py fits the coefficients.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from starlace.labeling.weights import softmax

# A coefficient for each of `Signs.of_tested`, and then for each of `Signs.of_alone`.
COEFFICIENTS = np.array([-0.28, -0.47, -0.81, 1.76, -1.84, -4.18, -1.65, 0.77, -3.15])
UNRIVALLED = 0.5  # the confidence in a lone class, if its labels may be a mere list of known cases
_COVERING = -0.6  # the `novelty` below which they cannot
_UNSEEN = 0.75  # of the errors that lone labels stand for, the share that are rows of other classes
_SURE = 0.98
_FEW = 30  # labels that can be held out, at which the correction for having few has lost half its say
_MANY = 1000  # labels, which are then no easier than other rows, so that their held-out accuracy is a floor
_SHARPNESS, _BISECTIONS = (-2.5, 2.0), 14  # the range of its logarithm


class Trial(NamedTuple):
    """The blend's logits for some labels, each held out in turn."""

    logits: np.ndarray
    codes: np.ndarray
    counts: np.ndarray  # how many labels each stands for
    alone: np.ndarray  # whether it is its class's only label


class Survey(NamedTuple):
    """What the model makes of some random rows."""

    logits: np.ndarray
    graph: np.ndarray  # the scores of the most trusted graph expert
    novelty: float


def novelty(to_labels: np.ndarray, to_rows: np.ndarray) -> float:
    """The log of the coverage that one more random label would add, over what an average label adds now.

    It is near 0 for random labels, and falls once no large group of rows is without one. The arguments are
    the similarities of some random rows to the labels, and to each other.
    """
    second, best = np.partition(np.pad(to_labels, ((0, 0), (1, 0))), -2, axis=1)[:, -2:].T
    gains = np.maximum(to_rows - best, 0)
    gain, loss = (gains.sum() - gains.trace()) / len(gains), (best - second).sum() / to_labels.shape[1]
    return float(np.log((gain + 1e-4) / (loss + 1e-4)))


class Signs(NamedTuple):
    """What mean confidence is read from. The fields may have a further, first axis, for many runs at once."""

    claimed: np.ndarray  # the log odds of the blend's own mean confidence
    of_tested: np.ndarray
    alone: np.ndarray  # the share of the labels that are alone in their class
    of_alone: np.ndarray

    @classmethod
    def read(cls, trial: Trial, survey: Survey) -> Self:
        counts, total = trial.counts * ~trial.alone, trial.counts.sum()
        tested, right = counts.sum(), counts @ (trial.logits.argmax(axis=1) == trial.codes)
        confidence = softmax(survey.logits.astype(np.float64)).max(axis=1).mean()
        classes = survey.logits.shape[1]
        few, alone, novel = _FEW / (_FEW + tested), trial.alone.sum() / (total + 1), min(survey.novelty, 0)
        of_tested = [
            few,
            few * _odds(confidence),
            (tested * confidence - right) / (tested + 2),
            # Among random labels, holding one out robs a small class of much, and the blend grows timid.
            (1 - few) * np.exp(novel) * classes * tested / total**2,
        ]
        graph = np.maximum(survey.graph, 0) + 1e-7
        shares = np.bincount(survey.logits.argmax(axis=1)) / len(survey.logits)
        of_alone = [
            1,
            1 / total,
            novel,
            _odds((graph.max(axis=1) / graph.sum(axis=1)).mean()),  # how clean the clusters are
            np.log(classes * shares @ shares),  # classes not yet seen swell a few of the known ones
        ]
        return cls(logit(min(confidence, 1 - 1e-9)), np.array(of_tested), alone, np.array(of_alone))

    def estimates(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The accuracy, and the share of the rows that are of classes not yet seen."""
        tested, alone = np.split(coefficients, [self.of_tested.shape[-1]])
        lost = self.alone * expit(-self.of_alone @ alone)
        known = expit(self.claimed + self.of_tested @ tested)
        return (1 - self.alone) * known + self.alone - lost, _UNSEEN * lost


class Calibration(NamedTuple):
    sharpness: float  # what the logits are multiplied by
    unseen: float  # the share of the rows that are of classes not yet seen

    @classmethod
    def fit(cls, trial: Trial, survey: Survey) -> Self:
        if survey.logits.shape[1] < 2:
            return cls(1.0, 1 / (trial.counts.sum() + 1) if survey.novelty < _COVERING else 1 - UNRIVALLED)
        accuracy, unseen = Signs.read(trial, survey).estimates(COEFFICIENTS)
        if (total := trial.counts.sum()) >= _MANY:
            right = (trial.logits.argmax(axis=1) == trial.codes) & ~trial.alone
            accuracy = max(accuracy, trial.counts @ right / (total + 1))
        logits, (low, high) = survey.logits.astype(np.float64), _SHARPNESS
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            claimed = softmax(np.exp(middle) * logits).max(axis=1).mean()
            low, high = (low, middle) if claimed * (1 - unseen) > accuracy else (middle, high)
        # A softmax over few classes cannot be as unsure as it may have to be.
        lacking = 1 - accuracy / claimed if low == _SHARPNESS[0] else unseen
        return cls(float(np.exp(middle)), float(lacking))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """What a row lacks of 1 is the chance that it is of a class not yet seen."""
        return softmax(self.sharpness * logits.astype(np.float64)) * (1 - self.unseen)


def summing_to_one(chances: np.ndarray) -> np.ndarray:
    """Share the chance of a class not yet seen equally among those that have been."""
    lacking = 1 - chances.sum(axis=1, keepdims=True)
    return chances + np.where(lacking > 1e-9, lacking, 0) / max(chances.shape[1], 1)


def _odds(share: float) -> float:
    return logit(np.clip(share, 1 - _SURE, _SURE))
