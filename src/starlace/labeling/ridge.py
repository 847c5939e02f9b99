"""Ridge regression, with what it takes to leave each label out without fitting again."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

_JITTER = 1e-5  # outweighs the rounding of a float32 kernel


def inverse_root(gram: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The triangular R for which RᵀR is the inverse of gram + noise × I."""
    return lapack.dtrtri(_factor(gram, noise), lower=True, overwrite_c=True)[0]


def kernel_ridge(
    gram: np.ndarray, noise: np.ndarray | float, targets: np.ndarray | sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """With G = gram + noise × I: G⁻¹ × targets, and the diagonal of G⁻¹ as a column, in float32 for speed."""
    root = lapack.strtri(_factor(gram, noise).astype(np.float32), lower=True, overwrite_c=True)[0]
    whitened = (sparse.csr_array(targets.T, dtype=np.float32) @ root.T).T
    dual = np.ascontiguousarray(blas.strmm(1, root, whitened, lower=True, trans_a=True, overwrite_b=True))
    return dual, np.einsum("ij,ij->j", root, root)[:, None]


def ridge_slopes(points: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, and how far the labels have settled each dimension's, from 0 to 1."""
    if len(points) < points.shape[1]:
        root = inverse_root(points @ points.T, ridge)
        whitened = root @ points
        return whitened.T @ (root @ targets), np.square(whitened).sum(axis=0)
    root = inverse_root(points.T @ points, ridge)
    settled = 1 - (ridge + _JITTER) * np.square(root).sum(axis=0)
    return root.T @ (root @ (points.T @ targets)), np.maximum(settled, 0)


def _factor(gram: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    matrix = gram.astype(np.float64)
    matrix[np.diag_indices(len(matrix))] += noise + _JITTER
    return lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
