"""Transition densities of models: exact ones, and the generator's against them."""

import numpy as np
import pytest
from scipy.stats import laplace, ncx2, norm

import sdefit as sf
from sdefit.models import forward

LEVELS = np.linspace(0.001, 0.999, 200)
EXACT = [
    (sf.OrnsteinUhlenbeck(theta=2, mean=0.3), [0.3, -1.0, 3.0]),
    (sf.CoxIngersollRoss(), [0.0, 0.02, 1.5, 8.0]),
    (sf.TanhOrnsteinUhlenbeck(theta=1, sigma=1), [0.0, 0.95]),
]


def by_generator(model):
    return sf.Diffusion(model.drift, model.volatility, model.support)


@pytest.mark.parametrize("t", [1e-10, 1e-3, 0.1, 1, 30, 1e15])
@pytest.mark.parametrize(("model", "starts"), EXACT)
def test_table_and_generator_match_the_exact_density(model, starts, t):
    x = np.array(starts)[:, None]
    exact, implied = model.transition(t), by_generator(model).transition(t)
    y = exact.quantile(x, LEVELS)
    formula = model.transition_density(x, y, t)
    np.testing.assert_allclose(exact(x, y), formula, rtol=1e-3)
    assert np.abs(implied(x, y) / formula - 1).mean(axis=1).max() < 1e-3
    assert np.abs(implied.cdf(x, y) - LEVELS).max() < 3e-4


def test_a_density_with_a_pole():
    model, t = sf.CoxIngersollRoss(theta=1, sigma=2, mean=1), 1.0
    scale = -np.expm1(-t)
    y = ncx2.ppf(LEVELS, 1, 0.5 * np.exp(-t) / scale, scale=scale)
    assert np.abs(model.transition(t).cdf(0.5, y) - LEVELS).max() < 1e-4
    assert np.abs(by_generator(model).transition(t).cdf(0.5, y) - LEVELS).max() < 0.01


def test_the_short_time_form_of_cir_joins_the_series():
    model, t = sf.CoxIngersollRoss(), 3e-6
    scale = -np.expm1(-t) / 4
    y = 1 + np.sqrt(t) * np.linspace(-4, 4, 9)
    series = ncx2.pdf(y, 6, np.exp(-t) / scale, scale=scale)
    np.testing.assert_allclose(model.transition_density(1.0, y, t), series, rtol=1e-4)


@pytest.mark.parametrize("t", [1e-4, 1, 10])
def test_a_skewed_law_with_no_stationary_limit(t):
    p = sf.Diffusion(lambda x: 0.05 * x, lambda x: 0.5 * x, (0, np.inf)).transition(t)
    y = 100 * np.exp((0.05 - 0.125) * t + 0.5 * np.sqrt(t) * norm.ppf(LEVELS))
    assert np.abs(p.cdf(100, y) - LEVELS).max() < 3e-4
    assert p.expect(lambda y: y, 100) == pytest.approx(100 * np.exp(0.05 * t), rel=2e-3)


def test_boundaries_reflect():
    p = sf.Diffusion(lambda x: 0.0, lambda x: 1.0, (0, np.inf)).transition(1.0)
    y = np.linspace(0, 3, 31)
    np.testing.assert_allclose(p(0.4, y), norm.pdf(y - 0.4) + norm.pdf(y + 0.4), atol=1e-4)
    assert p(0.4, -0.01) == 0
    assert np.isnan(p(-0.1, 1.0))


HARD = {
    "deep wells": sf.double_well(0.25),
    "three wells": sf.Diffusion(lambda x: -x + 2 * np.sin(3 * x), lambda x: 1.0),
    "Cauchy tails": sf.Diffusion(lambda x: 0.0, lambda x: np.sqrt(1 + x * x)),
    "σ from 0.2 to 2": sf.Diffusion(lambda x: -x, lambda x: 1.1 + 0.9 * np.tanh(2 * x)),
}


@pytest.mark.parametrize("model", HARD.values(), ids=HARD)
def test_long_times_give_the_stationary_law_and_short_ones_are_reversible(model):
    z = np.quantile(model.simulate(1, 1e-6, paths=2000, rng=0)[:, 0], [0.02, 0.2, 0.4, 0.7, 0.98])
    density = model.stationary_density(z)
    for t in (1e6, 1e9):
        np.testing.assert_allclose(model.transition(t)(z[:, None], z) / density, 1, atol=5e-3)
    flow = density[:, None] * model.transition(0.5)(z[:, None], z)
    np.testing.assert_allclose(flow, flow.T, atol=1e-3 * flow.max())


def test_chapman_kolmogorov():
    model = HARD["σ from 0.2 to 2"]
    y = np.linspace(-1.5, 7, 120)
    second_half = model.transition(0.5).cdf(y, 0.1)
    composed = model.transition(0.5).expect(lambda z: np.interp(z, y, second_half), 0.3)
    assert composed == pytest.approx(model.transition(1.0).cdf(0.3, 0.1), abs=1e-3)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0.0), (1e9, 0.0), (1.0, 1e8)])
def test_units_and_origin_do_not_matter(unit, origin):
    model = sf.OrnsteinUhlenbeck(sigma=unit, mean=origin)
    x = origin + 0.5 * unit
    y = model.transition(0.7).quantile(x, LEVELS)
    assert np.abs(by_generator(model).transition(0.7).cdf(x, y) - LEVELS).max() < 1e-4


@pytest.mark.parametrize("t", [0, -1.0, np.inf, "1"])
def test_the_time_must_be_positive(t):
    with pytest.raises(ValueError, match="t, the time from x to y, must be a positive"):
        sf.double_well().transition(t)


def test_means_over_heavy_tails():
    wild = sf.Diffusion(lambda x: 0.0, lambda x: x * x, (0, np.inf))
    for t in (0.1, 1, 10):
        exact = 2 * norm.cdf(t**-0.5) - 1
        assert wild.transition(t).expect(lambda y: y, 1) == pytest.approx(exact, rel=2e-3)
    student = sf.Diffusion(lambda x: -2 * x, lambda x: 0.7 * np.sqrt(1 + x * x))
    assert student.transition(100).expect(np.square, 1) == pytest.approx(0.49 / 3.51, rel=1e-3)


@pytest.mark.parametrize(
    ("b", "sigma"),
    [(lambda x: -x, np.sqrt), (lambda x: -x, lambda x: 0.0), (lambda x: x**3, lambda x: 1.0)],
    ids=["undefined", "no noise", "explosive"],
)
def test_a_start_with_no_density_is_refused(b, sigma):
    with pytest.raises(ValueError, match="No density was found for the start x = -1"):
        sf.Diffusion(b, sigma).transition(1.0).cdf(-1.0, 0.0)


CUBIC = sf.Diffusion(lambda x: x**3, lambda x: 1.0)
EXPLOSIVE = {
    # A model, a start, a time by which under 1e-6 of the paths explode, and one with over 1e-2.
    "cubic": (CUBIC, -0.9, 0.1, 1),
    "cubic from rest": (CUBIC, 0.0, 0.2, 1e6),
    "cubic from afar": (CUBIC, 3.0, 0.02, 0.06),
    "one way": (sf.Diffusion(np.square, lambda x: 1.0), 0.0, 0.4, 5),
    "overflowing": (sf.Diffusion(lambda x: x**9 - x**7, lambda x: 1.0), 0.0, 0.03, 1),
    "slow": (sf.Diffusion(lambda x: x * np.abs(x) ** 0.1, lambda x: 1.0), 1.0, 1, 20),
    "growing noise": (sf.Diffusion(np.square, lambda x: x, (0, np.inf)), 1.0, 0.1, 1),
    "rim of a well": (sf.Diffusion(lambda x: x**3 - x, lambda x: 0.1), 0.9, 0.5, 1e4),
}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "x", "early", "late"), EXPLOSIVE.values(), ids=EXPLOSIVE)
def test_an_explosion_is_refused_once_it_is_likely(model, x, early, late):
    ends = model.simulate(50, early / 50, paths=20_000, start=x, rng=0)[:, -1]
    levels = model.transition(early).cdf(x, np.quantile(ends, LEVELS))
    assert np.abs(levels - LEVELS).max() < 0.015
    for start in x + np.array([-1e-12, 0, 1e-12]):
        with pytest.raises(ValueError, match="run off to infinity by then"):
            model.transition(late).cdf(start, 0.0)


def test_the_chance_of_explosion_is_that_of_a_hitting_time():
    # X = 1/(1 − W) explodes when the Brownian motion W reaches 1.
    model = sf.Diffusion(lambda x: x**3, np.square, (0, np.inf))
    y = 1 / (1 - 0.2 * norm.ppf(LEVELS))
    assert np.abs(model.transition(0.04).cdf(1.0, y) - LEVELS).max() < 3e-4
    for t in (0.08, 0.3, 1):
        with pytest.raises(ValueError, match=f"about {2 * norm.sf(t**-0.5):.1g}"):
            model.transition(t).cdf(1.0, 1.0)


def test_a_support_holds_an_explosive_drift():
    model = sf.Diffusion(CUBIC.b, CUBIC.sigma, (-1.5, 1.5))
    y = np.linspace(-1.4, 1.4, 9)
    np.testing.assert_allclose(model.transition(100)(1.0, y), model.stationary_density(y), 2e-3)


@pytest.mark.parametrize(
    ("level", "slope", "sigma", "t"),
    [
        (1, 0, 0.1, 10),
        (1, 0, 0.1, 100),
        (1, 0, 1e-7, 100),
        (0, -1, 0.01, 3),
        (0, -1, 0.01, 30),
        (0, -1, 1e-8, 10),
        (0, 1, 1, 3),
        (0, 1, 1, 8),
    ],
)
def test_a_drift_that_outruns_the_noise(level, slope, sigma, t):
    once, twice = (np.expm1(k * slope * t) / (k * slope) if slope else t for k in (1, 2))
    y = np.exp(slope * t) + level * once + sigma * np.sqrt(twice) * norm.ppf(LEVELS)
    p = sf.Diffusion(lambda x: level + slope * x, lambda x: sigma).transition(t)
    assert np.abs(p.cdf(1.0, y) - LEVELS).max() < 5e-4


@pytest.mark.parametrize("x", [0.0, 10.0])
def test_a_moving_grid_away_from_a_boundary_where_the_noise_vanishes(x):
    exact = sf.CoxIngersollRoss(sigma=0.03)
    y = exact.transition(1).quantile(x, LEVELS)
    assert np.abs(by_generator(exact).transition(1).cdf(x, y) - LEVELS).max() < 2e-3


def test_a_moving_grid_beside_a_boundary_that_no_path_reaches(monkeypatch):
    monkeypatch.delattr(forward, "_on_refined_grid")
    p = sf.Diffusion(lambda x: x, lambda x: 0.3 * x, (0, np.inf)).transition(16)
    y = np.exp(0.955 * 16 + 1.2 * norm.ppf(LEVELS))
    assert np.abs(p.cdf(1.0, y) - LEVELS).max() < 2e-3


def test_a_quiet_path_on_a_ridge_falls_into_either_well():
    sigma = 1e-3
    p = sf.double_well(sigma).transition(20)
    left = norm.cdf(-0.5 * np.sqrt(2))
    levels = p.cdf(0.5 * sigma, [-1, 0, 1 + sigma / 2])
    assert levels == pytest.approx([left / 2, left, left + (1 - left) * norm.cdf(1)], abs=5e-3)


def test_a_time_too_short_to_move_gives_a_spike():
    assert sf.double_well().transition(1e-60).quantile(1.0, [0.01, 0.99]) == pytest.approx(1, 1e-9)


@pytest.mark.parametrize(
    ("model", "low", "t"),
    [
        (sf.double_well(0.4), -1.5, 0.01),
        (sf.double_well(0.4), -1.5, 5),
        (by_generator(sf.CoxIngersollRoss()), 0, 0.1),
    ],
)
def test_a_start_has_one_law_whatever_others_are_asked_for(model, low, t):
    x, p = np.linspace(low, low + 3, 1000)[:, None], model.transition(t)
    few = slice(3, None, 71)
    y = p.quantile(x, [0.001, 0.1, 0.5, 0.9, 0.999])
    assert np.abs(p.cdf(x[few], y[few]) - [0.001, 0.1, 0.5, 0.9, 0.999]).max() < 1e-3


def test_an_undefined_region_is_a_boundary_and_not_a_way_out():
    exact = sf.CoxIngersollRoss(mean=1)
    p = sf.Diffusion(exact.drift, exact.volatility).transition(100)
    assert np.abs(p.cdf(0.3, exact.transition(100).quantile(0.3, LEVELS)) - LEVELS).max() < 1e-3


@pytest.mark.slow
def test_a_moving_grid_does_not_enter_a_region_where_the_drift_is_undefined():
    p = sf.Diffusion(lambda x: 1 + 0 * np.sqrt(1 - x), lambda x: 0.02).transition(0.99)
    low, median, high = p.quantile(0, [0.05, 0.5, 0.95])
    assert [low, median, high] == pytest.approx([0.99 + 0.02 * norm.ppf(0.05), 0.99, 1], abs=2e-3)


def test_a_refined_grid_takes_the_law_into_a_boundary():
    # The drift presses the paths against the boundary, into an exponential law of mean σ²/2.
    p = sf.Diffusion(lambda x: -1.0, lambda x: 1e-3, (0, np.inf)).transition(3)
    assert np.abs(p.cdf(1, -5e-7 * np.log1p(-LEVELS)) - LEVELS).max() < 1e-3


def test_a_refined_grid_resolves_a_law_that_is_half_way_into_a_boundary():
    sigma = 1e-3
    y = np.r_[sigma**2 * np.linspace(0, 3, 20), sigma * np.linspace(0.1, 3, 20)]
    exact = norm.cdf(y / sigma) - np.exp(-2 * y / sigma**2) * norm.sf(y / sigma)
    p = sf.Diffusion(lambda x: -1.0, lambda x: sigma, (0, np.inf)).transition(1)
    assert np.abs(p.cdf(1, y) - exact).max() < 2e-3


def test_a_step_in_the_drift_collects_a_quiet_law():
    model, levels = sf.Diffusion(lambda x: -np.sign(x), lambda x: 1e-3), LEVELS[LEVELS > 0.6]
    assert np.abs(model.transition(1).cdf(1, 1e-3 * norm.ppf(levels)) - levels).max() < 1e-3
    assert np.abs(model.transition(3).cdf(1, 5e-7 * laplace.ppf(LEVELS)) - LEVELS).max() < 5e-3


@pytest.mark.parametrize(
    ("b", "t"), [(np.sign, 1), (lambda x: x, 120)], ids=["two peaks", "the stages run out"]
)
def test_a_law_that_no_grid_can_follow_is_refused(b, t):
    with pytest.raises(ValueError, match="the drift outruns the noise"):
        sf.Diffusion(b, lambda x: 1e-3).transition(t).cdf(0, 0)


def test_a_refined_grid_finishes_when_the_stages_run_out(monkeypatch):
    monkeypatch.setattr(forward, "MOST_STAGES", 1)
    y = np.exp(-2) + 0.1 * np.sqrt(-np.expm1(-4) / 2) * norm.ppf(LEVELS)
    p = sf.Diffusion(np.negative, lambda x: 0.1).transition(2)
    assert np.abs(p.cdf(1, y) - LEVELS).max() < 5e-4


def test_a_moving_grid_that_gathers_speed_stops_at_a_boundary():
    p = sf.Diffusion(lambda x: x, lambda x: 1e-3, (0, 1.6)).transition(0.49)
    assert p.quantile(1, 0.5) == pytest.approx(1.6, abs=1e-5)


def test_the_cells_beside_a_boundary_where_the_noise_vanishes_need_no_stages(monkeypatch):
    monkeypatch.delattr(forward, "_stage")
    assert by_generator(sf.CoxIngersollRoss()).transition(0.01).quantile(0, 0.5) > 0


def test_a_path_that_cannot_move_gives_a_spike():
    p = sf.Diffusion(lambda x: x, lambda x: x, (0, np.inf)).transition(1)
    assert p.quantile(0, 0.99) == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize(("model", "starts"), EXACT)
def test_exact_laws_from_many_starts_stay_exact(model, starts):
    x, p = np.linspace(min(starts), max(starts), 300)[:, None], model.transition(0.5)
    assert np.abs(p.cdf(x[::23], p.quantile(x, LEVELS)[::23]) - LEVELS).max() < 1e-5


def test_a_quiet_path_leaves_a_reflecting_boundary():
    p = sf.Diffusion(lambda x: 1.0, lambda x: 1e-4, (0, np.inf)).transition(1)
    assert np.abs(p.cdf(0, 1 + 1e-4 * norm.ppf(LEVELS)) - LEVELS).max() < 1e-3


def test_a_fixed_grid_takes_the_first_stages_beside_a_boundary():
    # Reflection at the start adds σ²/(2b) to the mean.
    p = sf.Diffusion(lambda x: 1.0, lambda x: 0.03, (0, np.inf)).transition(10)
    y = 10 + 0.03**2 / 2 + 0.03 * np.sqrt(10) * norm.ppf(LEVELS)
    assert np.abs(p.cdf(0, y) - LEVELS).max() < 3e-4


def test_a_quiet_path_well_short_of_its_explosion_is_not_refused():
    p = sf.Diffusion(CUBIC.b, lambda x: 0.01).transition(0.35)
    assert p.quantile(1, 0.5) == pytest.approx((1 - 2 * 0.35) ** -0.5, rel=0.02)
    # So little noise follows the linearised equation, whose variance is σ²(1 − r⁴)/(8r³).
    deviation = 0.01 * np.sqrt((1 - 0.3**4) / (8 * 0.3**3))
    assert np.ptp(p.quantile(1, norm.cdf([-1, 1]))) == pytest.approx(2 * deviation, rel=0.01)
