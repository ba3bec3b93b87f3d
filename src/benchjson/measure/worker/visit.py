"""One visit: set a state up, warm it up, and sample it until its limits say stop."""

import gc
from collections.abc import Callable
from typing import Protocol

from benchjson.errors import UsageError
from benchjson.measure.describe.benchmark import THREADS_AXIS, Benchmark
from benchjson.measure.describe.calling import call_with_axes
from benchjson.measure.describe.state import Skipped, State, Work
from benchjson.measure.messages import Target, Visit, VisitRequest
from benchjson.measure.worker import hygiene
from benchjson.measure.worker.clock import Clocks, UnixTime
from benchjson.measure.worker.cpu import CpuSampler
from benchjson.measure.worker.cuda import CudaSampler
from benchjson.measure.worker.failures import describe_failure
from benchjson.measure.worker.sampler import Sampler
from benchjson.measure.worker.torch_gpu import TorchGpu
from benchjson.stats.stopping import Limits, VisitStop

# What further visits may spend on setting up and warming up again. Two are worth more than that,
# because only a second process shows how far the first can be trusted.
REVISIT_SECONDS = 2.0
SECOND_VISIT_SECONDS = 5.0


class Stop(Protocol):
    def add(self, sample: float) -> None: ...

    def stop_reason(self, elapsed: float) -> str | None: ...


def visits_worth_making(processes: int, setup: float) -> int:
    affordable = 1 + int(REVISIT_SECONDS / max(setup, 1e-9))
    return min(processes, max(affordable, 2 if setup <= SECOND_VISIT_SECONDS else 1))


def make_visit(
    benchmark: Benchmark, request: VisitRequest, clocks: Clocks, gpu: TorchGpu | None
) -> Visit:
    visit = Visit()
    began = clocks.fast()

    def measure(sampler: Sampler) -> None:
        limits, progress = request.limits, request.progress
        if not limits.profile:
            warm_up(sampler, limits)
        visit.setup = (clocks.fast() - began) / 1e9
        planned = request.processes
        if request.may_thin:
            planned = visits_worth_making(
                planned, min(visit.setup, progress.least_setup or visit.setup)
            )
        left = max(planned - progress.visits, 1)
        stop = VisitStop(
            limits, bool(gpu), progress.samples, progress.walltime, progress.visits, left
        )
        sampler.begin()
        collect_samples(sampler, None if limits.profile else stop)
        if not limits.profile:
            sampler.finish(limits.min_time / planned, limits.timeout / planned)
        visit.final = left == 1 or progress.walltime + visit.walltime > limits.timeout

    run_state(benchmark, request.target, request.limits, clocks, gpu, visit, measure)
    visit.setup = visit.setup or (clocks.fast() - began) / 1e9
    return visit


def run_state(
    benchmark: Benchmark,
    target: Target,
    limits: Limits,
    clocks: Clocks,
    gpu: TorchGpu | None,
    visit: Visit,
    measure: Callable[[Sampler], None],
) -> None:
    """Call the benchmark; its `state.exec` calls `measure`. A skip or a failure ends in `visit`."""
    measured = False

    def execute(work: Work) -> None:
        nonlocal measured
        if hygiene.hold_threads(target.threads):
            visit.notes.append("torch's thread count was set back; choose it with threads=[...]")
        gc.collect()  # the collector stays on, as in real use, but starts from nothing
        if gpu:
            gpu.follow_stream()
            measure(CudaSampler(work, clocks, visit, gpu, limits))
        else:
            measure(CpuSampler(work, clocks, visit))
        measured = True

    try:
        axes = benchmark.values_at(target.labels) | {THREADS_AXIS: target.threads}
        state = State(axes, target.device, target.threads, execute)
        call_with_axes(benchmark.function, (state,), axes)
        if not measured:
            raise UsageError("the benchmark did not finish a state.exec; end it with one")
        visit.counts, visit.customs = state.counts, list(state.customs.values())
    except Skipped as skip:
        visit.final, visit.skip_reason = True, str(skip) or "no reason given"
    except BaseException as error:
        visit.final, visit.failure = True, describe_failure(error)
        # It may have left a context open or CUDA in an error state, which must cost no other state.
        visit.worker_spoiled = gpu is not None or not isinstance(error, AssertionError | UsageError)


def warm_up(sampler: Sampler, limits: Limits) -> None:
    latest = sampler.warm_up()
    if limits.skip_time and latest < limits.skip_time:
        raise Skipped(f"a call takes {latest:.3g} s, under --skip-time {limits.skip_time:g}")


def collect_samples(sampler: Sampler, stop: Stop | None) -> None:
    """Add samples to the sampler's visit. Without `stop`, take the one that --profile wants."""
    visit, now = sampler.visit, sampler.clocks.fast
    unix_time = UnixTime(sampler.clocks)
    stamps = []
    reason = None
    began = stamp = now()
    while not reason:
        seconds = sampler.sample() if stop else sampler.profile_sample()
        if seconds is not None:
            visit.samples.append(seconds)
            visit.calls += sampler.calls
            stamps.append(stamp)
            if stop:
                stop.add(seconds)
        stamp = now()
        reason = stop.stop_reason((stamp - began) / 1e9) if stop else "profile"
    visit.walltime += (stamp - began) / 1e9
    visit.stop_reason = reason
    visit.stamps += unix_time.convert(stamps)
