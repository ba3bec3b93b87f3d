"""What git knows of a tree, and copies of a revision or a tree that never touch the original."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from benchjson.errors import UsageError

# Untracked files that benchmarking itself leaves about; they do not change what is measured.
_OUR_OUTPUT = re.compile(
    r"(^|/)(results|__pycache__)/|\.json(\.gz)?(\.\w+)*$|-bin/|\.(csv|md|html|png|svg|pdf)$"
)


class Checkout(NamedTuple):
    commit: str | None = None
    commit_time: str | None = None
    dirty: bool | None = None
    changes: bytes = b""  # uncommitted edits to tracked files


def git(directory: str, *arguments: str) -> bytes | None:
    """None if git is absent or fails, as it does outside a repository."""
    try:
        command = ["git", "--no-optional-locks", "-C", directory, *arguments]
        return subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def repository_root(directory: str) -> str | None:
    found = git(directory, "rev-parse", "--show-toplevel")
    return os.path.realpath(os.fsdecode(found.rstrip(b"\n"))) if found else None


def describe_commit(directory: str, commit: str) -> Checkout:
    found = git(directory, "log", "-1", "--no-show-signature", "--format=%H %cI", commit, "--")
    if not found:
        return Checkout()
    full, when = found.decode().split()
    return Checkout(full, when, dirty=False)


def describe_checkout(directory: str, outputs: Sequence[str]) -> Checkout:
    head = describe_commit(directory, "HEAD")
    top = repository_root(directory)
    if not (head.commit and top):
        return Checkout()
    ours = {os.path.realpath(path) for path in outputs}
    edited, untracked = [], []
    status = git(top, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    for entry in filter(None, os.fsdecode(status or b"").split("\0")):
        path = entry[3:]
        if os.path.realpath(os.path.join(top, path)) in ours or re.search(
            r"\.json-[\w-]*bin/", path
        ):
            continue
        if not entry.startswith("??"):
            edited.append(path)
        elif not _OUR_OUTPUT.search(path):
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


def export_revision(root: str, commit: str, target: str) -> None:
    """Through an index of our own: `git archive` would drop export-ignore files."""
    index = {"GIT_INDEX_FILE": os.path.join(target, ".index-of-bench-ab")}
    os.makedirs(target, exist_ok=True)
    plain = [
        "-c",
        "core.splitIndex=false",
        "-c",
        "core.sparseCheckout=false",
        "-c",
        "core.fsmonitor=false",
    ]
    for step in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={target}/"]):
        done = subprocess.run(
            ["git", "-C", root, *plain, *step], env=os.environ | index, capture_output=True
        )
        if done.returncode:
            raise UsageError(
                f"cannot check out {commit[:10]}: {done.stderr.decode(errors='replace').strip()}"
            )
    os.remove(index["GIT_INDEX_FILE"])
    for entry in os.fsdecode(git(root, "ls-tree", "-r", "-z", commit) or b"").split("\0"):
        if entry.startswith("160000"):
            details, path = entry.split("\t", 1)
            if os.path.exists(os.path.join(root, path, ".git")):  # else the user has not fetched it
                export_revision(
                    os.path.join(root, path), details.split()[2], os.path.join(target, path)
                )


def copy_tree(source: str, target: str) -> None:
    """What git would keep, with uncommitted changes; everything, where git keeps nothing."""
    listed = git(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not listed:
        shutil.copytree(
            source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True
        )
        return
    for path in set(filter(None, os.fsdecode(listed).split("\0"))):
        original, copy = os.path.join(source, path), os.path.join(target, path)
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        if os.path.islink(original) or os.path.isfile(original):
            shutil.copy2(original, copy, follow_symlinks=False)
        elif os.path.isdir(original):  # a submodule
            copy_tree(original, copy)
