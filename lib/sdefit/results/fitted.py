"""A whole diffusion fitted to data: its paths, its densities and its checks (chapters 10 to 15)."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Array, Seed, positive, whole
from ..data.shaping import LikeData, shaped_like
from ..diagnostics.report import Report, check
from ..diagnostics.residuals import FittedSteps
from ..fit.smoother import smoothed
from ..models.base import NoStationaryLaw
from ..models.field import Field
from ..models.landscape import spectral_gap, stationary_nodes
from ..models.sampled import SampledTransition, Sampler
from ..models.spline import SplineDiffusion
from ..progress import progress
from ..projection.curve import DRIFT, VOLATILITY_FROM_LOG_VARIANCE
from ..projection.law import TransitionDensity
from .curves import AveragedFit, SystemCovariance, SystemFunction, curve_of
from .draws import MOST_DRAWS, PAIRS, Interval, balanced_draws, interval, random_draws
from .forecast import forecast, recorded_time
from .frozen import read_like, steps_to_check
from .prediction import LONGEST_CONTINUATION, Continuation, Prediction
from .result import Clustering, FitResult, Memory, each, filled, mean_variance
from .storage import File, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Plain = TypeVar("Plain", SplineDiffusion, Field)
Size = TypeVar("Size", float, Array)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fitted(Generic[Plain, Size]):
    """What a fit allowed for, its uncertainty, its checks and its file, in any dimension."""

    _fit: FitResult
    steps: FittedSteps | None = None

    @property
    def extended(self) -> Plain:
        """The same model as plain arrays, without the data, with b and σ defined everywhere."""
        return self._fit.model  # type: ignore[return-value]

    @property
    def noise(self) -> Size:
        """The standard deviation of the error in each coordinate, rounding included; 0 for none.

        If it changes with the state, this is its root mean square, and `noise_at` has the rest.
        """
        return self._fit.record.noise

    @property
    def exposure(self) -> Size:
        """The share of a step over which each coordinate is averaged; 0 for snapshots."""
        return self._fit.record.exposure

    @property
    def outliers(self) -> list[Hashable]:
        """The labels of the values that were set aside: `data[label]` or `data.loc[label]`.

        In a system, a wrong value in any coordinate sets its row aside.
        """
        return list(self._fit.record.outliers)

    @property
    def missing(self) -> list[Hashable]:
        """The labels of the values that say nothing new: held, stuck, interpolated or clipped."""
        return self._fit.record.missing[1]()

    @property
    def memory(self) -> Memory:
        """The `lags` and the `time` of the memory that was found (chapter 18)."""
        return self._fit.record.memory

    @property
    def clustering(self) -> Clustering:
        """The `half_life` of the volatility clustering that was found (chapter 18)."""
        return self._fit.record.clustering

    def smooth(self) -> tuple[LikeData, LikeData]:
        """The mean and the standard deviation of the hidden path, given all values (chapter 13).

        Both are shaped and labelled like the data. They go through noise, gaps, and missing or
        wrong values, and are NaN before a path's first value and after its last. They take the
        fitted model for true, and do not undo averaging.
        """
        estimate = self._own_steps().unchanged()
        with progress("smooth"):
            mean, sd = smoothed(estimate, self._fit.record.gains)
        return shaped_like(data := estimate.record or estimate.data, mean), shaped_like(data, sd)

    def predict(self, data: Any, dt: float | None = None, **reading: Any) -> Prediction:
        """The law of each value of a record, given those before it (chapter 18).

        It uses the memory, the clustering and the noise of the fit, and the tails of its residuals.
        `data` and the keywords `times`, `state`, `path`, `time`, `covariate` and `noise` are as for
        `fit_diffusion`, and `dt` is the fit's own unless given. With a season, `at` is the time
        from the fit's first value to theirs. No value is set aside, since that needs later ones.
        """
        with progress("predict"):
            data = read_like(self._fit, data, dt, refuse_sentinels=True, **reading)
            return Prediction(self._fit, data)

    def _continuation(self, t: float, history: Any, **reading: Any) -> Any:
        """What carries on the history; None if there is none, or if it hardly matters."""
        record, t = self._fit.record, positive("t, the time from x to y,", t)
        if history is None or record.absorbed_at or t > LONGEST_CONTINUATION * record.step:
            return None
        with progress("forecast"):
            past = read_like(self._fit, history, refuse_sentinels=True, **reading)
            return Continuation(self._fit, past, t)

    def _own_steps(self) -> FittedSteps:
        if self.steps is None:
            raise ValueError(
                "This model does not hold its data, as one loaded from a file does not. Give them, "
                "as in check(data), or fit them again."
            )
        return self.steps

    def draws(self, n: int, rng: Seed = None) -> list[Plain]:
        """So many models that the data make plausible, each defined everywhere (chapter 14).

        b and log σ² are independent and normal, with their posterior covariances. The rate of jumps
        has a gamma law, and their sizes are resampled.
        """
        return list(random_draws(self._fit, whole("n", n, MOST_DRAWS), rng))

    def interval(
        self,
        function: Callable[[Plain], ArrayLike],
        level: float = 0.95,
        rng: Seed = None,
        *,
        draws: int | None = None,
    ) -> Interval:
        """The `low, high` that hold `function(model)` with probability `level` (chapter 14).

        The function returns a number or an array, perhaps infinite, or else answers yes or no:
        `interval(lambda m: len(m.fixed_points()) == 3).chance`. It is called on 200 `draws`, or
        more at a higher level. None is dropped: one that gives NaN, or lacks a stationary law that
        the function needs, widens the interval, with a warning.
        """
        return interval(function, self._fit, rng, level, draws)

    def save(self, file: File) -> None:
        """Write the fit to one .npz file of just this name, for `sdefit.load`.

        An old file is replaced whole or not at all. The file holds no raw data, but it does hold
        their name, range and histogram, each jump's start and size, and the outliers' labels. That
        of a system has the mean of each cell, and a cell may have had a single step.
        `file` may also be a binary file object, which stays open.
        `sdefit.results.storage` describes the format.
        """
        write(file, self._fit)

    def check(self, data: Any = None, dt: float | None = None, **reading: Any) -> Report:
        """Look for measurement noise, jumps, memory, change over time and a wrong density.

        It judges the model as fitted, on every step that the fit used, and each coordinate given
        the past of all: what the fit allowed for is no fault. The report prints what it found, what
        that does to the estimates and what to try; `passed` is False for at most about one true
        diffusion in 20 (chapter 12). Given other `data`, as for `predict`, it judges the same model
        on those. On the line, steps that may reach a boundary where σ vanishes are not judged.
        """
        with progress("check"):
            other = None if data is None else read_like(self._fit, data, dt, **reading)
            steps = steps_to_check(self._fit, other) if other else self._own_steps()
            return check(self, steps)  # type: ignore[arg-type]

    def _total_volatility(self) -> Iterator[str]:
        if np.any(share := self.extended.jumps.share):
            totals = np.sqrt(mean_variance(self.extended, self._fit.record) / (1 - share))
            part, sizes = each(share, ".0%"), each(totals, ".3g")
            yield f"Jumps give {part} of the variance. With them, the total volatility is {sizes}."


@dataclass(frozen=True, eq=False, repr=False)
class FittedDiffusion(Fitted[SplineDiffusion, float], SplineDiffusion):
    """The diffusion with the fitted b and σ (chapters 10, 14).

    `drift` and `volatility` are NaN beyond the observed range, `drift.range`. Paths and densities
    go on there, by the rule in the user guide.

    Attributes
    ----------
    jumps
        The `Jumps` that were found.
    steps
        All the steps that were fitted, for `check`; None in a model without its data.
    """

    @cached_property
    def drift(self) -> AveragedFit:
        """b, with its `band` and `plot`."""
        return curve_of(self._fit, self.knots, self.b, DRIFT)

    @cached_property
    def volatility(self) -> AveragedFit:
        """σ, with its `band` and `plot`."""
        return curve_of(self._fit, self.knots, self.log_variance, VOLATILITY_FROM_LOG_VARIANCE)

    @property
    def coefficients(self) -> tuple[AveragedFit, AveragedFit]:
        """The fitted drift and volatility."""
        return self.drift, self.volatility

    def noise_at(self, x: ArrayLike) -> Array:
        """The standard deviation of the error in a value near x (chapter 13)."""
        return self._fit.record.noise_at(np.asarray(x, dtype=float))[()]

    def forecast(self, t: float, *, history: Any = None, **reading: Any) -> TransitionDensity:
        """The law of the value recorded a time t after the recorded value x (chapter 14).

        It is the mean of `transition(t)` over 24 fixed draws of b, σ and the rate of jumps, and
        costs as much more. Where `transition` is about the hidden state, this is about its record.
        `noise` makes the state behind x uncertain, and is added again at the end. Averaging over a
        time h, by the `exposure`, makes an increment as small as one over t − h/3, and memory
        changes its size in a like way. Only x is used,
        unless the `history` of values that ends at x is given. Then the law is simulated from
        there, with the memory, the clustering and the tails of `predict`, whose keywords it
        takes (chapter 18).
        """
        if paths := self._continuation(t, history, **reading):
            origin = "a forecast from a history"
            return replace(self.transition(t), section=paths.section, origin=origin)
        draws = balanced_draws(self.extended, self._fit.posterior_roots)
        return forecast(draws, self._fit.record, t)

    def table(self, x: ArrayLike | None = None, level: float = 0.95) -> Array:
        """b, σ and their pointwise bands at x, by default over the observed range (chapter 14).

        It is a structured array, for `pd.DataFrame`, `csv.writer` or `np.savetxt`. Its columns,
        `dtype.names`, are state, drift, drift_low, drift_high, and the same three of volatility.
        """
        states = np.linspace(*self.drift.range, 101) if x is None else np.ravel(x)
        bands = {f.quantity: (f(states), *f.band(states, level)) for f in self.coefficients}
        return _structured({"state": states}, bands)

    def plot(
        self, axes: Any = None, *, label: str = "estimate", color: str | None = None
    ) -> "tuple[Axes, Axes]":
        """Draw b and σ side by side, with their bands. To overlay, give the `axes` of another."""
        if axes is None:
            import matplotlib.pyplot as plt

            axes = plt.subplots(1, 2, figsize=(7, 3.3), layout="constrained")[1]
        b, sigma = (f.plot(ax, label=label, color=color) for f, ax in zip(self.coefficients, axes))
        return b, sigma

    def plot_landscape(self, axes: Any = None) -> "Sequence[Axes]":
        """Draw b, σ, the potential, and the stationary density over the histogram, on four axes.

        Dots mark the fixed points, and are filled if they attract.
        """
        from ..plots.diffusions import plot_landscape

        x, record = self.drift._plot_points(), self._fit.record
        law: tuple[Array, Array, Array] | str
        try:
            law = x, self.potential(x), self.stationary_density(x)
        except NoStationaryLaw:
            law = "paths are absorbed" if self.absorbed_at else "the record does not revert"
        observed = record.name, *record.occupation
        return plot_landscape(axes, self.plot, self.fixed_points(), observed, law)

    def __repr__(self) -> str:
        notes = list(self._total_volatility())
        with suppress(NoStationaryLaw):
            notes += self._long_run()
        curves = self.drift.summary, self.volatility.summary
        return "\n".join([*curves, *map(filled, notes), str(self._fit.record)])

    def _long_run(self) -> Iterator[str]:
        """No more than the data show. The interval is by the delta method, for the logarithm."""
        fit, model, drift = self._fit, self.extended, self.drift
        if not (stable := [state for state, attracts in drift._evident_zeros if attracts]):
            return
        nodes = stationary_nodes(model._dynamics, *model._stationary_law)
        draws = balanced_draws(model, fit.posterior_roots)
        gaps = [spectral_gap(draw._dynamics.diffusion_approximation(), nodes) for draw in draws]
        time, factor = model.relaxation_time(), np.exp(1.96 * np.std(gaps) / np.mean(gaps))
        yield f"Relaxation time {time:.3g} (95%: {time / factor:.3g} to {time * factor:.3g})."
        if fit.record.memory.time > time / 3:
            yield "The memory lasts about as long, so no diffusion holds: b and σ are only rough."
        if len(stable) > 1 and fit.crossings is not None and fit.crossings < 2:
            count = ("no", "one")[fit.crossings]
            yield f"Two stable states rest on {count} crossing, so they may be a change over time."
        x = np.unique(drift._scan())
        rises = np.diff(model.stationary_density(x), prepend=0, append=0) > 0
        modes, spread = x[rises[:-1] & ~rises[1:]], np.sqrt(fit.record.occupation.moments[1])
        if len(modes) != len(stable) or np.abs(modes - stable).max() > spread / 5:
            yield f"The stationary density peaks at {', '.join(map(drift._written, modes))}."


@dataclass(frozen=True, eq=False, repr=False)
class FittedSystem(Fitted[Field, Array], Field):
    """A fitted diffusion with several coordinates, an angle, a season or a covariate (chapter 15).

    `drift`, `volatility` and `covariance` are NaN far from any data. Paths go on there: σ stays as
    at the nearest point that the data cover, and b goes on from that point with its mean slope.
    A covariate beyond its observed range acts as the nearest observed value.

    Attributes
    ----------
    jumps
        The `Jumps` that were found. Their `sizes` and `starts` have a column for each coordinate.
    """

    @property
    def drift(self) -> SystemFunction:
        """b, with its `band`."""
        return SystemFunction(self._fit, self.extended, slice(self.dimension), DRIFT)

    @property
    def volatility(self) -> SystemFunction:
        """The size of each coordinate's noise, the root of the diagonal of σσᵀ, with its `band`."""
        rows = slice(self.dimension, 2 * self.dimension)
        return SystemFunction(self._fit, self.extended, rows, VOLATILITY_FROM_LOG_VARIANCE)

    @property
    def covariance(self) -> SystemCovariance:
        """σσᵀ, with its `band`."""
        return SystemCovariance(self._fit, self.extended, slice(self.dimension, None))

    def noise_at(self, x: ArrayLike) -> Array:
        """The standard deviation of the error in each coordinate, near the states x."""
        states, shape = self.space.states(x)
        return self.space.shaped(self._fit.record.noise_at(self.space.wrapped(states)), shape)

    def forecast(
        self,
        t: float,
        *,
        at: float | None = None,
        covariate: Any = None,
        history: Any = None,
        **reading: Any,
    ) -> SampledTransition:
        """The law of the values recorded a time t after the recorded x, by simulation.

        It is `transition(t)` with the uncertainty of the fit, the `noise` at both ends, and the
        `exposure`. Unless `at` is given, a season is where it was at the last value. With a
        `history` it is as on the line; `at` is then the time of its first value, and `covariate`
        its own, whose last value holds on.
        """
        if paths := self._continuation(t, history, covariate=covariate, at=at, **reading):
            return SampledTransition(paths)
        record = self._fit.record
        times = [recorded_time(t, record, k) for k in range(self.dimension)]
        at, share = self._fit.span if at is None else at, np.sqrt(np.divide(times, t))
        return SampledTransition(Sampler(self._balanced, t, at, covariate, record.noise_at, share))

    @cached_property
    def _balanced(self) -> list[Field]:
        """Draws in pairs of opposite errors, so that their mean is the fit."""
        draws = self.draws(PAIRS, rng=0)
        return draws + [replace(d, b=2 * self.b - d.b, g=2 * self.g - d.g) for d in draws]

    def table(self, x: ArrayLike | None = None, *drivers: ArrayLike, level: float = 0.95) -> Array:
        """The inputs, b, σ and their bands as a structured array; by default, at the cells."""
        points = self.cover.points if x is None else self.space.rows(x, drivers)[0]
        d, bands = self.dimension, dict[str, Array]()
        given = self.space.shaped(points[:, :d], (len(points),)), *points[:, d:].T
        for f in (self.drift, self.volatility):
            values = np.reshape([f(*given), *f.band(*given, level=level)], (3, len(points), d))
            bands |= {f"{f.quantity}_{self.names[k]}": values[..., k] for k in range(d)}
        return _structured(dict(zip(self.names, points.T)), bands)

    def _shown(self) -> Array:
        if self.steps is None:
            return self.cover.points
        every = self._fit.count // 4000 + 1
        return np.concatenate([pairs.x[::every] for pairs in self.steps.estimate.data.increments()])

    def __repr__(self) -> str:
        fit, d = self._fit, self.dimension
        lines = f"{self.drift}\n{self.volatility}".splitlines()
        if not self.space.driver_names:
            # In 19 of 20 fits to d random walks, a fixed point is slower than about 7(d + 1)/T.
            least = 7 * (d + 1) / (fit.count * fit.record.step)
            evident = [p for p in self.fixed_points() if np.abs(p.eigenvalues).min() > least]
            points = "; ".join(repr(point)[1:-1] for point in evident)
            lines.append(f"Fixed points: {points or 'none that the data show'}.")
        state = "" if fit.converged else " (NOT CONVERGED)"
        title = f"System of {', '.join(self.names[:d])}, from {fit.count:,} pairs{state}:"
        body = (filled(line, "  ") for line in [*lines, *self._total_volatility()])
        return "\n".join([title, *body, str(fit.record)])


def fitted(fit: FitResult, steps: FittedSteps | None = None) -> FittedDiffusion | FittedSystem:
    kind = FittedSystem if isinstance(fit.model, Field) else FittedDiffusion
    return kind(*(getattr(fit.model, own.name) for own in fields(fit.model)), _fit=fit, steps=steps)


def _structured(inputs: dict[str, Array], bands: dict[str, Any]) -> Array:
    """One array with a named field for each input, and for each estimate and its two limits."""
    names = [*inputs, *(name + end for name in bands for end in ("", "_low", "_high"))]
    columns = [*inputs.values(), *(column for band in bands.values() for column in band)]
    return np.array(columns, float).T.ravel().view([(name, float) for name in names])
