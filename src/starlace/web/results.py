"""The rows that a search has kept: as a table in any order, as pictures, and as a selection."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from pydantic import BaseModel, Field

from starlace.cypher import syntax as s
from starlace.cypher.values.types import EDGE, NODE, PATH, Type
from starlace.errors import InputError
from starlace.web.drawing import Captions, Drawing, id_columns
from starlace.web.finding import ordered
from starlace.web.nodes import Node, node_named
from starlace.web.values import Cell, cell, clipped
from starlace.workspace import Workspace

if TYPE_CHECKING:
    from starlace.workspace.questions.found import Found

_MOST_STEPS = 81  # nodes and edges, in a cell or a picture
_EDGE_CAPTIONS = 2
_WIDTH = 500

Caption = tuple[str, Cell]


class Column(BaseModel):
    name: str
    sortable: bool


class Trail(BaseModel):
    """A cell of nodes: one, a list, the ends of an edge, or a path."""

    parts: list[Node | str] = Field(description="The nodes, and the arrows or commas between them.")


class PictureNode(Node):
    name: str | None = Field(default=None, description="Its variable.")
    captions: list[Caption]


class PictureEdge(BaseModel):
    source: int
    target: int
    directed: bool
    captions: list[Caption]


class Picture(BaseModel):
    nodes: list[PictureNode]
    edges: list[PictureEdge]
    notes: list[Caption] = Field(description="The row's values that belong to no node or edge.")
    whole: bool = Field(default=True, description="False where only the start of a long path is drawn.")


class Line(BaseModel):
    cells: list[Trail | Cell]
    picture: Picture | None


class _Edge(NamedTuple):
    number: int
    source: Node
    target: Node
    captions: list[Caption]


class Result:
    def __init__(
        self, workspace: Workspace, query: s.Statement, found: "Found", drawing: Drawing | None
    ) -> None:
        frame, kinds = found.frame(), found.entities
        self._prefixes, self._directed = found.prefixes, workspace.directed
        self._shown = frame[:, : frame.width - drawing.added] if drawing else frame
        self._named = frame.with_columns(  # device 7 must not open row 7
            (self._prefixes[kinds[name]] + frame[name].cast(pl.String)).alias(name)
            for name in kinds
            if name in frame
        )
        is_plain = workspace.names.id != "id" or not self._prefixes  # an entity has an `id` too
        self._types = found.types | dict.fromkeys(id_columns(query, workspace.names.id) * is_plain, NODE)
        self._numbers = numbers = self._all(EDGE).cast(pl.Int64).unique().sort()
        edges = found.edges(numbers.to_numpy()) if len(numbers) else pl.DataFrame()
        own = {"source", "target", *workspace.link_columns, "type", "distance"}  # the last is of SIMILAR
        self._edges = edges[[name for name in edges.columns if name in own]]
        innermost = {name: _innermost(type) for name, type in self._types.items()}
        has_trails = any(one == PATH or one == EDGE != self._types[name] for name, one in innermost.items())
        self._drawing = None if has_trails else drawing
        self._of_nodes = {name for name, one in innermost.items() if one in (NODE, EDGE, PATH)}
        self.size = frame.height
        self.columns = [Column(name=one.name, sortable=not one.dtype.is_nested()) for one in self._shown]
        self.is_drawn = bool(self._drawing) or has_trails or EDGE in innermost.values()
        self.has_rows = bool(len(self.row_ids()))

    def table(self, sort: str | None, descending: bool) -> pl.DataFrame:
        return self._shown[self._order(sort, descending)]

    def lines(self, sort: str | None, descending: bool, offset: int, limit: int) -> list[Line]:
        places = self._order(sort, descending).slice(offset, limit)
        return [self._line(row) for row in self._named[places].iter_rows(named=True)]

    def row_ids(self) -> pl.Series:
        """The rows among all its nodes."""
        names = pl.concat([self._all(NODE), *(end.cast(pl.String) for end in self._edges[:, :2])]).unique()
        for prefix in self._prefixes.values():
            names = names.filter(~names.str.starts_with(prefix))
        return names

    def _order(self, sort: str | None, descending: bool) -> pl.Series:
        if sort is None:
            return pl.int_range(self.size, eager=True)
        if Column(name=sort, sortable=True) not in self.columns:
            raise InputError(f"The result has no column {sort!r} to sort by.")
        return ordered(self._shown[sort], descending)

    def _all(self, wanted: Type) -> pl.Series:
        """The nodes or the edges in all cells, as text."""
        parts = [pl.Series(dtype=pl.String)]
        for column in self._named:
            type = self._types[column.name]
            while type.item:
                column, type = column.explode(), type.item
            if type == PATH:
                column, type = column.struct["nodes" if wanted == NODE else "edges"].explode(), wanted
            if type == wanted:
                parts.append(column.drop_nulls().cast(pl.String))
        return pl.concat(parts)

    def _line(self, row: dict[str, Any]) -> Line:
        steps = {
            name: list(islice(self._steps(row[name], self._types[name]), _MOST_STEPS + 1))
            for name in self._shown.columns
            if name in self._of_nodes
        }
        plain = {name: _cell(row[name]) for name in self._shown.columns if name not in steps}
        picture = None
        if self._drawing:
            picture = self._match(self._drawing, row, plain)
        elif self.is_drawn:
            picture = self._graph(list(chain(*steps.values())), plain)
        cells = [self._trail(steps[name]) if name in steps else plain[name] for name in self._shown.columns]
        return Line(cells=cells, picture=picture)

    def _steps(self, value: Any, type: Type) -> Iterator[Node | _Edge]:
        """The nodes in a value, with each edge between its two."""
        if value is None:
            return
        if type.item:
            for item in value:
                yield from self._steps(item, type.item)
        elif type == NODE:
            yield node_named(value, self._prefixes)
        elif type == EDGE:
            edge = self._edge(value)
            yield from (edge.source, edge, edge.target)
        else:
            yield node_named(value["nodes"][0], self._prefixes)
            for number, name in zip(value["edges"], value["nodes"][1:], strict=True):
                yield from (self._edge(number), node_named(name, self._prefixes))

    def _edge(self, number: int) -> _Edge:
        row = self._edges.row(self._numbers.search_sorted(number), named=True)
        (_, source), (_, target), *own = row.items()
        captions = [(key, _cell(value)) for key, value in own if value is not None][:_EDGE_CAPTIONS]
        return _Edge(number, node_named(source, self._prefixes), node_named(target, self._prefixes), captions)

    def _trail(self, steps: list[Node | _Edge]) -> Trail:
        parts: list[Node | str] = []
        for step in steps[:_MOST_STEPS]:
            if isinstance(step, _Edge):
                parts.append(" – " if not self._directed else " → " if step.source == parts[-1] else " ← ")
            else:
                parts += [", ", step] if parts and isinstance(parts[-1], Node) else [step]
        return Trail(parts=parts + [" …"] * (len(steps) > _MOST_STEPS))

    def _graph(self, steps: list[Node | _Edge], plain: dict[str, Cell]) -> Picture:
        """Of the nodes and edges that a row returns."""
        edges = {step.number: step for step in steps[:_MOST_STEPS] if isinstance(step, _Edge)}.values()
        named = (step for step in steps[:_MOST_STEPS] if isinstance(step, Node))
        nodes = list(dict.fromkeys(chain(named, *((edge.source, edge.target) for edge in edges))))
        return Picture(
            nodes=[PictureNode(**dict(node), captions=[]) for node in nodes],
            edges=[
                PictureEdge(
                    source=nodes.index(edge.source),
                    target=nodes.index(edge.target),
                    directed=self._directed,
                    captions=edge.captions,
                )
                for edge in edges
            ],
            notes=list(plain.items()),
            whole=len(steps) <= _MOST_STEPS,
        )

    def _match(self, drawing: Drawing, row: dict[str, Any], plain: dict[str, Cell]) -> Picture:
        """Of the pattern's own nodes and edges."""
        names, values = list(row), list(row.values())
        parts: Iterable[Any] = chain(drawing.nodes, drawing.edges)
        drawn = {names[place] for part in parts for place in part.captions.values()}

        def filled(captions: Captions) -> list[Caption]:
            return [(key, _cell(values[place])) for key, place in captions.items()]

        return Picture(
            nodes=[
                PictureNode(
                    **dict(node_named(values[place], self._prefixes)), name=name, captions=filled(own)
                )
                for name, place, own in drawing.nodes
            ],
            edges=[
                PictureEdge(
                    source=source,
                    target=target,
                    directed=directed,
                    captions=[("", " | ".join(types))] * bool(types) + filled(own),
                )
                for source, target, directed, types, own in drawing.edges
            ],
            notes=[(name, value) for name, value in plain.items() if name not in drawn],
        )


def _innermost(type: Type) -> Type:
    return _innermost(type.item) if type.item else type


def _cell(value: Any) -> Cell:
    """A list or a map is written out, with all its digits."""
    if isinstance(value, list | dict):
        return clipped(json.dumps(value, ensure_ascii=False, default=cell), _WIDTH)
    return cell(value, _WIDTH)
