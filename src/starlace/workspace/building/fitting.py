"""Fits the encoder, the detector and the index to a source, and writes them as a generation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from starlace import progress
from starlace.anomalies.calibration import too_few
from starlace.anomalies.files import write_model
from starlace.anomalies.frames import learn_frame
from starlace.anomalies.model import Model
from starlace.anomalies.training import train
from starlace.errors import InputError
from starlace.events.scoring import EventScorer
from starlace.neighbors import Index
from starlace.tables import Encoder, Kind
from starlace.tables.encoding.encoder import Earlier
from starlace.workspace.building.links import features_of
from starlace.workspace.building.logs import history_of
from starlace.workspace.building.scores import detector_input, score_columns
from starlace.workspace.store import generation
from starlace.workspace.store.recipe import Recipe, Source


def write_generation(
    path: Path, read: Callable[[], Source], threads: int | None, old: generation.Generation | None
) -> Recipe:
    """The source comes from a call, so that its memory is free again before the index needs some."""
    recipe, vectors = _write_rows(path, read(), threads, old)
    Index.build(vectors, recipe.metric, threads=threads, seed=recipe.seed, path=path / generation.INDEX)
    return recipe


def _write_rows(
    path: Path, source: Source, threads: int | None, old: generation.Generation | None
) -> tuple[Recipe, np.ndarray]:
    """Write everything but the index, and return what that is built from."""
    recipe, rows, links, cells = source
    linked = features_of(rows, links, replace(recipe, link_features=[]))
    recipe = replace(recipe, link_features=[column.name for column in linked])
    rows = rows.hstack(linked + history_of(rows, recipe, threads))
    features = pl.DataFrame([rows[name] for name in recipe.features])
    with progress.task("Learning the columns"):
        encoder = Encoder.fit(features, recipe.features, seed=recipe.seed, text_model=recipe.text_model)
    vectors = encoder.transform(features, threads=threads, earlier=_earlier(old, encoder))
    encoder.save(path / generation.ENCODER)
    confirmed = np.isin(np.arange(rows.height), recipe.confirmed)
    table = detector_input(features, recipe.scored, encoder, vectors)
    times = recipe.log.clock.read(rows) if recipe.log and recipe.log.clock else None
    scores, threshold = _fit_detector(path, recipe, table, times, confirmed, threads)
    if recipe.log:
        scorer = EventScorer.fit(
            recipe.log, rows.filter(~confirmed), scores[~confirmed], recipe.false_alarm_rate
        )
        scorer.save(path / generation.EVENT_SCORER)
        scores, threshold = scorer.scores(features, scores), scorer.threshold
    rows = rows.hstack(score_columns(recipe, scores, threshold))
    generation.write_tables(path, Source(recipe, rows, links, cells))
    return recipe, vectors


def _earlier(old: generation.Generation | None, encoder: Encoder) -> Earlier | None:
    """The texts of the build before and their vectors, if a pretrained model could be spared them."""
    if old is not None and set(encoder.text_models.values()) - {"words"}:
        with suppress(InputError, OSError):  # this build may be to mend those files
            texts = pl.DataFrame(old.columns(old.encoder.text_models))
            return Earlier(old.encoder, texts, old.vectors, scaled=old.recipe.metric == "cosine")
    return None


def _fit_detector(
    path: Path,
    recipe: Recipe,
    table: pl.DataFrame,
    times: np.ndarray | None,
    confirmed: np.ndarray,
    threads: int | None,
) -> tuple[np.ndarray, float]:
    """Save the detector, and give the rows' scores and its threshold."""
    # A text that was not encoded is the same in all rows.
    texts = {name: Kind.VECTOR if table[name].dtype == pl.Array else Kind.CATEGORY for name in table.columns}
    kinds = {name: texts[name] if kind == Kind.TEXT else kind for name, kind in recipe.scored.items()}
    model, scores = fit_model(recipe, table, kinds, np.flatnonzero(~confirmed), threads, times)
    if warning := too_few(recipe.false_alarm_rate, int((~confirmed).sum())):
        progress.warn(warning)
    write_model(path / generation.DETECTOR, model, {"assume_clean": False, "random_state": int(recipe.seed)})
    return scores, model.threshold


def fit_model(
    recipe: Recipe,
    table: pl.DataFrame,
    kinds: dict[str, Kind],
    usable: np.ndarray,
    threads: int | None,
    times: np.ndarray | None,
) -> tuple[Model, np.ndarray]:
    """What a `Detector` learns from the `usable` rows, and all rows' scores. It would load scikit-learn."""
    (layout, rows), random = learn_frame(table, kinds, times), np.random.RandomState(recipe.seed)
    model = train(layout, rows, usable, recipe.false_alarm_rate, False, random, threads)
    return model, model.scorer.scores_of(rows, threads)
