"""Where a run writes, decided before anything is measured."""

import glob
import itertools
import os
import time

from benchjson.errors import UsageError
from benchjson.paths import is_directory
from benchjson.results.export import Export
from benchjson.results.inputs import RESULTS_DIRECTORY, RUN_TIME_FORMAT
from benchjson.results.model import LazySummary, Summary
from benchjson.results.reader import read_result
from benchjson.results.writer import check_writable, writing
from benchjson.running import journal

RESULT_IS_SAVED = "the result itself is saved"


def choose_output(
    path: str | None, commit: str | None, force: bool, resume: bool, suffix: str = ""
) -> tuple[str, bool]:
    """The path, and whether `resume` found it finished. `suffix` ends a name that we choose."""
    if path is None or is_directory(path):
        directory = path or RESULTS_DIRECTORY
        if not resume:
            return _new_name(directory, commit, suffix), False
        pattern = f"*{suffix}[._]*{journal.SUFFIX}" if suffix else f"*{journal.SUFFIX}"
        journals = glob.glob(os.path.join(glob.escape(directory), pattern))
        if not journals:
            raise UsageError(
                f"--resume: there is no unfinished run in {directory}; name one with -o"
            )
        path = max(journals, key=os.path.getmtime).removesuffix(journal.SUFFIX)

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
        return path, True
    check_writable(path, force or unfinished)
    return path, False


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


def _new_name(directory: str, commit: str | None, suffix: str) -> str:
    stem = time.strftime(RUN_TIME_FORMAT, time.gmtime()) + (f"-{commit[:8]}" if commit else "")
    paths = (
        os.path.join(directory, f"{stem}{suffix}{f'_{n}' if n > 1 else ''}.json")
        for n in itertools.count(1)
    )
    path = next(path for path in paths if not os.path.lexists(path))
    check_writable(path, force=False)
    return path
