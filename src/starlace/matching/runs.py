"""Searching sorted runs of an array, in kernels."""

from typing import Any

import numpy as np

from starlace.kernels.bits import pick
from starlace.kernels.jit import step


@step
def lower_bound(values: np.ndarray, start: int, stop: int, value: Any) -> int:
    """The first place in a sorted run that holds `value` or more."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start = pick(values[np.uint64(start + half - 1)] < value, start + half, start)
        size -= half
    return start + (size == 1 and values[np.uint64(start)] < value)
