"""Sums over the cells of a product space (chapter 15)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from ..arguments import Array
from ..data.dataset import Source, wrapped
from ..models.field import Cover
from ..models.space import BucketSearch, Space
from .binning import STEP_CLASSES, Cells, class_of

CELLS_ALONG = {1: 191, 2: 21, 3: 9}
"""By the number of axes: the cells along each."""

PRECISION = 1e-5
"""This share of the drift's mean square counts as noise, since the moments are no more exact.

Without it, the variance of a coordinate that has no noise would sink without end.
"""


@dataclass(frozen=True, eq=False)
class SystemCells:
    """Each cell as 2 points for each axis, which have its mean, its covariance and its slopes.

    So a fit sees how the steps vary within a cell, even if the data lie along a thin ridge.

    Attributes
    ----------
    points, y
        The inputs, and the cell's own least squares plane there, for each coordinate.
    count, time, scatter
        The point's share of the steps, of their time, and of Σ step·eeᵀ about that plane.
    """

    points: Array
    y: Array
    count: Array
    time: Array
    scatter: Array
    step: Array
    cover: Cover

    @cached_property
    def panels(self) -> int:
        """Simpson's rule gets 8 panels for each relaxation time in a step, and at most 6.

        That time is the root mean square of local ones, since two wells cancel in a straight line.
        It comes from a sum of cubics, so that the number stays the same through all rounds.
        """
        space, root, k = self.cover.space, np.sqrt(self.time)[:, None], np.arange(4)[:, None, None]
        x, y = (values / space.widths[: values.shape[1]] for values in (self.points, self.y))
        x, d = x - x.mean(axis=0), space.moving
        cubics = np.linalg.lstsq(np.hstack(list(x**k)) * root, y * root, rcond=1e-9)[0]
        slopes = np.einsum("kna,kaf->naf", k[1:] * x ** k[:-1], cubics.reshape(4, -1, d)[1:])
        rates = np.abs(np.linalg.eigvals(slopes[:, :d])).max(axis=1)
        return int(min(1 + 8 * np.average((rates * self.step) ** 2, weights=self.count) ** 0.5, 6))

    def of_coordinate(self, k: int) -> Cells:
        x, none = self.points[:, k], np.zeros(len(self.y))
        squares = self.scatter[:, k, k]
        return Cells(x, self.y[:, k], self.count, self.time, none, none, squares, self.step)


def bin_system(source: Source, space: Space, dt: float, stride: int) -> SystemCells:
    """The cells of steps whose mean length is dt, and which overlap `stride` times."""
    size, d, along = len(space.axes), space.moving, CELLS_ALONG[len(space.axes)]
    edges = np.array([axis.spaced(along + 1) for axis in space.axes])
    centres, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
    count, sums, offset = _sums(source, space, dt, centres, widths)
    keys = np.flatnonzero(count)
    count, sums, classes = count[keys], sums[keys], len(count) // along**size
    cell, kind = np.unravel_index(keys // classes, [along] * size), keys % classes

    time, mean = sums[:, 0, 0], sums[:, 0, 1:] / sums[:, :1, 0]
    moments = sums[:, 1:, 1:] / time[:, None, None] - mean[:, :, None] * mean[:, None]
    variances, axes = np.linalg.eigh(moments[:, :size, :size])
    roots = np.sqrt(variances + 1e-10)[:, None]  # a covariate may not vary within a cell
    # Rows of the symmetric root of the inputs' covariance, each followed by its effect on y.
    shifts = (axes / roots) @ axes.swapaxes(1, 2) @ moments[:, :size]
    scatter = (moments - shifts.swapaxes(1, 2) @ shifts)[:, size:, size:] * time[:, None, None]
    speeds = np.average((offset + mean[:, size:]) ** 2, axis=0, weights=time)
    scatter[:, range(d), range(d)] += PRECISION * speeds * time[:, None]

    origin, unit = (np.take_along_axis(a, np.array(cell), 1).T for a in (centres, widths))
    points = mean + np.sqrt(size) * np.concatenate([shifts, -shifts], axis=1).swapaxes(0, 1)
    step = (np.bincount(kind, time) / np.maximum(np.bincount(kind, count), 1))[kind]
    cover = Cover(space, space.inside(origin + unit * mean[:, :size]), count / stride)

    def shared(total: Array) -> Array:
        return np.concatenate([total / (2 * size * stride)] * 2 * size)

    x, y = origin + unit * points[..., :size], offset + points[..., size:]
    totals = shared(count), shared(time), shared(scatter)
    return SystemCells(np.vstack(x), np.vstack(y), *totals, np.tile(step, 2 * size), cover)


def _sums(
    source: Source, space: Space, dt: float, centres: Array, widths: Array
) -> tuple[Array, Array, Array]:
    """By cell and class of step: Σ1, and Σ step·vvᵀ for v = (1, place in the cell, y − offset)."""
    along, sums = centres.shape[1], None
    # An irrational shift keeps months and rounded values off the edges of the cells.
    searches = [BucketSearch(ends) for ends in centres + widths * (0.5 - 1e-3 * np.pi)]
    for x, y, step in source():
        uneven = isinstance(step, np.ndarray)
        if sums is None:
            count = np.zeros(along ** len(space.axes) * (STEP_CLASSES if uneven else 1))
            sums, offset = np.zeros((1 + x.shape[1] + y.shape[1],) * 2 + count.shape), y.mean(0)
        key, v = np.zeros(len(x), dtype=np.intp), [np.ones(len(x))]
        for axis, search, values, centre, width in zip(space.axes, searches, x.T, centres, widths):
            cell = search(axis.wrapped(values))
            cell = cell % along if axis.is_circle else np.minimum(cell, along - 1)
            key = key * along + cell
            v.append(wrapped(values - centre.take(cell), axis.period) / width.take(cell))
        v += [column - middle for column, middle in zip(y.T, offset)]
        key = key * STEP_CLASSES + class_of(step, dt) if isinstance(step, np.ndarray) else key
        count += np.bincount(key, minlength=len(count))
        weighted = [step * term for term in v]
        for i, j in combinations_with_replacement(range(len(v)), 2):
            sums[i, j] += np.bincount(key, weighted[i] * v[j], len(count))
            sums[j, i] = sums[i, j]
    if sums is None:
        raise ValueError("Too little data: in no step are all coordinates and the covariate known.")
    return count, np.moveaxis(sums, -1, 0), offset
