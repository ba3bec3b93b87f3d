"""Both sides of a pair from one parent, which holds only what they share.

A process's addresses, heap and hash seed move its times by a few percent. Two children of one
parent have most of that luck in common, so it cancels, and they need not import anything again.
"""

import glob
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchjson.paths import is_installed
from benchjson.running.messages import Modules, Preload, Preloaded, SideSettings
from benchjson.running.process import Worker
from benchjson.sides.side import Side

START_SECONDS = 300

# What is the same in every pair could become a false verdict, so parents are replaced: once they
# have served for this many times what they cost, and early on as often as is cheap.
_SERVICE_PER_COST = 10
_LEAST_PAIRS, _EARLY_PAIRS, _CHEAP_SECONDS = 2, 6, 0.5
_MOST_TRIES = 3
# These name a side's own folders, which `activation` sees to.
_PATHS = ("PATH", "PYTHONPATH", "PWD", "OLDPWD", "_")


class _Parent:
    def __init__(self, worker: Worker, cost: float, modules: int) -> None:
        self.worker, self.cost, self.modules = worker, cost, modules
        self.began, self.pairs = time.monotonic(), 0


class Forks:
    def __init__(self, sides: tuple[Side, Side], hash_seed: Callable[[], str]) -> None:
        ref, cmp = self._sides = sides
        self._hash_seed, self._variables = hash_seed, [side.variables() for side in sides]
        self._differing = {
            name for name, _ in self._variables[0].items() ^ self._variables[1].items()
        }
        self._found = [Modules({}, [], {}) for _ in sides]
        self._refused: set[str] = set()  # packages that import a side's code
        self._preloads = not any(map(_has_plugins, sides))
        self._parents: dict[int, _Parent] = {}  # by thread count
        self._unforkable: set[int] = set()
        self._pairs = 0
        self._sound: Preload | None = None
        self.enabled = (
            sys.platform == "linux"
            and ref.python == cmp.python
            and all(ref.env.get(name) is cmp.env.get(name) is None for name in _PATHS)
        )

    def learn(self, side: int, modules: Modules) -> None:
        found = self._found[side]
        found.installed |= modules.installed
        found.own += modules.own
        found.variables |= modules.variables

    def pair(self, threads: int) -> list[Worker] | None:
        """A worker for each side, or None where they must be fresh interpreters."""
        if not (self.enabled and (parent := self._parent(threads))):
            return None
        parent.pairs, self._pairs = parent.pairs + 1, self._pairs + 1
        workers: dict[int, Worker] = {}
        for number in (0, 1) if self._pairs % 2 else (1, 0):  # the first gets other pages
            side, variables = self._sides[number], self._variables[number]
            own = {name: variables.get(name) for name in (*self._differing, "PYTHONPATH")}
            settings = SideSettings(own, side.directory, side.sitecustomize, self._pairs > 1)
            if not (worker := parent.worker.fork(settings)):
                self._unforkable.add(threads)
                for started in workers.values():
                    started.close()
                return None
            workers[number] = worker
        return [workers[0], workers[1]]

    def close(self) -> None:
        while self._parents:
            self._parents.popitem()[1].worker.close()

    def _parent(self, threads: int) -> _Parent | None:
        if threads in self._unforkable:
            return None
        request, old = self._request(), self._parents.pop(threads, None)
        is_due = not old or self._has_served(old)
        # A state's set-up may have imported more.
        if (
            old
            and not is_due
            and (old.modules == len(request.modules) or self._is_sound(old.worker, request))
        ):
            old.modules, self._parents[threads] = len(request.modules), old
            return old
        if old:
            old.worker.discard()
        for tries_left in reversed(range(_MOST_TRIES + 1 if self._variables_are_theirs() else 0)):
            self._preloads &= tries_left > 0
            began, request, worker = time.monotonic(), self._request(), self._start(threads)
            if self._is_sound(worker, request):
                cost = time.monotonic() - began
                self._parents[threads] = _Parent(worker, cost, len(request.modules))
                return self._parents[threads]
            worker.discard()
            if threads in self._unforkable:
                break
        self._unforkable.add(threads)
        return None

    def _has_served(self, parent: _Parent) -> bool:
        is_early = self._pairs < _EARLY_PAIRS and parent.cost < _CHEAP_SECONDS
        is_paid_for = time.monotonic() - parent.began >= _SERVICE_PER_COST * parent.cost
        return parent.pairs >= _LEAST_PAIRS and (is_early or is_paid_for)

    def _start(self, threads: int) -> Worker:
        env = {name: v for name, v in self._variables[1].items() if name not in self._differing}
        entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.realpath, entries))
        env["PYTHONHASHSEED"] = env.get("PYTHONHASHSEED") or self._hash_seed()
        return Worker(threads, self._sides[1].python, env, self._sides[1].home)

    def _request(self) -> Preload:
        ref, cmp = self._found
        own = {*ref.own, *cmp.own}
        shared = [name for name in cmp.installed if name in ref.installed]
        own |= {n.partition(".")[0] for n in shared if ref.installed[n] != cmp.installed[n]}
        left_out = own | self._refused
        modules = [name for name in shared if name.partition(".")[0] not in left_out]
        differing = sorted(self._differing.difference(_PATHS))
        if not self._preloads:
            return Preload([], [], [], differing)
        set_by_sides = {
            name: value if other.variables.get(name) == value else None
            for side, other in ((ref, cmp), (cmp, ref))
            for name, value in side.variables.items()
        }
        return Preload([], modules, sorted(own), differing, set_by_sides)

    def _is_sound(self, worker: Worker, request: Preload) -> bool:
        """Where it is not, the next parent is asked for less."""
        # Searching every library for the variables takes long, and gives the same answer again.
        asked = Preload([], request.modules, request.own) if request == self._sound else request
        found = worker.ask(asked, START_SECONDS)
        if isinstance(found, Preloaded) and found.refused:
            self._refused.update(found.refused)
        elif isinstance(found, Preloaded) and found.can_fork and not found.reads_variables:
            self._sound = request
            return True
        elif request.modules and not (isinstance(found, Preloaded) and not found.can_fork):
            self._preloads = False
        else:
            self._unforkable.add(worker.threads)
        return False

    def _variables_are_theirs(self) -> bool:
        """A library may put a variable's name together, so only the user's own may differ."""
        ref, cmp = self._sides
        names = {name for name, _ in ref.env.items() ^ cmp.env.items()}
        for path in cmp.loads if names else ():
            if path.endswith(".py") and not is_installed(path) and os.path.isfile(path):
                source = Path(path).read_bytes()
                names -= {
                    name
                    for name in names
                    if re.search(rb"\b%b\b" % re.escape(os.fsencode(name)), source)
                }
        return not names


def _has_plugins(side: Side) -> bool:
    """A package may look for those as it is imported, and the parent has no side's."""
    for path in glob.glob(os.path.join(glob.escape(side.built), "*", "entry_points.txt")):
        if re.search(rb"(?m)^\[(?!(console|gui)_scripts)", Path(path).read_bytes()):
            return True
    return False
