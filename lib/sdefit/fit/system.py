"""The numerical methods of a system: products of bases, and sigma points (chapter 15)."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import Array
from ..data.dataset import Dataset, Pairs, complete, extent, wrapped
from ..models.field import Field
from ..models.space import ARC, Axis, Space, Table
from ..models.spline import vanishing_power
from .averaging import SubsetPrior
from .binning import KNOTS, Binned, bin_pairs, moving_average, nearest_class
from .matrices import cholesky, diagonals
from .priors import prior_on_product
from .scoring import CellMoments, Coordinate, Correlation, Design, Fit, fisher_scoring
from .sigma_points import decomposed, mean_over, propagate, sigma_points
from .step_model import Filtered, Moments, ObservationModel, StepModel, StepTable, steady_variance
from .system_cells import SystemCells, bin_system


class ProductModel(StepModel):
    """Several inputs, or an angle. Its nodes are those of its space."""

    def __init__(
        self, data: Dataset, margins: list[Binned], ticks: list[Array], known: Field | None = None
    ) -> None:
        """On the space of a `known` model, or else on one that suits the data."""
        self.data, self.margins, self.ticks = data, margins, ticks
        self.space = known.space if known else self._space()
        self.cells = bin_system(data.increments, self.space, data.stride * data.dt, data.stride)
        self.points, self.counts = self.cells.cover.points, self.cells.cover.counts
        self.nodes, self.cover = self.space.nodes, (known or self.cells).cover
        signs = (0 if period else _sign(margin) for period, margin in zip(data.periods, margins))
        self.signs = known.signs if known else np.array(list(signs))

    def _space(self) -> Space:
        data, margins = self.data, self.margins
        self.lines = [
            _arc(data.coordinate(k)) if p else margins[k] for k, p in enumerate(data.periods)
        ]
        # A circle begins at 0, unless the user's angles go below it.
        axes = [
            Axis(line.knots, period) if line else _circle(period or 0, margin.knots[0] < 0)
            for line, period, margin in zip(self.lines, data.periods, margins)
        ]
        names = [name or symbol for name, symbol in zip(data.names[: len(axes)], "xyz")]
        if data.season:
            axes, names = [*axes, _circle(data.season, False)], [*names, "the season"]
            self.lines.append(None)
        if (u := data.covariate) is not None:
            self.lines.append(line := bin_pairs(lambda: complete(u, u), data.ranges[-1]))
            axes, names = [*axes, Axis(line.knots)], [*names, data.names[-1] or "u"]
        return Space(tuple(axes), data.dimension, tuple(names), data.levels)

    @cached_property
    def prior(self) -> SubsetPrior:  # type: ignore[override]
        return self._prior(rough=True)

    def _prior(self, rough: bool) -> SubsetPrior:
        ticks = np.median(self.ticks, axis=1)
        return prior_on_product(self.space, self.cells, self.lines, ticks, rough)

    @cached_property
    def _smooth_prior(self) -> SubsetPrior:
        """Filtered steps carry their own model's ripples, which coarse cells would make grow."""
        return self._prior(rough=False)

    def field(self, theta: Array) -> Field:
        return Field.of(self.cover, theta, self.signs)

    def design(self, points: Array) -> Array:
        return self.space.design(points)

    def at(self, values: Array, points: Array) -> Array:
        return values[:, self.space.nearest(self.space.inside(points))]

    def fit(self, filtered: Filtered | None = None, inflation: Any = (1, 1)) -> Fit:
        cells, prior = self.cells, self._smooth_prior if filtered else self.prior
        if filtered:
            stride = self.data.stride
            cells = bin_system(filtered.source, self.space, stride * self.data.dt, stride)
        # Some of the cells stand for the knots.
        places = np.linspace(0, len(cells.cover.counts) - 1, KNOTS).astype(int)
        copies = 2 * len(self.space.axes)
        design = Design(
            at_cells=self.design(cells.points),
            at_knots=self.design(cells.cover.points[places]),
            local_mean=lambda v: moving_average(v.reshape(copies, -1).mean(axis=0))[places],
            start=lambda values: prior.line[:, 0] * values.mean(),
            copies=copies,
        )
        own = [Coordinate(cells.of_coordinate(k), design, prior) for k in range(len(self.signs))]
        for coordinate, pair in zip(own, np.resize(inflation, (2, len(own))).T):
            coordinate.inflation = pair
            if not filtered:
                coordinate.guess()
        # Each ζ starts from all residuals together. It is finite even if two share one noise.
        b = filtered.estimate.fit.theta[: len(own)] if filtered else [c.b for c in own]
        miss = cells.y - design.at_cells @ np.transpose(b)
        squares = cells.scatter.sum(axis=0) + miss.T * cells.time @ miss
        zetas = decomposed((squares * (1 + 1e-6 * np.eye(len(own))))[..., None])[1][0]
        pairs = [Correlation(cells.count, design, prior, zeta) for zeta in zetas]
        if filtered:
            near = filtered.estimate.fit
            tangent = _Tangent(self, near.theta, cells, design, filtered)
            return fisher_scoring(own, pairs, tangent, near)
        return fisher_scoring(own, pairs, lambda theta: _Tangent(self, theta, cells, design)(theta))

    def tabulate(self, theta: Array, observation: ObservationModel) -> "SystemTable":
        return SystemTable(self.field(theta), self.cells, observation)


def _circle(period: float, is_centred: bool) -> Axis:
    return Axis(period * (np.linspace(0, 1, KNOTS + 1) - is_centred / 2), period)


def _arc(angle: Dataset) -> Binned | None:
    """The cells of an angle, unwrapped about its first value, if it keeps to a short `ARC`."""
    first, period = next(angle.increments()).x[0], angle.periods[0]

    def source() -> Iterator[Pairs]:
        return (p._replace(x=first + wrapped(p.x - first, period)) for p in angle.increments())

    low, high = extent(x.T + y.T * time for x, y, dt in source() for time in (0, dt))
    is_short = high - low < ARC * (period or 0)
    return bin_pairs(source, (low, high), angle.stride * angle.dt) if is_short else None


def _sign(margin: Binned) -> float:
    """The sign that a coordinate keeps because its σ vanishes towards 0, as on the line."""
    power = vanishing_power(margin.knots, margin.rough_log_variance)
    return float(np.sign(margin.knots[-1] + margin.knots[0])) if power else 0.0


class _Tangent:
    """The moments at the cells, made linear in the coefficients about `theta`.

    A change in b acts where the step is half way, and then decays as the state does. If the steps
    were `filtered`, their true starts are spread about the cell.
    """

    def __init__(
        self,
        model: ProductModel,
        theta: Array,
        cells: SystemCells,
        design: Design,
        filtered: Filtered | None = None,
    ) -> None:
        self.theta, self.cells, field, d = theta, cells, model.field(theta), len(model.signs)
        step = propagate(field, cells.points, cells.step, cells.panels)
        (self.variance, self.zeta), (sigma2, zeta) = map(decomposed, (step.covariance, step.noise))
        clean, (j, k) = self.variance * cells.step[:, None], np.triu_indices(d, 1)
        # The tables are too coarse for b itself, but not for what the step adds to it.
        here = field.tabulated(cells.points, d)
        self.mean = design.at_cells @ field.b.T + step.mean - here
        steady, of_b, of_g = 0 * clean, np.ones(d), 1 + 0 * clean
        if filtered:
            noise, rounding, exposure = filtered.estimate.observation
            of_b, of_g = (model.at(own, cells.points).T for own in filtered.attenuation())
            steady = steady_variance(clean, model.at(noise + rounding, cells.points).T.clip(0))
            spread = steady + exposure * sigma2 / 2 + 1e-12 * clean
            around = sigma_points(cells.points.T, spread.T * np.eye(d)[..., None])
            self.mean += mean_over(field.tabulated(around.T, d).T, d).T - here
        self.design = field.space.design(step.middle, list(np.sqrt(clean / 2 + steady).T))
        decay = np.exp(field.own_slopes(step.middle) * cells.step[:, None] / 2)
        own = np.minimum(decay**2 * sigma2 / self.variance, 1)
        self.of_b, self.of_g = of_b * decay, of_g * (own + (1 - own) * step.limited)
        of_zeta = np.sqrt(own[:, j] * own[:, k]) * (np.cosh(self.zeta) / np.cosh(zeta)) ** 2
        of_zeta += np.maximum(step.limited[:, j], step.limited[:, k])
        self.of_zeta = np.minimum(of_zeta, 1) * np.sqrt(of_g[:, j] * of_g[:, k])

    def __call__(self, theta: Array) -> list[Any]:
        """What each `Coordinate` and then each `Correlation` is to see."""
        cells, design, d = self.cells, self.design, self.mean.shape[1]
        in_b, in_g, in_zeta = np.split(design @ (theta - self.theta).T, [d, 2 * d], axis=1)
        mean, log_variance = self.mean + self.of_b * in_b, np.log(self.variance) + self.of_g * in_g
        seen: list[Any] = [
            CellMoments(m, design * of_b[:, None], v, design * of_g[:, None])
            for m, of_b, v, of_g in zip(mean.T, self.of_b.T, log_variance.T, self.of_g.T)
        ]
        miss, size = cells.y - mean, np.exp(log_variance / 2)
        squares = cells.scatter + cells.time[:, None, None] * miss[:, :, None] * miss[:, None]
        squares /= cells.count[:, None, None] * size[:, :, None] * size[:, None]
        rho, signs = np.tanh(self.zeta + self.of_zeta * in_zeta), np.array([[1], [-1]])
        for j, k, own, share in zip(*np.triu_indices(d, 1), rho.T, self.of_zeta.T):
            both = (squares[:, j, j] + squares[:, k, k]) / 2 + signs * squares[:, j, k]
            seen.append((both / (1 + signs * own), design * share[:, None]))
        return seen


class SystemTable(StepTable):
    """The mean, log σ and the noise at the nodes, with a layer for each class of step."""

    def __init__(self, field: Field, cells: SystemCells, observation: ObservationModel) -> None:
        self.space, self.classes, d = field.space, np.unique(cells.step), field.dimension
        nodes = self.space.nodes
        steps = [
            propagate(field, nodes, np.full(len(nodes), h), cells.panels) for h in self.classes
        ]
        covariance = np.concatenate([step.covariance for step in steps], axis=2)
        sizes, means = np.sqrt(diagonals(covariance)), np.vstack([step.mean for step in steps]).T
        noise = np.tile(observation.noise + observation.rounding, len(steps))
        self.table = Table(self.space, np.vstack([means, np.log(sizes), noise]))
        self.root = cholesky(covariance) / sizes[:, None]
        self.skew = np.sum(covariance * self.table.slopes[d : 2 * d, :d], axis=1) / sizes / 2

    def _read(self, x: Array, dt: Array | float, count: int) -> tuple[Array, Array, Array]:
        """The entry of each step, and `count` of the mean, log σ and the noise, with the slopes."""
        d, layer = self.space.moving, nearest_class(self.classes, dt)
        values, slopes, entry = self.table(self.space.inside(x.T), count * d, layer)
        return entry, values.reshape(count, d, -1), slopes

    def __call__(self, x: Array, dt: Array | float) -> Moments:
        (entry, (mean, log_size, noise), slopes), d = self._read(x, dt, 3), self.space.moving
        root = self.root.take(entry, axis=2) * (np.exp(log_size) * np.sqrt(dt))[:, None]
        slope = np.eye(d)[..., None] + slopes[:d, :d] * dt
        return Moments(mean * dt, slope, root, noise, entry % len(self.space.nodes))

    def mean_and_precision(self, x: Array, dt: Array | float) -> tuple[Array, Array]:
        mean, log_size = self._read(x, dt, 2)[1]
        return mean * dt, np.exp(-log_size) / np.sqrt(dt)

    def normal(self, x: Array, dt: Array | float, root: Array, z: Array) -> Array:
        """The normal w for which z = w + skew·(w² − 1), as in Milstein's scheme.

        skew is a sixth of the skewness, (Σ_j Q_kj·∂_j log s_k)/(2·s_k) for s = √Q_kk. It grows
        as `root`, which without noise is √Δ.
        """
        skew = self.skew[:, self._read(x, dt, 1)[0]] * root
        return 2 * (z + skew) / (1 + np.sqrt(np.maximum(1 + 4 * skew * (z + skew), 0)))
