"""`--jobs`: several GPUs at once, each with one worker at a time."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait

from benchjson.measure.messages import Visit
from benchjson.measure.plan import PlannedState
from benchjson.measure.process import Worker
from benchjson.measure.schedule import Effort, Record, measure_states


def measure_on_this_machine(
    states: Sequence[PlannedState], record: Record, effort: Effort, jobs: int, spare: Worker
) -> None:
    """CPU states wait for the GPUs to finish, since a GPU's worker keeps a core busy."""
    lanes: dict[str, list[int]] = {}
    for number, state in enumerate(states):
        if state.target.device.startswith("cuda:"):
            lanes.setdefault(state.target.device, []).append(number)
    if min(jobs, len(lanes)) < 2:
        return measure_states(states, range(len(states)), record, effort, spare)

    spare.close()
    shared = _SharedRecord(record)
    with ThreadPoolExecutor(jobs) as threads:
        try:
            running = [
                threads.submit(measure_states, states, own, shared, effort)
                for own in lanes.values()
            ]
            for lane in wait(running, return_when=FIRST_EXCEPTION).done:
                lane.result()
        finally:
            shared.stopped = True
            threads.shutdown(cancel_futures=True)
    measure_states(states, range(len(states)), record, effort)


class _SharedRecord:
    def __init__(self, record: Record) -> None:
        self.tallies = record.tallies
        self.stopped = False
        self._record, self._lock = record, threading.Lock()

    def add(self, number: int, visit: Visit) -> None:
        with self._lock:
            self._record.add(number, visit)
        self.while_waiting()

    def while_waiting(self) -> None:
        if self.stopped:
            raise CancelledError
        with self._lock:
            self._record.while_waiting()
