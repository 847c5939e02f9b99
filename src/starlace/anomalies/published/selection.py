"""The published negative selection methods, as scikit-learn estimators.

Each takes its training rows as normal ("self"), and covers the rest of the space with detectors. A row is
anomalous if it lies in a detector, or outside the space.
"""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from starlace.anomalies.published.hits import hit, in_boxes, in_spheres
from starlace.anomalies.published.partition import generate_boxes
from starlace.anomalies.published.spheres import generate_spheres
from starlace.errors import InputError


class NegativeSelection(OutlierMixin, BaseEstimator, ABC):
    """Maps the space to the unit cube, in which the subclasses work."""

    self_radius: float
    max_detectors: int
    bounds: Any
    bounds_: np.ndarray
    detectors_: np.ndarray
    offset_: float
    _detectors: np.ndarray  # in the unit cube

    def fit(self, X: Any, y: Any = None) -> Self:
        """Generate detectors around rows of numbers that are known to be normal.

        Args:
            X: A 2-D array of numbers.
            y: Ignored, as in scikit-learn.
        """
        _check_between("self_radius", self.self_radius, 0.5)
        if not isinstance(self.max_detectors, Integral) or self.max_detectors < 1:
            raise InputError(f"max_detectors must be a whole number from 1 up; got {self.max_detectors!r}.")
        X = validate_data(self, X, dtype=np.float64)
        self.bounds_ = self._fitted_bounds(X) if self.bounds is None else self._given_bounds(X)
        self._detectors, self.complete_ = self._generate(self._to_cube(X))
        self.detectors_ = self._from_cube(self._detectors)
        self.offset_ = -0.5
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """-1 for a row in a detector or outside the space, and 0 for any other.

        Args:
            X: An array of numbers, with the columns that `fit` saw.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        outside = ((self.bounds_[0] > X) | (self.bounds_[1] < X)).any(axis=1)
        return np.where(outside | self._hits(self._to_cube(X)), -1.0, 0.0)

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores less `offset_`: negative for anomalous rows.

        Args:
            X: An array of numbers, with the columns that `fit` saw.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for anomalous rows, and 1 for the others.

        Args:
            X: An array of numbers, with the columns that `fit` saw.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _fitted_bounds(self, X: np.ndarray) -> np.ndarray:
        """The smallest space that holds every row with its self radius."""
        low, high = X.min(axis=0), X.max(axis=0)
        span = np.where(high > low, high - low, np.maximum(np.abs(low), 1))
        margin = span * self.self_radius / (1 - 2 * self.self_radius)
        return np.array([low - margin, high + margin])

    def _given_bounds(self, X: np.ndarray) -> np.ndarray:
        try:
            low, high = (np.broadcast_to(np.asarray(end, float), X.shape[1]) for end in self.bounds)
        except (TypeError, ValueError):
            raise InputError(
                f"bounds must be (low, high), each one number or {X.shape[1]} numbers; got {self.bounds!r}."
            ) from None
        if not (np.isfinite(high - low) & (low < high)).all():
            raise InputError(f"bounds must be finite, with each low under its high; got {self.bounds!r}.")
        for row, column in np.argwhere((low > X) | (high < X))[:1]:
            raise InputError(f"Row {row} has {X[row, column]} in column {column}. Widen bounds to hold it.")
        return np.array([low, high])

    def _to_cube(self, X: np.ndarray) -> np.ndarray:
        return (X - self.bounds_[0]) / (self.bounds_[1] - self.bounds_[0])

    @abstractmethod
    def _generate(self, self_rows: np.ndarray) -> tuple[np.ndarray, bool]: ...

    @abstractmethod
    def _from_cube(self, detectors: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _hits(self, points: np.ndarray) -> np.ndarray: ...


class PTRNSA(NegativeSelection):
    """Partition and test: halves every box that touches a normal row. The empty boxes are the detectors.

    Args:
        self_radius: Half the side of the cube around each training row, as a share of the space's side.
        min_radius: The paper's r₀: a box is not halved once every half-width is under this share.
        max_detectors: Generation stops at this many detectors, or at ten times as many partitions (and no
            fewer than 10,000).
        bounds: The space, as (low, high). By default it just holds the training rows with their radius.

    Attributes:
        detectors_: The boxes, in the data's units and in the order found. Its axes are the detector, low or
            high, and the column.
        complete_: False if `max_detectors` ended generation.
        bounds_: The space: a row of lows and a row of highs.
    """

    _spread = False

    def __init__(
        self,
        self_radius: float = 0.05,
        min_radius: float = 1 / 128,
        max_detectors: int = 10_000,
        bounds: Any = None,
    ) -> None:
        self.self_radius = self_radius
        self.min_radius = min_radius
        self.max_detectors = max_detectors
        self.bounds = bounds

    def _generate(self, self_rows: np.ndarray) -> tuple[np.ndarray, bool]:
        _check_between("min_radius", self.min_radius, 0.5)
        return generate_boxes(self_rows, self.self_radius, self.min_radius, self.max_detectors, self._spread)

    def _from_cube(self, detectors: np.ndarray) -> np.ndarray:
        return self.bounds_[0] + detectors * (self.bounds_[1] - self.bounds_[0])

    def _hits(self, points: np.ndarray) -> np.ndarray:
        return hit(in_boxes, points, self._detectors)


class PTSRNSA(PTRNSA):
    """Partition, test and spread: each empty box grows as far as it can inside its parent.

    It needs far fewer detectors than `PTRNSA`, whose attributes it shares.

    Args:
        self_radius: Half the side of the cube around each training row, as a share of the space's side.
        min_radius: The paper's r₀: a box is not halved once every half-width is under this share.
        max_detectors: Generation stops at this many detectors, or at ten times as many partitions (and no
            fewer than 10,000).
        bounds: The space, as (low, high). By default it just holds the training rows with their radius.
    """

    _spread = True


class VDetector(NegativeSelection):
    """Random spheres, each as large as the nearest normal row allows.

    Args:
        self_radius: The radius of the ball around each training row, as a share of the space's side.
        coverage: Generation stops when the detectors cover this share of a fresh sample of points outside
            those balls.
        max_detectors: Generation stops at this many detectors.
        bounds: The space, as (low, high). By default it just holds the training rows with their radius.
        random_state: A seed.

    Attributes:
        detectors_: The spheres. Its axes are the detector, centre or radius, and the column, since in the
            data's units a sphere has a radius for each column.
        complete_: False if `max_detectors` ended generation.
        bounds_: The space: a row of lows and a row of highs.
    """

    def __init__(
        self,
        self_radius: float = 0.05,
        coverage: float = 0.99,
        max_detectors: int = 10_000,
        bounds: Any = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.self_radius = self_radius
        self.coverage = coverage
        self.max_detectors = max_detectors
        self.bounds = bounds
        self.random_state = random_state

    def _generate(self, self_rows: np.ndarray) -> tuple[np.ndarray, bool]:
        _check_between("coverage", self.coverage, 1)
        rng = check_random_state(self.random_state)
        return generate_spheres(self_rows, self.self_radius, self.coverage, self.max_detectors, rng)

    def _from_cube(self, detectors: np.ndarray) -> np.ndarray:
        sides = self.bounds_[1] - self.bounds_[0]
        return np.stack([self.bounds_[0] + detectors[:, :-1] * sides, detectors[:, -1:] * sides], axis=1)

    def _hits(self, points: np.ndarray) -> np.ndarray:
        return hit(in_spheres, points, self._detectors)


def _check_between(name: str, value: Any, limit: float) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < limit:
        raise InputError(f"{name} must lie between 0 and {limit}; got {value!r}.")
