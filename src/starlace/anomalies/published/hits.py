"""Which points lie in a set of detectors."""

from collections.abc import Callable

import numpy as np

from starlace.kernels.jit import kernel
from starlace.kernels.pool import run_chunks

_CHUNK_TESTS = 20_000_000


def hit(test: Callable[..., None], points: np.ndarray, detectors: np.ndarray) -> np.ndarray:
    """Run `in_boxes` or `in_spheres` in chunks."""
    points, out = np.array(points, order="C"), np.zeros(len(points), bool)
    chunk = max(1, _CHUNK_TESTS // max(detectors.size, 1))
    run_chunks(lambda start, stop: test(points[start:stop], detectors, out[start:stop]), len(points), chunk)
    return out


@kernel
def in_boxes(points: np.ndarray, boxes: np.ndarray, out: np.ndarray) -> None:
    dimensions = points.shape[1]
    for point in range(len(points)):
        for box in range(len(boxes)):
            axis = 0
            while axis < dimensions and boxes[box, 0, axis] <= points[point, axis] <= boxes[box, 1, axis]:
                axis += 1
            if axis == dimensions:
                out[point] = True
                break


@kernel
def in_spheres(points: np.ndarray, spheres: np.ndarray, out: np.ndarray) -> None:
    dimensions = points.shape[1]
    for point in range(len(points)):
        for sphere in range(len(spheres)):
            squares = 0.0
            for axis in range(dimensions):
                squares += (points[point, axis] - spheres[sphere, axis]) ** 2
            if squares <= spheres[sphere, dimensions] ** 2:
                out[point] = True
                break
