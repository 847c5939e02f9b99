"""Anomaly scores, flags and rules for a workspace's rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from starlace.tables import Kind
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.recipe import Recipe

if TYPE_CHECKING:
    from starlace.anomalies import Rule
    from starlace.tables import Encoder


def detector_input(
    features: pl.DataFrame, names: Iterable[str], encoder: "Encoder", vectors: np.ndarray
) -> pl.DataFrame:
    """The named features, with each text as its part of the rows' vectors."""
    spans = {name: encoder.spans[name] for name in encoder.text_models}
    return pl.DataFrame(
        [pl.Series(name, vectors[:, spans[name]]) if name in spans else features[name] for name in names]
    )


def score_columns(recipe: Recipe, scores: np.ndarray, threshold: float) -> list[pl.Series]:
    return [
        pl.Series(recipe.names.anomaly_score, scores),
        pl.Series(recipe.names.anomaly_flag, scores > threshold),
    ]


def score(
    generation: Generation, features: pl.DataFrame, vectors: np.ndarray, threads: int | None
) -> np.ndarray:
    """The stored models' scores for any rows, given with their vectors. Higher is worse."""
    own = own_scores(generation, stored_input(generation, features, vectors), threads)
    return generation.event_scorer.scores(features, own) if generation.event_scorer else own


def own_scores(generation: Generation, table: pl.DataFrame, threads: int | None) -> np.ndarray:
    """The detector's scores for its input."""
    return generation.detector.scorer.scores_of(generation.detector.rows(table), threads)


def explain(generation: Generation, features: pl.DataFrame, vectors: np.ndarray) -> "list[Rule]":
    """A rule for each of any rows, given with their vectors."""
    if not features.height:
        return []
    table = stored_input(generation, features, vectors)
    rules = generation.exact_detector.explain(table)
    if scorer := generation.event_scorer:
        from starlace.events.rules import event_rules

        return event_rules(scorer, features, own_scores(generation, table, 1), rules)
    return rules


def explain_rows(generation: Generation, rows: np.ndarray) -> "list[Rule]":
    """A rule for each of the workspace's own rows."""
    features, vectors = stored_rows(generation, rows)
    return with_nearest(generation, explain(generation, features, vectors), vectors, rows)


def stored_rows(generation: Generation, rows: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
    """Some rows' features and, if the detector scores an embedding, their vectors."""
    features = pl.DataFrame([column[rows] for column in generation.columns(generation.recipe.features)])
    if not generation.detector.embedded:
        return features, np.empty((len(rows), 0), np.float32)
    vectors = np.array(generation.index.vectors_of(rows))
    if generation.recipe.metric == "cosine":  # the index has scaled them, and a text's part was a unit vector
        for part in (vectors[:, generation.encoder.spans[name]] for name in generation.encoder.text_models):
            part /= np.linalg.norm(part, axis=1, keepdims=True)
    return features, vectors


def with_nearest(
    generation: Generation, rules: "list[Rule]", vectors: np.ndarray, rows: np.ndarray | None = None
) -> "list[Rule]":
    """Give each rule about an embedding the nearest row that is not flagged. `rows` pass over themselves."""
    far = [place for place, rule in enumerate(rules) if rule.distances and not rule.short]
    if not far:
        return rules
    ordinary = (~generation.column(generation.recipe.names.anomaly_flag)).arg_true().to_numpy()
    rules = list(rules)
    for place, found in zip(
        far, generation.index.search(vectors[far], 2, 0.99, only=ordinary)[0], strict=True
    ):
        if others := [row for row in found.tolist() if rows is None or row != rows[place]]:
            rules[place] = replace(rules[place], nearest=generation.ids[others[0]])
    return rules


def stored_input(generation: Generation, features: pl.DataFrame, vectors: np.ndarray) -> pl.DataFrame:
    """What the stored detector reads of some rows."""
    names = list(dict.fromkeys(variable.column for variable in generation.detector.layout.variables))
    kinds = generation.recipe.features
    if names[0] not in kinds:  # format 1 scored a table of nothing but text as one vector
        return pl.Series(names[0], vectors).to_frame()
    if Kind.TEXT in map(kinds.get, names):
        return detector_input(features, names, generation.encoder, vectors)
    return pl.DataFrame([features[name] for name in names])
