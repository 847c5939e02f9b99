"""count, sum, collect and the other totals over groups of rows.

Polars folds each pool of rows into one row a group, so memory follows the groups. A total is made of parts
that fold alike whether they are given rows or earlier folds.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.streams import BATCH, WEIGHT, Stage, Stream, check_time, ones, pooled, stacked
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler
from starlace.cypher.values.types import Mismatch, Value
from starlace.matching.schedule import Allowance

Fold = Callable[[pl.Expr], pl.Expr]

_POOL = 4 * BATCH


class _Part(NamedTuple):
    column: str
    given: pl.Expr
    dtype: Any
    fold: Fold
    kept: Fold | None  # for a fold that needs all its values at once: those to keep until then


class Totals:
    """`before` compiles for the rows, and `after` for the groups."""

    def __init__(self, before: Compiler, after: Compiler, weighed: bool) -> None:
        self.before, self.after, self.context = before, after, before.context
        self.weight = pl.col(WEIGHT) if weighed else pl.lit(1, pl.Int64)
        self.parts: list[_Part] = []

    def add(self, call: s.Call) -> Value:
        if call.name == "count" and not call.arguments:
            return self._whole_sum(call, pl.col(WEIGHT))
        wanted = 2 if call.name.startswith("percentile") else 1
        if len(call.arguments) != wanted:
            raise self.context.error(f"{call.name} takes {('one value', 'two values')[wanted - 1]}.", call)
        if s.is_random(call):
            raise self.context.error("rand is not supported inside a total. Give it a name with WITH.", call)
        try:
            return self._total(call, self.before.value(call.arguments[0]))
        except Mismatch as error:
            raise self.context.error(str(error), call) from None

    def stage(self, keys: dict[str, Value]) -> Stage:
        """`keys` names the column of each value that tells groups apart."""
        given = [value.expr.alias(name) for name, value in keys.items()]
        given += [part.given.alias(part.column) for part in self.parts]
        schema = {part.column: part.dtype for part in self.parts}
        at_once, first, again, last = (self._folds(*when) for when in [(0, 1), (0, 0), (1, 0), (1, 1)])

        def folded(frame: pl.DataFrame, folds: list[pl.Expr]) -> pl.DataFrame:
            return frame.group_by(*keys, maintain_order=True).agg(folds) if keys else frame.select(folds)

        def stage(stream: Stream, allowance: Allowance) -> Stream:
            groups, done = None, None
            frames = (self.before.prepared(frame, allowance).select(WEIGHT, *given) for frame in stream)
            for pool, is_last in pooled(frames, lambda: _pool_size(groups)):  # noqa: B023
                if is_last and groups is None:
                    done = folded(pool, at_once)
                else:
                    check_time(allowance)
                    groups = folded(stacked([groups, folded(pool, first)]), again)
            if groups is not None:
                done = folded(groups, last)
            elif done is None and not keys:
                done = folded(pl.DataFrame(schema=schema), at_once)
            if done is not None:
                yield done.hstack([ones(done.height)])

        return stage

    def _folds(self, of_folds: int, final: int) -> list[pl.Expr]:
        folds = []
        for part in self.parts:
            values = pl.col(part.column)
            if part.kept:
                values = values.explode(empty_as_null=False) if of_folds else values.drop_nulls()
                values = values if final and part.fold is pl.Expr.n_unique else part.kept(values)
            folds.append(values.implode() if part.kept and not final else part.fold(values))
        return folds

    def _part(self, given: pl.Expr, dtype: Any, fold: Fold, kept: Fold | None = None) -> pl.Expr:
        self.parts.append(_Part(self.context.new_column(), given, dtype, fold, kept))
        return pl.col(self.parts[-1].column)

    def _sum(self, given: pl.Expr, dtype: Any, distinct: bool = False) -> pl.Expr:
        return self._part(given.cast(dtype), dtype, pl.Expr.sum, _different if distinct else None)

    def _whole_sum(self, call: s.Call, given: pl.Expr, distinct: bool = False) -> Value:
        with self.after.at(call):
            return self.after.narrowed(self._sum(given, pl.Int128, distinct))

    def _total(self, call: s.Call, value: Value) -> Value:
        name, shown = call.name, value.type
        if shown == t.NULL:
            value = t.null(t.INTEGER)
        expr, type, dtype = value.expr, value.type, value.type.dtype
        kept: Fold = _different if call.distinct else lambda values: values
        if name == "count" and call.distinct:
            return Value(self._part(expr, dtype, pl.Expr.n_unique, kept).cast(pl.Int64), t.INTEGER, 2**32)
        if name == "count":
            return self._whole_sum(call, expr.is_not_null().cast(pl.Int64) * self.weight)
        if name == "collect":
            items = self._part(expr, dtype, pl.Expr.implode, kept)
            return t.constant([]) if shown == t.NULL else Value(items, t.list_of(type))
        if name in ("min", "max"):
            return (
                t.null() if shown == t.NULL else Value(self._extreme(value, name == "max"), type, value.bound)
            )
        if type == t.DURATION and name in ("sum", "avg"):
            length = self._total(call, Value(expr.cast(pl.Int64), t.INTEGER)).expr
            return Value(length.cast(pl.Int64).cast(dtype), type)
        if type not in t.NUMBERS:
            raise Mismatch(f"{name} needs numbers, and this is {type}.")
        weight = pl.lit(1, pl.Int64) if call.distinct else self.weight
        if name == "sum" and type == t.INTEGER:
            return self._whole_sum(call, expr.cast(pl.Int128) * weight, call.distinct)
        if name == "sum":
            return Value(self._sum(expr * weight, dtype, call.distinct), type, value.bound * 2**63)
        if name == "avg" and call.distinct:
            return Value(self._part(expr, dtype, pl.Expr.mean, kept), t.FLOAT, value.bound)
        if name == "avg":
            total = self._sum(expr.cast(pl.Float64) * weight, pl.Float64)
            count = self._sum(expr.is_not_null().cast(pl.Int64) * weight, pl.Float64)
            return Value(pl.when(count > 0).then(total / count), t.FLOAT, value.bound)
        if name in ("stdev", "stdevp"):
            spread = self._part(expr, dtype, lambda values: values.std(int(name == "stdev")), kept)
            return Value(spread.fill_null(0.0), t.FLOAT)
        share = call.arguments[1]
        if not (
            isinstance(share, s.Constant) and share.value.__class__ in (int, float) and 0 <= share.value <= 1
        ):
            raise Mismatch("A percentile is a fixed number from 0 to 1.")
        how: Any = "linear" if name == "percentilecont" else "equiprobable"
        found = self._part(expr, dtype, lambda values: values.quantile(share.value, how), kept)
        return Value(found, t.FLOAT) if how == "linear" else Value(found.cast(dtype), type)

    def _extreme(self, value: Value, largest: bool) -> pl.Expr:
        def by_sorting(values: pl.Expr) -> pl.Expr:
            return values.sort_by(
                t.order_key(values, value.type), descending=largest, nulls_last=True
            ).first()

        fold: Fold = (
            pl.Expr.min if not largest else pl.Expr.nan_max if value.type.dtype == pl.Float64 else pl.Expr.max
        )
        return self._part(value.expr, value.type.dtype, by_sorting if value.type.dtype.is_nested() else fold)


def _different(values: pl.Expr) -> pl.Expr:
    return values.unique(maintain_order=True)


def _pool_size(groups: pl.DataFrame | None) -> int:
    """Pools grow with what is kept, or folding that again and again would take quadratic time."""
    return max(_POOL, 0 if groups is None else int(groups.estimated_size()) // (8 * groups.width))
