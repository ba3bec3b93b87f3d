"""What pairs of process runs add up to: a result for each side."""

from collections.abc import Collection, Sequence

from benchjson.results import tags
from benchjson.results.identity import StateKey
from benchjson.results.model import Meta, Result, Summary
from benchjson.running.messages import Measured, ProcessRun, Skipped
from benchjson.running.plan import Plan, PlannedState
from benchjson.running.provenance import new_run_id, run_meta
from benchjson.running.result_file import ResultFile, RunResult
from benchjson.running.rounds import Job
from benchjson.sides.side import Side
from benchjson.timers.clock import SLOW_CALL_SECONDS

EXEC_HANG_SECONDS = 3600  # a command may be a whole suite, and not one state
_WARM_WITHIN = 0.1
_SLOW_SET_UP_SECONDS = 0.05


def exec_metas(sides: Sequence[Side]) -> list[Meta]:
    """For `--exec`, where the program's packages and threads are not known."""
    run = new_run_id()
    return [run_meta(run, side.checkout, {}, [], side=side.name) for side in sides]


class RecordedPairs:
    def __init__(self, plan: Plan, ref_states: list[PlannedState], metas: Sequence[Meta]) -> None:
        """Each of the plan's states is set against its own of `ref_states`."""
        self.ref_states = ref_states
        self.runs = [RunResult(plan, meta) for meta in metas]
        self._sides = [result.states for result in self.runs]
        both = zip(ref_states, plan.states, strict=True)
        self._jobs = [Job(*job, key) for job, key in zip(enumerate(both), plan.keys, strict=True)]
        for number, state in enumerate(plan.states):
            for side in self._sides if state.skip_reason else ():
                side[number].add(Skipped(state.skip_reason or ""))

    def jobs(self, open_rows: Collection[StateKey] | None) -> list[Job]:
        wanted = (job for job in self._jobs if open_rows is None or job.key in open_rows)
        return [job for job in wanted if not self._sides[1][job.number].done]

    def add(self, job: Job, runs: Sequence[ProcessRun]) -> None:
        for side, run in zip(self._sides, runs, strict=True):
            side[job.number].add(run)

    def warm_seconds(self, job: Job) -> list[float]:
        """For each side's next pair, what its last one says about the end of the warm-up."""
        last = (side[job.number].measured[-1:] for side in self._sides)
        on_cpu = job.states[1].target.device == "cpu"
        return [_warm_seconds(runs[0]) if runs and on_cpu else 0.0 for runs in last]

    def check_first_round(self) -> None:
        pass

    def results(self, complete: bool) -> tuple[Result[Summary], Result[Summary]]:
        ref, cmp = (
            side.result(complete, map(side.state_with_samples, range(len(side.states))))
            for side in self.runs
        )
        return ref, cmp

    def write(self, paths: Sequence[str], complete: bool) -> None:
        for path, result in zip(paths, self.runs, strict=True):
            ResultFile(path, result, with_samples=True).write(complete)


def _warm_seconds(run: Measured) -> float:
    """0 for quick calls, whose warm-up costs little and also sizes their blocks."""
    usual = float(run.replicate.get("paired", 0.0))
    cost = run.walltime / int(run.readings[tags.CALLS].value) if usual else 0.0  # with `before`
    if cost < SLOW_CALL_SECONDS:
        return 0.0
    # So long a set-up leaves the caches cold for every call.
    return usual + _WARM_WITHIN * (cost if cost >= _SLOW_SET_UP_SECONDS else usual)
