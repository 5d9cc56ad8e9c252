"""Coverage of 90% forecast intervals: on simulated records, and walking forward on real ones."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from arch.data import default, frenchdata
from repeat import Run, command_line
from scipy.special import ndtri
from tables import extreme
from tqdm import tqdm

import sdefit as sf
from sdefit.arguments import Array

ENDS = np.array([0.05, 0.95])
STEPS, DT, HORIZONS, FUTURES = 500, 0.04, (2, 25, 75), 1000
MONTHS, FIRST_FIT = (1, 12), 120

MODELS: dict[str, tuple[sf.Model, float, int]] = {
    "OU": (sf.OrnsteinUhlenbeck(), 0, 1),
    "CIR": (sf.CoxIngersollRoss(), 0, 1),
    "double well": (sf.double_well(), 0, 1),
    "OU, noise 0.2": (sf.OrnsteinUhlenbeck(), 0.2, 1),
    "OU, averaged": (sf.OrnsteinUhlenbeck(), 0, 8),
}
"""A model, the noise of its record, and the number of states that a value is the mean of."""


def simulated(model: sf.Model, noise: float, parts: int, rng: np.random.Generator) -> list[Array]:
    """The share of futures covered at each horizon, by `forecast` and by `transition`.

    First from the last value; then from a new record high, with the record cut off there.
    """

    def recorded(states: Array) -> Array:
        means = states[..., 1:].reshape(*states.shape[:-1], -1, parts).mean(axis=-1)
        return means + noise * rng.standard_normal(means.shape)

    def covered(values: Array, state: float) -> Array:
        fit = sf.fit_diffusion(values, DT)
        steps = max(HORIZONS) * parts
        futures = recorded(model.simulate(steps, DT / parts, paths=FUTURES, start=state, rng=rng))
        later = futures[:, np.subtract(HORIZONS, 1)]
        laws = [[law(h * DT) for h in HORIZONS] for law in (fit.forecast, fit.transition)]
        ends = np.array([[p.quantile(values[-1], ENDS) for p in row] for row in laws])[:, None]
        return np.mean((ends[..., 0] <= later) & (later <= ends[..., 1]), axis=1)

    highs = np.zeros(0, dtype=int)
    shares: list[Array] = []
    while not len(highs):
        states = model.simulate(4 * STEPS * parts, DT / parts, rng=rng)
        values = recorded(states)
        shares = shares or [covered(values[:STEPS], states[STEPS * parts])]
        windows = np.lib.stride_tricks.sliding_window_view(values, STEPS)
        highs = np.flatnonzero(windows.argmax(axis=1) == STEPS - 1)
    first = highs[0]
    return [*shares, covered(values[first : first + STEPS], states[(first + STEPS) * parts])]


def ou_interval(past: Array, months: int) -> Array:
    """That of the Ornstein-Uhlenbeck process fitted by least squares, as an autoregression."""
    slope, constant = np.polyfit(past[:-1], past[1:], 1)
    spread = np.std(past[1:] - slope * past[:-1] - constant, ddof=2)
    powers = slope ** np.arange(months)
    mean = slope**months * past[-1] + constant * powers.sum()
    return mean + spread * np.linalg.norm(powers) * ndtri(ENDS)


def walk_forward(values: Array, every: int) -> Array:
    """Hits and interval scores: origins × horizons × (forecast, transition, OU) × 2."""
    results = []
    for now in range(FIRST_FIT, len(values) - max(MONTHS), every):
        past = values[: now + 1]
        try:
            fit = sf.fit_diffusion(past, 1 / 12)
        except ValueError as error:
            tqdm.write(f"No fit at month {now}, which is left out for all methods: {error}")
            continue
        for months in MONTHS:
            laws = fit.forecast(months / 12), fit.transition(months / 12)
            for low, high in [
                *(p.quantile(past[-1], ENDS) for p in laws),
                ou_interval(past, months),
            ]:
                miss = max(low - values[now + months], values[now + months] - high, 0)
                results.append([low <= values[now + months] <= high, high - low + miss / ENDS[0]])
    return np.reshape(results, (-1, len(MONTHS), 3, 2))


def report(run: Run, series: dict[str, Array]) -> None:
    every = run.options.every
    walks = {name: walk_forward(x, every) for name, x in tqdm(series.items(), leave=False)}
    walks = {name: walk for name, walk in walks.items() if len(walk)}
    rows: dict[str, tuple] = {
        name: (len(walk), *walk.mean(axis=0).T) for name, walk in walks.items()
    }
    pooled = np.concatenate(list(walks.values()))
    scores = np.exp(np.mean([np.log(score) for *_, score in rows.values()], axis=0))
    rows["all (geometric mean of scores)"] = len(pooled), pooled.mean(axis=0).T[0], scores
    table = []
    for name, (count, hits, scores) in rows.items():
        table.append([name, str(count)])
        for hit, score in zip(hits.T, scores.T):
            table[-1].append(" / ".join(f"{h:.0%}" for h in hit))
            table[-1].append(" / ".join(f"{s / score[2]:.2f}" for s in score[:2]))
    run.table("walk", ["series", "origins", "1 month", "score", "12 months", "score"], table)
    run.text("walk, a year", f"{pooled[:, -1, 0, 0].mean():.0%}")


def on_models(run: Run) -> None:
    rows, usual, at_high = [], [], {}
    for name, case in MODELS.items():
        shares = 100 * np.array(run(partial(simulated, *case), label=name))
        usual += [*shares.mean(axis=0)[0, 0] / 100]
        at_high[name] = shares.mean(axis=0)[1, 0].min() / 100
        errors = shares.std(axis=0)[:, 0] / np.sqrt(len(shares))
        for start, mean, error in zip(("last value", "record high"), shares.mean(axis=0), errors):
            cells = map("{:.0f}% ± {:.1f} ({:.0f}%)".format, mean[0], error, mean[1])
            rows.append([name, start, *cells])
    run.table("forecasts", ["model", "from", *(f"{h} steps" for h in HORIZONS)], rows)
    run.text("forecasts, usual", f"{min(usual):.0%} to {max(usual):.0%}")
    run.text("forecasts, record high", extreme(at_high, ".0%", min))


def on_records(run: Run) -> None:
    series = {"bill rate": 12 * frenchdata.load()["RF"], **default.load()}
    if file := run.options.csv:
        table = pd.read_csv(file, header=0, names=["date", "name", "value"], parse_dates=[0])
        series = dict(list(table.dropna().sort_values("date").groupby("name")["value"]))
    report(run, {name: x.to_numpy() for name, x in series.items()})


def main() -> None:
    parts = {"models": on_models, "records": on_records}
    run = command_line(
        __doc__,
        repetitions=20,
        parts=list(parts),
        csv=("", "other monthly series, in the columns date, name, value"),
        every=(25, "months between origins"),
    )
    warnings.filterwarnings("ignore", ".*set aside")
    for part in run.options.parts:
        parts[part](run)


if __name__ == "__main__":
    main()
