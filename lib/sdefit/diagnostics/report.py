"""What the checks found, to print or to plot (chapter 12)."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Dataset
from ..models.model import Model
from ..models.system import SystemModel
from .advice import Fault
from .residuals import FittedSteps

LEVEL = 0.0125
"""A check fails below this p-value, so that the five together fail about one diffusion in 20."""

NOT_TESTED = "not tested: it takes paths of three values or more"


class Measure(NamedTuple):
    """Statistics that show a `fault` if one is too large, on one of their `sides` or on both."""

    name: str
    values: Array
    sides: int
    fault: Fault

    def of(self, coordinate: str) -> "Measure":
        evidence = f"in {coordinate}, {self.fault.evidence}"
        return self._replace(fault=self.fault._replace(evidence=evidence))

    def p_value(self, among: int) -> float:
        """Bonferroni's bound, for one of so many measures."""
        return min(float(scipy.special.ndtr(-self.largest)) * among * self.sides * len(self.values), 1.0)

    def limit(self, among: int) -> float:
        """The size of a value at which the p-value is `LEVEL`."""
        return -float(scipy.special.ndtri(LEVEL / (among * self.sides * len(self.values))))

    @property
    def largest(self) -> float:
        return np.max(np.abs(self.values) if self.sides == 2 else self.values)


class Finding(NamedTuple):
    """The outcome of one check: its `evidence` in words, and whether it `found` its fault.

    A fault that another finding explains is not counted again, however small its `p_value`. The
    `effect` on the estimates and the `advice` belong to the most extreme of its statistics.
    """

    name: str
    p_value: float
    evidence: str
    explained: bool = False
    effect: str = ""
    advice: str = ""

    @property
    def found(self) -> bool:
        return bool(self.p_value < LEVEL) and not self.explained

    def __str__(self) -> str:
        lines = [f"ok     {self.name}"]
        if self.found:
            # Code is never broken across lines, so that it can be copied.
            advice = re.sub("`.*?`", lambda code: code[0].replace(" ", "\0"), self.advice)
            lines = [f"FOUND  {self.name}: {self.evidence}."]
            lines += [f"       Effect: {self.effect}.", f"       Try: {advice}."]
        elif self.evidence == NOT_TESTED:
            lines = [f"-      {self.name}: {NOT_TESTED}"]
        elif self.p_value < LEVEL:
            lines = [f"-      {self.name}: also fails, probably because of what was found"]
        wrapper = textwrap.TextWrapper(
            76, subsequent_indent=9 * " ", break_long_words=False, break_on_hyphens=False
        )
        return "\n".join(map(wrapper.fill, lines)).replace("\0", " ")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What the checks of a fitted diffusion found. Print it, or plot it (chapter 12).

    Attributes
    ----------
    model, data
        The model that was checked, and the paths that it was checked on. Their `values` are those
        of the first coordinate, a path at a time, with `dt` or `times`.
    findings
        One `Finding` for each of the five checks.
    stride
        The number of the data's steps in one residual: the fit's own stride.
    horizon
        The longer of the two times at which the law of the increments was checked.
    count, measures
        The number of steps, and the statistics of each check by its name.
    """

    model: Model | SystemModel
    data: Dataset
    findings: tuple[Finding, ...]
    stride: int
    horizon: float
    count: int
    measures: dict[str, list[Measure]]
    _steps: FittedSteps

    @cached_property
    def scores(self) -> Array:
        """Each step's normal residual or NaN, path after path; a column for each coordinate."""
        table = np.full((self.data.size, self.data.dimension), np.nan)
        for steps, residuals in self._steps:
            table[steps.rows[steps.own]] = residuals.T[steps.own]
        table.flags.writeable = False
        return table.squeeze()

    @property
    def times(self) -> Array:
        """The time of each score since its path began."""
        return self.data.age(np.arange(self.data.size))

    @property
    def found(self) -> tuple[str, ...]:
        """The names of the faults found."""
        return tuple(finding.name for finding in self.findings if finding.found)

    @property
    def passed(self) -> bool:
        """Whether no fault was found. At most about one true diffusion in 20 fails by chance."""
        return not self.found

    def plot(self) -> np.ndarray:
        """Draw the statistics of each check, and the band that they must stay in to pass."""
        from ..plots.diffusions import plot_report

        bars = {
            check: [(m.name, m.values / m.limit(len(own)), m.sides) for m in own]
            for check, own in self.measures.items()
        }
        return plot_report(bars, self.found, [f.name for f in self.findings if f.p_value < LEVEL])

    def __repr__(self) -> str:
        verdict = "passed" if self.passed else "FAILED"
        lines = [f"The model {verdict} its checks on {self.count:,} steps."]
        if self.stride > 1:
            lines.append(f"Each of these steps spans {self.stride} of the data's.")
        if self.count < 500 * self.stride:
            lines.append("So few steps can show only a gross fault.")
        return "\n".join([*lines, *map(str, self.findings)])
