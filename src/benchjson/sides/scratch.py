"""Scratch directories that name their owner, so that a later run can clear a dead one's."""

import contextlib
import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from benchjson import deps
from benchjson.errors import UsageError

PREFIX = "benchjson-ab-"
_OWNER_FILE = "owner"


@contextlib.contextmanager
def scratch_directory() -> Iterator[str]:
    in_memory = os.environ.get("BENCHMARK_USE_DEV_SHM", "") not in ("", "0")
    disk, memory = tempfile.gettempdir(), ["/dev/shm"] if os.path.isdir("/dev/shm") else []
    for parent in (disk, *memory):
        for abandoned in filter(
            _is_abandoned, glob.glob(os.path.join(glob.escape(parent), PREFIX + "*"))
        ):
            shutil.rmtree(abandoned, ignore_errors=True)
    path = tempfile.mkdtemp(
        prefix=f"{PREFIX}{os.getpid()}-", dir=memory[0] if in_memory and memory else disk
    )
    try:
        # A lock, because process ids are reused and mean nothing across containers.
        with open(os.path.join(path, _OWNER_FILE), "w") as owner:
            try_lock(owner)
            print(os.getpid(), file=owner, flush=True)
            Path(path, ".gitignore").write_text("*\n")  # TMPDIR may lie in the user's tree
            yield os.path.realpath(path)
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _is_abandoned(path: str) -> bool:
    try:
        if os.path.islink(path) or (
            sys.platform != "win32" and os.stat(path).st_uid != os.getuid()
        ):
            return False
        with open(os.path.join(path, _OWNER_FILE), "r+") as owner:
            # It is written only once the lock is held.
            return os.fstat(owner.fileno()).st_size > 0 and try_lock(owner)
    except OSError:
        return False


def try_lock(file: IO[Any], shared: bool = False) -> bool:
    """The kernel holds it until the file is closed, or its process dies."""
    locks = deps.require("portalocker")
    try:
        locks.lock(file, (locks.LOCK_SH if shared else locks.LOCK_EX) | locks.LOCK_NB)
    except locks.AlreadyLocked:
        return False
    except locks.LockException as error:
        raise UsageError(f"cannot lock {file.name}: {error}; use a disk that has locks") from None
    return True
