"""The syntax tree of Cypher text. A `position` is an offset into the text, and takes no part in equality."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

Labels = tuple[tuple[str, ...], ...]  # one of each group: `:A|B:C` is (("A", "B"), ("C",))

AGGREGATES = frozenset(
    ["count", "sum", "avg", "min", "max", "collect", "stdev", "stdevp", "percentilecont", "percentiledisc"]
)


@dataclass(frozen=True)
class Syntax:
    position: int = field(default=0, compare=False, kw_only=True)


@dataclass(frozen=True)
class Expression(Syntax):
    pass


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    """None, a boolean, a number, text, a date, a duration, or a list or a dict of these."""

    value: Any

    def __eq__(self, other: object) -> bool:
        """1, 1.0 and true are three constants, though Python holds them equal."""
        return isinstance(other, Constant) and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash(repr(self.value))


@dataclass(frozen=True)
class Parameter(Expression):
    name: str


@dataclass(frozen=True)
class Variable(Expression):
    name: str


@dataclass(frozen=True)
class Property(Expression):
    subject: Expression
    key: str


@dataclass(frozen=True)
class Operation(Expression):
    """The operator is a sign or lower-case words as typed, or "negate", "list", "index" or "slice".

    AND and OR take two operands or more. `a < b < c` is parsed as `a < b AND b < c`.
    """

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Call(Expression):
    """The name is in lower case. `count(*)` has no arguments."""

    name: str
    arguments: tuple[Expression, ...]
    distinct: bool = False


@dataclass(frozen=True)
class Map(Expression):
    keys: tuple[str, ...]
    values: tuple[Expression, ...]


@dataclass(frozen=True)
class HasLabels(Expression):
    subject: Expression
    labels: Labels


@dataclass(frozen=True)
class Case(Expression):
    subject: Expression | None
    branches: tuple[tuple[Expression, Expression], ...]
    default: Expression


@dataclass(frozen=True)
class Loop(Expression):
    """`kind(variable IN source WHERE body)`. The body of "map" gives a value, as `[x IN source | body]`."""

    kind: Literal["all", "any", "none", "single", "filter", "map"]
    variable: str
    source: Expression
    body: Expression


@dataclass(frozen=True)
class Reduce(Expression):
    accumulator: str
    initial: Expression
    variable: str
    source: Expression
    body: Expression


@dataclass(frozen=True)
class Subquery(Expression):
    """Whether the clauses give a row, how many, or the list of `value` in each.

    A bare pattern, `(a)-->(b)`, is "exists" and `closed`: it may name no new variable.
    """

    kind: Literal["exists", "count", "collect"]
    clauses: tuple["Match | Unwind", ...]
    value: Expression | None = None
    closed: bool = False


@dataclass(frozen=True)
class Node(Syntax):
    """Where the text names no node or edge, it has a `hidden_name`."""

    name: str
    labels: Labels = ()
    properties: Map | None = None


@dataclass(frozen=True)
class Edge(Syntax):
    """`lengths` are the least and the most edges of `*`, and None for a single edge."""

    name: str
    arrow: Literal["->", "<-", "-"]
    types: tuple[str, ...] = ()
    properties: Map | None = None
    lengths: tuple[int, int | None] | None = None


@dataclass(frozen=True)
class Path(Syntax):
    name: str | None
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    shortest: Literal["one", "all"] | None = None
    clause: int = 0  # which MATCH it came from, once the planner has made one of several


@dataclass(frozen=True)
class Match(Syntax):
    paths: tuple[Path, ...]
    where: Expression | None = None
    optional: bool = False


@dataclass(frozen=True)
class Unwind(Syntax):
    source: Expression
    name: str


@dataclass(frozen=True)
class Item(Syntax):
    name: str
    value: Expression


@dataclass(frozen=True)
class Projection(Syntax):
    """WITH or RETURN. Each key of `order` says whether it descends."""

    items: tuple[Item, ...]
    star: bool = False
    distinct: bool = False
    order: tuple[tuple[Expression, bool], ...] = ()
    skip: Expression | None = None
    limit: Expression | None = None
    where: Expression | None = None


Clause = Match | Unwind | Projection


@dataclass(frozen=True)
class Statement(Syntax):
    """A query, whose `parts` UNION joins, each ending in RETURN; or a shape, one MATCH and its `limit`."""

    parts: tuple[tuple[Clause, ...], ...]
    text: str
    distinct: bool = False
    limit: Expression | None = None

    @property
    def is_shape(self) -> bool:
        return not isinstance(self.parts[0][-1], Projection)

    @cached_property
    def key(self) -> str:
        """Equal only for equal statements, and quick to hash."""
        return repr(self)

    @cached_property
    def pieces(self) -> tuple[Syntax, ...]:
        return tuple(walk(self.parts))


Tree = TypeVar("Tree")


def children(tree: Any) -> Iterator[Syntax]:
    """The pieces right inside a piece, or inside a tuple or a list of them."""
    if isinstance(tree, Constant):
        return
    for part in vars(tree).values() if isinstance(tree, Syntax) else tree:
        if isinstance(part, Syntax):
            yield part
        elif isinstance(part, tuple):
            yield from children(part)


def walk(tree: Any) -> Iterator[Syntax]:
    """A piece and every piece inside it, from left to right."""
    if isinstance(tree, Syntax):
        yield tree
    for child in children(tree or ()):
        yield from walk(child)


def rewritten(tree: Tree, change: Callable[[Any], Any]) -> Tree:
    """Apply `change` to every piece, from the innermost outward."""
    if isinstance(tree, tuple):
        return tuple(rewritten(part, change) for part in tree)  # type: ignore[return-value]
    if not isinstance(tree, Syntax):
        return tree
    if isinstance(tree, Constant):
        return change(tree)
    fields: tuple[str, ...] = tree.__match_args__
    parts = (rewritten(getattr(tree, name), change) for name in fields)
    return change(type(tree)(*parts, position=tree.position))


def variables(tree: Any) -> set[str]:
    """The variables that a piece may read from outside itself. All names in a pattern count."""
    match tree:
        case Variable(name):
            return {name}
        case Loop(_, variable, source, body):
            return variables(source) | (variables(body) - {variable})
        case Reduce(accumulator, initial, variable, source, body):
            return variables((initial, source)) | (variables(body) - {accumulator, variable})
    own = {tree.name} if isinstance(tree, Node | Edge | Path) and tree.name is not None else set()
    return own.union(*map(variables, children(tree or ())))


def node_variables(statement: Statement) -> set[str]:
    """The names that stand for a node wherever the statement uses them."""
    others: set[str] = set()
    for piece in statement.pieces:
        match piece:
            case Edge(name) | Unwind(_, name) | Loop(_, name):
                others.add(name)
            case Item(name, value) if value != Variable(name):
                others.add(name)
            case Reduce(accumulator, _, variable):
                others |= {accumulator, variable}
    return {piece.name for piece in statement.pieces if isinstance(piece, Node)} - others


def terms_of(condition: Expression | None, operator: str = "and") -> tuple[Expression, ...]:
    """The parts that `operator` joins, or the condition itself."""
    if isinstance(condition, Operation) and condition.operator == operator:
        return condition.operands
    return () if condition is None else (condition,)


def is_random(tree: Any) -> bool:
    return any(isinstance(piece, Call) and piece.name == "rand" for piece in walk(tree))


def aggregates(tree: Any) -> Iterator[Call]:
    """The outermost totals in a piece. Those in the body of a loop or in a subquery are mistakes."""
    match tree:
        case Call(name) if name in AGGREGATES:
            yield tree
        case Loop() | Reduce():
            yield from aggregates((tree.source, getattr(tree, "initial", None)))
        case Subquery():
            pass
        case _:
            for child in children(tree or ()):
                yield from aggregates(child)


def hidden_name(tag: object) -> str:
    """A name for a variable that the text does not name."""
    return f"\0{tag}"


def is_hidden(name: str) -> bool:
    return name.startswith("\0")


def entry_terms(part: Node | Edge) -> list[Expression]:
    """`{key: value}` as conditions on a node or edge, or on each edge of a `*`."""
    if part.properties is None:
        return []
    at, whole = part.properties.position, Variable(part.name)
    several = isinstance(part, Edge) and part.lengths is not None
    owner = Variable(hidden_name("each")) if several else whole
    entries = zip(part.properties.keys, part.properties.values, strict=True)
    terms = [
        Operation("=", (Property(owner, key, position=at), value), position=at) for key, value in entries
    ]
    return [Loop("all", owner.name, whole, term, position=at) if several else term for term in terms]
