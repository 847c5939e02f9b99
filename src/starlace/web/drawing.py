"""What to ask of a pattern so that each of its matches can be drawn."""

from dataclasses import replace
from itertools import count
from typing import Any

from pydantic import BaseModel, Field

from starlace.cypher import syntax as s
from starlace.cypher.parsing import with_constants
from starlace.cypher.planning.needs import is_grouping
from starlace.cypher.shapes import shape_of
from starlace.matching.pattern import properties


class Caption(BaseModel):
    key: str
    place: int


class DrawnNode(BaseModel):
    name: str | None
    place: int = Field(description="Of the node's id in a match's row.")
    captions: list[Caption]


class DrawnEdge(BaseModel):
    source: int
    target: int
    directed: bool
    types: list[str]
    captions: list[Caption]


class Drawing(BaseModel):
    nodes: list[DrawnNode]
    edges: list[DrawnEdge]
    whole: bool = Field(description="False where a row is not one match of fixed edges, as after a total.")
    id_places: list[int] = Field(description="The cells of a row that hold ids.")


def spelt_out(shape: s.Statement) -> s.Statement:
    """A shape as a query, which returns every node and each property that the conditions read."""
    clause: Any = shape.parts[0][0]
    pattern = shape_of(with_constants(shape, {}).parts[0][0], shape.text)  # type: ignore[arg-type]
    taken = _names(clause)
    spare = (f"_{number}" for number in count(1) if f"_{number}" not in taken)
    titles = {name: next(spare) if s.is_hidden(name) else name for name in taken}
    read = dict.fromkeys(found for condition in pattern.conditions for found in properties(condition))
    items = [s.Item(titles[node.name], s.Variable(node.name)) for node in pattern.nodes]
    items += [
        s.Item(
            f"{titles[p.variable]}.{p.key}", s.Property(s.Variable(p.variable), p.key, position=p.position)
        )
        for p in read
    ]
    return s.Statement(((clause, s.Projection(tuple(items), limit=shape.limit)),), shape.text)


def with_drawing(query: s.Statement, directed: bool, id_column: str) -> tuple[s.Statement, Drawing, int]:
    """Add the ids that the drawing needs as last columns, and say how many. A row must be one match."""
    match query.parts:
        case [[s.Match(optional=False) as clause, s.Projection(star=False) as last]] if not is_grouping(
            last
        ) and not any(edge.lengths for path in clause.paths for edge in path.edges):
            pass
        case _:
            return query, Drawing(nodes=[], edges=[], whole=False, id_places=[]), 0
    nodes = list(dict.fromkeys(node.name for path in clause.paths for node in path.nodes))
    bare = {item.value.name for item in last.items if isinstance(item.value, s.Variable)}
    added = [s.Item(s.hidden_name(f"id {name}"), s.Variable(name)) for name in nodes if name not in bare]
    values = [item.value for item in [*last.items, *added]]

    def captions(variable: str) -> list[Caption]:
        return [
            Caption(key=value.key, place=at)
            for at, value in enumerate(values)
            if isinstance(value, s.Property)
            and value.subject == s.Variable(variable)
            and not (variable in nodes and value.key == id_column)
        ]

    drawing = Drawing(
        nodes=[
            DrawnNode(
                name=None if s.is_hidden(name) else name,
                place=values.index(s.Variable(name)),
                captions=captions(name),
            )
            for name in nodes
        ],
        edges=[
            DrawnEdge(
                source=nodes.index((right if edge.arrow == "<-" else left).name),
                target=nodes.index((left if edge.arrow == "<-" else right).name),
                directed=edge.arrow != "-" and directed,
                types=list(edge.types),
                captions=captions(edge.name),
            )
            for path in clause.paths
            for edge, left, right in zip(path.edges, path.nodes, path.nodes[1:], strict=False)
        ],
        whole=True,
        id_places=[at for at, v in enumerate(values) if isinstance(v, s.Variable) and v.name in nodes],
    )
    return (
        s.Statement(((clause, replace(last, items=(*last.items, *added))),), query.text),
        drawing,
        len(added),
    )


def _names(clause: s.Match) -> list[str]:
    """Of its nodes and edges, as the text gives them."""
    parts = (piece for piece in s.walk(clause.paths) if isinstance(piece, s.Node | s.Edge))
    return list(dict.fromkeys(part.name for part in sorted(parts, key=lambda part: part.position)))
