"""Which users, cards or devices are behind the events?"""

from typing import Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.events.entities import entity_ids
from starlace.graphs.column import name_of
from starlace.tables import Kind
from starlace.tables.columns import find_column
from starlace.workspace.core import Core, whole
from starlace.workspace.snapshot import Snapshot, Where
from starlace.workspace.store.recipe import Recipe

_MOST_CLASSES = 10  # that each get a column of counts


class Entities(Core):
    """The methods of `Workspace` that look at a log by entity."""

    @property
    def entity_columns(self) -> dict[str, str]:
        """A log's entity columns, each with its kind. An ordinary table has none."""
        return dict(log.entities) if (log := self.recipe.log) else {}

    @property
    def time_column(self) -> str | None:
        """The column that puts a log's events in order."""
        return log.clock.column if (log := self.recipe.log) and log.clock else None

    def entities(self, kind: str, top: int | None = None, where: Where = None) -> pl.DataFrame:
        """Rank entities by their worst event.

        Args:
            kind: A kind of entity or one entity column; or any other column, to group the rows by.
            top: How many to give; by default, all.
            where: Count only the events that meet this condition.

        Returns:
            Each entity's `id`, its number of `events`, their `total` amount, its `first` and `last` time,
            its worst `anomaly_score` and that `worst_event`, and how many events are `flagged` and
            `labelled`. With up to ten classes, a column such as `labelled_fraud` counts each.
        """
        now = self._now()
        pairs = memberships(now, kind)
        ranked = summarized(
            now, pairs if where is None else pairs.filter(pairs["row"].is_in(now.rows_where(where)))
        )
        return ranked if top is None else ranked.head(whole("top", top, 0))

    def events(self, kind: str, id: Any) -> pl.DataFrame:
        """One entity's events, in time order.

        Args:
            kind: A kind of entity or one entity column, as for `entities`.
            id: The entity's id.

        Returns:
            Those rows of `frame()`.
        """
        now = self._now()
        pairs = memberships(now, kind)
        rows = pairs.filter(pairs["id"].cast(pl.String) == entity_ids(pl.Series([name_of(id)])))["row"]
        if rows.is_empty():
            raise InputError(f"No event has the {kind} {id!r}.")
        return now.frame(None, in_time_order(now, rows.to_numpy()), "shown")


def in_time_order(now: Snapshot, rows: np.ndarray) -> np.ndarray:
    times, rows = now.generation.times, np.unique(rows)
    return rows if times is None else rows[np.argsort(times[rows], kind="stable")]


def memberships(now: Snapshot, kind: str) -> pl.DataFrame:
    """Each entity's `id` with each `row` that names it."""
    columns = now.frame(_columns_of(now.recipe, kind))
    are_whole = all(dtype.is_integer() for dtype in columns.dtypes)
    parts = [(column if are_whole else entity_ids(column)).to_frame("id") for column in columns]
    pairs = pl.concat([part.with_row_index("row") for part in parts], how="vertical_relaxed").drop_nulls()
    pairs = pairs if are_whole else pairs.with_columns(now.recipe.as_ids(pairs["id"], columns.columns))
    return pairs if len(parts) == 1 else pairs.unique(maintain_order=True)


def summarized(now: Snapshot, pairs: pl.DataFrame) -> pl.DataFrame:
    """What `Workspace.entities` gives, for some of the `memberships`."""
    generation, names, log = now.generation, now.recipe.names, now.recipe.log
    wanted = {"event": names.id, "score": names.anomaly_score, "flag": names.anomaly_flag}
    sums = {"events": pl.len().cast(pl.Int64)}
    if log and log.amount:
        wanted["amount"], sums["total"] = log.amount, pl.col("amount").sum()
    if log and log.clock:
        wanted["time"] = log.clock.column
        sums |= {"first": pl.col("time").min(), "last": pl.col("time").max()}
    labels = now.answers.current().labels
    classes = labels.drop_nulls().unique().sort()
    tests = {"flagged": pl.col("flag"), "labelled": pl.col("label").is_not_null()}
    if len(classes) <= _MOST_CLASSES:
        tests |= {f"labelled_{name}": pl.col("label") == pl.lit(name) for name in classes}
    events = pl.DataFrame({key: generation.column(name) for key, name in wanted.items()} | {"label": labels})
    ranked = events[pairs["row"]].hstack([pairs["id"]]).sort("score", descending=True, maintain_order=True)
    return ranked.group_by("id", maintain_order=True).agg(
        **sums,
        anomaly_score=pl.first("score"),
        worst_event=pl.first("event"),
        **{name: test.sum().cast(pl.Int64) for name, test in tests.items()},
    )


def _columns_of(recipe: Recipe, kind: str) -> list[str]:
    entities = recipe.log.entities if recipe.log else {}
    columns = [name for name, its_kind in recipe.columns.items() if its_kind != Kind.VECTOR]
    found = find_column(kind, dict.fromkeys([*entities.values(), *columns]))
    return [name for name in entities if entities[name] == found] or [found]
