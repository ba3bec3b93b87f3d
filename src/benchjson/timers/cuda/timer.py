"""A state on a GPU: cold samples by events, then by the trace, and last the batches."""

import math
from collections import Counter
from collections.abc import Callable

from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.results.kernels import kernel_tag
from benchjson.stats.stopping import Limits
from benchjson.stats.summary import median
from benchjson.suites.protocol import Reading, Work
from benchjson.timers.base import BaseTimer, Samples
from benchjson.timers.clock import Clocks
from benchjson.timers.cuda.batches import Batches
from benchjson.timers.cuda.device import Gpu
from benchjson.timers.cuda.power import Power
from benchjson.timers.cuda.trace import MisfitError, TracedCall, traced_calls
from benchjson.timers.cuda.trials import SHORTEST_TIME, Trial, Trials

UNBLOCKED = "GPU time includes the launch: the call waits for the GPU, or launches too much"
FROM_TRACE = "GPU time is from the trace: the call works on another stream or device"
SOME_MISSED = "GPU time misses work that some calls do on another stream"
UNTRACED = "no kernel time, and short work on another stream may be missed"
AWAITED = "GPU time includes the launch: the call works on another stream or device, or on none"
BATCH_UNBLOCKED = "batch time may be limited by launch time"
BATCH_HELD_DOWN = "power held the clock down in the batches"

_PROFILED_RANGE = "benchjson"  # the NVTX range around the call of --profile
_HOST_TRIAL_EVERY = 8
_LEAST_TRACED = 5
_LONGEST_TRACE = 0.05  # seconds; it bounds the records that are held at once
_SHORT_TRACE = 0.01
_SUSTAINED_SECONDS = 0.05  # a shorter batch is only a burst
_LEFT_BEHIND_SECONDS = 50e-6
_SHORTEST_KERNEL = 1e-6  # even an empty one adds twice this between two events
_EMPTINESS_TRIALS = 8


class CudaTimer(BaseTimer):
    main, main_name = tags.COLD_GPU, "GPU Time"

    def __init__(self, work: Work, clocks: Clocks, gpu: Gpu, limits: Limits) -> None:
        super().__init__(work, clocks)
        host, kernel = Samples("CPU Time"), Samples("Kernel Time")
        self.series = {tags.COLD_CPU: host, **self.series, tags.KERNEL: kernel}
        self._host_samples, self._kernel_samples = host.values, kernel.values
        gpu.follow_stream()
        self._gpu, self._limits, self._power = gpu, limits, Power(gpu, clocks, limits)
        self._trials = Trials(work, self._prepare, clocks, gpu, self._power, limits.flush)
        self._tracing = limits.trace
        self._escaped: list[TracedCall] = []  # traced, and not yet given out as samples
        self._launches, self._nanoseconds = Counter[str](), Counter[str]()  # by kernel
        self._sampled = 0
        self._found = {tags.FLUSH: Reading(limits.flush, "Flush", hidden=True)}
        self._found[tags.BATCH_WALLTIME] = Reading(0.0, "Walltime", hidden=True)

    def first_call(self) -> None:
        trials = self._trials
        self._gpu.synchronize()
        with self._unless_importing():
            self.first_seconds = trials.unblocked()
        trials.flush = "none"  # a clean flush allocates its result
        if (peak := self._gpu.peak_bytes(trials.unblocked)) is not None:
            self._found[tags.PEAK_MEMORY] = Reading(peak, "Peak Mem", "bytes")
        trials.flush = self._limits.flush
        if self.work.cuda_graph:
            trials.call = self._gpu.capture(self.work.call, self.work.before)
            trials.unblocked()
            trials.call_times.clear()
        trials.measure_overhead()
        overhead = Reading(trials.overhead, "Timer Overhead", "duration", True)
        self._found[tags.TIMER_OVERHEAD] = overhead
        elsewhere = self._gpu.uses_other_devices()
        trials.blocked()  # which finds out whether the call can be blocked
        if not self._tracing:
            self.note(UNTRACED)
        if calls := self._survey():
            if elsewhere or any(call.escaped for call in calls):
                self._wait_for_all_streams(FROM_TRACE)
        elif elsewhere or self._leaves_work_behind() or self._queues_nothing():
            return self._wait_for_all_streams(AWAITED)
        self.first_seconds = 0.0  # it still launches a kernel, which was compiled or loaded

    def warm_up_sample(self) -> float:
        return self._trials.unblocked()

    def sample(self) -> float | None:
        trials = self._trials
        from_trace = trials.waits_for_all and self._tracing
        if (trials.blockable or from_trace) and self._sampled % _HOST_TRIAL_EVERY == 0:
            self._with_host_time()  # a blocker or the trace would add to the host's time
        self._sampled += 1
        seconds = self._from_trace() if from_trace else trials.blocked()
        if seconds is None:
            if not (self.work.sync or trials.waits_for_all):
                self.note(UNBLOCKED)
            seconds = self._with_host_time()
        return None if self._power.is_throttled(not self.work.sync) else seconds

    def profile_sample(self) -> float:
        if self.work.cuda_graph:  # before the profiler starts, so that it sees the replay alone
            self._trials.call = self._gpu.capture(self.work.call, self.work.before)
        self._trials.around = lambda: self._gpu.profiled(_PROFILED_RANGE)
        return self._with_host_time()

    def call_for_profiler(self, label: str) -> None:
        self._trials.around = lambda: self._gpu.profiled(label)
        self._trials.unblocked()

    def finish(self, seconds: float, batch_seconds: float) -> None:
        began, least = self.clocks.fast(), min(len(self.samples), _LEAST_TRACED)
        while self._tracing and self.samples and not self._trials.waits_for_all:
            left = seconds - (self.clocks.fast() - began) / 1e9
            if left <= 0 and len(self._kernel_samples) >= least:
                break
            calls = self._trace(min(left, _LONGEST_TRACE), least - len(self._kernel_samples))
            for call in calls:
                self._add_kernels(call)
            if any(call.escaped for call in calls):
                self.note(SOME_MISSED)
        self._power.rest()
        self.further_walltime = (self.clocks.fast() - began) / 1e9
        alone = self.work.sync or self.work.timer or self.work.before or self._trials.waits_for_all
        if self._limits.batch and batch_seconds and self.samples and not alone:
            self._measure_batches(batch_seconds)

    def turn_figure(self, samples: list[float]) -> float:
        return sum(samples) / len(samples)  # which evens out the timer's ticks

    def readings(self) -> dict[str, Reading]:
        found, power = dict(self._found), self._power
        if len(self._trials.call_times) > 1:
            launch = median(self._trials.call_times)
            found[tags.LAUNCH_TIME] = Reading(launch, "Launch Time", hidden=True)
        if power.clock_rates:
            clock = sum(power.clock_rates) / len(power.clock_rates)
            found[tags.CLOCK_RATE] = Reading(clock, "Clock Rate", hidden=True)
            if default := self._gpu.default_clock_rate:
                found[tags.CLOCK_SCALING] = Reading(clock / default, "Clock Scaling", hidden=True)
        if power.throttled:
            found[tags.THROTTLED] = Reading(power.throttled, "Throttled", "sample_size")
        for name, launches in self._launches.items():
            calls = len(self._kernel_samples)
            seconds = self._nanoseconds[name] / 1e9 / calls
            found[kernel_tag(name, "time")] = Reading(seconds, name, "duration", True)
            found[kernel_tag(name, "calls")] = Reading(launches / calls, "Calls", hidden=True)
        return found

    def _with_host_time(self) -> float:
        seconds = self._trials.unblocked()
        self._host_samples.append(self._trials.host_time)
        return seconds

    def _wait_for_all_streams(self, note: str) -> None:
        self._trials.waits_for_all, self._trials.blockable = True, False
        self.note(note)

    def _survey(self) -> list[TracedCall]:
        """Where the call works, since that decides how it is timed. Empty without a trace."""
        calls = self._trace(0.0, 1)
        if calls and not any(call.records for call in calls):
            calls = self._trace(_LONGEST_TRACE, 1)  # it may use the GPU only now and then
        if not calls or any(call.records for call in calls):
            return calls
        if self._trials.blockable and not self._queues_nothing():
            return self._give_up_tracing("it misses work that the events see")
        raise UsageError(
            "the timed call of this cuda state does no work on the GPU; put its data on "
            'state.device, clear any cached result in before=, or use devices=["cpu"]'
        )

    def _trace(self, seconds: float, least: int) -> list[TracedCall]:
        """Trials for that long, and at least so many. Empty if tracing does not work."""
        problem = ""
        for _ in range(2 if self._tracing else 0):
            trials, errors = list[Trial](), list[Exception]()
            try:
                with self._trials.marked(trials):
                    records = self._gpu.trace(self._trials_for(seconds, least, errors))
                if not errors:
                    return traced_calls(records, trials)
            except Exception as error:  # whatever the profiler does, the events' result stands
                problem = str(error) if isinstance(error, MisfitError) else type(error).__name__
            if errors:
                raise errors[0]
        return self._give_up_tracing(problem) if problem else []

    def _trials_for(
        self, seconds: float, least: int, errors: list[Exception]
    ) -> Callable[[], None]:
        """The benchmark's own errors go to `errors`, so that none is taken for the profiler's."""

        def run() -> None:
            deadline, done = self.clocks.fast() + seconds * 1e9, 0
            try:
                while done < max(least, 1) or self.clocks.fast() < deadline:
                    if self._trials.blocked() is None:
                        self._trials.unblocked()
                    done += 1
            except Exception as error:
                errors.append(error)

        return run

    def _give_up_tracing(self, problem: str) -> list[TracedCall]:
        self._tracing = False
        if FROM_TRACE in self.notes:
            self.notes[self.notes.index(FROM_TRACE)] = AWAITED
        self.note(f"the trace failed ({problem}), so there is {UNTRACED}")
        for gathered in (self._kernel_samples, self._launches, self._nanoseconds):
            gathered.clear()
        return []

    def _from_trace(self) -> float | None:
        if not (calls := self._escaped or self._trace(_SHORT_TRACE, 1)):
            return None
        call, *self._escaped = calls
        self._add_kernels(call)
        return max(call.span, SHORTEST_TIME)

    def _add_kernels(self, call: TracedCall) -> None:
        self._kernel_samples.append(call.busy)
        for record in call.records:
            self._launches[record.name] += 1
            self._nanoseconds[record.name] += record.end - record.start

    def _leaves_work_behind(self) -> bool:
        """All that can be told without a trace. An interruption looks like it once, not thrice."""
        for _ in range(3):
            self._trials.unblocked()
            if self._trials.leftover <= _LEFT_BEHIND_SECONDS:
                return False
        return True

    def _queues_nothing(self) -> bool:
        total = 0.0
        for _ in range(_EMPTINESS_TRIALS):
            total += self._trials.blocked() or math.inf
            if total > _SHORTEST_KERNEL * _EMPTINESS_TRIALS:
                return False
        return True

    def _measure_batches(self, seconds: float) -> None:
        began, batches = self.clocks.fast(), Batches(self._trials, self.clocks, min(self.samples))
        batches.measure(seconds)
        if self._power.is_slowed():
            self.note(BATCH_HELD_DOWN)
            if seconds >= _SUSTAINED_SECONDS:
                batches.measure(seconds)  # the first ones still had the boost clock
        if batches.includes_launches:
            self.note(BATCH_UNBLOCKED)
        self._power.rest()
        walltime, mean = (self.clocks.fast() - began) / 1e9, batches.seconds / batches.calls
        self._found |= {
            tags.BATCH_WALLTIME: Reading(walltime, "Walltime", hidden=True),
            tags.sample_size(tags.BATCH): Reading(batches.calls, "Batch Samples", hidden=True),
            f"{tags.BATCH}/mean": Reading(mean, "Batch GPU"),
        }
