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
    from benchjson.api.compare import compare as compare
    from benchjson.api.convert import convert as convert
    from benchjson.api.history import history as history
    from benchjson.api.inputs import load as load
    from benchjson.api.merge import merge as merge
    from benchjson.api.notebook.compare import Compare as Compare
    from benchjson.api.notebook.measurement import Measurement as Measurement
    from benchjson.api.notebook.measurement import TaskSpec as TaskSpec
    from benchjson.api.notebook.measurement import select_unit as select_unit
    from benchjson.api.notebook.measurement import unit_to_english as unit_to_english
    from benchjson.api.notebook.save import save as save
    from benchjson.api.notebook.timer import Timer as Timer
    from benchjson.api.plot import plot as plot
    from benchjson.api.report import report as report
    from benchjson.api.run import list_benchmarks as list_benchmarks
    from benchjson.api.run import run as run
    from benchjson.api.table import table as table
    from benchjson.api.text import to_records as to_records
    from benchjson.api.text import to_text as to_text
    from benchjson.api.validate import validate as validate
    from benchjson.api.walltime import suggest as suggest
    from benchjson.api.walltime import walltime as walltime
    from benchjson.measure.describe.arrays import random_input as random_input
    from benchjson.measure.describe.axes import pow2 as pow2
    from benchjson.measure.describe.benchmark import benchmark as benchmark
    from benchjson.measure.describe.sampling import sample as sample
    from benchjson.measure.describe.spaces import product as product
    from benchjson.measure.describe.spaces import rows as rows
    from benchjson.measure.describe.state import State as State
    from benchjson.measure.worker.hygiene import set_torch_threads as set_torch_threads
    from benchjson.stats.precision import trim_sigfig as trim_sigfig

__version__ = "0.2.0"

_HOMES = {
    "ab": "api.ab",
    "compare": "api.compare",
    "load": "api.inputs",
    "plot": "api.plot",
    "to_text": "api.text",
    "walltime": "api.walltime",
    "list_benchmarks": "api.run",
    "run": "api.run",
    "table": "api.table",
    "to_records": "api.text",
    "validate": "api.validate",
    "convert": "api.convert",
    "save": "api.notebook.save",
    "Timer": "api.notebook.timer",
    "Compare": "api.notebook.compare",
    "Measurement": "api.notebook.measurement",
    "TaskSpec": "api.notebook.measurement",
    "select_unit": "api.notebook.measurement",
    "unit_to_english": "api.notebook.measurement",
    "trim_sigfig": "stats.precision",
    "set_torch_threads": "measure.worker.hygiene",
    "history": "api.history",
    "report": "api.report",
    "merge": "api.merge",
    "suggest": "api.walltime",
    "State": "measure.describe.state",
    "benchmark": "measure.describe.benchmark",
    "pow2": "measure.describe.axes",
    "product": "measure.describe.spaces",
    "random_input": "measure.describe.arrays",
    "rows": "measure.describe.spaces",
    "sample": "measure.describe.sampling",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'benchjson' has no attribute {name!r}")
    if _HOMES[name].startswith("api."):
        deps.require("msgspec")
    return getattr(importlib.import_module(f"benchjson.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
