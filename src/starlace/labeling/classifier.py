"""What a labeler has learnt, as a scikit-learn classifier for new rows. See docs/internals/labeling.md."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from starlace.errors import DamagedFileError, InputError
from starlace.kernels.pool import run_chunks, single_blas
from starlace.labeling.answers import as_classes
from starlace.labeling.calibration import summing_to_one
from starlace.labeling.inputs import as_entities, as_vectors
from starlace.labeling.labeler import Labeler
from starlace.labeling.portable import Portable
from starlace.storage.arrays import read_arrays, write_arrays
from starlace.storage.atomic import StrPath
from starlace.tables.kinds import is_frame

_KIND = "classifier"
_VERSION = 1
_ENCODER = "encoder."
_CHUNK = 2048


class Classifier(ClassifierMixin, BaseEstimator):
    """Labels rows that were not in the table. `Labeler.classifier()` gives one that is fitted already.

    Args:
        seed: Seeds `fit`.
        threads: How many threads to use; by default, one a core.

    Attributes:
        classes_: The labels that it was taught, sorted.
    """

    def __init__(self, seed: int = 0, threads: int | None = None) -> None:
        self.seed, self.threads = seed, threads

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a table afresh, as `Labeler(X, labels=y).classifier()` does.

        Args:
            X: An array or a frame.
            y: One label a row, blank where there is none.

        Returns:
            This classifier.
        """
        fitted = Labeler(X, labels=y, seed=self.seed, threads=self.threads).classifier()
        return self._holding(fitted._model, fitted.classes_, fitted._encoder)

    def predict(self, X: Any, entities: Any = None) -> np.ndarray:
        """The likeliest label of each row.

        Args:
            X: An array with the table's columns or, if the table was a frame, a frame.
            entities: The rows' entities, in the codes that the labeler had. Without them, no row shares one.

        Returns:
            One label a row.
        """
        return self.predict_with_confidence(X, entities)[0]

    def predict_proba(self, X: Any, entities: Any = None) -> np.ndarray:
        """The probability of each class.

        Args:
            X: As for `predict`.
            entities: As for `predict`.

        Returns:
            A row for each row, and a column for each of `classes_`.
        """
        return self._each(summing_to_one, X, entities)

    def predict_with_confidence(self, X: Any, entities: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest label, and the chance that it is right, which allows for classes not yet seen.

        Args:
            X: As for `predict`.
            entities: As for `predict`.

        Returns:
            The labels, and the confidence in each, from 0 to 1.
        """
        best = self._each(
            lambda found: np.column_stack([found.argmax(axis=1), found.max(axis=1)]), X, entities
        )
        return self.classes_[best[:, 0].astype(np.int64)], best[:, 1]

    def save(self, path: StrPath) -> None:
        """Write the model, and a frame's encoder, to one file, atomically. It holds no pickle.

        Args:
            path: The file to write.
        """
        check_is_fitted(self)
        arrays, settings = self._model.state()
        encoded, encoder = ({}, None) if self._encoder is None else self._encoder.state(_ENCODER)
        settings |= {"classes": self.classes_.tolist(), "encoder": encoder, "seed": self.seed}
        write_arrays(path, _KIND, _VERSION, arrays | encoded, settings)

    @classmethod
    def load(cls, path: StrPath, *, threads: int | None = None) -> Self:
        """Read a saved classifier. It does not need the table.

        Args:
            path: A file that `save` wrote.
            threads: How many threads to use; by default, one a core.

        Returns:
            A classifier that gives the same results as the saved one.
        """
        arrays, settings, _ = read_arrays(path, _KIND, _VERSION)
        try:
            model, encoder = Portable.from_state(arrays, settings), settings["encoder"]
            classifier, classes = cls(settings["seed"], threads), as_classes(settings["classes"])
            # Predicting one row shows that the arrays fit together.
            trial = model.probabilities(model.centre[None], np.full((1, model.entity_columns), -1))
            if trial.shape != (1, len(classes)):
                raise ValueError("The classes are not the model's.")
        except (AttributeError, LookupError, TypeError, ValueError):
            raise DamagedFileError(
                f"{path} is not a whole classifier. Restore it, or save it again."
            ) from None
        if encoder is not None:
            from starlace.tables.encoding.encoder import Encoder

            encoder = Encoder.from_state(arrays, encoder, _ENCODER)
        return classifier._holding(model, classes, encoder)

    def _holding(self, model: Portable, classes: np.ndarray, encoder: Any) -> Self:
        self._model, self.classes_, self._encoder = model, classes, encoder
        self.n_features_in_ = len(model.centre) if encoder is None else len(encoder.columns)
        return self

    def _each(self, work: Callable[[np.ndarray], np.ndarray], X: Any, entities: Any) -> np.ndarray:
        """The results of `work` on the probabilities, a few rows at a time."""
        check_is_fitted(self)
        model, vectors = self._model, self._vectors(X)
        codes = as_entities(entities, len(vectors))
        if entities is not None and codes.shape[1] != model.entity_columns:
            raise InputError(
                f"entities has {codes.shape[1]} columns, but the labeler had {model.entity_columns}."
            )

        def chunk(start: int, stop: int) -> np.ndarray:
            return work(model.probabilities(vectors[start:stop], codes[start:stop]))

        with single_blas():
            return np.concatenate(run_chunks(chunk, len(vectors), _CHUNK, self.threads))

    def _vectors(self, X: Any) -> np.ndarray:
        if self._encoder is not None and not is_frame(X):
            raise InputError(f"The table was a frame, so X must be one too, with {self._encoder.columns}.")
        vectors = as_vectors(X if self._encoder is None else self._encoder.transform(X))
        if vectors.shape[1] != len(self._model.centre):
            raise InputError(
                f"X has {vectors.shape[1]} columns, but the table had {len(self._model.centre)}."
            )
        return vectors
