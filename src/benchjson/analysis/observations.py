"""A result file boiled down to one metric: small enough to send between processes."""

import math
import os
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from benchjson.analysis.metrics import (
    SHORT_NAMES,
    Metric,
    hint_of,
    read_estimate,
    relative_iqr,
    telltale_tags,
)
from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.results.hardware import hardware_of
from benchjson.results.model import CPU_NAME, Device, Result, RunInfo, Scalar
from benchjson.results.selection import listing
from benchjson.results.sidecars import Sidecar, find_sidecar
from benchjson.results.view import Axes, benchmark_views, pow2_axes
from benchjson.stats.evidence import Estimate
from benchjson.stats.summary import median

Extra = Literal["samples", "spread"]  # what only plots, or only pivot tables, need


_SAMPLE_TAGS = tuple(tags.SAMPLE_TIMES.values())


class Observation(Struct, gc=False):
    """One state."""

    benchmark: str
    benchmark_index: int
    device_id: int | None
    axes: Axes
    pow2_axes: tuple[str, ...]
    skip_reason: str | None
    timed: bool  # it has samples of some kind, if not of the metric
    estimates: dict[str, Estimate]  # by source, most preferred first
    sidecar: Sidecar | None = None
    stamps: Sidecar | None = None
    spread: float | None = None  # IQR / median


class Observations(Struct):
    """One file."""

    path: str
    devices: dict[int, Device]  # those that states ran on
    states: list[Observation]
    hints: dict[str, str | None]  # by source
    typical_noise: dict[str, float]  # by source: the median over all states
    other_tags: list[str]  # what the file offers, if it lacks the metric
    unfinished: bool
    info: RunInfo | None

    def device_name(self, device_id: int | None) -> str:
        return CPU_NAME if device_id is None else self.devices[device_id].name


def observe(
    metric: Metric,
    path: str,
    result: Result[Any],
    extra: Extra | None = None,
    all_sources: bool = False,
) -> Observations:
    """Without `all_sources`, each state has only the first one that it measured."""
    states = []
    hints: dict[str, str | None] = {}
    offered: dict[str, Any] = {}
    sources = [
        (source, source.statistics[0][1], telltale_tags(source)) for source in metric.sources
    ]
    all_sources = all_sources or not os.path.isfile(path)  # a pipe gives no second chance
    for index, benchmark, views in benchmark_views(path, result):
        name, pow2 = benchmark.name, pow2_axes(benchmark)
        for view in views:
            estimates = {}
            timed = False
            summaries, skip_reason = view.summaries, view.skip_reason
            for source, main_tag, telltales in () if skip_reason else sources:
                if main_tag not in summaries and summaries.keys().isdisjoint(telltales):
                    continue
                if estimate := read_estimate(view, source):
                    estimates[source.name] = estimate
                    timed = timed or bool(estimate.statistics)
                    if source.name not in hints:
                        hints[source.name] = hint_of(view, source)
                    if timed and not all_sources:
                        break
            if not timed:
                timed = any(f"{timing}/mean" in summaries for timing in tags.TIMINGS)
                offered.update(dict.fromkeys(() if skip_reason else summaries))
            axes = _shared_axes(**view.axes())
            state = Observation(
                name, index, view.device_id, axes, pow2, skip_reason, timed, estimates
            )
            for tag in _SAMPLE_TAGS:
                if tag in summaries:
                    state.sidecar = state.sidecar or find_sidecar(view, tag, extra == "samples")
            if extra == "samples":
                state.stamps = find_sidecar(view, tags.SAMPLE_STAMPS)
            elif extra == "spread":
                state.spread = relative_iqr(view)
            states.append(state)
    devices = {number: device for number, (_, device) in hardware_of(result).items()}
    noise = {source: _median_noise(states, source) for source in hints}
    return Observations(
        path,
        devices,
        states,
        hints,
        noise,
        [] if hints else list(offered),
        result.unfinished,
        result.info,
    )


def check_metric_is_recorded(metric: Metric, files: list[Observations]) -> None:
    offered = [tag for file in files for tag in file.other_tags]
    if (offered or metric.name != "time") and not any(file.hints for file in files):
        raise metric_not_recorded(metric, offered)


def metric_not_recorded(metric: Metric, offered: list[str]) -> UsageError:
    usable = (tag for tag in offered if not tag.startswith("nv/json/"))
    custom_first = sorted(usable, key=lambda tag: tag.startswith(("nv/", "bj/")))
    return UsageError(
        f"no state records a number for the metric {metric.name!r}; choose from "
        f"{', '.join(SHORT_NAMES)}, or a tag: {listing(custom_first)}"
    )


def file_warnings(files: list[Observations]) -> list[str]:
    warnings = [unfinished_warning(file.path) for file in files if file.unfinished]
    paths = [f.path for f in files for s in f.states if s.sidecar and s.sidecar.path is None]
    if paths:  # one warning for all
        warnings.append(
            f"{listing(paths)}: the sample sidecars of {len(paths)} state(s) are missing or of the "
            "wrong size, so their summaries are used; keep each .json-bin folder beside its JSON"
        )
    return warnings


def unfinished_warning(path: str) -> str:
    return f"{path} is an unfinished run; bench-run --resume finishes it"


@lru_cache(maxsize=4096, typed=True)
def _shared_axes(**axes: Scalar) -> Axes:
    """Both sides, and often many files, have the same points; one dict serves them all."""
    return axes


def _median_noise(states: list[Observation], source: str) -> float:
    estimates = filter(None, (state.estimates.get(source) for state in states))
    noises = [e.noise for e in estimates if e.noise is not None and e.noise < math.inf]
    return median(noises) if noises else 0.0
