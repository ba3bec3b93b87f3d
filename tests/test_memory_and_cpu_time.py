"""What a CPU state records beside its wall time."""

import signal
import sys
import tracemalloc

import numpy
import pytest

from benchjson.results import tags
from benchjson.timers import memory

from virtual import Time, measure, pooled

MIB = 1 << 20
QUICK = {"min_time": 0.01}


def peak(allocate, **options):
    time = Time()

    def call():
        time.spend(2e-4)
        allocate()

    return pooled(measure(lambda s: s.exec(call, **options), time, **QUICK), tags.CALL_MEMORY)


@pytest.mark.parametrize(
    "allocate", [lambda: bytes(MIB), lambda: [None] * (MIB // 8), lambda: numpy.empty(MIB, "u1")]
)
def test_objects_and_arrays_are_counted_and_before_is_not(allocate):
    assert peak(allocate, before=lambda: bytes(8 * MIB)) == pytest.approx(MIB, rel=0.01)
    assert not tracemalloc.is_tracing()


def test_tensors_are_counted_while_they_live(capfd):
    torch = pytest.importorskip("torch")
    x = torch.ones(MIB // 4)
    kept = [x + x]

    def call():
        kept.clear()
        for _ in range(3):
            (x + x).add(x)
        kept.append(x + x)

    assert peak(call) == pytest.approx(2 * MIB, rel=0.01)
    assert capfd.readouterr().err == ""


def test_one_process_traces_and_no_sample_is_traced():
    time, traced = Time(), []

    def call():
        traced.append(tracemalloc.is_tracing())
        time.spend(0.05 if traced[-1] else 0.01)

    found = measure(lambda state: state.exec(call), time, **QUICK)
    assert sum(traced) == 1 and len(found.runs) == 5
    assert set(found.samples) == {0.01}


def test_tracing_that_was_on_stays_on():
    tracemalloc.start()
    try:
        held = bytes(4 * MIB)
        assert peak(lambda: bytes(MIB)) == pytest.approx(len(held) / 4, rel=0.01)
        assert tracemalloc.is_tracing()
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_call_too_slow_to_trace_is_estimated():
    if not memory._reset_resident_peak():
        pytest.skip("this system keeps no peak of the resident set")

    def call():
        while tracemalloc.is_tracing():
            str(sum(range(1000)))
        return b"1" * (40 * MIB)

    size, estimated = memory.peak_memory(call, int, 0.01, exact=False, tries=1)
    assert estimated and size == pytest.approx(40 * MIB, rel=0.1)


@pytest.mark.skipif(sys.platform != "linux", reason="only there is tracing cut short")
@pytest.mark.parametrize("exact", [False, True])
def test_trace_memory_sets_no_time_limit(exact):
    time, limits = Time(), []

    def call():
        time.spend(0.01)
        limits.append(signal.getitimer(signal.ITIMER_VIRTUAL)[0])

    measure(lambda state: state.exec(call), time, trace_memory=exact, **QUICK)
    assert any(limits) == (not exact and bool(memory._reset_resident_peak()))


@pytest.mark.parametrize("mode", ["block", "before", "timer"])
def test_cpu_time_leaves_out_waiting_and_untimed_work(mode):
    time = Time()

    def call():
        time.spend(1e-4)
        time.clocks.sleep(3e-4)

    def with_timer(timer):
        time.spend(5e-4)
        with timer:
            call()

    def bench(state):
        before = (lambda: time.spend(5e-4)) if mode == "before" else None
        state.exec(with_timer if mode == "timer" else call, before=before, timer=mode == "timer")

    found = measure(bench, time, **QUICK)
    assert pooled(found, f"{tags.CPU_ONLY}/mean") == pytest.approx(4e-4)
    assert pooled(found, f"{tags.PROCESS_CPU}/mean") == pytest.approx(1e-4)


def test_a_clock_that_is_too_coarse_or_too_dear_gives_no_cpu_time():
    time = Time()
    found = measure(lambda s: s.exec(lambda: time.spend(1e-5), before=int), time, **QUICK)
    assert found.samples and pooled(found, f"{tags.PROCESS_CPU}/mean") is None
    time.clocks = time.clocks._replace(cpu=lambda: time.now // 15_000_000 * 15_000_000)
    found = measure(lambda state: state.exec(lambda: time.spend(1e-3)), time, **QUICK)
    assert found.samples and pooled(found, f"{tags.PROCESS_CPU}/mean") is None
