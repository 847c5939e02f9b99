"""What a pattern is, whether it came from Cypher text or from a small graph.

A `position` is an offset into `Pattern.text`. It takes no part in equality.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from starlace.errors import InputError

Operator = Literal[
    "and", "or", "not", "=", "<>", "<", "<=", ">", ">=", "in", "is null", "+", "-", "*", "/", "%", "negate"
]


class PatternError(InputError):
    """A mistake at one spot of a pattern's text. The message ends with that line and a caret."""

    def __init__(self, problem: str, text: str, position: int) -> None:
        super().__init__(problem, text, position)
        self.problem = problem
        self.text = text
        self.position = position

    def __str__(self) -> str:
        before = self.text[: self.position].rpartition("\n")[2][-60:]
        after = self.text[self.position :].partition("\n")[0][:40]
        line = "".join(letter if letter.isprintable() else " " for letter in before + after)
        return f"{self.problem}\n  {line}\n  {' ' * len(before)}^"


@dataclass(frozen=True)
class Constant:
    value: bool | int | float | str | date | None
    position: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Property:
    """`variable.key`, of a node or of an edge."""

    variable: str
    key: str
    position: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Operation:
    """AND and OR take two operands or more, and IN takes the value and then each item of the list."""

    operator: Operator
    operands: tuple["Expression", ...]
    position: int = field(default=0, compare=False)


Expression = Constant | Property | Operation


@dataclass(frozen=True)
class Node:
    """Matches a data node that has any one of `labels`, or any node if there are none."""

    name: str
    labels: tuple[str, ...] = ()
    named: bool = True  # False if the name was made up for `()`
    position: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Edge:
    """Joins two of `Pattern.nodes`, by number. Matches an edge of any one of `types`, if there are some."""

    name: str
    source: int
    target: int
    directed: bool = True
    types: tuple[str, ...] = ()
    named: bool = True  # then it tells matches apart; False if the name was made up for `-->`
    position: int = field(default=0, compare=False)
    layer: int = 0  # edges of different layers may take the same data edge


@dataclass(frozen=True)
class Pattern:
    """Nodes and edges all have different names. `{key: value}` is one more of the `conditions`."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...] = ()
    conditions: tuple[Expression, ...] = ()  # all must hold
    limit: int | None = None
    text: str = field(default="", compare=False)


def properties(expression: Expression) -> Iterator[Property]:
    """Every property that an expression reads, from left to right."""
    if isinstance(expression, Property):
        yield expression
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from properties(operand)
