"""A real GPU, through torch and, where it is installed, NVML."""

import contextlib
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from benchjson import deps
from benchjson.errors import MissingDependencyError
from benchjson.timers import nvml
from benchjson.timers.cuda.device import Record

_FASTEST_CLOCK = 3.5e9  # where nothing tells; too high only lengthens the blocker
# Bytes. torch's allocator has one pool for blocks under 1 MiB, and one for larger ones.
_PADDING = (range(512, 1 << 20, 512), range(1 << 20, 32 << 20, 512))
OTHER_ALLOCATORS = ("cupy", "jax", "numba.cuda", "cuda.core", "pycuda", "tensorflow", "warp")

# A result's device field: (torch's property, factor).
_PROPERTIES = {
    "number_of_sms": ("multi_processor_count", 1),
    "max_threads_per_sm": ("max_threads_per_multi_processor", 1),
    "max_threads_per_block": ("max_threads_per_block", 1),
    "registers_per_sm": ("regs_per_multiprocessor", 1),
    "global_memory_size": ("total_memory", 1),
    "global_memory_bus_width": ("memory_bus_width", 1),
    "l2_cache_size": ("L2_cache_size", 1),
    "shared_memory_per_sm": ("shared_memory_per_multiprocessor", 1),
    "shared_memory_per_block": ("shared_memory_per_block", 1),
}
_CLOCKS = {
    "sm_default_clock_rate": ("clock_rate", nvml.SM_CLOCK),
    "global_memory_bus_peak_clock_rate": ("memory_clock_rate", nvml.MEMORY_CLOCK),
}


class TorchGpu:
    """Made once per worker and device, so that no state pays for the context."""

    def __init__(self, index: int) -> None:
        self._torch = deps.require("torch")
        self._cuda = self._torch.cuda
        self._index = index
        self._cuda.set_device(index)
        device = describe_gpu(index)
        self.default_clock_rate: float | None = device.get("sm_default_clock_rate")
        floats = device["l2_cache_size"] // 4
        self._twice_l2 = self._torch.zeros(2 * floats, dtype=self._torch.float32, device=index)
        self._l2 = self._twice_l2[:floats]
        self._nvml = nvml.NvmlDevice(device["uuid"])
        self._random = random.Random()  # the benchmark may seed the shared one
        self.begin_state()
        for by_writing in (True, False):  # kernels are loaded at their first launch
            self.flush_l2(by_writing)
        self.block(1e-6)

    def begin_state(self) -> None:
        self._cuda.set_device(self._index)
        self._padding: list[Any] = []
        self._cuda.empty_cache()
        self._padding += (
            self._torch.empty(size, dtype=self._torch.uint8, device=self._index)
            for size in map(self._random.choice, _PADDING)
        )
        self._allocations_before = self._allocations()
        self._others: list[int] = []
        self.follow_stream()

    def follow_stream(self) -> None:
        """Time the stream that is current on our device now, whichever device is current."""
        self._stream = self._cuda.current_stream(self._index)

    def new_event(self) -> Any:
        event = self._cuda.Event(enable_timing=True)
        self.record(event)  # creation is lazy, and binds the device
        return event

    def record(self, event: Any) -> None:
        event.record(self._stream)

    def flush_l2(self, by_writing: bool) -> None:
        """Writing leaves dirty lines, which the timed kernel must then write back."""
        self._l2.zero_() if by_writing else self._twice_l2.max()

    def block(self, seconds: float) -> None:
        with self._cuda.device(self._index):
            self._cuda._sleep(int(seconds * (self.default_clock_rate or _FASTEST_CLOCK)))

    def synchronize(self) -> None:
        for index in (*self._others, self._index):
            self._cuda.synchronize(index)

    def uses_other_devices(self) -> bool:
        now = self._allocations()
        self._others = [i for i in now if now[i] > self._allocations_before[i] or self._holds(i)]
        return bool(self._others)

    def clock_rate(self) -> float | None:
        return self._nvml.clock_rate()

    def is_held_back(self) -> bool:
        return self._nvml.is_held_back()

    def peak_bytes(self, call: Callable[[], object]) -> int | None:
        self._cuda.reset_peak_memory_stats(self._index)
        before = self._cuda.memory_allocated(self._index)
        call()
        peak = int(self._cuda.max_memory_allocated(self._index) - before)
        return peak if peak or sys.modules.keys().isdisjoint(OTHER_ALLOCATORS) else None

    def trace(self, run: Callable[[], object]) -> list[Record]:
        return trace_gpus(run)

    @contextlib.contextmanager
    def profiled(self, label: str) -> Iterator[None]:
        # A pushed range holds for this thread only, and autograd launches from another.
        started = self._cuda.nvtx.range_start(label)
        with self._cuda.nvtx.range(label), self._cuda.profiler.profile():
            yield
        self._cuda.nvtx.range_end(started)

    def capture(self, call: Callable[[], object], before: Any) -> Callable[[], object]:
        side = self._cuda.Stream(self._index)
        side.wait_stream(self._stream)
        with self._cuda.stream(side):  # libraries set up each stream on first use
            for step in filter(None, (before, call, before)):
                step()
        graph = self._cuda.CUDAGraph()
        with self._cuda.graph(graph, stream=side):
            call()
        self._stream.wait_stream(side)
        replay: Callable[[], object] = graph.replay
        return replay

    def _allocations(self) -> dict[int, int]:
        others = (index for index in range(self._cuda.device_count()) if index != self._index)
        return {i: self._cuda.memory_stats(i).get("allocation.all.allocated", 0) for i in others}

    def _holds(self, index: int) -> bool:
        return bool(self._cuda.memory_allocated(index))


def trace_gpus(run: Callable[[], object]) -> list[Record]:
    """The profiler sees every library's kernels and copies, not only torch's."""
    torch = deps.require("torch")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"torch\.(autograd\.)?profiler")
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            run()
            torch.cuda.synchronize()
    # The raw events, since building the profiler's tree of them takes longer than the trials.
    return [
        Record(
            e.start_ns(),
            e.start_ns() + e.duration_ns(),
            e.name(),
            e.device_resource_id(),
            e.device_index(),
        )
        for e in profile.profiler.kineto_results.events()
        if e.device_type() == torch.autograd.DeviceType.CUDA
        and not (hasattr(e, "is_user_annotation") and e.is_user_annotation())
    ]


def find_gpus() -> tuple[list[dict[str, Any]], str]:
    """Every visible GPU as a result's device, or else the reason that there is none."""
    try:
        torch = deps.require("torch")
    except MissingDependencyError as error:
        return [], f"no GPU: {error}"
    if not torch.cuda.is_available():
        build = (
            "this torch was built without CUDA" if torch.version.cuda is None else "none is visible"
        )
        return [], f"no GPU: {build}"
    return [describe_gpu(index) for index in range(torch.cuda.device_count())], ""


def describe_gpu(index: int) -> dict[str, Any]:
    cuda = deps.require("torch").cuda
    found = cuda.get_device_properties(index)
    device = {"id": index, "name": found.name, "sm_version": found.major * 100 + found.minor * 10}
    device["uuid"] = str(getattr(found, "uuid", index))  # for a cluster's locks; never recorded
    for field, (name, factor) in _PROPERTIES.items():
        if value := getattr(found, name, None):
            device[field] = value * factor
    # torch reads the clocks of the current device, whichever was asked for; older ones have none.
    is_like_current = found.name == cuda.get_device_properties(cuda.current_device()).name
    known = nvml.NvmlDevice(device["uuid"])
    for field, (name, clock) in _CLOCKS.items():
        kilohertz = getattr(found, name, 0) if is_like_current else 0
        if value := kilohertz * 1000 or known.highest_clock_rate(clock):
            device[field] = value
    if width := device.get("global_memory_bus_width") or known.bus_width():
        device["global_memory_bus_width"] = width
        if rate := device.get("global_memory_bus_peak_clock_rate"):
            device["global_memory_bus_bandwidth"] = 2 * rate * width // 8
    return device
