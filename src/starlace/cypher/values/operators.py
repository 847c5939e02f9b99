"""Operators on numbers, text, times and lists."""

import math
import operator as python
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from starlace.cypher.values import comparisons, loops
from starlace.cypher.values import types as t
from starlace.cypher.values.types import Mismatch, Value

if TYPE_CHECKING:
    from starlace.cypher.values.compiler import Compiler

_ARITHMETIC = {"+": python.add, "-": python.sub, "*": python.mul}
_ON_TEXT = {
    "starts with": lambda text, part: text.str.starts_with(part),
    "ends with": lambda text, part: text.str.ends_with(part),
    "contains": lambda text, part: text.str.contains(part, literal=True),
    "=~": lambda text, pattern: text.str.contains(r"\A(?:" + pattern + r")\z"),
}


def operation(compiler: "Compiler", operator: str, operands: list[Value]) -> Value:
    match operator, operands:
        case "list", _:
            items = t.unified(operands)
            return Value(pl.list(*(compiler.held(item).expr for item in items)), t.list_of(items[0].type))
        case "is null", [value]:
            return Value(value.expr.is_null(), t.BOOLEAN)
        case "in", [value, items]:
            return Value(comparisons.membership(compiler, value, items), t.BOOLEAN)
        case _, [left, right] if operator in comparisons.SIGNS:
            return Value(comparisons.compared(compiler, operator, left, right), t.BOOLEAN)
        case _ if any(operand.type == t.NULL for operand in operands):
            return t.null()
        case "negate", [value]:
            return arithmetic(compiler, "*", t.constant(-1), value)
        case "index", [whole, place]:
            return _indexed(compiler, whole, place)
        case "slice", [whole, start, stop]:
            return _sliced(compiler.held(whole), start, stop)
        case _, [text, part] if operator in _ON_TEXT:
            if text.type != t.TEXT or part.type != t.TEXT:
                compiler.context.warn(f"{operator.upper()} on anything but text is null. Use toString.")
                return t.null(t.BOOLEAN)
            return Value(_ON_TEXT[operator](compiler.held(text).expr, part.expr), t.BOOLEAN)
    return arithmetic(compiler, operator, *operands)


def arithmetic(compiler: "Compiler", sign: str, left: Value, right: Value) -> Value:
    if left.type in t.NUMBERS and right.type in t.NUMBERS:
        return _on_numbers(compiler, sign, left, right)
    if sign == "+" and (left.type.item or right.type.item):
        left, right = map(compiler.held, t.unified([as_list(compiler, left), as_list(compiler, right)]))
        # Polars fails on a second list that is null in every row.
        joined = pl.concat_list(left.expr, right.expr.fill_null(pl.lit([], right.type.dtype)))
        return Value(pl.when(right.expr.is_not_null()).then(joined), left.type)
    if sign == "+" and t.TEXT in (left.type, right.type):
        return Value(to_string(left) + to_string(right), t.TEXT)
    if {left.type, right.type} & {t.DURATION, *t.MOMENTS} and (
        result := _on_times(compiler, sign, left, right)
    ):
        return result
    advice = " Write a duration as duration({days: 7})." if {left.type, right.type} & {*t.MOMENTS} else ""
    raise Mismatch(f"Cannot use {sign} on {left.type} and {right.type}.{advice}")


def to_string(value: Value) -> pl.Expr:
    if value.type in (t.NULL, t.BOOLEAN, t.TEXT, t.INTEGER, t.FLOAT):
        return value.expr.cast(pl.String)
    if value.type in (*t.MOMENTS, t.DURATION):
        return value.expr.dt.to_string({t.DATE: "%F", t.TIME: "%FT%T%.f", t.DURATION: "iso"}[value.type])
    raise Mismatch(f"Turning {value.type} into text is not supported.")


def quotient(compiler: "Compiler", left: Value, right: Value, how: np.ufunc = np.divide) -> pl.Expr:
    """Of floats. Polars divides by a constant through its reciprocal, which makes 3.0 / 10 more than 0.3."""
    sides = [compiler.held(t.converted(side, t.FLOAT)) for side in (left, right)]

    def compute(frame: pl.DataFrame, _: object) -> pl.Series:
        with np.errstate(all="ignore"):
            return pl.Series(how(*(frame[side.column].to_numpy() for side in sides)))

    present = sides[0].expr.is_not_null() & sides[1].expr.is_not_null()
    return pl.when(present).then(compiler.computed(compute, t.FLOAT).expr)


def as_list(compiler: "Compiler", value: Value) -> Value:
    """A value that is no list counts as a list of itself."""
    if value.type.item:
        return value
    if value.type == t.NULL:
        return t.null(t.list_of(t.NULL))
    item = compiler.held(value).expr
    return Value(pl.when(item.is_not_null()).then(pl.list(item)), t.list_of(value.type))


def _on_numbers(compiler: "Compiler", sign: str, left: Value, right: Value) -> Value:
    type = t.FLOAT if sign == "^" or t.FLOAT in (left.type, right.type) else t.common(left.type, right.type)
    first, second = t.converted(left, type).expr, t.converted(right, type).expr
    if sign in _ARITHMETIC:
        sizes = float(left.bound), float(right.bound)
        bound = math.inf if math.inf in sizes else math.prod(sizes) if sign == "*" else sum(sizes)
        if type == t.INTEGER and bound > 2**62:
            return compiler.narrowed(_ARITHMETIC[sign](first.cast(pl.Int128), second.cast(pl.Int128)))
        return Value(_ARITHMETIC[sign](first, second), type, bound)
    if sign == "^":
        return Value(first.pow(second), type)
    if type == t.MIXED and sign == "/":
        raise Mismatch(
            "Dividing a mix of whole numbers and floats is not supported, since 7 / 2 is 3 and 7.0 / 2 is "
            "3.5. Use toFloat on one side."
        )
    if type != t.INTEGER:
        return Value(quotient(compiler, left, right, np.divide if sign == "/" else np.fmod), type)
    first, second = compiler.held(left).expr, compiler.held(right).expr
    if not (right.constant and right.constant.value):
        compiler.refuse_where((second == 0) & first.is_not_null(), "A whole number is divided by zero.")
    # Polars rounds down, and Cypher toward zero.
    rounded_away = (first % second != 0) & ((first < 0) != (second < 0))
    if sign == "%":
        return Value(first % second - second * rounded_away.cast(pl.Int64), type, right.bound)
    if left.bound >= 2**63:
        compiler.refuse_where((first == -(2**63)) & (second == -1), t.OVERFLOW)
    return Value(first // second + rounded_away.cast(pl.Int64), type, left.bound)


def _on_times(compiler: "Compiler", sign: str, left: Value, right: Value) -> Value | None:
    if sign in "+*" and left.type == t.DURATION:
        left, right = right, left
    if sign == "+" and left.type == t.DURATION and right.type != t.DURATION:
        return None
    if sign in "+-" and right.type == t.DURATION and left.type in (*t.MOMENTS, t.DURATION):
        step = (
            pl.duration(days=right.expr.dt.total_days(), time_unit="us")
            if left.type == t.DATE
            else right.expr
        )
        return Value(_ARITHMETIC[sign](left.expr, step), left.type)
    if sign == "-" and left.type in t.MOMENTS and right.type in t.MOMENTS:
        return Value(left.expr - right.expr, t.DURATION)
    number, length = (left, right) if sign == "*" else (right, left)
    if sign in "*/" and number.type in t.NUMBERS and length.type == t.DURATION:
        lengths = (
            Value(side.expr.cast(pl.Int64), t.INTEGER)
            if side.type == t.DURATION
            else t.converted(side, t.FLOAT)
            for side in (left, right)
        )
        scaled = _on_numbers(compiler, sign, *lengths).expr.round().cast(pl.Int64, strict=False)
        return Value(scaled.cast(t.DURATION.dtype), t.DURATION)
    return None


def _indexed(compiler: "Compiler", whole: Value, place: Value) -> Value:
    if whole.type.item and place.type == t.INTEGER:
        return loops.item_at(compiler.held(whole), place.expr)
    if whole.type.item or place.type != t.TEXT:
        raise Mismatch(f"Cannot look up {place.type} in {whole.type}.")
    if place.constant is None:
        raise Mismatch("A key that changes from row to row is not supported. Use CASE.")
    return compiler.property(whole, place.constant.value)


def _sliced(whole: Value, *bounds: Value) -> Value:
    loops.item_type(whole)
    if any(bound.type != t.INTEGER for bound in bounds):
        raise Mismatch("A list is cut at whole numbers.")
    size = whole.expr.list.len().cast(pl.Int64)
    start, stop = (
        pl.when(bound.expr < 0).then(bound.expr + size).otherwise(bound.expr).clip(0, 2**31)
        for bound in bounds
    )
    piece = whole.expr.list.slice(start.fill_null(0), (stop - start).clip(0).fill_null(0))
    return Value(pl.when((stop - start).is_not_null()).then(piece), whole.type)
