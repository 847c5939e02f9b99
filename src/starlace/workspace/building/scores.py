"""Anomaly scores, flags and rules for a workspace's rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starlace.tables import Kind
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.recipe import Recipe, free_name

if TYPE_CHECKING:
    from starlace.anomalies import Rule


def detector_input(recipe: Recipe, features: pl.DataFrame, encode: Callable[[], np.ndarray]) -> pl.DataFrame:
    """The columns that the detector reads. It skips free text, so a table of only that comes encoded."""
    if scored := [features[name] for name, kind in recipe.scored.items() if kind != Kind.TEXT]:
        return pl.DataFrame(scored)
    return pl.Series(free_name("encoded_text", recipe.features), encode()).to_frame()


def score_columns(recipe: Recipe, scores: np.ndarray, threshold: float) -> list[pl.Series]:
    return [
        pl.Series(recipe.names.anomaly_score, scores),
        pl.Series(recipe.names.anomaly_flag, scores > threshold),
    ]


def score(generation: Generation, features: pl.DataFrame, threads: int | None) -> np.ndarray:
    """The stored models' scores for any rows. Higher is worse."""
    own, scorer = _own_scores(generation, features, threads), generation.event_scorer
    return scorer.scores(features, own) if scorer else own


def _own_scores(generation: Generation, features: pl.DataFrame, threads: int | None) -> np.ndarray:
    detector = generation.detector
    return detector.scorer.scores_of(detector.rows(_input(generation, features)), threads)


def explain(generation: Generation, features: pl.DataFrame) -> "list[Rule]":
    if not features.height:
        return []
    rules = _own_rules(generation, features)
    if scorer := generation.event_scorer:
        from starlace.events.rules import counted_in, event_rules

        past = pl.DataFrame(generation.columns(generation.recipe.features))
        flags = generation.column(generation.recipe.names.anomaly_flag)
        rules = event_rules(scorer, features, _own_scores(generation, features, 1), rules)
        return counted_in(rules, past, flags)
    return rules


def _own_rules(generation: Generation, features: pl.DataFrame) -> "list[Rule]":
    rules = generation.detector.explain(_input(generation, features))
    kinds = generation.recipe.scored
    if set(kinds.values()) != {Kind.TEXT}:
        return rules
    # Conditions on the positions of an encoding would mean nothing to a reader.
    blank: dict[str, Any] = {"conditions": (), "_readings": (), "short": False, "columns": tuple(kinds)}
    normal = int((generation.detector.kept_scores <= generation.detector.threshold).sum())
    return [replace(rule, **blank, matches=rule.out_of, normal_matches=normal) for rule in rules]


def _input(generation: Generation, features: pl.DataFrame) -> pl.DataFrame:
    return detector_input(generation.recipe, features, lambda: generation.encoder.transform(features))
