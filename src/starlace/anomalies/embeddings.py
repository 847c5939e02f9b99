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
_CENTRED = 0.3  # the length of the mean direction
_LENGTH_DEVIATIONS = 10  # a length this many median deviations from the usual doubles the squared distance
_LARGEST = 1e150  # keeps squares finite
_SPREAD_RATIO = 4
_MISSING_DISTANCE = 4  # where no vector was missing in training; the usual distance from the origin is 1


class Embedding(NamedTuple):
    origin: np.ndarray
    scale: np.ndarray  # the usual distance from the origin, and then the distance that a missing vector gets
    lengths: np.ndarray  # the logarithms' median and median deviation; empty where vectors count whole
    peers: Peers


def learn_embeddings(vectors: np.ndarray, halves: np.ndarray) -> list[Embedding]:
    """One for each half, whose rows are given as a mask. `vectors` come shuffled."""
    present = ~np.isnan(vectors).any(axis=1)
    missing = _MISSING_DISTANCE * (present.sum() >= len(vectors) - 1)
    vectors, halves = vectors[present], halves[:, present]
    if len(vectors) < FEWEST_ROWS:  # their mean would give them away
        vectors, halves = np.zeros((1, vectors.shape[1])), np.ones((len(halves), 1), bool)
    lengths = _lengths(vectors[:1024])
    some = _directions(vectors[:1024], lengths)[0]
    origin = _trimmed_mean(some)
    unit = float(np.median(np.abs(some - origin).mean(axis=1)) * np.sqrt(len(origin))) or 1.0
    peers = learn_peers(
        lambda _, rows: _points(_directions(vectors[rows], lengths)[0], origin, unit),
        fingerprints(vectors),
        halves,
        _MOST_CENTRES,
    )
    return [Embedding(origin, np.array([unit, missing]), lengths, own) for own in peers]


def embedding_offsets(embedding: Embedding, vectors: np.ndarray) -> np.ndarray:
    """[row, position]: the terms of each row's squared distance."""
    origin, (unit, missing), lengths, peers = embedding
    directions, deviations = _directions(vectors, lengths)
    offsets = squared_offsets(peers, _points(directions, origin, unit), fingerprints(vectors))
    offsets *= 1 + np.square(deviations[:, None] / _LENGTH_DEVIATIONS)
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


def _lengths(vectors: np.ndarray) -> np.ndarray:
    """Direction says little of a few numbers, such as coordinates, or of numbers that scatter around zero."""
    directions, logs = _directions(vectors, np.array([0, 1]))
    spread = np.median(np.abs(logs - np.median(logs)))
    scattered = np.linalg.norm(directions.mean(axis=0)) < _CENTRED and spread > _LEAST_LENGTH_SPREAD / 10
    if vectors.shape[1] < _FEWEST_POSITIONS or scattered:
        return np.empty(0)
    return np.array([np.median(logs), max(spread, _LEAST_LENGTH_SPREAD)])


def _directions(vectors: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors, and by how many deviations their lengths are unusual."""
    if not lengths.size:
        return vectors, np.zeros(len(vectors))
    vectors = np.clip(vectors, -_LARGEST, _LARGEST)
    norms = np.maximum(np.linalg.norm(vectors, axis=1), 1 / _LARGEST)
    return vectors / norms[:, None], (np.log(norms) - lengths[0]) / lengths[1]


def _trimmed_mean(vectors: np.ndarray) -> np.ndarray:
    cut = len(vectors) // 10
    return np.sort(vectors, axis=0)[cut : len(vectors) - cut].mean(axis=0)
