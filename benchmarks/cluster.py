"""Measures `starlace.cluster` on worker processes of one thread each.

    python -m benchmarks.cluster routing WORK VECTORS.npy[:cosine] [--shards 16]
    python -m benchmarks.cluster memory WORK [--rows 1000000] [--limit 1GB]
    python -m benchmarks.cluster build WORK [--rows 400000] [--limit 1GB]
    python -m benchmarks.cluster count WORK

routing: a query's recall, and the shards that it visits, by default and after `calibrate` with 1,000 other
queries. VECTORS_queries.npy lies beside VECTORS.npy.
memory: two workers' peak memory while they build and search more than both can hold. Needs Linux.
build, count: the time on one worker and on two, after an untimed small run on the same workers.

WORK is a scratch folder. memory and build write vectors of 768 numbers there, and need 4 times their size.
"""

import argparse
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.neighbors import datasets
from starlace import Graph
from starlace.cluster import ClusterMatcher, ShardedIndex

DIMENSIONS = 768
LATENT = 24
TOPICS = 200
FILE_ROWS = 50_000
QUERIES = 2000
CHECKED = 200  # queries whose true neighbours are looked for
NODES, EDGES = 100_000, 500_000
LONG_COUNT = "MATCH (a)--(b)--(c)--(d)--(e)--(f)--(a)"


@contextmanager
def workers(count: int, limit: str) -> Iterator[Client]:
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}, "silence_logs": 40}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, memory_limit=limit, **quiet) as cluster,
        Client(cluster) as client,
    ):
        yield client


def embeddings(count: int, seed: int) -> np.ndarray:
    """Overlapping topics in a few directions, with a little noise in all."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    topics, axes = fixed.normal(size=(TOPICS, LATENT)), fixed.normal(size=(LATENT, DIMENSIONS))
    latent = topics[random.integers(TOPICS, size=count)] + random.normal(size=(count, LATENT))
    return latent.astype("f4") @ axes.astype("f4") + random.standard_normal((count, DIMENSIONS), "f4")


def source_files(work: Path, rows: int) -> list[Path]:
    paths = [work / f"rows-{number}.npy" for number in range(1, rows // FILE_ROWS + 1)]
    for seed, path in enumerate(paths, 1):
        if not path.exists():
            np.save(path, embeddings(FILE_ROWS, seed))
    return paths


def true_neighbours(paths: list[Path], queries: np.ndarray) -> np.ndarray:
    scores = []
    for path in paths:
        rows = np.load(path)
        scores.append(np.einsum("ij,ij->i", rows, rows) - 2 * queries @ rows.T)
    return np.array([np.concatenate(row).argpartition(10)[:10] for row in zip(*scores, strict=True)])


def skewed_graph(nodes: int, edges: int) -> Graph:
    """A few nodes have hundreds of edges, so that roots differ widely in their work."""
    weights = np.arange(1, nodes + 1) ** -0.5
    ends = np.random.default_rng(0).choice(nodes, (2, edges), p=weights / weights.sum())
    return Graph(nodes, *ends, directed=False)


def peak_memory() -> tuple[int, int]:
    status = Path("/proc/self/status").read_text()
    return os.getpid(), 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def routing(options: argparse.Namespace) -> None:
    data = datasets.read(options.vectors)
    truth = datasets.true_distances(data, options.work)
    with workers(2, "auto") as client:
        path = options.work / "routing"
        np.save(rows := options.work / "routing.npy", data.rows)
        index = ShardedIndex.build(rows, path, client, metric=data.metric, shards=options.shards)
        tuned = ShardedIndex.open(path, client)
        tuned.calibrate(
            np.load(options.vectors.removesuffix(":cosine").replace(".npy", "_queries.npy"))[-1000:]
        )
        print(f"{index}\n   k  asked  recall  shards  calibrated")
        for k in (1, 10, 100):
            for asked in (0.8, 0.95, 0.99):
                print(f"{k:4} {asked:6}", end="")
                for each in (index, tuned):
                    recall = datasets.recall(data, truth, each.search(data.queries, k, asked)[0])
                    print(f" {recall:7.3f} {each.visits(data.queries, k, asked).mean():7.1f}", end="")
                print()


def memory(options: argparse.Namespace) -> None:
    paths, queries = source_files(options.work, options.rows or 1_000_000), embeddings(QUERIES, 0)
    print(f"{sum(path.stat().st_size for path in paths) / 1e9:.2f} GB of vectors; limit {options.limit}")
    with workers(2, options.limit) as client:
        processes = set(client.run(os.getpid).values())

        def report(stage: str) -> None:
            peaks = dict(client.run(peak_memory).values())
            assert set(peaks) == processes, "a worker was restarted"
            print(f"peaks after {stage}:", ", ".join(f"{peak / 1e6:.0f} MB" for peak in peaks.values()))

        index = ShardedIndex.build(paths, options.work / "memory", client, preload=False)
        report("the build")
        index = ShardedIndex.open(options.work / "memory", client)
        for _ in range(3):
            found, _ = index.search(queries)
        report("opening and three searches")
        print(f"peak of the caller, with the scheduler: {peak_memory()[1] / 1e6:.0f} MB")
        size = sum(shard.stat().st_size for shard in index.shards)
        print(f"{index}: {size / 1e9:.2f} GB, {index.visits(queries).mean():.1f} shards a query")
    truth = true_neighbours(paths, queries[:CHECKED])
    print(f"recall@10: {np.mean([np.isin(*pair) for pair in zip(found, truth, strict=False)]):.3f}")


def build(options: argparse.Namespace) -> None:
    paths, path = source_files(options.work, options.rows or 400_000), options.work / "build"
    np.save(small := options.work / "small.npy", embeddings(24_000, 0))
    compare(
        lambda client: ShardedIndex.build(small, path, client, shards=4, preload=False),
        lambda client: ShardedIndex.build(paths, path, client, preload=False),
        options.limit,
    )


def count(options: argparse.Namespace) -> None:
    small, large = skewed_graph(2000, 4000), skewed_graph(NODES, EDGES)
    compare(
        lambda client: ClusterMatcher(small, client).count(LONG_COUNT, unique=True),
        lambda client: ClusterMatcher(large, client).count(LONG_COUNT, unique=True),
        options.limit,
    )


def compare(warm_up: Callable[[Client], object], work: Callable[[Client], object], limit: str) -> None:
    seconds = {}
    for size in (1, 2):
        with workers(size, limit) as client:
            warm_up(client)
            start = time.perf_counter()
            result = work(client)
            seconds[size] = time.perf_counter() - start
        print(f"{size} worker(s): {result} in {seconds[size]:.1f} s")
    print(f"two workers over one: {seconds[1] / seconds[2]:.2f}")


def main() -> None:
    measures = {measure.__name__: measure for measure in (routing, memory, build, count)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("work", type=Path)
    parser.add_argument("vectors", nargs="?")
    parser.add_argument("--shards", type=int, default=16)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--limit", default="1GB")
    options = parser.parse_args()
    if options.measure == "routing" and not options.vectors:
        parser.error("routing needs a file of vectors")
    options.work.mkdir(parents=True, exist_ok=True)
    measures[options.measure](options)


if __name__ == "__main__":
    main()
