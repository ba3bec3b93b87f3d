"""One file of an asv suite: its states, and the set-up and tear-down around each."""

import contextlib
import inspect
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.results.asv_names import series_of
from benchjson.stats.stopping import Limits
from benchjson.suites.asv import children, marks, values
from benchjson.suites.asv.benchmark import Benchmark, benchmarks_of
from benchjson.suites.asv.cache import cached_arguments, working_directory
from benchjson.suites.asv.finding import (
    Configuration,
    configuration_of,
    is_asv_file,
    usual_directory,
)
from benchjson.suites.protocol import (
    Declared,
    ListedBenchmark,
    ListedPoint,
    Reading,
    Skip,
    Target,
    Work,
)
from benchjson.suites.user_code import describe_failure, import_file

_IMPORT_SECONDS = 5.0  # asv's timeout leaves the imports out, and our hang limit does not


class AsvSuite:
    @staticmethod
    def claims(path: str) -> bool:
        return is_asv_file(path)

    def __init__(self, path: str, seen_as: str) -> None:
        self._path, self._seen_as, self._started_in = path, seen_as, os.getcwd()
        self._configured = configuration_of(seen_as) or Configuration(usual_directory(seen_as))
        parts = Path(seen_as).relative_to(self._configured.benchmark_dir).with_suffix("").parts
        prefix = [part for part in parts if part != "__init__"]
        self._source = Path(seen_as).read_text("utf-8", errors="replace")
        marks.stand_in()
        self._benchmarks = {one.name: one for one in benchmarks_of(import_file(seen_as), prefix)}
        # Now, so that what is wrong with one counts as the file's failure to load.
        self._points = {name: one.points() for name, one in self._benchmarks.items()}
        self._limits = {name: self._limits_of(one) for name, one in self._benchmarks.items()}

    def benchmarks(self) -> list[ListedBenchmark]:
        return [
            ListedBenchmark(
                file=self._path,
                name=name,
                points=[ListedPoint(dict(labels), []) for labels in self._points[name]],
                pow2_axes=[],
                closed_axes=list(one.axes),
                devices=["cpu"],
                threads=[],
                isolate=False,
                limits=self._limits[name],
                line=one.line_in(self._source),
            )
            for name, one in self._benchmarks.items()
            if self._points[name]
        ]

    def run(self, target: Target, measure: Callable[[Work], None]) -> Declared:
        if not (benchmark := self._benchmarks.get(target.benchmark)):
            raise UsageError("this benchmark is not defined here")
        params = benchmark.values_at(target.labels)
        if params in benchmark.declared.setting("skip_params", []):
            raise Skip("these parameters are marked to be skipped")
        with working_directory(benchmark):
            if benchmark.kind == "peakmem":
                measure(Work(lambda: self._peak(target), reports=tags.MEMORY, once=True))
            else:
                with _set_up(benchmark, params) as state:
                    measure(replace(state.work(benchmark.kind), asked_at=self._places(benchmark)))
        unit = str(benchmark.declared.setting("unit", "unit"))
        if benchmark.kind == "track" and unit != "unit" and series_of(unit) == tags.COUNT:
            return Declared(readings={tags.CUSTOM_PREFIX + "unit": Reading(unit, "Unit")})
        return Declared()

    def _places(self, benchmark: Benchmark) -> tuple[tuple[str, int], ...]:
        """Its class, and the one that it inherits the function from."""
        code = getattr(inspect.unwrap(benchmark.declared.function), "__code__", None)
        line = benchmark.line_in(self._source)
        own = [(self._seen_as, line)] if line else []
        return (*own, (code.co_filename, code.co_firstlineno)) if code else tuple(own)

    def _peak(self, target: Target) -> int:
        outcome, found = children.peak_in_child(
            self._seen_as, self._started_in, target.benchmark, target.labels
        )
        if outcome != "measured":
            raise Skip(found) if outcome == "skipped" else UsageError(found)
        return int(found)

    def _limits_of(self, benchmark: Benchmark) -> dict[str, Any]:
        timeout = benchmark.declared.setting("timeout", self._configured.timeout)
        make_cache = benchmark.declared.setting("setup_cache")
        caching = getattr(make_cache, "timeout", timeout) if make_cache else 0
        if timeout is None and not caching:
            return {}
        timeout = Limits().seconds_until_hung if timeout is None else timeout
        if not all(isinstance(own, int | float) and own >= 0 for own in (timeout, caching)):
            raise UsageError(f"{benchmark.name}: timeout must be a number of seconds")
        # asv may get by with two calls in that time. We make three, and sample for half of it.
        hang_limit = min(2 * timeout + caching + _IMPORT_SECONDS, 1e9)
        return {"timeout": min(Limits.timeout, timeout / 2), "hang_limit": hang_limit}


class _State:
    def __init__(self, benchmark: Benchmark, params: tuple[Any, ...]) -> None:
        self._instance = own = benchmark.instance()
        self._setups, self._teardowns = own.hooks("setup")[::-1], own.hooks("teardown")
        self._arguments = (*cached_arguments(), *params)
        self._is_used = False

    def set_up(self) -> None:
        try:
            for setup in self._setups:
                setup(*self._arguments)
        except NotImplementedError as error:
            raise Skip(str(error) or "setup raised NotImplementedError") from None

    def tear_down(self) -> None:
        for teardown in self._teardowns:
            teardown(*self._arguments)

    def _renew(self) -> None:
        if self._is_used:
            self.tear_down()
            self.set_up()
        self._is_used = True

    def call(self) -> Any:
        return self._instance.function(*self._arguments)

    def work(self, kind: str) -> Work:
        setting = self._instance.setting
        if kind == "mem":
            return Work(lambda: values.size_of_copy(self.call()), reports=tags.MEMORY, once=True)
        if kind == "track":
            series = series_of(str(setting("unit")))
            return Work(lambda: values.tracked(self.call()), reports=series, once=True)
        if kind == "timeraw":
            number, env = int(setting("number", 1)) or 1, setting("env", {})
            return Work(lambda: children.time_raw(self.call(), number, env), reports=tags.CPU_ONLY)
        function, arguments = self._instance.function, self._arguments
        # Like asv, we do not mind a lazy result, unless none of the function's code would run.
        is_lazy = inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
        before = self._renew if self._setups or self._teardowns else None
        call = partial(function, *arguments) if arguments else function
        return Work(call, before, collects=False, drops_result=not is_lazy)


@contextlib.contextmanager
def _set_up(benchmark: Benchmark, params: tuple[Any, ...]) -> Iterator[_State]:
    state = _State(benchmark, params)
    try:
        state.set_up()
        yield state
    except BaseException as error:
        with contextlib.suppress(Exception):  # it may trip over what a set-up left undone
            state.tear_down()
        if any(kind.__name__ == "SkipNotImplemented" for kind in type(error).__mro__):
            raise Skip(str(error)) from None
        raise
    state.tear_down()


def peak_of_state(
    path: str, started_in: str, name: str, labels: dict[str, Any]
) -> tuple[str, int | str]:
    """In a new process, which is in the state's working directory."""
    directory = os.getcwd()
    try:
        os.chdir(started_in)
        benchmark = AsvSuite(path, path)._benchmarks[name]
        os.chdir(directory)
        with _set_up(benchmark, benchmark.values_at(labels)) as state:
            state.call()
            return "measured", children.own_peak()
    except Skip as skip:
        return "skipped", str(skip)
    except Exception as error:
        return "failed", describe_failure(error)
