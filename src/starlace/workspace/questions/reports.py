"""What the model makes of the answers, as tables."""

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.workspace.labels import recording
from starlace.workspace.labels.answers import Given, State
from starlace.workspace.snapshot import Snapshot
from starlace.workspace.store.exports import GUESS, IN_AUDIT, PREDICTION, PROBABILITY
from starlace.workspace.store.recipe import free_name

MOST_PROBABILITIES = 250_000_000  # two gigabytes
_LABELS_A_CHANGE = 500  # a review ranks again once more than one label in so many has changed


class TooManyError(InputError):
    """More probabilities were asked for than should be held at once."""


def probabilities(now: Snapshot, rows: np.ndarray | None) -> list[pl.Series]:
    """A column for each class, under its name. There are none until something is taught."""
    given = now.answers.current()
    if not (given.states == State.TAUGHT).any():
        return []
    names, size = recording.classes(now.answers, given), now.generation.size if rows is None else len(rows)
    if size * len(names) > MOST_PROBABILITIES:
        raise TooManyError(
            f"{size:,} rows and {len(names):,} classes make more than {MOST_PROBABILITIES:,} probabilities."
            " Ask for some rows at a time, with ids=."
        )
    with now.predictions.labeler(given) as labeler:
        by_name = dict(zip(labeler.classes, labeler.predict_proba(rows).T, strict=True))
    return [pl.Series(name, by_name[name], pl.Float64) for name in names]


class Suspects:
    """The taught labels, likeliest wrong first. That is slow, so a review goes on from one ranking."""

    def __init__(self, now: Snapshot) -> None:
        self._predictions = now.predictions
        self._last: tuple[Given, pl.DataFrame] | None = None

    def ranked(self, given: Given, exact: bool) -> pl.DataFrame:
        """`row`, `label`, `suggested_label` and `score`. Unless `exact`, the latest answers may not count."""
        if (last := self._last) and last[0].renames == given.renames:
            changed = (last[0].labels.ne_missing(given.labels)).to_numpy() | (last[0].states != given.states)
            if changed.sum() <= (0 if exact else last[1].height // _LABELS_A_CHANGE):
                return last[1].filter(~changed[last[1]["row"].to_numpy()])
        with self._predictions.labeler(given) as labeler:
            found = labeler.suspect_labels(None)
        columns = [found.rows, found.labels.tolist(), found.suggested.tolist(), found.scores]
        schema = {"row": pl.Int64, "label": pl.String, "suggested_label": pl.String, "score": pl.Float64}
        self._last = given, (table := pl.DataFrame(columns, schema, orient="col"))
        return table


def audit(now: Snapshot, given: Given) -> pl.DataFrame:
    """The `row` and `label` of each answer that the audit counts, with the model's word then and now."""
    table = given.audits.sort("row").rename({"guess": GUESS})
    table = table.filter(given.states[table["row"].to_numpy()] == State.AUDITED)
    guesses = []
    if table.height:
        with now.predictions.labeler(given) as labeler:
            guesses = labeler.guess(table["row"].to_numpy()).tolist()
    label = given.labels[table["row"]].alias("label")
    return table.select("row", label, GUESS, pl.Series(PREDICTION, guesses, pl.String))


def with_results(frame: pl.DataFrame, now: Snapshot, rows: np.ndarray | None) -> pl.DataFrame:
    """These rows' `frame`, with the audit if there is one, and then each class's probability."""
    added: list[pl.Series] = []
    if (audited := audit(now, now.answers.current())).height:
        wanted = pl.DataFrame({"row": np.arange(now.generation.size) if rows is None else rows})
        found = wanted.join(audited, "row", "left", maintain_order="left")
        added = found.select(pl.col("label").is_not_null().alias(IN_AUDIT), GUESS, PREDICTION).get_columns()
    try:
        added += [column.alias(PROBABILITY + column.name) for column in probabilities(now, rows)]
    except TooManyError as error:
        progress.warn(f"The export has no column for each class. {error}")
    taken = frame.columns
    for column in added:
        taken.append(free_name(column.name, taken))
    return frame.hstack(
        [column.alias(name) for column, name in zip(added, taken[frame.width :], strict=True)]
    )
