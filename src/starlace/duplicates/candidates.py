"""The pairs worth comparing: neighbours in an index of spellings, and rows that share a cell."""

import numpy as np

from starlace.duplicates.comparison import spelt, weight_of, words_in
from starlace.duplicates.records import Records
from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks
from starlace.neighbors import Index

_DIMENSIONS = 128
_NEIGHBORS = 8
_DEGREE = 16
_POOL = 32
_SMALL = 50_000
_WINDOW = 3
_LEAST_COSINE = 0.3
_CHUNK = 20_000


def candidate_pairs(records: Records, seed: int, threads: int | None) -> np.ndarray:
    """[pair, 2]: distinct pairs of rows, the lower first."""
    size = len(records.values)
    vectors = np.zeros((size, _DIMENSIONS), np.float32)
    run_chunks(lambda start, stop: _sketch(records, start, vectors[start:stop]), size, _CHUNK, threads)
    index = Index.build(vectors, threads=threads, seed=seed, candidates=_DEGREE, degree=_DEGREE)
    nearest, distances = index.search(vectors, _NEIGHBORS + 1, threads=threads, pool=_POOL)
    # The more rows, the nearer strangers come by chance. A small table can afford to look at them all.
    near = (distances < 0.95 * distances[:, -1:]) | (size < _SMALL)
    found = [np.column_stack([np.nonzero(near)[0], nearest[near]])]
    # Rows that share a cell are sorted by two other telling columns, and meet those next to them.
    columns = records.values.T[np.argsort(records.shares.mean(axis=0), kind="stable")[:8]]
    for at, column in enumerate(columns):
        order = np.lexsort((columns[(at + 2) % len(columns)], columns[(at + 1) % len(columns)], column))
        order = order[column[order] >= 0]
        for apart in range(1, _WINDOW + 1):
            pairs = np.column_stack([order[:-apart], order[apart:]])
            pairs = pairs[column[pairs[:, 0]] == column[pairs[:, 1]]]
            found.append(pairs[_cosines(vectors, pairs) > _LEAST_COSINE])
    return distinct_pairs(np.concatenate(found), size)


def distinct_pairs(pairs: np.ndarray, size: int) -> np.ndarray:
    low, high = np.minimum(*pairs.T).astype(np.int64), np.maximum(*pairs.T)
    keys = np.sort((low * size + high)[low != high])
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], size))


@kernel
def _sketch(records: Records, start: int, out: np.ndarray) -> None:
    """Hash the words' runs of three letters into a unit vector, whatever the column. Rare ones weigh more."""
    cell = np.zeros(out.shape[1], np.float32)
    for at in range(len(out)):
        for column, value in enumerate(records.values[start + at]):
            if value < 0:
                continue
            cell[:] = 0
            for word in words_in(records, value):
                letters = spelt(records, word)
                weight = weight_of(records, word) / np.sqrt(len(letters) + 1)
                run = np.uint64(0)
                for place in range(len(letters) + 1):
                    letter = np.uint64(letters[place] if place < len(letters) else 0)
                    run = (run << np.uint64(22) | letter) if place else letter
                    mixed = (run ^ (run >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
                    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(
                        40
                    )
                    cell[(mixed >> np.uint64(1)) % np.uint64(len(cell))] += (
                        weight if mixed & np.uint64(1) else -weight
                    )
            _add_scaled(cell, -np.log(records.shares[start + at, column]), out[at])
        cell[:] = out[at]
        out[at] = 0
        _add_scaled(cell, 1.0, out[at])


@step(reorder=True)
def _add_scaled(vector: np.ndarray, square: float, out: np.ndarray) -> None:
    """Add a vector, scaled to a squared length."""
    total = 1e-12
    for value in vector:
        total += value * value
    scale = np.sqrt(square / total)
    for at in range(len(out)):
        out[at] += scale * vector[at]


@kernel(reorder=True)
def _cosines(vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    found = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        first, second, total = vectors[pairs[pair, 0]], vectors[pairs[pair, 1]], np.float32(0)
        for at in range(len(first)):
            total += first[at] * second[at]
        found[pair] = total
    return found
