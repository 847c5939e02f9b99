"""Labels going into the journal, and coming out of it as tables."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.column import name_of
from starlace.workspace.journal import Action, Journal
from starlace.workspace.plan import check_classes
from starlace.workspace.snapshot import Snapshot

MOST_CHARACTERS = 1_000


def as_list(values: Any) -> list[Any]:
    """One id or label, or any sequence of them."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def record(snapshot: Snapshot, journal: Journal, ids: Any, action: Action, labels: Any = None) -> int | None:
    """Check and commit one step, and return its number. One label may serve all the ids."""
    rows = snapshot.generation.rows_of(as_list(ids))
    texts: list[str | None] = [None]
    if action in (Action.TEACH, Action.AUDIT):
        texts = [_label_text(label) for label in as_list(labels)]
    if len(texts) == 1:
        texts *= len(rows)
    if len(texts) != len(rows):
        raise InputError(f"There are {len(rows):,} ids but {len(texts):,} labels.")
    return _commit(snapshot, journal, rows, [action] * len(rows), texts)


def _commit(
    snapshot: Snapshot, journal: Journal, rows: np.ndarray, actions: list[Action], texts: list[str | None]
) -> int | None:
    if not len(rows):
        return None
    if any(texts):
        labels = snapshot.answers.current().labels.clone()
        check_classes(labels.scatter(rows, pl.Series(texts, dtype=pl.String)))
    keys = snapshot.generation.own_keys[rows].to_list()
    return journal.record(snapshot.plan.keying, zip(keys, actions, texts, strict=True))


def classes(snapshot: Snapshot) -> list[str]:
    """The labels in use: the table's in order of name, and then the others in order of first use."""
    given = snapshot.answers.current()
    used = set(given.labels.drop_nulls().unique())
    ordered = pl.concat([snapshot.answers.table_labels.unique().sort(), given.standing["label"]])
    return [label for label in ordered.unique(maintain_order=True) if label in used]


def labels_table(snapshot: Snapshot) -> pl.DataFrame:
    generation, given = snapshot.generation, snapshot.answers.current()
    last = given.standing.drop_nulls("row").unique("row", keep="last").select("row", "time", origin="action")
    present = (
        pl.DataFrame({"id": generation.ids, "label": given.labels, "key": generation.own_keys})
        .with_row_index("row")
        .cast({"row": pl.Int64})
        .drop_nulls("label")
        .join(last, "row", "left", maintain_order="left")
        .select("id", "label", pl.col("origin").fill_null("table"), "time", "key")
    )
    by_id = pl.col("keying").str.json_path_match("$.by") == "id"
    gone = given.orphans.select(
        pl.when(by_id).then("key").alias("id"), "label", pl.lit("gone").alias("origin"), "time", "key"
    )
    table = pl.concat([present, gone], how="vertical_relaxed") if gone.height else present
    return table if snapshot.plan.numbered or table["id"].has_nulls() else table.drop("key")


def history(snapshot: Snapshot) -> pl.DataFrame:
    log = snapshot.answers.current().log
    return log.with_columns(id=snapshot.generation.ids[log["row"]]).select(
        "step", "time", "id", "action", "label", "undone", "key"
    )


def import_table(snapshot: Snapshot, journal: Journal, source: Any) -> tuple[int | None, int]:
    """Commit a table of ids and labels as one step. Return the step, and how many labels it changed."""
    from starlace.workspace.sources import load_table

    generation = snapshot.generation
    frame = load_table(source, ids=lambda columns: columns).frame
    named, label = _id_and_label(snapshot, frame.columns)
    frame = frame.with_columns(_as_spelt(frame[label], classes(snapshot))).filter(frame[label].is_not_null())
    if named.casefold() == "key" and snapshot.plan.numbered:
        distinct = generation.own_keys.is_first_distinct().arg_true()
        rows = frame[named].replace_strict(generation.own_keys[distinct], distinct, default=None)
    else:
        rows = generation.find(frame[named])
    if rows.has_nulls():
        example = frame[named].filter(rows.is_null())[0]
        lost = f"{rows.null_count():,} of {len(rows):,} labels name no row here, such as {example!r}"
        if rows.null_count() == len(rows):
            raise InputError(f"{lost}. Ids look like {generation.ids[0]!r}.")
        progress.warn(f"Left out: {lost}.")
    origin = frame["origin"] if "origin" in frame else pl.repeat("", frame.height, eager=True)
    found = pl.DataFrame(
        {"row": rows, "label": frame[label], "audit": origin.eq_missing("audit")}
    ).drop_nulls("row")
    found = found.with_columns(key=generation.own_keys[found["row"]]).unique(
        ["key", "label"], keep="first", maintain_order=True
    )
    if (clashing := found.filter(pl.col("key").is_duplicated())).height:
        raise InputError(
            f"The row with id {generation.ids[clashing['row'][0]]!r} is given two labels. Keep one."
        )
    found = found.filter(found["label"].ne_missing(snapshot.answers.current().labels[found["row"]]))
    actions = [Action.AUDIT if audit else Action.TEACH for audit in found["audit"]]
    return _commit(
        snapshot, journal, found["row"].to_numpy(), actions, list(map(_label_text, found["label"]))
    ), found.height


def _as_spelt(labels: pl.Series, known: list[str]) -> pl.Series:
    """Spreadsheets and pandas save true as TRUE and 1 as 1.0, which must not become new classes."""
    spellings = {name.casefold(): name for name in known}
    new = set(labels.drop_nulls().unique()) - set(known)
    return labels.replace({name: spellings.get(name.casefold().removesuffix(".0"), name) for name in new})


def _id_and_label(snapshot: Snapshot, columns: list[str]) -> tuple[str, str]:
    plan, spelt = snapshot.plan, {name.casefold(): name for name in columns}

    def first(*names: str | None) -> str | None:
        return next((spelt[name.casefold()] for name in names if name and name.casefold() in spelt), None)

    named = first("key" if plan.numbered else None, plan.names.id, "id")
    others = [name for name in columns if name != named]
    label = first(plan.names.label, "label", plan.label) or (others[0] if len(others) == 1 else None)
    if named is None or label is None:
        raise InputError(
            f"Labels need the columns {plan.names.id!r} and 'label', but there are: {', '.join(columns)}."
        )
    return named, label


def _label_text(label: Any) -> str:
    label = label.item() if hasattr(label, "item") else label
    text = str(label).lower() if isinstance(label, bool) else name_of(label).strip()
    if not isinstance(label, str | Real) or label != label or not text:
        raise InputError(f"A label is text or a number; got {label!r}. To take a label away, forget the row.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A label has at most {MOST_CHARACTERS:,} characters; got {len(text):,}.")
    return text.encode(errors="replace").decode()
