"""What plots draw: one value per state and run."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from benchjson import deps
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.matching import by_device, keyed
from benchjson.analysis.metrics import Metric, parse_metric
from benchjson.analysis.observations import Observations
from benchjson.results import tags
from benchjson.results.discovery import short_names
from benchjson.results.selection import Selection
from benchjson.results.sidecars import Sidecar
from benchjson.results.view import Axes, without_axis

SHARE_OF_PEAK = Metric(
    "bandwidth", parse_metric(tags.UTILIZATION).sources + parse_metric(tags.BANDWIDTHS[0]).sources
)

_BINS = 40
_FENCE_IQRS = 10  # samples further out than this would squeeze the rest into one bin


class Point(Struct, gc=False):
    run: str
    benchmark: str
    device: str
    device_id: int | None
    axes: Axes
    pow2_axes: tuple[str, ...]
    repeat: int
    metric: str
    statistic: str
    unit: str | None
    value: float
    noise: float | None  # stdev / mean
    peak_bandwidth: int | None = None
    sidecar: Sidecar | None = None
    stamps: Sidecar | None = None


class Histogram(Struct):
    """One state's samples in every run, on common bins."""

    points: list[Point]
    edges: Any  # seconds
    shares: list[Any]  # per point: the fraction of its samples in each bin
    outside: int  # samples beyond the edges


class Trace(Struct):
    """One state's samples in time."""

    stamps: Any  # datetime64, UTC
    seconds: Any
    relative: Any  # to their median


def points_of_files(files: list[Observations], selection: Selection) -> list[Point]:
    selection.check_all_used(
        [(s.benchmark, s.benchmark_index, s.axes) for file in files for s in file.states]
    )
    runs = short_names([file.path for file in files])
    points = [p for run, f in zip(runs, files, strict=True) for p in _points(run, f, selection)]
    return [point for group in grouped(points, lambda p: p.benchmark) for point in group]


def points_of_comparison(comparison: Comparison) -> list[Point]:
    ref_run, cmp_run = short_names([comparison.ref, comparison.cmp])
    return [
        Point(
            run,
            f"{row.file}: {row.benchmark}" if comparison.files > 1 else row.benchmark,
            row.device,
            row.device_id,
            row.axes,
            row.pow2_axes,
            row.repeat,
            row.metric,
            row.statistic or "mean",
            row.unit,
            value,
            noise,
        )
        for row in comparison.rows
        for run, value, noise in (
            (f"ref: {ref_run}", row.ref, row.ref_noise),
            (f"cmp: {cmp_run}", row.cmp, row.cmp_noise),
        )
        if value is not None and row.metric
    ]


def shares_of_peak(points: list[Point]) -> list[Point]:
    """Points of SHARE_OF_PEAK as fractions, worked out where a file has only bytes per second."""
    for point in points:
        if point.metric != tags.UTILIZATION and point.peak_bandwidth:
            point.value /= point.peak_bandwidth
            point.metric, point.unit = tags.UTILIZATION, "fraction"
    return [point for point in points if point.metric == tags.UTILIZATION]


def with_samples(points: list[Point]) -> list[list[Point]]:
    """The points that have samples, grouped by state."""
    sampled = [p for p in points if p.sidecar and p.sidecar.path and p.sidecar.size]
    return grouped(
        sampled, lambda p: (p.benchmark, p.device_id, frozenset(p.axes.items()), p.repeat)
    )


def grouped(points: list[Point], key: Callable[[Point], object]) -> list[list[Point]]:
    groups: dict[object, list[Point]] = {}
    for point in points:
        groups.setdefault(key(point), []).append(point)
    return list(groups.values())


def histogram(points: list[Point]) -> Histogram:
    numpy = deps.require("numpy")
    runs = [point.sidecar.read().astype(float) for point in points if point.sidecar]
    lows, highs = [], []
    for samples in runs:
        if len(finite := samples[numpy.isfinite(samples)]):
            q1, q3 = numpy.percentile(finite, [25, 75])
            reach = max(_FENCE_IQRS * (q3 - q1), abs(q3) / 2)  # ties can make the IQR zero
            kept = finite[(finite >= q1 - reach) & (finite <= q3 + reach)]
            lows.append(kept.min())
            highs.append(kept.max())
    low, high = min(lows, default=0.0), max(highs, default=0.0)
    margin = (high - low) / _BINS / 2 or abs(high) / 100 or 1e-9
    edges = numpy.linspace(low - margin, high + margin, _BINS + 1)
    counts = [numpy.histogram(samples, edges)[0] for samples in runs]
    shares = [count / len(samples) for count, samples in zip(counts, runs, strict=True)]
    return Histogram(points, edges, shares, sum(map(len, runs)) - int(numpy.sum(counts)))


def with_stamps(points: list[Point]) -> list[Point]:
    sampled = (point for state in with_samples(points) for point in state)
    return [p for p in sampled if p.sidecar and p.stamps and p.stamps.size == p.sidecar.size]


def trace(point: Point) -> Trace:
    assert point.sidecar and point.stamps
    seconds = point.sidecar.read()
    median = deps.require("numpy").median(seconds)
    return Trace(point.stamps.read().astype("datetime64[ns]"), seconds, seconds / (median or 1))


def sweep_axis(points: Sequence[Point]) -> str | None:
    """The numeric axis that makes the best x axis: powers of two first, then the longest."""
    values: dict[str, set[object]] = {}
    for point in points:
        for name, value in point.axes.items():
            values.setdefault(name, set()).add(value)
    numeric = [
        name
        for name, found in values.items()
        if len(found) > 1
        and not any(isinstance(value, str) for value in found)
        and _varies_alone(points, name)
    ]
    return max(numeric, key=lambda n: (n in points[0].pow2_axes, len(values[n])), default=None)


def _varies_alone(points: Sequence[Point], axis: str) -> bool:
    """Zipped axes move together, and would give lines of one point each."""
    states = {frozenset(point.axes.items()) for point in points}
    return len({without_axis(point.axes, axis) for point in points}) < len(states)


def _points(run: str, file: Observations, selection: Selection) -> Iterator[Point]:
    for device_id, states in by_device(file).items():
        device = file.devices.get(device_id) if device_id is not None else None
        for key, state in keyed(states).items():
            source, estimate = next(iter(state.estimates.items()), ("", None))
            if not (estimate and estimate.statistics):
                continue
            statistic, value = next(iter(estimate.statistics.items()))
            selected = selection.holds(state.benchmark, state.benchmark_index, state.axes)
            if selected and math.isfinite(value):
                noise = estimate.noise
                yield Point(
                    run,
                    state.benchmark,
                    file.device_name(device_id),
                    device_id
                    if len(file.devices) > 1
                    else None,  # so that runs on two GPUs overlay
                    state.axes,
                    state.pow2_axes,
                    key[2],
                    source,
                    statistic,
                    tags.UNIT_OF_HINT.get(file.hints[source] or ""),
                    value,
                    noise if noise is not None and math.isfinite(noise) else None,
                    device.global_memory_bus_bandwidth if device else None,
                    state.sidecar,
                    state.stamps,
                )
