"""Choosing what to ask: doubtful rows whose answer would also reach many other doubtful rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starlace.kernels.copies import first_of_each
from starlace.labeling.ridge import inverse_root
from starlace.labeling.views import gaussian

_GREEDY = 500  # picks made one by one; the rest of a larger batch is dealt out over the cells
_BLOCK = 128  # targets at a time, which stay in the cache
_FLOOR = 5e-6  # the gain of a candidate that covers nothing new
_NOISE = 1.0  # the variance of a label where classes overlap, beside a Gaussian kernel's 1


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


class Variance:
    """How much each candidate's label would lower a Gaussian process's weighted variance at some targets."""

    def __init__(
        self,
        candidates: np.ndarray,
        targets: np.ndarray,
        asked: np.ndarray,
        weights: np.ndarray,
        width: float,
    ) -> None:
        self._candidates, self._width = candidates, width
        root = inverse_root(gaussian(asked, asked, width), _NOISE).astype(np.float32)
        self._known = root @ gaussian(asked, candidates, width)
        self._shared = gaussian(targets, candidates, width)
        self._shared -= (root @ gaussian(asked, targets, width)).T @ self._known
        self._shared *= np.sqrt(weights)[:, None]
        self._variances = 1 + _NOISE - np.einsum("ij,ij->j", self._known, self._known)

    def gains(self) -> np.ndarray:
        return np.einsum("ij,ij->j", self._shared, self._shared) / self._variances

    def add(self, candidate: int) -> None:
        scale = self._variances[candidate] ** -0.5
        prior = gaussian(self._candidates[[candidate]], self._candidates, self._width)[0]
        explained = scale * (prior - self._known[:, candidate] @ self._known)
        self._shared -= np.outer(scale * self._shared[:, candidate], explained)
        self._variances -= explained**2
        self._known = np.vstack([self._known, explained])


class Goal(NamedTuple):
    """One way to judge the candidates: by their appeal times the sum of their gains."""

    share: float  # of the say
    gains: Sequence[Coverage | Variance]
    appeal: np.ndarray

    def merit(self, floor: np.ndarray, free: np.ndarray) -> np.ndarray:
        merit = self.appeal.astype(np.float64) * (floor + sum(part.gains() for part in self.gains))
        return self.share * merit / (merit[free].max() or 1)


def choose(
    count: int,
    doubt: np.ndarray,
    nodes: np.ndarray,
    cells: np.ndarray,
    goals: list[Goal],
    spread: Coverage | None,
    exploring: range,
) -> np.ndarray:
    """The positions of up to `count` candidates, all of different nodes. Ties go to the earlier candidate.

    The picks whose numbers are in `exploring` go by `spread` alone.
    """
    # Where all is covered this decides, and the most doubtful rows are asked about.
    floor = _FLOOR * doubt.astype(np.float64)
    free = np.ones(len(doubt), bool)
    parts = [part for goal in goals for part in goal.gains] + ([spread] if spread else [])
    picks: list[int] = []
    while len(picks) < min(count, _GREEDY) and free.any():
        if picks:
            for part in parts:
                part.add(picks[-1])
        merit = np.sum([goal.merit(floor, free) for goal in goals], axis=0)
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
