"""What `--metric` can name, and how a state's summaries become evidence for it."""

import math

from msgspec import Struct

from benchjson.results import tags
from benchjson.results.view import StateView
from benchjson.stats.evidence import Behaviour, Estimate
from benchjson.stats.single_run import GPU_DRIFT, LARGEST_TICK, TICK_MARGIN

# Each name lists its sources in order of preference.
SHORT_NAMES = {
    "time": (tags.COLD_GPU, tags.CPU_ONLY, tags.BATCH),
    "gpu": (tags.COLD_GPU,),
    "batch": (tags.BATCH,),
    "cpu": (tags.CPU_ONLY, tags.COLD_CPU),
    "bandwidth": tags.BANDWIDTHS,
    "items": tags.ITEM_RATES,
    "flops": tags.FLOP_RATES,
    "memory": (tags.PEAK_MEMORY,),
}

_ORDER_STATISTICS = ("min", "q1", "median", "q3", "max")
# Above this time one tick is smaller than the drift allowance, so ties cannot matter.
_TICK_MATTERS_BELOW = LARGEST_TICK * TICK_MARGIN * (1 + 1 / GPU_DRIFT)
_ALL_TIED_BELOW = 1e-6  # relative stdev; rounding keeps it from being zero


class Source(Struct, frozen=True):
    """One place in which a metric may be recorded."""

    name: str
    statistics: tuple[tuple[str, str], ...]  # (statistic, tag), most trusted first
    hint: str | None
    timings: tuple[str, ...]  # the first of these that a state has lends its noise
    time_power: int = 0  # 1 for a time, -1 for a rate, 0 if unrelated or unknown

    @property
    def tags(self) -> list[str]:
        """A state with none of these never tried to measure this."""
        return [*(tag for _, tag in self.statistics), tags.sample_size(self.name)]


class Metric(Struct, frozen=True):
    name: str
    sources: tuple[Source, ...]

    @property
    def needs_hints(self) -> bool:
        """Only the file can tell a custom tag's unit."""
        return any(source.hint is None for source in self.sources)


def parse_metric(name: str | None) -> Metric:
    name = name or "time"
    own = (name,) if name.startswith(("nv/", "bj/")) else (name, tags.CUSTOM_PREFIX + name)
    return Metric(name, tuple(map(_source, SHORT_NAMES.get(name, own))))


def is_better_when_higher(tag: str, hint: str | None) -> bool:
    is_rate = hint in ("item_rate", "byte_rate", "flop_rate", "frequency")
    is_efficiency = tag.startswith(("nv/cupti/", tags.UTILIZATION, "nv/cold/sm_clock_rate/"))
    return is_rate or (is_efficiency and hint == "percentage")


def read_estimate(view: StateView, source: Source) -> Estimate | None:
    """None if the state never tried to measure `source`."""
    statistics = {}
    for statistic, tag in source.statistics:
        if tag in view.summaries and (value := view.number(tag)) is not None:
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


def hint_of(view: StateView, source: Source) -> str | None:
    summary = view.summaries.get(source.statistics[0][1])
    return source.hint or getattr(summary, "hint", None)


class _TimingTags:
    """Built once, because formatting tags for every state costs as much as reading them."""

    def __init__(self, timing: str) -> None:
        self.behaviour: Behaviour = "cpu" if timing.endswith("/cpu") else "gpu"
        self.size = tags.sample_size(timing)
        self.mean = f"{timing}/mean"
        self.minimum = f"{timing}/min"
        self.quartile = f"{timing}/q1"
        self.noise = f"{timing}/stdev/relative"
        self.stdev = f"{timing}/stdev/absolute"
        self.levels = [f"{timing}/{statistic}" for statistic in _ORDER_STATISTICS]
        self.first_replicate = tags.replicate(timing, 0)


_TAGS = {timing: _TimingTags(timing) for timing in tags.TIMINGS}


def _source(tag: str) -> Source:
    if tag in tags.TIMINGS:
        statistics = (("mean", f"{tag}/mean"), ("median", f"{tag}/median"))
        return Source(tag, statistics, "duration", (tag,), 1)
    timing, _, statistic = tag.rpartition("/")
    if timing in tags.TIMINGS and statistic in ("mean", *_ORDER_STATISTICS):
        return Source(timing, ((statistic, tag),), "duration", (timing,), 1)
    if tag in (*tags.BANDWIDTHS, *tags.ITEM_RATES, *tags.FLOP_RATES, tags.UTILIZATION):
        timing = tags.COLD_GPU if "/cold/" in tag else tags.CPU_ONLY
        return Source(tag, (("mean", tag),), tags.known_hint(tag), (timing,), -1)
    return Source(tag, (("value", tag),), tags.known_hint(tag), SHORT_NAMES["time"])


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
    time = _positive(value if power == 1 else view.number(known.mean))

    noise = view.number(known.noise)
    if noise is None and timing != tags.BATCH:  # nvbench records no noise for batches
        stdev = view.number(known.stdev)
        noise = stdev / time if stdev is not None and time else math.nan
    estimate = Estimate(statistics, known.behaviour, noise, samples)
    if not (power and time):
        return estimate

    if known.first_replicate in view.summaries and source.statistics[0][0] == "mean":
        _add_replicates(estimate, view, timing, None if power == 1 else _positive(value * time))
    if known.behaviour == "cpu":
        if minimum := _positive(view.number(known.minimum)):
            estimate.best = _positive(minimum if power == 1 else value * time / minimum)
    elif timing == tags.COLD_GPU:
        if clock := _positive(view.number(tags.CLOCK_RATE)):
            estimate.clock_factor = _positive(clock if power == 1 else 1 / clock)
        if time < _TICK_MATTERS_BELOW:
            estimate.time = time
            if known.minimum in view.summaries or known.quartile in view.summaries:
                estimate.levels = tuple(filter(None, map(view.number, known.levels)))
            elif noise is not None and noise < _ALL_TIED_BELOW:
                estimate.levels = (time, time)
    return estimate


def _add_replicates(estimate: Estimate, view: StateView, timing: str, work: float | None) -> None:
    estimate.replicates, estimate.work = view.replicates(timing), work
    estimate.looks = int(_positive(view.number(tags.LOOKS)) or 1)
    if estimate.behaviour == "gpu":
        return
    # Contending threads reach a floor that says little about their usual time.
    single_threaded = view.axes().get("threads", 1) == 1
    for statistic, tag in (("median", f"{timing}/median"), ("floor", tags.CPU_FLOOR)):
        if (time := _positive(view.number(tag))) and (statistic == "median" or single_threaded):
            estimate.statistics[statistic] = work / time if work else time


def _positive(value: float | None) -> float | None:
    return value if value is not None and 0 < value < math.inf else None
