"""Rules: a few conditions on the user's columns, as text, as a Polars expression and as SQL."""

import json
import re
from dataclasses import dataclass
from datetime import datetime, time
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import polars as pl

Operator = Literal[">", "<", "=", "is missing"]
Value = int | float | bool | str | datetime | None


class Condition(NamedTuple):
    """A test of one column, or of position `item` (from 0) of a vector column. A missing value fails >, < and =."""

    column: str
    op: Operator
    value: Value = None
    item: int | None = None

    def __str__(self) -> str:
        subject = _display_name(self.column) + ("" if self.item is None else f"[{self.item}]")
        if self.op == "is missing":
            return f"{subject} is missing"
        return f"{subject} {self.op} {_display_value(self.value)}"


@dataclass(frozen=True)
class Rule:
    """Conditions that one row meets. The counts are over the training rows that the detector keeps."""

    conditions: tuple[Condition, ...]
    short: bool  # whether at most 1 in 1,000 other normal rows meets them; if not, they are the nearest miss
    columns: tuple[str, ...]  # the conditions' columns or, with no short rule, those that weigh most
    matches: int  # the rows that meet the conditions
    normal_matches: int  # those of them that the detector judges normal
    out_of: int  # the rows tested

    def __str__(self) -> str:
        if self.short:
            return " and ".join(map(str, self.conditions))
        if not self.columns:
            return "no short rule; nothing stands out"
        return f"no short rule; most unusual in {', '.join(map(_display_name, self.columns))}"

    def to_polars(self) -> "pl.Expr":
        """An expression that is true for the rows that meet the conditions, and false for all others."""
        import polars as pl

        return pl.all_horizontal([_expression(condition) for condition in self.conditions] or True)

    def to_sql(self) -> str:
        """The conditions for a WHERE clause, with names and values quoted as standard SQL has it."""
        return " AND ".join(map(_sql, self.conditions)) or "TRUE"


def _display_name(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) else _display_value(name)


def _display_value(value: Value) -> str:
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable())  # no control code reaches a terminal
    return str(value).lower()


def _expression(condition: Condition) -> "pl.Expr":
    import polars as pl

    name, op, value, item = condition
    column = pl.selectors.by_name(name).as_expr()  # pl.col would read "*" and "^a.*$" as patterns
    if item is not None:
        column = column.cast(pl.List(pl.Float64)).list.get(item)
    if op == "is missing":
        return column.cast(pl.String).str.strip_chars().fill_null("").is_in(["", "NaN", "inf", "-inf"])
    if op == "=":
        text = str(value).lower() if isinstance(value, bool) else value
        return column.cast(pl.String).str.strip_chars().eq_missing(pl.lit(text))
    if isinstance(value, datetime):
        column = column.cast(pl.Datetime("us"))
        return (column > value if op == ">" else column < value).fill_null(False)
    column = column.cast(pl.Float64, strict=False)
    return (column.is_finite() & (column > value if op == ">" else column < value)).fill_null(False)


def _sql(condition: Condition) -> str:
    name, op, value, item = condition
    subject = _quoted(name, '"') + ("" if item is None else f"[{item + 1}]")
    if op == "is missing":
        return f"{subject} IS NULL"
    if isinstance(value, datetime):
        return f"{subject} {op} '{_display_value(value)}'"
    return f"{subject} {op} " + (_quoted(value, "'") if isinstance(value, str) else str(value).upper())


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote
