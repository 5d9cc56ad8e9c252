"""Models that the data make plausible, and intervals from their answers (chapter 14)."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arguments import Array, ReadOnly, Seed, outside, probability, whole
from ..models.base import Jumps, NoStationaryLaw
from ..models.field import Field, correlations
from ..progress import tracked
from .result import FitResult

MOST_DRAWS = 100_000
"""Each is a model, kept in memory."""


def random_draw(fit: FitResult, rng: np.random.Generator) -> Any:
    """The model with errors R·ξ added to its coefficients, for their roots R and normal ξ."""
    model, xi = fit.model, rng.standard_normal(fit.posterior_roots.shape[:2])
    if isinstance(model, Field):  # the errors of the drifts are correlated as the noises are
        d, cover = model.dimension, model.cover
        zeta = np.average(model.space.sums(cover.points, model.zeta.T), 0, cover.counts)
        xi[:d] = np.linalg.cholesky(correlations(zeta[None], d)[0]) @ xi[:d]
    errors = np.einsum("fij,fj->fi", fit.posterior_roots, xi)
    return model.perturbed(errors, _drawn_jumps(model.jumps, rng))


def _drawn_jumps(jumps: Jumps, rng: np.random.Generator) -> Jumps:
    """With n jumps, the rate is multiplied by Gamma(n)/n, and the sizes are resampled."""
    if n := len(jumps.sizes):
        picks = rng.integers(n, size=n)
        rate = jumps.rate * rng.gamma(n) / n
        jumps = Jumps(rate, jumps.sizes[picks], jumps.starts[picks], jumps.share)
    return jumps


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
    answers, generator = {}, np.random.default_rng(rng)
    for number in tracked(range(n), "draws"):
        try:
            answers[number] = np.asarray(function(random_draw(fit, generator)))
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
