"""Awkward data. Each test fails if the safeguard that it names is switched off."""

import numpy as np
import pytest
from scipy.signal import lfilter

import sdefit as sf
from sdefit.fit import scoring
from sdefit.fit.line import LineModel

OU = sf.OrnsteinUhlenbeck()
AS_IT_IS = {"jumps": False, "outliers": False}


def over_range(fit):
    return fit(np.linspace(*fit.range, 1001))


def central(data):
    return np.quantile(data, np.linspace(0.05, 0.95, 37))


def test_pseudo_observations_hold_the_volatility_across_gaps():
    for seed in range(10):
        moves = np.random.default_rng(seed).standard_t(2, 300)
        assert (
            over_range(sf.fit_volatility(np.cumsum(moves), 1.0, **AS_IT_IS)).max()
            < 2 * np.abs(moves).max()
        )


def test_pseudo_observations_hold_the_drift_where_a_step_forgets_its_start():
    for paths in sf.double_well().simulate(1000, 0.05, paths=100, rng=0).reshape(5, 20, -1):
        coarse = paths[:, ::24]
        assert np.abs(over_range(sf.fit_drift(coarse, 1.2))).max() < np.ptp(coarse)


def test_a_flat_stretch_does_not_rule_a_regression():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 3000)
    fit = sf.fit_regression(x, np.where(x > 0, 1 + rng.normal(size=x.size), 0))
    assert np.allclose(fit(np.linspace(0.3, 0.9, 7)), 1, atol=0.15)


def test_data_with_no_noise_are_fitted_exactly():
    x = np.arange(100.0)
    assert np.allclose(sf.fit_regression(x, 2 * x + 1)(x), 2 * x + 1, rtol=0, atol=1e-6)


def test_the_leverage_correction_keeps_the_bands_of_a_short_sample_wide_enough():
    rng, misses = np.random.default_rng(0), []
    for _ in range(60):
        x = np.linspace(0, 1, 16)
        low, high = sf.fit_regression(x, np.sin(9 * x) + rng.normal(0, 0.2, 16)).band(x)
        misses.append((np.sin(9 * x) < low) | (np.sin(9 * x) > high))
    assert np.mean(misses) < 0.08


def test_heavy_tails_do_not_make_the_volatility_ripple():
    shocks = np.random.default_rng(0).standard_t(4, (10, 5000))
    dimensions = [
        sf.fit_volatility(path, 1.0, **AS_IT_IS).dimension
        for path in lfilter([1], [1, -0.9], shocks)
    ]
    assert np.mean(dimensions) < 3


def test_the_loop_converges_on_wild_records():
    for seed in range(15):
        rng = np.random.default_rng(seed)
        wild = lfilter([1], [1, -0.9], rng.standard_t(1.5, 100))
        drift = sf.fit_drift(wild, 1.0, **AS_IT_IS)
        assert drift.converged and np.abs(over_range(drift)).max() < np.ptp(wild)
        price = np.exp(np.cumsum(rng.normal(0, 0.1, 2000)))
        sigma, x = sf.fit_volatility(price, 1.0), np.median(price)
        assert sigma.converged and sigma(x) == pytest.approx(0.1 * x, rel=0.12)


def test_a_loop_that_does_not_converge_says_so_and_still_estimates_the_same_thing(monkeypatch):
    paths = sf.OrnsteinUhlenbeck(2).simulate(1000, 0.25, paths=50, rng=0)
    monkeypatch.setattr(scoring, "TOLERANCE", 0)
    monkeypatch.setattr(scoring, "MOST_ROUNDS", 4)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        fit = sf.fit_drift(paths, 0.25)
    assert not fit.converged and "NOT CONVERGED" in repr(fit)
    assert fit(0.5) == pytest.approx(-1, rel=0.06)  # whole steps would give −0.79


def test_a_fit_through_noise_that_does_not_converge_falls_back_and_says_so(monkeypatch):
    path = OU.simulate(5000, 0.02, rng=0) + np.random.default_rng(0).normal(0, 0.1, 5001)
    plain = sf.fit_volatility(path, 0.02, noise=0, memory=0)
    monkeypatch.setattr("sdefit.fit.noise.AT_REST", 0)
    monkeypatch.setattr("sdefit.fit.noise.MOST_PASSES", 2)
    fit = sf.fit_volatility(path, 0.02, memory=0)
    assert fit(0.3) == pytest.approx(
        plain(0.3), rel=0.01
    ) and "noise or averaging did not converge" in repr(fit)


def test_free_shapes_that_do_not_converge_give_way_to_quadratics(monkeypatch):
    def fit(model, *arguments):
        return whole(model, *arguments)._replace(converged=len(model.prior.families) == 1)

    whole = LineModel.fit
    monkeypatch.setattr(LineModel, "fit", fit)
    drift = sf.fit_drift(OU.simulate(20_000, 0.02, rng=0), 0.02)
    assert drift.converged and "free shapes did not converge" in repr(drift)
    assert drift([-1, 1]) == pytest.approx([1, -1], abs=0.2)


def test_a_band_at_the_edge_of_sparse_data_stays_within_reason():
    for seed in range(10):
        path = np.cumsum(np.random.default_rng(seed).standard_t(2, 300))
        sigma = sf.fit_volatility(path, 1.0, **AS_IT_IS)
        assert np.max(sigma.band(sigma.knots)[1] / sigma(sigma.knots)) < 4.5


def test_a_repeated_value_gets_no_cluster_of_knots():
    knots = sf.fit_drift(
        np.maximum(OU.simulate(2000, 0.02, rng=0), -0.3), 0.02, outliers=False
    ).knots
    assert np.diff(knots).min() > np.ptp(knots) / 500


def test_the_step_size_lets_the_loop_converge_on_values_that_stick_at_a_limit():
    for path in OU.simulate(2000, 0.02, paths=10, rng=0):
        clipped = np.maximum(path, np.quantile(path, 0.3))
        sigma = sf.fit_volatility(clipped, 0.02, outliers=False, clustering=False)
        assert sigma.converged and sigma(np.quantile(path, 0.7)) == pytest.approx(1, rel=0.15)


def test_crowded_bins_are_laid_again():
    rng = np.random.default_rng(0)
    x = rng.standard_cauchy(5000)
    fit = sf.fit_regression(x, np.tanh(x) + rng.normal(0, 0.1, x.size))
    assert np.allclose(fit(central(x)), np.tanh(central(x)), atol=0.03)


def test_pseudo_observations_do_not_outweigh_a_short_record():
    path = OU.simulate(15, 0.05, rng=0)
    low, high = sf.fit_volatility(path, 0.05).band(np.median(path))
    assert np.log(high / low) / 2 > 0.85 * 1.96 / np.sqrt(2 * 15)  # what 15 steps allow


def test_the_knots_do_not_follow_the_luck_of_the_sample():
    x = np.random.default_rng(0).random(200)
    gaps = np.diff(sf.fit_regression(x, np.sin(9 * x) + np.cos(1e3 * x)).knots)
    assert np.abs(np.diff(np.log(gaps))).mean() < 0.1


def test_steps_that_forget_their_start_are_left_out():
    rows = np.flatnonzero(np.arange(200_000) % 1000 < 50)
    fit = sf.fit_volatility(OU.simulate(200_000, 0.05, rng=0)[rows], times=0.05 * rows)
    assert fit.count == 200 * 49 and fit(0.0) == pytest.approx(1, abs=0.03)


def test_steps_that_span_over_six_decades_are_refused_with_the_remedy():
    shocks = np.random.default_rng(1).normal(0, 0.14, 6000)
    logarithms = 5 * lfilter([1], [1, -0.98], shocks)
    with pytest.raises(ValueError, match="ake logarithms"):
        sf.fit_volatility(np.exp(logarithms), 0.02)
    assert sf.fit_volatility(logarithms, 0.02)(0.0) == pytest.approx(5, rel=0.05)


def test_a_loop_that_runs_wild_does_not_count_as_converged():
    assert scoring.distance_left(1e31, last=1e70) > 1
    for path in np.exp(4 * OU.simulate(10_000, 0.02, paths=6, rng=3)[2:4]):
        x = np.quantile(path, [0.1, 0.5, 0.9])
        assert sf.fit_volatility(path, 0.02, jumps=False)(x) == pytest.approx(4 * x, rel=0.1)


def test_skewed_steps_near_a_boundary_count_less():
    paths = sf.CoxIngersollRoss(sigma=2, mean=1).simulate(9999, 0.02, paths=24, start=1, rng=0)
    errors = [sf.fit_volatility(path, 0.02)(0.004) / (2 * 0.004**0.5) - 1 for path in paths]
    assert np.sqrt(np.mean(np.square(errors))) < 0.045  # with equal weights, 0.06
