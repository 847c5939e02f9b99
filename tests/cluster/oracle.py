import numpy as np


def clumps(rows, queries, dimensions=12, seed=0):
    """Rows and queries from one mixture of overlapping clumps, of uneven sizes and lengths."""
    random = np.random.default_rng(seed)
    centres = 1.5 * random.normal(size=(30, dimensions))
    points = centres[random.choice(30, rows + queries, p=random.dirichlet(np.ones(30)))]
    points = (points + random.normal(size=points.shape)).astype(np.float32)
    return points[:rows], points[rows:]


def distances(rows, queries, metric="l2"):
    """(queries, rows), in float64."""
    rows, queries = np.asarray(rows, np.float64), np.asarray(queries, np.float64)
    if metric == "l2":
        return np.array([np.linalg.norm(rows - query, axis=1) for query in queries])
    if metric == "cosine":
        rows, queries = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (rows, queries))
    return (metric == "cosine") - queries @ rows.T


def recall(found, table):
    """The share of found rows that are as near as the kth nearest, in a table of `distances`."""
    kth = np.partition(table, found.shape[1] - 1, axis=1)[:, found.shape[1] - 1, None]
    return (np.take_along_axis(table, found, axis=1) <= kth + 1e-5).mean()
