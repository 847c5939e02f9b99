"""Build and search a mapped file of vectors, in memory and then under a cap on private memory. Needs Linux.

    python -m benchmarks.neighbors.memory WORK [--rows 250000] [--dtype float32] [--metric l2]

The cap, RLIMIT_DATA, is a quarter of the vectors' size above what the process holds once its kernels are
loaded. It does not limit the system's cache of files, so the last searches start with the file out of that.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

from benchmarks.cluster import DIMENSIONS, embeddings
from starlace import Index

BLOCK, QUERIES, COLD_QUERIES = 10_000, 2000, 100


def held(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def rate(index: Index, queries: np.ndarray) -> str:
    start = time.perf_counter()
    index.search(queries, threads=1)
    return f"{len(queries) / (time.perf_counter() - start):,.0f} queries a second"


def run(source: Path, metric: str, capped: bool) -> None:
    rows, queries, path = np.load(source, mmap_mode="r"), embeddings(QUERIES, 0), source.with_suffix(".index")
    Index.build(rows[:5100, :64], metric, threads=1).search(queries[:2, :64])
    before, peak = held("RssAnon"), [0]

    def watch() -> None:
        while True:
            peak[0] = max(peak[0], held("RssAnon") - before)
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    if capped:
        resource.setrlimit(resource.RLIMIT_DATA, (held("VmData") + rows.nbytes // 4, resource.RLIM_INFINITY))
    start = time.perf_counter()
    index = Index.build(rows, metric, threads=1, path=path if capped else None)
    print(f"{'With' if capped else 'Without'} a path: {index} in {time.perf_counter() - start:.1f} s")
    found, exact = (index.search(queries[:200], recall=recall, threads=1)[1] for recall in (0.95, 1))
    print(f"  recall {np.mean(found <= exact[:, -1:]):.3f}, {rate(index, queries)}")
    print(f"  private memory: {peak[0] / 1e6:.0f} MB more than the first {before / 1e6:.0f} MB")
    if capped:
        del index
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        index = Index.load(path, mmap=True, verify=False)
        print(f"  from disk: {rate(index, queries[:COLD_QUERIES])}; file {path.stat().st_size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--rows", type=int, default=250_000)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--metric", default="l2")
    parser.add_argument("--only", choices=["memory", "capped"], help="run one of the two, in this process")
    options = parser.parse_args()
    source = options.work / f"embeddings-{options.rows}-{options.dtype}.npy"
    if not source.exists():
        rows = np.lib.format.open_memmap(source, "w+", options.dtype, (options.rows, DIMENSIONS))
        for start in range(0, options.rows, BLOCK):
            rows[start : start + BLOCK] = embeddings(min(BLOCK, options.rows - start), start + 1)
        rows.flush()
    if options.only:
        return run(source, options.metric, options.only == "capped")
    print(f"{source.stat().st_size / 1e6:.0f} MB of vectors", flush=True)
    for only in ("memory", "capped"):
        subprocess.run([sys.executable, "-m", __spec__.name, *sys.argv[1:], "--only", only], check=True)


if __name__ == "__main__":
    main()
