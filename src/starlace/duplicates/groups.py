"""From pairs to groups, so that a chain of likely pairs does not join its unlike ends."""

from collections import defaultdict

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_CHECKED = 30  # each row of a chain is compared with so many others of it
_SUREST = 12.0  # log odds; no one pair outweighs a clear refusal


def chains(pairs: np.ndarray, size: int) -> np.ndarray:
    """A number for each row, shared by those that the pairs connect."""
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (size, size))
    return connected_components(links, directed=False)[1]


def pairs_within(groups: np.ndarray, seed: int) -> np.ndarray:
    """Every pair in each small group, and a random choice in a large one."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(np.bincount(groups)[groups] > 1))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    found = (np.column_stack([rows[:-apart], rows[apart:]]) for apart in range(1, _CHECKED + 1))
    return np.concatenate([pairs[groups[pairs[:, 0]] == groups[pairs[:, 1]]] for pairs in found])


def agreed_groups(pairs: np.ndarray, log_odds: np.ndarray, size: int) -> np.ndarray:
    """Take the surest pairs first. Join two groups only if the pairs between them favour it in sum."""
    likely = log_odds > 0
    chain = chains(pairs[likely], size)
    disputed = np.isin(chain[pairs[:, 0]], chain[pairs[~likely, 0]])
    joined = pairs[~disputed].tolist()
    order = np.flatnonzero(disputed)[np.argsort(-log_odds[disputed], kind="stable")]
    votes = np.clip(log_odds[order], -2 * _SUREST, _SUREST).tolist()
    between: dict[int, dict[int, float]] = defaultdict(dict)
    for (first, second), vote in zip(pairs[order].tolist(), votes, strict=True):
        between[first][second] = between[second][first] = vote
    merged: dict[int, int] = {}
    for ends in pairs[order[likely[order]]].tolist():
        small, large = sorted((_root(merged, row) for row in ends), key=lambda group: len(between[group]))
        if small != large and between[small][large] > 0:
            merged[small] = large
            joined.append(ends)
            for other, vote in between.pop(small).items():
                del between[other][small]
                if other != large:
                    between[other][large] = between[large][other] = between[large].get(other, 0) + vote
    return chains(np.array(joined, np.int64).reshape(-1, 2), size)


def _root(merged: dict[int, int], row: int) -> int:
    while row in merged:
        row = merged[row]
    return row
