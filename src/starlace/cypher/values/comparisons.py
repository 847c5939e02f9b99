"""Comparisons and IN, in Cypher's three-valued logic."""

import math
import operator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import polars as pl

from starlace.cypher.parsing.literals import read_datetime
from starlace.cypher.values import loops
from starlace.cypher.values import types as t
from starlace.cypher.values.types import Mismatch, Value
from starlace.errors import InputError
from starlace.tables.values.categories import truth_of

if TYPE_CHECKING:
    from starlace.cypher.values.compiler import Compiler

SIGNS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_UNKNOWN = pl.lit(None, pl.Boolean)


def compared(compiler: "Compiler", sign: str, left: Value, right: Value) -> pl.Expr:
    if sign == "<>":
        return ~compared(compiler, "=", left, right)
    left, right = spelt(compiler, left, right, sign == "="), spelt(compiler, right, left, sign == "=")
    if t.NULL in (left.type, right.type):
        return _UNKNOWN
    if not comparable(left.type, right.type):
        compiler.context.warn(f"The query compares {left.type} with {right.type}, which are never equal.")
        return _known(left, right, False) if sign == "=" else _UNKNOWN
    if sign != "=" and not _is_ordered(left.type):
        advice = " Compare a property, or id(a) with id(b)." if left.type in (t.NODE, t.EDGE) else ""
        raise Mismatch(f"{sign} is not supported on {left.type}.{advice}")
    if left.type.item:
        return _equal_lists(compiler, compiler.held(left), compiler.held(right))
    if left.type.fields:
        keys = dict(left.type.fields).keys()
        if keys != dict(right.type.fields).keys():
            return _known(left, right, False)
        return pl.all_horizontal(compared(compiler, "=", t.field(left, k), t.field(right, k)) for k in keys)
    test = SIGNS[sign](left.expr, right.expr)
    for side in filter(_may_be_nan, (left, right)):  # Polars takes NaN for the largest number
        test = pl.when(side.expr.is_nan()).then(_known(left, right, False)).otherwise(test)
    return test


def membership(compiler: "Compiler", value: Value, items: Value) -> pl.Expr:
    if items.type == t.NULL:
        return _UNKNOWN
    items = spelt(compiler, items, value, True)
    if (item := items.type.item) is None:
        raise Mismatch(f"IN needs a list, and this is {items.type}.")
    if {value.type, item} == {t.INTEGER, t.FLOAT}:
        value, items = t.converted(value, item := t.FLOAT), t.converted(items, t.list_of(t.FLOAT))
    if value.type != item or item == t.NULL or item.item or item.fields or _may_be_nan(value):
        value = compiler.held(value)
        return loops.quantified(compiler, "any", items, lambda c, x: compared(c, "=", value, x), [value])
    if items.constant and (listed := items.constant.value):
        found = value.expr.is_in(items.expr)
        return found | _UNKNOWN if None in listed else found
    lists = compiler.held(items).once
    found = compiler.held(value).expr.is_in(lists)
    doubt = lists.list.drop_nulls().list.len() < lists.list.len()
    return pl.when(lists.list.len() == 0).then(False).when(found | ~doubt).then(found)


def comparable(left: t.Type, right: t.Type) -> bool:
    return left.name == right.name or any(left in kind and right in kind for kind in (t.NUMBERS, t.MOMENTS))


def spelt(compiler: "Compiler", given: Value, other: Value, equality: bool) -> Value:
    """A constant as the value beside it is stored. A file's types are our guess, so 1 may be true or '1'."""

    def stored(value: Any) -> Any:
        if isinstance(value, list):
            return value if other.type.item else [*map(stored, value)]
        if other.type in t.MOMENTS and isinstance(value, str):
            with suppress(InputError):
                return read_datetime(value)
            raise Mismatch(f"{value!r} is not a date. Write one as date('2024-01-31').")
        if other.type == t.FLOAT and type(value) is int and abs(value) <= 2**53:
            return float(value)
        if other.origin is None or not equality:
            return value
        if (
            other.type == t.BOOLEAN
            and type(value) in (int, str)
            and (truth := truth_of(str(value))) is not None
        ):
            return truth
        if other.origin == (t.NODE, "id") and other.type == t.TEXT and type(value) is int:
            return str(value)
        return compiler.catalog.schema.spelt(other.origin[0] == t.NODE, other.origin[1], value)

    return given if given.constant is None else t.constant(stored(given.constant.value))


def _is_ordered(type: t.Type) -> bool:
    return type in (*t.NUMBERS, *t.MOMENTS, t.TEXT, t.BOOLEAN, t.DURATION)


def _may_be_nan(value: Value) -> bool:
    return value.type in (t.FLOAT, t.MIXED) and not value.bound < math.inf


def _known(left: Value, right: Value, answer: bool) -> pl.Expr:
    return pl.when(left.expr.is_not_null() & right.expr.is_not_null()).then(answer)


def _equal_lists(compiler: "Compiler", left: Value, right: Value) -> pl.Expr:
    def equal_at(inner: "Compiler", place: Value) -> pl.Expr:
        sides = (loops.item_at(side, place.expr) for side in (left, right))
        return compared(inner, "=", *sides)

    size = left.expr.list.len()
    places = Value(pl.int_ranges(size), t.list_of(t.INTEGER))
    same = loops.quantified(compiler, "all", places, equal_at, [left, right])
    return pl.when(right.expr.is_not_null()).then((size == right.expr.list.len()) & same)
