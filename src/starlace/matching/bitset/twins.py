"""Sorts the data nodes into classes of twins, which can stand in for each other in any match."""

import numpy as np

from starlace.matching.adjacency import EITHER, Adjacency
from starlace.matching.bitset.layout import CLASS, Classes


def twin_classes(adjacency: Adjacency) -> Classes:
    """Label code 0 is for nodes without a label; the others follow the order of the names."""
    offsets = adjacency.rows.offsets[EITHER]
    neighbors = adjacency.rows.neighbors[: offsets[-1]]
    label_starts = np.array([0, *(low for low, _ in adjacency.label_ranges.values()), adjacency.size])
    labels = np.repeat(np.arange(len(label_starts) - 1), np.diff(label_starts))
    degrees = np.diff(offsets)

    # A set of nodes is known by the sum of their random 128-bit tags.
    tags = np.random.default_rng(0).integers(-(2**63), 2**63, (2, adjacency.size))
    apart = np.array([np.diff(np.append(0, half[neighbors].cumsum())[offsets]) for half in tags])
    order, firsts = _runs(*(apart + tags), labels)
    joined = np.empty(adjacency.size, bool)  # whether it has a twin that is also its neighbour
    joined[order] = ~(firsts & np.append(firsts[1:], True))
    members, firsts = _runs(*(apart + tags * joined), joined, -degrees, labels)

    starts = np.flatnonzero(firsts)
    classes = np.empty(len(starts), CLASS)
    classes["first"], classes["size"] = starts, np.diff(starts, append=adjacency.size)
    classes["degree"] = degrees[members[starts]]
    for name, signature in zip(("once", "twice", "thrice"), _signatures(offsets, labels[neighbors]), strict=True):
        classes[name] = signature[members[starts]]
    bounds = np.column_stack((starts.searchsorted(label_starts), label_starts))
    return Classes(classes, members, bounds, offsets, neighbors)


def _runs(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order by the keys, the last one first, and where in it each run of equal keys starts."""
    order = np.lexsort(keys)
    firsts = np.ones(len(order), bool)
    firsts[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    return order, firsts


def _signatures(offsets: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """`labels` are those of the neighbours, and so are sorted within each row."""
    degrees = np.diff(offsets)
    runs = np.repeat(np.arange(len(degrees)) << 32, degrees) | labels
    signatures = []
    for before in range(3):
        bits = np.zeros(len(labels) + 1, np.int64)
        repeats = runs[before:] == runs[: max(len(runs) - before, 0)]
        bits[before:-1] = repeats.astype(np.int64) << (labels[before:] & 63)
        signatures.append(np.bitwise_or.reduceat(bits, offsets[:-1]) * (degrees > 0))
    return signatures
