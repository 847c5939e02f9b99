"""Rules: a few conditions on the user's columns, as text, as a Polars expression and as SQL."""

import json
import math
import re
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, time
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import polars as pl

Operator = Literal[">", "<", "=", "in", "is missing"]
Value = int | float | bool | str | datetime | tuple[Any, ...] | None

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SHOWN_VALUES = 8


class Condition(NamedTuple):
    """A test of one column. A missing value fails all but `is missing`.

    Attributes:
        column: The column's name.
        op: `>`, `<`, `=`, `is missing`, or in a group's rule `in`.
        value: The bound or the category; for `in`, a tuple of categories.
        item: For a part of a date: `hour`, `weekday`, or `days since` and the name of another column.
    """

    column: str
    op: Operator
    value: Value = None
    item: str | None = None

    @property
    def subject(self) -> str:
        """What is tested, as the rule's text has it: `amount`, or `hour of opened`."""
        name = _display_name(self.column)
        if self.item and self.item.startswith(since := "days since "):
            return f"days from {_display_name(self.item.removeprefix(since))} to {name}"
        return f"{self.item} of {name}" if self.item else name

    def __str__(self) -> str:
        if self.op == "is missing":
            return f"{self.subject} is missing"
        return f"{self.subject} {self.op} {_display_value(self.value)}"


class Distance(NamedTuple):
    """How far a row's text or vector lies from those of all other rows.

    Attributes:
        column: The column's name.
        ratio: The distance from the nearest rows, over the median row's. NaN if the vector is missing.
    """

    column: str
    ratio: float

    def __str__(self) -> str:
        if math.isnan(self.ratio):
            return f"{_display_name(self.column)} is missing"
        return (
            f"{_display_name(self.column)} is {self.ratio:.3g} times the usual distance from the nearest rows"
        )


class Reading(NamedTuple):
    """How the training frame held a condition's column."""

    name: str
    like: dict[str, Any] | None  # the `tables` schema that parses it, if its numbers or dates were text
    spellings: tuple[str, ...]  # the cells that stand for the condition's category, or for a missing one
    since: "Reading | None" = None  # the column that days count from


@dataclass(frozen=True)
class Rule:
    """Conditions that a row meets, or else how far out its text or vector lies.

    Attributes:
        conditions: Up to three.
        short: Whether at most 1 in 1,000 other normal rows meets them. If not, they are the nearest miss.
        columns: The conditions' columns or, with no short rule, those that weigh most.
        matches: The training rows that meet the conditions.
        normal_matches: Those of them that the detector judges normal.
        out_of: The rows tested.
        estimated: Whether these counts are estimates, as those of a loaded detector are. It holds no rows.
        distances: Where text or vectors are the reason, how far out each lies. There are no conditions then.
        nearest: In that case, and in a workspace, the id of the nearest row that is not flagged.
    """

    conditions: tuple[Condition, ...]
    short: bool
    columns: tuple[str, ...]
    matches: int
    normal_matches: int
    out_of: int
    _readings: tuple[Reading, ...] = field(repr=False, compare=False)
    _: KW_ONLY
    estimated: bool = False
    distances: tuple[Distance, ...] = ()
    nearest: str | int | None = None

    def __str__(self) -> str:
        if self.short:
            return " and ".join(map(str, self.conditions))
        if self.distances:
            nearest = (
                "" if self.nearest is None else f"; nearest ordinary row: {_display_name(str(self.nearest))}"
            )
            return " and ".join(map(str, self.distances)) + nearest
        if not self.columns:
            return "no short rule; nothing stands out"
        return f"no short rule; most unusual in {', '.join(map(_display_name, self.columns))}"

    def to_polars(self) -> "pl.Expr":
        """An expression that is true for the rows that meet the conditions, and false for all others."""
        import polars as pl

        tests = list(map(_expression, self.conditions, self._readings))
        return pl.all_horizontal(tests or pl.repeat(True, pl.len())).alias("meets_rule")

    def subjects(self) -> "list[pl.Expr]":
        """For each condition, an expression for what it tests: a column, or a part of a date."""
        return list(map(_subject, self.conditions, self._readings))

    def to_sql(self) -> str:
        """The conditions for a WHERE clause, with names and values quoted as standard SQL has it."""
        return " AND ".join(map(_sql, self.conditions, self._readings)) or "TRUE"


def _display_name(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) else _display_value(name)


def _display_value(value: Value) -> str:
    if isinstance(value, tuple):
        more = f" and {len(value) - _SHOWN_VALUES:,} more" if len(value) > _SHOWN_VALUES else ""
        return f"({', '.join(map(_display_value, value[:_SHOWN_VALUES]))}{more})"
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable())  # no control code reaches a terminal
    return str(value).lower()


def _subject(condition: Condition, reading: Reading) -> "pl.Expr":
    if reading.since:
        return (_times(reading) - _times(reading.since)).dt.total_microseconds() / 86_400e6
    if condition.item:
        return _times(reading).dt.hour() if condition.item == "hour" else _times(reading).dt.strftime("%A")
    return _column(reading)


def _expression(condition: Condition, reading: Reading) -> "pl.Expr":
    import polars as pl

    (_, op, value, _), column = condition, _subject(condition, reading)
    if isinstance(value, datetime):
        return (_times(reading) > value if op == ">" else _times(reading) < value).fill_null(False)
    if op == "is missing":
        return column.cast(pl.String).is_in(reading.spellings or ["NaN", "inf", "-inf"]).fill_null(True)
    if op in ("=", "in"):
        texts = [str(one).lower() if isinstance(one, bool) else str(one) for one in _values(value)]
        return column.cast(pl.String).is_in([*texts, *reading.spellings]).fill_null(False)
    assert isinstance(value, int | float)
    column = column.cast(pl.Float64)
    return (column.is_finite() & (column > value if op == ">" else column < value)).fill_null(False)


def _column(reading: Reading) -> "pl.Expr":
    import polars as pl

    column = pl.selectors.by_name(reading.name).as_expr()  # pl.col would read "*" and "^a.*$" as patterns
    return column.map_batches(partial(_parse, like=reading.like), pl.Float64) if reading.like else column


def _times(reading: Reading) -> "pl.Expr":
    """In UTC."""
    import polars as pl

    return (_column(reading).cast(pl.Int64) if reading.like else _column(reading)).cast(pl.Datetime("us"))


def _values(value: Value) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _parse(cells: "pl.Series", like: dict[str, Any]) -> "pl.Series":
    from starlace.tables.table import type_frame

    (name,) = like["columns"]
    return type_frame(cells.to_frame(name), like=like).frame[name].to_physical().cast(float)


def _sql(condition: Condition, reading: Reading) -> str:
    _, op, value, item = condition
    subject = _quoted(reading.name, '"')
    values = (
        [WEEKDAYS.index(day) + 1 for day in _values(value) if day] if item == "weekday" else _values(value)
    )
    if reading.since:
        since = _quoted(reading.since.name, '"')
        subject = f"(EXTRACT(EPOCH FROM {subject}) - EXTRACT(EPOCH FROM {since})) / 86400.0"
    elif item:
        subject = f"EXTRACT({'HOUR' if item == 'hour' else 'ISODOW'} FROM {subject})"
    spellings = ", ".join(map(_literal, reading.spellings))
    if op == "is missing":
        return f"({subject} IS NULL OR {subject} IN ({spellings}))" if spellings else f"{subject} IS NULL"
    if op == "in":
        return f"{subject} IN ({', '.join(map(_literal, [*values, *reading.spellings]))})"
    return f"{subject} IN ({spellings})" if spellings else f"{subject} {op} {_literal(values[0])}"


def _literal(value: Value) -> str:
    if isinstance(value, datetime):
        value = _display_value(value)
    return _quoted(value, "'") if isinstance(value, str) else str(value).upper()


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote
