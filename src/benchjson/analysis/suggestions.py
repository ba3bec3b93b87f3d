"""What would shorten a suite most. The JSON form is schemas/suggest.schema.json."""

import heapq
import shlex
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from benchjson.analysis.walltime import (
    PHASES,
    BenchmarkTime,
    FileTime,
    StateTime,
    Walltime,
    file_time,
    longest,
)
from benchjson.results import tags
from benchjson.results.model import Result, Scalar
from benchjson.results.view import StateView, benchmark_views

DEFAULT_TOP = 10
_SHORTER_TIMEOUT = 0.2  # of the one that was reached
_SAMPLING_PHASES = [tag for tag in PHASES.values() if tag != tags.SETUP_WALLTIME]


class Suggestion(Struct, gc=False):
    """Times are seconds, and shares are of the whole input."""

    kind: Literal["axis", "timeout"]
    file: str
    benchmark: str
    saving: float
    share: float
    share_with_earlier: float  # if the suggestions of its kind above it are taken too
    states: int
    flag: str | None  # for the program that wrote the file, quoted for a shell
    axis: str | None = None
    value: Scalar | None = None
    pow2: bool = False
    state: str | None = None


class Suggestions(Struct):
    walltime: float
    suggestions: list[Suggestion]
    timeouts: int  # states, listed or not
    warnings: list[str]


class Timeout(Struct):
    state: StateTime
    shorter: float
    saving: float


class SuiteTime(Struct):
    times: FileTime
    runner: str  # bench-run, nvbench, or another tool's name
    timeouts: list[Timeout]


def suite_time(path: str, result: Result[Any]) -> SuiteTime:
    times = file_time(path, result)
    runner = (result.info.source or "bench-run") if result.info else "nvbench"
    timeouts = [
        Timeout(state, *found)
        for (_, _, views), benchmark in zip(
            benchmark_views(path, result), times.benchmarks, strict=True
        )
        for view, state in zip(views, benchmark.states, strict=True)
        if (found := _timeout(view))
    ]
    return SuiteTime(times, runner, timeouts)


def find_suggestions(suites: list[SuiteTime], report: Walltime, top: int) -> Suggestions:
    """`report` holds the states that were selected from `suites`."""
    runners = {suite.times.path: suite.runner for suite in suites}
    whole = {
        (suite.times.path, b.index, b.name): b for suite in suites for b in suite.times.benchmarks
    }
    timeouts = {id(timeout.state): timeout for suite in suites for timeout in suite.timeouts}
    total = report.total.walltime or 1.0
    benchmarks = [(file.path, benchmark) for file in report.files for benchmark in file.benchmarks]

    found: list[Suggestion] = []
    removed: dict[int, float] = {}
    removable = (
        (entry.times.walltime, path, benchmark, axis, entry.value)
        for path, benchmark in benchmarks
        for axis, entries in benchmark.axes.items()
        for entry in longest([e for e in entries if e.times.states], None)[:-1]  # one must stay
        if entry.times.walltime
    )
    for saving, path, benchmark, axis, value in heapq.nlargest(top, removable, key=lambda r: r[0]):
        states = [state for state in benchmark.states if state.axes.get(axis) == value]
        removed |= {id(state): state.times.walltime for state in states}
        flag = _without(runners[path], whole[path, benchmark.index, benchmark.name], axis, value)
        shares = saving / total, sum(removed.values()) / total
        found.append(Suggestion("axis", path, benchmark.name, saving, *shares, len(states), flag))
        found[-1].axis, found[-1].value, found[-1].pow2 = axis, value, axis in benchmark.pow2_axes

    ended = [
        (timeouts[id(s)], path, b.name)
        for path, b in benchmarks
        for s in b.states
        if id(s) in timeouts
    ]
    saved = 0.0
    for timeout, path, name in heapq.nlargest(top, ended, key=lambda entry: entry[0].saving):
        saved += timeout.saving
        flag = f"--timeout {timeout.shorter:.3g}"
        shares = timeout.saving / total, saved / total
        found.append(
            Suggestion(
                "timeout", path, name, timeout.saving, *shares, 1, flag, state=timeout.state.name
            )
        )
    return Suggestions(report.total.walltime, found, len(ended), report.warnings)


def _timeout(view: StateView) -> tuple[float, float] | None:
    """A shorter timeout and what it saves, if the state reached its own."""
    limit = view.state.timeout or view.benchmark.timeout
    if not limit or limit < 0:
        return None
    phases = {tag: view.number(tag) or 0.0 for tag in _SAMPLING_PHASES}
    reason = view.value(tags.STOP_REASON)  # nvbench records none
    if not (reason == "timeout" if reason else max(phases.values()) >= limit):
        return None
    shorter = limit * _SHORTER_TIMEOUT

    def savings() -> Iterator[float]:
        for tag, seconds in phases.items():
            samples = view.number(tag.replace("/walltime", "/sample_size")) or 1
            yield max(seconds - max(shorter, seconds / samples), 0.0)  # a sample is never cut short

    return shorter, sum(savings())


def _without(runner: str, benchmark: BenchmarkTime, axis: str, value: Scalar) -> str | None:
    if runner == "bench-run":
        return shlex.join(["--without", f"{benchmark.name}:{axis}={value}"])
    if runner != "nvbench":
        return None
    rest: list[Any] = [e.value for e in benchmark.axes[axis] if e.times.states and e.value != value]
    if axis in benchmark.pow2_axes and all(isinstance(other, int) for other in rest):
        axis, rest = f"{axis}[pow2]", [other.bit_length() - 1 for other in rest]
    return shlex.join(["-b", benchmark.name, "-a", f"{axis}=[{','.join(map(str, rest))}]"])
