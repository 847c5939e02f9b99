"""Anomaly scores for a Dask frame or array."""

import copy
from typing import Any

import numpy as np
from dask import delayed, is_dask_collection
from sklearn.utils.validation import check_is_fitted

from starlace.anomalies import Detector
from starlace.errors import InputError

_NAME = "score"


def score_samples(detector: Detector, X: Any) -> Any:
    """`detector.score_samples` by partition, as a lazy Dask series with the frame's index, or a Dask array.

    The rows that `predict` flags are those with a score below `detector.offset_`.

    Args:
        detector: A fitted `Detector`.
        X: A Dask frame, or a Dask array with two dimensions.
    """
    if not isinstance(detector, Detector):
        raise InputError(f"detector must be a fitted Detector; got {type(detector).__name__}.")
    check_is_fitted(detector)
    if not is_dask_collection(X) or getattr(X, "ndim", None) != 2:
        raise InputError(
            f"X must be a Dask frame, or a Dask array with two dimensions; got {type(X).__name__}."
        )
    sent = delayed(copy.copy(detector).set_params(threads=1))  # one task holds it, so it is sent once
    if hasattr(X, "map_partitions"):
        return X.map_partitions(_score_frame, sent, meta=(_NAME, np.float64))
    return X.rechunk({1: -1}).map_blocks(_score_array, sent, drop_axis=1, meta=np.zeros(0))


def _score_frame(frame: Any, detector: Detector) -> Any:
    import pandas as pd

    return pd.Series(_score_array(frame, detector), frame.index, name=_NAME)


def _score_array(rows: Any, detector: Detector) -> np.ndarray:
    return detector.score_samples(rows) if len(rows) else np.zeros(0)
