"""Benchmark files on two sides, measured a round of fresh pairs at a time."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Sequence

from benchjson.errors import UsageError
from benchjson.measure.ab import isolation
from benchjson.measure.ab.pair import SideWorker, play
from benchjson.measure.ab.sides import Side
from benchjson.measure.messages import Listing, ListRequest, Origins, SideRequest, Visit
from benchjson.measure.plan import PlannedState
from benchjson.measure.process import WorkerLost
from benchjson.measure.tally import Tally
from benchjson.results.selection import listing as some_of


class Contest:
    def __init__(self, sides: tuple[Side, Side], files: list[str], trust_sides: bool) -> None:
        self.sides = sides
        self.warnings: list[str] = []
        self.start_seconds = 0.0  # what a fresh pair costs before it measures
        self._files, self._checks = files, not trust_sides
        self._helpers = isolation.helper_directories(files, sides)
        self._random = random.Random()
        self._origins = [Origins(), Origins()]

    def listings(self, with_gpus: bool) -> tuple[Listing, list[dict[str, str]]]:
        """What either side defines, and each side's versions."""
        began = time.monotonic()
        with self._pair((1, 1), self._files) as workers:
            self.start_seconds = time.monotonic() - began
            found = [[_list_file(w, file, with_gpus) for file in self._files] for w in workers]
            self._check(workers, complete=False)
        merged = Listing()
        for before, after in zip(*found, strict=True):
            if before.error and after.error:
                raise UsageError(after.error)
            _merge(merged, after)
            _merge(merged, before)
        if not merged.benchmarks:
            raise UsageError("no benchmarks found; mark functions with @benchjson.benchmark()")
        return merged, [{k: v for one in side for k, v in one.versions.items()} for side in found]

    def play_round(
        self,
        number: int,
        duels: Sequence[tuple[tuple[PlannedState, PlannedState], tuple[Tally, Tally]]],
        go_on: Callable[[], bool],
    ) -> None:
        """One more pair for each duel, for as long as `go_on`."""
        groups: dict[object, list[int]] = {}
        for index, (states, _) in enumerate(duels):
            key = (
                index
                if states[1].isolate
                else tuple((s.target.threads, s.target.device) for s in states)
            )
            groups.setdefault(key, []).append(index)
        for group in self._random.sample(list(groups.values()), len(groups)):
            self._random.shuffle(group)
            threads = [state.target.threads for state in duels[group[0]][0]]
            files = sorted({duels[index][0][1].target.file for index in group})
            while group and go_on():
                with self._pair(threads, files) as workers:
                    while group and go_on() and not any(worker.spoiled for worker in workers):
                        states, tallies = duels[group.pop()]
                        for worker in workers:
                            worker.seconds_until_hung = states[1].limits.seconds_until_hung
                        _record(number, play(workers, states, self._random), tallies)
                    if number == 0:
                        self._check(workers, complete=False)
        if number == 0 and any(tallies[0].samples and tallies[1].samples for _, tallies in duels):
            self._check([], complete=True)

    @contextlib.contextmanager
    def _pair(self, threads: Sequence[int], files: list[str]) -> Iterator[list[SideWorker]]:
        trees = [path for side in self.sides for path in (side.tree, side.original)]
        hash_seed = self._random.randrange(1, 2**32)  # shared, so that it cancels within the pair
        workers: list[SideWorker] = []
        try:
            for side, count in zip(self.sides, threads, strict=True):
                request = SideRequest(side.tree, trees, side.import_roots, self._helpers, files)
                workers.append(SideWorker(side, count, request, hash_seed))
            for worker in workers:  # importing is not measured, so the two do it at once
                worker.wait_until_ready()
            yield workers
        finally:
            for worker in workers:
                worker.worker.dismiss()
            for worker in workers:
                worker.worker.close()

    def _check(self, workers: Sequence[SideWorker], complete: bool) -> None:
        if not self._checks:
            return
        for known, worker in zip(self._origins, workers, strict=False):
            for kind, files in vars(worker.origins()).items():
                getattr(known, kind).update(files)
        isolation.check_imports(*self.sides, self._origins, complete)
        if complete and (changed := isolation.changed_helpers(*self.sides, self._origins[1])):
            self.warnings.append(
                f"both sides use today's {some_of(changed)}, as part of the benchmarks"
            )


def _record(number: int, visits: list[Visit], tallies: tuple[Tally, Tally]) -> None:
    over = any(visit.final for visit in visits)  # one side skipped or failed
    for visit, tally in zip(visits, tallies, strict=True):
        visit.final, visit.pair = over, number if visit.paired else None
        tally.add(visit)


def _list_file(worker: SideWorker, file: str, with_gpus: bool) -> Listing:
    worker.worker.freeze(False)
    try:
        return worker.worker.ask(
            "list", ListRequest([file], with_gpus), Listing, worker.seconds_until_hung
        )
    except WorkerLost as lost:
        return Listing(error=f"importing {file} failed: {lost}")


def _merge(merged: Listing, more: Listing) -> None:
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
