"""The checks of a fitted diffusion: quiet on what the fit allowed for, and of use otherwise."""

import dataclasses
import re
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import ndtri
from scipy.stats import kstest

import sdefit as sf

OU, CIR, DT, STEPS = sf.OrnsteinUhlenbeck(theta=2), sf.CoxIngersollRoss(), 0.02, 10_000
STEP, TIME = np.sqrt(DT), DT * np.arange(STEPS)

pytestmark = pytest.mark.filterwarnings("ignore:.*wrong value")


def report(data, dt=DT, **options):
    return sf.fit_diffusion(data, dt, **options).check()


def driven_by(shocks):
    """The path of a process with b(x) = −2x and σ = 1 that has these shocks."""
    return lfilter([STEP], [1, -np.exp(-2 * DT)], shocks)


def stopped(paths):
    return np.where(np.minimum.accumulate(paths, axis=1) > 0, paths, np.nan)


def slowing(shocks):
    path = [0.0]
    for shock, rate in zip(shocks, np.linspace(5, 0.5, len(shocks))):
        path.append(path[-1] * (1 - rate * DT) + STEP * shock)
    return np.array(path)


def record(kind, seed=0):
    rng = np.random.default_rng(seed)
    z, other, chance = *rng.normal(size=(2, STEPS)), rng.random(STEPS)
    path = driven_by(z)
    return {
        "noise": lambda: path + other * STEP / 2,
        "blur": lambda: np.convolve(path, [0.5, 0.5], "valid") + other[1:] * STEP / np.sqrt(12),
        "rounding": lambda: np.round(path / 0.2) * 0.2,
        "coarse rounding": lambda: np.round(path / 0.5) * 0.5,
        "jumps": lambda: driven_by(z + (chance < 1 / 200) * 5 * other),
        "wrong values": lambda: path + (chance < 1 / 500) * 5,
        "clusters": lambda: driven_by(z + (chance < 0.03) * (TIME % 50 < 5) * 9 * np.sign(other)),
        "threes": lambda: np.convolve(path, np.ones(3) / 3, "valid"),
        "inertia": lambda: driven_by(lfilter([0.5], [1, -0.5], z)),
        "factor": lambda: driven_by(z * np.exp(driven_by(other) * 0.6)),
        "shifted": lambda: path + 2.5 * (TIME > 90),
        "slowing": lambda: slowing(z),
        "together": lambda: driven_by((z.reshape(20, -1) + other[:500]) / np.sqrt(2)),
        "rise": lambda: driven_by(z * np.repeat([1, 1.4], STEPS // 2)),
        "new mean": lambda: driven_by(z + np.repeat([0, 0.3], STEPS // 2)),
        "rise in each": lambda: driven_by(z.reshape(100, 100) * np.repeat([1, 1.4], 50)),
        "unlike": lambda: driven_by(z.reshape(20, -1) * np.linspace(0.8, 1.2, 20)[:, None]),
        "flat shocks": lambda: driven_by(np.sqrt(12) * (chance - 0.5)),
        "season": lambda: path + np.sin(2 * np.pi * TIME / 1.46),
        "trend": lambda: path - TIME / 50,
        "angles": lambda: np.cumsum(STEP * z + 0.01) % (2 * np.pi),
        "absorbed": lambda: stopped(1 + STEP * np.cumsum(rng.normal(size=(400, 100)), axis=1)),
    }[kind]()


def advised(result, name, data):
    """The data and the fit after the first code that a finding prints has been run."""
    assert name in result.found
    (finding,) = (finding for finding in result.findings if finding.name == name)
    code = re.search("`(.*)`", str(finding))[1].split("`")[0]
    if re.match(r"\w+=", code):
        return eval(f"sf.fit_diffusion(data, DT, {code})")
    space = {"np": np, "data": data}
    exec(code, space)
    return sf.fit_diffusion(space["data"], DT)


@pytest.mark.parametrize(
    ("kind", "options", "name", "words"),
    [
        ("noise", {"noise": 0}, "measurement noise", "`noise=None`"),
        ("blur", {"exposure": 0}, "memory", "blur"),
        ("inertia", {"exposure": 0, "memory": 0}, "memory", "inertia"),
        ("inertia", {"memory": 0}, "memory", "inertia"),
        ("threes", {"memory": 0}, "memory", "`memory=None`"),
        ("factor", {"clustering": False}, "memory", "`clustering=True`"),
        ("jumps", {"jumps": False}, "jumps", "`jumps=True`"),
        ("clusters", {}, "jumps", "clusters"),
        ("angles", {}, "jumps", "angles"),
        ("rise", {}, "change over time", "volatility changes"),
        ("shifted", {}, "change over time", "just once"),
        ("slowing", {}, "change over time", "rate of mean reversion"),
        ("together", {}, "change over time", "move together"),
        ("new mean", {}, "change over time", "drift changes"),
        ("rise in each", {}, "change over time", "volatility changes"),
        ("unlike", {}, "change over time", "paths differ"),
        ("season", {}, "change over time", "period 1.46"),
        ("trend", {}, "change over time", "trend"),
        ("flat shocks", {}, "transition density", "fit_transition"),
        ("absorbed", {}, "transition density", "`absorbed_at=0`"),
    ],
)
def test_each_fault_gets_its_own_name(kind, options, name, words):
    result = report(record(kind), **options)
    assert name in result.found and len(result.found) <= 2  # one more may be found by chance
    printed = " ".join(repr(result).split())
    assert all(word in printed for word in ("FAILED", f"FOUND {name}", "Effect:", "Try:", words))


@pytest.mark.parametrize(
    ("kind", "options", "name"),
    [
        ("noise", {"noise": 0}, "measurement noise"),
        ("blur", {"exposure": 0}, "memory"),
        ("jumps", {"jumps": False}, "jumps"),
        ("threes", {"memory": 0}, "memory"),
        ("inertia", {"memory": 0}, "memory"),
        ("trend", {}, "change over time"),
    ],
)
def test_the_advice_puts_the_fit_right(kind, options, name):
    data, x = record(kind), np.linspace(-0.5, 0.5, 9)
    model = advised(report(data, **options), name, data)
    assert np.nanmean(model.volatility(x)) == pytest.approx(1, abs=0.12)
    assert np.polyfit(x, model.drift(x), 1)[0] == pytest.approx(-2, abs=0.6)


@pytest.mark.parametrize("missing", [slice(0), slice(50, 60)])
def test_angles_get_their_period_even_with_gaps(missing):
    data = record("angles")
    data[missing] = np.nan
    model = advised(report(data), "jumps", data)
    assert model.jumps.rate == 0 and model.drift(-1) == pytest.approx(model.drift(2 * np.pi - 1))


def test_a_wind_vane_with_sixteen_points_gets_a_whole_turn():
    data = np.round(np.degrees(record("angles")) * 3 / 22.5) * 22.5 % 360
    assert "`period=360`" in repr(report(data))


def test_paths_of_two_values_cannot_show_their_noise():
    noise, _, memory, *_ = report(OU.simulate(1, DT, paths=3000, rng=0)).findings
    assert "not tested" in str(noise) and "not tested" in str(memory) and not noise.found


def test_a_change_is_located_by_the_users_index():
    series = pd.Series(record("rise"), pd.date_range("1990", periods=STEPS))
    assert "changes, at about 2003-09" in report(series).findings[3].evidence


def test_logarithms_are_advised_only_where_sigma_grows_with_positive_values():
    flat = record("flat shocks")
    assert "logarithms" in repr(report(np.exp(flat)))
    assert "logarithms" not in repr(report(flat - flat.min() + 0.01))


def test_other_data_are_judged_by_the_same_model():
    model, rng = sf.fit_diffusion(record("noise"), DT), np.random.default_rng(5)
    assert model.check(record("noise", seed=1)).passed
    assert not model.check(1.3 * driven_by(rng.normal(size=STEPS))).passed


def test_absorbed_paths_do_not_seem_to_differ():
    reports = [report(record("absorbed", seed), absorbed_at=0) for seed in range(5)]
    assert min(result.findings[3].p_value for result in reports) > 0.01


def test_the_level_at_which_paths_end_removes_the_false_push():
    data = record("absorbed")
    assert sf.fit_diffusion(data, DT).drift(0.1) > 1
    assert abs(advised(report(data), "transition density", data).drift(0.1)) < 0.7


def test_advice_runs_on_a_dated_series_that_lacks_rows_and_runs_backwards():
    def as_held(kind):
        series = pd.Series(record(kind), pd.date_range("1990", periods=STEPS))
        return series[np.arange(STEPS) % 37 != 5][::-1]

    data = as_held("season")
    model = advised(report(data), "change over time", data)
    t = np.linspace(0, 1.46, 30)
    assert np.nanmean(model.drift(0.5, t) - model.drift(-0.5, t)) == pytest.approx(-2, abs=0.6)
    assert np.nanmean(model.volatility(0, t)) == pytest.approx(1, abs=0.12)
    data = as_held("rise")
    parts = re.findall("`(.*?)`", report(data).findings[3].advice)
    sigmas = [sf.fit_volatility(eval(part, {"data": data}), DT)(0.0) for part in parts]
    assert sigmas == pytest.approx([1.4, 1], rel=0.08)


def test_paths_that_differ_are_fitted_one_by_one_from_a_table():
    model = sf.fit_diffusion(pd.DataFrame(record("unlike").T), DT)
    space = {"sf": sf, "model": model}
    exec(model.check().findings[3].advice.split("`")[1], space)
    sigmas = [fit.volatility(0.0) for fit in space["fits"]]
    assert sigmas == pytest.approx(np.linspace(0.8, 1.2, 20), rel=0.2)


def test_two_faults_are_both_named():
    data = record("rise") + np.random.default_rng(1).normal(0, STEP / 2, STEPS)
    assert {"measurement noise", "change over time"} <= set(report(data, noise=0).found)


def test_what_the_fit_allowed_for_is_no_fault():
    kinds = ["noise", "blur", "rounding", "coarse rounding", "jumps", "wrong values"]
    reports = [report(record(kind, seed)) for seed, kind in enumerate(2 * kinds)]
    reports += [report(record("absorbed"), absorbed_at=0), report(record("noise"), stride=3)]
    assert sum(not result.passed for result in reports) <= 3
    assert reports[3].stride > 1 and reports[-1].stride == 3


def test_true_diffusions_seldom_fail():
    rng = np.random.default_rng(0)
    gappy = CIR.simulate(STEPS, DT, rng=rng)
    gappy[rng.random(len(gappy)) < 0.2] = np.nan
    rows = np.cumsum(rng.geometric(0.3, 3000))
    reports = [
        report(gappy),
        report(CIR.simulate(100, 0.5, paths=100, rng=rng), 0.5),
        report(OU.simulate(1, DT, paths=3000, rng=rng)),
        report(OU.simulate(50, DT, paths=200, start=3.0, rng=rng)),
        report(OU.simulate(2, 0.1, paths=500, start=0.0, rng=rng), 0.1),
        report(OU.simulate(rows[-1], DT, rng=rng)[rows], None, times=rows * DT),
        report([driven_by(rng.normal(size=n)) for n in rng.integers(20, 200, 100)]),
        report(np.cumsum(rng.normal(size=STEPS))),
        report(np.exp(np.cumsum(rng.normal(0, 0.02, STEPS)))),
    ]
    # Each fails with a chance of 1 in 20, so three of them with a chance of 1%.
    assert sum(not result.passed for result in reports) <= 2


def test_the_checks_hold_their_level_and_their_p_values_are_not_idle():
    reports = [report(path) for path in OU.simulate(1500, DT, paths=40, rng=0)]
    assert sum(not result.passed for result in reports) <= 6
    assert kstest([result.findings[0].p_value for result in reports], "uniform").pvalue > 1e-3


def test_every_step_is_scored_by_the_models_distribution_function():
    path = CIR.simulate(40_000, 0.25, rng=0)
    model = sf.fit_diffusion(path, 0.25)
    result = model.check()
    assert np.isfinite(result.scores).sum() == result.count == model.drift.count
    np.testing.assert_allclose(result.times[:40_000], 0.25 * np.arange(40_000))
    by_hand = ndtri(model.transition(0.25).cdf(path[:40], path[1:41]))
    np.testing.assert_allclose(result.scores[:40], by_hand, atol=0.05)


def test_a_long_record_is_read_in_place_and_must_not_change(tmp_path):
    np.save(tmp_path / "x.npy", driven_by(np.random.default_rng(0).normal(size=3_000_000)))
    data = np.load(tmp_path / "x.npy", mmap_mode="r+")
    model = sf.fit_diffusion(data, DT)
    report(data[:1000])  # imports are not the check's memory
    tracemalloc.start()
    result = model.check()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes and result.count == len(data) - 1
    assert min(finding.p_value for finding in result.findings) > 1e-4
    data[1_234_567] += 1
    with pytest.raises(ValueError, match="changed since the fit"):
        model.check()


def test_a_model_without_its_data_says_so():
    with pytest.raises(ValueError, match="does not hold its data"):
        dataclasses.replace(sf.fit_diffusion(record("noise")[:500], DT), steps=None).check()


def test_the_report_is_deterministic_and_ignores_units_and_later_edits():
    path = record("jumps")
    model, other = sf.fit_diffusion(path, DT), report(1e6 + 1e3 * path, 7.0)
    first = model.check()
    path[:] = 0
    assert model.check().findings == first.findings
    np.testing.assert_allclose(other.scores, first.scores, atol=1e-2)


@pytest.mark.parametrize("steps", [10, 12, 25])
def test_the_shortest_records_get_a_report(steps):
    result = report(np.cumsum(np.random.default_rng(3).normal(0.5, 1, steps + 1)))
    assert all(0 <= finding.p_value <= 1 for finding in result.findings)
    assert "only a gross fault" in repr(result)


@pytest.mark.parametrize("kind", ["noise", "factor", "rise", "angles"])
def test_a_bar_leaves_its_band_exactly_where_the_verdict_is_not_ok(kind):
    result = report(record(kind))
    noise, jumps, memory, change, density = (not str(f).startswith("ok") for f in result.findings)
    panels = result.plot().flat
    outside = [any(abs(bar.get_height()) > 1 for c in ax.containers for bar in c) for ax in panels]
    plt.close("all")
    assert outside == [noise or memory, jumps, change, density]


def test_wrong_values_that_leap_as_far_as_the_range_are_not_wrapped_angles():
    path = sf.OrnsteinUhlenbeck().simulate(5000, 0.02, rng=0)
    path[100::500] += np.ptp(path) * np.sign(path[100::500])
    with pytest.warns(UserWarning, match="10 wrong values"):
        assert "angles" not in repr(sf.fit_diffusion(path, 0.02).check())


def test_a_diffusion_that_reaches_zero_passes():
    path = sf.CoxIngersollRoss(sigma=2, mean=1).simulate(10_000, 0.02, rng=0)
    report = sf.fit_diffusion(path, 0.02).check()
    assert report.passed and 4500 < report.count < 10_000
