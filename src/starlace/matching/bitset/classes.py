"""Gathers the data nodes into classes of twins, with what the filter needs to know of each."""

import numpy as np

from starlace.matching.adjacency import EITHER, Adjacency
from starlace.matching.bitset.memory import CLASS, Classes


def twin_classes(adjacency: Adjacency) -> Classes:
    offsets = adjacency.rows.offsets[EITHER]
    neighbors = adjacency.rows.neighbors[: offsets[-1]]
    labels, degrees, twins = adjacency.labels, np.diff(offsets), adjacency.twins
    label_starts = labels.searchsorted(np.arange(len(adjacency.label_ranges) + 2))
    members = np.argsort(twins, kind="stable")
    starts = np.flatnonzero(twins[members] == members)
    classes = np.empty(len(starts), CLASS)
    classes["first"], classes["size"] = starts, np.diff(starts, append=adjacency.size)
    classes["degree"] = degrees[members[starts]]
    for name, signature in zip(
        ("once", "twice", "thrice"), _signatures(offsets, labels[neighbors]), strict=True
    ):
        classes[name] = signature[members[starts]]
    bounds = np.column_stack((starts.searchsorted(label_starts), label_starts))
    return Classes(classes, members, bounds, offsets, neighbors)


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
