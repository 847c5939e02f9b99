"""Choosing what to ask: doubtful rows whose answer would also reach many other doubtful rows."""

import numpy as np

from starlace.kernels.copies import first_of_each

_GREEDY = 500  # picks made one by one; the rest of a larger batch is dealt out over the cells
_BLOCK = 128  # targets at a time, which stay in the cache
_FLOOR = 5e-6  # the gain of a candidate that covers nothing new
_POWER = 2  # of the candidate's own doubt


class Coverage:
    """How much each candidate would add to the weighted coverage of some targets.

    A target is covered as far as its greatest similarity to any row asked about. `similarity` has a row a
    target, and candidate i has column `columns[i]`.
    """

    def __init__(self, similarity: np.ndarray, columns: np.ndarray, weights: np.ndarray, covered: np.ndarray):
        self._similarity, self._columns = similarity, columns
        self._weights, self._covered = weights.astype(np.float32), covered.astype(np.float32)
        self._gains = self._gains_from(np.arange(len(similarity)))

    def gains(self) -> np.ndarray:
        return np.maximum(self._gains[self._columns], 0)

    def add(self, candidate: int) -> None:
        reach = self._similarity[:, self._columns[candidate]]
        reached = np.flatnonzero(reach > self._covered)
        self._gains -= self._gains_from(reached)
        self._covered[reached] = reach[reached]
        self._gains += self._gains_from(reached)

    def _gains_from(self, targets: np.ndarray) -> np.ndarray:
        gains = np.zeros(self._similarity.shape[1])
        for start in range(0, len(targets), _BLOCK):
            block = targets[start : start + _BLOCK]
            excess = self._similarity[block]
            excess -= self._covered[block, None]
            gains += self._weights[block] @ np.maximum(excess, 0, out=excess)
        return gains


def choose(
    count: int,
    doubt: np.ndarray,
    nodes: np.ndarray,
    cells: np.ndarray,
    coverages: list[Coverage],
    spread: Coverage | None,
    exploring: range,
) -> np.ndarray:
    """The positions of up to `count` candidates, all of different nodes. Ties go to the earlier candidate.

    The picks whose numbers are in `exploring` go by `spread` alone.
    """
    appeal = doubt.astype(np.float64) ** _POWER
    # Where all is covered this decides, and the most doubtful rows are asked about.
    floor = _FLOOR * doubt
    free = np.ones(len(doubt), bool)
    picks: list[int] = []
    while len(picks) < min(count, _GREEDY) and free.any():
        if picks:
            for coverage in [*coverages, spread] if spread else coverages:
                coverage.add(picks[-1])
        merit = appeal * (floor + sum(coverage.gains() for coverage in coverages))
        if spread and len(picks) in exploring and spread.gains()[free].any():
            merit = spread.gains()
        pick = int(np.where(free, merit, -1).argmax())
        picks.append(pick)
        free &= nodes != nodes[pick]
        floor[cells == cells[pick]] /= 4
    if len(picks) == count:
        return np.array(picks)
    rest = np.flatnonzero(free)
    rest = rest[np.argsort(-doubt[rest], kind="stable")]
    rest = rest[first_of_each(nodes[rest])]
    rest = rest[np.argsort(place_in_group(cells[rest]), kind="stable")]
    return np.concatenate([np.array(picks, np.int64), rest[: count - len(picks)]])


def place_in_group(groups: np.ndarray) -> np.ndarray:
    """For each item, how many earlier ones are in its group."""
    sizes = np.bincount(groups)
    places = np.empty(len(groups), np.int64)
    places[np.argsort(groups, kind="stable")] = np.arange(len(groups)) - np.repeat(
        sizes.cumsum() - sizes, sizes
    )
    return places
