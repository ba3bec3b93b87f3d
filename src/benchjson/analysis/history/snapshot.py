"""One run of a history, as a few numbers per state: a year of them must fit in memory."""

import math
from array import array
from functools import lru_cache
from typing import Any

from msgspec import Struct

from benchjson.analysis.metrics import Metric, Source, hint_of
from benchjson.results import tags
from benchjson.results.hardware import UNNAMED_CPU, Hardware, hardware_of
from benchjson.results.model import CPU_NAME, Result, RunInfo, Scalar
from benchjson.results.view import (
    StateView,
    benchmark_views,
    is_single_threaded,
    positive,
    pow2_axes,
)

MOST_STATISTICS = 4


class Identity(Struct, frozen=True, cache_hash=True):
    """A state on one kind of hardware, measured one way."""

    benchmark: str
    axes: frozenset[tuple[str, Scalar]]
    hardware: Hardware
    source: str
    repeat: int


class Description(Struct, frozen=True):
    benchmark_index: int
    device: str
    axes: tuple[tuple[str, Scalar], ...]
    pow2_axes: tuple[str, ...]
    statistics: tuple[str, ...]  # steadiest first
    hint: str | None


class Snapshot(Struct):
    path: str
    info: RunInfo | None
    states: list[tuple[Identity, Description]]
    values: "array[float]"  # MOST_STATISTICS per state; NaN where one is absent
    offered: list[str]  # some tags, if no state has the metric


def snapshot(metric: Metric, path: str, result: Result[Any]) -> Snapshot:
    found = Snapshot(path, result.info, [], array("d"), [])
    hardware = _hardware(result)
    sources = [(source, source.statistics[0][1]) for source in metric.sources]
    seen: dict[Identity, int] = {}
    for index, benchmark, views in benchmark_views(path, result):
        pow2 = pow2_axes(benchmark)
        for view in views:
            if view.state.is_skipped:
                continue
            source = next((source for source, tag in sources if tag in view.summaries), None)
            if source is None:
                found.offered = found.offered or list(view.summaries)
                continue
            axes = view.axes()
            names, own_tags = _statistics(source, is_single_threaded(axes))
            place = hardware[view.device_id]
            label = (benchmark.name, index, *place, source.name, names, hint_of(view, source), pow2)
            state = _state(label, 1, **axes)
            seen[state[0]] = repeat = seen.get(state[0], 0) + 1
            found.states.append(state if repeat == 1 else _state(label, repeat, **axes))
            found.values.extend(_number(view, tag) for tag in own_tags)
    return found


def _hardware(result: Result[Any]) -> dict[int | None, tuple[str, Hardware]]:
    """By device id: its name, and what it is."""
    found: dict[int | None, tuple[str, Hardware]] = {None: (CPU_NAME, UNNAMED_CPU)}
    for number, (kind, device) in hardware_of(result).items():
        found[number] = f"{device.name} #{kind.place + 1}" if kind.place else device.name, kind
    return found


@lru_cache(maxsize=64)
def _statistics(source: Source, single_threaded: bool) -> tuple[tuple[str, ...], list[str | None]]:
    """Slow spells only add time, so a CPU's best times repeat where its usual ones do not."""
    chosen = list(source.statistics[:1])
    if source.name in (tags.CPU_ONLY, tags.PROCESS_CPU) and not source.exact_statistic:
        lows = [("floor", tags.CPU_FLOOR)] * (source.name == tags.CPU_ONLY)
        lows.append(("min", f"{source.name}/min"))
        chosen = [*(lows if single_threaded else ()), *reversed(source.statistics)]
    padding = [None] * (MOST_STATISTICS - len(chosen))
    return tuple(name for name, _ in chosen), [*(tag for _, tag in chosen), *padding]


@lru_cache(maxsize=1 << 17, typed=True)
def _state(label: tuple[Any, ...], repeat: int, /, **axes: Scalar) -> tuple[Identity, Description]:
    """Cached, so that all runs share one pair of objects per state."""
    benchmark, index, device, hardware, source, statistics, hint, pow2 = label
    return (
        Identity(benchmark, frozenset(axes.items()), hardware, source, repeat),
        Description(index, device, tuple(axes.items()), pow2, statistics, hint),
    )


def _number(view: StateView, tag: str | None) -> float:
    return positive(view.number(tag) if tag else None) or math.nan
