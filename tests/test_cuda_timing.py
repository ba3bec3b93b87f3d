"""The CUDA sequence, on a virtual device. benchmarks/gpu_check.py checks a real one."""

import itertools
import random

import pytest

from benchjson.results import tags
from benchjson.results.kernels import kernel_tag
from benchjson.results.model import Device, RunInfo
from benchjson.results.summaries import as_written
from benchjson.running.measurements import result_state
from benchjson.running.plan import PlannedBenchmark, PlannedState
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Target
from benchjson.timers.cuda import timer as cuda

from virtual import Gpu, Time, measure, pooled, total


@pytest.fixture
def gpu():
    return Gpu(Time())


def run(gpu, call, limits=(), **options):
    limits = {"processes": 1, "min_time": 0.02, **dict(limits)}
    return measure(lambda state: state.exec(call, **options), gpu.time, gpu, **limits)


def kernel_time(found):
    return pooled(found, f"{tags.KERNEL}/mean")


def notes(found):
    return pooled(found, tags.NOTES) or ""


def batch_time(found):
    return pooled(found, "nv/batch/time/gpu/mean")


def test_a_trial_is_flush_sync_block_start_launch_stop(gpu):
    run(gpu, lambda: gpu.launch(1e-3), {"batch": False, "trace": False})
    log = " ".join(gpu.log)
    assert log.partition("launch")[0].endswith("sync flush sync record ")  # the first is unblocked
    assert "flush sync block record launch record sync" in log


@pytest.mark.parametrize(("flush", "how"), [("clean", "read"), ("write", "write"), ("none", None)])
def test_the_flush_is_chosen_and_recorded(gpu, flush, how):
    found = run(gpu, lambda: gpu.launch(1e-4), {} if flush == "clean" else {"flush": flush})
    assert (gpu.flushed, pooled(found, tags.FLUSH)) == (how, flush)


@pytest.mark.parametrize("seconds", [2e-6, 3e-3])
def test_launch_latency_stays_out_of_cold_and_batch_times(gpu, seconds):
    found = run(gpu, lambda: gpu.launch(seconds, host=50e-6))
    assert (min(found.samples), max(found.samples)) == pytest.approx((seconds, seconds))
    assert (batch_time(found), kernel_time(found)) == pytest.approx((seconds, seconds))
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
    assert kernel_time(found) == pytest.approx(1e-3)


@pytest.mark.parametrize(
    ("seconds", "other_device"), [(1e-3, False), (20e-6, False), (20e-6, True)]
)
def test_without_a_trace_work_elsewhere_is_waited_for(gpu, seconds, other_device):
    gpu.other_devices = other_device
    found = run(gpu, lambda: gpu.launch(seconds, stream=8), {"trace": False})
    assert min(found.samples) == pytest.approx(seconds, abs=1e-5)
    assert notes(found) == f"{cuda.UNTRACED}; {cuda.AWAITED}"


def test_short_work_on_a_side_stream_after_a_kernel_of_ours_is_counted(gpu):
    def call():
        gpu.launch(2e-6)
        gpu.wait(8, 7)
        gpu.launch(19e-6, host=1e-6, stream=8)

    found = run(gpu, call)
    assert (kernel_time(found), notes(found)) == (pytest.approx(21e-6), cuda.FROM_TRACE)
    assert 21e-6 <= min(found.samples) <= max(found.samples) < 25e-6


def test_a_library_with_its_own_stream_is_timed_without_its_launch(gpu):
    def call():
        gpu.launch(187e-6, host=150e-6, stream=8)
        gpu.time.now = gpu.streams[8]

    found = run(gpu, call)
    assert (kernel_time(found), max(found.samples)) == pytest.approx((187e-6, 187e-6))


def test_streams_that_are_joined_keep_the_events_and_count_an_overlap_once(gpu):
    def call():
        gpu.wait(8, 7)
        gpu.launch(100e-6, stream=8, name="theirs")
        gpu.launch(60e-6, name="ours")
        gpu.wait(7, 8)

    found = run(gpu, call)
    assert (kernel_time(found), notes(found)) == (pytest.approx(100e-6), "")
    assert pooled(found, kernel_tag("ours", "time")) == pytest.approx(60e-6)


def test_the_spin_kernel_counts_in_the_call_and_not_before_it(gpu):
    found = run(gpu, lambda: gpu.block(8e-6), before=lambda: gpu.block(15e-6))
    assert kernel_time(found) == pytest.approx(8e-6)


def test_thousands_of_launches_on_our_stream_are_not_blamed_on_another(gpu):
    def call():
        for number in range(3000):
            gpu.launch(1e-6, host=4e-6)
            if number == 1000:  # the driver's queue is full
                gpu.time.now = gpu.streams[7]

    found = run(gpu, call)
    assert (kernel_time(found), "stream" in notes(found)) == (pytest.approx(3e-3), False)
    assert pooled(found, kernel_tag("kernel", "calls")) == 3000


@pytest.mark.parametrize("sync", [True, False])
def test_a_call_that_does_no_gpu_work_fails(gpu, sync):
    assert "does no work on the GPU" in run(gpu, lambda: gpu.time.spend(1e-4), sync=sync).failure


def refuse(records):
    raise RuntimeError("CUPTI")


@pytest.mark.parametrize(
    "edit",
    [
        refuse,
        lambda records: [],
        lambda records: records[: len(records) // 2],
        lambda records: [r for r in records if r.name != "kernel"],
        lambda records: [r._replace(name="renamed") for r in records],
        lambda records: [r._replace(start=r.start // 1000, end=r.end // 1000) for r in records],
        lambda records: [r._replace(start=0, end=0) for r in records],
        lambda records: records * 2,
        lambda records: None,
    ],
)
@pytest.mark.parametrize("sound_traces", [0, 1])
def test_the_events_stand_alone_whatever_the_trace_does(gpu, edit, sound_traces):
    edits = itertools.chain([list] * sound_traces, itertools.repeat(edit))
    gpu.edit_trace = lambda records: next(edits)(records)
    found = run(gpu, lambda: gpu.launch(1e-4))
    assert (min(found.samples), max(found.samples)) == pytest.approx((1e-4, 1e-4))
    assert (kernel_time(found), "the trace failed" in notes(found)) == (None, True)


def test_an_error_of_the_benchmark_under_the_trace_is_still_its_failure(gpu):
    found = run(gpu, lambda: gpu.launch(1e-4) if gpu.records is None else 1 / 0)
    assert "ZeroDivisionError" in found.failure


def test_cold_samples_meet_one_clock_and_batches_the_sustained_one(gpu):
    found = measure(
        lambda state: state.exec(lambda: gpu.launch(1.4e-3, hungry=True)), gpu.time, gpu
    )
    assert (max(found.samples), kernel_time(found)) == pytest.approx((1.4e-3, 1.4e-3))
    assert batch_time(found) == pytest.approx(1.4e-3 * gpu.SLOWED, rel=1e-3)
    assert notes(found) == cuda.BATCH_HELD_DOWN
    after = run(gpu, lambda: gpu.launch(1e-4))
    assert (max(after.samples), notes(after)) == (pytest.approx(1e-4), "")


def test_the_flags_for_warm_up_batches_and_recovery(gpu):
    def seconds(field, **limits):
        found = run(gpu, lambda: gpu.launch(1e-3), limits)
        return pooled(found, field) or total(found, field)

    assert seconds("setup", cold_warmup_runs=500) > 0.5
    assert seconds("setup", cold_warmup_runs=500, cold_max_warmup_walltime=0.1) < 0.15
    assert seconds(tags.BATCH_WALLTIME, batch_target_time=1) == pytest.approx(1, rel=0.05)
    rates = itertools.chain([1e9], itertools.repeat(2e9))
    gpu.rates = lambda: next(rates)
    seconds("setup", throttle_recovery_delay=3)
    assert max(gpu.time.pauses) == 3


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
    assert [pause for pause in gpu.time.pauses if pause > 0.01] == pytest.approx(
        [0.05, 0.05, 0.05, 0.125, 0.3125, 0.78125]
    )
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
        "bj/kernel/time/gpu/mean": 1e-3,
        "bj/kernel/flop_rate": 4e9,
        "bj/cold/peak_memory": 4096,
        "bj/cold/timer_overhead": 1.3e-6,
    }
    assert {tag: float(written[tag]) for tag in expected} == pytest.approx(expected)
