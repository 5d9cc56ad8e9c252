"""The fitted functions of a system, and their bands (chapter 15)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import Array, probability
from ..models.field import Field, correlations
from ..projection.curve import Quantity
from ..projection.nested import BLOCK
from ..projection.selection import Selection
from .result import FitResult


@dataclass(frozen=True, eq=False, repr=False)
class _Functions:
    """Some of the functions of a fit: every b, then g, then ζ."""

    _fit: FitResult
    _field: Field
    _rows: slice

    def _at(self, points: Array, errors: bool = False) -> Array:
        """The points × functions array of values, NaN away from the data; or of standard errors."""
        space, near = self._field.space, self._field.cover.holds(points)
        coefficients, roots = self._field.coefficients[self._rows], self._fit.roots[self._rows]
        result = np.full((len(points), len(roots)), np.nan)
        for rows in np.array_split(np.flatnonzero(near), near.sum() // BLOCK + 1):
            design = space.design(points[rows])
            found = np.linalg.norm(design @ roots, axis=2) if errors else coefficients @ design.T
            result[rows] = found.T
        return result

    def _limits(self, points: Array, level: float, simultaneous: bool) -> Array:
        """The lower and the upper limits of each function's band, along a first axis.

        A simultaneous band is widened by the largest error over 1,000 points, in 2,000 draws.
        """
        multiplier, cover = scipy.special.ndtri((1 + probability("level", level)) / 2), self._field.cover
        if simultaneous:
            nodes = cover.space.nodes[cover.is_near]
            design = cover.space.design(nodes[:: len(nodes) // 1000 + 1])
            rows = design @ self._fit.roots[self._rows]
            rows /= np.linalg.norm(rows, axis=2, keepdims=True)
            errors = rows @ np.random.default_rng(0).standard_normal((rows.shape[2], 2000))
            largest = np.quantile(np.abs(errors).max(axis=1), level, axis=1)
            multiplier = np.maximum(largest, multiplier)
        margin = multiplier * self._at(points, errors=True)
        return self._at(points) + np.array([-margin, margin])


@dataclass(frozen=True, eq=False, repr=False)
class SystemFunction(_Functions):
    """The fitted drift or volatility of each coordinate of a system (chapter 15).

    Call it on states, followed by the time if there is a season, and by the covariate if there is
    one. It is NaN far from any data.
    """

    _target: Quantity

    @property
    def quantity(self) -> str:
        """What it estimates: "drift" or "volatility"."""
        return self._target.name

    @property
    def selections(self) -> tuple[Selection, ...]:
        """How each coordinate's function was chosen."""
        return self._fit.selections[self._rows]

    @property
    def depends_on(self) -> dict[str, float | list[float]]:
        """For each input, the weight in each coordinate of the candidates that depend on it."""
        space, weights = self._field.space, self._fit.dependence[self._rows].T
        return {name: space.shaped(own, ()).tolist() for name, own in zip(space.names, weights)}

    def __call__(self, x: ArrayLike, *drivers: ArrayLike) -> Array:
        """The estimate, of the shape of x."""
        points, shape = self._field.space.rows(x, drivers)
        return self._shown(self._at(points), shape)

    def band(
        self, x: ArrayLike, *drivers: ArrayLike, level: float = 0.95, simultaneous: bool = False
    ) -> tuple[Array, Array]:
        """The lower and upper confidence limits of each coordinate's function.

        A `simultaneous` band holds that function at all points near the data at once.
        """
        points, shape = self._field.space.rows(x, drivers)
        low, high = self._limits(points, level, simultaneous)
        return self._shown(low, shape), self._shown(high, shape)

    def _shown(self, values: Array, shape: tuple[int, ...]) -> Array:
        return self._field.space.shaped(self._target.inverse_link(values), shape)

    def __repr__(self) -> str:
        names, lines = np.array(self._field.space.names), []
        for name, weights in zip(names, self._fit.dependence[self._rows]):
            sure, likely = weights > 0.95, weights > 0.5
            groups = {"depends on": names[sure], "may depend on": names[likely & ~sure]}
            claims = [f"{verb} {' and '.join(own)}" for verb, own in groups.items() if len(own)]
            found = ", and ".join(claims) or "shows no dependence on anything"
            lines.append(f"The {self.quantity} of {name} {found}.")
        return "\n".join(lines)


class SystemCovariance(_Functions):
    """The fitted σσᵀ: positive definite near the data, and NaN far from any (chapter 15)."""

    def __call__(self, x: ArrayLike, *drivers: ArrayLike) -> Array:
        """The estimate, with two last axes for its rows and columns."""
        points, shape = self._field.space.rows(x, drivers)
        d = self._field.dimension
        g, zeta = np.split(self._at(points), [d], axis=1)
        matrices = np.exp((g[:, :, None] + g[:, None]) / 2) * correlations(np.nan_to_num(zeta), d)
        return matrices.reshape(*shape, d, d)

    def band(
        self, x: ArrayLike, *drivers: ArrayLike, level: float = 0.95, simultaneous: bool = False
    ) -> tuple[Array, Array]:
        """Limits for each entry σ_j·σ_k·ρ: its extremes while each factor stays in its own band."""
        points, shape = self._field.space.rows(x, drivers)
        d = self._field.dimension
        ends = self._limits(points, level, simultaneous)
        rho = np.ones((2, len(points), d, d))
        for place, (j, k) in enumerate(combinations(range(d), 2), d):
            rho[..., j, k] = rho[..., k, j] = np.tanh(ends[..., place])
        corners = rho[:, None] * np.exp((ends[..., :d, None] + ends[..., None, :d]) / 2)
        return corners.min((0, 1)).reshape(*shape, d, d), corners.max((0, 1)).reshape(*shape, d, d)
