"""Each fault in words: what was seen, what it does, and what to try (chapter 12)."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ..fit.options import FitOptions
from ..models.spline import vanishing_power
from .statistics import LAGS, LIMITS, Sums

EVERYTHING = ("measurement noise", "jumps", "memory", "change over time")

PARTNER = "; or add the hidden variable as a coordinate, if you have it"


class Fault(NamedTuple):
    """Code in the `advice` stands in backticks. The fault `explains` the findings so named."""

    evidence: str
    effect: str
    advice: str
    explains: tuple[str, ...] = ()


ONE_CROSSING = Fault(
    "the record passes from one level to another just once",
    "b shows two stable states, where one that has shifted would fit as well",
    "fit the parts before and after that passage separately",
    EVERYTHING,
)

CHANGING_REVERSION = Fault(
    "the rate of mean reversion rises or falls",
    "b is an average, and may take that change for a curvature",
    "fit early and late parts separately, or give the time as the `covariate`",
    ("memory",),
)

COMMON_MOTION = Fault(
    "the paths move together, as on a stage that shakes",
    "σ includes their common motion, which the bands allow for",
    "if that motion is no part of the system, subtract the mean increment at each time",
    ("measurement noise", "memory", "jumps"),
)


class Faults:
    """The faults, with the figures of one coordinate.

    Code that slices or changes `data` is printed only on the line, where that is all the data.
    """

    def __init__(self, sums: Sums, options: FitOptions) -> None:
        self.sums, self.options, self.data = sums, options, sums.data
        self.is_line, self.paths = sums.estimate.data.is_line, len(sums.data.firsts) - 1
        self.rho = sums.lags[1] / np.maximum(sums.lags[0], 1)

    def noise(self) -> Fault:
        return Fault(
            f"one step and the next have correlation {self.rho[0]:.2f}",
            "σ comes out too high, and b reverts too fast",
            self._stride() if self.options.noise is None else "fit with `noise=None`",
            ("memory",),
        )

    def positive_lag(self) -> Fault:
        """Averaging correlates neighbours alone, by at most 0.25; inertia reaches further."""
        first, second = self.rho[:2]
        margin = 2.5 * np.sqrt(self.data.stride / self.sums.count)
        seen = f"steps one and two apart have correlations {first:.2f} and {second:.2f}"
        effect = "σ comes out too low for longer times, and b reverts too slowly"
        could_blur = self.options.exposure is not None and self.options.exposure < 1
        if could_blur and first < 0.25 + margin and second < margin:
            return Fault(f"blur, as in averages: {seen}", effect, "fit with `exposure=None`")
        cause = "inertia, or smoothing over several values"
        return Fault(f"{cause}: {seen}", effect, self._stride() + PARTNER)

    def longer_lags(self) -> Fault:
        if self.rho[1] > 2.5 / np.sqrt(self.sums.count):
            return self.positive_lag()
        return Fault(
            f"a step depends on the {LAGS} before it, as if a variable were hidden",
            "b and σ hold for one step, and mislead over longer times",
            self._stride(LAGS // 2) + PARTNER,
        )

    def volatility_clustering(self) -> Fault:
        recent = f"{self._logarithms()}fit a recent part of the data for a short forecast"
        return Fault(
            "large steps come in clusters",
            "σ is an average: forecasts are too wide in calm times and too narrow in others",
            "fit with `clustering=True`" if self.sums.estimate.clustering is None else recent,
        )

    def tails(self) -> Fault:
        counts = ", ".join(f"{n:.0f} beyond {k}" for n, k in zip(self.sums.large, LIMITS))
        options, advice = self.options, self.density().advice
        if options.jumps is False or (options.jumps is None and not len(self.data.skipped)):
            advice = "fit with `jumps=True`"
        return Fault(
            f"too many large steps: {counts} standard deviations",
            "σ comes out too high for ordinary steps, and forecasts too thin in the tails",
            advice if options.outliers else f"fit with `outliers=True`; or {advice}",
        )

    def jump_clustering(self) -> Fault:
        return Fault(
            "the jumps come in clusters",
            "their rate is an average, so forecasts are too sure just after a jump",
            f"{self._logarithms()}fit calm and volatile parts of the data separately",
        )

    def wrapped(self, period: float) -> Fault:
        turn = "`period=2 * np.pi`" if period == 2 * np.pi else f"`period={period:.6g}`"
        return Fault(
            "values jump across their whole range, as angles do that wrap",
            "each turn counts as a jump or a huge step, so b and σ are false near the edges",
            f"fit it as an angle, with {turn if period else 'a whole turn as its period'}",
            EVERYTHING,
        )

    def absorbed(self, levels: list[float]) -> Fault:
        where = ", ".join(f"{level:.12g}" for level in levels)
        advice = f"fit with `absorbed_at={f'({where})' if len(levels) > 1 else where}`"
        return Fault(
            f"paths end on reaching {where}",
            "only the steps that lead away are seen there, so b shows a false push",
            advice if self.sums.estimate.data.dimension == 1 else "trust b only far from there",
            EVERYTHING,
        )

    def change(self, what: str, cut: int) -> Fault:
        data, time = self.data, cut * self.sums.width
        when = f"about {time:.4g} units of time from the start"
        advice = "fit the parts of the paths before and after that time separately"
        if self.paths == 1:
            row = bisect_left(range(data.size), time * (1 - 1e-9), key=data.age)  # type: ignore
            row = row if data.positions is None else next(r for r in data.positions[row:] if r >= 0)
            if data.origin.indexes[0] is not None:
                when = f"at about {data.origin.at(None, np.r_[row])[0]}".removesuffix(" 00:00:00")
            advice = f"fit `data[:{row}]` and `data[{row}:]` separately" if self.is_line else advice
        return Fault(
            f"the {what} changes, {when}",
            "the fit blends regimes, and may take a change in time for a dependence on x",
            advice + ("" if data.clock is None else ", each with its times"),
            ("memory",) if what == "drift" or self.paths > 1 else (),
        )

    def trend(self) -> Fault:
        count, _, _, total, *_ = self.sums.by_time
        t, x = np.flatnonzero(count) * self.sums.width, total[count > 0] / count[count > 0]
        slope = np.linalg.lstsq(np.c_[t - t.mean()], x, rcond=None)[0][0]
        return Fault(
            f"the level has a trend of {slope:.3g} per unit of time",
            "b reverts too slowly, towards a level that holds at no time",
            self._subtract(f"{slope:.5g} * t") if self.is_line else "subtract it",
            ("measurement noise", "memory"),
        )

    def season(self, period: float) -> Fault:
        advice = (
            f"fit with `season={period:.6g}`, or with its exact length if you know that; if no "
            "clock drives it, it is an oscillation, with a hidden second coordinate"
        )
        if self.sums.estimate.data.season:
            advice = "this is a second season: subtract it, or give its wave as the covariate"
        return Fault(
            f"a season of period {period:.4g} ({period / self.data.dt:.4g} steps)",
            "its rise and fall count as chance, so σ is too high and b shows false features",
            advice,
            ("measurement noise", "memory"),
        )

    def paths_differ(self, what: str) -> Fault:
        fits = "sf.fit_diffusion(x, paths.dt) for x in paths.values"
        if self.data.clock is not None:
            fits = "sf.fit_diffusion(x, times=t) for x, t in zip(paths.values, paths.times)"
        alone = f", `paths = model.check().data; fits = [{fits}]`" * self.is_line
        return Fault(
            f"the paths differ in their {what}",
            "the fit blends them, may take that for a dependence on x, and has too narrow bands",
            f"fit like with like, or each alone{alone}",
            ("memory", "jumps"),
        )

    def density(self) -> Fault:
        advice = "forecast with `sf.fit_transition(data, dt, t=dt)`, which assumes no diffusion"
        if self.data.clock is not None or not self.is_line:
            advice = "trust forecasts only over many steps, where the shape of one matters less"
        return Fault(
            "the steps do not have the law that b and σ imply",
            "simulations and forecasts from b and σ have the wrong shape",
            self._logarithms() + advice,
        )

    def _stride(self, least: int = 2) -> str:
        """Over k steps, correlations ρ_j change σ² by the share 2·Σjρ_j / (k·(1 + 2·Σρ_j)).

        A stride is long enough if that is under a tenth.
        """
        if self.options.memory == 0 and self.data.clock is None and self.data.stride == 1:
            return "fit with `memory=None`"
        rho = self.rho[: 1 + np.cumprod(self.rho[1:] * self.rho[0] > 0).sum()]
        growth, stride = max(1 + 2 * rho.sum(), 0.1), self.data.stride
        blur = self.sums.estimate.observation.exposure[self.sums.k] / (stride * self.data.dt) / 3
        needed = 10 * abs(2 * rho @ np.arange(1, len(rho) + 1) / growth + blur)
        # A step must neither forget its start nor take up much of a path.
        forgotten = max(1 - self.sums.cells.autoregression, 1 / self.sums.count) * max(growth, 1)
        most = min(1 / forgotten, (np.median(np.diff(self.data.firsts)) / stride + 1) / 4)
        if most < 2:
            return "record what else drives x: no longer step can be fitted to these data"
        return f"fit longer steps, with `stride={stride * int(np.clip(needed, least, most))}`"

    def _subtract(self, term: str) -> str:
        data = self.data
        clock = f"{data.dt:.9g} * np.arange({np.diff(data.firsts).max()})"
        if data.clock is not None:
            clock = "times - np.min(times)"
        elif data.positions is not None and np.any(np.diff(data.positions[: data.firsts[1]]) != 1):
            clock = f"data.index - data.index.min(); t = {self.sums.span:.9g} * (t / t.max())"
        each = " from each path" * (self.paths > 1)
        return f"remove it{each}, `t = {clock}; data = data - {term}`".replace("- -", "+ ")

    def _logarithms(self) -> str:
        """They help if the values are positive, vary fivefold, and σ is nearer to x than to √x."""
        (low, high), margin = self.data.ranges[0], self.sums.estimate.model.margins[self.sums.k]
        power = vanishing_power(margin.knots, margin.rough_log_variance)
        helps = 0 < 5 * low < high and power > 0.7 and not self.data.periods[0]
        code = ", `data = np.log(data)`" * self.is_line
        return f"take logarithms{code}; or " * helps
