"""CPU timing, in blocks of calls that are long enough for the clock.

Probes are fixed work, timed beside a state. A shared machine can be faster or slower for a whole
run, which they show and no sample does.
"""

import re
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from itertools import repeat

from benchjson.results import tags
from benchjson.stats.summary import FLOOR_PERCENTILE, percentile
from benchjson.suites.awaiting import EventLoop, needs_awaiting
from benchjson.suites.protocol import Reading, Work
from benchjson.timers.base import BaseTimer, ManualTimer, Samples
from benchjson.timers.clock import (
    BLOCK_SECONDS,
    SLOW_CALL_SECONDS,
    TURN_BLOCK_SECONDS,
    BlockSize,
    Clocks,
)
from benchjson.timers.gpu_guard import refuse_gpu_work
from benchjson.timers.laziness import refuse_lazy
from benchjson.timers.memory import Peak, peak_memory

_PROBES_PER_BLOCK = 2  # the first may find the caches cold
_CORE_DATA = bytes(8 << 10)  # small, so that the state keeps its caches
_MEMORY_BYTES = 8 << 20  # far beyond a core's own cache, within the shared one
_MEMORY_COPIES = 6
# Reading the CPU's clock takes a system call, which would drown a shorter stretch.
_LEAST_CPU_STRETCH = 50e-6
_REPEATED_BELOW_SECONDS = 1e-3


class CpuTimer(BaseTimer):
    main, main_name = tags.CPU_ONLY, "CPU Time"

    def __init__(self, work: Work, clocks: Clocks) -> None:
        self._loop = EventLoop()
        call = self._loop.blocking(work.call) if work.timer else work.call
        before = self._loop.blocking(work.before) if work.before else None
        super().__init__(replace(work, call=call, before=before), clocks)
        self._awaits = False  # the call gives an awaitable
        self._cpu_clock: Callable[[], int] = clocks.cpu
        self._cpu_started = self._cpu_timed = 0
        self._cpu_times: list[float] = []
        self._call_seconds = 0.0  # on a core, where that is known
        self._own_times: list[float] = []  # the samples, less what other programs took
        self._least_alone = 0.0  # the fastest sample that was not preempted
        self._peak: Peak | None = None
        self._timer = ManualTimer(self._start_timer, self._stop_timer)
        self._started = self._timed = 0
        self._probing = self._tracks_memory = False
        self._watch: Callable[[], Callable[[], bool]] | None = None  # only in turns
        self._core_times: list[float] = []
        self._size = BlockSize()

    def first_call(self) -> None:
        self._prepare()
        with self._unless_importing():
            self.first_seconds = self._checked_call()
        self._choose_cpu_clock(self.first_seconds)
        refuse_gpu_work(self._call_once, self.work)

    def warm_up_sample(self) -> float:
        start = self.clocks.fast()
        seconds = self._block()
        self._choose_cpu_clock(seconds)
        self._call_seconds = self._cpu_timed / 1e9 / self.calls or seconds
        self.calls = self._size.adjust((self.clocks.fast() - start) / 1e9)  # with untimed parts
        return seconds

    def profile_sample(self) -> float:
        self._prepare()
        seconds = self._checked_call()
        refuse_gpu_work(self._call_once, self.work)
        return seconds

    def sample(self) -> float:
        was_preempted = self._watch and self._watch()
        seconds, on_core = self._block(), self._cpu_timed / 1e9 / self.calls
        if on_core and was_preempted and was_preempted():
            # A call that spins until a deadline does less when it is preempted.
            self._own_times.append(min(seconds, max(on_core, self._least_alone)))
        else:
            self._own_times.append(seconds)
            self._least_alone = min(seconds, self._least_alone or seconds)
        self._cpu_times.append(on_core)
        self._core_times += (_time_core(self.clocks.fast) for _ in range(_PROBES_PER_BLOCK))
        return seconds

    def prepare_turns(self) -> None:
        self._size, self._watch = BlockSize(TURN_BLOCK_SECONDS), self.clocks.watch
        self.least_warm_up, self.turn_seconds = BLOCK_SECONDS, 2.5 * TURN_BLOCK_SECONDS

    def has_quick_turns(self) -> bool:
        return self._size.least_cost < SLOW_CALL_SECONDS

    def begin(self) -> None:
        self._probing, self._tracks_memory = True, _forget_touched_memory()

    def finish(self, seconds: float, batch_seconds: float) -> None:
        if min(self._cpu_times, default=0) > 0:  # or else that clock is too coarse, or unread
            self.series[tags.PROCESS_CPU] = Samples("Process CPU", self._cpu_times)
        if self._probing:
            found = {
                "working_set": _touched_bytes() if self._tracks_memory else None,
                "core_probe": percentile(sorted(self._core_times), FLOOR_PERCENTILE),
                "memory_probe": _time_memory(self.clocks.fast),
            }
            self.probes = {name: value for name, value in found.items() if value}

    def measure_memory(self, exact: bool) -> None:
        # The lesser of two, since one may be the call in which a long-lived list or dict grows.
        cost = self._call_seconds if exact else self._size.least_cost
        tries = 2 if cost < _REPEATED_BELOW_SECONDS else 1
        self._peak = peak_memory(self._call_once, self._prepare, self._call_seconds, exact, tries)

    def readings(self) -> dict[str, Reading]:
        found = {}
        if tags.PROCESS_CPU in self.series:
            size = Reading(len(self._cpu_times), "Process CPU Samples", hidden=True)
            found[tags.sample_size(tags.PROCESS_CPU)] = size
        if self._peak:
            found[tags.CALL_MEMORY] = Reading(self._peak.size, "Peak Mem", "bytes")
            if self._peak.estimated:
                found[tags.MEMORY_ESTIMATED] = Reading(1, "Peak Mem Estimated", hidden=True)
        return found

    def close(self) -> None:
        self._loop.close()

    def turn_figure(self, samples: list[float]) -> float:
        return min(self._own_times[-len(samples) :])  # that block had warm caches

    def _choose_cpu_clock(self, seconds: float) -> None:
        if self.work.before or self.work.timer:  # each call is then a stretch of its own
            self._cpu_clock = self.clocks.cpu if seconds >= _LEAST_CPU_STRETCH else int  # 0

    def _block(self) -> float:
        before, self._timed, self._cpu_timed = self.work.before, 0, 0
        if not (before or self.work.timer):
            self._time_calls(self.calls)
            return self._timed / 1e9 / self.calls
        for _ in range(self.calls):
            if before:
                before()
            if self.work.timer:
                self._timer.run(self.work.call)
            else:
                self._time_call()
        return self._timed / 1e9 / self.calls

    def _time_calls(self, count: int) -> None:
        if self._awaits:
            self._loop.run(self._time_awaited(count))
            return
        call, now, calls = self.work.call, self.clocks.fast, repeat(None, count)
        on_core, start = self._cpu_clock(), now()
        for _ in calls:
            call()
        end = now()
        self._add(end - start, on_core)

    def _time_call(self) -> None:
        """Without a loop, whose start no other calls would share."""
        if self._awaits:
            return self._time_calls(1)
        call, now = self.work.call, self.clocks.fast
        on_core = self._cpu_clock()
        start = now()
        call()
        end = now()
        self._add(end - start, on_core)

    async def _time_awaited(self, count: int) -> None:
        """The clock is read inside the coroutine, so the event loop's start is not timed."""
        call, now, calls = self.work.call, self.clocks.fast, repeat(None, count)
        on_core, start = self._cpu_clock(), now()
        for _ in calls:
            await call()
        end = now()
        self._add(end - start, on_core)

    def _add(self, nanoseconds: int, cpu_start: int) -> None:
        self._cpu_timed += self._cpu_clock() - cpu_start
        self._timed += nanoseconds

    def _checked_call(self) -> float:
        """Seconds for one call. Blocks drop what theirs return, to keep the loop short."""
        self._timed, start = 0, self.clocks.fast()
        outcome = self._call_once()
        if not self.work.drops_result and needs_awaiting(outcome):
            self._awaits = True
            outcome, start = self._loop.run(self._await_first(outcome))
        nanoseconds = self._timed if self.work.timer else self.clocks.fast() - start
        if not self.work.drops_result:
            refuse_lazy(outcome)
        return nanoseconds / 1e9

    async def _await_first(self, awaitable: Awaitable[object]) -> tuple[object, int]:
        """With the time at which the event loop was up."""
        start = self.clocks.fast()
        return await awaitable, start

    async def _await_call(self) -> object:
        return await self.work.call()

    def _call_once(self) -> object:
        if self._awaits:
            return self._loop.run(self._await_call())
        return self._timer.run(self.work.call) if self.work.timer else self.work.call()

    def _start_timer(self) -> None:
        self._cpu_started = self._cpu_clock()
        self._started = self.clocks.fast()

    def _stop_timer(self) -> None:
        self._add(self.clocks.fast() - self._started, self._cpu_started)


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
