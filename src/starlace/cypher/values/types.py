"""The types of values, and how Polars holds them.

A node or an edge is held as its position in the graph, and a date as the midnight that starts it. Any value
may be null. A column has one type, so text and numbers cannot share a list or a CASE.
"""

import datetime
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import polars as pl

from starlace.cypher.syntax import Constant
from starlace.errors import InputError

OVERFLOW = "The result does not fit in 64 bits. Multiply the first number by 1.0 to use floats."


class Mismatch(InputError):
    """A value does not suit its use. The compiler adds where in the text that is."""


@dataclass(frozen=True)
class Type:
    """`name` is as messages give it. A list has an `item`, and a map `fields`."""

    name: str
    item: "Type | None" = None
    fields: tuple[tuple[str, "Type"], ...] = ()

    def __str__(self) -> str:
        return self.name

    @property
    def dtype(self) -> Any:
        if self.item:
            return pl.List(self.item.dtype)
        return pl.Struct({key: type.dtype for key, type in self.fields}) if self.fields else _DTYPES[self]


NULL, BOOLEAN, TEXT = Type("null"), Type("true or false"), Type("text")
INTEGER, FLOAT = Type("a whole number"), Type("a number")
MIXED = Type("a number that may be whole")  # held as a float, so it cannot tell 7 / 2 from 7.0 / 2
DATE, TIME, DURATION = Type("a date"), Type("a date and time"), Type("a duration")
NODE, EDGE, PATH = Type("a node"), Type("an edge"), Type("a path")
NUMBERS, MOMENTS = (INTEGER, FLOAT, MIXED), (DATE, TIME)

_DTYPES = {
    NULL: pl.Null,
    BOOLEAN: pl.Boolean,
    TEXT: pl.String,
    INTEGER: pl.Int64,
    **dict.fromkeys([FLOAT, MIXED], pl.Float64),
    **dict.fromkeys(MOMENTS, pl.Datetime("us")),
    DURATION: pl.Duration("us"),
    **dict.fromkeys([NODE, EDGE], pl.Int32),
    PATH: pl.Struct({"nodes": pl.List(pl.Int32), "edges": pl.List(pl.Int32)}),
}
_OF_CLASS = {
    type(None): NULL,
    bool: BOOLEAN,
    str: TEXT,
    int: INTEGER,
    float: FLOAT,
    datetime.datetime: TIME,
    datetime.date: DATE,
}


class Value(NamedTuple):
    expr: pl.Expr
    type: Type
    bound: float = math.inf  # on its size. A finite one rules out NaN, and a small one overflow.
    constant: Constant | None = None
    origin: tuple[Type, str] | None = None  # if it is a property: NODE or EDGE, and the key
    shared: bool = False  # whether every row has the same

    @property
    def column(self) -> str:
        """Its name in the frame, for a value that is held there."""
        return self.expr.meta.output_name()

    @property
    def once(self) -> pl.Expr:
        """A shared value as one, where Polars would copy it for each row."""
        return self.expr.first() if self.shared else self.expr

    def at(self, column: str) -> "Value":
        return self._replace(expr=pl.col(column))


def list_of(item: Type) -> Type:
    return Type("a list", item)


def map_of(fields: Iterable[tuple[str, Type]]) -> Type:
    if not (fields := tuple(fields)):
        raise Mismatch("An empty map is not supported.")
    return Type("a map", None, fields)


def null(type: Type = NULL) -> Value:
    return Value(pl.lit(None, type.dtype), type, 0)


def common(left: Type, right: Type) -> Type:
    """The type that holds values of both."""
    if left == right or NULL in (left, right):
        return right if left == NULL else left
    if left in NUMBERS and right in NUMBERS:
        return MIXED
    if left in MOMENTS and right in MOMENTS:
        return TIME
    if left.item and right.item:
        return list_of(common(left.item, right.item))
    if left.fields and right.fields:
        first, second = dict(left.fields), dict(right.fields)
        return map_of((key, common(first.get(key, NULL), second.get(key, NULL))) for key in first | second)
    raise Mismatch(
        f"Mixing {left} and {right} in one list or column is not supported. Convert one, as with toString."
    )


def unified(values: Sequence[Value]) -> list[Value]:
    """The values in one type. 0 beside floats is taken for 0.0, which divides alike."""
    floats = any(value.type == FLOAT for value in values)
    types = (value.type for value in values if not (floats and value.type == INTEGER and value.bound == 0))
    type = reduce(common, types, NULL)
    return [converted(value, type) for value in values]


def converted(value: Value, type: Type) -> Value:
    """The value in a type that `common` gave."""
    if value.type == type:
        return value
    if value.type == NULL:
        return null(type)
    if value.type.item and type.item and _has_map(value.type):
        return Value(
            value.expr.list.eval(converted(Value(pl.element(), value.type.item), type.item).expr), type
        )
    if type.fields:
        entries = (converted(field(value, key), own).expr.alias(key) for key, own in type.fields)
        return Value(pl.when(value.expr.is_not_null()).then(pl.struct(entries)), type)
    return value._replace(expr=value.expr.cast(type.dtype), type=type)


def field(map: Value, key: str) -> Value:
    for place, (name, type) in enumerate(map.type.fields):
        if name == key:
            return Value(map.expr.struct[place], type)
    return null()


def series_of(values: list[Any]) -> tuple[pl.Series, Type]:
    type = _type_of(values).item or NULL
    return pl.Series([_held(value, type) for value in values], dtype=type.dtype), type


def constant(value: Any) -> Value:
    type = _type_of(value)
    if type.item or type.fields:
        expr = pl.lit(series_of([value])[0]).first()
    else:
        expr = pl.lit(_held(value, type), type.dtype)
    bound = abs(value) if type in NUMBERS and value == value else math.inf
    return Value(expr, type, bound, Constant(value), shared=True)


def order_key(expr: pl.Expr, type: Type) -> pl.Expr:
    """What Polars sorts as Cypher sorts the value: inside a list or a map too, null comes last."""

    def parts(value: Value, name: str) -> list[pl.Expr]:
        return [
            value.expr.is_null().alias(f"no {name}"),
            order_key(value.expr, value.type).alias(f"a {name}"),
        ]

    if type.item:
        return expr.list.eval(pl.struct(parts(Value(pl.element(), type.item), "item")))
    if type.fields:
        entries = (
            part for key, _ in sorted(type.fields) for part in parts(field(Value(expr, type), key), key)
        )
        return pl.when(expr.is_not_null()).then(pl.struct(entries))
    return expr.cast(pl.Boolean) if type == NULL else expr


def _has_map(type: Type) -> bool:
    return bool(type.fields) or (type.item is not None and _has_map(type.item))


def _type_of(value: Any) -> Type:
    if isinstance(value, list):
        return list_of(reduce(common, dict.fromkeys(map(_type_of, value)), NULL))
    if isinstance(value, dict):
        return map_of((key, _type_of(item)) for key, item in value.items())
    return _OF_CLASS.get(type(value), DURATION if isinstance(value, datetime.timedelta) else DATE)


def _held(value: Any, type: Type) -> Any:
    if value is None:
        return None
    if type.item:
        return [_held(item, type.item) for item in value]
    if type.fields:
        return {key: _held(value.get(key), own) for key, own in type.fields}
    if type in MOMENTS and not isinstance(value, datetime.datetime):
        return datetime.datetime.combine(value, datetime.time())
    return float(value) if type == MIXED else value
