"""A state that stays set up, and is sampled a turn at a time when the parent says so."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import Any

from benchjson.measure.describe.benchmark import Benchmark
from benchjson.measure.messages import Turn, Visit, VisitRequest
from benchjson.measure.worker.clock import Clocks
from benchjson.measure.worker.sampler import Sampler
from benchjson.measure.worker.torch_gpu import TorchGpu
from benchjson.measure.worker.visit import collect_samples, run_state, warm_up

# Short enough that both sides meet the same spell; long enough to refill the caches.
TURN_SECONDS = 0.0028
_BATCH_SECONDS = 0.01


class _TurnStop:
    def add(self, sample: float) -> None:
        pass

    def stop_reason(self, elapsed: float) -> str | None:
        return "interleaved" if elapsed >= TURN_SECONDS else None


def take_turns(
    benchmark: Benchmark,
    request: VisitRequest,
    clocks: Clocks,
    gpu: TorchGpu | None,
    exchange: Callable[[Turn], tuple[str, Any]],
) -> Visit:
    """`exchange` reports a turn, and waits for the next request: `turn` with a core, or `close`."""
    visit = Visit(final=False)
    began = clocks.fast()

    def measure(sampler: Sampler) -> None:
        warm_up(sampler, request.limits)
        visit.setup = (clocks.fast() - began) / 1e9
        kind, core = exchange(Turn())
        while kind == "turn":
            _move_to(core)
            taken = len(visit.samples)
            collect_samples(sampler, _TurnStop())
            own = visit.samples[taken:]
            # A CPU's fastest block has warm caches and no interruption; a GPU's ticks need a mean.
            kind, core = exchange(Turn((sum(own) / len(own) if gpu else min(own)) if own else None))
        if gpu:
            sampler.finish(_BATCH_SECONDS, request.limits.timeout)

    run_state(benchmark, request.target, request.limits, clocks, gpu, visit, measure)
    return visit


def _move_to(core: int | None) -> None:
    """Both sides use one core. They are not kept there, or the benchmark's threads would be too."""
    if core is not None and sys.platform == "linux":
        allowed = os.sched_getaffinity(0)
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, {core})
            os.sched_setaffinity(0, allowed)
