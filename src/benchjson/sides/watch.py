"""Notices when code that is used where it lies is edited, or switched, during a run."""

import contextlib
import hashlib
import os
import time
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
        self._loaded: dict[str, _Status] = {}
        # Whatever switches the branch rewrites the index.
        index = git(side.tree, "rev-parse", "--git-path", "index") if self._tree else None
        self._index = os.path.join(side.tree, os.fsdecode(index.rstrip(b"\n"))) if index else ""
        self._index_status = _status(self._index)

    def check(self, loads: list[Load]) -> dict[str, str]:
        """Raises if what was measured since the last check cannot be trusted.

        Gives a digest of each of the user's files that was imported for the first time.
        """
        scratch, digests = os.path.dirname(self._side.home), {}
        for path in (load.path for load in loads if load.kind == "import"):
            if (
                path in self._loaded
                or is_installed(path)
                or is_inside(path, scratch)
                or is_inside(path, OUR_CODE)
            ):
                continue
            with contextlib.suppress(OSError):
                # A file that is newer than the run, and was not in the tree, is one that it makes.
                if path in self._tree or (
                    path.endswith(".py") and os.path.getctime(path) < self._began
                ):
                    self._loaded[path] = self._tree.get(path) or _status(path)
                    digests[path] = digest_of(path)
        changed = [path for path, status in self._loaded.items() if _status(path) != status]
        if not changed and (index := _status(self._index)) != self._index_status:
            self._index_status = index
            if describe_commit(self._side.tree, "HEAD").commit != self._side.checkout.commit:
                changed = self.edited()
        if changed:
            raise CodeChangedError(f"{os.path.relpath(changed[0])} changed during the run")
        return digests

    def edited(self) -> list[str]:
        """Any files that git tracks, imported or not."""
        changed = [path for path, status in self._tree.items() if _status(path) != status]
        tracked = (
            git_entries(
                self._side.tree,
                "ls-tree",
                "-r",
                "-z",
                "--name-only",
                self._side.checkout.commit or "HEAD",
            )
            if changed
            else []
        )
        return sorted(
            {os.path.join(self._side.tree, os.path.normpath(p)) for p in tracked} & set(changed)
        )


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
