"""Which timer measures on which device. A new timer is a module, and a line here."""

from collections.abc import Callable
from functools import cache

from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Work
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


def _cpu(index: str, clocks: Clocks) -> MakeTimer:
    def make(work: Work, limits: Limits) -> BaseTimer:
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
