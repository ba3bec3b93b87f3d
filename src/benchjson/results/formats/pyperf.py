"""pyperf's JSON. Each run is one process; metadata may stand at any of three levels."""

from typing import Any, Literal

from msgspec import Struct

from benchjson.errors import FileError
from benchjson.results import tags
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.json_text import malformed
from benchjson.results.model import Replicates, Result, Summary
from benchjson.results.summaries import make_number
from benchjson.stats.evidence import Replicate
from benchjson.stats.summary import median

_TOOL = "pyperf"
_VERSIONS = ("1.0", "6", "5")
_SERIES = {"second": tags.CPU_ONLY, "byte": tags.MEMORY, "integer": tags.COUNT}


class _Metadata(Struct, gc=False):
    name: str | None = None
    unit: Literal["second", "byte", "integer"] | None = None
    loops: int | None = None
    inner_loops: int | None = None
    duration: float | None = None
    date: str | None = None
    cpu_model_name: str | None = None
    cpu_count: int | None = None
    python_implementation: str | None = None
    python_version: str | None = None
    commit_id: str | None = None  # pyperformance adds these two
    commit_date: str | None = None


class _Run(Struct, gc=False):
    values: list[float] = []  # none in a calibration run; warm-ups have a key of their own
    samples: list[float] = []  # their name in version 5
    metadata: _Metadata | None = None


class _Benchmark(Struct, gc=False):
    runs: list[_Run]
    metadata: _Metadata | None = None
    common_metadata: _Metadata | None = None  # version 5


class _File(Struct):
    benchmarks: list[_Benchmark]
    version: str | int | float = "1.0"
    metadata: _Metadata | None = None


def read(path: str, data: bytes) -> Result[Summary]:
    file = building.decode(path, data, _File, _TOOL)
    if str(file.version) not in _VERSIONS:
        raise FileError(
            path,
            f"pyperf's format {file.version} is not one that this benchjson reads "
            f"({', '.join(_VERSIONS)})",
            "upgrade benchjson, or run the benchmarks again",
        )
    levels = [_levels(file, benchmark) for benchmark in file.benchmarks]
    first = levels[0]
    python = " ".join(
        filter(None, (_find(first, f"python_{k}") for k in ("implementation", "version")))
    )
    info = building.run_info(
        _TOOL,
        data,
        started=_find(first, "date"),
        commit=_find(first, "commit_id"),
        commit_time=_find(first, "commit_date"),
        versions={"python": python} if python else None,
        cpu=" ".join((_find(first, "cpu_model_name") or "").split()) or None,
        cores=_find(first, "cpu_count"),
    )
    entries = []
    for number, (benchmark, own) in enumerate(zip(file.benchmarks, levels, strict=True)):
        if (name := _find(own, "name")) is None:
            raise malformed(path, "a benchmark has no name", _TOOL, f"$.benchmarks[{number}]")
        entries.append(_entry(name, benchmark, own, info.run))
    return building.build_result(entries, info)


def _levels(file: _File, benchmark: _Benchmark) -> list[_Metadata]:
    """The most specific first. The last run stands for all, since the first may calibrate."""
    last = benchmark.runs[-1].metadata if benchmark.runs else None
    return list(filter(None, (last, benchmark.metadata, benchmark.common_metadata, file.metadata)))


def _find(levels: list[_Metadata], key: str) -> Any:
    for level in levels:
        if (value := getattr(level, key)) is not None:
            return value
    return None


def _entry(name: str, benchmark: _Benchmark, levels: list[_Metadata], run_id: str) -> Entry:
    series = _SERIES[_find(levels, "unit") or "second"]
    processes = [values for run in benchmark.runs if (values := run.values or run.samples)]
    samples = [value for values in processes for value in values]
    if not samples:
        return Entry(name, {}, [], "only calibration and warm-up runs were recorded")
    summaries = building.sample_figures(series, samples, main=True)
    if series == tags.CPU_ONLY:
        replicates = [Replicate(len(v), sum(v) / len(v), median(v), run=run_id) for v in processes]
        summaries.append(Replicates(tags.replicate(series, 0), replicates=tuple(replicates)))
        calls = len(samples) * (_find(levels, "loops") or 1) * (_find(levels, "inner_loops") or 1)
        summaries.append(make_number(tags.CALLS, calls, "Calls", hidden=True))
    own = sum(run.metadata.duration or 0.0 for run in benchmark.runs if run.metadata)
    # A lone run's metadata counts as common.
    if walltime := own or (_find(levels, "duration") or 0.0) * len(benchmark.runs):
        summaries.append(make_number(tags.CPU_WALLTIME, walltime, "Walltime", hidden=True))
    return Entry(name, {}, summaries)
