"""Rounds of fresh workers, each of which visits every unfinished state once, in a new order."""

import random
from collections.abc import Callable, Sequence
from typing import Protocol

from benchjson.errors import UsageError
from benchjson.measure.messages import Listing, ListRequest, Visit, VisitRequest
from benchjson.measure.plan import PlannedState
from benchjson.measure.process import Worker, WorkerLost
from benchjson.measure.tally import Tally

_LARGE_SUITE = 50  # states


def default_processes(states: int) -> int:
    """Among many states, one will draw a slow memory layout five times running."""
    return 5 if states <= _LARGE_SUITE else 9


class Record(Protocol):
    tallies: list[Tally]

    def add(self, number: int, visit: Visit) -> None: ...

    def save_if_due(self) -> None: ...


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


def measure_states(
    states: Sequence[PlannedState],
    record: Record,
    processes: int | None,
    lister: Worker,
    on_visit: Callable[[int], None],
) -> None:
    """`lister` has imported every file and measured nothing, so one group may still use it."""
    generator = random.Random()
    spare: Worker | None = lister
    for number, state in enumerate(states):
        if state.skip_reason and not record.tallies[number].done:
            record.add(number, Visit(skip_reason=state.skip_reason))
            on_visit(number)
    while groups := _unfinished_groups(states, record.tallies):
        generator.shuffle(groups)
        for group in groups:
            generator.shuffle(group)
            first = states[group[0]]
            # All of a group's files are imported first, so that their order cannot matter.
            files = sorted({states[number].target.file for number in group})
            worker = (
                spare
                if spare and spare.threads == first.target.threads and not first.isolate
                else None
            )
            if spare and not worker:
                spare.close()
            spare = None
            try:
                for number in group:
                    worker = worker or Worker(first.target.threads)
                    visit = _visit(worker, states[number], files, record, number, processes)
                    if visit.worker_spoiled:
                        worker.close()
                        worker = None
                    record.add(number, visit)
                    on_visit(number)
            finally:
                if worker:
                    worker.close()


def _unfinished_groups(states: Sequence[PlannedState], tallies: list[Tally]) -> list[list[int]]:
    """The states that can share a worker."""
    groups: dict[object, list[int]] = {}
    for number, state in enumerate(states):
        if not tallies[number].done:
            key = number if state.isolate else (state.target.threads, state.target.device)
            groups.setdefault(key, []).append(number)
    return list(groups.values())


def _visit(
    worker: Worker,
    state: PlannedState,
    files: list[str],
    record: Record,
    number: int,
    processes: int | None,
) -> Visit:
    limits = state.limits
    request = VisitRequest(
        state.target,
        files,
        limits,
        record.tallies[number].progress(),
        processes=1 if limits.profile else processes or default_processes(len(record.tallies)),
        may_thin=processes is None,
    )
    try:
        return worker.ask("visit", request, Visit, limits.seconds_until_hung, record.save_if_due)
    except WorkerLost as lost:
        return Visit(failure=str(lost), worker_spoiled=True)
