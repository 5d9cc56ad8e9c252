"""All that a default fit found, as plain arrays, on the line and in a system alike (chapter 13)."""

import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from ..arguments import Array, ReadOnly, counted, outside
from ..diagnostics.values import fewest_crossings
from ..fit.averaging import root_of
from ..fit.binning import Binned
from ..fit.memory import delay, long_run
from ..fit.outliers import jumps_of, set_aside, warn_of
from ..fit.step_model import Estimate
from ..fit.system import ProductModel
from ..models.base import Jumps
from ..models.field import Field
from ..models.grids import middles
from ..models.spline import SplineDiffusion, vanishing_power
from ..projection.selection import Selection

SCORES = np.arange(-8, 8.1, 0.5)
"""Normal scores. A step between them holds enough residuals for a smooth density."""

MOST_ERROR = 1.5
"""Of log σ². One step alone tells it so well, though candidates may disagree more at an edge."""


class Occupation(NamedTuple):
    """The `edges` of equal bins, and the `shares` of the time that a record spent in each."""

    edges: Array
    shares: Array

    @classmethod
    def of(cls, binned: Binned) -> "Occupation":
        """From the cells, with no pass over the data: half a cell's time lies below its mean."""
        cells, (low, high) = binned.cells, binned.knots[[0, -1]]
        order = np.argsort(cells.x)
        below = middles(np.append(0, np.cumsum(cells.time[order]))) / cells.time.sum()
        bins = int(np.clip(np.sqrt(cells.count.sum()), 5, 50))  # so that each spans several cells
        edges = np.linspace(low, high, bins + 1)
        inner = np.interp(edges[1:-1], np.r_[low, cells.x[order], high], np.r_[0, below, 1])
        return cls(edges, np.diff(inner, prepend=0, append=1))

    @property
    def moments(self) -> tuple[float, float]:
        """The mean and the variance."""
        mean = float(self.shares @ middles(self.edges))
        return mean, float(self.shares @ (middles(self.edges) - mean) ** 2)


class Memory(NamedTuple):
    """How an increment depends on earlier ones; each an array if there are several coordinates.

    Attributes
    ----------
    lags, time
        The number of earlier increments, and the mean delay from a shock to the increments that it
        causes. They are 0 and 0.0 if none was found (chapter 18).
    """

    lags: Any
    time: Any


class Clustering(NamedTuple):
    """The GARCH(1,1) factor of the variance; each an array if there are several coordinates.

    Attributes
    ----------
    half_life, alpha, beta
        The time in which the factor's expected distance from 1 halves, and the weights of the last
        squared residual and of the last factor. All are 0.0 if none was found (chapter 18).
    """

    half_life: Any
    alpha: Any
    beta: Any


def each(values: Any, form: str) -> str:
    return " and ".join(format(value, form) for value in np.ravel(values))


def filled(sentence: str, indent: str = "") -> str:
    """Wrapped to the width of a printout."""
    return textwrap.fill(sentence, 76, initial_indent=indent, subsequent_indent=indent + "  ")


def one_or_each(values: Any) -> Any:
    """A number for one coordinate, and an array for several."""
    return values.item() if len(values := np.asarray(values)) == 1 else values


@dataclass(frozen=True, eq=False)
class RecordSummary:
    """What a default fit made of its record; `FittedDiffusion` explains each.

    `noise`, `tick` and `exposure` are numbers, or arrays if there are several coordinates. If the
    noise changes with the state, `by_state` holds some states and its size at each. `missing`
    is their number, and what lists their labels. `dt` (0 for uneven times), `lags`, `gains`,
    `garch`, and with a season the `first` value, let the model read other data.
    """

    reading: str
    noise: Any
    tick: Any
    exposure: Any
    jumps: Jumps
    outliers: tuple[Any, ...]
    stride: int
    absorbed_at: tuple[float, ...]
    name: str
    step: float
    occupation: Occupation
    dt: float
    gains: Array
    first: float | None = None
    by_state: tuple[Array, Array] | None = None
    missing: tuple[int, Callable[[], list[Any]]] = 0, list
    lags: tuple[Array, ...] = ()
    garch: Array | None = None
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, estimate: Estimate, absorbed_at: tuple[float, ...], gains: Array) -> Self:
        data, model, record = estimate.data, estimate.model, estimate.record or estimate.data
        noise, rounding, exposure = estimate.observation
        if data.errors:  # the fit holds their median
            noise = np.maximum(np.nanmean(data.errors, axis=1)[:, None] - rounding, 0) + 0 * noise
        variance, step = np.maximum(noise, 0) + rounding, model.usual_step / data.stride
        figures = model.mean(variance) ** 0.5, model.mean(12 * rounding) ** 0.5, exposure / step
        size, tick, share = map(one_or_each, figures)
        states, sizes = model.points[:, : len(noise)], model.at(variance, model.points).T ** 0.5
        by_state = (model.nodes[:, 0], variance[0] ** 0.5) if data.is_line else (states, sizes)
        labels = partial(record.origin.at, record.positions, record.absent)
        return cls(
            reading=data.reading,
            noise=size,
            tick=tick,
            exposure=share,
            jumps=jumps_of(estimate),
            outliers=tuple(data.labels(data.outliers)),
            stride=data.stride,
            absorbed_at=absorbed_at,
            name=data.names[0],
            step=float(step),
            occupation=Occupation.of(model.margins[0]),
            by_state=by_state if np.ptp(noise, axis=1).any() and not data.errors else None,
            dt=record.dt * (record.clock is None),
            first=float(np.nan_to_num(record.columns[0][0])) if data.season else None,
            gains=gains,
            missing=(len(record.absent), labels),
            lags=data.lags,
            garch=estimate.clustering,
            left_out=estimate.left_out,
        )

    @property
    def memory(self) -> Memory:
        lags = self.lags or [np.zeros(0)] * len(self.gains)
        return Memory(*map(one_or_each, zip(*((len(own), delay(own) * self.step) for own in lags))))

    @property
    def clustering(self) -> Clustering:
        weight, beta = np.zeros((2, len(self.gains))) if self.garch is None else self.garch.T
        alpha = weight * (1 - beta)
        half_life = -self.step * (alpha > 0) / np.log2(np.maximum(alpha + beta, 1e-99))
        return Clustering(*map(one_or_each, (half_life + 0, alpha, beta)))

    def noise_at(self, x: Array) -> Array:
        """The size of the noise at these states, which in a system are rows."""
        if self.by_state is None:
            return np.broadcast_to(self.noise, np.shape(x))
        states, sizes = self.by_state
        if states.ndim == 1:
            return np.interp(x, states, sizes)
        return scipy.interpolate.NearestNDInterpolator(states, sizes, rescale=True)(x)

    def __str__(self) -> str:
        jumps = f"{counted(len(self.jumps.sizes), 'jump')}, {self.jumps.rate:.3g} per unit of time"
        half_life, exposure = each(self.clustering.half_life, ".3g"), each(self.exposure, ".0%")
        varies = " on average, which changes with the state" if self.by_state else ""
        is_noisy = np.square(self.noise) > 1.01 * np.square(self.tick) / 12  # beyond its rounding
        allowances = {
            f"measurement noise of s.d. {each(self.noise, '.3g')}{varies}": is_noisy.any(),
            f"rounding to {each(self.tick, '.3g')}": np.any(self.tick),
            f"averaging over {exposure} of each step, or as if averaged": np.any(self.exposure),
            f"memory, with a time of {each(self.memory.time, '.3g')}": self.lags,
            f"volatility clustering, with a half-life of {half_life}": self.garch is not None,
            f"{counted(self.missing[0], 'value')} held, interpolated or clipped": self.missing[0],
            jumps: self.jumps.rate,
            set_aside(self.outliers): self.outliers,
            f"absorption at {each(self.absorbed_at, 'g')}": self.absorbed_at,
        }
        allowed = "; ".join(words for words, holds in allowances.items() if holds)
        joined = f"; each {self.stride} steps joined into one" if self.stride > 1 else ""
        lines = [f"Read as {self.reading}{joined}."]
        lines.append(f"Allowed for {allowed or 'nothing but the length of a step'}.")
        for part in self.left_out:
            lines.append(f"A fit with {part} did not converge, so this one is without.")
        return "\n".join(map(filled, lines))


@dataclass(frozen=True, eq=False)
class FitResult(ReadOnly):
    """The fitted `model`, and for each of its functions, every b, then g, then ζ, how sure it is.

    Attributes
    ----------
    roots, posterior_roots
        Matrices R for which RRᵀ is the covariance of a function's coefficients: as the bands take
        it, and as draws do.
    dependence
        For each function and each input, the weight of the candidates that depend on it.
    tails
        For each coordinate, the quantiles of its standardised residuals at the normal `SCORES`.
    crossings
        On the line, the fewest passages between two neighbouring wells; None if there is one.
    count, span
        The number of pairs, and the time of the last value since the first.
    """

    model: SplineDiffusion | Field
    roots: Array
    posterior_roots: Array
    selections: tuple[Selection, ...]
    dependence: Array
    count: int
    span: float
    converged: bool
    record: RecordSummary
    tails: Array
    crossings: int | None = None

    @classmethod
    def of(cls, estimate: Estimate, absorbed_at: tuple[float, ...]) -> Self:
        """It warns of values that were set aside, and of a loop that did not converge."""
        data, own, (fit, gains) = estimate.data, estimate.model, long_run(estimate)
        record, knots = RecordSummary.of(estimate, absorbed_at, gains), own.margins[0].knots
        warn_of(record.outliers)
        warn_unless(fit.converged)
        model = own.field(fit.theta) if isinstance(own, ProductModel) else splines(knots, fit.theta)
        roots = np.array([(p.root, root_of(p.covariance)) for p in fit.posteriors]).swapaxes(0, 1)
        if data.is_line:
            errors = np.linalg.norm(roots[:, 1], axis=2, keepdims=True)
            roots[:, 1] /= np.maximum(errors / MOST_ERROR, 1)
        return cls(
            model=completed(model, record),
            roots=roots[0],
            posterior_roots=roots[1],
            selections=tuple(posterior.selection for posterior in fit.posteriors),
            dependence=np.array([posterior.dependence for posterior in fit.posteriors]),
            count=round(own.counts.sum() * data.stride) + own.data.skipped.size - data.skipped.size,
            span=float(data.time(data.firsts[1:] - 1).max()),
            converged=fit.converged,
            record=record,
            tails=_tails(estimate),
            crossings=fewest_crossings(estimate),
        )


def completed(model: Any, record: RecordSummary) -> Any:
    """The model with its absorbing levels, and with its jumps and their share of the variance."""
    if len((jumps := record.jumps).sizes):
        of_jumps = jumps.rate * np.mean(jumps.sizes**2, axis=0)
        share = of_jumps / (of_jumps + mean_variance(model, record))
        jumps = replace(jumps, share=one_or_each(share))
    return replace(model, jumps=jumps, absorbed_at=record.absorbed_at)


def mean_variance(model: SplineDiffusion | Field, record: RecordSummary) -> Array:
    """The mean of σ² over the record, for each coordinate."""
    if isinstance(model, Field):
        g = model.space.sums(model.cover.points, model.g.T)
        return np.average(np.exp(g), axis=0, weights=model.cover.counts)
    edges, shares = record.occupation
    return model._volatility(middles(edges))[None] ** 2 @ shares


def _tails(estimate: Estimate) -> Array:
    """From the residuals and the jumps, drawn towards the normal law as by 100 more of those.

    Where under five are expected further out, arsinh of a quantile less that of the normal one goes
    on straight, or stays as it is in a short record.
    """
    data, z = estimate.data, estimate.residuals.sample.z
    if len(rows := data.skipped[:: max(round(estimate.model.counts.sum() / z.shape[1]), 1)]):
        x, dt = data.inputs(rows), data.age(rows + data.stride) - data.age(rows)
        means, precisions = estimate.table.mean_and_precision(x, dt)
        increments = data.difference(data.inputs(rows + data.stride), x)
        z = np.hstack([z, (increments - means) * precisions])
    n = z.shape[1]
    scores = SCORES[(scipy.special.ndtr(-np.abs(SCORES)) * n >= 5) | (np.abs(SCORES) <= 1)]
    own = np.sort(z)[:, (scipy.special.ndtr(scores) * n).astype(int)]
    known = np.arcsinh((n * own + 100 * scores) / (n + 100))
    excess, ends = known - np.arcsinh(scores), np.where(SCORES < 0, 0, -1)
    inside, slopes = SCORES.clip(scores[0], scores[-1]), np.diff(excess).clip(0)[:, ends] / 0.5
    excess = excess[:, scores.searchsorted(inside)] + slopes * (SCORES - inside) * (n > 300)
    return np.sinh(np.arcsinh(SCORES) + excess)


def splines(knots: Array, theta: Array) -> SplineDiffusion:
    return SplineDiffusion(knots, theta[0], theta[1], vanishing_power(knots, theta[1]))


def warn_unless(converged: bool) -> None:
    if not converged:
        warnings.warn(
            "The fit did not converge, so it is only the last of many rounds: no smooth model has "
            "steps like these. Look for values that stick at a limit, or that jump.",
            RuntimeWarning,
            stacklevel=outside(),
        )
