"""From one MATCH to the `Pattern` of a shape. Shapes have only the conditions that their kernels test."""

import datetime
from dataclasses import replace
from typing import Any

from starlace.cypher import syntax as s
from starlace.graphs import Column
from starlace.graphs.labels import carriers, joined
from starlace.matching import pattern as p
from starlace.matching.pattern import Pattern, PatternError

_OPERATORS = {"and", "or", "not", "=", "<>", "<", "<=", ">", ">=", "is null", "negate", *"+-*/%"}
_NAMES = {
    s.Case: "CASE",
    s.Map: "A map",
    s.HasLabels: "A test of labels",
    s.Loop: "A loop over a list",
    s.Reduce: "reduce",
    s.Subquery: "A pattern in a condition",
    s.Property: "A property of anything but a variable",
}


class Schema:
    """What is known of the data beyond its graph. A workspace knows more."""

    def spelt(self, of_node: bool, key: str, value: Any) -> Any:
        """A constant that is tested for equality with a property, as that property would store it."""
        return value

    def check_absent(self, of_node: bool, key: str, text: str, position: int) -> None:
        """May refuse a property that the data lacks, which a query would read as null."""


def shape_of(clause: s.Match, text: str, schema: Schema | None = None) -> Pattern:
    """Raises a `PatternError` for what a shape cannot have."""
    reader = _Reader(text, schema or Schema())
    for path in clause.paths:
        reader.add_path(path)
    terms = [term for path in clause.paths for term in _entry_terms(path)] + [*s.terms_of(clause.where)]
    conditions = tuple(map(reader.condition, terms))
    return Pattern(tuple(reader.nodes.values()), tuple(reader.edges.values()), conditions, text=text)


def on_labels(pattern: Pattern, labels: Column | None) -> Pattern:
    """Let each node take every name of a label column that holds its label, as `A;B` holds `A`."""
    nodes = (replace(node, labels=carriers(labels, node.labels) or node.labels) for node in pattern.nodes)
    return replace(pattern, nodes=tuple(nodes))


def limit_of(statement: s.Statement) -> int | None:
    match statement.limit:
        case None:
            return None
        case s.Constant(limit) if type(limit) is int and limit >= 0:
            return limit
    raise PatternError("LIMIT takes a whole number.", statement.text, statement.limit.position)


def _entry_terms(path: s.Path) -> list[s.Expression]:
    parts: list[s.Node | s.Edge] = [*path.nodes, *path.edges]
    return [term for part in sorted(parts, key=lambda part: part.position) for term in s.entry_terms(part)]


class _Reader:
    def __init__(self, text: str, schema: Schema) -> None:
        self.text, self.schema = text, schema
        self.nodes: dict[str, p.Node] = {}
        self.edges: dict[str, p.Edge] = {}

    def error(self, problem: str, piece: s.Syntax) -> PatternError:
        return PatternError(problem, self.text, piece.position)

    def needs_query(self, what: str, piece: s.Syntax) -> PatternError:
        return self.error(
            f"{what} is not supported in a shape. A query, which ends in RETURN, has it.", piece
        )

    def add_path(self, path: s.Path) -> None:
        if path.name is not None or path.shortest:
            raise self.needs_query("A shortest path" if path.shortest else "A name for a path", path)
        places = [self.add_node(node) for node in path.nodes]
        for edge, left, right in zip(path.edges, places, places[1:], strict=False):
            if edge.lengths:
                raise self.needs_query("A path of variable length", edge)
            if edge.name in self.edges or edge.name in self.nodes:
                raise self.error(f"Each edge needs a name of its own; {edge.name!r} is taken.", edge)
            ends = (right, left) if edge.arrow == "<-" else (left, right)
            named = not s.is_hidden(edge.name)
            self.edges[edge.name] = p.Edge(
                edge.name, *ends, edge.arrow != "-", edge.types, named, edge.position
            )

    def add_node(self, node: s.Node) -> int:
        if node.name in self.edges:
            raise self.error(f"{node.name!r} already names an edge.", node)
        own = self.nodes.get(node.name) or p.Node(node.name, (), not s.is_hidden(node.name), node.position)
        labels = own.labels
        for group in node.labels:
            if labels and labels != group:  # it must have both
                group = tuple(sorted({str(joined([first, second])) for first in labels for second in group}))
            labels = group
        self.nodes[node.name] = replace(own, labels=labels)
        return list(self.nodes).index(node.name)

    def condition(self, piece: s.Expression) -> p.Expression:
        at = piece.position
        match piece:
            case s.Constant(None | int() | float() | str() | datetime.date() | datetime.timedelta()):
                return p.Constant(piece.value, at)
            case s.Property(s.Variable(name), key):
                if name not in self.nodes and name not in self.edges:
                    raise self.error(f"MATCH has no variable {name!r}.", piece)
                self.schema.check_absent(name in self.nodes, key, self.text, at)
                return p.Property(name, key, at)
            case s.Variable(name) if name in self.nodes or name in self.edges:
                advice = "In a shape, two variables never take the same node or edge."
                raise self.error(f"Name a property, as in {name}.amount. {advice}", piece)
            case s.Variable():
                raise self.error(
                    "Put text in quotes, or name a property with its variable, as in a.amount.", piece
                )
            case s.Operation("in", [value, s.Constant(list() as items) as listed]):
                return self.operation(
                    "in", [value, *(s.Constant(x, position=listed.position) for x in items)], at
                )
            case s.Operation("in", [value, s.Operation("list", items)]):
                return self.operation("in", [value, *items], at)
            case s.Operation(operator, operands) if operator in _OPERATORS:
                return self.operation(operator, operands, at)
            case s.Operation(operator) if operator not in ("list", "index", "slice", "in"):
                raise self.needs_query(operator.upper(), piece)
            case s.Call(name):
                raise self.needs_query(f"This use of the function {name}", piece)
        raise self.needs_query(_NAMES.get(type(piece), "This use of a list"), piece)

    def operation(self, operator: Any, pieces: Any, at: int) -> p.Operation:
        operands = [*map(self.condition, pieces)]
        column = next((operand for operand in operands if isinstance(operand, p.Property)), None)
        for place, operand in enumerate(operands):
            if column and operator in ("=", "<>", "in") and isinstance(operand, p.Constant):
                value = self.schema.spelt(column.variable in self.nodes, column.key, operand.value)
                operands[place] = replace(operand, value=value)
        return p.Operation(operator, tuple(operands), at)
