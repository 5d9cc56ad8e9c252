"""The projection least squares estimator of [CM], as published (chapters 8, 9, 15).

Given X_s = x, the mean of ψ_ℓ(X_{s+t}) is coefficient ℓ of y ↦ p(x, y). So the estimator regresses
each ψ_ℓ(X_{s+t}) on the φ_j(X_s), with one coordinate or with several.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array, ReadOnly
from .bases import Basis
from .law import TransitionDensity
from .nested import Blocks, NestedLeastSquares, regress
from .selection import PenalisedProduct, Selection
from .stability import Stability


class Copies(NamedTuple):
    """The n pairs (X_s, X_{s+t}) of N independent paths, where t is `lag` steps of `dt`.

    `box` has a row for each coordinate, with its lowest and its highest value. `starts` has those
    of X_s alone, in the first coordinate.
    """

    pairs: Blocks
    n: int
    N: int
    lag: int
    dt: float
    box: Array
    starts: tuple[float, float]

    @property
    def total_time(self) -> float:
        """The penalty's N·T: without gaps, the sum of the lengths of the paths."""
        return (self.n + (self.lag - 1) * self.N) * self.dt

    @property
    def start_time(self) -> float:
        """The conditions' N·T: the time that the starts span. A lone start counts for a step."""
        return max(self.n - self.N, self.N) * self.dt


@dataclass(frozen=True, eq=False, repr=False)
class ProductSum(ReadOnly):
    """Σ Θ̂_{jℓ}·φ_j(x)·ψ_ℓ(y), with Θ̂ of (8.4): the estimate before it is made a density."""

    t: float
    bases: tuple[Basis, Basis]
    coefficients: Array
    inverse_norm: float
    truncated: bool
    count: int
    selection: Selection | None
    box: Array

    @property
    def dimension(self) -> tuple[int, int]:
        return self.coefficients.shape[0], self.coefficients.shape[1]

    def raw(self, x: ArrayLike, y: ArrayLike) -> Array:
        """The sum (13) of [CM], which may dip below 0."""
        (phi, psi), (m1, m2) = self.bases, self.dimension
        return np.einsum("...l,...l->...", phi(x, m1) @ self.coefficients, psi(y, m2))


@dataclass(frozen=True, eq=False, repr=False)
class ProductFit(ProductSum, TransitionDensity):
    """p̂_m(x, y) = Σ Θ̂_{jℓ}·φ_j(x)·ψ_ℓ(y), (13) of [CM], or 0 if `truncated` (chapter 8).

    `raw` is that sum, at any point. The density is its positive part over the observed states,
    scaled to mass 1; it is NaN where the sum is nowhere positive, as after truncation.
    """

    range: tuple[float, float]

    @cached_property
    def _on_knots(self) -> tuple[Array, Array]:
        psi, m2 = self.bases[1], self.dimension[1]
        low, high = np.clip(self.box[0], *psi.support)
        knots = np.linspace(low, high, max(1025, 32 * m2))  # many to each turn of the last ψ
        return knots, self.coefficients @ psi(knots, m2).T

    def _tabulate(self, x: Array) -> tuple[Array, Array]:
        knots, rows = self._on_knots
        return knots, self.bases[0](x, len(rows)) @ rows

    def _origin(self) -> str:
        state = ", truncated to 0" if self.truncated else " (selected)" if self.selection else ""
        phi, psi = self.bases
        return f"{self.count:,} pairs, {phi} ⊗ {psi}, dimension {self.dimension}{state}"


@dataclass(frozen=True, eq=False, repr=False)
class TensorTransition(ProductSum):
    """p̂(x, y) = Σ Θ̂_{jℓ}·φ_j(x)·ψ_ℓ(y), which minimises (31) of [CM]; or 0 if `truncated`.

    x and y hold the coordinates along their last axis. `box` has the lowest and the highest
    observed value of each (chapter 15).
    """

    @cached_property
    def _on_grid(self) -> Array:
        count = round(2 ** (15 / len(self.box)))  # the mass is summed at about 2¹⁵ midpoints in all
        axes = [low + (high - low) * np.arange(0.5, count) / count for low, high in self.box]
        grid = np.column_stack([values.ravel() for values in np.meshgrid(*axes)])
        return self.coefficients @ self.bases[1](grid, self.dimension[1]).T

    def __call__(self, x: ArrayLike, y: ArrayLike) -> Array:
        """The density: the positive part of the sum, scaled to mass 1 on the box; NaN beyond it."""
        starts, ends = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        rows = self.bases[0](starts, len(self.coefficients))
        mass = np.apply_along_axis(lambda row: np.maximum(row @ self._on_grid, 0).mean(), -1, rows)
        known, possible = (np.all(z == z.clip(*self.box.T), axis=-1) for z in (starts, ends))
        mass = np.where(known & (mass > 0), mass * np.diff(self.box).prod(), np.nan)
        return np.maximum(self.raw(x, y), 0) * possible / mass

    def __repr__(self) -> str:
        state = ", truncated to 0" if self.truncated else ""
        return (
            f"<transition density over t = {self.t:g}, from {self.count:,} pairs: "
            f"({self.bases[0]}) ⊗ ({self.bases[1]}), dimension {self.dimension}{state}>"
        )


def project_transition(
    copies: Copies,
    bases: tuple[Basis, Basis],
    dimension: tuple[Any, Any] | PenalisedProduct,
    truncate: Stability | bool = False,
) -> ProductFit | TensorTransition:
    """Regress each ψ_ℓ(X_{s+t}) on the φ_j(X_s), in the given or the selected dimensions.

    The fit is 0 unless (8.6) holds for `truncate`; True takes the constant 1.
    """
    phi, psi = bases
    if isinstance(dimension, PenalisedProduct):
        m1, m2, solved, selection = _select(copies, phi, psi, dimension)
    else:
        (phi, m1), (psi, m2) = phi.settled(dimension[0]), psi.settled(dimension[1])
        solved, selection = regress(copies.pairs, phi, m1, lambda y: psi(y, m2)), None

    norm, cut_off = solved.inverse_norm(m1), Stability() if truncate is True else truncate
    truncated = bool(cut_off and _load(cut_off, phi, m1, norm) > cut_off.limit(copies.start_time))
    theta = np.zeros((m1, m2)) if truncated else solved.coefficients(m1)[:, :m2]
    t = copies.lag * copies.dt
    fields = (t, (phi, psi), theta, norm, truncated, copies.n, selection, copies.box)
    if len(copies.box) > 1:
        return TensorTransition(*fields)
    return ProductFit(*fields, copies.starts)


def _load(condition: Stability, phi: Basis, m1: int, norm: float, linear: bool = False) -> float:
    """`Stability.load` as [CM] has it, with L_φ (§3.3) and c_φ (Assumption 5.1) raised to 1.

    If `linear`, c_φ²·m₁ stands for L_φ(m₁), as it does in every squared condition.
    """
    bound = max(phi.linear_bound(m1), m1) if linear or condition.squared else max(phi.L(m1), 1)
    norm = max(norm, 1.0)
    return bound * norm * norm if condition.squared else bound * norm


def _select(
    copies: Copies, phi: Basis, psi: Basis, rule: PenalisedProduct
) -> tuple[int, int, NestedLeastSquares, Selection]:
    """The (m₁, m₂) that minimises (9.1), the fit in the largest dimensions, and every criterion."""
    _require_suitable(phi, psi, rule)
    in_x, in_y, N = phi.dimensions(rule.up_to[0]), psi.dimensions(rule.up_to[1]), copies.N
    solved = regress(copies.pairs, phi, in_x[-1], lambda y: psi(y, in_y[-1]))
    m1, m2 = np.meshgrid(in_x, in_y, indexing="ij")
    norms = np.array([solved.inverse_norm(m) for m in in_x])
    stable = np.isfinite(norms)[:, None].repeat(len(in_y), axis=1)

    # ‖p̂_m‖²_N is the sum of the squared scores in the top left m₁ × m₂ block.
    blocks = (solved.scores**2).cumsum(axis=0).cumsum(axis=1)
    contrast = np.where(stable, -blocks[m1 - 1, m2 - 1], np.nan)
    L = np.maximum([psi.L(m) for m in in_y], 1)
    pen = {
        "general": (1 + np.log(N)) * m1 * L / N,
        "bounded": m1 * L / N,
        "table": m1 * np.sqrt(m2) / copies.total_time,
    }[rule.penalty]

    if rule.collection or rule.density_floor:
        is_compact = rule.density_floor is not None  # §5.2, where the collection is not random
        given = rule.collection
        condition = given if isinstance(given, Stability) else Stability(squared=not is_compact)
        if rule.density_floor:
            norms[:] = 1 / rule.density_floor
        loads = np.array([_load(condition, phi, m, n, is_compact) for m, n in zip(in_x, norms)])
        limit = condition.limit(copies.start_time)
        stable &= (loads[:, None] <= limit) & (m1 * L <= N) & (m2 <= N)
    if not stable.any():
        solved.coefficients(1)  # explains a singular matrix
        raise ValueError(
            f"The collection of models is empty: m₁ = 1 has a load of {loads[0]:.3g} against a "
            f"limit of {limit:.3g}, and L(1) = {psi.L(1):.3g} in y against N = {N}. Use more "
            "paths, bases that match where the data are, or collection=False."
        )

    family, penalty = np.array([f"m₁ = {m}" for m in m1.flat]), 2 * rule.kappa * pen
    selection = Selection(family, m2.ravel(), contrast.ravel(), penalty.ravel(), stable.ravel())
    return int(m1.flat[selection.best]), int(m2.flat[selection.best]), solved, selection


def _require_suitable(phi: Basis, psi: Basis, rule: PenalisedProduct) -> None:
    for basis in (phi, psi):
        if not basis.nested:
            raise ValueError(
                f"Selection needs nested bases (Assumption 5.1 of [CM]), and {basis} is not one. "
                "Give dimension=(m₁, m₂), or take sf.Haar, which spans the dyadic histograms."
            )
    if rule.density_floor is not None and not np.isfinite(phi.support).all():
        raise ValueError(
            f"density_floor needs a basis in x with compact support, such as sf.Cosine, not {phi}."
        )


def transition_error(
    estimate: Callable[[Array, Array], Array],
    truth: Callable[[Array, Array], Array],
    starts: ArrayLike,
    ends: ArrayLike,
) -> float:
    """The relative squared error ∬(p̂ − p)²/∬p² of one repetition in (30) of [CM] (chapter 9).

    The integrals are sums over a 100 × 100 grid. Its window runs in x from the 2% to the 98%
    quantile of `starts`, and in y from the 1% to the 99% quantile of `ends`.
    """
    left, right = np.nanquantile(np.asarray(starts, dtype=float), [0.02, 0.98])
    low, high = np.nanquantile(np.asarray(ends, dtype=float), [0.01, 0.99])
    x, y = np.linspace(left, right, 100)[:, None], np.linspace(low, high, 100)
    true = truth(x, y)
    return float(np.sum((estimate(x, y) - true) ** 2) / np.sum(true**2))
