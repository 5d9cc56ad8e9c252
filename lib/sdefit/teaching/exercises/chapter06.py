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
    leverage,
)
from sdefit.arguments import Array
from sdefit.estimators import fit_regression
from sdefit.teaching.checking import Function, compare, exercise

_SETTINGS = [(0.1, Hermite(), 4), (0.02, Legendre(-4, 4), 3), (0.25, Cosine(-4, 4), 5)]
_POINTS = np.linspace(-1, 1, 5)


def _simulate(dt: float) -> Array:
    return OrnsteinUhlenbeck(theta=2, sigma=1.7).simulate(400, dt, rng=0)


def _mixing(transition: Array, stationary: Array, spacing: float) -> Array:
    joint, product = stationary[:, None] * transition, np.outer(stationary, stationary)
    return np.sum(np.abs(joint - product)) * spacing**2 / 2


@exercise("6.2")
def mixing_coefficient(answer: Function) -> None:
    ou, cases = OrnsteinUhlenbeck(theta=2, sigma=1.7), []
    for t, points in [(0.1, 201), (0.5, 101), (1.5, 81)]:
        x, spacing = np.linspace(-5, 5, points, retstep=True)
        cases.append((ou.transition_density(x[:, None], x, t), ou.stationary_density(x), spacing))

    def unweighted(transition: Array, stationary: Array, spacing: float) -> Array:
        return np.abs(transition - stationary).sum() * spacing**2 / 2

    compare(
        answer,
        expected=_mixing,
        cases=cases,
        mistakes={
            "Two densities that never overlap should be at a distance of 1.": lambda *case: (
                2 * _mixing(*case)
            ),
            "There are two integrals, and each needs the spacing.": lambda *case: (
                _mixing(*case) / case[2]
            ),
            "Not every start is as likely as every other.": unweighted,
            "Does a row of the array hold one start or one end?": lambda p, *rest: _mixing(
                p.T, *rest
            ),
        },
        rtol=1e-3,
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
