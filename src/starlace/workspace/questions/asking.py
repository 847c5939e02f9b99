"""Which rows to put to whom."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import polars as pl

from starlace.workspace.labels.answers import Purpose, State
from starlace.workspace.questions.reports import Suspects
from starlace.workspace.snapshot import Snapshot

Choose = Callable[[np.ndarray], np.ndarray]  # from the rows that others hold, to the rows to ask about


def offer(now: Snapshot, choose: Choose, purpose: Purpose, who: str | None) -> np.ndarray:
    """Choose rows, keep them from the others while `who` looks at them, and remember why they were chosen."""
    journal, busy = now.answers.journal, np.empty(0, np.int64)
    while True:
        if who is not None and (held := journal.held_by_others(who)):
            busy = now.generation.own_keys.is_in(held).arg_true().to_numpy().astype(np.int64)
        rows = choose(busy)
        with suppress(OSError):  # the workspace is read-only
            if who is not None and not journal.hold(now.generation.own_keys[rows].to_list(), who):
                continue
        now.answers.purposes.update({(who, row): purpose for row in rows.tolist()})
        return rows


def to_teach(now: Snapshot, count: int, find: str | None, busy: np.ndarray) -> np.ndarray:
    given = now.answers.current()
    unseen = find is not None and not (given.labels.filter(given.states == State.TAUGHT) == find).any()
    with now.predictions.labeler(given) as labeler:
        return labeler.suggest(count, find=find, busy=busy, hints=now.kept(_oddest_first) if unseen else None)


def to_audit(now: Snapshot, count: int, busy: np.ndarray) -> np.ndarray:
    with now.predictions.labeler() as labeler:
        return _first_free(labeler.suggest_audit(count + len(busy)), count, busy)


def to_review(now: Snapshot, count: int, busy: np.ndarray) -> np.ndarray:
    """The suspect labels that no review has looked at."""
    given = now.answers.current()
    seen = given.log.filter(~pl.col("undone"), pl.col("reviewed") == 1)["row"].drop_nulls().unique()
    rows = now.kept(Suspects).ranked(given, exact=False)["row"].to_numpy()
    return _first_free(rows, count, np.union1d(busy, seen.to_numpy()))


def _first_free(rows: np.ndarray, count: int, busy: np.ndarray) -> np.ndarray:
    return rows[~np.isin(rows, busy)][:count]


def _oddest_first(now: Snapshot) -> np.ndarray:
    return np.argsort(-now.generation.column(now.recipe.names.anomaly_score).to_numpy(), kind="stable")
