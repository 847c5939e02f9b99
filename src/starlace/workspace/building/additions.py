"""New rows and edges, taken through the models that a workspace already has."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.neighbors import Index
from starlace.storage.atomic import replacing
from starlace.tables import Kind
from starlace.tables.columns import find_column
from starlace.workspace.building import ends, logs, repeats, scores
from starlace.workspace.building.edges import load_edges, open_added_graph
from starlace.workspace.building.links import features_of, link_misfits, named_ids, place_edges
from starlace.workspace.building.roles import id_fault, tidy_labels
from starlace.workspace.building.sources import load_table
from starlace.workspace.store.cells import Cells, kept_cells, misfits, stacked_cells
from starlace.workspace.store.generation import (
    DETECTOR,
    ENCODER,
    EVENT_SCORER,
    INDEX,
    Generation,
    write_tables,
)
from starlace.workspace.store.keys import id_text, whole_if_all
from starlace.workspace.store.recipe import SOURCE, TARGET, Recipe, Source

_UNLINKED = "The new rows come without edges, so their link features are those of unlinked rows."


def trial_rows(generation: Generation, table: Any, edges: Any, threads: int | None = None) -> pl.DataFrame:
    """New rows with their derived features, or else the rows that the edges name. Ids may be absent."""
    recipe, id = generation.recipe, generation.recipe.names.id
    table, edges = open_added_graph(generation, table, edges)
    given, _ = _read_rows(generation, table, edges)
    if given[id].null_count() == given.height and not recipe.numbered:
        given = given.with_columns(
            pl.Series(id, [f"new row {n + 1}" for n in range(given.height)], pl.String)
        )
    if edges is None:
        history = logs.history_of_new(generation, given, threads)
        return given.hstack(_features_without_edges(generation, given) + history)
    _check_ids(given[id])
    rows, links, first = _tried(generation, given, edges)
    rows = _with_derived(rows, links, recipe, threads)
    if table is None:
        added = links[first:]
        return rows[pl.concat([added[SOURCE], added[TARGET]]).unique().sort()]
    numbers = pl.int_range(rows.height, eager=True)
    places = id_text(given[id]).replace_strict(id_text(rows[id]), numbers, return_dtype=pl.Int64)
    return given.hstack([rows[name][places] for name in recipe.derived])


def trial_links(generation: Generation, table: Any, edges: Any) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """All rows, the links with the new ones after them, and the place of the first new one."""
    table, edges = open_added_graph(generation, table, edges)
    given, _ = _read_rows(generation, table, edges)
    return _tried(generation, given, edges)


def write_appended(
    path: Path, generation: Generation, table: Any, edges: Any, threads: int | None, allow_repeats: bool
) -> None:
    """Write a generation with more rows. Rows whose derived features change are encoded and scored again."""
    recipe = generation.recipe
    table, edges = open_added_graph(generation, table, edges)
    given, cells = _read_rows(generation, table, edges, lenient=True)
    _check_new(generation, given[recipe.names.id])
    if recipe.links and edges is None and given.height:
        progress.warn(_UNLINKED)
    recipe, rows, links, old_cells = _extended(generation, given, edges, lenient=True)
    if not allow_repeats:
        repeats.check(generation, rows, links)
    logs.warn_of_untimed(recipe.log, given)
    rows = _with_derived(rows, links, recipe, threads)
    stale = np.arange(rows.height) >= generation.size
    for before in generation.columns(recipe.derived):
        stale[: generation.size] |= before.ne_missing(rows[before.name].head(generation.size)).to_numpy()
    changed = np.flatnonzero(stale)
    features = pl.DataFrame([rows[name][changed] for name in recipe.features])
    all_scores = np.resize(generation.column(recipe.names.anomaly_score).to_numpy(), rows.height)
    index = Index.load(generation.path / INDEX, mmap=True)
    if len(changed):
        vectors = generation.encoder.transform(features, threads=threads)
        all_scores[changed] = scores.score(generation, features, vectors, threads)
        index.remove(changed[changed < generation.size])
        index.add(vectors, changed, threads=threads)
    index.save(path / INDEX)
    for name in (ENCODER, DETECTOR, *([EVENT_SCORER] if recipe.log else [])):
        with (generation.path / name).open("rb") as old, replacing(path / name) as new:
            shutil.copyfileobj(old, new)
    results = scores.score_columns(recipe, all_scores, generation.threshold)
    mixed = [name for name in cells if misfits(cells[name], given[name]).any()]
    new_rows = rows.height - generation.size
    new_links = 0 if links is None else links.height - generation.link_count
    recipe = replace(
        recipe,
        mixed=list(dict.fromkeys(recipe.mixed + mixed)),
        appended_rows=recipe.appended_rows + new_rows,
        appended_links=recipe.appended_links + new_links,
        row_batches=[*recipe.row_batches, new_rows],
        link_batches=[*recipe.link_batches, new_links],
    )
    cells = stacked_cells((rows[: generation.size], old_cells), (rows[generation.size :], cells))
    write_tables(path, Source(recipe, rows.hstack(results), links, cells))


def _read_rows(
    generation: Generation, table: Any, edges: Any, lenient: bool = False
) -> tuple[pl.DataFrame, Cells]:
    """New rows, with the columns and kinds of the first, and their cells."""
    recipe, id = generation.recipe, generation.recipe.names.id
    if table is None and edges is None:
        raise InputError("There is nothing to add. Give new rows, new edges, or both.")
    if edges is not None and recipe.links is None:
        raise InputError("This workspace was built without edges. Build it again with --edges.")
    empty = pl.DataFrame(schema={name: generation.row_columns[name] for name in recipe.kinds})
    if table is None:
        return empty, {}
    if recipe.schema is None:
        raise InputError("This workspace was built from edges alone, so new rows come as edges: use --edges.")
    if list(recipe.own_features.values()) == [Kind.VECTOR]:
        table = _named_vectors(table, next(iter(recipe.own_features)), id)
    read = load_table(table, like=recipe.schema, spare=recipe.spare, lenient=lenient)
    frame = read.frame
    for name in recipe.log.columns if recipe.log else ():
        find_column(name, frame.columns)  # other ids may be left out, but history needs these
    if recipe.numbered:
        frame = frame.with_columns(pl.int_range(frame.height, eager=True).alias(id) + generation.size)
    elif id in frame:
        frame = frame.with_columns(id_text(frame[id]))
    codes = (name for name, kind in recipe.kinds.items() if kind in (Kind.ID, Kind.CATEGORY))
    whole = [name for name in codes if empty[name].dtype == pl.Int64]
    frame = frame.with_columns(whole_if_all(id_text(frame[name])) for name in whole if name in frame)
    frame = _stacked(empty, frame)
    return frame, kept_cells(read.typed, frame.drop(id) if recipe.numbered else frame)


def _tried(generation: Generation, given: pl.DataFrame, edges: Any) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """As for `trial_links`. A link with a time that is stored already counts once, as a new one."""
    new = given.filter(generation.find(given[generation.recipe.names.id]).is_null())
    recipe, rows, links, _ = _extended(generation, new, edges)
    assert links is not None and recipe.links
    old, added = links[: generation.link_count], links[generation.link_count :]
    if recipe.links.log and recipe.links.log.clock:
        old = logs.without_rows(old, logs.places_among(old, added))
    return rows, pl.concat([old, added]), old.height


def _with_derived(
    rows: pl.DataFrame, links: pl.DataFrame | None, recipe: Recipe, threads: int | None
) -> pl.DataFrame:
    return rows.hstack(features_of(rows, links, recipe) + logs.history_of(rows, recipe, threads))


def _extended(generation: Generation, new: pl.DataFrame, edges: Any, lenient: bool = False) -> Source:
    """The rows and the links with new ones after them, and the old cells."""
    recipe, old, links, cells = generation.source()
    rows, id = _stacked(old, new), recipe.names.id
    if recipe.label:
        rows = rows.with_columns(tidy_labels(id_text(rows[recipe.label])))
    if edges is not None and recipe.links and links is not None:
        pair = recipe.links.source, recipe.links.target
        read = load_edges(edges, *pair, rows[id].to_numpy(), like=recipe.links.schema, lenient=lenient)
        read = ends.prefixed(ends.without_blank_ends(read, rows[id]), recipe.links.prefixes)
        if recipe.schema is None:
            named = named_ids(read).alias(id)
            named = named.filter(~named.is_in(id_text(rows[id]).implode()))
            rows = _stacked(rows, (named if rows[id].dtype == pl.String else whole_if_all(named)).to_frame())
        odd = link_misfits(read, rows[id], links.height)
        links = _stacked(links, place_edges(read, rows[id]))
        ends.check_apart(recipe.links.kinds, links, rows[id])
        recipe = replace(recipe, link_misfits=[*recipe.link_misfits, *odd])
    return Source(recipe, rows, links, cells)


def _features_without_edges(generation: Generation, given: pl.DataFrame) -> list[pl.Series]:
    """A row whose id is known keeps that row's link features. No link is read."""
    recipe = generation.recipe
    if recipe.links is None:
        return []
    known = generation.find(given[recipe.names.id])
    if known.has_nulls():
        progress.warn(_UNLINKED)
    unlinked = features_of(given, pl.DataFrame(schema=generation.link_columns), recipe)
    stored = generation.columns(recipe.link_features)
    return [
        old.gather(known).zip_with(known.is_not_null(), new)
        for old, new in zip(stored, unlinked, strict=True)
    ]


def _check_ids(ids: pl.Series) -> None:
    if fault := id_fault(ids):
        raise InputError(f"The new rows need ids, in a column {ids.name!r}, but {fault}.")


def _check_new(generation: Generation, ids: pl.Series) -> None:
    _check_ids(ids)
    if len(known := ids.filter(generation.find(ids).is_not_null())):
        raise InputError(
            f"{len(known):,} of the new rows have ids that the workspace has, such as {known[0]!r}."
            " Leave them out, or build again to change rows."
        )


def _named_vectors(table: Any, name: str, id: str) -> pl.DataFrame:
    """Where rows are only vectors, the new ones may come bare or under another name."""
    table = np.atleast_2d(table) if isinstance(table, np.ndarray) else table
    frame = load_table(table, ids=lambda columns: {id} & set(columns)).frame
    vectors = [column.name for column in frame if column.dtype == pl.Array]
    return frame.rename({vectors[0]: name}) if len(vectors) == 1 and name not in frame else frame


def _stacked(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """`second` under `first`, in its columns. Whole numbers become floats where the other side has them."""
    shared = pl.DataFrame([column for column in second if column.name in first.schema])
    return pl.concat([first, shared], how="diagonal_relaxed", rechunk=True)
