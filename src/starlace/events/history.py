"""Each event's history, from one pass over the events in time order for each feature.

No event sees a later one. Events with equal times count for each other, so the rows' order never matters.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import rel_entr

from starlace.events.log import Feature, Log, Measure
from starlace.events.times import DAY, HOUR
from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks

_COUNTS = (Measure.EVENTS, Measure.DISTINCT, Measure.NEW, Measure.HOUR)


def measure_history(
    log: Log, rows: pl.DataFrame, codes: Mapping[str, np.ndarray], threads: int | None = None
) -> list[pl.Series]:
    """The log's features for all rows. An event with no time, or no such entity, gets null.

    Args:
        log: The features to measure.
        rows: The events, in any order.
        codes: For each entity column, each row's entity as a number from 0, or -1.
        threads: How many to use.
    """
    times = log.clock.read(rows) if log.clock else np.zeros(rows.height)
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    amounts = np.abs(rows[log.amount].cast(pl.Float64).to_numpy()[order]) if log.amount else np.empty(0)
    events = _Events(times[order], {name: codes[name][order].astype(np.int32) for name in codes}, amounts)

    def column(place: int, _: int) -> pl.Series:
        feature, values = log.features[place], np.full(rows.height, np.nan)
        values[order] = events.measure(feature, log.windows[-1])
        series = pl.Series(feature.name, values, nan_to_null=True)
        return series.cast(pl.Int32) if feature.measure in _COUNTS else series

    return run_chunks(column, len(log.features), 1, threads, "Measuring history")


class _Events:
    """The events that have a time, in time order."""

    def __init__(self, times: np.ndarray, codes: dict[str, np.ndarray], amounts: np.ndarray) -> None:
        self._times, self._codes, self._amounts = times, codes, amounts
        self._size = 1 + max(int(column.max(initial=0)) for column in codes.values())
        self._pairs: dict[frozenset[str], np.ndarray] = {}

    def measure(self, feature: Feature, longest: float) -> np.ndarray:
        times, size, window = self._times, self._size, float(feature.window or np.inf)
        if feature.measure == Measure.HOUR:
            return times % DAY // HOUR
        owners = self._codes[feature.column]
        match feature.measure:
            case Measure.EVENTS:
                return self._count(owners, window)
            case Measure.BURST:
                return self._burst(owners, window, longest).round(3)
            case Measure.GAP:
                return _gaps(times, owners, size).round(6)
            case Measure.RATIO:
                logs = np.log(np.where(self._amounts > 0, self._amounts, np.nan))
                return np.exp(logs - _earlier_mean(times, owners, logs, size)).round(4)
            case Measure.DISTINCT:
                return _distinct_within(times, owners, self._pair(feature), size, window)
            case Measure.NEW:
                zeros, pairs = np.zeros(len(times)), self._pair(feature)
                known = ~np.isnan(_earlier_mean(times, owners, zeros, size))
                met = ~np.isnan(_earlier_mean(times, pairs, zeros, len(times)))
                return np.where(pairs < 0, np.nan, known & ~met)
            case _:
                amounts = np.nan_to_num(self._amounts)
                sent = _total_within(times, owners, owners, amounts, size, window)
                received = _total_within(times, self._codes[feature.other], owners, amounts, size, window)
                return np.minimum(sent, received).round(6)

    def _count(self, owners: np.ndarray, window: float) -> np.ndarray:
        return _total_within(self._times, owners, owners, np.ones(len(owners)), self._size, float(window))

    def _burst(self, owners: np.ndarray, window: float, longest: float) -> np.ndarray:
        """Minus log10 of the chance that so many of the owner's other recent events fall in the window.

        They are expected there as often as the whole log's are, so a rush hour is no burst.
        """
        recent, past = self._count(owners, window) - 1, self._count(owners, longest) - 1
        result, some = np.where(owners < 0, np.nan, 0), np.flatnonzero(recent > 0)
        everyone = np.zeros_like(owners)
        share = (self._count(everyone, window)[some] - 1) / (self._count(everyone, longest)[some] - 1)
        recent, past = recent[some], past[some]
        # Chernoff's bound on a binomial tail, which unlike the tail itself never rounds to zero.
        surprise = rel_entr(recent, past * share) + rel_entr(past - recent, past * (1 - share))
        result[some] = np.where(recent > past * share, surprise / np.log(10), 0)
        return result

    def _pair(self, feature: Feature) -> np.ndarray:
        """A number for each pairing of the two columns' entities, or -1 where either is missing."""
        if (key := frozenset((feature.column, feature.other))) not in self._pairs:
            first, second = (self._codes[name] for name in sorted(key))
            numbers = np.unique(first.astype(np.int64) * self._size + second, return_inverse=True)[1]
            self._pairs[key] = np.where((first < 0) | (second < 0), -1, numbers).astype(np.int32)
        return self._pairs[key]


@step
def _end_of_instant(times: np.ndarray, start: int) -> int:
    stop = start + 1
    while stop < len(times) and times[stop] == times[start]:
        stop += 1
    return stop


@kernel
def _total_within(
    times: np.ndarray, credited: np.ndarray, owners: np.ndarray, weights: np.ndarray, size: int, window: float
) -> np.ndarray:
    """For each event, the weight of the events within the window that were credited to its owner."""
    totals, counts, result = np.zeros(size), np.zeros(size, np.int32), np.full(len(times), np.nan)
    oldest = start = 0
    while start < len(times):
        stop = _end_of_instant(times, start)
        while oldest < start and times[start] - times[oldest] >= window:
            entity = credited[oldest]
            if entity >= 0:
                counts[entity] -= 1
                totals[entity] -= weights[oldest]
                if counts[entity] == 0:
                    totals[entity] = 0  # rounding must not pile up
            oldest += 1
        for event in range(start, stop):
            entity = credited[event]
            if entity >= 0:
                counts[entity] += 1
                totals[entity] += weights[event]
        for event in range(start, stop):
            if owners[event] >= 0:
                result[event] = totals[owners[event]]
        start = stop
    return result


@kernel
def _distinct_within(
    times: np.ndarray, owners: np.ndarray, pairs: np.ndarray, size: int, window: float
) -> np.ndarray:
    """For each event, how many different pairings its owner had within the window."""
    distinct, copies = np.zeros(size, np.int32), np.zeros(len(times), np.int32)
    result = np.full(len(times), np.nan)
    oldest = start = 0
    while start < len(times):
        stop = _end_of_instant(times, start)
        while oldest < start and times[start] - times[oldest] >= window:
            pair = pairs[oldest]
            if pair >= 0:
                copies[pair] -= 1
                distinct[owners[oldest]] -= copies[pair] == 0
            oldest += 1
        for event in range(start, stop):
            pair = pairs[event]
            if pair >= 0:
                distinct[owners[event]] += copies[pair] == 0
                copies[pair] += 1
        for event in range(start, stop):
            if owners[event] >= 0:
                result[event] = distinct[owners[event]]
        start = stop
    return result


@kernel
def _gaps(times: np.ndarray, owners: np.ndarray, size: int) -> np.ndarray:
    """The time since the owner's last event, which is 0 for all that share an instant."""
    last, result = np.full(size, -1), np.full(len(times), np.nan)
    for event, owner in enumerate(owners):
        if owner >= 0:
            before = last[owner]
            if before >= 0:
                result[event] = times[event] - times[before]
                if result[event] == 0:
                    result[before] = 0
            last[owner] = event
    return result


@kernel
def _earlier_mean(times: np.ndarray, owners: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The mean of the owner's values at earlier instants."""
    totals, counts, result = np.zeros(size), np.zeros(size, np.int32), np.full(len(times), np.nan)
    start = 0
    while start < len(times):
        stop = _end_of_instant(times, start)
        for event in range(start, stop):
            owner = owners[event]
            if owner >= 0 and counts[owner]:
                result[event] = totals[owner] / counts[owner]
        for event in range(start, stop):
            owner = owners[event]
            if owner >= 0 and not np.isnan(values[event]):
                totals[owner] += values[event]
                counts[owner] += 1
        start = stop
    return result
