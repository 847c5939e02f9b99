"""Multinomial logistic regression with one positive weight an expert."""

from typing import NamedTuple

import numpy as np

_STEPS = 30


class Probes(NamedTuple):
    scores: np.ndarray  # of shape (probes, classes, experts), with each probe's own class first
    counts: np.ndarray  # how many labels each stands for


def fit_weights(probes: Probes, prior: np.ndarray, rate: float) -> tuple[np.ndarray, float]:
    """The most probable weights, by Newton's method, and their loss: the misfit plus the move from `prior`.

    The gamma prior peaks at `prior`. It lets no weight reach 0, so that noisy labels get an average of the
    experts, and not the one that was lucky.
    """
    scores, counts, shape = probes.scores[:, 1:] - probes.scores[:, :1], probes.counts, rate * prior
    flat = scores.reshape(-1, len(prior))

    def judged(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and the chance of each wrong class."""
        logits = (flat @ weights).reshape(scores.shape[:2])
        top = logits.max(axis=1, keepdims=True, initial=0)
        odds = np.exp(logits - top)
        total = odds.sum(axis=1, keepdims=True) + np.exp(-top)
        moved = rate * (weights - prior).sum() - shape @ np.log(weights / prior)
        return float(counts @ (np.log(total) + top)[:, 0] + moved), odds / total

    weights, (loss, chances) = prior, judged(prior)
    for _ in range(_STEPS):
        expected = np.einsum("ij,ijk->ik", chances, scores)
        gradient = counts @ expected + rate - shape / weights
        spread = (flat.T * (counts[:, None] * chances).ravel()) @ flat - (expected.T * counts) @ expected
        # The second term stiffens a falling weight, so that its step stops short of 0.
        curvature = shape / weights**2 + np.maximum(gradient, 0) / weights
        step = np.linalg.solve(spread + np.diag(curvature), gradient)
        if gradient @ step < 1e-3 + 1e-5 * loss:
            break
        for length in 0.5 ** np.arange(_STEPS):
            trial = np.maximum(weights - length * step, weights / 10)
            if (reached := judged(trial))[0] < loss:
                weights, (loss, chances) = trial, reached
                break
    return weights, loss


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
