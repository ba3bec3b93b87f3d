"""What the latest runs show that is no step: states that fail, and jumps too new to confirm."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from benchjson.analysis.series import ADDED_AXES, Alert, Failure, Series
from benchjson.results.identity import grouped
from benchjson.stats.evidence import LARGEST_LOG
from benchjson.stats.steps import LEAST_RUNS
from benchjson.stats.summary import median

# One bad night is common, so alone it must be far larger than two in a row.
_LEAST_JUMP_OF_ONE, _LEAST_JUMP = math.log(1.5), math.log(1.1)
_USUAL_RUNS = 20
_USUAL_SHARE = 0.9  # of the earlier runs, so that an old bad night does not hide a new jump
_JUMP_IN_USUAL_DISTANCES = 3


def find_alerts(
    series: list[Series], failures: list[Failure], least_changes: Sequence[float], files: list[str]
) -> list[Alert]:
    """Failures first, then the worst jumps. Each series is also given its own."""
    is_current = cache(lambda run: _is_current(series, run))
    alerts = list(_failing(series, failures, files, is_current))
    jumps = []
    for one, least in zip(series, least_changes, strict=True):
        if not one.alert and (jump := _jump(one, least, files)) and is_current(jump.runs[-1]):
            one.alert = jump
            jumps.append(jump)
    return alerts + sorted(jumps, key=lambda jump: (jump.verdict != "SLOW", -abs(jump.change or 0)))


def _is_current(series: list[Series], run: int) -> bool:
    """A state is gone once the states that ran beside it have had a few runs without it."""
    for one in series:
        place = int(one.runs.searchsorted(run))
        if place + LEAST_RUNS < len(one.runs) and one.runs[place] == run:
            return False
    return True


def _identity(state: Any, device: str, program: str | None) -> object:
    # A failure has no flush or exit status, which only measuring adds.
    axes = frozenset(item for item in state.axes.items() if item[0] not in ADDED_AXES)
    return state.benchmark, axes, state.repeat, device, program


def _failing(
    series: list[Series], failures: list[Failure], files: list[str], is_current: Callable[..., bool]
) -> Iterator[Alert]:
    by_age = sorted(series, key=lambda one: one.runs[-1]) if failures else []
    latest = {_identity(one, one.device, one.program): one for one in by_age}
    for own in grouped(failures, lambda f: _identity(f.state, f.device, f.program)):
        last, device, program, state = own[-1]
        one = latest.get(_identity(state, device, program)) or latest.get(
            _identity(state, device, None)
        )
        runs = [failure.run for failure in own if not one or failure.run > one.runs[-1]]
        if not runs or not is_current(last):
            continue
        alert = Alert(
            *("failing", "FAILED", state.benchmark, device, state.axes, state.pow2_axes),
            *(state.repeat, one.program if one else program),
            *(runs, files[runs[0]]),
            reason=state.skip_reason,
        )
        if one:
            one.alert = alert
        yield alert


def _jump(one: Series, least_change: float, files: list[str]) -> Alert | None:
    level = math.log(one.levels[-1])
    latest = math.log(one.values[-1]) - level
    if abs(latest) < _LEAST_JUMP:  # nearly every series
        return None
    logs = [math.log(value) for value in one.values[one.positions[-1] if one.positions else 0 :]]
    start = len(logs)
    while start and (logs[start - 1] - level) / latest > 0.5:  # nearer the last run than the level
        start -= 1
    earlier, recent = logs[max(start - _USUAL_RUNS, 0) : start], logs[start:]
    if len(earlier) < LEAST_RUNS:
        return None
    before, after = median(earlier), median(recent)
    usual = sorted(abs(value - before) for value in earlier)[int(len(earlier) * _USUAL_SHARE)]
    needed = max(
        _LEAST_JUMP if len(recent) > 1 else _LEAST_JUMP_OF_ONE,
        math.log1p(least_change),
        _JUMP_IN_USUAL_DISTANCES * usual,
    )
    if min(abs(value - before) for value in recent) < needed:
        return None
    runs = one.runs[-len(recent) :].tolist()
    return Alert(
        "jump",
        "FAST" if (after > before) == one.higher_is_better else "SLOW",
        *(one.benchmark, one.device, one.axes, one.pow2_axes, one.repeat, one.program),
        *(runs, files[runs[0]]),
        change=math.expm1(min(after - before, LARGEST_LOG)),
        value_before=math.exp(before),
        value_after=math.exp(after),
        unit=one.unit,
    )
