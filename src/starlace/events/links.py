"""Links as a log of events between two entities, and what their times say about each node."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from starlace.events.finding import find_amount
from starlace.events.log import Feature, Log, Measure
from starlace.events.times import choose_windows, find_clock


def plan_links(
    links: pl.DataFrame, free: Collection[str], time: str | None, directed: bool, timed: bool
) -> Log:
    """The log of links whose first two columns are their ends. `free` columns may be its time and amount."""
    source, target = links.columns[:2]
    clock = find_clock(links, free, time) if timed else None
    windows = choose_windows(clock, clock.read(links)) if clock else [0.0]
    amount = find_amount(links, [name for name in free if not (clock and name in clock.columns)])
    flows = [(source, target)] if directed else []
    log = Log.plan(clock, {source: "node", target: "node"}, amount, windows, flows)
    return log.beside(links.columns)


def link_history(log: Log, links: pl.DataFrame, directed: bool, threads: int | None) -> list[pl.Series]:
    """The log's features for each link. One with no direction is in the history of both its ends."""
    from starlace.events.history import measure_history

    events = _events(log, links, directed)
    codes = {end: events[end].to_numpy() for end in log.entities}
    return [column.head(links.height) for column in measure_history(log, events, codes, threads)]


def peaks(log: Log, directed: bool) -> dict[str, tuple[Feature, str]]:
    """The nodes' features by name, each with the links' feature whose peak it is, and its meaning."""
    if log.clock is None:
        return {}
    source, target = log.entities
    sides = {source: ("out_", " from"), target: ("in_", " to")} if directed else {source: ("", " of")}
    found = {}
    for feature in log.features:
        window = log.clock.window_name(feature.window) if feature.window else ""
        span = window if window[:1].isdigit() else f"one {window}"
        if (
            feature.measure == Measure.EVENTS
            and feature.column in sides
            and feature.window in log.windows[:2]
        ):
            prefix, side = sides[feature.column]
            found[f"{prefix}most_in_{window}"] = feature, f"The most links{side} this row within {span}"
        elif feature.measure == Measure.PASSED:
            meaning = f"The most {log.amount} that this row both received and sent on within {span}"
            found[f"passed_on_in_{window}"] = feature, meaning
    return {re.sub(r"\W+", "_", name): peak for name, peak in found.items()}


def node_peaks(log: Log, links: pl.DataFrame, size: int, directed: bool) -> dict[str, np.ndarray]:
    """The features that `peaks` names, for `size` nodes."""
    if not (wanted := peaks(log, directed)):
        return {}
    events, found = _events(log, links, directed), {}
    history = link_history(
        replace(log, features=[feature for feature, _ in wanted.values()]), events, True, None
    )
    for (name, (feature, _)), column in zip(wanted.items(), history, strict=True):
        values = column.fill_null(0).to_numpy()
        found[name] = np.zeros(size, values.dtype)
        np.maximum.at(found[name], events[feature.column].to_numpy(), values)
    return found


def _events(log: Log, links: pl.DataFrame, directed: bool) -> pl.DataFrame:
    events = pl.DataFrame([links[name] for name in log.columns])
    if directed:
        return events
    source, target = log.entities
    return pl.concat(
        [events, events.with_columns(events[source].alias(target), events[target].alias(source))]
    )
