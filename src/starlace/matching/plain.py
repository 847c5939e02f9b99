"""Plain patterns, with only labels and undirected edges, which kernels can read straight from arrays."""

from typing import NamedTuple

import numpy as np

from starlace.graphs import Column


class Plain(NamedTuple):
    """`names` turns the codes in `labels` into those of `Adjacency.labels`, or into -1 for a missing one."""

    names: np.ndarray
    labels: np.ndarray
    sources: np.ndarray
    targets: np.ndarray


def plain_pattern(
    codes: dict[str, int], labels: Column | None, size: int, sources: np.ndarray, targets: np.ndarray
) -> Plain | None:
    """None unless the graph has `codes` for all the labels, or neither pattern nor graph has any."""
    if labels is None:
        return None if codes else Plain(np.zeros(1, np.int64), np.zeros(size, np.int32), sources, targets)
    try:
        names = np.array([*map(codes.__getitem__, labels.names), -1], np.int64)
    except KeyError:
        return None
    return Plain(names, np.ascontiguousarray(labels.values, np.int32), sources, targets)
