"""What makes a table a log, and the history features that its events get."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from starlace.events.times import Clock

_MOST_PARTNERS = 3  # so the features grow with the entity columns, and not with their square


class Measure(StrEnum):
    EVENTS = "events"
    BURST = "burst"
    GAP = "gap"
    RATIO = "ratio"
    DISTINCT = "distinct"
    NEW = "new"
    PASSED = "passed"
    HOUR = "hour"
    AMOUNT = "amount"  # no feature of its own: the amount column, where a rule cites it


class Feature(NamedTuple):
    """One column of history."""

    name: str
    measure: Measure
    column: str  # the entity column, or the time's for the hour
    other: str = ""  # a second entity column
    window: float = 0.0  # 0 where it has no limit


# For each measure: the feature's name, what it means, and what one value says.
_WORDS = {
    Measure.EVENTS: (
        "{column}_events_{within}",
        "How many events this {column} had {when}, this one included",
        "{column}: {value} events {when}",
    ),
    Measure.BURST: (
        "{column}_burst_{within}",
        "How far this {column}'s events {when} exceed its longer-term pace: 3 means a chance of 1 in 1,000",
        "",
    ),
    Measure.GAP: (
        "{column}_{unit}_since_last",
        "The {unit} since this {column}'s last event",
        "{column}: {value} since its last event",
    ),
    Measure.RATIO: (
        "{column}_{amount}_vs_usual",
        "{amount} as a multiple of this {column}'s usual one, the geometric mean of its earlier events",
        "{column}: {amount} is {value} times its usual",
    ),
    Measure.DISTINCT: (
        "{column}_distinct_{other}_{within}",
        "How many different {other} this {column} had {when}",
        "{column}: {value} different {other} {when}",
    ),
    Measure.NEW: (
        "{column}_new_{other}",
        "1 if this {column} has earlier events, and none with this {other}",
        "{column}: first event with this {other}",
    ),
    Measure.PASSED: (
        "{column}_passed_on_{within}",
        "How much {amount} this {column} both received, as {other}, and sent {when}",
        "{column}: {amount} of {value} received and sent on {when}",
    ),
    Measure.HOUR: ("hour_of_day", "The hour of {column}, from 0 to 23", ""),
    Measure.AMOUNT: ("", "", "{amount} of {value} is unusually large"),
}


@dataclass(frozen=True)
class Log:
    """The parts that columns play in a log. Links with no time are a log whose events are simultaneous."""

    clock: Clock | None
    entities: dict[str, str]  # each entity column's kind
    amount: str | None
    windows: list[float]  # shortest first
    features: list[Feature]

    @classmethod
    def plan(
        cls,
        clock: Clock | None,
        entities: dict[str, str],
        amount: str | None,
        windows: list[float],
        flows: Collection[tuple[str, str]] = (),
        hours: bool = False,
    ) -> "Log":
        """A log with its features. `flows` are pairs of columns between which the amount moves."""
        wanted: list[tuple[Any, ...]] = [(Measure.HOUR, clock.column)] if clock and hours else []
        columns = list(entities)
        for place, column in enumerate(columns):
            wanted += [(Measure.EVENTS, column, "", window) for window in windows]
            partners = [other for other in columns if other != column][:_MOST_PARTNERS]
            wanted += [(Measure.DISTINCT, column, other, windows[-1]) for other in partners]
            if clock:
                wanted += [(Measure.BURST, column, "", window) for window in windows[:-1]]
                wanted += [(Measure.GAP, column), *([(Measure.RATIO, column)] if amount else [])]
                wanted += [(Measure.NEW, column, other) for other in partners if other in columns[place:]]
        if clock and amount:
            wanted += [(Measure.PASSED, *flow, windows[len(windows) // 2]) for flow in flows]
        log = cls(clock, entities, amount, windows, [])
        for parts in wanted:
            feature = Feature("", *parts)
            log.features.append(feature._replace(name=re.sub(r"\W+", "_", log._words(feature, 0))))
        return log

    def beside(self, columns: Collection[str]) -> "Log":
        """The log with features whose names differ from these and from each other, letter case aside."""
        taken, features = {name.casefold() for name in columns}, []
        for feature in self.features:
            while feature.name.casefold() in taken:
                feature = feature._replace(name=f"starlace_{feature.name}")
            taken.add(feature.name.casefold())
            features.append(feature)
        return replace(self, features=features)

    @property
    def columns(self) -> list[str]:
        """The columns that history is measured from."""
        timed = self.clock.columns if self.clock else []
        return [*timed, *self.entities, *([self.amount] if self.amount else [])]

    @property
    def history(self) -> list[Feature]:
        """The features that come from other events."""
        return [feature for feature in self.features if feature.measure != Measure.HOUR]

    def counterpart(self, feature: Feature) -> Feature:
        """The feature that a rule cites for this one: for a burst, the plain count behind it."""
        if feature.measure != Measure.BURST:
            return feature
        return next(other for other in self.features if other[1:] == (Measure.EVENTS, *feature[2:]))

    def description(self, feature: Feature) -> str:
        return self._words(feature, 1)

    def statement(self, feature: Feature, value: float) -> str:
        """What one event's value says, such as "card: 6 events in the last hour"."""
        if feature.measure == Measure.GAP and self.clock:
            return self._words(feature, 2, self.clock.duration(value))
        return self._words(feature, 2, f"{value:,.0f}" if value >= 100 else f"{value:.3g}")

    def _words(self, feature: Feature, which: int, value: str = "") -> str:
        window = self.clock.window_name(feature.window) if self.clock and feature.window else None
        return _WORDS[feature.measure][which].format(
            column=feature.column,
            other=feature.other,
            amount=self.amount,
            unit=self.clock and self.clock.unit,
            within=f"last_{window}" if window else "in_all",
            when=f"in the last {window}" if window else "in all",
            value=value,
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Log":
        features = [Feature(name, Measure(measure), *rest) for name, measure, *rest in fields["features"]]
        return cls(**{**fields, "clock": fields["clock"] and Clock(*fields["clock"]), "features": features})
