"""Finds twins: data nodes with the same label and the same neighbours, each other aside.

Twins can stand in for each other in any match that tests nothing but labels and directions. A set of nodes is
known by the sum of their tags, which are 128-bit hashes.
"""

import numpy as np

from starlace.kernels.jit import kernel

_ROWS_A_CALL = 1 << 20


def twin_numbers(offsets: np.ndarray, neighbors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each node, the lowest of its twins and itself. `offsets` has a row for each way that edges run."""
    count = len(labels)
    each = np.arange(count + 1)
    keys = np.zeros((2, count), np.uint64)
    _add_tags(keys, each, labels, 0)
    for way, starts in enumerate(offsets, 1):
        _add_tags(keys, starts, neighbors, way)
    apart = _lowest_alike(keys)
    for way in range(1, len(offsets) + 1):
        _add_tags(keys, each, each.astype(np.int32), way)
    # Twins are either all apart or all joined, and no node has twins of both sorts.
    return np.minimum(apart, _lowest_alike(keys))


def _add_tags(keys: np.ndarray, starts: np.ndarray, values: np.ndarray, way: int) -> None:
    for half, sums in enumerate(keys):
        for first in range(0, len(sums), _ROWS_A_CALL):
            _sum_rows(sums[first : first + _ROWS_A_CALL], starts[first:], values, (2 * way + half + 1) << 32)


@kernel(_nrt=False)
def _sum_rows(sums: np.ndarray, starts: np.ndarray, values: np.ndarray, salt: int) -> None:
    for row in range(len(sums)):
        for i in range(starts[row], starts[row + 1]):
            tag = np.uint64(values[i] + salt)
            for _ in range(3):
                tag = (tag ^ tag >> np.uint64(29)) * np.uint64(0x3C79AC492BA7B653)
            sums[row] += tag ^ tag >> np.uint64(32)


def _lowest_alike(keys: np.ndarray) -> np.ndarray:
    order = keys[0].argsort()
    firsts = np.ones(len(order), bool)
    firsts[1:] = np.diff(keys.take(order, axis=1)).any(axis=0)
    lowest = np.empty(len(order), np.int32)
    lowest[order] = np.minimum.reduceat(order, firsts.nonzero()[0])[firsts.cumsum() - 1]
    return lowest
