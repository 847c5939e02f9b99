"""How an index learns which pool gives which recall: it searches for queries whose answers it knows."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from starlace.neighbors.codes import TINY
from starlace.neighbors.probes import NEIGHBOURS, Truth
from starlace.neighbors.walk import Effort

KS = (1, 3, 10, 30, NEIGHBOURS)
POOLS = (8, 12, 18, 27, 40, 60, 100, 150, 230, 350, 530, 800, 1200, 1800, 2700, 4000)
ROWS_A_PLACE = 24  # a place in the pool costs as much as exact search of about this many rows
_ENOUGH = 0.995  # higher recall cannot be told from 1 with the probes that there are
_MARGIN = 0.9  # aim at this share of the misses that the request allows
_STEEP = 1.5  # read between two pools only if the smaller misses at most this many times too much
_NOISE = 0.005  # in a measured recall
_ANCHOR = 4  # a pool is compared with its first quarter
_NEAREST = 10  # or with more, up to half of it, since the scores of fewer nodes than this vary too much
_SPARE = 8  # nodes that are kept beyond a pool, since their codes may have put them too far back
_MOST_REACH = 1.5  # scores that rise faster than this need no wider pool
_MOST_GROWTH, _MOST_ADDED = 16, 2048

Search = Callable[[np.ndarray, int, int], np.ndarray]  # (probes, k, pool) to the scores that it finds


def usual_reach(truth: Truth) -> float:
    """How much the scores rise from a quarter of a pool to its end, for the median probe.

    The ratio depends on how many dimensions the rows fill nearby, and hardly on the pool's size.
    """
    near, far = truth.scores[:, 9], truth.scores[:, 10 * _ANCHOR - 1]
    return min(float(np.median(far / np.maximum(near, TINY, dtype=np.float64))), _MOST_REACH)


@lru_cache(maxsize=256)
def effort_for(pool: int, reach: float) -> Effort:
    """A usual query expands `pool` nodes, and one whose scores rise more slowly than by `reach` more."""
    anchor = max(min(pool // 2, _NEAREST), pool // _ANCHOR, 1)
    most = min(_MOST_GROWTH * pool, pool + _MOST_ADDED) if reach else pool
    least = max(anchor, pool // 2) if reach else pool
    ratio = (reach or 1.0) ** math.log(pool / anchor, _ANCHOR)
    return Effort(least, most + _SPARE, anchor, ratio, pool + _SPARE, 1)


def measure(search: Search, truth: Truth, nodes: int) -> np.ndarray:
    """The recall of each of `POOLS` at each of `KS`."""
    shares = np.zeros((len(truth.queries), len(KS)))
    recalls = np.zeros((len(POOLS), len(KS)))
    for level, pool in enumerate(POOLS):
        if pool <= max(nodes // ROWS_A_PLACE, KS[-1]) and shares.mean(axis=0).min() < _ENOUGH:
            unsolved = np.flatnonzero(shares.min(axis=1) < 1)
            scores = search(unsolved, min(pool, KS[-1]), pool)
            shares[unsolved] = np.column_stack([share_found(scores, truth.scores[unsolved], k) for k in KS])
        recalls[level] = shares.mean(axis=0)
    return np.maximum.accumulate(recalls)


def unmeasured() -> np.ndarray:
    """The recalls assumed of a graph with too few nodes to spare any: a pool that holds a good part of it."""
    return np.tile(np.array(POOLS)[:, None] >= 150, len(KS)).astype(float)


def candidates_for(search: Search, truth: Truth) -> int:
    """The paper's l for a data set. It grows with the pool that a draft of the graph needs."""
    probes = np.arange(len(truth.queries))
    for pool, candidates in ((16, 32), (40, 80), (160, 128)):
        if share_found(search(probes, 10, pool), truth.scores[probes], 10).mean() >= 0.93:
            return candidates
    return 256


def lowered(recalls: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The lesser of two tables if the pools of the first fall clearly short in the second, or the first."""
    short = any(
        pool_for(found, 10, recall - _NOISE) > pool_for(recalls, 10, recall) for recall in (0.95, 0.99)
    )
    return np.minimum(recalls, found) if short else recalls


def share_found(scores: np.ndarray, true_scores: np.ndarray, k: int) -> np.ndarray:
    return (scores[:, :k] <= true_scores[:, k - 1, None]).sum(axis=1) / k


def pool_for(recalls: np.ndarray, k: int, recall: float) -> float:
    """The pool that gives this recall, or infinity if only exact search does."""
    target = 1 - _MARGIN * (1 - recall)
    above = min(int(np.searchsorted(KS, k)), len(KS) - 1)
    pool = _pool_at(recalls[:, above], target)
    if k >= KS[above]:
        pool *= k / KS[above]  # more than enough, since a larger k needs less spare room
    elif math.isfinite(pool):
        span = slice(above - 1, above + 1)
        pool = float(np.interp(k, KS[span], [min(_pool_at(recalls[:, above - 1], target), POOLS[-1]), pool]))
    return max(math.ceil(pool), k) if math.isfinite(pool) else pool


def _pool_at(recalls: np.ndarray, target: float) -> float:
    level = int(np.searchsorted(recalls, target))
    if target >= 1 or recalls[-1] < min(target, _ENOUGH):
        return math.inf
    if level == len(POOLS):
        return POOLS[int(recalls.argmax())] * (1 - recalls[-1]) / (1 - target)
    if 1 - recalls[max(level - 1, 0)] > _STEEP * (1 - target):
        return POOLS[level]  # recall can rise in one step, as when a pool outgrows a group of near copies
    span = slice(max(level - 1, 0), level + 1)
    nines = -np.log(np.maximum(1 - recalls[span], 1e-3 * (1 - target)))
    return math.exp(np.interp(-math.log(1 - target), nines, np.log(POOLS[span])))
