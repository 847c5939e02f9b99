"""What to ask of a pattern so that each of its matches can be drawn."""

from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from starlace.cypher import syntax as s
from starlace.cypher.parsing import with_constants
from starlace.cypher.planning.needs import is_grouping
from starlace.cypher.shapes import shape_of
from starlace.matching.pattern import properties

Captions = dict[str, int]  # each property's place in a match's row


class DrawnNode(NamedTuple):
    name: str | None
    place: int  # of its id
    captions: Captions


class DrawnEdge(NamedTuple):
    source: int
    target: int
    directed: bool
    types: tuple[str, ...]
    captions: Captions


class Drawing(NamedTuple):
    nodes: list[DrawnNode]
    edges: list[DrawnEdge]
    added: int  # how many last columns hold ids that only the drawing needs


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


def with_drawing(query: s.Statement, directed: bool, id_column: str) -> tuple[s.Statement, Drawing | None]:
    """Add the ids that the drawing needs as last columns. A row must be one match of fixed edges."""
    match query.parts:
        case [[s.Match(optional=False) as clause, s.Projection(star=False) as last]] if not is_grouping(
            last
        ) and not any(edge.lengths for path in clause.paths for edge in path.edges):
            pass
        case _:
            return query, None
    nodes = list(dict.fromkeys(node.name for path in clause.paths for node in path.nodes))
    bare = {item.value.name for item in last.items if isinstance(item.value, s.Variable)}
    added = [s.Item(s.hidden_name(f"id {name}"), s.Variable(name)) for name in nodes if name not in bare]
    values = [item.value for item in [*last.items, *added]]

    def captions(variable: str) -> Captions:
        return {
            value.key: at
            for at, value in enumerate(values)
            if isinstance(value, s.Property)
            and value.subject == s.Variable(variable)
            and not (variable in nodes and value.key == id_column)
        }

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
                types=edge.types,
                captions=captions(edge.name),
            )
            for path in clause.paths
            for edge, left, right in zip(path.edges, path.nodes, path.nodes[1:], strict=False)
        ],
        added=len(added),
    )
    return s.Statement(((clause, replace(last, items=(*last.items, *added))),), query.text), drawing


def id_columns(query: s.Statement, id_column: str) -> list[str]:
    """The columns that give a node's id as a property, as `a.code` does."""
    nodes = {s.Variable(piece.name) for piece in query.pieces if isinstance(piece, s.Node)}
    match query.parts:
        case [[*_, s.Projection(items)]]:
            ids = [s.Property(node, id_column) for node in nodes]
            return [item.name for item in items if item.value in ids]
    return []


def _names(clause: s.Match) -> list[str]:
    """Of its nodes and edges, as the text gives them."""
    parts = (piece for piece in s.walk(clause.paths) if isinstance(piece, s.Node | s.Edge))
    return list(dict.fromkeys(part.name for part in sorted(parts, key=lambda part: part.position)))
