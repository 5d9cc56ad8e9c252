"""The public fit of a formula (chapter 16)."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..arguments import FEWEST_PAIRS, counted, one_of, outside
from ..data.dataset import Dataset
from ..data.reading import read_dataset
from ..diagnostics.residuals import FittedSteps, owned
from ..fit.options import FitOptions
from ..fit.outliers import set_aside
from ..fit.pipeline import estimate
from ..progress import progress
from ..results.result import RecordSummary
from .densities import METHODS
from .formula import Family, Formula, curves
from .newton import maximise
from .result import ParametricFit
from .steps import Transitions


@progress("fit_parametric")
def fit_parametric(
    data: Any,
    dt: float | None = None,
    *,
    family: Family | None = None,
    drift: Callable[..., Any] | None = None,
    volatility: Callable[..., Any] | None = None,
    start: Mapping[str, float] | None = None,
    method: Literal["likelihood", "euler", "kessler"] = "likelihood",
    times: Any = None,
    state: Any = None,
    path: Any = None,
    time: Any = None,
    noise: Literal[0] | None = None,
    jumps: bool | None = None,
    outliers: bool = True,
) -> ParametricFit:
    """Estimate the parameters of a formula for b and σ, on the line (chapter 16).

    It maximises the sum of the log densities of the steps, (16.1). Wrong values and jumps are
    found as by `fit_diffusion`, whatever the formula, and left out with a warning. It also warns of
    a parameter that the data do not identify, and of a search that does not converge.

    Parameters
    ----------
    data, dt, times, state, path, time
        As for `fit_drift`.
    family
        The class `OrnsteinUhlenbeck`, `CoxIngersollRoss` or `CKLS`.
    drift, volatility
        In place of `family`: functions of an array of states and then of named parameters, which
        they may share. σ must be positive at the data. Paths reflect where it ceases to be.
    start
        A first guess for each parameter, by name. A family needs none.
    method
        "likelihood" is accurate at any step: it takes the exact density, or computes it from the
        generator. "euler" and "kessler" take normal steps, with moments of order Δ and Δ².
    noise
        A formula has no term for measurement noise, rounding or averaging, so a record that plainly
        has them is refused. 0 takes the values as exact.
    jumps, outliers
        As for `fit_diffusion`.
    """
    one_of("method", method, METHODS)
    if [drift is None, volatility is None] != [family is not None] * 2:
        raise ValueError("Give either family, such as sf.CKLS, or drift, volatility and start.")
    if noise not in (None, 0):
        raise ValueError(f"noise must be 0 or left out, not {noise!r}. Or use fit_diffusion.")
    inputs: dict[str, Any] = {"times": times, "state": state, "path": path, "time": time}
    if not (dataset := read_dataset(data, dt, **inputs)).is_line:
        raise ValueError("fit_parametric takes one coordinate. For several, use fit_diffusion.")
    options = FitOptions(noise, noise, jumps, outliers, stride=1, memory=0, clustering=False)
    default, remarks = _screened(owned(dataset), options)
    if isinstance(default, str):
        dataset = read_dataset(data, dt, **inputs, refuse_sentinels=True)
    else:  # a formula can use steps of any length
        dataset = replace(default.estimate.data, longest=np.inf)
    if len((steps := Transitions.of(dataset)).x) < FEWEST_PAIRS or not np.ptp(steps.x):
        raise ValueError(f"Too little data: a fit needs {FEWEST_PAIRS} steps, from several values.")
    steps = steps.where(np.argsort(steps.x + steps.y))  # grids are read much faster in order
    if family is None:
        formula = Formula.of_functions((drift, volatility), start or {})
    else:
        formula = Formula.of_family(family, start or {}, steps)

    with np.errstate(all="ignore"):
        theta, values = np.array(list(formula.start.values())), np.r_[steps.x, steps.y]
        if len(bad := values[~np.isfinite(curves(formula(theta), values).sum(axis=0))]):
            raise ValueError(
                f"With start={formula.start}, the drift is not finite or the volatility is not "
                f"positive at the value {bad[0]:g}. Change the start, or make such values NaN."
            )
        for near in [theta] if family else [formula.least_squares(theta, steps), theta]:
            if (found := maximise(METHODS[method], formula, steps, near)).converged:
                break
        if method == "kessler" and np.isnan(found.log_likelihood):
            raise ValueError("Kessler's variance is negative at such long steps. Leave out method.")
        if vague := [name for name, own in zip(formula.start, found.is_identified) if not own]:
            remarks.append(
                f"The data do not identify {' and '.join(vague)}: other values give the same b and "
                "σ. Fix a parameter, or remove one."
            )
        if not found.converged:
            remarks.append(
                "The fit did not converge, so its figures mean little. Try another start. If a "
                "parameter runs to a limit, as theta does to 0 on a record that does not revert, "
                "the formula does not suit the data."
            )
        for remark in remarks:
            warnings.warn(remark, stacklevel=outside())
        remarks.insert(0, f"Read as {dataset.reading}.")
        return ParametricFit(formula, method, found, steps, default, remarks)


def _screened(data: Dataset, options: FitOptions) -> tuple[FittedSteps | str, list[str]]:
    """The default fit that allows for no errors, or why there is none; and remarks for the user."""
    try:
        found, remarks = estimate(data, options), []
    except ValueError as error:  # a formula may do with data that are too few or too coarse for it
        return str(error), [f"No search was made for noise, jumps or wrong values. {error}"]
    record = RecordSummary.of(found, (), np.ones(1))
    if found.observation.has_errors and options.noise is None:
        kinds = zip(("measurement noise", "rounding", "averaging"), found.observation)
        kind = " and ".join(name for name, size in kinds if size.any())
        found = estimate(data, options := replace(options, noise=0, exposure=0))
        # One clean record in a hundred shows a little by chance, and must not be refused.
        if abs(found.residuals.statistic[0]) > 4:
            raise ValueError(
                f"The record has {kind}, which would bias a formula. Use fit_diffusion; or keep "
                "only every few values; or pass noise=0 to take the values as exact."
            )
        remarks.append(f"The record may have {kind}, which this fit ignores.")
    if record.outliers:
        advice = "If they are true values, pass outliers=False."
        remarks.append(f"{set_aside(record.outliers)}. {advice}")
    if record.missing[0]:
        remarks.append(f"{counted(record.missing[0], 'value')} held, interpolated or clipped.")
    if jumps := len(record.jumps.sizes):
        remarks.append(f"{counted(jumps, 'jump')} left out. To count every step, pass jumps=False.")
    return FittedSteps.kept(found, options), remarks
