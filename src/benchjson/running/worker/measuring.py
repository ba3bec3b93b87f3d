"""One process run: set a state up, warm it up, and sample it to its limits or turn by turn."""

import contextlib
import gc
import math
from collections.abc import Callable
from functools import partial

from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.running.messages import (
    CloseState,
    Failed,
    HandOver,
    Measure,
    Measured,
    OpenState,
    ProcessRun,
    Profile,
    Skipped,
    TakeTurn,
    Turn,
)
from benchjson.running.worker import handover
from benchjson.stats.stopping import Limits, ProcessStop
from benchjson.suites.protocol import Reading, Skip, Suite, Target, Work
from benchjson.suites.user_code import describe_failure
from benchjson.timers.base import BaseTimer
from benchjson.timers.clock import MOST_WARM_UP, SLOW_CALL_SECONDS, Clocks, UnixTime, until_settled
from benchjson.timers.devices import open_device
from benchjson.timers.isolation import clean_slate, held_to_core, hold_threads, pad_heap

# What further processes may spend on setting up and warming up again. Two are worth more than
# that, because only a second process shows how far the first can be trusted.
_SETUP_SECONDS = 2.0
_SECOND_SETUP_SECONDS = 5.0
_COLD_ABOVE = 1.05
_TURNS_FURTHER_SECONDS, _TURNS_BATCH_SECONDS = 0.01, 0.004


class _TurnStop:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._samples = seconds, list[float]()

    def add(self, sample: float) -> None:
        self._samples.append(sample)

    def stop_reason(self, elapsed: float) -> str | None:
        # The other side has evicted the caches. Where that shows, warm samples must be the most.
        own = self._samples
        is_warm = len(own) > 2 or (len(own) == 2 and own[0] <= _COLD_ABOVE * own[1])
        is_warm = is_warm or elapsed >= SLOW_CALL_SECONDS or not self._seconds
        return "interleaved" if is_warm and elapsed >= self._seconds else None


class Sampling:
    """One piece of work, from the end of its warm-up to its process run."""

    def __init__(
        self, timer: BaseTimer, limits: Limits, began: int, turns: OpenState | None
    ) -> None:
        """`began` is when its set-up did. With `turns`, its samples will be interleaved."""
        if turns:
            timer.prepare_turns()
        if not limits.profile:
            _warm_up(timer, limits, turns.warm if turns else 0.0)
        self.timer, self._now, self._limits = timer, timer.clocks.fast, limits
        self.run = Measured(timer.main, timer.series, setup=(self._now() - began) / 1e9)
        self._unix_time, self._stamps = UnixTime(timer.clocks), list[int]()

    def collect(self, stop: ProcessStop | _TurnStop | None) -> None:
        """Add samples to the main series. Without `stop`, take the one that --profile wants."""
        timer, reason = self.timer, None
        began = stamp = self._now()
        while not reason:
            seconds = timer.sample() if stop else timer.profile_sample()
            if seconds is not None:
                timer.samples.append(seconds)
                self._stamps.append(stamp)
                if stop:
                    stop.add(seconds)
            stamp = self._now()
            reason = stop.stop_reason((stamp - began) / 1e9) if stop else "profile"
            reason = "one value" if timer.work.once else reason
        self.run.walltime += (stamp - began) / 1e9
        self.run.readings[tags.STOP_REASON] = Reading(reason, "Stopped")

    def take_turn(self, core: int | None = None) -> float | None:
        move_to_core(core)
        taken = len(self.timer.samples)
        self.collect(_TurnStop(self.timer.turn_seconds))
        own = self.timer.samples[taken:]
        return self.timer.turn_figure(own) if own else None

    def end_turns(self, request: CloseState) -> None:
        self.timer.finish(_TURNS_FURTHER_SECONDS, _TURNS_BATCH_SECONDS)
        if request.with_memory:
            self.timer.measure_memory(self._limits.trace_memory)
        self.run.final = False

    def close(self) -> Measured:
        timer, run = self.timer, self.run
        run.walltime += timer.further_walltime
        run.stamps, run.replicate = self._unix_time.convert(self._stamps), timer.probes
        run.readings[tags.CALLS] = Reading(len(timer.samples) * timer.calls, "Calls", hidden=True)
        run.readings = timer.readings() | run.readings
        if timer.notes:
            run.readings[tags.NOTES] = Reading("; ".join(timer.notes), "Notes", hidden=True)
        return run


def measure_state(suite: Suite | Failed, request: Measure, clocks: Clocks) -> ProcessRun:
    return _run_state(suite, request.target, request.limits, clocks, partial(sample_share, request))


def sample_share(request: Measure, sampling: Sampling) -> None:
    """What this process owes of a state's limits."""
    limits, progress, planned = request.limits, request.progress, request.processes
    timer, run = sampling.timer, sampling.run
    if request.fewer_if_slow:
        setup = min(run.setup, progress.least_setup or run.setup)
        # Where a process gives one value, further processes are the only further samples.
        seconds = limits.timeout if timer.work.once else _SETUP_SECONDS
        affordable = 1 + int(seconds / max(setup, 1e-9))
        planned = min(planned, max(affordable, 2 if setup <= _SECOND_SETUP_SECONDS else 1))
    left, on_gpu = max(planned - progress.runs, 1), request.target.device != "cpu"
    stop = ProcessStop(limits, on_gpu, progress.samples, progress.walltime, progress.runs, left)
    timer.begin()
    sampling.collect(None if limits.profile else stop)
    run.final = left == 1 or progress.walltime + run.walltime > limits.timeout
    if not limits.profile:
        # One long batch shows what the GPU sustains, where several short ones would not.
        share = min(limits.sampling_time(on_gpu), limits.timeout) / planned
        timer.finish(share, limits.batch_time if run.final else 0.0)
        if progress.runs == 0:
            timer.measure_memory(limits.trace_memory)


def serve_turns(
    suite: Suite | Failed,
    request: OpenState,
    clocks: Clocks,
    exchange: Callable[[Turn], object],
) -> ProcessRun:
    """`exchange` reports a turn, and waits for the next request."""

    def sample(sampling: Sampling) -> None:
        def report(figures: list[float | None], may_hand_over: bool = True) -> object:
            is_fit = may_hand_over and sampling.timer.has_quick_turns() and handover.is_alone()
            return exchange(Turn(figures, is_fit))

        asked = report([])
        while isinstance(asked, TakeTurn | HandOver):
            if isinstance(asked, TakeTurn):
                asked = report([sampling.take_turn(asked.core)])
            else:
                figures = handover.take_turns(asked, sampling.take_turn, clocks.fast)
                asked = report(figures, bool(figures))
        if not isinstance(asked, CloseState):
            raise UsageError(f"a worker cannot serve {type(asked).__name__} while a state is open")
        sampling.end_turns(asked)

    _padding = pad_heap()
    return _run_state(suite, request.target, request.limits, clocks, sample, request)


def call_for_profiler(suite: Suite | Failed, request: Profile, clocks: Clocks) -> ProcessRun:
    def call(sampling: Sampling) -> None:
        sampling.timer.call_for_profiler(request.label)

    return _run_state(suite, request.target, request.limits, clocks, call)


def _run_state(
    suite: Suite | Failed,
    target: Target,
    limits: Limits,
    clocks: Clocks,
    sample: Callable[[Sampling], None],
    turns: OpenState | None = None,
) -> ProcessRun:
    if isinstance(suite, Failed):
        return suite
    began, runs = clocks.fast(), list[Measured]()

    def measure(work: Work) -> None:
        was_changed = hold_threads(target.threads)
        gc.collect()  # the collector stays on, as in real use, but starts from nothing
        timer = make_timer(work, limits)
        timers.callback(timer.close)
        if was_changed:
            timer.note("torch's thread count was set back; choose it with threads=[...]")
        sample(sampling := Sampling(timer, limits, began, turns))
        runs.append(sampling.close())

    try:
        make_timer = open_device(target.device, clocks)
        with clean_slate(target.threads), contextlib.ExitStack() as timers:
            began = clocks.fast()  # a GPU's context is no part of its first state
            declared = suite.run(target, measure)
        if not runs:
            raise UsageError("the benchmark did not finish a state.exec; end it with one")
    except BaseException as error:
        return failure_of(error, target, (clocks.fast() - began) / 1e9)
    runs[0].counts = declared.counts
    runs[0].readings |= declared.readings
    return runs[0]


def failure_of(error: BaseException, target: Target, setup: float = 0.0) -> Skipped | Failed:
    if isinstance(error, Skip):
        return Skipped(str(error) or "no reason given", setup=setup)
    # It may have left a context open or CUDA in an error state, which must cost no other state.
    spoiled = target.device != "cpu" or not isinstance(error, AssertionError | UsageError)
    return Failed(describe_failure(error), spoiled, setup=setup)


def _warm_up(timer: BaseTimer, limits: Limits, warm: float) -> None:
    timer.first_call()
    now, cap = timer.clocks.fast, limits.cold_max_warmup_walltime or math.inf
    deadline = now() + cap * 1e9
    for _ in range(limits.cold_warmup_runs - 1):
        if now() >= deadline:
            break
        timer.warm_up_sample()
    most = min(MOST_WARM_UP, (deadline - now()) / 1e9)
    if not 0 < (latest := timer.first_seconds) < warm:
        latest = until_settled(timer.warm_up_sample, now, most, timer.least_warm_up, warm)
    timer.note_if_cached(latest)
    if limits.skip_time and latest < limits.skip_time:
        raise Skip(f"a call takes {latest:.3g} s, under --skip-time {limits.skip_time:g}")


def move_to_core(core: int | None) -> None:
    """Both sides use one core."""
    if core is not None:
        with held_to_core(core):
            pass
