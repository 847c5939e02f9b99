"""Arithmetic on counts of matches. They stop at `HUGE`, and never wrap round."""

import numpy as np

from starlace.kernels.bits import wrapping_add, wrapping_multiply
from starlace.kernels.jit import kernel
from starlace.matching.joins.kernels import HUGE, at


def product(fresh: np.ndarray, other: np.ndarray | None) -> np.ndarray:
    """Multiply `fresh` in place."""
    if other is not None:
        _multiply(fresh, other)
    return fresh


@kernel(_nrt=False)
def _multiply(counts: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(counts)):
        count, overflowed = wrapping_multiply(counts[i], factors[i])
        counts[i] = HUGE if overflowed else count


@kernel(_nrt=False)
def add_along(sums: np.ndarray, tails: np.ndarray, heads: np.ndarray, counts: np.ndarray) -> None:
    """Add to the sum of each tail the count of its head."""
    for i in range(len(tails)):
        total, overflowed = wrapping_add(sums[at(tails[i])], counts[at(heads[i])])
        sums[at(tails[i])] = HUGE if overflowed else total
