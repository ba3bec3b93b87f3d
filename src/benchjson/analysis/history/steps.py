"""The steps of every series, grouped by the commit that brought them."""

import math
from collections import Counter
from itertools import pairwise

from benchjson import deps
from benchjson.analysis.history.snapshot import Snapshot
from benchjson.analysis.history.values import History, RunLabel, Series, Step, StepGroup
from benchjson.results.discovery import short_names
from benchjson.stats.interval import LARGEST_LOG
from benchjson.stats.steps import LEAST_RUNS, Shift, find_steps
from benchjson.stats.summary import median

_VALUES_PER_BATCH = 100_000


def make_history(
    runs: list[Snapshot], series: list[Series], least_changes: list[float], warnings: list[str]
) -> History:
    """Fills in the steps of `series`. `least_changes` has a fraction for each."""
    labels = [
        RunLabel(name, info and info.commit, info and (info.commit_time or info.started))  # type: ignore[arg-type]
        for name, info in zip(
            short_names([run.path for run in runs]), (run.info for run in runs), strict=True
        )
    ]
    shifts = _shifts(series, least_changes)
    # Noise blurs where a step is. Where several runs fit, other states' steps settle it.
    votes = Counter(
        int(s.runs[shift.place]) for s, own in zip(series, shifts, strict=True) for shift in own
    )
    brought: dict[str, list[tuple[int, Step]]] = {}
    for one, own in zip(series, shifts, strict=True):
        one.places = []
        for number, shift in enumerate(own):
            after = one.places[-1] if one.places else 0
            before = own[number + 1].place if number + 1 < len(own) else len(one.values)
            free = [place for place in shift.plausible if after < place < before] or [shift.place]
            one.places.append(max(free, key=lambda place: votes[int(one.runs[place])]))
        edges = [0, *one.places, len(one.values)]
        one.levels = [median(one.values[a:b].tolist()) for a, b in pairwise(edges)]
        one.steps = [_step(one, number, shift, edges, labels) for number, shift in enumerate(own)]
        for place, step in zip(one.places, one.steps, strict=True):
            brought.setdefault(step.commit or step.after, []).append((int(one.runs[place]), step))

    history = History([], [], labels, len(series), 0, warnings)
    history.too_short = sum(len(one.values) < 2 * LEAST_RUNS for one in series)
    for members in sorted(brought.values(), key=lambda found: -min(run for run, _ in found)):
        first = labels[min(run for run, _ in members)]
        start = len(history.steps)
        history.steps += sorted((step for _, step in members), key=harm, reverse=True)
        places = list(range(start, len(history.steps)))
        history.groups.append(StepGroup(first.commit, first.file, places))
    return history


def harm(step: Step) -> tuple[bool, float]:
    return step.verdict == "SLOW", abs(math.log1p(max(step.change, -1 + 1e-12)))


def _shifts(series: list[Series], least_changes: list[float]) -> list[list[Shift]]:
    """Series of one length are searched together, which is far quicker."""
    numpy = deps.require("numpy")
    alike: dict[tuple[int, float], list[int]] = {}
    for number, (one, least) in enumerate(zip(series, least_changes, strict=True)):
        alike.setdefault((len(one.values), least), []).append(number)
    shifts: list[list[Shift]] = [[] for _ in series]
    for (length, least), numbers in alike.items():
        count = max(_VALUES_PER_BATCH // max(length, 64), 1)
        for batch in (numbers[start : start + count] for start in range(0, len(numbers), count)):
            logs = numpy.log([series[number].values for number in batch])
            for number, found in zip(batch, find_steps(logs, math.log1p(least)), strict=True):
                shifts[number] = found
    return shifts


def _step(
    series: Series, number: int, shift: Shift, edges: list[int], runs: list[RunLabel]
) -> Step:
    start, place, end = edges[number : number + 3]
    before, after = runs[series.runs[place - 1]], runs[series.runs[place]]
    change, low, high = (
        math.expm1(min(x, LARGEST_LOG)) for x in (shift.change, shift.low, shift.high)
    )
    return Step(
        benchmark=series.benchmark,
        device=series.device,
        axes=series.axes,
        change=change,
        low=low,
        high=high,
        before=before.file,
        after=after.file,
        verdict="FAST" if (change > 0) == series.higher_is_better else "SLOW",
        commit_before=before.commit,
        commit=after.commit,
        metric=series.metric,
        statistic=series.statistic,
        unit=series.unit,
        value_before=series.levels[number],
        value_after=series.levels[number + 1],
        runs_before=place - start,
        runs_after=end - place,
        program=series.program,
        repeat=series.repeat,
        pow2_axes=series.pow2_axes,
    )
