"""One generation with the answers and predictions that go with it."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.storage.folders import Pin
from starlace.tables.columns import no_such_column
from starlace.workspace.conditions import rows_meeting
from starlace.workspace.labels.answers import Answers
from starlace.workspace.labels.predictions import Predictions
from starlace.workspace.labels.recording import as_list
from starlace.workspace.store.cells import View, are_text
from starlace.workspace.store.generation import Arrays, Generation
from starlace.workspace.store.journal import Journal
from starlace.workspace.store.neighbors import nearest_rows
from starlace.workspace.store.recipe import SOURCE, TARGET

Kept = TypeVar("Kept")
Where = str | pl.Expr | None


class Snapshot:
    def __init__(self, pinned: Pin, journal: Journal, threads: int | None) -> None:
        self.pinned, generation = pinned, Generation(pinned)
        self.generation, self.recipe, self.threads = generation, generation.recipe, threads
        self.answers = Answers(generation, journal)
        self.predictions = Predictions(generation, self.answers, threads)
        self._kept: dict[object, Any] = {}

    def frame(
        self, columns: Iterable[str] | None = None, rows: np.ndarray | None = None, view: View = "parsed"
    ) -> pl.DataFrame:
        """Any of the table's columns, link features and results, for all rows or for a few."""
        names, known = self.recipe.names, self.recipe.columns
        wanted = list(known if columns is None else dict.fromkeys(columns))
        for name in wanted:
            if name not in known:
                raise InputError(no_such_column(name, known))
        live = {names.label, names.predicted_label, names.confidence}
        found = self.generation.columns(name for name in wanted if name not in live)
        if view != "parsed":
            found = [self._as_given(column, view) for column in found]
        if live.intersection(wanted):
            given = self.answers.current()
            found.append(given.labels.alias(names.label))
        if rows is not None:
            found = [column[rows] for column in found]
        if names.predicted_label in wanted or names.confidence in wanted:
            found += self.predictions.of_all(given) if rows is None else self.predictions.of(rows)
        by_name = {column.name: column for column in found}
        return pl.DataFrame([by_name[name] for name in wanted])

    def rows_of(self, ids: Any) -> np.ndarray | None:
        """The numbers of the rows with one id or several; None stands for all."""
        return None if ids is None else self.generation.rows_of(as_list(ids))

    def rows_where(self, condition: Where) -> np.ndarray:
        """The numbers of the rows that meet a SQL condition or a Polars expression, or else of all."""
        if condition is None:
            return np.arange(self.generation.size)
        view: View = "parsed" if isinstance(condition, str) else "shown"  # an expression filters `frame()`
        passed = rows_meeting(
            condition,
            lambda names: self.frame([self.recipe.names.id, *names], view=view),
            self.generation.spelt,
        )
        return passed.arg_true().to_numpy().astype(np.int64)

    def _as_given(self, values: pl.Series, view: View) -> pl.Series:
        name = values.name
        if name == self.recipe.names.id or (cells := self.generation.cells(name)) is None:
            return values
        return cells if name in self.recipe.mixed or are_text(cells, values, view) else values

    def with_ids(self, links: pl.DataFrame) -> pl.DataFrame:
        """Links with ids in place of row numbers."""
        return links.with_columns(self.generation.ids[links[end]].alias(end) for end in (SOURCE, TARGET))

    def nearest(self) -> Arrays:
        return nearest_rows(self.generation, self.threads)

    def kept(self, make: "Callable[[Snapshot], Kept]") -> Kept:
        """`make(self)`, made once. A question keeps here what it has prepared for these rows."""
        if make not in self._kept:
            self._kept.setdefault(make, make(self))
        return self._kept[make]
