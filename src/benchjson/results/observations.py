"""A result reduced to one metric. Verdicts, pivots, plots and histories all start from this."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from benchjson.errors import UsageError, Warnings, some_of
from benchjson.results import tags
from benchjson.results.headline import headline
from benchjson.results.identity import (
    DeviceId,
    Devices,
    KeyCounter,
    StateKey,
    grouped,
    state_key,
    used_devices,
)
from benchjson.results.metrics import (
    SHORT_NAMES,
    STATISTICS,
    Metric,
    no_percentile,
    parse_metric,
    read_estimate,
    relative_iqr,
    tags_of,
)
from benchjson.results.model import Result, RunInfo
from benchjson.results.sidecars import Sidecar, find_sidecar
from benchjson.results.view import Axes, benchmark_views, pow2_axes
from benchjson.stats.evidence import Estimate

# What is read beside the figures: nothing, the evidence for a verdict, or that and one thing more.
Detail = Literal["figures", "evidence", "every source", "samples", "spread"]

_COUNTED = ("bandwidth", "flops", "items")


class Observation(Struct, gc=False):
    """One state."""

    file: str
    benchmark: str
    benchmark_index: int
    device: str
    device_id: DeviceId
    axes: Axes
    pow2_axes: tuple[str, ...]
    repeat: int
    skip_reason: str | None = None
    timed: bool = True  # it has samples of some kind, if not of the metric
    estimates: tuple[Estimate, ...] = ()  # the most preferred source first
    estimate: Estimate | None = None  # the first of those that has a figure
    sidecar: Sidecar | None = None
    sampled: str = ""  # the series whose samples the sidecar holds
    stamps: Sidecar | None = None
    spread: float | None = None  # IQR / median
    quartiles: Sequence[float | None] = ()  # the first and third, of the time behind `estimate`
    exit_codes: str = "0"  # of a command that was timed whatever they were
    memory_estimated: bool = False  # its peak comes from the resident set

    @property
    def key(self) -> StateKey:
        return state_key(self.benchmark, self.axes, self.device_id, self.repeat)

    @property
    def filtered_by(self) -> tuple[str, int, Axes]:
        return self.benchmark, self.benchmark_index, self.axes

    @property
    def measured(self) -> Estimate:
        assert self.estimate
        return self.estimate

    @property
    def value(self) -> float:
        """The headline figure."""
        return self.measured.statistics[headline(self.measured)]


class Observations(Struct):
    """One file."""

    path: str
    info: RunInfo | None
    devices: Devices
    states: list[Observation] = []
    units: dict[str, str | None] = {}  # of the sources that it records
    other_tags: list[str] = []  # what it offers, if it lacks the metric
    lost_sidecars: int = 0
    without_percentile: dict[str, list[str]] = {}  # benchmarks, by the reason

    @property
    def unfinished(self) -> bool:
        return bool(self.info and not self.info.complete)

    @property
    def harness(self) -> str:
        return self.info.harness if self.info else "nvbench"


def observe(metric: Metric, detail: Detail, path: str, result: Result[Any]) -> Observations:
    """Unless every source is asked for, each state has only the first one that it measured."""
    file = Observations(path, result.info, used_devices(result))
    offered: dict[str, Any] = {}
    sources = [(source, source.statistics[0][1], tags_of(source)) for source in metric.sources]
    key_of, with_evidence = KeyCounter(), detail != "figures"
    for_drawing = detail == "samples"
    timings = {source.name: source.timings[0] for source in metric.sources if source.time_power}
    for index, benchmark, views in benchmark_views(path, result):
        name, pow2 = benchmark.name, pow2_axes(benchmark)
        for view in views:
            summaries, axes, device = view.summaries, view.axes(), view.device_id
            device_name, repeat = file.devices[device].name, key_of(name, axes, device).repeat
            state = Observation(
                path, name, index, device_name, device, axes, pow2, repeat, view.skip_reason
            )
            for source, main_tag, own_tags in () if state.skip_reason else sources:
                if main_tag not in summaries and summaries.keys().isdisjoint(own_tags):
                    continue
                if estimate := read_estimate(view, source, with_evidence):
                    estimate.unit = file.units.setdefault(source.name, estimate.unit)
                    state.estimates += (estimate,)
                    if estimate.statistics and not state.estimate:
                        state.estimate = estimate
                        # A verdict on kernel time needs the elapsed time too, which comes next.
                        is_enough = not (with_evidence and source.name in tags.ELAPSED)
                        if is_enough and detail != "every source":
                            break
                    elif state.estimate and detail != "every source":
                        break
            if tags.EXIT_CODES in summaries:
                state.exit_codes = str(view.value(tags.EXIT_CODES))
            if metric.name == "memory":
                state.memory_estimated = tags.MEMORY_ESTIMATED in summaries
            if not state.estimate:
                state.timed = any(f"{timing}/mean" in summaries for timing in tags.TIMINGS)
                if state.timed and metric.is_percentile:
                    file.without_percentile.setdefault(no_percentile(view), []).append(name)
                offered.update(dict.fromkeys(() if state.skip_reason else summaries))
            for series, tag in tags.SAMPLE_TIMES.items() if with_evidence else ():
                if tag in summaries and not state.sidecar:
                    state.sampled = series
                    state.sidecar = find_sidecar(view, tag, for_drawing, check=for_drawing)
                    file.lost_sidecars += bool(state.sidecar and state.sidecar.path is None)
            if for_drawing:
                state.stamps = find_sidecar(view, tags.SAMPLE_STAMPS)
                if state.estimate and (timed_by := timings.get(state.estimate.source)):
                    state.quartiles = view.numbers([f"{timed_by}/q1", f"{timed_by}/q3"])
            elif detail == "spread":
                state.spread = relative_iqr(view)
            file.states.append(state)
    if with_evidence and file.harness in ("bench-run", "bench-ab"):
        _use_highest_clocks(file.states)
    file.other_tags = [] if file.units else list(offered)
    return file


def observe_each(
    metrics: Sequence[Metric], detail: Detail, path: str, result: Result[Any]
) -> list[Observations]:
    return [observe(metric, detail, path, result) for metric in metrics]


def _use_highest_clocks(states: list[Observation]) -> None:
    """NVML's reading lags, so a state's own is often another's. The highest is the GPU's."""
    clocked = [(s.device_id, e) for s in states for e in s.estimates if e.clock_factor]
    for group in grouped(clocked, lambda item: (item[0], item[1].source)):
        factors = [estimate.clock_factor or 0.0 for _, estimate in group]
        highest = min(factors) if group[0][1].work else max(factors)  # a rate's is the inverse
        for _, estimate in group:
            estimate.clock_factor = highest


def check_files(metric: Metric, files: Sequence[Observations], warnings: Warnings) -> None:
    """Refuse a metric that no file records, and say what the files lack."""
    for reason in dict.fromkeys(reason for file in files for reason in file.without_percentile):
        names = some_of(name for file in files for name in file.without_percentile.get(reason, ()))
        text = f"there is no {metric.name} for {names}: {reason}"
        if not any(file.units for file in files):
            raise UsageError(text)
        warnings.add("left out", text)
    offered = [tag for file in files for tag in file.other_tags]
    if (offered or metric.name != "time") and not any(file.units for file in files):
        needs = ", which needs state.count in the benchmark" * (metric.name in _COUNTED)
        others = _other_metrics(metric, offered)
        advice = f"choose from {some_of(others)}" if others else "see why with bench-table"
        raise UsageError(
            f"no state records a number for the metric {metric.name!r}{needs}; {advice}"
        )
    for file in files:
        if file.unfinished:
            warnings.unfinished(file.path)
    if lost := sum(file.lost_sidecars for file in files):
        warnings.add(
            "missing samples",
            f"{some_of(file.path for file in files if file.lost_sidecars)}: the sample sidecars of "
            f"{lost} state(s) are missing, of the wrong size or another run's, so their summaries "
            "are used; keep each .json-bin folder beside its JSON",
        )


def _other_metrics(refused: Metric, offered: list[str]) -> list[str]:
    """Those that the `offered` tags can answer: tags like the refused name come first."""
    from difflib import get_close_matches

    def tags_behind(metric: Metric) -> set[str]:
        return {tag for source in metric.sources for _, tag in source.statistics}

    left = set(offered) - tags_behind(refused) - {refused.name}
    short = [name for name in (*SHORT_NAMES, *STATISTICS) if left & tags_behind(parse_metric(name))]
    usable = [tag for tag in offered if tag in left and not tag.startswith("nv/json/")]
    own = [tag for tag in usable if tags.is_custom(tag)]
    return [*get_close_matches(refused.name, usable), *own, *short] or usable
