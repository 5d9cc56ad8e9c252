"""Put what a benchmark measured into the documents, between `<!-- name -->` and `<!-- end -->`."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

ROOT = Path(__file__).resolve().parents[1]
DOCUMENTS = (
    ROOT / "benchmarks" / "results.md",
    ROOT / "book" / "benchmarks.md",
    ROOT / "README.md",
)
SUMMARY = ["geometric mean (± s.e.)", "worst", "ahead on"]
"""The header of `summary`."""


def fill(name: str, text: str, documents: Sequence[Path] = DOCUMENTS) -> None:
    """Replace the text between the markers of this name, which must stand in some document."""
    between = re.compile(f"(<!-- {re.escape(name)} -->).*?(<!-- end -->)", re.DOTALL)
    holders = [file for file in documents if between.search(file.read_text("utf-8"))]
    if not holders:
        raise ValueError(f"No document has the markers <!-- {name} --> and <!-- end -->.")
    for file in holders:
        file.write_text(
            between.sub(lambda old: old[1] + text + old[2], file.read_text("utf-8")), "utf-8"
        )


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        "| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)
    )


def machine() -> str:
    cpus = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpus.read_text("utf-8")) if cpus.exists() else None
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, "
        f"{platform.system()}, Python {platform.python_version()}, NumPy {version('numpy')}"
    )


def figure(value: float, digits: int = 2) -> str:
    """A number to so many significant digits, with no exponent."""
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0 or not np.isfinite(rounded):
        return f"{rounded:g}"
    return f"{rounded:,.{max(0, digits - 1 - int(np.floor(np.log10(abs(rounded)))))}f}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(1000 * seconds)} ms"


def share(hits: ArrayLike) -> str:
    """The mean of independent shares, in percent, and its standard error."""
    values = 100 * np.asarray(hits, dtype=float)
    return f"{values.mean():.1f}% ± {values.std() / np.sqrt(max(len(values) - 1, 1)):.1f}"


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def summary(ratios: Mapping[str, float]) -> list[str]:
    """Of each model's ratio of errors: the geometric mean, the worst, and how many are under 1."""
    values, worst = np.array(list(ratios.values())), max(ratios, key=ratios.__getitem__)
    mean = geometric_mean(values)
    error = mean * np.log(values).std() / np.sqrt(max(len(values) - 1, 1))
    return [
        f"{figure(mean)} ± {figure(error, 1)}",
        f"{figure(ratios[worst])} ({worst})",
        f"{np.sum(values < 1)} of {len(values)}",
    ]


def extreme(values: Mapping[str, float], form: str, pick: Callable = max) -> str:
    """The greatest value, or the one that `pick` takes, with its name: "83% (cir)"."""
    name = pick(values, key=values.__getitem__)
    return f"{values[name]:{form}} ({name})"
