"""Stands in for a nearest-neighbour search over the training rows, and holds none of them.

Rows are kept as centres, each the mean of three, and as the axes along which they usually differ.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from starlace.anomalies.trees import FEWEST_ROWS
from starlace.kernels.pool import single_blas

CROWD = 5  # so many copies of a row are no longer one row, and have a centre to themselves
NEAREST = 2  # centres
_LEFT_OUT = 0.1  # the share of rows, the loneliest, that join no centre and shape no axis
_MOST_AXES = 48
_ROWS_AN_AXIS = 6  # with fewer, the axes and centres together would come near to spanning the rows
_RIDGE = 0.1  # of the mean variance; a direction with much less than this is not damped
_FLOOR = 1e-3  # of the whole variance, so that rows which lie on a centre are ranked by their other distances
_FARTHEST = 1e15  # keeps squares finite in float32
_NO_OWNER = 256


class Peers(NamedTuple):
    means: np.ndarray  # float32 [centre, feature]
    owners: np.ndarray  # uint16 [centre, member]: the `tags` of its rows, which pass over it
    middle: np.ndarray  # float32: the mean of the rows
    axes: np.ndarray  # float32 [axis, feature]: at right angles, and as long as the root of their damping
    floor: np.ndarray  # one float32, which is added to each squared distance


def learn_peers(
    points: Callable[[int, np.ndarray], np.ndarray], prints: np.ndarray, halves: np.ndarray, most: int
) -> list[Peers]:
    """Peers for each half: centres of all rows, and the middle and axes of its own.

    Args:
        points: Gives some rows as float32, in a half's units.
        prints: Each row's fingerprint.
        halves: A mask of each half's rows.
        most: The most centres.
    """
    distinct, firsts, which, copies = np.unique(
        prints, return_index=True, return_inverse=True, return_counts=True
    )
    taken = np.argsort(distinct / copies, kind="stable")[: FEWEST_ROWS * most]  # at random, by their copies
    views = [points(half, firsts[taken]) for half in range(len(halves))]
    crowds, single = np.flatnonzero(copies[taken] >= CROWD), np.flatnonzero(copies[taken] < CROWD)
    groups = single[_groups(views[0][single])]
    owners = tags(distinct[taken][groups])
    if not len(groups) + len(crowds):
        groups, owners = single[None], np.full((1, FEWEST_ROWS), _NO_OWNER)
    owners = np.vstack([owners, np.full((NEAREST * len(crowds), FEWEST_ROWS), _NO_OWNER)]).astype(np.uint16)
    kept, peers = np.append(groups, crowds), []
    for view, own in zip(views, halves, strict=True):
        weights = np.bincount(which[own], minlength=len(distinct))[taken][kept]
        middle, axes, variance = _axes(view[kept[weights > 0]], weights[weights > 0])
        means = np.vstack([view[groups].mean(axis=1), view[crowds].repeat(NEAREST, axis=0)])
        floor = np.array([_FLOOR * variance], np.float32)
        peers.append(Peers(bounded(means), owners, bounded(middle), bounded(axes), floor))
    return peers


def tags(prints: np.ndarray) -> np.ndarray:
    """So few bits of each fingerprint that one in 256 other rows has the same."""
    return (prints % np.uint64(_NO_OWNER)).astype(np.uint16)


def bounded(values: np.ndarray) -> np.ndarray:
    """As float32, row after row, so that a row's sums round alike alone and in a batch."""
    return np.clip(values, -_FARTHEST, _FARTHEST).astype(np.float32, order="C")


def _groups(points: np.ndarray) -> np.ndarray:
    """[group, member]: from the densest places outward, each free row with the nearest others that are."""
    if len(points) < FEWEST_ROWS:
        return np.empty((0, FEWEST_ROWS), np.intp)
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


def _axes(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The weighted mean, the principal axes, and the whole variance."""
    width = points.shape[1]
    if weights.sum() < FEWEST_ROWS:  # their mean would give them away
        return np.zeros(width), np.empty((0, width)), 1.0
    middle = np.average(points, axis=0, weights=weights)
    rows = (points - middle) * np.sqrt(weights / weights.sum())[:, None]
    variance, count = float(np.square(rows).sum()) or 1.0, min(_MOST_AXES, weights.sum() // _ROWS_AN_AXIS)
    with single_blas():
        basis = np.random.default_rng(0).normal(size=(width, count + 8))
        for _ in range(3):  # power iteration: a whole decomposition of wide vectors takes seconds
            basis = np.linalg.qr(rows.T @ (rows @ basis)).Q
        _, sizes, turn = np.linalg.svd(rows @ basis, full_matrices=False)
        axes = turn[:count] @ basis.T
    damping = 1 - 1 / np.sqrt(1 + sizes[:count] ** 2 / (_RIDGE * variance / width))
    return middle, axes * np.sqrt(damping)[:, None], variance


def _squared_distances(points: np.ndarray) -> np.ndarray:
    with single_blas():
        distances = points @ points.T
    norms = distances.diagonal().copy()
    distances *= -2
    distances += norms
    distances += norms[:, None]
    return np.maximum(distances, 0, out=distances)
