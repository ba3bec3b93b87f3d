"""What NVML knows about a GPU. Every answer is None without nvidia-ml-py, or where it refuses."""

import contextlib
from functools import cache
from typing import Any

from benchjson import deps
from benchjson.errors import BenchjsonError

SM_CLOCK, MEMORY_CLOCK = 1, 2

# The reasons for a lower clock: power cap, hardware slowdown, two thermal ones, power brake.
_HELD_BACK = 0x4 | 0x8 | 0x20 | 0x40 | 0x80


class NvmlDevice:
    def __init__(self, uuid: str) -> None:
        """By UUID, because NVML's indices ignore CUDA_VISIBLE_DEVICES."""
        self._handle = _call("nvmlDeviceGetHandleByUUID", f"GPU-{uuid}")
        if self._handle is None:  # a MIG slice has the clocks of the GPU that it is cut from
            own = _call("nvmlDeviceGetHandleByUUID", f"MIG-{uuid}")
            if own is not None:
                self._handle = _call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", own)

    def clock_rate(self) -> int | None:
        return self._hertz("nvmlDeviceGetClockInfo", SM_CLOCK)

    def highest_clock_rate(self, clock: int) -> int | None:
        return self._hertz("nvmlDeviceGetMaxClockInfo", clock)

    def bus_width(self) -> int | None:
        return self._ask("nvmlDeviceGetMemoryBusWidth")

    def is_held_back(self) -> bool:
        reasons = self._ask("nvmlDeviceGetCurrentClocksEventReasons")
        if reasons is None:  # its name before driver 535
            reasons = self._ask("nvmlDeviceGetCurrentClocksThrottleReasons")
        return bool((reasons or 0) & _HELD_BACK)

    def _hertz(self, function: str, clock: int) -> int | None:
        return (self._ask(function, clock) or 0) * 1_000_000 or None

    def _ask(self, function: str, *arguments: int) -> int | None:
        return None if self._handle is None else _call(function, self._handle, *arguments)


def driver_version() -> str | None:
    version = _call("nvmlSystemGetDriverVersion")
    return None if version is None else str(version)


def _call(function: str, *arguments: object) -> Any:
    if (library := _library()) and hasattr(library, function):
        with contextlib.suppress(library.NVMLError):
            return getattr(library, function)(*arguments)
    return None


@cache
def _library() -> Any:
    with contextlib.suppress(BenchjsonError):
        library = deps.require("pynvml")
        with contextlib.suppress(library.NVMLError):
            library.nvmlInit()
            return library
    return None
