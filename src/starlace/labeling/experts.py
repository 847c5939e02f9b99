"""The models that the default method blends.

Each scores rows for each class, near 1 for yes and near 0 for no. Each also says how it would have scored
the first few taught rows, the probes, if that one row had not been taught.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from starlace.labeling.answers import Taught
from starlace.labeling.neighborhood import as_matrix
from starlace.labeling.setup import Setup
from starlace.labeling.views import View, squared_distances

PROBES = 600
_LINEAR_LABELS = 20_000
_GRAPH_RIDGE = 0.05
_WIDTH = 0.5  # of the Gaussian kernel


class Expert(NamedTuple):
    scores: Callable[[np.ndarray], np.ndarray]
    held_out: np.ndarray


def graph_expert(setup: Setup, taught: Taught) -> Expert:
    """Kernel ridge regression on the PageRank kernel. Pooling each cell's labels changes nothing."""
    kernel, cell = setup.cells.kernel, setup.cell_of(taught.rows)
    votes = class_counts(cell, len(kernel), taught).toarray()
    used = np.flatnonzero(votes.any(axis=1))
    votes, reach = votes[used], kernel[used]
    sizes = votes.sum(axis=1, keepdims=True)
    noise = _GRAPH_RIDGE / sizes
    dual, precision = _ridge(reach[:, used], noise[:, 0], votes / sizes)
    by_cell = reach.T @ dual.astype(np.float32)

    def scores(rows: np.ndarray) -> np.ndarray:
        nodes = setup.nodes[rows]
        return as_matrix(setup.near_cells[nodes], setup.near_shares[nodes], len(kernel)) @ by_cell

    # What the other cells say of a probe's cell, and how surely; then add the cell's other labels.
    at = np.searchsorted(used, cell[:PROBES])
    mean = (votes / sizes - dual / precision)[at]
    weight = _GRAPH_RIDGE / np.maximum(1 / precision - noise, 1e-9)[at]
    others = votes[at] - _targets(taught, PROBES)
    return Expert(scores, (weight * mean + others) / (weight + sizes[at] - 1))


def neighbor_expert(setup: Setup, taught: Taught) -> Expert:
    """The vote of taught copies and neighbours, which sees finer than the cells once labels are many."""
    count = len(setup.cells.cell)
    votes = class_counts(setup.nodes[taught.rows], count, taught)

    def tally(rows: np.ndarray) -> np.ndarray:
        nodes = setup.nodes[rows]
        weights = np.sqrt(setup.neighborhood.weights(nodes))
        return (
            as_matrix(setup.neighborhood.neighbors[nodes], weights, count) @ votes + votes[nodes]
        ).toarray()

    def shares(tallies: np.ndarray) -> np.ndarray:
        return tallies / (tallies.sum(axis=1, keepdims=True) + 1)

    held_out = shares(tally(taught.rows[:PROBES]) - _targets(taught, PROBES))
    return Expert(lambda rows: shares(tally(rows)), held_out)


def linear_expert(view: View, taught: Taught, ridge: float) -> Expert:
    """Ridge regression on a view's coordinates and a constant."""

    def design(rows: np.ndarray) -> np.ndarray:
        return np.hstack([view[rows], np.ones((len(rows), 1))])

    points, codes = design(taught.rows[:_LINEAR_LABELS]), taught.codes[:_LINEAR_LABELS]
    inverse = np.linalg.inv(points.T @ points + ridge * np.eye(points.shape[1]))
    slopes = inverse @ (as_matrix(codes[:, None], np.ones(len(codes)), taught.classes).T @ points).T
    probes, targets = points[:PROBES], _targets(taught, PROBES)
    leverage = ((probes @ inverse) * probes).sum(axis=1, keepdims=True)
    held_out = targets - (targets - probes @ slopes) / np.maximum(1 - leverage, 1e-9)
    return Expert(lambda rows: design(rows) @ slopes, held_out)


def gaussian_expert(view: View, taught: Taught, ridge: float) -> Expert:
    """Kernel ridge regression on a view, from the probes alone."""
    centres, targets = view[taught.rows[:PROBES]], _targets(taught, PROBES)
    dual, precision = _ridge(np.exp(-_WIDTH * squared_distances(centres, centres)), ridge, targets)
    weights = dual.astype(np.float32)
    return Expert(lambda rows: gaussian(view[rows], centres) @ weights, targets - dual / precision)


def gaussian(a: np.ndarray, b: np.ndarray, width: float = _WIDTH) -> np.ndarray:
    """exp(-width × squared distance) between two sets of points, in float32 for speed."""
    a, b = a.astype(np.float32), b.astype(np.float32)
    exponents = a @ (2 * width * b.T)
    exponents -= width * np.square(a).sum(axis=1)[:, None]
    exponents -= width * np.square(b).sum(axis=1)
    return np.exp(np.clip(exponents, -40, 0, out=exponents), out=exponents)


def class_counts(groups: np.ndarray, count: int, taught: Taught) -> sparse.csr_array:
    """How many taught rows of each class are in each of `count` groups, given each taught row's group."""
    return sparse.csr_array((np.ones(len(groups)), (groups, taught.codes)), shape=(count, taught.classes))


def _targets(taught: Taught, count: int) -> np.ndarray:
    return (taught.codes[:count, None] == np.arange(taught.classes)).astype(np.float64)


def _ridge(gram: np.ndarray, noise: np.ndarray | float, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With G = gram + noise × I: G⁻¹ × targets, and the diagonal of G⁻¹ as a column."""
    matrix = gram.astype(np.float64)
    matrix[np.diag_indices(len(matrix))] += noise + 1e-5  # which outweighs the rounding of a float32 kernel
    factor = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return root.T @ (root @ targets), np.einsum("ij,ij->j", root, root)[:, None]
