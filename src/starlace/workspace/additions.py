"""New rows and edges, taken through the models that a workspace already has."""

import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.neighbors import Index
from starlace.storage.atomic import replacing
from starlace.tables import Kind
from starlace.workspace import scores
from starlace.workspace.generation import DETECTOR, ENCODER, INDEX, Generation, write_tables
from starlace.workspace.keys import as_text
from starlace.workspace.links import features_of, named_ids, place_edges
from starlace.workspace.plan import Plan
from starlace.workspace.roles import id_fault, tidy_labels
from starlace.workspace.sources import load_edges, load_table


class Extended(NamedTuple):
    """A workspace's rows and links with new ones after them."""

    rows: pl.DataFrame  # with link features, measured anew
    links: pl.DataFrame | None
    given: pl.DataFrame  # the rows as they came, or else those that the edges name; with link features


def extend(generation: Generation, table: Any, edges: Any, *, trial: bool) -> Extended:
    """Read new rows and edges. In a `trial` ids may be absent, or known and so linked already."""
    plan, old, links = generation.source()
    id = plan.names.id
    if table is None and edges is None:
        raise InputError("There is nothing to add. Give new rows, new edges, or both.")
    if edges is not None and plan.links is None:
        raise InputError("This workspace was built without edges. Build it again with --edges.")
    given = old.clear() if table is None else read_like(generation, table, need_ids=not trial)
    given = _with_ids(given, plan, old.height, trial)
    known = generation.find(given[id]).is_not_null()
    if known.any() and not trial:
        raise InputError(
            f"{known.sum():,} of the new rows have ids that the workspace has, such as"
            f" {given[id].filter(known)[0]!r}. Leave them out, or build again to change rows."
        )
    rows = _stacked(old, given.filter(~known))
    if plan.label:
        rows = rows.with_columns(tidy_labels(as_text(rows[plan.label])))
    if edges is not None and plan.links and links is not None:
        read = load_edges(
            edges, plan.links.source, plan.links.target, rows[id].to_numpy(), like=plan.links.schema
        )
        named = named_ids(read).alias(id)
        if plan.schema is None:
            rows = _stacked(rows, named.filter(~named.is_in(rows[id].implode())).to_frame())
        links = _stacked(links, place_edges(read, rows[id]))
    elif plan.links and not known.all():
        progress.warn("The new rows come without edges, so their link features are those of unlinked rows.")
    linked = features_of(rows, links, plan)
    if table is None:
        given = rows.filter(rows[id].cast(pl.String).is_in(named.implode()))
    places = given[id].replace_strict(rows[id], pl.int_range(rows.height, eager=True), return_dtype=pl.Int64)
    return Extended(rows.hstack(linked), links, given.hstack([column[places] for column in linked]))


def read_like(generation: Generation, table: Any, need_ids: bool) -> pl.DataFrame:
    """New rows, with the columns and kinds of the first."""
    plan = generation.plan
    if plan.schema is None:
        raise InputError("This workspace was built from edges alone, so new rows come as edges: use --edges.")
    own = plan.own_features
    if list(own.values()) == [Kind.VECTOR]:
        table = _named_vectors(table, next(iter(own)), plan.names.id)
    id = [] if plan.numbered else [plan.names.id]
    frame = load_table(table, like=plan.schema, spare=plan.spare).frame
    if not plan.numbered and plan.names.id in frame:
        frame = frame.with_columns(as_text(frame[plan.names.id]))
    if need_ids and id and (id[0] not in frame or frame[id[0]].null_count() == frame.height > 0):
        raise InputError(f"The new rows need ids, in a column {id[0]!r}.")
    return _stacked(pl.DataFrame([column.clear() for column in generation.columns(plan.kinds)]), frame)


def write_appended(path: Path, generation: Generation, table: Any, edges: Any, threads: int | None) -> None:
    """Write a generation with more rows. Rows whose link features change are encoded and scored again."""
    plan = generation.plan
    rows, links, _ = extend(generation, table, edges, trial=False)
    stale = np.arange(rows.height) >= generation.size
    for before in generation.columns(plan.link_features):
        stale[: generation.size] |= before.ne_missing(rows[before.name].head(generation.size)).to_numpy()
    changed = np.flatnonzero(stale)
    features = pl.DataFrame([rows[name][changed] for name in plan.features])
    all_scores = np.resize(generation.column(plan.names.anomaly_score).to_numpy(), rows.height)
    index = Index.load(generation.path / INDEX)
    if len(changed):
        all_scores[changed] = scores.score(generation, features, threads)
        index.remove(changed[changed < generation.size])
        index.add(generation.encoder.transform(features), changed, threads=threads)
    index.save(path / INDEX)
    for name in (ENCODER, DETECTOR):
        with (generation.path / name).open("rb") as old, replacing(path / name) as new:
            shutil.copyfileobj(old, new)
    results = scores.score_columns(plan, all_scores, generation.detector.threshold)
    write_tables(path, plan, rows.hstack(results), links)


def _named_vectors(table: Any, name: str, id: str) -> pl.DataFrame:
    """Where rows are only vectors, the new ones may come bare or under another name."""
    table = np.atleast_2d(table) if isinstance(table, np.ndarray) else table
    frame = load_table(table, ids=lambda columns: {id} & set(columns)).frame
    vectors = [column.name for column in frame if column.dtype == pl.Array]
    return frame.rename({vectors[0]: name}) if len(vectors) == 1 and name not in frame else frame


def _with_ids(given: pl.DataFrame, plan: Plan, first: int, may_lack: bool) -> pl.DataFrame:
    name = plan.names.id
    if plan.numbered:
        return given.with_columns(pl.int_range(first, first + given.height, eager=True).alias(name))
    ids = given[name]
    if may_lack and ids.null_count() == len(ids):
        ids = pl.Series(name, [f"new row {number + 1}" for number in range(len(ids))], pl.String)
    if fault := id_fault(ids):
        raise InputError(f"Column {name!r} of the new rows cannot be the id: {fault}.")
    return given.with_columns(ids)


def _stacked(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """`second` under `first`, in its columns. Whole numbers become floats where the other side has them."""
    shared = pl.DataFrame([column for column in second if column.name in first.schema])
    return pl.concat([first, shared], how="diagonal_relaxed", rechunk=True)
