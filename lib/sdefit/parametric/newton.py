"""Newton's method on a log-likelihood, by finite differences (chapter 16)."""

from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..arguments import Array
from ..progress import tracked
from .densities import LogDensities
from .formula import Formula, supported
from .steps import Transitions

MOST_ROUNDS, TOLERANCE, DIFFERENCE = 100, 0.03, 0.003
"""Of Newton's method; then its last step and that of a finite difference, in standard errors."""


class Maximum(NamedTuple):
    """Where the search ended, and each step's `influence` H⁻¹·score on the parameters there."""

    theta: Array
    log_likelihood: float
    influence: Array
    rank: int
    is_identified: Array
    converged: bool


def maximise(
    method: Callable[..., LogDensities], formula: Formula, steps: Transitions, theta: Array
) -> Maximum:
    """Climb from `theta` until a full step is shorter than the `TOLERANCE`."""
    nowhere = np.full(len(steps.x), np.nan)

    def terms(theta: Array, density: LogDensities | None) -> tuple[Array, LogDensities | None]:
        with suppress(ValueError):  # outside the domain of the parameters
            density = density or method(steps, supported(formula(theta), steps))
            return density(formula(theta)), density
        return nowhere, None

    (now, density), converged = terms(theta, None), False
    influence = np.full((len(now), len(theta)), np.nan)
    for _ in tracked(range(MOST_ROUNDS), "rounds"):
        basis, is_identified = _directions(formula, theta, steps)
        moves = DIFFERENCE * basis.T
        up = np.array([terms(theta + move, density)[0] - now for move in moves])
        down = np.array([terms(theta - move, density)[0] - now for move in moves])
        scores, rises = (up - down).T / (2 * DIFFERENCE), up.sum(axis=1)
        hessian = np.diag(rises + down.sum(axis=1))
        for j, k in combinations(range(len(moves)), 2):
            both = np.sum(terms(theta + moves[j] + moves[k], density)[0] - now)
            hessian[j, k] = hessian[k, j] = both - rises[j] - rises[k]
        if not (len(moves) and np.isfinite(hessian).all()):
            break
        curvatures, axes = np.linalg.eigh(-hessian / DIFFERENCE**2)
        inverse = axes / np.maximum(np.abs(curvatures), 1e-6) @ axes.T  # uphill, even at a saddle
        step, influence = inverse @ scores.sum(axis=0), scores @ inverse @ basis.T
        length = np.sqrt(step @ scores.sum(axis=0))
        converged = bool(length < TOLERANCE and curvatures.min() > 1e-6)
        for share in 0.5 ** np.arange(1 if converged else 40):
            # Near the top the grids stay, lest their own small errors hide a small gain.
            trial = terms(moved := theta + share * basis @ step, density if length < 2 else None)
            trial = terms(moved, None) if np.isnan(trial[0]).any() else trial  # the support moved
            if improved := now.sum() < trial[0].sum() < np.inf:
                theta, (now, density) = moved, trial
                break
        if length < TOLERANCE or not improved:
            break
    return Maximum(theta, float(now.sum()), influence, len(moves), is_identified, converged)


def _directions(formula: Formula, theta: Array, steps: Transitions) -> tuple[Array, Array]:
    """Columns that are one standard error long and uncorrelated, and which parameters they fix.

    They whiten the Fisher information of short steps, Σ ∂b·∂bᵀ·Δ/σ² + ∂g·∂gᵀ/2 with g = log σ², so
    the search is free of units. A direction that changes neither b nor σ is left out.
    """
    # At the middles, or a step from where σ is nearly 0 would outweigh all others.
    x = np.sort(steps.x + steps.y)[np.linspace(0, len(steps.x) - 1, 200).astype(int)] / 2
    of_b, of_g = formula.tangents(theta, x)
    of_b *= np.sqrt(steps.dt.mean()) / formula(theta).volatility(x)[:, None]
    rows = np.nan_to_num(np.r_[of_b, of_g / np.sqrt(2)]) * np.sqrt(len(steps.x) / len(x))
    sizes = np.linalg.norm(rows, axis=0)
    sizes[sizes == 0] = 1
    _, singular, axes = np.linalg.svd(rows / sizes, full_matrices=False)
    kept = singular > 1e-8  # a hundred times the error of the derivatives
    return axes[kept].T / singular[kept] / sizes[:, None], np.sum(axes[~kept] ** 2, axis=0) < 1e-8
