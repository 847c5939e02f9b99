"""The settings of a build, and checks on the numbers that users pass."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

from starlace.errors import InputError

MAX_CANDIDATES = 2048
MAX_DEGREE = 256
MAX_NAVIGATING = 1024


class Options(NamedTuple):
    """The paper's l, r, s and α (in degrees), and the seed. The build chooses those that are `None`."""

    candidates: int | None
    degree: int | None
    navigating: int
    angle: float
    seed: int


def checked_options(candidates: Any, degree: Any, navigating: Any, angle: Any, seed: Any) -> Options:
    if not isinstance(angle, Real) or not 0 <= float(angle) <= 90:
        raise InputError(f"angle must be from 0 to 90 degrees; got {angle!r}.")
    return Options(
        None if candidates is None else whole_number("candidates", candidates, 1, MAX_CANDIDATES),
        None if degree is None else whole_number("degree", degree, 2, MAX_DEGREE),
        whole_number("navigating", navigating, 1, MAX_NAVIGATING),
        float(angle),
        whole_number("seed", seed, 0),
    )


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if not isinstance(value, (int, Integral)) or not least <= int(value) <= most:
        span = f"from {least} up" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}; got {value!r}.")
    return int(value)


def checked_recall(recall: Any) -> float:
    if not isinstance(recall, (float, Real)) or not 0 < float(recall) <= 1:
        raise InputError(f"recall must be above 0 and at most 1, such as 0.95; got {recall!r}.")
    return float(recall)
