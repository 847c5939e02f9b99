"""A fitted detector, and how it explains rows. Loads no scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from starlace.anomalies import calibration
from starlace.anomalies.dates import timeless
from starlace.anomalies.features.scaling import features
from starlace.anomalies.reasons import Explainer
from starlace.anomalies.reference import MOST_SUMMED_UP, Reference, Summary, reference_size, sum_up
from starlace.anomalies.rules import Distance, Rule
from starlace.anomalies.scorer import Scorer
from starlace.anomalies.variables import Layout, Rows, array_rows, citable, embedded, plain
from starlace.kernels.pool import run_chunks
from starlace.tables.kinds import is_frame

_LEADING = 0.5  # the share of a score from which an embedding is its reason,
_TELLING = 0.25  # and from which it is where no short rule is. A plain column in one is cited from this too.


@dataclass(frozen=True)
class Model:
    layout: Layout
    scorer: Scorer
    null: np.ndarray  # the sorted scores of the training rows
    false_alarm_rate: float
    reference: Reference | Summary

    @cached_property
    def threshold(self) -> float:
        return calibration.threshold(self.null, self.false_alarm_rate)

    @cached_property
    def summary(self) -> Summary:
        """What a file keeps of the training rows."""
        if isinstance(self.reference, Summary):
            return self.reference
        values, normal = (array[:MOST_SUMMED_UP] for array in self.reference[:2])
        variables = self.layout.variables
        whole = np.zeros((len(values), len(variables)))
        whole[:, self.citable] = values
        views = features(self.scorer.halves[0].scaling, timeless(variables, whole)[:, plain(variables)])
        return sum_up([variables[place] for place in self.citable], Reference(values, normal), views[1])

    @cached_property
    def citable(self) -> np.ndarray:
        return citable(self.layout.variables)

    @cached_property
    def embedded(self) -> dict[str, np.ndarray]:
        """The places of each embedding's variables. Format 1 gave the positions of vectors to the trees."""
        return embedded(
            [v._replace(embedding=v.column) if isinstance(v.item, int) else v for v in self.layout.variables]
        )

    @cached_property
    def explainer(self) -> Explainer:
        reference = self.reference.stand_ins() if isinstance(self.reference, Summary) else self.reference
        return Explainer([self.layout.variables[p] for p in self.citable], self.layout.schema, reference)

    def rows(self, table: Any) -> Rows:
        """Take a frame, or a 2-D numeric array."""
        if not is_frame(table):
            return array_rows(table, self.layout)
        from starlace.anomalies.frames import frame_rows

        return frame_rows(table, self.layout)

    def tested_on(self, read: Callable[[list[str]], Any], normal: np.ndarray) -> "Model":
        """The same model, with its rules tested on a table's rows. `read` gives the named columns."""
        from starlace.anomalies.frames import typed_rows

        variables = [self.layout.variables[place] for place in self.citable]
        size = min(len(normal), reference_size(self.layout.variables))
        some, values = np.random.default_rng(0).choice(len(normal), size, replace=False), np.empty((size, 0))
        if variables:
            frame = read(list(dict.fromkeys(variable.column for variable in variables)))
            values = typed_rows(frame[some], Layout(variables, None)).values(slice(None))
        return replace(self, reference=Reference(values, normal[some]))

    def explain(self, table: Any) -> list[Rule]:
        rows = self.rows(table)

        def explain(start: int, stop: int) -> list[Rule]:
            values = rows.values(slice(start, stop))
            weights, distances = self.scorer.weights(values)
            return [
                self.rule(rows, np.array([start + row]), values[[row]], weights[row], distances[row])
                for row in range(stop - start)
            ]

        return list(chain.from_iterable(run_chunks(explain, rows.size, 32, 1, "Finding rules")))

    def rule(
        self, rows: Rows, chosen: np.ndarray, values: np.ndarray, weights: np.ndarray, distances: np.ndarray
    ) -> Rule:
        """One rule for the chosen rows, from their values and what `Scorer.weights` gives."""
        total = weights.sum() or 1.0
        cited, shares = weights.copy(), {}
        for name, places in self.embedded.items():
            alone = np.isin(places, self.citable) & (weights[places] >= _TELLING * total)
            cited[places], shares[name] = weights[places] * alone, weights[places[~alone]].sum() / total
        share = sum(shares.values())
        rule = self.explainer.rule(
            values[:, self.citable],
            cited[self.citable] * (share < _LEADING or cited.max() >= share * total),
            lambda row, variable: rows.category(int(chosen[row]), variable),
        )
        if rule.short or share < _TELLING:
            return rule
        measured = dict(zip(self.embedded, distances.tolist(), strict=False))
        names = tuple(name for name in shares if shares[name] >= max(shares.values()) / 2)
        far = tuple(Distance(name, measured[name]) for name in names if name in measured)
        return replace(self.explainer.no_rule(), columns=names, distances=far)
