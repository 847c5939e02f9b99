"""What the model makes of the answers, as tables."""

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.workspace.labels import recording
from starlace.workspace.labels.answers import Given, State
from starlace.workspace.labels.exports import GUESS, IN_AUDIT, PREDICTION, PROBABILITY
from starlace.workspace.snapshot import Snapshot
from starlace.workspace.store.recipe import free_name

MOST_PROBABILITIES = 250_000_000  # two gigabytes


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
