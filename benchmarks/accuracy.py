"""The default fit and its 95% bands on the fourteen models, from one path with nΔ = 500."""

import numpy as np
from kernels import nadaraya_watson
from models import FURTHER, SIX, central, relative_error
from repeat import command_line
from store import simulated
from tables import extreme, figure, geometric_mean, share
from tqdm import tqdm

import sdefit as sf
from sdefit.arguments import Array

STEPS, DT = 25_000, 0.02


def coverage(curve: sf.AveragedFit, x: Array, truth: Array) -> list[float]:
    """Pointwise and simultaneous coverage; the pointwise half-width, and the squared error."""
    low, high = np.transpose([curve.band(x, simultaneous=k) for k in (False, True)], (1, 0, 2))
    covered = (low <= truth) & (truth <= high)
    width, error = np.mean(high[0] - low[0]) / 2, np.mean((curve(x) - truth) ** 2)
    return [covered[0].mean(), covered[1].all(), width, error]


def measure(model: sf.Model, path: Array) -> tuple:
    fit, x = sf.fit_diffusion(path, DT), central(path)
    b, sigma = model.drift(x), model.volatility(x)
    kernels = nadaraya_watson(path[:, None], DT, x[:, None])[..., 0]
    return (
        np.mean((fit.drift(x) - b) ** 2),
        np.mean((kernels - b) ** 2, axis=1),
        relative_error(fit.volatility(x[1:-1]) / sigma[1:-1], 1),
        coverage(fit.drift, x[4:-4], b[4:-4]),
        coverage(fit.volatility, x[4:-4], sigma[4:-4]),
    )


def main() -> None:
    run = command_line(f"{__doc__} A repetition is a path of each.", repetitions=40)
    errors, bands, ratios, at_points, everywhere, widths = [], [], [], [], {}, []
    for name, model in tqdm((SIX | FURTHER).items(), leave=False):
        paths = simulated(model, STEPS, DT, run.count, name, run.options.seed)
        risk, kernels, error, *curves = map(np.array, zip(*(measure(model, p) for p in paths)))
        ratios.append(risk.mean() / kernels.mean(axis=0).min())
        errors.append([name, figure(ratios[-1]), f"{error.mean():.1%}", f"{error.max():.1%}"])
        bands.append([name])
        for f, (pointwise, whole, width, squared) in zip("bσ", (curve.T for curve in curves)):
            excess = width.mean() / (1.96 * np.sqrt(squared.mean()))
            at_points.append(pointwise.mean())
            everywhere[f"{f} of “{name}”"] = whole.mean()
            widths.append(excess)
            bands[-1] += [
                f"{share(pointwise)} ({excess:.2f})",
                f"{whole.sum():.0f} of {len(whole)}",
            ]
    errors.append(["geometric mean", figure(geometric_mean(ratios)), "", ""])
    run.table("accuracy", ["model", "drift risk over the kernel's", "σ, mean", "σ, worst"], errors)
    kinds = [f"{curve}, {kind}" for curve in "bσ" for kind in ("pointwise", "simultaneous")]
    run.table("bands", ["model", *kinds], bands)
    run.text("bands, pointwise", f"{min(at_points):.0%} to {max(at_points):.0%}")
    run.text("bands, widest", f"{max(widths):.1f}")
    run.text("bands, least simultaneous", extreme(everywhere, ".0%", min))


if __name__ == "__main__":
    main()
