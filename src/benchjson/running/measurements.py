"""All the process runs of one state, and the state of the result that they add up to."""

import math
from array import array
from collections.abc import Iterator
from typing import Any, Protocol, cast

from msgspec.structs import replace

from benchjson.results import tags
from benchjson.results.model import Device, Number, Replicates, RunInfo, State, Summary
from benchjson.results.pooling import Figures, Part, custom_replicate, number_in, pool
from benchjson.results.summaries import (
    make_axis_datum,
    make_number,
    make_statistics,
    state_name,
)
from benchjson.running.counters import counter_readings
from benchjson.running.messages import (
    Counters,
    Failed,
    Launch,
    Measured,
    ProcessRun,
    Progress,
    Skipped,
)
from benchjson.running.plan import PlannedBenchmark, PlannedState
from benchjson.stats.evidence import Replicate
from benchjson.stats.paired import checks_made
from benchjson.stats.summary import LEAST_SAMPLES_FOR_NOISE, summarize
from benchjson.timers.base import Samples

NOT_MEASURED = "Not measured: the run is unfinished"

_STATISTICS = {name: name for name in ("mean", "median", "min", "max", "q1", "q3")}
_STATISTICS["stdev"] = "stdev/absolute"


class Measurements:
    def __init__(self) -> None:
        self.revision = 0  # counts the changes
        self.launches: list[Launch] = []  # as Nsight Compute counted them
        self._clear()

    def _clear(self) -> None:
        self.runs: list[ProcessRun] = []
        self.measured: list[Measured] = []  # their samples have moved into `parts`
        self.parts: list[Part] = []
        self.stamps = array("q")

    def add(self, run: ProcessRun) -> None:
        self.revision += 1
        if isinstance(run, Counters):
            self.launches = run.launches
            return
        if run.hardware:
            self._clear()
        self.runs.append(run)
        if isinstance(run, Measured):
            self.measured.append(run)
            self.parts.append(_part(run))
            self.stamps.extend(run.stamps)
            run.series, run.stamps = {tag: Samples(s.name) for tag, s in run.series.items()}, []

    @property
    def done(self) -> bool:
        return bool(self.runs) and self.runs[-1].final

    @property
    def failure(self) -> str | None:
        if not self.done or isinstance(last := self.runs[-1], Skipped):
            return None
        if isinstance(last, Failed):
            return last.reason
        throttled = "every trial was throttled; cool the GPU, or lower --throttle-threshold"
        return None if self.has_samples else throttled

    @property
    def has_samples(self) -> bool:
        return any(not tags.is_custom(tag) for part in self.parts for tag in part.replicates)

    @property
    def samples(self) -> list[float]:
        """Of the main series."""
        own = zip(self.measured, self.parts, strict=True)
        return [sample for run, part in own for sample in part.samples.get(run.main, ())]

    def progress(self) -> Progress:
        walltime = sum(run.walltime for run in self.measured)
        least_setup = min((run.setup for run in self.runs), default=None)
        return Progress(len(self.runs), self.samples, walltime, least_setup)


class Record(Protocol):
    """Where a run's measurements go, by the number of their state."""

    states: list[Measurements]

    def add(self, number: int, run: ProcessRun) -> None: ...

    def while_waiting(self) -> None: ...


def _part(run: Measured) -> Part:
    part = Part({tag: reading.value for tag, reading in run.readings.items()}, {})
    figures, further = part.figures, cast(dict[str, Any], run.replicate)
    figures[f"{tags.phase(run.main)}/walltime"] = run.walltime
    for series, samples in run.series.items():
        if not samples.values:
            continue
        own, part.samples[series] = summarize(samples.values), array("d", samples.values)
        found = {"mean": own.mean, "median": own.median, "min": own.min, "max": own.max}
        found |= {"stdev/absolute": own.stdev, "stdev/relative": own.stdev / (own.mean or math.inf)}
        figures |= {f"{series}/{statistic}": value for statistic, value in found.items()}
        if series == tags.CPU_ONLY:
            figures[tags.CPU_FLOOR] = own.floor
        if series in (run.main, tags.KERNEL) and (own.mean or series == run.main):
            figures[tags.sample_size(series)] = own.size
            noise = own.noise if own.noise < math.inf else None
            replicate = Replicate(own.size, own.mean, own.median, own.floor, noise, **further)
            if series != run.main and replicate.paired:  # it was taken after the turns
                replicate.paired = own.mean
            part.replicates[series] = [replicate]
        elif series == tags.PROCESS_CPU:
            marks = further | {"paired": None}  # that is of the wall time
            part.replicates[series] = [Replicate(own.size, own.mean, own.median, **marks)]
    if each := number_in(figures, f"{tags.BATCH}/mean"):  # a series of which only this is known
        calls = int(figures[tags.sample_size(tags.BATCH)])
        part.replicates[tags.BATCH] = [Replicate(calls, each, each, pair=further.get("pair"))]
    for tag, reading in run.readings.items():
        if tags.is_custom(tag) and (
            one := custom_replicate(reading.value, pair=further.get("pair"))
        ):
            part.replicates[tag] = one
    return part


def result_state(
    benchmark: PlannedBenchmark,
    planned: PlannedState,
    device: Device,
    own: Measurements,
    run: RunInfo,
) -> State[Summary]:
    """Its summaries are not yet `as_written`."""
    reason = own.runs[-1].reason if own.runs and isinstance(own.runs[-1], Skipped) else None
    if own.failure:
        reason = tags.failure(own.failure)
    elif not (reason or own.has_samples):
        reason = NOT_MEASURED
    pooled = pool(own.parts, whole_runs=False) if own.parts else Part({}, {})
    summaries = [] if reason else list(_measured_summaries(own, pooled, device, run))
    walltimes: Figures = {tags.SETUP_WALLTIME: sum((one.setup for one in own.runs), 0.0)}
    # nvbench-walltime needs a benchmark's states to have the same ones. Its CPU is first or last.
    if reason or any(s.target.device != "cpu" for s in (benchmark.states[0], benchmark.states[-1])):
        walltimes |= {tags.COLD_WALLTIME: 0.0, tags.BATCH_WALLTIME: 0.0}
    walltimes |= {tags.CPU_WALLTIME: 0.0} if planned.target.device == "cpu" else {}
    walltimes |= {tag: value for tag, value in pooled.figures.items() if _is_walltime(tag)}
    summaries += [make_number(*time, "Walltime", "duration", True) for time in walltimes.items()]
    return State(
        name=state_name(device.id, planned.axes, benchmark.pow2_axes),
        device=device.id,
        type_config_index=0,
        axis_values=[make_axis_datum(axis, value) for axis, value in planned.axes.items()],
        summaries=summaries,
        is_skipped=reason is not None,
        skip_reason=reason,
        min_samples=planned.limits.min_samples,
        min_time=planned.limits.sampling_time(planned.target.device != "cpu"),
        max_noise=planned.limits.max_noise,
        skip_time=planned.limits.skip_time or -1.0,
        timeout=planned.limits.timeout,
    )


def _measured_summaries(
    own: Measurements, pooled: Part, device: Device, run: RunInfo
) -> Iterator[Summary]:
    figures, last = pooled.figures, own.measured[-1]
    size = figures[tags.sample_size(last.main)]
    yield make_number(tags.sample_size(last.main), size, "Samples")
    for series, samples in last.series.items():
        known = {name: number_in(figures, f"{series}/{tag}") for name, tag in _STATISTICS.items()}
        if series not in tags.TIMINGS:  # a count may be below zero
            known = {name: _signed(figures, f"{series}/{tag}") for name, tag in _STATISTICS.items()}
        least = LEAST_SAMPLES_FOR_NOISE if series in tags.TIMINGS else 2
        if 0 < sum(len(part.samples.get(series, ())) for part in own.parts) < least:
            known["stdev"] = math.inf  # as nvbench has it
        noise = series != tags.PROCESS_CPU
        yield from make_statistics(series, samples.name, noise, series == tags.CPU_ONLY, **known)
    if tags.CPU_FLOOR in figures:
        yield make_number(tags.CPU_FLOOR, figures[tags.CPU_FLOOR], "Floor")
    mean, phase = float(figures[f"{last.main}/mean"]), tags.phase(last.main).partition("/")[2]
    yield from _rates(phase, last.counts, mean, device.global_memory_bus_bandwidth)
    if kernel := number_in(figures, f"{tags.KERNEL}/mean"):
        size_tag = tags.sample_size(tags.KERNEL)
        yield make_number(size_tag, figures[size_tag], "Traced Samples", hidden=True)
        for rate in _rates(phase, last.counts, kernel, device.global_memory_bus_bandwidth):
            if tag := tags.OVER_KERNEL_TIME.get(rate.tag):
                yield make_number(tag, cast(Number, rate).value, rate.name or tag, hidden=True)
    if not (own.done or run.side):
        figures[tags.STOP_REASON] = "unfinished"
    readings = {tag: reading for one in own.measured for tag, reading in one.readings.items()}
    if own.launches:
        counted = counter_readings(own.launches, readings)
        readings |= counted
        figures |= {tag: reading.value for tag, reading in counted.items()}
    for tag in sorted(readings, key=lambda tag: tag == tags.STOP_REASON):  # the last column
        if not _is_walltime(tag):
            label = readings[tag]
            yield make_number(tag, figures[tag], label.name, label.hint, label.hidden)
    for timing, replicates in pooled.replicates.items():
        marked = tuple(replace(one, run=run.run, side=run.side) for one in replicates)
        yield Replicates(tags.replicate(timing, 0), replicates=marked)
    if pairs := sum("pair" in one.replicate for one in own.measured):
        yield make_number(tags.INTERIM_CHECKS, checks_made(pairs), "Interim Checks", hidden=True)


def _signed(figures: Figures, tag: str) -> float | None:
    return None if isinstance(value := figures.get(tag), str) else value


def _is_walltime(tag: str) -> bool:
    return tag.endswith("/walltime") and not tag.startswith(tags.CUSTOM_PREFIX)


def _rates(
    phase: str, counts: dict[str, float], mean: float, peak: int | None
) -> Iterator[Summary]:
    if not mean:
        return
    if elements := counts.get("elements"):
        yield make_number("nv/element_count/Elements", int(elements), "Elements", hidden=True)
        yield make_number(f"nv/{phase}/bw/item_rate", elements / mean, "Elem/s")
    for direction, name in (("reads", "bytes_read"), ("writes", "bytes_written")):
        if name in counts:
            yield make_number(f"nv/gmem/{direction}/Bytes", int(counts[name]), name, hidden=True)
    if moved := counts.get("bytes_read", 0) + counts.get("bytes_written", 0):
        column = "GlobalMem BW" if phase == "cold" else "Mem BW"
        yield make_number(f"nv/{phase}/bw/global/bytes_per_second", moved / mean, column)
        if peak:
            yield make_number(tags.UTILIZATION, moved / mean / peak, "BWUtil")
    if flops := counts.get("flops"):
        yield make_number(f"bj/{phase}/flop_rate", flops / mean, "FLOP/s")
