"""Ranking the given labels by how strongly the other labels speak against them."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from starlace.labeling.blend import Blend
from starlace.labeling.experts import MOST_LABELS
from starlace.labeling.panel import Panel
from starlace.labeling.selection import place_in_group

_FOLDS, _SLACK, _STEPS = 5, 3.0, 30
_EFFORT = 10**6  # labels times classes in one regression


class Suspects(NamedTuple):
    """Given labels that may be wrong, the likeliest first.

    Attributes:
        rows: Their row numbers.
        labels: The label that each was given.
        suggested: The likeliest other label of each.
        scores: 1 less the probability that the other labels give to the given one.
    """

    rows: np.ndarray
    labels: np.ndarray
    suggested: np.ndarray
    scores: np.ndarray


def judge(blend: Blend) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """A function from places among the panel's taught rows to each label's likeliest rival, and its score.

    The blend is fitted to name the best class. Logistic regression also tells a near miss from a far one, so
    the two held-out probabilities are averaged, geometrically.
    """
    panel, folds = blend.panel, place_in_group(blend.panel.taught.codes) % _FOLDS
    models = [_regression(panel, folds != fold) for fold in range(_FOLDS)]

    def against(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances, codes = blend.held_out(places), panel.taught.codes[places]
        points = panel.columns.view[panel.taught.rows[places]]
        for fold, model in enumerate(models):
            if model is not None and len(inside := np.flatnonzero(folds[places] == fold)):
                cells = np.ix_(inside, model.classes_)
                chances[cells] = np.sqrt(chances[cells] * model.predict_proba(points[inside]))
        own = (np.arange(len(places)), codes)
        scores, chances[own] = 1 - chances[own], -1
        # Nothing can speak for the only label of a class, so that is not held against it in full.
        return chances.argmax(axis=1), np.where(panel.sizes[codes] > 1, scores, scores / 2)

    return against


def _regression(panel: Panel, chosen: np.ndarray) -> Any:
    """Logistic regression on the chosen labels, or None if they are of one class."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    rows, codes, classes = panel.taught
    places = np.flatnonzero(chosen)[: np.clip(_EFFORT // classes, 3 * classes, MOST_LABELS)]
    if len(np.unique(codes[places])) < 2:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(C=_SLACK, max_iter=_STEPS, tol=1e-3)
        return model.fit(panel.columns.view[rows[places]], codes[places])
