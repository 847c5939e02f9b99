"""Labels that come as a table."""

from typing import Any

import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.tables.columns import counted
from starlace.tables.frames import as_text
from starlace.workspace.building.sources import load_table
from starlace.workspace.labels.answers import Answers
from starlace.workspace.labels.recording import classes, commit, label_text
from starlace.workspace.store.exports import GUESS, IN_AUDIT, ours
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.journal import Action, By, Keying
from starlace.workspace.store.recipe import Recipe

_CONTENT_KEY = "^[0-9a-f]{32}$"
_BUILD = "build"  # who made the step, so that nobody's undo takes it for their own


def import_labels(answers: Answers, source: Any, who: str | None) -> tuple[int | None, int]:
    """Commit a table of ids and labels as one step. Return the step, and how many labels it changed."""
    generation = answers.generation
    table = _read(source, answers.generation.recipe).drop_nulls("label")
    given = answers.current()
    known = classes(answers, given)
    labels = _as_spelt(table["label"], known)
    guesses = _as_spelt(table["guess"], [*known, *labels.unique()])
    table = table.with_columns(labels, guesses, row=_rows(generation, table))
    table = table.drop_nulls("row")
    table = table.with_columns(key=generation.own_keys[table["row"]])
    table = table.unique(["key", "label"], keep="first", maintain_order=True)
    if (clashing := table.filter(pl.col("key").is_duplicated())).height:
        id = generation.ids[clashing["row"][0]]
        raise InputError(f"The row with id {id!r} is given two labels. Keep one.")
    joins_audit = table["audited"] & ~table["row"].is_in(given.audits["row"].implode())
    table = table.filter(table["label"].ne_missing(given.labels[table["row"]]) | joins_audit)
    actions = [Action.AUDIT if audited else Action.TEACH for audited in table["audited"]]
    texts = [label_text(label) for label in table["label"]]
    step = commit(answers, table["row"].to_numpy(), actions, who, texts, table["guess"].to_list())
    return step, table.height


def restore_audit(answers: Answers, results: pl.DataFrame) -> None:
    """After a build from an export, put its audited rows back in the audit, unless answered here already."""
    marks, guesses = ours(IN_AUDIT, results.columns), ours(GUESS, results.columns)
    if not marks or not guesses:
        return
    frame, given = pl.DataFrame([as_text(results[name]) for name in (marks, guesses)]), answers.current()
    rows = frame.select(_is_marked(marks)).to_series().arg_true().cast(pl.Int64)
    rows = rows.filter(given.labels[rows].is_not_null() & ~rows.is_in(given.standing["row"].implode()))
    said = _as_spelt(frame[guesses][rows], classes(answers, given)).to_list()
    actions, labels = [Action.AUDIT] * len(rows), given.labels[rows].to_list()
    if commit(answers, rows.to_numpy(), actions, _BUILD, labels, said):
        progress.notice(f"Kept {counted(len(rows), 'audited row')} in the audit, and out of the training.")


def _is_marked(column: str) -> pl.Expr:
    return pl.col(column).str.to_lowercase().is_in(["true", "1", "1.0", "yes"])


def _read(source: Any, recipe: Recipe) -> pl.DataFrame:
    """The columns `id`, `label`, `key` and `guess` as text, which may be empty, and `audited`."""
    frame = load_table(source, ids=lambda columns: columns).frame
    spelt = {name.casefold(): name for name in frame.columns}

    def first(*names: str | None) -> str | None:
        return next((spelt[name.casefold()] for name in names if name and name.casefold() in spelt), None)

    id = first(recipe.names.id, "id")
    others = [name for name in frame.columns if name != id]
    label = first(recipe.names.label, "label", recipe.label) or (others[0] if len(others) == 1 else None)
    if id is None or label is None:
        found = ", ".join(frame.columns)
        raise InputError(f"Labels need the columns {recipe.names.id!r} and 'label', but there are: {found}.")
    empty = pl.Series(dtype=pl.String).extend_constant(None, frame.height)
    names = {"id": id, "label": label, "origin": first("origin"), "key": first("key")}
    names |= {"audited": ours(IN_AUDIT, frame.columns), "guess": ours(GUESS, frame.columns)}
    table = pl.DataFrame({role: empty if name is None else frame[name] for role, name in names.items()})
    is_audited = _is_marked("audited") | (pl.col("origin") == Action.AUDIT.value)
    return table.with_columns(audited=is_audited.fill_null(False))


def _rows(generation: Generation, table: pl.DataFrame) -> pl.Series:
    """Each label's row, or null. Row numbers move between builds, so a content key counts for more."""
    rows = generation.find(table["id"])
    if generation.recipe.keying.by != By.ID and (keyed := table["key"].str.contains(_CONTENT_KEY)).any():
        by_key = _rows_with(table["key"], generation.own_keys)
        if (keyed & by_key.is_null()).any():  # the file may be from format 1, which sorted names by case
            earlier = generation.keys(Keying(By.CONTENT, tuple(sorted(generation.recipe.keying.columns))))
            by_key = by_key if earlier is None else by_key.fill_null(_rows_with(table["key"], earlier))
        rows = by_key.zip_with(keyed.fill_null(False), rows)
    if rows.has_nulls():
        example = table.filter(rows.is_null()).select(pl.coalesce("id", "key")).item(0, 0)
        lost = f"{rows.null_count():,} of {len(rows):,} labels name no row here, such as {example!r}"
        if rows.null_count() == len(rows):
            raise InputError(f"{lost}. Ids look like {generation.ids[0]!r}.")
        progress.warn(f"Left out: {lost}.")
    return rows


def _rows_with(wanted: pl.Series, keys: pl.Series) -> pl.Series:
    distinct = keys.is_first_distinct().arg_true().cast(pl.Int64)
    return wanted.replace_strict(keys[distinct], distinct, default=None).cast(pl.Int64)


def _as_spelt(labels: pl.Series, known: list[str]) -> pl.Series:
    """Spreadsheets and pandas save true as TRUE and 1 as 1.0, which must not become new classes."""
    spellings = {name.casefold(): name for name in known}
    new = set(labels.drop_nulls().unique()) - set(known)
    return labels.replace({name: spellings.get(name.casefold().removesuffix(".0"), name) for name in new})
