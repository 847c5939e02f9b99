"""Vectors and encoded text, which are scored by their distance from the nearest training rows."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.forest import fingerprints
from starlace.anomalies.offsets import squared_offsets
from starlace.anomalies.peers import Peers, bounded, learn_peers
from starlace.anomalies.trees import FEWEST_ROWS
from starlace.anomalies.variables import Variable
from starlace.tables.kinds import Kind

_FEWEST_POSITIONS = 128
_MOST_CENTRES = 1600
_LEAST_LENGTH_SPREAD = 0.02  # of the logarithm
_LENGTH_DEVIATIONS = 10  # a length this many median deviations from the usual doubles the squared distance
_LARGEST = 1e150  # keeps squares finite
_SPREAD_RATIO = 4
_MISSING_DISTANCE = 4  # where no vector was missing in training; the usual distance from the origin is 1


class Embedding(NamedTuple):
    origin: np.ndarray
    scale: np.ndarray  # the usual distance from the origin, and then the distance that a missing vector gets
    lengths: np.ndarray  # the median logarithm of a length, and the median deviation from it
    peers: Peers


def learn_embeddings(vectors: np.ndarray, halves: np.ndarray) -> list[Embedding]:
    """One for each half, whose rows are given as a mask. `vectors` come shuffled."""
    present = ~np.isnan(vectors).any(axis=1)
    missing = _MISSING_DISTANCE * (present.sum() >= len(vectors) - 1)
    vectors, halves = vectors[present], halves[:, present]
    if len(vectors) < FEWEST_ROWS:  # their mean would give them away
        vectors, halves = np.zeros((1, vectors.shape[1])), np.ones((len(halves), 1), bool)
    some, logs = _directions(vectors[:1024])
    lengths = np.array(
        [np.median(logs), max(np.median(np.abs(logs - np.median(logs))), _LEAST_LENGTH_SPREAD)]
    )
    origin = _trimmed_mean(some)
    unit = float(np.median(np.abs(some - origin).mean(axis=1)) * np.sqrt(len(origin))) or 1.0
    peers = learn_peers(
        lambda _, rows: _points(_directions(vectors[rows])[0], origin, unit),
        fingerprints(vectors),
        halves,
        _MOST_CENTRES,
    )
    return [Embedding(origin, np.array([unit, missing]), lengths, own) for own in peers]


def embedding_offsets(embedding: Embedding, vectors: np.ndarray) -> np.ndarray:
    """[row, position]: the terms of each row's squared distance."""
    origin, (unit, missing), (usual, spread), peers = embedding
    directions, logs = _directions(vectors)
    offsets = squared_offsets(peers, _points(directions, origin, unit), fingerprints(vectors))
    offsets *= 1 + np.square((logs[:, None] - usual) / (_LENGTH_DEVIATIONS * spread))
    offsets[np.isnan(vectors).any(axis=1)] = missing**2 / len(origin)
    return offsets


def with_spread_embedding(variables: list[Variable], values: np.ndarray) -> list[Variable]:
    """Mark an embedding that came as plain columns: very many numbers on one scale, without gaps or ties."""
    numbers = np.flatnonzero([v.kind == Kind.NUMBER and v.item is None for v in variables])
    if len(numbers) < _FEWEST_POSITIONS or len(values) < 20:
        return variables
    ordered = np.sort(values[:, numbers], axis=0)
    fine = ((ordered[1:] > ordered[:-1]).mean(axis=0) > 0.8) & ~np.isnan(ordered[-1])
    spreads = ordered[-len(values) // 10] / 2 - ordered[len(values) // 10] / 2
    usual = np.median(spreads)
    places = numbers[fine & (spreads / _SPREAD_RATIO < usual) & (spreads > usual / _SPREAD_RATIO)].tolist()
    if len(places) < max(_FEWEST_POSITIONS, 0.8 * len(numbers)):
        return variables
    name, chosen = f"{variables[places[0]].column}..{variables[places[-1]].column}", set(places)
    return [v._replace(embedding=name) if place in chosen else v for place, v in enumerate(variables)]


def _points(vectors: np.ndarray, origin: np.ndarray, unit: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return bounded(np.nan_to_num((vectors - origin) / unit))


def _directions(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors, and the logarithms of their lengths. A few numbers, such as coordinates, stay whole."""
    if vectors.shape[1] < _FEWEST_POSITIONS:
        return vectors, np.zeros(len(vectors))
    vectors = np.clip(vectors, -_LARGEST, _LARGEST)
    lengths = np.maximum(np.linalg.norm(vectors, axis=1), 1 / _LARGEST)
    return vectors / lengths[:, None], np.log(lengths)


def _trimmed_mean(vectors: np.ndarray) -> np.ndarray:
    cut = len(vectors) // 10
    return np.sort(vectors, axis=0)[cut : len(vectors) - cut].mean(axis=0)
