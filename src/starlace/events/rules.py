"""Rules for events, which read as statements such as "card: 6 events in the last hour"."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from starlace.anomalies.rules import Condition, Reading, Rule
from starlace.events.log import Feature, Log, Measure
from starlace.events.scoring import EventScorer

_MOST_STATEMENTS = 3
_MOST_COUNTED = 50_000
_COUNTS = (Measure.EVENTS, Measure.DISTINCT, Measure.NEW)


@dataclass(frozen=True)
class EventRule(Rule):
    """A rule about an event's history. Its conditions test the features that its statements speak of."""

    statements: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "; ".join(self.statements)


def event_rules(
    scorer: EventScorer, events: pl.DataFrame, own_scores: np.ndarray, own_rules: list[Rule]
) -> list[Rule]:
    """A rule for each event, given the detector's scores and rules for the events' own values."""
    parts = zip(events.iter_rows(named=True), scorer.reasons(events, own_scores), own_rules, strict=True)
    return [_rule(scorer.log, *part) for part in parts]


def history_groups(
    scorer: EventScorer, events: pl.DataFrame, own_scores: np.ndarray
) -> Iterator[tuple[np.ndarray, str]]:
    """The events that have one feature of history as their strongest reason, and a statement of it."""
    led: dict[Feature, list[int]] = {}
    for event, reasons in enumerate(scorer.reasons(events, own_scores)):
        if reasons and reasons[0] and reasons[0].measure != Measure.AMOUNT:
            led.setdefault(scorer.log.counterpart(reasons[0]), []).append(event)
    for feature, members in led.items():
        values = events[feature.name][members]
        mildest = (max if feature.measure == Measure.GAP else min)(values, key=abs)
        beyond = "" if values.n_unique() == 1 else ", at the mildest"
        yield np.array(members), scorer.log.statement(feature, mildest) + beyond


def counted_in(rules: list[Rule], events: pl.DataFrame, flags: pl.Series) -> list[Rule]:
    """The rules, with the matches of those about history counted among these events."""
    stride = events.height // _MOST_COUNTED + 1
    events, normal = events.gather_every(stride), ~flags.gather_every(stride)

    def counted(rule: Rule) -> Rule:
        meets = events.select(rule.to_polars()).to_series()
        return replace(
            rule, matches=int(meets.sum()), normal_matches=int((meets & normal).sum()), out_of=len(meets)
        )

    return [counted(rule) if isinstance(rule, EventRule) else rule for rule in rules]


def _rule(log: Log, event: dict[str, Any], reasons: list[Feature | None], own: Rule) -> Rule:
    """The rule for an event's strongest reasons, among which None stands for `own`, the detector's rule."""
    parts: dict[tuple[Any, ...], tuple[str, tuple[Condition, ...], tuple[Reading, ...]]] = {}
    for feature in reasons:
        if feature is None:
            if own.short and not _repeats_the_amount(log, own, reasons):
                parts["own",] = str(own), own.conditions, own._readings
            continue
        feature = log.counterpart(feature)
        value = event[feature.name]
        if feature.measure != Measure.EVENTS or value > 1:
            part = (
                log.statement(feature, value),
                (_condition(feature, value),),
                (Reading(feature.name, None, ()),),
            )
            parts.setdefault(_topic(feature), part)
    if not parts:
        return own
    statements, conditions, readings = zip(*list(parts.values())[:_MOST_STATEMENTS], strict=True)
    tests = sum(conditions, ())
    rule = EventRule(**{field.name: getattr(own, field.name) for field in fields(own)}, statements=statements)
    columns = tuple(dict.fromkeys(test.column for test in tests))
    return replace(rule, conditions=tests, columns=columns, short=True, _readings=sum(readings, ()))


def _repeats_the_amount(log: Log, own: Rule, reasons: list[Feature | None]) -> bool:
    """Whether the amount is a reason itself, and the detector's rule adds no more than the hour."""
    plain = {log.amount, *(feature.name for feature in log.features)}
    is_reason = any(feature and feature.measure == Measure.AMOUNT for feature in reasons)
    return is_reason and log.amount in own.columns and plain.issuperset(own.columns)


def _topic(feature: Feature) -> tuple[Any, ...]:
    """A rule says each thing once, and not in three windows or for three entities that go together."""
    return feature.measure, feature.other


def _condition(feature: Feature, value: float) -> Condition:
    """A test that this value just passes."""
    if feature.measure in _COUNTS:
        return Condition(feature.name, ">", int(value) - 1)
    if feature.measure == Measure.GAP:
        return Condition(feature.name, "<", float(f"{1.1 * value:.2g}") or 1e-6)
    return Condition(feature.name, ">" if value > 0 else "<", float(f"{0.99 * value:.3g}"))
