"""Whether the system took the core away from a call that had nothing of its own to wait for.

The time that such a call lost belongs to another program, and its CPU time is what it would have
taken alone.
"""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Callable
from functools import cache


def watch_for_preemption() -> Callable[[], bool]:
    """What it returns says whether the process was preempted since, and never waited."""
    if not _are_counted():
        return lambda: False
    waits, preemptions = _context_switches()

    def was_only_preempted() -> bool:
        later = _context_switches()
        return later[0] == waits and later[1] > preemptions and not _may_have_helpers()

    return was_only_preempted


def _context_switches() -> tuple[int, int]:
    """Voluntary and involuntary, of all threads."""
    import resource

    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_nvcsw, usage.ru_nivcsw


@cache
def _are_counted() -> bool:
    """A sandbox that stands in for Linux may count no waits, and CPU time only in ticks."""
    if sys.platform != "linux" or not os.path.isdir("/proc/self/fd"):
        return False
    waits, on_core = _context_switches()[0], time.process_time_ns()
    time.sleep(1e-4)
    return _context_switches()[0] > waits and 0 < time.process_time_ns() - on_core < 1e6


def has_children() -> bool:
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return False


def _may_have_helpers() -> bool:
    """A child, or a server behind a socket, may take the core to do the call's own work."""
    if has_children():
        return True
    for number in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            if number > 2 and stat.S_ISSOCK(os.fstat(number).st_mode):
                return True
    return False
