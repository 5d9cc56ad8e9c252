"""Least squares in every nested dimension, from one pass and one factorisation (chapter 3)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..arguments import Array, Function, ReadOnly
from .bases import Basis

BLOCK = 2048
"""Rows factorised at a time: few enough to stay in the processor's cache."""

Blocks = Callable[[], Iterable[tuple[Array, Array]]]
"""Data as a function that yields (x, y) a block of rows at a time, and is called for each pass."""


@dataclass(frozen=True, eq=False)
class NestedLeastSquares(ReadOnly):
    """The factorisation Φ/√n = QR, which holds the fit in each dimension m (chapter 3).

    The first m columns of Q span S_m, so the leading m × m block of R and the first m scores
    are all that dimension m needs. Forming ΦᵀΦ instead would square the condition number.

    Attributes
    ----------
    factor
        The upper triangular R, with RᵀR = Ψ̂.
    scores
        QᵀY/√n: the coordinates of the response in a basis orthonormal for ‖·‖_n. It has one
        column for each response if there are several.
    mean_square
        ‖Y‖²_n.
    count
        The number n of observations.
    """

    factor: Array
    scores: Array
    mean_square: Array
    count: int

    @classmethod
    def accumulate(cls, blocks: Iterable[tuple[Array, Array]]) -> "NestedLeastSquares":
        """Factorise a design that arrives as blocks of rows, each with its responses."""
        count = 0
        for design, response in blocks:
            if count == 0:
                factor = np.zeros((design.shape[1],) * 2)
                scores = np.zeros((design.shape[1], *response.shape[1:]))
                squares = np.zeros(response.shape[1:])
            q, factor = np.linalg.qr(np.vstack([factor, design]))
            scores = q[: len(scores)].T @ scores + q[len(scores) :].T @ response
            squares += np.einsum("i...,i...->...", response, response)
            count += len(design)
        if count == 0:
            raise ValueError("Too little data: there is no pair to learn from.")
        return cls(factor / np.sqrt(count), scores / np.sqrt(count), squares / count, count)

    def gram(self, m: int) -> Array:
        """The empirical Gram matrix Ψ̂_m = ΦᵀΦ/n."""
        return self.factor[:m, :m].T @ self.factor[:m, :m]

    def inverse_norm(self, m: int) -> float:
        """‖Ψ̂_m⁻¹‖_op; infinite where Ψ̂_m is singular to working precision."""
        if not 1 <= m <= len(self.factor):
            raise ValueError(f"The dimension must be from 1 to {len(self.factor)}, not {m}.")
        singular_values = np.linalg.svd(self.factor[:m, :m], compute_uv=False)
        # Rounding leaves an exactly singular R with a ratio of up to about n·10⁻¹⁷. Below 10⁻¹⁵⁰,
        # the inverse square would come close to overflow.
        if singular_values[-1] <= max(1e-16 * max(self.count, 100) * singular_values[0], 1e-150):
            return np.inf
        return float(singular_values[-1] ** -2)

    def inverse_factor(self, m: int) -> Array:
        """R_m⁻¹, whose columns turn the basis into one that is orthonormal for ‖·‖_n."""
        if self.inverse_norm(m) == np.inf:
            raise ValueError(
                f"The Gram matrix is singular in dimension {m}: the {self.count} observations do "
                "not determine every coefficient. Lower the dimension, or move the basis (its "
                "interval, centre or scale) to where the data are."
            )
        return np.linalg.inv(self.factor[:m, :m])

    def coefficients(self, m: int) -> Array:
        """â_m = Ψ̂_m⁻¹ΦᵀY/n, (5) of [C]."""
        return self.inverse_factor(m) @ self.scores[:m]

    def contrast(self, m: int) -> Array:
        """−‖b̂_m‖²_n, which is the mean squared residual less ‖Y‖²_n."""
        return -(self.scores[:m] ** 2).sum(axis=0)

    def residual_variance(self, m: int) -> Array:
        """The mean squared residual ‖Y − b̂_m‖²_n."""
        return np.maximum(self.mean_square + self.contrast(m), 0)


def regress(blocks: Blocks, basis: Basis, m: int, of: Function = np.asarray) -> NestedLeastSquares:
    """Regress y, or a function `of` y, on φ₀(x), …, φ_{m−1}(x), in one pass (chapter 3)."""
    return NestedLeastSquares.accumulate((basis(x, m), of(y)) for x, y in small_blocks(blocks))


def small_blocks(blocks: Blocks) -> Iterator[tuple[Array, Array]]:
    """One pass over the data, in blocks of at most `BLOCK` rows."""
    for x, y in blocks():
        for i in range(0, len(x), BLOCK):
            yield x[i : i + BLOCK], y[i : i + BLOCK]


def range_of_x(blocks: Blocks) -> tuple[float, float]:
    """The lowest and the highest x."""
    lows, highs = zip(*((x.min(), x.max()) for x, _ in blocks()))
    return float(min(lows)), float(max(highs))
