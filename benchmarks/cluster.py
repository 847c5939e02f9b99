"""Measures `starlace.cluster` on worker processes of one thread each.

    python -m benchmarks.cluster routing WORK VECTORS.npy[:cosine] [--shards 16]
    python -m benchmarks.cluster memory WORK [--rows 1000000] [--limit 1GB]
    python -m benchmarks.cluster scaling WORK [--rows 400000] [--limit 1GB]

routing: a query's recall, and the shards that it visits. VECTORS_queries.npy lies beside VECTORS.npy.
memory: two workers' peak memory while they build and search more than both can hold. Needs Linux.
scaling: a build and a long count on one worker and on two, after an untimed small run on the same workers.

WORK is a scratch folder. The last two write vectors of 768 numbers there, and need 4 times their size.
"""

import argparse
import os
import re
import shutil
import time
from collections.abc import Iterator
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
        index = ShardedIndex.build(data.rows, path, client, metric=data.metric, shards=options.shards)
        print(f"{index}\n{'k':>4} {'asked':>6} {'recall':>7} {'shards':>7}")
        for k in (1, 10, 100):
            for asked in (0.8, 0.9, 0.95, 0.99):
                recall = datasets.recall(data, truth, index.search(data.queries, k, asked)[0])
                print(f"{k:4} {asked:6} {recall:7.3f} {index.visits(data.queries, k, asked).mean():7.1f}")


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


def scaling(options: argparse.Namespace) -> None:
    paths, graph = source_files(options.work, options.rows or 400_000), skewed_graph(NODES, EDGES)
    path, seconds = options.work / "scaling", {}
    for count in (1, 2):
        with workers(count, options.limit) as client:
            ShardedIndex.build(embeddings(24_000, 0), path, client, shards=4, preload=False)
            ClusterMatcher(skewed_graph(2000, 8000), client).count(LONG_COUNT, unique=True)
            shutil.rmtree(path)
            start = time.perf_counter()
            index = ShardedIndex.build(paths, path, client, preload=False)
            built = time.perf_counter()
            total = ClusterMatcher(graph, client).count(LONG_COUNT, unique=True)
            seconds[count] = np.array([built - start, time.perf_counter() - built])
        print(
            f"{count} worker(s): {index} in {seconds[count][0]:.1f} s; {total} in {seconds[count][1]:.1f} s"
        )
    shutil.rmtree(path)
    print("two workers over one: build {:.2f}, count {:.2f}".format(*seconds[1] / seconds[2]))


def main() -> None:
    measures = {measure.__name__: measure for measure in (routing, memory, scaling)}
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
