"""WITH, RETURN and UNWIND."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.planning.needs import Need, Repeats, is_grouping, repeats_for
from starlace.cypher.planning.totals import Totals
from starlace.cypher.streams import (
    BATCH,
    Stage,
    Stream,
    check_time,
    flattened,
    ones,
    pooled,
    repeated,
    stacked,
)
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler, Context, Scope
from starlace.cypher.values.loops import item_type
from starlace.cypher.values.operators import as_list
from starlace.cypher.values.types import Value
from starlace.matching.schedule import Allowance

Known = dict[s.Expression, Value]
Amount = Callable[[Allowance], int]


def plan_unwind(context: Context, clause: s.Unwind, scope: Scope, need: Need) -> tuple[Stage, Scope]:
    if clause.name in scope:
        raise context.error(f"{clause.name!r} already names {scope[clause.name].type}.", clause)
    compiler = Compiler(context, scope)
    source = compiler.held(as_list(compiler, compiler.value(clause.source)))
    item, carried = Value(pl.col(context.new_column()), item_type(source)), need.columns(scope)

    def stage(stream: Stream, allowance: Allowance) -> Stream:
        for frame in stream:
            for part, lengths, items in flattened(compiler.prepared(frame, allowance), source.column):
                for rows, piece in repeated(part[carried], lengths):
                    check_time(allowance)
                    yield rows.hstack([items[piece].alias(item.column)])

    return stage, scope | {clause.name: item}


def plan_projection(
    context: Context, clause: s.Projection, scope: Scope, need: Need
) -> tuple[list[Stage], Scope]:
    if clause.star:
        names = sorted(scope.keys() - {item.name for item in clause.items} - {*filter(s.is_hidden, scope)})
        clause = replace(clause, items=(*(s.Item(name, s.Variable(name)) for name in names), *clause.items))
    inside = need.plus(clause.order, clause.where)
    known: Known = {}
    if is_grouping(clause):
        stages, given, known = (_grouped if any(s.aggregates(clause.items)) else _distinct)(
            context, clause, scope
        )
        seen = given
    else:
        compiler, unused = Compiler(context, scope), Compiler(context, scope)
        given = {
            item.name: _item(compiler if inside.wants(item.name) else unused, item) for item in clause.items
        }
        seen = scope | given  # ORDER BY and WHERE may read the earlier variables too
        stages = [_prepared(compiler)]
        inside = inside._replace(
            names=frozenset(filter(need.wants, given)) | s.variables((clause.order, clause.where))
        )
    skip, limit = _amount(context, clause.skip), _amount(context, clause.limit)
    if clause.order:
        carried = list(dict.fromkeys([*inside.columns(seen), *(value.column for value in known.values())]))
        stages.append(_sorted(Compiler(context, seen, known), clause, carried, skip, limit))
    elif skip or limit:
        stages.append(
            lambda stream, time: _cut(stream, skip(time) if skip else 0, limit(time) if limit else None)
        )
    compiler = Compiler(context, seen, known)
    test = compiler.truth(clause.where) if clause.where else None
    stages.append(_prepared(compiler, test, need.columns(given)))
    return stages, given


def _item(compiler: Compiler, item: s.Item) -> Value:
    return compiler.held(compiler.value(item.value))


def _prepared(compiler: Compiler, test: pl.Expr | None = None, columns: list[str] | None = None) -> Stage:
    def stage(stream: Stream, allowance: Allowance) -> Stream:
        for frame in stream:
            frame = compiler.prepared(frame, allowance)
            if test is None or (frame := frame.filter(test)).height:
                yield frame if columns is None or frame.columns == columns else frame[columns]

    return stage


def _known(clause: s.Projection, given: Scope, totals: Known) -> Known:
    """After grouping, an item may be spelt out again, unless a name in it has come to mean something else."""
    changed = {item.name for item in clause.items if item.value != s.Variable(item.name)}
    items = {item.value: given[item.name] for item in clause.items if not s.variables(item.value) & changed}
    return totals | items


def _distinct(context: Context, clause: s.Projection, scope: Scope) -> tuple[list[Stage], Scope, Known]:
    compiler = Compiler(context, scope)
    given = {item.name: _item(compiler, item) for item in clause.items}

    def stage(stream: Stream, allowance: Allowance) -> Stream:
        seen, count = None, 0
        # Pools as large as what has been seen keep the time linear.
        for pool, _ in pooled(stream, lambda: count):  # noqa: B023
            seen = stacked([seen, pool]).unique(keep="first", maintain_order=True)
            if seen.height > count:
                yield seen[count:]
            count = seen.height

    columns = Need(None, Repeats.IGNORED).columns(given)
    return [_prepared(compiler, None, columns), stage], given, _known(clause, given, {})


def _grouped(context: Context, clause: s.Projection, scope: Scope) -> tuple[list[Stage], Scope, Known]:
    before, after = Compiler(context, scope), Compiler(context, {})
    keys: Scope = {}
    given: Scope = {}
    for item in clause.items:
        if not any(s.aggregates(item)):
            keys[column := context.new_column()] = before.value(item.value)
            given[item.name] = keys[column].at(column)
            # Beside a total, only a variable or a property that is an item itself has one value a group.
            if isinstance(item.value, s.Variable):
                after.scope[item.value.name] = given[item.name]
            elif isinstance(item.value, s.Property):
                after.known[item.value] = given[item.name]
    totals = Totals(before, after, repeats_for(clause) == Repeats.WEIGHED)
    calls: Known = {call: after.held(totals.add(call)) for call in dict.fromkeys(s.aggregates(clause.items))}
    after.known |= calls
    after.outside = scope
    given = {item.name: given.get(item.name) or _item(after, item) for item in clause.items}
    given = given if keys else {name: value._replace(shared=True) for name, value in given.items()}
    return [totals.stage(keys), _prepared(after)], given, _known(clause, given, calls)


def _sorted(
    compiler: Compiler, clause: s.Projection, carried: list[str], skip: Amount | None, limit: Amount | None
) -> Stage:
    values, known = [], compiler.known
    for key, _ in clause.order:  # beside a total, as in the items, only plain ones may be spelt out again
        beside = any(s.aggregates(key)) and key not in known
        compiler.known = {k: v for k, v in known.items() if not (beside and isinstance(k, s.Operation))}
        values.append(compiler.value(key))
    keys = {compiler.context.new_column(): t.order_key(value.expr, value.type) for value in values}
    descending = [descends for _, descends in clause.order]
    nulls_last = [not descends for descends in descending]

    def ordered(frame: pl.DataFrame, stop: int | None) -> pl.DataFrame:
        plan = frame.lazy().sort(*keys, descending=descending, nulls_last=nulls_last, maintain_order=True)
        return (plan if stop is None or stop >= frame.height else plan.head(stop)).collect(engine="in-memory")

    def stage(stream: Stream, allowance: Allowance) -> Stream:
        start = skip(allowance) if skip else 0
        stop, best = start + limit(allowance) if limit else None, None
        frames = (compiler.prepared(frame, allowance).select(*carried, **keys) for frame in stream)
        for pool, _ in pooled(frames, lambda: 2**63 if stop is None else max(BATCH, stop)):
            best = ordered(stacked([best, pool]), stop)
        if best is not None and best.height > start:
            yield best[start:]

    return stage


def _cut(stream: Stream, skip: int, limit: int | None) -> Stream:
    for frame in stream if limit != 0 else ():
        rows = frame.slice(min(skip, frame.height), limit and min(limit, frame.height))
        skip, limit = max(skip - frame.height, 0), limit and limit - rows.height
        if rows.height:
            yield rows
        if limit == 0:
            return


def _amount(context: Context, piece: s.Expression | None) -> Amount | None:
    """What gives the number after SKIP or LIMIT."""
    if piece is None:
        return None
    problem = "SKIP and LIMIT take a whole number from 0 up, which reads no variable."
    compiler = Compiler(context, {})
    if s.variables(piece) or (value := compiler.value(piece)).type != t.INTEGER:
        raise context.error(problem, piece)

    def amount(allowance: Allowance) -> int:
        number = compiler.prepared(ones(1).to_frame(), allowance).select(value.expr).item()
        if number is None or number < 0:
            raise context.error(problem, piece)
        return number

    if s.is_random(piece):
        return amount
    fixed = amount(Allowance(None, None, None))
    return lambda _: fixed
