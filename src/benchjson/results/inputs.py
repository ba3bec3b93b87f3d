"""From the paths that a user names to their files, and to what a command keeps of each."""

import glob
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from msgspec import Struct

from benchjson.errors import InputError, NotAResultError, Warnings, some_of
from benchjson.paths import PathLike, printable_path
from benchjson.results.metrics import Metric
from benchjson.results.model import LazySummary, Result, Summary
from benchjson.results.observations import Detail, Observations, check_files, observe
from benchjson.results.parallel import map_in_order
from benchjson.results.reader import read_result

RESULTS_DIRECTORY = "results"
RUN_TIME_FORMAT = "%Y%m%dT%H%M%SZ"

_SUFFIXES = (".json", ".json.gz")
_SIDECAR_FOLDERS = (".json-bin", ".json-freqs-bin", ".json-stamps-bin")
_ASV_RESULT = "[0-9a-f]" * 8 + "-*.json*"

Kept = TypeVar("Kept")


class Candidate(Struct, frozen=True):
    """A file that may hold a result."""

    path: str
    name: str  # relative to the directory it was found in, with forward slashes
    named: bool  # given by the user, so it must be a result
    real_path: str


def find_candidates(path: str) -> list[Candidate]:
    """`path` itself, or the JSON files at any depth below it, in order of name."""
    if not os.path.isdir(path):
        return [
            Candidate(path, printable_path(os.path.basename(path)), True, os.path.realpath(path))
        ]
    return sorted(_walk(path, "", set()), key=lambda candidate: candidate.name)


def check_exists(path: str) -> None:
    if not os.path.exists(path):
        raise InputError(f"{path}: No such file or directory; check the path")


def runs_newest_first() -> list[Candidate]:
    """The files in results/, by the UTC time in their names, else by modification time."""
    candidates = find_candidates(RESULTS_DIRECTORY) if os.path.isdir(RESULTS_DIRECTORY) else []
    return sorted(candidates, key=_age, reverse=True)


def file_sizes(candidates: Iterable[Candidate | None]) -> list[int]:
    """0 for what is absent; reading it will say so."""
    sizes = []
    for candidate in candidates:
        try:
            sizes.append(os.stat(candidate.path).st_size if candidate else 0)
        except (OSError, ValueError):
            sizes.append(0)
    return sizes


def _walk(directory: str, prefix: str, visited: set[str]) -> Iterator[Candidate]:
    real_path = os.path.realpath(directory)
    if real_path in visited:
        return
    visited.add(real_path)
    try:
        # Links last, so that a directory is known by its own name.
        entries = sorted(os.scandir(directory), key=lambda e: (e.is_symlink(), e.name))
    except OSError as error:
        raise InputError(f"{directory}: {error.strerror}; check the directory") from None
    for entry in entries:
        name = entry.name.lower()
        if name.startswith("."):
            continue  # .git, editor settings, macOS resource forks
        if _describes_asv_results(entry):
            continue
        if entry.is_dir():
            if not name.endswith(_SIDECAR_FOLDERS):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", visited)
        # A dangling link stays in, to be reported; a pipe would block.
        elif name.endswith(_SUFFIXES) and (entry.is_file() or not os.path.exists(entry.path)):
            own = os.path.join(real_path, entry.name)
            own = os.path.realpath(own) if entry.is_symlink() else own
            yield Candidate(entry.path, printable_path(prefix + entry.name), False, own)


def _describes_asv_results(entry: os.DirEntry[str]) -> bool:
    """Such a file belongs there, so it is not worth a warning."""
    folder = glob.escape(os.path.dirname(entry.path))
    below = {"machine.json": (), "benchmarks.json": ("*",)}.get(entry.name)
    if below is None:
        return False
    machines = glob.iglob(os.path.join(folder, *below, "machine.json"))
    results = (os.path.join(glob.escape(os.path.dirname(m)), _ASV_RESULT) for m in machines)
    return any(any(glob.iglob(pattern)) for pattern in results)


def _age(candidate: Candidate) -> tuple[str, float]:
    modified = os.lstat(candidate.path).st_mtime
    stamp = re.match(r"\d{8}T\d{6}Z", os.path.basename(candidate.path))
    return stamp[0] if stamp else time.strftime(RUN_TIME_FORMAT, time.gmtime(modified)), modified


class Reader:
    """Reads files, in parallel if they are large. Memory follows one file and what is kept."""

    def __init__(self, jobs: int | None = None, progress: bool = False) -> None:
        self.jobs, self.progress = jobs, progress
        self.warnings = Warnings()

    def results(
        self,
        paths: Iterable[PathLike],
        reduce: Callable[[str, Result[Any]], Kept],
        with_labels: bool = False,
    ) -> list[Kept]:
        """`with_labels` decodes summaries' names and hints, which cost time and memory."""
        return self.each(paths, partial(read_reduced, reduce, with_labels))

    def observations(
        self, paths: Iterable[PathLike], metric: Metric, detail: Detail
    ) -> list[Observations]:
        files = self.results(paths, partial(observe, metric, detail), metric.needs_labels)
        check_files(metric, files, self.warnings)
        return files

    def each(self, paths: Iterable[PathLike], read: Callable[[Candidate], Kept]) -> list[Kept]:
        """`read` for every result under `paths`, each once; without paths, for the newest run."""
        found = {os.fspath(path): find_candidates(os.fspath(path)) for path in paths}
        if not found:
            newest, kept = next(newest_runs(read))
            self.warnings.add("default input", f"using {newest.path}")
            return [kept]
        unique: dict[str, Candidate] = {}
        for candidate in chain(*found.values()):
            if candidate.named or candidate.real_path not in unique:
                unique[candidate.real_path] = candidate
        files = list(unique.values())
        read_one = partial(unless_unrelated, read)
        done = map_in_order(read_one, files, file_sizes(files), self.jobs, self.progress)
        outcomes = dict(zip(unique, done, strict=True))
        for path, own in found.items():
            self.note_unrelated(path, [outcomes[candidate.real_path] for candidate in own])
        return [outcome for outcome in done if not isinstance(outcome, NotAResultError)]

    def note_unrelated(self, path: str, outcomes: Sequence[object]) -> None:
        """Other JSON may lie among the results under `path`, but not in place of them."""
        unrelated = [outcome for outcome in outcomes if isinstance(outcome, NotAResultError)]
        if len(unrelated) == len(outcomes):
            others = f" ({some_of(unrelated)})" if unrelated else ""
            raise InputError(f"{path}: no result files here{others}; check the path")
        for error in unrelated:
            self.warnings.add("skipped file", f"skipped {error}")


def read_reduced(
    reduce: Callable[[str, Result[Any]], Kept], with_labels: bool, file: Candidate
) -> Kept:
    summary_type: Any = Summary if with_labels else LazySummary
    return reduce(file.path, read_result(file.path, summary_type))


def unless_unrelated(read: Callable[[Candidate], Kept], file: Candidate) -> Kept | NotAResultError:
    """Only a file that was found in a directory may be no result."""
    try:
        return read(file)
    except NotAResultError as error:
        if file.named:
            error.advice = error.advice or "name a file that a benchmark run wrote"
            raise
        return error


def newest_runs(read: Callable[[Candidate], Kept]) -> Iterator[tuple[Candidate, Kept]]:
    """The results in results/, newest first, read one at a time. There is at least one."""
    found_any = False
    for file in runs_newest_first():
        if not isinstance(outcome := unless_unrelated(read, file), NotAResultError):
            found_any = True
            yield file, outcome
    if not found_any:
        raise InputError(f"no results in {RESULTS_DIRECTORY}/; name a file or a directory")
