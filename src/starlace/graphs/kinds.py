"""A graph from several node and edge tables, where each kind of node has ids of its own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.graphs import tabular
from starlace.graphs.column import Column
from starlace.graphs.ends import kept_edges, positions_by_name
from starlace.graphs.labels import joined, labels_in
from starlace.graphs.names import words
from starlace.tables.text import places_in


class _Kind(NamedTuple):
    name: str
    labels: list[str]
    ids: np.ndarray
    first: int  # the position of its first node
    keys: pl.Series  # its ids, as edge tables spell them


def kind_parts(nodes: Mapping[str, Any], edges: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `Graph`."""
    if not (isinstance(nodes, Mapping) and isinstance(edges, Mapping) and nodes):
        raise InputError('Give the tables by name, as in nodes={"Person": table}, edges={"KNOWS": table}.')
    kinds: list[_Kind] = []
    labels, node_parts = [], []
    for name, table in _tables(nodes):
        own = [label.strip() for label in re.split("[:;]", name) if label.strip()]
        try:
            ids, more, columns = tabular.node_columns(table, None, "label")
            keys = pl.Series(list(positions_by_name(ids)), dtype=pl.String)
        except InputError as error:
            raise InputError(f"In the nodes {name!r}: {error}") from None
        kinds.append(_Kind(name, own, ids, sum(len(kind.ids) for kind in kinds), keys))
        names = [joined([*own, *labels_in(extra)]) for extra in (more.names if more else ())]
        codes = more.values + 1 if more else np.zeros(len(ids), int)
        labels.append((len(ids), {"label": Column.from_codes(codes, [joined(own) or name, *names])}))
        node_parts.append((len(ids), {"id": Column.of(ids), **columns}))

    ends, types, edge_parts, directions = [np.empty((2, 0), np.int32)], [], [], set()
    for name, table in _tables(edges):
        try:
            placed, said, columns = _edges(table, kinds)
        except InputError as error:
            raise InputError(f"In the edges {name!r}: {error}") from None
        ends.append(placed)
        directions |= said
        count = placed.shape[1]
        types.append((count, {"type": Column.from_codes(np.zeros(count, int), [name])}))
        edge_parts.append((count, columns))
    sources, targets = np.concatenate(ends, axis=1)
    return {
        "ids": _ids(kinds),
        "sources": sources,
        "targets": targets,
        "directions": directions,
        "labels": _stacked(labels)["label"],
        "types": _stacked(types).get("type"),
        "node_attributes": _stacked(node_parts),
        "edge_attributes": _stacked(edge_parts),
    }


def _tables(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, tables in given.items():
        for table in tables if isinstance(tables, list) else [tables]:
            yield str(name), table


def _ids(kinds: list[_Kind]) -> np.ndarray:
    """As given, unless two kinds share one. Then each starts with its kind, as in `Person:1`."""
    if pl.concat(kind.keys for kind in kinds).is_unique().all():
        alike = len({kind.ids.dtype for kind in kinds}) == 1
        return np.concatenate([kind.ids if alike else kind.keys.to_numpy() for kind in kinds])
    ids = pl.concat(f"{kind.name}:" + kind.keys for kind in kinds)
    if not ids.is_unique().all():
        raise InputError(f"Two nodes have the id {ids.filter(ids.is_duplicated())[0]!r}.")
    return ids.to_numpy()


def _edges(given: Any, kinds: list[_Kind]) -> tuple[np.ndarray, set[bool], dict[str, Column]]:
    """The (2, edges) positions of the ends, the directions that the table states, and the attributes."""
    if isinstance(given, tuple) and len(given) != 3:
        raise InputError('Give several tables as a list, and the ends of one as (table, "Person", "Post").')
    table, *stated = given if isinstance(given, tuple) else (given, None, None)
    read = tabular.read_edges(table, id_spaces=False)
    frame, names = read.table.frame, (read.source, read.target)
    placed = np.stack([_placed(frame[end], kinds, own) for end, own in zip(names, stated, strict=True)])
    columns = tabular.attributes(read.table, [], names)[1]
    kept = kept_edges(placed < 0, lambda side, edge: frame[names[side]][edge], "two known nodes: {}.")
    return placed[:, kept], read.directions, {name: own.take(kept) for name, own in columns.items()}


def _placed(end: pl.Series, kinds: list[_Kind], stated: str | None) -> np.ndarray:
    """The position of each node that a column names, or -1."""
    placed, holders = np.full(len(end), -1, np.int32), list[str]()
    for kind in _possible(end.name, kinds, stated):
        places = places_in(end.str.strip_chars(), kind.keys)
        known = places.is_not_null().to_numpy()
        if (shared := known & (placed >= 0)).any():
            raise InputError(
                f"The id {end[int(shared.argmax())]!r} in the column {end.name!r} could be of {kind.name} or "
                f"of {' or '.join(holders)}. Say which kinds the edges join, as in (table, 'Person', 'Post')."
            )
        holders += [kind.name] * bool(known.any())
        placed[known] = kind.first + places.drop_nulls().to_numpy()
    return placed


def _possible(column: str, kinds: list[_Kind], stated: str | None) -> list[_Kind]:
    """The kinds that are stated, or that the column's name holds, as `person_id` does; or else all."""
    if stated is not None:
        if found := [kind for kind in kinds if stated in (kind.name, *kind.labels)]:
            return found
        raise InputError(f"No nodes are called {stated!r}. There are: {', '.join(k.name for k in kinds)}.")
    space = re.search(r"_ID\((.+)\)", column)
    own = words(re.sub(r"\d", " ", space[1] if space else column))
    fits = [max((len(words(label)) for label in k.labels if words(label) <= own), default=0) for k in kinds]
    return [kind for kind, fit in zip(kinds, fits, strict=True) if fit == max(fits)]


def _stacked(parts: Sequence[tuple[int, dict[str, Column]]]) -> dict[str, Column]:
    """The columns of several tables, end to end. A table's rows are missing in the columns that it lacks."""
    names = dict.fromkeys(name for _, columns in parts for name in columns)
    return {name: _end_to_end([(count, columns.get(name)) for count, columns in parts]) for name in names}


def _end_to_end(parts: list[tuple[int, Column | None]]) -> Column:
    columns = {place: own for place, (_, own) in enumerate(parts) if own and not own.missing.all()}
    kinds = {column.kind for column in columns.values()} or {"number"}
    if mixed := len(kinds) > 1:
        columns, kinds = {place: column.as_text() for place, column in columns.items()}, {"text"}
    starts = np.cumsum([0, *(count for count, _ in parts)])
    values = np.zeros(
        starts[-1], np.result_type(*(own.values for own in columns.values()) if columns else [int])
    )
    missing, names = np.ones(starts[-1], bool), list[str]()
    for place, column in columns.items():
        rows = slice(starts[place], starts[place + 1])
        values[rows], missing[rows] = column.values + len(names) if names else column.values, column.missing
        names += column.names
    if "text" in kinds:
        return replace(Column.from_codes(np.where(missing, -1, values), names), mixed=mixed)
    return Column(kinds.pop(), values, missing)
