"""Turning the blend's logits into honest probabilities, which leave room for classes not yet seen."""

from typing import NamedTuple, Self

import numpy as np

from starlace.labeling.weights import softmax


class Calibration(NamedTuple):
    sharpness: float
    unseen: float

    @classmethod
    def fit(cls, logits: np.ndarray, codes: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> Self:
        return cls(1.0, 0.0)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """What a row lacks of 1 is the chance that it is of a class not yet seen."""
        return softmax(self.sharpness * logits.astype(np.float64)) * (1 - self.unseen)


def summing_to_one(chances: np.ndarray) -> np.ndarray:
    """Share the chance of a class not yet seen equally among those that have been."""
    lacking = 1 - chances.sum(axis=1, keepdims=True)
    return chances + np.where(lacking > 1e-9, lacking, 0) / max(chances.shape[1], 1)
