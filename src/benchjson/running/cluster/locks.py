"""Who may measure on this machine. The kernel holds the locks, so a killed worker frees its own."""

import contextlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator

from benchjson.sides.scratch import try_lock

_RETRY_SECONDS = 0.1


@contextlib.contextmanager
def whole_machine(while_waiting: Callable[[], None]) -> Iterator[None]:
    with _locked("machine", True, while_waiting):
        yield


@contextlib.contextmanager
def beside_others(gpu: str | None, while_waiting: Callable[[], None]) -> Iterator[None]:
    """For anything but a CPU measurement. `gpu` is the UUID of one to have alone."""
    with contextlib.ExitStack() as stack:
        if gpu:
            stack.enter_context(_locked(re.sub(r"\W", "", gpu), True, while_waiting))
        stack.enter_context(_locked("machine", False, while_waiting))
        yield


@contextlib.contextmanager
def _locked(name: str, alone: bool, while_waiting: Callable[[], None]) -> Iterator[None]:
    # Not TMPDIR, which batch systems set for each job.
    directory = "/tmp" if os.path.isdir("/tmp") else tempfile.gettempdir()
    path, flags = os.path.join(directory, f"benchjson-{name}.lock"), os.O_RDONLY | os.O_NOFOLLOW
    with contextlib.suppress(FileExistsError):
        created = os.open(path, flags | os.O_CREAT | os.O_EXCL)
        os.fchmod(created, 0o444)  # other users' workers must be able to wait for it
        os.close(created)
    with open(path, "rb", opener=lambda name, _: os.open(name, flags)) as file:
        while not try_lock(file, shared=not alone):
            while_waiting()
            time.sleep(_RETRY_SECONDS)
        yield
