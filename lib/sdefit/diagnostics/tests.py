"""The five diagnostic tests: which statistic shows which fault (chapter 12)."""

from dataclasses import replace

import numpy as np

from ..fit.options import FitOptions
from ..models.model import Model
from ..models.system import SystemModel
from ..progress import progress
from . import statistics
from .advice import Faults
from .report import NOT_TESTED, Finding, Measure, Report
from .residuals import FittedSteps
from .statistics import RECENT, Sums
from .values import fewest_crossings, final_levels, wrapping_period


@progress("check")
def check(model: Model | SystemModel, steps: FittedSteps) -> Report:
    """The report on a fitted `model`: the same tests on each coordinate, given the past of all."""
    estimate, data, every = steps.estimate, steps.estimate.data, _sums(steps)
    # Memory and clustering would hide a season or a lasting change, so those are sought without.
    plain = _sums(replace(steps, estimate=estimate.markov), 24) if estimate.markov else every
    tests: dict[str, list[Measure]] = {}
    for sums, markov in zip(every, plain):
        for title, measures in _tests(sums, markov, steps.options).items():
            if len(every) > 1:
                measures = [measure.of(estimate.model.space.names[sums.k]) for measure in measures]
            tests.setdefault(title, []).extend(measures)
    horizon, findings = RECENT * estimate.model.usual_step, _findings(tests)
    if not every[0].lags[0, 0]:
        untested = {"measurement noise", "memory"}
        findings = tuple(
            Finding(f.name, 1.0, NOT_TESTED) if f.name in untested else f for f in findings
        )
    return Report(model, data, findings, data.stride, horizon, sums.count, tests, steps)


def _sums(steps: FittedSteps, blocks: int = 100) -> list[Sums]:
    every = [Sums(steps.estimate, k, blocks) for k in range(steps.estimate.data.dimension)]
    for used, residuals in steps:
        for sums, own in zip(every, residuals):
            sums.add(used, own)
    return every


def _tests(sums: Sums, markov: Sums, options: FitOptions) -> dict[str, list[Measure]]:
    """The measures of each test, with the fault that each would show."""
    fault, lags = Faults(sums, options), statistics.autocorrelations(sums)
    at = statistics.cuts(markov)[1:]
    (sigma, b, trend), (peak, period) = statistics.changes(markov), statistics.season(markov)
    paths = statistics.differences(sums if sums.data.lags else markov)
    short, long = statistics.density(sums)
    jumps, sizes = statistics.jump_clustering(sums.data), statistics.volatility_clustering(sums)
    tests = {
        "measurement noise": [Measure("lag 1,\nnegative", -lags[:1], 1, fault.noise())],
        "jumps": [
            Measure("steps beyond\n3, 4, 5 s.d.", statistics.tails(sums), 1, fault.tails()),
            Measure("clusters", jumps, 1, fault.jump_clustering()),
        ],
        "memory": [
            Measure("lag 1,\npositive", lags[:1], 1, fault.positive_lag()),
            Measure("lags\n2 to 20", lags[1:], 2, fault.longer_lags()),
            Measure("clusters", sizes, 1, fault.volatility_clustering()),
        ],
        "change over time": [
            Measure("σ, by\ntime", sigma, 2, fault.change("volatility", at[abs(sigma).argmax()])),
            Measure("b, by\ntime", b, 2, fault.change("drift", at[abs(b).argmax()])),
            Measure("trend", trend, 2, fault.trend()),
            Measure("slope", statistics.reversion(markov), 2, fault.reversion()),
            Measure("season", peak, 1, fault.season(period)),
            Measure("paths", paths, 1, fault.paths_differ(("drift", "volatility")[paths.argmax()])),
            Measure("common", statistics.common_motion(markov), 1, fault.together()),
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
        tests["change over time"].append(Measure("crossings", certain, 1, fault.one_crossing()))
    return tests


def _findings(tests: dict[str, list[Measure]]) -> tuple[Finding, ...]:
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
    return tuple(findings[name] for name in tests)
