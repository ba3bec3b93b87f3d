"""A worker that is copied for others, so that they need not import anything again."""

import atexit
import contextlib
import ctypes
import marshal
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from benchjson.running.messages import Child, Failed, Fork, Reap
from benchjson.sides.activation import ACTIVE
from benchjson.timers.gpu_guard import has_started_cuda

_PR_SET_PDEATHSIG = 1

_Answer = TypeVar("_Answer")
_is_forked = False


def protect_the_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")  # when memory runs out, lose this state and not the run


def can_fork() -> bool:
    """A child would have neither the other threads nor the GPU."""
    with contextlib.suppress(OSError):
        alone = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
        return alone and not has_started_cuda()
    return False


def fork(request: Fork, move_channel: Callable[[int, int], None]) -> Child | Failed | None:
    """None in the child, whose channel is then the new one."""
    if not can_fork() or os.getppid() != request.parent:
        return Failed("this worker cannot be forked")
    with contextlib.ExitStack() as stack:
        try:
            pipes = parents_pipes(request.parent, request.pipes, stack)
            pid = os.fork()
        except OSError as error:
            return Failed(f"this worker cannot be forked: {error.strerror}")
        with contextlib.suppress(OSError):  # in both, so that it holds whichever runs first
            os.setpgid(pid, 0)
        if pid:
            return Child(pid)
        move_channel(*pipes)
    _become_a_child()
    return None


def parents_pipes(parent: int, numbers: list[int], stack: contextlib.ExitStack) -> list[int]:
    """One to read and one to write, which stay open as long as the `stack`."""
    pipes = []
    for number, mode in zip(numbers, (os.O_RDONLY, os.O_WRONLY), strict=True):
        pipes.append(os.open(f"/proc/{parent}/fd/{number}", mode))
        stack.callback(os.close, pipes[-1])
    return pipes


def _become_a_child() -> None:
    global _is_forked
    _is_forked = True
    protect_the_parent()
    # What the parent will clean up, its next child may still need.
    atexit._clear()
    finalizers: Any = weakref.finalize
    for finalizer in list(finalizers._registry):
        finalizer.atexit = False
    finalizers._registered_with_atexit = False
    if relocator := getattr(sys.modules.get(ACTIVE), "relocator", None):
        atexit.register(relocator.log_all)


def reap(request: Reap) -> Child:
    try:
        pid, status = os.waitpid(request.pid, os.WNOHANG)
    except ChildProcessError:  # a benchmark file has set SIGCHLD to be ignored
        return Child(request.pid, 0)
    return Child(request.pid, os.waitstatus_to_exitcode(status) if pid else None)


def exit_if_forked() -> None:
    """Taking down the modules that it shares would cost more than the fork saved."""
    if _is_forked:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        os._exit(0)


def in_child(function: Callable[[], _Answer]) -> _Answer:
    """So that this process stays fit to fork. If the child fails, the error is raised here."""
    if not can_fork():
        return function()
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(writing, marshal.dumps(function()))  # type: ignore[arg-type]
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, 0)
    return marshal.loads(answer) if answer else function()
