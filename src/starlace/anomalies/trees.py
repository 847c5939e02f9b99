"""The kernels that grow trees of boxes and walk rows down them.

A tree partitions space into cells. Each cell shrinks to the bounding box of its rows, and what is peeled off
is that cell's spread detectors. A row's distance from its cell's box says how deep inside them it lies.
"""

from typing import NamedTuple

import numpy as np

from starlace.kernels.jit import kernel, step

FEWEST_ROWS = 3  # no box is drawn around fewer, so that none gives a row away


class Nodes(NamedTuple):
    axis: np.ndarray  # int32: the feature that splits the node; in a leaf, the number of its box
    cut: np.ndarray  # float32: a row goes to the second child if it is above this
    child: np.ndarray  # int32: the first of two adjacent children, counted from this node; 0 in a leaf
    boxes: np.ndarray  # float32 [leaf, low or high, feature]


@kernel
def grow_tree(
    points: np.ndarray, leaf_size: int, draws: np.ndarray, spans: np.ndarray, nodes: Nodes
) -> tuple[int, int]:
    """Fill zeroed `nodes` breadth first, reordering `points`, and return the numbers of nodes and leaves.

    `draws` holds two uniform numbers for each node, and `spans` is room for each node's range of points.
    """
    spans[0, 0], spans[0, 1] = 0, len(points)
    node, count, leaves = 0, 1, 0
    while node < count:
        start, stop = spans[node, 0], spans[node, 1]
        box = nodes.boxes[leaves]
        _bound(points, start, stop, box)
        axis = _draw_axis(box, draws[node, 0]) if stop - start > leaf_size else -1
        middle, cut = start, np.float32(0)
        if axis >= 0:
            low, high = box[0, axis], box[1, axis]
            cut = np.float32(low + (0.25 + draws[node, 1] / 2) * (high - low))
            if cut >= high:  # the ends are adjacent floats
                cut = low
            middle = _partition(points, start, stop, axis, cut)
        if axis < 0 or max(middle - start, stop - middle) < FEWEST_ROWS:
            nodes.axis[node] = leaves
            leaves += 1
        elif min(middle - start, stop - middle) < FEWEST_ROWS:  # the few are left out, and the rest cut again
            spans[node, int(middle - start >= FEWEST_ROWS)] = middle
            continue
        else:
            nodes.axis[node], nodes.cut[node], nodes.child[node] = axis, cut, count - node
            spans[count, 0], spans[count, 1] = start, middle
            spans[count + 1, 0], spans[count + 1, 1] = middle, stop
            count += 2
        node += 1
    return count, leaves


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
def _partition(points: np.ndarray, start: int, stop: int, axis: int, cut: np.float32) -> int:
    middle = start
    for point in range(start, stop):
        if points[point, axis] <= cut:
            for feature in range(points.shape[1]):
                held = points[middle, feature]
                points[middle, feature] = points[point, feature]
                points[point, feature] = held
            middle += 1
    return middle


@kernel
def find_boxes(points: np.ndarray, nodes: Nodes, root: int, moving: np.ndarray, at: np.ndarray) -> None:
    """Write to `at` the box of each point's leaf. Both `at` and `moving`, which is scratch, are uint32.

    All points step down together, so that no step waits for the last and none branches. Unsigned indices
    spare the test for negative ones.
    """
    axis, cut, child, _ = nodes
    for point in range(len(points)):
        moving[point], at[point] = point, root
    count = len(points) if child[root] else 0
    while count:
        still = np.uint64(0)
        for place in range(count):
            row = moving[place]
            node = at[row]
            node = np.uint32(node + child[node] + (points[row, np.uint32(axis[node])] > cut[node]))
            at[row], moving[still] = node, row
            still += np.uint64(child[node] != 0)
        count = np.int64(still)  # type: ignore[assignment]
    for point in range(len(points)):
        at[point] = axis[at[point]]


@kernel
def add_distances(
    views: np.ndarray,
    nodes: Nodes,
    roots: np.ndarray,
    voters: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` each point's distance from its box, in each tree of its mask in `voters`."""
    moving, at = scratch[0], scratch[1]
    for tree in range(len(roots)):
        points = views[tree % len(views)]
        find_boxes(points, nodes, roots[tree], moving, at)
        for point in range(len(points)):
            if voters[point] >> np.uint64(tree) & np.uint64(1):
                out[point] += _distance(points, point, nodes.boxes, at[point])


@step(reorder=True)
def _distance(points: np.ndarray, point: int, boxes: np.ndarray, box: int) -> float:
    squares = np.float32(0)
    for feature in range(points.shape[1]):
        value = points[point, feature]
        outside = value - min(max(value, boxes[box, 0, feature]), boxes[box, 1, feature])
        squares += outside * outside
    return np.sqrt(squares)


@kernel
def fingerprint(bits: np.ndarray, out: np.ndarray) -> None:
    """Hash each row of uint64. Stored detectors hold these hashes, so the function must never change."""
    for row in range(len(bits)):
        state = np.uint64(0)
        for column in range(bits.shape[1]):
            state ^= bits[row, column] ^ (bits[row, column] >> np.uint64(32))
            state *= np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(29)
        out[row] = state
