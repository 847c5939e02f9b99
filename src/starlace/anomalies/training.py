"""Fits a model to rows that may hold anomalies."""

import math

import numpy as np

from starlace.anomalies import calibration
from starlace.anomalies.features.invariants import surprises
from starlace.anomalies.features.scaling import features, learn_scaling
from starlace.anomalies.forest import Shape, fingerprints, forest_scores, grow_forest
from starlace.anomalies.model import Model, Scorer
from starlace.anomalies.suspects import find_suspects
from starlace.anomalies.variables import Layout, Rows

_CLEAN = [Shape(trees=48, sample_size=1024, leaf_size=8)]
# Smaller samples hold fewer of the anomalies that were not set aside, and the smallest hold none.
_UNLABELLED = [Shape(trees=32, sample_size=256, leaf_size=8), Shape(trees=16, sample_size=16, leaf_size=4)]
_MOST_KEPT_ROWS = 50_000
_MOST_KEPT_VALUES = 4_000_000
_GAUGE_ROWS = 4096


def train(
    layout: Layout, rows: Rows, rate: float, assume_clean: bool, rng: np.random.Generator, threads: int | None
) -> Model:
    """Learn from a sample of the rows, and calibrate on that sample or, for a tiny `rate`, a larger one."""
    order = rng.choice(rows.size, math.ceil(min(rows.size, max(_MOST_KEPT_ROWS, 100 / rate))), replace=False)
    keep = min(_MOST_KEPT_ROWS, max(256, _MOST_KEPT_VALUES // len(layout.variables)))
    kept = rows.values(order[:keep])
    scorer = _train_scorer(layout, kept, rows.size, assume_clean, rng, threads)
    scores = scorer.scores_of(rows, threads, order)
    return Model(layout, scorer, calibration.null_scores(scores), rate, kept, scores[:keep])


def _train_scorer(
    layout: Layout,
    values: np.ndarray,
    total: int,
    assume_clean: bool,
    rng: np.random.Generator,
    threads: int | None,
) -> Scorer:
    """`values` is a shuffled sample of a table of `total` rows."""
    scaling = learn_scaling(layout.variables, values)
    views, prints = features(scaling, values), fingerprints(values)
    distinct, which, copies = np.unique(prints, return_inverse=True, return_counts=True)
    # A row is normal if it makes up a tenth of the table, or has a thousand copies in it.
    common = copies >= max(20, min(0.1, 1000 / total) * len(values))
    trusted = np.ones(len(values), bool)
    if not assume_clean:
        trusted = ~find_suspects(layout.variables, values, views, copies[which], threads) | common[which]
    shapes = _CLEAN if assume_clean else _UNLABELLED
    forest = grow_forest(views, prints, np.flatnonzero(trusted), shapes, rng, threads)

    # A surprise lifts a row above nearly all others, unless the table is so sparse that surprises are usual.
    surprising = np.count_nonzero(surprises(scaling.invariants, values).any(axis=1))
    level = 0.999 if surprising <= max(2, len(values) // 100) else 0.1
    gauge = forest_scores(forest, views[:, :_GAUGE_ROWS], prints[:_GAUGE_ROWS])
    return Scorer(scaling, forest, max(float(np.quantile(gauge, level)), 1.0), distinct[common])
