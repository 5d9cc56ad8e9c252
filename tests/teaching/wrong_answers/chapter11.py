import numpy as np


def uses_every_year(table, years):
    return ((table - table.mean(axis=0)) / table.std(axis=0)).ravel()


def only_centres(table, years):
    return (table - table[:years].mean(axis=0)).ravel()


def reads_down_the_columns(table, years):
    return ((table - table[:years].mean(axis=0)) / table[:years].std(axis=0)).ravel("F")


def closes_the_gaps(past, x, steps, level):
    past = past[~np.isnan(past)]
    return x + np.quantile(past[steps:] - past[:-steps], [(1 - level) / 2, (1 + level) / 2])


def doubles_the_tails(past, x, steps, level):
    return x + np.nanquantile(past[steps:] - past[:-steps], [1 - level, level])


def forgets_the_start(past, x, steps, level):
    return np.nanquantile(past[steps:] - past[:-steps], [(1 - level) / 2, (1 + level) / 2])


def mean_absolute_error(draws, y):
    return np.mean(np.abs(draws - y))


def forgets_the_half(draws, y):
    return np.mean(np.abs(draws - y)) - np.mean(np.abs(np.subtract.outer(draws, draws)))


def integrates_the_squared_gap_between_distribution_functions(draws, y):
    knots = np.sort(np.append(draws, y))
    below = np.mean(draws <= knots[:-1, None], axis=1)
    return (below - (y <= knots[:-1])) ** 2 @ np.diff(knots)


WRONG = {
    "11.2": {
        uses_every_year: "leaked",
        only_centres: "still in the spread",
        reads_down_the_columns: "time order",
    },
    "11.3": {
        closes_the_gaps: "Closing up the gaps",
        doubles_the_tails: "two tails",
        forgets_the_start: "which state",
    },
    "11.4": {mean_absolute_error: "is missing", forgets_the_half: "twice too large"},
}
RIGHT = {"11.4": [integrates_the_squared_gap_between_distribution_functions]}
