"""The detector generation of V-detector: random spheres, each as large as the nearest self row allows.

The space is the unit cube, and a self row is a ball. A sphere is its centre followed by its radius.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from starlace.anomalies.published.hits import hit, in_spheres

_FEWEST_DRAWS, _MOST_DRAWS = 200, 100_000
_CLEARANCE = 1e-9  # keeps a detector strictly apart from self


def generate_spheres(
    self_rows: np.ndarray, self_radius: float, coverage: float, budget: int, rng: np.random.RandomState
) -> tuple[np.ndarray, bool]:
    """The detectors, in the order found, and whether the estimated coverage was reached within the budget.

    Each round draws points. If the detectors already cover enough of those outside self, that ends it.
    Otherwise each such point that is still uncovered becomes a detector.
    """
    nearest, dimensions = KDTree(self_rows), self_rows.shape[1]
    draws = min(max(_FEWEST_DRAWS, math.ceil(40 / (1 - coverage))), _MOST_DRAWS)
    spheres: list[np.ndarray] = []
    while True:
        detectors = np.array(spheres).reshape(-1, dimensions + 1)
        points = rng.random_sample((draws, dimensions))
        radii = nearest.query(points)[0] - self_radius - _CLEARANCE
        non_self = np.column_stack([points, radii])[radii > 0]
        candidates = non_self[~hit(in_spheres, non_self[:, :-1], detectors)]
        reached = len(candidates) <= (1 - coverage) * len(non_self)
        if reached or len(spheres) == budget:
            return detectors, reached
        while len(candidates) and len(spheres) < budget:
            spheres.append(candidates[0].copy())  # a view would keep all the candidates alive
            candidates = candidates[~hit(in_spheres, candidates[:, :-1], candidates[:1])]
