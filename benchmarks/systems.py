"""The systems that the benchmarks of several coordinates use. See results.md."""

import numpy as np

import sdefit as sf

PLANAR = {
    "spiral": sf.System(
        lambda x, y: (-x - 2 * y, 2 * x - y), [[1, 0], [0.5, 0.8]], [(-3, 3), (-3, 3)]
    ),
    "cycle": sf.System(
        lambda x, y: (x * (1 - x * x - y * y) - 2 * y, y * (1 - x * x - y * y) + 2 * x),
        0.6,
        [(-2, 2), (-2, 2)],
    ),
    "two wells": sf.System(
        lambda x, y: (x - x**3 - x * y * y, -(1 + x * x) * y), 0.7, [(-2.2, 2.2), (-2, 2)]
    ),
    "switch": sf.System(
        lambda x, y: (3 / (1 + y * y) - x, 3 / (1 + x * x) - y), 0.5, [(-1.5, 4.5), (-1.5, 4.5)]
    ),
    "waves": sf.System(
        lambda x, y: (1.5 * np.sin(2 * y) - x, 1.5 * np.tanh(3 * x) - y), 1, [(-4, 4), (-4, 4)]
    ),
    "predation": sf.System(
        lambda x, y: (x * (2 - x - 0.8 * y), y * (1.2 * x - 0.6 - 0.6 * y)),
        lambda x, y: [0.35 * x, 0.35 * y],
        [(0.1, 3), (0.1, 3)],
    ),
    "hill": sf.System(
        lambda x, y: (2 * np.exp(-2 * (x - 0.5) ** 2 - y * y) - x, np.sin(x * y + x) - y),
        lambda x, y: [[0.8, 0], [0.6 * np.tanh(x), 0.6]],
        [(-2.5, 3), (-3, 3)],
    ),
    "neuron": sf.System(
        lambda x, y: (2 * (x - x**3 / 3 - y), 0.5 * (x + 0.5 - 0.8 * y)),
        lambda x, y: [0.7 + 0.2 * np.tanh(y), 0.3 * np.sqrt(1 + x * x / 2)],
        [(-3, 3), (-2, 2.2)],
    ),
}
"""Five with constant noise, and three whose noise depends on the state."""

STARTS = {"predation": (1.0, 1.0)}
"""Paths start here, and not from the stationary law."""
