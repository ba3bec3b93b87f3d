"""One cold call between two events: flush, block the stream, launch, wait."""

import contextlib
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from benchjson.errors import UsageError
from benchjson.suites.protocol import Work
from benchjson.timers.base import ManualTimer
from benchjson.timers.clock import Clocks
from benchjson.timers.cuda.device import Gpu
from benchjson.timers.cuda.power import Power
from benchjson.timers.laziness import refuse_lazy

BLOCK_MARGIN = 40e-6
MOST_BLOCKER_RETRIES = 4
SHORTEST_TIME = 1e-9

_LEAST_BLOCK_SCALE = 1.5
_TRACED_BLOCK_SCALE = 2  # tracing slows each launch by a few microseconds
_LONGEST_HOST_DELAY = 0.02  # a blocker that this does not save is waited for by the call
_OVERHEAD_TRIALS = 30


class Trial(NamedTuple):
    seconds: float  # between the events
    blocked: bool
    counts: bool  # False if its blocker ended before the call was queued


class Trials:
    def __init__(
        self,
        work: Work,
        prepare: Callable[[], None],
        clocks: Clocks,
        gpu: Gpu,
        power: Power,
        flush: str,
    ) -> None:
        self.gpu, self.call, self.flush = gpu, work.call, flush
        self.start, self.stop = gpu.new_event(), gpu.new_event()
        self.blockable = not work.sync
        self.waits_for_all = False  # every stream is awaited before the stop event
        self.overhead = 0.0
        self.launch = math.inf  # the least host seconds to queue a call and its events
        self.block_scale = _LEAST_BLOCK_SCALE
        self.call_times: list[float] = []  # on the host, untraced
        self.host_time = self.leftover = 0.0  # of the latest trial
        self.around: Callable[[], AbstractContextManager[object]] | None = None  # the timed part
        self._entered = contextlib.ExitStack()
        self._work, self._prepare, self._now, self._power = work, prepare, clocks.fast, power
        self._timer = ManualTimer(self._begin, self._end)
        self._marked: list[Trial] | None = None
        self._block_for = 0.0  # in the trial under way; 0 is unblocked
        self._began = self._called = self._ends = 0
        self._started_early = False

    @contextlib.contextmanager
    def marked(self, trials: list[Trial]) -> Iterator[None]:
        """For a trace: each trial is logged, and launches the three marks that `trace` expects."""
        untraced = self.blockable, self.block_scale
        self._marked, self.block_scale = trials, self.block_scale * _TRACED_BLOCK_SCALE
        try:
            yield
        finally:
            self._marked, (self.blockable, self.block_scale) = None, untraced

    def blocked(self) -> float | None:
        """None once it is clear that this call cannot be queued behind a blocker."""
        longest = 2 * self.launch + _LONGEST_HOST_DELAY
        tries = MOST_BLOCKER_RETRIES if self.launch < _LONGEST_HOST_DELAY else 2
        for _ in range(tries if self.blockable else 0):
            seconds = self._run(min(self.launch * self.block_scale + BLOCK_MARGIN, longest))
            if not self._started_early:
                self.block_scale = max(_LEAST_BLOCK_SCALE, self.block_scale * 0.98)
                return seconds
            self.block_scale *= 3
        self.blockable = False
        return None

    def unblocked(self) -> float:
        return self._run(0.0)

    def elapsed(self) -> float:
        return max(self.start.elapsed_time(self.stop) / 1e3 - self.overhead, SHORTEST_TIME)

    def measure_overhead(self) -> None:
        """What two events measure with nothing between them. It is taken off every sample."""
        times = []
        for _ in range(_OVERHEAD_TRIALS):
            self.gpu.block(BLOCK_MARGIN)
            self.gpu.record(self.start)
            self.gpu.record(self.stop)
            queued_in_time = not self.start.query()
            self.stop.synchronize()
            if queued_in_time:
                times.append(self.start.elapsed_time(self.stop) / 1e3)
        # A mean, since coarse timers tie; without the slowest tenth, which may be interrupted.
        kept = sorted(times)[: math.ceil(len(times) * 0.9)]
        self.overhead = sum(kept) / len(kept) if kept else 0.0

    def _run(self, block_for: float) -> float:
        self._block_for, self._ends, began = block_for, 0, self._now()
        self._prepare()
        if self._work.timer:
            refuse_lazy(self._timer.run(self.call))
            if self._ends > 1:
                raise UsageError("on a GPU, each call may start and stop the timer only once")
        else:
            self._begin()
            outcome = self.call()
            self._end()
            refuse_lazy(outcome)
        seconds = self.elapsed()
        if self._marked is not None:
            counts = not (block_for and self._started_early)
            self._marked.append(Trial(seconds, bool(block_for), counts))
        self._power.spend(seconds, (self._now() - began) / 1e9)
        return seconds

    def _begin(self) -> None:
        if self._work.before or self._work.timer:
            self.gpu.synchronize()  # untimed work on another stream must not outlast the flush
        if self.flush != "none":
            self.gpu.flush_l2(by_writing=self.flush == "write")
        self._mark()
        self.gpu.synchronize()
        if self.around:
            self._entered.enter_context(self.around())
        self._began = self._now()
        if self._block_for:
            self.gpu.block(self._block_for)
        self.gpu.record(self.start)
        self._called = self._now()

    def _end(self) -> None:
        returned = self._now()
        if self.waits_for_all:
            self.gpu.synchronize()
        self.gpu.record(self.stop)
        self._started_early = self.start.query()
        queued = self._now()
        self._mark()
        self.stop.synchronize()
        stopped = self._now()
        self.gpu.synchronize()
        self._ends += 1
        self._entered.close()
        if self._marked is None:
            self.leftover = (self._now() - stopped) / 1e9
            self.host_time = (stopped - self._began) / 1e9
            self.launch = min(self.launch, (queued - self._began) / 1e9)
            self.call_times.append((returned - self._called) / 1e9)
        else:
            self._mark()
            self.gpu.synchronize()

    def _mark(self) -> None:
        if self._marked is not None:
            self.gpu.block(0.0)
