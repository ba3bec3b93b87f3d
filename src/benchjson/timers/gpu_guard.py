"""A host clock around GPU work times the launch, so a cpu state does none and a Timer waits."""

import ctypes
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

from benchjson.errors import UsageError
from benchjson.suites.protocol import Work

_ADVICE = 'add devices=["cuda"] to the benchmark, and put its data on state.device'


def refuse_gpu_work(call: Callable[[], object], work: Work) -> None:
    """Costs nothing unless this process has already used a GPU; then `call` runs once more."""
    torch = sys.modules.get("torch")
    through_torch = bool(torch and torch.cuda.is_initialized())
    # torch also counts as initialized after merely listing the GPUs.
    if not (_has_cuda_context() if sys.platform == "linux" else through_torch):
        return
    if through_torch:
        if work.before:
            work.before()
        if _launches_kernels(call):
            raise UsageError(f"the timed call of this cpu state works on the GPU; {_ADVICE}")
    elif not work.sync:
        raise UsageError(
            f"this cpu state's process uses the GPU, so its time may be only a launch; {_ADVICE}, "
            "or pass sync=True to state.exec if the call leaves no GPU work unfinished"
        )


def _launches_kernels(call: Callable[[], object]) -> bool:
    """The profiler sees every library's kernels and copies, not only torch's."""
    torch = sys.modules["torch"]
    torch.cuda.synchronize()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as trace:
            call()
            torch.cuda.synchronize()
        return any(event.device_type == torch.autograd.DeviceType.CUDA for event in trace.events())


def gpu_synchronizer() -> Callable[[], object] | None:
    """What waits for the work that this process has queued, if it could queue any."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_available():
        # Synchronizing a GPU that was never used would make a context there.
        used = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        others = [i for i in used if len(used) > 1 and torch.cuda.memory_reserved(i)]

        def synchronize() -> None:
            for index in others:
                torch.cuda.synchronize(index)
            torch.cuda.synchronize()

        return synchronize
    accelerator = getattr(torch, "accelerator", None)  # MPS, XPU and the like, from torch 2.6
    if accelerator and accelerator.is_available():
        return accelerator.synchronize  # type: ignore[no-any-return]
    return _loaded_driver().cuCtxSynchronize if _has_cuda_context() else None


def _loaded_driver() -> Any:
    """CUDA's, if some library has loaded it already."""
    if sys.platform != "linux":
        return None
    try:
        return ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return None


def _has_cuda_context() -> bool:
    """Made by any library."""
    if (driver := _loaded_driver()) is None:
        return False
    count, flags, active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    driver.cuDeviceGetCount(ctypes.byref(count))
    for device in range(count.value):
        driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active))
        if active.value:
            return True
    return False
