"""A host clock around GPU work times the launch, so a cpu state does none and a Timer waits."""

import ctypes
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from benchjson import deps
from benchjson.errors import UsageError
from benchjson.suites.protocol import Work
from benchjson.timers.torch_gpu import OTHER_ALLOCATORS, trace_gpus

_GPU_LIBRARIES = ("torch", *OTHER_ALLOCATORS)
_ADVICE = 'add devices=["cuda"] to the benchmark, and put its data on state.device'


def refuse_gpu_work(call: Callable[[], object], work: Work) -> None:
    """Costs nothing unless this process has already used a GPU; then `call` runs once more."""
    if work.device_is_known:
        return
    torch = sys.modules.get("torch")
    through_torch = bool(torch and torch.cuda.is_initialized())
    if not work.sync and (kind := _other_accelerator(torch)):
        raise UsageError(
            f"this cpu state's process holds tensors on {kind}, so its time may be only a launch; "
            f"end the call with torch.{kind}.synchronize(), and pass sync=True to state.exec"
        )
    if not _uses_cuda(torch):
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


def device_used_by(work: Work) -> str:
    """cpu or cuda:N. The work is called only where this process could reach a GPU."""

    def call() -> None:
        for step in filter(None, (work.before, work.call)):
            if inspect.iscoroutine(outcome := step()):
                outcome.close()

    if sys.modules.keys().isdisjoint(_GPU_LIBRARIES) and not has_started_cuda():
        return "cpu"
    call()  # it may be the first to use the GPU
    torch = sys.modules.get("torch")
    if kind := _other_accelerator(torch):
        raise UsageError(
            f"this process holds tensors on {kind}, so a time may be only a launch; end the call "
            f'with torch.{kind}.synchronize(), and pass device="cpu" (to ab, devices="cpu")'
        )
    if not _uses_cuda(torch):
        return "cpu"
    cuda = deps.require("torch").cuda
    if work.before:
        work.before()
    cuda.synchronize()
    # The spin shows that the profiler works, so that no records can be trusted to mean no work.
    records = sorted(trace_gpus(lambda: (work.call(), cuda.synchronize(), cuda._sleep(0))))
    if not records:
        raise UsageError(
            'the profiler cannot tell whether this call uses the GPU; pass device="cuda:0" or '
            'device="cpu" (to ab, as devices=)'
        )
    return f"cuda:{records[0].device}" if len(records) > 1 else "cpu"


def _uses_cuda(torch: Any) -> bool:
    """torch also counts as initialized after merely listing the GPUs. ROCm has no CUDA driver."""
    if sys.platform == "linux" and not (torch and torch.version.hip):
        return has_cuda_context()
    return bool(torch and torch.cuda.is_initialized())


def _other_accelerator(torch: Any) -> str | None:
    if torch is None:
        return None
    if torch.xpu.is_initialized() and any(
        map(torch.xpu.memory_allocated, range(torch.xpu.device_count()))
    ):
        return "xpu"
    on_mps = torch.backends.mps.is_available() and torch.mps.current_allocated_memory()
    return "mps" if on_mps else None


def _launches_kernels(call: Callable[[], object]) -> bool:
    sys.modules["torch"].cuda.synchronize()
    return bool(trace_gpus(call))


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
    return _loaded_driver().cuCtxSynchronize if has_cuda_context() else None


def _loaded_driver() -> Any:
    """CUDA's, if some library has loaded it already."""
    if sys.platform != "linux":
        return None
    try:
        return ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return None


def has_started_cuda() -> bool:
    """Even by counting the GPUs. A forked child could then not use them."""
    driver = _loaded_driver()
    return driver is not None and driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0


def has_cuda_context() -> bool:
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
