from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

import sdefit as sf

pytestmark = pytest.mark.filterwarnings("error")
OU, CIR = sf.OrnsteinUhlenbeck(), sf.CoxIngersollRoss()
X, Y = np.linspace(0.4, 3, 7)[:, None], np.linspace(0.1, 4, 21)


@pytest.fixture(scope="module")
def sample():
    return CIR.simulate(200, 0.05, paths=40, rng=0)


@pytest.fixture(scope="module")
def p(sample):
    return sf.fit_transition(sample, 0.05, t=0.5)


def error(p, truth, starts):
    """The mean over central starts of the relative squared error of the section."""
    x = np.quantile(starts, np.linspace(0.05, 0.95, 10))[:, None]
    low, high = p.quantile(x, 0.001), p.quantile(x, 0.999)
    y = low + (high - low) * np.linspace(-0.1, 1.1, 2000)
    return np.mean(((p(x, y) - truth(x, y)) ** 2).sum(axis=1) / (truth(x, y) ** 2).sum(axis=1))


def test_it_is_a_density_and_its_methods_agree(p):
    x, y = np.linspace(*p.range, 9)[:, None], np.linspace(-5, 20, 25_001)
    mass = p(x, y) * 0.001
    assert mass.min() >= 0 and np.allclose(mass.sum(axis=1), 1, atol=1e-3)
    assert np.allclose(p.cdf(x, y), mass.cumsum(axis=1), atol=2e-3)
    assert np.allclose(p.cdf(x, p.quantile(x, [0.01, 0.5, 0.99])), [0.01, 0.5, 0.99])
    assert np.allclose(p.expect(np.square, x)[:, 0], mass @ y**2, rtol=1e-3)
    assert stats.kstest(p.sample(1.0, rng=0, size=5000), partial(p.cdf, 1.0)).pvalue > 0.01
    assert np.allclose(p.raw(X, Y), p(X, Y), atol=0.01)


@pytest.mark.parametrize("power", [1, 5])
def test_very_many_starts_get_the_laws_of_a_few(sample, power):
    p = sf.fit_transition(sample**power, 0.05, t=0.1)
    x, levels = np.geomspace(*p.range, 5000)[:, None], [0.01, 0.5, 0.99]
    assert p.logarithmic == (power > 1)
    assert np.allclose(p.cdf(x[::50], p.quantile(x, levels)[::50]), levels, atol=1e-4)


def test_no_mass_lies_far_from_the_data(sample, p):
    low, high = p.quantile(np.linspace(*p.range, 50)[:, None], [0, 1]).T
    assert low.min() > sample.min() - 0.3 * sample.std() and high.max() < 2 * sample.max()


def test_a_start_outside_the_range_is_nan_and_spoils_nothing(p):
    for method in (p, p.raw, p.cdf):
        assert np.isnan(method([1, -1, 99, np.nan], 1.0)).tolist() == [False, True, True, True]
    assert p.raw(1, np.inf) == 0 and np.isnan(p.raw(1, np.nan))


@pytest.mark.parametrize("scale, origin, unit", [(1e-6, 0, 3600), (250, -40, 1e-3), (1, 1e5, 1)])
@pytest.mark.parametrize("decimals", [12, 1, 0])
def test_units_and_origin_change_the_answer_by_just_that(sample, scale, origin, unit, decimals):
    paths = sample.round(decimals)
    p = sf.fit_transition(paths, 0.05, t=0.5)
    moved = sf.fit_transition(scale * paths + origin, 0.05 * unit, t=0.5 * unit)
    assert np.allclose(scale * moved(scale * X + origin, scale * Y + origin), p(X, Y), atol=1e-6)


@pytest.mark.parametrize("decimals", [12, 0])
def test_the_order_of_the_paths_does_not_matter(decimals):
    paths = CIR.simulate(20, 0.05, paths=300, start=1.5, rng=0).round(decimals)
    fits = [sf.fit_transition(data, 0.05, t=0.1) for data in (paths, paths[::-1])]
    assert np.allclose(fits[0](X, Y), fits[1](X, Y), atol=1e-7)


def test_padding_and_long_gaps_are_the_ends_of_paths(sample):
    ragged = [path[: 60 + 3 * i] for i, path in enumerate(sample)]
    padded = np.array([np.r_[path, np.full(201 - len(path), np.nan)] for path in ragged])
    before = padded.copy()
    fits = [sf.fit_transition(d, 0.05, t=0.5)(X, Y) for d in (ragged, padded, padded.ravel())]
    assert np.allclose(fits[1:], fits[0], atol=1e-7)
    assert np.array_equal(padded, before, equal_nan=True)


@pytest.mark.slow
@pytest.mark.parametrize("dt, lag, most", [(1e-6, 1, 0.001), (0.01, 1, 0.0005), (0.1, 10, 0.005)])
@pytest.mark.parametrize("model", [OU, CIR, sf.TanhOrnsteinUhlenbeck(1, 1)])
def test_it_is_accurate_at_any_lag(model, dt, lag, most):
    paths = model.simulate(200, dt, paths=200, rng=1)
    truth = partial(model.transition_density, t=lag * dt)
    assert error(sf.fit_transition(paths, dt, t=lag * dt), truth, paths) < most


@pytest.mark.slow
def test_it_beats_the_published_recipe_on_table_1():
    errors = []
    for seed in range(4):
        paths = CIR.simulate(1000, 0.01, paths=100, rng=seed)
        fit = partial(sf.fit_transition, paths, 0.01, t=1)
        fits = fit(), fit(basis=sf.Hermite(), dimension=sf.PenalisedProduct()).raw
        truth = partial(CIR.transition_density, t=1)
        errors.append([sf.transition_error(p, truth, paths[:, 100], paths[:, 200]) for p in fits])
    default, published = np.mean(errors, axis=0)
    assert default < published / 6


@pytest.mark.slow
def test_it_finds_both_modes_of_the_double_well():
    well = sf.double_well()
    truth = well.transition(2)
    for paths in well.simulate(500, 0.02, paths=600, rng=2).reshape(3, 200, -1):
        p = sf.fit_transition(paths, 0.02, t=2)
        assert min(p(0, -0.9), p(0, 0.9)) > 1.3 * p(0, 0)
        assert error(p, truth, paths) < 0.015


@pytest.mark.slow
def test_it_follows_narrow_wells_of_unequal_weight():
    wells = sf.Diffusion(lambda x: 3 * np.sin(4 * x) - 0.8 * x + 0.3, lambda x: 0.8, substeps=4)
    samples = wells.simulate(500, 0.02, paths=300, rng=0).reshape(3, 100, -1)
    x, y = np.linspace(*np.quantile(samples, [0.02, 0.98]), 40)[:, None], np.linspace(-3, 3, 300)
    truth = wells.transition(1)(x, y)
    fits = np.array([sf.fit_transition(paths, 0.02, t=1)(x, y) for paths in samples])
    assert np.mean((fits - truth) ** 2) < 0.009 * np.mean(truth**2)


@pytest.mark.slow
def test_overlapping_pairs_are_not_taken_for_independent_ones():
    """A normal law needs no correction, however often each increment is seen."""
    samples = OU.simulate(2000, 0.005, paths=200, rng=0).reshape(4, 50, -1)
    fits = [sf.fit_transition(paths, 0.005, t=1) for paths in samples]
    assert np.mean([error(p, partial(OU.transition_density, t=1), samples) for p in fits]) < 0.007


@pytest.mark.slow
@pytest.mark.parametrize("noise", [stats.t(3), stats.t(1.5), stats.lognorm(1), stats.dgamma(4)])
def test_it_assumes_no_diffusion(noise):
    for seed in range(3):
        path = lfilter([1], [1, -0.8], noise.rvs(20_000, random_state=seed))
        p = sf.fit_transition(path, 1, t=1)
        assert error(p, lambda x, y: noise.pdf(y - 0.8 * x), path) < 0.003
        x, levels = np.median(path), [0.02, 0.98]
        assert np.allclose(p.cdf(x, 0.8 * x + noise.ppf(levels)), levels, atol=0.008)


@pytest.mark.parametrize("steps, lag", [(10, 1), (30, 1), (100, 1), (100, 20), (100, 90)])
def test_a_short_record_gives_a_density(steps, lag):
    for seed in range(3):
        path = OU.simulate(steps, 0.3, rng=seed)
        p = sf.fit_transition(path, 0.3, t=0.3 * lag)
        low, high = p.quantile(np.linspace(*p.range, 5)[:, None], [0.05, 0.95]).T
        assert np.all((high - low > 0.1) & (high - low < 8))


def test_it_shows_how_it_was_selected(p):
    assert p.selection.family.tolist() == ["warped", "reshaped", "plain"]
    assert p.selection.weight.sum() == pytest.approx(1)
    assert "7,640 pairs" in repr(p) and "% warped" in repr(p)
    for frame in p.frames[:2]:
        merit = np.exp((frame.selection.criterion.min() - frame.selection.criterion) / 2)
        assert np.allclose(frame.selection.weight, merit / merit.sum())
    for ax in (p.plot(), p.plot_sections(), p.selection.plot(), p.frames[0].selection.plot()):
        assert ax.has_data()
    plt.close("all")
    with pytest.raises(ValueError, match="read-only"):
        p.frames[0].coefficients[0] = 0


@pytest.mark.slow
def test_a_price_that_spans_decades():
    for seed in range(3):
        path = np.exp(np.cumsum(np.random.default_rng(seed).normal(0.001, 0.03, 10_000)))
        p = sf.fit_transition(path, 1, t=1)
        assert path.max() > 300 * path.min()
        # The bound is the warped frame's. Over five decades the reshaped one may not settle.
        assert error(p, lambda x, y: stats.lognorm.pdf(y, 0.03, scale=x * 1.001), path) < 0.02
        assert p.cdf(p.range[1], path.max()) < 0.9  # from a record it may well go further
        assert p.cdf(p.range[0], path.min()) > 0.1


def test_a_boundary_is_respected():
    path = np.abs(OU.simulate(50_000, 0.1, rng=0))
    assert sf.fit_transition(path, 0.1, t=0.2).support[0] >= 0
    assert sf.fit_transition(-path, 0.1, t=0.2).support[1] <= 0


def test_rounding_leaves_a_smooth_density():
    paths = np.round(4 * OU.simulate(200, 0.1, paths=200, rng=0)) / 4
    truth = partial(OU.transition_density, t=0.5)
    assert error(sf.fit_transition(paths, 0.1, t=0.5), truth, paths) < 0.005


def test_a_coarse_tick_on_a_skewed_law_leaves_a_smooth_density():
    paths = np.round(2 * CIR.simulate(500, 0.02, paths=100, rng=0)) / 2
    x, y = np.linspace(0.5, 3, 10)[:, None], np.linspace(0, 5, 300)
    p, truth = sf.fit_transition(paths, 0.02, t=1), CIR.transition_density(x, y, 1)
    assert np.sum((p(x, y) - truth) ** 2) < 0.02 * np.sum(truth**2)


def test_each_of_two_values_gets_the_probability_of_its_tick():
    path = 1.0 * (OU.simulate(5000, 0.1, rng=0) > 0)
    p = sf.fit_transition(path, 1, t=1)
    stays = np.mean(path[1:][path[:-1] == 0] == 0)
    assert p.support == pytest.approx((-0.5, 1.5))
    assert p.cdf(0, 0.5) == pytest.approx(stays, abs=0.03)


def test_a_value_that_almost_never_leaves_its_tick_fills_it():
    paths = np.repeat(np.arange(20.0), 500).reshape(20, -1)
    paths[10, 250:300] += 1
    p = sf.fit_transition(paths, 1, t=1)
    assert np.allclose(p.cdf(3, [2.75, 3.25]), [0.25, 0.75], atol=0.08)


def test_paths_that_give_one_pair_each_from_one_start():
    paths, y = OU.simulate(2, 0.5, paths=3000, start=1.0, rng=0), np.linspace(-1, 2, 9)
    p, moved = (sf.fit_transition(data, 0.5, t=1) for data in (paths, 3 * paths + 70))
    assert p.range == (1, 1) and p.count == 3000
    assert error(p, partial(OU.transition_density, t=1), [1.0]) < 0.01
    assert np.allclose(3 * moved(73, 3 * y + 70), p(1, y), atol=1e-7)


def test_paths_that_stop_at_zero_leave_the_others_their_law():
    free = 1 + np.cumsum(np.random.default_rng(0).normal(0, 0.1, (50, 200)), axis=1)
    p = sf.fit_transition(free * (np.minimum.accumulate(free, axis=1) > 0), 1, t=1)
    assert np.allclose(p.quantile(1.5, [0.16, 0.84]), [1.4, 1.6], atol=0.04)
    assert np.allclose(p.quantile(0, [0.16, 0.84]), 0, atol=0.04)


def test_a_far_start_that_never_moves_spoils_nothing():
    paths = np.vstack(
        [OU.simulate(200, 0.1, paths=20, rng=0), np.linspace([3] * 201, [6] * 201, 30)]
    )
    p = sf.fit_transition(paths, 0.1, t=0.1, outliers=False)
    assert np.isfinite(p.quantile(np.linspace(*p.range, 20), 0.5)).all()
    assert p.quantile([0, 4.5], 0.5) == pytest.approx([0, 4.5], abs=0.05)
