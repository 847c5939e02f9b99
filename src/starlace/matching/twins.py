"""Finds twins: data nodes with the same label and the same neighbours, each other aside.

Twins can stand in for each other in any match that tests nothing but labels and directions.
"""

import numpy as np


def twin_numbers(offsets: np.ndarray, neighbors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each node, the lowest of its twins and itself. `offsets` has a row for each way that edges run."""
    keys = np.zeros((2, len(labels)), np.int64)  # a set of nodes is known by the sum of random 128-bit tags
    own = np.zeros_like(keys)
    random = np.random.default_rng(0)
    for starts in offsets:
        tags = random.integers(-(2**63), 2**63, keys.shape)
        own += tags
        for key, half in zip(keys, tags, strict=True):
            sums = np.zeros(starts[-1] - starts[0] + 1, np.int64)
            np.cumsum(half[neighbors[starts[0] : starts[-1]]], out=sums[1:])
            key += np.diff(sums[starts - starts[0]])
    # Twins are either all apart or all joined, and no node has twins of both sorts.
    return np.minimum(_lowest_alike(*keys, labels), _lowest_alike(*(keys + own), labels))


def _lowest_alike(*keys: np.ndarray) -> np.ndarray:
    order = np.lexsort(keys)
    firsts = np.ones(len(order), bool)
    firsts[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    lowest = np.empty(len(order), np.int32)
    lowest[order] = order[firsts][firsts.cumsum() - 1]
    return lowest
