"""Turns values into scores. Here a higher score is more anomalous.

The training rows are dealt into two halves, and a `Half` learns from each and scores the other's rows. The
halves share their centres, and a row passes over its own. So no row is scored by what was learnt from it.

A fresh row gets the mean of both halves' distances. One half alone may be the stricter, and would flag more
fresh rows than the two together flag of the training rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from starlace.anomalies.dates import timeless
from starlace.anomalies.embeddings import Embedding, embedding_offsets
from starlace.anomalies.features.invariants import surprises
from starlace.anomalies.features.scaling import Scaling, by_variable, departures, features, peer_features
from starlace.anomalies.forest import Forest, feature_weights, fingerprints, forest_scores
from starlace.anomalies.gauges import Gauges, combined, shares
from starlace.anomalies.offsets import squared_offsets
from starlace.anomalies.peers import Peers
from starlace.anomalies.variables import Rows, Variable, embedded, plain
from starlace.kernels.pool import run_chunks

_CHUNK_CELLS = 1 << 17
_MOST_CHUNK_ROWS = 4096


class Half(NamedTuple):
    """What measures the parts of a score: the forest, the peers, the departures, and each embedding."""

    scaling: Scaling
    forest: Forest
    peers: Peers | None
    departures: bool
    embeddings: list[Embedding]


class Members(NamedTuple):
    """The rows of a half, by so few bits of their fingerprints that many other rows match too."""

    prints: np.ndarray  # sorted, with a last one above all others
    shift: np.ndarray  # one uint64

    def hold(self, prints: np.ndarray) -> np.ndarray:
        short = prints >> self.shift
        return self.prints[np.searchsorted(self.prints, short)] == short


@dataclass(frozen=True)
class Scorer:
    variables: list[Variable]
    halves: list[Half]  # a file of format 1 has one
    members: list[Members]  # of each half whose rows are told apart from fresh ones
    gauges: Gauges
    surprise: float  # what a value adds that breaks an invariant
    common: np.ndarray  # the fingerprints of rows with so many copies that they score 0

    def scores(self, values: np.ndarray) -> np.ndarray:
        parts, broken, prints = self.parts(values)
        return np.where(
            np.isin(prints, self.common), 0, combined(self.gauges, parts) + self.surprise * broken
        )

    def scores_of(self, rows: Rows, threads: int | None, chosen: np.ndarray | None = None) -> np.ndarray:
        """The scores of all rows, or of the chosen ones."""

        def score(start: int, stop: int) -> np.ndarray:
            return self.scores(rows.values(slice(start, stop) if chosen is None else chosen[start:stop]))

        total = rows.size if chosen is None else len(chosen)
        return np.concatenate([np.empty(0), *run_chunks(score, total, self.chunk, threads, "Scoring rows")])

    @property
    def chunk(self) -> int:
        """How many rows to take at once."""
        return min(
            _MOST_CHUNK_ROWS, max(16, _CHUNK_CELLS // max(self.halves[0].scaling.width, len(self.variables)))
        )

    def parts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distances, as [row, part]; each row's surprises; and its fingerprint."""
        parts, broken = np.zeros((len(values), len(self.gauges.weights))), np.zeros(len(values))
        values = timeless(self.variables, values)
        prints = fingerprints(values)
        for half, rows, share in self._dealt(prints):
            own = values[rows]
            table = own[:, self._plain]
            views = features(half.scaling, table)
            parts[rows, 0] += share * forest_scores(half.forest, views, prints[rows])
            for part, offsets in enumerate(self._offsets(half, own, views), 1):
                parts[rows, part] += share * np.sqrt(offsets.sum(axis=1))
            # Columns often go missing together, so only the worst surprise counts. Format 1 added them up.
            join = np.maximum if len(self.halves) > 1 else np.add
            found = surprises(half.scaling.invariants, table)
            broken[rows] += share * join.reduce(found, 1, np.float64, initial=0)
        return parts, broken, prints

    def weights(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each variable's part in each row's score, and each embedding's distance over the usual one."""
        parts = self.parts(values)[0]
        due, ratios = shares(self.gauges, parts), parts / self.gauges.usual
        ratios = ratios[:, parts.shape[1] - len(self._embedded) :]
        ratios[np.isnan(values[:, [places[0] for places in self._embedded.values()]])] = np.nan
        weights, values = np.zeros(values.shape), timeless(self.variables, values)
        prints = fingerprints(values)
        for half, rows, share in self._dealt(prints):
            own = values[rows]
            table = own[:, self._plain]
            views = features(half.scaling, table)
            spread = [feature_weights(half.forest, views, prints[rows]), *self._offsets(half, own, views)]
            spread = [
                part * (due[rows, place] / np.maximum(part.sum(axis=1), 1e-30))[:, None]
                for place, part in enumerate(spread)
            ]
            first = len(spread) - len(half.embeddings)
            broken = self.surprise * surprises(half.scaling.invariants, table)
            own[:, self._plain] = by_variable(half.scaling, np.sum(spread[:first], axis=0)) + broken
            for places, part in zip(self._embedded.values(), spread[first:], strict=True):
                own[:, places] = part
            weights[rows] += share[:, None] * own
        return weights, ratios

    def distances(self, values: np.ndarray) -> np.ndarray:
        """Like the scores, but in proportion to the distances, so that a gap between rows stays as wide."""
        parts, broken, _ = self.parts(values)
        return (parts / self.gauges.outer).max(axis=1) + broken

    @cached_property
    def _embedded(self) -> dict[str, np.ndarray]:
        return embedded(self.variables)

    @cached_property
    def _plain(self) -> np.ndarray | slice:
        return plain(self.variables) if self._embedded else slice(None)

    def _dealt(self, prints: np.ndarray) -> list[tuple[Half, np.ndarray, np.ndarray]]:
        """Each half that has rows to score, those rows, and its share in their scores."""
        first = np.full(len(prints), 1 / max(len(self.members), 1))
        for half, own in reversed(list(enumerate(self.members))):
            first[own.hold(prints)] = half
        dealt = zip(self.halves, (first, 1 - first), strict=False)
        return [(half, np.flatnonzero(share), share[share > 0]) for half, share in dealt if share.any()]

    def _offsets(self, half: Half, values: np.ndarray, views: np.ndarray) -> list[np.ndarray]:
        offsets = []
        if half.peers:
            prints = fingerprints(np.ascontiguousarray(values[:, self._plain]))
            offsets.append(squared_offsets(half.peers, peer_features(half.scaling, views), prints))
        offsets += [departures(half.scaling, views)] if half.departures else []
        for embedding, places in zip(half.embeddings, self._embedded.values(), strict=True):
            offsets.append(embedding_offsets(embedding, values.take(places, axis=1)))
        return offsets
