"""Puts parameters into a syntax tree as constants, so that they stay data, and works out constant values."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from starlace.cypher import syntax as s
from starlace.cypher.parsing.expressions import MAX_DEPTH
from starlace.cypher.parsing.literals import duration_of, read_date, read_datetime, read_duration
from starlace.errors import InputError
from starlace.matching.pattern import PatternError

_READERS: dict[str, Callable[[str], Any]] = {
    "date": read_date,
    "datetime": read_datetime,
    "localdatetime": read_datetime,
    "duration": read_duration,
}


def plain_parameters(parameters: Any) -> dict[str, Any]:
    """The parameters as built-in values, which `repr` tells apart."""
    if parameters is None:
        return {}
    if not isinstance(parameters, Mapping):
        raise InputError(f"parameters must be a dict of names and values; got {type(parameters).__name__}.")
    return {str(name): plain_value(value, f"The parameter {name!r}") for name, value in parameters.items()}


def with_constants(statement: s.Statement, parameters: dict[str, Any]) -> s.Statement:
    def change(piece: s.Syntax) -> s.Syntax:
        try:
            return _constant(piece, parameters)
        except InputError as error:
            raise PatternError(str(error), statement.text, piece.position) from None

    return s.rewritten(statement, change)


def _constant(piece: Any, parameters: dict[str, Any]) -> s.Syntax:
    match piece:
        case s.Parameter(name):
            if name not in parameters:
                raise InputError(f"${name} has no value. Give it with --param (in Python, parameters=).")
            value = parameters[name]
        case s.Operation("list", items) if all(isinstance(item, s.Constant) for item in items):
            value = [vars(item)["value"] for item in items]
        case s.Map(keys, items) if all(isinstance(item, s.Constant) for item in items):
            value = {key: vars(item)["value"] for key, item in zip(keys, items, strict=True)}
        case s.Property(s.Constant(dict() as entries), key):
            value = entries.get(key)
        case s.Call(name, [s.Constant(str() as text)]) if name in _READERS:
            value = _READERS[name](text)
        case s.Call("duration", [s.Constant(dict() as amounts)]):
            value = duration_of(list(amounts.items()))
        case s.Node(properties=s.Constant(entries)) | s.Edge(properties=s.Constant(entries)):  # stays a Map
            at = piece.properties.position
            values = tuple(s.Constant(entry, position=at) for entry in entries.values())
            return replace(piece, properties=s.Map(tuple(entries), values, position=at))
        case _:
            return piece
    return s.Constant(value, position=piece.position)


def plain_value(value: Any, name: str, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(f"{name} has over {MAX_DEPTH} lists inside one another.")
    if hasattr(value, "to_list"):
        value = value.to_list()
    elif hasattr(value, "tolist"):
        kind = getattr(getattr(value, "dtype", None), "kind", None)
        value = (value.astype(f"{kind}8[us]") if kind in ("M", "m") else value).tolist()
    match value:
        case None | bool():
            return value
        case str():
            return str.__str__(value)
        case Integral() if -(2**63) <= int(value) < 2**63:
            return int(value)
        case Real() | Decimal() if not isinstance(value, Integral):
            return float(value)
        case datetime.datetime():
            return read_datetime(value.isoformat()) if value == value else None
        case datetime.date() | datetime.timedelta():
            return value
        case Mapping():
            return {str(key): plain_value(item, name, depth + 1) for key, item in value.items()}
        case list() | tuple() | range() | set() | frozenset():
            items = [plain_value(item, name, depth + 1) for item in value]
            return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    raise InputError(
        f"{name} holds {value!r:.60}. Use text, a number of 64 bits, a boolean, a date, "
        "a duration, None, or a list or a dict of these."
    )
