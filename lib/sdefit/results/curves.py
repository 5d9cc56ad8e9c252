"""The default fit of a function, on the line and in a system, and its bands (chapters 15, 17)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import Array, probability
from ..data.dataset import Source, extent
from ..fit.averaging import root_of
from ..fit.binning import bin_pairs
from ..fit.line import fit_splines
from ..fit.refusals import require_enough
from ..models.field import Field, correlations
from ..models.landscape import FixedPoint, zeros
from ..progress import tracked
from ..projection.curve import DRIFT, REGRESSION, FittedFunction, Quantity
from ..projection.nested import BLOCK
from ..projection.selection import Selection
from .result import FitResult, RecordSummary, warn_unless

EVIDENT = 1.645
"""Standard errors: a one-sided test at 5%. One random walk in 25 passes it with both signs."""


@dataclass(frozen=True, eq=False, repr=False)
class AveragedFit(FittedFunction):
    """A default fit: a weighted average of least squares fits, NaN outside `range` (chapter 17).

    It is the cubic spline that takes the values `coefficients` at the `knots`. For a volatility
    the spline estimates log σ². `covariance_root` is made for bands, and errs wide; draws take
    `posterior_root`. `converged` is False, and a warning is given, in the rare case that the
    scoring loop did not converge.
    """

    selection: Selection
    knots: Array
    posterior_root: Array
    converged: bool
    record: RecordSummary | None

    @property
    def dimension(self) -> float:
        """The weighted mean of the candidates' dimensions."""
        return float(self.selection.weight @ self.selection.dimension)

    def _sum(self, x: Array, coefficients: Array) -> Array:
        low, high = self.range
        slack = 1e-9 * (high - low)  # an end of the range stays inside after a change of units
        inside = (x >= low - slack) & (x <= high + slack)
        spline = scipy.interpolate.CubicSpline(self.knots, coefficients)
        return spline(np.where(inside, x, np.nan))[()]

    def _scan(self) -> Array:
        return np.linspace(self.knots[:-1], self.knots[1:], 4, axis=1).ravel()

    def _observed(self) -> tuple[str, Array, Array] | None:
        return (self.record.name, *self.record.occupation) if self.record else None

    def __repr__(self) -> str:
        return self.summary if self.record is None else f"{self.summary}\n{self.record}"

    @property
    def summary(self) -> str:
        """The range, and a drift's fixed points or another curve's least and greatest value."""
        name = f" of {self.record.name}" if self.record and self.record.name else ""
        low, high = map(self._written, self.range)
        lines = [self._extremes()]
        if self.quantity == "drift":
            points = self._evident_zeros
            named = [f"{'un' * (not p.attracts)}stable at {self._written(p.state)}" for p in points]
            lines = named or [f"no stable state that the data show; {lines[0]}"]
        title = f"{self.quantity.capitalize()}{name} on [{low}, {high}], from {self.count:,} pairs"
        return "\n  ".join([f"{title}{'' if self.converged else ' (NOT CONVERGED)'}:", *lines])

    def _written(self, state: float) -> str:
        """A state to a thousandth of the range, however far that lies from 0, or to 3 digits."""
        size = abs(state) / (self.range[1] - self.range[0])
        return f"{state:.{3 + int(np.log10(max(10 * size, 1)))}g}"

    def _extremes(self) -> str:
        x = self._scan()
        values = self(x)
        least, most = (f"{value:.3g}" for value in (values.min(), values.max()))
        if least == most:
            return f"about {least} throughout"
        low, high = map(self._written, x[[values.argmin(), values.argmax()]])
        return f"from {least} (at {low}) to {most} (at {high})"

    @cached_property
    def _evident_zeros(self) -> list[FixedPoint]:
        """One zero between each two stretches where the curve is further from 0 than `EVIDENT`."""
        x, t = self.knots, self.coefficients / np.linalg.norm(self.posterior_root, axis=1)
        every, sure, found = zeros(self, self._scan()), np.flatnonzero(np.abs(t) > EVIDENT), []
        for i, j in pairwise(sure):
            between = [p for p in every if x[i] <= p.state <= x[j] and p.attracts == (t[i] > 0)]
            if between and t[i] * t[j] < 0:
                found.append(between[len(between) // 2])
        return found


def default_regression(source: Source) -> AveragedFit:
    """The default estimate of E[Y | X = x] (chapter 17)."""
    cells, knots, _ = bin_pairs(source, observed := extent(pairs.x for pairs in source()))
    require_enough(cells)
    # A response may be exactly flat over a long stretch (all 0, say), which must not rule the fit.
    (fit, _), converged = fit_splines(cells, knots, reach=len(cells.x))
    warn_unless(converged)
    curve = REGRESSION, fit.mean, fit.root, round(cells.count.sum()), observed, fit.selection
    return AveragedFit(*curve, knots, root_of(fit.covariance), converged, None)


def curve_of(fit: FitResult, knots: Array, values: Array, target: Quantity) -> AveragedFit:
    """The drift or the volatility, from the values of b or of log σ² at the knots."""
    k, observed = 0 if target is DRIFT else 1, (float(knots[0]), float(knots[-1]))
    curve = target, values, fit.roots[k], fit.count, observed, fit.selections[k]
    return AveragedFit(*curve, knots, fit.posterior_roots[k], fit.converged, fit.record)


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
        for rows in tracked(np.array_split(np.flatnonzero(near), len(near) // BLOCK + 1), "blocks"):
            design = space.design(points[rows])
            found = np.linalg.norm(design @ roots, axis=2) if errors else coefficients @ design.T
            result[rows] = found.T
        return result

    def _limits(self, points: Array, level: float, simultaneous: bool) -> Array:
        """The lower and the upper limits of each function's band, along a first axis.

        A simultaneous band is widened by the largest error over 1,000 points, in 2,000 draws.
        """
        multiplier = scipy.special.ndtri((1 + probability("level", level)) / 2)
        if simultaneous:
            nodes = self._field.space.nodes[self._field.cover.is_near]
            design = self._field.space.design(nodes[:: len(nodes) // 1000 + 1])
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
