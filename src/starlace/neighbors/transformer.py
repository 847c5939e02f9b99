"""A scikit-learn transformer that can stand in for `KNeighborsTransformer`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from starlace.errors import InputError
from starlace.kernels.pool import thread_count
from starlace.neighbors.index import Index
from starlace.neighbors.options import whole_number
from starlace.neighbors.probes import without_self

_METRICS = {"euclidean": "l2", "minkowski": "l2", "l2": "l2", "cosine": "cosine"}


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns rows into a sparse graph of their nearest fitted rows.

    Args:
        mode: "distance" stores distances, and "connectivity" ones. As in scikit-learn, a fitted row is its
            own neighbour, so "distance" stores `n_neighbors + 1` entries a row.
        n_neighbors: How many neighbours each row gets.
        metric: "euclidean" or "cosine". Under cosine a row of zeros is at distance 1 from every row.
        recall: The share of the true neighbours to find, on average. 1 searches exactly.
        n_jobs: How many threads to use. `None` means one, and -1 all.
        random_state: A seed or a `RandomState`. `None` is the seed 0.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        metric: str = "euclidean",
        recall: float = 0.95,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.recall = recall
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows.

        Args:
            X: A dense array or frame of numbers.
            y: Ignored.

        Returns:
            The transformer.
        """
        if self.mode not in ("distance", "connectivity"):
            raise InputError(f"mode must be 'distance' or 'connectivity'; got {self.mode!r}.")
        if self.metric not in _METRICS:
            raise InputError(f"metric must be 'euclidean' or 'cosine'; got {self.metric!r}.")
        whole_number("n_neighbors", self.n_neighbors)
        rows, seed = validate_data(self, X), self.random_state or 0
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(1 << 31)
        usable = self._has_direction(rows)
        self._zero_rows = np.flatnonzero(~usable)
        indexed = rows[usable] if len(self._zero_rows) else rows
        self.index_ = Index.build(
            indexed, _METRICS[self.metric], np.flatnonzero(usable), self._threads(), int(seed)
        )
        self.n_samples_fit_ = self._n_features_out = len(rows)
        return self

    def transform(self, X: Any) -> csr_matrix:
        """Link each row to its nearest fitted rows.

        Args:
            X: Rows with the fitted columns.

        Returns:
            A sparse matrix with a row for each of `X` and a column for each fitted row.
        """
        distances, rows = self.kneighbors(X, self.n_neighbors + (self.mode == "distance"))
        values = distances if self.mode == "distance" else np.ones(rows.shape)
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        return csr_matrix((values.ravel(), rows.ravel(), starts), (len(rows), self.n_samples_fit_))

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find each row's nearest fitted rows.

        Args:
            X: Rows with the fitted columns. By default the fitted rows, and then none is its own neighbour.
            n_neighbors: How many to find. By default, the transformer's number.
            return_distance: Whether to return the distances too.

        Returns:
            The distances and the numbers of the fitted rows, nearest first; or the numbers alone.
        """
        check_is_fitted(self)
        k = whole_number("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors) + (
            X is None
        )
        if k > self.n_samples_fit_:
            raise InputError(f"{k} neighbours a row are needed, but n_samples_fit = {self.n_samples_fit_}.")
        if X is None:
            fitted = np.insert(
                self.index_.vectors, self._zero_rows - np.arange(len(self._zero_rows)), 0, axis=0
            )
            rows, distances = without_self(*self._search(fitted, k), np.arange(len(fitted)))
        else:
            rows, distances = self._search(validate_data(self, X, reset=False, ensure_min_samples=0), k)
        return (distances, rows) if return_distance else rows

    def _search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of zeros are not in a cosine index, so they are merged into its answers."""
        usable, zeros = self._has_direction(queries), self._zero_rows[:k]
        found, lengths = self.index_.search(
            queries if usable.all() else queries[usable], k, self.recall, threads=self._threads()
        )
        found = np.hstack([found, np.tile(zeros, (len(found), 1))])
        lengths = np.hstack([lengths, np.ones((len(found), len(zeros)))])
        best = np.argsort(lengths, axis=1, kind="stable")[:, :k]
        rows, distances = np.tile(np.arange(k), (len(queries), 1)), np.ones((len(queries), k))
        rows[usable], distances[usable] = (
            np.take_along_axis(part, best, axis=1) for part in (found, lengths)
        )
        return rows, distances

    def _has_direction(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(rows.any(axis=1)) if self.metric == "cosine" else np.ones(len(rows), bool)

    def _threads(self) -> int:
        jobs = 1 if self.n_jobs is None else self.n_jobs
        return max(thread_count(None) + 1 + jobs, 1) if jobs < 0 else jobs
