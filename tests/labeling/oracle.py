"""Slow and obvious versions of the labelling steps, and small tables to try them on."""

import numpy as np


def blobs(sizes, width=4, gap=12.0, seed=0):
    """Well separated Gaussian classes, shuffled."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = gap * np.column_stack([np.arange(len(sizes)), rng.random((len(sizes), width - 1))])
    return (centres[y] + rng.standard_normal((len(y), width))).astype(np.float32), y


def answer(labeler, y, count, batch=1):
    """Answer `count` suggestions truthfully, and return the rows asked about."""
    asked = []
    while len(asked) < count and len(rows := labeler.suggest(min(batch, count - len(asked)))):
        labeler.teach(rows, y[rows])
        asked += rows.tolist()
    return asked


def kernel_ridge(gram, targets, ridge, leave_out=None):
    """Scores of the training rows, from one row and one equation a label."""
    kept = [row for row in range(len(gram)) if row != leave_out]
    return gram[:, kept] @ np.linalg.solve(
        gram[np.ix_(kept, kept)] + ridge * np.eye(len(kept)), targets[kept]
    )


def held_out(gram, targets, ridge):
    return np.array([kernel_ridge(gram, targets, ridge, row)[row] for row in range(len(gram))])


def coverage_gains(similarity, weights, covered):
    return [
        sum(
            weight * max(value - already, 0)
            for value, weight, already in zip(column, weights, covered, strict=True)
        )
        for column in similarity.T
    ]


def symmetric_weights(points, k=12, one_way=0.05):
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    weights = np.zeros_like(distances)
    for row, line in enumerate(distances):
        nearest = np.argsort(line)[1 : k + 1]
        weights[row, nearest] = np.exp(-4 * (line[nearest] / line[nearest[-1]]) ** 2)
    return (1 - one_way) * np.minimum(weights, weights.T) + one_way * np.maximum(weights, weights.T)


def pal_similarity(a, b):
    return 1 / (1 + np.abs(a - b).sum())


def pal_parents(points):
    """The published tree, by recursion."""
    parents = {}

    def alike(i, j):
        return pal_similarity(points[i], points[j])

    def attach(parent, left, right, group):
        parents[left] = parents[right] = parent
        rest = [i for i in group if i not in (left, right)]
        grow(left, [i for i in rest if alike(i, left) >= alike(i, right)])
        grow(right, [i for i in rest if alike(i, left) < alike(i, right)])

    def grow(node, group):
        if group:
            left = max(group, key=lambda i: alike(i, node))
            attach(node, left, min(group, key=lambda i: alike(i, left)), group)

    everyone = range(len(points))
    attach(
        -1,
        *min(((i, j) for i in everyone for j in everyone if i < j), key=lambda pair: alike(*pair)),
        everyone,
    )
    return [parents[i] for i in everyone]
