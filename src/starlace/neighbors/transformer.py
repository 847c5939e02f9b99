"""A scikit-learn transformer that can stand in for `KNeighborsTransformer`."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from starlace.errors import InputError
from starlace.kernels.pool import thread_count
from starlace.neighbors.index import Index
from starlace.neighbors.options import whole_number

_METRICS = {"euclidean": "l2", "minkowski": "l2", "l2": "l2", "cosine": "cosine"}


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns rows into a sparse graph of their nearest fitted rows.

    As in scikit-learn, a fitted row is its own neighbour, so `mode="distance"` stores `n_neighbors + 1`
    entries a row, and `n_jobs=None` means one thread and -1 all.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        metric: str = "euclidean",
        recall: float = 0.95,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.recall = recall
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.mode not in ("distance", "connectivity"):
            raise InputError(f"mode must be 'distance' or 'connectivity'; got {self.mode!r}.")
        if self.metric not in _METRICS:
            raise InputError(f"metric must be 'euclidean' or 'cosine'; got {self.metric!r}.")
        whole_number("n_neighbors", self.n_neighbors)
        rows = validate_data(self, X)
        self.index_ = Index.build(
            rows, _METRICS[self.metric], threads=self._threads(), seed=self.random_state or 0
        )
        self.n_samples_fit_ = self._n_features_out = len(rows)
        return self

    def transform(self, X: Any) -> csr_matrix:
        check_is_fitted(self)
        queries = validate_data(self, X, reset=False)
        k = self.n_neighbors + (self.mode == "distance")
        if k > self.n_samples_fit_:
            raise InputError(f"{k} neighbours a row are needed, but n_samples_fit = {self.n_samples_fit_}.")
        rows, distances = self.index_.search(queries, k, self.recall, threads=self._threads())
        values = distances.astype(np.float64) if self.mode == "distance" else np.ones(rows.shape)
        starts = np.arange(len(rows) + 1) * k
        return csr_matrix((values.ravel(), rows.ravel(), starts), (len(rows), self.n_samples_fit_))

    def _threads(self) -> int:
        jobs = 1 if self.n_jobs is None else self.n_jobs
        return max(thread_count(None) + 1 + jobs, 1) if jobs < 0 else jobs
