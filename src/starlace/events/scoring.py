"""One anomaly score from an event's own values and its history.

Each signal becomes a surprise: minus the log of the share of events that reach its value. Only the suspicious
side counts, so an idle card is no anomaly. Surprises are joined for each entity, and then over the entities,
by norms that let one strong signal outweigh many weak ones.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from starlace.anomalies import calibration
from starlace.events.log import Feature, Log, Measure
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath

_VERSION = 1
# Plain counts weigh least, since a popular shop is always busy.
_WEIGHTS = {Measure.BURST: 1.0, Measure.RATIO: 0.8, Measure.DISTINCT: 0.8, Measure.PASSED: 0.8}
_OTHER_WEIGHT, _OWN_WEIGHT = 0.5, 1.25
_NORM = 1.5  # over entities; 1 would add their evidence up, and 2 favours the strongest more
_HEADROOM = 1.5  # a busy shop's count drifts for days on end, and must not set a record with every event
_GRAIN = 0.02  # the step in surprise at which a tail is stored
_RARE = math.log(100)  # past the value that 1 event in 100 reaches, size counts too
_NOTABLE = math.log(20)  # a rule mentions nothing that more than 1 event in 20 reaches


class _Signal(NamedTuple):
    group: str | None  # an entity column, or None for the event's own values
    feature: Feature | None
    weight: float
    values: np.ndarray  # higher is more suspicious


class EventScorer:
    """Joins a detector's scores of the events' own values with their history."""

    def __init__(self, log: Log, tails: list[np.ndarray], threshold: float) -> None:
        self.log, self.threshold, self._tails = log, threshold, tails

    @classmethod
    def fit(cls, log: Log, events: pl.DataFrame, own: np.ndarray, rate: float) -> "EventScorer":
        """`events` has the log's columns and features, and at most the share `rate` of them is flagged."""
        scorer = cls(log, [_tail(signal) for signal in _signals(log, events, own)], math.inf)
        scores = scorer.scores(events, own)
        samples = [scores]
        if log.clock:  # the first events have little history, so new ones score more like the later half
            times = log.clock.read(events)
            later = scores[times >= np.nanmedian(times)]
            samples += [later] if len(later) >= calibration.rows_needed(rate) else []
        scorer.threshold = max(calibration.threshold(calibration.null_scores(some), rate) for some in samples)
        return scorer

    def scores(self, events: pl.DataFrame, own: np.ndarray) -> np.ndarray:
        """Higher is worse."""
        squares: dict[str | None, np.ndarray] = {}
        for signal, surprise in self._surprises(events, own):
            squares[signal.group] = squares.get(signal.group, 0) + (signal.weight * surprise) ** 2
        return np.sum([total ** (_NORM / 2) for total in squares.values()], axis=0) ** (1 / _NORM)

    def reasons(self, events: pl.DataFrame, own: np.ndarray) -> list[list[Feature | None]]:
        """Each event's notable features, strongest first. None stands for the detector's score."""
        signals, surprises = zip(*self._surprises(events, own), strict=True)
        strengths = np.array(
            [s.weight * v * (v >= _NOTABLE) for s, v in zip(signals, surprises, strict=True)]
        )
        return [
            [signals[place].feature for place in np.argsort(-strength, kind="stable") if strength[place]]
            for strength in strengths.T
        ]

    def save(self, path: StrPath) -> None:
        tails = {f"tail_{place}": tail for place, tail in enumerate(self._tails)}
        write_arrays(path, "event scorer", _VERSION, tails | {"threshold": np.array([self.threshold])}, {})

    @classmethod
    def load(cls, path: StrPath, log: Log) -> "EventScorer":
        arrays = read_arrays(path, "event scorer", _VERSION).arrays
        return cls(log, [arrays[f"tail_{n}"] for n in range(len(arrays) - 1)], float(arrays["threshold"][0]))

    def _surprises(self, events: pl.DataFrame, own: np.ndarray) -> Iterator[tuple[_Signal, np.ndarray]]:
        for signal, (points, heights) in zip(_signals(self.log, events, own), self._tails, strict=True):
            surprise = np.interp(signal.values, points, heights)
            if (
                rare := np.interp(_RARE, heights, points)
            ) > 0:  # ranks alone would make the largest seem mild
                surprise += np.log(np.maximum(signal.values / rare, 1))
            if signal.feature and signal.feature.measure == Measure.BURST:
                # A long attack makes its own events common, so the size of a burst counts beside its rank.
                surprise = np.sqrt(surprise * signal.values * math.log(10))
            yield signal, np.nan_to_num(surprise)


def _signals(log: Log, events: pl.DataFrame, own: np.ndarray) -> Iterator[_Signal]:
    yield _Signal(None, None, _OWN_WEIGHT, own)
    if log.amount:
        sizes = events[log.amount].cast(pl.Float64).abs().to_numpy()
        yield _Signal(None, Feature(log.amount, Measure.AMOUNT, log.amount), _OWN_WEIGHT, sizes)
    for feature in log.history:
        values = events[feature.name].cast(pl.Float64).to_numpy()
        weight = _WEIGHTS.get(feature.measure, _OTHER_WEIGHT)
        if feature.measure == Measure.EVENTS and feature.window == log.windows[-1]:
            weight = _WEIGHTS[Measure.DISTINCT]  # no burst speaks for the longest window
        yield _Signal(feature.column, feature, weight, -values if feature.measure == Measure.GAP else values)


def _tail(signal: _Signal) -> np.ndarray:
    """Two lines: some of the values, rising, and the surprise of each."""
    values = signal.values
    if signal.feature and signal.feature.measure in (Measure.EVENTS, Measure.DISTINCT):
        values = np.floor(_HEADROOM * values)
    points, copies = np.unique(values[np.isfinite(values)], return_counts=True)
    if not len(points):
        return np.zeros((2, 1))
    heights = -np.log(copies[::-1].cumsum()[::-1] / copies.sum())
    moves = np.diff(heights // _GRAIN) > 0
    kept = np.append(True, moves) | np.append(moves, True)
    return np.array([points[kept], heights[kept]])
