"""One-step forecasts of real records beside AR(2)-GARCH-t, each fitted to the first 70%."""

import time
import warnings

import numpy as np
import statsmodels.api as sm
from arch import arch_model
from arch.data import default, frenchdata, nasdaq, sp500, vix, wti
from repeat import command_line
from tables import extreme, figure, geometric_mean

import sdefit as sf
from sdefit.arguments import Array

LEVELS = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])


def real_records() -> dict[str, Array]:
    sea = sm.datasets.elnino.load_pandas().data.iloc[:, 1:]
    yields = default.load()
    series = {
        "bill rate": frenchdata.load()["RF"],
        "log VIX": np.log(vix.load()["vix"]),
        "log oil price": np.log(wti.load().iloc[:, 0]),
        "log S&P 500": np.log(sp500.load()["Close"]),
        "log Nasdaq": np.log(nasdaq.load()["Close"]),
        "credit spread": yields["BAA"] - yields["AAA"],
        "sea temperature, less its season": (sea - sea.mean()).stack(),
        "carbon dioxide": sm.datasets.co2.load_pandas().data["co2"],
        "sunspots": sm.datasets.sunspots.load_pandas().data["SUNACTIVITY"],
    }
    return {name: own.dropna().to_numpy(dtype=float) for name, own in series.items()}


def garch_quantiles(values: Array, cut: int) -> Array:
    """Of each value from `cut` on. The optimiser wants increments of about size 1."""
    unit = np.diff(values[:cut]).std()
    centred = (values - values[:cut].mean()) / unit
    model = arch_model(centred, mean="ar", lags=2, dist="t", rescale=False)
    fit = model.fit(last_obs=cut, disp="off", show_warning=False)
    ahead = fit.forecast(horizon=1, start=cut - 1)
    z = model.distribution.ppf(LEVELS, fit.params.iloc[-1:])
    quantiles = ahead.mean.to_numpy() + np.sqrt(ahead.variance.to_numpy()) * z
    return values[:cut].mean() + unit * quantiles[:-1]


def own_quantiles(values: Array, cut: int) -> Array:
    return sf.fit_diffusion(values[:cut], 1).predict(values).quantile(LEVELS)[cut:]


def backtest(values: Array) -> Array:
    """The quantile loss, the coverage of 90% intervals and the least time: ours, and GARCH's."""
    cut, columns = int(0.7 * len(values)), []
    for method in own_quantiles, garch_quantiles:
        seconds = np.inf
        for _ in range(2):  # the first call pays for imports
            start = time.process_time()
            miss = values[cut:, None] - method(values, cut)
            seconds = min(seconds, time.process_time() - start)
        covered = np.mean((miss[:, 1] >= 0) & (miss[:, -2] <= 0))
        columns.append([np.mean(miss * (LEVELS - (miss < 0))), covered, seconds])
    return np.array(columns).T


def main() -> None:
    run, rows = command_line(__doc__, repetitions=1), []
    warnings.filterwarnings("ignore", ".*set aside")
    losses, coverage, times = {}, {}, {}
    for name, values in real_records().items():
        loss, covered, seconds = backtest(values)
        losses[name], times[name] = loss[0] / loss[1], seconds[0] / seconds[1]
        coverage[name] = covered[0]
        faults = ", ".join(sf.fit_diffusion(values, 1).check().found) or "nothing"
        rows.append([name, f"{losses[name]:.2f}", "{:.0%}, {:.0%}".format(*covered)])
        rows[-1] += [figure(times[name]), faults]
    mean_loss, mean_time = (geometric_mean(own.values()) for own in (losses, times))
    rows.append(["geometric mean", f"{mean_loss:.3f}", "", figure(mean_time), ""])
    header = ["loss over GARCH's", "90% intervals cover: ours, GARCH's", "time over GARCH's"]
    run.table("backtests", ["record", *header, "check() finds"], rows)
    run.text("backtests, worst loss", extreme({k: r - 1 for k, r in losses.items()}, ".0%"))
    run.text("backtests, least coverage", extreme(coverage, ".0%", min))
    ratios = {"error": losses.values(), "time": times.values()}
    run.headlines({("forecast", "arch", measure): own for measure, own in ratios.items()})


if __name__ == "__main__":
    main()
