"""Starting the user's code so that nothing of it outlives us."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from functools import cache
from typing import IO, Any, NamedTuple, Protocol

POLL_SECONDS = 0.5

_MARKER = f"BENCHJSON_RUN_{os.urandom(6).hex()}"
_LINES_OF_OUTPUT_SHOWN = 5


class Outcome(NamedTuple):
    status: int | None  # None if it hung, and was killed
    output: str

    def __str__(self) -> str:
        tail = " | ".join(
            map(str.strip, self.output.strip().splitlines()[-_LINES_OF_OUTPUT_SHOWN:])
        )
        end = "it hung" if self.status is None else f"exit status {self.status}"
        return end + (f", after: {tail[-600:]}" if tail else "")


class Process(Protocol):
    """What is needed of `subprocess.Popen`."""

    pid: int
    returncode: int | None
    stdin: IO[bytes] | None
    stdout: IO[bytes] | None

    def poll(self) -> int | None: ...

    def wait(self, timeout: float | None = None) -> int: ...

    def kill(self) -> None: ...


def start(
    command: str | list[str], env: Mapping[str, str], **options: Any
) -> "subprocess.Popen[bytes]":
    """In a session of its own, since Ctrl-C is ours to handle. End it with `kill`."""
    watch(0)
    process = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        env={**env, _MARKER: "1"},
        start_new_session=True,
        **options,
    )
    watch(process.pid)
    return process


def kill(process: Process) -> None:
    """With all that it started."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    watch(-process.pid)
    process.wait()


def run(
    command: str | list[str], env: Mapping[str, str], directory: str, seconds: float = math.inf
) -> Outcome:
    # Not a pipe, which a daemon that it starts would keep open.
    with tempfile.TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        process, status = start(command, env, cwd=directory, **streams), None
        try:
            for timeout in polls(seconds):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    status = process.wait(timeout)
                    break
        finally:
            kill(process)
        output.seek(max(output.seek(0, os.SEEK_END) - (1 << 16), 0))
        return Outcome(status, output.read().decode(errors="replace"))


def polls(seconds: float) -> Iterator[float]:
    """Short timeouts that add up to `seconds`. A pause of ours, as by Ctrl-Z, does not count."""
    while seconds > 0:
        began = time.monotonic()
        yield min(seconds, POLL_SECONDS)
        elapsed = time.monotonic() - began
        seconds -= elapsed if elapsed < 2 * POLL_SECONDS else 0


def watch(group: int) -> None:
    """Has a process group killed when we end. Negated, it is forgotten."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.write(_watchdog(os.getpid()), b"%d\n" % group)


@cache
def _watchdog(parent: int) -> int:
    """The pipe to it."""
    reading, writing = os.pipe()
    script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "watchdog.py")
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", script, _MARKER],
        stdin=reading,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        start_new_session=True,
    )
    process.returncode = 0  # it is meant to outlive us, which Popen would warn of
    os.close(reading)
    return writing
