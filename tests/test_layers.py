"""Data flows one way: no module imports from a later layer, and there are no circles."""

import ast
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import sdefit

LAYERS = [
    "arguments",
    "progress",
    "plots",
    "projection",
    "data",
    "models",
    "published",
    "fit",
    "transition",
    "diagnostics",
    "results",
    "estimators",
    "parametric",
    "comparison",
]
ROOT = Path(sdefit.__file__).parent


def imports():
    """For each module of the layers, the modules that it imports anywhere."""
    graph = {}
    for path in ROOT.rglob("*.py"):
        parts = ["sdefit", *path.relative_to(ROOT).with_suffix("").parts]
        if parts[1] not in ("__init__", "teaching"):
            used = graph[".".join(parts).removesuffix(".__init__")] = set()
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Import):
                    used.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    name = "." * node.level + (node.module or "")
                    used.add(resolve_name(name, ".".join(parts[:-1])))
    return graph


def layer(module):
    """The folder of one of our modules, or the package of another's."""
    return module.removeprefix("sdefit.").split(".")[0]


def test_modules_import_only_from_their_own_layer_and_earlier_ones():
    every = imports()
    graph = {module: used & every.keys() for module, used in every.items()}
    rank = {module: LAYERS.index(layer(module)) for module in graph}
    assert [(m, used) for m in graph for used in graph[m] if rank[used] > rank[m]] == []
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_the_papers_need_only_numpy_scipy_the_argument_checks_and_plots():
    own = [used for module, used in imports().items() if layer(module) == "projection"]
    layers = set(map(layer, set().union(*own))) - sys.stdlib_module_names
    assert layers - {"matplotlib", "progress"} == {
        "projection",
        "numpy",
        "scipy",
        "arguments",
        "plots",
    }
