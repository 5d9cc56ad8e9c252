"""The headline figure and tables, from the ratios that the other scripts keep in overview.json.

Each of them redraws these when it has measured. Run this file after a change to their look.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tables
from tables import figure, geometric_mean

from sdefit.teaching import DATA, ESTIMATE, OTHER, use_style

RATIOS = Path(__file__).with_suffix(".json")
"""sdefit's error or time over a peer's, on each model or record, by "task | peer | measure"."""

PICTURE = tables.ROOT / "book" / "figures" / "benchmarks.svg"
ROWS = [
    ("drift", "SFI"),
    ("drift", "kramersmoyal"),
    ("2-D drift", "SFI"),
    ("2-D drift", "kramersmoyal"),
    ("drift, noise", "SFI"),
    ("σ, noise", "SFI"),
    ("σ, jumps", "jumpdiff"),
    ("density", "statsmodels"),
    ("density", "flexcode"),
    ("formula", "pymle"),
    ("forecast", "arch"),
]
IN_README = {
    ("drift", "SFI"): "drift",
    ("drift", "kramersmoyal"): "drift",
    ("2-D drift", "kramersmoyal"): "drift, two coordinates",
    ("σ, noise", "SFI"): "σ through measurement noise",
    ("density", "statsmodels"): "transition density",
    ("forecast", "arch"): "forecasts of real records, beside GARCH",
}
SAME = 1.05
"""A ratio within this factor of 1 is a tie."""

Ratios = dict[str, list[float]]


def key(task: str, peer: str, measure: str) -> str:
    return f"{task} | {peer} | {measure}"


def read() -> Ratios:
    return json.loads(RATIOS.read_text("utf-8"))


def update(measured: Mapping[str, Iterable[float]]) -> None:
    ratios = read() | {name: [float(f"{r:.4g}") for r in own] for name, own in measured.items()}
    lines = (f'"{name}": {json.dumps(ratios[name], allow_nan=False)}' for name in sorted(ratios))
    RATIOS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    refresh()


def in_words(ratio: float) -> str:
    """With a loss in bold."""
    if ratio > SAME:
        return f"**{figure(ratio)}× more**"
    return f"{figure(1 / ratio)}× less" if ratio < 1 / SAME else "same"


def time_in_words(ratios: list[float]) -> str:
    """Both ends, since the ratio of times changes much with the size of the record."""
    least, most = min(ratios), max(ratios)
    if most < 1.5 * least:
        return in_words(geometric_mean(ratios))
    if most < 1 / SAME:
        return f"{figure(1 / most)}–{in_words(least)}"
    if least > SAME:
        return f"**{figure(least)}–{figure(most)}× more**"
    return f"{in_words(least)} to {in_words(most)}"


def texts(ratios: Ratios) -> dict[str, str]:
    """What stands between the markers of the page and the README."""

    def cells(task: str, peer: str) -> list[str]:
        errors, times = (ratios[key(task, peer, measure)] for measure in ("error", "time"))
        return [peer, in_words(geometric_mean(errors)), time_in_words(times)]

    def bound(task: str, peer: str) -> list[str]:
        own = ratios[key(task, peer, "hindsight")]
        return [in_words(geometric_mean(own)), f"{sum(r < 1 for r in own)} of {len(own)}"]

    def losses(measure: str) -> str:
        lost = [row for row in ROWS if geometric_mean(ratios[key(*row, measure)]) > SAME]
        return "; ".join(f"{peer} ({task})" for task, peer in lost) or "no peer"

    header = ["task", "beside", "sdefit's error", "sdefit's time"]
    short = [[name, *cells(*row)] for row, name in IN_README.items()]
    short.append(["drift", "SFI tuned on the truth, a bound", bound("drift", "SFI")[0], ""])
    bounds = [[*row, *bound(*row)] for row in ROWS if key(*row, "hindsight") in ratios]
    alt = (
        "sdefit's error and time over each peer's, on logarithmic axes. On average it has more "
        f"error than {losses('error')}. It takes more time than {losses('time')}."
    )
    blocks = {
        "overview, figure": f"![{alt}](figures/{PICTURE.name})",
        "overview": tables.markdown(header, ([row[0], *cells(*row)] for row in ROWS)),
        "overview, hindsight": tables.markdown([*header[:3], "ahead on"], bounds),
        "overview, short": tables.markdown(header, short),
    }
    return {name: f"\n\n{text}\n\n" for name, text in blocks.items()}


def panel(axes: Any, ratios: Ratios, measure: str) -> None:
    """A dot for each ratio, and a larger mark for their geometric mean."""
    for y, row in enumerate(ROWS):
        own = ratios[key(*row, measure)]
        mean, spread = geometric_mean(own), np.linspace(-0.2, 0.2, len(own)) * (len(own) > 9)
        colour, mark = (OTHER, ">") if mean > SAME else (ESTIMATE, "<")
        colour, mark = ("black", "s") if 1 / SAME <= mean <= SAME else (colour, mark)
        axes.axhspan(y - 0.5, y + 0.5, color=DATA, alpha=0.1 * (y % 2), linewidth=0)
        axes.plot(own, y + spread, "o", color=DATA, markersize=3, markeredgewidth=0)
        axes.plot(mean, y, mark, color=colour, markersize=5.5 if mark == "s" else 8)
    axes.axvline(1, color="black", linewidth=0.8, zorder=1)
    axes.set(xscale="log", ylim=(len(ROWS) - 0.5, -0.5))
    low, high = axes.get_xlim()
    axes.set_xticks([0.01, 0.1, 1, 10, 100], ["0.01", "", "1", "", "100"])
    axes.set_xlim(min(low, 0.008) / 1.3, max(high, 8) * 1.3)
    axes.minorticks_off()
    axes.set_title(measure, fontsize="medium", fontweight="bold", pad=4)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def draw(ratios: Ratios) -> None:
    """Hardly wider than a phone, so that its text keeps its size there."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"svg.hashsalt": "sdefit"}):
        use_style()
        matplotlib.rcParams["font.size"] = 10.5
        picture = Figure(figsize=(4.6, 2.95))
        for axes, measure in zip(picture.subplots(1, 2, sharey=True), ("error", "time")):
            panel(axes, ratios, measure)
        picture.axes[0].set_yticks(range(len(ROWS)), [f"{task}: {peer}" for task, peer in ROWS])
        picture.supxlabel(
            "sdefit’s over theirs: left of 1 is a win", size="medium", x=0.98, ha="right"
        )
        picture.savefig(PICTURE, metadata={"Date": None, "Creator": None})


def refresh() -> None:
    for name, text in texts(ratios := read()).items():
        tables.fill(name, text)
    draw(ratios)


if __name__ == "__main__":
    refresh()
