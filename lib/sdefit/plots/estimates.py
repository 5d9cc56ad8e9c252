"""Pictures of one estimate: a curve, the choice behind it, or a transition density."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from numpy.typing import ArrayLike

from ..arguments import Array
from . import DATA, ESTIMATE

Observed = tuple[str, Array, Array]
"""The user's name for the state, and the edges and shares of its histogram."""


def plain_text(name: str, width: int = 30) -> str:
    """A user's name as a label that fits half a page, and is not read as a formula."""
    return textwrap.fill(name, width).replace("$", r"\$")


def label_axes(ax: Axes, name: str, ylabel: str) -> None:
    """Name the axes, with the user's `name` as plain text, and keep the ticks apart."""
    ax.set(xlabel=plain_text(name) or "x", ylabel=ylabel)
    if isinstance(formatter := ax.xaxis.get_major_formatter(), ScalarFormatter):
        # Half a page has room for four steps between ticks, with labels of five digits.
        formatter.set_powerlimits((-3, 5))
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
        formatter.set_locs(list(ax.get_xticks()))
        if name and formatter.get_offset():  # such as +1e9, which stands in the label's line
            ax.xaxis.labelpad = 1.5 * float(ax.xaxis.offsetText.get_fontsize())


def plot_function(
    ax: Axes | None,
    fit: Any,
    x: Array,
    ylabel: str,
    observed: Observed | None,
    level: float | None,
    simultaneous: bool,
    label: str,
    color: str | None,
) -> Axes:
    """The `fit` at x, its band unless `level` is None, and a strip for what was `observed`."""
    ax = ax or plt.subplots()[1]
    ax.plot(x, fit(x), color=color or ESTIMATE, label=label)
    if level is not None:
        name = f"{100 * level:g}% {'simultaneous ' if simultaneous else ''}band"
        low, high = fit.band(x, level, simultaneous)
        ax.fill_between(x, low, high, color=color or ESTIMATE, alpha=0.2, lw=0, label=name)
    if fit.quantity == "drift":
        ax.axhline(0, color=DATA, lw=0.8, zorder=1)
    if observed and "data" not in ax.get_legend_handles_labels()[1]:
        _, edges, shares = observed
        height = 0.12  # of the axes: a strip along the bottom, clear of the curve
        strip = StepPatch(height * shares / shares.max(), edges, color=DATA, alpha=0.3, lw=0)
        strip.set(transform=ax.get_xaxis_transform(), label="data", zorder=0)
        ax.add_artist(strip)
    label_axes(ax, observed[0] if observed else "", ylabel)
    ax.legend(fontsize="small")
    return ax


def plot_selection(
    ax: Axes | None,
    family: Array,
    m: Array,
    criterion: Array,
    penalty: Array,
    stable: Array,
    weight: Array,
) -> Axes:
    """The criterion against the dimension m. Each array has an entry for each candidate."""
    ax = ax or plt.subplots()[1]
    excess = criterion - criterion[stable].min()
    # With many families, the three that carry most weight are named and the rest are grey.
    families = sorted(dict.fromkeys(family), key=lambda name: -weight[family == name].sum())
    for rank, name in enumerate(families):
        own = family == name
        grey: dict[str, Any] = {"color": DATA, "alpha": 0.3, "lw": 1}
        (line,) = ax.plot(m[own], excess[own], **({"label": name} if rank < 3 else grey))
        ax.scatter(m[own], excess[own], s=200 * weight[own], color=line.get_color(), zorder=3)
    if not stable.all():
        ax.plot(m[~stable], excess[~stable], "x", color=DATA, ms=4, label="ruled out as unstable")
    # The scale is linear up to the least penalty for one term, and logarithmic beyond.
    slopes = (penalty / m)[stable & (penalty > 0)]
    ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(slopes.min())) if slopes.size else 1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="dimension m (dot area: weight)", ylabel="criterion above the best")
    ax.legend()
    return ax


def _ends(p: Any, x: Array, count: int) -> Array:
    """Values of y that cover nearly all the mass from every x."""
    limits = p.quantile(x[:, None], [0.002, 0.998])
    if np.isnan(limits).all():
        raise ValueError(f"There is nothing to draw at x from {x.min():g} to {x.max():g}: {p!r}.")
    return np.linspace(np.nanmin(limits), np.nanmax(limits), count)


def plot_heat_map(ax: Axes | None, p: Any, shown: tuple[float, float]) -> Axes:
    """p(x, y) as a colour, with x across the range that is `shown`, and y upwards."""
    x = np.linspace(*shown, 300)
    y = _ends(p, x, 300)
    density = p(x, y[:, None])
    ax = ax or plt.subplots()[1]
    # A few very narrow sections would otherwise leave all the others pale.
    top = np.nanquantile(density.max(axis=0), 0.9)
    image = ax.pcolormesh(x, y, density, cmap="Blues", vmin=0, vmax=top, rasterized=True)
    ax.figure.colorbar(image, ax=ax, label="density p(x, y)", extend="max")
    ax.set(xlabel="start x", ylabel=f"state y after t = {p.t:g}")
    ax.grid(False)
    return ax


def plot_sections(ax: Axes | None, p: Any, shown: tuple[float, float], x: ArrayLike | None) -> Axes:
    """y ↦ p(x, y) for each x; by default, for the quartiles of the range that is `shown`."""
    starts = np.ravel(np.linspace(*shown, 5)[1:-1] if x is None else x).astype(float)
    y = _ends(p, starts, 1000)
    ax = ax or plt.subplots()[1]
    for start in starts:
        ax.plot(y, p(start, y), label=f"from x = {start:.4g}")
    ax.set(xlabel=f"state y after t = {p.t:g}", ylabel="density p(x, y)")
    ax.legend()
    return ax
