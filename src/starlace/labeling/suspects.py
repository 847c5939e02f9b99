"""Ranking the given labels by how strongly the other labels speak against them."""

from typing import NamedTuple

import numpy as np


class Suspects(NamedTuple):
    """Given labels that may be wrong, the likeliest first.

    Attributes:
        rows: Their row numbers.
        labels: The label that each was given.
        suggested: The likeliest other label of each.
        scores: From 0 to 1. Above 0.5, the other labels favour the suggested label over the given one.
    """

    rows: np.ndarray
    labels: np.ndarray
    suggested: np.ndarray
    scores: np.ndarray


def against(held_out: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's likeliest rival, and the rival's share of the two's held-out probability."""
    own = (np.arange(len(codes)), codes)
    given, held_out[own] = held_out[own].astype(np.float64), -1
    rival = held_out.max(axis=1)
    scores = rival / (rival + given + 1e-300)
    # Nothing can speak for the only label of a class, so that is not held against it.
    return held_out.argmax(axis=1), np.where(sizes[codes] > 1, scores, scores / 2)
