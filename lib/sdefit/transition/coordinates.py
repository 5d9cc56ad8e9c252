"""Changes of variable from the end y to a z that is about standard normal (chapter 9).

Formula (9.2) holds for any z. So a warp or a centre that has not settled changes how well the
density is estimated, which the mixture judges, and not what is estimated.
"""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from ..arguments import Array, Function
from ..fit.averaging import KAPPA, Family, Prior
from ..fit.binning import Cells
from ..fit.line import fit_splines
from ..fit.scoring import MOST_ROUNDS, TOLERANCE
from .table import PairTable

WARP_KNOTS, SMOOTHED = 32, 2
"""A warp's knots are quantiles at even normal scores, each averaged with so many on either side."""


class Warp(NamedTuple):
    """The g that is `first` at the first knot, and whose slope joins the `slopes` at the knots.

    Beyond the knots it is straight. `dimension` is the number of terms that were fitted.
    """

    knots: Array
    slopes: Array
    first: float = 0.0
    dimension: float = 0.0

    def __call__(self, y: Array) -> tuple[Array, Array]:
        """g(y) and g′(y). If `slopes` has a row for each of several warps, so have the results."""
        gaps, rises = np.diff(self.knots), np.diff(self.slopes)
        areas = gaps * (self.slopes[..., :-1] + rises / 2)
        at_knots = self.first + np.cumsum(areas, axis=-1) - areas
        k = np.searchsorted(self.knots[1:-1], y)
        along = np.clip(y - self.knots[k], 0, gaps[k])
        rise = (rises / gaps).take(k, -1) * along
        slope = self.slopes.take(k, -1) + rise
        return at_knots.take(k, -1) + slope * (y - self.knots[k]) - rise * along / 2, slope


UNWARPED = Warp(np.arange(2.0), np.ones(2))


def _flat(x: Array) -> Array:
    return np.zeros((2, len(x)))


class Coordinates(NamedTuple):
    """z = shape((warp(y) − centre(x))/spread(x)) (chapter 9).

    `curves` gives the centre and the log of the spread as splines in warp(x), which join at the
    `knots`. `dimension` is the number of terms that were fitted, in all four functions.
    """

    knots: Array
    curves: Function = _flat
    warp: Warp = UNWARPED
    shape: Warp = UNWARPED
    dimension: float = 0.0

    def __call__(self, x: Array, y: Array) -> tuple[Array, Array]:
        """z and ∂z/∂y, for a row of y at each x."""
        centre, log_spread = self.curves(self.warp(x)[0])[..., None]
        end, slope = self.warp(y)
        z, shape_slope = self.shape((end - centre) / np.exp(log_spread))
        return z, slope * shape_slope / np.exp(log_spread)


def warped(table: PairTable) -> Coordinates:
    """y is warped to make its law given x nearly normal, and then recentred."""
    return _recentred(table, stabilising(table))


def reshaped(table: PairTable) -> Coordinates:
    """y is recentred, and then warped to make the law of all residuals together nearly normal."""
    return _shaped(table, _recentred(table, UNWARPED), SMOOTHED)


def plain(table: PairTable) -> Coordinates:
    """y is only warped, to make the law of all ends together roughly normal."""
    # More smoothing leaves the modes to the series, which draws them better than a warp can.
    return _shaped(table, Coordinates(table.knots), smoothed=5)


def _shaped(table: PairTable, coordinates: Coordinates, smoothed: int) -> Coordinates:
    shape = to_normal(table, coordinates(table.x, table.y)[0], smoothed)
    return coordinates._replace(shape=shape, dimension=coordinates.dimension + shape.dimension)


def _recentred(table: PairTable, warp: Warp) -> Coordinates:
    """Fit the mean and the variance of warp(y) − warp(x), as for a drift (chapter 17)."""
    knots, x = warp(table.knots)[0], warp(table.x)[0]
    increments = warp(table.y)[0] - x[:, None]
    middle = table.row_means(increments)[:, None]
    # Increments are winsorised at five mean deviations, lest a few huge ones rule.
    reach = 5 * table.row_means(np.abs(increments - middle))[:, None]
    increments = np.clip(increments, middle - reach, middle + reach)
    mean, count = table.row_means(increments), table.counts.sum(axis=1) / table.inflation()
    yy = count * table.row_means((increments - mean[:, None]) ** 2)
    zero, one = np.zeros(len(x)), np.ones(len(x))
    cells = Cells(x=x, y=mean, count=count, time=count, xx=zero, xy=zero, yy=yy, step=one)
    fit = fit_splines(cells, knots)
    terms = sum(a.selection.weight @ a.selection.dimension for a in fit.posteriors)
    centre, log_spread = knots + fit.theta[0], fit.theta[1] / 2
    curves = scipy.interpolate.CubicSpline(knots, [centre, log_spread], axis=1)
    return Coordinates(table.knots, curves, warp, dimension=warp.dimension + terms)


def _quantiles(table: PairTable, values: Array, smoothed: int) -> tuple[Array, Array]:
    """Even normal scores, and the smoothed quantiles there of the values of the table's cells."""
    finest_cell = np.diff(values).min()
    values, counts = values[table.counts > 0], table.counts[table.counts > 0]
    order = np.argsort(values)
    share = (np.cumsum(counts[order]) - counts[order] / 2) / counts.sum()
    scores = np.linspace(1, -1, WARP_KNOTS) * scipy.special.ndtri(0.5 / counts.sum())
    quantiles = np.interp(scipy.special.ndtr(scores), share, values[order])
    padded = np.pad(quantiles, smoothed, "reflect", reflect_type="odd")
    knots = sliding_window_view(padded, 2 * smoothed + 1).mean(axis=1)
    # A value that is often repeated would give equal knots, and g an infinite slope.
    apart = np.cumsum(np.maximum(np.diff(knots, prepend=knots[0]), finest_cell))
    return scores, apart + (knots - apart)[WARP_KNOTS // 2]


def to_normal(table: PairTable, values: Array, smoothed: int = SMOOTHED) -> Warp:
    """g = Φ⁻¹∘F, where F is the distribution function of all the values together (chapter 9)."""
    scores, knots = _quantiles(table, values, smoothed)
    g = Warp(knots, np.gradient(scores) / np.gradient(knots))
    return g._replace(first=-g(knots)[0].mean(), dimension=WARP_KNOTS / (2 * SMOOTHED + 1))


def stabilising(table: PairTable) -> Warp:
    """The g under which g(y) given x is most like a normal variable of variance 1 (chapter 9).

    It minimises Box and Cox's criterion Σ (g(y) − its mean given x)² − 2·Σ log g′(y), plus a
    penalty. The unknown is log g′, which keeps g increasing. As in Fisher scoring, each round is
    one penalised regression, for a quadratic in the criterion's place.
    """
    scores, knots = _quantiles(table, table.y, SMOOTHED)
    row, level = np.nonzero(table.counts)
    counts, ridge = table.counts[row, level] / table.inflation(), table.at_rows(table.ridge)
    # g is linear in its slopes, so one matrix gives the sum of squares for any of them.
    basis, root = Warp(knots, np.eye(WARP_KNOTS)), np.sqrt(counts)[:, None]
    at_ends, hats = basis(table.y[row, level])
    residuals = root * (at_ends - basis(ridge)[0][:, row]).T
    # The mean of g(y) is g(ridge) plus a quadratic in the row, since bending y moves its mean.
    trends = scipy.linalg.orth(root * np.vander(row, 3))
    residuals -= trends @ (trends.T @ residuals)
    scatter, near = residuals.T @ residuals, hats @ counts

    log_slopes, prior = np.full(WARP_KNOTS, np.log(near.sum() / scatter.sum()) / 2), _prior(scores)
    damping = 0.1  # pairs' worth of curvature at each knot, for those that have no pairs
    for _ in range(MOST_ROUNDS):
        squares = scatter * np.exp(log_slopes[:, None] + log_slopes)
        design = np.linalg.cholesky(squares + np.diag(near + damping)).T
        residual = np.linalg.solve(design.T, near - squares.sum(axis=1))
        fit = prior.posterior(design, design @ log_slopes + residual)
        step = fit.mean - log_slopes
        log_slopes += step
        if np.sum((design @ step) ** 2) < TOLERANCE:
            break
    return Warp(knots, np.exp(log_slopes), 0.0, fit.selection.weight @ fit.selection.dimension)


def _prior(scores: Array) -> Prior:
    """Candidates for log g′ in the normal score. A line makes a log-normal law normal."""
    frequencies = np.arange(1, WARP_KNOTS // 2)
    cosines = np.cos(np.outer(np.pi * (1 + np.tanh(scores / 2)) / 2, frequencies))
    families = [
        Family("quadratic", scores[:, None] ** 2, KAPPA),
        Family("smooth", cosines / frequencies**2, KAPPA),
        Family("rough", cosines / frequencies, KAPPA),
    ]
    return Prior(np.vander(scores, 2, increasing=True), families)
