"""Edge tables and node tables, as files or frames."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starlace import progress
from starlace.errors import InputError
from starlace.graphs.column import Column, name_of
from starlace.graphs.ends import Ends, ends_of_integers, positions_by_name
from starlace.graphs.names import IDS, LABELS, TYPES, find_ends, label_column, names_ends
from starlace.tables import Table, as_frame, is_frame, read_table
from starlace.tables.columns import find_column, quoted, usual_column
from starlace.tables.importing import edge_lists, networks
from starlace.tables.meanings import are_different_things
from starlace.tables.text import distinct_names, places_in


class EdgeTable(NamedTuple):
    table: Table  # its source, target and type columns are text, as typed
    source: str
    target: str
    directions: set[bool]  # whether the edges are directed, as far as the file says
    nodes: pl.Series | None = None  # the ids that a graph file lists, with or without edges


def read_edges(
    edges: Any,
    source: str | None = None,
    target: str | None = None,
    ids: Any = None,
    type: str | None = None,
    *,
    id_spaces: bool = True,
    **reading: Any,
) -> EdgeTable:
    """Read a file or a frame, and find its ends. `ids` are the nodes; `reading` goes to `read_table`.

    With `id_spaces`, ids that two of Neo4j's id spaces share are told apart.
    """

    def as_typed(columns: list[str]) -> list[str]:
        types = label_column(columns, type, TYPES)
        try:
            return [*find_ends(columns, source, target)[:2], *types]
        except InputError:  # raised again below, once it is known whether these are names at all
            return columns[:2]

    format = networks.format_of(edges)
    networks.check_readable(edges, format.name)
    if format.name in networks.GRAPHS:
        raise InputError(f"{edges} is not a table of edges, but {format.name}. Read it with Graph.read.")
    like, header = reading.get("like"), reading.get("header")
    if header is None and source and not like and not source.startswith("column_"):
        header = True  # the user has named one of its cells
    if format.name == networks.SPACED and reading.get("separator") in (None, " ", "space"):
        edges = _spaced(edges, None if like else ids, header, reading)
    # An earlier table's names would hide what the first row holds, so they come second.
    reading.pop("like", None)
    table = read_table(edges, ids=as_typed, **reading)
    if not (source or target or like or names_ends(table.frame.columns)):
        edge_lists.refuse_matrix(table.frame)
    if format.name == networks.GRID and header is None and _took_an_edge(edges, table.frame, ids, like):
        reading.pop("header", None)
        table = read_table(edges, ids=as_typed, like=like, header=False, **reading)
    elif like:
        table = read_table(edges, ids=as_typed, like=like, **reading)
    first, second, named = find_ends(table.frame.columns, source, target)
    if not named:
        table.notes.append(f"Edges run from the first column ({first}) to the second ({second}).")
    frame, directions = _without_directions(_without_point_zero(table.frame, (first, second), ids))
    for name in {*table.frame.columns} - {*frame.columns}:
        del table.schema["columns"][name]  # later edges need not say it again
    if format.two_sided and id_spaces and (ids is None or like):
        frame = frame.with_columns(
            ("left:" + frame[first]).alias(first), ("right:" + frame[second]).alias(second)
        )
    table = table._replace(
        frame=_with_id_spaces(frame, (first, second)) if id_spaces else frame,
        stored_text=() if format.name == networks.SPACED else table.stored_text,
    )
    return EdgeTable(table, first, second, {False} if format.undirected else directions)


def edge_columns(
    edges: Any, source: str | None, target: str | None, ids: Any, type: str | None, reading: dict[str, Any]
) -> tuple[Ends, set[bool], Column | None, dict[str, Column]]:
    """The ends of the edges, their directions, their types, and every column but the ends."""
    if is_frame(edges):
        edges = as_frame(edges)
        pair = find_ends(edges.columns, source, target)[:2]
        whole = all(edges[name].dtype.is_integer() for name in pair)
        if whole and not _collide(edges, *pair, ids) and (ends := _integer_ends(edges[list(pair)])):
            edges, directions = _without_directions(edges)
            names = label_column(edges.columns, type, TYPES)
            if edges.width == 2:
                return ends, directions, None, {}
            table = read_table(
                edges, **{**reading, "ids": names, "ignore": [*pair, *reading.get("ignore", ())]}
            )
            return ends, directions, *attributes(table, names, pair)
    table, source, target, directions, _ = read_edges(edges, source, target, ids, type, **reading)
    sides = [table.frame[source], table.frame[target]]
    if _collide(table.frame, source, target, ids):
        progress.warn(
            f"{source} and {target} name different things by the same ids, so each id has its column's name"
            f" and a colon in front. To merge them, call the columns source and target."
        )
        sides = [f"{side.name}:" + side for side in sides]
    both = pl.concat(sides)
    distinct = both.drop_nulls().unique(maintain_order=True)
    codes = places_in(both, distinct).fill_null(-1).to_numpy()
    names = label_column(table.frame.columns, type, TYPES)
    return (
        Ends(distinct.to_numpy(), codes.reshape(2, -1)),
        directions,
        *attributes(table, names, (source, target)),
    )


def _collide(frame: pl.DataFrame, source: str, target: str, ids: Any) -> bool:
    """Whether ends such as `user_id` and `item_id` share an id, and no list of nodes makes it one."""
    if ids is not None or not are_different_things(source, target):
        return False
    return bool(frame[source].cast(pl.String).is_in(frame[target].cast(pl.String).implode()).any())


def node_columns(
    nodes: Any, id: str | None, label: str | None
) -> tuple[np.ndarray, Column | None, dict[str, Column]]:
    """The ids of the nodes, their labels, and every column."""

    def as_typed(columns: list[str]) -> list[str]:
        return [
            find_column(id, columns) if id else usual_column(IDS, columns) or columns[0],
            *label_column(columns, label, LABELS),
        ]

    nodes = as_frame(nodes) if is_frame(nodes) else nodes
    table = read_table(nodes, ids=as_typed)
    name, *names = as_typed(table.frame.columns)
    labels, columns = attributes(table, names, ())
    if is_frame(nodes) and name in nodes and nodes[name].dtype.is_integer():
        numbers = Column.of(nodes[name])
        if numbers.values.dtype == np.int64 and not numbers.missing.any():
            return numbers.values, labels, {**columns, name: numbers}
    return table.frame[name].to_numpy(), labels, columns


def _spaced(path: Any, ids: Any, header: bool | None, reading: dict[str, Any]) -> pl.DataFrame:
    """An edge list. Its columns are named by its first line, by a comment above that, or by position."""
    text = networks.text_of(str(path), networks.content(path), reading.get("encoding"))
    frame, comment = edge_lists.split_spaced(str(path), text)
    if frame.width < 2:
        raise InputError(f"{path} has one cell a line, but an edge needs a source and a target.")
    if not header and edge_lists.starts_with_counts(frame):
        frame = frame[1:]
    first, earlier = list(frame.row(0)), (reading.get("like") or {}).get("header", ())
    named = names_ends(first) or _is_header(first, frame[1:], ids)
    if len(comment) == frame.width and header is not False and not named and (header or _are_names(comment)):
        names = comment
    elif header or (header is None and named):
        names, frame = first, frame[1:]
    else:
        names = earlier if len(earlier) == frame.width else frame.columns
    return frame.rename(dict(zip(frame.columns, distinct_names(names), strict=True)))


def _took_an_edge(path: Any, frame: pl.DataFrame, ids: Any, like: Any) -> bool:
    """Whether what the table reader took for the header is the first edge."""
    first = frame.columns
    if len(first) < 2 or first[1] == "column_2" or names_ends(first):
        return False
    if like:
        return not usual_column(first[:2], like["header"])
    header = _is_header(first, frame, ids)
    if header is None:
        raise InputError(
            f"{path} starts with {quoted(first[0])} and {quoted(first[1])}, which could be a header or an "
            "edge. Say which with --header or --no-header, or name these columns source and target."
        )
    return not header


def _is_header(first: list[str], below: pl.DataFrame, ids: Any) -> bool | None:
    return edge_lists.is_header(first, below, () if ids is None else positions_by_name(ids))


def _are_names(cells: list[str]) -> bool:
    return names_ends(cells) or edge_lists.are_end_names(cells[:2])


def _without_directions(frame: pl.DataFrame) -> tuple[pl.DataFrame, set[bool]]:
    """Gephi's column `Type` holds no types, but says whether each edge is directed."""
    name = usual_column(["Type"], frame.columns)
    if name and frame[name].dtype in (pl.String, pl.Categorical, pl.Enum):
        said = {word.lower() for word in frame[name].drop_nulls().unique().head(10)}
        if said and said <= {"directed", "undirected", "mutual"}:
            return frame.drop(name), {word == "directed" for word in said}
    return frame, set()


def _with_id_spaces(frame: pl.DataFrame, ends: tuple[str, str]) -> pl.DataFrame:
    """Under Neo4j's `:START_ID(Person)` and `:END_ID(Movie)`, one id names two nodes. Keep them apart."""
    spaces = {end: found[1] for end in ends if (found := re.search(r":(?:START|END)_ID\((.+)\)", end))}
    if len(set(spaces.values())) < 2 or not frame[ends[0]].is_in(frame[ends[1]].implode()).any():
        return frame
    return frame.with_columns((f"{space}:" + frame[end]).alias(end) for end, space in spaces.items())


def _without_point_zero(frame: pl.DataFrame, ends: tuple[str, str], ids: Any) -> pl.DataFrame:
    """pandas saves 7 as 7.0 in a column with a gap. Undo that, unless the nodes' own ids are spelt so."""
    if (
        not any(frame[end].str.ends_with(".0").any() for end in ends)
        or not all(frame[end].str.contains(r"^-?\d+(\.0)?$").all() for end in ends)
        or (ids is not None and any(name_of(item).endswith(".0") for item in ids.tolist()))
    ):
        return frame
    return frame.with_columns(frame[end].str.strip_suffix(".0") for end in ends)


def _integer_ends(pair: pl.DataFrame) -> Ends | None:
    whole = pair.cast(pl.Int64, strict=False)
    if any(column.has_nulls() for column in whole):
        return None
    return ends_of_integers(np.stack([column.to_numpy() for column in whole]))


def attributes(
    table: Table, label: list[str], but: Collection[str]
) -> tuple[Column | None, dict[str, Column]]:
    """The label column, if any, as typed; and the attributes, where it is read as any other column is."""
    for note in table.notes:
        progress.notice(note)
    frame = table.frame
    if label:
        frame = frame.with_columns(read_table(frame[label], spare=label).frame)
    kept = (column for column in frame if column.name not in but and not column.dtype.is_nested())
    labels = Column.of(table.frame[label[0]]) if label else None
    return labels, {column.name: Column.of(column) for column in kept}
