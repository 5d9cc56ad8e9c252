"""`fit_parametric`: estimates, standard errors, refusals, the model and the test."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sdefit as sf
from sdefit.data.reading import read_dataset
from sdefit.parametric.formula import Formula
from sdefit.parametric.steps import Transitions

OU, CIR = sf.OrnsteinUhlenbeck, sf.CoxIngersollRoss
LINEAR = {"drift": lambda x, a, b: a + b * x, "volatility": lambda x, s: s}
START = {"a": 0, "b": -0.1, "s": 3}
AS_IS = {"noise": 0, "jumps": False, "outliers": False}


@pytest.fixture(scope="module")
def path():
    return OU(2, 0.5, 1).simulate(3000, 0.1, rng=0)


@pytest.fixture(scope="module")
def fit(path):
    return sf.fit_parametric(path, 0.1, family=OU)


def autoregression(path):
    slope, intercept = np.polyfit(path[:-1], path[1:], 1)
    return slope, intercept, np.var(path[1:] - slope * path[:-1])


def test_ou_is_the_least_squares_autoregression(path, fit):
    slope, intercept, variance = autoregression(path)
    theta = -np.log(slope) / 0.1
    sigma = np.sqrt(2 * theta * variance / (1 - slope**2))
    expected = {"theta": theta, "sigma": sigma, "mean": intercept / (1 - slope)}
    assert fit.parameters == pytest.approx(expected, rel=1e-4)
    assert fit.log_likelihood == pytest.approx(-1500 * np.log(2 * np.pi * np.e * variance))
    assert fit.aic == pytest.approx(6 - 2 * fit.log_likelihood)
    assert fit.bic - fit.aic == pytest.approx(3 * np.log(3000) - 6)
    fisher = np.sqrt((slope**-2 - 1) / 3000) / 0.1
    assert fit.standard_errors["theta"] == pytest.approx(fisher, rel=0.25)
    low, high = fit.intervals()["theta"]
    assert f"{low:.3g} to {high:.3g}" in repr(fit)


def test_eulers_contrast_is_least_squares_with_its_cluster_covariance():
    paths = OU().simulate(60, 0.1, paths=12, rng=0)
    fit = sf.fit_parametric(paths, 0.1, **LINEAR, start=START, method="euler")
    x, y = sf.increments(paths, 0.1)
    design = np.c_[np.ones(len(x)), x]
    line = np.linalg.lstsq(design, y, rcond=None)[0]
    sums = (design * (y - design @ line)[:, None]).reshape(12, 60, 2).sum(axis=1)
    moves = sums @ np.linalg.inv(design.T @ design)
    assert [fit.parameters["a"], fit.parameters["b"]] == pytest.approx(line, abs=1e-4)
    assert fit.covariance[:2, :2] == pytest.approx(moves.T @ moves * 12 / 11, rel=0.01)
    assert "12 whole paths" in repr(fit)


@pytest.mark.parametrize(("mean", "dt"), [(1.5, 0.01), (1.5, 1), (0.25, 0.3)])
def test_plain_functions_give_the_exact_estimates(mean, dt):
    path = CIR(mean=mean).simulate(1000, dt, rng=1)
    known = sf.fit_parametric(path, dt, family=CIR, **AS_IS)
    own = sf.fit_parametric(
        path,
        dt,
        drift=lambda x, theta, mean: theta * (mean - x),
        volatility=lambda x, sigma, power=0.5: sigma * x**power,
        start={"theta": 3, "sigma": 0.3, "mean": 1},
        **AS_IS,
    )
    for name, value in known.parameters.items():
        assert abs(own.parameters[name] - value) < 0.05 * known.standard_errors[name]
    assert own.aic == pytest.approx(known.aic, abs=0.2)
    assert own.model.support == (0, np.inf)
    states = [mean, 2 * mean]
    expected = known.model.formula.stationary_density(states)
    assert own.model.stationary_density(states) == pytest.approx(expected, rel=0.01)


def test_the_fit_follows_units_and_origin(path, fit):
    moved = sf.fit_parametric(1e4 * path + 1e7, 1e-4, **LINEAR, start=START)
    assert moved.parameters["b"] == pytest.approx(-1e3 * fit.parameters["theta"], rel=2e-3)
    assert moved.standard_errors["b"] == pytest.approx(1e3 * fit.standard_errors["theta"], rel=0.05)
    assert moved.log_likelihood == pytest.approx(fit.log_likelihood - 3000 * np.log(1e4), abs=0.2)
    assert moved.test().p_drift == pytest.approx(fit.test().p_drift, abs=0.02)


def test_a_far_start_and_a_support_that_moves():
    path = CIR().simulate(2000, 0.05, rng=0)
    formula = {"drift": lambda x, k, m: k * (m - x), "volatility": lambda x, s, g: s * x**g}
    far = sf.fit_parametric(path / 100, 0.05, **formula, start=dict.fromkeys("kmsg", 1))
    known = sf.fit_parametric(path / 100, 0.05, family=sf.CKLS)
    assert far.parameters["g"] == pytest.approx(known.parameters["gamma"], abs=1e-3)
    formula["volatility"] = lambda x, s, c: s * np.sqrt(x - c)
    shifted = sf.fit_parametric(path + 5, 0.05, **formula, start={"k": 1, "m": 5, "s": 1, "c": 0})
    assert shifted.model.support[0] == pytest.approx(shifted.parameters["c"])
    assert abs(shifted.parameters["c"] - 5) < 3 * shifted.standard_errors["c"] < 0.3


def test_the_regression_for_sigma_leaves_the_drift_where_it_is():
    path, start = CIR(sigma=0.02).simulate(1000, 0.004, rng=1), dict.fromkeys("kmsg", 1)
    functions = lambda x, k, m: k * (m - x), lambda x, s, g: s * x**g
    steps, formula = (
        Transitions.of(read_dataset(path, 0.004)),
        Formula.of_functions(functions, start),
    )
    slope, intercept = np.polyfit(*sf.increments(path, 0.004), 1)
    found = formula.least_squares(np.ones(4), steps)
    assert found[:2] == pytest.approx([-slope, -intercept / slope], rel=1e-3)


def test_a_long_table_with_uneven_times_and_a_gap(path):
    kept = np.sort(np.random.default_rng(0).choice(3001, 1000, replace=False))
    table = pd.DataFrame({"t": 0.1 * kept, "x": path[kept], "who": kept // 1600})
    table.loc[100, "x"] = np.nan
    fit = sf.fit_parametric(table, state="x", time="t", path="who", family=OU)
    density, x, dt = fit.model.formula.transition_density, table.x, table.groupby("who").t.diff()
    terms = [np.log(density(x[i - 1], x[i], dt[i])) for i in dt.dropna().index]
    assert (fit.count, fit.log_likelihood) == (996, pytest.approx(np.nansum(terms)))
    assert fit.test().p_value > 0.01


def test_wrong_values_and_jumps_are_left_out_by_name(path, fit):
    spoilt = path.copy()
    spoilt[[500, 900]] = -9999, 4
    with pytest.warns(UserWarning, match="2 wrong values set aside, at 500, 900") as caught:
        found = sf.fit_parametric(spoilt, 0.1, family=OU)
    assert caught[0].filename == __file__
    assert found.parameters == pytest.approx(fit.parameters, rel=0.01)
    spoilt = path + 2 * np.r_[np.zeros(1000), np.exp(-0.2 * np.arange(2001))]
    with pytest.warns(UserWarning, match="1 jump left out"):
        assert sf.fit_parametric(spoilt, 0.1, family=OU).count == 2999


def test_noise_is_refused_unless_the_values_are_called_exact():
    rng = np.random.default_rng(0)
    noisy = OU().simulate(3000, 0.02, rng=rng) + rng.normal(0, 0.1, 3001)
    with pytest.raises(ValueError, match="has measurement noise.*noise=0"):
        sf.fit_parametric(noisy, 0.02, family=OU)
    assert sf.fit_parametric(noisy, 0.02, family=OU, noise=0).parameters["sigma"] > 1.3


def test_steps_too_long_for_the_default_are_fitted_with_a_warning():
    path = OU().simulate(5000, 2.3, rng=0)
    with pytest.warns(UserWarning, match="No search was made.*nearly independent"):
        fit = sf.fit_parametric(path, 2.3, family=OU)
    assert fit.parameters["theta"] == pytest.approx(1, abs=0.2)
    with pytest.raises(ValueError, match="needs the nonparametric fit"):
        fit.model.check()


def test_parameters_that_the_data_do_not_identify_are_named(path, fit):
    formula = LINEAR | {"volatility": lambda x, s, k: s * k}
    with pytest.warns(UserWarning, match="do not identify s and k"):
        found = sf.fit_parametric(path, 0.1, **formula, start=START | {"k": 1})
    assert found.standard_errors["s"] == found.standard_errors["k"] == np.inf
    assert found.standard_errors["b"] == pytest.approx(fit.standard_errors["theta"], rel=0.02)
    assert found.aic == pytest.approx(fit.aic, abs=0.2)
    assert repr(found).count("not identified") == 2


def test_a_record_that_does_not_revert_is_named():
    growing = np.exp(np.linspace(0, 3, 300)) + np.random.default_rng(0).normal(0, 0.1, 300).cumsum()
    with pytest.warns(UserWarning, match="did not converge"):
        fit = sf.fit_parametric(growing, 1, family=OU, **AS_IS)
    assert "NOT CONVERGED" in repr(fit)
    with pytest.raises(ValueError, match="cannot be tested"):
        fit.test()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "Give either family"),
        ({"family": OU, "drift": np.sin}, "Give either family"),
        ({"family": OU()}, "must be the class"),
        ({"family": OU, "method": "ozaki"}, "method must be"),
        ({"family": OU, "noise": 0.1}, "noise must be 0"),
        ({"family": OU, "start": {"kappa": 1}}, r"start names \['kappa'\]"),
        ({"family": CIR}, "only positive values"),
        (LINEAR | {"start": {"a": 0, "s": 1}}, r"lacks \['b'\]"),
        (LINEAR | {"start": START | {"s": -1}}, "not positive at the value"),
    ],
)
def test_refusals_name_their_cause(path, keywords, message):
    with pytest.raises(ValueError, match=message):
        sf.fit_parametric(path[:300] - 1, 0.1, **keywords)


def test_the_model_simulates_forecasts_checks_and_pickles(fit):
    known = OU(**fit.parameters)
    model = pickle.loads(pickle.dumps(fit)).model
    assert np.array_equal(model.simulate(5, 0.1, rng=0), known.simulate(5, 0.1, rng=0))
    expected = known.transition(0.5).quantile(1.2, [0.1, 0.9])
    assert model.forecast(0.5).quantile(1.2, [0.1, 0.9]) == pytest.approx(expected, abs=0.01)
    assert min(finding.p_value for finding in model.check().findings) > 1e-3


def test_the_plot_draws_the_formula_over_the_axes_given(path, fit):
    axes = sf.fit_diffusion(path, 0.1).plot(Figure().subplots(1, 2), label="free", color="red")
    left, _ = fit.plot(axes, label="OU")
    lines = {line.get_label(): line for line in left.lines}
    assert lines["free"].get_color() == "red"
    assert lines["OU"].get_ydata() == pytest.approx(fit.model.drift(lines["OU"].get_xdata()))


def test_the_test_blames_the_function_that_is_wrong():
    well = sf.double_well().simulate(5000, 0.1, rng=0)
    wrong_b = sf.fit_parametric(well, 0.1, family=OU, **AS_IS)
    wrong_sigma = sf.fit_parametric(CIR().simulate(5000, 0.1, rng=0), 0.1, family=OU, **AS_IS)
    first, second = wrong_b.test(), wrong_sigma.test()
    assert max(first.p_drift, second.p_volatility) < 1e-5
    assert min(first.p_volatility, second.p_drift) > 0.01
    assert first.p_value == 2 * first.p_drift
    assert "is rejected" in repr(first)
    assert not wrong_sigma.model.check().passed


def test_eulers_bias_is_not_held_against_the_formula():
    path = CIR().simulate(2000, 0.5, rng=0)
    fits = (sf.fit_parametric(path, 0.5, family=CIR, method=m) for m in ("euler", "likelihood"))
    first, second = (fit.test() for fit in fits)
    assert first.p_volatility == pytest.approx(second.p_volatility, abs=0.01)


def test_paths_of_unequal_sigma_do_not_pass_for_a_sigma_that_varies():
    rng = np.random.default_rng(0)
    paths = [OU(sigma=s).simulate(300, 0.1, rng=rng) for s in np.geomspace(0.7, 1.4, 40)]
    found = sf.fit_parametric(paths, 0.1, family=OU, **AS_IS).test()
    assert "σ of its own" in found.clusters
    assert found.p_volatility > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("dt", [0.1, 1])
def test_intervals_cover_and_the_test_keeps_its_level(dt):
    hits, p_values = [], []
    for path in CIR().simulate(2000, dt, paths=400, rng=7):
        fit = sf.fit_parametric(path, dt, family=CIR, **AS_IS)
        hits.append([a < v < b for (a, b), v in zip(fit.intervals().values(), (1, 1, 1.5))])
        p_values.append(fit.test().p_value)
    assert np.mean(hits, axis=0) == pytest.approx(0.95, abs=0.035)
    assert np.mean(np.less(p_values, 0.05)) == pytest.approx(0.05, abs=0.035)
