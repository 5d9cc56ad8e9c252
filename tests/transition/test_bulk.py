import numpy as np
import pytest
from scipy import stats

import sdefit as sf

OU = sf.OrnsteinUhlenbeck()
X, LEVELS = np.linspace(-1, 1, 9)[:, None], np.array([0.05, 0.25, 0.5, 0.75, 0.95])
OUTLIERS = {
    "two that hide each other": {3000: 1e6, 9000: 1.1e6},
    "on both sides": {3000: 1e9, 5000: -900, 7000: -1000, 9000: 1.1e9},
    "a run": {5000 + k: 1e4 + k for k in range(5)},
}


@pytest.fixture(scope="module")
def clean_path():
    return OU.simulate(20_000, 0.02, rng=0)


def with_values(clean_path, values):
    path = clean_path.copy()
    path[list(values)] = list(values.values())
    return path


@pytest.mark.parametrize("t", [0.02, 0.5])
@pytest.mark.parametrize("values", OUTLIERS.values(), ids=OUTLIERS)
def test_a_few_outliers_leave_the_bulk_its_law(clean_path, values, t):
    clean = sf.fit_transition(clean_path, 0.02, t=t)
    with pytest.warns(UserWarning, match=f"{len(values)} wrong values set aside"):
        p = sf.fit_transition(with_values(clean_path, values), 0.02, t=t)
    quantiles = clean.quantile(X, LEVELS)
    width = np.ptp(quantiles, axis=1).mean()
    assert np.allclose(p.quantile(X, LEVELS), quantiles, atol=0.05 * width)
    assert np.allclose(p.expect(lambda y: y, X), clean.expect(lambda y: y, X), atol=0.05 * width)
    assert p.range == clean.range and len(values) < clean.count - p.count <= 2 * len(values)


@pytest.mark.filterwarnings("ignore:5 wrong values")
def test_outliers_are_found_in_any_units(clean_path):
    path = with_values(clean_path, OUTLIERS["a run"]).round(1)
    p, moved = (sf.fit_transition(data, 0.02, t=0.1) for data in (path, 70 + 3 * path))
    assert np.allclose(3 * moved(70 + 3 * X, 70 + 3 * X.T), p(X, X.T), atol=1e-6)


def test_sentinels_are_set_aside_or_else_refused(clean_path):
    path = with_values(clean_path, dict.fromkeys(range(50, 20_000, 100), -9999))
    with pytest.warns(UserWarning, match="200 wrong values"):
        assert sf.fit_transition(path, 0.02, t=0.1).range[0] > -4
    with pytest.raises(ValueError, match="-9999.*Make it NaN"):
        sf.fit_transition(path, 0.02, t=0.1, outliers=False)


def test_held_values_are_no_pairs(clean_path):
    refreshed = np.random.default_rng(0).random(len(clean_path)) < 0.5
    held = clean_path[np.maximum.accumulate(np.arange(len(clean_path)) * refreshed)]
    p, truth = sf.fit_transition(held, 0.02, t=0.02), OU.transition(0.02)
    assert p.quantile(0, LEVELS) == pytest.approx(truth.quantile(0, LEVELS), abs=0.015)


def test_values_over_many_decades(clean_path):
    p, x = sf.fit_transition(np.exp(4 * clean_path), 0.02, t=0.1), np.exp(4 * X)
    ends = np.exp(4 * OU.transition(0.1).quantile(X, LEVELS))
    assert p.logarithmic and np.abs(p.cdf(x, ends) - LEVELS).max() < 0.03


def test_periodic_gaps_do_not_hide_the_decades():
    paths = np.exp(4 * OU.simulate(20, 0.1, paths=1000, rng=0))
    paths[:, ::3] = np.nan
    assert sf.fit_transition(paths, 0.1, t=0.1).logarithmic


def test_independent_heavy_tailed_values_keep_their_tails():
    p = sf.fit_transition(stats.cauchy.rvs(size=10_000, random_state=0), 1, t=1)
    levels = np.array([0.01, 0.1, 0.5, 0.9, 0.99])
    assert np.allclose(p.cdf(X, stats.cauchy.ppf(levels)), levels, atol=0.02)
    assert 0.003 < p.cdf(0, stats.cauchy.ppf(0.01)) < 0.02


def test_a_far_start_that_the_paths_leave_is_no_outlier():
    p = sf.fit_transition(OU.simulate(2000, 0.02, paths=20, start=100.0, rng=0), 0.02, t=2)
    assert p.quantile(100, 0.5) == pytest.approx(100 * np.exp(-2), abs=0.5)


def test_a_far_state_where_a_path_stays_is_no_outlier(clean_path):
    path = clean_path + 100 * (np.arange(len(clean_path)) // 300 == 20)
    assert sf.fit_transition(path, 0.02, t=0.02).quantile(100, 0.5) == pytest.approx(100, abs=0.5)
