"""From the paths that a user names to what a command keeps of each file."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from benchjson.errors import InputError, NotAResultError, Warnings, some_of
from benchjson.paths import PathLike
from benchjson.results.discovery import (
    RESULTS_DIRECTORY,
    Candidate,
    file_sizes,
    find_candidates,
    runs_newest_first,
)
from benchjson.results.metrics import Metric
from benchjson.results.model import LazySummary, Result, Summary
from benchjson.results.observations import Detail, Observations, check_files, observe
from benchjson.results.parallel import map_in_order
from benchjson.results.reader import read_result

Kept = TypeVar("Kept")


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
            error.advice = "name a file that a benchmark run wrote"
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
