"""Reads a condition as comparisons between two properties, each scaled and shifted, for the kernels."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.values import types as t
from starlace.cypher.values.compiler import Compiler, Context
from starlace.matching.joins import MIRRORED, Comparison, Value

Owner = tuple[t.Type, int]  # a node or an edge, and its place in the join
Owners = Callable[[s.Expression], Owner | None]

_EXACT = 2**53  # up to here, floats hold every whole number
_WIDEST = 2**62
_ROUNDING = 2.0**-48  # more than a difference of floats can be off by, as a share of their size


class _Side(NamedTuple):
    value: Value
    bound: float  # on the size of a number; else 0


def comparisons_for(context: Context, term: s.Expression, owners: Owners) -> tuple[list[Comparison], bool]:
    """Comparisons that follow from the term, and whether they say all that it does."""
    if not isinstance(term, s.Operation) or term.operator not in MIRRORED:
        return [], False
    sign, (left, right) = term.operator, term.operands
    if isinstance(left, s.Constant):
        sign, left, right = MIRRORED[sign], right, left
    match left, right:
        case s.Call("abs", [s.Operation("-", [first, second])]), s.Constant() if sign in ("<", "<="):
            halves = (
                s.Operation(sign, (s.Operation("-", pair), right))
                for pair in ((first, second), (second, first))
            )
            (one, exact), (other, _) = (comparisons_for(context, half, owners) for half in halves)
            return one + other, exact
        case s.Operation("-", [first, second]), s.Constant(gap):
            sides = _side(context, first, owners), _side(context, second, owners)
            if (
                sides[0]
                and sides[1]
                and (sides[0].value.is_real or sides[1].value.is_real or type(gap) is float)
            ):
                return _widened(sides[0], sign, sides[1], gap), False
            return _compared(sides[0], sign, sides[1] and _plus(sides[1], gap))
    return _compared(_side(context, left, owners), sign, _side(context, right, owners))


def _compared(left: _Side | None, sign: str, right: _Side | None) -> tuple[list[Comparison], bool]:
    if left is None or right is None or left.value.column.kind != right.value.column.kind:
        return [], False
    limit = _EXACT if left.value.is_real or right.value.is_real else _WIDEST
    for side in left, right:
        if not side.bound < (float("inf") if side.value.column.values.dtype.kind == "f" else limit):
            return [], False
    return [Comparison(left.value, sign, right.value)], True


def _widened(left: _Side, sign: str, right: _Side, gap: Any) -> list[Comparison]:
    """In floats, `a - b < gap` is not quite `a < b + gap`. So the search lets a little more through."""
    if sign in ("=", "<>") or type(gap) not in (int, float):
        return []
    slack = _ROUNDING * (left.bound + right.bound + abs(gap))
    return _compared(left, sign[0] + "=", _plus(right, gap + (slack if sign[0] == "<" else -slack)))[0]


def _side(context: Context, piece: s.Expression, owners: Owners) -> _Side | None:
    """A property, perhaps times a constant, and then perhaps plus one: the kernels' order of rounding."""
    match piece:
        case s.Property(subject) | s.Call("id", [subject]) if owner := owners(subject):
            return _property(context, piece, subject, owner)
        case s.Operation("+", [inner, s.Constant(shift)]) | s.Operation("+", [s.Constant(shift), inner]):
            return (side := _side(context, inner, owners)) and _plus(side, shift)
        case s.Operation("-", [inner, s.Constant(shift)]) if type(shift) in (int, float, timedelta):
            return (side := _side(context, inner, owners)) and _plus(side, -shift)
        case s.Operation("*", [inner, s.Constant(scale)]) | s.Operation("*", [s.Constant(scale), inner]):
            side = None if isinstance(inner, s.Operation) else _side(context, inner, owners)
            if side and side.value.column.kind == "number" and type(scale) in (int, float):
                return _Side(side.value._replace(scale=scale), max(side.bound, 1) * max(abs(scale), 1))
    return None


def _property(context: Context, piece: s.Expression, subject: s.Expression, owner: Owner) -> _Side | None:
    kind, place = owner
    if isinstance(piece, s.Call):
        if kind != t.NODE:
            return None
        column = context.catalog.attributes.ids
    else:
        value = Compiler(context, {}, {subject: t.Value(pl.col("place"), kind)}).value(piece)
        if value.origin is None:
            return None
        column = context.catalog.column(*value.origin)
    bound = 0.0
    if column.kind == "number":
        filled = column.values[~column.missing]
        bound = max(-float(filled.min(initial=0)), float(filled.max(initial=0)))
    return _Side(Value(kind == t.NODE, place, column), bound)


def _plus(side: _Side, shift: Any) -> _Side | None:
    kind = side.value.column.kind
    if kind == "date" and type(shift) is timedelta:
        shift //= timedelta(microseconds=1)
    elif kind != "number" or type(shift) not in (int, float):
        return None
    if side.value.shift or type(side.value.shift) is float:
        return None
    return _Side(side.value._replace(shift=shift), side.bound + abs(shift))
