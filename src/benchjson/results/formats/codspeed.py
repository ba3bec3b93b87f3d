"""pytest-codspeed's JSON, which only its walltime mode fills with times."""

from typing import Any

import msgspec
from msgspec import Struct

from benchjson.errors import NotAResultError
from benchjson.results import tags
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.formats.pytest_names import Case, name_states
from benchjson.results.model import Result, Summary

_TOOL = "pytest-codspeed"


class _Stats(Struct, gc=False):
    """Of one call."""

    mean_ns: float
    stdev_ns: float | None = None
    median_ns: float | None = None
    min_ns: float | None = None
    max_ns: float | None = None
    q1_ns: float | None = None
    q3_ns: float | None = None
    rounds: int | None = None
    iter_per_round: int = 1


class _Test(Struct, gc=False):
    uri: str  # pytest's node id, from the root of the repository
    stats: _Stats


class _Creator(Struct):
    name: str = _TOOL
    version: str | None = None


class _Instrument(Struct):
    type: str


class _Build(Struct):
    py_version: str | None = None


class _Python(Struct):
    sysconfig: _Build | None = None


class _Header(Struct):
    creator: _Creator
    instrument: _Instrument
    python: _Python | None = None


class _File(Struct):
    benchmarks: list[_Test] = []


def read(path: str, data: bytes) -> Result[Summary]:
    header = building.decode(path, data, _Header, _TOOL)
    if header.creator.name != _TOOL:
        raise NotAResultError(path, f"of CodSpeed's files, only {_TOOL}'s are read")
    if (mode := header.instrument.type) != "walltime":
        raise NotAResultError(
            path,
            f"{_TOOL} keeps no figures in its {mode} mode",
            "run it with --codspeed-mode walltime",
        )
    if not (tests := building.decode(path, data, _File, _TOOL).benchmarks):
        raise NotAResultError(path, f"this run of {_TOOL} measured no benchmark")
    # The file has each test's id, but not its parameters.
    named = name_states([Case(_node_id(test.uri)) for test in tests])
    entries = [Entry(*state, _figures(t.stats)) for state, t in zip(named, tests, strict=True)]
    python = header.python and header.python.sysconfig and header.python.sysconfig.py_version
    known = {"python": python, _TOOL: header.creator.version}
    versions = {name: version for name, version in known.items() if version}
    info = building.run_info(_TOOL, data, versions=versions or None, estimated_walltime=True)
    return building.build_result(entries, info)


def _figures(stats: _Stats) -> list[Summary]:
    known: dict[str, Any] = {
        name.removesuffix("_ns"): value / 1e9
        for name, value in msgspec.structs.asdict(stats).items()
        if name.endswith("_ns") and value is not None
    }
    if stats.rounds == 1:
        known.pop("stdev", None)  # it writes 0 there
    found = building.figures(tags.CPU_ONLY, stats.rounds, **known)
    if stats.rounds:
        found += building.calls_and_walltime(stats.rounds * stats.iter_per_round, known["mean"])
    return found


def _node_id(uri: str) -> str:
    file, separator, rest = uri.partition("::")
    return file.replace("\\", "/") + separator + rest  # on Windows
