"""A build over an earlier one: it may drop nothing that was appended, and move no label to another row."""

from dataclasses import replace

import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.tables import read_table
from starlace.tables.columns import counted
from starlace.workspace.building import roles
from starlace.workspace.building.logs import places_among
from starlace.workspace.store.cells import with_misfits
from starlace.workspace.store.generation import Generation
from starlace.workspace.store.journal import By, Journal, Keying
from starlace.workspace.store.keys import row_keys
from starlace.workspace.store.recipe import SOURCE, TARGET, Recipe, Source


def successor(old: Generation, new: Source, id_was_asked: bool, discard_appended: bool) -> Source:
    """The source to build in place of `old`. Ids that turn out to be positions stop being its keys."""
    recipe, id = new.recipe, new.recipe.names.id
    if not id_was_asked and recipe.keying.by == By.ID and recipe.content and _renumbered(old, new):
        progress.notice(f"Column {id!r} has been numbered afresh, so labels follow the rows' content.")
        recipe = replace(recipe, counters=[*recipe.counters, id], keying=Keying(By.CELLS, recipe.content))
        new = new._replace(recipe=recipe)
    if not discard_appended and any(_appended(old.recipe)):
        _check_appended(old, new)
    return new


def refitted(source: Source) -> Source:
    """A workspace's own source, where a yes-or-no column that has gained a third answer is a category."""
    recipe, rows, links, cells = source
    widened = [name for name in recipe.mixed if rows[name].dtype == pl.Boolean]
    if not widened or recipe.schema is None:
        return source
    read = read_table(
        pl.DataFrame([cells[name] for name in widened]), kinds=dict.fromkeys(widened, "category")
    )
    columns = dict(recipe.schema["columns"])
    for name in widened:
        columns[name] = read.schema["columns"][name] | ({"spare": True} if name in recipe.spare else {})
    recipe = replace(
        recipe,
        schema={**recipe.schema, "columns": columns},
        reasons=recipe.reasons | read.reasons,
        mixed=[name for name in recipe.mixed if name not in widened],
    )
    return Source(recipe, rows.with_columns(read.frame), links, cells)


def carry_answers(old: Generation, new: Recipe, journal: Journal) -> None:
    """Give the old rows' answers a second key, made of their values, for where the first finds no row."""
    answered: dict[str, set[str]] = {}
    for entry in journal.since(0).entries:
        if entry.alias is None:
            answered.setdefault(entry.keying, set()).add(entry.key)
    for text, wanted in answered.items():
        keying = Keying.loads(text)
        if keying.by == By.ID and not _was_position(old, keying, new):
            continue
        columns = tuple(name for name in _content(old, new) if keying.by == By.ID or name in keying.columns)
        if not columns or (keys := old.keys(keying)) is None:
            continue
        pairs = pl.DataFrame({"key": keys, "alias": row_keys(old.columns(columns), By.VALUES)}).unique()
        if keying.by == By.CELLS:  # rows that only their cells tell apart must not come to share an answer
            pairs = pairs.filter(pl.col("alias").is_unique())
        pairs = pairs.filter(pl.col("key").is_in(list(wanted)))
        journal.alias(keying, Keying(By.VALUES, columns), pairs.iter_rows())


def _content(old: Generation, new: Recipe) -> list[str]:
    """The old rows' content, less any counter that passed for content then."""
    content, counters = old.recipe.content, roles.counters(pl.DataFrame(old.columns(old.recipe.kinds)))
    kept = [name for name in content if name not in counters and new.own_column(name) not in new.counters]
    return kept or list(content)


def _was_position(old: Generation, keying: Keying, new: Recipe) -> bool:
    (name,) = keying.columns
    if name != old.recipe.names.id:
        return False
    if (kept := new.own_column(name)) is not None:
        return kept in new.counters
    return old.recipe.reasons.get(name) != "as asked" and roles.counts_rows(old.ids)


def _value_keys(old: Generation, new: Source) -> tuple[pl.Series, pl.Series] | None:
    """The keys of the old rows and of the new, from the values of the columns that they share."""
    shared = {name: found for name in _content(old, new.recipe) if (found := new.recipe.own_column(name))}
    if not shared:
        return None
    before = (with_misfits(old.column(name), old.cells(name)) for name in shared)
    after = (with_misfits(new.rows[name], new.cells.get(name)) for name in shared.values())
    return row_keys(before, By.VALUES), row_keys(after, By.VALUES)


def _renumbered(old: Generation, new: Source) -> bool:
    """Whether the ids count the rows, and rows whose values are unchanged have moved to other ids."""
    id = new.recipe.names.id
    if (before := old.recipe.own_column(id)) is None or not roles.counts_rows(new.rows[id]):
        return False
    if before in old.recipe.counters:
        return True
    if (keys := _value_keys(old, new)) is None:
        return False
    then, now = (
        pl.DataFrame({"id": row_keys([ids], By.ID), "key": key})
        for ids, key in zip((old.column(before), new.rows[id]), keys, strict=True)
    )
    left, arrived = (a.join(b, ["id", "key"], "anti")["key"] for a, b in ((then, now), (now, then)))
    moved = arrived.filter(arrived.is_in(left.implode()))
    # Where rows have copies, an edit may look like a move. Then it takes all the changes to show one.
    copied = pl.concat([key.filter(key.is_duplicated()) for key in keys])
    return 0 < len(moved) == min(len(left), len(arrived)) or not moved.is_in(copied.implode()).all()


def _appended(recipe: Recipe) -> tuple[int, int]:
    """How many of the last rows and links must stay. One stands for all that went uncounted."""
    more = int(recipe.appended_uncounted)
    return recipe.appended_rows + more, recipe.appended_links + more * (recipe.links is not None)


def _check_appended(old: Generation, new: Source) -> None:
    recipe = old.recipe
    id = new.recipe.own_column(recipe.names.id) if recipe.keying.by == By.ID else None
    keys = _value_keys(old, new)
    if id and id not in new.recipe.counters:
        keys = row_keys([old.ids], By.ID), row_keys([new.rows[id]], By.ID)
    rows, links = _appended(recipe)
    if keys is not None:
        rows = _lost(*keys, rows)
        if links and (before := old.links()) is not None and new.links is not None:
            shared = [name for name in before.columns[2:] if name in new.links]
            directed = recipe.directed and new.recipe.directed
            # The new build may take an appended word for a slip, or its column for words.
            shared = sorted(set(shared) - {name for name, _, _ in recipe.link_misfits})
            sides = zip((before, new.links), keys, strict=True)
            then, now = (_link_keys(frame, ends, shared, directed) for frame, ends in sides)
            links = _lost(then, now, links)
    if lost := [
        counted(count, f"appended {what}") for count, what in ((rows, "row"), (links, "link")) if count
    ]:
        if recipe.appended_uncounted:
            lost = ["the last rows or links, which may have been appended"]
        raise InputError(
            f"This build would drop {' and '.join(lost)}. To keep them, add them to your files (export and"
            " links() give them back), or fit the models again to what the workspace holds (starlace build"
            " DIR; refit() in Python). To drop them, add --discard-appended (discard_appended=True)."
        )


def _link_keys(links: pl.DataFrame, rows: pl.Series, columns: list[str], directed: bool) -> pl.Series:
    first, second = rows[links[SOURCE]], rows[links[TARGET]]
    if not directed:
        first, second = first.zip_with(first < second, second), second.zip_with(first < second, first)
    return row_keys([first + "\0" + second, *(links[name] for name in columns)], By.VALUES)


def _lost(then: pl.Series, now: pl.Series, last: int) -> int:
    """How many of the last keys of `then` have no partner in `now`. Each copy needs one of its own."""
    return places_among(now.to_frame("key"), then.to_frame("key")).tail(last).null_count()
