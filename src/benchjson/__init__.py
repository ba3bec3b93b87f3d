"""Run CPU and GPU benchmarks; compare, sum and plot results in nvbench's JSON format.

Public names are imported on first use, so `import benchjson` loads no third-party package.
"""

import importlib
from typing import TYPE_CHECKING, Any

from benchjson import deps
from benchjson.errors import BenchjsonError as BenchjsonError
from benchjson.errors import BrokenDependencyError as BrokenDependencyError
from benchjson.errors import DeviceMismatchError as DeviceMismatchError
from benchjson.errors import InputError as InputError
from benchjson.errors import MissingDependencyError as MissingDependencyError
from benchjson.errors import NothingToCompareError as NothingToCompareError
from benchjson.errors import SharedCodeError as SharedCodeError
from benchjson.errors import UsageError as UsageError

if TYPE_CHECKING:
    from benchjson.api.ab import ab as ab
    from benchjson.api.bisect import bisect as bisect
    from benchjson.api.callables import measure as measure
    from benchjson.api.compare import compare as compare
    from benchjson.api.files import convert as convert
    from benchjson.api.files import merge as merge
    from benchjson.api.files import validate as validate
    from benchjson.api.plot import plot as plot
    from benchjson.api.report import history as history
    from benchjson.api.report import report as report
    from benchjson.api.results import load as load
    from benchjson.api.results import to_records as to_records
    from benchjson.api.results import to_text as to_text
    from benchjson.api.run import list_benchmarks as list_benchmarks
    from benchjson.api.run import run as run
    from benchjson.api.run import run_commits as run_commits
    from benchjson.api.table import table as table
    from benchjson.api.walltime import suggest as suggest
    from benchjson.api.walltime import walltime as walltime
    from benchjson.stats.summary import trim_sigfig as trim_sigfig
    from benchjson.suites.decorator.axes import pow2 as pow2
    from benchjson.suites.decorator.benchmark import benchmark as benchmark
    from benchjson.suites.decorator.spaces import product as product
    from benchjson.suites.decorator.spaces import rows as rows
    from benchjson.suites.decorator.spaces import sample as sample
    from benchjson.suites.decorator.state import State as State
    from benchjson.suites.decorator.state import random_input as random_input
    from benchjson.timers.isolation import set_torch_threads as set_torch_threads
    from benchjson.torch_compat.compare import Compare as Compare
    from benchjson.torch_compat.measurement import Measurement as Measurement
    from benchjson.torch_compat.measurement import TaskSpec as TaskSpec
    from benchjson.torch_compat.measurement import select_unit as select_unit
    from benchjson.torch_compat.measurement import unit_to_english as unit_to_english
    from benchjson.torch_compat.save import save as save
    from benchjson.torch_compat.timer import Timer as Timer

__version__ = "0.3.0"

_MODULES = {
    "api.ab": "ab",
    "api.bisect": "bisect",
    "api.callables": "measure",
    "api.compare": "compare",
    "api.files": "convert merge validate",
    "api.plot": "plot",
    "api.report": "history report",
    "api.results": "load to_records to_text",
    "api.run": "list_benchmarks run run_commits",
    "api.table": "table",
    "api.walltime": "suggest walltime",
    "stats.summary": "trim_sigfig",
    "suites.decorator.axes": "pow2",
    "suites.decorator.benchmark": "benchmark",
    "suites.decorator.spaces": "product rows sample",
    "suites.decorator.state": "State random_input",
    "timers.isolation": "set_torch_threads",
    "torch_compat.compare": "Compare",
    "torch_compat.measurement": "Measurement TaskSpec select_unit unit_to_english",
    "torch_compat.save": "save",
    "torch_compat.timer": "Timer",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'benchjson' has no attribute {name!r}")
    if _HOMES[name].startswith(("api.", "torch_compat.")):
        deps.require("msgspec")
    return getattr(importlib.import_module(f"benchjson.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
