"""The two things that bench-ab can interleave, behind one face for the loop of looks."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from benchjson.analysis.comparison import Comparison, Row
from benchjson.api.compare import compare
from benchjson.errors import NothingToCompareError
from benchjson.measure.ab.contest import Contest
from benchjson.measure.ab.programs import ProgramContest
from benchjson.measure.messages import Visit
from benchjson.measure.plan import Plan, PlannedState
from benchjson.measure.result_file import ResultFile
from benchjson.measure.tally import Tally
from benchjson.results.model import Meta
from benchjson.results.writer import write_result

FILE_NAMES = ("ref.json", "cmp.json")


class Umpire(NamedTuple):
    """How the sides are written and judged."""

    metas: list[Meta]
    scratch: str
    judging: dict[str, Any]
    exhaust: bool  # settled rows go on too


class AbRounds(ABC):
    """Every verdict comes from writing both sides and comparing the files, as a user could."""

    def __init__(self, umpire: Umpire) -> None:
        self.metas, self._scratch, self._judging, self._exhaust = umpire
        self.on_progress: Callable[[int, int | None], None] = lambda pairs, open_rows: None
        self._open_rows: int | None = None

    @abstractmethod
    def play_round(self, number: int, go_on: Callable[[], bool]) -> None: ...

    @abstractmethod
    def write(self, directory: str, complete: bool, with_samples: bool) -> None: ...

    def judge(self, directory: str, **hiding: Any) -> Comparison:
        ref, cmp = (os.path.join(directory, name) for name in FILE_NAMES)
        return compare(ref, cmp, **self._judging, **hiding)

    def look(self) -> int:
        self.write(self._scratch, complete=True, with_samples=False)
        # More pairs cannot help a row that is not judged by pairs.
        rows = [
            r
            for r in self.judge(self._scratch).rows
            if r.pairs and (self._exhaust or r.verdict == "UNSURE")
        ]
        self._keep_open(rows)
        self._open_rows = len(rows)
        return len(rows)

    def _keep_open(self, rows: list[Row]) -> None:  # noqa: B027 (optional)
        """Whole runs of a program cannot leave a row out."""


class BenchmarkRounds(AbRounds):
    def __init__(
        self, umpire: Umpire, contest: Contest, plan: Plan, ref_states: list[PlannedState]
    ) -> None:
        super().__init__(umpire)
        self._contest, self._plan = contest, plan
        self._states = list(zip(ref_states, plan.states, strict=True))
        self._tallies = [(Tally(), Tally()) for _ in ref_states]
        self._open = list(range(len(ref_states)))
        self._keys = [
            (b.name, s.device_id, frozenset(s.axes.items()))
            for b in plan.benchmarks
            for s in b.states
        ]
        for state, tallies in zip(plan.states, self._tallies, strict=True):
            for tally in tallies if state.skip_reason else ():
                tally.add(Visit(skip_reason=state.skip_reason))

    def play_round(self, number: int, go_on: Callable[[], bool]) -> None:
        def report_and_go_on() -> bool:
            self.on_progress(number, self._open_rows)
            return go_on()

        duels = [
            (self._states[n], self._tallies[n]) for n in self._open if not self._tallies[n][1].done
        ]
        self._contest.play_round(number, duels, report_and_go_on)
        if number == 0:
            self._check_ref_can_run()

    def write(self, directory: str, complete: bool, with_samples: bool) -> None:
        for side, name in enumerate(FILE_NAMES):
            tallies = [pair[side] for pair in self._tallies]
            ResultFile(
                os.path.join(directory, name), self._plan, self.metas[side], tallies, with_samples
            ).write(complete)

    def _keep_open(self, rows: list[Row]) -> None:
        keys = {(row.benchmark, row.device_id, frozenset(row.axes.items())) for row in rows}
        self._open = [number for number in self._open if self._keys[number] in keys]

    def _check_ref_can_run(self) -> None:
        """A gate that compared nothing must not pass."""
        failures = [ref.failure for ref, _ in self._tallies if ref.failure]
        judged = any(cmp.failure or (ref.samples and cmp.samples) for ref, cmp in self._tallies)
        if failures and not judged:
            raise NothingToCompareError(
                f"ref ({self._contest.sides[0].label}) can run none of the states: {failures[0]}; "
                "if it needs compiling, pass --build"
            )


class ProgramRounds(AbRounds):
    def __init__(self, umpire: Umpire, contest: ProgramContest) -> None:
        super().__init__(umpire)
        self._contest = contest

    def play_round(self, number: int, go_on: Callable[[], bool]) -> None:
        self.on_progress(number, self._open_rows)
        self._contest.play_round(number)
        if number == 0:  # a wrong filter or device should not wait for the first look
            self.write(self._scratch, complete=True, with_samples=False)
            self.judge(self._scratch)

    def write(self, directory: str, complete: bool, with_samples: bool) -> None:
        for pool, meta, name in zip(self._contest.pools, self.metas, FILE_NAMES, strict=True):
            assert meta.benchjson
            meta.benchjson.complete = complete
            write_result(os.path.join(directory, name), pool.result(meta))
