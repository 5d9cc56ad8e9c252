"""Forecasts from the past of a record, with the tails of the fit's own residuals (chapter 18).

The filter gives the mean and the standard deviation of each value, given those before it. Its shape
is that of the standardised residuals, which is known as filtered historical simulation.
"""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import Array
from ..data.dataset import Dataset, remembered
from ..data.shaping import LikeData, shaped_like
from ..fit.clustering import LARGEST_SQUARE
from ..fit.filter import factors, initial_law, run_filter
from ..fit.matrices import applied
from ..models.base import reflect
from ..models.grids import middles
from ..progress import tracked
from ..projection.law import Section
from .frozen import frozen
from .result import SCORES, FitResult

LONGEST_CONTINUATION = 1000
"""A forecast from a history is simulated for up to so many steps. By then that is forgotten."""


class Shape:
    """The law of a standardised residual z, as an increasing function of its normal score."""

    def __init__(self, quantiles: Array) -> None:
        self.mean = np.average(quantiles, weights=np.exp(-(SCORES**2) / 2))
        self.scores = np.linspace(SCORES[0], SCORES[-1], 2001)
        curve = scipy.interpolate.PchipInterpolator(SCORES, np.arcsinh(quantiles))
        self.z = np.sinh(curve(self.scores))

    def __call__(self, scores: Array) -> Array:
        return np.interp(scores, self.scores, self.z)

    def log_density(self, z: Array) -> Array:
        slope = np.interp(z, middles(self.z), np.diff(self.scores) / np.diff(self.z))
        return np.log(slope / np.sqrt(2 * np.pi)) - np.interp(z, self.z, self.scores) ** 2 / 2


class Prediction:
    """The law of each value of a record, given the values before it on its path (chapter 18).

    Results are shaped and labelled like the data, and NaN for the first value of each path. Several
    coordinates each get their own law.
    """

    def __init__(self, fit: FitResult, data: Dataset, reach: float = 0.0) -> None:
        """Every step counts, across gaps too. An unknown past increment counts as 0."""
        is_absent = np.isnan(data.inputs(slice(data.size))[: data.dimension]).any(axis=0)
        data = data.without(np.flatnonzero(is_absent)) if is_absent.any() else data
        self._data, self._estimate = data, frozen(fit, data, reach)
        self._shapes = list(map(Shape, fit.tails))
        self._support: tuple[float, float] = getattr(fit.model, "support", (-np.inf, np.inf))
        self._miss, self._sd, self._factor = np.full((3, data.dimension, data.size), np.nan)
        self._offset, order = np.zeros(self._sd.shape), max(map(len, fit.record.lags), default=0)
        for (steps, *_), found in run_filter(self._estimate, initial_law(self._estimate)):
            miss, path = found.value.copy(), data.path_of(steps.rows)
            places = np.arange(len(path)) + (path - path[0]) * order  # no lag joins two paths
            for own, increments, lags in zip(miss, steps.increments, fit.record.lags):
                own -= remembered(np.bincount(places, increments), lags)[places]
            h = factors(self._estimate, steps, miss**2 / found.variance)
            parts = miss, np.sqrt(found.variance * h), h, found.offset
            for table, part in zip((self._miss, self._sd, self._factor, self._offset), parts):
                table[:, steps.rows[steps.own] + 1] = part[:, steps.own]
        is_absorbed = np.roll(np.isin(data.columns[0], fit.record.absorbed_at), 1)
        self._miss[:, is_absorbed] *= 0
        self._sd[:, is_absorbed] *= 0
        self._centre = data.inputs(slice(data.size))[: data.dimension] - self._miss

    @property
    def mean(self) -> LikeData:
        """The expected value."""
        means = [[shape.mean] for shape in self._shapes]
        return shaped_like(self._data, self._centre + self._sd * means)

    def quantile(self, q: ArrayLike) -> LikeData:
        """The quantile of each value. Several levels q make a last axis, or the columns."""
        levels = np.asarray(q, dtype=float)
        if levels.ndim > 1 or not np.all((levels > 0) & (levels < 1)):
            raise ValueError(f"q must be a level or a list of them between 0 and 1, not {q!r}.")
        z = np.array([[shape(scipy.special.ndtri(levels.ravel()))] for shape in self._shapes])
        values = np.clip(self._centre[..., None] + self._sd[..., None] * z, *self._support)
        return shaped_like(self._data, values if levels.ndim else values[..., 0], levels.tolist())

    @property
    def log_score(self) -> float:
        """The mean log density of the values that came. Higher is better."""
        miss, sd = (own[:, self._sd[0] > 0] for own in (self._miss, self._sd))
        logs = [shape.log_density(z) for shape, z in zip(self._shapes, miss / sd)]
        return float(np.sum(logs - np.log(sd)) / sd.shape[1])

    def __repr__(self) -> str:
        count = np.count_nonzero(~np.isnan(self._sd[0]))
        return f"<laws of {count:,} values, with a mean log density of {self.log_score:.4g}>"


class Continuation:
    """Paths that carry on a history for a time t, a step at a time. It is a `Sampler`.

    A start other than the last value moves the whole history with it.
    """

    levels = -np.inf, np.inf

    def __init__(self, fit: FitResult, history: Dataset, t: float) -> None:
        self.fit, self.t, self.count = fit, t, max(round(t / fit.record.step), 1)
        # The last value comes once more, so that the filter says what it expects of the next.
        d = history.dimension
        self.past = Prediction(fit, history.continued(t / self.count), reach=4)
        self.estimate, self.space = self.past._estimate, self.past._estimate.model.space
        data = self.past._data
        seen = data.inputs(np.arange(data.firsts[-2], data.size - 1))
        self.last = self.estimate.table(seen[:, -1:], t / self.count)
        self.recent, self.drivers = history.difference(seen[:, 1:], seen[:, :-1]), seen[d:, -1]

    def __call__(self, starts: Array, rng: np.random.Generator) -> Array:
        past, (n, d), dt, record = self.past, starts.shape, self.t / self.count, self.fit.record
        x = np.vstack([starts.T - past._offset[:, -1:], np.repeat(self.drivers[:, None], n, 1)])
        h, (_, alpha, beta) = past._factor[:, -1:], np.reshape(record.clustering, (3, d, 1))
        order = max(map(len, record.lags), default=0)
        lags = np.reshape([np.pad(own, (0, order - len(own))) for own in record.lags], (d, order))
        recent = list(np.pad(self.recent, [(0, 0), (order, 0)]).T[: -order - 1 : -1, :, None])
        # A path keeps one error of the drift, whose variance is that of so many coefficients.
        terms = [s.weight @ s.dimension for s in self.fit.selections[:d]]
        error = np.sqrt(np.c_[terms] / self.fit.count) * rng.standard_normal((d, n))
        noise = self.last.noise.clip(0) * (self.count > 1)  # one step takes in its own
        strata = np.tile(scipy.special.ndtri((np.arange(n) + 0.5) / n), (d, 1))
        for step in tracked(range(self.count), "steps"):
            mean, _, root, _, _ = self.estimate.table(x, dt)
            sd = np.sqrt(np.sum(root**2, axis=1))
            scores = applied(root, rng.permuted(strata, axis=1)) / sd
            z = np.array([shape(own) for shape, own in zip(past._shapes, scores)])
            if step == 0:  # the start is uncertain too, as the filter has it
                sd = sd * np.sqrt((past._sd[:, -1:] ** 2 / h - noise) / self.last.variance)
            increment = mean + sd * (np.sqrt(h) * z + error * (step > 0))
            increment += sum(own[:, None] * before for own, before in zip(lags.T, recent))
            recent = [increment, *recent][:order]
            h = 1 + beta * (h - 1) + alpha * (np.minimum(h * z * z, LARGEST_SQUARE) - 1)
            x[:d] = reflect(*past._support, x[:d] + increment)
            x[d:] += self.space.clock[d:, None] * dt
        return reflect(*past._support, x[:d] + np.sqrt(noise) * rng.standard_normal((d, n))).T

    def section(self, x: float, t: float, paths: int = 20_000) -> Section:
        """On the line: the density through quantiles of the ends, at even normal scores."""
        levels = scipy.special.ndtr(np.linspace(-3.8, 3.8, 153))
        knots = np.quantile(self(np.full((paths, 1), x), np.random.default_rng(0)), levels)
        knots += np.linspace(0, 1e-9 * np.ptp(knots), len(knots))
        return Section(knots, np.gradient(levels) / np.gradient(knots))
