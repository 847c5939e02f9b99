"""Starlace for ann-benchmarks and VIBE. Copy this folder into the harness as `algorithms/starlace`."""

import numpy as np

from starlace import Index

from ..base.module import BaseANN  # noqa: TID252 (the harness's package, under either name)

METRICS = {"euclidean": "l2", "angular": "cosine", "cosine": "cosine", "normalized": "cosine", "ip": "ip"}


class Starlace(BaseANN):
    def __init__(self, metric):
        self.metric, self.pool = METRICS[metric], None
        rows = np.random.default_rng(0).integers(256, size=(6000, 64), dtype=np.uint8)
        Index.build(rows).search(rows[0])  # compiles before the clock starts

    def fit(self, X):
        whole = np.array_equal(X[:100], X[:100].round()) and 0 <= X.min() <= X.max() <= 255
        if whole and np.array_equal(X, narrow := X.astype(np.uint8)):  # such sets come as floats
            X = narrow
        self.index = Index.build(X, self.metric, threads=1)

    def set_query_arguments(self, pool):
        self.pool = pool

    def query(self, v, n):
        return self.index.search(v, n, pool=self.pool, threads=1)[0]

    def batch_query(self, X, n):
        self.res = self.index.search(X, n, pool=self.pool)[0]

    def __str__(self):
        return f"Starlace(pool={self.pool})"
