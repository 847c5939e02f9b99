"""PageRank by power iteration."""

import numpy as np
from scipy import sparse


def pagerank(links: sparse.csr_array, damping: float = 0.85, tolerance: float = 1e-9) -> np.ndarray:
    """Where a walker spends its time, if it follows a link with probability `damping` and otherwise jumps.

    `links[i, j]` weighs the link from i to j. From a dangling node, one with no links out, the walker always
    jumps. The scores sum to 1, and are returned once a step moves them by less than `tolerance` in all.
    """
    count = links.shape[0]
    out = links.sum(axis=1, dtype=np.float64)
    share = np.divide(damping, out, out=np.zeros(count), where=out > 0)
    inward = links.T.astype(np.float64)
    scores = np.full(count, 1 / count)
    # Each step shrinks the change by `damping`, which bounds the steps even where rounding hides progress.
    for _ in range(2 + int(np.log(tolerance / 2) / np.log(damping))):
        followed = inward @ (scores * share)
        previous, scores = scores, followed + (1 - followed.sum()) / count
        if np.abs(scores - previous).sum() < tolerance:
            break
    return scores
