"""Increments as a regression: (2) of [C], and what the step and the total time each buy."""

import numpy as np
import pytest

import sdefit as sf


def test_histogram_fit_is_the_bin_average_of_the_velocities():
    path = sf.OrnsteinUhlenbeck(theta=2.0).simulate(5000, 0.05, rng=0)
    x, y = path[:-1], np.diff(path) / 0.05
    edges = np.linspace(-1, 1, 9)
    averages = np.histogram(x, edges, weights=y)[0] / np.histogram(x, edges)[0]
    fit = sf.fit_drift(path, dt=0.05, basis=sf.Histogram(-1, 1), dimension=8)
    np.testing.assert_allclose(fit(edges[:-1] + 0.125), averages)


@pytest.mark.parametrize("dt", [0.001, 0.01, 0.05])
def test_terms_of_equation_2_have_their_predicted_sizes(dt):
    model = sf.CoxIngersollRoss()
    paths = model.simulate(100, dt / 100, paths=3000, rng=0)
    x, y = sf.increments(paths[:, ::100], dt=dt)
    inside = paths[:, :-1]
    kicks = (np.diff(paths) - model.drift(inside) * dt / 100) / model.volatility(inside)
    noise = model.volatility(x) * kicks.sum(axis=1) / dt
    first = model.drift(inside).mean(axis=1) - model.drift(x)
    second = y - model.drift(x) - noise - first
    sizes = [np.mean(term**2) for term in (noise, first, second)]
    np.testing.assert_allclose(sizes, [1.5 / dt, 1.5 * dt / 3, 1 / 8], rtol=0.2)
    assert abs(second.mean()) < 4 * second.std() / np.sqrt(len(x))


def test_drift_needs_time_and_volatility_needs_steps():
    model, one_bin = sf.OrnsteinUhlenbeck(theta=2.0), {"basis": sf.Histogram(0, 1), "dimension": 1}

    def spreads(steps, dt):
        paths = model.simulate(steps, dt, paths=150, rng=0)
        return np.array(
            [
                np.std([fit(path, dt=dt, **one_bin)(0.5) for path in paths])
                for fit in (sf.fit_drift, sf.fit_volatility)
            ]
        )

    base = spreads(400, 0.05)
    np.testing.assert_allclose(spreads(3600, 0.05 / 9) / base, [1, 1 / 3], rtol=0.3)
    np.testing.assert_allclose(spreads(3600, 0.05) / base, [1 / 3, 1 / 3], rtol=0.3)


@pytest.mark.parametrize("dt", [0.1, 0.5])
def test_a_coarse_step_flattens_the_drift(dt):
    path = sf.OrnsteinUhlenbeck(theta=2.0).simulate(200_000, dt, rng=0)
    fit = sf.fit_drift(path, dt=dt, basis=sf.Legendre(-5, 5), dimension=2)
    assert fit(1.0) - fit(0.0) == pytest.approx(np.expm1(-2 * dt) / dt, rel=0.03)


def test_gluing_paths_erases_the_wells():
    paths = sf.double_well().simulate(50, 0.02, paths=2000, start=0.0, rng=0)
    cubic = {"dt": 0.02, "basis": sf.Legendre(-3, 3), "dimension": 4}
    assert sf.fit_drift(paths, **cubic)(0.6) == pytest.approx(0.6 - 0.6**3, abs=0.08)
    assert sf.fit_drift(paths.ravel(), **cubic)(0.6) < 0
