"""Labels going into the journal, and coming out of it as tables."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.graphs.column import name_of
from starlace.workspace.labels.answers import Answers
from starlace.workspace.store.journal import Action, By
from starlace.workspace.store.keys import whole_if_all
from starlace.workspace.store.recipe import check_classes

MOST_CHARACTERS = 1_000


def as_list(values: Any) -> list[Any]:
    """One id or label, or any sequence of them."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def record(answers: Answers, ids: Any, action: Action, labels: Any = None) -> int | None:
    """Check and commit one step, and return its number. One label may serve all the ids."""
    rows = answers.generation.rows_of(as_list(ids))
    texts: list[str | None] = [None]
    if action in (Action.TEACH, Action.AUDIT):
        texts = [label_text(label) for label in as_list(labels)]
    if len(texts) == 1:
        texts *= len(rows)
    if len(texts) != len(rows):
        raise InputError(f"There are {len(rows):,} ids but {len(texts):,} labels.")
    return commit(answers, rows, [action] * len(rows), texts)


def commit(answers: Answers, rows: np.ndarray, actions: list[Action], texts: list[str | None]) -> int | None:
    if not len(rows):
        return None
    if any(texts):
        labels = answers.current().labels.clone()
        check_classes(labels.scatter(rows, pl.Series(texts, dtype=pl.String)))
    keys = answers.generation.own_keys[rows].to_list()
    return answers.journal.record(answers.generation.recipe.keying, zip(keys, actions, texts, strict=True))


def classes(answers: Answers) -> list[str]:
    """The labels in use: the table's in order of name, and then the others in order of first use."""
    given = answers.current()
    used = set(given.labels.drop_nulls().unique())
    ordered = pl.concat([answers.table_labels.unique().sort(), given.standing["label"]])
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
        .select("id", "label", pl.col("origin").fill_null("table"), "time", "key")
    )
    # Beside row numbers, an id of an earlier build would pass for one.
    by_id = generation.recipe.keying.by == By.ID
    has_id = (pl.col("keying").str.json_path_match("$.by") == By.ID.value) & by_id
    gone = given.orphans.select(
        pl.when(has_id).then("key").alias("id"), "label", pl.lit("gone").alias("origin"), "time", "key"
    )
    if generation.ids.dtype != pl.String:
        gone = gone.with_columns(whole_if_all(gone["id"]))
    table = pl.concat([present, gone], how="vertical_relaxed") if gone.height else present
    return table if not by_id or table["id"].has_nulls() else table.drop("key")


def history(answers: Answers) -> pl.DataFrame:
    log = answers.current().log
    return log.with_columns(id=answers.generation.ids.gather(log["row"])).select(
        "step", "time", "id", "action", "label", "undone", "key"
    )


def label_text(label: Any) -> str:
    label = label.item() if hasattr(label, "item") else label
    text = str(label).lower() if isinstance(label, bool) else name_of(label).strip()
    if not isinstance(label, str | Real) or label != label or not text:
        raise InputError(f"A label is text or a number; got {label!r}. To take a label away, forget the row.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A label has at most {MOST_CHARACTERS:,} characters; got {len(text):,}.")
    return text.encode(errors="replace").decode()
