"""Slow and obvious versions of the forest's score, of p-values and of box geometry."""

import math

import numpy as np


def leaf_box(nodes, root, point):
    node = root
    while nodes.child[node]:
        node += nodes.child[node] + (point[nodes.axis[node]] > nodes.cut[node])
    return nodes.axis[node]


def forest_score(forest, views):
    """`views` is one row, as [view, feature]."""
    distances = []
    for tree in range(len(forest.roots)):
        point = views[tree % len(views)]
        low, high = forest.nodes.boxes[leaf_box(forest.nodes, forest.roots[tree], point)]
        distances.append(math.dist(point, np.clip(point, low, high)))
    return sum(distances) / len(distances)


def p_value(null, score):
    return (1 + sum(other >= score for other in null)) / (len(null) + 1)


def overlap(one, other):
    """The narrowest side of two boxes' intersection: negative if they are apart, and 0 if they only abut."""
    return (np.minimum(one[..., 1, :], other[..., 1, :]) - np.maximum(one[..., 0, :], other[..., 0, :])).min(
        -1
    )


def meets(condition, row):
    """Whether a row, as a dict, meets a condition."""
    cell = row[condition.column]
    if cell is not None and condition.item == "hour":
        cell = cell.hour
    elif cell is not None and condition.item == "weekday":
        cell = cell.strftime("%A")
    elif cell is not None and condition.item:
        since = row[condition.item.removeprefix("days since ")]
        cell = since and (cell - since).total_seconds() / 86_400
    if cell is None or cell != cell:
        return condition.op == "is missing"
    if condition.op == ">":
        return cell > condition.value
    if condition.op == "<":
        return cell < condition.value
    return condition.op == "=" and cell == condition.value
