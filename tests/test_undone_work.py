"""Calls whose time is not that of their work: lazy ones and cached ones."""

import asyncio
import contextlib
import csv
import functools
import io
import itertools
import re
import sqlite3
import sys

import pytest

from benchjson.results import tags
from benchjson.timers.base import CACHED
from benchjson.timers.laziness import refuse_lazy

from virtual import Gpu, Time, measure, pooled


async def coroutine(*_):
    pass


async def stream():
    yield


class Awaitable:
    def __await__(self):
        yield


LAZY = {
    "coroutine": coroutine,
    "async_generator": stream,
    "Awaitable": Awaitable,
    "generator": lambda: (n for n in "a"),
    "map": lambda: map(str, "a"),
    "filter": lambda: filter(None, "a"),
    "zip": lambda: zip("a", "b", strict=True),
    "enumerate": lambda: enumerate("a"),
    "chain": lambda: itertools.chain("a"),
    "callable_iterator": lambda: re.finditer("a", "a"),
}
AWAITED = ("coroutine", "Awaitable")  # by a CPU state


@pytest.mark.parametrize("profile", [False, True])
@pytest.mark.parametrize(
    ("name", "on_gpu"),
    [(name, gpu) for name in LAZY for gpu in (False, True) if gpu or name not in AWAITED],
)
def test_lazy_calls_and_preparations_are_refused(name, profile, on_gpu):
    time = Time()
    for source, function in (
        ("the timed call", lambda state: state.exec(LAZY[name])),
        ("before=", lambda state: state.exec(int, before=LAZY[name])),
    ):
        found = measure(function, time, Gpu(time) if on_gpu else None, profile=profile)
        assert found.failure.startswith(f"{source} returned a lazy {name} that nothing runs; ")


def test_coroutines_are_seen_in_a_list():
    found = measure(lambda state: state.exec(lambda: [coroutine() for _ in range(20)]), Time())
    assert "await it in an `async def`" in found.failure


def test_what_work_leaves_behind_is_not_refused():
    spent = (n for n in "a")
    list(spent)
    with (
        contextlib.closing(sqlite3.connect(":memory:")) as database,
        contextlib.closing(asyncio.new_event_loop()) as loop,
    ):
        future = loop.create_future()
        future.set_result(1)
        for outcome in (
            *(database.execute("select 1"), io.StringIO("a"), csv.reader(["a"]), future, spent),
            *(iter([1]), reversed([1]), range(3), [], {}, (1, map(str, "a"))),
        ):
            assert refuse_lazy(outcome) is None


def notes(first, later, on_gpu=False, also=lambda: None):
    time = Time()
    gpu = Gpu(time) if on_gpu else None

    def function(state):
        once = functools.cache(lambda: (also(), time.spend(first)))

        def call():
            once()
            time.spend(23e-9)
            if later:
                (gpu.launch if gpu else time.spend)(later)

        state.exec(call)

    return pooled(measure(function, time, gpu, processes=2, min_time=0.002), tags.NOTES) or ""


def test_a_cached_call_gets_a_remark():
    assert notes(0.2, 0) == notes(0.005, 1e-7) == CACHED


def test_ordinary_warm_up_gets_none(monkeypatch):
    assert notes(30, 1e-4) == notes(5e-3, 2e-6) == notes(2e-4, 1e-7) == ""
    assert notes(0.5, 3e-6, on_gpu=True) == ""
    names = (f"late_{number}" for number in itertools.count())
    assert notes(0.2, 1e-7, also=lambda: monkeypatch.setitem(sys.modules, next(names), sys)) == ""
