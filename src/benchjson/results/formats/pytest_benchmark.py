"""pytest-benchmark's JSON, from --benchmark-json or --benchmark-save."""

import math
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import msgspec
from msgspec import Raw, Struct

from benchjson.results import tags
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.model import Result, Scalar, Summary
from benchjson.results.view import Axes

_TOOL = "pytest-benchmark"
_WRAPPER = "UNSERIALIZABLE["  # and the object's repr
_ADDRESS = re.compile(r" (?:at|@) 0x[0-9a-fA-F]+")
_NAMED_OBJECT = re.compile(r"<(?:function|built-in function|class|ufunc) '?([\w.]+)'?>")
_ENUM_MEMBER = re.compile(r"<(\w+\.\w+(?:\|\w+)*): .*>", re.DOTALL)
_LONGEST_REPR = 40  # a longer one is data rather than a name, and may be random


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
    functions: dict[str, list[_Test]] = {}
    for test in file.benchmarks:
        functions.setdefault(_function_name(test), []).append(test)
    entries = [
        _entry(name, axes, test)
        for name, tests in functions.items()
        for test, axes in zip(tests, _axes(tests), strict=True)
    ]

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


def _function_name(test: _Test) -> str:
    name = test.fullname or test.name
    if test.param is None and (bracket := test.name.partition("[")[2]).endswith("]"):
        test.param = bracket[:-1]
    return name if test.param is None else name.removesuffix(f"[{test.param}]")


def _entry(name: str, axes: Axes, test: _Test) -> Entry:
    entry = Entry(name, axes, [], tiebreak=("id", test.param or ""))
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


def _axes(tests: list[_Test]) -> Iterator[Axes]:
    """A value that cannot name itself the same way in every run goes by pytest's id for it."""
    positions: dict[str, list[int]] = {}
    shared: dict[str, dict[str, str]] = {}
    one_piece_each = all((t.param or "").count("-") + 1 == len(t.params) for t in tests if t.params)
    for test in tests:
        if not test.params:
            yield {} if test.param is None else {"id": test.param}
            continue
        axes: Axes = {}
        for own_position, (name, value) in enumerate(test.params.items()):
            label = _label(value)
            if label is None and one_piece_each:
                pieces = (test.param or "").split("-")
                if name not in positions:
                    positions[name] = _positions_in_id(tests, name, len(pieces))
                fitting = [p for p in positions[name] if p < len(pieces)] or [own_position]
                named = {str(_label(other)) for other in test.params.values()}
                fitting = [p for p in fitting if pieces[p] not in named] or fitting
                label = pieces[own_position if own_position in fitting else fitting[0]]
            elif label is None:
                if name not in shared:
                    shared[name] = _shared_parts_of_ids(tests, name)
                label = shared[name][repr(value)] or None
            axes[name] = (test.param or "?") if label is None else label
        yield axes


def _positions_in_id(tests: list[_Test], name: str, length: int) -> list[int]:
    """The pieces of the ids that change exactly when the parameter does. Keys may be re-sorted."""
    cases = [
        (repr(test.params.get(name)), pieces)
        for test in tests
        if test.params and len(pieces := (test.param or "").split("-")) == length
    ]
    values = len({value for value, _ in cases})
    return [
        position
        for position in range(length)
        if len({pieces[position] for _, pieces in cases}) == values
        and len({(value, pieces[position]) for value, pieces in cases}) == values
    ]


def _shared_parts_of_ids(tests: list[_Test], name: str) -> dict[str, str]:
    """For ids whose parts hold hyphens: by value, the longest stretch that all its cases have."""
    shared: dict[str, list[str]] = {}
    for test in tests:
        if not (test.params and name in test.params):
            continue
        rest = f"-{test.param or ''}-"
        for label in map(_label, test.params.values()):
            part = f"-{label}-"
            if label is not None and rest.endswith(part) and not rest.startswith(part):
                rest = rest.removesuffix(part) + "-"
            elif label is not None:
                rest = rest.replace(part, "-", 1)
        pieces = rest[1:-1].split("-")
        before = shared.setdefault(value := repr(test.params[name]), pieces)
        if before != pieces:
            common = SequenceMatcher(None, before, pieces, autojunk=False).find_longest_match()
            shared[value] = before[common.a : common.a + common.size]
    return {value: "-".join(pieces) for value, pieces in shared.items()}


def _label(value: Any) -> Scalar | None:
    kind = type(value)
    if kind is int or (kind is float and math.isfinite(value)):
        return value  # type: ignore[no-any-return]
    if kind is str and not value.startswith(_WRAPPER):
        return None if _ADDRESS.search(value) else str(value)
    if kind is str:
        text = value[len(_WRAPPER) : -1]
        if named := _NAMED_OBJECT.fullmatch(_ADDRESS.sub("", text)) or _ENUM_MEMBER.fullmatch(text):
            return named[1]
    else:
        text = msgspec.json.encode(value).decode() if kind in (list, dict) else str(value)
    return None if len(text) > _LONGEST_REPR or _ADDRESS.search(text) else text
