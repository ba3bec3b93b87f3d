"""The most memory that one untimed call holds at once, beyond what was there before it.

tracemalloc counts Python's objects and NumPy's arrays, and torch's allocator reports its own.
Tracing makes a call that allocates much up to 20 times slower. It is therefore given up after a
while, and the growth of the resident set then stands in for it.
"""

import contextlib
import ctypes
import gc
import os
import re
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

# CPU time for tracing. The rest of the call follows at full speed, so the whole costs about two
# calls out of the 25 of a run, or little more than one where calls are slow and therefore fewer.
_TRACING_PER_CALL = 1.25
_LEAST_TRACING_SECONDS = 0.05
_MOST_TRACING_SECONDS = 0.3
_WORST_SLOWDOWN = 50  # a call that is so much shorter than its allowance needs no watching


class Peak(NamedTuple):
    size: int  # bytes
    estimated: bool  # from the resident set, which knows only whole pages that were touched


def peak_memory(
    call: Callable[[], object], prepare: Callable[[], None], seconds: float, exact: bool, tries: int
) -> Peak:
    """`seconds` are the CPU time of an untraced call, and `prepare` comes ahead of each."""
    allowed = min(max(_TRACING_PER_CALL * seconds, _LEAST_TRACING_SECONDS), _MOST_TRACING_SECONDS)
    may_overrun = not exact and seconds * _WORST_SLOWDOWN > allowed
    peaks = []
    for _ in range(tries):
        prepare()
        peaks.append(_peak_of(call, allowed if may_overrun else None))
    return min(peaks)


def _peak_of(call: Callable[[], object], allowed: float | None) -> Peak:
    import tracemalloc

    gc.collect()  # empties the free lists, whose objects would be reused unseen
    was_tracing, traced = tracemalloc.is_tracing(), None
    may_stop = allowed and not was_tracing and threading.current_thread() is threading.main_thread()
    resident = _reset_resident_peak() if may_stop else None

    def give_up() -> None:
        nonlocal traced
        if tracemalloc.is_tracing():
            traced = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            _reset_resident_peak()  # or it would count tracemalloc's own tables

    with _tensor_sizes() as tensors, _after(allowed if resident else None, give_up):
        tracemalloc.start()
        try:
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            call()
            most = tracemalloc.get_traced_memory()[1]
        finally:
            if not was_tracing:
                tracemalloc.stop()
        grown = _status_bytes("VmHWM") - resident if resident and traced is not None else 0
    # The two peaks need not coincide, so their sum errs on the high side.
    counted = max(most - before, traced or 0) + _most_alive(tensors)
    return Peak(max(counted, grown), estimated=traced is not None)


def _most_alive(sizes: list[int]) -> int:
    """As with tracemalloc, freeing what was there before the call earns nothing."""
    alive, now, most = Counter[int](), 0, 0
    for size in sizes:
        if size > 0 or alive[-size]:
            alive[abs(size)] += 1 if size > 0 else -1
            now += size
            most = max(most, now)
    return most


@contextlib.contextmanager
def _after(seconds: float | None, act: Callable[[], None]) -> Iterator[None]:
    """By the CPU's clock, since a call that waits costs no more when it is traced."""
    if sys.platform != "linux" or not seconds:
        yield
        return
    handler = signal.signal(signal.SIGVTALRM, lambda *_: act())
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler or signal.SIG_DFL)


def _reset_resident_peak() -> int | None:
    """The resident bytes now, or None where the system keeps no such peak."""
    if sys.platform != "linux":
        return None
    with contextlib.suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
        return _status_bytes("VmHWM")
    except OSError:
        return None


def _status_bytes(name: str) -> int:
    with open("/proc/self/status", "rb") as file:
        found = re.search(rb"%b:\s+(\d+) kB" % name.encode(), file.read())
    return 1024 * int(found[1]) if found else 0


@contextlib.contextmanager
def _tensor_sizes() -> Iterator[list[int]]:
    """Afterwards, what torch's CPU allocator gave out and (below zero) took back, in order.

    torch's older profiler starts in microseconds, and leaves the GPU's tracing alone.
    """
    sizes: list[int] = []
    torch = sys.modules.get("torch")
    if not (torch and hasattr(torch, "_C")) or torch.autograd._profiler_enabled():
        yield sizes
        return
    autograd, profiler = torch._C._autograd, torch._C._profiler
    shapes = stacks = flops = modules = False
    options = shapes, True, stacks, flops, modules, profiler._ExperimentalConfig()
    autograd._enable_profiler_legacy(profiler.ProfilerConfig(profiler.ProfilerState.CPU, *options))
    autograd._enable_record_function(False)  # operators are of no interest
    try:
        with _without_stderr():  # the allocator warns of each older tensor that is freed
            yield sizes
    finally:
        autograd._enable_record_function(True)
        events = [event for thread in autograd._disable_profiler_legacy() for event in thread]
    sizes += (event.cpu_memory_usage() for event in events)


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
