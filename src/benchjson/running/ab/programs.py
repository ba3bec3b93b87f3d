"""`--exec`: whole runs of any program that writes a result, alternated and paired."""

import contextlib
import json
import os
import random
import shlex
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from benchjson.errors import InputError, UsageError, Warnings
from benchjson.results import tags
from benchjson.results.identity import KeyCounter, StateKey
from benchjson.results.joining import JoinedRuns, PackedRun, pack_run
from benchjson.results.model import Result, Summary
from benchjson.results.privacy import clean_result
from benchjson.results.reader import read_result
from benchjson.results.view import StateView, benchmark_views
from benchjson.results.writer import write_result
from benchjson.running.ab.recorded import EXEC_HANG_SECONDS, exec_metas
from benchjson.running.rounds import Job, MeasureJob
from benchjson.sides.checks import Guard
from benchjson.sides.processes import Outcome
from benchjson.sides.side import PLACEHOLDER, Side


class ProgramPairs:
    usual_budget = 120.0  # nothing is known of a program's suite before it has run

    def __init__(
        self,
        sides: tuple[Side, Side],
        command: str,
        hang_limit: float | None,
        guard: Guard,
        warnings: Warnings,
    ) -> None:
        guard.check_command_line(command)
        self._sides, self._command, self.random = sides, command, random.Random()
        self._guard, self._warnings = guard, warnings
        self._hang_limit = EXEC_HANG_SECONDS if hang_limit is None else hang_limit
        self._directory = os.path.join(os.path.dirname(sides[0].home), "runs")
        self._metas = exec_metas(sides)
        self._pairs: list[dict[int, PackedRun]] = []

    def jobs(self, open_rows: Collection[StateKey] | None) -> list[Job]:
        """A whole run cannot leave a row out."""
        return [Job(0, ())] if open_rows is None or open_rows else []

    @contextlib.contextmanager
    def start(self, number: int, group: list[Job]) -> Iterator[MeasureJob]:
        def measure(job: Job) -> bool:
            ran = {side: self._run(self._sides[side]) for side in self.random.sample(range(2), 2)}
            self._account_for_failures(*ran[0], *ran[1])
            pair = {}
            for side, (result, _) in ran.items():
                name, info = f"the output of {self._sides[side].name}", self._metas[side].benchjson
                pair[side] = replace(
                    pack_run(name, result, with_samples=False), info=info, pair=number
                )
            self._pairs.append(pair)  # both or neither, even on Ctrl-C
            return True

        yield measure

    def check_first_round(self) -> None:
        self._guard.check_command(self._command, self._warnings)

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

    def _run(self, side: Side) -> tuple[Result[Summary], Outcome]:
        shutil.rmtree(self._directory, ignore_errors=True)
        os.makedirs(self._directory)
        path = os.path.join(self._directory, "out.json")
        quoted = subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(path)
        done = side.shell(self._command.replace(PLACEHOLDER, quoted), "--exec", self._hang_limit)
        self._guard.check()
        if done.status is None:
            raise UsageError(
                f"--exec did not end in {self._hang_limit:g} s for {side.title}, so it was killed; "
                "see --hang-limit"
            )
        # Status 1 with a whole result is how a runner says that some states failed.
        if done.status not in (0, 1) or not (os.path.isfile(path) and os.path.getsize(path)):
            raise UsageError(f"--exec gave no result for {side.title}: {done}")
        # A benchmark that is named by a path must have one name on both sides.
        own, original = (json.dumps(tree)[1:-1].encode() for tree in (side.tree, side.original))
        Path(path).write_bytes(Path(path).read_bytes().replace(own, original))
        result = read_result(path, Summary)
        if result.unfinished:
            raise InputError(f"--exec left an unfinished result for {side.name}: {done}")
        clean_result(result)
        return result, done

    def _account_for_failures(
        self, ref: Result[Summary], ref_done: Outcome, cmp: Result[Summary], cmp_done: Outcome
    ) -> None:
        """Some programs leave out a state that fails. It must not pass as REMOVED or ADDED."""
        before, after = _states(ref), _states(cmp)
        for key in [key for key in before if key not in after] if cmp_done.status else ():
            benchmark, state = before[key].benchmark, before[key].state
            reason = tags.failure("the program left it out, and exited with status 1")
            after[key] = StateView(
                "", benchmark, replace(state, summaries=None, is_skipped=True, skip_reason=reason)
            )
            cmp.benchmarks = [
                *(cmp.benchmarks or ()),
                replace(benchmark, states=[after[key].state], index=None),
            ]
        failures = [
            {
                k: v.state.skip_reason or ""
                for k, v in own.items()
                if tags.is_failure(v.state.skip_reason)
            }
            for own in (before, after)
        ]
        # Each side runs its own benchmarks, so none is too new for ref.
        for key in failures[0].keys() - failures[1].keys():
            raise UsageError(
                f"{self._sides[0].title} fails on {key.benchmark}: {failures[0][key]}; mend ref, "
                "or leave that benchmark out of the command"
            )
        for side, done, own in zip(self._sides, (ref_done, cmp_done), failures, strict=True):
            if done.status and not own:
                raise UsageError(
                    f"--exec failed for {side.title}, and its result does not say where: {done}"
                )


def _states(result: Result[Summary]) -> dict[StateKey, StateView]:
    key_of = KeyCounter()
    return {
        key_of(benchmark.name, view.axes(), view.device_id): view
        for _, benchmark, views in benchmark_views("", result)
        for view in views
    }
