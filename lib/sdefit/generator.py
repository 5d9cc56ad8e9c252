"""The generator b·d/dx + ½σ²·d²/dx², as a random walk on a grid (chapters 10, 12)."""

import numpy as np

from .arguments import Array


def jump_rates(grid: Array, drift: Array, variance: Array) -> tuple[Array, Array]:
    """The rates of jumping down and up that give each point its drift b and variance σ².

    With spacings h₋ and h₊ they are (σ² − b·h₊)/(h₋·(h₋ + h₊)) and (σ² + b·h₋)/(h₊·(h₋ + h₊)).
    Where that would be negative, σ² is raised just enough. The two ends reflect.
    """
    spacing = np.diff(grid)
    below, above = np.r_[spacing[0], spacing], np.r_[spacing, spacing[-1]]
    variance = np.maximum(variance, np.maximum(drift * above, -drift * below))
    down = (variance - drift * above) / (below * (below + above))
    up = (variance + drift * below) / (above * (below + above))
    down[0] = up[-1] = 0
    return down, up


def generator_matrix(down: Array, up: Array) -> Array:
    """The matrix G of the walk, whose transition probabilities over a time t are exp(t·G)."""
    return np.diag(down[1:], -1) + np.diag(up[:-1], 1) - np.diag(down + up)
