"""Which rows are anomalous, and why?"""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starlace.workspace.building import scores
from starlace.workspace.core import Core, whole
from starlace.workspace.labels import recording
from starlace.workspace.questions.similar import nearest_to
from starlace.workspace.snapshot import Where

if TYPE_CHECKING:
    from starlace.anomalies import Rule


class Anomalies(Core):
    """The methods of `Workspace` that score rows and explain the scores."""

    def anomalies(self, top: int | None = 20, where: Where = None) -> pl.DataFrame:
        """The most anomalous rows, worst first.

        Args:
            top: How many to list. None lists all that are flagged.
            where: Only rows that meet this: a SQL condition such as `"age > 40"`, or a Polars expression.

        Returns:
            Each row's `id`, its `score`, the `rule` that sets it apart, and whether it is `flagged`.
        """
        snapshot = self._now()
        generation, names = snapshot.generation, snapshot.recipe.names
        score, flag = generation.columns([names.anomaly_score, names.anomaly_flag])
        rows = snapshot.rows_where(where)
        count = int(flag[rows].sum()) if top is None else whole("top", top, 0)
        rows = rows[np.argsort(-score.to_numpy()[rows], kind="stable")[:count]]
        rules = scores.explain_rows(generation, rows)
        return pl.DataFrame(
            {
                "id": generation.ids[rows],
                "score": score[rows],
                "rule": pl.Series([str(rule) for rule in rules], dtype=pl.String),
                "flagged": flag[rows],
            }
        )

    def explain(self, ids: Any) -> "list[Rule]":
        """The `Rule` that sets each of these rows apart. Print one to read it.

        Args:
            ids: One id or several.
        """
        from starlace.events.rules import counted_in

        generation = self._now().generation
        rules = scores.explain_rows(generation, generation.rows_of(recording.as_list(ids)))
        if (recipe := generation.recipe).log is None:
            return rules
        events = pl.DataFrame(generation.columns(recipe.features))
        return counted_in(rules, events, generation.column(recipe.names.anomaly_flag))

    def score(self, table: Any = None, edges: Any = None) -> pl.DataFrame:
        """Score new rows without storing them. New events get the history that they would have once added.

        Args:
            table: The new rows, as a file or a frame.
            edges: New links. With no table, the rows that they name are scored.

        Returns:
            Each row's `id`, `score`, `flagged`, `new_alert` (flagged, and not so in the workspace already),
            `rule` if flagged, `nearest` row with its `distance`, `predicted_label` and `confidence`.
        """
        from starlace.workspace.building.additions import trial_rows
        from starlace.workspace.building.logs import known_rows

        snapshot = self._now()
        generation, recipe = snapshot.generation, snapshot.recipe
        given = trial_rows(generation, table, edges, snapshot.threads)
        vectors = generation.encoder.transform(given, threads=snapshot.threads)
        values = scores.score(generation, given, vectors, snapshot.threads)
        flagged = values > generation.threshold
        flags = generation.column(recipe.names.anomaly_flag)
        was_flagged = flags.gather(known_rows(generation, given)).fill_null(False)
        found = scores.explain(generation, given.filter(flagged), vectors[flagged])
        rules = list(map(str, scores.with_nearest(generation, found, vectors[flagged])))
        nearest, distances = nearest_to(snapshot, vectors, 1, None)
        label, confidence = snapshot.predictions.of_new(vectors, generation.entity_codes_of(given))
        return pl.DataFrame(
            {
                "id": pl.int_range(given.height, eager=True)
                if recipe.numbered and table is not None
                else given[recipe.names.id],
                "score": values,
                "flagged": flagged,
                "new_alert": flagged & ~was_flagged.to_numpy(),
                "rule": pl.repeat(None, given.height, dtype=pl.String, eager=True).scatter(
                    np.flatnonzero(flagged), rules
                ),
                "nearest": generation.ids[nearest[:, 0]],
                "distance": distances[:, 0],
                "predicted_label": label,
                "confidence": confidence,
            }
        )
