"""Fits a model to rows that may hold anomalies."""

import math

import numpy as np

from starlace.anomalies import calibration
from starlace.anomalies.forest import fingerprints, forest_scores, grow_forest
from starlace.anomalies.model import Model, Scorer
from starlace.anomalies.scaling import features, learn_scaling, surprises
from starlace.anomalies.variables import Layout, Rows

_MOST_KEPT_ROWS = 50_000
_MOST_KEPT_VALUES = 4_000_000
_SET_ASIDE = 0.2


def train(
    layout: Layout, rows: Rows, rate: float, assume_clean: bool, rng: np.random.Generator, threads: int | None
) -> Model:
    calibrating = rng.choice(
        rows.size, min(rows.size, max(_MOST_KEPT_ROWS, math.ceil(100 / rate))), replace=False
    )
    keep = min(_MOST_KEPT_ROWS, max(256, _MOST_KEPT_VALUES // len(layout.variables)))
    kept = rows.values(calibrating[:keep])
    scorer = _train_scorer(layout, kept, rows.size, assume_clean, rng, threads)
    scores = scorer.scores_of(rows, threads, calibrating)
    null = np.sort(scores) if assume_clean else calibration.without_anomalies(np.sort(scores))
    return Model(layout, scorer, null, rate, kept, scores[:keep])


def _train_scorer(
    layout: Layout,
    values: np.ndarray,
    total: int,
    assume_clean: bool,
    rng: np.random.Generator,
    threads: int | None,
) -> Scorer:
    scaling = learn_scaling(layout.variables, values)
    views, prints, rows = features(scaling, values), fingerprints(values), np.arange(len(values))
    distinct, copies = np.unique(prints, return_counts=True)
    common = distinct[copies >= max(20, min(0.05, 1000 / total) * len(values))]
    if assume_clean:
        forest = grow_forest(views, prints, rows, 1024, 4, rng, threads)
    else:
        first = forest_scores(grow_forest(views, prints, rows, 16, 4, rng, threads), views, prints)
        rows = np.flatnonzero((first <= np.quantile(first, 1 - _SET_ASIDE)) | np.isin(prints, common))
        forest = grow_forest(views, prints, rows, 256, 4, rng, threads)
    scores = forest_scores(forest, np.ascontiguousarray(views[:, :4096]), prints[:4096])
    surprising = np.count_nonzero(surprises(scaling, values).any(axis=1))
    level = 0.999 if surprising <= max(2, len(values) // 100) else 0.1
    return Scorer(scaling, forest, float(np.quantile(scores, level)) or 1.0, common)
