"""Queries a second under a random filter, for Starlace, faiss and hnswlib, on one thread.

    python -m benchmarks.neighbors.filters DATA/glosses.npy:cosine --work WORK

Each library gets the filter in its own form, made once: ids, a bitmap, or a Python callable.
"""

import argparse
from functools import partial
from pathlib import Path

import faiss
import numpy as np

from benchmarks.neighbors import datasets, peers
from benchmarks.neighbors.__main__ import POOLS, speed
from benchmarks.neighbors.report import MODES, Curve

SHARES = (0.01, 0.1, 0.5)
K, TARGET, QUERIES = 10, 0.95, 300


def searchers(data: datasets.Dataset, work: Path):
    """For each library: a function from a mask and a pool to a search call, and where that puts the rows."""
    ours, hnsw, graph = peers.Starlace(), peers.Hnswlib(M=16), peers.FaissHNSW(factory="HNSW16")
    for contender in (ours, hnsw, graph):
        contender.load(data, peers.built(contender, data, work).folder)
    flat = faiss.downcast_index(graph.index.storage)

    def selector(mask):
        return faiss.IDSelectorBitmap(np.packbits(mask, bitorder="little"))

    def starlace(mask, pool):
        return partial(ours.searcher(K, pool), only=np.flatnonzero(mask))

    def hnswlib(mask, pool):
        return partial(hnsw.searcher(K, pool), filter=mask.tolist().__getitem__)

    def faiss_hnsw(mask, pool):
        options = faiss.SearchParametersHNSW(sel=selector(mask), efSearch=pool)
        return partial(graph.index.search, k=K, params=options)

    def faiss_flat(mask, pool):
        return partial(flat.search, k=K, params=faiss.SearchParameters(sel=selector(mask)))

    return [(starlace, 0), (hnswlib, 0), (faiss_hnsw, 1), (faiss_flat, 1)]


def measure(data: datasets.Dataset, work: Path) -> None:
    libraries = searchers(data, work)
    print(f"\n| {data.name} | library |", *(f"{mode} |" for mode in MODES))
    for share in SHARES:
        mask = np.random.default_rng(0).random(len(data.rows)) < share
        part = data._replace(
            name=f"{data.name}-{share}", rows=data.rows[mask], queries=data.queries[:QUERIES]
        )
        truth, places = datasets.true_distances(part, work), np.where(mask, np.cumsum(mask) - 1, -1)
        for searcher, column in libraries:
            steps = []
            for pool in POOLS:
                search = searcher(mask, pool)
                found = search(part.queries[: 20 if searcher.__name__ == "faiss_flat" else None])[column]
                asked = part._replace(queries=part.queries[: len(found)])
                rows = np.where(found >= 0, places[found], -1)
                steps.append((datasets.recall(asked, truth[: len(found)], rows), search))
                if steps[-1][0] >= TARGET:
                    break
            rates = (
                np.array([speed(search, data.queries, batched) for _, search in steps[-2:]])
                for batched in (True, False)
            )
            curve = Curve("", "", [recall for recall, _ in steps[-2:]], *rates, 0, 0)
            cells = (f"{curve.at(TARGET, mode):,.0f} |" for mode in MODES)
            print(f"| {share:.0%} | {searcher.__name__} |", *cells, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    for source in options.sources:
        measure(datasets.read(source), options.work)
