"""A model made of plain arrays, with a rule for what lies beyond them (chapters 10, 13, 14)."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arguments import Array, ReadOnly
from .base import Jumps, NoStationaryLaw, absorbing_levels, blocks
from .generator import Dynamics
from .grids import ENDS, subdivided
from .landscape import FixedPoint
from .model import Model

Z_GRID = np.linspace(-6, 6, 1201)
"""The values of a standard normal shock at which the quantiles of a step are tabulated."""

POWERS, LEAST_FALL = (0.25, 2.5), 1.5
"""σ vanishes towards 0 if it is like |x| to such a power, and falls by this factor over the data.

A lower power is a constant σ, a higher one vanishes elsewhere, and a smaller fall may be chance.
"""

LEAST_KEPT = 0.1
"""A jump leaves at least this share of a quantity that keeps its sign."""

JUMP_KINDS = 64
"""More observed sizes than these are pooled with their neighbours."""


def vanishing_power(knots: Array, log_variance: Array) -> float:
    """The γ of the least squares fit σ ∝ |x|^γ, if σ plainly vanishes towards 0; else 0."""
    if knots[0] < 0 < knots[-1]:
        return 0.0
    log_x = np.log(np.abs(knots[knots != 0]))
    power = np.cov(log_x, log_variance[knots != 0] / 2)[0, 1] / log_x.var(ddof=1)
    is_plain = POWERS[0] < power < POWERS[1] and power * np.ptp(log_x) > np.log(LEAST_FALL)
    return float(power) if is_plain else 0.0


class Trend(NamedTuple):
    """Whether a drift `reverts`; if so, the `slope` of its tails and the value of its line at 0."""

    reverts: bool
    slope: float = 0.0
    at_zero: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class SplineDiffusion(Model, ReadOnly):
    """The diffusion whose b and log σ² are the cubic splines through values at the `knots`.

    Beyond the knots, b and σ carry on from their values at the edge, never faster than linearly,
    so that no path explodes (chapter 14).

    - σ stays as it is. If the model reverts, b goes on with the slope of its least squares line,
      where that falls. If not, b stays as it is, and there is no stationary law.
    - It *reverts* if the drift, with the mean of the jumps, points inwards at both edges, or if
      its line falls through 0 between them.
    - If σ vanishes towards 0, the state keeps its sign. On the way to 0, σ falls like √|x| or |x|,
      whichever is nearer to the `power`, and b to a value that does not point across.
      On the far side σ grows like |x| to the `power`, at
      most 1; so does b if the model does not revert.

    Attributes
    ----------
    b, log_variance
        The drift between jumps, and log σ², at the knots.
    power
        What `vanishing_power` gives: 0 unless σ vanishes towards 0.
    jumps
        A jump from x is one of the observed sizes. It is scaled by σ(x)/σ(its start) if the sizes
        plainly grow with σ, and not if they plainly do not; in doubt, only if σ vanishes towards 0.
    absorbed_at
        Up to two levels, one on either side of the knots, at which paths stay.

    Notes
    -----
    A subclass may override `drift` and `volatility`: all else reads `_drift` and `_volatility`.
    """

    knots: Array
    b: Array
    log_variance: Array
    power: float = 0.0
    jumps: Jumps = Jumps()
    absorbed_at: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        absorbing_levels(self.absorbed_at, self.knots)

    def perturbed(self, errors: Array | Sequence[Array], jumps: Jumps) -> "SplineDiffusion":
        """The plain model with these jumps, and the two rows of `errors` added to b and log σ²."""
        b, log_variance = self.b + errors[0], self.log_variance + errors[1]
        return SplineDiffusion(self.knots, b, log_variance, self.power, jumps, self.absorbed_at)

    @cached_property
    def _levels(self) -> tuple[float, float]:
        return absorbing_levels(self.absorbed_at, self.knots)

    @cached_property
    def _sign(self) -> int:
        """The sign that the state keeps because σ vanishes at 0; 0 if it need not keep one."""
        sign, side_of_zero = (-1, 1) if self.knots[0] < 0 else (1, 0)
        return sign if self.power and np.isinf(self._levels[side_of_zero]) else 0

    @property
    def support(self) -> tuple[float, float]:  # type: ignore[override]
        """Where paths can go: the line, cut at an absorbing level, and at 0 if σ vanishes there."""
        low, high = self._levels
        return 0.0 if self._sign > 0 else low, 0.0 if self._sign < 0 else high

    def _admitted(self, x: Array) -> Array:
        """That σ vanishes at 0 is only an estimate, so a start just beyond it counts as 0."""
        beyond = self._sign * x < 0
        if np.any(beyond & (np.abs(x) > np.ptp(self.knots) / 20)):
            raise ValueError(
                f"The fitted σ vanishes at 0, so paths keep to {self.support}, and cannot start "
                f"from {x[beyond][0]:g}. If the state can go there, fit data that do."
            )
        return np.where(beyond, 0.0, x)

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        """States from the first knot to the last, and b and σ there."""
        x = subdivided(self.knots, 16)  # straight pieces between knots are quicker to read
        splines = scipy.interpolate.CubicSpline(self.knots, [self.b, self.log_variance], axis=1)
        b, log_variance = splines(x)
        return x, b, np.exp(log_variance / 2)

    @cached_property
    def _trend(self) -> Trend:
        x = self.knots
        total = self.b + self._jump_sizes(x) @ self._jump_kinds[1]
        centre, weights = x.mean(), np.exp((self.log_variance.min() - self.log_variance) / 2)
        slopes, heights = np.polyfit(x - centre, np.c_[self.b, total], 1, w=weights)
        line = heights[1] + slopes[1] * (x - centre)
        if not any(drift[0] > 0 > drift[-1] for drift in (total, line)):
            return Trend(False)
        return Trend(True, min(slopes[0], 0), heights[0] - slopes[0] * centre)

    def _ratio(self, x: Array) -> Array:
        """x over the nearest state within the knots, for a model whose σ vanishes at 0."""
        edge = x.clip(self.knots[0], self.knots[-1])
        return np.divide(x, edge, out=np.ones(x.shape), where=edge != 0).clip(0)

    def drift(self, x: ArrayLike) -> Array:
        """b(x), with its tails."""
        return self._drift(x)

    def volatility(self, x: ArrayLike) -> Array:
        """σ(x), with its tails."""
        return self._volatility(x)

    def _drift(self, x: ArrayLike) -> Array:
        x, trend = np.asarray(x, dtype=float), self._trend
        at_edge = np.interp(x, *self._table[:2])
        b = at_edge + trend.slope * (x - x.clip(self.knots[0], self.knots[-1]))
        if not self.power:
            return b
        ratio = self._ratio(x)
        if not trend.reverts:
            b = b * np.maximum(ratio, 1) ** min(self.power, 1)
        inwards = np.maximum(self._sign * at_edge, max(self._sign * trend.at_zero, 0))
        to_zero = ratio * at_edge + (1 - ratio) * self._sign * inwards * trend.reverts
        return np.where((ratio < 1) & (self._sign != 0), to_zero, b)[()]

    def _volatility(self, x: ArrayLike) -> Array:
        x = np.asarray(x, dtype=float)
        sigma = np.interp(x, self._table[0], self._table[2])
        if not self.power:
            return sigma
        ratio = self._ratio(x)
        to_zero = (np.sqrt(ratio) if self.power < 0.75 else ratio) if self._sign else 1
        return sigma * np.where(ratio < 1, to_zero, ratio ** min(self.power, 1))

    @cached_property
    def _jump_kinds(self) -> tuple[Array, Array, bool]:
        """The size and the rate of each kind of jump, and whether sizes are in units of σ."""
        if not (self.jumps.rate > 0 and len(self.jumps.sizes)):
            return np.zeros(0), np.zeros(0), False
        sigma = self._volatility(self.jumps.starts)
        grow = self.jumps.grow_with(sigma, in_doubt=self.power > 0)
        sizes = np.sort(self.jumps.sizes / (sigma if grow else 1))
        kind = np.arange(len(sizes))
        if len(sizes) > JUMP_KINDS:  # pools are narrow, both in rank and in size
            place = (kind / len(sizes) + (sizes - sizes[0]) / (np.ptp(sizes) or 1)) / 2
            kind = np.unique((place * JUMP_KINDS).astype(int), return_inverse=True)[1]
        count = np.bincount(kind)
        return np.bincount(kind, sizes) / count, self.jumps.rate * count / len(sizes), grow

    def _jump_sizes(self, x: Array) -> Array:
        """The size of each kind of jump, in a row for each x."""
        sizes, _, grow = self._jump_kinds
        x = x[:, None]
        sizes, limit = sizes * (self._volatility(x) if grow else 1), (LEAST_KEPT - 1) * x
        return np.where(self._sign * (sizes - limit) < 0, limit, sizes)

    @property
    def _dynamics(self) -> Dynamics:
        absorbs, seen = tuple(np.isfinite(self._levels)), self._usual_range()
        jumps = self._jump_kinds[1], self._jump_sizes
        b, sigma = self._drift, self._volatility
        return Dynamics(b, sigma, self.support, absorbs, *jumps, self.knots, seen, explosive=False)

    @cached_property
    def _stationary_law(self) -> tuple[Array, Array]:
        if not (self._trend.reverts or self.absorbed_at):
            raise NoStationaryLaw(
                "This model has no stationary law: the record does not revert, as its drift does "
                f"not lead back into the range from {self.knots[0]:.4g} to {self.knots[-1]:.4g}. "
                "Use transition(t), and to simulate it, give start=."
            )
        return super()._stationary_law

    def fixed_points(self, within: tuple[float, float] | None = None) -> list[FixedPoint]:
        return super().fixed_points(self._usual_range() if within is None else within)

    def _usual_range(self) -> tuple[float, float]:
        low, high = np.clip(self.knots[[0, -1]], *self.support)
        return float(low), float(high)

    @cached_property
    def _plain(self) -> "SplineDiffusion":
        """The key to a cached table, which must not keep alive the data that a subclass holds."""
        return self.perturbed(np.zeros(2), self.jumps)

    def _run(self, states: Array, dt: float, rng: np.random.Generator) -> None:
        """Inverse transform sampling from the transition law, so no dt is too long (chapter 10)."""
        starts, ends, lost = _step_table(self._plain, dt)
        widths, inner = np.diff(starts), starts[1:-1]
        (low, high), absorbs = self.support, lost.any()
        # Plain Python is quicker on one number than NumPy is.
        locate: Any = partial(bisect, inner.tolist()) if len(states) == 1 else inner.searchsorted
        x, later = blocks(states)
        for block in later:
            position = np.interp(rng.standard_normal(block.shape), Z_GRID, np.arange(len(Z_GRID)))
            column = np.minimum(position.astype(int), len(Z_GRID) - 2)
            for k, (j, share) in enumerate(zip(column, position - column)):
                i = locate(x)
                left = ends[i, j] + share * (ends[i, j + 1] - ends[i, j])
                right = ends[i + 1, j] + share * (ends[i + 1, j + 1] - ends[i + 1, j])
                y = left + (x - starts[i]) / widths[i] * (right - left)
                if absorbs:
                    fate = rng.random(np.shape(x))
                    y = np.where(fate < np.interp(x, starts, lost[0]), low, y.clip(low, high))
                    y = np.where(1 - fate < np.interp(x, starts, lost[1]), high, y)
                x = block[k] = y

    def __repr__(self) -> str:
        return f"<diffusion with splines from {self.knots[0]:.4g} to {self.knots[-1]:.4g}>"


@lru_cache(maxsize=4)
def _step_table(model: SplineDiffusion, dt: float) -> tuple[Array, Array, Array]:
    """Starts; from each the quantiles of a free step; and the chances of absorption at each end.

    Beyond the outermost starts, the quantiles go on linearly.
    """
    dynamics, (low, high), knots = model._dynamics, model.support, model.knots
    inside = np.interp(np.linspace(1, len(knots), 256), range(1, len(knots) + 1), knots)
    # Outside the knots, starts thin out from the mean spacing of those inside to 256 spans.
    beyond = np.ptp(knots) * np.r_[np.geomspace(1 / len(inside), 1, 17), 4.0 ** np.arange(1, 5)]
    groups = [inside, knots[0] - beyond, knots[-1] + beyond]
    for side, (end, inwards) in enumerate([(low, 1), (high, -1)]):
        if dynamics.absorbs[side]:  # absorption is felt within five deviations of a step
            deviation = dynamics.volatility(np.array(end)) * dt**0.5
            groups.append(end + inwards * deviation * np.linspace(0.001, 5, 60))
        elif np.isfinite(end):  # σ vanishes there, so the law scales with the distance
            groups.append(end + (knots[ENDS[side]] - end) * np.geomspace(1e-3, 1, 19)[:-1])
    starts = np.unique(np.concatenate(groups))
    starts = starts[(starts > low) & (starts < high)]

    sections = model.transition(dt)._tabulator(starts)(starts).as_densities()
    lost = sections.end_masses.T
    levels = lost[0][:, None] + np.outer(1 - lost.sum(axis=0), scipy.special.ndtr(Z_GRID))
    row = np.repeat(np.arange(len(starts)), len(Z_GRID))
    ends = sections.inverse_area(row, levels.ravel()).reshape(levels.shape)

    # A path stays at a finite end unless it is reflected there, or the drift leads it away.
    for side in np.flatnonzero(np.isfinite(model.support)).tolist():
        end, place = model.support[side], side * len(starts)
        is_stuck = dynamics.drift(np.array(end)) == 0 == dynamics.volatility(np.array(end))
        starts = np.insert(starts, place, end)
        ends = np.insert(ends, place, end if is_stuck else ends[ENDS[side]], axis=0)
        lost = np.insert(lost, place, np.eye(2)[side] * dynamics.absorbs[side], axis=1)
    return starts, ends, lost
