"""Imports flow one way."""

import re

import pytest

from conftest import ROOT

BELOW = {
    "stats": set(),
    "results": {"stats"},
    "measure": {"stats", "results"},
    "analysis": {"stats", "results"},
    "render": {"stats", "results", "analysis"},
    "api": {"stats", "results", "measure", "analysis", "render"},
}


@pytest.mark.parametrize("layer", BELOW)
def test_a_layer_imports_only_those_below_it(layer):
    for path in (ROOT / "src" / "benchjson" / layer).rglob("*.py"):
        imported = set(re.findall(r"(?:from|import) benchjson\.(\w+)", path.read_text("utf-8")))
        assert imported & {*BELOW, "cli"} <= BELOW[layer] | {layer}, path
