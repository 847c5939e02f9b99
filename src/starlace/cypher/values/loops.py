"""Comprehensions, quantifiers and reduce. A body is worked out on a frame with a row for each item."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.streams import WEIGHT, check_time, flattened, nested, offsets_of, repeated
from starlace.cypher.values import types as t
from starlace.cypher.values.types import Mismatch, Value
from starlace.matching.schedule import Allowance

if TYPE_CHECKING:
    from starlace.cypher.values.compiler import Compiler

_MOST_WIDENINGS = 3  # of an accumulator's type, as from null to a whole number to any number


def item_type(source: Value) -> t.Type:
    if source.type != t.NULL and source.type.item is None:
        raise Mismatch(f"A list belongs here, and this is {source.type}.")
    return source.type.item or t.NULL


def item_at(source: Value, place: pl.Expr | int) -> Value:
    type = item_type(source)
    return t.null() if type == t.NULL else Value(source.once.list.get(place, null_on_oob=True), type)


def loop(compiler: "Compiler", piece: s.Loop) -> Value:
    source = compiler.value(piece.source)
    item = Value(pl.col(compiler.context.new_column()), item_type(source))
    inner, outer = compiler.inner(piece.body, {piece.variable: item})
    body = inner.value(piece.body) if piece.kind == "map" else Value(inner.truth(piece.body), t.BOOLEAN)
    return _each(compiler, piece.kind, source, item, inner, body, outer)


def quantified(
    compiler: "Compiler",
    kind: str,
    source: Value,
    test: Callable[["Compiler", Value], pl.Expr],
    reads: Sequence[Value],
) -> pl.Expr:
    """Whether "all" or "any" items pass a test, which may read these held values."""
    item = Value(pl.col(compiler.context.new_column()), item_type(source))
    inner, _ = compiler.inner(None, {})
    body = Value(test(inner, item), t.BOOLEAN)
    return _each(compiler, kind, source, item, inner, body, [value.column for value in reads]).expr


def reduction(compiler: "Compiler", piece: s.Reduce) -> Value:
    """Takes the first item of every row's list, then the second, and so on."""
    source, initial = compiler.value(piece.source), compiler.value(piece.initial)
    item, total = (
        Value(pl.col(compiler.context.new_column()), item_type(source)),
        compiler.context.new_column(),
    )
    for _ in range(_MOST_WIDENINGS):
        bound = {piece.variable: item, piece.accumulator: Value(pl.col(total), initial.type)}
        inner, outer = compiler.inner(piece.body, bound)
        before, (initial, body) = initial.type, t.unified([initial, inner.value(piece.body)])
        if initial.type == before:
            break
    else:
        raise Mismatch("An accumulator whose type changes at each item is not supported.")
    if initial.type in t.NUMBERS:
        match piece.body:
            case s.Operation("+", [s.Variable(piece.accumulator), term]) if (
                piece.accumulator not in s.variables(term)
            ):
                return _sum(
                    compiler, initial, loop(compiler, s.Loop("map", piece.variable, piece.source, term))
                )
    lists, start = _lists(compiler, source), compiler.held(initial).expr

    def compute(
        frame: pl.DataFrame, lengths: np.ndarray, items: pl.Series, allowance: Allowance
    ) -> pl.Series:
        order = np.argsort(-lengths, kind="stable")  # so the rows that have an item left come first
        firsts, left = offsets_of(lengths)[order], len(lengths) - np.bincount(lengths).cumsum()
        rows, ended = frame.select(WEIGHT, *outer, start.alias(total))[order], []
        for place, height in enumerate(left.tolist()):
            if height < rows.height or not height:
                ended.append(rows[total][height:])
            if height:
                check_time(allowance)
                rows = rows[:height].with_columns(items[firsts[:height] + place].alias(item.column))
                rows = inner.prepared(rows, allowance).select(WEIGHT, *outer, body.expr.alias(total))
        return pl.concat(ended[::-1])[order.argsort()]

    return _over(compiler, lists, compute, initial.type)


def _sum(compiler: "Compiler", initial: Value, terms: Value) -> Value:
    """Most uses of reduce add numbers up, which takes one step however long the lists are."""
    wide = pl.Int128 if initial.type == t.INTEGER else pl.Float64
    lists = compiler.held(terms).expr.cast(pl.List(wide))
    total = pl.when(lists.list.drop_nulls().list.len() == lists.list.len()).then(
        initial.expr.cast(wide) + lists.list.sum()
    )
    return compiler.narrowed(total) if initial.type == t.INTEGER else Value(total, initial.type)


def _lists(compiler: "Compiler", source: Value) -> Value:
    return compiler.held(t.converted(source, t.list_of(item_type(source))))


def _over(compiler: "Compiler", lists: Value, compute: Callable[..., pl.Series], type: t.Type) -> Value:
    """A value for each row, from runs of rows with their lists flattened. A null list gives null."""

    def whole(frame: pl.DataFrame, allowance: Allowance) -> pl.Series:
        return pl.concat(compute(*run, allowance) for run in flattened(frame, lists.column))

    return compiler.computed_where(lists.expr.is_not_null(), whole, type)


def _each(
    compiler: "Compiler",
    kind: str,
    source: Value,
    item: Value,
    inner: "Compiler",
    body: Value,
    outer: list[str],
) -> Value:
    lists, outer = _lists(compiler, source), list(dict.fromkeys([WEIGHT, *outer]))

    def compute(
        frame: pl.DataFrame, lengths: np.ndarray, items: pl.Series, allowance: Allowance
    ) -> pl.Series:
        parts = [pl.Series("body", dtype=body.type.dtype)]
        for rows, piece in repeated(frame.select(outer), lengths):
            check_time(allowance)
            rows = inner.prepared(rows.hstack([items[piece].alias(item.column)]), allowance)
            parts.append(rows.select(WEIGHT, body.expr.alias("body"))["body"])
        results, offsets = pl.concat(parts), offsets_of(lengths)
        if kind == "map":
            return nested(results, offsets)
        passed = results.fill_null(False)
        ends = offsets_of(passed.to_numpy())[offsets]
        if kind == "filter":
            return nested(items.filter(passed), ends)
        unknown = np.diff(offsets_of(results.is_null().to_numpy())[offsets])
        return _verdicts(kind, np.diff(ends), unknown, lengths)

    type = {"map": t.list_of(body.type), "filter": lists.type}.get(kind, t.BOOLEAN)
    return _over(compiler, lists, compute, type)


def _verdicts(kind: str, passed: np.ndarray, unknown: np.ndarray, lengths: np.ndarray) -> pl.Series:
    """One item may settle it. Otherwise an unknown item leaves it unknown."""
    settled = passed + unknown < lengths if kind == "all" else passed > (kind == "single")
    answers = {"any": settled, "single": passed == 1}.get(kind, ~settled)
    return pl.Series(answers).scatter(np.flatnonzero(~settled & (unknown > 0)), None)
