"""The six nested families of functions among which the default fits choose (chapter 7)."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from .arguments import Array
from .cells import Cells

NAMES = ("polynomial", "tanh(2z)", "tanh(z)", "tanh(z/2)", "log, low end", "log, high end")

LOG_MARGIN = 0.1
"""The pole of a logarithm lies beyond the data by this share of the way from the mean."""


@dataclass(frozen=True)
class Families:
    """Functions of the standardised state z = (x − centre)/scale, on [low, high] (chapter 7).

    The first family is the polynomials in z. Each of the others is 1, z, u, u², … for a warp u
    of z: a tanh spends its detail near the centre, a logarithm near one end.
    """

    centre: float
    scale: float
    low: float
    high: float

    @classmethod
    def of(cls, cells: Cells) -> "Families":
        centre = np.average(cells.x, weights=cells.count)
        scale = np.sqrt(np.average((cells.x - centre) ** 2, weights=cells.count))
        return cls(centre, scale, cells.grid[0], cells.grid[-1])

    def __call__(self, x: Array, terms: int) -> Array:
        """The families × len(x) × terms array of the functions at x, which is in range."""
        z = (np.r_[self.low, self.high, x] - self.centre) / self.scale
        low, high = (1 + LOG_MARGIN) * z[:2]
        warps = np.array([z, *np.tanh(np.outer([2, 1, 0.5], z)), np.log(z - low), np.log(high - z)])
        u = (2 * warps[:, 2:] - warps[:, :1] - warps[:, 1:2]) / (warps[:, 1:2] - warps[:, :1])
        # Chebyshev polynomials span the same spaces as the powers, and are far from collinear.
        values = chebvander(u, terms - 1)
        values[1:, :, 2:] = values[1:, :, 1:-1].copy()
        values[1:, :, 1] = u[0]
        return values
