"""`--exec`: whole runs of any program that writes a result, alternated and paired."""

import os
import random
import re
import shlex
import shutil
import subprocess

from benchjson.errors import InputError, SharedCodeError, UsageError
from benchjson.measure.ab.sides import Side, failure_of
from benchjson.measure.paths import is_inside
from benchjson.results.model import Result, Summary
from benchjson.results.pooling import Pool
from benchjson.results.reader import read_result

PLACEHOLDER = "{out}"
# Programs that run whatever they find in the working directory.
_LAUNCHER = re.compile(
    r"(python[\d.]*|pytest|(ba|z)?sh|c?make|ninja|bazel|cargo|go|bench-run)(\.exe)?"
)


def check_command(command: str) -> None:
    if PLACEHOLDER not in command:
        raise UsageError(f"--exec needs {PLACEHOLDER} where the program should write its result")


def check_runs_own_code(command: str, ref: Side, cmp: Side) -> list[str]:
    """Refuse a program that is plainly shared. Returns a warning where that cannot be told."""
    if ref.tree == cmp.tree or (ref.python, ref.env) != (cmp.python, cmp.env):
        return []
    words = re.findall(r"[^\s'\";&|<>()]+", command)
    paths = [word.rpartition("=")[2] for word in words if PLACEHOLDER not in word]
    program = next((word for word in words if "=" not in word), "")
    shared = [
        path
        for path in filter(os.path.isabs, paths)
        if any(is_inside(os.path.realpath(path), side.original) for side in (ref, cmp))
        and os.path.isfile(path)
        and (path.endswith(".py") or os.access(path, os.X_OK))
        and not _LAUNCHER.fullmatch(os.path.basename(path))
    ]
    relative = any(
        p and not os.path.isabs(p) and os.path.exists(os.path.join(cmp.directory, p)) for p in paths
    )
    if (
        not relative
        and shutil.which(program)
        and not _LAUNCHER.fullmatch(os.path.basename(program))
    ):
        shared.append(program)
    if shared:
        raise SharedCodeError(
            f"--exec runs {shared[0]} for both sides; name it relative to the tree, and build it "
            "with --build; --trust-sides skips this check"
        )
    return (
        []
        if relative
        else ["--exec names no file of the tree; be sure that it runs each side's code"]
    )


class ProgramContest:
    def __init__(self, sides: tuple[Side, Side], command: str, scratch: str, run: str) -> None:
        self.pools = Pool(), Pool()
        self._sides, self._command, self._run_id = sides, command, run
        self._directory = os.path.join(scratch, "runs")
        self._random = random.Random()

    def play_round(self, number: int) -> None:
        results = {side: self._run(self._sides[side]) for side in self._random.sample(range(2), 2)}
        for side, result in results.items():  # both or neither, even on Ctrl-C
            name = self._sides[side].name
            self.pools[side].add(f"the output of {name}", result, self._run_id, number, name)

    def _run(self, side: Side) -> Result[Summary]:
        shutil.rmtree(self._directory, ignore_errors=True)
        os.makedirs(self._directory)
        path = os.path.join(self._directory, "out.json")
        quoted = subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(path)
        done = side.shell(self._command.replace(PLACEHOLDER, quoted), "--exec")
        # Status 1 with a whole result is how a runner says that some states failed.
        if done.returncode not in (0, 1) or not os.path.exists(path):
            raise UsageError(
                f"--exec gave no result for {side.name} ({side.label}): {failure_of(done)}"
            )
        result = read_result(path, Summary)
        if result.unfinished:
            raise InputError(
                f"--exec left an unfinished result for {side.name}: {failure_of(done)}"
            )
        return result
