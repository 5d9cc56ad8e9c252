"""The five checks: which statistic shows which fault, and the report on them (chapter 12)."""

import re
import textwrap
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Dataset
from ..fit.options import FitOptions
from ..models.model import Model
from ..models.system import SystemModel
from . import statistics
from .advice import CHANGING_REVERSION, COMMON_MOTION, ONE_CROSSING, Fault, Faults
from .residuals import FittedSteps
from .statistics import RECENT, Sums
from .values import fewest_crossings, final_levels, wrapping_period

LEVEL = 0.0125
"""A check fails below this p-value, so that the five together fail about one diffusion in 20."""

NOT_TESTED = "not tested: it takes paths of three values or more"


class Measure(NamedTuple):
    """Statistics that show a `fault` if one is too large, on one of their `sides` or on both."""

    name: str
    values: Array
    sides: int
    fault: Fault

    def p_value(self, among: int) -> float:
        """Bonferroni's bound, for one of so many measures."""
        chance = float(scipy.special.ndtr(-self.largest))
        return min(chance * among * self.sides * len(self.values), 1.0)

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


def check(model: Model | SystemModel, steps: FittedSteps) -> Report:
    """The report on a fitted `model`: the same tests on each coordinate, given the past of all."""
    estimate, data, every = steps.estimate, steps.estimate.data, _sums(steps)
    # Memory and clustering would hide a season or a lasting change, so those are sought without.
    plain = _sums(replace(steps, estimate=estimate.markov), 24) if estimate.markov else every
    tests: dict[str, list[Measure]] = {}
    for sums, markov, name in zip(every, plain, estimate.model.space.names or [""]):
        for title, measures in _tests(sums, markov, steps.options).items():
            for measure in measures:
                evidence = f"in {name}, " * (len(every) > 1) + measure.fault.evidence
                fault = measure.fault._replace(evidence=evidence)
                tests.setdefault(title, []).append(measure._replace(fault=fault))
    horizon, findings = RECENT * estimate.model.usual_step, _findings(tests)
    if not sums.lags[0, 0]:
        findings |= {n: Finding(n, 1.0, NOT_TESTED) for n in ("measurement noise", "memory")}
    in_order = tuple(findings[name] for name in tests)
    return Report(model, data, in_order, data.stride, horizon, sums.count, tests, steps)


def _sums(steps: FittedSteps, blocks: int = 100) -> list[Sums]:
    every = [Sums(steps.estimate, k, blocks) for k in range(steps.estimate.data.dimension)]
    for used, residuals in steps:
        for sums, own in zip(every, residuals):
            sums.add(used, own)
    return every


def _tests(sums: Sums, markov: Sums, options: FitOptions) -> dict[str, list[Measure]]:
    """The measures of each test, with the fault that each would show."""
    fault, at = Faults(sums, options), statistics.cuts(markov)[1:]
    first, later, sizes = np.split(statistics.autocorrelations(sums), [1, -1])
    (sigma, b, trend), (peak, period) = statistics.changes(markov), statistics.season(markov)
    paths = statistics.differences(sums if sums.data.lags else markov)
    short, long = statistics.density(sums)
    tests = {
        "measurement noise": [Measure("lag 1,\nnegative", -first, 1, fault.noise())],
        "jumps": [
            Measure("steps beyond\n3, 4, 5 s.d.", statistics.tails(sums), 1, fault.tails()),
            Measure("clusters", statistics.jump_clustering(sums.data), 1, fault.jump_clustering()),
        ],
        "memory": [
            Measure("lag 1,\npositive", first, 1, fault.positive_lag()),
            Measure("lags\n2 to 20", later, 2, fault.longer_lags()),
            Measure("clusters", sizes, 1, fault.volatility_clustering()),
        ],
        "change over time": [
            Measure("σ, by\ntime", sigma, 2, fault.change("volatility", at[abs(sigma).argmax()])),
            Measure("b, by\ntime", b, 2, fault.change("drift", at[abs(b).argmax()])),
            Measure("trend", trend, 2, fault.trend()),
            Measure("slope", statistics.reversion(markov), 2, CHANGING_REVERSION),
            Measure("season", peak, 1, fault.season(period)),
            Measure("paths", paths, 1, fault.paths_differ(("drift", "volatility")[paths.argmax()])),
            Measure("common", statistics.common_motion(markov), 1, COMMON_MOTION),
        ],
        "transition density": [
            Measure("one step", short, 2, fault.density()),
            Measure(f"{RECENT} steps", long, 2, fault.density()),
        ],
    }
    certain, on_line = np.array([np.inf]), not sums.data.periods[0]
    may_end = fault.paths > 1 and not options.absorbed_at
    if on_line and (turn := wrapping_period(sums)) is not None:
        tests["jumps"].append(Measure("wraps", certain, 1, fault.wrapped(turn)))
    elif on_line and may_end and (levels := final_levels(sums)):
        tests["transition density"].append(Measure("ends", certain, 1, fault.absorbed(levels)))
    elif fewest_crossings(markov.estimate) == 1:
        tests["change over time"].append(Measure("crossings", certain, 1, ONE_CROSSING))
    return tests


def _findings(tests: dict[str, list[Measure]]) -> dict[str, Finding]:
    """One fault disturbs several tests, so it may explain weaker ones, and always the density."""
    worst = {
        name: max(own, key=lambda m: (m.largest > m.limit(len(own)), m.largest))
        for name, own in tests.items()
    }
    strength = {name: measure.largest for name, measure in worst.items()}
    if np.isfinite(strength["transition density"]):
        strength["transition density"] = -np.inf
    findings, explained = {}, set[str]()
    for name in sorted(tests, key=lambda name: -strength[name]):
        evidence, effect, advice, explains = worst[name].fault
        p_value = min(measure.p_value(len(tests[name])) for measure in tests[name])
        findings[name] = Finding(name, p_value, evidence, name in explained, effect, advice)
        if findings[name].found:
            explained.update(explains, ["transition density"])
    return findings
