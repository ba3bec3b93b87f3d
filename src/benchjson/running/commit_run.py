"""Today's benchmarks on one past commit, which is prepared as bench-ab's ref side is."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from benchjson import __version__
from benchjson.errors import UsageError, Warnings
from benchjson.results.writer import remove_if_present, writing
from benchjson.running.ab.workers import WorkerPairs
from benchjson.running.choices import Choices
from benchjson.running.journal import Header, Journal, Recorder
from benchjson.running.local import Replication, join_inventories, measure_states
from benchjson.running.messages import Failed, Inventory, Skipped
from benchjson.running.output import reserved
from benchjson.running.plan import Plan
from benchjson.running.process import Worker
from benchjson.running.progress import announcer
from benchjson.running.provenance import code_fingerprint, new_run_id, paths_in_tree, run_meta
from benchjson.running.result_file import remove_samples
from benchjson.running.run import RunOptions, states_fingerprint
from benchjson.sides.checks import Guard
from benchjson.sides.git import Commit, commit_depth
from benchjson.sides.preparing import Preparation, SideChoice, prepare_sides
from benchjson.sides.scratch import scratch_directory


class Backfill(Struct):
    """What is the same for every commit."""

    files: list[str]
    choices: Choices
    options: RunOptions
    build: str | bool
    trust_sides: bool
    warnings: Warnings


class CommitRun:
    def __init__(
        self,
        wanted: Backfill,
        plan: Plan,
        replication: Replication,
        workers: WorkerPairs,
        guard: Guard,
        path: str,
    ) -> None:
        self._workers, self._guard, self._replication = workers, guard, replication
        self._side, self.path = workers.sides[0], path
        self.scratch = os.path.dirname(self._side.home)
        self._plan = plan = copy.deepcopy(plan)  # measuring may change a state's limits
        ended = self._find_what_cannot_run(wanted.choices.may_use_gpus)
        workers.inspect([s for number, s in enumerate(plan.states) if number not in ended])
        workers.check_benchmarks(Warnings())  # its notices are about a comparison with today
        header = self._header(wanted)
        earlier = None if wanted.options.force else Journal(path).header()
        earlier = earlier if earlier and _identity(earlier) == _identity(header) else None
        self._recorder = Recorder(path, plan, earlier or header, wanted.options.samples)
        self.states = self._recorder.states
        with writing(path, "choose another -o"):
            (self._recorder.resume if earlier else self._recorder.begin)()
            for number, run in ended.items():
                if not self.states[number].done:
                    self._recorder.add(number, run)

    def _find_what_cannot_run(self, with_gpus: bool) -> dict[int, Skipped | Failed]:
        """By the state's number. A benchmark that is newer than the commit is no failure."""
        shared, (own, todays) = self._workers.shared, self._workers.list_states(with_gpus)
        failures = {file: found for file, found in own.items() if isinstance(found, Failed)}
        earlier = {file for file, why in failures.items() if shared.use_earlier(file, why.reason)}
        if earlier:
            own, _ = self._workers.list_states(with_gpus)
        found, today = (
            join_inventories(one for one in listing.values() if isinstance(one, Inventory))
            for listing in (own, todays)
        )
        self._plan.versions = found.versions
        lines = {(b.file, b.name): b.line for b in today.benchmarks}
        known = {(b.file, b.name) for b in found.benchmarks}
        ended: dict[int, Skipped | Failed] = {}
        for number, state in enumerate(self._plan.states):
            key = file, _ = state.target.file, state.target.benchmark
            if state.skip_reason:
                ended[number] = Skipped(state.skip_reason)
            elif file in failures and (
                key not in known or shared.is_new_or_changed(file, lines.get(key, 0))
            ):
                ended[number] = Failed(failures[file].reason)
            elif key not in known:
                ended[number] = Skipped("this commit has no such benchmark")
        if len(ended) == len(self._plan.states) and failures:
            reason = next(iter(failures.values())).reason
            raise UsageError(f"today's benchmarks cannot be imported: {reason}")
        return ended

    def _header(self, wanted: Backfill) -> Header:
        side, plan, options = self._side, self._plan, wanted.options
        threads, processes = [s.target.threads for s in plan.states], self._replication.processes
        meta = run_meta(
            new_run_id(), side.checkout, plan.versions, threads, processes, argv=options.argv
        )
        assert meta.benchjson and side.checkout.commit
        meta.benchjson = replace(
            meta.benchjson,
            depth=commit_depth(side.original, side.checkout.commit),
            paths=paths_in_tree(options.paths, side.original),
        )
        shared = (os.path.join(side.tree, path) for path in sorted(self._workers.shared.paths))
        helpers = [path for path in shared if path.endswith(".py") and os.path.isfile(path)]
        code = code_fingerprint([*wanted.files, *helpers], side.checkout)
        # As if replacing, so that no history reads the result until it is whole.
        return Header(meta, code, states_fingerprint(plan), replacing=True)

    @property
    def done(self) -> bool:
        return all(state.done for state in self.states)

    @property
    def failures(self) -> list[str]:
        return [state.failure for state in self.states if state.failure]

    def measure_round(self, on_progress: Callable[[int], None]) -> None:
        """One more process for each state that needs one."""
        side, self._recorder.on_progress = self._side, on_progress
        self._recorder.before_adding = self._guard.check
        new_worker = partial(Worker, env=side.variables(), directory=side.directory)
        states = dict(enumerate(self._plan.states))
        measure_states(states, self._recorder, self._replication, new_worker, rounds=1)

    def finish(self) -> None:
        if self.failures and not any(state.has_samples for state in self.states):
            raise UsageError(f"no state could be measured: {self.failures[0]}")
        self._recorder.finish()

    def discard(self) -> None:
        remove_if_present(self._recorder.working)
        remove_if_present(Journal(self.path).path)
        remove_samples(self.path, self._recorder.info.run)


@contextlib.contextmanager
def open_commit(
    commit: Commit, path: str, wanted: Backfill, plan: Plan, replication: Replication
) -> Iterator[CommitRun]:
    with reserved([path], force=True), scratch_directory() as scratch:
        announce = announcer(wanted.options.progress)
        how = Preparation(scratch, wanted.files, wanted.build, wanted.warnings, announce)
        # The guard knows a commit's own code by how it differs from the working tree's.
        ref, cmp = SideChoice("ref", commit.hash[:12], None, {}), SideChoice("cmp", None, None, {})
        sides, shared = prepare_sides(ref, cmp, how)
        guard = Guard(*sides, wanted.trust_sides)
        with contextlib.closing(WorkerPairs(sides, wanted.files, shared, guard)) as workers:
            run = CommitRun(wanted, plan, replication, workers, guard, path)
        yield run


def _identity(header: Header) -> object:
    """Measurements are kept only if all of this is as it was."""
    info = header.meta.benchjson
    assert info
    return header.code, header.states, info.version == __version__, info.versions, info.processes
