"""Turns of a state under cProfile. The timer makes the calls, and none of them is a sample."""

import contextlib
import cProfile
import dataclasses
import gc
import os
from collections.abc import Callable
from types import CodeType
from typing import Any

from benchjson.paths import OUR_CODE
from benchjson.results.profiles import Caller, Function, Profiled
from benchjson.running.messages import OpenProfile, ProcessRun, ProfileTurn, Turn
from benchjson.running.worker.measuring import failure_of, move_to_core
from benchjson.suites.protocol import Skip, Suite, Work
from benchjson.timers.clock import Clocks
from benchjson.timers.devices import open_device
from benchjson.timers.isolation import clean_slate, hold_threads

_WARM_UP_NANOSECONDS = 3e6


class _Recorder:
    """Sees what the timer times, and not `before=` or what lies outside a manual timer."""

    def __init__(self, work: Work, clocks: Clocks) -> None:
        # Compiled functions count as their caller's own time, which has a file and a line.
        self._profile = (
            cProfile.Profile(builtins=False)
            if clocks.fast is Clocks().fast  # cProfile's own is the same, and far cheaper
            else cProfile.Profile(clocks.fast, 1e-9, builtins=False)
        )
        self._original, self._is_recording = work, False
        self._turns: list[int] = []
        self._sums: list[dict[int, tuple[int, float]]] = [{}]  # after each turn, by id of code
        self.work = work
        if work.timer:
            self.work = dataclasses.replace(work, call=self._call_with_timer)
        elif work.before:
            self.work = dataclasses.replace(work, call=self._call, before=self._before)

    def record(self, block: Callable[[], object], calls: int) -> None:
        self._is_recording = True
        try:
            if not self.work.timer:
                self.resume()
            block()
        finally:
            self.pause()
            self._is_recording = False
        self._turns.append(calls)
        self._sums.append({id(e.code): (e.callcount, e.inlinetime) for e in self._entries()})

    def resume(self) -> None:
        if self._is_recording:
            self._profile.enable(builtins=False)

    def pause(self) -> None:
        if self._is_recording:
            self._profile.disable()

    def result(self) -> Profiled:
        entries = [entry for entry in self._entries() if _is_theirs(entry.code)]
        functions = {id(entry.code): self._function(entry) for entry in entries}
        for index, entry in enumerate(entries):
            for to in entry.calls or ():
                if callee := functions.get(id(to.code)):
                    by = Caller(index, to.callcount, to.reccallcount, to.inlinetime, to.totaltime)
                    callee.callers.append(by)
        return Profiled(self._turns, list(functions.values()))

    def _entries(self) -> list[Any]:
        return self._profile.getstats()

    def _function(self, entry: Any) -> Function:
        code = entry.code
        found = Function(getattr(code, "co_qualname", code.co_name), code.co_filename)
        found.line, found.recursive = code.co_firstlineno, entry.reccallcount
        found.total = entry.totaltime
        sums = [turn.get(id(code), (0, 0.0)) for turn in self._sums]
        for calls, earlier, later in zip(self._turns, sums, sums[1:], strict=False):
            found.calls.append((later[0] - earlier[0]) / calls)
            found.seconds.append((later[1] - earlier[1]) / calls)
        return found

    def _before(self) -> object:
        assert self._original.before
        self.pause()
        return self._original.before()

    def _call(self) -> object:
        """Only now is `before` over, since the timer may have had to await it."""
        self.resume()
        return self._original.call()

    def _call_with_timer(self, timer: Any) -> object:
        return self._original.call(_WatchedTimer(timer, self))


class _WatchedTimer:
    """A manual timer that starts and stops the profiler too."""

    def __init__(self, timer: Any, recorder: _Recorder) -> None:
        self._timer, self._recorder = timer, recorder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._timer, name)

    def start(self) -> None:
        self._timer.start()
        self._recorder.resume()

    def stop(self, *exception: object) -> None:
        self._recorder.pause()
        self._timer.stop()

    __enter__, __exit__ = start, stop


def serve_profile(
    suite: Suite | ProcessRun,
    request: OpenProfile,
    clocks: Clocks,
    exchange: Callable[[Turn], object],
) -> Profiled | ProcessRun:
    """`exchange` reports a turn's seconds per call, untimed parts included, and gets a request."""
    if isinstance(suite, ProcessRun):
        return suite
    found, now = list[Profiled](), clocks.fast

    def take_turns(work: Work) -> None:
        if work.reports:
            raise Skip("the benchmark reports its own figure")
        hold_threads(request.target.threads)
        gc.collect()
        recorder = _Recorder(work, clocks)
        timer = make_timer(recorder.work, request.limits)
        timers.callback(timer.close)
        began = latest = now()
        timer.first_call()
        calls, warm = 1, began + _WARM_UP_NANOSECONDS
        while now() < warm:
            latest, calls = now(), timer.calls
            timer.warm_up_sample()
        while isinstance(asked := exchange(Turn([(now() - latest) / 1e9 / calls])), ProfileTurn):
            move_to_core(asked.core)
            latest, calls = now(), asked.calls
            timer.calls = calls
            recorder.record(timer.warm_up_sample, calls)
        found.append(recorder.result())

    try:
        make_timer = open_device(request.target.device, clocks)
        with clean_slate(request.target.threads), contextlib.ExitStack() as timers:
            suite.run(request.target, take_turns)
        return found[0]
    except BaseException as error:
        return failure_of(error, request.target)


def _is_theirs(code: object) -> bool:
    return isinstance(code, CodeType) and not code.co_filename.startswith(OUR_CODE + os.sep)
