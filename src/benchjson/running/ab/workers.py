"""The two sides' workers, and the checks that each runs its own code."""

import contextlib
import math
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from benchjson.errors import Warnings
from benchjson.results.identity import grouped
from benchjson.running.ab.forks import START_SECONDS, Forks
from benchjson.running.messages import (
    Failed,
    HandOver,
    Inspect,
    Inspected,
    Inventory,
    ListModules,
    ListStates,
    Modules,
    Prepare,
    ProcessRun,
    Turn,
)
from benchjson.running.plan import PlannedState
from benchjson.running.process import Worker
from benchjson.sides.activation import AUDIT_VARIABLE
from benchjson.sides.checks import Guard
from benchjson.sides.sharing import SharedFiles
from benchjson.sides.side import Side
from benchjson.suites.files import import_groups
from benchjson.suites.protocol import Command

# Only Linux is sure to end a stopped worker whose parent dies. Elsewhere, thread pools are asked
# to sleep as soon as they are idle.
_CAN_STOP = sys.platform == "linux"
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "4"}

Listing = dict[str, Inventory | Failed]  # by file


def patience(seconds: float) -> float:
    """How long to wait for a step that took the other side `seconds`, before suspecting a lock."""
    return 3 + 5 * seconds


def fresh_worker(side: Side, threads: int, env: dict[str, str]) -> Worker:
    env = ({} if _CAN_STOP else _NO_SPINNING) | env | side.variables()
    return Worker(threads, side.python, env, side.directory)


class SideWorker:
    """One side's worker. It is frozen whenever it is not answering."""

    def __init__(self, worker: Worker, files: list[str], command: Command | None = None) -> None:
        self.worker = worker
        self.worker.send(Prepare(files, command or Command()))
        self.lost: Failed | None = None  # why it never became ready
        self.died = False

    def wait_until_ready(
        self, seconds: float, while_waiting: Callable[[], None] = lambda: None
    ) -> None:
        if not self.lost and isinstance(
            answer := self.worker.receive(seconds, while_waiting), Failed
        ):
            self.lost = answer
        self._freeze(True)

    def list_states(
        self, files: list[str], with_gpus: bool, while_waiting: Callable[[], None] = lambda: None
    ) -> Listing:
        self.wait_until_ready(START_SECONDS, while_waiting)
        return {file: self.ask(ListStates([file], with_gpus), START_SECONDS) for file in files}

    def ask(self, request: object, seconds: float) -> Any:
        if self.lost:
            return Failed(self.lost.reason, spoiled=True)
        self.send(request)
        return self.receive(seconds)

    def send(self, request: object) -> None:
        self._freeze(False)
        self.worker.send(request)

    def receive(self, seconds: float) -> Any:
        answer = self.worker.receive(seconds)
        self._freeze(True)
        if isinstance(answer, Failed) and answer.lost:
            self.died = True
        return answer

    def _freeze(self, frozen: bool) -> None:
        if _CAN_STOP:
            self.worker.freeze(frozen)


def hand_over(
    workers: Mapping[int, SideWorker], core: int, seconds: float, seed: int, hang_limit: float
) -> dict[int, Turn | ProcessRun]:
    """Lets both sides take turns by themselves for `seconds`. Gives their answers."""
    inboxes = os.pipe(), os.pipe()
    try:
        for side, worker in workers.items():
            pipes = [inboxes[side][0], inboxes[1 - side][1]]
            worker.send(HandOver(side, core, seconds, seed, os.getpid(), pipes))
        return {side: worker.receive(hang_limit) for side, worker in workers.items()}
    finally:
        for end in (*inboxes[0], *inboxes[1]):
            os.close(end)


class WorkerPairs:
    def __init__(
        self, sides: tuple[Side, Side], files: list[str], shared: SharedFiles, guard: Guard
    ) -> None:
        self.sides, self.shared, self.random = sides, shared, random.Random()
        self.start_seconds = 0.0  # what a fresh pair costs before it measures
        self._guard, self._files, self._groups = guard, files, import_groups(files)
        self._spare: SideWorker | None = None  # ref's, from listing
        self.imports_use_gpu = False
        self.forks = Forks(sides, self.hash_seed)

    def list_states(self, with_gpus: bool) -> tuple[Listing, Listing]:
        found: tuple[Listing, Listing] = {}, {}
        for files in self._groups:
            self._close_spare()
            began, listings = time.monotonic(), self._list_at_once(files, with_gpus)
            self.start_seconds += time.monotonic() - began
            if any(isinstance(one, Failed) for listing in listings for one in listing.values()):
                self._close_spare()  # a file may take a lock as it is imported: try each alone
                for side, listing in enumerate(listings):
                    with (worker := self._inspector(side, [])).worker:
                        listing |= worker.list_states(files, with_gpus)
            for own, listing in zip(found, listings, strict=True):
                own |= listing
                self.imports_use_gpu |= any(getattr(one, "uses_gpu", False) for one in own.values())
        self._guard.check()
        if len(self._groups) > 1:
            self._close_spare()
        ref, cmp = ({file: own[file] for file in self._files} for own in found)
        return ref, cmp

    def _list_at_once(self, files: list[str], with_gpus: bool) -> tuple[Listing, Listing]:
        began, limit = time.monotonic(), math.inf
        ref = self._spare = self._inspector(0, files)

        def end_ref_if_it_blocks() -> None:
            nonlocal limit
            elapsed = time.monotonic() - began
            limit = min(limit, patience(elapsed)) if ref.worker.has_answered else limit
            if elapsed > limit:
                ref.lost = Failed("it kept the other side waiting")
                self._close_spare()

        with (cmp := self._inspector(1, files)).worker:
            theirs = cmp.list_states(files, with_gpus, end_ref_if_it_blocks)
            self._learn_modules(1, cmp)
        ours = ref.list_states(files, with_gpus)
        self._learn_modules(0, ref)
        return ours, theirs

    def _learn_modules(self, side: int, worker: SideWorker) -> None:
        found = self.forks.enabled and not worker.died and worker.ask(ListModules(), START_SECONDS)
        if isinstance(found, Modules):
            self.forks.learn(side, found)

    def inspect(self, states: Sequence[PlannedState]) -> set[int]:
        """Calls each state once on ref, and sees what it uses. Gives those that fail or skip."""
        reached, ended, trace = Inspected(), set(), self.shared.has_changed_code
        numbered = [] if self.sides[0].is_in_place else list(enumerate(states))
        for group in grouped(numbered, lambda item: item[1].import_group):
            for number, state in (item for item in group if not item[1].skip_reason):
                request = Inspect(state.target, state.limits, trace)
                if not self._spare:
                    self._spare = self._inspector(0, [])
                    self._spare.wait_until_ready(START_SECONDS)
                answer = self._spare.ask(request, state.limits.seconds_until_hung)
                if isinstance(answer, Inspected):
                    for kind, files in vars(answer).items():
                        for file, lines in files.items():
                            getattr(reached, kind).setdefault(file, []).extend(lines)
                else:
                    ended.add(number)
                if isinstance(answer, Failed) and answer.spoiled:
                    self._close_spare()
            self._close_spare()
        self._close_spare()
        self._guard.check()
        self.shared.split_timed_code(reached.timed, reached.callers)
        return ended

    def _inspector(self, side: int, files: list[str]) -> SideWorker:
        audit = {} if side or self.sides[0].is_in_place else {AUDIT_VARIABLE: "1"}
        return SideWorker(fresh_worker(self.sides[side], 1, audit), files)

    def close(self) -> None:
        self._close_spare()
        self.forks.close()

    def _close_spare(self) -> None:
        if self._spare:
            self._spare.worker.close()
            self._spare = None

    def hash_seed(self) -> str:
        """Both sides of a pair get the same, so that its effect cancels."""
        return os.environ.get("PYTHONHASHSEED", str(self.random.randrange(1, 2**32)))

    @contextlib.contextmanager
    def start(
        self, threads: dict[int, int], files: list[str], hash_seed: str, wary: bool = False
    ) -> Iterator[dict[int, SideWorker]]:
        """Workers for the sides in `threads`. If `wary`, one may wait for the other's lock."""
        workers: dict[int, SideWorker] = {}
        try:
            is_pair = len(threads) == 2 and threads[0] == threads[1]
            forked = self.forks.pair(threads[0]) if is_pair else None
            for side, count in threads.items():
                env = {"PYTHONHASHSEED": hash_seed}
                started = forked[side] if forked else fresh_worker(self.sides[side], count, env)
                workers[side] = SideWorker(started, files)
            for worker in workers.values():  # importing is not measured, so they do it at once
                worker.wait_until_ready(patience(self.start_seconds) if wary else START_SECONDS)
            yield workers
            for side, worker in workers.items() if wary else ():  # with what set-ups import
                self._learn_modules(side, worker)
        finally:
            for worker in workers.values():
                worker.worker.dismiss()
            for worker in workers.values():
                worker.worker.close()
        self._guard.check()

    def check_benchmarks(self, warnings: Warnings) -> None:
        self._guard.check_benchmarks(self.shared.paths, warnings)
        self.shared.explain(warnings)
