"""Invented time: a clock that moves only when told, and a GPU that runs on it."""

import contextlib
from functools import partial
from unittest import mock

from benchjson.results.model import Device, Meta, RunInfo
from benchjson.results.pooling import pool
from benchjson.running.measurements import Measurements
from benchjson.running.messages import Measure
from benchjson.running.plan import Plan, PlannedBenchmark, PlannedState
from benchjson.running.provenance import new_run_id
from benchjson.running.result_file import ResultFile, RunResult
from benchjson.running.worker.measuring import measure_state
from benchjson.stats.stopping import Limits
from benchjson.suites.decorator.benchmark import MODULE_ATTRIBUTE, benchmark
from benchjson.suites.protocol import Target
from benchjson.timers import devices
from benchjson.timers.clock import Clocks
from benchjson.timers.cuda.device import Record

EPOCH = 1_800_000_000_000_000_000


class Time:
    def __init__(self):
        self.now = 0  # nanoseconds
        self.pauses = []
        self.preemptions = []
        self.clocks = Clocks(
            lambda: self.now,
            lambda: EPOCH + self.now,
            self._sleep,
            self._on_core,
            self._watch,
        )

    def spend(self, seconds):
        self.now += round(seconds * 1e9)

    def preempt(self, seconds):
        self.preemptions.append(seconds)
        self.spend(seconds)

    def _watch(self):
        pauses, preemptions = len(self.pauses), len(self.preemptions)
        return lambda: len(self.pauses) == pauses and len(self.preemptions) > preemptions

    def _on_core(self):
        return self.now - round((sum(self.pauses) + sum(self.preemptions)) * 1e9)

    def _sleep(self, seconds):
        self.pauses.append(seconds)
        self.spend(seconds)


class Event:
    def __init__(self, time):
        self.time, self.at = time, 0

    def query(self):
        return self.at <= self.time.now

    def synchronize(self):
        self.time.now = max(self.time.now, self.at)

    def elapsed_time(self, end):
        assert end.query()
        return (end.at - self.at) / 1e6


class Gpu:
    """The timed stream, 7, and any others. Hungry kernels lower its clock until it has rested."""

    default_clock_rate = 2e9
    EVENT = 1300  # nanoseconds
    SPIN = "at::cuda::(anonymous namespace)::spin_kernel(long)"
    BOOST = 20e6  # nanoseconds of hungry work that the boost clock lasts for
    SLOWED = 1.2

    def __init__(self, time):
        self.time, self.log = time, []
        self.streams = {7: 0}  # when each is free
        self.rates = lambda: 2e9
        self.held_back, self.other_devices = True, False
        self.records = self.flushed = None
        self.edit_trace = lambda records: records
        self.heat = self.heated = 0
        self.slowed = False

    def launch(self, seconds, host=8e-6, stream=7, name="kernel", hungry=False, gap=0):
        self.log.append("launch")
        self.time.spend(host + (3e-6 if self.records is not None else 0))
        self._queue(seconds * 1e9, name, stream, hungry, gap)

    def wait(self, stream, other):
        self.streams[stream] = max(self.streams.get(stream, 0), self.streams.get(other, 0))

    def _queue(self, nanoseconds, name=None, stream=7, hungry=False, gap=0):
        start = max(self.streams.get(stream, 0), self.time.now) + gap
        self.heat = max(self.heat - max(start - self.heated, 0), 0)
        self.slowed = self.heat > (0 if self.slowed else self.BOOST)
        end = self.streams[stream] = start + round(nanoseconds * (self.SLOWED**self.slowed))
        self.heat = min(self.heat + (end - start) * hungry, 3 * self.BOOST)
        self.heated = max(self.heated, end if hungry else start)
        if name and self.records is not None:
            self.records.append(Record(start, end, name, stream))

    def follow_stream(self):
        pass

    begin_state = follow_stream

    def new_event(self):
        return Event(self.time)

    def record(self, event):
        self.log.append("record")
        self.time.spend(1e-6)
        self._queue(self.EVENT)
        event.at = self.streams[7]

    def flush_l2(self, by_writing):
        self.log.append("flush")
        self.flushed = "write" if by_writing else "read"
        self._queue(20_000, "flush")

    def block(self, seconds):
        self.log.append("block" if seconds else "mark")
        self._queue(max(seconds * 1e9, 900), self.SPIN)

    def synchronize(self):
        self.log.append("sync")
        self.time.now = max(self.time.now, *self.streams.values())

    def uses_other_devices(self):
        return self.other_devices

    def clock_rate(self):
        return self.rates()

    def is_held_back(self):
        return self.held_back

    def peak_bytes(self, call):
        call()
        return 4096

    def capture(self, call, before):
        return lambda: self.launch(5e-6, host=2e-6)

    def trace(self, run):
        self.time.spend(5e-3)
        self.records = []
        try:
            run()
            return self.edit_trace(self.records)
        finally:
            self.records = None

    @contextlib.contextmanager
    def profiled(self, label):
        self.log.append(label)
        yield
        self.log.append("profiled")


def defined(function, *axes, **options):
    """What `@benchmark` makes of a function."""
    module = {"marked": partial(benchmark(*axes, **options), function)}
    exec("marked()", module)
    return module[MODULE_ATTRIBUTE][0]


def measure(function, time, gpu=None, processes=5, fewer_if_slow=True, **limits):
    """Every process run of one state, as bench-run would make them."""
    suite, found = defined(function), Measurements()
    target = Target("", suite.name, {}, "cuda:0" if gpu else "cpu", 1)
    with mock.patch.object(devices, "_gpu", lambda index: gpu):
        while not found.done:
            request = Measure(
                target, [], Limits(**limits), found.progress(), processes, fewer_if_slow
            )
            found.add(measure_state(suite, request, time.clocks))
    return found


def pooled(found, tag):
    """None if no process recorded it."""
    return pool(found.parts, whole_runs=False).figures.get(tag)


def total(found, field):
    return sum(getattr(run, field) for run in found.runs)


def gpu_result(path, functions, gpu, **limits):
    """Writes what bench-run would, for benchmark functions by their names."""
    states = {
        name: PlannedState(
            Target("", name, {}, "cuda:0", 1), 0, {}, [], Limits(**limits), False, None
        )
        for name in functions
    }
    benchmarks = [PlannedBenchmark(name, n, [], [states[name]]) for n, name in enumerate(states)]
    device = Device(0, "GPU", 900, global_memory_bus_bandwidth=10**12)
    run = RunResult(
        Plan(benchmarks, [device], {}), Meta(benchjson=RunInfo(1, "0", new_run_id(), True))
    )
    run.states[:] = [measure(function, gpu.time, gpu, **limits) for function in functions.values()]
    ResultFile(str(path), run, with_samples=True).write()
    return str(path)
