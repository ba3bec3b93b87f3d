"""`--exec` without {out}: the command itself is timed, in turns."""

import contextlib
import random
import time
from collections.abc import Iterator

from benchjson.errors import UsageError, Warnings
from benchjson.results.model import Device
from benchjson.results.privacy import clean_text
from benchjson.running.ab.forks import START_SECONDS
from benchjson.running.ab.recorded import EXEC_HANG_SECONDS, RecordedPairs, exec_metas
from benchjson.running.ab.turns import Pair
from benchjson.running.ab.workers import SideWorker
from benchjson.running.messages import Failed, Measured
from benchjson.running.plan import Plan, PlannedBenchmark, PlannedState
from benchjson.running.process import Worker
from benchjson.running.provenance import cpu_model
from benchjson.running.rounds import Job, MeasureJob
from benchjson.sides.checks import Guard
from benchjson.sides.side import Side
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Command, Target


class CommandPairs(RecordedPairs):
    """Each run is a fresh process, so one worker for each side serves every pair."""

    usual_budget = 9.0

    def __init__(
        self,
        sides: tuple[Side, Side],
        command: str,
        hang_limit: float | None,
        guard: Guard,
        warnings: Warnings,
    ) -> None:
        guard.check_command_line(command)
        limits = Limits(hang_limit=EXEC_HANG_SECONDS if hang_limit is None else hang_limit)
        state = PlannedState(Target("", command, {}, "cpu", 1), 0, {}, [], limits, False, None)
        benchmark = PlannedBenchmark(clean_text(command), 0, [], [state])
        metas = exec_metas(sides)
        super().__init__(Plan([benchmark], [Device(0, cpu_model())], {}), [state], metas)
        self._titles, self._command = [side.title for side in sides], command
        self._guard, self._warnings, self.random = guard, warnings, random.Random()
        self._workers: dict[int, SideWorker] = {}
        self._commands = [Command(command, side.variables(), side.directory) for side in sides]

    @contextlib.contextmanager
    def start(self, number: int, group: list[Job]) -> Iterator[MeasureJob]:
        if not self._workers:
            for side, command in enumerate(self._commands):
                self._workers[side] = SideWorker(Worker(1), [], command)
            for worker in self._workers.values():
                worker.wait_until_ready(START_SECONDS)

        def measure(job: Job) -> bool:
            pair = Pair(job.states, number, self.random, time.monotonic)
            ref, cmp = runs = pair.interleaved(self._workers)
            self._guard.check()
            if isinstance(ref, Failed):
                both = "" if isinstance(cmp, Measured) else " and cmp"
                raise UsageError(f"--exec fails for {self._titles[0]}{both}: {ref.reason}")
            self.add(job, runs)
            return True

        yield measure

    def check_first_round(self) -> None:
        if not self._sides[1][0].failure:
            self._guard.check_command(self._command, self._warnings)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.worker.close()
