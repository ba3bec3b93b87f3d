"""nvbench's cold and batch measurements, on any device that offers `Gpu`."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Reading, Work
from benchjson.timers.base import BaseTimer, ManualTimer, Samples
from benchjson.timers.clock import Clocks
from benchjson.timers.laziness import refuse_lazy

_BLOCK_MARGIN = 40e-6
_MOST_BLOCKER_RETRIES = 4
_LONGEST_HOST_DELAY = 0.02  # a blocker that this does not save is waited for by the call
_HOST_TRIAL_EVERY = 8
_OVERHEAD_TRIALS = 60
_SHORTEST_TIME = 1e-9
_MOST_LAUNCHES_PER_BATCH = 128  # the driver's queue must hold a whole batch
_BATCH_SECONDS = 0.02
_FIRST_PAUSE, _LONGEST_PAUSE_STEP = 0.05, 0.5
_ESCAPED_SECONDS = 50e-6
_SHORTEST_KERNEL = 0.5e-6  # even an empty one adds more than this between two events
_EMPTINESS_TRIALS = 8

UNBLOCKED = "launch time is included: the call waits for the GPU, or launches too much to queue"
ESCAPED = "launch time is included: the call works on another stream or device, or on none"
BATCH_UNBLOCKED = "batch time may be limited by launch time"


class Event(Protocol):
    def query(self) -> bool:
        """Whether the GPU has reached this event."""

    def synchronize(self) -> None: ...

    def elapsed_time(self, end: Any) -> float:
        """Milliseconds."""


class Gpu(Protocol):
    """One stream of one device."""

    default_clock_rate: float | None

    def begin_state(self) -> None:
        """Before a state is set up."""

    def follow_stream(self) -> None:
        """Time the stream that is current now."""

    def new_event(self) -> Event: ...

    def record(self, event: Any) -> None: ...

    def flush_l2(self) -> None: ...

    def block(self, seconds: float) -> None:
        """Keep the stream busy for at least this long."""

    def synchronize(self) -> None:
        """Wait for every stream of every device in use."""

    def uses_other_devices(self) -> bool: ...

    def clock_rate(self) -> float | None: ...

    def is_held_back(self) -> bool:
        """Whether power or heat is lowering the clock."""

    def peak_bytes(self, call: Callable[[], object]) -> int: ...

    def capture(self, call: Callable[[], object], before: Any) -> Callable[[], object]: ...


class CudaTimer(BaseTimer):
    main, main_name = tags.COLD_GPU, "GPU Time"

    def __init__(self, work: Work, clocks: Clocks, gpu: Gpu, limits: Limits) -> None:
        super().__init__(work, clocks)
        self.series = {tags.COLD_CPU: Samples("CPU Time"), **self.series}
        self._host_samples = self.series[tags.COLD_CPU].values
        gpu.follow_stream()
        self._gpu, self._limits = gpu, limits
        self._call = work.call
        self._start, self._stop = gpu.new_event(), gpu.new_event()
        self._timer = ManualTimer(self._begin, self._end)
        self._blockable = not work.sync
        self._escapes = False
        self._overhead = 0.0
        self._launch = math.inf  # host seconds to queue one call
        self._block_scale = 1.5
        self._block_for = 0.0  # in the trial under way; 0 is unblocked
        self._began = self._ends = 0
        self._host_time = self._leftover = 0.0
        self._started_early = False
        self._trials = self._discards_in_a_row = 0
        self._pause = _FIRST_PAUSE
        self._clock_rates: list[float] = []
        self._peak_bytes: int | None = None
        self._throttled = self._batch_calls = 0
        self._batch_time = self._batch_walltime = 0.0

    def first_call(self) -> None:
        self._gpu.synchronize()
        with self._unless_importing():
            self._first_seconds = self._trial(0.0)
        self._peak_bytes = self._gpu.peak_bytes(lambda: self._trial(0.0))
        if self.work.cuda_graph:
            self._call = self._gpu.capture(self.work.call, self.work.before)
        self._overhead = self._empty_pair_time()
        if self._gpu.uses_other_devices() or self._leaves_work_behind() or self._queues_nothing():
            self._escapes, self._blockable = True, False
            self.note(ESCAPED)
        else:
            self._first_seconds = 0.0  # it still launches a kernel, which was compiled or loaded

    def warm_up_sample(self) -> float:
        return self._trial(0.0)

    def sample(self) -> float | None:
        if self._blockable and self._trials % _HOST_TRIAL_EVERY == 0:
            # Under the blocker the host's time would include its leftover sleep.
            self._trial(0.0)
            self._host_samples.append(self._host_time)
        self._trials += 1
        seconds = self._blocked_trial()
        if seconds is None:
            seconds = self._trial(0.0)
            self._host_samples.append(self._host_time)
        return None if self._is_throttled() else seconds

    def profile_sample(self) -> float:
        seconds = self._trial(0.0)
        self._host_samples.append(self._host_time)
        return seconds

    def finish(self, seconds: float, timeout: float) -> None:
        back_to_back = not (self.work.sync or self.work.timer or self.work.before or self._escapes)
        if self._limits.batch and back_to_back and self.samples:
            self._measure_batches(min(seconds, timeout))

    def turn_figure(self, samples: list[float]) -> float:
        return sum(samples) / len(samples)  # which evens out the timer's ticks

    def readings(self) -> dict[str, Reading]:
        found = {tags.BATCH_WALLTIME: Reading(self._batch_walltime, "Walltime", hidden=True)}
        if calls := self._batch_calls:
            found[tags.sample_size(tags.BATCH)] = Reading(calls, "Batch Samples", hidden=True)
            found[f"{tags.BATCH}/mean"] = Reading(self._batch_time / calls, "Batch GPU")
        if self._peak_bytes is not None:  # --profile makes no first call
            found[tags.PEAK_MEMORY] = Reading(self._peak_bytes, "Peak Mem", "bytes")
            found[tags.TIMER_OVERHEAD] = Reading(self._overhead, "Timer Overhead", "duration", True)
        if self._clock_rates:
            clock = sum(self._clock_rates) / len(self._clock_rates)
            found[tags.CLOCK_RATE] = Reading(clock, "Clock Rate", hidden=True)
            if default := self._gpu.default_clock_rate:
                found[tags.CLOCK_SCALING] = Reading(clock / default, "Clock Scaling", hidden=True)
        if self._throttled:
            found[tags.THROTTLED] = Reading(self._throttled, "Throttled", "sample_size")
        return found

    def _leaves_work_behind(self) -> bool:
        # An interruption looks like that once, but hardly three times.
        for _ in range(3):
            if self._leftover <= _ESCAPED_SECONDS:
                return False
            self._trial(0.0)
        return True

    def _queues_nothing(self) -> bool:
        """Then whatever the call does, however short, happens where the events cannot see it."""
        total = 0.0
        for _ in range(_EMPTINESS_TRIALS):
            total += self._blocked_trial() or math.inf
            if total > _SHORTEST_KERNEL * _EMPTINESS_TRIALS:
                return False
        return True

    def _blocked_trial(self) -> float | None:
        """None once it is clear that this call cannot be queued behind a blocker."""
        longest = 2 * self._launch + _LONGEST_HOST_DELAY
        tries = _MOST_BLOCKER_RETRIES if self._launch < _LONGEST_HOST_DELAY else 2
        for _ in range(tries if self._blockable else 0):
            seconds = self._trial(min(self._launch * self._block_scale + _BLOCK_MARGIN, longest))
            if not self._started_early:
                self._block_scale = max(1.5, self._block_scale * 0.98)
                return seconds
            self._block_scale *= 3
        if self._blockable:
            self._blockable = False
            self.note(UNBLOCKED)
        return None

    def _trial(self, block_for: float) -> float:
        self._block_for, self._ends = block_for, 0
        self._prepare()
        if self.work.timer:
            refuse_lazy(self._timer.run(self._call))
            if self._ends > 1:
                raise UsageError("on a GPU, each call may start and stop the timer only once")
        else:
            self._begin()
            outcome = self._call()
            self._end()
            refuse_lazy(outcome)
        return max(self._start.elapsed_time(self._stop) / 1e3 - self._overhead, _SHORTEST_TIME)

    def _begin(self) -> None:
        self._gpu.flush_l2()
        self._gpu.synchronize()
        self._began = self.clocks.fast()
        if self._block_for:
            self._gpu.block(self._block_for)
        self._gpu.record(self._start)

    def _end(self) -> None:
        if self._escapes:
            self._gpu.synchronize()
        self._gpu.record(self._stop)
        self._started_early = self._start.query()
        queued = self.clocks.fast()
        self._stop.synchronize()
        stopped = self.clocks.fast()
        self._gpu.synchronize()
        self._leftover = (self.clocks.fast() - stopped) / 1e9
        self._host_time = (stopped - self._began) / 1e9
        self._launch = min(self._launch, (queued - self._began) / 1e9)
        self._ends += 1

    def _empty_pair_time(self) -> float:
        """What two events measure with nothing between them. It is taken off every sample."""
        times = []
        for _ in range(_OVERHEAD_TRIALS):
            self._gpu.block(_BLOCK_MARGIN)
            self._gpu.record(self._start)
            self._gpu.record(self._stop)
            queued_in_time = not self._start.query()
            self._stop.synchronize()
            if queued_in_time:
                times.append(self._start.elapsed_time(self._stop) / 1e3)
        # A mean, since coarse timers tie; without the slowest tenth, which may be interrupted.
        kept = sorted(times)[: math.ceil(len(times) * 0.9)]
        return sum(kept) / len(kept) if kept else 0.0

    def _is_throttled(self) -> bool:
        rate, default = self._gpu.clock_rate(), self._gpu.default_clock_rate
        low = rate and default and rate < self._limits.throttle_threshold * default
        # A clock that is low because it was locked there is the user's choice.
        if low and not self.work.sync and self._gpu.is_held_back():
            self._throttled += 1
            self._discards_in_a_row += 1
            if self._discards_in_a_row >= 4:
                self._pause += min(1.5 * self._pause, _LONGEST_PAUSE_STEP)
            self.clocks.sleep(self._pause)
            return True
        self._discards_in_a_row, self._pause = 0, _FIRST_PAUSE
        if rate:
            self._clock_rates.append(rate)
        return False

    def _measure_batches(self, seconds: float) -> None:
        began = self.clocks.fast()
        each = min(self.samples)
        size = max(2, min(_MOST_LAUNCHES_PER_BATCH, round(_BATCH_SECONDS / each)))
        # Calls that outlast their launch keep the queue full by themselves.
        launch_bound = self._launch > each / 2
        blocked, retries = self._blockable, 0
        self._call()
        while not self._batch_calls or (self.clocks.fast() - began) / 1e9 < seconds:
            self._gpu.synchronize()
            queued = size if launch_bound else 2
            if blocked:
                self._gpu.block(queued * self._launch * self._block_scale + _BLOCK_MARGIN)
            self._gpu.record(self._start)
            for _ in range(size):
                self._call()
            self._gpu.record(self._stop)
            started_early = self._start.query()
            self._stop.synchronize()
            if blocked and launch_bound and started_early:
                retries += 1
                size, self._block_scale = max(2, size // 4), self._block_scale * 2
                blocked = retries < _MOST_BLOCKER_RETRIES
                continue
            if launch_bound and not blocked:
                self.note(BATCH_UNBLOCKED)
            retries = 0
            self._batch_calls += size
            self._batch_time += max(
                self._start.elapsed_time(self._stop) / 1e3 - self._overhead, _SHORTEST_TIME
            )
        self._batch_walltime = (self.clocks.fast() - began) / 1e9
