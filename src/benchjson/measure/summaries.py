"""A state's tally as nvbench's summaries, with ours beside them under `bj/` tags."""

from collections.abc import Iterator
from typing import Any

from benchjson.measure.tally import Tally
from benchjson.results import tags
from benchjson.results.making import as_written, make_replicates, make_statistics, make_summary
from benchjson.results.model import Device, RunInfo, Summary
from benchjson.stats.evidence import Replicate
from benchjson.stats.paired import looks_taken
from benchjson.stats.summary import LEAST_SAMPLES_FOR_NOISE, SampleSummary, summarize


def measured_summaries(
    tally: Tally, on_gpu: bool, device: Device, run: RunInfo
) -> Iterator[Summary]:
    """For a tally that has samples."""
    timing = tags.COLD_GPU if on_gpu else tags.CPU_ONLY
    phase = "cold" if on_gpu else "cpu_only"
    pooled, last = summarize(tally.samples), tally.visits[-1]

    yield make_summary(tags.sample_size(timing), pooled.size, "Samples")
    if on_gpu:
        yield from _timing(tags.COLD_CPU, "CPU", summarize(tally.host_samples))
        yield from _timing(timing, "GPU", pooled)
    else:
        yield from _timing(timing, "CPU", pooled, show_median=True)
        yield make_summary(tags.CPU_FLOOR, tally.floor(), "Floor", "duration")
    yield from _rates(phase, last.counts, pooled.mean, device.global_memory_bus_bandwidth)
    if on_gpu:
        yield from _gpu_extras(tally, device)
    for custom in last.customs:
        yield make_summary(tags.CUSTOM_PREFIX + custom.name, custom.value, custom.name, custom.hint)

    reasons = [visit.stop_reason for visit in tally.visits]
    stopped = "timeout" if "timeout" in reasons else reasons[-1]
    yield make_summary(
        tags.STOP_REASON, stopped if tally.done or run.side else "unfinished", "Stopped"
    )
    yield make_summary(tags.CALLS, int(tally.total("calls")), "Calls", hidden=True)
    if notes := dict.fromkeys(note for visit in tally.visits for note in visit.notes):
        yield make_summary(tags.NOTES, "; ".join(notes), "Notes", hidden=True)
    yield from _replicates(tally, timing, run)


def _replicates(tally: Tally, timing: str, run: RunInfo) -> Iterator[Summary]:
    found: dict[str, list[Replicate]] = {timing: [], tags.BATCH: []}
    for visit, own in tally.replicates:
        marks: dict[str, Any] = {"run": run.run, "pair": visit.pair, "side": run.side}
        noise = own.noise if own.size >= LEAST_SAMPLES_FOR_NOISE and own.mean else None
        replicate = Replicate(
            own.size, own.mean, own.median, own.floor, noise, paired=visit.paired, **marks
        )
        replicate.core_probe, replicate.memory_probe = visit.core_probe, visit.memory_probe
        replicate.working_set = visit.working_set
        found[timing].append(replicate)
        if visit.batch_calls:
            each = visit.batch_time / visit.batch_calls
            found[tags.BATCH].append(Replicate(visit.batch_calls, each, each, **marks))
    for measured, replicates in found.items():
        yield from make_replicates(measured, replicates)
    if pairs := sum(visit.pair is not None for visit in tally.visits):
        yield make_summary(tags.LOOKS, looks_taken(pairs), "Looks", hidden=True)


def walltime_summaries(tally: Tally, on_gpu: bool, padded: bool) -> Iterator[Summary]:
    """`padded` adds zeros: nvbench-walltime needs a benchmark's states to have the same tags."""
    measuring = tally.total("walltime")
    times = {tags.SETUP_WALLTIME: tally.total("setup")}
    if padded:
        times[tags.COLD_WALLTIME] = measuring if on_gpu else 0.0
        times[tags.BATCH_WALLTIME] = tally.total("batch_walltime")
    if not on_gpu:
        times[tags.CPU_WALLTIME] = measuring
    for tag, seconds in times.items():
        yield make_summary(tag, seconds, "Walltime", "duration", hidden=True)


def _timing(
    prefix: str, clock: str, found: SampleSummary, show_median: bool = False
) -> Iterator[Summary]:
    known = found._asdict()
    return as_written(make_statistics(prefix, f"{clock} Time", True, show_median, **known))


def _rates(
    phase: str, counts: dict[str, float], mean: float, peak: int | None
) -> Iterator[Summary]:
    if not mean:
        return
    if elements := counts.get("elements"):
        yield make_summary("nv/element_count/Elements", int(elements), "Elements", hidden=True)
        yield make_summary(f"nv/{phase}/bw/item_rate", elements / mean, "Elem/s")
    for direction, name in (("reads", "bytes_read"), ("writes", "bytes_written")):
        if name in counts:
            yield make_summary(f"nv/gmem/{direction}/Bytes", int(counts[name]), name, hidden=True)
    if moved := counts.get("bytes_read", 0) + counts.get("bytes_written", 0):
        column = "GlobalMem BW" if phase == "cold" else "Mem BW"
        yield make_summary(f"nv/{phase}/bw/global/bytes_per_second", moved / mean, column)
        if peak:
            yield make_summary(tags.UTILIZATION, moved / mean / peak, "BWUtil")
    if flops := counts.get("flops"):
        yield make_summary(f"bj/{phase}/flop_rate", flops / mean, "FLOP/s")


def _gpu_extras(tally: Tally, device: Device) -> Iterator[Summary]:
    def mean_of(field: str) -> float | None:
        values = [v for visit in tally.visits if (v := getattr(visit, field)) is not None]
        return sum(values) / len(values) if values else None

    if calls := int(tally.total("batch_calls")):
        yield make_summary(tags.sample_size(tags.BATCH), calls, "Batch Samples", hidden=True)
        yield make_summary(f"{tags.BATCH}/mean", tally.total("batch_time") / calls, "Batch GPU")
    if peaks := [visit.peak_bytes for visit in tally.visits if visit.peak_bytes is not None]:
        yield make_summary(tags.PEAK_MEMORY, max(peaks), "Peak Mem", "bytes")
    if clock := mean_of("clock_rate"):
        yield make_summary(tags.CLOCK_RATE, clock, "Clock Rate", hidden=True)
        if default := device.sm_default_clock_rate:
            yield make_summary(tags.CLOCK_SCALING, clock / default, "Clock Scaling", hidden=True)
    if (overhead := mean_of("timer_overhead")) is not None:
        yield make_summary(tags.TIMER_OVERHEAD, overhead, "Timer Overhead", "duration", hidden=True)
    if throttled := int(tally.total("throttled")):
        yield make_summary(tags.THROTTLED, throttled, "Throttled", "sample_size")
