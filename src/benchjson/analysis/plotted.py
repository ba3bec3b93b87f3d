"""What plots draw. A point is the observation of one state in one file."""

import math
from collections.abc import Collection, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from benchjson import deps
from benchjson.analysis.comparison import Comparison, Row
from benchjson.analysis.panels import Mark
from benchjson.errors import UsageError, Warnings, some_of
from benchjson.paths import short_names
from benchjson.results import tags
from benchjson.results.headline import headline
from benchjson.results.identity import Devices, grouped, join_devices
from benchjson.results.metrics import Metric, parse_metric
from benchjson.results.observations import Observation, Observations
from benchjson.results.selection import Selection, parse_number
from benchjson.results.view import positive
from benchjson.stats.evidence import Estimate

SHARE_OF_PEAK = Metric(
    "bandwidth",
    tuple(
        parse_metric(tag).sources[0]
        for rate in (tags.UTILIZATION, tags.BANDWIDTHS[0])
        for tag in (tags.OVER_KERNEL_TIME[rate], rate)
    ),
)

_BINS = 40
_LOG_BINS_ABOVE = 8  # the ratio of the slowest sample to the fastest
BELOW_QUARTILES = ("floor", "min")
_FENCE_IQRS = 10  # samples further out than this would squeeze the rest into one bin


class Histogram(Struct):
    """The samples of the states that are compared, on common bins."""

    points: list[Observation]
    edges: Any  # seconds
    shares: list[Any]  # per point: the fraction of its samples in each bin
    outside: int  # samples beyond the edges
    log: bool  # the bins are of equal ratio


class Trace(Struct):
    """One state's samples in time."""

    stamps: Any  # datetime64, UTC
    seconds: Any
    relative: Any  # to their median


def states_of_files(
    files: list[Observations], selection: Selection, share_of_peak: bool = False
) -> list[Observation]:
    """Those with a figure, by benchmark. A device has one id in all files, or none if it is alone.

    `share_of_peak` turns a GPU's bytes per second into a fraction of its peak bandwidth.
    """
    devices: Devices = {}
    for name, file in zip(short_names([file.path for file in files]), files, strict=True):
        # So that runs on two GPUs overlay, a file's only device is not told from another's.
        several = len(file.devices.keys() - {None}) > 1
        ids = join_devices(devices, file.devices) if several else {}
        for state in file.states:
            peak = file.devices[state.device_id].global_memory_bus_bandwidth
            if share_of_peak and (e := state.estimate) and e.unit == "fraction":
                e.source = tags.UTILIZATION
            elif share_of_peak and peak and (e := state.estimate):
                e.work = e.work and e.work / peak
                e.source, e.unit, e.statistics = (
                    tags.UTILIZATION,
                    "fraction",
                    {"mean": state.value / peak},
                )
            state.file, state.device_id = name, ids.get(state.device_id)
    states = selection.keep([s for file in files for s in file.states], attrgetter("filtered_by"))
    drawn = (state for state in states if state.estimate and math.isfinite(state.value))
    return list(chain(*grouped(drawn, attrgetter("benchmark"))))


def states_of_comparison(comparison: Comparison) -> list[Observation]:
    """Both sides. The baseline of an axis is one state, however many rows are set against it."""
    axis = comparison.cmp.removeprefix("each other ")
    within = axis != comparison.cmp and all(axis in row.axes for row in comparison.rows)
    ref, cmp = short_names([comparison.ref, comparison.cmp])
    states: dict[object, Observation] = {}
    for row in comparison.rows:
        base, files = row, (f"ref: {ref}", f"cmp: {cmp}")
        if within:
            text = comparison.ref.removeprefix(f"{axis}=")
            number = None if isinstance(row.axes[axis], str) else parse_number(text)
            base = replace(row, axes=row.axes | {axis: text if number is None else number})
            files = ("", "")
        for side, file, value in zip((base, row), files, (row.ref, row.cmp), strict=True):
            if value is not None and math.isfinite(value) and row.metric:
                state = state_of_row(comparison, side, file, value)
                states.setdefault((file, state.key), state)
    return list(states.values())


def state_of_row(comparison: Comparison, row: Row, file: str, value: float) -> Observation:
    name = f"{row.file}: {row.benchmark}" if comparison.files > 1 else row.benchmark
    return Observation(
        file,
        f"{name}, {row.metric_name}" if len(comparison.metrics) > 1 else name,
        *(0, row.device, row.device_id, row.axes, row.pow2_axes, row.repeat),
        estimate=Estimate(row.metric or "", row.unit, {row.statistic or "mean": value}, "exact"),
    )


def marks_of(points: Sequence[Observation]) -> list[Mark]:
    return [Mark(point, point.value, _band(point)) for point in points]


def _band(point: Observation) -> tuple[float, float] | None:
    """From quartile to quartile, or from a floor to the far one. None if they are not known."""
    estimate, statistic = point.measured, headline(point.measured)
    if statistic not in ("mean", "median", *BELOW_QUARTILES) or not point.quartiles:
        return None
    first, third = map(positive, point.quartiles)
    own_samples = point.sidecar and point.sidecar.path and estimate.source == point.sampled
    if not (first and third) and own_samples and point.sidecar and point.sidecar.size:
        samples = sorted(filter(positive, point.sidecar.read()[:: 1 + point.sidecar.size // 2000]))
        first, third = (float(samples[len(samples) * n // 4]) if samples else None for n in (1, 3))
    if not (first and third):
        return None
    if estimate.source not in tags.SERIES:
        if not estimate.work:
            return None
        first, third = estimate.work / first, estimate.work / third
    near = point.value if statistic in BELOW_QUARTILES else first
    return min(near, third), max(near, third)


def with_axis(states: list[Observation], axis: str, warnings: Warnings) -> list[Observation]:
    kept = [state for state in states if axis in state.axes]
    if not kept:
        names = some_of(name for state in states for name in state.axes)
        raise UsageError(f"there is no axis {axis!r} to plot along; the axes are: {names}")
    if len(kept) < len(states):
        others = some_of(state.benchmark for state in states if axis not in state.axes)
        warnings.add("left out", f"left out for having no axis {axis!r}: {others}")
    return kept


def with_samples(points: list[Observation]) -> list[list[Observation]]:
    """The points that have samples, grouped by state."""
    sampled = [p for p in points if p.sidecar and p.sidecar.path and p.sidecar.size]
    return grouped(sampled, attrgetter("key"))


def histogram_of(points: list[Observation]) -> Histogram:
    numpy = deps.require("numpy")
    runs = [point.sidecar.read().astype(float) for point in points if point.sidecar]
    lows, highs = [], []
    for samples in runs:
        if len(finite := samples[numpy.isfinite(samples)]):
            q1, q3 = numpy.percentile(finite, [25, 75])
            fence = max(_FENCE_IQRS * (q3 - q1), abs(q3) / 2)  # ties can make the IQR zero
            kept = finite[(finite >= q1 - fence) & (finite <= q3 + fence)]
            lows.append(kept.min())
            highs.append(kept.max())
    low, high = min(lows, default=0.0), max(highs, default=0.0)
    if log := bool(low > 0 and high > _LOG_BINS_ABOVE * low):
        edges = numpy.geomspace(low / 1.02, high * 1.02, 2 * _BINS + 1)
    else:
        margin = (high - low) / _BINS / 2 or abs(high) / 100 or 1e-9
        edges = numpy.linspace(low - margin, high + margin, _BINS + 1)
    counts = [numpy.histogram(samples, edges)[0] for samples in runs]
    shares = [count / len(samples) for count, samples in zip(counts, runs, strict=True)]
    return Histogram(points, edges, shares, sum(map(len, runs)) - int(numpy.sum(counts)), log)


def with_stamps(points: list[Observation]) -> list[Observation]:
    sampled = (point for state in with_samples(points) for point in state)
    return [p for p in sampled if p.sidecar and p.stamps and p.stamps.size == p.sidecar.size]


def trace(point: Observation) -> Trace:
    assert point.sidecar and point.stamps
    seconds = point.sidecar.read()
    median = deps.require("numpy").median(seconds)
    return Trace(point.stamps.read().astype("datetime64[ns]"), seconds, seconds / (median or 1))


def sweep_axis(points: Sequence[Observation], taken: Collection[str] = ()) -> str | None:
    """The numeric axis that makes the best x axis: powers of two first, then the longest."""
    values: dict[str, set[object]] = {}
    for point in points:
        for name, value in point.axes.items():
            values.setdefault(name, set()).add(value)
    numeric = [
        name
        for name, found in values.items()
        if len(found) > 1
        and name not in taken
        and not any(isinstance(value, str) for value in found)
        and all(name in point.axes for point in points)
        and _varies_alone(points, name)
    ]
    return max(numeric, key=lambda n: (n in points[0].pow2_axes, len(values[n])), default=None)


def _varies_alone(points: Sequence[Observation], axis: str) -> bool:
    """Zipped axes move together, and would give lines of one point each."""
    keys = {point.key for point in points}
    return len({key.without(axis) for key in keys}) < len(keys)
