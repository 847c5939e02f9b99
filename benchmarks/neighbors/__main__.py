"""Recall against queries a second, for Starlace and its peers, on one thread.

    python -m benchmarks.neighbors DATA/fashion.npy DATA/glosses.npy:cosine DATA/sift.npy --work WORK

A source may also be an ann-benchmarks HDF5 file. Indexes, their build times and their recalls are kept in
WORK, so that a later run only times the searches. Needs rabitqlib, scalable-vs, hnswlib, faiss-cpu, h5py and
matplotlib.
"""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np

from benchmarks.neighbors import datasets, peers, report
from benchmarks.neighbors.report import Curve

POOLS = (10, 14, 20, 28, 40, 56, 80, 100, 140, 200, 280, 400, 560, 800, 1100, 1600, 2300, 3200)
SECONDS = 0.06  # for one timing
TIMINGS, ROUNDS = 3, 3  # the best timing of all rounds counts
AVX2 = "+avx,+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt"


def recalls(
    contender: peers.Contender, data: datasets.Dataset, k: int, work: Path, folder: Path
) -> dict[int, float]:
    """The recall of each pool, up to the first that meets the highest target."""
    path = folder.with_name(f"{folder.name}.recall{k}.json")
    if not path.exists() or path.stat().st_mtime < max(part.stat().st_mtime for part in folder.iterdir()):
        truth, found = datasets.true_distances(data, work), {}
        for pool in (pool for pool in POOLS if pool >= k):
            result = contender.searcher(k, pool)(contender.typed(data.queries))
            found[pool] = datasets.recall(data, truth, contender.rows(result))
            if found[pool] >= max(report.TARGETS):
                break
        path.write_text(json.dumps(found))
    return {int(pool): recall for pool, recall in json.loads(path.read_text()).items()}


def speed(search, queries: np.ndarray, batched: bool) -> float:
    """Queries a second. Each timing takes the next queries in turn, to keep the cache cold."""
    best, count = 0.0, 10
    for _ in range(1 + TIMINGS):
        calls = [queries[:count]] if batched else list(queries[:count, None])
        start = time.perf_counter()
        for call in calls:
            search(call)
        rate = count / (time.perf_counter() - start)
        best = max(best, rate) if count > 10 else 0.0
        queries, count = np.roll(queries, -count, axis=0), int(np.clip(rate * SECONDS, 20, len(queries)))
    return best


def measure(
    contenders: list[peers.Contender], data: datasets.Dataset, options: argparse.Namespace
) -> list[Curve]:
    """The libraries take turns in each round, so that a slow spell of the machine does not fall on one."""
    curves, pools = [], []
    for contender in contenders:
        built = peers.built(contender, data, options.work, again=contender.name in options.rebuild)
        contender.load(data, built.folder)
        found = recalls(contender, data, options.k, options.work, built.folder)
        pools.append([*found])
        curves.append(
            Curve(
                contender.library, contender.name, [*found.values()], *np.zeros((2, len(found))), *built[1:]
            )
        )
    for _ in range(0 if options.untimed else ROUNDS):
        for contender, sizes, curve in zip(contenders, pools, curves, strict=True):
            queries = contender.typed(data.queries)
            for best, batched in [(curve.batch, True), (curve.single, False)]:
                rates = [speed(contender.searcher(options.k, pool), queries, batched) for pool in sizes]
                np.maximum(best, rates, out=best)
    for contender in contenders:
        del contender.index
    return curves


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--peers", nargs="*", default=[""], help="only those whose names start so")
    parser.add_argument(
        "--rebuild", nargs="*", default=["Starlace"], help="names to build even if WORK has them"
    )
    parser.add_argument("--built-only", action="store_true", help="leave out the peers that WORK lacks")
    parser.add_argument("--untimed", action="store_true", help="only build and find recalls")
    parser.add_argument("--avx2", action="store_true", help="compile Starlace without AVX-512 or VNNI")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    if options.avx2:
        os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=AVX2)
    options.work.mkdir(parents=True, exist_ok=True)
    peers.compile_starlace()
    results = {}
    for data in map(datasets.read, options.sources):
        chosen = [peer for peer in peers.PEERS if peer.name.startswith(tuple(options.peers))]
        chosen = [
            peer
            for peer in chosen
            if not options.built_only or peers.record(peer, data, options.work).exists()
        ]
        curves = measure([peers.Starlace(), *chosen], data, options)
        if not options.untimed:
            results[f"{data.name}, {len(data.rows):,} × {data.rows.shape[1]}"] = curves
            report.print_table(data.name, curves)
    if results:
        report.print_ratios(results)
        if options.plot:
            report.plot(results, options.k, options.plot)


if __name__ == "__main__":
    main()
