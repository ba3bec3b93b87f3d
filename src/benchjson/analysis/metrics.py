"""What `--metric` can name, and how a state's summaries become evidence for it."""

import math
from functools import lru_cache

from msgspec import Struct

from benchjson.results import tags
from benchjson.results.view import StateView, is_single_threaded, positive
from benchjson.stats.evidence import Behaviour, Estimate
from benchjson.stats.single_run import GPU_DRIFT, LARGEST_TICK, TICK_MARGIN

# Each name lists its sources in order of preference.
_TIMES = (tags.COLD_GPU, tags.CPU_ONLY, tags.BATCH)
SHORT_NAMES = {
    "time": (*_TIMES, tags.MEMORY, tags.COUNT),  # pyperf may record those two in place of a time
    "gpu": (tags.COLD_GPU,),
    "batch": (tags.BATCH,),
    "cpu": (tags.PROCESS_CPU, tags.CPU_ONLY, tags.COLD_CPU),
    # A counter may have one of these names itself.
    "bandwidth": (*tags.BANDWIDTHS, "bandwidth"),
    "items": (*tags.ITEM_RATES, "items"),
    "flops": (*tags.FLOP_RATES, "flops"),
    "memory": (tags.PEAK_MEMORY, tags.MEMORY, "memory"),
}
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


class Source(Struct, frozen=True):
    """One place in which a metric may be recorded."""

    name: str
    statistics: tuple[tuple[str, str], ...]  # (statistic, tag), most trusted first
    hint: str | None
    timings: tuple[str, ...]  # the first of these that a state has lends its noise
    time_power: int = 0  # 1 for a time, -1 for a rate, 0 if unrelated or unknown
    exact_statistic: bool = False  # it was named, so no steadier one may take its place


class Metric(Struct, frozen=True):
    name: str
    sources: tuple[Source, ...]

    @property
    def needs_hints(self) -> bool:
        """Only the file can tell a custom tag's unit."""
        return self.name != "time" and any(source.hint is None for source in self.sources[:2])


def parse_metric(name: str | None) -> Metric:
    name = name or "time"
    own: tuple[str, ...] = (
        (name,) if name.startswith(("nv/", "bj/")) else (name, tags.CUSTOM_PREFIX + name)
    )
    if name in _GOOGLE_BENCHMARK_NAMES:
        own = (*own, _GOOGLE_BENCHMARK_NAMES[name])
    return Metric(name, tuple(map(_source, SHORT_NAMES.get(name, own))))


@lru_cache(maxsize=64)
def telltale_tags(source: Source) -> tuple[str, ...]:
    """A state with none of these never tried to measure `source`."""
    return (*(tag for _, tag in source.statistics), tags.sample_size(source.name))


def is_better_when_higher(tag: str, hint: str | None) -> bool:
    is_rate = hint in ("item_rate", "byte_rate", "flop_rate", "frequency")
    is_rate = is_rate or tag in ("bandwidth", "items", "flops")
    is_efficiency = tag.startswith(("nv/cupti/", tags.UTILIZATION, "nv/cold/sm_clock_rate/"))
    return is_rate or (is_efficiency and hint == "percentage")


def read_estimate(view: StateView, source: Source) -> Estimate | None:
    """None if the state never tried to measure `source`."""
    statistics = {}
    for statistic, tag in source.statistics:
        if (value := view.number(tag)) is not None:
            statistics[statistic] = value
    if not statistics:
        tried = source.name in tags.TIMINGS and view.number(_TAGS[source.name].size) == 0
        return Estimate({}, _TAGS[source.name].behaviour, samples=0) if tried else None
    if source.time_power == 1:
        return _with_timing(view, source, statistics, source.timings[0])
    if _is_exact(view, source):
        return Estimate(statistics, "exact")
    for timing in source.timings:
        if _TAGS[timing].mean in view.summaries:
            return _with_timing(view, source, statistics, timing)
    # No timing to take the noise from: only the least allowance for drift applies.
    return Estimate(statistics, "cpu" if view.device_id is None else "gpu")


def relative_iqr(view: StateView) -> float | None:
    """Of the state's main time. Older nvbench files spell it `ir`."""
    found = (view.number(tag) for tag in _RELATIVE_IQRS if tag in view.summaries)
    return next((spread for spread in found if spread is not None and spread < math.inf), None)


def hint_of(view: StateView, source: Source) -> str | None:
    summary = view.summaries.get(source.statistics[0][1])
    return source.hint or getattr(summary, "hint", None)


class _TimingTags:
    """Built once, because formatting tags for every state costs as much as reading them."""

    def __init__(self, timing: str) -> None:
        self.behaviour: Behaviour = "cpu" if timing.endswith("/cpu") else "gpu"
        if timing not in tags.TIMINGS:
            self.behaviour = "exact"
        self.size = tags.sample_size(timing)
        self.mean = f"{timing}/mean"
        self.minimum = f"{timing}/min"
        self.quartile = f"{timing}/q1"
        self.noise = f"{timing}/stdev/relative"
        self.stdev = f"{timing}/stdev/absolute"
        self.levels = [f"{timing}/{statistic}" for statistic in _ORDER_STATISTICS]
        self.first_replicate = tags.replicate(timing, 0)


_TAGS = {timing: _TimingTags(timing) for timing in tags.SERIES}


def _source(tag: str) -> Source:
    if tag in tags.SERIES:
        statistics = (("mean", f"{tag}/mean"), ("median", f"{tag}/median"))
        return Source(tag, statistics, tags.known_hint(f"{tag}/mean"), (tag,), 1)
    timing, _, statistic = tag.rpartition("/")
    if timing in tags.TIMINGS and statistic in ("mean", *_ORDER_STATISTICS):
        return Source(timing, ((statistic, tag),), "duration", (timing,), 1, exact_statistic=True)
    if tag in tags.RATES:
        timing = tags.COLD_GPU if "/cold/" in tag else tags.CPU_ONLY
        return Source(tag, (("mean", tag),), tags.known_hint(tag), (timing,), -1)
    return Source(tag, (("value", tag),), tags.known_hint(tag), _TIMES)


def _is_exact(view: StateView, source: Source) -> bool:
    return not source.time_power and (
        hint_of(view, source) == "bytes" or source.name.startswith("nv/element_count/")
    )


def _with_timing(
    view: StateView, source: Source, statistics: dict[str, float], timing: str
) -> Estimate:
    known = _TAGS[timing]
    power = source.time_power
    size = view.number(known.size)
    samples = int(size) if size is not None and 0 <= size < math.inf else None
    if samples == 0:
        return Estimate({}, known.behaviour, samples=0)
    value = next(iter(statistics.values()))
    time = positive(value if power == 1 else view.number(known.mean))

    noise = view.number(known.noise)
    if noise is None and timing != tags.BATCH:  # nvbench records no noise for batches
        stdev = view.number(known.stdev)
        noise = stdev / time if stdev is not None and time else math.nan
    estimate = Estimate(statistics, known.behaviour, noise, samples)
    if samples == 1 and known.behaviour == "cpu":
        estimate.averaged = (view.number(tags.CALLS) or 0) >= _CALLS_IN_AN_AVERAGE
    if not (power and time):
        return estimate

    summaries = view.summaries
    if known.first_replicate in summaries and source.statistics[0][0] == "mean":
        estimate.replicates = view.replicates(timing)
        estimate.work = None if power == 1 else positive(value * time)
        estimate.looks = int(positive(view.number(tags.LOOKS)) or 1)
        if known.behaviour == "cpu" and not source.exact_statistic:
            _add_steadier_statistics(estimate, view, timing)
    if known.behaviour == "cpu":
        if minimum := positive(view.number(known.minimum)):
            estimate.best = positive(minimum if power == 1 else value * time / minimum)
    elif timing == tags.COLD_GPU:
        if clock := positive(view.number(tags.CLOCK_RATE)):
            estimate.clock_factor = clock if power == 1 else positive(1 / clock)
        if time < _TICK_MATTERS_BELOW:
            estimate.time = time
            if known.minimum in summaries or known.quartile in summaries:
                estimate.levels = tuple(filter(None, map(view.number, known.levels)))
            elif noise is not None and noise < _ALL_TIED_BELOW:
                estimate.levels = (time, time)
    return estimate


def _add_steadier_statistics(estimate: Estimate, view: StateView, timing: str) -> None:
    single_threaded = timing == tags.CPU_ONLY and is_single_threaded(view.axes())
    for statistic, tag in (("median", f"{timing}/median"), ("floor", tags.CPU_FLOOR)):
        if (time := positive(view.number(tag))) and (statistic == "median" or single_threaded):
            estimate.statistics[statistic] = estimate.work / time if estimate.work else time
