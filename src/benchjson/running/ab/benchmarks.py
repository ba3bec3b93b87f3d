"""Benchmark files on two sides, measured by pairs of workers."""

import contextlib
import random
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec.structs import replace

from benchjson.errors import NothingToCompareError, UsageError, Warnings, some_of
from benchjson.results.identity import StateKey, state_key
from benchjson.results.model import Result, Summary
from benchjson.results.selection import parse_axis_spec
from benchjson.running.ab.turns import SideWorker, take_turns
from benchjson.running.choices import Choices
from benchjson.running.local import checked_inventory
from benchjson.running.messages import Failed, Inventory, ListOrigins, ListStates, Skipped
from benchjson.running.plan import Plan, PlannedState, make_plan
from benchjson.running.provenance import new_run_id, run_meta
from benchjson.running.result_file import ResultFile, RunResult
from benchjson.running.rounds import Job, MeasureJob, files_of
from benchjson.sides.checks import changed_helpers, check_imports, helper_directories
from benchjson.sides.relocation import BecomeSide, Origins
from benchjson.sides.side import Side


class WorkerPairs:
    """Starts a worker for each side, and checks that each runs its own code."""

    def __init__(self, sides: tuple[Side, Side], files: list[str], trust_sides: bool) -> None:
        self.sides, self.random = sides, random.Random()
        self.start_seconds = 0.0  # what a fresh pair costs before it measures
        self._files, self._checks = files, not trust_sides
        self._helpers = helper_directories(files, sides)
        self._origins = [Origins(), Origins()]

    def inventories(self, with_gpus: bool) -> tuple[Inventory, list[dict[str, str]]]:
        """What either side defines, and each side's versions."""
        began = time.monotonic()
        with self.start((1, 1), self._files) as workers:
            self.start_seconds = time.monotonic() - began
            found = [
                [w.ask(ListStates([file], with_gpus)) for file in self._files] for w in workers
            ]
            self.check_imports(workers)
        merged, versions = Inventory(), [dict[str, str](), dict[str, str]()]
        for both in zip(*found, strict=True):
            if all(isinstance(one, Failed) for one in both):
                checked_inventory(both[1])
            for side in (1, 0):
                if isinstance(both[side], Inventory):
                    _merge(merged, both[side])
                    versions[side] |= both[side].versions
        return checked_inventory(merged), versions

    @contextlib.contextmanager
    def start(self, threads: Sequence[int], files: list[str]) -> Iterator[list[SideWorker]]:
        trees = [path for side in self.sides for path in (side.tree, side.original)]
        hash_seed = self.random.randrange(1, 2**32)  # shared, so that it cancels within the pair
        workers: list[SideWorker] = []
        try:
            for side, count in zip(self.sides, threads, strict=True):
                request = BecomeSide(side.tree, trees, side.import_roots, self._helpers, files)
                workers.append(SideWorker(side, count, request, hash_seed))
            for worker in workers:  # importing is not measured, so the two do it at once
                worker.wait_until_ready()
            yield workers
        finally:
            for worker in workers:
                worker.worker.dismiss()
            for worker in workers:
                worker.worker.close()

    def check_imports(self, workers: Sequence[SideWorker]) -> None:
        if self._checks:
            for known, worker in zip(self._origins, workers, strict=True):
                if isinstance(found := worker.ask(ListOrigins()), Origins):
                    for kind, files in vars(found).items():
                        getattr(known, kind).update(files)
            check_imports(*self.sides, self._origins, complete=False)

    def check_all_imports(self, warnings: Warnings) -> None:
        """Once the states have been set up, so that late imports are in too."""
        if self._checks:
            check_imports(*self.sides, self._origins, complete=True)
            if changed := changed_helpers(*self.sides, self._origins[1]):
                text = f"both sides use today's {some_of(changed)}, as part of the benchmarks"
                warnings.add("shared code", text)


class BenchmarkPairs:
    def __init__(
        self,
        workers: WorkerPairs,
        choices: Choices,
        baseline: tuple[str, str] | None,
        warnings: Warnings,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        """`baseline` is an axis and the value that each of its others is set against."""
        found, versions = workers.inventories(choices.may_use_gpus)
        plan = make_plan(found, choices)
        plan, self.ref_states = (
            _against_baseline(plan, *baseline) if baseline else (plan, plan.states)
        )
        run, threads = new_run_id(), [state.target.threads for state in plan.states]
        self._results = [
            RunResult(plan, run_meta(run, side.checkout, own, threads, side=side.name))
            for side, own in zip(workers.sides, versions, strict=True)
        ]
        self._sides = [result.states for result in self._results]
        both = zip(self.ref_states, plan.states, strict=True)
        self._jobs = [(key, Job(*job)) for key, job in zip(plan.keys, enumerate(both), strict=True)]
        for number, state in enumerate(plan.states):
            for side in self._sides if state.skip_reason else ():
                side[number].add(Skipped(state.skip_reason or ""))
        self._workers, self._warnings, self._now = workers, warnings, now
        self.random = workers.random
        # Enough for about twenty pairs of every state, and far more of a few.
        self.usual_budget = 5 + 1.5 * len(self._jobs) + 20 * workers.start_seconds

    def jobs(self, open_rows: Collection[StateKey] | None) -> list[Job]:
        if open_rows is not None:  # a row that was settled stays so
            self._jobs = [(key, job) for key, job in self._jobs if key in open_rows]
        return [job for _, job in self._jobs if not self._sides[1][job.number].done]

    @contextlib.contextmanager
    def start(self, number: int, group: list[Job]) -> Iterator[MeasureJob]:
        def measure(job: Job) -> bool:
            runs = take_turns(workers, job.states, number, self.random, self._now)
            for side, run in zip(self._sides, runs, strict=True):
                side[job.number].add(run)
            return not any(isinstance(run, Failed) and run.spoiled for run in runs)

        threads = [state.target.threads for state in group[0].states]
        with self._workers.start(threads, files_of(group)) as workers:
            yield measure
            if number == 0:
                self._workers.check_imports(workers)

    def check_first_round(self) -> None:
        """A gate that compared nothing must not pass."""
        refs, cmps = self._sides
        if any(a.has_samples and b.has_samples for a, b in zip(refs, cmps, strict=True)):
            self._workers.check_all_imports(self._warnings)
        elif (failures := [a.failure for a in refs if a.failure]) and not any(
            b.failure for b in cmps
        ):
            raise NothingToCompareError(
                f"ref ({self._workers.sides[0].label}) can run none of the states: {failures[0]}; "
                "if it needs compiling, pass --build"
            )

    def results(self, complete: bool) -> tuple[Result[Summary], Result[Summary]]:
        return self._results[0].result(complete), self._results[1].result(complete)

    def write(self, paths: Sequence[str], complete: bool) -> None:
        for path, result in zip(paths, self._results, strict=True):
            ResultFile(path, result, with_samples=True).write(complete)


def _merge(merged: Inventory, more: Inventory) -> None:
    """Axes may come from the code under test, so a side can have states that the other lacks."""
    merged.gpus = merged.gpus or more.gpus
    merged.no_gpu_reason = merged.no_gpu_reason or more.no_gpu_reason
    known = {(benchmark.file, benchmark.name): benchmark for benchmark in merged.benchmarks}
    for benchmark in more.benchmarks:
        if first := known.get((benchmark.file, benchmark.name)):
            have = {frozenset(point.labels.items()) for point in first.points}
            first.points += [p for p in benchmark.points if frozenset(p.labels.items()) not in have]
        else:
            merged.benchmarks.append(benchmark)


def _against_baseline(plan: Plan, axis: str, baseline: str) -> tuple[Plan, list[PlannedState]]:
    """The plan without the baseline's own states, and for each state left, its baseline."""
    spec = parse_axis_spec(f"{axis}={baseline}")
    values = [state.axes[axis] for state in plan.states if axis in state.axes]
    if not values:
        axes = some_of(name for state in plan.states for name in state.axes)
        raise UsageError(f"--axis {axis!r} names no axis; the axes are: {axes}")
    if len({value for value in values if spec.matches(value)}) != 1:
        raise UsageError(f"--baseline {baseline!r} must be one value of {axis}: {some_of(values)}")

    def setting(state: PlannedState) -> object:
        return state_key("", state.axes, state.device_id).without(axis)

    benchmarks, baselines = [], []
    for benchmark in plan.benchmarks:
        states = [state for state in benchmark.states if axis in state.axes]
        own = {setting(state): state for state in states if spec.matches(state.axes[axis])}
        others = [s for s in states if not spec.matches(s.axes[axis]) and setting(s) in own]
        baselines += [own[setting(state)] for state in others]
        benchmarks += [replace(benchmark, states=others)] if others else []
    if not benchmarks:
        raise UsageError(f"no state differs from {axis}={baseline} in {axis} alone")
    return replace(plan, benchmarks=benchmarks), baselines
