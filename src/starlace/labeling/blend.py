"""Weighing the experts by how well they predict labels that they have not seen."""

import numpy as np

from starlace.labeling.answers import Taught
from starlace.labeling.experts import PROBES, gaussian_expert, graph_expert, linear_expert, neighbor_expert
from starlace.labeling.selection import place_in_group
from starlace.labeling.setup import Setup

_FIRMNESS = 0.1  # the precision of the Gaussian prior on each weight
_EARLY = 3  # this many labels of each class come before the rest, so that a rare class is among the probes
# Each expert's weight before there is any evidence.
_PRIOR = {
    "graph": 6,
    "neighbors": 1,
    "linear": 0,
    "gaussian": 0,
    "surroundings": 2,
    "smoothed": 3,
    "position": 1,
}
_LINEAR_RIDGE, _GAUSSIAN_RIDGE, _LINK_RIDGE = 0.3, 0.01, 0.3


class Blend:
    """Class probabilities: the softmax of the experts' weighted scores."""

    def __init__(self, setup: Setup, taught: Taught) -> None:
        taught = _rare_classes_first(taught)
        self._experts = {
            "graph": graph_expert(setup, taught),
            "neighbors": neighbor_expert(setup, taught),
            "linear": linear_expert(setup.own, taught, _LINEAR_RIDGE),
            "gaussian": gaussian_expert(setup.own, taught, _GAUSSIAN_RIDGE),
            **{name: gaussian_expert(view, taught, _LINK_RIDGE) for name, view in setup.link_views.items()},
        }

        # The only label of a class cannot be predicted without itself, and so is no evidence.
        codes = taught.codes[:PROBES]
        telling = np.bincount(taught.codes)[codes] > 1
        held_out = [_evidence(name, expert.held_out[telling]) for name, expert in self._experts.items()]
        prior = np.array([_PRIOR[name] for name in self._experts], np.float64)
        weights = fit_weights(np.stack(held_out, axis=-1), codes[telling], prior)
        weights[0] = max(weights[0], 0.01)  # the graph breaks ties
        self.weights = {
            name: float(weight) for name, weight in zip(self._experts, weights, strict=True) if weight
        }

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
    """The most probable weights from 0 up, by Newton's method. `scores` is (probes, classes, experts)."""
    right = scores[np.arange(len(codes)), codes].sum(axis=0)

    def loss(weights: np.ndarray) -> float:
        spread = np.logaddexp.reduce(scores @ weights, axis=1).sum()
        return spread - right @ weights + _FIRMNESS / 2 * np.square(weights - prior).sum()

    weights, current = prior, loss(prior)
    for _ in range(30):
        chances = softmax(scores @ weights)[:, :, None]
        expected = (chances * scores).sum(axis=1, keepdims=True)
        gradient = expected.sum(axis=(0, 1)) - right + _FIRMNESS * (weights - prior)
        free = (weights > 0) | (gradient < 0)
        deviations = ((scores - expected) * np.sqrt(chances)).reshape(-1, len(prior))[:, free]
        step = np.zeros(len(prior))
        step[free] = np.linalg.solve(
            deviations.T @ deviations + _FIRMNESS * np.eye(free.sum()), gradient[free]
        )
        while np.abs(step).max() > 1e-3 and (tried := loss(np.maximum(weights - step, 0))) >= current:
            step /= 2
        if np.abs(step).max() <= 1e-3:
            break
        weights, current = np.maximum(weights - step, 0), tried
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
