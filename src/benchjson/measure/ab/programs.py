"""`--exec`: whole runs of any program that writes a result, alternated and paired."""

import os
import random
import shlex
import shutil
import subprocess

from benchjson.errors import InputError, SharedCodeError, UsageError
from benchjson.measure.ab.sides import Side, failure_of
from benchjson.results.model import Result, Summary
from benchjson.results.pooling import Pool
from benchjson.results.reader import read_result

PLACEHOLDER = "{out}"


def check_command(command: str) -> None:
    if PLACEHOLDER not in command:
        raise UsageError(f"--exec needs {PLACEHOLDER} where the program should write its result")


def check_runs_own_code(command: str, ref: Side, cmp: Side) -> None:
    if ref.tree == cmp.tree or (ref.python, ref.env) != (cmp.python, cmp.env):
        return
    words = shlex.split(command.replace(PLACEHOLDER, "out"), posix=os.name != "nt")
    program = next((word for word in words if "=" not in word), "")
    if (
        os.path.isabs(program)
        and not any(
            not os.path.isabs(word) and os.path.exists(os.path.join(cmp.directory, word))
            for word in words
        )
        and "-m" not in words
    ):
        raise SharedCodeError(
            f"--exec runs {program} for both sides; name it relative to the tree, and build it "
            "with --build; --trust-sides skips this check"
        )


class ProgramContest:
    def __init__(self, sides: tuple[Side, Side], command: str, scratch: str) -> None:
        self.pools = Pool(), Pool()
        self._sides, self._command = sides, command
        self._directory = os.path.join(scratch, "runs")
        self._random = random.Random()

    def play_round(self, number: int) -> None:
        results = {side: self._run(self._sides[side]) for side in self._random.sample(range(2), 2)}
        for side, result in results.items():  # both or neither, even on Ctrl-C
            self.pools[side].add(number, f"the output of {self._sides[side].name}", result)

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
