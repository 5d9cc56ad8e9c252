import numpy as np


def regress(x, y, basis, m):
    return np.linalg.pinv(basis(x, m)) @ y


def forgets_the_half(transition, stationary, spacing):
    return stationary @ np.abs(transition - stationary).sum(axis=1) * spacing**2


def uses_one_spacing(transition, stationary, spacing):
    return stationary @ np.abs(transition - stationary).sum(axis=1) * spacing / 2


def weighs_all_starts_alike(transition, stationary, spacing):
    return np.abs(transition - stationary).sum() * spacing**2 / 2


def swaps_start_and_end(transition, stationary, spacing):
    return np.abs(transition - stationary[:, None]).sum(axis=0) @ stationary * spacing**2 / 2


def residual_variance(path, dt, basis, m, points):
    x, y = path[:-1], np.diff(path) / dt
    residuals = y - basis(x, m) @ regress(x, y, basis, m)
    return basis(points, m) @ regress(x, residuals**2, basis, m)


def returns_the_square(path, dt, *rest):
    return dt * residual_variance(path, dt, *rest)


def returns_the_clipped_square(path, dt, *rest):
    return np.clip(dt * residual_variance(path, dt, *rest), 0, None)


def does_not_rescale(*case):
    return np.sqrt(np.clip(residual_variance(*case), 0, None))


def does_not_clip(path, dt, *rest):
    return np.sqrt(dt * residual_variance(path, dt, *rest))


def spread(states, basis, m, points):
    return np.linalg.norm(basis(points, m) @ np.linalg.pinv(basis(states, m)), axis=1)


def counts_points_not_time(path, dt, sigma, basis, m, points):
    return sigma * spread(path[:-1], basis, m, points)


def takes_sigma_for_a_variance(path, dt, sigma, basis, m, points):
    return np.sqrt(sigma / dt) * spread(path[:-1], basis, m, points)


def counts_the_last_state(path, dt, sigma, basis, m, points):
    return sigma / np.sqrt(dt) * spread(path, basis, m, points)


WRONG = {
    "6.2": {
        forgets_the_half: "distance of 1",
        uses_one_spacing: "two integrals",
        weighs_all_starts_alike: "as likely",
        swaps_start_and_end: "one start or one end",
    },
    "6.3": {
        returns_the_square: "σ or σ²",
        returns_the_clipped_square: "σ or σ²",
        does_not_rescale: "Δ is missing",
        does_not_clip: "is negative",
    },
    "6.4": {counts_points_not_time: "Δ is missing", takes_sigma_for_a_variance: "σ or σ²"},
}
RIGHT = {"6.4": [counts_the_last_state]}
