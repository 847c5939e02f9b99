"""`Detector`, the default anomaly detector, as a scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from starlace.anomalies import calibration
from starlace.anomalies.files import read_model, write_model
from starlace.anomalies.model import Model
from starlace.anomalies.rules import Rule
from starlace.anomalies.training import train
from starlace.anomalies.variables import array_layout, array_rows
from starlace.errors import InputError
from starlace.storage.atomic import StrPath
from starlace.tables.kinds import Kind, is_frame


class Detector(OutlierMixin, BaseEstimator):
    """Scores rows by how far they lie from the normal ones, flags the worst, and says why.

    Args:
        false_alarm_rate: Of fresh rows like the training rows, `predict` flags at most this share.
        assume_clean: Whether the training rows are known to be normal. By default they may hold anomalies.
        random_state: A seed. Equal seeds give equal results at any number of threads.
        threads: How many threads to use; `None` means all cores.

    Attributes:
        offset_: `predict` flags the rows whose `score_samples` is below this.
        columns_: The columns that are scored. A frame's ids are left out.

    Examples:
        >>> import numpy as np
        >>> rows = np.random.default_rng(0).normal(size=(500, 2))
        >>> Detector().fit(rows).predict([[0, 0], [0, 9]]).tolist()
        [1, -1]
    """

    def __init__(
        self,
        false_alarm_rate: float = 0.01,
        assume_clean: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        threads: int | None = None,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.assume_clean = assume_clean
        self.random_state = random_state
        self.threads = threads

    def fit(
        self, X: Any, y: Any = None, *, kinds: Mapping[str, Kind | str] | None = None, confirmed: Any = None
    ) -> Self:
        """Learn what is normal, and how badly normal rows score.

        Args:
            X: A numeric array, or a pandas or Polars frame.
            y: Ignored.
            kinds: The kinds of some of a frame's columns, such as `{"zip": "category"}`.
            confirmed: True for each row that is known to be anomalous. Those rows are not learnt from, and
                do not use up the false-alarm rate.

        Returns:
            The detector.
        """
        rate = self.false_alarm_rate
        if not isinstance(rate, Real) or not 0 < float(rate) < 1:
            raise InputError(f"false_alarm_rate must lie between 0 and 1, such as 0.01 for 1%; got {rate!r}.")
        if is_frame(X):
            from starlace.anomalies.frames import learn_frame

            layout, rows = learn_frame(X, kinds)
        elif kinds:
            raise InputError("kinds names the columns of a pandas or Polars frame, but X is an array.")
        else:
            array = _array(X)
            layout = array_layout(array)
            rows = array_rows(array, layout)
        usable = np.arange(rows.size) if confirmed is None else _unconfirmed(confirmed, rows.size)
        if not usable.size:
            raise InputError("The table has no rows to learn from.")
        random = check_random_state(self.random_state)
        self._adopt(train(layout, rows, usable, float(rate), self.assume_clean, random, self.threads))
        if warning := calibration.too_few(float(rate), usable.size):
            warnings.warn(warning, stacklevel=2)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """A score for each row, at most 0. Lower is more anomalous.

        Args:
            X: Rows with the columns that `fit` saw: an array, or a pandas or Polars frame.
        """
        check_is_fitted(self)
        return 0.0 - self._model.scorer.scores_of(self._model.rows(_table(X)), self.threads)

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores less `offset_`: negative for flagged rows.

        Args:
            X: Rows with the columns that `fit` saw: an array, or a pandas or Polars frame.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for each row whose p-value is at most `false_alarm_rate`, and 1 for the others.

        Args:
            X: Rows with the columns that `fit` saw: an array, or a pandas or Polars frame.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def p_values(self, X: Any) -> np.ndarray:
        """For each row, the chance that a normal row scores as badly or worse.

        Args:
            X: Rows with the columns that `fit` saw: an array, or a pandas or Polars frame.
        """
        scores = self.score_samples(X)
        return calibration.p_values(self._model.null, -scores)

    def explain(self, X: Any) -> list[Rule]:
        """Say what sets each row apart, in the table's own columns and units.

        Args:
            X: Rows like those that `fit` was given.

        Returns:
            A rule for each row. Those of a loaded detector have estimated counts.
        """
        check_is_fitted(self)
        return self._model.explain(_table(X))

    def save(self, path: StrPath) -> None:
        """Write the detector to one file, which holds no training row.

        Args:
            path: The file to write or replace.
        """
        check_is_fitted(self)
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else None
        write_model(path, self._model, {"assume_clean": bool(self.assume_clean), "random_state": seed})

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a detector that `save` wrote.

        Args:
            path: The file to read.
        """
        model, parameters = read_model(path)
        detector = cls(model.false_alarm_rate, **parameters)
        detector._adopt(model)
        return detector

    def _adopt(self, model: Model) -> None:
        self._model = model
        # With too few rows to flag any, the offset stays finite, and below every score.
        self.offset_ = -min(model.threshold, float(np.finfo(np.float32).max))
        self.columns_ = list(dict.fromkeys(variable.column for variable in model.layout.variables))
        if schema := model.layout.schema:
            self.feature_names_in_ = np.array(schema["header"], object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.n_features_in_ = len(schema["header"] if schema else model.layout.variables)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training row either."""
        state = dict(super().__getstate__())
        if "_model" in state:
            state["_model"] = replace(self._model, reference=self._model.summary)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _unconfirmed(confirmed: Any, size: int) -> np.ndarray:
    mask = np.asarray(confirmed)
    if mask.shape != (size,) or not np.isin(mask, (0, 1)).all():
        raise InputError(f"confirmed must hold True or False for each of the {size:,} rows.")
    return np.flatnonzero(mask == 0)


def _table(X: Any) -> Any:
    return X if is_frame(X) else _array(X, fewest_rows=0)


def _array(X: Any, fewest_rows: int = 1) -> np.ndarray:
    if type(X).__name__ == "Series":
        raise InputError(
            "X is a Series. Pass a frame: frame.iloc[[3]] for a row, frame[[name]] for a column."
        )
    return check_array(X, ensure_all_finite=False, ensure_min_samples=fewest_rows, estimator="Detector")
