"""Benchmark files on two sides, measured by pairs of workers."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from benchjson.errors import NothingToCompareError, UsageError, Warnings
from benchjson.results.baseline import baseline_numbers
from benchjson.results.identity import StateKey
from benchjson.running.ab.recorded import RecordedPairs
from benchjson.running.ab.turns import Pair
from benchjson.running.ab.workers import Listing, SideWorker, WorkerPairs, patience
from benchjson.running.choices import Choices
from benchjson.running.gpu_workers import ROUNDS_PER_WORKER, note_lost_trace, stop_tracing_after
from benchjson.running.local import checked_inventory, join_inventories
from benchjson.running.measurements import Measurements
from benchjson.running.messages import Failed, Inventory, Measured, ProcessRun, Skipped, is_spoiled
from benchjson.running.plan import Plan, PlannedState, make_plan
from benchjson.running.provenance import new_run_id, run_meta
from benchjson.running.rounds import Job, MeasureJob, files_of, workers_needed
from benchjson.suites.protocol import Target


class BenchmarkPairs(RecordedPairs):
    def __init__(
        self,
        workers: WorkerPairs,
        choices: Choices,
        baseline: tuple[str, str] | None,
        warnings: Warnings,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        """`baseline` is an axis and the value that each of its others is set against."""
        self._workers, self._warnings, self._now = workers, warnings, now
        listings = workers.list_states(choices.may_use_gpus)
        self._listed = [_inventory_of(listing) for listing in listings]
        self._found = _inventory_of(*listings[::-1])
        plan = make_plan(self._found, choices)
        plan, ref_states = _against_baseline(plan, *baseline) if baseline else (plan, plan.states)
        # Where today's file needs what ref lacks, ref's own can still run the older benchmarks.
        self._from_earlier = {
            file: failure
            for file, failure in listings[0].items()
            if isinstance(failure, Failed) and workers.shared.use_earlier(file, failure.reason)
        }
        self._end_alone = workers.inspect(ref_states)
        run, threads = new_run_id(), [state.target.threads for state in plan.states]
        metas = [
            run_meta(run, side.checkout, own.versions, threads, side=side.name)
            for side, own in zip(workers.sides, self._listed, strict=True)
        ]
        super().__init__(plan, ref_states, metas)
        self.workers, self._all_jobs = workers, {job.key: job for job in self._jobs}
        self._apart: set[int] = set()  # the jobs whose sides cannot be alive at once
        self.random = workers.random
        self._kept = contextlib.ExitStack()  # a pair on a GPU, which serves several rounds
        self._kept_workers: dict[int, SideWorker] = {}
        self._kept_for: tuple[object, int] = None, 0  # what it serves, and until which round
        self._pair_cost = math.inf  # seconds, before it measures

    @property
    def usual_budget(self) -> float:
        """Enough for some thirty pairs of every state, and far more of a few."""
        pair_cost = min(self._pair_cost, self._workers.start_seconds)
        return 1.5 + 0.7 * len(self._sides[0]) + 20 * pair_cost

    @contextlib.contextmanager
    def start(self, number: int, group: list[Job]) -> Iterator[MeasureJob]:
        threads = {side: state.target.threads for side, state in enumerate(group[0].states)}
        first, alive, workers = group[0].states[1], contextlib.ExitStack(), dict[int, SideWorker]()
        if (
            first.target.device != "cpu"
        ):  # there, each set-up's new buffers are as good as a process
            serves, until = self._kept_for
            if serves != workers_needed(group[0]) or number >= until:
                self.close()
                rounds = 1 if first.isolate or self._workers.imports_use_gpu else ROUNDS_PER_WORKER
                self._kept_for = workers_needed(group[0]), number + rounds
            alive, workers = self._kept, self._kept_workers

        def end_pair() -> None:
            alive.close()
            workers.clear()

        def beside(job: Job) -> list[ProcessRun]:
            if not workers:
                files = files_of([other for other in group if other.number not in self._apart])
                began = self._now()
                pair = self._workers.start(threads, files, self._workers.hash_seed(), number == 0)
                workers.update(alive.enter_context(pair))
                self._pair_cost = min(self._pair_cost, self._now() - began)
            return self._pair(job, number).interleaved(workers, wary=number == 0)

        def without_forks(job: Job) -> list[ProcessRun]:
            """Whatever a shared parent breaks must not be blamed on a side."""
            end_pair()
            self._workers.forks.enabled = False
            runs = beside(job)
            self._workers.forks.enabled = self._may_have_clashed(job, runs)
            return runs

        def apart(job: Job) -> list[ProcessRun]:
            end_pair()
            files, seed = files_of([job]), self._workers.hash_seed()
            return self._pair(job, number).one_at_a_time(
                lambda side: self._workers.start({side: threads[side]}, files, seed)
            )

        def measure(job: Job) -> bool:
            runs = apart(job) if job.number in self._apart else beside(job)
            if stop_tracing_after(lost := runs, job):
                end_pair()
                for run in (runs := beside(job)):
                    note_lost_trace(run, lost)
            suspect = number == 0 and self._may_have_clashed(job, runs)
            if suspect and any(worker.worker.is_forked for worker in workers.values()):
                runs = without_forks(job)
            if number == 0 and workers and self._may_have_clashed(job, runs):
                at_import = any(worker.lost for worker in workers.values())
                runs = apart(job)
                quicker, slower = sorted(run.setup for run in runs)
                # A set-up that is only slow on one side looks like waiting, too.
                if all(isinstance(run, Measured) for run in runs) and slower < patience(quicker):
                    self._keep_apart(job, at_import)
            self._record(job, runs)
            if spoiled := any(map(is_spoiled, runs)):
                end_pair()
            return not spoiled

        with contextlib.nullcontext() if alive is self._kept else alive:
            yield measure

    def close(self) -> None:
        self._kept.close()
        self._kept_workers.clear()

    def _may_have_clashed(self, job: Job, runs: list[ProcessRun]) -> bool:
        ref, cmp = runs
        if isinstance(ref, Skipped) and isinstance(cmp, Skipped):
            return False
        is_known = job.number in self._end_alone or self._is_rewritten(job.states[0].target)
        return not (isinstance(cmp, Measured) and (isinstance(ref, Measured) or is_known))

    def _pair(self, job: Job, number: int) -> Pair:
        pair = Pair(job.states, number, self.random, self._now, self.warm_seconds(job))
        target = job.states[0].target
        if self._is_rewritten(target):
            pair.runs[0] = Failed(self._from_earlier[target.file].reason)
        return pair

    def _is_rewritten(self, target: Target) -> bool:
        return target.file in self._from_earlier and self._is_new_or_changed(target)

    def _is_new_or_changed(self, target: Target) -> bool:
        ref, either = (
            {(b.file, b.name): b for b in found.benchmarks}
            for found in (self._listed[0], self._found)
        )
        key = target.file, target.benchmark
        if self._workers.shared.is_new_or_changed(target.file, either[key].line):
            return True
        # Benchmarks and axes may come from the code under test, so that only cmp has the state.
        if key not in ref:
            return any(file == target.file for file, _ in ref)
        in_ref, in_either = (
            target.labels in (p.labels for p in own[key].points) for own in (ref, either)
        )
        return in_either and not in_ref

    def _keep_apart(self, job: Job, whole_file: bool) -> None:
        target = job.states[1].target
        for other in self._jobs:
            own = other.states[1].target
            if own.file == target.file and (whole_file or own.benchmark == target.benchmark):
                self._apart.add(other.number)
                other.states[1].isolate = True
        self._warnings.add(
            "provenance",
            f"{target.benchmark} works only while the other side is not set up, as if it held a "
            "lock or a port; its sides run one at a time, which cancels less noise",
        )

    def _record(self, job: Job, runs: list[ProcessRun]) -> None:
        (ref, cmp), target = runs, job.states[0].target
        if (
            isinstance(ref, Failed)
            and isinstance(cmp, Measured)
            and not self._is_new_or_changed(target)
        ):
            state = " ".join([target.benchmark, *(f"{k}={v}" for k, v in target.labels.items())])
            raise UsageError(
                f"{self._workers.sides[0].title} fails on {state}, although that benchmark is not "
                f"new or changed: {ref.reason}; mend ref, pass --build if it needs building, or "
                "leave the state out with -b or --without"
            )
        self.add(job, runs)

    def check_first_round(self) -> None:
        """A gate that compared nothing must not pass."""
        if any(a.has_samples and b.has_samples for a, b in zip(*self._sides, strict=True)):
            return self._workers.check_benchmarks(self._warnings)
        for side, states in reversed(list(zip(self._workers.sides, self._sides, strict=True))):
            if failure := next((state.failure for state in states if state.failure), None):
                raise NothingToCompareError(
                    f"no state was measured on both sides; {side.title} fails with {failure}"
                )

    def measured(self, key: StateKey) -> tuple[Job, Measurements, Measurements, bool]:
        """A row's job, ref's and cmp's runs, and whether its sides had to be kept apart."""
        job = self._all_jobs[key]
        ref, cmp = (side[job.number] for side in self._sides)
        return job, ref, cmp, job.number in self._apart


def _inventory_of(*listings: Listing) -> Inventory:
    """Of two sides, a file that neither can import is an error."""
    for file in listings[0] if len(listings) > 1 else ():
        if all(isinstance(listing[file], Failed) for listing in listings):
            checked_inventory(listings[0][file])
    found = (listing[file] for file in listings[0] for listing in listings)
    joined = join_inventories(one for one in found if isinstance(one, Inventory))
    return checked_inventory(joined) if len(listings) > 1 else joined


def _against_baseline(plan: Plan, axis: str, baseline: str) -> tuple[Plan, list[PlannedState]]:
    """The plan without the baseline's own states, and for each state left, its baseline."""
    states = plan.states
    numbers = baseline_numbers(list(plan.keys), axis, baseline)
    kept = {id(states[number]) for number in numbers}
    benchmarks = [
        replace(benchmark, states=others)
        for benchmark in plan.benchmarks
        if (others := [state for state in benchmark.states if id(state) in kept])
    ]
    return replace(plan, benchmarks=benchmarks), [states[number] for number in numbers.values()]
