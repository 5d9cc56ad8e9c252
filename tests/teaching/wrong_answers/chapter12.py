import numpy as np


def corrects_only_theta(plain_theta, plain_sigma, dt):
    return -np.log(1 - plain_theta * dt) / dt, plain_sigma


def forgets_the_root(plain_theta, plain_sigma, dt):
    theta = -np.log(1 - plain_theta * dt) / dt
    return theta, plain_sigma * 2 * theta * dt / (1 - np.exp(-2 * theta * dt))


def counts_one_error(path, dt):
    moves = np.diff(path)
    noise = -np.mean(moves[1:] * moves[:-1])
    return np.sqrt(noise), np.sqrt((np.mean(moves**2) - noise) / dt)


def returns_variances(path, dt):
    moves = np.diff(path)
    noise = -np.mean(moves[1:] * moves[:-1])
    return noise, (np.mean(moves**2) - 2 * noise) / dt


def by_two_lags(path, dt):
    one, two = np.var(np.diff(path)), np.var(path[2:] - path[:-2])
    return np.sqrt(one - two / 2), np.sqrt((two - one) / dt)


def squares_the_moves(path, dt):
    return np.sqrt(np.mean(np.diff(path) ** 2) / dt)


def forgets_the_constant(path, dt):
    sizes = np.abs(np.diff(path))
    return np.sqrt(np.mean(sizes[1:] * sizes[:-1]) / dt)


WRONG = {
    "12.2": {corrects_only_theta: "volatility too", forgets_the_root: "multiplies σ²"},
    "12.3": {counts_one_error: "How many errors", returns_variances: "not variances"},
    "12.4": {squares_the_moves: "jumps still count", forgets_the_constant: "mean product"},
}
RIGHT = {"12.3": [by_two_lags]}
