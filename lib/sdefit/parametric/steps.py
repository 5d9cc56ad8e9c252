"""The steps of a record as plain arrays, and their clusters (chapter 16)."""

from typing import NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Dataset
from ..fit.binning import class_of
from ..fit.line import long_step

FEWEST_BLOCKS = 50
"""A variance from so many sums is good to a fifth."""

LEVELS = np.linspace(0, 1, 21)
"""The quantiles from which the rank of a state is read."""


class Transitions(NamedTuple):
    """Each step that is used: from x to y in the time dt, its row, its path, and when it starts."""

    x: Array
    y: Array
    dt: Array
    row: Array
    path: Array
    time: Array

    @classmethod
    def of(cls, data: Dataset) -> "Transitions":
        parts = []
        for rows, values, increments, dt, _ in data.chunks():
            row = np.arange(rows.start, rows[-1], rows.step)
            columns = np.broadcast_arrays(values[:-1, 0], values[1:, 0], dt, row)
            parts.append([column[~np.isnan(increments[:, 0])] for column in columns])
        x, y, dt, row = map(np.concatenate, zip(*parts))
        return cls(x, y, dt, row, data.path_of(row), data.time(row))

    def where(self, kept: Array) -> "Transitions":
        return Transitions(*(column[kept] for column in self))

    def clusters(self, fewest_paths: int = 10) -> "Clusters":
        """Whole paths if there are so many, by their effective number; else √n blocks of time."""
        if (paths := Clusters.of(self.path, "whole paths")).number > fewest_paths - 0.5:
            return paths
        n = len(self.time)
        blocks = max(FEWEST_BLOCKS, int(n**0.5))
        ends = np.sort(self.time)[(np.arange(1, blocks) * n - 1) // blocks]
        return Clusters.of(ends.searchsorted(self.time), "blocks of time")

    def moments(self, knots: Array, b: Array, log_variance: Array) -> Array:
        """The mean and the log variance of each increment, from b and log σ² at the knots."""
        result, classes = np.empty((2, len(self.x))), class_of(self.dt, self.dt.mean())
        for k in np.flatnonzero(np.bincount(classes)):
            own = classes == k
            found = long_step(knots, b, log_variance, self.dt[own].mean())
            spline = scipy.interpolate.CubicSpline(knots, [found.mean, found.log_variance], axis=1)
            result[:, own] = spline(self.x[own])
        return np.array([result[0] * self.dt, result[1] + np.log(self.dt)])


class Clusters(NamedTuple):
    """Sets of steps that are taken as independent: each step's `label`, and their `kind` in words.

    `number` is the effective one, (Σn)²/Σn², which is less than the true one if sizes differ.
    """

    label: Array
    number: float
    kind: str

    @classmethod
    def of(cls, labels: Array, kind: str) -> "Clusters":
        sizes = np.bincount(labels)
        renumbered = np.cumsum(sizes > 0) - 1
        return cls(renumbered[labels], len(labels) ** 2 / float(sizes @ sizes), kind)

    def sums(self, scores: Array) -> Array:
        """clusters × k sums of the steps × k scores."""
        return np.transpose([np.bincount(self.label, column) for column in scores.T])

    def means(self, scores: Array) -> Array:
        """For each step, the means of the steps × k scores over its cluster."""
        return (self.sums(scores) / np.bincount(self.label)[:, None])[self.label]

    def __str__(self) -> str:
        return f"{self.label.max() + 1:,} {self.kind}"


def polynomials(x: Array, quantiles: Array, count: int) -> Array:
    """Legendre's polynomials of the rank of x among these quantiles: bounded, and free of units."""
    return np.polynomial.legendre.legvander(np.interp(x, quantiles, 2 * LEVELS - 1), count - 1)


def hotelling(mean: Array, covariance: Array, freedom: float) -> float:
    """The p-value of T² = meanᵀ·covariance⁻¹·mean, for a covariance with this `freedom` ν.

    With k entries, T²·(ν − k + 1)/(ν·k) has the law F(k, ν − k + 1).
    """
    k, statistic = len(mean), mean @ np.linalg.lstsq(covariance, mean, rcond=1e-10)[0]
    rest = freedom - k + 1
    return float(scipy.special.fdtrc(k, rest, statistic * rest / (freedom * k)))
