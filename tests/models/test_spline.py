"""The model made of arrays: its tails, its jumps and its absorbing levels."""

import gc
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from sdefit.models.base import Jumps
from sdefit.models.spline import SplineDiffusion, vanishing_power


def spline(b, sigma, low, high, **rest):
    x = np.linspace(low, high, 64)
    log_variance = 2 * np.log(sigma(x))
    return SplineDiffusion(x, b(x), log_variance, vanishing_power(x, log_variance), **rest)


def gap(law, x, sample):
    """The largest difference between the law's distribution function and the sample's."""
    y = np.quantile(sample, np.linspace(0.005, 0.995, 100))
    return np.abs(law.cdf(x, y) - np.searchsorted(np.sort(sample), y, "right") / len(sample)).max()


OU = spline(np.negative, np.ones_like, -2, 2)
BROWNIAN = spline(np.zeros_like, np.ones_like, 0.1, 2)
PRICE = spline(lambda x: 0.05 * x, lambda x: 0.4 * x, 20, 90)
SIZES = np.random.default_rng(0).exponential(1.5, 300) - 0.5
JUMPY = replace(OU, jumps=Jumps(0.5, SIZES))


def test_a_reverting_line_carries_on():
    x = np.array([[-2], [50]])
    y = x * np.exp(-1) + np.sqrt(-np.expm1(-2) / 2) * norm.ppf([0.01, 0.5, 0.9])
    assert np.abs(OU.transition(1.0).cdf(x, y) - [0.01, 0.5, 0.9]).max() < 1e-3
    assert (
        gap(OU.transition(1.0), 50, OU.simulate(2, 0.5, paths=20_000, start=50, rng=0)[:, 2])
        < 0.012
    )


def test_a_drift_that_points_out_at_an_edge_is_turned_back():
    model = spline(lambda x: -x + 3 * np.exp(8 * (x - 2)), np.ones_like, -2, 2)
    assert model.drift(2) > 0 > model.drift(5)
    assert model.stationary_density(0) > 0.4


@pytest.mark.parametrize("sign", [1, -1])
def test_a_price_stays_geometric_and_keeps_its_sign(sign):
    model = spline(lambda x: 0.05 * x, lambda x: 0.4 * abs(x), *sorted([20 * sign, 90 * sign]))
    y = sign * 95 * np.exp(-0.03 * 10 + 0.4 * np.sqrt(10) * norm.ppf([0.01, 0.5, 0.99]))
    below = model.transition(10).cdf(sign * 95, y)
    assert below[::sign] == pytest.approx([0.01, 0.5, 0.99], abs=1e-3)
    paths = sign * model.simulate(100, 2.0, paths=2000, start=sign * 20, rng=0)
    assert paths.min() > 0
    assert np.log(paths[:, -1] / 20).mean() == pytest.approx(-6, abs=0.5)


@pytest.mark.parametrize(
    "model",
    [OU, PRICE, spline(lambda x: 2 - x, np.sqrt, 0.3, 5), spline(np.square, np.square, 1, 3)],
)
def test_tails_are_continuous_and_at_most_linear(model):
    for f in (model.drift, model.volatility):
        for edge in model.knots[[0, -1]]:
            assert f(edge - 1e-9) == pytest.approx(f(edge + 1e-9), rel=1e-6)
        assert abs(f(1e12)) < 1e13


@pytest.mark.parametrize(
    ("sigma", "low", "high", "power"),
    [
        (np.sqrt, 0, 5, 0.5),
        (np.abs, -9, -2, 1),
        (lambda x: x**0.1, 1e-3, 5, 0),
        (lambda x: x - 99, 100, 105, 0),
        (np.abs, 100, 110, 0),
        (np.exp, -1, 1, 0),
    ],
)
def test_when_the_volatility_vanishes_towards_zero(sigma, low, high, power):
    x = np.linspace(low, high, 64)
    assert vanishing_power(x, 2 * np.log(sigma(x) + 1e-12)) == pytest.approx(power)


def cumulants(mean_of):
    mean = mean_of(lambda y: y)
    second, third, fourth = (mean_of(lambda y, k=k: (y - mean) ** k) for k in (2, 3, 4))
    return [mean, second, third, fourth - 3 * second**2]


def exact_cumulants(t):
    return [(0.5 * np.mean(SIZES**k) + (k == 2)) * -np.expm1(-k * t) / k for k in (1, 2, 3, 4)]


@pytest.mark.parametrize("t", [1e-3, 0.3, 5, 1e9])
def test_cumulants_with_jumps(t):
    law = JUMPY.transition(t)
    assert cumulants(lambda v: law.expect(v, 0)) == pytest.approx(exact_cumulants(t), rel=0.01)


def test_the_stationary_law_has_the_jumps():
    y = np.linspace(-6, 30, 3601)
    density = JUMPY.stationary_density(y)
    found = cumulants(lambda v: v(y) @ density / 100)
    assert found == pytest.approx(exact_cumulants(np.inf), rel=0.01)
    assert JUMPY.potential(y[500:900]) == pytest.approx(
        np.log(density.max() / density[500:900]), abs=1e-3
    )
    continuous = replace(JUMPY, jumps=Jumps())
    assert continuous.stationary_density(0) == pytest.approx(np.pi**-0.5, rel=1e-4)


@pytest.mark.slow
def test_simulation_has_the_jumps():
    ends = JUMPY.simulate(10, 0.1, paths=200_000, start=0, rng=0)[:, -1]
    assert cumulants(lambda v: v(ends).mean()) == pytest.approx(exact_cumulants(1), rel=0.06)


def test_a_quiet_path_keeps_its_narrow_peak_between_jumps():
    quiet = spline(np.negative, lambda x: 0.001 + 0 * x, -2, 2, jumps=Jumps(0.2, np.array([1.0])))
    y = np.exp(-1) + 0.001 * np.sqrt(-np.expm1(-2) / 2) * norm.ppf([0.05, 0.95])
    assert quiet.transition(1).cdf(1, y) / np.exp(-0.2) == pytest.approx([0.05, 0.95], abs=0.02)


def test_the_narrow_peak_stays_where_jumps_reach_a_boundary():
    jumps = Jumps(0.2, np.array([-1.0, 0.5]))
    quiet = spline(lambda x: 0 * x - 0.5, lambda x: 0 * x + 0.002, 0.1, 2, jumps=jumps)
    law = replace(quiet, absorbed_at=(0.0,)).transition(1)
    below = law.cdf(1, 0.5 + 0.002 * np.array([-6, -1, 1]))
    assert (below[1:] - below[0]) / np.exp(-0.2) == pytest.approx(norm.cdf([-1, 1]), abs=0.02)


@pytest.mark.slow
def test_passage_time_with_jumps_matches_simulation():
    rng, dt = np.random.default_rng(0), 0.01
    x, waited = np.zeros(10_000), 0.0
    while len(x):
        waited += dt * len(x) / 10_000
        jumps = (rng.random(len(x)) < 0.5 * dt) * rng.choice(SIZES, len(x))
        x = x - x * dt + dt**0.5 * rng.standard_normal(len(x)) + jumps
        x = x[x < 2 - 0.5826 * dt**0.5]
    assert JUMPY.passage_time(0, 2) == pytest.approx(waited, rel=0.04)


def test_jumps_decide_whether_a_passage_time_is_finite():
    # With no jumps upwards there is no overshoot, so the time is distance over mean speed.
    model = spline(np.ones_like, np.ones_like, 0, 5, jumps=Jumps(0.5, np.array([-1.0])))
    assert model.passage_time(0, 3) == pytest.approx(6, rel=0.01)
    assert replace(model, jumps=Jumps(2, np.array([-1.0]))).passage_time(0, 3) == np.inf


@pytest.mark.parametrize(("grows", "mean"), [(True, 0.1 * 200), (False, 5)])
def test_jumps_grow_with_the_volatility_where_they_were_seen_to(grows, mean):
    starts = np.linspace(20, 90, 30)
    sizes = np.resize([0.8, 1.2], 30) * (0.1 * starts if grows else 5)
    law = replace(PRICE, jumps=Jumps(1.0, sizes, starts)).transition(0.01)
    assert (law.expect(lambda y: y, 200) - 200) / 0.01 - 10 == pytest.approx(mean, rel=0.03)


def test_two_jumps_leave_it_in_doubt():
    jumps = Jumps(1.0, np.array([1.0, -3.0]), np.array([1.0, 2.0]))
    assert [jumps.grow_with(jumps.starts, doubt) for doubt in (False, True)] == [False, True]


def test_jumps_do_not_take_a_price_to_zero():
    model = replace(PRICE, jumps=Jumps(1.0, np.full(9, -15.0), np.linspace(20, 90, 9)))
    assert model.transition(0.5).quantile(5, 0.001) > 1e-4


@pytest.mark.parametrize("t", [0.01, 1, 100])
def test_absorption_follows_the_reflection_principle(t):
    law, y = replace(BROWNIAN, absorbed_at=(0.0,)).transition(t), np.sqrt(t) * np.arange(4)
    for x in (np.array([[0], [0.2]]), np.linspace(0, 2, 200)[:, None]):
        exact = norm.cdf(y, x, t**0.5) + norm.sf(y, -x, t**0.5)
        assert np.abs(law.cdf(x, y) - exact).max() < 1e-3
    assert law.cdf(0.2, -1e-9) == law.quantile(0.2, 0.01) == 0
    assert law.expect(lambda y: y, 0.2) == pytest.approx(0.2, rel=1e-3)


def test_paths_stay_at_an_absorbing_level():
    model = replace(BROWNIAN, absorbed_at=(0.0,))
    paths = model.simulate(20, 0.05, paths=40_000, start=0.5, rng=0)
    assert paths.min() == 0 and not np.any((paths[:, :-1] == 0) & (paths[:, 1:] != 0))
    assert np.mean(paths[:, -1] == 0) == pytest.approx(2 * norm.sf(0.5), abs=0.008)
    assert gap(model.transition(1.0), 0.5, paths[:, -1]) < 0.01
    with pytest.warns(UserWarning, match="beyond the data"):
        assert model.passage_time(1, 2) == model.passage_time(0, 1) == np.inf
    with pytest.raises(ValueError, match="no stationary law: its paths are absorbed at"):
        model.stationary_density(1)


def test_ruin_between_two_levels():
    model = replace(BROWNIAN, absorbed_at=(0.0, 2.0))
    law = model.transition(1e3)
    assert law.cdf(0.5, [0, 1.99, 2]) == pytest.approx([0.75, 0.75, 1], abs=1e-4)
    assert list(law.quantile(0.5, [0.7, 0.8])) == [0, 2]
    ends = model.simulate(2, 50.0, paths=20_000, start=0.5, rng=0)[:, -1]
    assert set(ends) == {0, 2} and ends.mean() == pytest.approx(0.5, abs=0.02)
    assert model.simulate(100, 0.5, start=1.0, rng=0)[-1] in (0, 2)
    with pytest.raises(ValueError, match="at most one level on either side"):
        replace(model, absorbed_at=(0.0, -1.0))


@pytest.mark.parametrize("t", [0.98, 1.0, 1.02])
def test_a_strong_drift_into_an_absorbing_level(t):
    model = spline(lambda x: 0 * x - 1, lambda x: 0 * x + 0.02, 0.1, 1, absorbed_at=(0.0,))
    s = 0.02 * np.sqrt(t)
    exact = norm.cdf((t - 1) / s) + np.exp(2 / 0.02**2 + norm.logcdf(-(t + 1) / s))
    assert model.transition(t).cdf(1, 0) == pytest.approx(exact, abs=0.02)


def test_it_pickles():
    assert pickle.loads(pickle.dumps(JUMPY)).passage_time(0, 1) == JUMPY.passage_time(0, 1)


class Blind(SplineDiffusion):
    drift = volatility = None


def test_a_subclass_may_replace_the_drift_and_the_volatility():
    def answers(model):
        path, law = model.simulate(3, 0.1, rng=0), model.transition(1)
        return [*path, law.cdf(0, 1), model.passage_time(0, 1), *model.fixed_points()]

    blind = Blind(JUMPY.knots, JUMPY.b, JUMPY.log_variance, JUMPY.power, JUMPY.jumps)
    assert answers(blind) == answers(JUMPY)
    assert type(blind.perturbed(np.zeros(2), Jumps())) is SplineDiffusion
    reference = weakref.ref(blind)
    del blind
    gc.collect()
    assert reference() is None


def test_a_perturbed_model_has_the_errors_and_the_jumps():
    errors = np.outer([0.5, np.log(4)], np.ones(64))
    model = replace(OU, absorbed_at=(3.0,)).perturbed(errors, JUMPY.jumps)
    assert [model.drift(1), model.volatility(1)] == pytest.approx([-0.5, 2])
    assert model.jumps is JUMPY.jumps and model.absorbed_at == (3,)


@pytest.mark.parametrize("size", [0.002, 0.1])
def test_many_small_jumps_do_not_excuse_cells_that_are_too_wide(size):
    knots, jumps = np.linspace(-5, 5, 64), Jumps(20.0, np.array([-size, size]), np.zeros(2))
    law = SplineDiffusion(knots, -knots, np.full(64, np.log(1e-4)), jumps=jumps).transition(1)
    variance = law.expect(lambda y: (y - 4 / np.e) ** 2, 4)
    assert variance == pytest.approx((1e-4 + 20 * size**2) * (1 - np.e**-2) / 2, rel=0.02)
