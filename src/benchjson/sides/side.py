"""The two versions: where each one's code lies, and what runs it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping

from msgspec import Struct

from benchjson.errors import UsageError
from benchjson.paths import is_inside
from benchjson.sides.git import (
    Checkout,
    copy_tree,
    describe_checkout,
    describe_commit,
    export_revision,
    repository_root,
    resolve_revision,
)

PLACEHOLDER = "{out}"  # in --exec, where the program is to write its result
_LINES_OF_OUTPUT_SHOWN = 5


class SideChoice(Struct):
    """As the user gave it."""

    name: str  # ref or cmp
    source: str | None  # a revision or a directory; None is the working tree
    python: str | None
    env: Mapping[str, str]

    @property
    def is_given(self) -> bool:
        return bool(self.source or self.python or self.env)


class Side(Struct):
    name: str
    label: str
    tree: str  # where its code lies during the run
    original: str  # the user's directory that `tree` is, or stands for
    directory: str  # its working directory
    python: str
    env: dict[str, str]
    checkout: Checkout

    def shell(self, command: str, what: str) -> "subprocess.CompletedProcess[str]":
        """Run the user's command line as this side: in its tree, with its Python first."""
        roots = [root for root in self.import_roots if os.path.isdir(root)]
        env = os.environ | self.env
        for name, first in (("PATH", [os.path.dirname(self.python)]), ("PYTHONPATH", roots)):
            env[name] = os.pathsep.join([*first, *filter(None, [env.get(name)])])
        if self.tree == self.original:
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        try:
            return subprocess.run(
                command,
                shell=True,
                cwd=self.directory,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise UsageError(f"{what} cannot start for {self.name}: {error.strerror}") from None

    @property
    def import_roots(self) -> list[str]:
        bases = dict.fromkeys([self.directory, self.tree])
        return [root for base in bases for root in (base, os.path.join(base, "src"))]


def prepare_sides(
    ref: SideChoice, cmp: SideChoice, build: str | None, scratch: str
) -> tuple[Side, Side]:
    here = os.path.realpath(os.getcwd())
    repository = repository_root(here)
    directories = [c.source for c in (ref, cmp) if c.source and not _revision(c, repository)]
    home = _working_tree(
        here,
        repository,
        directories if len(directories) == 1 and None in (ref.source, cmp.source) else [],
    )
    # Everything that can be refused is refused before the first build.
    sides = [_side(choice, here, home, repository, bool(build), scratch) for choice in (ref, cmp)]
    for side in sides if build else ():
        done = side.shell(build or "", "--build")
        if done.returncode:
            raise UsageError(f"--build failed for {side.name} ({side.label}): {failure_of(done)}")
    return sides[0], sides[1]


def failure_of(done: "subprocess.CompletedProcess[str]") -> str:
    tail = " | ".join(done.stdout.strip().splitlines()[-_LINES_OF_OUTPUT_SHOWN:])
    return f"exit status {done.returncode}" + (f", after: {tail[-600:]}" if tail else "")


def _revision(choice: SideChoice, repository: str | None) -> str | None:
    """The commit that `choice` names; None for a directory."""
    source = choice.source or ""
    is_directory = os.path.isdir(source)
    plainly_a_path = (
        source.startswith(".") or source.endswith(("/", os.sep)) or os.path.isabs(source)
    )
    commit = resolve_revision(repository, source) if repository and not plainly_a_path else None
    if commit and is_directory:
        raise UsageError(
            f"--{choice.name} {source} is both a revision and a directory; "
            f"write {source}~0 or ./{source}"
        )
    if not (commit or is_directory):
        where = (
            "a git revision here (fetch it first)"
            if repository
            else "a revision, outside a git repository"
        )
        raise UsageError(f"--{choice.name} {source} is neither a directory nor {where}")
    return commit


def _working_tree(here: str, repository: str | None, counterparts: list[str]) -> str:
    """Against a directory, the level of the repository that looks most like that directory."""
    if repository is None or not counterparts:
        return repository or here
    levels = [here]
    while levels[-1] != repository and is_inside(levels[-1], repository):
        levels.append(os.path.dirname(levels[-1]))
    names = set(os.listdir(counterparts[0]))
    return max(reversed(levels), key=lambda level: len(names & set(os.listdir(level))))


def _side(
    choice: SideChoice, here: str, home: str, repository: str | None, builds: bool, scratch: str
) -> Side:
    python = shutil.which(choice.python) if choice.python else sys.executable
    if python is None:
        raise UsageError(f"--{choice.name}-python {choice.python}: no such program")
    commit = _revision(choice, repository) if choice.source else None
    original = os.path.realpath(choice.source) if choice.source and not commit else home
    tree = os.path.join(scratch, choice.name) if commit or builds else original
    try:
        if commit:
            export_revision(home, commit, tree)
        elif builds:  # a build writes, and the user's tree must stay as it is
            copy_tree(original, tree)
    except OSError as error:
        raise UsageError(f"cannot copy the tree for {choice.name} to {scratch}: {error}") from None

    directory = os.path.normpath(os.path.join(tree, os.path.relpath(here, home)))
    words = [f"{choice.source} ({commit[:8]})" if commit else choice.source or "the working tree"]
    words += [f"on {choice.python}"] if choice.python else []
    words += [f"with {', '.join(choice.env)} set"] if choice.env else []  # values may be secret
    return Side(
        name=choice.name,
        label=" ".join(words),
        tree=tree,
        original=original,
        directory=directory if os.path.isdir(directory) else tree,
        python=os.path.abspath(python),
        env=dict(choice.env),
        checkout=describe_commit(home, commit) if commit else describe_checkout(original, []),
    )
