"""Ways to see a row as a short vector: by its own values, and through its links.

Every view is centred and scaled to a typical length of 1, so that one setting of an expert suits all tables.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from starlace import progress
from starlace.kernels.pool import run_chunks

LINK_VIEWS = ("surroundings", "smoothed", "position")
_OWN_WIDTH = 128
_LINK_WIDTH = 64
_SAMPLE = 5000  # rows that a projection is fitted to
_SMOOTHING_STEPS, _SMOOTHING_RESTART = 8, 0.1
_POSITION_STEPS = 6
_DEGREE_WEIGHT = 0.4
_FARTHEST = 1e4  # in typical lengths; keeps an outlier finite in float16
_CHUNK = 2**15


class Projected(NamedTuple):
    """Vectors that are centred, scaled and, if wide, reduced by PCA as they are read: `view[rows]`."""

    vectors: np.ndarray
    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, width: int = _OWN_WIDTH, seed: int = 0) -> Self:
        picks = np.random.default_rng(seed).choice(len(vectors), min(len(vectors), _SAMPLE), replace=False)
        sample = vectors[np.sort(picks)].astype(np.float64)
        # Pull the farthest rows in, so that an outlier sets neither the centre nor the scale.
        middle = np.median(sample, axis=0)
        lengths = np.linalg.norm(sample - middle, axis=1, keepdims=True)
        longest = 3 * np.quantile(lengths, 0.95) or np.inf
        sample = middle + (sample - middle) / np.maximum(lengths / longest, 1)
        centre = sample.mean(axis=0)
        sample -= centre
        axes = _principal_axes(sample, width, seed) if sample.shape[1] > width else np.eye(sample.shape[1])
        typical = np.sqrt(np.square(sample @ axes).sum() / len(sample))
        return cls(vectors, centre, axes / (typical or 1))

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:  # type: ignore[override]
        points = (self.vectors[rows] - self.centre) @ self.axes
        return np.clip(points, -_FARTHEST, _FARTHEST).astype(np.float32)


View = Projected | np.ndarray


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a.astype(np.float64), b.astype(np.float64)
    squared = a @ (-2 * b.T)
    squared += np.square(a).sum(axis=1)[:, None]
    squared += np.square(b).sum(axis=1)
    return np.maximum(squared, 0, out=squared)


def link_views(
    vectors: np.ndarray, links: np.ndarray, seed: int, threads: int | None
) -> dict[str, np.ndarray]:
    """Three views, of which the labels later pick the useful ones. Direction and repeats are ignored.

    - surroundings: own values, the linked rows' means and the degree, for links that join unlike rows too.
    - smoothed: values averaged by personalised PageRank, for links that join rows of one class.
    - position: random vectors averaged along links, which mark communities whatever the values are.
    """
    count = len(vectors)
    adjacency = _adjacency(links, count)
    degrees = np.diff(adjacency.indptr).astype(np.float32)[:, None]
    blocks = {start: adjacency[start : start + _CHUNK] for start in range(0, count, _CHUNK)}

    def summed(values: np.ndarray) -> np.ndarray:
        parts = run_chunks(lambda start, stop: blocks[start] @ values, count, _CHUNK, threads)
        advance(1)
        return np.concatenate(parts)

    def averaged(values: np.ndarray) -> np.ndarray:
        return (summed(values) + values) / (degrees + 1)

    def normalised(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        view = Projected.fit(values, _LINK_WIDTH, seed)
        return np.concatenate(run_chunks(lambda a, b: view[a:b].astype(dtype), count, _CHUNK // 8, threads))

    with progress.task("Reading the links", 1 + _SMOOTHING_STEPS + _POSITION_STEPS) as advance:
        own = normalised(vectors)
        means = normalised(summed(own) / np.maximum(degrees, 1))
        around = np.hstack([own, means, _DEGREE_WEIGHT * normalised(np.log1p(degrees))])
        views = {"surroundings": normalised(around, np.float16)}
        del means, around

        values = own
        for _ in range(_SMOOTHING_STEPS):
            values = _SMOOTHING_RESTART * own + (1 - _SMOOTHING_RESTART) * averaged(values)
        views["smoothed"] = normalised(values, np.float16)

        values = np.random.default_rng(seed).standard_normal((count, _LINK_WIDTH), np.float32)
        for _ in range(_POSITION_STEPS):
            values = averaged(values)
        values -= values.mean(axis=0)
        values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-30
        views["position"] = normalised(values, np.float16)
    return views


def _adjacency(links: np.ndarray, count: int) -> sparse.csr_array:
    links = links[:, links[0] != links[1]]
    one_way = sparse.csr_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    return (one_way + one_way.T).astype(np.float32)


def _principal_axes(sample: np.ndarray, width: int, seed: int) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(sample, width, n_iter=3, random_state=seed % 2**32)[2].T
