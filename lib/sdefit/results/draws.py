"""Models that the data make plausible, and intervals from their answers (chapter 14)."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from ..arguments import Array, ReadOnly, Seed, outside, probability, whole
from ..models.base import Jumps, NoStationaryLaw
from ..models.field import Field, correlations
from ..models.spline import SplineDiffusion
from ..progress import tracked
from .result import FitResult

MOST_DRAWS = 100_000
"""Each is a model, kept in memory."""

PAIRS = 12
"""A forecast mixes twice so many models, which hold this many principal components of b's error."""


def random_draws(fit: FitResult, n: int, seed: Seed) -> Iterator[Any]:
    """The model with errors R·ξ added to its coefficients, for their roots R and normal ξ.

    With m jumps, their rate is multiplied by Gamma(m)/m, and their sizes are resampled.
    """
    model, rng, d, mixing = fit.model, np.random.default_rng(seed), fit.model.dimension, np.eye(1)
    if isinstance(model, Field):  # the errors of the drifts are correlated as the noises are
        zeta = np.average(model.space.sums(model.cover.points, model.zeta.T), 0, model.cover.counts)
        mixing = np.linalg.cholesky(correlations(zeta[None], d)[0])
    for _ in tracked(range(n), "draws"):
        xi, jumps = rng.standard_normal(fit.posterior_roots.shape[:2]), model.jumps
        xi[:d] = mixing @ xi[:d]
        if m := len(jumps.sizes):
            picks = rng.integers(m, size=m)
            rate = jumps.rate * rng.gamma(m) / m
            jumps = Jumps(rate, jumps.sizes[picks], jumps.starts[picks], jumps.share)
        yield model.perturbed(np.einsum("fij,fj->fi", fit.posterior_roots, xi), jumps)


def balanced_draws(model: SplineDiffusion, roots: Array) -> list[SplineDiffusion]:
    """A fixed few draws, whose mean and leading covariances are exactly those of many.

    Each error of b comes with both signs beside one error of log σ², so the two are uncorrelated.
    The rate of jumps runs through the quantiles of its law; their sizes are those observed.
    """
    sigma = np.exp(model.log_variance / 2)
    of_b = sigma * _errors(roots[0] / sigma[:, None], PAIRS)
    of_g = np.repeat(_errors(roots[1], PAIRS // 2), 2, axis=0)
    n = max(len(model.jumps.sizes), 1)
    factors = scipy.special.gammaincinv(n, (np.arange(PAIRS) + 0.5) / PAIRS)
    jumps = [replace(model.jumps, rate=model.jumps.rate * f / factors.mean()) for f in factors]
    return [model.perturbed(pair, jumps[k // 2]) for k, pair in enumerate(zip(of_b, of_g))]


def _errors(root: Array, pairs: int) -> Array:
    """Rows e₁, −e₁, e₂, −e₂, …, whose covariance is RRᵀ in its first `pairs` components."""
    axes, sizes, _ = np.linalg.svd(root, full_matrices=False)
    components = (axes * sizes * np.sign(axes[-1] + (axes[-1] == 0))).T[:pairs]
    # The largest gets the quantiles of the normal law, and the rest are orthogonal to it.
    shocks = np.random.default_rng(0).standard_normal((pairs, len(components)))
    shocks[:, 0] = scipy.special.ndtri(0.5 + (shocks[:, 0].argsort() + 0.5) / (2 * pairs))
    errors = np.sqrt(pairs) * np.linalg.qr(shocks)[0] @ components
    return np.stack([errors, -errors], axis=1).reshape(2 * pairs, -1)


@dataclass(frozen=True, eq=False, repr=False)
class Interval(Sequence[Array], ReadOnly):
    """The pair `low, high`, and the draws behind it (chapter 14).

    Attributes
    ----------
    low, high
        The k-th least and greatest of the n values, where k is the whole part of
        (n + 1)(1 − `level`)/2. A draw with no answer might lie anywhere, so it counts as −∞ for
        `low` and as ∞ for `high`.
    values
        The answer of each draw, along the first axis; NaN where it has none.
    estimate
        The answer of the fitted model itself; NaN if it has none.
    chance
        For a question of yes or no, the share of all draws that say yes; otherwise None.
    """

    low: Array
    high: Array
    level: float
    values: Array
    estimate: Array
    chance: Array | None

    @property
    def unanswered(self) -> int:
        """The number of draws that gave a NaN, or lacked a stationary law that was needed."""
        return int(np.isnan(self.values).reshape(len(self.values), -1).any(axis=1).sum())

    def __getitem__(self, index: int) -> Array:  # type: ignore[override]
        return (self.low, self.high)[index]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        def written(x: Array) -> str:
            return np.array2string(np.asarray(x), formatter={"float": "{:.4g}".format})

        words = f"{100 * self.level:g}% interval {written(self.low)} to {written(self.high)}"
        words = f"{written(self.estimate)}, {words}"
        words = words if self.chance is None else f"chance {written(self.chance)}"
        lacking = f", {self.unanswered} with no answer" if self.unanswered else ""
        return f"<{words}, from {len(self.values):,} draws{lacking}>"


def interval(
    function: Callable[[Any], Any], fit: FitResult, rng: Seed, level: float, draws: int | None
) -> Interval:
    """The interval of `function` over so many draws.

    By default there are at least 200, and enough for five to fall beyond each end.
    """
    if not callable(function):
        raise ValueError(f"Give a function of a model, as lambda m: m.drift(0), not {function!r}.")
    tail = (1 - probability("level", level)) / 2
    n = max(200, round(5 / tail)) if draws is None else whole("draws", draws, MOST_DRAWS)
    if (k := int(round((n + 1) * tail, 9))) < 1:
        raise ValueError(f"{n} draws are too few for level={level}. Give {1 / tail:.0f} or more.")
    answers = {}
    for number, draw in enumerate(random_draws(fit, n, rng)):
        try:
            answers[number] = np.asarray(function(draw))
        except NoStationaryLaw:
            if number == n - 1 and not answers:
                raise
    shapes, types = {a.shape for a in answers.values()}, {a.dtype for a in answers.values()}
    if len(shapes) > 1 or any(dtype.kind not in "biuf" for dtype in types):
        raise ValueError(
            "The function must return numbers or booleans, in one shape for all draws; it gave "
            f"the shapes {sorted(shapes)} and types {sorted(map(str, types))}. "
            "Ask for one figure, as len(m.fixed_points()), or go through draws(n) yourself."
        )
    values = np.full((n, *shapes.pop()), np.nan)
    values[list(answers)] = list(answers.values())
    low, high = (np.sort(np.where(np.isnan(values), end, values), 0) for end in (-np.inf, np.inf))
    chance = np.mean(values == 1, axis=0) if types == {np.dtype(bool)} else None
    estimate = np.full(values.shape[1:], np.nan)
    with suppress(NoStationaryLaw):
        estimate = np.asarray(function(fit.model))
    result = Interval(low[k - 1], high[-k], level, values, estimate[()], chance)
    if result.unanswered:
        warnings.warn(
            f"{result.unanswered} of {n} draws have no answer ({n - len(answers)} for want of a "
            "stationary law). They count against both ends of the interval, and as no in a chance.",
            stacklevel=outside(),
        )
    return result
