"""Model selection: the papers' penalties, and the record of a choice (chapters 7, 9)."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..arguments import MAX_DIMENSION, Array, ReadOnly, one_of, positive, whole
from .stability import Stability

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Penalised:
    """Choose the m that minimises −‖b̂_m‖²_n + κ·pen(m), as in §5 and §6 of [C] (chapter 7).

    Parameters
    ----------
    penalty
        With n read as nΔ for a drift, and σ² estimated from residuals:
        ``"dimension"`` is σ²·m/n, ``"inverse"`` is σ²·c_φ²·m·‖Ψ̂_m⁻¹‖_op/n, and
        ``"sandwich"`` is m·‖Ψ̂_m^{−1/2}·Ψ̂_{m,σ²}·Ψ̂_m^{−1/2}‖_op/n. That norm is the largest
        eigenvalue of Ψ̂_m⁻¹Ψ̂_{m,σ²}; [C] prints its largest singular value, which can be far
        larger (chapter 5).
    kappa
        The constant κ.
    collection
        The condition that a dimension must meet. True takes the paper's practical form;
        False admits every dimension whose Gram matrix is invertible.
    up_to
        The largest dimension tried.
    """

    penalty: Literal["dimension", "inverse", "sandwich"] = "dimension"
    kappa: float = 2.0
    collection: Stability | bool = True
    up_to: int = 20

    def __post_init__(self) -> None:
        one_of("penalty", self.penalty, ("dimension", "inverse", "sandwich"))
        positive("kappa", self.kappa)
        whole("up_to", self.up_to, MAX_DIMENSION)


@dataclass(frozen=True)
class PenalisedProduct:
    """Choose the (m₁, m₂) that minimises −‖p̂_m‖²_N + 2κ·pen(m), §5 of [CM] (chapter 9).

    The defaults are the reading of §6 that reproduces Table 1 of [CM].

    Parameters
    ----------
    penalty
        With N paths of length T: ``"general"`` is (1 + log N)·m₁·L(m₂)/N, of (24);
        ``"bounded"`` is m₁·L(m₂)/N, of (28); ``"table"`` is m₁·√m₂/(N·T).
    kappa
        The constant κ.
    collection
        The condition that m₁ must meet, besides m₁·L(m₂) ≤ N and m₁, m₂ ≤ N. True takes the form
        of the paper's condition with constant 1; `transition_conditions` has the printed
        constants. Its T is the length of a path less the lag, and its c_φ is at least 1. False
        admits every pair whose Gram matrix is invertible.
    density_floor
        A lower bound of the occupation density on the compact support of the basis in x. Its
        inverse then stands for ‖Ψ̂⁻¹‖_op, which gives the fixed collection of §5.2.
    up_to
        The largest m₁ and m₂ tried.
    """

    penalty: Literal["general", "bounded", "table"] = "table"
    kappa: float = 1.0
    collection: Stability | bool = False
    density_floor: float | None = None
    up_to: tuple[int, int] = (12, 15)

    def __post_init__(self) -> None:
        one_of("penalty", self.penalty, ("general", "bounded", "table"))
        positive("kappa", self.kappa)
        two_dimensions("up_to", self.up_to)
        if self.density_floor is not None:
            positive("density_floor", self.density_floor)


def two_dimensions(name: str, value: object) -> tuple[int, int]:
    """Return `value` if it is a pair (m₁, m₂) of dimensions."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{name} must be a pair (m₁ in x, m₂ in y) such as (4, 5), not {value!r}.")
    return whole("m₁", value[0], MAX_DIMENSION), whole("m₂", value[1], MAX_DIMENSION)


@dataclass(frozen=True, eq=False, repr=False)
class Selection(ReadOnly):
    """How a fit was chosen: one entry of each array per candidate (chapters 7, 17).

    The fit is the sum of the candidates, each times its `weight`.

    Attributes
    ----------
    family, dimension
        What the candidate is. One that shrinks its terms counts each by the share that it keeps.
    contrast, penalty
        The two terms of the `criterion`; the penalty includes κ.
    stable
        False where a stability condition ruled the candidate out.
    averaged
        Whether the candidates were averaged, as by default, or one was picked, as published.
    """

    family: np.ndarray
    dimension: np.ndarray
    contrast: Array
    penalty: Array
    stable: np.ndarray
    averaged: bool = False

    @property
    def criterion(self) -> Array:
        return self.contrast + self.penalty

    @property
    def best(self) -> int:
        """The place of the stable candidate with the least criterion."""
        return int(np.argmin(np.where(self.stable, self.criterion, np.inf)))

    @cached_property
    def weight(self) -> Array:
        """Each candidate's share: ∝ exp(−criterion/2) if `averaged`, or else 1 for the best."""
        excess = np.where(self.stable, self.criterion - self.criterion[self.best], np.inf)
        merit = np.exp(-excess / 2) if self.averaged else np.arange(len(excess)) == self.best
        weight = merit / merit.sum()
        weight.flags.writeable = False
        return weight

    def __repr__(self) -> str:
        unstable = "" if self.stable.all() else f", {np.sum(~self.stable)} ruled out as unstable"
        listed = min(5, self.stable.sum())  # the best few say enough
        order = np.lexsort((self.criterion, ~self.stable))[:listed]
        width = max(len(name) for name in [*self.family[order], "family"])
        lines = [f"{len(self.stable)} candidates{unstable}"]
        lines.append(f"{'family':<{width}}  dimension  above best  weight")
        for i in order:
            lines.append(
                f"{self.family[i]:<{width}}  {round(self.dimension[i], 1):9g}  "
                f"{self.criterion[i] - self.criterion[self.best]:10.2g}  {self.weight[i]:6.2f}"
            )
        return "\n".join(lines)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the criterion against the dimension, with crosses on what stability ruled out."""
        from ..plots.estimates import plot_selection

        terms = self.criterion, self.penalty, self.stable, self.weight
        return plot_selection(ax, self.family, self.dimension, *terms)
