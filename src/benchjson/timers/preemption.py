"""Whether the system took the core away from a call that had nothing of its own to wait for.

The time that such a call lost belongs to another program, and its CPU time is what it would have
taken alone.
"""

import os
import sys
import time
from functools import cache
from typing import NamedTuple


class Switches(NamedTuple):
    """Context switches so far, of all threads."""

    voluntary: int  # to sleep, or to wait for a lock, a file or a process
    involuntary: int


def context_switches() -> Switches | None:
    """None where they cannot be trusted to tell whose fault a wait was."""
    return _counted() if _are_counted() and not _has_children() else None


def was_only_preempted(before: Switches | None, after: Switches | None) -> bool:
    if not (before and after):
        return False
    return after.voluntary == before.voluntary and after.involuntary > before.involuntary


def _counted() -> Switches:
    import resource

    usage = resource.getrusage(resource.RUSAGE_SELF)
    return Switches(usage.ru_nvcsw, usage.ru_nivcsw)


@cache
def _are_counted() -> bool:
    """A sandbox that stands in for Linux may count no waits, and CPU time only in ticks."""
    if sys.platform != "linux":
        return False
    before, on_core = _counted(), time.process_time_ns()
    time.sleep(1e-4)
    return _counted().voluntary > before.voluntary and 0 < time.process_time_ns() - on_core < 1e6


def _has_children() -> bool:
    """They may be the ones that take the core."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
