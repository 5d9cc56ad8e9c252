"""Checks for chapter 12, whether a fit can be trusted."""

import numpy as np

from sdefit.teaching.checking import Function, exercise, require

_STEPS = 200_000


def _near(value: float, target: float) -> bool:
    return bool(abs(value / target - 1) < 0.04)


@exercise("12.2")
def tick_and_volatility(answer: Function) -> None:
    rng = np.random.default_rng(0)
    for tick, sigma, dt in [(0.25, 2.0, 0.0064), (0.05, 0.3, 0.01)]:
        path = tick * np.round(np.cumsum(rng.normal(0, sigma * np.sqrt(dt), _STEPS)) / tick)
        result = np.asarray(answer(path, dt), dtype=float)
        require(result.shape == (2,), "Return two numbers, q and then σ.")
        require(_near(result[0], tick), "q is off. How close can two distinct values be?")
        plain = np.diff(path).std() / np.sqrt(dt)
        require(not _near(result[1], plain), "q is right. σ still includes the rounding.")
        require(not _near(result[1], sigma**2), "q is right. Return σ, not σ².")
        require(not _near(result[1], sigma * np.sqrt(dt)), "q is right. A Δ is missing from σ.")
        require(_near(result[1], sigma), "q is right. How many rounded values make one move?")


@exercise("12.3")
def noise_and_volatility(answer: Function) -> None:
    rng = np.random.default_rng(0)
    for noise, sigma, dt in [(0.3, 2.0, 0.04), (0.05, 0.5, 0.01)]:
        path = np.cumsum(rng.normal(0, sigma * np.sqrt(dt), _STEPS)) + rng.normal(0, noise, _STEPS)
        result = np.asarray(answer(path, dt), dtype=float)
        require(result.shape == (2,), "Return two numbers, η and then σ.")
        require(not _near(result[0], noise**2), "Return standard deviations, not variances.")
        require(_near(result[0], noise), "η is off. Which error do two neighbouring moves share?")
        require(not _near(result[1], sigma * np.sqrt(dt)), "η is right. A Δ is missing from σ.")
        require(_near(result[1], sigma), "η is right. How many errors does one move contain?")


@exercise("12.4")
def bipower_volatility(answer: Function) -> None:
    rng = np.random.default_rng(0)
    for sigma, dt in [(2.0, 0.01), (0.3, 0.04)]:
        shocks = rng.normal(size=_STEPS) + 30 * (rng.random(_STEPS) < 1 / 4000)
        result = float(answer(np.cumsum(sigma * np.sqrt(dt) * shocks), dt))
        require(not _near(result, sigma**2), "Return σ, not σ².")
        require(not _near(result, sigma * np.sqrt(dt)), "A Δ is missing.")
        require(not _near(result, sigma * shocks.std()), "The jumps still count: avoid squares.")
        require(_near(result, sigma), "What is the mean product of two sizes, in terms of σ and Δ?")
