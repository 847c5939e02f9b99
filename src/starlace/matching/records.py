"""Record types, which give names to the words that kernels keep in arrays."""

import numpy as np


def record(wholes: str, reals: str = "") -> np.dtype:
    """Fields of int64 and then of float64, with their names separated by spaces."""
    return np.dtype([(name, "i8") for name in wholes.split()] + [(name, "f8") for name in reals.split()])
