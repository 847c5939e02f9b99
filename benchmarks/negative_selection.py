"""PTS-RNSA beside PT-RNSA and V-detector, on 2-D shapes and on Iris.

    python -m benchmarks.negative_selection [--picture docs/images/detectors.png]

Coverage is the share of the space outside the self squares that detectors cover. Detection is the share of
points outside the shape that are flagged, and false alarms the share of new points inside it. A budget keeps
the detectors found first, so "for equal coverage" is the smallest budget that reaches PT-RNSA's coverage.
"""

import argparse
from bisect import bisect_left
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.datasets import load_iris

from starlace.anomalies import PTRNSA, PTSRNSA, VDetector, plot_detectors
from starlace.anomalies.published.selection import NegativeSelection

SELF_ROWS = 1000
SELF_RADIUS = 0.02
SEEDS = range(3)


def pentagram(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A point of the star is on the inner side of at least four of its five lines."""
    angles = np.pi / 2 + np.arange(5) * 2 * np.pi / 5
    return (np.outer(x, np.cos(angles)) + np.outer(y, np.sin(angles)) < 0.45 * np.cos(0.4 * np.pi)).sum(
        1
    ) >= 4


# Each takes coordinates from the centre of the unit square.
SHAPES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "ring": lambda x, y: abs(np.hypot(x, y) - 0.3) < 0.1,
    "cross": lambda x, y: (np.minimum(abs(x), abs(y)) < 0.1) & (np.maximum(abs(x), abs(y)) < 0.4),
    "pentagram": pentagram,
    "triangle": lambda x, y: (y > -0.35) & (y < 0.4 - 1.9 * abs(x)),
    "stripes": lambda x, y: (x + y + 0.08) % 0.5 < 0.16,
}


def draw(shape: str, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Uniform points, and which lie in the shape."""
    points = rng.random((count, 2))
    return points, SHAPES[shape](*(points - 0.5).T)


def self_rows(shape: str, rng: np.random.Generator) -> np.ndarray:
    points, inside = draw(shape, 20 * SELF_ROWS, rng)
    return points[inside][:SELF_ROWS]


def methods(seed: int, radius: float, bounds: object, coverage: float = 0.99) -> list[NegativeSelection]:
    return [
        PTRNSA(radius, bounds=bounds),
        PTSRNSA(radius, bounds=bounds),
        VDetector(radius, coverage, bounds=bounds, random_state=seed),
    ]


def flagged(method: NegativeSelection, points: np.ndarray) -> float:
    return float((method.predict(points) == -1).mean())


def smallest_budget(method: NegativeSelection, rows: np.ndarray, non_self: np.ndarray, target: float) -> int:
    def reaches(budget: int) -> bool:
        return flagged(clone(method).set_params(max_detectors=budget).fit(rows), non_self) >= target

    budget = 1 + bisect_left(range(1, len(method.detectors_) + 1), True, key=reaches)
    if budget > len(method.detectors_):
        raise RuntimeError(f"{method} never reaches a coverage of {target}.")
    return budget


def measure_shape(shape: str, seed: int) -> list[list[float]]:
    rng = np.random.default_rng(seed)
    rows = self_rows(shape, rng)
    points, inside = draw(shape, 40_000, rng)
    non_self = points[KDTree(rows).query(points, p=np.inf)[0] > SELF_RADIUS]
    fitted = [method.fit(rows) for method in methods(seed, SELF_RADIUS, (0, 1))]
    target = flagged(fitted[0], non_self)
    return [
        [
            len(method.detectors_),
            *(100 * flagged(method, tested) for tested in (non_self, points[~inside], points[inside])),
            smallest_budget(method, rows, non_self, target),
        ]
        for method in fitted
    ]


def measure_iris(species: int, seed: int) -> list[list[float]]:
    """Half of one species is self. Its other half gives false alarms, and the other species detection."""
    X, y = load_iris(return_X_y=True)
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    rng, radius = np.random.default_rng(seed), 0.1
    rows, new = np.split(rng.permutation(X[y == species]), 2)
    points = rng.random((40_000, 4))
    non_self = points[KDTree(rows).query(points, p=np.inf)[0] > radius]
    return [
        [
            len(method.detectors_),
            *(100 * flagged(method, tested) for tested in (non_self, X[y != species], new)),
        ]
        for method in (method.fit(rows) for method in methods(seed, radius, (0, 1)))
    ]


def show(name: str, runs: list[list[list[float]]]) -> None:
    for method, (count, *shares) in zip(("PT", "PTS", "V-detector"), np.mean(runs, axis=0), strict=True):
        cells = [f"{count:.0f}", *(f"{share:.1f}" for share in shares[:3]), *(f"{n:.0f}" for n in shares[3:])]
        print(f"| {name} | {method} | {' | '.join(cells)} |", flush=True)


def save_picture(path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.3), layout="constrained")
    rows = self_rows("pentagram", np.random.default_rng(0))
    for method, ax in zip(methods(0, SELF_RADIUS, (0, 1)), figure.subplots(1, 3), strict=True):
        plot_detectors(method.fit(rows), rows, ax).set(xticks=[], yticks=[], aspect=1)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--picture", type=Path, help="draw the detectors to this file instead")
    if picture := parser.parse_args().picture:
        return save_picture(picture)
    print("| Self | Method | Detectors | Coverage % | Detection % | False alarms % | For equal coverage |")
    for shape in SHAPES:
        show(shape, [measure_shape(shape, seed) for seed in SEEDS])
    for species, name in enumerate(load_iris().target_names):
        show(f"Iris {name}", [measure_iris(species, seed) for seed in SEEDS])


if __name__ == "__main__":
    main()
