"""The recall that each file of queries gets when it asks for 0.95, by default and after `calibrate`.

    python -m benchmarks.neighbors.promise DATA/glosses.npy:cosine DATA/glosses_{queries,questions}.npy

Half of a file's queries calibrate the index, and the other half are measured, on one thread.
"""

import argparse
import copy
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.neighbors import datasets
from benchmarks.neighbors.__main__ import speed
from starlace import Index


def report(index: Index, queries: np.ndarray) -> str:
    search = partial(index.search, threads=1)
    recall = np.mean(search(queries)[1] <= search(queries, recall=1)[1][:, -1:])
    return f"{recall:.3f} | {speed(search, queries, batched=True):,.0f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source")
    parser.add_argument("queries", nargs="+", type=Path)
    options = parser.parse_args()
    data = datasets.read(options.source)
    index = Index.build(data.rows, data.metric)
    print("| queries | recall | a second | calibrated: recall | a second |")
    for path in options.queries:
        tuned, (sample, queries) = copy.copy(index), np.array_split(np.load(path), 2)
        tuned.calibrate(sample)
        print(f"| {path.stem} |", report(index, queries), report(tuned, queries))
