"""Exact search: every query against every row."""

import numpy as np

from starlace import progress
from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd import key_score, lowest_bit, make_key
from starlace.kernels.simd_floats import TILE, score_tile
from starlace.kernels.simd_pool import NO_KEY
from starlace.neighbors.vectors import Picked, Table, Vectors, load_rows

_QUERY_BYTES = 1 << 18  # the queries of one pass stay in the second-level cache
_CALL_WORK = 1 << 31  # multiplications in one kernel call


def scan(
    vectors: Vectors,
    rows: np.ndarray,
    queries: np.ndarray | Vectors | Picked,
    k: int,
    inner: bool = False,
    threads: int | None = 1,
    label: str | None = None,
) -> np.ndarray:
    """The keys of each query's `k` best among `rows` of `vectors`, in order. `split_keys` reads them."""
    keys = np.full((len(queries), k), NO_KEY)
    fitting = min(_QUERY_BYTES // (4 * max(vectors.shape[1], 32)), 128 if len(rows) > 1024 else 2048)
    chunk = max(fitting, TILE) // TILE * TILE
    stride = min(max(_CALL_WORK // (max(vectors.shape[1], 32) * chunk), TILE), vectors.slab_rows())
    listed = np.zeros(len(rows) + TILE, np.uint32)
    listed[: len(rows)] = rows

    def search(start: int, stop: int) -> None:
        bounds, scores = np.empty(stop - start + TILE, np.float32), np.empty(TILE * TILE, np.float32)
        floats, best = np.empty((TILE, vectors.shape[1]), np.float32), keys[start:stop]
        _scan(vectors.table, listed, first, last, queries[start:stop], inner, bounds, scores, floats, best)
        if last == len(rows):
            best.sort()
        advance((stop - start) * (last - first))

    with progress.task(label, len(queries) * len(rows)) as advance:
        for first in range(0, len(rows) if k else 0, stride):
            last = min(first + stride, len(rows))
            run_chunks(search, len(queries), chunk, threads)
    return keys


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers and float32 scores in an array of keys."""
    bits = (keys >> 32).astype(np.int32)
    return keys & 0xFFFFFFFF, (bits ^ ((bits >> 31) & 0x7FFFFFFF)).view(np.float32)


@kernel(_nrt=False)
def _scan(
    table: Table,
    rows: np.ndarray,
    start: int,
    stop: int,
    queries: np.ndarray,
    inner: bool,
    bounds: np.ndarray,
    scores: np.ndarray,
    floats: np.ndarray,
    heaps: np.ndarray,
) -> None:
    for query in range(len(bounds)):
        bounds[query] = key_score(heaps[query, 0]) if query < len(queries) else -np.inf
    for first_row in range(start, stop, TILE):
        tile = rows[first_row:]
        if table.kind:
            load_rows(table, tile, TILE, floats, 0)
        for first in range(0, len(queries), TILE):
            better = score_tile(queries, first, table.data, tile, table.kind, floats, inner, bounds, scores)
            while better:
                lane = lowest_bit(better)
                better &= better - 1
                query, place = first + lane // TILE, first_row + lane % TILE
                if place < stop:
                    keep_best(heaps, query, make_key(scores[lane], rows[place]))
                    bounds[query] = key_score(heaps[query, 0])


@step(_nrt=False)
def keep_best(heaps: np.ndarray, query: int, key: int) -> None:
    """Put `key` in the place of the largest in a query's max-heap, if it is smaller."""
    size, parent = heaps.shape[1], 0
    if key >= heaps[query, 0]:
        return
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        child += heaps[query, min(child + 1, size - 1)] > heaps[query, child]
        if heaps[query, child] <= key:
            break
        heaps[query, parent] = heaps[query, child]
        parent = child
    heaps[query, parent] = key
