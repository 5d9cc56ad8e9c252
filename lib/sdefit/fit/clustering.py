"""Volatility clustering: a GARCH(1,1) factor of mean 1 on the variance of a step (chapter 18).

With u the squared standardised residuals, the factor is h = 1 + ρ·(a moving average of past u − 1),
whose weights fall by β for each step. In the usual notation, α = ρ·(1 − β).
"""

from typing import Any

import numpy as np
import scipy

from ..arguments import Array

MOST_WEIGHT, MOST_DECAY = 0.97, 0.98
"""The limits of ρ and β. A factor that never forgot would take over how σ depends on the state."""

LARGEST_SQUARE = 50.0
"""No u counts for more than this, or one jump would rule the factor long after."""


def factor(squares: Array, garch: Any, first: Array | tuple[()] = ()) -> Array:
    """h for each step, from ρ and β. It is 1 again at the places `first`."""
    weight, decay = garch
    return 1 + weight * exponential_mean(np.minimum(squares, LARGEST_SQUARE) - 1, decay, first)


def exponential_mean(values: Array, decay: float, first: Array | tuple[()] = ()) -> Array:
    """Of the values before each place, with weights (1 − β)·βᵏ, back to the last of `first`."""
    mean = scipy.signal.lfilter([0, 1 - decay], [1, -decay], values)
    if len(first):
        start = np.maximum.accumulate(np.bincount(first, first, len(mean))).astype(int)
        mean -= mean[start] * decay ** (np.arange(len(mean)) - start)
    return mean


def shows_clustering(z: Array, path: Array) -> bool:
    """A score test: whether, within a path, a residual's size follows that of the ten before."""
    sizes = np.minimum(np.abs(z), 3)
    sizes -= (np.bincount(path, sizes) / np.maximum(np.bincount(path), 1))[path]
    sums = np.cumsum(sizes)
    products = sizes[11:] * (sums[10:-1] - sums[:-11])
    return bool(products.sum() > 2.5 * np.sqrt(products @ products))


def fit_garch(z: Array, first: Array, is_stated: bool) -> tuple[float, float]:
    """ρ and β by quasi-likelihood; zeros unless BIC admits them, or they are stated.

    The likelihood is Laplace's, which heavy tails disturb less than the normal one. They still
    scale its ratio, by the squared coefficient of variation of |z|/√h, so that is divided out.
    """
    squares = z * z / np.mean(z * z)

    def sizes_and_deviance(parameters: Array) -> tuple[Array, float]:
        h = factor(squares, parameters, first)
        return (sizes := np.sqrt(squares / h)), np.mean(np.log(h)) + 2 * np.log(sizes.mean())

    bounds = (0, MOST_WEIGHT), (0, MOST_DECAY)
    best = scipy.optimize.minimize(
        lambda p: sizes_and_deviance(p)[1], [0.7, 0.85], bounds=bounds, tol=1e-9
    ).x
    (sizes, deviance), (_, without) = map(sizes_and_deviance, (best, 0 * best))
    # In a long record, a factor that hardly varies is significant and still not worth its cost.
    gain = min(len(z), 10_000) * (without - deviance) * sizes.mean() ** 2 / sizes.var()
    return (best[0], best[1]) if is_stated or gain > 2 * np.log(len(z)) else (0.0, 0.0)
