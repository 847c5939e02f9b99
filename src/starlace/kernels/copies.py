"""Merging equal rows of float32 vectors into nodes. Rows count as equal when their 64-bit hashes are."""

import numpy as np

from starlace.kernels.jit import kernel
from starlace.kernels.pool import run_chunks

_CHUNK = 2**22  # values


def merge_copies(vectors: np.ndarray, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's node, and each node's first row. Nodes are in row order, so appending renumbers none."""
    keys = np.empty(len(vectors), np.uint64)

    def hashes(start: int, stop: int) -> None:
        rows = np.add(vectors[start:stop], np.float32(0), order="C")  # the sum turns -0 into 0
        _hash_rows(rows.view(np.uint32), keys[start:stop])

    run_chunks(hashes, len(vectors), max(1, _CHUNK // vectors.shape[1]), threads)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    is_first = np.zeros(len(vectors), bool)
    is_first[firsts] = True
    return (is_first.cumsum(dtype=np.int32) - 1)[firsts][groups], np.flatnonzero(is_first)


def first_of_each(values: np.ndarray) -> np.ndarray:
    """The positions, in order, at which each distinct value first occurs."""
    return np.sort(np.unique(values, return_index=True)[1])


@kernel
def _hash_rows(words: np.ndarray, out: np.ndarray) -> None:
    for row in range(words.shape[0]):
        state = np.uint64(0)
        for column in range(words.shape[1]):
            state = (state + np.uint64(words[row, column]) + np.uint64(1)) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ (state >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)
            state ^= state >> np.uint64(29)
        out[row] = state
