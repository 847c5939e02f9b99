"""Turns an expression into a Polars expression, and into the steps that a frame needs before it.

Most expressions need no step. A step adds a column that Polars has no expression for (a comprehension, a
subquery), or raises an error if some row calls for one.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.catalog import Catalog, looked_up
from starlace.cypher.values import comparisons, functions, loops, operators, times
from starlace.cypher.values import types as t
from starlace.cypher.values.types import Mismatch, Value
from starlace.matching.joins import Joins
from starlace.matching.pattern import PatternError
from starlace.matching.schedule import Allowance

# An operand may appear several times in a Polars expression, so without a column now and then their
# size would grow exponentially with the depth.
_LEVELS_A_COLUMN = 5

Scope = dict[str, Value]  # each variable's column
Compute = Callable[[pl.DataFrame, Allowance], pl.Series]
Step = Callable[[pl.DataFrame, Allowance], pl.DataFrame]


@dataclass
class Context:
    """What the clauses of one query share."""

    text: str
    catalog: Catalog
    joins: Joins
    subquery: Callable[["Compiler", s.Subquery], Value]
    warnings: dict[str, None] = field(default_factory=dict)
    notices: dict[str, None] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=count)

    def new_column(self) -> str:
        """Users' names never name a column, since Polars reads some names as patterns."""
        return f"c{next(self.numbers)}"

    def error(self, problem: str, piece: s.Syntax) -> PatternError:
        return PatternError(problem, self.text, piece.position)

    def warn(self, text: str) -> None:
        self.warnings[text] = None


class Compiler:
    """`known` gives the columns of expressions that are worked out already, such as totals."""

    def __init__(
        self, context: Context, scope: Scope, known: Mapping[s.Expression, Value] | None = None
    ) -> None:
        self.context = context
        self.catalog = context.catalog
        self.scope = scope
        self.known = dict(known or {})
        self.outside: Scope = {}  # beside a total: the variables that have no one value in a group
        self.steps: list[Step] = []
        self._guards: list[pl.Expr] = []
        self._inside: list[s.Expression] = []

    def prepared(self, frame: pl.DataFrame, allowance: Allowance) -> pl.DataFrame:
        """The frame with all that the compiled expressions read."""
        for step in self.steps:
            frame = step(frame, allowance)
        return frame

    def value(self, expression: s.Expression) -> Value:
        if self.known and expression in self.known:
            return self.known[expression]
        with self.at(expression):
            value = self._value(expression)
        return self.held(value) if len(self._inside) % _LEVELS_A_COLUMN == _LEVELS_A_COLUMN - 1 else value

    @contextmanager
    def at(self, expression: s.Expression) -> Iterator[None]:
        """Mistakes found meanwhile point at this expression."""
        self._inside.append(expression)
        try:
            yield
        except Mismatch as error:
            raise self.context.error(str(error), expression) from None
        finally:
            self._inside.pop()

    def truth(self, expression: s.Expression) -> pl.Expr:
        value = self.value(expression)
        if value.type not in (t.BOOLEAN, t.NULL):
            problem = f"This is {value.type}, where a condition belongs. Compare it with something."
            raise self.context.error(problem, expression)
        return t.converted(value, t.BOOLEAN).expr

    def held(self, value: Value) -> Value:
        """The value as a column of the frame."""
        if value.expr.meta.is_column():
            return value
        column = self.context.new_column()
        self.steps.append(lambda frame, _: frame.with_columns(value.expr.alias(column)))
        return value.at(column)

    def computed(self, compute: Compute, type: t.Type) -> Value:
        column = self.context.new_column()
        self.steps.append(lambda frame, time: frame.hstack([compute(frame, time).alias(column)]))
        return Value(pl.col(column), type)

    def computed_where(self, test: pl.Expr, compute: Compute, type: t.Type) -> Value:
        """Null but in the rows that matter here and pass the test. `compute` gets those, if any."""
        chosen = self.held(Value(self.guarded(test).fill_null(False), t.BOOLEAN)).column

        def spread(frame: pl.DataFrame, allowance: Allowance) -> pl.Series:
            if (mask := frame[chosen]).all():
                return compute(frame, allowance)
            some = compute(frame.filter(mask), allowance) if mask.any() else pl.Series(dtype=type.dtype)
            return some.gather((mask.cum_sum() - 1).set(~mask, None))

        return self.computed(spread, type)

    @contextmanager
    def only_where(self) -> Iterator[Callable[[pl.Expr], None]]:
        """Gives a function that narrows the rows which matter, as a branch of CASE does, until the end."""
        outer = self._guards
        self._guards = guards = [*outer]
        yield guards.append
        self._guards = outer

    def guarded(self, expr: pl.Expr) -> pl.Expr:
        """Null in the rows that do not matter here."""
        return pl.when(pl.all_horizontal(self._guards)).then(expr) if self._guards else expr

    def refuse_where(self, wrong: pl.Expr, problem: str) -> None:
        test, context, piece = self.guarded(wrong).any(), self.context, self._inside[-1]

        def check(frame: pl.DataFrame, _: Allowance) -> pl.DataFrame:
            if frame.height and frame.select(test).item():
                raise context.error(problem, piece)
            return frame

        self.steps.append(check)

    def narrowed(self, wide: pl.Expr) -> Value:
        """A whole number of 128 bits as one of 64, or else an error."""
        wide = self.held(Value(wide, t.INTEGER)).expr
        narrow = wide.cast(pl.Int64, strict=False)
        self.refuse_where(narrow.is_null() & wide.is_not_null(), t.OVERFLOW)
        return Value(narrow, t.INTEGER)

    def inner(self, body: s.Expression | None, bound: Scope) -> tuple["Compiler", list[str]]:
        """A compiler for the body of a loop, and the columns from outside that the body may read."""
        names = s.variables(body) - bound.keys()
        scope = {name: value for name, value in self.scope.items() if name in names}
        known = {piece: value for piece, value in self.known.items() if not s.variables(piece) & bound.keys()}
        inner = Compiler(self.context, scope | bound, known)
        inner._inside = self._inside[-1:]
        return inner, list(dict.fromkeys(value.column for value in [*scope.values(), *known.values()]))

    def property(self, owner: Value, key: str) -> Value:
        if owner.type in (t.NODE, t.EDGE):
            try:
                return self.catalog.property(self.held(owner), key)
            except PatternError as error:
                self.catalog.schema.check_absent(
                    owner.type == t.NODE, key, self.context.text, self._inside[-1].position
                )
                self.context.warn(f"{error.problem} It is read as null.")
                return t.null()
        if owner.type in (*t.MOMENTS, t.DURATION):
            return times.component(owner, key)
        if owner.type != t.NULL and not owner.type.fields:
            raise Mismatch(f"This is {owner.type}, which has no property {key!r}.")
        return t.field(owner, key)

    def _value(self, expression: s.Expression) -> Value:
        match expression:
            case s.Constant(value):
                return t.constant(value)
            case s.Variable(name):
                if name not in self.scope and name in self.outside:
                    raise Mismatch(
                        f"Beside a total, {name!r} must be an item of its own, to group the rows by."
                    )
                if name not in self.scope:
                    names = [name for name in self.scope if not s.is_hidden(name)]
                    known = f" Here there are: {', '.join(names)}." if names else ""
                    raise Mismatch(f"There is no variable {name!r}.{known} Text goes in quotes.")
                return self.scope[name]
            case s.Property(subject, key):
                return self.property(self.value(subject), key)
            case s.Operation("and" | "or" as operator, operands):
                return self._junction(operator == "and", operands)
            case s.Operation("not", [operand]):
                return Value(~self.truth(operand), t.BOOLEAN)
            case s.Operation("xor", [left, right]):
                return Value(self.truth(left) != self.truth(right), t.BOOLEAN)
            case s.Operation(operator, operands):
                return operators.operation(self, operator, [*map(self.value, operands)])
            case s.Call():
                return functions.call(self, expression)
            case s.Map(keys, items):
                return functions.map_value(dict(zip(keys, map(self.value, items), strict=True)))
            case s.HasLabels(subject, labels):
                return self._has_labels(self.value(subject), labels)
            case s.Case():
                return self._case(expression)
            case s.Loop():
                return loops.loop(self, expression)
            case s.Reduce():
                return loops.reduction(self, expression)
        assert isinstance(expression, s.Subquery)
        return self.context.subquery(self, expression)

    def _junction(self, needs_all: bool, operands: tuple[s.Expression, ...]) -> Value:
        tests = []
        with self.only_where() as narrow:
            for operand in operands:
                tests.append(self.truth(operand))
                narrow(tests[-1].ne_missing(not needs_all))
        return Value((pl.all_horizontal if needs_all else pl.any_horizontal)(tests), t.BOOLEAN)

    def _has_labels(self, subject: Value, labels: s.Labels) -> Value:
        if subject.type == t.NULL:
            return t.null(t.BOOLEAN)
        if subject.type not in (t.NODE, t.EDGE):
            raise Mismatch(f"This is {subject.type}, which has no labels.")
        return Value(
            looked_up(self.catalog.with_labels(subject.type, labels), self.held(subject).expr), t.BOOLEAN
        )

    def _case(self, case: s.Case) -> Value:
        subject = case.subject and self.held(self.value(case.subject))
        tests, results = [], []
        with self.only_where() as narrow:
            for when, then in case.branches:
                tests.append(
                    comparisons.compared(self, "=", subject, self.value(when))
                    if subject
                    else self.truth(when)
                )
                with self.only_where() as narrow_branch:
                    narrow_branch(tests[-1])
                    results.append(self.value(then))
                narrow(tests[-1].ne_missing(True))
            results = t.unified([*results, self.value(case.default)])
        choices = pl.when(tests[0]).then(results[0].expr)
        for test, result in zip(tests[1:], results[1:], strict=False):
            choices = choices.when(test).then(result.expr)  # type: ignore[assignment]
        return Value(choices.otherwise(results[-1].expr), results[0].type, max(r.bound for r in results))
