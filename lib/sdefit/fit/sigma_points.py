"""The mean and the covariance of a step of a system, by sigma points (chapter 15)."""

from typing import NamedTuple

import numpy as np

from ..arguments import Array
from ..models.field import Field, correlations
from ..models.grids import simpson
from .matrices import cholesky, squared

LEAST_OWN = 0.1
"""A step's variance is limited so that the coordinate's own noise gives at least this share of it.

A position has no noise but what its velocity passes on, and how much that is hangs on how the
record was made. With this limit its own σ and correlations can always match the data.
"""


class Propagated(NamedTuple):
    """For n steps: mean/Δ, covariance/Δ, the mean inputs half way, and the mean of σσᵀ.

    `limited` says, from 0 to 1, how far `LEAST_OWN` rules each coordinate. The matrices are
    d × d × n, and the rest have a row for each step.
    """

    mean: Array
    covariance: Array
    middle: Array
    noise: Array
    limited: Array


def sigma_points(x: Array, covariance: Array) -> Array:
    """The inputs × n points x, and 2d copies √3 standard deviations away: the unscented transform.

    Without the middle one, a short wave in b would act with the wrong sign, and grow in the fit.
    """
    d = len(covariance)
    shifts = np.sqrt(3) * cholesky(covariance * (1 + 1e-12 * np.eye(d)[..., None]))
    cloud = np.repeat(x[:, None], 2 * d + 1, axis=1)
    cloud[:d, 1:] += np.hstack([shifts, -shifts])
    return cloud.reshape(len(x), -1)


def mean_over(values: Array, d: int) -> Array:
    """The mean of values at sigma points, with the weights that suit a normal law."""
    weights = np.append(1 - d / 3, np.full(2 * d, 1 / 6))
    return weights @ values.reshape(*values.shape[:-1], len(weights), -1)


def propagate(field: Field, points: Array, steps: Array, panels: int) -> Propagated:
    """Follow sigma points through the step: b carries it, and σσᵀ is added by Simpson's rule.

    That is exact for a linear b as the panels grow. To first order it gives, with L the generator
    and J the Jacobian matrix of b, mean/Δ = b + ½Δ·Lb and covariance/Δ = a + ½Δ·(La + Ja + aJᵀ).
    """
    d, weights = field.dimension, np.outer(simpson(2 * panels), steps)
    h = np.tile(steps / (2 * panels), 2 * d + 1)

    def move(cloud: Array) -> Array:
        return np.vstack([field.tabulated(cloud.T, d).T * h, np.outer(field.space.clock[d:], h)])

    def diffusion_matrix(cloud: Array) -> Array:
        return squared(field.tabulated(cloud.T).T[d:].reshape(d, d, -1))

    a, centres = diffusion_matrix(points.T), [points.T]
    covariance = noise = weights[0] * a
    for weight in weights[1:]:
        cloud = sigma_points(centres[-1], covariance)
        cloud += move(cloud + move(cloud) / 2)
        centres.append(mean_over(cloud, d))
        apart = cloud - np.tile(centres[-1], 2 * d + 1)
        covariance = mean_over(squared(apart[:d, None]), d)
        a = mean_over(diffusion_matrix(sigma_points(centres[-1], covariance + weight * a / 2)), d)
        covariance, noise = covariance + weight * a, noise + weight * a
    mean = (centres[-1] - points.T)[:d] / steps
    covariance, limited = _limit(covariance, noise)
    return Propagated(mean.T, covariance / steps, centres[panels].T, noise / steps, limited)


def _limit(covariance: Array, noise: Array) -> tuple[Array, Array]:
    """A smooth minimum of each variance and its limit; there, the noise's own ζ is added too."""
    (variance, zeta), (own, own_zeta) = decomposed(covariance), decomposed(noise)
    excess, (j, k) = (LEAST_OWN * variance / own) ** 4, np.triu_indices(len(noise), 1)
    limited, size = excess / (1 + excess), np.sqrt(variance / (1 + excess) ** 0.25).T
    zeta = zeta + np.maximum(limited[:, j], limited[:, k]) * own_zeta
    return size[:, None] * size * correlations(zeta, len(noise)).T, limited


def decomposed(covariance: Array) -> tuple[Array, Array]:
    """A row of variances for each matrix, and one of ζ = artanh(correlation) for each pair."""
    variance, (j, k) = covariance.diagonal(), np.triu_indices(len(covariance), 1)
    rho = covariance[j, k].T / np.sqrt(variance[:, j] * variance[:, k])
    return variance, np.arctanh(rho * (1 - 1e-12))
