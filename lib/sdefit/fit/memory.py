"""Memory: earlier increments as regressors, as in the augmented Dickey-Fuller test (chapter 18).

    ΔX_i = Σ_j φ_j·ΔX_{i−j} + b̃(X_i)·Δ + σ̃(X_i)·√Δ·ε_i.

Over longer times this is the diffusion with b = b̃/(1 − Σφ) and σ = σ̃/(1 − Σφ).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arguments import Array
from ..data.dataset import Dataset
from .clustering import factor, shows_clustering
from .scoring import Fit
from .step_model import Estimate

MOST_LAGS = 20
"""Unless the user asks for more."""

MOST_COUNTED = 40_000
"""BIC counts no more steps than this, or it would admit lags that change nothing."""

MOST_GAIN = 1000.0
"""Of 1/(1 − Σφ). Beyond it, the increments themselves are a random walk, and σ has no limit."""


def shows_memory(estimate: Estimate) -> bool:
    """Whether BIC admits some autocorrelations of the residuals."""
    sample = estimate.residuals.sample
    lags = np.arange(1, min(MOST_LAGS, len(sample.rows) // 10) + 1)
    penalties = lags * np.log(np.clip(len(sample.rows), 1000, MOST_COUNTED))
    for k, z in enumerate(np.clip(sample.z[:, :MOST_COUNTED], -4, 4)):
        gains = np.cumsum(np.array([z[j:] @ z[:-j] for j in lags]) ** 2) * len(z) / (z @ z) ** 2
        if np.any(gains > penalties) and np.any(gains > penalties * lag_inflation(estimate, k)):
            return True
    return False


def lag_inflation(estimate: Estimate, k: int) -> float:
    """How much clustering, and paths that move together, raise an autocorrelation's variance."""
    sample, data = estimate.residuals.sample, estimate.data
    z, dates = (
        np.clip(sample.z[k], -4, 4),
        np.unique(data.time(sample.rows), return_inverse=True)[1],
    )
    variances = [np.sum(np.bincount(dates[j:], z[j:] * z[:-j]) ** 2) for j in range(1, 5)]
    return max(np.mean(variances) * len(z) / (z @ z) ** 2, 1)


def with_memory(pilot: Estimate, fit: Callable[[Dataset], Estimate], order: int | None) -> Estimate:
    """The fit with this many lags, or as BIC has it. The lags and the curves are fitted in turn."""
    found = pilot
    for _ in range(3):
        lags, variances = zip(*(_regress(found, k, order) for k in range(pilot.data.dimension)))
        if not any(map(len, lags)):
            return pilot
        before = [own.sum() for own in found.data.lags] or np.inf
        if np.all((np.array([own.sum() for own in lags]) - before) ** 2 <= np.divide(variances, 4)):
            break
        found = fit(replace(pilot.data, lags=lags))
    return replace(found, lag_variance=np.array(variances))


def _regress(estimate: Estimate, k: int, order: int | None) -> tuple[Array, float]:
    """φ of one coordinate, and the variance of Σφ. The drift may shift, tilt and scale too."""
    data, sample = estimate.data, estimate.residuals.sample
    most = order or int(min(MOST_LAGS, np.median(np.diff(data.firsts)) / 4, len(sample.rows) / 30))
    clusters = shows_clustering(sample.z[k], data.path_of(sample.rows))
    centre, gram, count = estimate.model.points.mean(axis=0), np.zeros(1), 0
    plain = replace(data, lags=((),) * data.dimension)  # type: ignore[arg-type]
    for (_, x, steps, _, own), used in zip(plain.chunks(most + 1), data.chunks(most + 1)):
        before = sliding_window_view(np.pad(steps[:-1, k], (most + 1, 0)), most + 1)[:, :0:-1]
        i = own.start + np.flatnonzero(~np.isnan(steps[:, k] + used.increments[:, k])[own])
        i = i[~np.isnan(before[i, :1]).any(axis=1)]
        means, precisions = estimate.table.mean_and_precision(x[i].T, data.dt)
        z = (used.increments[i, k] - means[k]) * precisions[k]
        scale = precisions[k] / np.sqrt(factor(z * z, (0.9, 0.9)) if clusters else 1)
        columns = np.ones(len(i)), x[i, : data.dimension] - centre[: data.dimension], means[k]
        rows = np.column_stack([*columns, np.nan_to_num(before[i]), steps[i, k]]) * scale[:, None]
        gram, count = gram + rows.T @ rows, count + len(i)
    if count < 10 * (most + 1):
        return np.zeros(0), 0.0
    # The last row of Cholesky's factor holds what each regressor adds to those before it.
    root = np.linalg.cholesky(gram + np.diag(1e-9 * gram.diagonal()))[-most - 1 :, -most - 1 :]
    squares = np.cumsum(root[-1, ::-1] ** 2)[::-1]
    n = min(count, MOST_COUNTED)
    # BIC admits memory. Its order would cut Σφ short, so that is chosen with a smaller penalty.
    strict, mild = (n * np.log(squares) + np.arange(most + 1) * c for c in (np.log(n), 4))
    p = order or int(np.argmin(mild) if np.argmin(strict) else 0)
    inverse = np.linalg.inv(root[:p, :p])
    lags = root[-1, :p] @ inverse
    return lags, np.sum(inverse.sum(axis=1) ** 2) * squares[p] / count


def long_run(estimate: Estimate) -> tuple[Fit, Array]:
    """The fit of b and σ over longer times, and the gains 1/(1 − Σφ) that give it.

    That limit needs a memory far shorter than the relaxation time. So a gain is uncertain by their
    ratio, as well as by Σφ, and is cut where b would undo a whole state in one step.
    """
    fits, d = list(estimate.fit.posteriors), estimate.data.dimension
    constant, gains = estimate.model.prior.line[:, 0], np.ones(d)
    for k, lags in enumerate(estimate.data.lags):
        rate = estimate.reversion[k]
        gain = gains[k] = 1 / max(1 - lags.sum(), rate, 1 / MOST_GAIN)
        ratio = rate * gain * max(delay(lags), len(lags))
        b, error = fits[k], min(np.hypot(gain * np.sqrt(estimate.lag_variance[k]), ratio), 0.5)
        squares = {name: gain**2 * getattr(b, name) for name in ("covariance", "disagreement")}
        fits[k] = b._replace(mean=gain * b.mean, **squares).shifted(gain * b.mean, 0, error)
        fits[d + k] = fits[d + k].shifted(2 * constant, np.log(gain), error)
    return Fit(fits, estimate.fit.converged), gains


def impulse_response(lags: Array) -> Array:
    """The increments that follow from a shock of 1."""
    response = np.eye(1, 10 * len(lags) + 100)[0]
    for i in range(1, len(response)):
        response[i] = lags[:i] @ response[i - 1 :: -1][: len(lags)]
    return response


def delay(lags: Array) -> float:
    """The mean number of steps from a shock to the increments that it causes, by their sizes."""
    sizes = np.abs(impulse_response(lags))
    return float(np.average(np.arange(len(sizes)), weights=sizes))
