"""Views: ways to see a row as a short vector.

Every view is centred and scaled to a typical length of 1, so that one setting of an expert suits all tables.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

_OWN_WIDTH = 128
_SAMPLE = 5000  # rows that a projection is fitted to
_FARTHEST = 1e4  # in typical lengths; keeps an outlier finite in float16


class Projected(NamedTuple):
    """Vectors that are centred, scaled and, if wide, reduced by PCA as they are read: `view[rows]`.

    `axes` is a matrix, or one factor a dimension.
    """

    vectors: np.ndarray
    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, width: int = _OWN_WIDTH, seed: int = 0) -> Self:
        sample = tamed_sample(vectors, seed)
        centre = sample.mean(axis=0)
        sample -= centre
        axes = _principal_axes(sample, width, seed) if sample.shape[1] > width else np.eye(sample.shape[1])
        typical = np.sqrt(np.square(sample @ axes).sum() / len(sample))
        return cls(vectors, centre, axes / (typical or 1))

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:  # type: ignore[override]
        points = self.vectors[rows] - self.centre
        points = points @ self.axes if self.axes.ndim == 2 else points * self.axes.astype(points.dtype)
        return np.clip(points, -_FARTHEST, _FARTHEST, out=points).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Joined:
    """Two views side by side, so that rows are near only if they are near in both."""

    first: Projected
    second: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.hstack([self.first[rows], self.second[rows]]) * np.float32(0.5**0.5)


View = Projected | Joined | np.ndarray


def tamed_sample(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Random rows, with the farthest pulled in, so that an outlier sets neither a centre nor a scale."""
    picks = np.random.default_rng(seed).choice(len(vectors), min(len(vectors), _SAMPLE), replace=False)
    sample = vectors[np.sort(picks)].astype(np.float64)
    middle = np.median(sample, axis=0)
    lengths = np.linalg.norm(sample - middle, axis=1, keepdims=True)
    longest = 3 * np.quantile(lengths, 0.95) or np.inf
    return middle + (sample - middle) / np.maximum(lengths / longest, 1)


def gaussian(a: np.ndarray, b: np.ndarray, width: float) -> np.ndarray:
    """exp(-width × squared distance) between two sets of points, in float32 for speed."""
    a, b = a.astype(np.float32, copy=False), b.astype(np.float32, copy=False)
    exponents = a @ (2 * width * b.T)
    exponents -= width * np.einsum("ij,ij->i", a, a)[:, None]
    exponents -= width * np.einsum("ij,ij->i", b, b)
    return np.exp(np.clip(exponents, -40, 0, out=exponents), out=exponents)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a.astype(np.float64), b.astype(np.float64)
    squared = a @ (-2 * b.T)
    squared += np.square(a).sum(axis=1)[:, None]
    squared += np.square(b).sum(axis=1)
    return np.maximum(squared, 0, out=squared)


def _principal_axes(sample: np.ndarray, width: int, seed: int) -> np.ndarray:
    """By Halko's randomised SVD. scikit-learn has it, but takes half a second to import."""
    wide = len(sample) < sample.shape[1]
    matrix = sample.T if wide else sample
    basis = matrix @ np.random.RandomState(seed % 2**32).normal(size=(matrix.shape[1], width + 10))
    for _ in range(3):
        basis = matrix @ np.linalg.qr(matrix.T @ np.linalg.qr(basis).Q).Q
    basis = np.linalg.qr(basis).Q
    left, _, right = np.linalg.svd(basis.T @ matrix, full_matrices=False)
    axes = (basis @ left if wide else right.T)[:, :width]
    scores = sample @ axes  # signs are arbitrary, so make each axis's largest score positive
    return axes * np.where(scores.max(axis=0) >= -scores.min(axis=0), 1, -1)
