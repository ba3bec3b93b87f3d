"""What takes the place of the plugins that time, trace or spread tests, installed or not."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from benchjson.suites.pytest_suite.fixture import BenchmarkFixture

# As entry points, -p and `pytest_plugins` name them. pytest loads none whose name is taken.
PLUGINS = (
    *("benchmark", "pytest_benchmark", "pytest_benchmark.plugin", "pytest-benchmark"),
    *("codspeed", "pytest_codspeed", "pytest_codspeed.plugin"),
    *("pytest_cov", "pytest_cov.plugin", "timeout", "pytest_timeout"),
    *("xdist", "xdist.plugin", "xdist.looponfail"),
)
MARKS = ("benchmark", "codspeed_benchmark", "no_cover", "timeout", "xdist_group")
# A conftest.py may ask for these, to learn whether benchmarks are to run.
SETTINGS = {
    **dict.fromkeys(("benchmark_only", "benchmark_enable", "codspeed"), True),
    **dict.fromkeys(("benchmark_skip", "benchmark_disable"), False),
    "numprocesses": None,
    "dist": "no",
}

# By prefix. Those that may take a value end in =.
_OPTIONS = {
    "--benchmark-": "autosave calibration-precision= columns= compare= compare-fail= confidence= "
    "cprofile= cprofile-dump= cprofile-loops= cprofile-top= csv= disable disable-gc enable "
    "group-by= histogram= json= max-time= min-rounds= min-time= name= netrc= only precision= "
    "quiet save= save-data skip sort= storage= time-unit= timer= verbose warmup= "
    "warmup-iterations=",
    "--codspeed-": "max-rounds= max-time= mode= warmup-time=",
    "--cov-": "append branch config= context= fail-under= precision= report= reset",
    "--": "codspeed cov= no-cov no-cov-on-fail dist= maxprocesses= max-worker-restart= "
    "maxschedchunk= loadscope-reorder no-loadscope-reorder tx= timeout= timeout-method= "
    "session-timeout= timeout-disable-debugger-detection",
}
_MODULES = {"pytest_benchmark": ("fixture", "plugin"), "pytest_codspeed": ("plugin",)}


def add_options(parser: Any) -> None:
    """So that a project's `addopts` are still understood."""
    group = parser.getgroup("benchjson")
    group._addoption("-n", "--numprocesses")  # the public way refuses a lower-case letter
    for prefix, names in _OPTIONS.items():
        for name in names.split():
            how = {"nargs": "?"} if name.endswith("=") else {"action": "store_true"}
            group.addoption(prefix + name.rstrip("="), **how)


def add_modules() -> None:
    """Tests import the fixture's class to annotate with, and some skip themselves if that fails."""
    for package, parts in _MODULES.items():
        installed = PathFinder.find_spec(package)
        for name in (package, *(f"{package}.{part}" for part in parts)):
            module = sys.modules[name] = ModuleType(name)
            vars(module).update(__spec__=ModuleSpec(name, None), BenchmarkFixture=BenchmarkFixture)
            if name != package:
                setattr(sys.modules[package], name.partition(".")[2], module)
        # The rest of an installed one stays within reach.
        folders = installed.submodule_search_locations if installed else None
        sys.modules[package].__path__ = list(folders or ())
