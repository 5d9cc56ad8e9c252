"""Counts of pairs by start and end: all that the default needs of the data (chapter 9)."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ..arguments import FEWEST_PAIRS, Array
from ..data.dataset import Pairs
from ..data.screening import tick_at
from ..fit.binning import Cells, bin_pairs, moving_average
from ..fit.priors import prior_on_line
from ..fit.scoring import PSEUDO_MEAN
from ..projection.product import Copies

LEVELS = np.sinh(np.linspace(-6.3, 6.3, 151)) / 4
"""The ends in a row, in widths from the ridge: 0.02 apart there, and out to 68 for heavy tails."""

EDGES = (LEVELS[1:] + LEVELS[:-1]) / 2

SAMPLE = 10_000
"""Enough values to show their quantiles, and whether they were rounded."""

FAR = 5 * (1 + 1e-6 * np.pi)
"""A state is far if it is so many lengths of the bulk from its middle.

The number is irrational, so that no rounded value lies just at that distance.
"""


class PairTable(NamedTuple):
    """The pairs on a grid that follows the ridge of the density (chapter 9).

    Row i holds the starts between two `knots`, whose mean is x[i], and counts[i, k] of its pairs
    end near y[i, k]. The `ridge` and its `width`, given at the knots, are a rough mean and standard
    deviation of the end. A typical pair shares its steps with `overlap` pairs, itself included.
    `starts` and `states` are the ranges of x, and of x and y together.
    """

    knots: Array
    ridge: Array
    width: Array
    x: Array
    y: Array
    counts: Array
    overlap: float
    starts: tuple[float, float]
    states: tuple[float, float]

    def at_rows(self, values: Array) -> Array:
        """Values that are given at the knots, at the start of each row."""
        return np.interp(self.x, self.knots, values)

    def row_means(self, values: Array) -> Array:
        """The mean in each row of values that are given by row and level."""
        return np.einsum("ik,ik...->i...", self.counts / self.counts.sum(axis=1)[:, None], values)

    def inflation(self, order: Array | int = 2) -> Array:
        """How many pairs are worth one independent pair, for a term of this order: (17.8).

        A centre, a spread and a warp count as terms of order 2.
        """
        return np.asarray(1 + (self.overlap - 1) / (1 + order))


def tabulate_pairs(copies: Copies, sizes: Array) -> PairTable:
    """Count the pairs, of which each path has `sizes`, in a few passes over them."""
    count, lag, (low, high) = copies.n, copies.lag, copies.box[0]
    if count < FEWEST_PAIRS:
        raise ValueError(
            f"Too little data: a default fit needs at least {FEWEST_PAIRS} pairs, and there are "
            f"{count} that lie {lag:,} step(s) apart. Use more data or a shorter t."
        )
    overlap = sizes @ np.minimum(sizes, lag) / count
    middle, length = _bulk(copies)
    # A regression needs two starts. If there is one, each pair is repeated just to either side.
    first, last = copies.starts
    shifts = (0.0,) if first < last else ((low - high) / 1000, (high - low) / 1000)

    def pairs() -> Iterator[tuple[Array, Array]]:
        return ((x + shift, y + shift) for x, y in copies.pairs() for shift in shifts)

    def increments() -> Iterator[Pairs]:
        """A jump to a far state is clipped, lest it set the grid. It still counts in the table."""
        for x, y in pairs():
            reach = FAR * length + 2 * np.abs(x - middle)
            yield Pairs(x, np.clip(y, middle - reach, middle + reach) - x)

    cells, knots, _ = bin_pairs(increments, (first + shifts[0], last + shifts[-1]))
    least = 1e-9 * length  # less noise than this is the arithmetic's own
    line = np.polynomial.Polynomial.fit(cells.x, cells.y, 1)
    if all(np.abs(y - x - line(x)).max() <= least for x, y in pairs()):
        raise ValueError(
            f"The state after t = {lag * copies.dt:g} is fixed by the state before: the data have "
            "no noise, so there is no density. Check that it is the right column."
        )
    ridge, variance = _rough_fit(cells, knots, overlap, least**2)
    ends = chain.from_iterable(y for _, y in copies.pairs())
    tick = tick_at(ridge, np.fromiter(islice(ends, SAMPLE), float))
    width = np.sqrt(variance + tick**2 / 12)

    sums, counts = np.zeros(len(knots)), np.zeros((len(knots), len(LEVELS)))
    for x, y in pairs():
        row = np.searchsorted(knots[1:-1], x)
        sums += np.bincount(row, x - knots[row], len(knots))
        # A pair slides along the ridge to the middle of its row, so a thin ridge is not blurred.
        level = np.searchsorted(EDGES, (y - np.interp(x, knots, ridge)) / width[row])
        counts += np.bincount(row * len(LEVELS) + level, None, counts.size).reshape(counts.shape)
    if tick.any():
        counts = np.array([_spread(*one) for one in zip(counts, tick / width)])
    used = counts.any(axis=1)
    x = knots[used] + sums[used] / counts[used].sum(axis=1)
    y = np.interp(x, knots, ridge)[:, None] + width[used, None] * LEVELS
    counts, states = counts[used] / len(shifts), (low - tick[0] / 2, high + tick[-1] / 2)
    return PairTable(knots, ridge, width, x, y, counts, overlap, copies.starts, states)


def _bulk(copies: Copies) -> tuple[float, float]:
    """The middle and the length of the interval that holds nine states in ten."""
    sample = [copies.box[0]]
    for x, y in copies.pairs():
        moving = np.flatnonzero(x != y)[:: copies.n // SAMPLE + 1]  # ties say nothing of the scale
        sample += [x[moving], y[moving]]
    low, high = np.quantile(np.concatenate(sample), [0.05, 0.95])
    return (low + high) / 2, high - low


def _spread(counts: Array, tick: float) -> Array:
    """One row of rounded ends, each spread evenly over its tick, lest a fit follow the grid."""
    below = np.clip((EDGES - LEVELS[counts > 0, None]) / tick + 0.5, 0, 1)
    return counts[counts > 0] @ np.diff(below, prepend=0, append=1)


def _rough_fit(cells: Cells, knots: Array, overlap: float, least: float) -> tuple[Array, Array]:
    """The mean end at each knot by one weighted fit to the increments, and the variance."""

    def variance(mean: Array) -> Array:
        # Roots are averaged, or one huge increment would make its rows too coarse for the others.
        totals = moving_average(cells.count * np.sqrt(cells.squares(mean)))
        return (totals / moving_average(cells.count)) ** 2 + least

    hats = np.column_stack([np.interp(cells.x, knots, one) for one in np.eye(len(knots))])
    level = np.average(cells.y, weights=cells.count)
    # A pseudo-observation of the mean increment at each knot holds the fit where data are few.
    pseudo_weights = PSEUDO_MEAN / np.interp(knots, cells.x, variance(level))
    root = np.sqrt(np.append(cells.count / overlap / variance(level), pseudo_weights))
    design = root[:, None] * np.vstack([hats, np.eye(len(knots))])
    response = root * np.append(cells.y, np.full(len(knots), level))
    increment = prior_on_line(cells, knots).posterior(design, response).mean
    return knots + increment, np.interp(knots, cells.x, variance(hats @ increment))
