"""Many small matrices at once, along the last axis, where NumPy is quickest."""

import numpy as np

from ..arguments import Array


def product(left: Array, right: Array) -> Array:
    return np.einsum("ijn,jkn->ikn", left, right)


def applied(matrices: Array, vectors: Array) -> Array:
    return np.einsum("ijn,jn->in", matrices, vectors)


def transposed(matrices: Array) -> Array:
    return matrices.swapaxes(0, 1)


def diagonals(matrices: Array) -> Array:
    return matrices.diagonal().T


def cholesky(matrices: Array) -> Array:
    root = np.zeros(matrices.shape)
    for k in range(len(root)):
        column = matrices[k:, k] - applied(root[k:, :k], root[k, :k])
        root[k:, k] = column / np.sqrt(column[0])
    return root


def inverse(lower: Array) -> Array:
    """Of lower triangular matrices, by forward substitution."""
    result = np.zeros(lower.shape)
    for k, unit in enumerate(np.eye(len(lower))):
        result[k] = (unit[:, None] - applied(transposed(result[:k]), lower[k, :k])) / lower[k, k]
    return result


def squared(roots: Array) -> Array:
    """root·rootᵀ."""
    return np.einsum("ikn,jkn->ijn", roots, roots)


def variances_of(roots: Array) -> Array:
    """The diagonal of root·rootᵀ."""
    return np.einsum("ijn,ijn->in", roots, roots)
