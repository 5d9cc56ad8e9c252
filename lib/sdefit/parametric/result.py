"""A fitted formula: its parameters, its model, its test and its picture (chapter 16)."""

import textwrap
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import Array, probability
from ..diagnostics.report import Report
from ..diagnostics.residuals import FittedSteps
from ..models.generator import Dynamics
from ..models.known import Diffusion
from ..models.model import Model
from ..progress import progress
from ..projection.law import TransitionDensity
from ..results.fitted import FittedDiffusion, fitted
from ..results.result import FitResult
from .densities import exact
from .formula import Formula, curves, supported
from .newton import Maximum, maximise
from .specification import SpecificationTest, specification_test
from .steps import Transitions

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ParametricFit:
    """The parameters of a formula, and how sure they are. Print it for a table (chapter 16).

    Attributes
    ----------
    parameters, standard_errors
        By name. The error of a parameter that the data do not identify is infinite.
    covariance
        The sandwich H⁻¹·J·H⁻¹, in the order of `parameters`. H is the Hessian matrix of the
        log-likelihood, and J the covariance of its gradient. That is taken from whole paths if
        there are ten or more, and else from √n blocks of time, at least 50.
    log_likelihood, aic, bic
        The sum of the log densities of the steps, each given its start, with all constants. AIC
        and BIC are minus twice that, plus 2 or log n for each identified parameter.
    count, method, converged
        The number n of steps, the method, and whether a maximum was found.
    model
        The `FittedFormula`, which simulates, forecasts and checks itself.
    """

    def __init__(
        self,
        formula: Formula,
        method: str,
        found: Maximum,
        steps: Transitions,
        default: FittedSteps | str,
        remarks: list[str],
    ) -> None:
        self._formula, self._found, self._steps, self._remarks = formula, found, steps, remarks
        self._default, self._clusters = default, steps.clusters()
        self.method, self.converged, self.count = method, found.converged, len(steps.x)
        sums, clusters = self._clusters.sums(found.influence), self._clusters.number
        self.covariance: Array = sums.T @ sums * clusters / max(clusters - 1, 1e-9)
        errors = np.where(found.is_identified, np.sqrt(self.covariance.diagonal()), np.inf)
        self.parameters: dict[str, float] = dict(zip(formula.start, found.theta.tolist()))
        self.standard_errors: dict[str, float] = dict(zip(formula.start, errors.tolist()))
        self.log_likelihood = found.log_likelihood
        self.aic = 2 * found.rank - 2 * found.log_likelihood
        self.bic = float(np.log(self.count)) * found.rank - 2 * found.log_likelihood
        self.model = FittedFormula(supported(formula(found.theta), steps), self)

    def intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Each estimate, less and plus its standard error times a quantile of Student's law."""
        below = (1 + probability("level", level)) / 2
        t = float(scipy.special.stdtrit(self._clusters.number - 1, below))
        errors = self.standard_errors
        return {n: (v - t * errors[n], v + t * errors[n]) for n, v in self.parameters.items()}

    @progress("test")
    @np.errstate(all="ignore")
    def test(self) -> SpecificationTest:
        """Test the formula against a nonparametric fit, for the drift and for the volatility.

        That fit adds to b, and to log σ², four polynomials in the rank of x that the formula cannot
        imitate. Their scores are summed over the paths or the blocks of `covariance`. Paths that
        plainly differ in the size of σ may each keep their own. The moments of a step are accurate
        at any Δ, and the bias of another `method` is not held against the formula.
        """
        found = self._found
        if self.method != "likelihood":
            found = maximise(exact, self._formula, self._steps, found.theta)
        if not found.converged:
            raise ValueError("A fit that did not converge cannot be tested. Try another start.")
        free = self.model if isinstance(self._default, str) else self._as_splines(False).extended
        return specification_test(self._formula, found.theta, self._steps, free)

    def plot(
        self, axes: Any = None, *, label: str = "formula", color: str | None = None
    ) -> "tuple[Axes, Axes]":
        """Draw b and σ over the nonparametric fit and its band, or over the two `axes` given."""
        from ..plots import OTHER

        axes = self._as_splines(False).plot(label="nonparametric") if axes is None else axes
        x = np.linspace(self._steps.x.min(), self._steps.x.max(), 401)
        for ax, function in zip(axes, (self.model.drift, self.model.volatility)):
            ax.plot(x, function(x), "--", color=color or OTHER, label=label)
            ax.legend(fontsize="small")
        return axes[0], axes[1]

    def _as_splines(self, of_formula: bool) -> FittedDiffusion:
        """The default fit of the same steps; or that with the formula's values at its knots."""
        if isinstance(self._default, str):
            raise ValueError(f"This needs the nonparametric fit, which failed. {self._default}")
        found, theta = self._default.estimate, self._found.theta
        if of_formula:
            knots = found.model.margins[0].knots
            tangents = self._formula.tangents(theta, knots)
            own = zip(found.fit.posteriors, curves(self.model, knots), tangents)
            fits = [p._replace(mean=f, covariance=t @ self.covariance @ t.T) for p, f, t in own]
            found = replace(found, fit=found.fit._replace(posteriors=fits))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the fit gave them
            model = fitted(FitResult.of(found, ()), replace(self._default, estimate=found))
        assert isinstance(model, FittedDiffusion)
        return model

    def __repr__(self) -> str:
        how = f"{self.method.title()}'s contrast" if self.method != "likelihood" else "likelihood"
        width, state = max(map(len, self.parameters)) + 2, " (NOT CONVERGED)" * (not self.converged)
        lines = [f"{self._formula.title}, by {how}, from {self.count:,} steps{state}:"]
        lines.append(f"{'':{width}}{'estimate':>12}{'std. error':>12}   95% interval")
        for name, (low, high) in self.intervals().items():
            value, error = self.parameters[name], self.standard_errors[name]
            # As many digits as the error leaves meaningful, however far the value lies from 0.
            digits = 2 + int(np.log10(np.clip(np.nan_to_num(abs(value) / (error or 1)), 10, 1e9)))
            ends = "not identified" if error == np.inf else f"{low:.{digits}g} to {high:.{digits}g}"
            lines.append(f"{name:>{width}}{value:#12.{digits}g}{error:12.2g}   {ends}")
        figures = self.log_likelihood, self.aic, self.bic
        lines.append("Log-likelihood {:.1f}, AIC {:.1f}, BIC {:.1f}.".format(*figures))
        remarks = f"Standard errors by the sandwich formula, from {self._clusters}.", *self._remarks
        return "\n".join([*lines, *(textwrap.fill(r, 76, subsequent_indent="  ") for r in remarks)])


class FittedFormula(Model):
    """A formula with its fitted parameters: a `Model` that also forecasts and checks itself.

    Attributes
    ----------
    formula
        The plain model, such as a `CoxIngersollRoss`. It gives b, σ, the paths and the densities.
    """

    def __init__(self, formula: Model, fit: ParametricFit) -> None:
        self.formula, self._fit, self.support = formula, fit, formula.support
        if not isinstance(formula, Diffusion):  # a family knows its laws best
            for name in ("transition", "stationary_density", "_draw_stationary"):
                setattr(self, name, getattr(formula, name))

    @property
    def _dynamics(self) -> Dynamics:
        middle = np.quantile(self._fit._steps.x, [0.25, 0.5, 0.75])
        return Dynamics(self.drift, self.volatility, self.support, landmarks=middle)

    def drift(self, x: ArrayLike) -> Array:
        return self.formula.drift(x)

    def volatility(self, x: ArrayLike) -> Array:
        return self.formula.volatility(x)

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        self.formula._run(states, dt, rng)

    def forecast(self, t: float) -> TransitionDensity:
        """`transition(t)` with the uncertainty of the parameters, and any jumps that were found.

        Beyond the observed range it follows the rule of `FittedDiffusion`, and not the formula.
        """
        return self._fit._as_splines(True).forecast(t)

    def check(self) -> Report:
        """The tests of `FittedDiffusion.check`, on the residuals of the formula."""
        return self._fit._as_splines(True).check()

    def __repr__(self) -> str:
        values = (f"{name} = {value:.4g}" for name, value in self._fit.parameters.items())
        return f"<fitted formula: {', '.join(values)}>"
