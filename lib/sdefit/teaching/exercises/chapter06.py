"""Checks for chapter 6, from regression to drift."""

from functools import partial
from typing import Any

import numpy as np

from sdefit import (
    Basis,
    Cosine,
    Hermite,
    Legendre,
    OrnsteinUhlenbeck,
    empirical_gram,
    increments,
    least_squares,
    leverage,
)
from sdefit.arguments import Array
from sdefit.estimators import fit_regression
from sdefit.teaching.checking import Function, compare, exercise

_SETTINGS = [(0.1, Hermite(), 4), (0.02, Legendre(-4, 4), 3), (0.25, Cosine(-4, 4), 5)]
_POINTS = np.linspace(-1, 1, 5)


def _simulate(dt: float, paths: int | None = None) -> Array:
    return OrnsteinUhlenbeck(theta=2, sigma=1.7).simulate(400, dt, paths=paths, rng=0)


def _drift(pairs: Function, paths: Array, dt: float, basis: Basis, m: int) -> Array:
    x, y = pairs(paths, dt)
    return least_squares(x, y, basis, m).coefficients(m)


@exercise("6.2")
def drift_coefficients(answer: Function) -> None:
    compare(
        answer,
        expected=partial(_drift, increments),
        cases=[(_simulate(dt, paths=3), dt, basis, m) for dt, basis, m in _SETTINGS],
        mistakes={
            "A Δ is missing: a drift is a change per unit of time.": partial(
                _drift, lambda paths, dt: increments(paths, 1)
            ),
            "Some of your pairs cross from one path to the next.": partial(
                _drift, lambda paths, dt: increments(paths.ravel(), dt)
            ),
            "Which end of a step is independent of its noise?": partial(
                _drift, lambda paths, dt: (paths[:, 1:].ravel(), increments(paths, dt)[1])
            ),
        },
    )


def _variance(
    path: Array, dt: float, basis: Basis, m: int, points: Array, centred: bool = True
) -> Array:
    x, y = increments(path, dt)
    residuals = y - centred * fit_regression(x, y, basis=basis, dimension=m)(x)
    return fit_regression(x, dt * residuals**2, basis=basis, dimension=m)(points)


@exercise("6.3")
def residual_volatility(answer: Function) -> None:
    def volatility(path: Array, dt: float, *rest: Any, power: int = 0) -> Array:
        return np.sqrt(np.maximum(_variance(path, dt, *rest) * dt**power, 0))

    cases = [(_simulate(dt), dt, basis, m, _POINTS) for dt, basis, m in _SETTINGS]
    # A line fitted to a σ² that grows like x² dips below zero.
    cases.append((np.exp(_simulate(0.01) * 2), 0.01, Legendre(0, 100), 2, np.linspace(0, 3, 9)))
    square = "That estimates σ². Is it σ or σ² that is asked for?"
    compare(
        answer,
        expected=volatility,
        cases=cases,
        mistakes={
            square: lambda *case: volatility(*case) ** 2,
            f"{square} Mind negative values too.": _variance,
            "A Δ is missing: what is the variance of a residual of Y?": partial(
                volatility, power=-1
            ),
            "A Δ is missing: that is the spread of one step.": partial(volatility, power=1),
            "Subtract the fitted drift before you square.": lambda *case: np.sqrt(
                np.maximum(partial(_variance, centred=False)(*case), 0)
            ),
            "What should happen where the fit of σ² is negative?": lambda *case: np.sqrt(
                _variance(*case)
            ),
        },
    )


def _standard_error(
    noise: Function, path: Array, dt: float, sigma: float, basis: Basis, m: int, points: Array
) -> Array:
    """The standard error when a response has the variance noise(σ, Δ)."""
    x, _ = increments(path, dt)
    return np.sqrt(noise(sigma, dt) * leverage(basis, empirical_gram(basis, m, x), points) / len(x))


@exercise("6.4")
def drift_standard_error(answer: Function) -> None:
    right = partial(_standard_error, lambda sigma, dt: sigma**2 / dt)
    compare(
        answer,
        expected=right,
        cases=[(_simulate(dt), dt, 1.7, basis, m, _POINTS) for dt, basis, m in _SETTINGS],
        mistakes={
            "A Δ is missing: what is the sample size for a drift?": partial(
                _standard_error, lambda sigma, dt: sigma**2
            ),
            "A finer step makes each response noisier, not quieter.": partial(
                _standard_error, lambda sigma, dt: sigma**2 * dt
            ),
            "Does a variance hold σ or σ²?": partial(_standard_error, lambda sigma, dt: sigma / dt),
            "That is the variance, not the standard deviation.": lambda *case: right(*case) ** 2,
        },
        rtol=0.02,  # the formula is approximate, so it may count the last state too
    )
