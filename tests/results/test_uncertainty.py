"""Draws, intervals and forecasts, against closed forms and many random draws."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import sdefit as sf
from sdefit.models.spline import SplineDiffusion
from sdefit.results.draws import balanced_draws
from sdefit.results.forecast import effective_time, forecast

DT, LEVELS = 0.04, np.array([0.05, 0.5, 0.95])


@pytest.fixture(scope="module")
def model():
    return sf.fit_diffusion(sf.OrnsteinUhlenbeck().simulate(500, DT, rng=0), DT)


@pytest.fixture(scope="module")
def walk():
    return sf.fit_diffusion(np.cumsum(np.random.default_rng(3).normal(size=300)), 1.0)


def spread(law, x):
    mean = law.expect(lambda y: y, x)
    return mean, law.expect(lambda y: (y - mean) ** 2, x)


def test_intervals_of_the_curves_are_their_bands(model):
    x = np.array([-0.5, 0.5])
    found = model.interval(lambda m: [m.drift(x), m.volatility(x)], 0.8, rng=0, draws=1500)
    bands = np.stack([model.drift.band(x, 0.8), model.volatility.band(x, 0.8)], axis=1)
    assert np.all(np.abs(found - bands) < 0.1 * (bands[1] - bands[0]))
    assert found.chance is None and "80% interval" in repr(found)


def test_an_interval_is_made_of_the_draws_of_its_seed(model):
    values = np.sort([m.b[0] for m in model.draws(200, rng=1)])
    low, high = model.interval(lambda m: m.b[0], rng=1)
    assert (low, high) == (values[4], values[-5])


def test_draws_vary_the_rate_and_the_sizes_of_jumps(model, allowing):
    jumpy = allowing(model, jumps=sf.Jumps(0.5, np.arange(1.0, 10), np.arange(1.0, 10) / 10))
    jumps = [m.jumps for m in jumpy.draws(1000, rng=0)]
    assert np.std([j.rate for j in jumps]) == pytest.approx(0.5 / 3, rel=0.1)
    assert np.std([j.sizes.mean() for j in jumps]) == pytest.approx(0.86, rel=0.1)
    assert all(np.allclose(j.sizes, 10 * j.starts) for j in jumps)
    rates = [m.jumps.rate for m in balanced_draws(jumpy.extended, jumpy._fit.posterior_roots)]
    assert (np.mean(rates), np.std(rates)) == pytest.approx((0.5, 0.5 / 3), rel=0.1)


def test_the_chance_of_two_wells():
    wells = sf.fit_diffusion(sf.double_well().simulate(10_000, 0.02, rng=0), 0.02)
    found = wells.interval(lambda m: sum(p.attracts for p in m.fixed_points()) == 2, rng=0)
    assert found.chance > 0.9 and "chance" in repr(found)


def test_infinite_answers_are_answers(model):
    found = model.interval(lambda m: np.inf if m.b[0] > model.extended.b[0] else 1, rng=0)
    assert tuple(found) == (1, np.inf) and not found.unanswered


def test_draws_with_no_answer_widen_the_interval(walk, allowing):
    with pytest.warns(UserWarning, match="for want of a stationary law"):
        found = walk.interval(lambda m: m.stationary_density(0), rng=0, draws=39)
    assert 0 < found.unanswered < len(found.values) == 39
    assert tuple(found) == (-np.inf, np.inf) and "no answer" in repr(found)
    with pytest.raises(sf.NoStationaryLaw):
        allowing(walk, absorbed_at=(1e3,)).interval(lambda m: m.potential(0), rng=0)


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (3.0, {}, "function of a model"),
        (lambda m: 1, {"level": 95}, "between 0 and 1"),
        (lambda m: 1, {"draws": 20}, "too few"),
        (lambda m: None, {}, "numbers or booleans"),
        (lambda m: m.b[m.b > 0], {}, "one shape"),
        (lambda m: m.transition(-1), {}, "positive"),
    ],
)
def test_mistakes_are_errors(model, function, options, words):
    with pytest.raises(ValueError, match=words):
        model.interval(function, rng=0, **options)


def test_a_forecast_is_the_mean_law_of_many_draws(model):
    x, law = model.drift.range[1], model.forecast(1.0)
    ends = law.quantile(x, LEVELS)
    many = np.mean([m.transition(1.0).cdf(x, ends) for m in model.draws(200, rng=0)], axis=0)
    assert many == pytest.approx(LEVELS, abs=0.03)
    assert np.ptp(ends) > np.ptp(model.transition(1.0).quantile(x, LEVELS))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(law)).quantile(x, LEVELS), ends)


def known(model, b, t, **record):
    """The forecast of a model with σ = 1 that is known exactly."""
    exact = SplineDiffusion(np.linspace(-9, 9, 5), b * np.linspace(-9, 9, 5), np.zeros(5))
    return forecast([exact] * 24, replace(model._fit.record, **record), t)


@pytest.mark.parametrize("t", [1e-3, 0.5])
def test_noise_blurs_both_ends(model, t):
    mean, variance = model._fit.record.occupation.moments
    signal, kept = 1 - 0.09 / variance, np.exp(-t)
    expected = (
        kept * (mean + signal * (1 - mean)),
        (1 - kept**2) / 2 + (1 + kept**2 * signal) * 0.09,
    )
    assert spread(known(model, -1, t, noise=0.3), 1.0) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("lag", [10, 50, 150])
def test_averaging_shortens_the_time(model, lag):
    weights = np.convolve(np.ones(lag), np.ones(50) / 50)
    assert effective_time(lag, 50) == pytest.approx(weights @ weights, rel=0.01)
    law = known(model, 0, lag / 50, exposure=1.0, step=1.0)
    assert spread(law, 0.0)[1] == pytest.approx(weights @ weights / 50, rel=0.01)


@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_a_forecast_keeps_what_is_absorbed(model, noise, allowing):
    level = model.drift.range[0]
    ended = allowing(model, absorbed_at=(level,), noise=noise)
    law, x = ended.forecast(0.2), level + 0.2
    assert law.cdf(x, level) == pytest.approx(ended.transition(0.2).cdf(x, level), abs=0.08)
    assert law.quantile(level, 0.9) == level and np.isnan(law.cdf(level - 1, 0))


def test_a_forecast_has_the_jumps(model, allowing):
    jumpy = allowing(model, jumps=sf.Jumps(0.5, np.array([2.0]), np.zeros(1)))
    assert 1 - jumpy.forecast(0.02).cdf(0, 1) == pytest.approx(0.01, rel=0.05)
