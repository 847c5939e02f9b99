"""Ridge regression, with what it takes to leave each label out without fitting again."""

import numpy as np
from scipy.linalg import lapack


def inverse_root(gram: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The triangular R for which RᵀR is the inverse of gram + noise × I."""
    matrix = gram.astype(np.float64)
    matrix[np.diag_indices(len(matrix))] += noise + 1e-5  # which outweighs the rounding of a float32 kernel
    factor = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def kernel_ridge(
    gram: np.ndarray, noise: np.ndarray | float, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With G = gram + noise × I: G⁻¹ × targets, and the diagonal of G⁻¹ as a column."""
    root = inverse_root(gram, noise).astype(np.float32)
    return root.T @ (root @ targets.astype(np.float32)), np.einsum("ij,ij->j", root, root)[:, None]


def ridge_slopes(points: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, and how far the labels have settled each dimension's, from 0 to 1."""
    if len(points) < points.shape[1]:
        root = inverse_root(points @ points.T, ridge)
        whitened = root @ points
        return whitened.T @ (root @ targets), np.square(whitened).sum(axis=0)
    root = inverse_root(points.T @ points, ridge)
    settled = 1 - (ridge + 1e-5) * np.square(root).sum(axis=0)
    return root.T @ (root @ (points.T @ targets)), np.maximum(settled, 0)
