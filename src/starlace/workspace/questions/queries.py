"""Questions about a snapshot's rows, and about new rows beside them."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.workspace.building import scores
from starlace.workspace.snapshot import Snapshot
from starlace.workspace.store.neighbors import NEIGHBORS

Where = str | pl.Expr | None

_RECALL = 0.99  # a person reads these lists, and one query is quick at any recall


def similar(snapshot: Snapshot, id: Any, k: int, where: Where) -> pl.DataFrame:
    generation = snapshot.generation
    own = generation.rows_of([id])
    rows, distances = _search(snapshot, generation.index.vectors_of(own), whole("k", k, 1) + 1, where)
    others = np.flatnonzero(rows[0] != own[0])[:k]
    return pl.DataFrame({"id": generation.ids[rows[0, others]], "distance": distances[0, others]})


def search(snapshot: Snapshot, queries: Any, k: int, where: Where) -> pl.DataFrame:
    from starlace.workspace.building.additions import trial_rows

    generation, recipe = snapshot.generation, snapshot.recipe
    given = trial_rows(generation, queries, None)
    rows, distances = _search(snapshot, generation.encoder.transform(given), whole("k", k, 1), where)
    names = pl.int_range(given.height, eager=True) if recipe.numbered else given[recipe.names.id]
    return pl.DataFrame(
        {
            "query": names[np.arange(given.height).repeat(rows.shape[1])],
            "id": generation.ids[rows.ravel()],
            "distance": distances.ravel(),
        }
    )


def anomalies(snapshot: Snapshot, top: int | None, where: Where) -> pl.DataFrame:
    generation, names = snapshot.generation, snapshot.recipe.names
    score, flag = generation.columns([names.anomaly_score, names.anomaly_flag])
    rows = np.arange(generation.size) if where is None else snapshot.rows_where(where)
    count = int(flag[rows].sum()) if top is None else whole("top", top, 0)
    rows = rows[np.argsort(-score.to_numpy()[rows], kind="stable")[:count]]
    rules = scores.explain(generation, snapshot.frame(snapshot.recipe.features, rows))
    return pl.DataFrame(
        {
            "id": generation.ids[rows],
            "score": score[rows],
            "rule": pl.Series([str(rule) for rule in rules], dtype=pl.String),
            "flagged": flag[rows],
        }
    )


def score(snapshot: Snapshot, table: Any, edges: Any) -> pl.DataFrame:
    from starlace.workspace.building.additions import trial_rows

    generation, recipe = snapshot.generation, snapshot.recipe
    given = trial_rows(generation, table, edges)
    values = scores.score(generation, given, snapshot.threads)
    flagged = values > generation.detector.threshold
    rules = [str(rule) for rule in scores.explain(generation, given.filter(flagged))]
    vectors = generation.encoder.transform(given)
    nearest, distances = _search(snapshot, vectors, NEIGHBORS, None)
    return pl.DataFrame(
        {
            "id": pl.int_range(given.height, eager=True)
            if recipe.numbered and table is not None
            else given[recipe.names.id],
            "score": values,
            "flagged": flagged,
            "rule": pl.repeat(None, given.height, dtype=pl.String, eager=True).scatter(
                np.flatnonzero(flagged), rules
            ),
            "nearest": generation.ids[nearest[:, 0]],
            "distance": distances[:, 0],
            **_vote(snapshot, nearest).to_dict(),
        }
    )


def whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number from {least} up; got {value!r}.")
    return int(value)


def _search(snapshot: Snapshot, vectors: np.ndarray, k: int, where: Where) -> tuple[np.ndarray, np.ndarray]:
    only = None if where is None else snapshot.rows_where(where)
    return snapshot.generation.index.search(vectors, k, _RECALL, only=only, threads=snapshot.threads)


def _vote(snapshot: Snapshot, nearest: np.ndarray) -> pl.DataFrame:
    """A label for each new row, from its nearest rows' predictions, weighted by confidence over rank."""
    size, width = nearest.shape
    voters, places = np.unique(nearest, return_inverse=True)
    labels, confidence = (column[places.ravel()] for column in snapshot.predictions.of(voters))
    weights = 1 / np.arange(1, width + 1)
    votes = {
        "row": np.arange(size).repeat(width),
        "label": labels,
        "share": confidence * pl.Series(np.tile(weights, size)),
    }
    totals = pl.DataFrame(votes).group_by("row", "label").agg(pl.col("share").sum() / weights.sum())
    best = totals.sort("row", "share", "label", descending=[False, True, False]).unique(
        "row", keep="first", maintain_order=True
    )
    return best.select(
        predicted_label="label", confidence=pl.when(pl.col("label").is_not_null()).then("share")
    )
