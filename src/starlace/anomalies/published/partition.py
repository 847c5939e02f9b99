"""Partition, test and spread: the detector generation of PT-RNSA and PTS-RNSA.

The space is the unit cube. A box is an array [low or high, axis], and each self row is a cube. A box touches
self if their insides meet.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from starlace.kernels.jit import kernel, step

_MOST_AXES_AT_ONCE = 3  # a box has 2ᵈ children, so in more dimensions only its widest axis is halved
_PARTITIONS_PER_DETECTOR = 10
_MOST_QUEUED_ROWS = 50_000_000
_CLEARANCE = 1e-9  # keeps a spread detector's wall strictly apart from self

# A child is OPEN until tested. It is DROPPED if merged away, too small to halve, or inside one self cube.
_OPEN, _MATURE, _QUEUED, _DROPPED = range(4)


class Children(NamedTuple):
    boxes: np.ndarray
    states: np.ndarray
    touching: np.ndarray  # bool [child, cube]


def generate_boxes(
    self_rows: np.ndarray, self_radius: float, min_radius: float, budget: int, spread: bool
) -> tuple[np.ndarray, bool]:
    """The mature detectors, in the order found, and whether the queue ran out before the budget did."""
    dimensions, reach = self_rows.shape[1], self_radius + _CLEARANCE
    cubes = np.ascontiguousarray(np.stack([self_rows - reach, self_rows + reach], axis=1))
    fan = 2**dimensions if dimensions <= _MOST_AXES_AT_ONCE else 2
    queue = deque([(np.array([np.zeros(dimensions), np.ones(dimensions)]), np.arange(len(cubes)))])
    queued_rows, partitions = len(cubes), 0
    detectors: list[np.ndarray] = []
    while (
        queue
        and len(detectors) < budget
        and partitions < _PARTITIONS_PER_DETECTOR * max(budget, 1000)
        and queued_rows < _MOST_QUEUED_ROWS
    ):
        parent, members = queue.popleft()
        queued_rows, partitions = queued_rows - len(members), partitions + 1
        children = Children(
            np.empty((fan, 2, dimensions)), np.full(fan, _OPEN), np.zeros((fan, len(members)), bool)
        )
        _divide(parent, cubes[members], float(min_radius), spread, children)
        for child, state in enumerate(children.states.tolist()):
            if state == _MATURE:
                detectors.append(children.boxes[child])
            elif state == _QUEUED:
                queue.append((children.boxes[child], members[children.touching[child]]))
                queued_rows += len(queue[-1][1])
    return np.array(detectors[:budget]).reshape(-1, 2, dimensions), not queue and len(detectors) <= budget


@kernel
def _divide(
    parent: np.ndarray, cubes: np.ndarray, min_radius: float, spread: bool, children: Children
) -> None:
    """One turn of the method on a box and the self cubes that touch it."""
    _partition(parent, children.boxes)
    while spread:
        best, largest = -1, 0.0
        for child in range(len(children.boxes)):
            if children.states[child] == _OPEN and _is_empty(children.boxes[child], cubes):
                share = _best_move(child, parent, cubes, children)[0]
                if share > largest:
                    best, largest = child, share
        if best < 0:
            break
        _spread(best, parent, cubes, children)
        children.states[best] = _MATURE
    for child in range(len(children.boxes)):
        if children.states[child] == _OPEN:
            children.states[child] = _test(children.boxes[child], cubes, min_radius, children.touching[child])


@step
def _partition(parent: np.ndarray, boxes: np.ndarray) -> None:
    """Halve every axis if there is a child for each corner, and otherwise the widest."""
    widest = _widest(parent)
    for child in range(len(boxes)):
        for axis in range(parent.shape[1]):
            boxes[child, 0, axis], boxes[child, 1, axis] = parent[0, axis], parent[1, axis]
            if len(boxes) > 2 or axis == widest:
                side = child >> axis & 1 if len(boxes) > 2 else child
                boxes[child, 1 - side, axis] = (parent[0, axis] + parent[1, axis]) / 2


@step
def _test(box: np.ndarray, cubes: np.ndarray, min_radius: float, touching: np.ndarray) -> int:
    state, widest = _MATURE, _widest(box)
    for cube in range(len(cubes)):
        if _meets(cubes[cube], box, -1):
            if (box[1, widest] - box[0, widest]) / 2 < min_radius or _holds(cubes[cube], box, -1):
                return _DROPPED
            state, touching[cube] = _QUEUED, True
    return state


@step
def _spread(child: int, parent: np.ndarray, cubes: np.ndarray, children: Children) -> None:
    """Move one wall at a time. Siblings in the way shrink, or merge into the child."""
    box = children.boxes[child]
    while True:
        _, side, axis, wall = _best_move(child, parent, cubes, children)
        if box[side, axis] == wall:
            return
        box[side, axis] = wall
        for sibling in range(len(children.boxes)):
            other = children.boxes[sibling]
            if sibling != child and children.states[sibling] == _OPEN and _meets(other, box, -1):
                other[1 - side, axis] = wall
                if other[0, axis] >= other[1, axis]:
                    children.states[sibling] = _DROPPED


@step
def _best_move(
    child: int, parent: np.ndarray, cubes: np.ndarray, children: Children
) -> tuple[float, int, int, float]:
    """The move that gains most: the share of the parent that it gives, then its side, axis and new wall."""
    box, share = children.boxes[child], 1.0
    best = (1.0, 0, 0, box[0, 0])
    for axis in range(box.shape[1]):
        width = box[1, axis] - box[0, axis]
        share *= width / (parent[1, axis] - parent[0, axis])
        for side in range(2):
            if box[side, axis] != parent[side, axis]:
                wall = _farthest_wall(child, side, axis, parent[side, axis], cubes, children)
                growth = 1 + abs(wall - box[side, axis]) / width
                if growth > best[0]:
                    best = (growth, side, axis, wall)
    return share * best[0], best[1], best[2], best[3]


@step
def _farthest_wall(
    child: int, side: int, axis: int, wall: float, cubes: np.ndarray, children: Children
) -> float:
    """How far towards `wall` one wall of an empty child can go."""
    box = children.boxes[child]
    for cube in range(len(cubes)):
        wall = _stopped(box, side, axis, wall, cubes[cube])
    for sibling in range(len(children.boxes)):
        state, other = children.states[sibling], children.boxes[sibling]
        # A sibling that sticks out sideways would not stay a box if it gave way.
        if state == _MATURE or (state == _OPEN and not _holds(box, other, axis)):
            wall = _stopped(box, side, axis, wall, other)
    return wall


@step
def _stopped(box: np.ndarray, side: int, axis: int, wall: float, obstacle: np.ndarray) -> float:
    """The obstacle's near face if it lies in the way of the box's wall, and otherwise `wall`."""
    face = obstacle[1 - side, axis]
    ahead = box[1, axis] <= face < wall if side else wall < face <= box[0, axis]
    return face if ahead and _meets(obstacle, box, axis) else wall


@step
def _is_empty(box: np.ndarray, cubes: np.ndarray) -> bool:
    cube = 0
    while cube < len(cubes) and not _meets(cubes[cube], box, -1):
        cube += 1
    return cube == len(cubes)


@step
def _meets(one: np.ndarray, other: np.ndarray, ignored: int) -> bool:
    for axis in range(one.shape[1]):
        if axis != ignored and (one[0, axis] >= other[1, axis] or other[0, axis] >= one[1, axis]):
            return False
    return True


@step
def _holds(outer: np.ndarray, inner: np.ndarray, ignored: int) -> bool:
    for axis in range(outer.shape[1]):
        if axis != ignored and (outer[0, axis] > inner[0, axis] or inner[1, axis] > outer[1, axis]):
            return False
    return True


@step
def _widest(box: np.ndarray) -> int:
    widest = 0
    for axis in range(box.shape[1]):
        if box[1, axis] - box[0, axis] > box[1, widest] - box[0, widest]:
            widest = axis
    return widest
