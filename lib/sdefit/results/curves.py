"""The default fit of a function on the line (chapter 17)."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Source, extent
from ..fit.averaging import root_of
from ..fit.binning import bin_pairs
from ..fit.line import fit_splines
from ..fit.refusals import require_enough
from ..models.landscape import FixedPoint, zeros
from ..projection.curve import DRIFT, REGRESSION, VOLATILITY_FROM_LOG_VARIANCE, FittedFunction
from ..projection.selection import Selection
from .result import FitResult, warn_unless
from .summary import RecordSummary

EVIDENT = 1.645
"""Standard errors: a one-sided test at 5%. One random walk in 25 passes it with both signs."""


@dataclass(frozen=True, eq=False, repr=False)
class AveragedFit(FittedFunction):
    """A default fit: a weighted average of least squares fits, NaN outside `range` (chapter 17).

    It is the cubic spline that takes the values `coefficients` at the `knots`. For a volatility
    the spline estimates log σ². `covariance_root` is made for bands, and errs wide; draws take
    `posterior_root`. `converged` is False, and a warning is given, in the rare case that the
    scoring loop did not converge.
    """

    selection: Selection
    knots: Array
    posterior_root: Array
    converged: bool
    record: RecordSummary | None

    @property
    def dimension(self) -> float:
        """The weighted mean of the candidates' dimensions."""
        return float(self.selection.weight @ self.selection.dimension)

    def _sum(self, x: Array, coefficients: Array) -> Array:
        low, high = self.range
        slack = 1e-9 * (high - low)  # an end of the range stays inside after a change of units
        inside = (x >= low - slack) & (x <= high + slack)
        return scipy.interpolate.CubicSpline(self.knots, coefficients)(np.where(inside, x, np.nan))[()]

    def _scan(self) -> Array:
        return np.linspace(self.knots[:-1], self.knots[1:], 4, axis=1).ravel()

    def _observed(self) -> tuple[str, Array, Array] | None:
        return (self.record.name, *self.record.occupation) if self.record else None

    def __repr__(self) -> str:
        return self.summary if self.record is None else f"{self.summary}\n{self.record}"

    @property
    def summary(self) -> str:
        """The range, and a drift's fixed points or another curve's least and greatest value."""
        name = f" of {self.record.name}" if self.record and self.record.name else ""
        low, high = map(self._written, self.range)
        lines = self._fixed_points() if self.quantity == "drift" else [self._extremes()]
        return (
            f"{self.quantity.capitalize()}{name} on [{low}, {high}], from {self.count:,} pairs"
            f"{'' if self.converged else ' (NOT CONVERGED)'}:\n"
        ) + textwrap.indent("\n".join(lines), "  ")

    def _written(self, state: float) -> str:
        """A state to a thousandth of the range, however far that lies from 0, or to 3 digits."""
        size = abs(state) / (self.range[1] - self.range[0])
        return f"{state:.{3 + int(np.log10(max(10 * size, 1)))}g}"

    def _extremes(self) -> str:
        x = self._scan()
        values = self(x)
        least, most = (f"{value:.3g}" for value in (values.min(), values.max()))
        if least == most:
            return f"about {least} throughout"
        low, high = map(self._written, x[[values.argmin(), values.argmax()]])
        return f"from {least} (at {low}) to {most} (at {high})"

    def _fixed_points(self) -> list[str]:
        states = self._evident_zeros
        lines = [f"{'un' * (not attracts)}stable at {self._written(x)}" for x, attracts in states]
        return lines or [f"no stable state that the data show; {self._extremes()}"]

    @cached_property
    def _evident_zeros(self) -> list[FixedPoint]:
        """One zero between each two stretches where the curve is further from 0 than `EVIDENT`."""
        x, t = self.knots, self.coefficients / np.linalg.norm(self.posterior_root, axis=1)
        every, sure, found = zeros(self, self._scan()), np.flatnonzero(np.abs(t) > EVIDENT), []
        for i, j in pairwise(sure):
            between = [p for p in every if x[i] <= p.state <= x[j] and p.attracts == (t[i] > 0)]
            found += between[len(between) // 2 :][: int(t[i] * t[j] < 0)]
        return found


def default_regression(source: Source) -> AveragedFit:
    """The default estimate of E[Y | X = x] (chapter 17)."""
    cells, knots, _ = bin_pairs(source, observed := extent(pairs.x for pairs in source()))
    require_enough(cells)
    # A response may be exactly flat over a long stretch (all 0, say), which must not rule the fit.
    (fit, _), converged = fit_splines(cells, knots, reach=len(cells.x))
    warn_unless(converged)
    curve = REGRESSION, fit.mean, fit.root, round(cells.count.sum()), observed, fit.selection
    return AveragedFit(*curve, knots, root_of(fit.covariance), converged, None)


def curves_of(fit: FitResult, knots: Array, *values: Array) -> tuple[AveragedFit, ...]:
    """The drift and the volatility, from the values of b and log σ² at the knots."""
    observed, targets = (float(knots[0]), float(knots[-1])), (DRIFT, VOLATILITY_FROM_LOG_VARIANCE)
    own = zip(targets, values, fit.roots, fit.selections, fit.posterior_roots)
    return tuple(
        AveragedFit(f, v, root, fit.count, observed, chosen, knots, draw, fit.converged, fit.record)
        for f, v, root, chosen, draw in own
    )
