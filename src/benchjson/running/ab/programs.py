"""`--exec`: whole runs of any program that writes a result, alternated and paired."""

import contextlib
import os
import random
import shlex
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from benchjson.errors import InputError, UsageError
from benchjson.results.identity import StateKey
from benchjson.results.joining import JoinedRuns, PackedRun, pack_run
from benchjson.results.model import Result, Summary
from benchjson.results.reader import read_result
from benchjson.results.writer import write_result
from benchjson.running.provenance import new_run_id, run_meta
from benchjson.running.rounds import Job, MeasureJob
from benchjson.sides.side import PLACEHOLDER, Side, failure_of


class ProgramPairs:
    usual_budget = 120.0  # nothing is known of a program's suite before it has run

    def __init__(self, sides: tuple[Side, Side], command: str, scratch: str) -> None:
        self._sides, self._command, self.random = sides, command, random.Random()
        self._directory = os.path.join(scratch, "runs")
        run = new_run_id()
        self._metas = [run_meta(run, side.checkout, {}, [], side=side.name) for side in sides]
        self._pairs: list[dict[int, PackedRun]] = []

    def jobs(self, open_rows: Collection[StateKey] | None) -> list[Job]:
        """A whole run cannot leave a row out."""
        return [Job(0, ())] if open_rows is None or open_rows else []

    @contextlib.contextmanager
    def start(self, number: int, group: list[Job]) -> Iterator[MeasureJob]:
        def measure(job: Job) -> bool:
            pair = {}
            for side in self.random.sample(range(2), 2):
                result, info = self._run(self._sides[side]), self._metas[side].benchjson
                run = pack_run(
                    f"the output of {self._sides[side].name}", result, with_samples=False
                )
                pair[side] = replace(run, info=info, pair=number)
            self._pairs.append(pair)  # both or neither, even on Ctrl-C
            return True

        yield measure

    def check_first_round(self) -> None:
        pass

    def results(self, complete: bool) -> tuple[Result[Summary], Result[Summary]]:
        found = []
        for side, meta in enumerate(self._metas):
            assert meta.benchjson
            meta.benchjson.complete = complete
            found.append(JoinedRuns(pair[side] for pair in self._pairs).result(meta))
        return found[0], found[1]

    def write(self, paths: Sequence[str], complete: bool) -> None:
        for path, result in zip(paths, self.results(complete), strict=True):
            write_result(path, result)

    def _run(self, side: Side) -> Result[Summary]:
        shutil.rmtree(self._directory, ignore_errors=True)
        os.makedirs(self._directory)
        path = os.path.join(self._directory, "out.json")
        quoted = subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(path)
        done = side.shell(self._command.replace(PLACEHOLDER, quoted), "--exec")
        # Status 1 with a whole result is how a runner says that some states failed.
        if done.returncode not in (0, 1) or not os.path.exists(path):
            raise UsageError(
                f"--exec gave no result for {side.name} ({side.label}): {failure_of(done)}"
            )
        result = read_result(path, Summary)
        if result.unfinished:
            raise InputError(
                f"--exec left an unfinished result for {side.name}: {failure_of(done)}"
            )
        return result
