"""How build and search scale with threads and with rows.

python -m benchmarks.neighbors.scaling DATA/sift.npy
"""

import argparse
import time

import numpy as np

from benchmarks.neighbors import datasets, peers
from starlace import Index


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def generated(count: int) -> np.ndarray:
    """Rows of 48 columns from 100 overlapping clusters, each spread over 16 directions of its own."""
    random = np.random.default_rng(0)
    centres, bases = random.standard_normal((100, 48)), random.standard_normal((100, 16, 48)) / 4
    clusters = centres[:, None] + random.standard_normal((100, count // 100, 16)) @ bases
    return random.permutation(clusters.reshape(-1, 48)).astype(np.float32)


def threads(data: datasets.Dataset) -> None:
    queries, builds, searches = np.tile(data.queries, (20, 1)), {}, {}
    for count in (1, 2):
        builds[count], index = timed(Index.build, data.rows, data.metric, threads=count)
        searches[count] = min(timed(index.search, queries, threads=count)[0] for _ in range(3))
    for name, seconds in [("Build", builds), (f"{len(queries):,} searches", searches)]:
        print(f"{name}: {seconds[1]:.2f} s on one, {seconds[2]:.2f} s on two, {seconds[1] / seconds[2]:.2f}×")


def rows() -> None:
    small, _ = timed(Index.build, generated(100_000))
    large, index = timed(Index.build, generated(1_000_000))
    print(
        f"Build on all cores: 100,000 rows {small:.2f} s, 1,000,000 rows {large:.2f} s, {large / small:.1f}×"
    )
    print(f"knn_graph(12) of the 1,000,000: {timed(index.knn_graph, 12)[0]:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source")
    source = parser.parse_args().source
    peers.compile_starlace()
    threads(datasets.read(source))
    rows()
