"""What the pipeline asks of the numerical methods, which differ between the line and systems.

Arrays by step have time as their last axis, since NumPy is slow on many small matrices.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Array
from ..data.dataset import CHUNK, Dataset, Source
from ..models.space import Space
from .averaging import Prior, SubsetPrior
from .binning import Binned
from .matrices import variances_of
from .scoring import Fit


class ObservationModel(NamedTuple):
    """What stands between the state and its record (chapter 13).

    Attributes
    ----------
    noise, rounding
        coordinates × nodes: the variance of the measurement noise, and tick²/12. A noise that
        changes with the state is negative where averaging outweighs it.
    exposure
        For each coordinate, the time over which a value is averaged.
    """

    noise: Array
    rounding: Array
    exposure: Array

    @property
    def has_errors(self) -> bool:
        return any(part.any() for part in self)

    def variance(self, sigma2: Array) -> Array:
        """R = noise + tick²/12 − σ²·exposure/6 at the nodes: averaging is negative noise."""
        return self.noise + self.rounding - sigma2 * self.exposure[:, None] / 6


class Moments(NamedTuple):
    """For n steps of d coordinates, what a model says of each.

    Attributes
    ----------
    mean, slope, root
        d × n means of the increments; d × d × n Jacobian matrices A of the means of the ends; and
        lower triangular roots of the covariances Q.
    noise, node
        The d × n variances of noise and rounding, and the node nearest to each start.
    """

    mean: Array
    slope: Array
    root: Array
    noise: Array
    node: Array

    @property
    def variance(self) -> Array:
        """The diagonal of Q."""
        return variances_of(self.root)


class StepTable(ABC):
    """The moments of a step under one fit, tabulated so that they are quick to read."""

    @abstractmethod
    def __call__(self, x: Array, dt: Array | float) -> Moments:
        """From the inputs × n starts x."""

    @abstractmethod
    def mean_and_precision(self, x: Array, dt: Array | float) -> tuple[Array, Array]:
        """The mean of each increment, and 1 over its standard deviation: all a clean fit reads."""


class Filtered(NamedTuple):
    """Steps that were filtered under an `estimate`.

    Noise lets through only these shares of a change in each b and in each g, at each node.
    """

    source: Source
    estimate: "Estimate"
    attenuation: Callable[[], tuple[Array, Array]]


class StepModel(ABC):
    """The cells of a record, the functions that are fitted to them, and the moments of a step.

    Attributes
    ----------
    data, margins, ticks
        The steps that were summed; the cells of each coordinate, and its rounding at their knots.
    points, counts
        The mean inputs of each cell, and its number of steps.
    nodes, node_design
        The inputs at which the noise is held, and `design` there.
    """

    data: Dataset
    space: Space
    prior: Prior | SubsetPrior
    margins: list[Binned]
    ticks: list[Array]
    points: Array
    counts: Array
    nodes: Array

    @abstractmethod
    def design(self, points: Array) -> Array:
        """The matrix that takes a function's coefficients to its values at rows of inputs."""

    @abstractmethod
    def at(self, values: Array, points: Array) -> Array:
        """Rows of values at the nodes, interpolated to these points."""

    @abstractmethod
    def fit(self, filtered: Filtered | None = None, inflation: Any = (1, 1)) -> Fit:
        """Fisher scoring on the cells of the record, or on those of its filtered steps.

        The `inflation` of each b and then each g divides its likelihood.
        """

    @abstractmethod
    def tabulate(self, theta: Array, observation: ObservationModel) -> StepTable: ...

    @cached_property
    def node_design(self) -> Array:
        return self.design(self.nodes)

    def mean(self, values: Array) -> Array:
        """The mean over all steps of each row of values at the nodes."""
        return self.at(values, self.points) @ self.counts / self.counts.sum()

    def tick(self, x: Array) -> Array:
        """The rounding of each coordinate, at the inputs × n states x."""
        return np.array([np.interp(v, m.knots, t) for v, m, t in zip(x, self.margins, self.ticks)])

    @cached_property
    def usual_step(self) -> float:
        return self.margins[0].cells.usual_step


@dataclass(frozen=True, eq=False)
class Estimate:
    """A fit, the data that it used, and the errors that it allowed for.

    Attributes
    ----------
    filtered, lag_variance, clustering
        Its residuals, if it was made through the filter; the variance of each Σφ, if the data have
        lags; and a row of ρ and β for each coordinate, if its volatility clusters.
    record, markov
        The data as they were read, and the fit before memory and clustering, if it has either.
    left_out
        In words, what the record showed but could not be fitted.
    """

    data: Dataset
    model: StepModel
    fit: Fit
    observation: ObservationModel
    filtered: "Autocorrelation | None" = None
    lag_variance: Array = field(default_factory=lambda: np.zeros(3))
    clustering: Array | None = None
    record: Dataset | None = None
    markov: "Estimate | None" = None
    left_out: tuple[str, ...] = ()

    def noting(self, **notes: Any) -> "Estimate":
        """With another `record`, `markov` or `left_out`, and all that was worked out so far."""
        other = copy(self)
        vars(other).update(notes)
        return other

    @cached_property
    def table(self) -> StepTable:
        return self.model.tabulate(self.fit.theta, self.observation)

    @cached_property
    def step_variance(self) -> Array:
        """Q at the nodes, for a step of the usual length."""
        return self.table(self.model.nodes.T, self.model.usual_step).variance

    @cached_property
    def reversion(self) -> Array:
        """The mean share of a small change in each coordinate that a usual step undoes, or adds."""
        slopes = self.table(self.model.points.T, self.model.usual_step).slope.diagonal()
        return np.average(np.abs(1 - slopes), axis=0, weights=self.model.counts)

    @cached_property
    def residuals(self) -> "Autocorrelation":
        """For a fit that needs no filter, this one pass is all that a clean record pays."""
        if self.filtered:
            return self.filtered
        result = Autocorrelation(self.data)
        for rows, values, increments, dt, own in self.model.data.chunks(overlap=1):
            mean, precision = self.table.mean_and_precision(values[:-1].T, dt)
            z, part = (increments.T - mean) * precision, np.s_[:, own.start : own.stop + 1]
            precision *= np.sqrt(dt)
            unused = np.isnan(z)
            i = own.start + np.flatnonzero(~unused[0, own][: result.kept])
            result.samples.append(
                Sample(rows.start + rows.step * i, z.take(i, 1), values.T.take(i, 1))
            )
            if unused.any():
                z[unused] = precision[unused] = 0
            result.add(z[part], precision[part])
        return result


class Sample(NamedTuple):
    """Some steps: their rows, standardised residuals and starts, and the factor of clustering."""

    rows: Array
    z: Array
    x: Array
    factor: Any = 1.0

    @classmethod
    def joined(cls, parts: list["Sample"]) -> "Sample":
        columns = (own for own in zip(*parts) if np.ndim(own[0]))
        return parts[0] if len(parts) == 1 else cls(*(np.hstack(own) for own in columns))


class Autocorrelation:
    """Sums over each coordinate's standardised residuals z that show noise (chapter 13).

    For other tests, the first steps of each chunk are `kept`: about 65,000 in all.
    """

    def __init__(self, data: Dataset) -> None:
        self.largest, self.sums = 0.0, np.zeros((6, data.dimension))
        self._share, self.samples = max(CHUNK * 2**16 // data.size, 1), list[Sample]()

    @property
    def kept(self) -> int:
        """Of the next chunk. Lags need runs of some length, so a long record skips chunks."""
        every = 500 // self._share + 1
        return 0 if len(self.samples) % every else every * self._share

    @cached_property
    def sample(self) -> Sample:
        return Sample.joined(self.samples)

    def add(self, z: Array, precision: Array) -> None:
        """Take in residuals in a row, with 0 for no step, and 1/σ where their steps start.

        The last only follows the one before.
        """
        self.largest = max(self.largest, z.max(), -z.min())
        for sums, own, weight in zip(self.sums.T, z, precision):
            before, last = own[:-1], own[:-1][own[1:] == 0]
            plain = before * own[1:]
            weighted = plain * weight[:-1]
            sums[:3] += before @ before - last @ last, plain.sum(), weighted.sum()
            sums[3:] += plain @ plain, plain @ weighted, weighted @ weighted

    @property
    def correlation(self) -> Array:
        """That of one residual with the next."""
        return self.sums[1] / _nonzero(self.sums[0])

    @property
    def statistic(self) -> Array:
        """Σ z_i·z_{i+1} over its standard deviation, if each z has mean 0 given its past."""
        return self.sums[1] / np.sqrt(_nonzero(self.sums[3]))

    @property
    def rise_with_sigma(self) -> Array:
        """The same with the weights 1 − σ̄/σ_i: large if the correlation rises with σ.

        Its variance is raised by 9, or a constant σ would give false alarms.
        """
        _, plain, weighted, squares, products, weighted_squares = self.sums
        mean = squares / _nonzero(products)
        return (plain - mean * weighted) / np.sqrt(mean**2 * weighted_squares - squares + 9)


def steady_variance(clean: Array, noise: Array) -> Array:
    """That of the state about its filtered value, in the long run, for steps of variance Q."""
    return (np.sqrt(np.maximum(clean**2 + 4 * clean * noise, 0)) - clean) / 2


def _nonzero(values: Array) -> Array:
    return np.where(values == 0, 1, values)
