"""Where a suite's time goes. The JSON forms are schemas/walltime*.schema.json."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from benchjson.errors import Warnings, some_of
from benchjson.paths import printable_path
from benchjson.results import tags
from benchjson.results.identity import state_key
from benchjson.results.model import Benchmark, Result, Scalar
from benchjson.results.selection import Selection
from benchjson.results.view import Axes, StateView, benchmark_views, declared_values, pow2_axes

Level = Literal["file", "benchmark", "state", "axis"]

ESTIMATED = "the walltime is an estimate from the timed calls, without set-up and warm-up"

# Field of Times: the tag that it sums.
PHASES = {
    "isolated": tags.COLD_WALLTIME,
    "batch": tags.BATCH_WALLTIME,
    "cupti": tags.CUPTI_WALLTIME,
    "cpu_only": tags.CPU_WALLTIME,
    "setup": tags.SETUP_WALLTIME,
}
_LONGEST = 1e12  # seconds; anything above is damage, like a negative time
_PHASE_TAGS = tuple(PHASES.values())


class Times(Struct, gc=False):
    """Seconds. `walltime` is the sum of the other times."""

    walltime: float = 0.0
    isolated: float = 0.0
    batch: float = 0.0
    cupti: float = 0.0
    cpu_only: float = 0.0
    setup: float = 0.0  # with warm-up, and so with compiling
    states: int = 0
    skipped: int = 0

    def without(self, parts: Sequence["Times"]) -> "Times":
        """What is left of this total after `parts`."""
        if sum(part.states for part in parts) >= self.states:
            return Times()
        taken = map(sum, zip(*map(astuple, [Times(), *parts]), strict=True))
        return Times(
            *(max(mine - theirs, 0) for mine, theirs in zip(astuple(self), taken, strict=True))
        )

    def share_of(self, total: "Times") -> float:
        return self.walltime / total.walltime if total.walltime else 0.0


class StateTime(Struct, gc=False):
    name: str
    device_id: int | None
    axes: Axes
    skip_reason: str | None
    times: Times


class ValueTime(Struct, gc=False):
    """All states that have one value of an axis."""

    value: Scalar
    times: Times


class BenchmarkTime(Struct):
    name: str
    index: int
    times: Times
    states: list[StateTime]
    axes: dict[str, list[ValueTime]]
    pow2_axes: tuple[str, ...]


class FileTime(Struct):
    path: str
    times: Times
    benchmarks: list[BenchmarkTime]
    unfinished: bool = False
    estimated: bool = False  # the file records no walltime, so these are the timed calls alone


class Walltime(Struct):
    """Every file, benchmark, state and axis value, nested."""

    total: Times
    files: list[FileTime]
    warnings: list[str]


class WalltimeRow(Struct, gc=False):
    """One file, benchmark, state or axis value. Fields of other levels are null."""

    times: Times
    share: float  # of the whole input
    file: str | None = None
    benchmark: str | None = None
    state: str | None = None
    device_id: int | None = None
    axes: Axes | None = None
    axis: str | None = None
    value: Scalar | None = None


class WalltimeBy(Struct):
    """One level, across all files."""

    by: Level
    total: Times
    rows: list[WalltimeRow]
    warnings: list[str]


_Timed = TypeVar("_Timed", FileTime, BenchmarkTime, StateTime, ValueTime, WalltimeRow)


def file_time(path: str, result: Result[Any]) -> FileTime:
    benchmarks = [
        _benchmark_time(benchmark.name, index, pow2_axes(benchmark), _declared(benchmark), states)
        for index, benchmark, views in benchmark_views(path, result)
        for states in [[_state_time(view) for view in views]]
    ]
    estimated = bool(result.info and result.info.estimated_walltime)
    total = add_up(benchmarks)
    return FileTime(printable_path(path), total, benchmarks, result.unfinished, estimated)


def summarize(files: list[FileTime], selection: Selection, warnings: Warnings) -> Walltime:
    unrecorded = [file.path for file in files if not file.times.walltime]
    if selection.scopes:
        selection.check_all_used(
            [(b.name, b.index, s.axes) for file in files for b in file.benchmarks for s in b.states]
        )
        files = [kept for file in files if (kept := _select(file, selection)).benchmarks]
    kept_paths = {file.path for file in files}
    for path in filter(kept_paths.__contains__, unrecorded):
        warnings.add("walltime", f"{path} records no walltime")
    if estimated := [file.path for file in files if file.estimated and file.times.walltime]:
        warnings.add("walltime", f"{some_of(estimated)}: {ESTIMATED}")
    for file in files:
        if file.unfinished:
            warnings.unfinished(file.path)
    return Walltime(add_up(files), files, warnings.texts())


def seconds_by_digest(files: list[FileTime]) -> dict[bytes, float]:
    """Each state's walltime on all its devices, for evening out shards."""
    seconds: dict[bytes, float] = {}
    for benchmark in (benchmark for file in files for benchmark in file.benchmarks):
        for state in benchmark.states:
            digest = state_key(benchmark.name, state.axes).digest()
            seconds[digest] = seconds.get(digest, 0.0) + state.times.walltime
    return seconds


def keep_longest(report: Walltime, top: int | None) -> None:
    """Sort every list by time, and cut it to `top`. Totals still count everything."""
    report.files = longest(report.files, top)
    for file in report.files:
        file.benchmarks = longest(file.benchmarks, top)
        for benchmark in file.benchmarks:
            benchmark.states = longest(benchmark.states, top)
            benchmark.axes = {axis: longest(values, top) for axis, values in benchmark.axes.items()}


def longest(items: list[_Timed], top: int | None) -> list[_Timed]:
    return sorted(items, key=lambda item: -item.times.walltime)[:top]


def flatten(report: Walltime, by: Level) -> WalltimeBy:
    rows = list(_axis_rows(report) if by == "axis" else _tree_rows(report, by))
    for row in rows:
        row.share = row.times.share_of(report.total)
    return WalltimeBy(by, report.total, rows, report.warnings)


def add_up(items: Iterable[_Timed]) -> Times:
    # One addition at a time, in file order: sums then equal nvbench-walltime's to the last bit.
    isolated = batch = cupti = cpu_only = setup = 0.0
    states = skipped = 0
    for item in items:
        times = item.times
        isolated += times.isolated
        batch += times.batch
        cupti += times.cupti
        cpu_only += times.cpu_only
        setup += times.setup
        states += times.states
        skipped += times.skipped
    total = isolated + batch + cupti + cpu_only + setup
    return Times(total, isolated, batch, cupti, cpu_only, setup, states, skipped)


def numbered(names: Sequence[str]) -> list[str]:
    """`names`, with #2, #3 and so on after each repeat."""
    seen: Counter[str] = Counter()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return labels


def _state_time(view: StateView) -> StateTime:
    summaries = view.summaries
    isolated, batch, cupti, cpu_only, setup = [
        seconds if tag in summaries and 0 < (seconds := view.number(tag) or 0) < _LONGEST else 0.0
        for tag in _PHASE_TAGS
    ]
    reason = view.skip_reason
    total = isolated + batch + cupti + cpu_only + setup
    times = Times(total, isolated, batch, cupti, cpu_only, setup, 1, int(reason is not None))
    return StateTime(view.state.name, view.device_id, view.axes(), reason, times)


def _declared(benchmark: Benchmark[Any]) -> dict[str, Iterable[Scalar]]:
    return {axis.name: declared_values(axis) for axis in benchmark.axes or ()}


def _benchmark_time(
    name: str,
    index: int,
    pow2: tuple[str, ...],
    declared: dict[str, Iterable[Scalar]],
    states: list[StateTime],
) -> BenchmarkTime:
    groups: dict[str, dict[Scalar, list[StateTime]]] = {
        axis: {value: [] for value in values} for axis, values in declared.items()
    }
    for state in states:
        for axis, value in state.axes.items():
            groups.setdefault(axis, {}).setdefault(value, []).append(state)
    axes = {
        axis: [ValueTime(value, add_up(members)) for value, members in values.items()]
        for axis, values in groups.items()
    }
    return BenchmarkTime(name, index, add_up(states), states, axes, pow2)


def _select(file: FileTime, selection: Selection) -> FileTime:
    benchmarks = [
        _benchmark_time(b.name, b.index, b.pow2_axes, {}, states)
        for b in file.benchmarks
        if (states := [s for s in b.states if selection.holds(b.name, b.index, s.axes)])
    ]
    return FileTime(file.path, add_up(benchmarks), benchmarks, file.unfinished, file.estimated)


def _tree_rows(report: Walltime, by: Level) -> Iterator[WalltimeRow]:
    for file in report.files:
        if by == "file":
            yield WalltimeRow(file.times, 0.0, file.path)
            continue
        names = numbered([benchmark.name for benchmark in file.benchmarks])
        for name, benchmark in zip(names, file.benchmarks, strict=True):
            if by == "benchmark":
                yield WalltimeRow(benchmark.times, 0.0, file.path, name)
                continue
            for s in benchmark.states:
                yield WalltimeRow(s.times, 0.0, file.path, name, s.name, s.device_id, s.axes)


def _axis_rows(report: Walltime) -> Iterator[WalltimeRow]:
    """Values of axes with one name are added up across benchmarks and files."""
    groups: dict[str, dict[Scalar, list[ValueTime]]] = {}
    for file in report.files:
        for benchmark in file.benchmarks:
            for axis, values in benchmark.axes.items():
                for entry in values:
                    if entry.times.states:
                        groups.setdefault(axis, {}).setdefault(entry.value, []).append(entry)
    for axis, by_value in groups.items():
        for value, entries in by_value.items():
            yield WalltimeRow(add_up(entries), 0.0, axis=axis, value=value)
