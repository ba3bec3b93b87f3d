"""A real GPU, through torch and, where it is installed, NVML."""

from collections.abc import Callable
from functools import cache
from typing import Any

from benchjson import deps
from benchjson.errors import BenchjsonError, MissingDependencyError

# NVML's reasons for a lower clock: power cap, hardware slowdown, two thermal ones, power brake.
_HELD_BACK = 0x4 | 0x8 | 0x20 | 0x40 | 0x80
_FASTEST_CLOCK = 3.5e9  # for a torch too old to tell; too high only lengthens the blocker

# A result's device field: (torch's property, factor).
_PROPERTIES = {
    "sm_default_clock_rate": ("clock_rate", 1000),
    "number_of_sms": ("multi_processor_count", 1),
    "max_threads_per_sm": ("max_threads_per_multi_processor", 1),
    "max_threads_per_block": ("max_threads_per_block", 1),
    "registers_per_sm": ("regs_per_multiprocessor", 1),
    "global_memory_size": ("total_memory", 1),
    "global_memory_bus_peak_clock_rate": ("memory_clock_rate", 1000),
    "global_memory_bus_width": ("memory_bus_width", 1),
    "l2_cache_size": ("L2_cache_size", 1),
    "shared_memory_per_sm": ("shared_memory_per_multiprocessor", 1),
    "shared_memory_per_block": ("shared_memory_per_block", 1),
}


class TorchGpu:
    """Made once per worker and device, so that no state pays for the context."""

    def __init__(self, index: int) -> None:
        self._torch = deps.require("torch")
        self._cuda = self._torch.cuda
        self._index = index
        device = describe_gpu(index)
        self.default_clock_rate: float | None = device.get("sm_default_clock_rate")
        self._l2 = self._torch.empty(device["l2_cache_size"], dtype=self._torch.uint8, device=index)
        self._nvml, self._handle = _nvml_handle(index)
        self.begin_state()
        self.flush_l2()
        self.block(1e-6)

    def begin_state(self) -> None:
        self._cuda.set_device(self._index)
        self._cuda.empty_cache()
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

    def flush_l2(self) -> None:
        self._l2.zero_()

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
        megahertz = self._ask("nvmlDeviceGetClockInfo", 1)  # 1 is NVML_CLOCK_SM
        return megahertz * 1e6 if megahertz else None

    def is_held_back(self) -> bool:
        return bool((self._ask("nvmlDeviceGetCurrentClocksEventReasons") or 0) & _HELD_BACK)

    def peak_bytes(self, call: Callable[[], object]) -> int:
        self._cuda.reset_peak_memory_stats(self._index)
        before = self._cuda.memory_allocated(self._index)
        call()
        return int(self._cuda.max_memory_allocated(self._index) - before)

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

    def _ask(self, function: str, *arguments: int) -> Any:
        if self._handle is None:
            return None
        try:
            return getattr(self._nvml, function)(self._handle, *arguments)
        except self._nvml.NVMLError:
            return None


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
    found = deps.require("torch").cuda.get_device_properties(index)
    device = {"id": index, "name": found.name, "sm_version": found.major * 100 + found.minor * 10}
    device["uuid"] = str(getattr(found, "uuid", index))  # for a cluster's locks; never recorded
    for field, (name, factor) in _PROPERTIES.items():
        if value := getattr(found, name, None):
            device[field] = value * factor
    clock, width = (
        device.get("global_memory_bus_peak_clock_rate"),
        device.get("global_memory_bus_width"),
    )
    if clock and width:
        device["global_memory_bus_bandwidth"] = 2 * clock * width // 8
    return device


def driver_version() -> str | None:
    nvml, handle = _nvml_handle(0)
    return None if handle is None else str(nvml.nvmlSystemGetDriverVersion())


@cache
def _nvml_handle(index: int) -> tuple[Any, Any]:
    try:
        nvml = deps.require("pynvml")
    except BenchjsonError:
        return None, None
    # By UUID, because NVML's indices ignore CUDA_VISIBLE_DEVICES.
    uuid = deps.require("torch").cuda.get_device_properties(index).uuid
    try:
        nvml.nvmlInit()
        return nvml, nvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
    except nvml.NVMLError:
        return None, None
