"""The projection least squares estimators of [C], as published (chapters 3 to 7).

A drift is the regression of Y = (X_{(i+1)Δ} − X_{iΔ})/Δ on X_{iΔ}, by (6.1), and σ² is that of ΔY².
So one function fits all three. Only the sample size in the stability conditions differs: n or nΔ.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array
from ..progress import tracked
from .bases import Basis
from .curve import REGRESSION, FittedFunction, Quantity
from .nested import Blocks, NestedLeastSquares, range_of_x, regress, small_blocks
from .selection import Penalised, Selection
from .stability import Stability


@dataclass(frozen=True, eq=False, repr=False)
class ProjectionFit(FittedFunction):
    """b̂_m = Σ â_j·φ_j, (5) of [C], or 0 if `truncated` (chapter 3).

    For a volatility the sum estimates σ², and the fit is the root of its positive part. The band
    comes from the sandwich `covariance` Ψ̂⁻¹Ψ̂_{σ²}Ψ̂⁻¹/n of the coefficients. It is a band for the
    projection of the truth on S_m: it allows neither for the bias nor for a choice of m.
    """

    basis: Basis
    inverse_norm: float
    truncated: bool

    @property
    def dimension(self) -> int:
        return len(self.coefficients)

    def _sum(self, x: Array, coefficients: Array) -> Array:
        return self.basis(x, self.dimension) @ coefficients

    def _scan(self) -> Array:
        if self.basis.inputs > 1:
            raise ValueError("plot and simultaneous bands exist only for a fit of one variable.")
        return super()._scan()

    def __repr__(self) -> str:
        state = ", truncated to 0" if self.truncated else " (selected)" if self.selection else ""
        return (
            f"<{self.quantity} from {self.count:,} pairs: {self.basis}, "
            f"dimension {self.dimension}{state}>"
        )


@dataclass(frozen=True, eq=False)
class VectorFit:
    """One `ProjectionFit` for each coordinate, its `components`, read side by side (chapter 15)."""

    components: tuple[ProjectionFit, ...]

    def __call__(self, x: ArrayLike) -> Array:
        """The estimates, of the shape of x."""
        return np.stack([fit(x) for fit in self.components], axis=-1)

    def band(self, x: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
        """The pointwise lower and upper limits of each."""
        low, high = np.stack([fit.band(x, level) for fit in self.components], axis=-1)
        return low, high


def project_curve(
    target: Quantity,
    blocks: Blocks,
    dt: float,
    basis: Basis,
    dimension: int | tuple[int, ...] | Penalised,
    truncate: Stability | bool = False,
) -> ProjectionFit:
    """Regress y on the φ_j(x), in the given or the selected dimension: (3.2), cut off by (6.2).

    The sample size in a stability condition is n·dt, so dt is 1 for a regression.
    """
    cut_off, collection = Stability.drift(), Stability.drift_collection()
    if target is REGRESSION:
        cut_off, collection = Stability.regression(), Stability.regression_collection()

    if isinstance(dimension, Penalised):
        admitting = collection if dimension.collection is True else dimension.collection
        m, solved, selection = _select(blocks, dt, basis, dimension, admitting or None)
    else:
        basis, m = basis.settled(dimension)
        solved, selection = regress(blocks, basis, m), None

    n, norm = solved.count, solved.inverse_norm(m)
    condition = cut_off if truncate is True else truncate
    truncated = bool(condition and not condition.holds(basis, m, norm, n * dt))
    if truncated:
        coefficients, root = np.zeros(m), np.full((m, m), np.nan)
    else:
        # The sandwich covariance (5.2) is R⁻¹·(R⁻ᵀΨ̂_{σ²}R⁻¹)·R⁻ᵀ/n, and `root` a square root of it.
        coefficients, inverse = solved.coefficients(m), solved.inverse_factor(m)
        variances, axes = np.linalg.eigh(_noise_gram(blocks, basis, inverse, coefficients))
        root = inverse @ axes * np.sqrt(np.maximum(variances, 0) / n)
    observed = range_of_x(blocks)
    return ProjectionFit(target, coefficients, root, n, observed, selection, basis, norm, truncated)


def _noise_gram(blocks: Blocks, basis: Basis, inverse_factor: Array, pilot: Array) -> Array:
    """R⁻ᵀΨ̂_{σ²}R⁻¹, with σ² the squared residuals of the fit with coefficients `pilot`.

    It is symmetric, with the eigenvalues of Ψ̂^{−1/2}·Ψ̂_{σ²}·Ψ̂^{−1/2}.
    """
    total, count = np.zeros(inverse_factor.shape), 0
    for x, y in small_blocks(blocks):
        design = basis(x, len(total))
        fitted = (design if len(pilot) == len(total) else basis(x, len(pilot))) @ pilot
        rows = design @ inverse_factor * (y - fitted)[:, None]
        total += rows.T @ rows
        count += len(x)
    return total / count


def _select(
    blocks: Blocks, dt: float, basis: Basis, rule: Penalised, collection: Stability | None
) -> tuple[int, NestedLeastSquares, Selection]:
    """The m that minimises (7.1) within the `collection` (7.3), its fit, and every criterion."""
    candidates = basis.dimensions(rule.up_to) or [basis.require(rule.up_to)]
    largest = regress(blocks, basis, candidates[-1])
    solved = dict.fromkeys(candidates, largest)
    if not basis.nested:
        solved |= {m: regress(blocks, basis, m) for m in tracked(candidates[:-1], "dimensions")}
    norms = {m: solved[m].inverse_norm(m) for m in candidates}
    n = largest.count
    invertible = [m for m in candidates if norms[m] < np.inf]
    admitted = [
        m for m in invertible if not collection or collection.holds(basis, m, norms[m], n * dt)
    ]
    if not admitted:
        m = candidates[0]
        solved[m].coefficients(m)  # explains a singular matrix
        assert collection
        raise ValueError(
            f"The collection of models is empty: dimension {m} has a load of "
            f"{collection.load(basis, m, norms[m]):.3g}, above the limit of "
            f"{collection.limit(n * dt):.3g}. Use more data, a basis that matches where the "
            "data are, or sf.Penalised(collection=False)."
        )

    # §6 of [C] takes residuals two dimensions below the largest admitted.
    pilot = max([m for m in admitted if m <= admitted[-1] - 2], default=admitted[0])
    # The variance of Y is σ²/Δ, so dividing it by n gives the σ²/(nΔ) of a drift.
    variance = solved[pilot].residual_variance(pilot)
    pilot_coefficients = solved[pilot].coefficients(pilot)
    contrast, pen = np.full((2, len(candidates)), np.nan)
    for m in reversed(invertible):
        k = candidates.index(m)
        contrast[k] = solved[m].contrast(m)
        if rule.penalty == "dimension":
            pen[k] = variance * m / n
        elif rule.penalty == "inverse":
            pen[k] = variance * (basis.linear_bound(m) * norms[m]) / n
        else:
            if m == invertible[-1] or not basis.nested:  # else it is a corner of the largest
                noise = _noise_gram(blocks, basis, solved[m].inverse_factor(m), pilot_coefficients)
            pen[k] = m * np.linalg.eigvalsh(noise[:m, :m])[-1] / n

    stable = np.isin(candidates, admitted)
    family = np.full(len(candidates), type(basis).__name__)
    selection = Selection(family, np.array(candidates), contrast, rule.kappa * pen, stable)
    return candidates[selection.best], solved[candidates[selection.best]], selection
