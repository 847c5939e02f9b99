"""Starlace for ann-benchmarks and VIBE. Copy this folder into the harness as `algorithms/starlace`."""

import numpy as np

from starlace import Index

from ..base.module import BaseANN  # noqa: TID252 (the harness's package, under either name)

METRICS = {"euclidean": "l2", "angular": "cosine", "cosine": "cosine", "normalized": "cosine", "ip": "ip"}


class Starlace(BaseANN):
    def __init__(self, metric):
        self.metric, self.pool = METRICS[metric], None
        Index.build(np.random.default_rng(0).standard_normal((6000, 64)))  # compiles before the clock starts

    def fit(self, X):
        self.index = Index.build(X, self.metric, threads=1)

    def set_query_arguments(self, pool):
        self.pool = pool

    def query(self, v, n):
        return self.index.search(v, n, pool=self.pool, threads=1)[0]

    def batch_query(self, X, n):
        self.res = self.index.search(X, n, pool=self.pool)[0]

    def __str__(self):
        return f"Starlace(pool={self.pool})"
