"""Slow and obvious nearest neighbours, in float64."""

import numpy as np
from scipy.spatial.distance import cdist


def distances(rows, queries, metric="l2"):
    rows, queries = np.asarray(rows, np.float64), np.asarray(queries, np.float64)
    if metric == "ip":
        return -queries @ rows.T
    return cdist(queries, rows, "euclidean" if metric == "l2" else "cosine")


def recall(rows, queries, found, metric="l2"):
    """The share of `found` row numbers that are as near as the true k-th, so that ties count."""
    return recall_in(distances(rows, queries, metric), found)


def recall_in(table, found):
    k = found.shape[1]
    assert (np.diff(np.sort(found), axis=1) > 0).all(), "a row was returned twice"
    kth = np.partition(table, k - 1, axis=1)[:, [k - 1]]
    return np.mean(np.take_along_axis(table, found, axis=1) <= kth + 1e-6 * np.abs(kth))


def reachable(edges, starts):
    seen, waiting = set(starts), list(starts)
    while waiting:
        fresh = set(edges[waiting.pop()].tolist()) - seen
        seen |= fresh
        waiting += fresh
    return seen


def angle_rule(points, source, candidates, degrees, most):
    """The paper's pruning: nearest first, keep a candidate unless it is within the angle of one kept."""
    kept = []
    offsets = {node: points[node].astype(np.float64) - points[source] for node in candidates}
    for node in sorted(candidates, key=lambda node: np.linalg.norm(offsets[node])):
        cosines = [1 - distances([offsets[node]], [offsets[other]], "cosine")[0, 0] for other in kept]
        if len(kept) < most and all(cosine < np.cos(np.radians(degrees)) for cosine in cosines):
            kept.append(node)
    return kept


def cloud(count, dimensions=24, seed=0, latent=12):
    """Rows near a random subspace that is the same for every seed."""
    basis = np.random.default_rng(99).standard_normal((latent, dimensions))
    random = np.random.default_rng(seed)
    noise = 0.1 * random.standard_normal((count, dimensions))
    return (random.standard_normal((count, latent)) @ basis + noise).astype(np.float32)
