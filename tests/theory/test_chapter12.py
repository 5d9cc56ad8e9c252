"""What a long step, noise, jumps and averaging do to a fit, and the scores of a right model."""

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import kstest

import sdefit as sf

OU, X = sf.OrnsteinUhlenbeck(), np.linspace(-1, 1, 9)


def slope(fit):
    return np.polyfit(X, fit(X), 1)[0]


def test_a_long_step_biases_plain_increments_but_not_the_default():
    path = OU.simulate(100_000, 0.5, rng=0)
    x, y = sf.increments(path, 0.5)
    plain = sf.fit_regression(x, y)
    assert slope(plain) == pytest.approx(np.expm1(-0.5) / 0.5, rel=0.03)
    assert 0.5 * np.var(y - plain(x)) == pytest.approx(-np.expm1(-1), rel=0.02)
    model = sf.fit_diffusion(path, 0.5)
    assert slope(model.drift) == pytest.approx(-1, rel=0.04)
    np.testing.assert_allclose(model.volatility(X), 1, rtol=0.03)


def test_noise_inflates_the_volatility_and_the_drift():
    rng = np.random.default_rng(0)
    path = OU.simulate(400_000, 0.02, rng=rng)
    model = sf.fit_diffusion(path + rng.normal(0, 0.1, len(path)), 0.02)
    np.testing.assert_allclose(model.volatility(X) ** 2, 1 + 2 * 0.1**2 / 0.02, rtol=0.04)
    assert slope(model.drift) == pytest.approx(-1 - 2 * 0.1**2 / 0.02, rel=0.06)


def test_jumps_add_their_mean_square_to_the_variance():
    rng = np.random.default_rng(0)
    shocks = rng.normal(size=400_000) + (rng.random(400_000) < 0.01) * rng.normal(0, 5, 400_000)
    path = np.cumsum(shocks)
    variance = np.mean(sf.fit_volatility(path, 1.0)(path[::100]) ** 2)
    assert variance == pytest.approx(1 + 0.01 * 5**2, rel=0.03)


def test_means_over_a_step_lower_the_volatility_and_have_memory():
    means = np.cumsum(np.random.default_rng(0).normal(0, 0.2, (10_000, 25))).reshape(-1, 25).mean(1)
    model = sf.fit_diffusion(means, 1.0)
    assert np.median(model.volatility(means)) == pytest.approx(np.sqrt(2 / 3), rel=0.03)
    assert model.check().found == ("memory",)


def test_the_scores_of_the_true_model_are_independent_and_normal_at_a_long_step():
    model = sf.CoxIngersollRoss()
    path = model.simulate(600, 1.0, rng=0)
    z = ndtri(model.transition(1.0).cdf(path[:-1], path[1:]))
    assert kstest(z, "norm").pvalue > 0.01
    assert abs(np.corrcoef(z[1:], z[:-1])[0, 1]) < 3 / np.sqrt(len(z))
