"""The runs of a history: what is kept of each, their order, and which files are one night's."""

import math
import os
import re
from array import array
from datetime import datetime, timezone
from typing import Any

from msgspec import Struct

from benchjson.errors import Warnings
from benchjson.results.headline import STEADIEST_FIRST, steadier_statistics
from benchjson.results.identity import StateKey
from benchjson.results.metrics import Metric
from benchjson.results.model import Result
from benchjson.results.observations import Observation, Observations, observe

_DATE_OR_COMMIT = re.compile(r"\d{4}-?\d\d-?\d\d|(?<![a-z])(?=[a-f]*\d)[0-9a-f]{7,}")

# A run has these columns for each state. The last holds the mean, or the statistic that was named.
COLUMNS = (*STEADIEST_FIRST, None)

# What a series follows: a state, measured one way. One run's observation describes it.
Followed = tuple[StateKey, str, Observation]


class RunFigures(Struct):
    """A run's observations, packed so that a year of them fits in memory."""

    file: Observations  # without its states
    states: list[Followed]
    values: "array[float]"  # COLUMNS for each state; NaN where one cannot stand for it


def run_figures(
    metric: Metric, shared: dict[object, Followed], path: str, result: Result[Any]
) -> RunFigures:
    """`shared` starts empty, and lets all the runs use one object for a state."""
    run = RunFigures(observe(metric, "figures", path, result), [], array("d"))
    for state in run.file.states:
        if estimate := state.estimate:
            key, source, statistics = state.key, estimate.source, estimate.statistics
            label = key, source, state.benchmark_index, state.pow2_axes
            run.states.append(shared.get(label) or shared.setdefault(label, (key, source, state)))
            values = [math.nan, math.nan, math.nan, next(iter(statistics.values()))]
            for name in steadier_statistics(estimate, among_runs=True):
                values[COLUMNS.index(name)] = statistics[name]
            run.values.extend(values)
    run.file.states = []
    return run


def in_order(runs: list[RunFigures], warnings: Warnings) -> list[RunFigures]:
    """By commit time, else run time, else name. Runs without any time come first."""

    def key(run: RunFigures) -> tuple[float, float, list[str | int]]:
        committed, started = (
            seconds(run.file.info and getattr(run.file.info, name))
            for name in ("commit_time", "started")
        )
        words = re.split(r"(\d{1,30})", os.path.normpath(run.file.path))
        return committed or started, started, [int(w) if n % 2 else w for n, w in enumerate(words)]

    keys = list(map(key, runs))
    if 0 < (untimed := sum(not key[0] for key in keys)) < len(runs):
        warnings.add(
            "provenance",
            f"{untimed} of {len(runs)} runs record no time, so they come first, by name",
        )
    return [runs[number] for number in sorted(range(len(runs)), key=keys.__getitem__)]


def seconds(time: object) -> float:
    """Since 1970; 0 if unknown. A time without a zone counts as UTC."""
    try:
        parsed = datetime.fromisoformat(str(time).replace("Z", "+00:00"))
        return parsed.replace(tzinfo=parsed.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def nights_and_programs(paths: list[str]) -> list[tuple[str, str]] | None:
    """For a layout such as NIGHT/PROGRAM.json or PROGRAM/NIGHT.json, each file's two names."""
    split = [os.path.split(os.path.abspath(path).removesuffix(".gz")) for path in paths]
    folders, names = ({parts[side] for parts in split} for side in (0, 1))
    if len(folders) < 2 or len(names) in (1, len(paths)) or len(folders) == len(paths):
        return None
    shared = len(os.path.commonpath(list(folders))) + 1
    split = [(folder[shared:], name) for folder, name in split]

    def timeliness(side: int) -> tuple[bool, bool]:
        texts = {parts[side].lower() for parts in split}
        return all(map(_DATE_OR_COMMIT.search, texts)), all(re.search(r"\d", t) for t in texts)

    return [(name, folder) for folder, name in split] if timeliness(1) > timeliness(0) else split
