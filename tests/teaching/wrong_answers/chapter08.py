import numpy as np

import sdefit as sf


def flattens_first(paths, lag):
    first, last = paths.ravel()[:-lag], paths.ravel()[lag:]
    seen = ~np.isnan(first + last)
    return first[seen], last[seen]


def keeps_missing(paths, lag):
    return paths[:, :-lag].ravel(), paths[:, lag:].ravel()


def squares_at_the_pairs(Theta, starts, ends):
    m1, m2 = Theta.shape
    h = np.sum(sf.Hermite()(starts, m1) @ Theta * sf.Hermite()(ends, m2), axis=1)
    return np.mean(h**2 - 2 * h)


def does_not_clip(raw, grid, level):
    return raw[grid > level].sum() / raw.sum()


def does_not_scale(raw, grid, level):
    return np.maximum(raw, 0)[grid > level].sum() * (grid[1] - grid[0])


def by_the_cdf(raw, grid, level):
    cdf = np.cumsum(np.maximum(raw, 0))
    return 1 - np.interp(level, grid, cdf / cdf[-1])


WRONG = {
    "8.2": {flattens_first: "one path ends", keeps_missing: "missing end"},
    "8.3": {squares_at_the_pairs: "over all y"},
    "8.5": {does_not_clip: "never negative", does_not_scale: "total mass"},
}
RIGHT = {"8.5": [by_the_cdf]}
