"""Where a run writes, decided before anything is measured."""

import contextlib
import glob
import itertools
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchjson.errors import UsageError
from benchjson.paths import is_directory
from benchjson.results.export import Export
from benchjson.results.inputs import RESULTS_DIRECTORY, RUN_TIME_FORMAT
from benchjson.results.model import LazySummary, Summary
from benchjson.results.reader import read_result
from benchjson.results.writer import check_writable, writing
from benchjson.running import journal
from benchjson.sides.scratch import try_lock

RESULT_IS_SAVED = "the result itself is saved"


@contextlib.contextmanager
def choose_output(
    path: str | None, commit: str | None, force: bool, resume: bool, suffix: str = ""
) -> Iterator[tuple[str, bool]]:
    """The path, reserved, and whether `resume` found it finished.

    `suffix` ends a name that we choose.
    """
    if path is None or is_directory(path):
        directory = path or RESULTS_DIRECTORY
        for name in () if resume else _new_names(directory, commit, suffix):
            with _lock(name) as is_ours:
                if is_ours and not os.path.lexists(name):
                    yield name, False
                    return
        pattern = f"*{suffix}[._]*{journal.SUFFIX}" if suffix else f"*{journal.SUFFIX}"
        journals = glob.glob(os.path.join(glob.escape(directory), pattern))
        if not journals:
            raise UsageError(
                f"--resume: there is no unfinished run in {directory}; name one with -o"
            )
        path = max(journals, key=os.path.getmtime).removesuffix(journal.SUFFIX)
    with reserved([path], force=True):
        yield path, _is_finished(path, force, resume)


@contextlib.contextmanager
def reserved(paths: Sequence[str], force: bool) -> Iterator[None]:
    """No other run can take these names meanwhile."""
    with contextlib.ExitStack() as stack:
        for path in paths:
            if not stack.enter_context(_lock(path)):
                raise UsageError(
                    f"another run is writing {path}; wait for it, or choose another -o"
                )
            check_writable(path, force)
        yield


@contextlib.contextmanager
def _lock(path: str) -> Iterator[bool]:
    """False if another run holds it. The kernel frees a dead run's."""
    check_writable(path, force=True)
    directory, name = os.path.split(os.path.realpath(path))
    made = [str(p) for p in (Path(directory), *Path(directory).parents) if not p.exists()]
    lock = os.path.join(directory, f".{name}.lock")
    with writing(path, "choose another -o"):
        os.makedirs(directory, exist_ok=True)
        file = open(lock, "a")  # noqa: SIM115 (the run's own errors are not about writing)
    with file:
        try:
            # Its last owner may have removed it between our opening and locking.
            is_ours = try_lock(file) and os.path.samestat(os.fstat(file.fileno()), os.stat(lock))
        except FileNotFoundError:
            is_ours = False
        except UsageError:  # a disk without locks
            is_ours = True
        try:
            yield is_ours
        finally:
            if is_ours:
                with contextlib.suppress(OSError):  # a directory that now holds the result stays
                    os.remove(lock)
                    for folder in made:
                        os.rmdir(folder)


def _is_finished(path: str, force: bool, resume: bool) -> bool:
    unfinished = journal.Journal(path).header() is not None
    if unfinished and not (resume or force):
        raise UsageError(
            f"{path} is an unfinished run; --resume finishes it and --force starts over"
        )
    if resume and not unfinished and os.path.exists(path) and not force:
        meta = read_result(path, LazySummary).meta
        if not (meta and meta.benchjson and meta.benchjson.complete):
            raise UsageError(
                f"--resume: {path}{journal.SUFFIX} is missing; start over with --force"
            )
        return True
    check_writable(path, force or unfinished)
    return False


def check_outputs(extras: list[str], result: str | None, force: bool) -> None:
    """For the files that are written beside the result."""
    paths = [os.path.realpath(path) for path in (*extras, result) if path]
    if len(set(paths)) < len(paths):
        raise UsageError("two outputs have the same path; give each its own")
    for path in extras:
        check_writable(path, force)


def write_copy(source: str, target: str, cpu_as_gpu: bool = False) -> None:
    with writing(target, RESULT_IS_SAVED):
        Export(source, target, cpu_as_gpu, copy_samples=False).write(read_result(source, Summary))


def _new_names(directory: str, commit: str | None, suffix: str) -> Iterator[str]:
    stem = time.strftime(RUN_TIME_FORMAT, time.gmtime()) + (f"-{commit[:8]}" if commit else "")
    for n in itertools.count(1):
        yield os.path.join(directory, f"{stem}{suffix}{f'_{n}' if n > 1 else ''}.json")
