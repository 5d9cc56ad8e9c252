"""Fit dX = -2X dt + dW with an installed sdefit, and compare with the truth."""

import sys
from pathlib import Path

import numpy as np

import sdefit as sf

assert Path(sf.__file__).is_relative_to(sys.prefix), f"{sf.__file__} is not the installed copy"

dt = 0.01
rng = np.random.default_rng(0)
paths = np.zeros((100, 2000))
for k in range(1, 2000):
    paths[:, k] = (1 - 2 * dt) * paths[:, k - 1] + rng.normal(scale=dt**0.5, size=100)

x = np.linspace(-0.5, 0.5, 5)
np.testing.assert_allclose(sf.fit_drift(paths, dt=dt)(x), -2 * x, atol=0.15)
np.testing.assert_allclose(sf.fit_volatility(paths, dt=dt)(x), 1, rtol=0.03)
print(f"fitted with {sf.__file__}")
