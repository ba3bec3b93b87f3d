"""Coroutine functions as the timed call, as before= and as the benchmark itself."""

import asyncio
import contextlib
import functools
import subprocess
import sys

import pytest

from benchjson.results import tags
from benchjson.suites.awaiting import EventLoop
from benchjson.suites.decorator.finding import defines_benchmarks

from builders import CPU
from conftest import ROOT
from virtual import Time, measure, pooled

QUICK = {"processes": 1, "min_time": 0.005}


@pytest.fixture
def time(monkeypatch):
    """Each start of the event loop costs a millisecond."""
    time, run = Time(), EventLoop.run
    monkeypatch.setattr(EventLoop, "run", lambda *given: (time.spend(1e-3), run(*given))[1])
    return time


async def spend(time, seconds, loops=None):
    await asyncio.sleep(0)
    time.spend(seconds)
    if loops is not None:
        loops.add(asyncio.get_running_loop())


@pytest.mark.parametrize("wrap", [functools.partial, lambda *call: lambda: call[0](*call[1:])])
@pytest.mark.parametrize("with_before", [False, True])
def test_only_the_awaited_call_is_timed_and_one_loop_serves(time, wrap, with_before):
    loops = set()
    before = wrap(spend, time, 3e-4, loops) if with_before else None
    call = wrap(spend, time, 1e-4, loops)
    found = measure(lambda state: state.exec(call, before=before), time, **QUICK)
    assert found.failure is None and set(found.samples) == {1e-4}
    [loop] = loops
    assert loop.is_closed()


def test_a_manual_timer_and_a_plain_call_with_an_async_before(time):
    async def call(timer):
        await spend(time, 5e-4)
        with timer:
            await spend(time, 1e-4)

    for function in (
        lambda state: state.exec(call, timer=True),
        lambda state: state.exec(lambda: time.spend(1e-4), before=lambda: spend(time, 5e-4)),
    ):
        assert set(measure(function, time, **QUICK).samples) == {1e-4}


def test_an_async_benchmark_shares_its_loop_with_the_call(time):
    servers = []

    async def bench(state):
        questions, answers = asyncio.Queue(), asyncio.Queue()

        async def serve():
            while True:
                answers.put_nowait(await questions.get())
                time.spend(2e-4)

        async def ask():
            questions.put_nowait(1)
            await answers.get()

        servers.append(asyncio.create_task(serve()))
        await ask()
        state.exec(ask)
        await ask()
        state.summary("ended", 1)

    found = measure(bench, time, **QUICK)
    assert pooled(found, f"{CPU}/mean") == pytest.approx(2e-4)
    assert pooled(found, f"{tags.CUSTOM_PREFIX}ended") == 1
    assert servers[0].cancelled()


def test_a_loop_that_the_thread_runs_is_used_and_goes_on(time):
    loops = set()

    async def cell():
        others = [asyncio.create_task(asyncio.sleep(0, n)) for n in range(3)]
        await asyncio.sleep(0)
        found = measure(lambda state: state.exec(lambda: spend(time, 1e-4, loops)), time, **QUICK)
        assert loops == {asyncio.get_running_loop()} and asyncio.current_task()
        return set(found.samples), await asyncio.gather(*others)

    async def notebook():
        return (await asyncio.gather(cell(), asyncio.sleep(0), asyncio.sleep(0)))[0]

    assert asyncio.run(notebook()) == ({1e-4}, [0, 1, 2])


def test_a_loop_that_the_set_up_has_set_is_used_and_left_open(time):
    loops = set()
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        asyncio.set_event_loop(loop)
        try:
            measure(lambda state: state.exec(lambda: spend(time, 1e-4, loops)), time, **QUICK)
        finally:
            asyncio.set_event_loop(None)
        assert loops == {loop} and not loop.is_closed()


def test_failures_and_skips_come_through(time):
    async def fails():
        raise ValueError("no route")

    async def skips(state):
        state.skip("no server")

    assert "no route" in measure(lambda state: state.exec(fails), time).failure
    assert "not its result" in measure(lambda state: state.exec(fails()), time).failure
    assert measure(skips, time).runs[-1].reason == "no server"


def test_an_async_benchmark_with_a_decorator_of_its_own_is_found(tmp_path):
    path = tmp_path / "b.py"
    path.write_text("from x import mark\n@mark\nasync def f(state):\n    state.exec(f)\n")
    assert defines_benchmarks(str(path))


def test_plain_calls_do_not_import_asyncio():
    code = (
        "import sys, virtual\ntime = virtual.Time()\n"
        "call = lambda state: state.exec(lambda: time.spend(0.1), before=int)\n"
        "assert virtual.measure(call, time, processes=1).samples\n"
        "assert 'asyncio' not in sys.modules"
    )
    # unittest.mock, which the helper uses, imports it.
    code = f"import sys, unittest.mock\ndel sys.modules['asyncio']\n{code}"
    paths = f"import sys\nsys.path[:0] = {[str(ROOT / 'src'), str(ROOT / 'tests')]!r}\n"
    subprocess.run([sys.executable, "-c", paths + code], check=True)
