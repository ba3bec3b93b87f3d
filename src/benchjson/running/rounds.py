"""The one loop of rounds, over single workers or pairs."""

import itertools
import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from benchjson.results.identity import StateKey, grouped
from benchjson.running.plan import PlannedState


class Job(NamedTuple):
    """One state to measure: on one side, or on each of two."""

    number: int
    states: tuple[PlannedState, ...]
    key: StateKey | None = None  # of its row, in a pair


# Measures a job, and says whether its workers may be used again.
MeasureJob = Callable[[Job], bool]
# Starts fresh workers for a group of jobs, in the round of this number.
StartWorkers = Callable[[int, list[Job]], AbstractContextManager[MeasureJob]]


def run_rounds(
    due: Callable[[int], Sequence[Job]],
    start: StartWorkers,
    generator: random.Random,
    go_on: Callable[[], bool] = lambda: True,
) -> None:
    """Each round measures the jobs that are `due` in it, in a new order, until none is."""
    for number in itertools.count():
        if not (groups := grouped(due(number), workers_needed)):
            return
        for group in generator.sample(groups, len(groups)):
            left = generator.sample(group, len(group))
            while left and go_on():
                with start(number, group) as measure:
                    while left and go_on() and measure(left.pop()):
                        pass


def files_of(group: list[Job]) -> list[str]:
    """A group's workers import them all first, so that the jobs' order cannot matter."""
    return sorted({job.states[-1].target.file for job in group})


def workers_needed(job: Job) -> object:
    """Jobs that agree in this can share them."""
    if any(state.isolate for state in job.states):
        return job.number
    return tuple((s.target.threads, s.target.device, s.import_group) for s in job.states)
