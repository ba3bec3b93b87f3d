"""What git knows of a tree."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchjson.errors import UsageError

# Untracked files that benchmarking itself leaves about; they do not change what is measured.
OUR_OUTPUT = re.compile(
    r"(^|/)(results|__pycache__)/|\.json(\.gz)?(\.\w+)*$|-bin/|\.(csv|md|html|png|svg|pdf)$"
)
SAMPLES = re.compile(r"\.json-[\w-]*bin[\\/]")  # a result's sidecars


class Checkout(NamedTuple):
    commit: str | None = None
    commit_time: str | None = None
    dirty: bool | None = None
    changes: bytes = b""  # uncommitted edits to tracked files
    subject: str | None = None
    parent: str | None = None  # the first


class Commit(NamedTuple):
    hash: str
    time: str  # the committer's, in ISO 8601
    parents: tuple[str, ...]
    subject: str


class GitError(UsageError):
    """Git failed. The message is its own."""


def run_git(directory: str, *arguments: str, index: str | None = None) -> bytes:
    command = ["git", "--no-optional-locks", "-C", directory, *arguments]
    env = os.environ | ({"GIT_INDEX_FILE": index} if index else {})
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=env)
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise GitError(f"git: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout


def git(directory: str, *arguments: str) -> bytes | None:
    """None if git is absent or fails, as it does outside a repository."""
    try:
        return run_git(directory, *arguments)
    except GitError:
        return None


def git_entries(directory: str, *arguments: str) -> list[str]:
    """For a command that is given -z."""
    return list(filter(None, os.fsdecode(git(directory, *arguments) or b"").split("\0")))


def repository_root(directory: str) -> str | None:
    """None outside a repository. Raises GitError for one that git will not open."""
    try:
        found = run_git(directory, "rev-parse", "--show-toplevel")
    except GitError:
        levels = (Path(directory), *Path(directory).absolute().parents)
        if any((level / ".git").exists() for level in levels):
            raise
        return None
    return os.path.realpath(os.fsdecode(found.rstrip(b"\n")))


def describe_commit(directory: str, commit: str) -> Checkout:
    try:
        (found,) = _log(directory, "-1", "--end-of-options", commit)
    except (GitError, ValueError):
        return Checkout()
    parent = next(iter(found.parents), None)
    return Checkout(found.hash, found.time, False, subject=found.subject, parent=parent)


def list_commits(directory: str, after: str, last: str, first_parent: bool = True) -> list[Commit]:
    """Those of `after..last`, parents before their children. Raises GitError."""
    options = ["--topo-order", "--reverse", *["--first-parent"] * first_parent]
    return _log(directory, *options, "--end-of-options", f"{after}..{last}")


def _log(directory: str, *arguments: str) -> list[Commit]:
    form = ["-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%cI%n%P%n%s"]
    text = run_git(directory, "log", *form, *arguments, "--").decode(errors="replace")
    entries = (entry.split("\n", 3) for entry in text.split("\0") if entry)
    return [Commit(full, when, tuple(up.split()), subject) for full, when, up, subject in entries]


def is_ancestor(directory: str, earlier: str, later: str) -> bool:
    """A commit counts as its own. False, too, if git does not know one of them."""
    return git(directory, "merge-base", "--is-ancestor", "--", earlier, later) is not None


def commit_depth(directory: str, commit: str) -> int:
    """How many first parents lead to it, with itself; in a shallow clone, of those it has."""
    return int(run_git(directory, "rev-list", "--count", "--first-parent", commit, "--"))


def describe_checkout(directory: str, outputs: Sequence[str]) -> Checkout:
    head = describe_commit(directory, "HEAD")
    found = git(directory, "rev-parse", "--show-toplevel") if head.commit else None
    if not (top := os.fsdecode(found or b"").rstrip("\n")):
        return Checkout()
    ours = {os.path.realpath(path) for path in outputs}
    edited, untracked = [], []
    status = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"]
    for entry in git_entries(top, *status):
        path = entry[3:]
        if os.path.realpath(os.path.join(top, path)) in ours or SAMPLES.search(path):
            continue
        if not entry.startswith("??"):
            edited.append(path)
        elif not OUR_OUTPUT.search(path):
            untracked.append(path)
    changes = (
        git(top, "--literal-pathspecs", "diff", "--no-ext-diff", "HEAD", "--", *edited[:500])
        if edited
        else b""
    )
    return head._replace(dirty=bool(edited or untracked), changes=changes or b"")


def resolve_revision(root: str, revision: str) -> str | None:
    found = git(
        root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
    )
    return found.decode().strip() if found else None
