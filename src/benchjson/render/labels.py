"""Names and columns for metrics and states, which reports and plots share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, Protocol, TypeVar

from benchjson.analysis.comparison import Row
from benchjson.render import units
from benchjson.render.document import Column, Sheet, axis_headers, check_size
from benchjson.render.units import axis_labels
from benchjson.results import tags
from benchjson.results.view import Axes

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_METRICS = {
    tags.COLD_GPU: "GPU time",
    tags.KERNEL: "kernel time",
    tags.COLD_CPU: "host time",
    tags.CPU_ONLY: "time",
    tags.PROCESS_CPU: "CPU time",
    tags.MEMORY: "memory",
    tags.COUNT: "count",
    tags.BATCH: "batch GPU time",
    tags.UTILIZATION: "share of peak bandwidth",
    **dict.fromkeys(tags.BANDWIDTHS, "bandwidth"),
    **dict.fromkeys(tags.ITEM_RATES, "item rate"),
    **dict.fromkeys(tags.FLOP_RATES, "arithmetic rate"),
    tags.PEAK_MEMORY: "peak memory",
    tags.CALL_MEMORY: "peak memory",
}


def metric_label(metric: str, statistic: str | None = None) -> str:
    label = _METRICS.get(tags.OVER_GPU_TIME.get(metric, metric), metric)
    if statistic == "min":
        return f"{'best' if metric in tags.RATES else 'least'} {label}"
    if statistic == "floor":
        return f"{label} at the floor"
    if statistic == "median" and metric in tags.RATES:
        return f"{label} at the median"
    return f"{statistic} {label}" if statistic and metric in tags.SERIES else label


def device_label(name: str, device_id: int | None) -> str:
    return name if device_id is None else f"[{device_id}] {name}"


def axis_names(points: Iterable[Axes]) -> list[str]:
    """Every axis that any point has, in order of first use."""
    points = list(points)
    names = list({name: None for point in points for name in point})
    check_size(len(points), len(names))
    return names


def sheet_around_axes(states: Sequence[Any], before: Sequence[str], after: Sequence[str]) -> Sheet:
    """A row per state: the fields `before`, a column per axis, and the fields `after`."""
    axes = axis_names(state.axes for state in states)
    first, last = attrgetter(*before), attrgetter(*after)
    return Sheet(
        [*before, *axis_headers(axes, [*before, *after]), *after],
        ([*first(state), *map(state.axes.get, axes), *last(state)] for state in states),
    )


def verdict_word(row: Row) -> str:
    """A size is not fast or slow."""
    if row.unit == "B" and row.verdict in ("FAST", "SLOW"):
        return "MORE" if (row.cmp or 0) > (row.ref or 0) else "LESS"
    return row.verdict


def change_columns(
    changes: Sequence[Any], words: list[str] | None = None, measured: Sequence[Any] = ()
) -> list[Column]:
    """For rows or steps. `words` stand in for their verdicts, and `measured` for their units."""
    verdicts = [one.verdict for one in changes]
    pairs = zip(changes, measured or changes, strict=True)
    return [
        Column("Change", [units.describe_change(one.change, own.unit) for one, own in pairs]),
        Column("Interval", [units.describe_interval(c.change, c.low, c.high) for c in changes]),
        Column("Verdict", words or verdicts, left=True, tones=verdicts),
    ]


def axis_columns(
    points: Sequence[Axes], pow2_axes: Iterable[str] = (), in_full: bool = False
) -> dict[str, list[str]]:
    """For each axis, every point's label; blank where a point lacks the axis."""
    columns = {}
    for name in axis_names(points):
        values = [point.get(name, "") for point in points]
        labels = axis_labels(values, name in pow2_axes)
        if in_full and name in pow2_axes:  # as nvbench has it: 2^6 = 64
            labels = {v: text if text == str(v) else f"{text} = {v}" for v, text in labels.items()}
        columns[name] = [labels[value] for value in values]
    return columns


def point_labels(points: Sequence[Axes], pow2_axes: Iterable[str] = ()) -> list[str]:
    """`T=F32 N=2^6` for each point."""
    columns = axis_columns(points, pow2_axes)
    return [
        " ".join(f"{name}={columns[name][row]}" for name in point)
        for row, point in enumerate(points)
    ]


def state_label(
    file: str | None, benchmark: str, axes: Axes, pow2_axes: Iterable[str], repeat: int
) -> str:
    parts = [file and f"{file}:", benchmark, *point_labels([axes], pow2_axes)]
    return " ".join(filter(None, [*parts, f"#{repeat}" if repeat > 1 else ""]))


def telling_axes(axes: Axes) -> Axes:
    """One thread goes without saying."""
    return {name: value for name, value in axes.items() if (name, value) != ("threads", 1)}


def shared_parts(parts: Sequence[dict[_Key, _Value]]) -> dict[_Key, _Value]:
    """The axes, or other parts of a name, that have one value in all."""
    return {key: own for key, own in parts[0].items() if all(p.get(key) == own for p in parts)}


def row_label(row: Row, with_file: bool = False) -> str:
    name = f"{row.benchmark} [{row.device_id}]" if row.device_id else row.benchmark
    file = row.file if with_file else None
    return state_label(file, name, telling_axes(row.axes), row.pow2_axes, row.repeat)


class _State(Protocol):
    benchmark: str
    axes: Axes
    pow2_axes: tuple[str, ...]
    repeat: int


def state_labels(states: Sequence[_State]) -> Iterator[str]:
    """Each state's axes and repeat. Floats that would print alike are told apart."""
    for (_, pow2), group in groupby(states, lambda state: (state.benchmark, state.pow2_axes)):
        members = list(group)
        for state, label in zip(
            members, point_labels([s.axes for s in members], pow2), strict=True
        ):
            yield f"{label} #{state.repeat}".lstrip() if state.repeat > 1 else label
