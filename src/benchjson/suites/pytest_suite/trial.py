"""One test as a state: which part of it is timed."""

import gc
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import pytest

from benchjson.errors import UsageError
from benchjson.suites.protocol import Declared, Skip, Work
from benchjson.suites.pytest_suite.finding import NAMES
from benchjson.suites.pytest_suite.fixture import BenchmarkFixture


def is_benchmark(item: pytest.Item) -> bool:
    return _has_fixture(item) or any(map(item.get_closest_marker, NAMES))


def _has_fixture(item: pytest.Item) -> bool:
    return not set(NAMES).isdisjoint(getattr(item, "fixturenames", ()))


class Trial:
    def __init__(
        self,
        item: pytest.Item,
        measure: Callable[[Work], None],
        run_test: Callable[[BenchmarkFixture], None],
    ) -> None:
        """`run_test` sets the test up, runs it with this fixture, and raises what went wrong."""
        self._item, self._measure, self._run_test = item, measure, run_test
        mark = next(filter(None, map(item.get_closest_marker, NAMES)), None)
        self._options = mark.kwargs if mark else {}
        self._is_measured = self._allows_one_call = False
        self._error: BaseException | None = None

    def run(self) -> Declared:
        if not _has_fixture(self._item):
            vars(self._item)["runtest"] = partial(self._time_whole_test, self._item.runtest)
        try:
            fixture = self._run_with(self._note_single_call)
        finally:
            vars(self._item).pop("runtest", None)
        if self._allows_one_call:
            self._time(Work(self._run_afresh, timer=True))
        if self._error:  # the test caught it
            raise self._error
        if not self._is_measured:
            raise Skip("the test did not call the benchmark fixture")
        return fixture.declared()

    def _run_with(self, once: Callable[[Callable[[], Any]], Any]) -> BenchmarkFixture:
        fixture = BenchmarkFixture(self._item, self._options.get("group"), self._time, once)
        self._run_test(fixture)
        return fixture

    def _note_single_call(self, call: Callable[[], Any]) -> Any:
        self._allows_one_call = True
        return call()

    def _run_afresh(self, timer: Any) -> None:
        """A second call might find its work already done, so each gets a whole run of the test."""

        def once(call: Callable[[], Any]) -> Any:
            with timer:
                return call()

        self._run_with(once)

    def _time_whole_test(self, runtest: Callable[[], None]) -> None:
        item = self._item
        if type(item) is pytest.Function and not inspect.iscoroutinefunction(item.obj):
            # Directly, since pytest's hooks would add microseconds to every call.
            arguments = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
            runtest = partial(item.obj, **arguments)
        self._time(Work(runtest))

    def _time(self, work: Work) -> None:
        if self._is_measured:
            raise UsageError("a test is timed once; name the benchmark fixture as its parameter")
        self._is_measured = True
        default = self._item.config.getoption("benchmark_disable_gc")
        if pauses_collector := self._options.get("disable_gc", default) and gc.isenabled():
            gc.disable()
        try:
            self._measure(work)
        except BaseException as error:
            self._error = error
            raise
        finally:
            if pauses_collector:
                gc.enable()
