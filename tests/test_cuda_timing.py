"""The CUDA sequence, on a virtual device. benchmarks/gpu_check.py checks a real one."""

import itertools
import random
import sys
from unittest import mock

import pytest

from benchjson.results import tags
from benchjson.results.model import Device, RunInfo
from benchjson.results.summaries import as_written
from benchjson.running.measurements import result_state
from benchjson.running.plan import PlannedBenchmark, PlannedState
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Target
from benchjson.timers import cuda, gpu_guard

from virtual import Gpu, Time, measure, pooled, total


@pytest.fixture
def gpu():
    return Gpu(Time())


def run(gpu, call, limits=(), **options):
    limits = {"processes": 1, "min_time": 0.02, **dict(limits)}
    return measure(lambda state: state.exec(call, **options), gpu.time, gpu, **limits)


def batch_time(found):
    return pooled(found, "nv/batch/time/gpu/mean")


def test_a_trial_is_flush_sync_block_start_launch_stop(gpu):
    run(gpu, lambda: gpu.launch(1e-3), {"batch": False})
    assert gpu.log[:6] == ["sync", "flush", "sync", "record", "launch", "record"]  # never blocked
    assert gpu.log[-7:] == ["flush", "sync", "block", "record", "launch", "record", "sync"]


@pytest.mark.parametrize("seconds", [2e-6, 3e-3])
def test_launch_latency_stays_out_of_cold_and_batch_times(gpu, seconds):
    found = run(gpu, lambda: gpu.launch(seconds, host=50e-6))
    assert (min(found.samples), max(found.samples)) == pytest.approx((seconds, seconds))
    assert batch_time(found) == pytest.approx(seconds)
    assert max(found.parts[0].samples[tags.COLD_CPU]) == pytest.approx(seconds + 50e-6, abs=5e-6)
    assert pooled(found, tags.NOTES) is None


def test_a_first_call_that_compiles_is_untimed(gpu):
    hosts = itertools.chain([20.0], itertools.repeat(8e-6))
    found = run(gpu, lambda: gpu.launch(1e-5, host=next(hosts)))
    assert max(found.samples) == pytest.approx(1e-5)


def test_a_blocker_that_ends_too_soon_is_lengthened_and_the_trial_repeated(gpu):
    generator = random.Random(0)
    found = run(gpu, lambda: gpu.launch(2e-6, host=generator.choice([8e-6] * 9 + [2e-4])))
    assert max(found.samples) == pytest.approx(2e-6)
    assert batch_time(found) == pytest.approx(2e-6)


@pytest.mark.parametrize("declared", [True, False])
def test_a_call_that_synchronizes_runs_unblocked(gpu, declared):
    found = run(gpu, lambda: (gpu.launch(1e-3), gpu.synchronize()), sync=declared)
    assert max(found.samples) == pytest.approx(1e-3, abs=1e-5)
    assert (cuda.UNBLOCKED in (pooled(found, tags.NOTES) or "")) != declared
    assert bool(pooled(found, "nv/batch/sample_size")) != declared


@pytest.mark.parametrize(
    ("seconds", "other_device"), [(1e-3, False), (20e-6, False), (20e-6, True)]
)
def test_work_on_another_stream_or_device_is_waited_for(gpu, seconds, other_device):
    gpu.other_devices = other_device
    found = run(gpu, lambda: gpu.launch(seconds, elsewhere=True))
    assert min(found.samples) == pytest.approx(seconds, abs=1e-5)
    assert pooled(found, tags.NOTES) == cuda.ESCAPED


def test_a_long_call_that_synchronizes_does_not_wait_out_ever_longer_blockers(gpu):
    found = run(gpu, lambda: (gpu.launch(1.0), gpu.synchronize()), {"batch": False})
    assert total(found, "setup") < 10


def test_a_tiny_noisy_kernel_stops_early_and_says_why(gpu):
    generator = random.Random(0)
    found = run(
        gpu, lambda: gpu.launch(generator.choice([2e-6, 3e-6])), {"processes": 5, "min_time": 0.1}
    )
    assert pooled(found, tags.STOP_REASON) in ("stable noise", "stable mean")
    assert total(found, "walltime") < 1


def test_throttled_trials_are_dropped_with_growing_pauses(gpu):
    rates = itertools.chain([1e9] * 6, itertools.repeat(1.9e9))
    gpu.rates = lambda: next(rates)
    found = run(gpu, lambda: gpu.launch(1e-3))
    assert gpu.time.pauses == pytest.approx([0.05, 0.05, 0.05, 0.125, 0.3125, 0.78125])
    assert (pooled(found, tags.THROTTLED), pooled(found, tags.CLOCK_RATE)) == (6, 1.9e9)


def test_every_trial_throttled_is_a_reason_and_a_locked_clock_is_not_throttling(gpu):
    gpu.rates = lambda: 1e9
    assert "every trial was throttled" in run(gpu, lambda: gpu.launch(1e-3), {"timeout": 2}).failure
    gpu.held_back = False
    assert run(gpu, lambda: gpu.launch(1e-3)).failure is None


def test_before_timer_and_graph(gpu):
    def timed_part(timer):
        gpu.launch(1e-3)
        with timer:
            gpu.launch(5e-6)

    for found in (
        run(gpu, lambda: gpu.launch(5e-6), before=lambda: gpu.launch(1e-3)),
        run(gpu, timed_part, timer=True),
    ):
        assert (max(found.samples), pooled(found, "nv/batch/sample_size")) == (
            pytest.approx(5e-6),
            None,
        )
    assert batch_time(run(gpu, lambda: gpu.launch(1e-3), cuda_graph=True)) == pytest.approx(5e-6)


def test_an_error_on_the_gpu_retires_the_worker(gpu):
    found = run(gpu, lambda: 1 / 0)
    assert (found.runs[0].spoiled, "ZeroDivisionError" in found.failure) == (True, True)


def test_summaries(gpu):
    def function(state):
        state.count(elements=1000, flops=4e6, bytes_read=3e8, bytes_written=2e8)
        state.exec(lambda: gpu.launch(1e-3))

    gpu.default_clock_rate = 2.5e9
    found = measure(function, gpu.time, gpu)
    device = Device(
        0, "GPU", sm_default_clock_rate=2_500_000_000, global_memory_bus_bandwidth=10**12
    )
    planned = PlannedState(Target("", "f", {}, "cuda:0", 1), 0, {}, [], Limits(), False, None)
    benchmark, info = PlannedBenchmark("f", 0, [], [planned]), RunInfo(1, "0", "run", True)
    state = result_state(benchmark, planned, device, found, info)
    written = {s.tag: s.data[0].value for s in as_written(state.summaries)}
    expected = {
        "nv/cold/time/gpu/mean": 1e-3,
        "nv/batch/time/gpu/mean": 1e-3,
        "nv/cold/bw/item_rate": 1e6,
        "nv/cold/bw/global/bytes_per_second": 5e11,
        "nv/cold/bw/global/utilization": 0.5,
        "nv/cold/sm_clock_rate/scaling/percent": 0.8,
        "bj/cold/flop_rate": 4e9,
        "bj/cold/peak_memory": 4096,
        "bj/cold/timer_overhead": 1.3e-6,
    }
    assert {tag: float(written[tag]) for tag in expected} == pytest.approx(expected)


@pytest.mark.parametrize("launches", [True, False])
def test_a_cpu_state_that_works_on_the_gpu_fails(monkeypatch, launches):
    torch = mock.Mock(**{"cuda.is_initialized.return_value": True, "get_num_threads": lambda: 1})
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(gpu_guard, "_has_cuda_context", lambda: True)
    monkeypatch.setattr(gpu_guard, "_launches_kernels", lambda call: launches)
    monkeypatch.delitem(sys.modules, "torch._dynamo", raising=False)
    time = Time()
    failure = measure(lambda state: state.exec(lambda: time.spend(1e-3)), time).failure
    assert ('add devices=["cuda"]' in failure) if launches else failure is None
