"""What `--metric` can name, and how a state's summaries become evidence for it."""

import math
import sys
from array import array
from functools import lru_cache

from msgspec import Struct

from benchjson.results import tags
from benchjson.results.sidecars import find_sidecar
from benchjson.results.view import StateView, is_single_threaded, positive
from benchjson.stats.evidence import Behaviour, Estimate, Replicate
from benchjson.stats.single_run import (
    CPU_DRIFT_LEAST,
    CPU_DRIFT_PER_STDEV,
    GPU_DRIFT,
    GPU_DRIFT_PER_STDEV,
    LARGEST_TICK,
    TICK_MARGIN,
)
from benchjson.stats.summary import IQR_PER_STDEV, percentile, pooled_stdev
from benchjson.stats.tails import PERCENTILES

# Each name lists its sources in order of preference.
_TIMES = (tags.COLD_GPU, tags.CPU_ONLY, tags.BATCH)
SHORT_NAMES = {
    # pyperf may record the last two in place of a time.
    "time": (tags.KERNEL, *_TIMES, tags.MEMORY, tags.COUNT),
    "kernel": (tags.KERNEL,),
    "gpu": (tags.COLD_GPU,),
    "batch": (tags.BATCH,),
    "cpu": (tags.PROCESS_CPU, tags.CPU_ONLY, tags.COLD_CPU),
    # A counter may have one of these names itself.
    "bandwidth": (tags.OVER_KERNEL_TIME[tags.BANDWIDTHS[0]], *tags.BANDWIDTHS, "bandwidth"),
    "items": (tags.OVER_KERNEL_TIME[tags.ITEM_RATES[0]], *tags.ITEM_RATES, "items"),
    "flops": (tags.OVER_KERNEL_TIME[tags.FLOP_RATES[0]], *tags.FLOP_RATES, "flops"),
    "memory": (tags.PEAK_MEMORY, tags.MEMORY, "memory", tags.CALL_MEMORY),
}
STATISTICS = ("min", "median", "mean", *PERCENTILES)  # of the default time
_GOOGLE_BENCHMARK_NAMES = {
    "real_time": tags.CPU_ONLY,
    "cpu_time": tags.PROCESS_CPU,
    "bytes_per_second": tags.BANDWIDTHS[1],
    "items_per_second": tags.ITEM_RATES[1],
}

_ORDER_STATISTICS = ("min", "q1", "median", "q3", "max")
# Above this time one tick is smaller than the drift allowance, so ties cannot matter.
_TICK_MATTERS_BELOW = LARGEST_TICK * TICK_MARGIN * (1 + 1 / GPU_DRIFT)
_RELATIVE_IQRS = [f"{timing}/{name}/relative" for timing in _TIMES[:2] for name in ("iqr", "ir")]
_CALLS_IN_AN_AVERAGE = 10
_ALL_TIED_BELOW = 1e-6  # relative stdev; rounding keeps it from being zero
# Less noise than this widens no interval, so the quartiles need not be read.
_NOISE_MATTERS_ABOVE = {
    "cpu": CPU_DRIFT_LEAST / CPU_DRIFT_PER_STDEV,
    "gpu": GPU_DRIFT / GPU_DRIFT_PER_STDEV,
}
_SAMPLES_FOR_QUARTILES = 8
_STDEV_OF_OUTLIERS = 5  # times the one that the quartiles imply
_STEADIER_THAN_TIME = 10  # a counter with so much less noise does not follow the machine's speed
_RATE_UNITS = ("items/s", "B/s", "FLOP/s", "Hz", "/s")


class Source(Struct, frozen=True):
    """One series or tag under which a metric may be recorded."""

    name: str
    statistics: tuple[tuple[str, str], ...]  # (statistic, tag), most trusted first
    unit: str | None
    timings: tuple[str, ...]  # the first of these that a state has lends its noise
    time_power: int = 0  # 1 for a time, -1 for a rate, 0 if unrelated or unknown
    exact_statistic: bool = False  # it was named, so no steadier one may stand in for it


class Metric(Struct, frozen=True):
    name: str
    sources: tuple[Source, ...]

    @property
    def is_percentile(self) -> bool:
        return self.name in PERCENTILES

    @property
    def needs_labels(self) -> bool:
        """Only the file can tell a custom tag's unit."""
        return self.name != "time" and any(source.unit is None for source in self.sources[:2])


def parse_metric(name: str | None) -> Metric:
    name = name or "time"
    own: tuple[str, ...] = (
        (name,) if name.startswith(("nv/", "bj/")) else (name, tags.CUSTOM_PREFIX + name)
    )
    if name in _GOOGLE_BENCHMARK_NAMES:
        own = (*own, _GOOGLE_BENCHMARK_NAMES[name])
    elif name in PERCENTILES:
        own = (*own, *(f"{timing}/{name}" for timing in tags.SAMPLE_TIMES))
    elif name in STATISTICS:
        own = (*own, *(f"{timing}/{name}" for timing in (tags.KERNEL, *_TIMES)))
    sources = (_source(tag, tag == name) for tag in SHORT_NAMES.get(name, own))
    return Metric(name, tuple(sources))


@lru_cache(maxsize=64)
def tags_of(source: Source) -> tuple[str, ...]:
    """A state with none of these never tried to measure `source`."""
    return (*(tag for _, tag in source.statistics), tags.sample_size(source.name))


@lru_cache(maxsize=64)
def is_better_when_higher(tag: str, unit: str | None) -> bool | None:
    """None for a custom figure whose unit does not tell."""
    if unit in _RATE_UNITS or tag in ("bandwidth", "items", "flops"):
        return True
    if tags.is_custom(tag):
        return None if unit in (None, "fraction") and tag != "memory" else False
    tag = tags.OVER_GPU_TIME.get(tag, tag)
    is_efficiency = tag.startswith(("nv/cupti/", tags.UTILIZATION, "nv/cold/sm_clock_rate/"))
    return is_efficiency and unit == "fraction"


def read_estimate(view: StateView, source: Source, with_evidence: bool) -> Estimate | None:
    """None if the state never tried to measure `source`. Only verdicts need all the evidence."""
    if source.statistics[0][0] in PERCENTILES:
        return _read_percentile(view, source, with_evidence)
    statistics = {}
    for statistic, tag in source.statistics:
        if (value := view.number(tag)) is not None:
            statistics[statistic] = value
    summaries, timing = view.summaries, _TAGS.get(source.name)
    if not (statistics or (timing and timing.is_time and view.number(timing.size) == 0)):
        return None
    unit = source.unit or tags.UNIT_OF_HINT.get(
        getattr(summaries.get(source.statistics[0][1]), "hint", "")
    )
    is_size = False
    if timing is None:
        is_size = not source.time_power and (
            unit == "B" or source.name.startswith("nv/element_count/")
        )
        timing = next((_TAGS[t] for t in source.timings if _TAGS[t].mean in summaries), None)
    if is_size:
        estimate = Estimate(source.name, unit, statistics, "exact")
    elif timing is None:  # nothing lends it noise, so only the least allowance for drift applies
        estimate = Estimate(
            source.name, unit, statistics, "cpu" if view.device_id is None else "gpu"
        )
    else:
        estimate = Estimate(source.name, unit, statistics, timing.behaviour)
        if timing.is_cold and source.time_power:
            estimate.flush = str(view.value(tags.FLUSH)) if tags.FLUSH in summaries else "write"
        if source.time_power and statistics and (with_evidence or timing.behaviour == "cpu"):
            _add_processes(estimate, view, source, timing, with_evidence)
        if with_evidence:
            _add_noise(estimate, view, source, timing)
    if with_evidence and not source.time_power and estimate.statistics:
        _add_own_samples(estimate, view)
        if timing and unit is None:
            estimate.times = tuple(filter(None, view.numbers([timing.mean, _CPU_MEAN])))
    return estimate


def no_percentile(view: StateView) -> str:
    """Why a state that was timed has none."""
    if _calls_per_sample(view) > 1:
        return (
            "a sample is the average of a block of calls, which hides the slow ones; "
            "use --metric mean, or give a call a millisecond of work"
        )
    return "the samples were not kept; keep them beside the result, or use --metric mean"


def _calls_per_sample(view: StateView) -> float:
    """A cold GPU sample is always one call, and so is nvbench's on the CPU."""
    size = view.number(tags.sample_size(tags.CPU_ONLY))
    return (view.number(tags.CALLS) or size) / size if size else 1


def _read_percentile(view: StateView, source: Source, with_evidence: bool) -> Estimate | None:
    timing, name = _TAGS[source.name], source.statistics[0][0]
    sidecar = _calls_per_sample(view) <= 1 and find_sidecar(view, tags.SAMPLE_TIMES[source.name])
    if not (sidecar and sidecar.path is not None and sidecar.size):
        return None
    samples = array("f", sidecar.read_bytes())
    if sys.byteorder == "big":
        samples.byteswap()
    if not (ordered := array("f", sorted(filter(positive, samples)))):
        return None
    # The evidence on drift is the mean's.
    mean = Source(source.name, (("mean", timing.mean),), "s", source.timings, 1, True)
    if not ((estimate := read_estimate(view, mean, with_evidence)) and estimate.statistics):
        return estimate
    estimate.statistics = {name: percentile(ordered, PERCENTILES[name])}
    estimate.ordered = ordered if with_evidence else ()
    # The machine's slow periods meet a tail in full, so neither minimum nor floor speaks for it.
    estimate.best, estimate.replicated = None, False
    return estimate


def _add_pairs(estimate: Estimate, view: StateView, timing: str, statistic: str) -> None:
    """Each pair's own median or minimum. The floor is the minimum of up to 25 samples."""
    own = view.replicates(timing) if statistic in ("median", "min") else ()
    figures = [r.median if statistic == "median" else r.floor for r in own]
    estimate.replicates = tuple(
        Replicate(r.samples, figure, figure, run=r.run, pair=r.pair, side=r.side)
        for r, figure in zip(own, figures, strict=True)
        if figure and r.pair is not None
    )
    estimate.checks = int(positive(view.number(tags.INTERIM_CHECKS)) or 1)


def relative_iqr(view: StateView) -> float | None:
    """Of the state's main time. Older nvbench files spell it `ir`."""
    found = (view.number(tag) for tag in _RELATIVE_IQRS if tag in view.summaries)
    return next((spread for spread in found if spread is not None and spread < math.inf), None)


class _TimingTags:
    """Built once, because formatting tags for every state costs as much as reading them."""

    def __init__(self, timing: str) -> None:
        self.behaviour: Behaviour = "cpu" if timing.endswith("/cpu") else "gpu"
        self.name, self.is_time = timing, timing in tags.TIMINGS
        if not self.is_time:
            self.behaviour = "exact"
        self.is_cold = timing in (tags.KERNEL, tags.COLD_GPU, tags.COLD_CPU)
        self.size = tags.sample_size(timing)
        self.mean = f"{timing}/mean"
        self.minimum = f"{timing}/min"
        self.quartile = f"{timing}/q1"
        self.noise = f"{timing}/stdev/relative"
        self.stdev = f"{timing}/stdev/absolute"
        self.levels = [f"{timing}/{statistic}" for statistic in _ORDER_STATISTICS]
        self.quartiles = self.levels[1:4]
        self.median = f"{timing}/median"
        self.first_replicate = tags.replicate(timing, 0)


_TAGS = {timing: _TimingTags(timing) for timing in tags.SERIES}
_CPU_MEAN = _TAGS[tags.PROCESS_CPU].mean


def _source(tag: str, named: bool) -> Source:
    """A tag that was `named` keeps nvbench's meaning, so a rate is then over the mean time."""
    timing, _, statistic = tag.rpartition("/")
    unit = tags.UNIT_OF_HINT.get(tags.known_hint(tag) or "")
    if tag in tags.SERIES:
        return Source(tag, (("mean", f"{tag}/mean"), ("median", f"{tag}/median")), unit, (tag,), 1)
    if timing in tags.TIMINGS and statistic in ("mean", *_ORDER_STATISTICS):
        return Source(timing, ((statistic, tag),), unit, (timing,), 1, exact_statistic=True)
    if timing in tags.SAMPLE_TIMES and statistic in PERCENTILES:
        return Source(timing, ((statistic, tag),), "s", (timing,), 1, exact_statistic=True)
    if tag == tags.CALL_MEMORY:
        return Source(tag, (("value", tag),), "B", ())
    if tag in tags.OVER_GPU_TIME:
        return Source(tag, (("mean", tag),), unit, (tags.KERNEL,), -1, named)
    if tag in tags.RATES:
        timing = tags.COLD_GPU if "/cold/" in tag else tags.CPU_ONLY
        return Source(tag, (("mean", tag),), unit, (timing,), -1, named)
    return Source(tag, (("value", tag),), unit, _TIMES)


def _add_processes(
    estimate: Estimate, view: StateView, source: Source, timing: _TimingTags, with_evidence: bool
) -> None:
    """How many processes measured it, and the statistics that this makes steadier than a mean."""
    summaries, statistics = view.summaries, estimate.statistics
    if timing.first_replicate in summaries and source.statistics[0][0] == "mean":
        estimate.replicated = view.is_replicated(timing.name)
        estimate.interleaved = tags.INTERIM_CHECKS in summaries
        if with_evidence:
            estimate.replicates = view.replicates(timing.name)
            estimate.replicated = len(estimate.replicates) > 1
            estimate.interleaved = any(r.pair is not None for r in estimate.replicates)
            estimate.checks = int(positive(view.number(tags.INTERIM_CHECKS)) or 1)
    elif with_evidence and tags.INTERIM_CHECKS in summaries:
        _add_pairs(estimate, view, timing.name, source.statistics[0][0])
    if tags.SHARED_LUCK in summaries:
        estimate.luck = positive(view.number(tags.SHARED_LUCK)) or 0.0
    if source.time_power == -1:
        estimate.work = positive(statistics["mean"] * (view.number(timing.mean) or 0))
    if timing.behaviour != "cpu" or source.exact_statistic:
        return
    wanted = {"median": timing.median} if estimate.work else {}
    if timing.name != tags.COLD_CPU and is_single_threaded(view.axes()):
        wanted |= {"floor": tags.CPU_FLOOR} if timing.name == tags.CPU_ONLY else {}
        wanted |= {} if estimate.replicated else {"min": timing.minimum}
    for statistic, tag in wanted.items() if estimate.work or source.time_power == 1 else ():
        if time := positive(view.number(tag)):
            statistics[statistic] = estimate.work / time if estimate.work else time


def _add_noise(estimate: Estimate, view: StateView, source: Source, timing: _TimingTags) -> None:
    size, power = view.number(timing.size), source.time_power
    estimate.samples = int(size) if size is not None and 0 <= size < math.inf else None
    if estimate.samples == 0:
        estimate.statistics, estimate.replicates = {}, ()
        return
    value = next(iter(estimate.statistics.values()))
    time = positive(value if power == 1 else view.number(timing.mean))
    noise = view.number(timing.noise)
    # nvbench records no noise for batches, nor asv for a value that it did not sample.
    if noise is None and timing.name != tags.BATCH and (timing.is_time or size is not None):
        stdev = view.number(timing.stdev)
        noise = stdev / time if stdev is not None and time else math.nan
    estimate.noise = noise
    if estimate.samples == 1 and timing.behaviour == "cpu":
        estimate.averaged = (view.number(tags.CALLS) or 0) >= _CALLS_IN_AN_AVERAGE
    elif estimate.samples == 1 and timing.name == tags.MEMORY:
        estimate.averaged = (view.number(tags.CALLS) or 0) > 1
    if not (power and time and all(min(r.mean, r.median) > 0 for r in estimate.replicates)):
        estimate.replicates, estimate.replicated = (), False
        return
    if noise and noise > _NOISE_MATTERS_ABOVE.get(timing.behaviour, math.inf):
        _add_quartile_noise(estimate, view, timing, noise)
    if timing.behaviour == "cpu":
        if minimum := positive(view.number(timing.minimum)):
            estimate.best = positive(minimum if power == 1 else value * time / minimum)
    elif timing.is_cold:
        if clock := positive(view.number(tags.CLOCK_RATE)):
            estimate.clock_factor = clock if power == 1 else positive(1 / clock)
        if time < _TICK_MATTERS_BELOW and timing.name == tags.COLD_GPU:  # only events tick
            estimate.time = time
            if timing.minimum in view.summaries or timing.quartile in view.summaries:
                estimate.levels = tuple(filter(None, view.numbers(timing.levels)))
            elif noise is not None and noise < _ALL_TIED_BELOW:
                estimate.levels = (time, time)


def _add_quartile_noise(
    estimate: Estimate, view: StateView, timing: _TimingTags, noise: float
) -> None:
    if timing.quartile not in view.summaries or (estimate.samples or 0) < _SAMPLES_FOR_QUARTILES:
        return
    q1, middle, q3 = view.numbers(timing.quartiles)
    if q1 and middle and q3 and 0 < q1 <= middle <= q3:
        # A GPU's timer may tick so coarsely that the quartiles tie.
        iqr = max(q3 - q1, LARGEST_TICK if timing.name == tags.COLD_GPU else 0.0)
        if (own := iqr / middle / IQR_PER_STDEV) * _STDEV_OF_OUTLIERS < noise < math.inf:
            estimate.quartile_noise = own


def _add_own_samples(estimate: Estimate, view: StateView) -> None:
    """In place of the noise that a custom figure has borrowed from its state's time."""
    own = view.replicates(estimate.source)
    if (size := sum(r.samples for r in own)) < 2:
        return
    parts = [(r.samples, r.mean, None if r.noise is None else r.noise * r.mean) for r in own]
    stdev, value = pooled_stdev(parts), abs(estimate.statistics["value"])
    if stdev is None:
        return
    noise = stdev / value if value else math.inf if stdev else 0.0
    noise = 0.0 if noise < 1e-12 else noise  # a mean of equal values is rounded
    follows_time = estimate.unit == "s" or is_better_when_higher(estimate.source, estimate.unit)
    if not (follows_time or noise * _STEADIER_THAN_TIME > (estimate.noise or 0.0)):
        estimate.behaviour = "exact"
    estimate.noise, estimate.samples, estimate.averaged = noise, size, False
    if all(r.pair is not None and min(r.mean, r.median) > 0 for r in own):
        estimate.replicates = own
        estimate.checks = int(positive(view.number(tags.INTERIM_CHECKS)) or 1)
