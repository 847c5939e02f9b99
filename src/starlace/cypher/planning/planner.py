"""Plans a whole query, and the subqueries in its expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Literal

import numpy as np
import polars as pl

from starlace import progress
from starlace.cypher import syntax as s
from starlace.cypher.catalog import Catalog
from starlace.cypher.planning.needs import Need, Repeats, is_grouping, need_before
from starlace.cypher.planning.projection import plan_projection, plan_unwind
from starlace.cypher.planning.pushdown import fused
from starlace.cypher.planning.search import plan_match
from starlace.cypher.streams import WEIGHT, Stage, Stream, chained, nested, offsets_of, ones, stacked
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler, Context, Scope
from starlace.cypher.values.types import Mismatch, Value
from starlace.errors import InputError
from starlace.matching.joins import Joins
from starlace.matching.schedule import Allowance

Purpose = Literal["rows", "count", "matches"]  # the last also wants the nodes and edges behind each row
MatchPlanner = Callable[[Context, s.Match, Scope, Need], tuple[Stage, Scope]]


@dataclass(frozen=True)
class Plan:
    """It holds nothing of any one run, so threads may share it and run it again."""

    context: Context
    stages: Sequence[Stage]
    columns: Scope  # of RETURN
    variables: Scope  # the nodes and edges that each row still has

    def announce(self) -> None:
        for text in self.context.notices:
            progress.notice(text)
        for text in self.context.warnings:
            progress.warn(text)

    def run(self, allowance: Allowance) -> Stream:
        """Raises `Stopped` at a time-out. Each row given by then is a row of the whole answer."""
        try:
            yield from chained(self.stages, [ones(1).to_frame()], allowance)
        except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError) as error:
            raise InputError(f"The query failed: {str(error).split(chr(10) * 2)[0]}") from error

    def shown(self, frame: pl.DataFrame | None) -> pl.DataFrame:
        """Rows as the caller gets them, or None as a frame with no rows."""
        if frame is None:
            frame = pl.DataFrame(schema={value.column: value.type.dtype for value in self.columns.values()})
        return frame.select(self._results)

    @cached_property
    def _results(self) -> list[pl.Expr]:
        return [self.context.catalog.shown(value).alias(name) for name, value in self.columns.items()]


def plan_query(
    statement: s.Statement,
    catalog: Catalog,
    joins: Joins,
    match: MatchPlanner | None,
    purpose: Purpose,
    hurried: bool,
) -> Plan:
    """`match` stands in for the usual planner of MATCH. A `hurried` reader may stop early."""
    context, match = Context(statement.text, catalog, joins, _subquery), match or plan_match
    if statement.parts[1:]:
        return _union(context, statement, match)
    clauses = statement.parts[0]
    need = (
        Need(frozenset(), Repeats.WEIGHED, hurried)
        if purpose == "count"
        else Need(None, Repeats.LISTED, hurried)
    )
    last, behind = clauses[-1], {}
    if purpose == "matches" and isinstance(last, s.Projection) and not is_grouping(last):
        before = _plan_clauses(context, clauses[:-1], {}, need, match)[1]
        behind = {
            s.hidden_name(name): name for name, value in before.items() if value.type in (t.NODE, t.EDGE)
        }
        items = (s.Item(hidden, s.Variable(name)) for hidden, name in behind.items())
        clauses = (*clauses[:-1], replace(last, items=(*last.items, *items)))
    stages, scope = _plan_clauses(context, clauses, {}, need, match)
    columns = {name: value for name, value in scope.items() if name not in behind}
    if not columns:
        raise context.error("There is no variable for * to return.", last)
    variables = {name: scope[hidden] for hidden, name in behind.items()} or columns
    return Plan(context, stages, columns, {n: v for n, v in variables.items() if v.type in (t.NODE, t.EDGE)})


def _plan_clauses(
    context: Context, clauses: Sequence[s.Clause], scope: Scope, last: Need, match: MatchPlanner
) -> tuple[list[Stage], Scope]:
    clauses, needs = fused(clauses), [last]
    for clause in clauses[:0:-1]:
        needs.append(need_before(clause, needs[-1]))
    stages: list[Stage] = []
    for clause, need in zip(clauses, reversed(needs), strict=False):
        if isinstance(clause, s.Projection):
            several, scope = plan_projection(context, clause, scope, need)
            stages += several
        elif isinstance(clause, s.Match):
            stage, scope = match(context, clause, scope, need)
            stages.append(stage)
        else:
            stage, scope = plan_unwind(context, clause, scope, need)
            stages.append(stage)
    return stages, scope


def _union(context: Context, statement: s.Statement, match: MatchPlanner) -> Plan:
    need = Need(None, Repeats.IGNORED if statement.distinct else Repeats.LISTED)
    parts = [_plan_clauses(context, clauses, {}, need, match) for clauses in statement.parts]
    columns: Scope = {}
    for (_, scope), clauses in zip(parts, statement.parts, strict=True):
        if scope.keys() != parts[0][1].keys():
            raise context.error("The parts of a UNION must return the same names.", clauses[-1])
    for name in parts[0][1]:
        try:
            type = reduce(t.common, (scope[name].type for _, scope in parts))
        except Mismatch as error:
            raise context.error(str(error), statement.parts[-1][-1]) from None
        columns[name] = Value(pl.col(context.new_column()), type)

    def each(_: Stream, allowance: Allowance) -> Stream:
        for stages, scope in parts:
            alike = {
                value.column: t.converted(scope[name], value.type).expr for name, value in columns.items()
            }
            for frame in chained(stages, [ones(1).to_frame()], allowance):
                yield frame.select(WEIGHT, **alike)

    whole = s.Projection(
        tuple(s.Item(name, s.Variable(name)) for name in columns), distinct=statement.distinct
    )
    stages, columns = plan_projection(context, whole, columns, need)
    return Plan(context, [each, *stages], columns, {})


def _subquery(compiler: Compiler, piece: s.Subquery) -> Value:
    """All the rows of a frame go through the clauses together, each with its number."""
    context = compiler.context
    unknown = [name for name in s.variables(piece) - compiler.scope.keys() if not s.is_hidden(name)]
    if piece.closed and unknown:
        raise Mismatch(
            f"A pattern in a condition can name no new variable ({min(unknown)!r}). Use EXISTS {{ }}."
        )
    row = context.new_column()
    outer, carried = compiler.inner(piece, {s.hidden_name(row): Value(pl.col(row), t.INTEGER)})
    repeats = {"exists": Repeats.IGNORED, "count": Repeats.WEIGHED, "collect": Repeats.LISTED}[piece.kind]
    need = Need(frozenset([s.hidden_name(row)]), repeats).plus(
        piece.value if piece.kind == "collect" else None
    )
    stages, scope = _plan_clauses(context, piece.clauses, outer.scope, need, plan_match)
    inner = Compiler(context, scope)
    value = inner.value(piece.value or s.Constant(None))

    def compute(frame: pl.DataFrame, allowance: Allowance) -> pl.Series:
        rows = frame.with_row_index(row).select(row, *carried, ones(frame.height))
        counts, kept = np.zeros(frame.height, np.int64), []
        for part in chained(stages, [rows], allowance):
            np.add.at(counts, part[row].to_numpy(), part[WEIGHT].to_numpy())
            if piece.kind == "collect":
                kept.append(inner.prepared(part, allowance).select(row, value.expr.alias("item")))
        if piece.kind != "collect":
            return pl.Series(counts if piece.kind == "count" else counts != 0)
        items = (
            stacked(kept).sort(row, maintain_order=True)["item"]
            if kept
            else pl.Series(dtype=value.type.dtype)
        )
        return nested(items, offsets_of(counts))

    # A bare pattern on a null node is null.
    nodes = (part.name for part in s.walk(piece) if isinstance(part, s.Node) and piece.closed)
    given = pl.all_horizontal(
        True, *(outer.scope[name].expr.is_not_null() for name in nodes if name in outer.scope)
    )
    type = {"exists": t.BOOLEAN, "count": t.INTEGER}.get(piece.kind, t.list_of(value.type))
    return compiler.computed_where(given, compute, type)
