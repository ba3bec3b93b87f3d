"""Google Benchmark's JSON: a row per repetition, then rows of aggregates and of complexity."""

import math
import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from benchjson.results import tags
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.json_text import malformed
from benchjson.results.model import Result, Summary
from benchjson.results.summaries import make_number
from benchjson.results.view import Axes

_TOOL = "Google Benchmark"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_RATES = {
    "bytes_per_second": (tags.BANDWIDTHS[1], "Bytes/s"),
    "items_per_second": (tags.ITEM_RATES[1], "Items/s"),
}
_HINTS = dict.fromkeys(("max_bytes_used", "total_allocated_bytes", "net_heap_growth"), "bytes")
_SETTING = re.compile(
    r"(min_time|min_warmup_time|iterations|repeats):[\d.e+-]+|(real|manual|process)_time"
)
_NAMED_ARGUMENT = re.compile(r"([^:]+):([^:].*)", re.DOTALL)


class _Row(Struct, gc=False):
    name: str
    run_name: str | None = None
    run_type: Literal["iteration", "aggregate"] | None = None  # None before version 1.5
    aggregate_name: str | None = None
    aggregate_unit: str | None = None
    family_index: int | None = None
    per_family_instance_index: int | None = None
    repetitions: int | None = None
    repetition_index: int | None = None
    threads: int | None = None
    iterations: int = 0
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_occurred: bool = False
    error_message: str = "no reason given"
    skipped: bool = False
    skip_message: str = "no reason given"
    label: str | None = None
    big_o: str | None = None
    real_coefficient: float | None = None
    cpu_coefficient: float | None = None
    rms: float | None = None

    def seconds(self, clock: str) -> float | None:
        time = getattr(self, clock)
        return None if time is None else float(time * _SECONDS[self.time_unit])


class _Context(Struct):
    date: str | None = None
    num_cpus: int | None = None
    json_schema_version: int = 1


class _File(Struct):
    benchmarks: list[dict[str, Any]]  # any other key of a row is a counter
    context: _Context | None = None


class _Rows(Struct):
    benchmarks: list[_Row]


class _Instance(Struct):
    """The rows of one benchmark with one list of arguments."""

    repetitions: list[_Row]
    aggregates: dict[str, _Row]
    counters: list[dict[str, Any]]  # of each repetition, or else of the mean


_FIELDS = frozenset(_Row.__struct_fields__)


def read(path: str, data: bytes) -> Result[Summary]:
    file = building.decode(path, data, _File, _TOOL)
    context = file.context or _Context()
    if context.json_schema_version != 1:
        raise malformed(
            path, f"json_schema_version {context.json_schema_version} is not known", _TOOL
        )
    try:
        rows = msgspec.convert(file, _Rows, strict=False, from_attributes=True).benchmarks
    except msgspec.ValidationError as error:
        raise malformed(path, error, _TOOL) from None
    _mark_old_aggregates(rows)

    instances: dict[tuple[str, int | None, int | None], _Instance] = {}
    fits: dict[str, list[Summary]] = {}
    for number, (row, fields) in enumerate(zip(rows, file.benchmarks, strict=True)):
        name = row.run_name or row.name
        if row.aggregate_name in ("BigO", "RMS"):
            fits.setdefault(parse_name(name)[0], []).extend(_complexity(row))
            continue
        if row.real_time is None and not (row.error_occurred or row.skipped or row.aggregate_name):
            raise malformed(path, "there is no real_time", _TOOL, f"$.benchmarks[{number}]")
        key = (name, row.family_index, row.per_family_instance_index)
        instance = instances.get(key) or instances.setdefault(key, _Instance([], {}, []))
        if row.aggregate_name:
            instance.aggregates[row.aggregate_name] = row
        else:
            instance.repetitions.append(row)
        if not row.aggregate_name or (row.aggregate_name == "mean" and not instance.repetitions):
            instance.counters.append(fields)

    entries = [_entry(key[0], instance) for key, instance in instances.items()]
    for entry in entries if fits else ():
        entry.summaries += fits.get(entry.benchmark, ())
    info = building.run_info(
        _TOOL, data, started=context.date, cores=context.num_cpus, estimated_walltime=True
    )
    return building.build_result(entries, info)


def _mark_old_aggregates(rows: list[_Row]) -> None:
    """Old files only add a suffix to the name, and a benchmark itself may be called take_mean."""
    for start, row in enumerate(rows):
        base, _, suffix = row.name.rpartition("_")
        if row.aggregate_name or row.run_type == "iteration":
            continue
        if row.run_type or (suffix in ("BigO", "RMS") and not row.iterations):
            row.run_name, row.aggregate_name = row.run_name or base, suffix
        elif suffix == "mean":
            block: dict[str, _Row] = {}
            for other in (rows[number] for number in range(start, len(rows))):
                stem, _, statistic = other.name.rpartition("_")
                if (
                    stem != base
                    or statistic in block
                    or other.iterations not in (0, row.iterations)
                ):
                    break
                block[statistic] = other
            for statistic, other in block.items() if "stddev" in block else ():
                other.run_name, other.aggregate_name = base, statistic


def _entry(run_name: str, instance: _Instance) -> Entry:
    benchmark, axes, settings = parse_name(run_name)
    entry = Entry(benchmark, axes, [], tiebreak=("settings", settings or "default"))
    rows = instance.repetitions or list(instance.aggregates.values())
    if failed := next((row for row in rows if row.error_occurred), None):
        entry.skip_reason = tags.failure(failed.error_message)
        return entry
    if skipped := next((row for row in rows if row.skipped), None):
        entry.skip_reason = skipped.skip_message
        return entry

    for series, clock in ((tags.CPU_ONLY, "real_time"), (tags.PROCESS_CPU, "cpu_time")):
        if times := [t for row in instance.repetitions if (t := row.seconds(clock)) is not None]:
            entry.summaries += building.sample_figures(series, times)
        else:
            entry.summaries += _from_aggregates(series, clock, instance.aggregates)
    if calls := sum(row.iterations for row in instance.repetitions):
        total = sum(row.iterations * (row.seconds("real_time") or 0) for row in rows)
        entry.summaries += building.calls_and_walltime(calls, total / calls)
    entry.summaries += _counters(instance.counters)
    if rows[0].label:
        entry.summaries.append(building.own_figure("label", rows[0].label))
    return entry


def _from_aggregates(series: str, clock: str, rows: dict[str, _Row]) -> list[Summary]:
    names = {"mean": "mean", "median": "median", "stddev": "stdev", "min": "min", "max": "max"}
    statistics = {
        ours: rows[theirs].seconds(clock) for theirs, ours in names.items() if theirs in rows
    }
    if statistics.get("mean") is None:
        return []
    # An aggregate's `iterations` counts repetitions only in files that have `run_type`.
    size = rows["mean"].repetitions or (rows["mean"].run_type and rows["mean"].iterations)
    return building.figures(series, size or None, False, **statistics)


def _counters(rows: list[dict[str, Any]]) -> Iterator[Summary]:
    for name in [name for name in rows[0] if name not in _FIELDS] if rows else ():
        try:
            values = [float(row[name]) for row in rows if name in row]
        except (TypeError, ValueError, OverflowError):
            continue
        mean = values[0] if len(set(values)) == 1 else sum(values) / len(values)
        if name in _RATES:
            yield make_number(_RATES[name][0], mean, _RATES[name][1])
        else:
            is_rate = name.lower().endswith(("/s", "/sec", "per_second", "per_sec"))
            yield building.own_figure(name, mean, "item_rate" if is_rate else _HINTS.get(name))


def _complexity(row: _Row) -> Iterator[Summary]:
    if row.big_o:
        yield building.own_figure("big_o", row.big_o)
    for name in ("real_coefficient", "cpu_coefficient"):
        if (seconds := row.seconds(name)) is not None:
            yield building.own_figure(name, seconds, "duration", hidden=True)
    if row.rms is not None and math.isfinite(row.rms):
        yield building.own_figure("rms", row.rms, "percentage", hidden=True)


def parse_name(run_name: str) -> tuple[str, Axes, str]:
    """`Fixture/copy/8/rows:2/real_time/threads:4` as a name, axes and settings."""
    first, *parts = _split(run_name)
    names, settings = [first], []
    axes: Axes = {}
    for part in parts:
        if _SETTING.fullmatch(part):
            settings.append(part)
            continue
        named = _NAMED_ARGUMENT.fullmatch(part)
        value = building.number_or_text(named[2] if named else part)
        if isinstance(value, str) and not (named or axes):
            names.append(part)
            continue
        name = named[1] if named else f"arg{len(axes)}"
        axes[f"{name}_{len(axes)}" if name in axes else name] = value
    return "/".join(names), axes, "/".join(settings)


def _split(run_name: str) -> list[str]:
    """A slash inside template arguments belongs to them."""
    pieces = run_name.split("/")
    if "<" not in run_name or run_name.count("<") != run_name.count(">"):
        return pieces
    parts: list[list[str]] = []
    depth = 0
    for piece in pieces:
        if depth <= 0:
            parts.append([])
        parts[-1].append(piece)
        depth += piece.count("<") - piece.count(">")
    return ["/".join(part) for part in parts]
