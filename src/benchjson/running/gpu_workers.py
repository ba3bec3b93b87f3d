"""bench-run's workers on a GPU, where the import takes seconds and a state only milliseconds.

What varies between processes there is where the buffers lie, and each set-up varies that anew.
So workers are forked after the import, and one serves several rounds.
"""

import dataclasses
from collections.abc import Callable, Sequence

from benchjson.results import tags
from benchjson.running.messages import Failed, Measured, Preload, Preloaded, ProcessRun
from benchjson.running.plan import PlannedState
from benchjson.running.process import Worker
from benchjson.running.rounds import Job, files_of, workers_needed
from benchjson.suites.protocol import Reading

# Not all of them: an autotuner keeps its choice for the life of a process.
ROUNDS_PER_WORKER = 3


class GpuWorkers:
    """At most one has a context at a time, so that it has the GPU's memory to itself."""

    def __init__(
        self,
        new_worker: Callable[[PlannedState], Worker],
        may_reuse: bool,
        while_waiting: Callable[[], None],
    ) -> None:
        self._new_worker, self._may_reuse, self._while_waiting = (
            new_worker,
            may_reuse,
            while_waiting,
        )
        self._parents: dict[object, Worker] = {}  # by what they have imported
        self._worker: Worker | None = None
        self._serves: object = None
        self._rounds_left = 0

    def take(self, group: list[Job]) -> Worker:
        """The worker for one round of a group."""
        if not (self._worker and self._rounds_left and self._serves == workers_needed(group[0])):
            self.drop()
            self._serves, self._worker = workers_needed(group[0]), self._start(group)
        self._rounds_left -= 1
        return self._worker

    def drop(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def close(self) -> None:
        self.drop()
        for parent in self._parents.values():
            parent.close()

    def _start(self, group: list[Job]) -> Worker:
        state, files = group[0].states[0], files_of(group)
        self._rounds_left = ROUNDS_PER_WORKER if self._may_reuse and not state.isolate else 1
        if state.limits.profile:  # a profiler should see one plain process
            return self._new_worker(state)
        key = state.target.threads, state.import_group, state.isolate and state.target.file
        if key not in self._parents:
            self._parents[key] = self._new_worker(state)
        request, seconds = Preload(files, ["torch"]), state.limits.seconds_until_hung
        found = self._parents[key].ask(request, seconds, self._while_waiting)
        if not isinstance(found, Preloaded):  # the state's own try will say why
            self._parents.pop(key).close()
            return self._new_worker(state)
        if found.uses_gpu:
            self._rounds_left = 1
        return self._parents[key].fork() or self._parents.pop(key)


def stop_tracing_after(runs: Sequence[ProcessRun], job: Job) -> bool:
    """Whether a state deserves another try: the profiler may be what ended its process."""
    state = job.states[-1]
    was_traced = state.target.device != "cpu" and state.limits.trace and not state.limits.profile
    if not (was_traced and any(isinstance(run, Failed) and run.lost for run in runs)):
        return False
    for state in job.states:
        state.limits = dataclasses.replace(state.limits, trace=False)
    return True


def note_lost_trace(run: ProcessRun, earlier: Sequence[ProcessRun]) -> None:
    reason = next(one.reason for one in earlier if isinstance(one, Failed) and one.lost)
    if isinstance(run, Measured):
        notes = run.readings.setdefault(tags.NOTES, Reading("", "Notes", hidden=True))
        notes.value = f"with the trace, {reason.partition(';')[0]}; {notes.value}"
