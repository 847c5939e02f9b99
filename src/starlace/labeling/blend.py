"""Weighing the experts by how well they predict labels that they have not seen."""

import numpy as np

from starlace.labeling.answers import Taught
from starlace.labeling.experts import PROBES, gaussian_expert, graph_expert, linear_expert, neighbor_expert
from starlace.labeling.selection import place_in_group
from starlace.labeling.setup import Setup

# Each expert's weight before there is any evidence.
_PRIOR = {
    "graph": 6.0,
    "neighbors": 1.0,
    "linear": 0.1,
    "gaussian": 0.1,
    "surroundings": 2.0,
    "smoothed": 3.0,
    "position": 1.0,
}
_RATE = 0.2  # of the gamma prior on each weight; the higher, the more evidence it takes to move one
_RIDGE = {"linear": 0.1, "gaussian": 0.01, "surroundings": 1.5, "smoothed": 0.3, "position": 0.3}
_STEPS = 30
_EARLY = 3  # this many labels of each class come before the rest, so that a rare class is among the probes


class Blend:
    """Class probabilities: the softmax of the experts' weighted scores."""

    def __init__(self, setup: Setup, taught: Taught) -> None:
        taught = _rare_classes_first(taught)
        self._experts = {
            "graph": graph_expert(setup, taught),
            "neighbors": neighbor_expert(setup, taught),
            "linear": linear_expert(setup.own, taught, _RIDGE["linear"]),
            "gaussian": gaussian_expert(setup.own, taught, _RIDGE["gaussian"]),
            **{name: gaussian_expert(view, taught, _RIDGE[name]) for name, view in setup.link_views.items()},
        }

        # The only label of a class cannot be predicted without itself, and so is no evidence.
        codes = taught.codes[:PROBES]
        telling = np.bincount(taught.codes)[codes] > 1
        held_out = [_evidence(name, expert.held_out[telling]) for name, expert in self._experts.items()]
        prior = np.array([_PRIOR[name] for name in self._experts])
        weights = fit_weights(np.stack(held_out, axis=-1), codes[telling], prior)
        self.weights = dict(zip(self._experts, weights.tolist(), strict=True))

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        scores = (
            weight * _evidence(name, self._experts[name].scores(rows))
            for name, weight in self.weights.items()
        )
        return softmax(sum(scores, np.zeros((len(rows), 1))))

    def doubt(self, rows: np.ndarray) -> np.ndarray:
        """1 less the best class's lead in raw score, which is high both far from labels and on borders."""
        scores = sum(weight * self._experts[name].scores(rows) for name, weight in self.weights.items())
        ranked = np.sort(scores, axis=1) / sum(self.weights.values())
        second = np.maximum(ranked[:, -2], 0) if ranked.shape[1] > 1 else 0
        return np.clip(1 - (ranked[:, -1] - second), 1e-3, 1).astype(np.float32)


def fit_weights(scores: np.ndarray, codes: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The most probable weights, by Newton's method. `scores` has the shape (probes, classes, experts).

    The gamma prior peaks at `prior`. It lets no weight reach 0, so that noisy labels get an average of the
    experts, and not the one that was lucky.
    """
    right, shape = scores[np.arange(len(codes)), codes].sum(axis=0), _RATE * prior

    def loss(weights: np.ndarray) -> float:
        misfit = np.logaddexp.reduce(scores @ weights, axis=1).sum() - right @ weights
        return misfit + _RATE * weights.sum() - shape @ np.log(weights)

    weights, current = prior, loss(prior)
    for _ in range(_STEPS):
        chances = softmax(scores @ weights)[:, :, None]
        expected = (chances * scores).sum(axis=1, keepdims=True)
        gradient = expected.sum(axis=(0, 1)) - right + _RATE - shape / weights
        deviations = ((scores - expected) * np.sqrt(chances)).reshape(-1, len(prior))
        # The second term stiffens a falling weight, so that its step stops short of 0.
        curvature = shape / weights**2 + np.maximum(gradient, 0) / weights
        step = np.linalg.solve(deviations.T @ deviations + np.diag(curvature), gradient)
        if gradient @ step < 1e-3:
            break
        for length in 0.5 ** np.arange(_STEPS):
            moved = np.maximum(weights - length * step, weights / 10)
            if (reached := loss(moved)) < current:
                weights, current = moved, reached
                break
    return weights


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _evidence(name: str, scores: np.ndarray) -> np.ndarray:
    """Graph scores fade far from the labels but their order still tells, so half the fading is undone."""
    if name != "graph":
        return scores
    scores = np.maximum(scores, 0)
    return scores / np.sqrt(scores.sum(axis=1, keepdims=True) + 1e-30)


def _rare_classes_first(taught: Taught) -> Taught:
    if len(taught.rows) <= PROBES:
        return taught
    order = np.argsort(np.minimum(place_in_group(taught.codes), _EARLY).astype(np.int8), kind="stable")
    return Taught(taught.rows[order], taught.codes[order], taught.classes)
