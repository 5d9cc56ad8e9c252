import numpy as np


def trace_with(noise, x, y, basis, m):
    design = basis(x, m)
    residuals = y - design @ np.linalg.pinv(design) @ y
    return np.trace(np.linalg.inv(design.T @ design) @ (design.T * noise(residuals)) @ design)


def takes_sigma_for_its_square(x, y, basis, m):
    return trace_with(np.abs, x, y, basis, m)


def averages_the_noise(x, y, basis, m):
    return trace_with(lambda residuals: np.mean(residuals**2), x, y, basis, m)


def forms_both_matrices(x, y, basis, m):
    return trace_with(np.square, x, y, basis, m)


def weights_by_sigma(x, y, sigma, basis, m):
    design = basis(x, m)
    return np.linalg.solve(design.T / sigma @ design, design.T / sigma @ y)


def scales_rows_by_the_variance(x, y, sigma, basis, m):
    return np.linalg.pinv(basis(x, m) / sigma[:, None] ** 2) @ (y / sigma**2)


def scales_the_responses_only(x, y, sigma, basis, m):
    return np.linalg.pinv(basis(x, m)) @ (y / sigma)


def solves_the_normal_equations(x, y, sigma, basis, m):
    design = basis(x, m)
    return np.linalg.solve(design.T / sigma**2 @ design, design.T / sigma**2 @ y)


WRONG = {
    "5.2": {takes_sigma_for_its_square: "σ or σ²", averages_the_noise: "where the noise is"},
    "5.3": {
        weights_by_sigma: "σ or σ²",
        scales_rows_by_the_variance: "1/σ⁴",
        scales_the_responses_only: "Only the responses",
    },
}
RIGHT = {"5.2": [forms_both_matrices], "5.3": [solves_the_normal_equations]}
