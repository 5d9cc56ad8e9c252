"""How a notebook is run, for the site, the stored outputs, the tests and the marks alike."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from nbclient import NotebookClient
from nbformat import NotebookNode
from traitlets.config import Config

KERNEL: dict[str, Any] = {
    "kernel_name": "python3",
    "config": Config(KernelManager=Config(transport_encryption="auto")),
}


def environment(sliders: str) -> dict[str, str]:
    """A kernel's variables. One BLAS thread each is the fastest when kernels run side by side."""
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return {"SDEFIT_SLIDERS": sliders, "TQDM_DISABLE": "1", **threads}


@contextmanager
def workplace(sliders: str, **variables: str) -> Iterator[dict[str, Any]]:
    """The arguments that start a kernel in an empty folder of its own."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield {"cwd": folder, "env": os.environ | environment(sliders) | variables}


def execute(notebook: NotebookNode, sliders: str, **options: Any) -> None:
    """Fill in the outputs, or raise CellExecutionError. `options` go to nbclient."""
    with workplace(sliders) as place:
        NotebookClient(notebook, timeout=600, **KERNEL, **options).execute(**place)
