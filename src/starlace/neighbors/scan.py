"""Exact search: every query against every row."""

import numpy as np

from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks
from starlace.kernels.simd import key_score, lowest_bit, make_key
from starlace.kernels.simd_floats import TILE, score_tile

NO_KEY = 0x7F800000_FFFFFFFF  # an infinite score, and no row
_QUERY_BYTES = 1 << 18  # the queries of one pass stay in the second-level cache
_CALL_WORK = 1 << 31  # multiplications in one kernel call
_CHUNK_WORK = 1 << 34  # and in one chunk, which Ctrl-C waits for on other threads


def scan(
    vectors: np.ndarray,
    rows: np.ndarray,
    queries: np.ndarray,
    k: int,
    inner: bool = False,
    threads: int | None = 1,
    label: str | None = None,
) -> np.ndarray:
    """The keys of each query's `k` best among `rows` of `vectors`, in order. `split_keys` reads them."""
    keys = np.full((len(queries), k), NO_KEY)
    width = max(vectors.shape[1], 32)
    fitting = min(_QUERY_BYTES // (4 * width), 128 if len(rows) > 1024 else 2048)
    chunk = max(min(fitting, _CHUNK_WORK // (width * len(rows) + 1)), TILE) // TILE * TILE
    stride = max(_CALL_WORK // (width * chunk), TILE) // TILE * TILE
    listed = _padded(rows)

    def search(start: int, stop: int) -> None:
        asked, best = _padded(np.arange(start, stop)), keys[start:stop]
        bounds = np.full(len(asked), -np.inf, np.float32)
        bounds[: stop - start] = np.inf
        scores = np.empty(TILE * TILE, np.float32)
        for first in range(0, len(rows), stride):
            last = min(first + stride, len(rows))
            _scan(vectors, listed, first, last, queries, asked, inner, bounds, scores, best)
        best.sort()

    if k:
        run_chunks(search, len(queries), chunk, threads, label)
    return keys


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers and float32 scores in an array of keys."""
    bits = (keys >> 32).astype(np.int32)
    return keys & 0xFFFFFFFF, (bits ^ ((bits >> 31) & 0x7FFFFFFF)).view(np.float32)


def _padded(numbers: np.ndarray) -> np.ndarray:
    padded = np.zeros(-(-len(numbers) // TILE) * TILE, np.uint32)
    padded[: len(numbers)] = numbers
    return padded


@kernel(_nrt=False)
def _scan(
    vectors: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
    queries: np.ndarray,
    asked: np.ndarray,
    inner: bool,
    bounds: np.ndarray,
    scores: np.ndarray,
    heaps: np.ndarray,
) -> None:
    for first_row in range(start, stop, TILE):
        for first in range(0, len(asked), TILE):
            better = score_tile(queries, asked, first, vectors, rows, first_row, inner, bounds, scores)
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
