"""The functions of the language, but for totals."""

import inspect
import math
from collections.abc import Callable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starlace.cypher import syntax as s
from starlace.cypher.catalog import looked_up
from starlace.cypher.values import comparisons, loops, operators, times
from starlace.cypher.values import types as t
from starlace.cypher.values.types import BOOLEAN, EDGE, FLOAT, INTEGER, NODE, PATH, TEXT, Mismatch, Value

if TYPE_CHECKING:
    from starlace.cypher.values.compiler import Compiler

MAX_RANGE = 100_000_000  # items, in one batch of rows

Signature = tuple[tuple[t.Type, ...], t.Type, Callable[..., pl.Expr]]


def call(compiler: "Compiler", piece: s.Call) -> Value:
    name = piece.name
    if name in s.AGGREGATES:
        raise Mismatch(
            f"{name} is a total over rows. It belongs in an item of WITH or RETURN, outside any other total."
        )
    if name not in _PLAIN and name not in _OTHERS:
        close = get_close_matches(name, [*_PLAIN, *_OTHERS, *s.AGGREGATES], 1, 0.75)
        advice = _INSTEAD.get(name) or (f" Did you mean {close[0]}?" if close else "")
        raise Mismatch(f"The function {name} is not supported.{advice}")
    if piece.distinct:
        raise Mismatch(f"DISTINCT belongs in a total such as count, and not in {name}.")
    arguments = [compiler.value(argument) for argument in piece.arguments]
    for types, result, build in _PLAIN.get(name, ()):
        if len(types) == len(arguments) and all(map(_suits, arguments, types)):
            first, *others = map(t.converted, arguments, types)
            first = compiler.held(first) if others else first  # Polars may not spread it over the rows
            return Value(build(first.expr, *(other.expr for other in others)), result)
    other = _OTHERS.get(name)
    if other and _takes(other, len(arguments)) and (value := other(compiler, *arguments)):
        return value
    given = " and ".join(str(argument.type) for argument in arguments)
    raise Mismatch(f"{name} cannot take {given}." if given else f"{name} needs a value.")


def map_value(entries: dict[str, Value]) -> Value:
    type = t.map_of((key, value.type) for key, value in entries.items())
    return Value(pl.struct(value.expr.alias(key) for key, value in entries.items()), type)


def _suits(value: Value, type: t.Type) -> bool:
    return value.type in (type, t.NULL) or (type == FLOAT and value.type in t.NUMBERS)


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(None, *range(count))
    except TypeError:
        return False
    return True


def _whole(number: pl.Expr) -> pl.Expr:
    return number.cast(pl.Int64, strict=False)


def _number_in(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().cast(pl.Float64, strict=False)


def _truth_in(text: pl.Expr) -> pl.Expr:
    word = text.str.strip_chars().str.to_lowercase()
    return pl.when(word.is_in(["true", "false"])).then(word == "true")


def _on_text(build: Callable[[Any], pl.Expr], result: t.Type = TEXT) -> list[Signature]:
    return [((TEXT,), result, lambda text: build(text.str))]


def _on_float(name: str) -> list[Signature]:
    return [((FLOAT,), FLOAT, lambda number: getattr(number, name)())]


def _same(expr: pl.Expr) -> pl.Expr:
    return expr


# For each name: the types that it takes, the type that it gives, and the expression.
_PLAIN: dict[str, list[Signature]] = {
    **{
        name: _on_float(name)
        for name in ("ceil", "floor", "sqrt", "exp", "log", "log10", "degrees", "radians")
    },
    **{name: _on_float(name) for name in ("sin", "cos", "tan", "cot")},
    **{"a" + name: _on_float("arc" + name) for name in ("sin", "cos", "tan")},
    "atan2": [((FLOAT, FLOAT), FLOAT, pl.arctan2)],
    "round": [((FLOAT,), FLOAT, lambda x: x.floor() + (x - x.floor() >= 0.5).cast(pl.Float64))],
    "sign": [((FLOAT,), INTEGER, lambda x: _whole(x.sign().fill_nan(0)))],
    "isnan": [((FLOAT,), BOOLEAN, lambda x: x.is_nan())],
    **dict.fromkeys(["toupper", "upper"], _on_text(lambda text: text.to_uppercase())),
    **dict.fromkeys(["tolower", "lower"], _on_text(lambda text: text.to_lowercase())),
    "trim": _on_text(lambda text: text.strip_chars()),
    "ltrim": _on_text(lambda text: text.strip_chars_start()),
    "rtrim": _on_text(lambda text: text.strip_chars_end()),
    "reverse": _on_text(lambda text: text.reverse()),
    **dict.fromkeys(["size", "char_length"], _on_text(lambda text: _whole(text.len_chars()), INTEGER)),
    "isempty": _on_text(lambda text: text.len_bytes() == 0, BOOLEAN),
    "split": [((TEXT, TEXT), t.list_of(TEXT), lambda text, by: text.str.split(by))],
    "replace": [((TEXT, TEXT, TEXT), TEXT, lambda text, old, new: text.str.split(old).list.join(new))],
    "tointeger": [
        ((INTEGER,), INTEGER, _same),
        ((FLOAT,), INTEGER, _whole),
        ((BOOLEAN,), INTEGER, _whole),
        (
            (TEXT,),
            INTEGER,
            lambda text: pl.coalesce(_whole(text.str.strip_chars()), _whole(_number_in(text))),
        ),
    ],
    "tofloat": [((FLOAT,), FLOAT, _same), ((TEXT,), FLOAT, _number_in)],
    "toboolean": [
        ((BOOLEAN,), BOOLEAN, _same),
        ((INTEGER,), BOOLEAN, lambda x: x != 0),
        ((TEXT,), BOOLEAN, _truth_in),
    ],
    "nodes": [((PATH,), t.list_of(NODE), lambda path: path.struct[0])],
    "relationships": [((PATH,), t.list_of(EDGE), lambda path: path.struct[1])],
}


def _on(
    type: t.Type, result: t.Type, build: Callable[[Any, pl.Expr], pl.Expr]
) -> Callable[..., Value | None]:
    """A function of one value of this type, which may read the catalog."""

    def function(compiler: "Compiler", value: Value) -> Value | None:
        return (
            Value(build(compiler.catalog, compiler.held(t.converted(value, type)).expr), result)
            if _suits(value, type)
            else None
        )

    return function


def _on_list(build: Callable[[Value], Value]) -> Callable[..., Value | None]:
    return lambda _, value: t.null() if value.type == t.NULL else value.type.item and build(value)


def _size(lists: pl.Expr) -> Value:
    return Value(_whole(lists.list.len()), INTEGER, 2**32)


def _length(_: "Compiler", path: Value) -> Value | None:
    return _size(t.converted(path, PATH).expr.struct[1]) if _suits(path, PATH) else None


def _absolute(compiler: "Compiler", number: Value) -> Value | None:
    if number.type == INTEGER and number.bound >= 2**63:
        return compiler.narrowed(number.expr.cast(pl.Int128).abs())
    if number.type in (*t.NUMBERS, t.DURATION):
        return Value(number.expr.abs(), number.type, number.bound)
    return number if number.type == t.NULL else None


def _round(compiler: "Compiler", number: Value, places: Value) -> Value | None:
    """Halves round away from zero as they are written: 1.005 gives 1.01, though its float lies just below."""
    if not _suits(number, FLOAT):
        return None
    if places.type != INTEGER or places.constant is None or not 0 <= places.constant.value <= 22:
        raise Mismatch("round takes a fixed number of decimal places, from 0 to 22.")
    given, scale = compiler.held(t.converted(number, FLOAT)), 10.0**places.constant.value

    def compute(frame: pl.DataFrame, _: object) -> pl.Series:
        values = frame[given.column].to_numpy()
        with np.errstate(all="ignore"):
            below = np.floor(abs(values) * scale)
            rounded = (below + (abs(values) >= (below + 0.5) / scale)) / scale
        return pl.Series(np.where(below < 2**52, np.copysign(rounded, values) + 0.0, values))

    return Value(pl.when(given.expr.is_not_null()).then(compiler.computed(compute, FLOAT).expr), FLOAT)


def _cut(build: Callable[..., pl.Expr], compiler: "Compiler", text: Value, *places: Value) -> Value | None:
    if not _suits(text, TEXT) or not all(_suits(place, INTEGER) for place in places):
        return None
    numbers = [t.converted(place, INTEGER).expr for place in places]
    compiler.refuse_where(pl.any_horizontal(number < 0 for number in numbers), "Places in text start at 0.")
    text = compiler.held(t.converted(text, TEXT))
    return Value(build(text.expr.str, *(number.clip(0) for number in numbers)), TEXT)


def _range(compiler: "Compiler", first: Value, last: Value, step: Value | None = None) -> Value | None:
    ends = [first, last, step or t.constant(1)]
    if not all(_suits(end, INTEGER) for end in ends):
        return None
    start, stop, stride = (compiler.held(t.converted(end, INTEGER)).expr for end in ends)
    if step:
        compiler.refuse_where(stride == 0, "The step of a range cannot be 0.")
    stride = compiler.guarded(pl.when(stride != 0).then(stride))
    count = ((stop.cast(pl.Float64) - start) / stride).clip(0).sum()
    compiler.refuse_where(count > MAX_RANGE, f"These ranges have over {MAX_RANGE:,} items.")
    return Value(pl.int_ranges(start, stop + stride.sign(), stride), t.list_of(INTEGER))


def _coalesce(_: "Compiler", first: Value, *others: Value) -> Value:
    values = t.unified([first, *others])
    return Value(pl.coalesce(value.expr for value in values), values[0].type, max(v.bound for v in values))


def _null_if(compiler: "Compiler", value: Value, other: Value) -> Value:
    differs = comparisons.compared(compiler, "=", value, other).ne_missing(True)
    return Value(pl.when(differs).then(value.expr), value.type, value.bound)


def _id(compiler: "Compiler", owner: Value) -> Value | None:
    if owner.type == NODE:
        return compiler.catalog.id(compiler.held(owner).expr)
    return Value(_whole(owner.expr), INTEGER, 2**31) if _suits(owner, EDGE) else None


def _properties(compiler: "Compiler", owner: Value) -> Value | None:
    if owner.type not in (NODE, EDGE):
        return owner if owner.type.fields or owner.type == t.NULL else None
    entries = map_value({key: compiler.property(owner, key) for key in compiler.catalog.keys(owner.type)})
    return Value(pl.when(owner.expr.is_not_null()).then(entries.expr), entries.type)


def _keys(compiler: "Compiler", owner: Value) -> Value | None:
    if owner.type in (NODE, EDGE):
        keys = compiler.catalog.keys(owner.type)
        names: list[pl.Expr] = [
            pl.when(compiler.property(owner, key).expr.is_not_null()).then(pl.lit(key)) for key in keys
        ]
    elif owner.type.fields or owner.type == t.NULL:
        names = [pl.lit(key) for key, _ in owner.type.fields]
    else:
        return None
    listed = pl.concat_list(pl.lit(None, pl.String), *names).list.drop_nulls()
    return Value(pl.when(owner.expr.is_not_null()).then(listed), t.list_of(TEXT))


def _random(compiler: "Compiler") -> Value:
    return compiler.computed(lambda frame, _: pl.Series(np.random.default_rng().random(len(frame))), FLOAT)


# These take the compiler and the values, and give None for values that do not suit them.
_OTHERS: dict[str, Callable[..., Value | None]] = {
    "abs": _absolute,
    "round": _round,
    "pi": lambda _: t.constant(math.pi),
    "e": lambda _: t.constant(math.e),
    "rand": _random,
    "tostring": lambda _, value: Value(operators.to_string(value), TEXT),
    "left": lambda c, text, size: _cut(lambda text, size: text.head(size), c, text, size),
    "right": lambda c, text, size: _cut(lambda text, size: text.tail(size), c, text, size),
    "substring": lambda c, text, start, size=None: _cut(
        lambda text, *places: text.slice(*places), c, text, start, *[size] * bool(size)
    ),
    "coalesce": _coalesce,
    "nullif": _null_if,
    "exists": lambda _, value: Value(value.expr.is_not_null(), BOOLEAN),
    "range": _range,
    "size": _on_list(lambda items: _size(items.expr)),
    "isempty": _on_list(lambda items: Value(items.expr.list.len() == 0, BOOLEAN)),
    "head": _on_list(lambda items: loops.item_at(items, 0)),
    "last": _on_list(lambda items: loops.item_at(items, -1)),
    "tail": _on_list(lambda items: Value(items.expr.list.slice(1), items.type)),
    "reverse": _on_list(lambda items: Value(items.expr.list.reverse(), items.type)),
    "length": _length,
    "id": _id,
    "elementid": lambda c, owner: (id := _id(c, owner)) and Value(operators.to_string(id), TEXT),
    "labels": _on(NODE, t.list_of(TEXT), lambda catalog, node: catalog.labels(node)),
    "type": _on(EDGE, TEXT, lambda catalog, edge: catalog.type(edge)),
    "startnode": _on(EDGE, NODE, lambda catalog, edge: looked_up(catalog.graph.sources, edge)),
    "endnode": _on(EDGE, NODE, lambda catalog, edge: looked_up(catalog.graph.targets, edge)),
    "properties": _properties,
    "keys": _keys,
    "date": lambda c, given=None: times.moment(c, t.DATE, given),
    **dict.fromkeys(["datetime", "localdatetime"], lambda c, given=None: times.moment(c, t.TIME, given)),
    "timestamp": lambda c: times.component(times.now(c), "epochmillis"),
    "date.truncate": lambda c, unit, given: times.truncated(c, t.DATE, unit, given),
    **dict.fromkeys(
        ["datetime.truncate", "localdatetime.truncate"],
        lambda c, unit, given: times.truncated(c, t.TIME, unit, given),
    ),
    "duration": times.duration,
    "duration.indays": lambda c, start, stop: times.between(c, "days", start, stop),
    "duration.inseconds": lambda c, start, stop: times.between(c, "microseconds", start, stop),
}
_INSTEAD = dict.fromkeys(
    ["duration.between", "duration.inmonths"],
    " Months vary in length. Use duration.inDays or duration.inSeconds, or subtract the dates.",
)
