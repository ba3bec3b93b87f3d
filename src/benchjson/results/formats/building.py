"""What the readers of other tools' files share: a flat list of states becomes a result."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from benchjson import __version__
from benchjson.results import tags
from benchjson.results.identity import grouped
from benchjson.results.json_text import malformed
from benchjson.results.model import (
    BENCHJSON_FORMAT,
    Benchmark,
    Device,
    InlineSamples,
    Meta,
    Replicates,
    Result,
    RunInfo,
    Scalar,
    State,
    Summary,
)
from benchjson.results.summaries import (
    NVBENCH_FORMAT,
    declare_axes,
    make_axis_datum,
    make_number,
    make_statistics,
    state_name,
)
from benchjson.results.tags import rate_hint as rate_hint
from benchjson.results.view import Axes
from benchjson.stats.evidence import Replicate
from benchjson.stats.summary import describe

File = TypeVar("File")

_ESTIMATE = "An estimate: the timed calls alone, since the source file records no walltime."
_NAMES = {
    tags.CPU_ONLY: "Time",
    tags.PROCESS_CPU: "CPU Time",
    tags.MEMORY: "Memory",
    tags.COUNT: "Count",
}


class Entry(Struct, gc=False):
    """One state."""

    benchmark: str
    axes: Axes
    summaries: list[Summary]
    skip_reason: str | None = None
    # One more axis, which is added only to states that would be alike without it.
    tiebreak: tuple[str, str] | None = None


def decode(path: str, data: bytes, kind: type[File], tool: str) -> File:
    try:
        return msgspec.json.decode(data, type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise malformed(path, error, tool) from None


def run_info(source: str, data: bytes, **known: Any) -> RunInfo:
    """The run's id comes from the content, so that two copies of a file are one run."""
    run = f"{zlib.crc32(data):08x}{len(data) & 0xFFFF:04x}"
    return RunInfo(BENCHJSON_FORMAT, __version__, run, complete=True, source=source, **known)


def figures(
    series: str, size: int | None, main: bool = False, **statistics: float | None
) -> list[Summary]:
    """`statistics` are those of `make_statistics`. Only a main series shows more than its mean."""
    main = main or series == tags.CPU_ONLY
    found = make_statistics(series, _NAMES[series], show_noise=main, show_median=main, **statistics)
    if size is not None:
        found.insert(0, make_number(tags.sample_size(series), size, "Samples", hidden=not main))
    return found


def sample_figures(series: str, samples: Sequence[float], main: bool = False) -> list[Summary]:
    found = figures(series, len(samples), main, **describe(samples))
    return [*found, inline_samples(samples)] if series == tags.CPU_ONLY else found


def inline_samples(samples: Sequence[float] | msgspec.Raw) -> Summary:
    return InlineSamples(tags.SAMPLE_TIMES[tags.CPU_ONLY], hide=True, samples=samples)


def calls_and_walltime(calls: int, mean: float) -> list[Summary]:
    """For formats that record no walltime; their RunInfo must say `estimated_walltime`."""
    walltime = make_number(tags.CPU_WALLTIME, calls * mean, "Walltime", hidden=True)
    walltime.description = _ESTIMATE
    return [make_number(tags.CALLS, calls, "Calls", hidden=True), walltime]


def own_figure(name: str, value: Scalar, hint: str | None = None, hidden: bool = False) -> Summary:
    """A counter or the like. `--metric` knows it by its name, unless that is taken."""
    return make_number(tags.own_tag(name), value, name, hint, hidden)


def counter(
    name: str, hint: str | None, size: int | None, mean: float, stdev: float | None
) -> list[Summary]:
    """A figure, and the spread of its own samples where that is known."""
    figure = own_figure(name, mean, hint)
    if (
        not size
        or size < 2
        or stdev is None
        or not math.isfinite(mean + stdev)
        or (stdev and not mean)
    ):
        return [figure]
    replicate = Replicate(size, mean, mean, noise=abs(stdev / mean) if stdev else 0.0)
    return [figure, Replicates(tags.replicate(figure.tag, 0), replicates=(replicate,))]


def sampled_counter(name: str, hint: str | None, values: Sequence[float]) -> list[Summary]:
    if len(set(values)) == 1:  # their mean could be rounded
        return counter(name, hint, len(values), values[0], 0.0)
    found = describe(values)
    return counter(name, hint, len(values), found["mean"], found.get("stdev"))


def number_or_text(text: str) -> Scalar:
    """A number only if that loses nothing: 007 and 3.10 stay text."""
    for kind in (int, float):
        try:
            if str(number := kind(text)) == text and abs(number) < 1e300:
                return number
        except ValueError:
            continue
    return text


def build_result(entries: Iterable[Entry], info: RunInfo) -> Result[Summary]:
    """The states are on the CPU that `info` names, or else on no device."""
    device = 0 if info.cpu else None
    benchmarks = []
    for index, members in enumerate(grouped(entries, attrgetter("benchmark"))):
        _break_ties(members)
        states = [_state(entry, device) for entry in members]
        axes = declare_axes([entry.axes for entry in members])
        benchmarks.append(
            Benchmark(members[0].benchmark, states, index, [0] if info.cpu else None, axes)
        )
    devices = [Device(0, info.cpu)] if info.cpu else None
    result = Result(meta=Meta(None, NVBENCH_FORMAT, info), devices=devices, benchmarks=benchmarks)
    # Here, so that a file's states match those of its converted copy, and of another user's run.
    names = " ".join(f"{own.name} {state.name}" for own in benchmarks for state in own.states or ())
    if re.search(r"(?<!\w\w)[/\\]|%2[Ff]", names):  # where a path may begin
        from benchjson.results.privacy import clean_outline

        clean_outline(result)
    return result


def _break_ties(members: list[Entry]) -> None:
    if len(members) < 2:
        return
    points = [frozenset(entry.axes.items()) for entry in members]
    if len(set(points)) == len(points):
        return
    kinds = Counter(
        point for point, _ in {*zip(points, (e.tiebreak for e in members), strict=True)}
    )
    for entry, point in zip(members, points, strict=True):
        if kinds[point] > 1 and entry.tiebreak:
            name, value = entry.tiebreak
            entry.axes = entry.axes | {f"_{name}" if name in entry.axes else name: value}


def _state(entry: Entry, device: int | None) -> State[Summary]:
    return State(
        state_name(device, entry.axes),
        device,
        None,
        [make_axis_datum(*item) for item in entry.axes.items()],
        entry.summaries,
        entry.skip_reason is not None,
        entry.skip_reason,
    )
