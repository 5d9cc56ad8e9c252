"""The time and memory of sdefit and its peers, measured afresh. Use a quiet machine."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import methodcaller
from pathlib import Path

import density_peers
import fault_peers
import force_inference
import kernels
import numpy as np
import pandas as pd
from backtests import real_records
from real_records import JUMP_EVERY, JUMP_SIZE
from repeat import Run, command_line
from scipy.signal import lfilter
from table1 import DT, LAG
from tables import duration, figure
from tqdm import tqdm
from transition import Sample

import sdefit as sf
from sdefit.arguments import Array

MODEL = sf.OrnsteinUhlenbeck()
X = np.linspace(-1.5, 1.5, 100)
SIZES = {"10⁴": 10**4, "10⁶": 10**6}
BRIEF = 0.5
"""A public call is repeated only if it takes fewer seconds than this."""

Call = Callable[[], object]


def seconds(calls: Mapping[str, Call], rounds: int) -> dict[str, float]:
    """The least wall time of each call. Calls take turns, so a busy spell harms them alike.

    The first round pays for imports and compilation, and the minimum leaves it out.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in tqdm(range(rounds), desc=next(iter(calls)), leave=False):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in times.items()}


def extra_memory(call: Call) -> str:
    """The peak of what a call allocates, NumPy's arrays included."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{figure(peak / 1e6)} MB"


def relaxing(kicks: Array) -> Array:
    """Paths of dX = −X dt + dW that get these kicks along their last axis, quickly."""
    return lfilter([1], [1, -np.exp(-DT)], kicks)


def spiral(count: int, rng: np.random.Generator) -> Array:
    """One path of a linear system in two coordinates, quickly."""
    kicks = rng.normal(0, np.sqrt(DT), (count, 2)).view(complex)
    return lfilter([1], [1, -np.exp((-1 + 2j) * DT)], kicks, axis=0).view(float)


def drift(path: Array) -> Array:
    return sf.fit_drift(path, DT)(X)


def diffusion(path: Array) -> Array:
    return sf.fit_diffusion(path, DT).volatility(X)


def transition(paths: Array, lag: int = LAG, x: Array = X, y: Array = X) -> Array:
    return sf.fit_transition(paths, DT, t=lag * DT)(x[:, None], y)


def system(path: Array) -> Array:
    return sf.fit_diffusion(path[None], DT).drift(path[:100])


def jumpdiff_defaults(path: Array) -> object:
    import jumpdiff

    moments = jumpdiff.moments(path / np.diff(path).std())[1]
    return jumpdiff.jump_amplitude(moments), jumpdiff.jump_rate(moments)


def beside_peers(run: Run, rng: np.random.Generator) -> None:
    line, plane = MODEL.simulate(10**6, DT, rng=rng), spiral(10**6, rng)
    rows, ratios = [], defaultdict(list)

    def compare(work: str, own: Call, peers: dict[str, Call], *tasks: str, more: int = 1) -> None:
        """`tasks` are those of the overview, for the first peer. Quick calls get `more` rounds."""
        times = seconds({work: own, **peers}, more * run.count)
        for peer in peers:
            gain = figure(times[peer] / times[work])
            rows.append([work, duration(times[work]), peer, duration(times[peer]), gain])
        first = next(iter(peers))
        for task in tasks:
            ratios[task, first.split(",")[0], "time"].append(times[work] / times[first])

    peers: dict[str, Call]
    for size, count in SIZES.items():
        work, own, path = f"`fit_drift`, {size} points", partial(drift, line[:count]), line[:count]
        peers = {"kramersmoyal": partial(kernels.kramersmoyal, path[:, None], DT, X[:, None])}
        peers["limit: one `numpy.histogram`"] = partial(np.histogram, path, 2048)
        compare(work, own, peers, "drift", more=8)
        peers = {"SFI, degree 9": partial(force_inference.linear, path[:, None], DT, 9)}
        compare(work, own, peers, "drift")
    for size, count in SIZES.items():
        work, path = f"two coordinates, {size} points", plane[:count]
        for peer, call in [
            ("kramersmoyal", partial(kernels.kramersmoyal, path, DT, path[:100])),
            ("SFI, degree 3", partial(force_inference.linear, path, DT, 3)),
        ]:
            compare(work, partial(system, path), {peer: call}, "2-D drift")
    noisy = line[:10_000] + rng.normal(0, np.diff(line).std(), 10_000)
    peers = {
        f"SFI, {k}, degree 3": partial(fault_peers.sfi_fit, k, 3, noisy, DT, True)
        for k in ("parametric", "linear")
    }
    compare(
        "b and σ, 10⁴ noisy points", partial(diffusion, noisy), peers, "drift, noise", "σ, noise"
    )
    jumps = rng.normal(0, JUMP_SIZE, 25_000) * (rng.random(25_000) < 1 / JUMP_EVERY)
    path = relaxing(np.sqrt(DT) * (rng.normal(size=25_000) + jumps))
    own, peers = partial(diffusion, path), {"jumpdiff": partial(jumpdiff_defaults, path)}
    compare("b and σ, 25,000 points with jumps", own, peers, "σ, jumps", more=2)
    sample = Sample.draw(MODEL, rng)
    own = partial(transition, sample.paths, LAG, sample.x, sample.y)
    for peer, density in [
        ("statsmodels", density_peers.statsmodels_density),
        ("flexcode", density_peers.flexcode_tuned),
    ]:
        peers = {peer: partial(density, *sample.pairs(), sample.x, sample.y)}
        compare("`fit_transition`, N = 100", own, peers, "density")
    peers = {"the same, `import scipy.linalg`": partial(start_python, "scipy.linalg")}
    compare("start Python, `import sdefit`", partial(start_python, "sdefit"), peers, more=2)
    run.table("speed", ["work", "time", "beside", "time", "times as fast"], rows)
    run.headlines(ratios)


def long_table(paths: Array) -> pd.DataFrame:
    numbers, steps = np.indices(paths.shape).reshape(2, -1)
    return pd.DataFrame({"path": numbers, "time": DT * steps, "x": paths.ravel()})


def calls_by_size(count: int, rng: np.random.Generator) -> dict[str, Call]:
    """The calls whose cost follows the record, on one of so many values."""
    path, plane = relaxing(rng.normal(0, np.sqrt(DT), count)), spiral(count, rng)
    noisy, blurred = (x + rng.normal(0, np.sqrt(DT), x.shape) for x in (path, plane))
    series = pd.Series(path, pd.date_range("2000", periods=count, freq="min"))
    long, short = (long_table(path.reshape(-1, length)) for length in (1000, 5))
    fit_table = partial(sf.fit_diffusion, state="x", path="path", time="time")
    fit = partial(sf.fit_diffusion, dt=DT)
    model, through_noise, planar = fit(path), fit(noisy), fit(plane[None])
    return {
        "`fit_drift`": partial(sf.fit_drift, path, DT),
        "`fit_diffusion`, an array": partial(fit, path),
        "the same, a Series with dates": partial(fit, series),
        "the same, a long table": partial(fit_table, long),
        "paths of 5 values, an array": partial(fit, path.reshape(-1, 5)),
        "the same, a list": partial(fit, list(path.reshape(-1, 5))),
        "the same, a long table of them": partial(fit_table, short),
        "one path, with noise": partial(fit, noisy),
        "two coordinates": partial(fit, plane[None]),
        "two coordinates, with noise": partial(fit, blurred[None]),
        "`fit_transition`": partial(sf.fit_transition, path, DT, t=10 * DT),
        "`fit_parametric`": partial(sf.fit_parametric, path, DT, family=type(MODEL)),
        "`compare`, two halves": partial(sf.compare, path[: count // 2], path[count // 2 :], DT),
        "`check`": model.check,
        "`check`, two coordinates": planar.check,
        "`smooth`, with noise": through_noise.smooth,
        "`predict`, a quantile": lambda: model.predict(path).quantile(0.05),
        "`simulate`, 100 paths": partial(model.simulate, count // 100, DT, paths=100, rng=0),
    }


def other_calls(rng: np.random.Generator) -> Iterator[tuple[str, Call]]:
    fit, space = partial(sf.fit_diffusion, dt=DT), relaxing(rng.normal(0, DT**0.5, (3, 20_000))).T
    yield "three coordinates, 20,000 points", partial(fit, space[None])
    yield "the same, with noise", partial(fit, rng.normal(space, DT**0.5)[None])
    oil = real_records()["log oil price"][:5000]
    yield "time as the covariate, 5,000 oil prices", partial(fit, oil, covariate=np.arange(5000))
    path = sf.CoxIngersollRoss().simulate(4999, DT, rng=rng)
    yield "a season, 5,000 points", partial(fit, path, season=100 * DT)
    model = fit(path)
    yield "a fit and its printout, 5,000 points", lambda: str(fit(path))
    yield "`forecast`, a quantile from one start", lambda: model.forecast(1).quantile(path[0], 0.05)
    yield "the same, a step from 4,500", lambda: model.forecast(DT).quantile(path[:4500], 0.05)
    passage = methodcaller("passage_time", *np.quantile(path, [0.25, 0.75]))
    yield "`interval` of a passage time", partial(model.interval, passage, rng=0)


def processor_time(call: Call, rounds: int) -> str:
    """The least of so many calls, or that of the first if it is long."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
        if times[-1] > BRIEF:
            break
    return duration(min(times))


def public_calls(run: Run, rng: np.random.Generator) -> None:
    times = defaultdict(list)
    for size, count in SIZES.items():
        for work, call in tqdm(calls_by_size(count, rng).items(), desc=size, leave=False):
            times[work].append(processor_time(call, run.count))
    header = ["call", *(f"{size} points" for size in SIZES)]
    run.table("calls", header, ([work, *own] for work, own in times.items()))
    run.text("calls, a million", times["`fit_diffusion`, an array"][-1])
    run.text("calls, a noisy million", times["two coordinates, with noise"][-1])
    others = tqdm(other_calls(rng), leave=False)
    rows = [[work, processor_time(call, run.count)] for work, call in others]
    run.table("calls, others", ["call", "time"], rows)


def start_python(module: str) -> None:
    subprocess.run([sys.executable, "-c", f"import {module}"], check=True)


def growth(run: Run, rng: np.random.Generator) -> None:
    rows, path = [], MODEL.simulate(10**7 - 1, DT, rng=rng)

    def add(work: str, fit: Callable[[Array], object], data: Array) -> None:
        calls = {work: partial(fit, data[: len(data) // 10]), "tenfold": partial(fit, data)}
        small, large = seconds(calls, run.count).values()
        sizes = (
            f"{duration(t)}, {extra_memory(c)}" for t, c in zip((small, large), calls.values())
        )
        rows.append([work, *sizes, figure(large / small)])

    add("`fit_drift`", drift, path)
    add("`fit_diffusion`, two coordinates", system, spiral(10**7, rng))
    add("`fit_transition`, one path", transition, path)
    add("`fit_transition`, paths of 25 values", partial(transition, lag=5), path.reshape(-1, 25))
    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder) / "path").open("wb") as stream:
            for _ in range(10):
                path = MODEL.simulate(10**7, DT, start=path[-1], rng=rng)[1:]
                path.tofile(stream)
        add("`fit_drift`, 10⁷ and 10⁸ points in a file", drift, np.memmap(file, float, mode="r"))
    run.table("growth", ["work", "10⁶ points", "10⁷ points", "ratio of times"], rows)


def main() -> None:
    parts = {"calls": public_calls, "peers": beside_peers, "growth": growth}
    run = command_line(f"{__doc__} A repetition is a round of calls.", 2, parts=list(parts))
    warnings.filterwarnings("ignore", ".*set aside")
    for part in run.options.parts:
        parts[part](run, np.random.default_rng(run.options.seed))


if __name__ == "__main__":
    main()
