"""Functions and components of dates and durations. Times are in UTC, and a duration is a fixed length."""

import datetime
from collections.abc import Callable
from typing import TYPE_CHECKING

import polars as pl

from starlace.cypher.parsing.literals import UNITS
from starlace.cypher.values import types as t
from starlace.cypher.values.types import Mismatch, Value

if TYPE_CHECKING:
    from starlace.cypher.values.compiler import Compiler

_PARTS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_COMPONENTS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    **{
        name: lambda x, name=name: getattr(x.dt, name)()
        for name in (*_PARTS, "quarter", "week", "millisecond")
    },
    "weekyear": lambda x: x.dt.iso_year(),
    "weekday": lambda x: x.dt.weekday(),
    "dayofweek": lambda x: x.dt.weekday(),
    "ordinalday": lambda x: x.dt.ordinal_day(),
    "epochseconds": lambda x: x.dt.epoch("s"),
    "epochmillis": lambda x: x.dt.epoch("ms"),
}
_MICROSECONDS = {unit: 10**6 * size for unit, size in UNITS.items()} | {
    "milliseconds": 1000,
    "microseconds": 1,
}
_PERIODS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w", "day": "1d"}
_PERIODS |= {"hour": "1h", "minute": "1m", "second": "1s"}


def component(value: Value, key: str) -> Value:
    known = _MICROSECONDS if value.type == t.DURATION else _COMPONENTS
    if key.lower() not in known:
        raise Mismatch(f"{key!r} is not supported on {value.type}, which has: {', '.join(known)}.")
    if value.type != t.DURATION:
        return Value(_COMPONENTS[key.lower()](value.expr).cast(pl.Int64), t.INTEGER, 2**50)
    return Value(_whole_units(value.expr, key.lower()), t.INTEGER)


def now(compiler: "Compiler") -> Value:
    def compute(frame: pl.DataFrame, _: object) -> pl.Series:
        return pl.Series([datetime.datetime.now(datetime.UTC).replace(tzinfo=None)]).new_from_index(
            0, len(frame)
        )

    return compiler.computed(compute, t.TIME)


def moment(compiler: "Compiler", type: t.Type, given: Value | None = None) -> Value:
    """`date(...)` and `datetime(...)`."""
    given = given or now(compiler)
    entries = {key.lower(): t.field(given, key) for key, _ in given.type.fields}
    whole = all(entry.type == t.INTEGER for entry in entries.values())
    if given.type in (*t.MOMENTS, t.NULL):
        expr = t.converted(given, t.TIME).expr
    elif given.type == t.TEXT:
        text = compiler.held(given).expr.str.replace(" ", "T", literal=True)
        formats = ["%F", "%FT%R", "%FT%T%.f", "%FT%R%#z", "%FT%T%.f%#z"]
        tries = (text.str.to_datetime(form, time_unit="us", strict=False) for form in formats)
        expr = compiler.held(Value(pl.coalesce(x.dt.replace_time_zone(None) for x in tries), t.TIME)).expr
        compiler.refuse_where(expr.is_null() & text.is_not_null(), "Some text is not a date like 2024-01-31.")
    elif whole and [*entries] in (["epochseconds"], ["epochmillis"]):
        size = 10**6 if "epochseconds" in entries else 1000
        expr = (next(iter(entries.values())).expr * size).cast(t.TIME.dtype)
    elif whole and entries and entries.keys() == set(_PARTS[: len(entries)]):
        parts = {"month": 1, "day": 1} | {key: entry.expr for key, entry in entries.items()}
        expr = pl.datetime(**parts)  # type: ignore[arg-type]
    else:
        raise Mismatch("A date is made from text, a date, {year, month, day, ...} or {epochSeconds}.")
    return Value(expr.dt.truncate("1d") if type == t.DATE else expr, type)


def truncated(compiler: "Compiler", type: t.Type, unit: Value, given: Value) -> Value:
    name = str(unit.constant and unit.constant.value).lower()
    if name not in _PERIODS:
        raise Mismatch(f"A date is cut to one of: {', '.join(map(repr, _PERIODS))}.")
    return Value(moment(compiler, type, given).expr.dt.truncate(_PERIODS[name]), type)


def duration(_: "Compiler", given: Value) -> Value:
    units = {key: _MICROSECONDS.get(key.lower()) for key, type in given.type.fields if type in t.NUMBERS}
    if not units or len(units) < len(given.type.fields) or None in units.values():
        raise Mismatch(
            "Write a duration as duration({days: 7, hours: 1.5}). "
            "Months and years are not supported, since their length varies."
        )
    length = sum(t.field(given, key).expr.cast(pl.Float64) * size for key, size in units.items())
    return Value(length.round().cast(pl.Int64).cast(t.DURATION.dtype), t.DURATION)  # type: ignore[union-attr]


def between(compiler: "Compiler", unit: str, start: Value, stop: Value) -> Value:
    """The time from one moment to another, in whole units."""
    length = moment(compiler, t.TIME, stop).expr - moment(compiler, t.TIME, start).expr
    return Value((_whole_units(length, unit) * _MICROSECONDS[unit]).cast(t.DURATION.dtype), t.DURATION)


def _whole_units(length: pl.Expr, unit: str) -> pl.Expr:
    length = length.cast(pl.Int64)
    return length.abs() // _MICROSECONDS[unit] * length.sign()
