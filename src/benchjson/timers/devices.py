"""Which timer measures on which device. A new timer is a module, and a line here."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import cache

from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Command, Work
from benchjson.timers.base import BaseTimer
from benchjson.timers.clock import Clocks
from benchjson.timers.cpu import CpuTimer
from benchjson.timers.cuda.timer import CudaTimer
from benchjson.timers.reported import ReportedTimer
from benchjson.timers.torch_gpu import TorchGpu
from benchjson.timers.uncollected import UncollectedTimer

MakeTimer = Callable[[Work, Limits], BaseTimer]


def open_device(device: str, clocks: Clocks) -> MakeTimer:
    """Before each state is set up. `device` is cpu or cuda:N."""
    kind, _, index = device.partition(":")
    return _DEVICES[kind](index, clocks)


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    """In the user's own process: afterwards its current GPU is as before, and our buffers gone."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    current = cuda.current_device() if cuda and cuda.is_initialized() else None
    try:
        yield
    finally:
        getattr(_gpu, "cache_clear", int)()
        if cuda and current is not None:
            cuda.set_device(current)


def _cpu(index: str, clocks: Clocks) -> MakeTimer:
    def make(work: Work, limits: Limits) -> BaseTimer:
        if isinstance(work.call, Command):
            from benchjson.timers.command import CommandTimer

            return CommandTimer(work, clocks)
        if work.reports:
            return ReportedTimer(work, clocks)
        return (CpuTimer if work.collects else UncollectedTimer)(work, clocks)

    return make


def _cuda(index: str, clocks: Clocks) -> MakeTimer:
    gpu = _gpu(int(index))
    gpu.begin_state()
    return lambda work, limits: CudaTimer(work, clocks, gpu, limits)


_gpu = cache(TorchGpu)
_DEVICES = {"cpu": _cpu, "cuda": _cuda}
