"""Measurement noise, averaging and rounding: found, and allowed for."""

import tracemalloc
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import sdefit as sf

OU, DT = sf.OrnsteinUhlenbeck(2), 0.02
STEP, X = np.sqrt(DT), np.linspace(-0.7, 0.7, 15)
SEEN = np.random.default_rng(2).random(50_001) < 0.7
TIMES = DT * np.arange(50_001)


@pytest.fixture(scope="module")
def fine():
    return OU.simulate(500_000, DT / 10, rng=0)


@pytest.fixture(scope="module")
def path(fine):
    return fine[::10]


@pytest.fixture(scope="module")
def errors():
    return np.random.default_rng(1).normal(size=50_001)


@pytest.fixture(scope="module")
def means(fine):
    return ((fine[1:] + fine[:-1]) / 2).reshape(-1, 10).mean(axis=1)


def assert_right(model, volatility=0.04, slope=0.15):
    assert model.drift.converged
    assert np.allclose(model.volatility(X), 1, rtol=volatility)
    assert np.polyfit(X, model.drift(X), 1)[0] == pytest.approx(-2, rel=slope)


LAYOUTS = {
    "one path": lambda y: {"data": y, "dt": DT},
    "gaps": lambda y: {"data": np.where(SEEN[: len(y)], y, np.nan), "dt": DT},
    "uneven": lambda y: {"data": y[SEEN[: len(y)]], "times": TIMES[SEEN][: SEEN[: len(y)].sum()]},
    "short paths": lambda y: {"data": list(y[:50_000].reshape(-1, 10)), "dt": DT},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_noise_the_size_of_a_step(layout, path, errors):
    model = sf.fit_diffusion(**layout(path + STEP * errors))
    assert_right(model)
    assert model.noise == pytest.approx(STEP, rel=0.03) and model.exposure == 0
    assert "measurement noise of s.d. 0.14" in repr(model)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_averaging_over_the_step(layout, means):
    model = sf.fit_diffusion(**layout(means))
    assert_right(model, volatility=0.02)
    assert model.exposure > 0.9 and model.noise == 0


def test_noise_at_long_steps(errors):
    model = sf.fit_diffusion(OU.simulate(50_000, 0.25, rng=0) + 0.3 * errors, 0.25)
    assert_right(model, volatility=0.06)
    assert model.noise == pytest.approx(0.3, rel=0.05)


def test_the_blur_of_the_filter_is_undone():
    wavy = sf.Diffusion(lambda x: -x + 2 * np.sin(3 * x), lambda x: 1.0)
    paths = wavy.simulate(1000, DT, paths=200, rng=0)
    fit = sf.fit_drift(paths + np.random.default_rng(0).normal(0, 0.2, paths.shape), DT)
    assert fit(0.5) - fit(-0.5) == pytest.approx(2 * wavy.drift(0.5), rel=0.07)


def test_the_bands_allow_for_not_knowing_the_noise(path, errors):
    noisy = path[:5000] + STEP / 2 * errors[:5000]
    unknown, known = (
        np.ptp(np.log(sf.fit_volatility(noisy, DT, noise=noise).band(0.0)))
        for noise in (None, STEP / 2)
    )
    clean = np.ptp(np.log(sf.fit_volatility(path[:5000], DT).band(0.0)))
    assert unknown > 1.1 * known > 1.3 * clean


def test_what_the_user_knows_is_used(path, errors, means):
    noisy = path + STEP * errors
    assert sf.fit_diffusion(noisy, DT, noise=STEP).noise == pytest.approx(STEP)
    as_it_is = sf.fit_diffusion(noisy, DT, noise=0)
    assert as_it_is.noise == 0 and as_it_is.volatility(0.0) > 1.6
    assert sf.fit_volatility(means, DT, exposure=0)(0.0) == pytest.approx(np.sqrt(2 / 3), rel=0.02)
    both = sf.fit_diffusion(means + 0.05 * errors[1:], DT, exposure=1)
    assert_right(both)
    assert both.noise == pytest.approx(0.05, rel=0.1)
    with pytest.raises(ValueError, match="noise=0.2 is more than the data allow"):
        sf.fit_drift(path, DT, noise=0.2)


def test_a_stride_uses_every_offset_and_counts_the_record_once(path):
    every, strided = sf.fit_drift(path, DT), sf.fit_drift(path, DT, stride=4)
    assert strided.count == len(path) - 4 and "each 4 steps joined" in repr(strided)
    assert np.ptp(strided.band(0.5)) == pytest.approx(np.ptp(every.band(0.5)), rel=0.25)
    assert strided(0.5) == pytest.approx(every(0.5), abs=0.05)


def rounded(path, tick):
    return np.round(path / tick) * tick


def with_strays(values):
    values[5] += 0.03
    values[100:-1:200] = (values[99:-2:200] + values[101::200]) / 2
    return values


ROUNDED = {
    "a tick of a step": lambda x: {"data": rounded(x, STEP), "dt": DT},
    "a tick of four steps": lambda x: {"data": rounded(x, 4 * STEP), "dt": DT},
    "with times": lambda x: {"data": rounded(x, 0.3)[SEEN], "times": TIMES[SEEN]},
    "off the grid": lambda x: {"data": with_strays(rounded(x, 0.3)), "dt": DT},
    "another scale": lambda x: {"data": (np.round(x * 1.8 + 0.1, 1) - 0.1) / 1.8, "dt": DT},
}


@pytest.mark.parametrize("arguments", ROUNDED.values(), ids=ROUNDED)
def test_rounding(arguments, path):
    model = sf.fit_diffusion(**arguments(path))
    assert_right(model)
    assert "rounding to" in repr(model) and not model.outliers and not model.jumps.rate


def test_a_tick_far_wider_than_the_values_is_named_as_the_cause():
    with pytest.raises(ValueError, match="rounded to 2.26.*more digits"):
        sf.fit_drift(np.round(sf.OrnsteinUhlenbeck().simulate(25_000, DT, rng=4) / 2.26) * 2.26, DT)


def test_rounding_and_then_a_logarithm(path):
    volatility = sf.fit_volatility(np.log(rounded(path, 0.25) + 3), DT)
    assert np.allclose(volatility(np.log(X + 3)) * (X + 3), 1, rtol=0.04)


@pytest.mark.parametrize("rate", [1.0, 0.1, 0.01])
def test_counts_are_not_taken_for_rounded_values_nor_their_moves_for_jumps(rate):
    moves = np.random.default_rng(0).choice([-1, 0, 1], 50_000, p=[rate / 2, 1 - rate, rate / 2])
    walk = np.cumsum(moves)
    assert sf.fit_volatility(walk, dt=1)(np.median(walk)) ** 2 == pytest.approx(rate, rel=0.15)


def test_exposure_on_very_uneven_steps_keeps_the_covariance_definite(fine):
    rows = np.cumsum(np.random.default_rng(0).geometric(0.05, 3000))
    fit = sf.fit_volatility(fine[rows], times=rows * DT / 10, exposure=1)
    assert 0.9 < fit(0.0) < 1.5


def test_the_filter_gives_the_same_in_chunks_and_in_other_units(path, errors):
    noisy = path[:3000] + STEP * errors[:3000]
    whole = sf.fit_volatility(noisy, DT)(X)
    with patch("sdefit.data.dataset.CHUNK", 700):
        assert np.allclose(sf.fit_volatility(noisy, DT)(X), whole, rtol=1e-5)
    moved = sf.fit_volatility(3e5 - 1e4 * noisy, DT * 100)(3e5 - 1e4 * X)
    assert np.allclose(moved / 1e3, whole, rtol=1e-4)


def test_memory_does_not_grow_with_a_noisy_record(fine):
    noisy, peaks = fine + np.random.default_rng(0).normal(0, 0.01, len(fine)), []
    sf.fit_drift(noisy[:5000], DT, noise=0.01)  # imports are not the fit's memory
    for data in (noisy[:100_000], noisy):
        tracemalloc.start()
        sf.fit_drift(data, DT)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < noisy.nbytes / 4


@pytest.mark.parametrize(
    ("keyword", "message"),
    [
        ({"noise": -1}, "noise, the standard deviation"),
        ({"exposure": 2}, "from 0 to 1"),
        ({"jumps": "yes"}, "True or False"),
        ({"stride": 2.5}, "stride must be a whole number"),
        ({"stride": 10**6}, "stride is 1,000,000, past the limit"),
        ({"absorbed_at": "zero"}, "a level or two"),
        ({"noise": 0.1, "basis": sf.Hermite(), "dimension": 3}, "no place for noise"),
    ],
)
def test_keywords_that_make_no_sense_are_refused(keyword, message, path):
    with pytest.raises(ValueError, match=message):
        sf.fit_drift(path[:500], DT, **keyword)


def test_passes_that_swing_are_damped():
    ramp = sf.Diffusion(lambda x: -x, lambda x: 1.1 + 0.9 * np.tanh(2 * x))
    values = np.round(ramp.simulate(500, DT, paths=20, rng=2) * 4) / 4
    sigma, x = sf.fit_volatility(values, DT), np.array([0.0, 0.5, 1.0])
    assert sigma.converged and sigma(x) == pytest.approx(ramp.volatility(x), rel=0.15)


def test_short_steps_that_noise_rules_are_no_jumps(path, errors):
    rng, rows = np.random.default_rng(3), np.arange(0, 50_000, 10)
    twins = np.sort(np.r_[rows, rng.choice(rows, 200, replace=False)])
    times = DT * twins + 1e-5 * (np.diff(twins, prepend=-1) == 0)
    model = sf.fit_diffusion(path[twins] + 0.05 * errors[: len(twins)], times=times)
    assert_right(model, volatility=0.05)
    assert (
        model.noise == pytest.approx(0.05, rel=0.15)
        and model.jumps.rate == len(model.outliers) == 0
    )


def test_errors_that_are_known_for_each_value_in_any_form(path, errors):
    sizes = np.where(SEEN[:8000], 0.03, 0.6)
    values = path[:8000] + sizes * errors[:8000]
    model = sf.fit_diffusion(values, DT, noise=sizes)
    assert_right(model, slope=0.25)
    assert model.noise == pytest.approx(np.sqrt(np.mean(sizes**2))) and model.check().passed
    table = pd.DataFrame({"x": values, "error": sizes}, pd.date_range("2000", periods=8000))[::-1]
    for same in (
        sf.fit_volatility(table, DT, state="x", noise="error"),
        sf.fit_volatility(table["x"], DT, noise=table["error"].sort_index()),
    ):
        assert same(X) == pytest.approx(model.volatility(X))
    with pytest.raises(ValueError, match="noise is -1 in the data, at position 5"):
        sf.fit_drift(values, DT, noise=np.where(np.arange(8000) == 5, -1, sizes))


def test_rounding_to_two_significant_digits(path):
    values = np.array([float(f"{value:.2g}") for value in np.exp(2 * path[:20_000]) * 5])
    model, x = sf.fit_diffusion(values, DT), np.quantile(values, np.linspace(0.05, 0.95, 9))
    assert model.volatility(x) == pytest.approx(2 * x, rel=0.05)
    assert not (model.outliers or model.missing or model.jumps.rate)


def test_the_calmest_states_set_the_stride():
    # A tick is two steps on average, but six where σ is least.
    ramp = sf.Diffusion(lambda x: -x, lambda x: 1.1 + 0.9 * np.tanh(2 * x))
    paths = ramp.simulate(2500, 0.02, paths=10, rng=0)
    model = sf.fit_diffusion(np.round(paths / 0.25) * 0.25, 0.02)
    x = np.quantile(paths, np.linspace(0.1, 0.9, 9))
    assert model.volatility(x) == pytest.approx(ramp.volatility(x), rel=0.15)
    assert model.exposure == 0


def test_passes_over_a_sample_end_where_passes_over_all_do(monkeypatch):
    path = sf.OrnsteinUhlenbeck().simulate(300_000, 0.02, rng=0)
    record, x = np.random.default_rng(0).normal(path, 0.2), np.linspace(-1, 1, 5)
    monkeypatch.setattr("sdefit.fit.noise.MOST_PASSES", 8)  # the sample must save passes
    quick = sf.fit_diffusion(record, 0.02)
    for module in ("noise", "filter_pass"):
        monkeypatch.setattr(f"sdefit.fit.{module}.thinning_for", lambda fit: 1)
    whole = sf.fit_diffusion(record, 0.02)
    assert quick.noise == pytest.approx(whole.noise, rel=3e-4)
    for first, second in zip(quick.coefficients, whole.coefficients):
        width = np.ptp(second.band(x), axis=0)
        assert np.all(np.abs(first(x) - second(x)) < width / 20)
        assert np.ptp(first.band(x), axis=0) == pytest.approx(width, rel=0.05)


def test_the_leverage_is_that_of_the_last_pass_and_not_of_the_pilot():
    # Under noise of two steps the pilot's covariance is nine times too large, and would raise σ.
    sine = sf.Diffusion(lambda x: 2 * np.sin(3 * x) - x, lambda x: 1.0)
    records = np.random.default_rng(0).normal(sine.simulate(10_000, 0.02, paths=6, rng=0), 0.28)
    sigmas = [sf.fit_volatility(record, 0.02)([-0.6, 0, 0.6]) for record in records]
    assert np.mean(sigmas) == pytest.approx(1, abs=0.033)


def test_the_stride_is_set_by_the_whole_record_and_not_by_its_first_chunk():
    record = np.round(sf.OrnsteinUhlenbeck().simulate(70_000, 0.02, rng=0) * 2) / 2
    record[3:33_000] = np.nan
    assert sf.fit_volatility(record, 0.02)(0) == pytest.approx(1, rel=0.05)
