"""Near copies among vectors, for rows that have nothing like a name."""

import numpy as np

_BY_CHANCE = 0.05  # the rows that may seem to have a near copy in a table that has none
_MOST_RATIO = 0.3
_SAMPLE = 2_000


def near_pairs(
    vectors: np.ndarray, rows: np.ndarray, distances: np.ndarray, within: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """The near pairs among distinct vectors, given the `rows` nearest to each and their `distances`.

    A pair's score falls from 1, at no distance, to 0.5 at the limit.
    """
    limits = np.broadcast_to(
        _unusually_near(vectors, rows, distances) if within is None else within, rows.shape
    )
    near = distances <= limits
    pairs = np.sort(np.column_stack([np.nonzero(near)[0], rows[near]]), axis=1)
    scores = 1 - distances[near] / np.maximum(2.0 * limits[near], 1e-30)
    pairs, firsts = np.unique(pairs, axis=0, return_index=True)
    return pairs, scores[firsts].astype(float)


def _unusually_near(vectors: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> np.ndarray | float:
    """For each row, the distance within which chance alone would seldom put another.

    Where rows spread evenly over d dimensions, about k r^d of them have a neighbour within r times the
    distance to their k-th. The estimate of d is Levina and Bickel's.
    """
    size, width = distances.shape
    spread = distances[distances[:, 0] > 0] if width > 1 else distances[:0]
    if not len(spread):
        return 0.0
    per_dimension = float(np.median(np.log(spread[:, -1:] / spread[:, :-1]).mean(axis=1)))
    # Where categories and counts tie, rows lie along the few columns that are left.
    some = slice(None, None, size // _SAMPLE + 1)
    free = np.count_nonzero(vectors[some] != vectors[rows[some, min(2, width - 1)]], axis=1)
    per_dimension = max(per_dimension, 1 / max(float(np.quantile(free, 0.02)), 1))
    ratio = min(_MOST_RATIO, (_BY_CHANCE / distances.size) ** per_dimension)
    # An outlier's neighbours are all far. In a group of more than k near copies, they are all near.
    usual = float(np.median(distances[:, -1]))
    return ratio * np.clip(distances[:, -1:], usual / 10, usual)
