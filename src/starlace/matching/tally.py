"""Counts of any size in two machine words.

A tally is a float estimate and an exact residue. Tallies are only added and multiplied, so the estimate is
good to many digits. With the residue modulo 2⁶⁴ (written as a modulus of 0) it fixes any total up to 2⁷⁸.
For a larger total the search is repeated with further moduli.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from starlace.kernels.bits import wrapping_add, wrapping_multiply, wrapping_subtract
from starlace.kernels.jit import step
from starlace.matching.records import record

Tally = tuple[float, int]
TALLY = record("residue", "estimate")

_TRUSTED_BITS = 16  # of the estimate; rounding could spoil them only after 2³⁷ additions in a row
_CEILING = 1e300  # estimates stop here, so that a product with zero is zero


@step
def tally_of(number: int, modulus: int) -> Tally:
    return float(number), number % modulus if modulus else number


@step
def plus(left: Tally, right: Tally, modulus: int) -> Tally:
    residue = wrapping_add(left[1], right[1])[0]
    return left[0] + right[0], residue - modulus if residue >= modulus else residue


@step
def times(left: Tally, right: Tally, modulus: int) -> Tally:
    residue = wrapping_multiply(left[1], right[1])[0]
    if modulus:  # it is under 2⁵⁰, so this quotient is off by one at most
        quotient = int(float(left[1]) * right[1] / modulus)
        residue = wrapping_subtract(residue, wrapping_multiply(quotient, modulus)[0])[0] % modulus
    estimate = left[0] * right[0]
    return estimate if estimate < _CEILING else _CEILING, residue


class Count(NamedTuple):
    """How many matches were found.

    Attributes:
        value: The count. It is a lower bound unless `complete`.
        complete: False after a time-out, or on reaching a limit.
    """

    value: int
    complete: bool


class Sum(NamedTuple):
    """What one run of a search has counted."""

    estimate: float
    residue: int
    complete: bool


def enough_for(limit: int | None) -> float:
    """An estimate at which the count has surely reached `limit`."""
    if limit is None or limit > _CEILING / 2:
        return math.inf
    return float(limit) if limit < 2**53 else limit * (1 + 2.0 ** (2 - _TRUSTED_BITS))


def exact_count(run: Callable[[int], Sum], bound: int) -> Count:
    """Call `run(modulus)` as often as the size of the total needs. `bound` is at least the total."""
    estimate, residue, complete = run(0)
    if estimate < 2**53:
        return Count(int(estimate), complete)
    nearest = int(min(estimate, _CEILING))
    least = nearest - (nearest >> _TRUSTED_BITS)
    most = nearest + (nearest >> _TRUSTED_BITS) if estimate < _CEILING else bound
    period, modulus = 2**64, 2**50 - 1
    while complete and period <= most - least:
        while math.gcd(modulus, period) > 1:
            modulus -= 2
        _, other, complete = run(modulus)
        residue += period * ((other - residue) * pow(period, -1, modulus) % modulus)
        period *= modulus
    return Count(least + (residue - least) % period if complete else least, complete)
