"""The file that holds the side-by-side measurements, each part with its machine and versions."""

import json
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FILE = ROOT / "_build" / "bench.json"


def load() -> dict[str, Any]:
    return json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else {}


def processor() -> str:
    if platform.system() == "Linux":
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def save(part: str, measurements: Any, packages: list[str]) -> None:
    """Replace one part of the file, so that the parts can be run apart."""
    names = ["sdefit", "numpy", "scipy", *packages]
    machine = (
        f"{processor()}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}; "
        + ", ".join(f"{name} {version(name)}" for name in names)
    )
    record = load() | {part: {"machine": machine, "measurements": measurements}}
    FILE.parent.mkdir(exist_ok=True)
    FILE.write_text(json.dumps(record), encoding="utf-8")
