"""Imports flow one way."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name

import pytest

import benchjson

from conftest import ROOT

SOURCE = ROOT / "src" / "benchjson"
SHARED = {"deps", "errors", "options", "paths", "__version__"}
BELOW = {
    **{name: set() for name in SHARED - {"__version__"}},
    "stats": set(),
    "results": {"stats"},
    "suites": {"stats", "results", "sides"},
    "timers": {"stats", "results", "suites"},
    "sides": set(),
    "running": {"stats", "results", "suites", "timers", "sides"},
    "analysis": {"stats", "results"},
    "render": {"stats", "results", "analysis"},
}
BELOW["torch_compat"] = set(BELOW)
BELOW["api"] = set(BELOW)


def layers_used(code, package="benchjson.results"):
    """However they are reached: by import, as an attribute of the package, or by a string."""
    nodes, names, aliases = list(ast.walk(ast.parse(code))), [], set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
            aliases |= {
                a.asname or "benchjson" for a in node.names if a.name.startswith("benchjson")
            }
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Constant) and re.fullmatch(r"benchjson\.[\w.]+", str(node.value)):
            names.append(node.value)
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in aliases:
            names.append(f"benchjson.{node.attr}")
    tops = (name.split(".")[1] for name in names if name.startswith("benchjson."))
    return {benchjson._HOMES.get(top, top).partition(".")[0] for top in tops}


def files_of(layer):
    return list((SOURCE / layer).rglob("*.py")) or [SOURCE / f"{layer}.py"]


@pytest.mark.parametrize("layer", BELOW)
def test_a_layer_uses_only_those_below_it(layer):
    for path in files_of(layer):
        package = ".".join(path.relative_to(SOURCE.parent).parts[:-1])
        assert layers_used(path.read_text("utf-8"), package) <= {layer, *BELOW[layer], *SHARED}, (
            path
        )


def test_every_layer_has_its_rule():
    found = {path.stem for path in SOURCE.iterdir() if path.suffix == ".py" or path.is_dir()}
    assert found - {"__init__", "__pycache__"} == {*BELOW, "cli"}


@pytest.mark.parametrize(
    "code",
    [
        "import benchjson\nbenchjson.to_text(report)",
        "import benchjson as bj\ndef f():\n    return bj.compare()",
        "from benchjson import table",
        "from benchjson import api",
        "from ..api.ab import ab",
        "importlib.import_module('benchjson.api.ab')",
    ],
)
def test_a_call_upward_is_seen_however_it_is_written(code):
    assert layers_used(code) == {"api"}


def test_a_worker_needs_only_the_standard_library():
    command = [sys.executable, "-S", "-c", "import benchjson.running.worker.serve"]
    subprocess.run(command, cwd=SOURCE.parent, check=True)
