"""Spreading each node's cell along the neighbour graph, so that borders follow the data and not the cells."""

import numpy as np

from starlace.kernels.jit import kernel, step
from starlace.kernels.pool import run_chunks

SHARES = 6  # the cells that one node can draw on
_STEPS = 4
_RESTART = 0.1
_CHUNK = 2**15


def diffuse(
    cell: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the cells where a short personalised PageRank walk most often ends, and their shares."""
    count = int(cell.max()) + 1
    cells = np.repeat(cell.astype(np.int16)[:, None], SHARES, axis=1)
    shares = np.zeros(cells.shape, np.float32)
    shares[:, 0] = 1

    def advance(cells: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        new_cells, new_shares = np.zeros_like(cells), np.zeros_like(shares)

        def work(start: int, stop: int) -> None:
            part = slice(start, stop)
            totals, touched = np.zeros(count, np.float32), np.empty(count + 1, np.int16)
            lists = (cell[part], neighbors[part], weights[part])
            _walk(*lists, cells, shares, totals, touched, new_cells[part], new_shares[part])

        run_chunks(work, len(cell), _CHUNK, threads)
        return new_cells, new_shares

    for _ in range(_STEPS if count < len(cell) else 0):
        cells, shares = advance(cells, shares)
    return cells, shares


@kernel
def _walk(
    cell: np.ndarray,
    neighbors: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    shares: np.ndarray,
    totals: np.ndarray,
    touched: np.ndarray,
    new_cells: np.ndarray,
    new_shares: np.ndarray,
) -> None:
    for node in range(len(cell)):
        degree = 1e-30
        for slot in range(weights.shape[1]):
            degree += weights[node, slot]
        totals[cell[node]], touched[0], size = degree * _RESTART / (1 - _RESTART), cell[node], 1
        for slot in range(weights.shape[1]):
            other = neighbors[node, slot]
            for place in range(SHARES):
                target, amount = cells[other, place], weights[node, slot] * shares[other, place]
                touched[size] = target
                size += (totals[target] == 0) & (amount > 0)
                totals[target] += amount
        _keep_largest(totals, touched, size, new_cells, new_shares, node)


@step
def _keep_largest(
    totals: np.ndarray, touched: np.ndarray, size: int, cells: np.ndarray, shares: np.ndarray, node: int
) -> None:
    """Move the largest totals into the node's zeroed row, scaled to sum to 1, and clear `totals`."""
    for position in range(size):
        target = touched[position]
        amount, place = totals[target], SHARES - 1
        totals[target] = 0
        if amount > shares[node, place]:
            while place and amount > shares[node, place - 1]:
                cells[node, place], shares[node, place] = cells[node, place - 1], shares[node, place - 1]
                place -= 1
            cells[node, place], shares[node, place] = target, amount
    kept = 0.0
    for place in range(SHARES):
        kept += shares[node, place]
    for place in range(SHARES):
        shares[node, place] /= kept
