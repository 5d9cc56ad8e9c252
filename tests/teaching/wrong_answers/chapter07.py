import numpy as np


def contrasts(path, dt, basis, largest):
    x, y = path[:-1], np.diff(path) / dt
    designs = [basis(x, m) for m in range(1, largest + 1)]
    return np.array([np.mean((y - d @ np.linalg.lstsq(d, y, rcond=None)[0]) ** 2) for d in designs])


def criterion(path, dt, basis, largest, price):
    return contrasts(path, dt, basis, largest) + price * np.arange(1, largest + 1) / (len(path) - 1)


def refits_each_dimension(path, dt, sigma, basis, largest, kappa):
    return 1 + np.argmin(criterion(path, dt, basis, largest, kappa * sigma**2 / dt))


def returns_the_index(*case):
    return refits_each_dimension(*case) - 1


def forgets_the_step(path, dt, sigma, basis, largest, kappa):
    return 1 + np.argmin(criterion(path, dt, basis, largest, kappa * sigma**2))


def takes_sigma_for_the_variance(path, dt, sigma, basis, largest, kappa):
    return 1 + np.argmin(criterion(path, dt, basis, largest, kappa * sigma / dt))


def stops_at_the_first_dip(path, dt, sigma, basis, largest, kappa):
    values, m = criterion(path, dt, basis, largest, kappa * sigma**2 / dt), 1
    while m < largest and values[m] < values[m - 1]:
        m += 1
    return m


def loops_over_pairs(scores, n, half):
    large = range(half + 1, len(scores) + 1)
    return n * max(min(np.mean(scores[k:m] ** 2) for k in range(1, half + 1)) for m in large)


def forgets_n(scores, n, half):
    return loops_over_pairs(scores, 1, half)


def averages_the_upper_half(scores, n, half):
    return n * (scores[half:] ** 2).mean()


def scores_for(rounds, path, dt, degree, points):
    x, squares = path[:-1], np.diff(path) ** 2 / dt
    line = [np.log(squares.mean())]
    for _ in range(rounds):
        g = np.polyval(line, x)
        line = np.polyfit(x, g + squares / np.exp(g) - 1, degree)
    return np.exp(np.polyval(line, points) / 2)


def ten_rounds(*case):
    return scores_for(10, *case)


def one_round(*case):
    return scores_for(1, *case)


def returns_the_variance(*case):
    return ten_rounds(*case) ** 2


def leaves_out_the_step(path, dt, degree, points):
    return ten_rounds(path, 1, degree, points)


def regresses_the_logarithm(path, dt, degree, points):
    g = np.polynomial.Polynomial.fit(path[:-1], np.log(np.diff(path) ** 2 / dt), degree)
    return np.exp(g(points) / 2)


WRONG = {
    "7.2": {
        returns_the_index: "position in an array",
        forgets_the_step: "Δ is missing",
        takes_sigma_for_the_variance: "σ or σ²",
        stops_at_the_first_dip: "fall again",
    },
    "7.3": {forgets_n: "where is your n", averages_the_upper_half: "two dimensions only"},
    "7.5": {
        one_round: "One round",
        returns_the_variance: "That is σ²",
        leaves_out_the_step: "Δ is missing",
        regresses_the_logarithm: "mean of a logarithm",
    },
}
RIGHT = {"7.2": [refits_each_dimension], "7.3": [loops_over_pairs], "7.5": [ten_rounds]}
