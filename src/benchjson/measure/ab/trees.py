"""Copies of a revision or a working tree, made without touching the original."""

import os
import shutil
import subprocess

from benchjson.errors import UsageError
from benchjson.measure.provenance import git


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
