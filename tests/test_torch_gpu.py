"""What is asked of torch and NVML, with stand-ins for both."""

import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from benchjson.timers import gpu_guard, nvml, torch_gpu

from virtual import Time, measure


class Nvml:
    """An old driver, whose second GPU is cut into MIG slices."""

    class NVMLError(Exception):
        pass

    def nvmlDeviceGetHandleByUUID(self, uuid):
        if uuid not in ("GPU-a", "MIG-b"):
            raise self.NVMLError
        return uuid

    def __getattr__(self, name):
        answers = {
            "DeviceHandleFromMigDeviceHandle": lambda handle: "GPU-b",
            "MaxClockInfo": lambda handle, clock: {"GPU-a": 1000, "GPU-b": 2000}[handle] * clock,
            "CurrentClocksThrottleReasons": lambda handle: 0x4,
        }
        return answers.get(
            name.removeprefix("nvmlDeviceGet"), mock.Mock(side_effect=self.NVMLError)
        )


@pytest.fixture
def torch(monkeypatch):
    torch = mock.MagicMock(get_num_threads=lambda: 1)
    torch.version.hip = None
    torch.xpu.is_initialized.return_value = torch.backends.mps.is_available.return_value = False
    shared = {"major": 9, "minor": 0, "L2_cache_size": 1024, "memory_bus_width": 8}
    gpus = [SimpleNamespace(name=name, uuid=name, **shared) for name in "ab"]
    torch.cuda.get_device_properties, torch.cuda.current_device = gpus.__getitem__, lambda: 0
    torch.cuda.device_count = lambda: 1
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.delitem(sys.modules, "torch._dynamo", raising=False)
    monkeypatch.setattr(nvml, "_library", Nvml)
    return torch


def test_clocks_that_torch_lacks_or_takes_from_another_gpu_come_from_nvml(torch):
    def clocks(index):
        device = torch_gpu.describe_gpu(index)
        return device["sm_default_clock_rate"], device["global_memory_bus_bandwidth"]

    assert clocks(0) == (1e9, 4e9)
    for index in (0, 1):
        vars(torch.cuda.get_device_properties(index)).update(clock_rate=7, memory_clock_rate=8)
    assert (clocks(0), clocks(1)) == ((7000, 16000), (2e9, 8e9))


def test_an_old_driver_still_says_that_it_throttles(torch, monkeypatch):
    library = Nvml()
    monkeypatch.setattr(nvml, "_library", lambda: library)
    assert (nvml.NvmlDevice("b").is_held_back(), nvml.NvmlDevice("c").is_held_back()) == (
        True,
        False,
    )


@pytest.mark.parametrize(("peak", "cupy", "seen"), [(0, False, 0), (0, True, None), (8, True, 8)])
def test_memory_that_another_library_may_hold_is_absent(torch, monkeypatch, peak, cupy, seen):
    torch.cuda.memory_allocated = lambda index: 100
    torch.cuda.max_memory_allocated = lambda index: 100 + peak
    if cupy:
        monkeypatch.setitem(sys.modules, "cupy", mock.Mock())
    assert torch_gpu.TorchGpu(0).peak_bytes(lambda: None) == seen


def failure_on_the_cpu(**options):
    time = Time()
    return measure(lambda state: state.exec(lambda: time.spend(1e-3), **options), time).failure


@pytest.mark.parametrize("rocm", [True, False])
@pytest.mark.parametrize("launches", [True, False])
def test_a_cpu_state_that_works_on_the_gpu_fails(torch, monkeypatch, launches, rocm):
    torch.version.hip = "6.2" if rocm else None
    monkeypatch.setattr(gpu_guard, "has_cuda_context", lambda: not rocm)
    monkeypatch.setattr(gpu_guard, "trace_gpus", lambda call: ["kernel"] * launches)
    failure = failure_on_the_cpu()
    assert ('add devices=["cuda"]' in failure) if launches else failure is None


@pytest.mark.parametrize("kind", ["mps", "xpu"])
def test_a_cpu_state_with_tensors_on_another_accelerator_must_wait_for_it(torch, kind):
    torch.cuda.is_initialized.return_value = False
    torch.xpu.device_count.return_value = 1
    torch.xpu.is_initialized.return_value = kind == "xpu"
    torch.backends.mps.is_available.return_value = kind == "mps"
    assert f"torch.{kind}.synchronize()" in failure_on_the_cpu()
    assert failure_on_the_cpu(sync=True) is None
