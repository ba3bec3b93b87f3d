"""The `benchmark` fixture, as the tests of both harnesses use it."""

import contextlib
import inspect
import math
import pkgutil
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.suites.awaiting import EventLoop, needs_awaiting
from benchjson.suites.protocol import Declared, Reading, Work

Function = Callable[..., Any]

# After the samples, calls are made for the result and for `stats`. A slow call gets only one.
_MOST_LAST_CALLS = 25
_LAST_CALLS_SECONDS = 0.0005


class Stats:
    """What a test may read of its own times, as attributes or by key. No result holds these."""

    def __init__(self, data: list[float]) -> None:
        self.data, self.sorted_data = data, sorted(data)
        self.stats = self  # pytest-benchmark has the figures at both levels
        self.rounds, self.iterations, self.total = len(data), 1, sum(data)
        self.min, self.q1, self.median, self.q3, self.max = (
            self.sorted_data[round(quarter * (len(data) - 1) / 4)] for quarter in range(5)
        )
        self.mean, self.iqr = self.total / len(data), self.q3 - self.q1
        self.stddev = math.sqrt(sum((x - self.mean) ** 2 for x in data) / max(len(data) - 1, 1))
        self.ops = 1 / self.mean if self.mean else 0.0

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def get(self, name: str, default: Any = None) -> Any:
        return vars(self).get(name, default)


class BenchmarkFixture:
    enabled, disabled, skipped, has_error = True, False, False, False

    def __init__(
        self,
        item: Any,
        group: object,
        measure: Callable[[Work], None],
        once: Callable[[Callable[[], Any]], Any],
    ) -> None:
        """`once` makes a call that must not be repeated within one run of the test."""
        spec = getattr(item, "callspec", None)
        self.name, self.fullname, self.group = item.name, item.nodeid, group
        self.param: str | None = spec.id if spec else None
        self.params: dict[str, Any] | None = spec.params if spec else None
        self.extra_info: dict[str, Any] = {}
        self.stats: Stats | None = None
        self.patches = contextlib.ExitStack()
        self._measure, self._once, self._used = measure, once, False

    def __call__(self, target: Function, /, *args: Any, **kwargs: Any) -> Any:
        self._use()
        return self._time(Work(partial(target, *args, **kwargs) if args or kwargs else target))

    def pedantic(
        self,
        target: Function,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Function | None = None,
        teardown: Function | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """Our own stopping rules take the place of the three counts, unless they allow one call."""
        is_async = inspect.iscoroutinefunction(target)
        is_single = (rounds, warmup_rounds, iterations) == (1, 0, 1) and not is_async
        if not (setup or teardown or is_single):
            return self(target, *args, **kwargs or {})
        self._use()
        each = _Rounds(target, args, kwargs or {}, setup, teardown)
        if is_single and not (setup or teardown):
            start = time.perf_counter()
            result = self._once(each.call)
            self.stats = Stats([time.perf_counter() - start])
            return result
        result = self._time(Work(each.call_async if is_async else each.call, each.begin))
        each.end()
        return result

    def weave(self, target: Any, **_: Any) -> None:
        """Time the next call of a function or method, which is given itself or by dotted name."""
        if not isinstance(target, str):
            target = f"{target.__module__}.{target.__qualname__}"
        path, _dot, name = target.rpartition(".")
        owner = pkgutil.resolve_name(path)
        function, stored = getattr(owner, name), inspect.getattr_static(owner, name)

        def timed(*args: Any, **kwargs: Any) -> Any:
            setattr(owner, name, stored)  # it may call itself
            return self(function, *args, **kwargs)

        is_bound = isinstance(stored, staticmethod | classmethod)
        setattr(owner, name, staticmethod(timed) if is_bound else timed)
        self.patches.callback(setattr, owner, name, stored)

    patch = weave

    def declared(self) -> Declared:
        """Under the tags that the reader of pytest-benchmark's files gives them."""
        readings = {}
        if self.group is not None:
            readings["group"] = Reading(str(self.group), "group", hidden=True)
        for key, value in self.extra_info.items():
            kind = next((kind for kind in (int, float, str) if isinstance(value, kind)), None)
            if kind and not isinstance(value, bool) and key not in ("ops", "group"):
                value = str(value) if kind is float and not math.isfinite(value) else kind(value)
                name = str(key)
                readings[tags.own_tag(name)] = Reading(value, name, tags.rate_hint(name))
        return Declared(readings=readings)

    def _use(self) -> None:
        if self._used:
            raise UsageError("the benchmark fixture was used twice; give each use its own test")
        self._used = True

    def _time(self, work: Work) -> Any:
        call, result = work.call, None
        if inspect.iscoroutinefunction(call):

            async def keep_result() -> None:  # only the timer has an event loop to run it in
                nonlocal result
                result = await call()

            self._measure(Work(keep_result, work.before))
            return result
        self._measure(work)
        times, end = list[float](), time.perf_counter() + _LAST_CALLS_SECONDS
        while not times or (len(times) < _MOST_LAST_CALLS and time.perf_counter() < end):
            if work.before:
                work.before()
            start = time.perf_counter()
            result = call()
            if needs_awaiting(result):  # a lambda that gives a coroutine
                with contextlib.closing(EventLoop()) as loop:
                    return loop.run(result)
            times.append(time.perf_counter() - start)
        self.stats = Stats(times[1:] or times)  # the first found the caches cold
        return result


class _Rounds:
    """Calls that each have a set-up and a teardown. Both of those fall into `Work.before`."""

    def __init__(
        self,
        target: Function,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        setup: Function | None,
        teardown: Function | None,
    ) -> None:
        self._args, self._kwargs, self._is_given = args, kwargs, bool(args or kwargs)
        if setup and self._is_given and _needs_arguments(setup):  # as CodSpeed passes them
            setup = partial(setup, *args, **kwargs)
        self._setup, self._teardown, self._is_open = setup, teardown, False
        self._result: Any = None  # kept, so that freeing it is not timed

        # Closures, in which bench-ab's inspection can find the target.
        def call() -> Any:
            self._result = result = target(*self._args, **self._kwargs)
            return result

        async def call_async() -> Any:
            return await target(*self._args, **self._kwargs)

        self.call, self.call_async = call, call_async

    def begin(self) -> None:
        self.end()
        if self._setup and (made := self._setup()):
            if self._is_given:
                raise UsageError("pedantic got arguments from both setup and args=; drop one")
            self._args, self._kwargs = made
        self._is_open = True

    def end(self) -> None:
        was_open, self._is_open, self._result = self._is_open, False, None
        if was_open and self._teardown:
            self._teardown(*self._args, **self._kwargs)


def _needs_arguments(function: Function) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # a built-in may have no signature
        pass
    return False
