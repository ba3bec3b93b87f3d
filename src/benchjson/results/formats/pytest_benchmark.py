"""pytest-benchmark's JSON, from --benchmark-json or --benchmark-save."""

from typing import Any

from msgspec import Raw, Struct

from benchjson.results import tags
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.formats.pytest_names import Case, name_states
from benchjson.results.model import Result, Summary
from benchjson.results.view import Axes

__all__ = ["Case", "name_states", "read"]

_TOOL = "pytest-benchmark"


class _Stats(Struct, gc=False):
    mean: float
    stddev: float | None = None
    median: float | None = None
    min: float | None = None
    max: float | None = None
    q1: float | None = None
    q3: float | None = None
    rounds: int | None = None
    iterations: int = 1
    ops: float | None = None
    data: Raw = Raw()  # often most of the file, and only plots need it


class _Test(Struct, gc=False):
    name: str
    stats: _Stats
    fullname: str | None = None
    group: Any = None
    params: dict[str, Any] | None = None
    param: str | None = None  # the id between the brackets
    extra_info: dict[str, Any] | None = None
    has_error: bool = False


class _Cpu(Struct):
    brand_raw: str | None = None
    brand: str | None = None  # before py-cpuinfo 6
    count: int | None = None


class _Machine(Struct):
    cpu: _Cpu | str | None = None
    system: str = ""
    machine: str = ""
    python_implementation: str = ""
    python_version: str = ""


class _Commit(Struct):
    id: str | None = None
    time: str | None = None
    dirty: bool | None = None


class _File(Struct):
    benchmarks: list[_Test]
    machine_info: _Machine | None = None
    commit_info: _Commit | None = None
    datetime: str | None = None


def read(path: str, data: bytes) -> Result[Summary]:
    file = building.decode(path, data, _File, _TOOL)
    named = name_states([Case(t.fullname or t.name, t.params, t.param) for t in file.benchmarks])
    entries = [_entry(*state, test) for state, test in zip(named, file.benchmarks, strict=True)]

    machine, commit = file.machine_info or _Machine(), file.commit_info or _Commit()
    cpu = machine.cpu if isinstance(machine.cpu, _Cpu) else _Cpu()
    python = f"{machine.python_implementation} {machine.python_version}".strip()
    if commit.id in ("unversioned", "unknown"):
        commit = _Commit()
    info = building.run_info(
        _TOOL,
        data,
        started=file.datetime,
        commit=commit.id,
        commit_time=commit.time,
        dirty=commit.dirty,
        versions={"python": python} if python else None,
        system=f"{machine.system} {machine.machine}".strip() or None,
        cpu=" ".join((cpu.brand_raw or cpu.brand or "").split()) or None,
        cores=cpu.count,
        estimated_walltime=True,
    )
    return building.build_result(entries, info)


def _entry(name: str, axes: Axes, test: _Test) -> Entry:
    entry = Entry(name, axes, [])
    if test.has_error:
        entry.skip_reason = tags.failure("the test raised")
        return entry
    stats = test.stats
    entry.summaries = building.figures(
        tags.CPU_ONLY,
        stats.rounds,
        mean=stats.mean,
        stdev=None if stats.rounds == 1 else stats.stddev,  # it writes 0 there
        median=stats.median,
        min=stats.min,
        max=stats.max,
        q1=stats.q1,
        q3=stats.q3,
    )
    if stats.rounds:
        entry.summaries += building.calls_and_walltime(stats.rounds * stats.iterations, stats.mean)
    if stats.ops is not None:
        entry.summaries.append(building.own_figure("ops", stats.ops, "item_rate"))
    if len(stats.data) > len("null"):
        entry.summaries.append(building.inline_samples(stats.data))
    if test.group is not None:
        entry.summaries.append(building.own_figure("group", str(test.group), hidden=True))
    for key, value in test.extra_info.items() if test.extra_info else ():
        if type(value) in (int, float, str) and key not in ("ops", "group"):
            entry.summaries.append(building.own_figure(key, value, building.rate_hint(key)))
    return entry
