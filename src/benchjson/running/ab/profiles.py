"""Profiles of a state on both sides, taken after its verdict and within a time limit."""

import contextlib
import os
import random
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchjson.errors import BenchjsonError
from benchjson.paths import is_inside, printable_path
from benchjson.results.identity import grouped
from benchjson.results.kernels import by_kernel
from benchjson.results.privacy import clean_name, clean_text
from benchjson.results.profiles import Function, Profiled, Profiles
from benchjson.running.ab.workers import SideWorker, WorkerPairs
from benchjson.running.messages import CloseState, Measured, OpenProfile, ProfileTurn, Turn
from benchjson.running.plan import PlannedState
from benchjson.running.rounds import Job, files_of, workers_needed
from benchjson.sides.side import Side

NO_TIME = "there was no time left to profile it; choose fewer states with -b"

_MOST_PAIRS = 3  # a process may be lucky in one function, in all of its turns
_LEAST_TURNS, _MOST_TURNS = 8, 24  # in one pair
_TURN_SECONDS = 0.002
_LIBRARY = re.compile(r".*/(?:(?:site|dist)-packages|lib/python\d[\d.]*t?|Lib)/")


class _Ended(Exception):
    """A side gave no profile, and its worker is of no further use."""


def kernel_profiles(ref: Sequence[Measured], cmp: Sequence[Measured]) -> Profiles:
    """From the traces that each pair took after its samples. A pair counts as one turn."""
    traced = [
        both for both in zip(ref, cmp, strict=False) if all(by_kernel(r.readings) for r in both)
    ]
    if not traced:
        return Profiles(of_kernels=True, problem="its kernels were not traced")
    sides = Profiled([1] * len(traced)), Profiled([1] * len(traced))
    for side, profile in enumerate(sides):
        kernels: dict[str, Function] = {}
        for turn, both in enumerate(traced):
            readings = both[side].readings
            for tags in by_kernel(readings):
                if (name := readings[tags["time"]].name) not in kernels:
                    kernels[name] = Function(name, "", 0, [0.0] * len(traced), [0.0] * len(traced))
                kernels[name].seconds[turn] = float(readings[tags["time"]].value)
                kernels[name].calls[turn] = float(readings[tags["calls"]].value)
        profile.functions = list(kernels.values())
    return Profiles([sides], of_kernels=True)


class Profiler:
    def __init__(
        self, workers: WorkerPairs, seconds: float, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._workers, self._now, self._deadline = workers, now, now() + seconds
        self._start_seconds = 0.0  # of the slowest pair
        self._set_up_seconds: dict[int, float] = {}  # by job

    def profile(self, jobs: Sequence[Job]) -> list[Profiles]:
        """The first `jobs` are served first, and all get a pair before any gets another."""
        found = {job.number: Profiles() for job in jobs}
        for _ in range(_MOST_PAIRS):
            due = [job for job in jobs if not found[job.number].problem]
            for group in grouped(due, workers_needed):
                while group := [job for job in group if self._fits(job, self._start_seconds)]:
                    self._with_one_pair(group, found)
        for profiles in found.values():
            profiles.problem = None if profiles.pairs else profiles.problem or NO_TIME
            _name_files(profiles, self._workers.sides)
        return list(found.values())

    def _left(self) -> float:
        return self._deadline - self._now()

    def _fits(self, job: Job, start_seconds: float = 0.0) -> bool:
        """A set-up, a turn and the closing of state and workers. Others stand for a new job."""
        known = self._set_up_seconds
        set_up = known.get(job.number) or min(known.values(), default=0.0)
        return self._left() > start_seconds + self._start_seconds / 2 + 3 * set_up

    def _with_one_pair(self, group: list[Job], found: Mapping[int, Profiles]) -> None:
        """Takes from `group` the jobs that it has tried, which is at least one."""
        threads = {side: state.target.threads for side, state in enumerate(group[0].states)}
        began, files, job = self._now(), files_of(group), group.pop(0)
        try:
            with self._workers.start(threads, files, self._workers.hash_seed()) as workers:
                self._start_seconds = max(self._start_seconds, self._now() - began)
                while True:
                    if self._fits(job):
                        share = self._left() / (len(group) + 1)
                        found[job.number].pairs.append(self._take_turns(job, workers, share))
                    if not group:
                        return
                    job = group.pop(0)
        except (_Ended, BenchjsonError, OSError) as error:
            failure = f"it could not be profiled: {clean_text(str(error))}"
            found[job.number].problem = failure if self._left() > 0 else NO_TIME

    def _take_turns(
        self, job: Job, workers: Mapping[int, SideWorker], share: float
    ) -> tuple[Profiled, Profiled]:
        generator = self._workers.random

        def ask_both(requests: Sequence[object], kind: type, least: float = 0.0) -> list[Any]:
            answers = {}
            for side in generator.sample((0, 1), 2):
                answers[side] = workers[side].ask(requests[side], max(self._left(), least, 1e-3))
                if not isinstance(answers[side], kind):
                    raise _Ended(getattr(answers[side], "reason", "the worker gave no profile"))
            return [answers[0], answers[1]]

        began, core = self._now(), _choose_core(job.states, generator)
        turns = ask_both([OpenProfile(state.target, state.limits) for state in job.states], Turn)
        set_up = self._set_up_seconds[job.number] = self._now() - began
        # Closing a state takes about as long as its set-up at worst, and seldom half of that.
        reserve = set_up / 2 + self._start_seconds / 2
        for number in range(1, _MOST_TURNS + 1):
            slower = max(max(filter(None, turn.figures), default=_TURN_SECONDS) for turn in turns)
            turn_began, calls = self._now(), max(int(_TURN_SECONDS / slower), 1)
            turns = ask_both([ProfileTurn(core, calls)] * 2, Turn)
            if self._left() < reserve + 2 * (self._now() - turn_began):
                break
            if number >= _LEAST_TURNS and self._now() - began > share:
                break
        ref, cmp = ask_both([CloseState()] * 2, Profiled, least=set_up)
        assert isinstance(ref, Profiled) and isinstance(cmp, Profiled)
        return ref, cmp


def _choose_core(states: Sequence[PlannedState], generator: random.Random) -> int | None:
    if sys.platform == "linux" and all(state.target.threads == 1 for state in states):
        return generator.choice(sorted(os.sched_getaffinity(0)))
    return None


def _name_files(profiles: Profiles, sides: Sequence[Side]) -> None:
    """Gives each file a name that both sides share, and finds those whose text differs."""
    paths: dict[str, dict[int, str]] = {}
    for number, side in enumerate(sides):
        functions = [function for pair in profiles.pairs for function in pair[number].functions]
        names = {path: _name_of(path, side) for path in {function.file for function in functions}}
        for function in functions:
            function.file, function.name = names[function.file][0], clean_name(function.name)
        for path, (name, root) in names.items():
            paths.setdefault(name, {})[number] = path
            if root:  # the other side may have the file, and call nothing in it
                other = os.path.join(getattr(sides[1 - number], root), name)
                paths[name].setdefault(1 - number, other)
    for name, own in paths.items():
        if len(set(own.values())) == 2 and (ref := _text(own[0])) != (cmp := _text(own[1])):
            profiles.changed[name] = ref, cmp


def _name_of(path: str, side: Side) -> tuple[str, str | None]:
    """With no home or scratch directory in it; and which of the side's directories it lies in."""
    if path.startswith("<"):
        return clean_text(printable_path(path)), None
    real = os.path.realpath(os.path.join(side.directory, path))
    portable = printable_path(real).replace(os.sep, "/")
    if library := _LIBRARY.match(portable):
        return portable[library.end() :], None
    for root in ("built", "tree"):
        if is_inside(real, directory := getattr(side, root)):
            return printable_path(os.path.relpath(real, directory)).replace(os.sep, "/"), root
    return f".../{portable.rpartition('/')[2]}", None


def _text(path: str) -> bytes:
    with contextlib.suppress(OSError):
        return Path(path).read_bytes()
    return b""
