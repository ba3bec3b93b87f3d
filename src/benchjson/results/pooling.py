"""Whole runs of one suite as one result, in which each run is a replicate."""

import math
from collections import Counter
from typing import Any

from msgspec.structs import replace

from benchjson.results import tags
from benchjson.results.model import Benchmark, Meta, Result, RunInfo, State, Summary
from benchjson.results.view import StateView, benchmark_views
from benchjson.results.writer import NVBENCH_FORMAT, make_datum, make_replicates, make_summary
from benchjson.stats.evidence import Replicate
from benchjson.stats.paired import looks_taken
from benchjson.stats.summary import median


class Pool:
    """The runs of one side. A state must succeed in every run that has it."""

    def __init__(self) -> None:
        self._latest: Result[Summary] | None = None
        self._benchmarks: dict[str, Benchmark[Summary]] = {}
        self._states: dict[tuple[Any, ...], list[tuple[int, StateView]]] = {}

    def add(self, pair: int, path: str, result: Result[Summary]) -> None:
        self._latest = result
        repeats: Counter[object] = Counter()
        for _, benchmark, views in benchmark_views(path, result):
            self._benchmarks.setdefault(benchmark.name, benchmark)
            for view in views:
                key = (benchmark.name, view.device_id, frozenset(view.axes().items()))
                repeats[key] += 1
                self._states.setdefault((*key, repeats[key]), []).append((pair, view))

    def result(self, info: RunInfo) -> Result[Summary]:
        states: dict[str, list[State[Summary]]] = {name: [] for name in self._benchmarks}
        for key, runs in self._states.items():
            states[key[0]].append(_pooled_state(runs, info))
        return Result(
            meta=Meta(None, NVBENCH_FORMAT, info),
            devices=self._latest.devices if self._latest else None,
            benchmarks=[replace(b, states=states[name]) for name, b in self._benchmarks.items()],
        )


def _pooled_state(runs: list[tuple[int, StateView]], info: RunInfo) -> State[Summary]:
    views = [view for _, view in runs]
    if skipped := [view for view in views if view.skip_reason]:
        state: State[Summary] = max(
            skipped, key=lambda view: tags.is_failure(view.skip_reason)
        ).state
        return state
    # One run's sidecars and processes do not describe the pool.
    dropped = ("nv/json/", "bj/json/", "bj/replicate/", tags.LOOKS)
    summaries = [
        _pooled_summary(s, views)
        for t, s in views[-1].summaries.items()
        if not t.startswith(dropped)
    ]
    for timing in tags.TIMINGS:
        replicates = filter(None, (_replicate(view, timing, pair, info) for pair, view in runs))
        summaries += make_replicates(timing, replicates)
    summaries.append(make_summary(tags.LOOKS, looks_taken(len(runs)), "Looks", hidden=True))
    pooled: State[Summary] = replace(views[-1].state, summaries=summaries)
    return pooled


def _pooled_summary(summary: Summary, views: list[StateView]) -> Summary:
    """Counts and walltimes add up; any other number becomes its median over the runs."""
    values = [view.value(summary.tag) for view in views]
    numbers = [
        value for value in values if isinstance(value, int | float) and not math.isnan(value)
    ]
    if not numbers:
        return summary
    if summary.tag.endswith(("/sample_size", "/walltime")):
        return replace(summary, data=[make_datum("value", sum(numbers))])
    middle = numbers[0] if len(set(numbers)) == 1 else median(numbers)
    return replace(summary, data=[make_datum("value", middle)])


def _replicate(view: StateView, timing: str, pair: int, info: RunInfo) -> Replicate | None:
    mean = view.number(f"{timing}/mean")
    if not (mean and 0 < mean < math.inf):
        return None
    middle = view.number(f"{timing}/median") or mean
    floor = (
        view.number(tags.CPU_FLOOR)
        if timing == tags.CPU_ONLY and view.axes().get("threads", 1) == 1
        else None
    )
    steadiest = mean if timing.endswith("/gpu") else floor or middle
    samples = view.value(tags.sample_size(timing))
    size = samples if isinstance(samples, int) and samples > 0 else 1
    return Replicate(size, mean, middle, floor, None, info.run, pair, info.side, steadiest)
