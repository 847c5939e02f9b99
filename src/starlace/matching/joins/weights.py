"""Arithmetic on counts of matches. They stop at `HUGE`, and never wrap round."""

import numpy as np

from starlace.errors import InputError
from starlace.kernels.bits import wrapping_add, wrapping_multiply
from starlace.kernels.jit import kernel
from starlace.matching.joins.kernels import HUGE, at
from starlace.matching.joins.spec import Mask

_ONES, _ANY = np.empty(0, np.int64), np.empty(0, bool)


class TooManyMatches(InputError):
    pass


def checked(counts: np.ndarray) -> np.ndarray:
    if counts.max(initial=0) == HUGE:
        raise TooManyMatches("There are more matches than a whole number of 64 bits can count.")
    return counts


def product(fresh: np.ndarray, other: np.ndarray | None) -> np.ndarray:
    """Multiply `fresh` in place."""
    if other is not None:
        _multiply(fresh, other)
    return fresh


def summed(
    size: int, tails: np.ndarray, heads: np.ndarray, counts: np.ndarray | None, allowed: Mask
) -> np.ndarray:
    """For each of `size` nodes, the sum of the counts of the allowed heads that it is the tail of."""
    sums = np.zeros(size, np.int64)
    _add_along(sums, tails, heads, _ONES if counts is None else counts, _ANY if allowed is None else allowed)
    return sums


def add_at(sums: np.ndarray, places: np.ndarray, counts: np.ndarray | None) -> None:
    _add_along(
        sums, places, np.arange(len(places), dtype=np.int32), _ONES if counts is None else counts, _ANY
    )


@kernel(_nrt=False)
def total(counts: np.ndarray) -> int:
    found = 0
    for count in counts:
        found, overflowed = wrapping_add(found, count)
        if overflowed:
            return HUGE
    return found


@kernel(_nrt=False)
def _multiply(counts: np.ndarray, factors: np.ndarray) -> None:
    for i in range(len(counts)):
        count, overflowed = wrapping_multiply(counts[i], factors[i])
        counts[i] = HUGE if overflowed else count


@kernel(_nrt=False)
def _add_along(
    sums: np.ndarray, tails: np.ndarray, heads: np.ndarray, counts: np.ndarray, allowed: np.ndarray
) -> None:
    for i in range(len(tails)):
        count = counts[at(heads[i])] if len(counts) else 1
        if len(allowed):
            count *= allowed[at(heads[i])]
        found, overflowed = wrapping_add(sums[at(tails[i])], count)
        sums[at(tails[i])] = HUGE if overflowed else found
