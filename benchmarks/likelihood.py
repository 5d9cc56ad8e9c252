"""The limit for any estimator: exact maximum likelihood, told the true family of models."""

import numpy as np
from scipy.optimize import minimize

import sdefit as sf
from sdefit.arguments import Array

Known = sf.OrnsteinUhlenbeck | sf.CoxIngersollRoss


def maximum_likelihood(family: type[Known], paths: Array, dt: float) -> Known:
    """The θ, σ and mean that make the steps most likely, each given its start."""
    x, y = paths[..., :-1].ravel(), paths[..., 1:].ravel()
    decay, intercept = np.polyfit(x, y, 1)
    theta, mean = -np.log(decay) / dt, intercept / (1 - decay)
    sigma = np.std(y - decay * x) * np.sqrt(2 * theta / (1 - decay**2))
    if family is sf.OrnsteinUhlenbeck:  # Gaussian steps: least squares is the maximum
        return family(theta, sigma, mean)

    start = np.array([theta, sigma / np.sqrt(mean), mean])
    # Moving in rough standard errors lets the search finish in a few steps.
    units = 1 / np.sqrt(len(x) * np.array([dt / 2, 2, dt]))

    def model(move: Array) -> Known:
        return family(*start * np.exp(units * move))

    def loss(move: Array) -> float:
        return -np.log(model(move).transition_density(x, y, dt)).sum()

    return model(minimize(loss, np.zeros(3), method="BFGS", options={"gtol": 0.01, "eps": 1e-4}).x)
