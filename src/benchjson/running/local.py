"""bench-run's rounds on this machine: one worker at a time, or with `--jobs` one for each GPU."""

import contextlib
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

from benchjson.errors import UsageError
from benchjson.results.identity import grouped
from benchjson.running.gpu_workers import GpuWorkers, note_lost_trace, stop_tracing_after
from benchjson.running.measurements import Record
from benchjson.running.messages import (
    Failed,
    Inventory,
    ListStates,
    Measure,
    ProcessRun,
    is_spoiled,
)
from benchjson.running.plan import PlannedState
from benchjson.running.process import Worker
from benchjson.running.rounds import Job, MeasureJob, files_of, run_rounds
from benchjson.suites.files import import_groups
from benchjson.suites.protocol import ListedBenchmark

_LARGE_SUITE = 50  # states


class Replication(NamedTuple):
    processes: int
    fewer_if_slow: bool  # and on a GPU, fresh allocations may stand in for a fresh process


def choose_replication(processes: int | None, states: int) -> Replication:
    """Among many states, one will draw a slow memory layout five times running."""
    return Replication(processes or (5 if states <= _LARGE_SUITE else 9), processes is None)


def list_states(
    first: Worker,
    new_worker: Callable[[int], Worker],
    files: list[str],
    with_gpus: bool,
    seconds: float,
) -> Inventory | Failed:
    """`first` does it, unless the files cannot share a process."""
    groups, found = import_groups(files), []
    if len(groups) == 1:
        return cast(Inventory | Failed, first.ask(ListStates(files, with_gpus), seconds))
    for group in groups:
        with new_worker(1) as worker:
            if isinstance(answer := worker.ask(ListStates(group, with_gpus), seconds), Failed):
                return answer
            found.append(answer)
    joined = join_inventories(found)
    joined.benchmarks.sort(key=lambda benchmark: files.index(benchmark.file))
    return joined


def join_inventories(parts: Iterable[Inventory]) -> Inventory:
    """A benchmark that comes twice, as from two sides, gets the states of both."""
    joined, known = Inventory(), dict[tuple[str, str], ListedBenchmark]()
    for part in parts:
        joined.gpus = joined.gpus or part.gpus
        joined.no_gpu_reason = joined.no_gpu_reason or part.no_gpu_reason
        joined.versions |= part.versions
        joined.local_code += part.local_code
        for listed in part.benchmarks:
            first = known.setdefault((listed.file, listed.name), replace(listed, points=[]))
            have = {frozenset(point.labels.items()) for point in first.points}
            first.points += [p for p in listed.points if frozenset(p.labels.items()) not in have]
    joined.benchmarks = list(known.values())
    return joined


def checked_inventory(found: Inventory | Failed) -> Inventory:
    if isinstance(found, Failed):
        raise UsageError("importing the benchmark files failed: " * found.spoiled + found.reason)
    if not found.benchmarks:
        raise UsageError("no benchmarks found; mark functions with @benchjson.benchmark()")
    return found


def measure_states(
    states: Mapping[int, PlannedState],
    record: Record,
    replication: Replication,
    new_worker: Callable[[int], Worker],
    spare: Worker | None = None,
    rounds: int | None = None,
) -> None:
    """`states` go by their numbers. `spare` has measured nothing, so one group may still use it."""

    def due(number: int) -> list[Job]:
        if number == rounds:
            return []
        return [Job(n, (state,)) for n, state in states.items() if not record.states[n].done]

    @contextlib.contextmanager
    def start(_: int, group: list[Job]) -> Iterator[MeasureJob]:
        first, files = group[0].states[0], files_of(group)
        if first.target.device == "cpu":
            with fresh(first) as worker:
                yield partial(measure, worker, files)
        else:
            yield partial(measure_on_gpu, gpu_workers.take(group), files)

    def fresh(state: PlannedState) -> Worker:
        nonlocal spare
        worker, spare = spare, None
        if worker and (state.isolate or worker.threads != state.target.threads):
            worker.close()
            worker = None
        return worker or new_worker(state.target.threads)

    def ask(worker: Worker, files: list[str], job: Job) -> ProcessRun:
        target, limits = job.states[0].target, job.states[0].limits
        processes = 1 if limits.profile else replication.processes
        progress = record.states[job.number].progress()
        request = Measure(target, files, limits, progress, processes, replication.fewer_if_slow)
        run: ProcessRun = worker.ask(request, limits.seconds_until_hung, record.while_waiting)
        if is_spoiled(run):
            worker.close()  # it may be hung, and should not outlast a slow write
        return run

    def measure(worker: Worker, files: list[str], job: Job) -> bool:
        record.add(job.number, run := ask(worker, files, job))
        return not is_spoiled(run)

    def measure_on_gpu(worker: Worker, files: list[str], job: Job) -> bool:
        run = first = ask(worker, files, job)
        if is_spoiled(first):
            gpu_workers.drop()
        if stop_tracing_after([first], job):
            note_lost_trace(run := ask(gpu_workers.take([job]), files, job), [first])
            gpu_workers.drop()
        record.add(job.number, run)
        return not is_spoiled(first)

    gpu_workers = GpuWorkers(fresh, replication.fewer_if_slow, record.while_waiting)
    with contextlib.closing(gpu_workers):
        run_rounds(due, start, random.Random())


def measure_here(
    states: Sequence[PlannedState],
    record: Record,
    replication: Replication,
    jobs: int,
    new_worker: Callable[[int], Worker],
    spare: Worker,
) -> None:
    """CPU states wait for the GPUs to finish, since a GPU's worker keeps a core busy."""
    numbered = dict(enumerate(states))
    on_gpus = (item for item in numbered.items() if item[1].target.device.startswith("cuda:"))
    by_gpu = grouped(on_gpus, lambda item: item[1].target.device)
    if min(jobs, len(by_gpu)) < 2:
        return measure_states(numbered, record, replication, new_worker, spare)
    spare.close()
    shared = _SharedRecord(record)
    with ThreadPoolExecutor(jobs) as threads:
        try:
            running = [
                threads.submit(measure_states, dict(own), shared, replication, new_worker)
                for own in by_gpu
            ]
            for future in wait(running, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            shared.stopped = True
            threads.shutdown(cancel_futures=True)
    measure_states(numbered, record, replication, new_worker)


class _SharedRecord:
    def __init__(self, record: Record) -> None:
        self.states = record.states
        self.stopped = False
        self._record, self._lock = record, threading.Lock()

    def add(self, number: int, run: ProcessRun) -> None:
        with self._lock:
            self._record.add(number, run)
        self.while_waiting()

    def while_waiting(self) -> None:
        if self.stopped:
            raise CancelledError
        with self._lock:
            self._record.while_waiting()
