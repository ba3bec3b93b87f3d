"""Keeps cold samples at one clock.

A power-hungry kernel keeps the boost clock for some tens of milliseconds. The clock then falls,
and stays low well into the next state.
"""

import math
import weakref

from benchjson.stats.stopping import Limits
from benchjson.timers.clock import Clocks
from benchjson.timers.cuda.device import Gpu

_BURST_SECONDS = 0.006  # of GPU time
_LONGEST_REST = 0.05
_PROBE_SECONDS = 200e-6
_SLOWED = 1.03  # the probe's own noise is about 1 us
_POLL_SECONDS = 0.01
_LONGEST_WAIT = 0.5
_LONGEST_PAUSE_STEP = 0.5


class _ClockProbe:
    """Times a fixed number of cycles, because NVML's reading lags by up to a second."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._start, self._stop = weakref.proxy(gpu), gpu.new_event(), gpu.new_event()
        self.quickest = math.inf
        self.is_slowed()

    def is_slowed(self) -> bool:
        self._gpu.block(_PROBE_SECONDS)  # so that the second is queued before its event is reached
        self._gpu.record(self._start)
        self._gpu.block(_PROBE_SECONDS)
        self._gpu.record(self._stop)
        self._stop.synchronize()
        self.quickest = min(self.quickest, time := self._start.elapsed_time(self._stop))
        return time > _SLOWED * self.quickest


# The boost clock is remembered from state to state.
_probes = weakref.WeakKeyDictionary[Gpu, _ClockProbe]()


class Power:
    def __init__(self, gpu: Gpu, clocks: Clocks, limits: Limits) -> None:
        self._gpu, self._clocks, self._limits = gpu, clocks, limits
        self._probe = _probes.get(gpu) or _probes.setdefault(gpu, _ClockProbe(gpu))
        self._busy = self._idle = 0.0
        self._discards_in_a_row, self._pause = 0, limits.throttle_recovery_delay
        self.clock_rates: list[float] = []
        self.throttled = 0

    def spend(self, busy: float, walltime: float) -> None:
        """After each trial. Between trials the GPU may be bench-ab's other side's."""
        self._busy += busy
        self._idle += max(walltime - busy, 0.0)
        if self._busy >= _BURST_SECONDS:
            self.rest()

    def rest(self) -> None:
        """For as long as the GPU worked, and then until its clock is back."""
        if self._busy > self._idle:
            self._clocks.sleep(min(self._busy - self._idle, _LONGEST_REST))
        self._busy = self._idle = 0.0
        for _ in range(round(_LONGEST_WAIT / _POLL_SECONDS)):
            if not self.is_slowed():
                return
            self._clocks.sleep(_POLL_SECONDS)
        self._probe.quickest = math.inf  # a GPU that has warmed up keeps a lower clock

    def is_slowed(self) -> bool:
        return self._probe.is_slowed()

    def is_throttled(self, may_discard: bool) -> bool:
        """nvbench's rule, with its growing pause."""
        rate, default = self._gpu.clock_rate(), self._gpu.default_clock_rate
        low = rate and default and rate < self._limits.throttle_threshold * default
        # A clock that is low because it was locked there is the user's choice.
        if low and may_discard and self._gpu.is_held_back():
            self.throttled += 1
            self._discards_in_a_row += 1
            if self._discards_in_a_row >= 4:
                self._pause += min(1.5 * self._pause, _LONGEST_PAUSE_STEP)
            self._clocks.sleep(self._pause)
            return True
        self._discards_in_a_row, self._pause = 0, self._limits.throttle_recovery_delay
        if rate:
            self.clock_rates.append(rate)
        return False
