"""A worker, as its parent sees it."""

import contextlib
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import msgspec
from msgspec import Raw

from benchjson.errors import UsageError
from benchjson.running.messages import MARK, TYPES, Child, Exit, Failed, Fork, Reap, SideSettings
from benchjson.running.slow_states import name_if_slow
from benchjson.sides import processes
from benchjson.suites.protocol import Target

# Each library reads its variable once, on loading, so a worker serves one thread count.
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"),
)
# glibc raises these as large blocks are freed, which would make a state's page faults depend on
# the states before it. They are fixed where a long-running program ends up.
MALLOC_SETTINGS = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_INSIDE_WORKER = "BENCHJSON_WORKER"
_ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "worker", "__main__.py")
_EXIT_SECONDS = 10


def encode_message(message: object) -> bytes:
    return msgspec.json.encode([type(message).__name__, message])


def decode_message(text: bytes | Raw) -> Any:
    name, body = msgspec.json.decode(text, type=tuple[str, Raw])
    if name not in TYPES:
        raise msgspec.ValidationError(f"{name!r} is no kind of message")
    return msgspec.json.decode(body, type=TYPES[name])


class Worker:
    """A context: on leaving it, the process and all that it started are gone."""

    def __init__(
        self,
        threads: int,
        python: str = sys.executable,
        env: Mapping[str, str] | None = None,
        directory: str | None = None,
        under: Sequence[str] = (),
    ) -> None:
        """`under` is the command of a profiler that runs it."""
        if _INSIDE_WORKER in os.environ:
            raise UsageError(
                'a benchmark file starts a run; put that under if __name__ == "__main__"'
            )
        variables = {**MALLOC_SETTINGS, **os.environ, **(env or {}), _INSIDE_WORKER: "1"}
        try:
            process = processes.start(
                [*under, python, "-X", "faulthandler", _ENTRY],
                variables | dict.fromkeys(THREAD_VARIABLES, str(threads)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=directory,
            )
        except OSError as error:
            raise UsageError(f"cannot start {python}: {error.strerror}") from None
        self._attach(threads, process)

    def _attach(self, threads: int, process: processes.Process) -> None:
        self.threads, self._process = threads, process
        self._busy = self._dismissed = False
        self._target: Target | None = None  # the last state that a request named
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def fork(self, side: SideSettings | None = None) -> "Worker | None":
        """A copy of this worker, which must outlive it. None where that would not be safe."""
        (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
        streams = os.fdopen(ours_out, "wb"), os.fdopen(ours_in, "rb")
        request = Fork(os.getpid(), [theirs_in, theirs_out], side or SideSettings())
        try:
            answer = self.ask(request, _EXIT_SECONDS)
        finally:
            os.close(theirs_in)
            os.close(theirs_out)
        if not isinstance(answer, Child):
            for stream in streams:
                stream.close()
            return None
        child = Worker.__new__(Worker)
        child._attach(self.threads, _Forked(self, answer.pid, *streams))
        return child

    def ask(
        self, request: object, seconds: float, while_waiting: Callable[[], None] = lambda: None
    ) -> Any:
        """The answer that `request` documents. A worker that is lost has Failed, and is spoiled."""
        self.send(request)
        return self.receive(seconds, while_waiting)

    def send(self, request: object) -> None:
        assert self._process.stdin
        self._busy, self._target = True, getattr(request, "target", self._target)
        with contextlib.suppress(OSError):  # a dead worker shows when its reply is awaited
            self._process.stdin.write(encode_message(request) + b"\n")
            self._process.stdin.flush()

    def receive(
        self,
        seconds: float,
        while_waiting: Callable[[], None] = lambda: None,
    ) -> Any:
        line: bytes | None
        began = time.monotonic()
        for timeout in processes.polls(seconds):
            try:
                line = self._replies.get(timeout=timeout)
            except queue.Empty:
                # Not end-of-file, if something that the benchmark forked still holds the pipe.
                line = b"" if self._process.poll() is not None else None
            if line:
                self._busy = False
                return decode_message(line)
            if line is not None:
                return Failed(self._cause_of_death(), spoiled=True, lost=True)
            while_waiting()
            if self._target:
                name_if_slow(self._target, time.monotonic() - began)
        return Failed(
            f"no answer in {seconds:g} s, so it was killed; see --hang-limit", True, lost=True
        )

    @property
    def is_forked(self) -> bool:
        return isinstance(self._process, _Forked)

    @property
    def has_answered(self) -> bool:
        return not self._replies.empty()

    def freeze(self, frozen: bool) -> None:
        """Stop or continue every thread and child of the worker."""
        if sys.platform != "win32" and self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGSTOP if frozen else signal.SIGCONT)

    def dismiss(self) -> None:
        """Let an idle worker start to exit by itself, so that its clean-up runs."""
        if not self._busy:
            self.freeze(False)
            self.send(Exit())
            self._dismissed = True

    def discard(self) -> None:
        """For a worker that has run none of the user's code, and so has nothing to clean up."""
        self._busy = True
        self._kill()

    def close(self) -> None:
        try:
            self.dismiss()
            if self._dismissed:
                self._listener.join(_EXIT_SECONDS)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)
        finally:
            self._kill()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _kill(self) -> None:
        assert self._process.stdin
        if self._process.stdin.closed:
            return
        processes.kill(self._process)
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._listener.join(1)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith(MARK) and line.endswith(b"\n"):
                    self._replies.put(line[len(MARK) :])
        self._replies.put(b"")

    def _cause_of_death(self) -> str:
        try:
            status = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "its process closed its channel"
        if status >= 0:
            return f"its process exited with status {status}"
        name = {member.value: member.name for member in signal.Signals}.get(-status, -status)
        return f"its process died of {name}" + (
            ", perhaps out of memory" if name == "SIGKILL" else ""
        )


class _Forked:
    """A process of which only the worker that forked it can learn the exit status."""

    def __init__(self, parent: Worker, pid: int, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._parent, self.pid = parent, pid
        self.stdin: IO[bytes] | None = stdin
        self.stdout: IO[bytes] | None = stdout
        self.returncode: int | None = None
        processes.watch(pid)

    def poll(self) -> int | None:
        if self.returncode is None:
            answer = self._parent.ask(Reap(self.pid), _EXIT_SECONDS)
            self.returncode = answer.status if isinstance(answer, Child) else -signal.SIGKILL
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (status := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("a worker", timeout or 0)
            time.sleep(0.0005)
        return status

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
