"""`benchjson.measure`, and what `benchjson.ab` does with functions."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from benchjson.analysis.compare import hide_rows
from benchjson.analysis.comparison import find_winners
from benchjson.analysis.rules import Rules
from benchjson.analysis.tables import file_tables
from benchjson.api.pairs import judge_pairs, measure_pairs
from benchjson.errors import UsageError, Warnings
from benchjson.options import AbOptions, LimitOptions, VerdictOptions, check_names
from benchjson.paths import PathLike
from benchjson.render import units
from benchjson.render.comparison import ComparisonReport
from benchjson.render.document import Block, Sheet, View
from benchjson.render.functions import answer_blocks
from benchjson.render.labels import metric_label
from benchjson.render.report import Report
from benchjson.render.tables import TablesReport
from benchjson.results.headline import headline
from benchjson.results.metrics import parse_metric
from benchjson.results.observations import observe
from benchjson.results.writer import writing
from benchjson.running.ab.sequential import FILE_NAMES
from benchjson.running.inline import AXIS, CallablePairs, Function, Setting, measure_callable
from benchjson.running.output import reserved
from benchjson.running.result_file import ResultFile, RunResult
from benchjson.stats.stopping import Limits, make_limits
from benchjson.timers import devices

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Someone is waiting for the answer, and there is no second process to share the time with.
_CPU_SECONDS, _TIMEOUT = 0.15, 2.0


class Timing(Report):
    """What `measure` found. `time` is the headline figure, in seconds."""

    def __init__(self, run: RunResult) -> None:
        self._run, result = run, run.result(True)
        [state] = observe(parse_metric(None), "evidence", "", result).states
        if not state.estimate:
            raise UsageError(f"{state.benchmark}: {state.skip_reason}")
        self.name, self.device, self.time = state.benchmark, state.device, state.value
        self.metric, self.statistic = state.measured.source, headline(state.measured)
        self.noise, self.samples = state.measured.noise, state.measured.samples
        self._tables = TablesReport(file_tables("", result).tables, [])

    def save(self, path: PathLike, *, force: bool = False) -> str:
        """As a result file. Returns its path."""
        return _save(self._run, os.fspath(path), force)

    def blocks(self, view: View) -> Iterator[Block]:
        return self._tables.blocks(view)

    def sheet(self) -> Sheet:
        return self._tables.sheet()

    def data(self) -> object:
        return self._tables

    def __float__(self) -> float:
        return self.time

    def __repr__(self) -> str:
        label, time = (
            metric_label(self.metric, self.statistic),
            units.format_quantity(self.time, "s"),
        )
        line = f"{self.name}: {time} ({label} of {units.counted(self.samples or 0, 'sample')})"
        return "; ".join(filter(None, [line, self._tables.tables[0].rows[0].notes]))

    __str__ = __repr__

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


class CallablesReport(ComparisonReport, dict=True):
    if TYPE_CHECKING:
        pairs: Any = None

    def blocks(self, view: View) -> Iterator[Block]:
        return answer_blocks(self, view)

    def save(self, path: PathLike, *, force: bool = False) -> str:
        """As one result file, with each function as a value of the axis `name`."""
        return _save(self.pairs.in_one_result(), os.fspath(path), force)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return "".join(self.pieces("html", verbose=True))  # a notebook has room for the table


def measure(
    function: Function,
    *,
    name: str | None = None,
    setup: Callable[[], Any] | None = None,
    before: Callable[[], Any] | None = None,
    cuda_graph: bool = False,
    device: str | None = None,
    **limits: "Unpack[LimitOptions]",
) -> Timing:
    """Time `function()` now, in this process, on the CPU or on the GPU that it uses.

    `setup()` makes its arguments, as a tuple. `before()` runs untimed ahead of each call. `device`
    is "cpu" or "cuda:N". `limits` are bench-run's, such as `min_time=2` or `flush="none"`.
    """
    setting = _setting(
        setup, before, cuda_graph, device, make_limits({"timeout": _TIMEOUT}, limits)
    )
    label = name or _name(function) or "call"
    return Timing(measure_callable(label, function, setting, _CPU_SECONDS))


def ab_callables(
    given: Sequence[Any],
    setup: Callable[[], Any] | None,
    budget: float | None,
    output: PathLike | None,
    force: bool,
    options: AbOptions,
) -> CallablesReport:
    devices_given = options.pop("devices", None)
    own = {name: options.pop(name) for name in LimitOptions.__annotations__ if name in options}  # type: ignore[misc]
    check_names(options, VerdictOptions)
    functions, rules, warnings = _by_name(given), Rules(options, AXIS), Warnings()
    rules.patterns = []  # they are for the project's benchmarks
    own.setdefault("trace_memory", any(metric.name == "memory" for metric in rules.metrics))
    device = None if devices_given is None else str(devices_given)
    setting = _setting(setup, None, False, device, make_limits(own))
    files = [] if output is None else [os.path.join(output, name) for name in FILE_NAMES]
    with reserved(files, force), devices.borrowed():
        pairs = CallablePairs("ab", functions, setting)
        effort = measure_pairs(pairs, rules, budget, files, now=pairs.now)
    baseline, *others = functions
    labels = [baseline, others[0] if len(others) == 1 else "each other function"]
    comparison = judge_pairs(pairs, effort, labels, rules, warnings, budget_flag="budget=")
    comparison.winners = find_winners(comparison, AXIS, baseline) if len(others) > 1 else []
    report = CallablesReport.of(hide_rows(comparison, rules))
    report.pairs = pairs
    return report


def _setting(
    setup: Callable[[], Any] | None,
    before: Callable[[], Any] | None,
    cuda_graph: bool,
    device: str | None,
    limits: Limits,
) -> Setting:
    device = "cuda:0" if device == "cuda" else None if device is None else str(device)
    if device not in (None, "cpu") and not (device[:5] == "cuda:" and device[5:].isdecimal()):
        raise UsageError(f'the device is {device!r}; give "cpu" or "cuda:N"')
    return Setting(setup, before, cuda_graph, device, limits)


def _by_name(given: Sequence[Any]) -> dict[str, Function]:
    if len(given) == 1 and isinstance(given[0], Mapping):
        functions = {str(name): function for name, function in given[0].items()}
    else:
        names = list(map(_name, given))
        if not all(names) or len(set(names)) < len(names):
            names = [chr(ord("a") + number) for number in range(len(given))]
        functions = dict(zip(names, given, strict=True))
    if len(functions) < 2:
        raise UsageError("ab needs two functions or more; to time one, use benchjson.measure")
    return functions


def _name(function: object) -> str:
    name = getattr(function.func if isinstance(function, partial) else function, "__name__", "")
    return name if isinstance(name, str) and name != "<lambda>" else ""


def _save(run: RunResult, path: str, force: bool) -> str:
    with reserved([path], force), writing(path):
        ResultFile(path, run, with_samples=True).write()
    return path
