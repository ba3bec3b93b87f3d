"""Turns that two workers take without their parent."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import benchjson
from benchjson.running.ab import turns
from benchjson.running.messages import HandOver
from benchjson.running.worker.handover import take_turns

from suites import suite

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands over")


def both_sides(turn, seconds, seed=0):
    """Threads stand in for the workers."""
    inboxes, core = (os.pipe(), os.pipe()), min(os.sched_getaffinity(0))

    def side(own):
        pipes = [inboxes[own][0], inboxes[1 - own][1]]
        request = HandOver(own, core, seconds, seed, os.getpid(), pipes)
        return take_turns(request, lambda: turn(own), time.perf_counter_ns)

    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(side, own) for own in (0, 1)]
    for end in (*inboxes[0], *inboxes[1]):
        os.close(end)
    return futures


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that a side that is left waiting hangs the test, and a busy machine does not fail it."""
    monkeypatch.setattr("benchjson.running.worker.handover._PATIENCE_MILLISECONDS", 600_000)


@pytest.mark.parametrize("seed", range(4))
def test_one_side_runs_at_a_time_and_each_round_has_both(seed):
    log, allowed = [], os.sched_getaffinity(0)

    def turn(side):
        log.append(side)
        time.sleep(1e-4)
        log.append(side)
        return len(os.sched_getaffinity(0))

    ref, cmp = (future.result() for future in both_sides(turn, 0.02, seed))
    assert ref == cmp == [len(allowed)] * (len(log) // 4) != []
    assert {tuple(log[n : n + 4]) for n in range(0, len(log), 4)} <= {(0, 0, 1, 1), (1, 1, 0, 0)}


@pytest.mark.parametrize("failing", [0, 1])
def test_a_call_that_fails_ends_the_turns_of_both(failing):
    log = []

    def turn(side):
        log.append(side)
        assert side != failing or log.count(side) < 20
        return 1.0

    futures = both_sides(turn, 1e6)
    assert isinstance(futures[failing].exception(), AssertionError)
    assert len(futures[1 - failing].result()) in (19, 20)
    assert set(log[::2]) == {0, 1}  # either may come first


@pytest.fixture
def handed_over(monkeypatch):
    requests, hand_over = [], turns.hand_over
    monkeypatch.setattr(turns, "hand_over", lambda *a: requests.append(a) or hand_over(*a))
    return requests


def test_a_worker_that_dies_in_its_turn_fails_only_its_state():
    path = suite("""
        @bj.benchmark(axes={"dies": [0, 1]})
        def work(state, dies):
            def call():
                frame = sys._getframe()
                while dies and os.environ["SIDE"] == "cmp" and (frame := frame.f_back):
                    if frame.f_code.co_name == "take_turn":
                        os._exit(7)

            state.exec(call)
    """)
    sides = {"ref_env": {"SIDE": "ref"}, "cmp_env": {"SIDE": "cmp"}}
    lives, dies = benchjson.ab(path, **sides, budget=0.001).rows
    assert lives.pairs and dies.verdict == "FAILED" and "status 7" in dies.reason


def test_a_suite_may_freeze_the_clocks(handed_over):
    path = suite("""
        from unittest import mock

        @bj.benchmark()
        def work(state):
            frozen = dict.fromkeys(["monotonic", "perf_counter", "perf_counter_ns"], lambda: 1)
            with mock.patch.multiple(time, **frozen):
                state.exec(lambda: None)
    """)
    assert benchjson.ab(path, self_test=True, budget=0.001).rows[0].pairs and handed_over


@pytest.mark.parametrize(
    "helper",
    [
        "",
        "threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
        "subprocess.Popen(['sleep', '99'])",
    ],
)
def test_only_a_side_with_helpers_is_frozen_between_its_turns(handed_over, helper):
    path = suite(f"""
        import subprocess, threading

        @bj.benchmark()
        def work(state):
            {helper}
            state.exec(lambda: None)
    """)
    assert benchjson.ab(path, self_test=True, budget=0.001).rows[0].pairs
    assert bool(handed_over) == (not helper)
