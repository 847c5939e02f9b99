"""Reads a table and its edges for a build, and makes its plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.tabular import EdgeTable
from starlace.tables import Kind, Table, read_table
from starlace.workspace.building import roles
from starlace.workspace.building.edges import load_edges, rows_of_edges
from starlace.workspace.building.links import place_edges
from starlace.workspace.store.journal import Keying
from starlace.workspace.store.keys import as_text
from starlace.workspace.store.recipe import LinkRecipe, Names, Recipe, Source, free_name

_MOST_AVERAGED = 32  # with more number columns than this, none gets a mean over linked rows
_RESULTS = ("anomaly_score", "anomaly_flag", "predicted_label", "confidence")
_SHARED_READING = ("decimal", "day_first", "encoding")  # the reading options that hold for the edges too


@dataclass(frozen=True)
class Request:
    """The options of a build."""

    id: str | None
    label: str | None
    ignore: list[str]
    kinds: Mapping[str, Kind | str]
    directed: bool
    source: str | None
    target: str | None
    metric: str
    false_alarm_rate: float
    seed: int
    reading: Mapping[str, Any] = field(default_factory=dict)


def read_source(table: Any, edges: Any, request: Request) -> Source:
    if table is None and edges is None:
        raise InputError("There is nothing to build from. Give a table, an edge file, or both.")
    if request.metric not in ("l2", "cosine", "ip"):
        raise InputError(f"metric must be 'l2', 'cosine' or 'ip'; got {request.metric!r}.")
    if not 0 < request.false_alarm_rate < 1:
        raise InputError(
            f"The false-alarm rate lies between 0 and 1, such as 0.01; got {request.false_alarm_rate}."
        )
    if table is None:
        return _from_edges_alone(
            load_edges(edges, request.source, request.target, None, **request.reading), request
        )
    read = _read_rows(table, request)
    label = _label_name(read.frame.columns, request)
    if label and not request.label and not roles.holds_classes(read.frame[label]):
        label = None
    id, edge_table = roles.id_column(read, request.id, label), None
    if edges is not None:
        shared = {key: value for key, value in request.reading.items() if key in _SHARED_READING}
        known = read.frame[id].to_numpy() if id else None
        edge_table = load_edges(edges, request.source, request.target, known, **shared)
        id = id if request.id else roles.column_that_edges_name(read, edge_table, id)
    columns = read.frame.to_dict()
    if label:
        columns[label] = roles.tidy_labels(columns[label])
        read.kinds[label] = Kind.NUMBER if columns[label].dtype.is_numeric() else Kind.CATEGORY
        read.reasons[label] = "as asked" if request.label else "by its name"
    recipe = _recipe(read, id, label, edge_table, request)
    ids = columns[recipe.names.id] = (
        as_text(columns[id]) if id else pl.int_range(read.frame.height, eager=True)
    )
    return Source(
        recipe,
        pl.DataFrame({name: columns[name] for name in recipe.kinds}),
        edge_table and place_edges(edge_table, ids),
    )


def load_table(table: Any, **reading: Any) -> Table:
    """Read a file, a frame or a 2-D array of vectors, and pass on the reader's notes."""
    if isinstance(table, np.ndarray):
        if table.ndim != 2 or table.dtype.kind not in "fiub":
            raise InputError(
                f"An array must be 2-D and numeric; got {table.dtype} in the shape {table.shape}."
            )
        table = pl.Series("vector", table.astype(np.float32, copy=False)).to_frame()
    with progress.task("Reading rows"):
        read = read_table(table, **reading)
    for note in read.notes:
        progress.notice(note)
    return read


def _read_rows(table: Any, request: Request) -> Table:
    def as_typed(columns: list[str]) -> list[str]:
        id = request.id and roles.find_column(request.id, columns)
        return [name for name in (id, _label_name(columns, request)) if name]

    read = load_table(
        table,
        kinds=request.kinds,
        ids=as_typed,
        spare=lambda columns: [roles.find_column(name, columns) for name in request.ignore],
        ignore=lambda columns: _RESULTS if set(_RESULTS) <= set(columns) else (),  # it is one of our exports
        **request.reading,
    )
    if not read.frame.height:
        raise InputError("The table has no rows.")
    return read


def _label_name(columns: list[str], request: Request) -> str | None:
    """The column that was asked for, or else one that is called "label" and named by no other option."""
    if request.label is not None:
        return roles.find_column(request.label, columns)
    claimed = {name.casefold() for name in [request.id or "", *request.ignore, *request.kinds]}
    return next((name for name in columns if name.casefold() in {"label"} - claimed), None)


def _from_edges_alone(edges: EdgeTable, request: Request) -> Source:
    if request.id or request.label or request.ignore or request.kinds:
        raise InputError("--id, --label, --ignore and --kind name columns of a table, and there is no table.")
    read = rows_of_edges(edges)
    return Source(_recipe(read, "id", None, edges, request), read.frame, place_edges(edges, read.frame["id"]))


def _recipe(
    read: Table, id: str | None, label: str | None, edges: EdgeTable | None, request: Request
) -> Recipe:
    columns = read.frame.columns
    if label is not None and label == id:
        raise InputError(f"Column {id!r} holds the ids, so it cannot hold the labels.")
    ignored = [roles.find_column(name, columns) for name in request.ignore]
    counters = [column.name for column in read.frame if roles.counts_rows(column)]
    ignored = [name for name in dict.fromkeys(ignored + counters) if name not in (id, label)]
    names = Names(*(free_name(name, columns) for name in Names()))
    names = names._replace(
        id=id or names.id, label=label if label and label.casefold() == "label" else names.label
    )
    kinds = {**read.kinds, id: Kind.ID} if id else {names.id: Kind.ID, **read.kinds}
    used = [name for name in columns if name not in (id, label, *ignored)]
    if edges is None and all(kinds[name] == Kind.ID for name in used):
        raise InputError(
            f"No column is left to compare rows by: {', '.join(columns)} are ids, labels or ignored."
            " Add edges, or name a column's kind with --kind COLUMN=KIND."
        )
    # Rows with equal values but other links are not copies, so there the row number is part of the content.
    content = tuple(sorted(used + [names.id] * (edges is not None)))
    numbers = [name for name in used if kinds[name] == Kind.NUMBER]
    averaged = numbers if len(numbers) <= _MOST_AVERAGED else []
    return Recipe(
        names=names,
        kinds=kinds,
        reasons=read.reasons,
        schema=read.schema or None,
        numbered=id is None,
        keying=Keying("id", (id,)) if id else Keying("content", content),
        label=label,
        ignored=ignored,
        links=edges
        and LinkRecipe(request.directed, request.source, request.target, edges.table.schema, averaged),
        metric=request.metric,
        false_alarm_rate=request.false_alarm_rate,
        seed=request.seed,
    )
