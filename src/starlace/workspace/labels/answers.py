"""The journal's answers, laid over one generation's rows and the labels that its table has."""

import threading
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace.workspace.labels.names import renamed, renamed_after
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.journal import Action, Entry, Journal, Keying, Rename
from starlace.workspace.store.keys import id_text

_SCHEMA = {name: pl.Int64 if name in ("step", "reviewed") else pl.String for name in Entry._fields}


class State(IntEnum):
    OPEN = 0
    TAUGHT = 1
    AUDITED = 2
    SKIPPED = 3


class Purpose(NamedTuple):
    """Why a row was suggested. It is noted with the answer."""

    sought: str | None = None
    reviewed: bool | None = None
    revision: int = 0  # the step as of which `sought` is the class's name


class Given(NamedTuple):
    """What is known of every row as of one step of the journal."""

    revision: int
    labels: pl.Series
    states: np.ndarray
    entries: (
        pl.DataFrame
    )  # every entry, once for each `row` with its key (null if none), and whether `undone`
    log: pl.DataFrame  # the same, with the classes under their present names
    renames: list[Rename]

    @property
    def standing(self) -> pl.DataFrame:
        """The entries that give or take away a label, and were not undone."""
        return self.log.filter(~pl.col("undone"), pl.col("action") != Action.SKIP.value)

    @property
    def audits(self) -> pl.DataFrame:
        """Each `row` in the audit, with the model's `guess` when it was first asked about."""
        audits = self.standing.filter(pl.col("action") == Action.AUDIT.value).drop_nulls("row")
        others = self.standing.filter(pl.col("action") != Action.AUDIT.value)
        ends = others.group_by("row").agg(end=pl.col("step").max())
        audits = audits.join(ends, "row", "left", maintain_order="left")
        audits = audits.filter(pl.col("step") > pl.col("end").fill_null(0))
        return audits.unique("row", keep="first", maintain_order=True).select("row", "guess")

    @property
    def orphans(self) -> pl.DataFrame:
        """The labels whose rows have gone."""
        gone = self.standing.filter(pl.col("row").is_null())
        return gone.unique(["keying", "key"], keep="last", maintain_order=True).drop_nulls("label")


class Answers:
    def __init__(self, generation: Generation, journal: Journal) -> None:
        self.generation, self.journal = generation, journal
        self._lock = threading.Lock()
        self._keys: dict[str, pl.Series | None] = {}
        self._given: Given | None = None
        self.purposes: dict[tuple[str | None, int], Purpose] = {}  # by who was asked, and the row

    @cached_property
    def table_labels(self) -> pl.Series:
        generation = self.generation
        if generation.recipe.label is None:
            return pl.Series("label", dtype=pl.String).extend_constant(None, generation.size)
        return id_text(generation.column(generation.recipe.label)).alias("label")

    def current(self) -> Given:
        """Catch up with the journal, whoever wrote to it."""
        with self._lock:
            known = self._given
            news = self.journal.since(known.revision if known else 0)
            if known is None or news.revision != known.revision:
                log = self._placed(pl.DataFrame(news.entries, _SCHEMA, orient="row"))
                log = pl.concat([known.entries, log], rechunk=True) if known else log
                log = log.with_columns(pl.col("undone") | pl.col("step").is_in(news.undone))
                known = self._given = self._replayed(news.revision, log, news.renames)
            return known

    def before(self, step: int) -> Given:
        """What was known when a step was recorded, even if somebody else got in just ahead of it."""
        if (known := self._given) and known.revision == step - 1:
            return known
        known = self.current()
        return self._replayed(step - 1, known.entries.filter(pl.col("step") < step), known.renames)

    def _placed(self, entries: pl.DataFrame) -> pl.DataFrame:
        """Each entry with the rows that have its key, or else its alias."""
        placed = self._with_rows(entries, "keying", "key")
        lost = placed["row"].is_null() & placed["alias"].is_not_null()
        if lost.any():
            placed = placed.with_row_index("order")
            found = self._with_rows(placed.filter(lost).drop("row"), "alias_keying", "alias")
            placed = pl.concat([placed.filter(~lost), found]).sort("order", "row").drop("order")
        return placed.with_columns(undone=False)

    def _with_rows(self, entries: pl.DataFrame, keying: str, key: str) -> pl.DataFrame:
        places = [pl.DataFrame(schema={keying: pl.String, key: pl.String, "row": pl.Int64})]
        for (text,), group in entries.group_by(keying):
            if text not in self._keys:
                self._keys[text] = self.generation.keys(Keying.loads(text))
            if (keys := self._keys[text]) is not None:
                rows = keys.is_in(group[key].implode()).arg_true().cast(pl.Int64)
                places.append(
                    pl.DataFrame(
                        {keying: pl.repeat(text, len(rows), eager=True), key: keys[rows], "row": rows}
                    )
                )
        return entries.join(pl.concat(places), [keying, key], "left", maintain_order="left_right")

    def _replayed(self, revision: int, entries: pl.DataFrame, renames: list[Rename]) -> Given:
        log = renamed_after(entries, ["label", "guess", "sought"], renames)
        live = log.filter(~pl.col("undone")).drop_nulls("row")
        is_skip = pl.col("action") == Action.SKIP.value
        last = live.filter(~is_skip).unique("row", keep="last", maintain_order=True)
        labels = renamed(self.table_labels, renames).clone().scatter(last["row"], last["label"])
        states = np.where(labels.is_null().to_numpy(), State.OPEN, State.TAUGHT).astype(np.int8)
        # Copies of a row share its answer. An audit counts that answer once, and the model sees it for none.
        audited = last.filter(pl.col("action") == Action.AUDIT.value)
        states[audited["row"].to_numpy()] = State.SKIPPED
        states[audited.unique(["keying", "key"], keep="first")["row"].to_numpy()] = State.AUDITED
        skipped = live.unique("row", keep="last").filter(is_skip)["row"].to_numpy()
        states[skipped[states[skipped] == State.OPEN]] = State.SKIPPED
        return Given(revision, labels, states, entries, log, renames)
