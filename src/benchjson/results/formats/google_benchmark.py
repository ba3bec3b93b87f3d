"""Google Benchmark's JSON: a row per repetition, then rows of aggregates and of complexity."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from benchjson.results import tags
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.json_text import malformed
from benchjson.results.model import Result, Summary
from benchjson.results.summaries import make_number
from benchjson.results.view import Axes
from benchjson.stats.summary import time_power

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
_COUNTER = "\0"  # before the key of a counter that has the name of one of the library's fields
_EVIDENCE = 10  # so many states are enough to tell a rate
_CLOCKS = ("real_time", "cpu_time")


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
    library_version: str | None = None  # since 1.8.4
    library_build_type: str | None = None


class _File(Struct):
    benchmarks: list[dict[str, Any]]  # any other key of a row is a counter
    context: _Context | None = None


class _Text(Struct):
    benchmarks: Raw


class _Rows(Struct):
    benchmarks: list[_Row]


class _Instance(Struct):
    """The rows of one benchmark with one list of arguments."""

    repetitions: list[_Row]
    aggregates: dict[str, _Row]
    fields: list[dict[str, Any]]  # of each repetition, with its counters
    aggregate_fields: dict[str, dict[str, Any]]
    counters: dict[str, list[float]] = {}  # of each repetition, or else of the mean


_FIELDS = frozenset(_Row.__struct_fields__)
_NEVER_FLOATS = {
    *("run_name", "run_type", "aggregate_name", "aggregate_unit", "label", "big_o"),
    *("error_occurred", "error_message", "skipped", "skip_message", "repetition_index"),
}
_ONLY_IN_FITS = {"real_coefficient", "cpu_coefficient", "rms"}


def read(path: str, data: bytes) -> Result[Summary]:
    file = building.decode(path, data, _File, _TOOL)
    context = file.context or _Context()
    if context.json_schema_version != 1:
        raise malformed(
            path, f"json_schema_version {context.json_schema_version} is not known", _TOOL
        )
    _set_counters_apart(file, data)
    try:
        rows = msgspec.convert(file, _Rows, strict=False, from_attributes=True).benchmarks
    except msgspec.ValidationError as error:
        raise malformed(path, error, _TOOL) from None
    _mark_old_aggregates(rows)
    version = _version(context, rows)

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
        instance = instances.get(key) or instances.setdefault(key, _Instance([], {}, [], {}))
        if (row.threads or 1) > 1 and version < (1, 9, 5) and row.aggregate_unit != "percentage":
            _as_in_latest_version(row, fields, version)
        if row.aggregate_name:
            instance.aggregates[row.aggregate_name] = row
            instance.aggregate_fields[row.aggregate_name] = fields
        else:
            instance.repetitions.append(row)
            instance.fields.append(fields)

    keys = list(instances)
    if all(None not in key for key in keys):  # --benchmark_enable_random_interleaving shuffles them
        keys.sort(key=lambda key: key[1:])
    for instance in instances.values():
        mean = instance.aggregate_fields.get("mean", {})
        instance.counters = _counter_values(instance.fields or [mean])
    hints = _counter_hints(instances.values())
    entries = [_entry(key[0], instances[key], hints) for key in keys]
    for entry in entries if fits else ():
        entry.summaries += fits.get(entry.benchmark, ())
    info = building.run_info(
        _TOOL,
        data,
        started=context.date,
        versions={_TOOL: context.library_version} if context.library_version else None,
        build_type=context.library_build_type,
        cores=context.num_cpus,
        estimated_walltime=True,
    )
    return building.build_result(entries, info)


def _set_counters_apart(file: _File, data: bytes) -> None:
    """A counter may have any name, so a row may have a key twice. The library's comes first."""
    text = bytes(msgspec.json.decode(data, type=_Text).benchmarks)
    if text.count(b'":') != sum(map(len, file.benchmarks)):
        file.benchmarks = json.loads(text, object_pairs_hook=_with_repeated_keys)
    # The library leaves these out of most rows, and then the key is there only once.
    for name in (_NEVER_FLOATS | _ONLY_IN_FITS).intersection(set().union(*file.benchmarks)):
        for row in file.benchmarks:
            if type(row.get(name)) is float and (name in _NEVER_FLOATS or "real_time" in row):
                row[_COUNTER + name] = row.pop(name)


def _with_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in pairs:
        if key == "label" and key in row:  # the one field that follows the counters
            row[_COUNTER + key] = row.pop(key)
        row[_COUNTER + key if key in row else key] = value
    return row


def _version(context: _Context, rows: list[_Row]) -> tuple[int, ...]:
    if context.library_version is None:
        return (1, 8, 3)
    if found := re.match(r"v?([1-9]\d{0,3})\.(\d{1,4})\.(\d{1,4})", context.library_version):
        return tuple(map(int, found.groups()))
    # A build outside a release. Only by the old reckoning is a thread busy for longer than it runs.
    is_old = any(
        (row.cpu_time or 0) > 1.5 * (row.real_time or 0)
        for row in rows
        if (row.threads or 1) > 1
        and row.aggregate_name in (None, "mean")
        and not re.search("/(process|manual)_time", row.name)
    )
    return (1, 8, 5) if is_old else (1, 9, 5)


def _as_in_latest_version(row: _Row, fields: dict[str, Any], version: tuple[int, ...]) -> None:
    """With several threads, a time is that of one thread's iteration, and a rate is all threads'.

    Before 1.9.0 a time that the threads share was divided by their number. Until 1.9.5 a rate was
    over the sum of the threads' times.
    """
    threads, is_old = row.threads or 1, version < (1, 9, 0)
    whole_process = "/process_time" in row.name
    if is_old:
        row.real_time = row.real_time and row.real_time * threads
        row.cpu_time = row.cpu_time and row.cpu_time * (threads if whole_process else 1)
    if not (is_old and (whole_process or re.search("/(real|manual)_time", row.name))):
        for name in _RATES.keys() & fields.keys():
            fields[name] *= threads if isinstance(fields[name], int | float) else 1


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


def _entry(run_name: str, instance: _Instance, hints: dict[str, str | None]) -> Entry:
    benchmark, axes, settings = parse_name(run_name)
    entry = Entry(benchmark, axes, [], tiebreak=("settings", settings or "default"))
    rows = instance.repetitions or list(instance.aggregates.values())
    if failed := next((row for row in rows if row.error_occurred), None):
        entry.skip_reason = tags.failure(failed.error_message)
        return entry
    if skipped := next((row for row in rows if row.skipped), None):
        entry.skip_reason = skipped.skip_message
        return entry
    # Aggregates leave out the repetitions that failed, and count the others as `iterations`.
    if not instance.repetitions and 0 < (good := rows[0].iterations) < (rows[0].repetitions or 0):
        entry.skip_reason = tags.failure(f"only {good} of {rows[0].repetitions} repetitions ran")
        return entry

    for series, clock in ((tags.CPU_ONLY, "real_time"), (tags.PROCESS_CPU, "cpu_time")):
        if times := [t for row in instance.repetitions if (t := row.seconds(clock)) is not None]:
            entry.summaries += building.sample_figures(series, times)
        else:
            entry.summaries += _from_aggregates(series, clock, instance.aggregates)
    if calls := sum(row.iterations for row in instance.repetitions):
        total = sum(row.iterations * (row.seconds("real_time") or 0) for row in rows)
        threads = max(rows[0].threads or 1, 1)  # `iterations` sums over them, and they run at once
        entry.summaries += building.calls_and_walltime(calls, total / calls / threads)
    entry.summaries += _counters(instance, hints)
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
    return building.figures(series, _repetitions(rows["mean"]), False, **statistics)


def _repetitions(aggregate: _Row) -> int | None:
    """Its `iterations` counts them only in files that have `run_type`."""
    return aggregate.repetitions or (aggregate.iterations if aggregate.run_type else 0) or None


def _counter_values(rows: list[dict[str, Any]]) -> dict[str, list[float]]:
    found = {}
    for key in filterfalse(_FIELDS.__contains__, rows[0]):
        try:
            found[key.removeprefix(_COUNTER)] = [float(row[key]) for row in rows if key in row]
        except (TypeError, ValueError, OverflowError):
            continue
    return found


def _counter_hints(instances: Iterable[_Instance]) -> dict[str, str | None]:
    """The file does not say which counters are rates. They vary inversely with a time."""
    votes: dict[str, list[int]] = {}
    for instance in instances:
        for name, values in instance.counters.items():
            if len(set(values)) > 1 and len(own := votes.setdefault(name, [])) < _EVIDENCE:
                rows = instance.repetitions
                clocks = ([getattr(row, clock) or 0.0 for row in rows] for clock in _CLOCKS)
                own.append(min(time_power(values, times) for times in clocks))
    return {name: "rate" for name, own in votes.items() if own.count(-1) * 2 > len(own)}


def _counters(instance: _Instance, hints: dict[str, str | None]) -> Iterator[Summary]:
    for name, values in instance.counters.items():
        hint = building.rate_hint(name) or _HINTS.get(name) or hints.get(name)
        if name in _RATES:
            yield make_number(_RATES[name][0], sum(values) / len(values), _RATES[name][1])
        elif instance.fields:
            yield from building.sampled_counter(name, hint, values)
        else:
            stdevs = _counter_values([instance.aggregate_fields.get("stddev", {})])
            [spread] = stdevs.get(name) or [math.nan]
            size = _repetitions(instance.aggregates["mean"])
            yield from building.counter(name, hint, size, values[0], spread)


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
