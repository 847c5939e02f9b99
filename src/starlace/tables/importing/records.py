"""JSON Lines, and a JSON array of objects."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from starlace.errors import InputError
from starlace.tables import limits
from starlace.tables.columns import quoted
from starlace.tables.frames import as_text, from_objects
from starlace.tables.importing.cells import Cells
from starlace.tables.text import clean_frame, distinct_names

_BATCH = 20_000


def read_records(origin: str, text: bytes) -> Cells:
    """Read one object a row. Nested objects become columns such as `address.city`."""
    records = _records(origin, text)
    batches: list[pl.DataFrame] = []
    names: dict[str, None] = {}
    rows = 0
    while batch := list(islice(records, _BATCH)):
        names |= dict.fromkeys(chain.from_iterable(batch))
        rows += len(batch)
        limits.check_shape(origin, rows, len(names))
        columns = zip(distinct_names(names), names, strict=True)
        batches.append(
            pl.DataFrame([_column(name, [row.get(key) for row in batch]) for name, key in columns])
        )
    if not names:
        raise InputError(f"{origin} is empty.")
    frame, objects = _joined(batches), {name.rpartition(".")[0] for name in names}
    kept = [
        column for column in frame if column.count() or column.name not in objects
    ]  # a null object is no field
    return Cells(pl.DataFrame(kept), has_types=True)


def _records(origin: str, text: bytes) -> Iterator[dict[str, Any]]:
    if text[:1000].lstrip().startswith(b"["):
        for number, record in enumerate(_parsed(origin, text.decode(), 1), 1):
            yield _flat(record, origin, number)
        return
    if re.match(rb"\s*\{\s*\n", text):
        raise InputError(f"{origin} spreads an object over lines. Write one a line, or one array of objects.")
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text), "utf-8"), 1):
        if (line := line.strip()) and not line.startswith(("```", "//")):
            record = _parsed(origin, line.removesuffix(","), number)
            if number == 1 and b"\n" not in text.strip() and type(record) is dict and _holds_rows(record):
                raise InputError(f"{origin} is one object that holds a table. Write one object for each row.")
            yield _flat(record, origin, number)


def _holds_rows(record: dict[str, Any]) -> bool:
    """A list of rows under some key, or whole columns, as pandas writes them by default."""
    rows = any(type(value) is list and value and type(value[0]) in (dict, list) for value in record.values())
    columns = (type(value) is list or (type(value) is dict and len(value) > 1) for value in record.values())
    return rows or (len(record) > 1 and all(columns))


def _parsed(origin: str, text: str, line: int) -> Any:
    try:
        return json.loads(text, object_hook=_unwrapped if '"$' in text else None)
    except (ValueError, OverflowError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{origin}, line {line:,}, is not valid JSON ({getattr(error, 'msg', 'too long or too deep')}). "
            "Write one object a line, or one array of objects."
        ) from None


def _unwrapped(entry: dict[str, Any]) -> Any:
    """MongoDB writes a value of a type that JSON lacks as an object, such as {"$numberLong": "7"}."""
    match [*entry.items()]:
        case [("$date", int() as milliseconds)]:
            return f"{np.datetime64(milliseconds, 'ms')}Z"
        case [("$numberInt" | "$numberLong", str() as digits)]:
            return int(digits)
        case [("$numberDouble" | "$numberDecimal", str() as digits)]:
            return float(digits)
        case [("$oid" | "$date" | "$uuid", value)]:
            return value
    return entry


def _flat(record: Any, origin: str, number: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise InputError(f'{origin}, record {number:,}, is not an object such as {{"id": 1, "amount": 2.5}}.')
    while dict in map(type, record.values()):
        nested, record = record, {}
        for name, value in nested.items():
            inner = {f"{name}.{key}": value[key] for key in value} if type(value) is dict else {name: value}
            if not record.keys().isdisjoint(inner):
                raise InputError(
                    f"{origin}, record {number:,}, has {quoted(name)} both nested and not. Rename one."
                )
            record |= inner
    return record


def _column(name: str, values: list[Any]) -> pl.Series:
    """Polars' own JSON reader would round long integers and force mixed columns into one type."""
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float} and int in types:
        exact = 2**63 if types == {int} else 2**53
        if all(abs(value) < exact for value in values if type(value) is int):
            return pl.Series(name, values, pl.Int64 if types == {int} else pl.Float64)
    return from_objects(name, values)


def _joined(batches: list[pl.DataFrame]) -> pl.DataFrame:
    """Stack the batches. A column that is numbers in one and words in another becomes text."""
    for name in batches[-1].columns:
        dtypes = {batch[name].dtype for batch in batches if name in batch and batch[name].count()}
        mixed = len(dtypes) != 1 and dtypes != {pl.Int64(), pl.Float64()}
        for at, batch in enumerate(batches):
            if name in batch and (mixed or not batch[name].count()):
                batches[at] = batch.with_columns(as_text(batch[name]) if mixed else pl.lit(None).alias(name))
    return clean_frame(pl.concat(batches, how="diagonal_relaxed"))
