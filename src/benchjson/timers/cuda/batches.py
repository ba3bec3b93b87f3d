"""Batch time: calls back to back, on warm caches, at the clock that the GPU can sustain."""

from benchjson.timers.clock import Clocks
from benchjson.timers.cuda.trials import BLOCK_MARGIN, MOST_BLOCKER_RETRIES, Trials

_MOST_LAUNCHES = 128  # the driver's queue must hold a whole batch
_BATCH_SECONDS = 0.02


class Batches:
    def __init__(self, trials: Trials, clocks: Clocks, each: float) -> None:
        """`each` is about what a call takes on the GPU."""
        self._trials, self._now, self._each = trials, clocks.fast, each
        self.calls, self.seconds = 0, 0.0
        self.includes_launches = False

    def measure(self, seconds: float) -> None:
        """In place of any earlier batches."""
        trials, gpu, began = self._trials, self._trials.gpu, self._now()
        size = max(2, min(_MOST_LAUNCHES, round(min(_BATCH_SECONDS, seconds) / self._each)))
        # Calls that outlast their launch keep the queue full by themselves.
        launch_bound = trials.launch > self._each / 2
        blocked, retries, self.calls, self.seconds = trials.blockable, 0, 0, 0.0
        if launch_bound:
            size = max(2, min(size, round(seconds / trials.launch)))
        trials.call()
        while not self.calls or (self._now() - began) / 1e9 < seconds:
            gpu.synchronize()
            queued = size if launch_bound else 2
            if blocked:
                gpu.block(queued * trials.launch * trials.block_scale + BLOCK_MARGIN)
            gpu.record(trials.start)
            for _ in range(size):
                trials.call()
            gpu.record(trials.stop)
            started_early = trials.start.query()
            trials.stop.synchronize()
            if blocked and launch_bound and started_early:
                retries += 1
                size, trials.block_scale = max(2, size // 4), trials.block_scale * 2
                blocked = retries < MOST_BLOCKER_RETRIES
                continue
            self.includes_launches |= launch_bound and not blocked
            retries = 0
            self.calls += size
            self.seconds += trials.elapsed()
