"""Invented time: a clock that moves only when told, and a GPU that runs on it."""

from functools import partial
from unittest import mock

from benchjson.results.pooling import pool
from benchjson.running.measurements import Measurements
from benchjson.running.messages import Measure
from benchjson.running.worker.measuring import measure_state
from benchjson.stats.stopping import Limits
from benchjson.suites.decorator.benchmark import MODULE_ATTRIBUTE, benchmark
from benchjson.suites.protocol import Target
from benchjson.timers import devices
from benchjson.timers.clock import Clocks

EPOCH = 1_800_000_000_000_000_000


class Time:
    def __init__(self):
        self.now = 0  # nanoseconds
        self.pauses = []
        self.clocks = Clocks(lambda: self.now, lambda: EPOCH + self.now, self._sleep)

    def spend(self, seconds):
        self.now += round(seconds * 1e9)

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
    """One timed stream, and everything else (`elsewhere`) that a full synchronization awaits."""

    default_clock_rate = 2e9
    EVENT = 1300  # nanoseconds

    def __init__(self, time):
        self.time, self.log = time, []
        self.busy_until = self.elsewhere = 0
        self.rates = lambda: 2e9
        self.held_back, self.other_devices = True, False

    def launch(self, seconds, host=8e-6, elsewhere=False):
        self.log.append("launch")
        self.time.spend(host)
        if elsewhere:
            self.elsewhere = self.time.now + round(seconds * 1e9)
        else:
            self._queue(seconds * 1e9)

    def _queue(self, nanoseconds):
        self.busy_until = max(self.busy_until, self.time.now) + round(nanoseconds)

    def follow_stream(self):
        pass

    begin_state = follow_stream

    def new_event(self):
        return Event(self.time)

    def record(self, event):
        self.log.append("record")
        self.time.spend(1e-6)
        self._queue(self.EVENT)
        event.at = self.busy_until

    def flush_l2(self):
        self.log.append("flush")
        self._queue(20_000)

    def block(self, seconds):
        self.log.append("block")
        self._queue(seconds * 1e9)

    def synchronize(self):
        self.log.append("sync")
        self.time.now = max(self.time.now, self.busy_until, self.elsewhere)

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
