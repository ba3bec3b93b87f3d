"""The steps of every series, grouped by commit. The JSON form is schemas/history.schema.json."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise

from msgspec import Struct

from benchjson import deps
from benchjson.analysis.alerts import find_alerts
from benchjson.analysis.circumstances import (
    CommitLabel,
    FindCommits,
    bisect_command,
    changed_settings,
    commits_between,
    is_the_machines,
    machine_change,
)
from benchjson.analysis.rules import Rules
from benchjson.analysis.series import Alert, RunFigures, Series, Step, in_order, make_series
from benchjson.analysis.standing import standing
from benchjson.errors import Warnings
from benchjson.paths import short_names
from benchjson.results.identity import grouped
from benchjson.results.observations import check_files
from benchjson.stats.evidence import LARGEST_LOG
from benchjson.stats.steps import LEAST_RUNS, ChangePoint, find_steps
from benchjson.stats.summary import median

_VALUES_PER_BATCH = 100_000


class RunLabel(Struct, gc=False):
    file: str  # without the directories that all runs share
    commit: str | None
    time: str | None  # the commit's, or else the run's
    uncommitted: bool = False  # the tree had edits
    subject: str | None = None


class StepGroup(Struct):
    """The steps that one range of commits, or else one run, brought."""

    commit: str | None
    after: str
    steps: list[int]  # positions in the history's `steps`, worst first
    uncommitted: bool = False  # edits on top of a commit may have brought them
    commit_before: str | None = None
    commits: list[CommitLabel] = []  # those known of the range, oldest first, ending in `commit`
    unmeasured: int | None = None  # how many of the range come before `commit`, if known
    machine: bool = False  # the machine's own speed explains them


class History(Struct):
    steps: list[Step]  # in the order of their groups, the latest first
    groups: list[StepGroup]
    runs: list[RunLabel]
    states: int
    too_short: int  # states with too few runs to show a step
    warnings: list[str]
    alerts: list[Alert] = []  # failures first, then the worst jumps


def make_history(
    runs: list[RunFigures],
    rules: Rules,
    warnings: Warnings,
    find_commits: FindCommits = lambda after, last: [],
) -> tuple[History, list[Series]]:
    """The steps, and the series that they lie in."""
    runs = in_order(runs, warnings)
    check_files(rules.metric, [run.file for run in runs], warnings)
    series, failures = make_series(runs, rules, warnings)
    for run in runs:
        run.states = []  # so that the steps can reuse the memory
    rules.check_patterns((one.benchmark for one in series), warnings)
    least_changes = [rules.thresholds(one.benchmark).min_change for one in series]
    labels = [
        RunLabel(
            name, info.commit, info.commit_time or info.started, bool(info.dirty), info.subject
        )
        if info
        else RunLabel(name, None, None)
        for name, info in zip(
            short_names([run.file.path for run in runs]),
            (run.file.info for run in runs),
            strict=True,
        )
    ]
    points = _change_points(series, least_changes)
    # Noise blurs where a step is. Where several runs fit, other states' steps settle it.
    votes = Counter(
        int(s.runs[point.position]) for s, own in zip(series, points, strict=True) for point in own
    )
    brought: dict[object, list[tuple[int, Step]]] = {}
    infos, find_commits = [run.file.info for run in runs], cache(find_commits)
    probes = deps.require("numpy").array([run.probe for run in runs])
    ranges: dict[object, list[CommitLabel]] = {}
    for one, own in zip(series, points, strict=True):
        one.positions = []
        for number, point in enumerate(own):
            after = one.positions[-1] if one.positions else 0
            before = own[number + 1].position if number + 1 < len(own) else len(one.values)
            free = [position for position in point.plausible if after < position < before] or [
                point.position
            ]
            one.positions.append(max(free, key=lambda position: votes[int(one.runs[position])]))
        edges = [0, *one.positions, len(one.values)]
        one.levels = [median(one.values[a:b].tolist()) for a, b in pairwise(edges)]
        one.steps = [_step(one, number, point, edges, labels) for number, point in enumerate(own)]
        for number, (point, step) in enumerate(zip(own, one.steps, strict=True)):
            start, position, end = edges[number : number + 3]
            old, new = infos[one.runs[position - 1]], infos[one.runs[position]]
            # Wherever else the step may lie, a change there may be its cause.
            fits = [position, *(p for p in point.plausible if start < p < end)]
            outer = infos[one.runs[min(fits) - 1]], infos[one.runs[max(fits)]]
            step.coincides = changed_settings(old, new) or changed_settings(*outer)
            # The probe is Python code, so another Python moves it on the same machine.
            if len({info and info.python for info in (old, new, *outer)}) == 1 and (
                moved := machine_change(one, probes, start, position, end)
            ):
                step.machine_change = math.expm1(min(moved, LARGEST_LOG))
                step.machine = is_the_machines(step, moved)
            step.bisect = bisect_command(step, new, rules.metric.name)
            by_commit = step.commit and not step.uncommitted
            cause = (step.commit_before, step.commit) if by_commit else step.after, step.machine
            ranges[cause], step.unmeasured = commits_between(old, new, find_commits)
            brought.setdefault(cause, []).append((int(one.runs[position]), step))

    history = History([], [], labels, len(series), 0, warnings.texts())
    history.too_short = sum(len(one.values) < 2 * LEAST_RUNS for one in series)
    history.alerts = find_alerts(series, failures, least_changes, [run.file for run in labels])
    for one, least in zip(series, least_changes, strict=True):
        one.standing = standing(one, least)
    for key, members in sorted(brought.items(), key=lambda item: -min(run for run, _ in item[1])):
        first = labels[min(run for run, _ in members)]
        start = len(history.steps)
        history.steps += sorted((step for _, step in members), key=harm, reverse=True)
        positions = list(range(start, len(history.steps)))
        uncommitted = any(step.uncommitted for _, step in members)
        step = members[-1][1]
        circumstances = step.commit_before, ranges[key], step.unmeasured, step.machine
        history.groups.append(
            StepGroup(first.commit, first.file, positions, uncommitted, *circumstances)
        )
    return history, series


def harm(step: Step) -> tuple[bool, bool, float]:
    size = abs(math.log1p(max(step.change, -1 + 1e-12)))
    return not step.machine, step.verdict == "SLOW", size


def _change_points(series: list[Series], least_changes: list[float]) -> list[list[ChangePoint]]:
    """Series of one length are searched together, which is far quicker."""
    numpy = deps.require("numpy")
    alike = grouped(range(len(series)), lambda n: (len(series[n].values), least_changes[n]))
    points: list[list[ChangePoint]] = [[] for _ in series]
    for numbers in alike:
        length, least = len(series[numbers[0]].values), least_changes[numbers[0]]
        count = max(_VALUES_PER_BATCH // max(length, 64), 1)
        for batch in (numbers[start : start + count] for start in range(0, len(numbers), count)):
            logs = numpy.log([series[number].values for number in batch])
            for number, found in zip(batch, find_steps(logs, math.log1p(least)), strict=True):
                points[number] = found
    return points


def _step(
    series: Series, number: int, point: ChangePoint, edges: list[int], runs: list[RunLabel]
) -> Step:
    start, position, end = edges[number : number + 3]
    before, after = runs[series.runs[position - 1]], runs[series.runs[position]]
    change, low, high = (
        math.expm1(min(x, LARGEST_LOG)) for x in (point.change, point.low, point.high)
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
        runs_before=position - start,
        runs_after=end - position,
        program=series.program,
        repeat=series.repeat,
        pow2_axes=series.pow2_axes,
        uncommitted=before.uncommitted or after.uncommitted,
    )
