"""Labels going into the journal, and coming out of it as tables."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.column import name_of
from starlace.workspace.labels.answers import Answers, Given, Purpose
from starlace.workspace.labels.names import near_misses, present_names, renamed
from starlace.workspace.store.exports import GUESS
from starlace.workspace.store.journal import Action, Answer, By
from starlace.workspace.store.keys import whole_if_all
from starlace.workspace.store.recipe import check_classes

_CHECKED_NAMES = 20  # of a batch's new classes, so many are compared with the known ones
MOST_CHARACTERS = 1_000


def as_list(values: Any) -> list[Any]:
    """One id or label, or any sequence of them."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def label_texts(labels: Any, count: int) -> list[str]:
    """A label for each of `count` rows. One label may serve them all."""
    texts = [label_text(label) for label in as_list(labels)]
    if len(texts) == 1:
        texts *= count
    if len(texts) != count:
        raise InputError(f"There are {count:,} ids but {len(texts):,} labels.")
    return texts


def commit(
    answers: Answers,
    rows: np.ndarray,
    actions: Sequence[Action],
    who: str | None,
    texts: Sequence[str | None] | None = None,
    guesses: Sequence[str | None] | None = None,
) -> int | None:
    """Check and record one step, and return its number. A row that was audited stays in the audit."""
    if not len(rows):
        return None
    given, blank, audited = answers.current(), [None] * len(rows), set()
    if texts:
        check_classes(given.labels.clone().scatter(rows, pl.Series(texts, dtype=pl.String)))
        audited = set(given.audits["row"])
        if who is None:  # a terminal or a page has asked about them already
            mention_near_misses(texts, classes(answers, given))
    keys = answers.generation.own_keys[rows]
    said = zip(rows.tolist(), keys, actions, texts or blank, guesses or blank, strict=True)
    entries, plain = [], Purpose()
    for row, key, action, text, guess in said:
        sought, reviewed, revision = answers.purposes.get((who, row), plain)
        sought = sought and present_names(given.renames, revision).get(sought, sought)
        entries.append(Answer(key, Action.AUDIT if row in audited else action, text, guess, sought, reviewed))
    return answers.journal.record(answers.generation.recipe.keying, entries, who)


def mention_near_misses(names: Iterable[str | None], known: list[str]) -> None:
    for name in sorted(set(filter(None, names)).difference(known))[:_CHECKED_NAMES]:
        if near := near_misses(name, known):
            progress.notice(f"{name!r} is not the class {near[0]!r}, which is spelt nearly so.")


def classes(answers: Answers, given: Given) -> list[str]:
    """The labels in use: the table's in order of name, and then the others in order of first use."""
    used = set(given.labels.drop_nulls().unique())
    in_table = renamed(answers.table_labels.unique().sort(), given.renames)
    ordered = pl.concat([in_table, given.standing["label"]])
    return [label for label in ordered.unique(maintain_order=True) if label in used]


def labels_table(answers: Answers) -> pl.DataFrame:
    generation, given = answers.generation, answers.current()
    last = given.standing.drop_nulls("row").unique("row", keep="last").select("row", "time", origin="action")
    present = (
        pl.DataFrame({"id": generation.ids, "label": given.labels, "key": generation.own_keys})
        .with_row_index("row")
        .cast({"row": pl.Int64})
        .drop_nulls("label")
        .join(last, "row", "left", maintain_order="left")
        .join(given.audits.rename({"guess": GUESS}), "row", "left", maintain_order="left")
        .select("id", "label", pl.col("origin").fill_null("table"), "time", "key", GUESS)
    )
    # Beside row numbers, an id of an earlier build would pass for one.
    by_id = generation.recipe.keying.by == By.ID
    has_id = (pl.col("keying").str.json_path_match("$.by") == By.ID.value) & by_id
    gone = given.orphans.select(
        pl.when(has_id).then("key").alias("id"),
        "label",
        pl.lit("gone").alias("origin"),
        "time",
        "key",
        pl.col("guess").alias(GUESS),
    )
    if generation.ids.dtype != pl.String:
        gone = gone.with_columns(whole_if_all(gone["id"]))
    table = pl.concat([present, gone], how="vertical_relaxed") if gone.height else present
    table = table if given.audits.height else table.drop(GUESS)
    return table if not by_id or table["id"].has_nulls() else table.drop("key")


def history(answers: Answers) -> pl.DataFrame:
    given = answers.current()
    log = given.entries.with_columns(id=answers.generation.ids.gather(given.entries["row"]))
    log = log.select("step", "time", "id", "action", "label", "undone", "key", "who")
    renames = [
        (step, time, None, "merge" if merges else "rename", new, undone_at is not None, old, who)
        for step, time, who, old, new, merges, undone_at in given.renames
    ]
    return pl.concat([log, pl.DataFrame(renames, log.schema, orient="row")]).sort("step", maintain_order=True)


def label_text(label: Any) -> str:
    label = label.item() if hasattr(label, "item") else label
    text = str(label).lower() if isinstance(label, bool) else name_of(label).strip()
    if not isinstance(label, str | Real) or label != label or not text:
        raise InputError(f"A label is text or a number; got {label!r}. To take a label away, forget the row.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A label has at most {MOST_CHARACTERS:,} characters; got {len(text):,}.")
    return text.encode(errors="replace").decode()
