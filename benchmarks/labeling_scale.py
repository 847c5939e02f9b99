"""How the labeler's time and memory grow with the table.

    python -m benchmarks.labeling_scale [--rows 100000 1000000] [--links]

Each size runs in a new process, on 10 classes of 3 Gaussian clusters each in 32 columns. Set-up includes the
neighbour graph, and not compiling. Memory is the peak above that of the process before it made the table.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from starlace import Index, Labeler

ANSWERS = 100
MANY_LABELS = 20_000
LINKS_A_ROW = 5


def make(count, linked):
    rng = np.random.default_rng(0)
    centres, basis = (
        1.5 * rng.standard_normal((30, 12), np.float32),
        rng.standard_normal((12, 32), np.float32),
    )
    cluster = rng.integers(30, size=count)
    X = (centres[cluster] + rng.standard_normal((count, 12), np.float32)) @ basis
    return (
        X,
        cluster % 10,
        rng.integers(count, size=(LINKS_A_ROW * count, 2), dtype=np.int32) if linked else None,
    )


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def answer_times(labeler, y, count, find=None):
    row, times = labeler.suggest(1), []
    for _ in range(count):
        row, seconds = timed(lambda row=row: labeler.teach(row, y[row]) or labeler.suggest(1, find=find))
        times.append(seconds)
    return times


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(count, linked):
    X, _, edges = make(6000, linked)
    Labeler(X, edges)  # loads the kernels
    before = peak_megabytes()
    X, y, edges = make(count, linked)
    graph, graph_seconds = timed(lambda: Index.build(X).knn_graph(12))
    labeler, own_seconds = timed(lambda: Labeler(X, edges, neighbors=graph))
    memory = peak_megabytes() - before
    times = answer_times(labeler, y, ANSWERS)
    predicted, predict_seconds = timed(labeler.predict)
    with tempfile.TemporaryDirectory() as folder:
        labeler.save(path := Path(folder) / "labeler")
        reopen_seconds = timed(lambda: Labeler.load(path, X).suggest(1))[1]
    searches = answer_times(labeler, y, 9, find=0)
    labeler.teach(np.arange(MANY_LABELS), y[:MANY_LABELS])
    many_labels = answer_times(labeler, y, 5)
    finer = 100 * y + np.argsort(np.argsort(X[:, 0])) * 100 // count
    labeler.forget(list(labeler.labels))
    labeler.teach(np.arange(3000), finer[:3000])
    return {
        "Set-up, s": graph_seconds + own_seconds,
        "of which the neighbour graph, s": graph_seconds,
        "Peak memory of set-up, MB": memory,
        "Answer and next suggestion, median, s": np.median(times),
        "the slowest, s": max(times),
        f"the median with {MANY_LABELS:,} labels, s": np.median(many_labels),
        "with 3,000 labels in 1,000 classes, s": np.median(answer_times(labeler, finer, 5)),
        "when finding one class, s": np.median(searches),
        "Predict all rows, s": predict_seconds,
        "Load and suggest, s": reopen_seconds,
        f"Accuracy after {ANSWERS} answers, %": 100 * (predicted == y).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--links", action="store_true", help=f"add {LINKS_A_ROW} random links a row")
    options = parser.parse_args()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        results = [pool.submit(measure, count, options.links).result() for count in options.rows]
    print(f"{'Rows':42}", *(f"{count:10,}" for count in options.rows), "    growth")
    for name in results[0]:
        values = [result[name] for result in results]
        print(f"{name:42}", *(f"{value:10.3f}" for value in values), f"{values[-1] / values[0]:10.1f}")


if __name__ == "__main__":
    main()
