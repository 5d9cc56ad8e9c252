"""What one step of finite length does to the drift and the variance (chapter 12).

The mean and variance of an increment, divided by Δ, are not b and σ² but averages of them over
where the path goes during the step. With P_s the transition operator and g_s(x) = d/dx E_x[X_s],

    variance/Δ = (1/Δ)·∫₀^Δ P_s[σ²·g²_{Δ−s}] ds,

and a small change h in b changes mean/Δ by (1/Δ)·∫₀^Δ P_s[h·g_{Δ−s}] ds.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from .arguments import Array
from .cells import Cells
from .generator import generator_matrix, jump_rates

MARGIN = np.array([0.5, 1, 2, 4, 8, 16])
"""Extra points beyond each end of the grid, in units of one step's reach."""


class Blur(NamedTuple):
    """A cell sees a function f as f(cell) + shift, and a change h as h(cell) + kernel·h(grid)."""

    shift: Array
    kernel: Array


def no_blur(cells: Cells) -> Blur:
    return Blur(np.zeros(len(cells.x)), np.zeros((len(cells.x), len(cells.grid))))


def blurs(cells: Cells, drift: Array, log_variance: Array) -> tuple[Blur, Blur]:
    """The blurs of b and of log σ², for the diffusion with these values on the cells' grid."""
    position = np.interp(cells.x, cells.grid, np.arange(len(cells.grid)))
    interpolation = np.maximum(1 - np.abs(position[:, None] - np.arange(len(cells.grid))), 0)
    results = no_blur(cells), no_blur(cells)
    for step in np.unique(cells.step):
        own = cells.step == step
        for result, blur in zip(results, _on_grid(cells.grid, drift, np.exp(log_variance), step)):
            result.shift[own] = interpolation[own] @ blur.shift
            result.kernel[own] = interpolation[own] @ blur.kernel
    return results


def _on_grid(grid: Array, drift: Array, variance: Array, step: float) -> tuple[Blur, Blur]:
    from scipy.linalg import expm

    # A step may end beyond the data, where b and σ are taken to stay as they are at the edge.
    ends = [0, -1]
    reach = np.abs(drift[ends]) * step + np.sqrt(variance[ends] * step)
    reach = np.maximum(reach, np.diff(grid)[ends])
    x = grid - grid[len(grid) // 2]
    x = np.r_[x[0] - reach[0] * MARGIN[::-1], x, x[-1] + reach[1] * MARGIN]
    inner = slice(len(MARGIN), -len(MARGIN))
    nearest = np.clip(np.arange(len(x)) - len(MARGIN), 0, len(grid) - 1)
    identity = np.eye(len(grid))
    extension = identity[nearest]

    generator = generator_matrix(*jump_rates(x, drift[nearest], variance[nearest]))
    # Simpson's rule needs panels shorter than the time in which the drift acts.
    relaxation = np.median(np.abs(np.diff(drift) / np.diff(grid))) * step
    panels = 2 * int(np.clip(np.ceil(relaxation), 1, 32))
    one_panel = expm(generator * step / panels)
    transitions = np.array(
        list(accumulate([one_panel] * panels, np.matmul, initial=np.eye(len(x))))
    )
    slopes = np.gradient(transitions @ x, x, axis=1)[::-1]
    rule = np.r_[1, np.tile([4, 2], panels // 2)[:-1], 1] / (3 * panels)

    def averaged(weights: Array) -> Array:
        """The matrix of h ↦ (1/Δ)·∫ P_s[weights_s·h] ds."""
        return np.einsum("sij,sj->ij", transitions[:, inner], rule[:, None] * weights) @ extension

    moves = x - x[:, None]
    mean_move = (transitions[-1] * moves).sum(axis=1)
    spread = (transitions[-1] * moves**2).sum(axis=1) - mean_move**2
    walk_variance = (generator * moves**2).sum(axis=1)
    of_variance = averaged(variance[nearest] * slopes**2)
    return (
        Blur(mean_move[inner] / step - drift, averaged(slopes) - identity),
        Blur(
            np.log(np.maximum(spread / (step * walk_variance), 1e-12)[inner]),
            of_variance / of_variance.sum(axis=1, keepdims=True) - identity,
        ),
    )


def refuse_independent(cells: Cells) -> None:
    """Raise an error if a state says almost nothing about the next one."""
    short = cells.step <= np.average(cells.step, weights=cells.count) * 1.01
    x, count = cells.x[short], cells.count[short]
    x = x - np.average(x, weights=count)
    if not x.any():
        return
    memory = 1 + x @ (cells.mean * cells.time)[short] / (count @ x**2)
    if memory < np.clip(3 / np.sqrt(count.sum()), 0.15, 0.3):
        raise ValueError(
            f"Successive values are nearly independent (the slope of each on the one before is "
            f"{memory:.2f}), so the dynamics cannot be recovered. Sample more often, and check "
            "that the values are levels, not returns, in time order, with each path in a row."
        )
