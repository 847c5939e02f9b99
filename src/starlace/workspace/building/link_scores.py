"""Scores, flags and rules for links. They are worked out when first asked for, and kept on disk."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.events.links import link_history, plan_links
from starlace.graphs.names import TYPES
from starlace.tables import Kind
from starlace.tables.columns import usual_column
from starlace.workspace.store.generation import Arrays, Generation
from starlace.workspace.store.recipe import free_name

if TYPE_CHECKING:
    from starlace.anomalies.model import Model
    from starlace.events.log import Log
    from starlace.events.scoring import EventScorer


_KEPT = 2_000


class LinkScores:
    """The models learn from the links of the last build alone, so an append leaves them as they were."""

    def __init__(self, generation: Generation, threads: int | None) -> None:
        if generation.recipe.links is None:
            raise InputError("This workspace has no links. Build it with --edges.")
        self._generation, self._plan, self._threads = generation, generation.recipe.links, threads
        self.score_name = free_name("anomaly_score", generation.link_columns)
        self.flag_name = free_name("anomaly_flag", generation.link_columns)

    @property
    def names(self) -> list[str]:
        """The columns that links gain: their history features, then the score and the flag."""
        return [*(feature.name for feature in self.log.features), self.score_name, self.flag_name]

    def columns(self, names: Iterable[str]) -> list[pl.Series]:
        """Some of the columns that `names` lists, for every link."""
        results = self.score_name, self.flag_name
        return [self._results[name] if name in results else self._events[name] for name in names]

    def rules(self, links: np.ndarray) -> list[str]:
        """The rules of these stored links."""
        worst, history = self._stored["worst"], self._stored["history"]
        if not np.isin(links, worst).all():
            return self._rules(self._events[links])
        kept = zip(self.log.features, history[np.searchsorted(worst, links)].T, strict=True)
        return self._rules(
            self._links[links].hstack([pl.Series(f.name, x, nan_to_null=True) for f, x in kept])
        )

    def of_new(self, links: pl.DataFrame, first: int) -> pl.DataFrame:
        """The `score`, `flagged` and `rule` of these links from `first` on. The others are their past."""
        events = self._with_history(links).slice(first)
        scores = self._scores(events)
        flagged = scores > self._models[1].threshold
        rules = pl.repeat(None, events.height, dtype=pl.String, eager=True)
        rules = rules.scatter(np.flatnonzero(flagged), self._rules(events.filter(flagged)))
        return pl.DataFrame({"score": scores, "flagged": flagged, "rule": rules})

    @cached_property
    def log(self) -> "Log":
        return self._plan.log or plan_links(
            self._links, self._links.columns[2:], None, self._plan.directed, True
        )

    @cached_property
    def _links(self) -> pl.DataFrame:
        links = self._generation.links()
        assert links is not None
        return links

    @cached_property
    def _events(self) -> pl.DataFrame:
        return self._with_history(self._links)

    @cached_property
    def _stored(self) -> Arrays:
        """The worst links' history is kept too, since measuring it for their rules would take all links."""

        def compute() -> Arrays:
            scores = self._scores(self._events)
            flags = (scores > self._models[1].threshold).view(np.uint8)
            worst = np.sort(np.argsort(-scores, kind="stable")[: max(_KEPT, int(flags.sum()))])
            history = self._events[worst][self.names[:-2]].cast(pl.Float64).to_numpy()
            return {"scores": scores, "flags": flags, "worst": worst, "history": history}

        return self._generation.cached("link-scores", compute, "with history")

    @cached_property
    def _results(self) -> pl.DataFrame:
        found = self._stored
        return pl.DataFrame({self.score_name: found["scores"], self.flag_name: found["flags"].astype(bool)})

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        """What the detector reads: the links' own columns, or else their history."""
        kinds = {name: Kind(entry["kind"]) for name, entry in self._plan.schema["columns"].items()}
        kinds |= {usual_column(TYPES, self._links.columns) or "": Kind.CATEGORY}
        left_out = [
            *self._plan.ignored,
            *self._plan.times,
            *(self.log.clock.columns if self.log.clock else ()),
        ]
        own = {name: kinds.get(name) for name in self._links.columns[2:] if name not in left_out}
        scored: dict[str, Kind] = {
            name: kind for name, kind in own.items() if kind in (Kind.NUMBER, Kind.CATEGORY)
        }
        return scored or {feature.name: Kind.NUMBER for feature in self.log.features}

    @cached_property
    def _models(self) -> "tuple[Model, EventScorer]":
        from starlace.anomalies.files import read_model, write_model
        from starlace.events.scoring import EventScorer

        generation, recipe = self._generation, self._generation.recipe
        paths = generation.cache_path("link-detector"), generation.cache_path("link-events")
        with suppress(OSError, InputError):
            return read_model(paths[0])[0], EventScorer.load(paths[1], self.log)
        from starlace.workspace.building.fitting import fit_model

        built = self._events
        if appended := recipe.appended_links:
            built = self._with_history(self._links.head(-appended))
        with warnings.catch_warnings(action="ignore"):  # of constant columns
            own, usable = built[list(self._kinds)], np.arange(built.height)
            times = self.log.clock.read(built) if self.log.clock else None
            model, scores = fit_model(recipe, own, self._kinds, usable, self._threads, times)
        scorer = EventScorer.fit(self.log, built, scores, recipe.false_alarm_rate)
        with suppress(OSError):
            write_model(paths[0], model, {})
            scorer.save(paths[1])
        return replace(model, reference=model.summary), scorer  # so its rules are those of the saved one

    def _with_history(self, links: pl.DataFrame) -> pl.DataFrame:
        return links.hstack(link_history(self.log, links, self._plan.directed, self._threads))

    def _scores(self, events: pl.DataFrame) -> np.ndarray:
        return self._models[1].scores(events, self._own_scores(events))

    def _own_scores(self, events: pl.DataFrame) -> np.ndarray:
        model = self._models[0]
        return model.scorer.scores_of(model.rows(events[list(self._kinds)]), self._threads)

    def _rules(self, events: pl.DataFrame) -> list[str]:
        from starlace.events.rules import event_rules

        if not events.height:
            return []
        model, scorer = self._models
        own = model.explain(events[list(self._kinds)])
        return list(map(str, event_rules(scorer, events, self._own_scores(events), own)))
