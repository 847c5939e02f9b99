"""Turning the blend's logits into honest probabilities, which leave room for classes not yet seen.

The labels are no fair sample: the first are typical rows and the later ones hard, so their held-out accuracy
alone says little of the other rows'. Two small regressions fill the gap, and fade as labels accumulate.
benchmarks/labeling_confidence.py fits their coefficients.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from starlace.labeling.weights import softmax

# A coefficient for each of `Signs.of_error`, and then for each of `Signs.of_unseen`.
COEFFICIENTS = np.array(
    [0.38, -1.96, -0.62, 0.68, 4.71, -0.96, -0.64, 0.86, -0.33, -0.69, 0.31, 0.47, 3.11, 1.79, -0.69]
)
UNRIVALLED = 0.5  # the confidence in a lone class, whose labels may be a mere list of known cases
_SURE = 0.98
_FEW = 30  # labels that can be held out, at which the correction for having few has lost half its say
_BISECTIONS = 14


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
    sharp: np.ndarray  # and of the one that goes by the nearest labels
    to_label: np.ndarray  # each row's squared distance to the nearest label
    to_other: np.ndarray  # and to the nearest other of these rows


class Signs(NamedTuple):
    """What the regressions read. The fields may have a further, first axis, for many runs at once."""

    claimed: np.ndarray  # the log odds of the blend's own mean confidence
    of_error: np.ndarray
    alone: np.ndarray  # the share of the labels that are alone in their class
    of_unseen: np.ndarray

    @classmethod
    def read(cls, trial: Trial, survey: Survey) -> Self:
        logits, classes = survey.logits.astype(np.float64), survey.logits.shape[1]
        counts, alone = trial.counts * ~trial.alone, trial.alone.sum() / trial.counts.sum()
        tested, wrong = counts.sum(), counts @ (trial.logits.argmax(axis=1) != trial.codes)
        few = _FEW / (_FEW + tested)
        # Lone labels leave the weights at their prior, which is the more timid the more classes there are.
        confidence = softmax(logits * (1 + 0.7 * alone**2 * np.log(classes / 2))).max(axis=1).mean()
        claimed, best, graph = _odds(confidence), logits.argmax(axis=1), np.maximum(survey.graph, 0) + 1e-12
        shares = np.bincount(best) / len(best)
        of_error = [
            (1 - few) * (1 - alone) * (_odds(1 - (wrong + 1) / (tested + 4)) - claimed),
            alone,
            alone * claimed,
            few,
            few * alone,
            few * claimed,
            few * np.log((survey.to_label + 1e-3) / (survey.to_other + 1e-3)).mean(),
            few * _odds((graph.max(axis=1) / graph.sum(axis=1)).mean()),  # how clean the clusters are
            few * _odds(shares.max()),
        ]
        # The rows that have no better support than a lone label has when it is held out.
        weaker = np.searchsorted(np.sort(logits.max(axis=1)), trial.logits[trial.alone].max(axis=1))
        of_unseen = [
            1,
            np.log(classes),
            np.log(weaker.sum() / max(len(weaker), 1) / len(best) + 0.01),
            np.clip(survey.to_label - survey.to_other, -4, 4).mean(),
            np.log(classes * shares @ shares),  # classes not yet seen swell a few of the known ones
            _odds((survey.sharp.argmax(axis=1) == best).mean()),
        ]
        return cls(logit(min(confidence, 1 - 1e-9)), np.array(of_error), alone, np.array(of_unseen))

    def estimates(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The accuracy on the known classes, and the share of the rows that are of others.

        For random picks that share is `alone`, as Good and Turing found. Ours seek new classes out.
        """
        error, unseen = np.split(coefficients, [self.of_error.shape[-1]])
        return expit(self.claimed + self.of_error @ error), self.alone * expit(self.of_unseen @ unseen)


class Calibration(NamedTuple):
    sharpness: float  # what the logits are multiplied by
    unseen: float  # the share of the rows that are of classes not yet seen

    @classmethod
    def fit(cls, trial: Trial, survey: Survey) -> Self:
        if survey.logits.shape[1] < 2:
            return cls(1.0, 1 - UNRIVALLED)
        wanted, unseen = Signs.read(trial, survey).estimates(COEFFICIENTS)
        logits, low, high = survey.logits.astype(np.float64), -2.5, 2.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            too_sure = softmax(np.exp(middle) * logits).max(axis=1).mean() > wanted
            low, high = (low, middle) if too_sure else (middle, high)
        return cls(float(np.exp(low)), min(float(unseen), _SURE))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """What a row lacks of 1 is the chance that it is of a class not yet seen."""
        return softmax(self.sharpness * logits.astype(np.float64)) * (1 - self.unseen)


def summing_to_one(chances: np.ndarray) -> np.ndarray:
    """Share the chance of a class not yet seen equally among those that have been."""
    lacking = 1 - chances.sum(axis=1, keepdims=True)
    return chances + np.where(lacking > 1e-9, lacking, 0) / max(chances.shape[1], 1)


def _odds(share: float) -> float:
    return logit(np.clip(share, 1 - _SURE, _SURE))
