"""The normal residual of every step that a fit used (chapter 12).

A step's innovation is the part of it that the fit did not predict. Its normal residual is
Φ⁻¹(F(innovation)) for the model's distribution function F. If the model is right, these are
independent N(0, 1).
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Dataset, extent
from ..fit.filter import UsedSteps, factors, initial_law, run_filter
from ..fit.options import FitOptions
from ..fit.pilot import clear_of
from ..fit.step_model import Estimate
from ..fit.system import SystemTable
from ..models.grids import ENDS
from ..models.spline import SplineDiffusion, vanishing_power

MOST_COPIED = 2_500_000
"""A model owns a copy of up to so many rows. A longer record may not fit in memory."""

GRID = np.linspace(-6, 6, 1201)
"""Residuals are rounded to these values, to read a table or to be counted."""


@dataclass(frozen=True, eq=False, repr=False)
class FittedSteps:
    """The steps that a fit used, and what it made of them. If not copied, they have a checksum."""

    estimate: Estimate
    options: FitOptions
    checksum: int | None

    @classmethod
    def kept(cls, estimate: Estimate, options: FitOptions) -> "FittedSteps":
        data = estimate.record or estimate.data
        return cls(estimate, options, _checksum(data) if data.size > MOST_COPIED else None)

    def unchanged(self) -> Estimate:
        """The estimate, if its data are as they were."""
        data = self.estimate.record or self.estimate.data
        if self.checksum is not None and _checksum(data) != self.checksum:
            raise ValueError(
                "The data have changed since the fit, and were too long for the model to keep a "
                "copy. Fit them again, and use the model before you change them."
            )
        return self.estimate

    def __iter__(self) -> Iterator[tuple[UsedSteps, Array]]:
        """The steps of each chunk, and the coordinates × steps array of their normal residuals."""
        estimate, rng = self.unchanged(), np.random.default_rng(0)
        table, d, levels = estimate.table, estimate.data.dimension, self.options.absorbed_at
        normal = table.normal if isinstance(table, SystemTable) else _by_generator(estimate, levels)
        estimate = _clear_of_edges(estimate) if estimate.data.is_line else estimate
        for (steps, _, moments, *_), found in run_filter(estimate, initial_law(estimate)):
            value, variance, lumps = found.value, found.variance, np.zeros(1)
            h, x = factors(estimate, steps, value**2 / variance), steps.starts.copy()
            x[:d] -= found.offset
            if np.any(estimate.model.ticks):  # the law is lumpy, so spread each value over its tick
                tick = estimate.model.tick(steps.starts[:d] + steps.increments)
                value, lumps = value + tick * rng.uniform(-0.5, 0.5, tick.shape), tick**2 / 12
            # Skewness grows as √Δ and noise dilutes it, so a noisy step is shaped as a shorter one.
            signal = np.minimum(moments.variance / (variance + lumps), 1)
            root = signal * np.sqrt(signal * steps.dt)
            yield steps, normal(x, steps.dt, root, value / np.sqrt(h * variance + lumps))


def place_on_grid(z: Array) -> Array:
    """The index of the nearest value of the `GRID`."""
    return ((z.clip(GRID[0], GRID[-1]) - GRID[0]) / (GRID[1] - GRID[0]) + 0.5).astype(int)


def owned(data: Dataset) -> Dataset:
    """With its own copy of the values, unless they are too many."""
    if data.size > MOST_COPIED:
        return data
    copies = [np.array(own, dtype=float) for own in (*data.columns, data.covariate)]
    for own in copies:
        own.flags.writeable = False
    covariate = None if data.covariate is None else copies[-1]
    return replace(data, columns=tuple(copies[:-1]), covariate=covariate)


def _checksum(data: Dataset) -> int:
    """A number that changes with any value or time."""
    total = 0
    for steps in data.chunks():
        total = zlib.crc32(np.append(steps.values.T, steps.dt).data, total)
    return total


def _clear_of_edges(estimate: Estimate) -> Estimate:
    """Without the steps that may reach an end of the data at which σ vanishes.

    Their law ends in a pole, whose place no fit knows well enough to judge them. σ vanishes at an
    end if a step from there gets most of its variance from further on.
    """
    model, own = estimate.model, np.exp(estimate.fit.theta[1, ENDS])
    vanishes = own * model.usual_step < estimate.step_variance[0, ENDS] / 10
    edges = tuple(np.where(vanishes, model.nodes[ENDS, 0], [-np.inf, np.inf]))
    if not vanishes.any() or np.isfinite(estimate.data.between).any():
        return estimate
    return estimate.noting(data=replace(estimate.data, between=clear_of((edges,), estimate)))


def _by_generator(
    estimate: Estimate, absorbed_at: tuple[float, ...]
) -> Callable[[Array, Array | float, Array, Array], Array]:
    """On the line: the normal residual, from the start, Δ, √Δ as diluted, and the standardised one.

    The law of a step is tabulated out to 5 standard deviations, from 14 quantiles of the knots that
    are closer at the edges, where it varies.
    """
    (cells, knots, _), (b, g) = estimate.model.margins[0], estimate.fit.theta
    model = SplineDiffusion(knots, b, g, vanishing_power(knots, g), absorbed_at=absorbed_at)
    z = np.linspace(-5, 5, 81)
    levels = (1 - np.cos(np.pi * np.arange(0.5, 14) / 14)) / 2
    starts = np.unique(np.quantile(knots.clip(*extent([cells.x])), levels))
    lengths, weights = np.unique([0, cells.usual_step, cells.step.max()]), np.exp(-(z**2) / 2)
    table = np.zeros((len(lengths), len(starts), len(GRID)))  # the difference: 0 for a short step
    for layer, length in zip(table[1:], lengths[1:]):
        quantiles = model.transition(length).quantile(starts[:, None], scipy.special.ndtr(z))
        for row, ends in zip(layer, quantiles):
            ends = ends - np.average(ends, weights=weights)
            ends /= np.sqrt(np.average(ends**2, weights=weights))
            row[:] = np.interp(GRID, ends, z - ends)
    # With 16 rows from each start to the next, the nearest row will do.
    rows = 16 * np.arange(len(starts))
    shares = [np.interp(np.arange(rows[-1] + 1), rows, unit) for unit in np.eye(len(rows))]
    table = np.transpose(shares) @ table

    def normal(x: Array, dt: Array | float, root: Array, standardised: Array) -> Array:
        entry = np.interp(x, starts, rows + 0.5).astype(int) * len(GRID)
        entry += place_on_grid(standardised)
        layers = zip(table[1:], np.eye(len(lengths))[1:])
        parts = (own.take(entry) * np.interp(root, lengths**0.5, unit) for own, unit in layers)
        return standardised + sum(parts)

    return normal
