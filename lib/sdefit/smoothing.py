"""The default fits: a mean and a log variance, each refitted given the other (chapter 7)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array
from .averaging import Average, average
from .cells import Cells, pool
from .coarse import Blur, blurs, no_blur, refuse_independent
from .families import Families
from .fitted import FittedFunction, curve_length
from .pairs import Paths, Source, extent
from .selection import Selection

FEW_TERMS, MANY_TERMS = 20, 64
FEWEST_PAIRS = 10
MOST_ROUNDS = 40
POINTS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False, repr=False)
class AveragedFit(FittedFunction):
    """A default fit: a weighted average of least squares fits, NaN outside `range` (chapter 7).

    For a volatility the average estimates log σ².
    """

    quantity: str
    families: Families
    average: Average
    count: int

    @property
    def range(self) -> tuple[float, float]:  # type: ignore[override]
        return float(self.families.low), float(self.families.high)

    @property
    def selection(self) -> Selection:  # type: ignore[override]
        return self.average.selection

    @property
    def dimension(self) -> float:
        """The weighted mean of the candidates' dimensions."""
        return self.average.dimension

    def _evaluate(self, function: Callable[[Array], Array], x: ArrayLike) -> Array:
        points = np.asarray(x, dtype=float)
        values = np.full(points.size, np.nan)
        low, high = self.range
        slack = 1e-9 * (high - low)  # an end of the range stays inside after a change of units
        inside = np.flatnonzero((points >= low - slack) & (points <= high + slack))
        for start in range(0, len(inside), POINTS_AT_ONCE):
            part = inside[start : start + POINTS_AT_ONCE]
            values[part] = function(self.families(points.flat[part], self.average.terms))
        return values.reshape(points.shape)[()]

    def _linked(self, values: Array) -> Array:
        return np.exp(values / 2) if self.quantity == "volatility" else values

    def __call__(self, x: ArrayLike) -> Array:
        return self._linked(self._evaluate(self.average, x))

    def _limits(self, x: Array, multiplier: float) -> tuple[Array, Array]:
        centre = self._evaluate(self.average, x)
        margin = multiplier * self._evaluate(self.average.error, x)
        return self._linked(centre - margin), self._linked(centre + margin)

    def _error_length(self) -> float:
        fit = self.average
        z = np.linspace(*np.arcsinh((self.range - self.families.centre) / self.families.scale), 400)
        x = self.families.centre + self.families.scale * np.sinh(z)
        orthonormal = self.families(x, fit.terms) @ fit.orthonormaliser
        lengths = np.array([curve_length(orthonormal[..., : m + 1]) for m in range(fit.terms)]).T
        return float(np.sum(fit.weights * np.take_along_axis(lengths, fit.enlarged(), axis=1)))

    def __repr__(self) -> str:
        shares = self.average.weights.sum(axis=1)
        leader = self.selection.family[np.argmax(shares) * self.average.terms]
        return (
            f"<{self.quantity} on [{self.range[0]:.4g}, {self.range[1]:.4g}] from {self.count:,} "
            f"pairs: mean dimension {self.dimension:.1f}, {shares.max():.0%} {leader}>"
        )


def default_regression(source: Source) -> AveragedFit:
    """The default estimate of E[Y | X = x] (chapter 7)."""
    cells = pool(source, extent(chunk.x for chunk in source()))
    return smooth(cells, "regression")[0]


def default_coefficients(paths: Paths) -> tuple[AveragedFit, AveragedFit]:
    """The default estimates of b and σ, free of the bias of a finite step (chapters 7, 12)."""
    cells = pool(paths.increments, extent(paths.states()), paths.dt)
    return smooth(cells, "drift")


class _Unknown:
    """A function being fitted: its values at the cells and then on their grid, and its last fit."""

    def __init__(self, cells: Cells, families: Families, start: Array, overdispersed: bool) -> None:
        self.cells, self.families, self.overdispersed = cells, families, overdispersed
        self.points = np.r_[cells.x, cells.grid]
        self.values = np.r_[start, np.interp(cells.grid, cells.x, start)]
        self.functions = families(self.points, FEW_TERMS)
        self.pace, self.last_move = 1.0, np.zeros(len(cells.x))

    @property
    def at_cells(self) -> Array:
        return self.values[: len(self.cells.x)]

    @property
    def on_grid(self) -> Array:
        return self.values[len(self.cells.x) :]

    def improve(self, residual: Array, precision: Array, blur: Blur, may_grow: bool) -> float:
        """Take a Gauss-Newton step, and return its squared length in standard errors."""
        cells, size = self.cells, len(self.cells.x)
        root = np.sqrt(precision)
        response = (residual + self.at_cells + blur.kernel @ self.on_grid) * root
        single = np.sqrt(np.interp(cells.grid, cells.x, precision / cells.count))
        on_grid = self.functions[:, size:]
        design = (self.functions[:, :size] + blur.kernel @ on_grid) * root[:, None]
        self.fit = average(
            design, response, on_grid * single[:, None], cells.count.sum(), self.overdispersed
        )
        is_cramped = self.fit.dimension > FEW_TERMS - 4 or self.fit.misfit > 4
        if may_grow and is_cramped and self.fit.terms == FEW_TERMS:
            self.functions = self.families(self.points, MANY_TERMS)
            return self.improve(residual, precision, blur, may_grow)

        change = self.fit(self.functions) - self.values
        move = change[:size] * root
        # A step that undoes much of the last one is the sign of an overshoot.
        if -move @ self.last_move > self.last_move @ self.last_move / 2:
            self.pace /= 2
        self.values, self.last_move = self.values + self.pace * change, move
        return float(move @ move)


def smooth(cells: Cells, quantity: str) -> tuple[AveragedFit, AveragedFit]:
    """Fit the mean and the standard deviation of the pooled responses (chapter 7).

    The mean is fitted with weights 1/σ̂². log σ² is fitted to the squared residuals by scoring,
    with their variance proportional to σ⁴. If `quantity` is "drift", both are seen through the
    blur of a finite step (chapter 12).
    """
    count = int(cells.count.sum())
    if count < FEWEST_PAIRS or np.ptp(cells.x) == 0:
        raise ValueError(
            f"Too little data: a default fit needs at least {FEWEST_PAIRS} pairs, starting from "
            f"more than one value, and there are {count}, from {len(np.unique(cells.x))} value(s)."
        )
    if quantity == "drift":
        refuse_independent(cells)
    families = Families.of(cells)
    freedom = cells.freedom + 1
    level = np.average(cells.mean, weights=cells.time)
    floor = 1e-14 * (cells.scatter.sum() + cells.time @ (cells.mean - level) ** 2) / count
    if floor <= 1e-34 * level**2 * cells.step.max():
        raise ValueError(
            "Every increment is the same: the data are a straight line, with no noise."
        )

    # A first look at the noise, from the differences between neighbouring cells.
    jumps = np.diff(cells.mean) ** 2 / (1 / cells.time[1:] + 1 / cells.time[:-1])
    rough = _nearby(cells.scatter + np.r_[jumps[0], jumps]) / _nearby(freedom) + floor
    log_variance = _Unknown(cells, families, np.log(rough), overdispersed=True)
    mean = _Unknown(cells, families, np.full(len(cells.x), level), overdispersed=False)
    of_mean = of_variance = no_blur(cells)

    for round_ in range(MOST_ROUNDS):
        variance = np.exp(log_variance.at_cells + of_variance.shift)
        residual = cells.mean - mean.at_cells - of_mean.shift
        moved = mean.improve(residual, cells.time / variance, of_mean, round_ > 0)
        if quantity == "drift":
            of_mean, of_variance = blurs(cells, mean.on_grid, log_variance.on_grid)

        residual = cells.mean - mean.at_cells - of_mean.shift
        squares = (cells.scatter + cells.time * residual**2) / freedom
        squares *= count / (count - mean.fit.dimension)
        # A cell where nothing moves would pull log σ² down without end.
        squares = np.maximum(squares, 0.01 * _nearby(squares)) + floor
        ratio = squares / np.exp(log_variance.at_cells + of_variance.shift)
        overall = np.average(ratio, weights=freedom)
        log_variance.values += np.log(overall)
        ratio /= overall
        # Scoring overshoots at a huge ratio; more curvature there keeps the same solution.
        curvature = np.maximum(ratio / 8, 1)
        moved += log_variance.improve(
            (ratio - 1) / curvature, freedom * curvature / 2, of_variance, round_ > 0
        )
        if moved + count * np.log(overall) ** 2 / 2 < 0.5:
            break
    return (
        AveragedFit(quantity, families, mean.fit, count),
        AveragedFit("volatility", families, log_variance.fit, count),
    )


def _nearby(values: Array) -> Array:
    """The mean of each cell and its four neighbours on either side."""
    return np.convolve(np.pad(values, 4, mode="edge"), np.full(9, 1 / 9), "valid")
