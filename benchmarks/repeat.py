"""Run the repetitions of a benchmark in parallel, with the same numbers for any worker count."""

import argparse
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import overview
import tables
from joblib import Parallel, delayed
from tqdm import tqdm

Result = TypeVar("Result")


def repeat(
    task: Callable[[np.random.Generator], Result],
    count: int,
    *,
    label: str,
    seed: int = 0,
    workers: int = 1,
) -> list[Result]:
    """The results of `count` calls of `task(rng)`, in order, with a progress bar on stderr.

    The generator of a repetition depends only on `seed`, `label` and its own number. So workers
    change nothing, a longer run extends a shorter one, and cells with different labels are
    independent. `workers=-1` uses every core.
    """
    root = np.random.SeedSequence([seed, zlib.crc32(label.encode())])
    calls = (delayed(task)(np.random.default_rng(child)) for child in root.spawn(count))
    results = Parallel(n_jobs=workers, return_as="generator")(calls)
    return list(tqdm(results, total=count, desc=label, leave=False))


@dataclass(frozen=True)
class Run:
    """A benchmark's options. Only a run with the default ones changes the documents."""

    options: argparse.Namespace
    is_full: bool

    @property
    def count(self) -> int:
        return self.options.repetitions

    def __call__(
        self, task: Callable[[np.random.Generator], Result], label: str, count: int | None = None
    ) -> list[Result]:
        seed, workers = self.options.seed, self.options.workers
        return repeat(task, count or self.count, label=label, seed=seed, workers=workers)

    def text(self, name: str, text: str) -> None:
        print(f"{name}: {text}", flush=True)
        if self.is_full:
            tables.fill(name, text)

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        command = f"python benchmarks/{Path(sys.argv[0]).name} --repetitions {self.count}"
        source = f"<small>From `{command}`, on {tables.machine()}.</small>"
        self.text(name, f"\n\n{tables.markdown(header, rows)}\n\n{source}\n\n")

    def headlines(self, ratios: Mapping[tuple[str, str, str], Iterable[float]]) -> None:
        """Keep sdefit's ratios to a peer, by task, peer and measure, and redraw the overview."""
        if self.is_full:
            overview.update({overview.key(*name): own for name, own in ratios.items()})


def command_line(
    description: str | None,
    repetitions: int,
    seed: int = 1,
    parts: Sequence[str] = (),
    **further: tuple[object, str],
) -> Run:
    """Read the options that benchmarks share, and `further` ones, each a default and its help."""
    parser = argparse.ArgumentParser(description=description)
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=parts, dest="parts")
    parser.add_argument("--workers", type=int, default=1, help="processes; -1 for one a core")
    settings = {
        "repetitions": (repetitions, "of each entry"),
        "seed": (seed, "of the samples"),
        **further,
    }
    for name, (default, meaning) in settings.items():
        if default is False:
            parser.add_argument(f"--{name}", action="store_true", help=meaning)
        else:
            parser.add_argument(f"--{name}", type=type(default), default=default, help=meaning)
    given = parser.parse_args()
    return Run(given, all(getattr(given, name) == own[0] for name, own in settings.items()))
