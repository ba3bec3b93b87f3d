"""Notices when code that is used where it lies is edited, or switched, during a run."""

import contextlib
import hashlib
import os
import time
from functools import cached_property
from pathlib import Path

from benchjson.errors import BenchjsonError
from benchjson.paths import OUR_CODE, is_inside, is_installed
from benchjson.sides.git import describe_commit, git, git_entries
from benchjson.sides.side import Load, Side

_Status = tuple[int, int, int] | None


class CodeChangedError(BenchjsonError):
    """The times so far and those to come would be of different code."""


class Watch:
    def __init__(self, side: Side) -> None:
        self._side, self._began = side, time.time()
        files = side.files if side.is_in_place else ()
        self._tree = {(path := os.path.join(side.tree, file)): _status(path) for file in files}
        self._loaded: dict[str, tuple[_Status, str]] = {}  # each with its digest
        # Whatever switches the branch rewrites the index.
        index = git(side.tree, "rev-parse", "--git-path", "index") if self._tree else None
        self._index = os.path.join(side.tree, os.fsdecode(index.rstrip(b"\n"))) if index else ""
        self._index_status = _status(self._index)

    def check(self, loads: list[Load]) -> dict[str, str]:
        """Raises if what was measured since the last check cannot be trusted.

        Gives a digest of each of the user's files that was imported for the first time.
        """
        index, before = _status(self._index), self._index_status
        self._index_status, digests, changed = index, {}, []
        for path in (load.path for load in loads if load.kind == "import"):
            if path not in self._loaded and self._is_watched(path):
                digests[path] = digest_of(path)
                status = self._tree.get(path) or _status(path)
                self._loaded[path] = status, digests[path] if status == _status(path) else ""
        for path, (status, digest) in self._loaded.items():
            # Saving it unchanged is harmless, but a checkout may have gone there and back.
            if (now := _status(path)) != status:
                changed += [path] if index != before or digest_of(path) != digest else []
                self._loaded[path], self._tree[path] = (now, digest), now
        if not changed and index != before:
            commit = describe_commit(self._side.tree, "HEAD").commit
            changed = self.edited() if commit != self._side.checkout.commit else []
        if changed:
            raise CodeChangedError(f"{os.path.relpath(changed[0])} changed during the run")
        return digests

    def edited(self) -> list[str]:
        """Any files that git tracks, imported or not."""
        changed = [path for path, status in self._tree.items() if _status(path) != status]
        return [path for path in changed if path in self._tracked]

    def _is_watched(self, path: str) -> bool:
        ours = (os.path.dirname(self._side.home), OUR_CODE)
        if is_installed(path) or any(is_inside(path, folder) for folder in ours):
            return False
        with contextlib.suppress(OSError):
            if os.path.getctime(path) >= self._began:  # the run may be making it itself
                return path in self._tree and path in self._tracked
            return path.endswith(".py") or is_inside(path, self._side.original)
        return False

    @cached_property
    def _tracked(self) -> set[str]:
        tree, commit = self._side.tree, self._side.checkout.commit
        listed = git_entries(tree, "ls-tree", "-r", "-z", "--name-only", commit) if commit else []
        return {os.path.join(tree, os.path.normpath(path)) for path in listed}


def digest_of(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return ""


def _status(path: str) -> _Status:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
