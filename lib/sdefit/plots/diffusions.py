"""Pictures of a whole diffusion: its landscape, its flow, and its diagnostic tests."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from ..arguments import Array
from . import DATA, ESTIMATE, PALETTE, TRUTH
from .estimates import Observed, label_axes, plain_text

Bars = Iterable[tuple[str, Array, int]]
"""For each statistic: its name, its values over their limit, and whether it has 1 side or 2."""


def plot_landscape(
    axes: Any,
    plot_curves: Callable[[tuple[Axes, Axes]], object],
    fixed_points: Iterable[tuple[float, bool]],
    observed: Observed,
    law: tuple[Array, Array, Array] | str,
) -> tuple[Axes, Axes, Axes, Axes]:
    """b and σ by `plot_curves`, the potential, and the stationary density over the histogram.

    `law` holds states, and the potential and the density there; or else why there is no such law.
    """
    if axes is None:
        axes = plt.subplots(2, 2, figsize=(7, 5.8), layout="constrained")[1]
    if np.size(axes) != 4:
        raise ValueError(f"Give four axes, as plt.subplots(2, 2) makes, not {np.size(axes)}.")
    drift, volatility, potential, density = np.ravel(axes)
    plot_curves((drift, volatility))
    for state, attracts in fixed_points:
        drift.plot(state, 0, "o", color=ESTIMATE, mfc=ESTIMATE if attracts else "white", ms=5)
    name, edges, shares = observed
    density.stairs(shares / np.diff(edges), edges, fill=True, color=DATA, alpha=0.4, label="data")
    if isinstance(law, str):
        words = f"No stationary law:\n{law}"
        potential.text(0.5, 0.5, words, ha="center", va="center", transform=potential.transAxes)
        potential.set(xlim=drift.get_xlim(), yticks=[])
    else:
        potential.plot(law[0], law[1], color=ESTIMATE)
        density.plot(law[0], law[2], color=ESTIMATE, label="stationary law")
    label_axes(potential, name, "potential −log π(x)")
    label_axes(density, name, "density π(x)")
    density.set_ylim(0, 1.3 * density.get_ylim()[1])  # room for the legend
    density.legend(fontsize="small")
    return drift, volatility, potential, density


def plot_system(
    ax: Any, model: Any, drivers: tuple[float, ...], current: bool, name: Any, color: str | None
) -> Axes | Sequence[Axes]:
    """What `SystemModel.plot` describes: a phase portrait, or b and σ as curves or as maps."""
    space, curves = model.space, [(drivers, name, color or ESTIMATE)]
    data = space.inside(model._shown())
    if not drivers and model.dimension == 1 and space.driver_names == ["u"]:
        values = np.arange(len(space.levels)) if space.levels else np.unique(data[:, 1])
        names = space.levels or [f"{model.names[1]} = {value:g}" for value in values]
        if len(values) <= len(PALETTE):
            curves = [((float(u),), name, own) for u, name, own in zip(values, names, PALETTE)]
    free = space.axes[: model.dimension] if curves[0][0] else space.axes
    if len(free) > 2:
        raise ValueError(
            "A picture has two axes. Give a value for each driver, as plot(0.5), or plot "
            "drift(states) on a plane of your choice."
        )
    points = 121  # finer than the eye resolves on half a page
    grid = np.array([np.linspace(axis.knots[0], axis.knots[-1], points) for axis in free])
    if model.dimension == 2:
        ax = ax or plt.subplots(figsize=(5, 4.6))[1]
        ax.plot(*data.T[:2], ".", color=DATA, ms=2, alpha=0.4, zorder=0)
        return _portrait(ax, model, grid, drivers, current)
    axes = plt.subplots(1, 2, figsize=(7, 3.3), layout="constrained")[1] if ax is None else ax
    functions = {"drift b": model.drift, "volatility σ": model.volatility}
    for own, (label, function) in zip(axes, functions.items()):
        if len(free) == 1:
            _curves(own, function, grid[0], curves)
            label_axes(own, model.names[0], label)
        else:
            _heat_map(own, function(grid[0][:, None], grid[1]), grid, label)
            own.plot(data[:, 1], data[:, 0], ".", color=DATA, ms=1.5, alpha=0.5)
            label_axes(own, model.names[1], plain_text(model.names[0]))
    return axes


def _curves(ax: Axes, function: Any, x: Array, curves: Iterable[tuple[Any, Any, str]]) -> None:
    """A curve for each value of the drivers, with its name and its colour."""
    for drivers, name, color in curves:
        ax.plot(x, function(x, *drivers), color=color, label=name and plain_text(name))
        if hasattr(function, "band"):
            ax.fill_between(x, *function.band(x, *drivers), color=color, alpha=0.2, lw=0)
        if name:
            ax.legend(fontsize="small")
    ax.axhline(0, color=DATA, lw=0.8, zorder=1)


def _heat_map(ax: Axes, values: Array, grid: Array, label: str) -> None:
    """The state upwards and the driver across; a line marks where b is 0."""
    if np.nanmin(values) < 0 < np.nanmax(values):
        image = ax.pcolormesh(grid[1], grid[0], values, cmap="RdBu_r", norm=CenteredNorm())
        ax.contour(grid[1], grid[0], values, [0], colors="black", linewidths=1)
    else:
        image = ax.pcolormesh(grid[1], grid[0], values, vmin=0)
    image.set_rasterized(True)
    ax.figure.colorbar(image, label=label)


def _portrait(ax: Axes, model: Any, grid: Array, drivers: Sequence[float], current: bool) -> Axes:
    states = np.dstack(np.meshgrid(*grid))
    flow, width = model.drift(states, *drivers), 0.9
    if current:
        carried = flow * model.stationary_density(states, *drivers)[..., None]
        flow = model.current(states, *drivers)
        most, speed = np.linalg.norm(np.array([carried, flow]) / np.ptp(grid, axis=1), axis=3)
        # A current below a hundredth of the largest b·π may be the error of the grid.
        flow[speed < 0.01 * np.nanmax(most)] = np.nan
        width = 0.3 + 2.2 * speed / speed.max()
    ax.streamplot(grid[0], grid[1], flow[..., 0], flow[..., 1], 0.9, width, ESTIMATE)
    for point in model.fixed_points(*drivers):
        fill = TRUTH if point.attracts else "white"
        ax.plot(*point.state, "X" if point.kind == "saddle" else "o", mec=TRUTH, mfc=fill, ms=8)
    ax.set(xlim=grid[0][[0, -1]], ylim=grid[1][[0, -1]])
    label_axes(ax, model.names[0], plain_text(model.names[1]))
    return ax


def plot_report(bars: Mapping[str, Bars], found: Collection[str], failed: Collection[str]) -> Array:
    """The `bars` of each check by its name. It may have `failed` only through what was `found`."""
    panels = {
        "noise and memory": ("measurement noise", "memory"),
        "jumps": ("jumps",),
        "change over time": ("change over time",),
        "transition density": ("transition density",),
    }
    axes = plt.subplots(2, 2, figsize=(7, 5.6), layout="constrained")[1]
    for ax, (title, names) in zip(axes.flat, panels.items()):
        _bars(ax, [statistic for name in names for statistic in bars[name]])
        verdict = "also fails" if set(names) & set(failed) else "ok"
        ax.set_title(f"{title}: {'FOUND' if set(names) & set(found) else verdict}")
    return axes


def _bars(ax: Axes, bars: Bars, tallest: float = 10.0) -> None:
    """A check passes exactly if its bars stay in the grey band. Tall bars are cut short."""
    shown: dict[str, list[float]] = {}  # several coordinates share each statistic's place
    for name, ratios, sides in bars:
        shown.setdefault(name, []).extend(np.clip(ratios, -tallest if sides == 2 else 0, tallest))
    ax.axhspan(-1, 1, color=DATA, alpha=0.3, lw=0)
    for place, heights in enumerate(map(np.array, shown.values())):
        width = 0.85 / max(len(heights), 3)
        x = place + width * (np.arange(len(heights)) - (len(heights) - 1) / 2)
        ax.bar(x, heights, 0.85 * width, color=np.where(np.abs(heights) > 1, TRUTH, ESTIMATE))
    ax.axhline(0, color=DATA, lw=0.5)
    is_crowded = len(shown) > 4
    labels = [name.replace("\n", " ") if is_crowded else name for name in shown]
    ax.set_xticks(range(len(shown)), labels, fontsize="small")
    if is_crowded:
        plt.setp(ax.get_xticklabels(), rotation=30, ha="right", rotation_mode="anchor")
    low, high = ax.get_ylim()
    ax.set(xlim=(-0.5, len(shown) - 0.5), ylim=(min(low, -1.5), max(high, 1.5)))
    ax.set_ylabel("statistic / its limit")
