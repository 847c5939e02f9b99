"""Whether two strings could be one, mistyped or shortened. Strings are arrays of code points."""

import numpy as np

from starlace.kernels.jit import step

# These steps allocate nothing, and counting references to their arrays would take most of their time.
borrowing = step(forceinline=False, _nrt=False)


@borrowing
def common_start(first: np.ndarray, second: np.ndarray) -> int:
    at, shorter = 0, min(len(first), len(second))
    while at < shorter and first[at] == second[at]:
        at += 1
    return at


@borrowing
def common_end(first: np.ndarray, second: np.ndarray) -> int:
    at, shorter = 0, min(len(first), len(second))
    while at < shorter and first[len(first) - 1 - at] == second[len(second) - 1 - at]:
        at += 1
    return at


@borrowing
def _swapped(first: np.ndarray, second: np.ndarray, at: int) -> bool:
    if at + 2 > min(len(first), len(second)):
        return False
    return first[at] == second[at + 1] and first[at + 1] == second[at]


@borrowing
def one_edit(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether at most one letter was added, dropped, changed, or swapped with the next."""
    if abs(len(first) - len(second)) > 1:
        return False
    start = common_start(first, second)
    rest = max(len(first), len(second)) - start - common_end(first[start:], second[start:])
    return rest <= 1 or (rest == 2 and len(first) == len(second) and _swapped(first, second, start))


@borrowing
def two_edits(first: np.ndarray, second: np.ndarray) -> bool:
    if abs(len(first) - len(second)) > 2:
        return False
    at = common_start(first, second)
    for skipped, other in ((1, 1), (1, 0), (0, 1), (2, 2)):
        possible = skipped < 2 or _swapped(first, second, at)
        if possible and one_edit(first[at + skipped :], second[at + other :]):
            return True
    return False


@borrowing
def shortens(short: np.ndarray, long: np.ndarray) -> bool:
    """Whether `short` is the start of `long`, as in "deli", or a few of its letters, as in "blvd"."""
    if len(short) + 2 > len(long) or short[0] != long[0]:
        return False
    if len(short) > 4:
        return common_start(short, long) == len(short)
    found = 0
    for letter in long:
        if found < len(short) and letter == short[found]:
            found += 1
    return found == len(short)


@borrowing
def contains(long: np.ndarray, short: np.ndarray) -> bool:
    for at in range(len(long) - len(short) + 1):
        if long[at] == short[0] and common_start(long[at:], short) == len(short):
            return True
    return False
