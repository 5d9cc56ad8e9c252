"""One pass of the filter over a record, and the sums that a fit needs from it (chapter 13)."""

from collections.abc import Iterator

import numpy as np

from ..arguments import Array
from ..data.dataset import CHUNK, Pairs
from .clustering import exponential_mean
from .filter import InitialLaw, Innovations, Linearised, factors, run_filter, whiten
from .matrices import applied, cholesky, diagonals, inverse, product, squared, transposed
from .noise_variance import NoiseVariance, filled
from .step_model import Autocorrelation, Estimate, ObservationModel, Sample

DIFFERENCE = 1e-4
"""The step of the finite differences."""


def thinning_for(fit: Estimate) -> int:
    """One chunk in so many makes a sample of at least three, and a sixteenth of the record."""
    return min(int(fit.model.counts.sum()) // (3 * CHUNK) + 1, 16)


class FilterPass:
    """Called, it yields filtered steps, and sums the score and the Fisher information.

    These are for three unknowns of each coordinate, which are too entangled to be fitted in turn:
    its mean `reversion`, log σ², and its error, of which `more` has a `DIFFERENCE` more.
    It reads one chunk in `thinning`, and takes the information from a sample of a long record.
    """

    def __init__(
        self,
        now: Estimate,
        law: InitialLaw | None,
        reversion: Array,
        more: ObservationModel,
        thinning: int,
    ) -> None:
        self.now, self.law, self.reversion, self.thinning = now, law, reversion, thinning
        self.more_noise = (more.noise - now.observation.noise)[:, :1]
        self.more_exposure = more.exposure - now.observation.exposure
        d, nodes = reversion.shape
        self.sampled_information, self.score = np.zeros((d, 3, 3)), np.zeros((d, 3))
        self.of_variance = np.zeros((d, 3))  # twice the part of g's information that is in log S
        self.if_clean, self.by_node = np.zeros((2, d)), np.zeros((3, d, nodes))
        self.residuals, self.squares, self.count = Autocorrelation(now.data), np.zeros(d), 0
        self.curves = [NoiseVariance(now.model, now.data.stride) for _ in range(d)]

    def __call__(self) -> Iterator[Pairs]:
        """The increments of a clean path with the same innovations: the data for the fit."""
        every = thinning_for(self.now) // self.thinning
        for number, (model, found) in enumerate(run_filter(self.now, self.law, self.thinning)):
            root_h, shown = self._add_residuals(model, found)
            if number % every == 0:
                self._add_information(model, found, root_h, shown)
            elif self.more_noise.any() or self.more_exposure.any():
                self._add_efficient_score(model, found)
            if self.law and self.now.clustering is None:
                self._add_to_curves(model, found)
            yield self._clean_steps(model, found, root_h)

    @property
    def information(self) -> Array:
        """Of all steps, from that of a sample."""
        return self.sampled_information * self.count / self.by_node[2, 0].sum()

    def attenuation(self) -> tuple[Array, Array]:
        """The shares of a change in b, and in g, that the innovations show at each node."""
        of_g, of_b = (list(map(filled, sums, self.by_node[2])) for sums in self.by_node[:2])
        return np.sqrt(self.if_clean[0] / self.if_clean[1])[:, None] * of_b, np.sqrt(of_g)

    def _clean_steps(self, model: Linearised, found: Innovations, root_h: Array) -> Pairs:
        """The filtered path moves by gain·white. That is stretched to the size of a clean step."""
        steps, own = model.steps, model.steps.own
        x = steps.starts.copy()
        x[: len(found.offset)] -= found.offset
        x = self.now.model.space.inside(x[:, own].T)
        dt = steps.dt[own] if isinstance(steps.dt, np.ndarray) else steps.dt
        gain = found.root - product(found.error, transposed(found.inverse_root))
        white = applied(inverse(cholesky(squared(gain))), found.value - found.correction) / root_h
        clean = self.now.table(x.T, dt)
        return Pairs(x, ((clean.mean + applied(clean.root, white[:, own])) / dt).T, dt)

    def _add_residuals(self, model: Linearised, found: Innovations) -> tuple[Array, Array]:
        """It gives √h, scaled to keep the level of σ, and what h leaves of a slope in g."""
        steps, (own, first) = model.steps, (model.steps.own, model.steps.first)
        z = found.value / np.sqrt(found.variance)
        squares, x = z * z, steps.starts[: len(z)]
        self.squares += squares[:, own].sum(axis=1)
        self.count += own.stop - own.start
        breaks = first[(first > own.start) & (first <= own.stop)] - own.start
        apart = np.insert(z[:, own.start : own.stop + 1], breaks, 0, axis=1)
        self.residuals.add(apart, np.ones(apart.shape))
        level = 1 if self.now.clustering is None else squares.mean(axis=1, keepdims=True)
        h, shown = factors(self.now, steps, squares / level), []
        sample = steps.rows, z / np.sqrt(level * h), steps.starts, h
        kept = slice(own.start, min(own.stop, own.start + self.residuals.kept))
        self.residuals.samples.append(Sample(*(part[..., kept].copy() for part in sample)))
        if self.now.clustering is None:
            return h, np.ones(len(x))
        for one, (weight, decay) in zip(x - x.mean(axis=1, keepdims=True), self.now.clustering):
            left = one - weight * exponential_mean(one, decay)
            shown.append(np.sqrt(left @ left / (one @ one or 1)))
        return np.sqrt(h * np.mean(squares / h, axis=1, keepdims=True)), np.clip(shown, 0.5, 1)

    def _shift(self, model: Linearised) -> Array:
        """The derivative of each step's mean in the mean reversion."""
        reversion = self.reversion.take(model.moments.node, axis=1)
        return reversion * diagonals(model.moments.slope) * model.steps.dt

    def _derivatives(self, model: Linearised, found: Innovations, along: Array) -> Array:
        """Of each step's mean/√S, log S and log-likelihood, `along` a row for each coordinate."""
        (mean, _, root, noise, _), own = model.moments, model.steps.own
        in_b, in_g, in_error = along.T[..., None]
        moments = model.moments._replace(
            mean=mean + DIFFERENCE * in_b * self._shift(model),
            root=root * (1 + DIFFERENCE * (in_b + in_g) / 2)[:, None],
            noise=noise + in_error * self.more_noise,
        )
        exposure = model.exposure + in_error[:, 0] * self.more_exposure
        moved = whiten(model._replace(moments=moments, exposure=exposure))
        value, variance = found.value[:, own], found.variance[:, own]
        size = np.sqrt(variance)
        in_mean = (value - moved.value[:, own]) / size / DIFFERENCE
        in_log = (moved.variance[:, own] / variance - 1) / DIFFERENCE
        z = value / size
        return np.array([in_mean, in_log, in_mean * z + in_log * (z * z - 1) / 2])

    def _add_information(
        self, model: Linearised, found: Innovations, root_h: Array, shown: Array
    ) -> None:
        own, (d, nodes) = model.steps.own, self.reversion.shape
        each = [self._derivatives(model, found, np.tile(unit, (d, 1))) for unit in np.eye(3)]
        in_mean, in_log, scores = np.stack(each, axis=2)
        self.sampled_information += in_mean @ in_mean.swapaxes(1, 2)
        self.sampled_information += in_log @ in_log.swapaxes(1, 2) / 2
        self.score += scores.sum(axis=2)
        self.of_variance += np.sum(in_log * in_log[:, 1:2], axis=2)
        self.if_clean[0] += np.sum(in_mean[:, 0] ** 2, axis=1)
        self.if_clean[1] += np.sum((self._shift(model) ** 2 / model.moments.variance)[:, own], 1)
        node = model.moments.node[own]
        for k, terms in enumerate(zip((in_log[:, 1] * shown[:, None]) ** 2, 1 / root_h[:, own])):
            self.by_node[:, k] += [np.bincount(node, term, nodes) for term in (*terms, None)]

    def _add_efficient_score(self, model: Linearised, found: Innovations) -> None:
        """That of the error, with b and g following it: one finite difference in place of three."""
        information = self.sampled_information
        following = -np.linalg.solve(information[:, :2, :2], information[:, :2, 2:])[..., 0]
        along = np.column_stack([following, np.ones(len(following))])
        self.score[:, 2] += self._derivatives(model, found, along)[2].sum(axis=1)

    def _add_to_curves(self, model: Linearised, found: Innovations) -> None:
        """The response of an innovation ν is R·ν²/S − (1 − θ²)·S′·ν·(C⁻¹d)′/a (chapter 13).

        S is its variance, a prime marks the next step, and θ = a·R/S is the share of ν that the
        filter hands on. (C⁻¹d)′ is ν′/S′ plus the fading trace of later innovations.
        """
        a, own = diagonals(model.moments.slope).copy(), model.steps.own
        a[:, model.steps.first] = 0
        later = applied(found.root, applied(transposed(found.root), found.solve()))
        parts = a, found.value, found.variance, diagonals(found.error), found.correction, later
        for curve, clean, *one in zip(self.curves, model.moments.variance, *parts):
            a, value, variance, noise, correction, later = one
            i = own.start + np.flatnonzero(np.roll(a, -1)[own] > 0)  # those with a next
            a, noise, share = a[i + 1], noise[i], noise[i] / variance[i]
            ahead = np.maximum(1 - (a * share) ** 2, 0) / a
            curve.add(
                node=model.moments.node[i],
                excess=value[i] * (correction[i] - ahead * later[i + 1]) - noise,
                weight=1 / (2 * noise**2 + ahead * variance[i + 1] * variance[i] / a),
                in_g=-2 * (1 - share) / clean[i],
            )
