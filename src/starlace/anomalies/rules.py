"""Rules: a few conditions on the user's columns, as text, as a Polars expression and as SQL."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from starlace.anomalies.rounding import microseconds

if TYPE_CHECKING:
    import polars as pl

Operator = Literal[">", "<", "=", "is missing"]
Value = int | float | bool | str | datetime | None


class Condition(NamedTuple):
    """A test of one column, or of a vector column's position `item`. A missing value fails >, < and =."""

    column: str
    op: Operator
    value: Value = None
    item: int | None = None

    def __str__(self) -> str:
        subject = _display_name(self.column) + ("" if self.item is None else f"[{self.item}]")
        if self.op == "is missing":
            return f"{subject} is missing"
        return f"{subject} {self.op} {_display_value(self.value)}"


class Reading(NamedTuple):
    """How the training frame held a condition's column."""

    name: str
    like: dict[str, Any] | None  # the `tables` schema that parses it, if its numbers or dates were text
    spellings: tuple[str, ...]  # the cells that stand for the condition's category, or for a missing one


@dataclass(frozen=True)
class Rule:
    """Conditions that one row meets. The counts are over the training rows that the detector keeps."""

    conditions: tuple[Condition, ...]
    short: bool  # whether at most 1 in 1,000 other normal rows meets them; if not, they are the nearest miss
    columns: tuple[str, ...]  # the conditions' columns or, with no short rule, those that weigh most
    matches: int  # the rows that meet the conditions
    normal_matches: int  # those of them that the detector judges normal
    out_of: int  # the rows tested
    _readings: tuple[Reading, ...] = field(repr=False, compare=False)

    def __str__(self) -> str:
        if self.short:
            return " and ".join(map(str, self.conditions))
        if not self.columns:
            return "no short rule; nothing stands out"
        return f"no short rule; most unusual in {', '.join(map(_display_name, self.columns))}"

    def to_polars(self) -> "pl.Expr":
        """An expression that is true for the rows that meet the conditions, and false for all others."""
        import polars as pl

        tests = list(map(_expression, self.conditions, self._readings))
        return pl.all_horizontal(tests or pl.repeat(True, pl.len())).alias("meets_rule")

    def to_sql(self) -> str:
        """The conditions for a WHERE clause, with names and values quoted as standard SQL has it."""
        return " AND ".join(map(_sql, self.conditions, self._readings)) or "TRUE"


def _display_name(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) else _display_value(name)


def _display_value(value: Value) -> str:
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable())  # no control code reaches a terminal
    return str(value).lower()


def _expression(condition: Condition, reading: Reading) -> "pl.Expr":
    import polars as pl

    _, op, value, item = condition
    column = pl.selectors.by_name(reading.name).as_expr()  # pl.col would read "*" and "^a.*$" as patterns
    if reading.like:
        column = column.map_batches(partial(_parse, like=reading.like), pl.Float64)
        value = microseconds(value) if isinstance(value, datetime) else value
    if item is not None:
        column = column.cast(pl.List(pl.Float64)).list.get(item, null_on_oob=True)
    if op == "is missing":
        return column.cast(pl.String).is_in(reading.spellings or ["NaN", "inf", "-inf"]).fill_null(True)
    if op == "=":
        text = str(value).lower() if isinstance(value, bool) else value
        return column.cast(pl.String).is_in([text, *reading.spellings]).fill_null(False)
    if isinstance(value, datetime):
        column = column.cast(pl.Datetime("us"))
        return (column > value if op == ">" else column < value).fill_null(False)
    column = column.cast(pl.Float64)
    return (column.is_finite() & (column > value if op == ">" else column < value)).fill_null(False)


def _parse(cells: "pl.Series", like: dict[str, Any]) -> "pl.Series":
    from starlace.tables.table import type_frame

    (name,) = like["columns"]
    return type_frame(cells.to_frame(name), like=like).frame[name].to_physical().cast(float)


def _sql(condition: Condition, reading: Reading) -> str:
    _, op, value, item = condition
    subject = _quoted(reading.name, '"') + ("" if item is None else f"[{item + 1}]")
    spellings = ", ".join(_quoted(cell, "'") for cell in reading.spellings)
    if op == "is missing":
        return f"({subject} IS NULL OR {subject} IN ({spellings}))" if spellings else f"{subject} IS NULL"
    if spellings:
        return f"{subject} IN ({spellings})"
    if isinstance(value, datetime):
        return f"{subject} {op} '{_display_value(value)}'"
    return f"{subject} {op} " + (_quoted(value, "'") if isinstance(value, str) else str(value).upper())


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote
