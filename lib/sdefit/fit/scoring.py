"""Fisher scoring: the one loop that fits means and variances to the cells (chapter 17)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..progress import tracked
from .averaging import Posterior, Prior, SubsetPrior
from .binning import Cells, moving_average

MOST_ROUNDS, TOLERANCE = 100, 0.25
"""The loop has converged when the squared distance left, in standard errors, is below this."""

PSEUDO_MEAN, PSEUDO_VARIANCE = 0.05, 0.5
"""Each knot has this share of a pseudo-observation of the overall mean, and of the local variance.

They go unnoticed among data. They hold the fit where the data say nothing: in gaps, at the ends,
and where a step forgets its start, so that far stronger mean reversion and noise would fit as well.
"""

LEAST_SQUARE = 0.01
"""A cell's mean square counts as at least this share of its neighbours', or log σ² would sink."""


class Fit(NamedTuple):
    """The posteriors of each b, then each g = log σ², then each ζ = artanh(correlation)."""

    posteriors: list[Posterior]
    converged: bool

    @property
    def theta(self) -> Array:
        """Their means, a row for each function."""
        return np.array([posterior.mean for posterior in self.posteriors])


class CellMoments(NamedTuple):
    """mean/Δ and log(variance/Δ) of a step, their Jacobian matrices in b and g, and mean′/Δ.

    The excess `kurtosis` of a step makes its square worth less.
    """

    mean: Array
    by_drift: Array
    log_variance: Array
    by_log_variance: Array
    slope: Array | float = 0.0
    kurtosis: Array | float = 0.0


class Design(NamedTuple):
    """The matrices that take a function's coefficients to its values, at the cells and the knots.

    `local_mean` takes values from the cells to the knots, and `start` takes those to rough
    coefficients. A cell may stand as several `copies`, all first copies first.
    """

    at_cells: Array
    at_knots: Array
    local_mean: Callable[[Array], Array]
    start: Callable[[Array], Array]
    copies: int = 1

    def pseudo_weight(self, count: Array) -> Array:
        """Under 200 pairs, pseudo-observations are lighter, or they would outweigh the data."""
        return np.full(len(self.at_knots), min(count.sum() / 200, 1))


class _Rows(NamedTuple):
    """Equations design·change ≈ residual, each with noise of variance 1/precision."""

    design: Array
    residual: Array
    precision: Array


class Coordinate:
    """b and g of one coordinate, and the posteriors towards which they last moved.

    `reach` is the number of cells on either side that count as neighbours for `LEAST_SQUARE`.
    `inflation` divides the likelihoods of b and g, if steps are dependent.
    """

    def __init__(
        self, cells: Cells, design: Design, prior: Prior | SubsetPrior, reach: int = 4
    ) -> None:
        self.cells, self.design, self.reach = cells, design, reach
        self.prior_of_b = self.prior_of_g = prior
        self.inflation: Any = 1.0, 1.0
        self.level = level = np.average(cells.y, weights=cells.time)
        self.least = 1e-14 * cells.mean(cells.squares(level))  # so data with no noise can be fitted
        self.weight = design.pseudo_weight(cells.count)
        self.spread = design.local_mean(self._floored(cells.squares(level)) / cells.step)

    def guess(self) -> None:
        """Start from the local mean squares, and one weighted fit of b."""
        cells, design = self.cells, self.design
        rough = moving_average(self._floored(cells.squares(moving_average(cells.y, 1))))
        self.b = self.level * self.prior_of_b.line[:, 0]
        rows = _Rows(design.at_cells, cells.y - self.level, cells.time / rough)
        self.drift, _ = self._step_in_b(rows, self.prior_of_b.simplest)
        self.b, self.g = self.drift.mean, design.start(np.log(design.local_mean(rough)))

    def _floored(self, squares: Array) -> Array:
        return np.maximum(squares, LEAST_SQUARE * moving_average(squares, self.reach)) + self.least

    def _step_in_b(self, rows: _Rows, prior: Prior | SubsetPrior) -> tuple[Posterior, Array]:
        knots, precision = self.design.at_knots, self.weight * PSEUDO_MEAN / self.spread
        rows = rows._replace(precision=rows.precision / self.inflation[0])
        return _step(self.b, prior, rows, _Rows(knots, self.level - knots @ self.b, precision))

    def propose(self, moments: CellMoments, step_size: float, is_simple: bool) -> Array:
        """Find the full step, first in g and then in b, and return it in standard errors."""
        cells, design = self.cells, self.design
        of_b, of_g = (p.simplest if is_simple else p for p in (self.prior_of_b, self.prior_of_g))
        mean, by_drift, log_variance, by_log_variance, slope, kurtosis = moments
        # The leverage correction: a fit makes its residuals too small, by its own variance.
        leverage = np.sum(by_drift @ self.drift.covariance * by_drift, axis=1)
        squares = self._floored(cells.squares(mean, slope) + leverage * cells.time / cells.count)
        # Where σ vanishes, a step gets most of its variance from further on.
        gained = np.maximum(log_variance - design.at_cells @ self.g, 0)
        apart = np.log(design.local_mean(squares / np.exp(gained))) - design.at_knots @ self.g
        pseudo = _Rows(design.at_knots, apart, self.weight * PSEUDO_VARIANCE / 2)
        count = cells.count / (1 + kurtosis / 2)
        rows = _variance_rows(squares / np.exp(log_variance), by_log_variance, count, design)
        rows = rows._replace(precision=rows.precision / self.inflation[1])
        self.log_variance, in_g = _step(self.g, of_g, rows, pseudo)
        # Where data are sparse, a line in g could overflow the variance.
        self.change = np.clip(self.log_variance.mean - self.g, -4, 4)

        precision = cells.time / np.exp(log_variance + step_size * by_log_variance @ self.change)
        rows = _Rows(by_drift, cells.y - mean, precision)
        self.drift, in_b = self._step_in_b(rows, of_b)
        return np.append(in_b, in_g)

    def advance(self, step_size: float) -> None:
        self.b = self.b + step_size * (self.drift.mean - self.b)
        self.g = self.g + step_size * self.change


class Correlation:
    """ζ = artanh of the correlation of two coordinates' noises (chapter 15).

    The sum and the difference of their standardised residuals have variances in the ratio
    exp(2ζ). So ζ is fitted as g is, from rows for both, with pseudo-observations of its `usual`.
    """

    def __init__(self, count: Array, design: Design, prior: SubsetPrior, usual: float) -> None:
        self.count, self.design, self.prior, self.usual = count, design, prior, usual
        self.zeta = usual * prior.line[:, 0]

    def propose(self, moments: tuple[Array, Array], step_size: float, is_simple: bool) -> Array:
        """`moments` holds the two mean squares over their means, and the derivative in ζ."""
        ratios, by_zeta = np.maximum(moments[0], LEAST_SQUARE), moments[1]
        up, down = (_variance_rows(ratio, by_zeta, self.count, self.design) for ratio in ratios)
        precision = up.precision + down.precision
        residual = (up.precision * up.residual - down.precision * down.residual) / precision
        knots, weight = self.design.at_knots, self.design.pseudo_weight(self.count)
        pseudo = _Rows(knots, self.usual - knots @ self.zeta, weight * PSEUDO_VARIANCE)
        prior = self.prior.simplest if is_simple else self.prior
        self.fit, step = _step(self.zeta, prior, _Rows(by_zeta, residual, precision), pseudo)
        return step

    def advance(self, step_size: float) -> None:
        self.zeta = self.zeta + step_size * np.clip(self.fit.mean - self.zeta, -1, 1)


def fisher_scoring(
    own: list[Coordinate],
    pairs: list[Correlation],
    moments: Callable[[Array], Sequence[Any]],
    start: Fit | None = None,
) -> Fit:
    """Fit b and g = log σ² of each coordinate, and ζ of each pair (chapters 15, 17).

    The objective is minus twice the Gaussian quasi-likelihood of the steps, plus two penalties:

        Σ_i [Δ_i·(Y_i − m_i)²/v_i + log v_i] + pen(b) + pen(g).

    `moments` says how the mean m_i and the variance v_i/Δ_i of Y_i depend on the coefficients. A
    penalty is −2·log of a prior density. Each round replaces the sum by a quadratic, which is a
    weighted least squares problem, and moves towards the mean of its posterior.
    """
    blocks: list[Any] = [*own, *pairs]
    if start is not None:
        for k, coordinate in enumerate(own):
            coordinate.drift = start.posteriors[k]
            coordinate.b, coordinate.g = start.theta[k], start.theta[len(own) + k]
        for pair, zeta in zip(pairs, start.theta[2 * len(own) :]):
            pair.zeta = zeta
    # A caller who gives a start is in a loop of its own, which sees to the last digits.
    tolerance = TOLERANCE * len(blocks) * (1 if start is None else 40)
    step_size, last, before = 1.0, None, 0.0
    for number in range(MOST_ROUNDS):
        is_simple = number == 0 and start is None  # the simplest prior is enough to get near
        theta = np.array([c.b for c in own] + [c.g for c in own] + [p.zeta for p in pairs])
        each = zip(moments(theta), tracked(blocks, "functions"), strict=True)
        step = np.concatenate([block.propose(own, step_size, is_simple) for own, block in each])
        length = float(np.linalg.norm(step))
        if converged := not is_simple and distance_left(length, before) ** 2 < tolerance:
            break
        step_size, last, before = aitken(step_size, last, step), None if is_simple else step, length
        for block in blocks:
            block.advance(step_size)
    fits = [c.drift for c in own] + [c.log_variance for c in own] + [p.fit for p in pairs]
    return Fit(fits, converged)


def distance_left(length: float, last: float) -> float:
    """After a step of this `length`: as much again, unless it is far shorter than the `last`.

    If steps shrink by the ratio r, the next is r·length. Twice that allows for a change in r.
    It is never taken for under a tenth of the length, since a loop that runs wild shrinks at times.
    """
    return length if last <= 2 * length else length * max(2 * length / last, 0.1)


def aitken(step_size: float, last: Array | None, step: Array) -> float:
    """The share of the last full step that would have hit: full steps can swing for ever."""
    if last is None:
        return step_size
    turn = last - step
    hit = step_size * (last @ turn) / (turn @ turn) if last @ turn > 0 else np.inf
    return np.clip(hit, 0.02, min(2 * step_size, 1))


def _step(now: Array, prior: Prior | SubsetPrior, *rows: _Rows) -> tuple[Posterior, Array]:
    """The posterior for these equations, and how far it moves each, in standard errors."""
    design, residual, precision = map(np.concatenate, zip(*rows))
    design *= np.sqrt(precision)[:, None]
    fit = prior.posterior(design, residual * np.sqrt(precision) + design @ now)
    return fit, design @ (fit.mean - now)


def _variance_rows(ratio: Array, jacobian: Array, count: Array, design: Design) -> _Rows:
    """The score of log v in a cell is count·(ratio − 1)/2, with ratio = mean square/v: (17.6)."""
    # Fisher's curvature is 1. This one has the same solution, and neither overshoots from too
    # small a variance nor crawls from too large a one.
    curvature = np.maximum(ratio, scipy.special.exprel(np.log(ratio)))
    # Heavy tails make the ratios vary more than normal steps would, and g would follow that noise.
    whole = ratio.reshape(design.copies, -1).mean(axis=0)
    pairs = count.reshape(design.copies, -1).sum(axis=0)
    scatter = np.diff(whole / moving_average(whole)) ** 2 / (2 / pairs[1:] + 2 / pairs[:-1])
    overdispersion = max(scatter.mean(), 1)
    return _Rows(jacobian, (ratio - 1) / curvature, count / 2 * curvature / overdispersion)
