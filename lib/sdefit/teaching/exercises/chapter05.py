"""Checks for chapter 5, unequal noise."""

from functools import partial

import numpy as np

from sdefit import Basis, Cosine, Hermite, Legendre, empirical_gram, least_squares, trace_term
from sdefit.arguments import Array
from sdefit.teaching.checking import Function, compare, exercise


def _samples() -> list[tuple[Array, Array, Array, Basis, int]]:
    rng = np.random.default_rng(0)
    samples = []
    for basis, n, m in [(Hermite(), 200, 4), (Legendre(), 60, 3), (Cosine(-1, 1), 120, 6)]:
        x = rng.uniform(-1, 1, n)
        sigma = np.exp(1.5 * x)
        samples.append((x, np.sin(3 * x) + sigma * rng.normal(size=n), sigma, basis, m))
    return samples


def _trace(noise: Function, x: Array, y: Array, basis: Basis, m: int) -> float:
    """The trace term when σ² is taken to be noise(residuals, y)."""
    residuals = y - basis(x, m) @ least_squares(x, y, basis, m).coefficients(m)
    noise_gram = empirical_gram(basis, m, x, noise(residuals, y))
    return trace_term(empirical_gram(basis, m, x), noise_gram)


@exercise("5.2")
def estimated_trace(answer: Function) -> None:
    compare(
        answer,
        expected=partial(_trace, lambda r, y: r**2),
        cases=[(x, y, basis, m) for x, y, _, basis, m in _samples()],
        mistakes={
            "A residual has the size of σ. Does the matrix hold σ or σ²?": partial(
                _trace, lambda r, y: np.abs(r)
            ),
            "Residuals have signs. What estimates σ²?": partial(_trace, lambda r, y: r),
            "That is m times the average noise. It matters where the noise is.": partial(
                _trace, lambda r, y: np.mean(r**2)
            ),
            "The responses hold the signal as well as the noise.": partial(
                _trace, lambda r, y: y**2
            ),
            "That is the variance. The trace term is n times as large.": partial(
                _trace, lambda r, y: r**2 / len(r)
            ),
        },
    )


def _weighted(power: int, x: Array, y: Array, sigma: Array, basis: Basis, m: int) -> Array:
    weights = sigma**power
    gram = empirical_gram(basis, m, x, weights)
    return np.linalg.solve(gram, (weights * y) @ basis(x, m) / len(x)).astype(float)


@exercise("5.3")
def weighted_coefficients(answer: Function) -> None:
    compare(
        answer,
        expected=partial(_weighted, -2),
        cases=_samples(),
        mistakes={
            "Your squared residuals are weighted by 1/σ. Is it σ or σ²?": partial(_weighted, -1),
            "Your weights are 1/σ⁴. Least squares squares what you scale.": partial(_weighted, -4),
            "Your noisy points count for more than the quiet ones.": partial(_weighted, 2),
            "That is the fit with no weights.": partial(_weighted, 0),
            "Only the responses are scaled, so you estimate b/σ.": lambda x, y, sigma, *space: (
                _weighted(0, x, y / sigma, sigma, *space)
            ),
        },
    )
