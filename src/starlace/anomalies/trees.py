"""The kernels that grow trees of boxes and walk rows down them.

Each node is the bounding box of its rows. What a child's box leaves of its parent's is a set of spread
detectors, and a row's distance outside the boxes on its path says how deep inside them it lies.
"""

from typing import NamedTuple

import numpy as np

from starlace.kernels.jit import kernel, step


class Nodes(NamedTuple):
    boxes: np.ndarray  # float32 [node, low or high, feature]
    axis: np.ndarray  # int32
    cut: np.ndarray  # float32: a row goes to the second child if it is above this on the axis
    child: np.ndarray  # int32: the first of two adjacent children, counted from this node; 0 in a leaf


@kernel
def grow_tree(points: np.ndarray, leaf_size: int, draws: np.ndarray, spans: np.ndarray, nodes: Nodes) -> int:
    """Fill `nodes` breadth first, reordering `points`, and return the number of nodes.

    `draws` holds two uniform numbers for each node, and `spans` is room for each node's range of points.
    """
    spans[0, 0], spans[0, 1] = 0, len(points)
    node, count = 0, 1
    while node < count:
        start, stop = spans[node, 0], spans[node, 1]
        box = nodes.boxes[node]
        _bound(points, start, stop, box)
        axis = _draw_axis(box, draws[node, 0]) if stop - start > leaf_size else -1
        if axis >= 0:
            low, high = box[0, axis], box[1, axis]
            cut = np.float32(low + (0.25 + draws[node, 1] / 2) * (high - low))
            if cut >= high:  # the ends are adjacent floats
                cut = low
            middle = _partition(points, start, stop, axis, cut)
            nodes.axis[node], nodes.cut[node], nodes.child[node] = axis, cut, count - node
            spans[count, 0], spans[count, 1] = start, middle
            spans[count + 1, 0], spans[count + 1, 1] = middle, stop
            count += 2
        node += 1
    return count


@step
def _bound(points: np.ndarray, start: int, stop: int, box: np.ndarray) -> None:
    for feature in range(points.shape[1]):
        box[0, feature] = box[1, feature] = points[start, feature]
    for point in range(start + 1, stop):
        for feature in range(points.shape[1]):
            box[0, feature] = min(box[0, feature], points[point, feature])
            box[1, feature] = max(box[1, feature], points[point, feature])


@step
def _draw_axis(box: np.ndarray, draw: float) -> int:
    """An axis, with odds in proportion to its squared width; -1 if the box is a point."""
    axis, total = -1, 0.0
    for feature in range(box.shape[1]):
        total += np.float64(box[1, feature] - box[0, feature]) ** 2
    left = draw * total
    for feature in range(box.shape[1]):
        if left >= 0 and box[1, feature] > box[0, feature]:
            axis = feature
            left -= np.float64(box[1, feature] - box[0, feature]) ** 2
    return axis


@step
def _partition(points: np.ndarray, start: int, stop: int, axis: int, cut: float) -> int:
    middle = start
    for point in range(start, stop):
        if points[point, axis] <= cut:
            for feature in range(points.shape[1]):
                points[middle, feature], points[point, feature] = (
                    points[point, feature],
                    points[middle, feature],
                )
            middle += 1
    return middle


@kernel(reorder=True)
def path_distances(points: np.ndarray, nodes: Nodes, root: int, out: np.ndarray) -> None:
    """For each point, sum its distances outside the boxes on its path."""
    boxes, axis, cut, child = nodes
    for point in range(len(points)):
        node, total = root, np.float32(0)
        while True:
            squares = np.float32(0)
            for feature in range(points.shape[1]):
                value = points[point, feature]
                outside = value - min(max(value, boxes[node, 0, feature]), boxes[node, 1, feature])
                squares += outside * outside
            total += np.sqrt(squares)
            if child[node] == 0:
                break
            node += child[node] + (points[point, axis[node]] > cut[node])
        out[point] = total


@kernel
def fingerprint(bits: np.ndarray, out: np.ndarray) -> None:
    """Hash each row of uint64. Stored detectors hold these hashes, so the function must never change."""
    for row in range(len(bits)):
        state = np.uint64(0)
        for column in range(bits.shape[1]):
            state = (state ^ bits[row, column] ^ (bits[row, column] >> np.uint64(32))) * np.uint64(
                0x9E3779B97F4A7C15
            )
            state ^= state >> np.uint64(29)
        out[row] = state
