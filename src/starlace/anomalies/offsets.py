"""How far a row lies from its peers: the geometric mean of three distances.

One is from the nearest centre. The others are from the mean of the nearest two and from the middle of all
rows, with the usual axes damped, so that a row which differs only as others do lies close.
"""

import numpy as np

from starlace.anomalies.peers import NEAREST, Peers, tags
from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import single_blas

_ROUNDING = 1e-5  # of the matrix product, at most, as a share of the squared lengths
_TINY = 1e-12


def squared_offsets(peers: Peers, points: np.ndarray, prints: np.ndarray) -> np.ndarray:
    """[row, feature]: the terms of each row's squared distance. A training row passes over its own centre.

    The matrix product only makes a shortlist, so its rounding, which depends on the batch, reaches no score.
    """
    count, width = len(peers.means), points.shape[1]
    shapes = peers.means.shape, len(peers.owners), peers.middle.shape, peers.axes.shape[1:], peers.floor.shape
    if not count or shapes != ((count, width), count, (width,), (width,), (1,)):  # the kernel checks none
        raise ValueError("The centres do not fit the rows.")
    with single_blas():
        rough = points @ peers.means.T
    np.subtract(np.square(peers.means).sum(axis=1) / 2, rough, out=rough)
    out = np.empty_like(points, order="C")
    writable = Peers(
        *(np.require(array, requirements=["C", "W"]) for array in peers)
    )  # one compiled signature
    _fill(np.ascontiguousarray(points), tags(prints), writable, rough, out)
    return out


@kernel(reorder=True)
def _fill(points: np.ndarray, tags: np.ndarray, peers: Peers, rough: np.ndarray, out: np.ndarray) -> None:
    width = points.shape[1]
    nearest, distances = np.zeros(NEAREST, np.int64), np.empty(NEAREST)
    gaps = np.empty((3, width), np.float32)
    for row in range(len(points)):
        point, terms = points[row], out[row]
        _find(point, tags[row], peers, rough[row], nearest, distances)
        first, second = peers.means[nearest[0]], peers.means[nearest[1]]
        for feature in range(width):
            gaps[0, feature] = point[feature] - first[feature]
            gaps[1, feature] = point[feature] - (first[feature] + second[feature]) / 2
            gaps[2, feature] = point[feature] - peers.middle[feature]
        _damp(gaps[1], peers.axes)
        _damp(gaps[2], peers.axes)
        terms[:] = _TINY
        product = 1.0
        for gap in gaps:
            square = _dot(gap, gap) + peers.floor[0] + _TINY
            product *= square
            share = np.float32(1 / square)
            for feature in range(width):
                terms[feature] += share * gap[feature] ** 2
        factor = np.cbrt(product) / terms.sum()
        for feature in range(width):
            terms[feature] *= factor


@step(reorder=True)
def _find(
    point: np.ndarray, tag: int, peers: Peers, rough: np.ndarray, nearest: np.ndarray, distances: np.ndarray
) -> None:
    """Fill in the nearest centres that are not the row's own. Of equally near ones, the first wins."""
    means, owners = peers.means, peers.owners
    distances[:] = np.inf
    for centre in range(len(means)):
        if rough[centre] < distances[-1] and not _owns(tag, owners, centre):
            _insert(nearest, distances, centre, rough[centre])
    limit = distances[-1] + _ROUNDING * (_dot(point, point) + abs(distances[-1]))
    distances[:], nearest[:] = np.inf, 0
    for centre in range(len(means)):
        if rough[centre] <= limit and not _owns(tag, owners, centre):
            square = np.float32(0)
            for feature in range(len(point)):
                square += (means[centre, feature] - point[feature]) ** 2
            if square < distances[-1]:
                _insert(nearest, distances, centre, square)
    if distances[-1] == np.inf:  # a tiny table has only one other centre, or none
        nearest[-1] = nearest[0]


@step
def _owns(tag: int, owners: np.ndarray, centre: int) -> bool:
    found = False
    for member in range(owners.shape[1]):
        found |= owners[centre, member] == tag
    return found


@step
def _insert(nearest: np.ndarray, distances: np.ndarray, centre: int, distance: np.float32) -> None:
    place = len(nearest) - 1
    while place and distances[place - 1] > distance:
        nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
        place -= 1
    nearest[place], distances[place] = centre, distance


@step(reorder=True)
def _damp(gap: np.ndarray, axes: np.ndarray) -> None:
    for axis in range(len(axes)):
        along = _dot(gap, axes[axis])
        for feature in range(len(gap)):
            gap[feature] -= along * axes[axis, feature]


@step(reorder=True)
def _dot(one: np.ndarray, other: np.ndarray) -> np.float32:
    total = np.float32(0)
    for feature in range(len(one)):
        total += one[feature] * other[feature]
    return total
