"""A progress bar for calls that last, in a terminal or a notebook. TQDM_DISABLE=1 turns it off."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")

PATIENCE = 2.0
"""The seconds after which a call shows its progress."""

_bar: ContextVar[Any] = ContextVar("bar", default=None)


@contextmanager
def progress(name: str, total: int | None = None) -> Iterator[Any]:
    """A context or a decorator. The outermost one owns the bar and yields it; others yield None."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if _bar.get() is not None or not (is_notebook or sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm

    layout = None if total else "{desc}: {elapsed}{postfix}"
    with tqdm(None, name, total, leave=False, miniters=0, bar_format=layout, delay=PATIENCE) as bar:
        _bar.set(bar)
        try:
            yield bar
        finally:
            _bar.set(None)


def tracked(items: Collection[Item], unit: str) -> Iterator[Item]:
    """The items, counted on a bar of their own, or beside that of the call that they serve."""
    with progress(unit, len(items)) as own:
        for done, item in enumerate(items, 1):
            yield item
            if (bar := _bar.get()) is not None:
                bar.postfix = None if bar is own else f"{done} of {len(items)} {unit}"
                bar.update(bar is own)
