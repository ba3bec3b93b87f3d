"""One untimed call of a state, to learn which functions its timed call consists of."""

import contextlib
import cProfile
import dataclasses
import os
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from benchjson.paths import OUR_CODE, is_installed
from benchjson.running.messages import Inspect, Inspected, ProcessRun
from benchjson.running.worker.measuring import failure_of
from benchjson.suites.protocol import Suite, Work
from benchjson.timers.clock import Clocks
from benchjson.timers.devices import open_device
from benchjson.timers.isolation import clean_slate

# Where caches, partials, methods, Numba and Triton keep the function that they wrap.
_WRAPPED = ("__wrapped__", "__func__", "func", "py_func", "fn")
_MOST_OBJECTS = 20_000


def inspect_state(suite: Suite, request: Inspect, clocks: Clocks) -> Inspected | ProcessRun:
    found, profile = Inspected(), cProfile.Profile()

    def call_once(work: Work) -> None:
        call = partial(profile.runcall, work.call) if request.trace else work.call
        timer = make_timer(dataclasses.replace(work, call=call), request.limits)
        with contextlib.closing(timer):
            timer.first_call()
        # A profiler misses compiled functions, other threads and branches not taken this time.
        called = [entry.code for entry in profile.getstats() if isinstance(entry.code, CodeType)]
        for code in filter(_is_users, (*called, *_referred_to(work.call))):
            line = 0 if code.co_name == "<module>" else code.co_firstlineno
            found.timed.setdefault(os.path.realpath(code.co_filename), []).append(line)
        for frame, line in traceback.walk_stack(None):
            found.callers.setdefault(os.path.realpath(frame.f_code.co_filename), []).append(line)
        for file, line in work.asked_at:
            found.callers.setdefault(os.path.realpath(file), []).append(line)

    try:
        make_timer = open_device(request.target.device, clocks)
        with clean_slate(request.target.threads):
            suite.run(request.target, call_once)
    except BaseException as error:
        return failure_of(error, request.target)
    return found


def _is_users(code: CodeType) -> bool:
    theirs = ("<", OUR_CODE + os.sep, sysconfig.get_path("stdlib") + os.sep)
    return not (code.co_filename.startswith(theirs) or is_installed(code.co_filename))


def _referred_to(call: object) -> Iterator[CodeType]:
    seen, waiting = dict[int, object](), [call]
    while waiting and len(seen) < _MOST_OBJECTS:
        if id(value := waiting.pop()) not in seen:
            seen[id(value)] = value
            with contextlib.suppress(Exception):  # the user's objects may do anything
                waiting += _parts(value)
            if isinstance(value, FunctionType):
                yield value.__code__


def _parts(value: Any) -> Iterable[object]:
    if isinstance(value, ModuleType):
        return ()
    parts = [getattr(value, name, None) for name in _WRAPPED] if _is_plain(value) else []
    if isinstance(value, partial):
        parts += [*value.args, *value.keywords.values()]
    if isinstance(value, FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # an empty one
                parts.append(cell.cell_contents)
        if _is_users(value.__code__):
            names = set(_names_in(value.__code__))
            parts += [*(value.__defaults__ or ()), *map(value.__globals__.get, names)]
            owners = [p if isinstance(p, ModuleType | type) else type(p) for p in parts]
            parts += [vars(owner).get(name) for owner in set(owners) for name in names]
    return parts


def _is_plain(value: object) -> bool:
    """A proxy or a mock would make up an attribute of any name."""
    return not hasattr(type(value), "__getattr__")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
