"""Rounds of fresh workers, each of which visits every unfinished state once, in a new order."""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from benchjson.errors import UsageError
from benchjson.measure.messages import Listing, ListRequest, Visit, VisitRequest
from benchjson.measure.plan import PlannedState
from benchjson.measure.process import Worker, WorkerLost
from benchjson.measure.tally import Tally

_LARGE_SUITE = 50  # states


class Effort(NamedTuple):
    processes: int
    may_thin: bool  # whether a slow state may get fewer


def choose_effort(processes: int | None, states: int) -> Effort:
    """Among many states, one will draw a slow memory layout five times running."""
    return Effort(processes or (5 if states <= _LARGE_SUITE else 9), may_thin=processes is None)


class Record(Protocol):
    tallies: list[Tally]

    def add(self, number: int, visit: Visit) -> None: ...

    def while_waiting(self) -> None: ...


def list_benchmarks(worker: Worker, files: list[str], with_gpus: bool, seconds: float) -> Listing:
    try:
        listing = worker.ask("list", ListRequest(files, with_gpus), Listing, seconds)
    except WorkerLost as lost:
        raise UsageError(f"importing the benchmark files failed: {lost}") from None
    if listing.error:
        raise UsageError(listing.error)
    if not listing.benchmarks:
        raise UsageError("no benchmarks found; mark functions with @benchjson.benchmark()")
    return listing


def record_skips(states: Sequence[PlannedState], record: Record) -> None:
    for number, state in enumerate(states):
        if state.skip_reason and not record.tallies[number].done:
            record.add(number, Visit(skip_reason=state.skip_reason))


def measure_states(
    states: Sequence[PlannedState],
    numbers: Sequence[int],
    record: Record,
    effort: Effort,
    spare: Worker | None = None,
    start_worker: "WorkerStarter | None" = None,
) -> None:
    """The states at `numbers`. `spare` has measured nothing yet, so one group may still use it."""
    generator = random.Random()
    while groups := _unfinished_groups(states, numbers, record.tallies):
        generator.shuffle(groups)
        for group in groups:
            generator.shuffle(group)
            first = states[group[0]]
            # All of a group's files are imported first, so that their order cannot matter.
            files = sorted({states[number].target.file for number in group})
            fits = spare and spare.threads == first.target.threads and not first.isolate
            worker = spare if fits else None
            if spare and not worker:
                spare.close()
            spare = None
            try:
                for number in group:
                    worker = worker or (start_worker or Worker)(first.target.threads)
                    visit = _visit(worker, states[number], files, record, number, effort)
                    if visit.worker_spoiled:
                        worker.close()
                        worker = None
                    record.add(number, visit)
            finally:
                if worker:
                    worker.close()


class WorkerStarter(Protocol):
    def __call__(self, threads: int, /) -> Worker: ...


def _unfinished_groups(
    states: Sequence[PlannedState], numbers: Iterable[int], tallies: list[Tally]
) -> list[list[int]]:
    """The states that can share a worker."""
    groups: dict[object, list[int]] = {}
    for number in numbers:
        if not tallies[number].done:
            state = states[number]
            key = number if state.isolate else (state.target.threads, state.target.device)
            groups.setdefault(key, []).append(number)
    return list(groups.values())


def _visit(
    worker: Worker,
    state: PlannedState,
    files: list[str],
    record: Record,
    number: int,
    effort: Effort,
) -> Visit:
    limits = state.limits
    request = VisitRequest(
        state.target,
        files,
        limits,
        record.tallies[number].progress(),
        processes=1 if limits.profile else effort.processes,
        may_thin=effort.may_thin,
    )
    try:
        return worker.ask("visit", request, Visit, limits.seconds_until_hung, record.while_waiting)
    except WorkerLost as lost:
        return Visit(failure=str(lost), worker_spoiled=True)
