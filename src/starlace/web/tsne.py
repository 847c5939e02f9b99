"""Lays out a neighbour graph with openTSNE, as a process of its own.

openTSNE holds the GIL and cannot be stopped, so in a thread it would stall the server. This module reads an
.npz file of `start` and `neighbors` from standard input, and writes the positions, as float32, after each
of `ROUNDS` rounds. It ends early if nobody reads them.
"""

import io
import sys
from collections.abc import Iterator

import numpy as np

ROUNDS = 16
_EARLY_ROUNDS = 5  # these pull neighbours together hard, so that clusters form before they spread
_STEPS = 25  # in a round
_MANY = 7_000  # rows; from here openTSNE interpolates on a grid, whose cost grows with the map's area


def rounds(start: np.ndarray, neighbors: np.ndarray) -> Iterator[np.ndarray]:
    from openTSNE import TSNEEmbedding
    from openTSNE.affinity import PrecomputedAffinities
    from scipy.sparse import csr_matrix

    size, width = neighbors.shape
    # Weights fall with rank, not with distance, so copies and far outliers need no special care.
    weights = np.tile(1 / np.sqrt(np.arange(1, width + 1)), size)
    graph = csr_matrix((weights, neighbors.ravel(), np.arange(size + 1) * width), shape=(size, size))
    embedding = TSNEEmbedding(
        start * (1e-4 / start[:, 0].std()),
        PrecomputedAffinities(graph + graph.T),
        negative_gradient_method="bh" if size < _MANY else "fft",
        theta=0.8,  # coarser than the defaults, and several times faster
        ints_in_interval=2,
    )
    late = 1.0 if size < _MANY else 2.0
    for number in range(ROUNDS):
        exaggeration = 12 if number < _EARLY_ROUNDS else late
        embedding.optimize(_STEPS, exaggeration=exaggeration, momentum=0.8, inplace=True)
        yield _lying_flat(np.asarray(embedding)).astype(np.float32)


def _lying_flat(positions: np.ndarray) -> np.ndarray:
    """Turned so that the longest way runs across, as a screen's does."""
    (xx, xy), (_, yy) = np.cov(positions.T)
    angle = np.arctan2(2 * xy, xx - yy) / 2
    return positions @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


if __name__ == "__main__":
    given = np.load(io.BytesIO(sys.stdin.buffer.read()))
    for positions in rounds(given["start"], given["neighbors"]):
        sys.stdout.buffer.write(positions.tobytes())
        sys.stdout.buffer.flush()
