"""pytest-codspeed's JSON, which only its walltime mode fills with times."""

import msgspec
from msgspec import Struct

from benchjson.errors import NotAResultError
from benchjson.results.formats import building, pytest_benchmark
from benchjson.results.model import Meta, Result, Summary
from benchjson.results.summaries import NVBENCH_FORMAT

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
    name: str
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
    # Through that reader, so that a test is the same state whichever plugin measured it.
    translated = msgspec.json.encode({"benchmarks": list(map(_as_pytest_benchmark, tests))})
    result = pytest_benchmark.read(path, translated)
    python = header.python and header.python.sysconfig and header.python.sysconfig.py_version
    known = {"python": python, _TOOL: header.creator.version}
    versions = {name: version for name, version in known.items() if version}
    info = building.run_info(_TOOL, data, versions=versions or None, estimated_walltime=True)
    result.meta = Meta(None, NVBENCH_FORMAT, info)
    return result


def _as_pytest_benchmark(test: _Test) -> dict[str, object]:
    stats: dict[str, object] = {
        name.removesuffix("_ns").replace("stdev", "stddev"): value / 1e9
        for name, value in msgspec.structs.asdict(test.stats).items()
        if name.endswith("_ns") and value is not None
    }
    stats |= {"rounds": test.stats.rounds, "iterations": test.stats.iter_per_round}
    file, separator, rest = test.uri.partition("::")
    fullname = file.replace("\\", "/") + separator + rest
    return {"name": test.name, "fullname": fullname, "stats": stats}
