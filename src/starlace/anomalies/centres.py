"""Stands in for a nearest-neighbour search over the training rows, with the means of three rows each."""

from typing import NamedTuple

import numpy as np

from starlace.anomalies.trees import FEWEST_ROWS
from starlace.kernels.pool import single_blas

CROWD = 5  # so many copies of a row are no longer one row, and have a centre to themselves
_LEFT_OUT = 0.05  # the share of rows, the loneliest, that join no centre
NEAREST = 2  # centres
_FARTHEST = 1e15  # keeps squares finite in float32


class Centres(NamedTuple):
    means: np.ndarray  # float32 [centre, feature]
    slack: np.ndarray  # float32: what a centre adds to a squared distance, for being loose


def learn_centres(points: np.ndarray, prints: np.ndarray, most: int, slack: float) -> Centres:
    """Group float32 rows, which come shuffled, from the densest places outward. No row is in two groups.

    `slack` is the share of a group's variance that adds to the squared distance from its centre.
    """
    _, firsts, copies = np.unique(prints, return_index=True, return_counts=True)
    taken = np.argsort(firsts)[: FEWEST_ROWS * most]
    firsts, copies = firsts[taken], copies[taken]
    crowds, points = points[firsts[copies >= CROWD]], points[firsts[copies < CROWD]]
    groups = points[_groups(points)] if len(points) >= FEWEST_ROWS else np.empty((0, 1, points.shape[1]))
    if not len(groups) + len(crowds):
        groups = points[None]
    means = np.vstack([groups.mean(axis=1), crowds.repeat(NEAREST, axis=0)]).astype(np.float32)
    spread = np.append(groups.var(axis=1).sum(axis=1), np.zeros(NEAREST * len(crowds)))
    return Centres(means, (slack * spread).astype(np.float32))


def bounded(values: np.ndarray) -> np.ndarray:
    """As float32, row after row, so that a row's sums round alike alone and in a batch."""
    return np.clip(values, -_FARTHEST, _FARTHEST).astype(np.float32, order="C")


def _groups(points: np.ndarray) -> np.ndarray:
    """[group, member]: each row in turn that is still free, with the nearest others that are."""
    distances = _squared_distances(points)
    reach = np.partition(distances, FEWEST_ROWS - 1, axis=1)[:, FEWEST_ROWS - 1]
    barred = np.zeros(len(points), np.float32)
    groups: list[np.ndarray] = []
    wanted = max(1, int((1 - _LEFT_OUT) * len(points)) // FEWEST_ROWS)
    for row in np.argsort(reach, kind="stable").tolist():
        if len(groups) < wanted and not barred[row]:
            groups.append(np.argpartition(distances[row] + barred, FEWEST_ROWS - 1)[:FEWEST_ROWS].copy())
            barred[groups[-1]] = np.inf
    return np.array(groups)


def _squared_distances(points: np.ndarray) -> np.ndarray:
    with single_blas():
        distances = points @ points.T
    norms = distances.diagonal().copy()
    distances *= -2
    distances += norms
    distances += norms[:, None]
    return np.maximum(distances, 0, out=distances)
