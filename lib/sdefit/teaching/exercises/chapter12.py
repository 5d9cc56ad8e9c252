"""Checks for chapter 12, whether a fit can be trusted."""

import numpy as np

from sdefit.teaching.checking import Function, compare, exercise, require

_STEPS = 200_000


@exercise("12.2")
def undo_step(answer: Function) -> None:
    truths = {}
    for theta, sigma, dt in [(1.0, 2.0, 0.5), (3.0, 0.4, 0.25), (0.4, 1.5, 2.0)]:
        of_drift, of_variance = (-np.expm1(-k * theta * dt) / (k * theta * dt) for k in (1, 2))
        truths[theta * of_drift, sigma * np.sqrt(of_variance), dt] = theta, sigma

    def with_sigma(wrong: Function) -> Function:
        return lambda *case: (truths[case][0], wrong(case[1], truths[case][1]))

    compare(
        answer,
        expected=lambda *case: truths[case],
        cases=list(truths),
        mistakes={
            "θ is right. The step biases the volatility too.": with_sigma(lambda plain, _: plain),
            "θ is right. Return σ, not σ².": with_sigma(lambda _, true: true**2),
            "θ is right. The factor in (12.3) multiplies σ², not σ.": with_sigma(
                lambda plain, true: true**2 / plain
            ),
        },
    )


def _near(value: float, target: float) -> bool:
    return bool(abs(value / target - 1) < 0.04)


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
