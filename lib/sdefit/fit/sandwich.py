"""The sandwich variance of the score, by whole paths and by blocks of time (chapter 18).

If steps are independent, the scores of a block have the sum of their variances. The ratio of the
two is a design effect. That of the slopes divides the likelihood, as in Rao and Scott's correction,
so it also tempers the choice of a shape. That of the constant adds to the variance of the level.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from ..arguments import Array
from .filter import all_residuals
from .scoring import Fit
from .step_model import Estimate, Sample

TIME_BLOCKS, PATH_BLOCKS = 20, 200
"""The number of blocks of time, and the most blocks of whole paths."""

SIGNIFICANCE = 0.0005
"""A design effect counts if independent steps give one so large with no more than this chance."""


def with_sandwich(found: Estimate, refit: Callable[[Array], Estimate]) -> Estimate:
    """The estimate with honest errors. `refit` divides each function's likelihood by a number."""
    if len(found.data.firsts) <= 3 and found.clustering is None:
        return found  # any dependence along one path is memory or clustering
    effects, sample = _design_effects(found, found.residuals.sample), found.residuals.sample
    if found.clustering is None and np.all(effects == 1):
        return found
    if len(sample.rows) < found.model.counts.sum():
        effects = _design_effects(found, sample := all_residuals(found))
    model, (of_level, of_slopes), d = found.model, effects, found.data.dimension
    mean = model.counts @ model.design(model.points) / model.counts.sum()
    wanted = of_level * [mean @ fit.covariance @ mean for fit in found.fit.posteriors[: 2 * d]]
    if found.clustering is not None:  # the level is that of the squares before the factor
        squares = sample.z**2 * sample.factor
        for blocks in _blocks(found, sample.rows):
            sums = _block_sums(squares / squares.mean(axis=1, keepdims=True) - 1, blocks)
            wanted[d:] = np.maximum(wanted[d:], sums / len(blocks) ** 2 * found.data.stride)
    found = refit(of_slopes) if of_slopes.max() > 1 else found
    fits = list(found.fit.posteriors)
    for k, variance in enumerate(wanted):
        error = np.sqrt(max(variance - mean @ fits[k].covariance @ mean, 0))
        fits[k] = fits[k].shifted(model.prior.line[:, 0], 0, error)
    return replace(found, fit=Fit(fits, found.fit.converged))


def _design_effects(found: Estimate, sample: Sample) -> Array:
    """For each b and then each g: a row for its level, and one for its worst slope."""
    x = sample.x - sample.x.mean(axis=1, keepdims=True)
    scores = np.vstack([sample.z, sample.z**2])
    scores = (scores - scores.mean(axis=1, keepdims=True))[:, None] * np.vstack([1 + 0 * x[0], x])
    effects, alone = np.ones(scores.shape[:2]), np.sum(scores**2, axis=2) * found.data.stride
    for blocks in _blocks(found, sample.rows):
        ratios = _block_sums(scores, blocks) / np.where(alone > 0, alone, np.inf)
        freedom = int(np.count_nonzero(np.bincount(blocks))) - 1
        is_significant = np.any(
            ratios * max(freedom - 2, 1) > scipy.special.chdtri(freedom, SIGNIFICANCE),
            1,
            keepdims=True,
        )
        effects = np.maximum(effects, ratios * is_significant)
    return np.array([effects[:, 0], effects[:, 1:].max(axis=1)])


def _blocks(found: Estimate, rows: Array) -> list[Array]:
    """The block of each step: by time, and by path, where those give three blocks or more."""
    time, path = found.data.time(rows), found.data.path_of(rows)
    by_time = (time - time.min()) * (TIME_BLOCKS * (1 - 1e-6 * np.pi) / (np.ptp(time) or 1))
    both = by_time.astype(int), path % PATH_BLOCKS
    return [blocks for blocks in both if np.count_nonzero(np.bincount(blocks)) > 2]


def _block_sums(scores: Array, blocks: Array) -> Array:
    """The variance of the total of each row of scores, from the totals of its blocks.

    With few blocks it is uncertain itself, so it is raised to that of Student's law.
    """
    sums = np.apply_along_axis(lambda own: np.bincount(blocks, own), -1, scores)
    count = np.count_nonzero(np.bincount(blocks))
    return np.sum(sums**2, axis=-1) * count / max(count - 3, 1)
