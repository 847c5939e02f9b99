"""Reads a table and its edges for a build, and makes its plan."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.events.links import plan_links
from starlace.events.log import Log
from starlace.events.times import holds_times
from starlace.graphs.builders import direction
from starlace.graphs.tabular import EdgeTable
from starlace.tables import Kind, Table, read_table
from starlace.tables.columns import find_column, folded, usual_column, words_of
from starlace.tables.values.inference import says_id
from starlace.workspace.building import ends, logs, roles
from starlace.workspace.building.edges import load_edges, open_graph, rows_of_edges
from starlace.workspace.building.links import place_edges
from starlace.workspace.building.request import Request
from starlace.workspace.store.cells import kept_cells
from starlace.workspace.store.exports import results_among
from starlace.workspace.store.journal import By, Keying
from starlace.workspace.store.keys import id_text, whole_if_all
from starlace.workspace.store.recipe import LinkRecipe, Names, Recipe, Source, free_name

_CODES = (Kind.ID, Kind.CATEGORY)
_MOST_AVERAGED = 32  # with more number columns than this, none gets a mean over linked rows
_SHARED_READING = ("decimal", "day_first", "encoding")  # the reading options that hold for the edges too


def read_source(table: Any, edges: Any, request: Request) -> tuple[Source, pl.DataFrame]:
    """What to build from and, if the table is an export, its columns of results."""
    if table is None and edges is None:
        raise InputError("There is nothing to build from. Give a table, an edge file, or both.")
    table, edges, id = open_graph(table, edges, request.id, request.directed, request.reading.get("encoding"))
    request = replace(request, id=id)
    if table is None:
        return _from_edges_alone(edges, request), pl.DataFrame()
    whole, read = request, _read_rows(table, request, shared=edges is not None)
    request = request if edges is None else request.among(read.kinds)
    label = _label_name(read.frame.columns, request)
    if label and not request.label and not roles.holds_classes(read.frame[label]):
        label = None
    read, log = logs.as_log(read, request, label, linked=edges is not None)
    claimed = [label, *(log.columns if log else ())]
    counters = _counters(read, claimed, request)
    id, edge_table = roles.id_column(read, request.id, [*claimed, *counters]), None
    if edges is not None:
        shared = {key: value for key, value in request.reading.items() if key in _SHARED_READING}
        known = next((read.frame[name].to_numpy() for name in (id, *counters) if name), None)
        edge_table = _read_edges(edges, known, whole, shared, read.kinds)
        id = id if request.id else roles.column_that_edges_name(read, edge_table, id)
    columns = read.frame.to_dict()
    if label:
        columns[label] = roles.tidy_labels(columns[label])
        read.kinds[label] = Kind.NUMBER if columns[label].dtype.is_numeric() else Kind.CATEGORY
        read.reasons[label] = "as asked" if request.label else "by its name"
    counters = [name for name in counters if name != id]
    for name in counters:
        columns[name] = whole_if_all(id_text(read.typed[name]))
        read.kinds[name], read.reasons[name] = Kind.ID, "it counts the rows"
        read.schema["columns"][name] = {"kind": Kind.ID.value, "spare": True}
    recipe = _recipe(read, id, label, counters, log, edge_table is not None, request)
    for name, column in columns.items():  # as text, shop 10 would come before shop 9
        if (
            read.kinds[name] in _CODES
            and column.dtype == pl.String
            and says_id(words_of(name))
            and name != label
        ):
            columns[name] = recipe.as_ids(column, [name]) if column.count() else column
    ids = recipe.as_ids(id_text(columns[id]), [id]) if id else pl.int_range(read.frame.height, eager=True)
    columns[recipe.names.id] = ids
    rows = pl.DataFrame({name: columns[name] for name in recipe.kinds})
    source = Source(recipe, rows, None, kept_cells(read.typed, rows))
    if edge_table is None:
        return source, read.ignored
    kinds = ends.kinds_of_ends(edge_table, whole.entities or {})
    ends.check_ids_apart(edge_table, kinds, ids)
    return _linked(source, edge_table, whole, kinds, []), read.ignored


def _counters(read: Table, others: list[str | None], request: Request) -> list[str]:
    """The row counters. A column is none if it has another role or a given kind, or is the only feature."""
    claimed = {*others, *(find_column(name, read.kinds) for name in request.kinds)}
    numbers = (column for column in read.frame if read.kinds[column.name] == Kind.NUMBER)
    gapped = [c.name for c in numbers if roles.counts_with_gaps(c, c.name == read.frame.columns[0])]
    found = [name for name in dict.fromkeys(roles.counters(read.typed) + gapped) if name not in claimed]
    features = [name for name, kind in read.kinds.items() if kind != Kind.ID and name != others[0]]
    return [name for name in found if name not in features] if set(features) <= set(found) else found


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


def _read_rows(table: Any, request: Request, shared: bool) -> Table:
    """If the options are `shared` with edges, they may name columns that the table lacks."""

    def own(columns: list[str]) -> Request:
        return request.among(columns) if shared else request

    def as_typed(columns: list[str]) -> list[str]:
        id = request.id and find_column(request.id, columns)
        return [name for name in (id, _label_name(columns, request)) if name]

    read = load_table(
        table,
        kinds=lambda columns: own(columns).kinds,
        ids=as_typed,
        spare=lambda columns: [find_column(name, columns) for name in own(columns).ignore],
        ignore=results_among,
        **request.reading,
    )
    if not read.frame.height:
        raise InputError("The table has no rows.")
    return read


def _read_edges(
    edges: Any, ids: Any, request: Request, reading: Mapping[str, Any], others: Collection[str]
) -> EdgeTable:
    """`others` are the table's columns, which the options may name too."""
    read = load_edges(
        edges,
        request.source,
        request.target,
        ids,
        kinds=lambda columns: request.among(columns).kinds,
        spare=lambda columns: request.among(columns).ignore,
        **reading,
    )
    columns = read.table.frame.columns
    for name in request.named:
        if not usual_column([name], others):
            found = find_column(name, [*others, *columns])
            if name in (request.entities or ()) and found not in (read.source, read.target):
                raise InputError(
                    f"The entities of edges are their two ends, and {found!r} is neither. For more,"
                    " give the file as the table, without --edges."
                )
    if request.time and not usual_column([request.time], columns) and not request.among(others).entities:
        raise InputError(
            f"--time {request.time} names a column of the table. Name its entities with --entity."
        )
    return read


def _label_name(columns: list[str], request: Request) -> str | None:
    """The column that was asked for, or else one that is called "label" and named by no other option."""
    if request.label is not None:
        return find_column(request.label, columns)
    claimed = {folded(name) for name in [request.id or "", *request.ignore, *request.kinds]}
    return None if "label" in claimed else usual_column(["label"], columns)


def _from_edges_alone(given: Any, request: Request) -> Source:
    if request.id or request.label:
        raise InputError("--id and --label name columns of a table, and there is no table.")
    edges = ends.without_blank_ends(_read_edges(given, None, request, request.reading, ()), None)
    kinds = ends.kinds_of_ends(edges, request.entities or {})
    prefixes = ends.prefixes_for(edges, kinds)
    edges = ends.prefixed(edges, prefixes)
    read = rows_of_edges(edges)
    recipe = _recipe(read, "id", None, [], None, True, request.among(()))
    ids = recipe.as_ids(id_text(read.frame["id"]), ["id"])
    return _linked(Source(recipe, ids.to_frame(), None, {}), edges, request, kinds, prefixes)


def _linked(
    source: Source, edges: EdgeTable, request: Request, kinds: list[str], prefixes: list[str]
) -> Source:
    """The source with its links."""
    recipe = source.recipe
    links = place_edges(edges, source.rows[recipe.names.id])
    own, directed = request.among(links.columns[2:]), direction(edges.directions, request.directed)
    free = [name for name in links.columns[2:] if name not in own.ignore]
    log = plan_links(links, free, own.time, directed, timed=request.log)
    logs.warn_of_untimed(log, links)
    times = [name for name in free if request.log and (name == own.time or holds_times(links[name]))]
    numbers = [name for name, kind in recipe.own_features.items() if kind == Kind.NUMBER]
    averaged = numbers if len(numbers) <= _MOST_AVERAGED else []
    reading = request.source, request.target, edges.table.schema
    plan = LinkRecipe(directed, *reading, averaged, log, own.ignore, times, kinds, prefixes)
    return source._replace(recipe=replace(recipe, links=plan), links=links)


def _recipe(
    read: Table,
    id: str | None,
    label: str | None,
    counters: list[str],
    log: Log | None,
    linked: bool,
    request: Request,
) -> Recipe:
    columns = read.frame.columns
    if label is not None and label == id:
        raise InputError(f"Column {id!r} holds the ids, so it cannot hold the labels.")
    ignored = [find_column(name, columns) for name in request.ignore]
    ignored = [name for name in dict.fromkeys(ignored + counters) if name not in (id, label)]
    names = Names(*(free_name(name, columns) for name in Names()))
    names = names._replace(
        id=id or names.id, label=label if label and label.casefold() == "label" else names.label
    )
    kinds = {**read.kinds, id: Kind.ID} if id else {names.id: Kind.ID, **read.kinds}
    used = [name for name in columns if name not in (id, label, *ignored)]
    if not linked and log is None and all(kinds[name] == Kind.ID for name in used):
        raise InputError(
            f"No column is left to compare rows by: {', '.join(columns)} are ids, labels or ignored."
            " Add edges, or name a column's kind with --kind COLUMN=KIND."
        )
    # Rows with equal values but other links are not copies, so there the row number is part of the content.
    content = tuple(sorted(used + [names.id] * linked, key=str.casefold))
    return Recipe(
        names=names,
        kinds=kinds,
        reasons=read.reasons,
        schema=read.schema or None,
        numbered=id is None,
        keying=Keying(By.ID, (id,)) if id else Keying(By.CELLS, content),
        label=label,
        ignored=ignored,
        counters=counters,
        links=None,
        log=log,
        unencoded=logs.unencoded(log, read.frame.drop(name for name in ignored if name not in log.columns))
        if log
        else [],
        metric=request.metric,
        false_alarm_rate=request.false_alarm_rate,
        seed=request.seed,
        text_model=request.text_model,
        stored_text=list(read.stored_text),
    )
