"""The extended Kalman filter, as one banded factorisation (chapters 13, 15).

Let Y_i = X_i + e_i, with independent errors of covariance R. About a path X̂ near the hidden one,

    d_i = Y_{i+1} − X̂_i − m(X̂_i) − A_i·(Y_i − X̂_i),    A_i = I + m′(X̂_i),

have the covariance Q_i + R + A_i·R·A_iᵀ on the diagonal and −A_{i+1}·R beside it, where m and Q are
the mean and the covariance of a clean increment. Averaging over the share 6κ of a step adds −2κ·Q
and κ·√Q·√Q′ᵀ to these. Whitening the d_i gives the innovations: the part of each value that its
past did not predict.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..data.dataset import Dataset
from .binning import PADDING
from .clustering import factor
from .matrices import applied, diagonals, inverse, product, squared, transposed, variances_of
from .step_model import Estimate, Moments, Sample

OVERLAP = 200
"""Steps that a chunk shares with each neighbour: enough for the filter to forget where it began."""


class UsedSteps(NamedTuple):
    """The steps of a chunk that are used, along the last axis of each array.

    `first` holds the places of those that follow no other, where the filter starts again, and
    `own` those that belong to no other chunk. `errors` has, at the start and at the end of each,
    what the known variance of the error adds to the usual one.
    """

    rows: Array
    starts: Array
    increments: Array
    dt: Array | float
    first: Array
    own: slice
    errors: tuple[Array, Array]


def used_steps(data: Dataset, thinning: int = 1) -> Iterator[UsedSteps]:
    """Those of each chunk that has any; or of one such chunk in `thinning`."""
    numbers = count()
    for rows, values, increments, dt, own in data.chunks(OVERLAP):
        used = np.flatnonzero(np.isfinite(increments[:, 0]))
        own = slice(*np.searchsorted(used, [own.start, own.stop]))
        if own.stop > own.start and next(numbers) % thinning == 0:
            first = np.flatnonzero(np.diff(used, prepend=-2) > 1)
            starts, increments = values.T.take(used, axis=1), increments.T.take(used, axis=1)
            dt = dt[used] if isinstance(dt, np.ndarray) else dt
            at = rows.start + rows.step * used
            errors = data.excess_error(at), data.excess_error(at + rows.step)
            yield UsedSteps(at, starts, increments, dt, first, own, errors)


@dataclass(frozen=True, eq=False)
class Innovations:
    """For each step: its innovation ν, and a lower triangular `root` of its covariance S.

    `solve` gives C⁻¹d, and `error` is the covariance R of the error at the step's end. At the
    places `first`, where the filter starts, the state is taken to lie `shift` above the value.
    """

    value: Array
    root: Array
    solve: Callable[[], Array]
    error: Array
    first: Array
    shift: Array

    @cached_property
    def variance(self) -> Array:
        """The diagonal of S."""
        return variances_of(self.root)

    @cached_property
    def inverse_root(self) -> Array:
        return inverse(self.root)

    @cached_property
    def correction(self) -> Array:
        """The estimate R·S⁻¹ν of the error at the step's end."""
        white = applied(self.inverse_root, self.value)
        return applied(self.error, applied(transposed(self.inverse_root), white))

    @cached_property
    def offset(self) -> Array:
        """The value at the step's start, less the filtered state."""
        offset = np.roll(self.correction, 1, axis=1)
        offset[:, self.first] = -self.shift
        return offset


class InitialLaw:
    """The density p of the values at which the filter starts: after a gap, or on a new path.

    Given such a value y, the state has the mean y + R·(log p)′(y) + R′(y), by Tweedie's formula.
    Without that shift, each start would add false mean reversion. p is a kernel estimate on a grid.
    """

    def __init__(self, estimate: Estimate) -> None:
        self.space, d = estimate.model.space, estimate.data.dimension
        axes = self.space.axes
        self.size = {1: 1023, 2: 127, 3: 31}[len(axes)]
        self.spacing = self.space.widths[:, None] * PADDING / self.size
        counts = np.zeros([self.size] * len(axes))
        for steps in used_steps(estimate.data):
            first = steps.first[(steps.first >= steps.own.start) & (steps.first < steps.own.stop)]
            np.add.at(counts, self._cell(steps.starts[:, first]), 1)
        cells = np.nonzero(counts)
        covariance = np.cov(cells, aweights=counts[cells], bias=True)
        spread = np.sqrt(covariance.reshape(len(axes), -1).diagonal())
        self.variance = (spread[:, None] * self.spacing)[:d] ** 2
        # Noise has smoothed p over its own size. Few starts need a share of Scott's bandwidth.
        noise = np.abs(np.median(estimate.observation.noise + estimate.observation.rounding, 1))
        widths = np.maximum(0.5 * spread * counts.sum() ** (-1 / (len(axes) + 4)), 1)
        widths[:d] = np.clip(0.6 * np.sqrt(noise) / self.spacing[:d, 0], widths[:d], self.size)
        modes = ["wrap" if axis.is_circle else "constant" for axis in axes]
        orders = np.eye(d + 1, len(axes), -1, dtype=int)
        p, *slopes = (
            scipy.ndimage.gaussian_filter(counts, widths, order, mode=modes) for order in orders
        )
        self.log_slopes = np.array(slopes) / np.where(p > 0, p, np.inf)

    def _cell(self, y: Array) -> tuple[Array, ...]:
        middles = [[(axis.knots[0] + axis.knots[-1]) / 2] for axis in self.space.axes]
        offsets = self.space.inside(y.T).T - middles
        return tuple((offsets / self.spacing + self.size / 2).astype(int))

    def score(self, y: Array) -> Array:
        """(log p)′ along each coordinate."""
        return self.log_slopes[:, *self._cell(y)] / self.spacing[: len(self.log_slopes)]


def initial_law(estimate: Estimate) -> InitialLaw | None:
    return InitialLaw(estimate) if estimate.observation.has_errors or estimate.data.errors else None


class Linearised(NamedTuple):
    """Steps, their `moments` from a path that lies `offset` below the values, and the errors.

    Where the filter starts, `initial` holds (log p)′, R′, and the variance of all such values.
    """

    steps: UsedSteps
    offset: Array
    moments: Moments
    exposure: Array
    initial: tuple[Array, Array, Array]


def run_filter(
    estimate: Estimate, law: InitialLaw | None, thinning: int = 1
) -> Iterator[tuple[Linearised, Innovations]]:
    """Filter each chunk about its values, and then, if they have errors, about that filtered path.

    Without errors there is no need of an initial `law`.
    """
    table, d = estimate.table, estimate.data.dimension
    for steps in used_steps(estimate.data, thinning):
        y = steps.starts[:, steps.first]
        initial = 0 * y[:d], 0 * y[:d], np.ones((d, 1))
        if law:
            h = estimate.model.space.widths / 100  # of the finite differences for R′
            up, down = ([table(y + s[:, None], 1).noise for s in np.diag(e)[:d]] for e in (h, -h))
            rise = diagonals(np.subtract(up, down)) / (2 * h[:d, None])
            initial = law.score(y), rise, law.variance
        moments, exposure = table(steps.starts, steps.dt), estimate.observation.exposure
        model = Linearised(steps, 0 * steps.increments, moments, exposure, initial)
        if law:
            offset, path = whiten(model).offset, steps.starts.copy()
            path[:d] -= offset
            model = model._replace(offset=offset, moments=table(path, steps.dt))
        yield model, whiten(model)


def factors(estimate: Estimate, steps: UsedSteps, squares: Array) -> Array:
    """The factor of clustering for each step. It lasts across a gap."""
    if estimate.clustering is None:
        return np.ones((len(squares), len(steps.rows)))
    first = np.flatnonzero(np.diff(estimate.data.path_of(steps.rows))) + 1
    return np.array([factor(u, own, first) for u, own in zip(squares, estimate.clustering)])


def all_residuals(estimate: Estimate) -> Sample:
    """Every step that the fit used."""
    parts, law = [], initial_law(estimate)
    for (steps, *_), found in run_filter(estimate, law):
        z, own = found.value / np.sqrt(found.variance), np.s_[..., steps.own]
        h = factors(estimate, steps, z * z)[own]
        parts.append(Sample(steps.rows[own], z[own] / np.sqrt(h), steps.starts[own], h))
    return Sample.joined(parts)


def deviance(estimate: Estimate) -> float:
    """Σ (ν²/S + log S): minus twice the quasi-likelihood."""
    return sum(
        np.sum((found.value**2 / found.variance + np.log(found.variance))[:, model.steps.own])
        for model, found in run_filter(estimate, initial_law(estimate))
    )


def whiten(model: Linearised) -> Innovations:
    """The innovations of the linear model."""
    steps, offset, moments, exposure, (score, rise, variance) = model
    _, _, increments, dt, first, _, (at_start, at_end) = steps
    mean, slope, root, noise, _ = moments
    clean, eye = squared(root), np.eye(len(mean))[..., None]
    kappa = np.minimum(exposure[:, None] / dt / 6, 0.2)  # at 1/4, C would be singular
    if noise.min() < 0:
        noise = np.maximum(noise, -_room_below(clean, slope, kappa))
    own, noise = (noise + at_start)[:, first], noise + at_end
    before = np.roll(noise, 1, axis=1)
    # Paths that all start from one state leave no doubt about it.
    before[:, first] = own - np.divide(own**2, np.maximum(variance, own), 0 * own, where=own > 0)
    error, beside = eye * noise, -slope * before
    diagonal = clean + error - product(beside, transposed(slope))
    if exposure.any():
        blur = np.sqrt(kappa)[:, None] * root
        lost = squared(blur)
        error, diagonal = error - lost, diagonal - 2 * lost
        beside += product(blur, transposed(np.roll(blur, 1, axis=2)))
    beside[..., first] = 0

    shift = applied(error[..., first], score) + (own - noise[:, first]) * score + rise
    moved = offset.copy()
    moved[:, first] += shift
    residual = increments + offset - mean - applied(slope, moved)
    factorised = factorise(diagonal, np.roll(beside, -1, axis=2), residual)
    return Innovations(*factorised, error, first, shift)


def _room_below(clean: Array, slope: Array, kappa: Array) -> Array:
    """How far below 0 the variance of a noise may go, and leave C positive definite.

    Gershgorin's bound gives the part of each variance that no other coordinate shares.
    """
    size, growth = np.sqrt(diagonals(clean)), (1 + np.maximum(diagonals(slope), 1)) ** 2 / 4
    own = size * np.maximum(2 * size - np.sum(np.abs(clean) / size, axis=1), 0)
    room = 0.9 * own * (1 / 4 - kappa) / growth
    return np.minimum(room, np.roll(room, -1, axis=1))


def factorise(
    diagonal: Array, below: Array, residual: Array
) -> tuple[Array, Array, Callable[[], Array]]:
    """ν, the root of S, and what gives C⁻¹d; C has these blocks on and below its diagonal."""
    lapack, (d, n) = scipy.linalg.lapack, residual.shape
    if d == 1:  # C = LDLᵀ, and the innovations are DLᵀC⁻¹d. LAPACK wants two rows: add a spare one.
        spared = np.append(diagonal, 1), below[0, 0], np.append(residual, 0)
        variance, lower, solved, _ = lapack.dptsv(*spared, overwrite_d=True, overwrite_b=True)
        value = (solved[:-1] + lower * solved[1:]) * variance[:-1]
        return value[None], np.sqrt(variance[None, None, :-1]), lambda: solved[None, :-1]
    # LAPACK holds a banded matrix by its diagonals.
    blocks, root = np.concatenate([diagonal, below]), np.zeros(diagonal.shape)
    band = np.zeros((2 * d, n * d), order="F")
    for k in range(d):
        band[: 2 * d - k, k::d] = blocks[k:, k]
    band = lapack.dpbtrf(band, lower=1, overwrite_ab=1)[0]
    for k in range(d):
        root[k:, k] = band[: d - k, k::d]
    white = lapack.dtbtrs(band, residual.T.reshape(-1, 1), uplo="L")[0]

    def solve() -> Array:
        return lapack.dtbtrs(band, white, uplo="L", trans="T")[0].reshape(n, d).T.copy()

    return applied(root, white.reshape(n, d).T.copy()), root, solve
