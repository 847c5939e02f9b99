"""Seconds to fit and score, beside scikit-learn's IsolationForest, and memory on a wide table.

python -m benchmarks.anomalies_speed
"""

import timeit
import tracemalloc
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest

from starlace import Detector


def table(rows: int, columns: int) -> np.ndarray:
    """Five clusters, with a long tail in every other column."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(5, columns))[rng.integers(5, size=rows)]
    X[:, ::2] = np.exp(X[:, ::2])
    return X


def seconds(model: Any, X: np.ndarray) -> float:
    """The better of two runs."""
    return min(timeit.repeat(lambda: model.fit(X).score_samples(X), number=1, repeat=2))


def peak_megabytes(model: Any, X: np.ndarray) -> float:
    """What fitting, scoring and explaining allocate, on top of the table itself."""
    tracemalloc.start()
    model.fit(X).score_samples(X)
    model.explain(X[:10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    seconds(Detector(), table(1000, 20))  # compiles
    print("| Rows × 20 | IsolationForest | Detector | `assume_clean` | Detector, all cores |")
    for rows in (250_000, 500_000, 1_000_000):
        X = table(rows, 20)
        models = [
            IsolationForest(random_state=0),
            Detector(threads=1),
            Detector(assume_clean=True, threads=1),
            Detector(),
        ]
        print(f"| {rows:,} | {' | '.join(f'{seconds(model, X):.2f}' for model in models)} |", flush=True)
    X = table(10_000, 1500)
    for assume_clean in (False, True):
        peak = peak_megabytes(Detector(assume_clean=assume_clean), X)
        print(f"10,000 × 1,500, assume_clean={assume_clean}: {peak:.0f} MB beside the table")


if __name__ == "__main__":
    main()
