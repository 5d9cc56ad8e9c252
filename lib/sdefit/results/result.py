"""All that a default fit found, as plain arrays, on the line and in a system alike."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from ..arguments import Array, ReadOnly, outside
from ..diagnostics.values import fewest_crossings
from ..fit.averaging import root_of
from ..fit.memory import long_run
from ..fit.outliers import warn_of
from ..fit.step_model import Estimate
from ..fit.system import ProductModel
from ..models.field import Field
from ..models.grids import middles
from ..models.spline import SplineDiffusion, vanishing_power
from ..projection.selection import Selection
from .summary import RecordSummary, one_or_each

SCORES = np.arange(-8, 8.1, 0.5)
"""Normal scores. A step between them holds enough residuals for a smooth density."""

MOST_ERROR = 1.5
"""Of log σ². One step alone tells it so well, though candidates may disagree more at an edge."""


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
    def of(cls, estimate: Estimate, absorbed_at: tuple[float, ...]) -> "FitResult":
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
        model = completed(model, record)
        return cls(
            model=model,
            roots=roots[0],
            posterior_roots=roots[1],
            selections=tuple(posterior.selection for posterior in fit.posteriors),
            dependence=np.array([posterior.dependence for posterior in fit.posteriors]),
            count=round(own.counts.sum() * data.stride) + own.data.skipped.size - data.skipped.size,
            span=float(data.time(data.firsts[1:] - 1).max()),
            converged=fit.converged,
            record=replace(record, jumps=model.jumps),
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
