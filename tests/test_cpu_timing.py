import itertools
import random
import sys

import pytest

from benchjson.results import tags
from benchjson.stats.stopping import Entropy
from benchjson.stats.summary import percentile, summarize
from benchjson.timers.clock import Clocks, UnixTime

from virtual import EPOCH, Time, measure, pooled, total


@pytest.fixture
def time():
    return Time()


def taking(time, durations, setup=0.0):
    """A benchmark whose calls take `durations()` in each process."""

    def function(state):
        time.spend(setup)
        each = iter(durations())
        state.exec(lambda: time.spend(next(each)))

    return function


def steady(time, seconds, setup=0.0):
    return taking(time, lambda: itertools.repeat(seconds), setup)


def noisy(time, seconds, spread):
    generator = random.Random(0)
    return taking(time, lambda: iter(lambda: seconds * generator.uniform(1, 1 + spread), None))


def test_five_processes_share_the_time_in_blocks_of_a_millisecond(time):
    found = measure(steady(time, 10e-6, setup=0.1), time)
    assert (min(found.samples), max(found.samples)) == pytest.approx((10e-6, 10e-6))
    assert [part.figures[tags.CALLS] for part in found.parts] == pytest.approx([6000] * 5, abs=100)
    assert total(found, "walltime") == pytest.approx(0.3, abs=0.005)
    assert 0.5 < total(found, "setup") < 0.6
    assert found.stamps[1] - found.stamps[0] == 1_000_000
    assert EPOCH + 0.1e9 < found.stamps[0] < EPOCH + 0.12e9


def test_a_first_call_that_compiles_is_warm_up(time):
    found = measure(taking(time, lambda: itertools.chain([30.0], itertools.repeat(1e-4))), time)
    assert max(found.samples) == pytest.approx(1e-4)
    assert total(found, "setup") == pytest.approx(30, abs=0.1)
    assert (len(found.runs), total(found, "walltime")) == (1, pytest.approx(0.3))


def test_warm_up_lasts_until_times_settle(time):
    found = measure(
        taking(time, lambda: (1e-4 * (1 + 4 * 0.99**n) for n in itertools.count())), time
    )
    assert max(found.samples) < 1.01e-4


def test_warm_up_has_a_cap(time):
    found = measure(
        taking(time, lambda: (0.05 * 0.93**n for n in itertools.count())),
        time,
        processes=1,
        min_time=0,
    )
    assert 0.55 < total(found, "setup") < 0.58


@pytest.mark.parametrize(
    ("call", "setup", "processes", "most"), [(1.0, 0, 2, 16), (1e-3, 3, 2, 7), (1e-3, 20, 1, 21)]
)
def test_slow_states_get_fewer_processes(time, call, setup, processes, most):
    found = measure(steady(time, call, setup), time)
    assert (len(found.runs), len(found.samples) >= 10) == (processes, True)
    assert time.now / 1e9 < most


def test_an_explicit_process_count_is_kept(time):
    assert len(measure(steady(time, 1e-3, 20), time, processes=3, fewer_if_slow=False).runs) == 3


@pytest.mark.parametrize(
    ("limits", "samples", "reason"),
    [
        ({"min_samples": 203, "min_time": 0}, 203, "min-time"),
        ({"stopping_criterion": "sample-count", "target_samples": 37}, 37, "sample-count"),
        ({"min_samples": 10**6, "timeout": 1.005}, 101, "timeout"),
        ({"max_noise": 0.01, "min_time": 1.0}, 100, "max-noise"),
    ],
)
def test_limits_count_over_all_processes(time, limits, samples, reason):
    found = measure(steady(time, 0.01), time, **limits)
    assert (len(found.samples), len(found.runs), pooled(found, tags.STOP_REASON)) == (
        samples,
        5,
        reason,
    )


def test_a_noise_target_out_of_reach_ends_when_the_noise_is_stable(time):
    found = measure(noisy(time, 1e-3, 1.0), time, max_noise=1e-4)
    assert (pooled(found, tags.STOP_REASON), total(found, "walltime") < 3) == ("stable noise", True)


def test_entropy_stops_on_few_distinct_values_and_not_on_ever_new_ones():
    def stops_at(values):
        criterion = Entropy(0.048, 0.36)
        return next(
            (n for n, v in enumerate(values, 1) if criterion.add(v) or criterion.stop_reason()),
            None,
        )

    assert stops_at([1.0] * 10) == 2
    assert stops_at(range(1000)) is None
    assert 100 < stops_at(random.Random(1).choices(range(8), k=1000)) < 400


def test_before_and_a_manual_timer_leave_the_rest_untimed(time):
    def with_before(state):
        state.exec(lambda: time.spend(1e-5), before=lambda: time.spend(1e-3))

    def with_timer(state):
        def call(timer):
            time.spend(1e-3)
            with timer:
                time.spend(4e-6)
            timer.start()
            time.spend(6e-6)
            timer.stop()

        state.exec(call, timer=True)

    for function in (with_before, with_timer):
        found = measure(function, time)
        assert (min(found.samples), max(found.samples)) == pytest.approx((1e-5, 1e-5))
        assert total(found, "walltime") < 0.31


def test_skip_time_and_profile(time):
    assert "under --skip-time" in measure(steady(time, 1e-6), time, skip_time=1e-3).runs[0].reason
    time.now = 0
    assert list(measure(steady(time, 0.25), time, processes=1, profile=True).samples) == [0.25]
    assert time.now == 0.25e9


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda state: None, "did not finish a state.exec"),
        (lambda state: state.exec(1 + 1), "write lambda"),
        (lambda state: state.exec(lambda: (n for n in ())), "generator that nothing runs"),
        (lambda state: state.exec(lambda timer: None, timer=True), "start and stop the timer"),
        (lambda state: state.check([1, 2], [1, 3]), "check failed"),
        (
            lambda state: state.exec(lambda: 1 / 0),
            "ZeroDivisionError: division by zero (test_cpu_timing.py:",
        ),
        (lambda state: sys.exit(3), "SystemExit: 3"),
    ],
)
def test_mistakes_fail_the_state_with_their_cause(time, function, message):
    assert message in measure(function, time).failure


def drifting_clocks(rate, step=0):
    """Each read costs 30 ns, and now and then one is interrupted."""
    generator, state = random.Random(3), {"now": 5 * 10**15, "step": 0}

    def tick():
        state["now"] += 30 + (200_000 if generator.random() < 0.05 else 0)
        return state["now"]

    def truth(fast):
        return EPOCH + round((fast - 5 * 10**15) * rate)

    def wait(seconds):
        state.update(now=state["now"] + int(seconds * 1e9), step=step)

    return Clocks(tick, lambda: truth(tick()) + state["step"], wait), truth


@pytest.mark.parametrize(
    ("rate", "step", "error"), [(1 + 80e-6, 0, 2), (1, 3600 * 10**9, 2), (1, -(10**9), 2)]
)
def test_stamps_keep_nanoseconds_and_survive_a_step(rate, step, error):
    clocks, truth = drifting_clocks(rate, step)
    unix_time = UnixTime(clocks)
    stamps = [clocks.fast() + offset * 10**9 for offset in (0, 50, 99)]
    clocks.sleep(100)
    assert all(
        abs(got - truth(s)) <= error
        for got, s in zip(unix_time.convert(stamps), stamps, strict=True)
    )


def test_summaries_follow_nvbench():
    assert [percentile([1, 2, 3], level) for level in (25, 50, 75)] == [2, 2, 3]
    found = summarize([5, 1, 4, 2, 3])
    assert (found.mean, found.stdev) == (3, pytest.approx(2.5**0.5))
    assert summarize([1, 2, 3, 4]).noise == float("inf")
