"""The measurable claims of §3 and §4 of [CM], on the Ornstein-Uhlenbeck process."""

import numpy as np
import pytest

import sdefit as sf

OU, HERMITE = sf.OrnsteinUhlenbeck(), sf.Hermite()
X, Y = np.linspace(-4, 4, 81), np.linspace(-7, 7, 141)
TRUTH, WEIGHT = OU.transition_density(X[:, None], Y, 1), 0.1 * OU.stationary_density(X)


def norm_f(values):
    return 0.1 * WEIGHT @ (values**2).sum(axis=1)


def squared_bias(m1, m2):
    q = np.linalg.qr(HERMITE(X, m1) * np.sqrt(WEIGHT)[:, None])[0]
    return norm_f(TRUTH) - np.sum((q.T * np.sqrt(WEIGHT) @ TRUTH @ HERMITE(Y, m2) * 0.1) ** 2)


def fit(paths, dimension, **options):
    return sf.fit_transition(paths, 0.5, t=1, basis=HERMITE, dimension=dimension, **options)


def test_proposition_3_1_bounds_the_occupation_density_on_both_sides():
    T, x0 = 2.0, 1.0
    c = np.sqrt(T * np.exp(x0**2 * T) / (np.pi * (1 - np.exp(-2 * T))))
    for t in np.geomspace(0.01, T, 12):
        assert np.all(
            OU.transition_density(x0, X, t) <= c / np.sqrt(t) * np.exp(-((X - x0) ** 2) / (4 * t))
        )
    states = OU.simulate(200, 0.01, paths=2000, start=x0, rng=0)[:, 1:]
    f = np.histogram(states, np.linspace(-1.5, 2.5, 41))[0] / (0.1 * states.size)
    assert f.min() > 0 and f.max() < 2 * c / np.sqrt(T)


def test_the_mean_of_the_contrast_is_the_distance_less_a_constant():
    theta = np.array([[0.6, 0.1], [-0.2, 0.3]])
    starts, ends = OU.simulate(1, 1.0, paths=400_000, rng=0).T
    rows = HERMITE(starts, 2) @ theta
    contrast = np.mean(np.sum(rows * (rows - 2 * HERMITE(ends, 2)), axis=1))
    h = HERMITE(X, 2) @ theta @ HERMITE(Y, 2).T
    assert contrast == pytest.approx(norm_f(h - TRUTH) - norm_f(TRUTH), abs=1e-3)


@pytest.mark.parametrize("m1, m2, N", [(1, 2, 400), (3, 5, 100), (3, 40, 100)])
def test_theorem_4_2_bounds_the_empirical_risk(m1, m2, N):
    errors = []
    for paths in OU.simulate(3, 0.5, paths=30 * N, rng=1).reshape(30, N, 4):
        x = paths[:, :2].reshape(-1, 1)
        difference = fit(paths, (m1, m2)).raw(x, Y) - OU.transition_density(x, Y, 1)
        errors.append(0.1 * np.sum(difference**2) / len(x))
    bias = squared_bias(m1, m2)
    assert 0.9 * bias < np.mean(errors) < bias + 2 * m1 * max(HERMITE.L(m2), 1) / N


def test_theorem_4_3_holds_with_the_cut_off_and_fails_without():
    samples = OU.simulate(4, 0.5, paths=400, rng=2).reshape(40, 10, 5)
    bound = 9 * squared_bias(9, 5) + 8 * 9 * max(HERMITE.L(5), 1) / 10
    plain, truncated = (
        np.mean([norm_f(fit(s, (9, 5), truncate=cut).raw(X[:, None], Y) - TRUTH) for s in samples])
        for cut in (False, True)
    )
    assert truncated < bound < plain


def test_the_norm_blows_up_at_short_lags_and_a_fixed_space_cannot_follow():
    paths, y = OU.simulate(200, 1e-4, paths=50, rng=3), np.linspace(-3, 3, 6001)
    for t in (1e-4, 1e-2):
        norm = 0.001 * np.sum(OU.transition_density(0.0, y, t) ** 2)
        assert norm == pytest.approx(1 / (2 * np.sqrt(np.pi * t)), rel=0.01)
    p = sf.fit_transition(paths, 1e-4, t=1e-4, basis=HERMITE, dimension=(8, 12))
    kept = np.sum((HERMITE(paths[:, :-1], 8) @ p.coefficients) ** 2, axis=-1).mean()
    assert kept <= HERMITE.L(12) < 0.1 / (2 * np.sqrt(np.pi * 1e-4))
