"""Times a command from its start to its end, with its CPU time and its peak memory."""

import contextlib
import ctypes
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from typing import Any

from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.suites.protocol import Command, Reading, Work
from benchjson.timers.base import BaseTimer, Samples
from benchjson.timers.clock import Clocks

_PADDING_VARIABLE = "BENCHJSON_PADDING"  # the environment's size decides where the stack lies
_QUICK_SECONDS = 0.1
_PR_SET_CHILD_SUBREAPER = 36
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024

# By command, what this process has learnt. Every run is a new process, so one warm-up serves all.
_seconds: dict[str, float] = {}
_small_peaks: dict[str, int] = {}


class CommandTimer(BaseTimer):
    main, main_name = tags.CPU_ONLY, "Wall Time"
    least_warm_up = turn_seconds = 0.0

    def __init__(self, work: Work, clocks: Clocks) -> None:
        assert isinstance(work.call, Command)
        super().__init__(work, clocks)
        self._command, self._key, self._random = work.call, repr(work.call), random.Random()
        self._env = dict(os.environ if work.call.env is None else work.call.env)
        self._words = _words(work.call, self._env)
        self._cpu_times: list[float] = []
        self._usage: Any = None  # of the latest run

    def first_call(self) -> None:
        if self._key not in _seconds:
            _seconds[self._key] = self.profile_sample()

    def warm_up_sample(self) -> float:
        return _seconds[self._key]

    def sample(self) -> float:
        seconds = self.profile_sample()
        self._cpu_times += [self._usage.ru_utime + self._usage.ru_stime] if self._usage else []
        return seconds

    def profile_sample(self) -> float:
        self._prepare()
        env = self._env | {_PADDING_VARIABLE: "x" * self._random.randrange(4096)}
        with tempfile.TemporaryFile() as errors:
            start = self.clocks.fast()
            process = self._start(self._words, env, stderr=errors)
            if sys.platform == "win32":
                process.wait()
            else:
                _, status, self._usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
            seconds = (self.clocks.fast() - start) / 1e9
            if process.returncode:
                errors.seek(max(errors.seek(0, os.SEEK_END) - 300, 0))
                said = " ".join(errors.read().decode(errors="replace").split())
                ending = f"the command ended with exit status {process.returncode}"
                raise UsageError(f"{ending}, after: {said}" if said else ending)
        return seconds

    def finish(self, seconds: float, batch_seconds: float) -> None:
        if min(self._cpu_times, default=0) > 0:
            self.series[tags.PROCESS_CPU] = Samples("Process CPU", self._cpu_times)
        if self._usage and (peak := self._peak()):
            self.series[tags.MEMORY] = Samples("Peak Mem", [peak])

    def readings(self) -> dict[str, Reading]:
        return {
            tags.sample_size(tag): Reading(len(own.values), f"{own.name} Samples", hidden=True)
            for tag, own in self.series.items()
            if tag != self.main
        }

    def turn_figure(self, samples: list[float]) -> float:
        return min(samples)

    def _start(self, words: Sequence[str] | str, env: dict[str, str], **streams: Any) -> Any:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL) | streams
        directory, shell = self._command.directory, isinstance(words, str)
        try:
            return subprocess.Popen(words, shell=shell, cwd=directory, env=env, **streams)
        except OSError as error:
            raise UsageError(f"cannot start {words[0]}: {error.strerror}") from None

    def _peak(self) -> int | None:
        """On Linux a child starts with its parent's peak, which hides any smaller one."""
        peak = int(self._usage.ru_maxrss) * _PEAK_UNIT
        if sys.platform != "linux" or peak > _own_peak():
            return peak
        if self._key not in _small_peaks or _seconds[self._key] < _QUICK_SECONDS:
            self._prepare()
            _small_peaks[self._key] = self._peak_under_a_shell()
        return _small_peaks[self._key]

    def _peak_under_a_shell(self) -> int:
        """A small shell starts it and leaves; this process then inherits it, and its usage."""
        words = ["/bin/sh", "-c", self._words] if isinstance(self._words, str) else self._words
        script = 'exec 3<&0; (read _ <&3; exec "$@" 3<&- >/dev/null) & echo $!'
        _libc().prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
            with self._start(["/bin/sh", "-c", script, "sh", *words], self._env, **pipes) as shell:
                pid = int(shell.stdout.readline())
                shell.wait()
            with contextlib.suppress(ChildProcessError):
                return os.wait4(pid, 0)[2].ru_maxrss * _PEAK_UNIT
            return 0
        finally:
            _libc().prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _words(command: Command, env: dict[str, str]) -> Sequence[str] | str:
    """A shell's own start would be timed too, so it is left out where it has nothing to do."""
    line = command.line
    if not isinstance(line, str) or os.name != "posix":
        return line
    unquoted = re.sub(r"""'[^']*'|"[^"$`\\]*\"""", "", line)
    if not re.fullmatch(r"[\w ./,:=+@%-]*", unquoted) or not (words := shlex.split(line)):
        return line
    is_program = os.sep in words[0] or shutil.which(words[0], path=env.get("PATH"))
    return words if is_program and "=" not in words[0] else line


def _own_peak() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _PEAK_UNIT


@cache
def _libc() -> Any:
    return ctypes.CDLL(None)
