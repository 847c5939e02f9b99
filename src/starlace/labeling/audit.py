"""Accuracy on a random sample of rows, with its confidence interval."""

from numbers import Real
from typing import NamedTuple

from starlace.errors import InputError


class Audit(NamedTuple):
    """How accurate the predictions are, judged by answers about rows that were drawn at random.

    Attributes:
        accuracy: The share of those rows that are predicted rightly.
        low: The lower end of the interval for the true accuracy.
        high: Its upper end.
        correct: How many are predicted rightly.
        asked: How many were answered.
    """

    accuracy: float
    low: float
    high: float
    correct: int
    asked: int


def clopper_pearson(correct: int, asked: int, level: float) -> Audit:
    """The exact binomial interval, which covers at least as often as `level` says, however few were asked."""
    from scipy.special import betaincinv

    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")
    tail, wrong = (1 - level) / 2, asked - correct
    low = float(betaincinv(correct, wrong + 1, tail)) if correct else 0.0
    high = float(betaincinv(correct + 1, wrong, 1 - tail)) if wrong else 1.0
    return Audit(correct / asked if asked else float("nan"), low, high, correct, asked)
