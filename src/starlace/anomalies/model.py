"""A fitted detector: how it is trained, and how it scores and explains rows. Loads no scikit-learn."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from starlace.anomalies import calibration
from starlace.anomalies.features.invariants import surprises
from starlace.anomalies.features.scaling import Scaling, by_variable, features
from starlace.anomalies.forest import Forest, feature_weights, fingerprints, forest_scores
from starlace.anomalies.reasons import Explainer
from starlace.anomalies.rules import Rule
from starlace.anomalies.variables import Layout, Rows, array_rows
from starlace.kernels.pool import run_chunks
from starlace.tables.kinds import is_frame

_CHUNK_CELLS = 1 << 17


@dataclass(frozen=True)
class Scorer:
    """Turns values into scores. Here a higher score is more anomalous."""

    scaling: Scaling
    forest: Forest
    surprise: float  # what a value adds that breaks an invariant
    common: np.ndarray  # the fingerprints of rows with so many copies that they score 0

    def scores(self, values: np.ndarray) -> np.ndarray:
        prints = fingerprints(values)
        scores = forest_scores(self.forest, features(self.scaling, values), prints)
        scores += self.surprise * surprises(self.scaling.invariants, values).sum(axis=1, dtype=np.float64)
        return np.where(np.isin(prints, self.common), 0, scores)

    def scores_of(self, rows: Rows, threads: int | None, chosen: np.ndarray | None = None) -> np.ndarray:
        """The scores of all rows, or of the chosen ones."""

        def score(start: int, stop: int) -> np.ndarray:
            return self.scores(rows.values(slice(start, stop) if chosen is None else chosen[start:stop]))

        chunk = max(16, _CHUNK_CELLS // max(self.scaling.width, len(self.scaling.invariants.constant)))
        total = rows.size if chosen is None else len(chosen)
        return np.concatenate([np.empty(0), *run_chunks(score, total, chunk, threads, "Scoring rows")])

    def weights(self, values: np.ndarray) -> np.ndarray:
        """[row, variable]: each variable's part in the score."""
        parts = feature_weights(self.forest, features(self.scaling, values), fingerprints(values))
        return by_variable(self.scaling, parts) + self.surprise * surprises(self.scaling.invariants, values)


@dataclass(frozen=True)
class Model:
    layout: Layout
    scorer: Scorer
    null: np.ndarray  # the sorted scores of normal training rows
    false_alarm_rate: float
    kept: np.ndarray  # the values of the training rows that rules are tested on
    kept_scores: np.ndarray

    @cached_property
    def threshold(self) -> float:
        return calibration.threshold(self.null, self.false_alarm_rate)

    def rows(self, table: Any) -> Rows:
        """Take a frame, or a 2-D numeric array."""
        if not is_frame(table):
            return array_rows(table, self.layout)
        from starlace.anomalies.frames import frame_rows

        return frame_rows(table, self.layout)

    def explain(self, table: Any) -> list[Rule]:
        rows, explainer = self.rows(table), self._explainer

        def explain(start: int, stop: int) -> list[Rule]:
            values = rows.values(slice(start, stop))
            weights = self.scorer.weights(values)
            return [
                explainer.rule(values[row], weights[row], partial(rows.category, start + row))
                for row in range(stop - start)
            ]

        return list(chain.from_iterable(run_chunks(explain, rows.size, 32, 1, "Finding rules")))

    @cached_property
    def _explainer(self) -> Explainer:
        # With too few rows to flag, the worst few still must not stand in the way of each other's rules.
        limit = min(self.threshold, np.quantile(self.kept_scores, 1 - self.false_alarm_rate, method="higher"))
        return Explainer(self.layout, self.kept, self.kept_scores <= limit)
