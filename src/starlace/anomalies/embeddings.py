"""Vectors and encoded text, which are scored by their distance from the nearest training rows."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.centres import Centres, bounded, learn_centres
from starlace.anomalies.forest import fingerprints
from starlace.anomalies.offsets import squared_offsets
from starlace.anomalies.trees import FEWEST_ROWS
from starlace.anomalies.variables import Variable
from starlace.tables.kinds import Kind

_FEWEST_POSITIONS = 128
_MOST_CENTRES, _SLACK = 1600, 0.75
_FLAT = 0.0  # among vectors, a flat hides a cluster of strays as often as it shows a lone one
_SPREAD_RATIO = 4
_MISSING_DISTANCE = 4  # where no vector was missing in training; the usual distance from the origin is 1


class Embedding(NamedTuple):
    origin: np.ndarray
    scale: np.ndarray  # the usual distance from the origin, and then the distance that a missing vector gets
    means: np.ndarray
    slack: np.ndarray


def learn_embedding(vectors: np.ndarray) -> Embedding:
    """`vectors` come shuffled."""
    present = vectors[~np.isnan(vectors).any(axis=1)]
    missing = _MISSING_DISTANCE * (len(present) >= len(vectors) - 1)
    if len(present) < FEWEST_ROWS:  # their mean would give them away
        present = np.zeros((1, vectors.shape[1]))
    origin = _trimmed_mean(present[:1024])
    unit = float(np.median(np.abs(present - origin).mean(axis=1)) * np.sqrt(len(origin))) or 1.0
    centres = learn_centres(bounded((present - origin) / unit), fingerprints(present), _MOST_CENTRES, _SLACK)
    return Embedding(origin, np.array([unit, missing]), *centres)


def embedding_offsets(embedding: Embedding, vectors: np.ndarray) -> np.ndarray:
    """[row, position]: the terms of each row's squared distance."""
    origin, (unit, missing), *centres = embedding
    with np.errstate(over="ignore"):
        offsets = squared_offsets(Centres(*centres), bounded(np.nan_to_num((vectors - origin) / unit)), _FLAT)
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


def _trimmed_mean(vectors: np.ndarray) -> np.ndarray:
    cut = len(vectors) // 10
    return np.sort(vectors, axis=0)[cut : len(vectors) - cut].mean(axis=0)
