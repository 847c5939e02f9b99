"""Three views of a row through its links, of which the labels later pick the useful ones.

- surroundings: own values, the linked rows' means and the degree, for links that join unlike rows too.
- smoothed: values averaged by personalised PageRank, for links that join rows of one class.
- position: random vectors averaged along links, which mark communities whatever the values are.

The direction of links, their repeats and loops are ignored.
"""

import numpy as np
from scipy import sparse

from starlace import progress
from starlace.kernels.jit import kernel
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd import prefetch_row
from starlace.labeling.views import Projected
from starlace.storage.arrays import aligned_empty

LINK_VIEWS = ("surroundings", "smoothed", "position")
_LINK_WIDTH = 32
_SMOOTHING_STEPS, _SMOOTHING_RESTART = 8, 0.1
_POSITION_STEPS = 6
_DEGREE_WEIGHT = 0.4
_AHEAD = 16  # links between a prefetch and its use
_CHUNK = 4096


def link_views(
    vectors: np.ndarray, links: np.ndarray, seed: int, threads: int | None
) -> dict[str, np.ndarray]:
    count = len(vectors)
    starts, others = _adjacency(links, count)

    def averaged(values: np.ndarray, own_weight: float = 1.0) -> np.ndarray:
        means = aligned_empty(values.shape, np.float32)

        def work(start: int, stop: int) -> None:
            _average(starts, others, values, own_weight, start, stop, means)

        run_chunks(work, count, _CHUNK, threads)
        advance(1)
        return means

    def normalised(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        view = Projected.fit(values, _LINK_WIDTH, seed)
        points = aligned_empty((count, view.axes.shape[1]), dtype)
        run_chunks(
            lambda start, stop: np.copyto(points[start:stop], view[start:stop]), count, _CHUNK, threads
        )
        return points

    def surroundings(own: np.ndarray) -> np.ndarray:
        degrees = normalised(np.log1p(np.diff(starts))[:, None])
        return np.hstack([own, normalised(averaged(own, own_weight=0.0)), _DEGREE_WEIGHT * degrees])

    def smoothed(own: np.ndarray) -> np.ndarray:
        values = own
        for _ in range(_SMOOTHING_STEPS):
            values = averaged(values)
            values *= 1 - _SMOOTHING_RESTART
            values += _SMOOTHING_RESTART * own
        return values

    def position() -> np.ndarray:
        values = np.random.default_rng(seed).standard_normal((count, _LINK_WIDTH), np.float32)
        for _ in range(_POSITION_STEPS):
            values = averaged(values)
        values -= values.mean(axis=0)
        return values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-30)

    with progress.task("Reading the links", 1 + _SMOOTHING_STEPS + _POSITION_STEPS) as advance:
        own = normalised(vectors)
        return {
            "surroundings": normalised(surroundings(own), np.float16),
            "smoothed": normalised(smoothed(own), np.float16),
            "position": normalised(position(), np.float16),
        }


def _adjacency(links: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's list starts, and all the lists of linked rows."""
    one_way = sparse.csr_array((links[0] != links[1], tuple(links)), shape=(count, count))
    both = one_way + one_way.T  # the sum drops the loops, which are False
    return both.indptr.astype(np.int64), both.indices.astype(np.int32, copy=False)


@kernel
def _average(
    starts: np.ndarray,
    others: np.ndarray,
    values: np.ndarray,
    own_weight: float,
    first: int,
    last: int,
    means: np.ndarray,
) -> None:
    for row in range(first, last):
        for column in range(values.shape[1]):
            means[row, column] = own_weight * values[row, column]
        for link in range(starts[row], starts[row + 1]):
            prefetch_row(values, others[min(link + _AHEAD, len(others) - 1)])
            other = others[link]
            for column in range(values.shape[1]):
                means[row, column] += values[other, column]
        share = np.float32(1 / max(own_weight + starts[row + 1] - starts[row], 1))
        for column in range(values.shape[1]):
            means[row, column] *= share
