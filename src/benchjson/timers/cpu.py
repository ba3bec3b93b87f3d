"""CPU timing, in blocks of calls that are long enough for the clock.

Probes are fixed work, timed beside a state. A shared machine can be faster or slower for a whole
run, which they show and no sample does.
"""

import re
import zlib
from collections.abc import Callable
from functools import cache
from itertools import repeat

from benchjson.results import tags
from benchjson.stats.summary import FLOOR_PERCENTILE, percentile
from benchjson.suites.protocol import Work
from benchjson.timers.base import BaseTimer, ManualTimer
from benchjson.timers.clock import TURN_BLOCK_SECONDS, BlockSize, Clocks
from benchjson.timers.gpu_guard import refuse_gpu_work
from benchjson.timers.laziness import refuse_lazy

_PROBES_PER_BLOCK = 2  # the first may find the caches cold
_CORE_DATA = bytes(8 << 10)  # small, so that the state keeps its caches
_MEMORY_BYTES = 8 << 20  # far beyond a core's own cache, within the shared one
_MEMORY_COPIES = 6


class CpuTimer(BaseTimer):
    main, main_name = tags.CPU_ONLY, "CPU Time"

    def __init__(self, work: Work, clocks: Clocks) -> None:
        super().__init__(work, clocks)
        self._timer = ManualTimer(self._start_timer, self._stop_timer)
        self._started = self._timed = 0
        self._probing = self._tracks_memory = False
        self._core_times: list[float] = []
        self._size = BlockSize()

    def first_call(self) -> None:
        self._prepare()
        with self._unless_importing():
            self._first_seconds = self._checked_call()
        refuse_gpu_work(self._call_once, self.work)

    def warm_up_sample(self) -> float:
        start = self.clocks.fast()
        seconds = self._block()
        self.calls = self._size.adjust((self.clocks.fast() - start) / 1e9)  # with untimed parts
        return seconds

    def profile_sample(self) -> float:
        self._prepare()
        seconds = self._checked_call()
        refuse_gpu_work(self._call_once, self.work)
        return seconds

    def sample(self) -> float:
        seconds = self._block()
        self._core_times += (_time_core(self.clocks.fast) for _ in range(_PROBES_PER_BLOCK))
        return seconds

    def prepare_turns(self) -> None:
        self._size = BlockSize(TURN_BLOCK_SECONDS)
        self.least_warm_up, self.turn_seconds = 5 * TURN_BLOCK_SECONDS, 2.5 * TURN_BLOCK_SECONDS

    def begin(self) -> None:
        self._probing, self._tracks_memory = True, _forget_touched_memory()

    def finish(self, seconds: float, batch_seconds: float) -> None:
        if self._probing:
            found = {
                "working_set": _touched_bytes() if self._tracks_memory else None,
                "core_probe": percentile(sorted(self._core_times), FLOOR_PERCENTILE),
                "memory_probe": _time_memory(self.clocks.fast),
            }
            self.probes = {name: value for name, value in found.items() if value}

    def turn_figure(self, samples: list[float]) -> float:
        return min(samples)  # that block had warm caches and no interruption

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

    def _checked_call(self) -> float:
        """Seconds for one call. Blocks drop what theirs return, to keep the loop short."""
        self._timed, start = 0, self.clocks.fast()
        outcome = self._call_once()
        nanoseconds = self._timed if self.work.timer else self.clocks.fast() - start
        refuse_lazy(outcome)
        return nanoseconds / 1e9

    def _call_once(self) -> object:
        return self._timer.run(self.work.call) if self.work.timer else self.work.call()

    def _start_timer(self) -> None:
        self._started = self.clocks.fast()

    def _stop_timer(self) -> None:
        self._timed += self.clocks.fast() - self._started


def _time_core(now: Callable[[], int]) -> float:
    start = now()
    zlib.adler32(_CORE_DATA)
    return (now() - start) / 1e9


def _time_memory(now: Callable[[], int]) -> float:
    """This evicts the caches, so it comes after the samples."""
    source, target = _buffers()
    times = []
    for _ in range(_MEMORY_COPIES):
        start = now()
        target[:] = source
        times.append(now() - start)
    return min(times) / 1e9


def _forget_touched_memory() -> bool:
    """False where the system cannot tell which memory a process touches."""
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("1")
    except OSError:
        return False
    return True


def _touched_bytes() -> int | None:
    """Of its own data: the libraries' code is shared, and other processes touch it too."""
    with open("/proc/self/smaps") as file:
        regions = re.findall(
            r"^Referenced: +(\d+) kB\nAnonymous: +(\d+)", file.read(), re.MULTILINE
        )
    return 1024 * sum(min(int(touched), int(anonymous)) for touched, anonymous in regions) or None


@cache
def _buffers() -> tuple[memoryview, memoryview]:
    return memoryview(bytearray(b"1") * _MEMORY_BYTES), memoryview(bytearray(_MEMORY_BYTES))
