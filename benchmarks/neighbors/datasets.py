"""Benchmark vectors, their true neighbours, and recall."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

QUERIES = 1000
DEPTH = 100


class Dataset(NamedTuple):
    """Under cosine the rows and queries have unit length, so Euclidean distance ranks both metrics."""

    name: str
    metric: str
    rows: np.ndarray
    queries: np.ndarray

    @property
    def whole(self) -> bool:
        """Whether the values are bytes."""
        return np.array_equal(self.queries, self.queries.astype(np.uint8))


def read(source: str) -> Dataset:
    """Read `NAME.npy` beside `NAME_queries.npy` (with `:cosine`, for that metric) or an HDF5 file."""
    path = Path(source.removesuffix(":cosine"))
    if path.suffix == ".npy":
        rows, queries = np.load(path), np.load(path.with_stem(path.stem + "_queries"))
        metric = "cosine" if source.endswith(":cosine") else "l2"
    else:
        import h5py

        with h5py.File(path) as file:
            rows, queries = file["train"][:], file["test"][:]
            metric = {"euclidean": "l2", "angular": "cosine", "cosine": "cosine", "normalized": "cosine"}[
                file.attrs["distance"]
            ]
    rows, queries = rows.astype(np.float32, copy=False), queries[:QUERIES].astype(np.float32)
    if metric == "cosine":
        rows, queries = rows[rows.any(axis=1)], queries[queries.any(axis=1)]
        for vectors in (rows, queries):
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Dataset(path.stem, metric, rows, queries)


def true_distances(data: Dataset, work: Path) -> np.ndarray:
    """Each query's squared distances to its nearest rows, found with NumPy alone and kept in `work`."""
    path = work / f"{data.name}.truth.npy"
    if not path.exists():
        norms = np.einsum("ij,ij->i", data.rows, data.rows)
        shortlists = [
            np.argpartition(norms - 2 * queries @ data.rows.T, 2 * DEPTH)[:, : 2 * DEPTH].copy()
            for queries in np.array_split(data.queries, -(-len(data.queries) // 100))
        ]
        np.save(path, np.sort(_distances(data, np.concatenate(shortlists)))[:, :DEPTH])
    return np.load(path)[: len(data.queries)]


def recall(data: Dataset, truth: np.ndarray, found: np.ndarray) -> float:
    """The share of answers that are as near as the true k-th neighbour, so that ties count."""
    found = np.sort(found.astype(np.int64))
    valid = (found >= 0) & (found < len(data.rows)) & (np.diff(found, prepend=-1) > 0)
    near = _distances(data, np.where(valid, found, 0)) <= truth[:, [found.shape[1] - 1]] * (1 + 1e-6)
    return float(np.mean(valid & near))


def _distances(data: Dataset, found: np.ndarray) -> np.ndarray:
    gaps = (data.rows[rows] - query for rows, query in zip(found, data.queries, strict=True))
    return np.array([np.einsum("ij,ij->i", gap, gap) for gap in gaps])
