"""Which kinds of anomaly are there?"""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from starlace.workspace.building import scores
from starlace.workspace.core import Core, whole
from starlace.workspace.snapshot import Where
from starlace.workspace.store.generation import Generation

_EXAMPLES = 3

Finding = tuple[np.ndarray, str]  # some rows, worst first, and the rule that they share


class Findings(Core):
    """The method of `Workspace` that reports like anomalies together."""

    def anomaly_groups(self, top: int | None = None, where: Where = None) -> pl.DataFrame:
        """List each group of like anomalies once.

        Every flagged row is in one group. Rows that stand clearly apart together are a group even where
        they are too many to flag.

        Args:
            top: How many groups to give, or `None` for all.
            where: A SQL condition or a Polars expression. Only the rows that meet it are grouped.

        Returns:
            A row a group, worst first: its number in `group`, its `size`, how many of its rows are `flagged`,
            its worst `score`, a `rule` that all its rows meet, the ids of three `examples`, and all `ids`.
        """
        snapshot = self._now()
        generation, names = snapshot.generation, snapshot.recipe.names
        count = None if top is None else whole("top", top, 0)
        score, flag = (c.to_numpy() for c in generation.columns([names.anomaly_score, names.anomaly_flag]))
        wanted = snapshot.rows_where(where)
        found = sorted(_findings(generation, score, flag, wanted), key=lambda f: -score[f[0][0]])[:count]
        ids = pl.Series(
            [generation.ids[rows].to_list() for rows, _ in found], dtype=pl.List(generation.ids.dtype)
        )
        return pl.DataFrame(
            {
                "group": pl.int_range(1, len(found) + 1, eager=True),
                "size": pl.Series([len(rows) for rows, _ in found], dtype=pl.Int64),
                "flagged": pl.Series([int(flag[rows].sum()) for rows, _ in found], dtype=pl.Int64),
                "score": pl.Series([score[rows[0]] for rows, _ in found], dtype=pl.Float64),
                "rule": pl.Series([rule for _, rule in found], dtype=pl.String),
                "examples": ids.list.head(_EXAMPLES),
                "ids": ids,
            }
        )


def _findings(
    generation: Generation, score: np.ndarray, flag: np.ndarray, wanted: np.ndarray
) -> Iterator[Finding]:
    from starlace.anomalies.groups import CANDIDATES, find_groups, group_rules

    rows = np.argsort(-score, kind="stable")[: flag.sum() + math.ceil(CANDIDATES * len(score))]
    features, vectors = scores.stored_rows(generation, rows)
    table = scores.stored_input(generation, features, vectors)
    own = np.ones(len(rows), bool)
    if scorer := generation.event_scorer:
        from starlace.events.rules import history_groups

        alerts = np.flatnonzero(flag[rows] & np.isin(rows, wanted))
        for members, statement in history_groups(
            scorer, features[alerts], scores.own_scores(generation, table[alerts], 1)
        ):
            own[alerts[members]] = False
            yield rows[alerts[members]], statement
    rows, vectors, table = rows[own], vectors[own], table.filter(own)
    groups = find_groups(generation.exact_detector, table, flag[rows])
    normal = ~flag
    for members in groups:
        normal[rows[members]] = False
    asked = np.isin(rows, wanted)
    groups = [members[asked[members]] for members in groups if asked[members].any()]
    groups, rules = group_rules(generation.detector_among(normal), table, groups, flag[rows])
    worst = np.array([members[0] for members in groups], np.int64)
    for members, rule in zip(
        groups, scores.with_nearest(generation, rules, vectors[worst], rows[worst]), strict=True
    ):
        yield rows[members], str(rule)
