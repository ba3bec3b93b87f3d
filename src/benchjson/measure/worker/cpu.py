"""CPU timing, in blocks of calls that are long enough for the clock."""

from itertools import repeat

from benchjson.measure.describe.state import Work
from benchjson.measure.messages import Visit
from benchjson.measure.worker import probes
from benchjson.measure.worker.blocks import BlockSize
from benchjson.measure.worker.clock import Clocks
from benchjson.measure.worker.gpu_guard import refuse_gpu_work
from benchjson.measure.worker.sampler import ManualTimer, Sampler, check_work_was_done
from benchjson.stats.summary import FLOOR_PERCENTILE, percentile

_PROBES_PER_BLOCK = 2  # the first may find the caches cold


class CpuSampler(Sampler):
    def __init__(self, work: Work, clocks: Clocks, visit: Visit) -> None:
        super().__init__(work, clocks, visit)
        self._timer = ManualTimer(self._start_timer, self._stop_timer)
        self._started = self._timed = 0
        self._tracks_memory = False
        self._core_times: list[float] = []
        self._size = BlockSize()

    def first_call(self) -> None:
        if self.work.before:
            self.work.before()
        check_work_was_done(self._call_once())
        refuse_gpu_work(self._call_once, self.work)

    def warm_up_sample(self) -> float:
        start = self.clocks.fast()
        seconds = self._block()
        self.calls = self._size.adjust((self.clocks.fast() - start) / 1e9)  # with untimed parts
        return seconds

    def profile_sample(self) -> float:
        seconds = self._block()
        refuse_gpu_work(self._call_once, self.work)
        return seconds

    def sample(self) -> float:
        seconds = self._block()
        self._core_times += (probes.time_core(self.clocks.fast) for _ in range(_PROBES_PER_BLOCK))
        return seconds

    def begin(self) -> None:
        self._tracks_memory = probes.forget_touched_memory()

    def finish(self, seconds: float, timeout: float) -> None:
        self.visit.working_set = probes.touched_bytes() if self._tracks_memory else None
        self.visit.core_probe = percentile(sorted(self._core_times), FLOOR_PERCENTILE) or None
        self.visit.memory_probe = probes.time_memory(self.clocks.fast) or None

    def _block(self) -> float:
        call, before, now = self.work.call, self.work.before, self.clocks.fast
        if not (before or self.work.timer):
            calls = repeat(None, self.calls)
            start = now()
            for _ in calls:
                call()
            return (now() - start) / 1e9 / self.calls
        self._timed = 0
        for _ in range(self.calls):
            if before:
                before()
            if self.work.timer:
                self._timer.run(call)
            else:
                start = now()
                call()
                self._timed += now() - start
        return self._timed / 1e9 / self.calls

    def _call_once(self) -> object:
        return self._timer.run(self.work.call) if self.work.timer else self.work.call()

    def _start_timer(self) -> None:
        self._started = self.clocks.fast()

    def _stop_timer(self) -> None:
        self._timed += self.clocks.fast() - self._started
