"""A row's distance from its nearest centres, and from the flat that they span.

The flat fills in between the centres, so a row that only differs as its neighbours do lies close to it.
"""

import numpy as np

from starlace.anomalies.centres import NEAREST, Centres
from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import single_blas

_SPANNING = 12  # centres
_RIDGE, _LEAST_RIDGE, _FAR_RIDGE = (
    0.4,
    0.1,
    1e-3,
)  # of a centre's slack, the mean one, and its squared distance
_ROUNDING = 1e-5  # of the matrix product, at most, as a share of the squared lengths
_TINY = 1e-12


def squared_offsets(centres: Centres, points: np.ndarray, share: float) -> np.ndarray:
    """[row, feature]: the terms of each row's squared distance, of which the flat has that `share`.

    The matrix product only makes a shortlist, so its rounding, which depends on the batch, reaches no score.
    """
    means, slack = centres
    if means.shape != (len(slack), points.shape[1]) or not len(slack):  # the kernel checks no bounds
        raise ValueError("The centres do not fit the rows.")
    with single_blas():
        rough = points @ means.T
    np.subtract((np.square(means).sum(axis=1) + slack) / 2, rough, out=rough)
    ridges = _RIDGE * slack.astype(float) + _LEAST_RIDGE * slack.mean() + _TINY
    out = np.empty_like(points, order="C")
    _fill(
        np.ascontiguousarray(points),
        np.require(means, requirements="W"),
        slack.astype(float),
        ridges,
        rough,
        float(share),
        out,
    )
    return out


@kernel(reorder=True)
def _fill(
    points: np.ndarray,
    means: np.ndarray,
    slack: np.ndarray,
    ridges: np.ndarray,
    rough: np.ndarray,
    share: float,
    out: np.ndarray,
) -> None:
    count, width = min(_SPANNING if share else NEAREST, len(means)), points.shape[1]
    few = min(NEAREST, count)
    nearest, distances = np.zeros(count, np.int64), np.empty(count)
    gaps, system = np.empty((count, width), np.float32), np.empty((count, count + 1))
    for row in range(len(points)):
        point, terms = points[row], out[row]
        _find(point, means, slack, rough[row], nearest, distances)
        for one in range(count):
            for feature in range(width):
                gaps[one, feature] = means[nearest[one], feature] - point[feature]
            for other in range(one + 1):
                system[other, one] = _dot(gaps, one, other)
            system[one, one] += ridges[nearest[one]] + _FAR_RIDGE * distances[one]
            system[one, count] = 1
        flat = 1 / _solve(system)
        terms[:] = 0
        for one in range(count):
            weight = np.float32(flat * system[one, count])
            for feature in range(width):
                terms[feature] += weight * gaps[one, feature]
        total, wanted = 0.0, share * flat
        for feature in range(width):
            terms[feature] = share * terms[feature] ** 2 + _TINY
        for one in range(few):
            wanted += (1 - share) / few * distances[one]
            for feature in range(width):
                terms[feature] += (1 - share) / few * gaps[one, feature] ** 2
        for feature in range(width):
            total += terms[feature]
        for feature in range(width):  # the slack is shared out among the features
            terms[feature] *= wanted / total


@step(reorder=True)
def _find(
    point: np.ndarray,
    means: np.ndarray,
    slack: np.ndarray,
    rough: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Fill in the nearest centres and their squared distances. Of equally near ones, the first wins."""
    distances[:] = np.inf
    for centre in range(len(means)):
        if rough[centre] < distances[-1]:
            _insert(nearest, distances, centre, rough[centre])
    length = np.float32(0)
    for feature in range(len(point)):
        length += point[feature] ** 2
    limit = distances[-1] + _ROUNDING * (length + abs(distances[-1]))
    distances[:] = np.inf
    for centre in range(len(means)):
        if rough[centre] <= limit:
            square = np.float32(0)
            for feature in range(len(point)):
                square += (means[centre, feature] - point[feature]) ** 2
            if square + slack[centre] < distances[-1]:
                _insert(nearest, distances, centre, square + slack[centre])


@step
def _insert(nearest: np.ndarray, distances: np.ndarray, centre: int, distance: float) -> None:
    place = len(nearest) - 1
    while place and distances[place - 1] > distance:
        nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
        place -= 1
    nearest[place], distances[place] = centre, distance


@step(reorder=True)
def _dot(gaps: np.ndarray, one: int, other: int) -> np.float32:
    total = np.float32(0)
    for feature in range(gaps.shape[1]):
        total += gaps[one, feature] * gaps[other, feature]
    return total


@step
def _solve(system: np.ndarray) -> float:
    """Solve a positive definite system, given as its upper triangle, into its last column; return the sum."""
    count, total = len(system), 0.0
    for pivot in range(count):
        for one in range(pivot + 1, count):
            factor = system[pivot, one] / system[pivot, pivot]
            for other in range(one, count + 1):
                system[one, other] -= factor * system[pivot, other]
    for one in range(count - 1, -1, -1):
        for other in range(one + 1, count):
            system[one, count] -= system[one, other] * system[other, count]
        system[one, count] /= system[one, one]
        total += system[one, count]
    return total
