"""From Cypher text to a `Pattern`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

from lark import Token, Tree

from starlace.matching.cypher.expressions import ExpressionReader, operands_of
from starlace.matching.cypher.grammar import position_of, syntax_tree
from starlace.matching.cypher.literals import read_name, read_number
from starlace.matching.pattern import (
    Column,
    Edge,
    Expression,
    Node,
    Operation,
    Pattern,
    PatternError,
    Property,
)


@lru_cache(maxsize=64)
def parse(text: str) -> Pattern:
    """Read a pattern, or raise a `PatternError` that points at the first thing outside the subset.

    >>> [node.name for node in parse("MATCH (a)-[x]->(b) WHERE x.amount > 10").nodes]
    ['a', 'b']
    """
    parts: list[Any] = syntax_tree(text).children
    paths, where, returns, limit = parts
    shape = _Shape(text, paths)
    reader = ExpressionReader(text, shape.variables)
    conditions: list[Expression] = []
    for variable, (key, value) in shape.entries:
        at = position_of(key)
        conditions.append(Operation("=", (Property(variable, read_name(key), at), reader.read(value)), at))
    if where is not None:
        conditions += operands_of("and", reader.read(where))
    distinct, *items = (None,) if returns is None else returns.children
    return Pattern(
        nodes=tuple(shape.nodes),
        edges=tuple(shape.edges),
        conditions=tuple(conditions),
        columns=_columns([item for item in items if isinstance(item, Tree)], reader),
        distinct=distinct is not None,
        limit=None if limit is None else _limit(limit, reader),
        text=text,
    )


class _Shape:
    """The nodes and edges of a MATCH clause."""

    def __init__(self, text: str, paths: Tree) -> None:
        self.text = text
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self.variables: dict[str, int | None] = {}  # a node's number, or None for an edge
        self.entries: list[tuple[str, Any]] = []  # of {key: value}, each with its variable
        taken = {read_name(token) for token in paths.scan_values(lambda child: child is not None)}
        self.spare_names: Iterator[str] = (f"_{n}" for n in count(1) if f"_{n}" not in taken)
        for path in paths.children:
            parts: list[Any] = path.children
            previous = self.add_node(*parts[0].children)
            for edge, node in zip(parts[1::2], parts[2::2], strict=True):
                following = self.add_node(*node.children)
                self.add_edge(edge, previous, following)
                previous = following

    def add_node(self, opening: Token, token: Token | None, labels: Tree | None, entries: Tree | None) -> int:
        name = self.name(token, entries)
        number = self.variables.get(name, len(self.nodes))
        if number is None:
            raise PatternError(f"{name!r} already names an edge.", self.text, position_of(token or opening))
        if number == len(self.nodes):
            self.nodes.append(Node(name, (), token is not None, position_of(opening)))
        if token is not None:
            self.variables[name] = number
        if labels is not None:
            if self.nodes[number].labels not in ((), _names(labels)):
                raise PatternError(f"{name!r} already has another label.", self.text, position_of(labels))
            self.nodes[number] = replace(self.nodes[number], labels=_names(labels))
        return number

    def add_edge(self, edge: Any, left: int, right: int) -> None:
        backward, _, detail, forward = edge.children
        token, types, entries = (None, None, None) if detail is None else detail.children
        name = self.name(token, entries)
        if name in self.variables:
            raise PatternError(
                f"Each edge needs a name of its own; {name!r} is taken.",
                self.text,
                position_of(token or edge),
            )
        if token is not None:
            self.variables[name] = None
        source, target = (right, left) if backward and not forward else (left, right)
        directed = bool(backward) != bool(forward)
        self.edges.append(Edge(name, source, target, directed, _names(types), bool(token), position_of(edge)))

    def name(self, token: Token | None, entries: Any) -> str:
        """Name a node or an edge, and note its `{key: value}` entries for when all names are known."""
        name = next(self.spare_names) if token is None else read_name(token)
        if entries is not None:
            self.entries += [(name, entry.children) for entry in entries.children]
        return name


def _names(labels: Any) -> tuple[str, ...]:
    return () if labels is None else tuple(sorted(set(map(read_name, labels.children))))


def _columns(items: list[Tree], reader: ExpressionReader) -> tuple[Column, ...]:
    columns: dict[str, Column] = {}
    for item in items:
        column = _column(*item.children, reader=reader)
        if columns.setdefault(column.name, column) is not column:
            raise reader.error(f"Two columns are called {column.name!r}. Rename one with AS.", item)
    return tuple(columns.values())


def _column(value: Any, alias: Any, *, reader: ExpressionReader) -> Column:
    variable = key = None
    match value:
        case Token(type="NAME" | "BACKQUOTED"):
            name = variable = reader.variable(value)
        case Tree(data="property", children=[Token() as owner, Token() as attribute]):
            variable, key = reader.variable(owner), read_name(attribute)
            name = f"{variable}.{key}"
        case Tree(data="call", children=[Token() as function, "*"]) if function.lower() == "count":
            name = "count(*)"
        case _:
            raise reader.error("RETURN takes variables, properties and count(*).", value)
    return Column(name if alias is None else read_name(alias), variable, key, position_of(value))


def _limit(token: Token, reader: ExpressionReader) -> int:
    limit = reader.constant(token, read_number).value
    if not isinstance(limit, int):
        raise reader.error("LIMIT takes a whole number.", token)
    return limit
