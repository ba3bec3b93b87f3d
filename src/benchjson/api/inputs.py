"""From paths to digested results, for every command."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Struct

from benchjson.api.parallel import map_in_order
from benchjson.errors import InputError, NotAResultError
from benchjson.results.discovery import (
    RESULTS_DIRECTORY,
    Candidate,
    file_sizes,
    find_candidates,
    runs_newest_first,
)
from benchjson.results.model import LazySummary, Result, Summary
from benchjson.results.reader import read_result
from benchjson.results.selection import listing

PathLike = str | os.PathLike[str]
Digest = TypeVar("Digest")


class Reader(Struct, Generic[Digest]):
    """Reads files and keeps only what `digest` makes of each, so memory follows one file."""

    digest: Callable[[str, Result[Any]], Digest]
    with_labels: bool = False  # summaries' names and hints, which cost time and memory
    jobs: int | None = None
    progress: bool = False

    def read_each(self, candidates: Sequence[Candidate]) -> list[Digest | NotAResultError]:
        """A file found in a directory may give a NotAResultError; any other problem raises."""
        read_one = partial(_read_one, self.digest, self.with_labels)
        return map_in_order(read_one, candidates, file_sizes(candidates), self.jobs, self.progress)

    def read_paths(self, paths: Iterable[PathLike], warnings: list[str]) -> list[Digest]:
        """Every result under `paths`, each once; without paths, the newest run."""
        named = [os.fspath(path) for path in paths]
        if not named:
            newest, digest = next(iter(self.newest_runs()))
            warnings.append(f"using {newest.path}")
            return [digest]
        found = {path: find_candidates(path) for path in named}
        unique: dict[str, Candidate] = {}
        for candidate in (c for candidates in found.values() for c in candidates):
            real_path = os.path.realpath(candidate.path)
            if candidate.named or real_path not in unique:
                unique[real_path] = candidate
        outcomes = dict(zip(unique, self.read_each(list(unique.values())), strict=True))
        for path, candidates in found.items():
            check_holds_results(path, [outcomes[os.path.realpath(c.path)] for c in candidates])
        warnings += [skip_notice(o) for o in outcomes.values() if isinstance(o, NotAResultError)]
        return [o for o in outcomes.values() if not isinstance(o, NotAResultError)]

    def newest_runs(self) -> Iterable[tuple[Candidate, Digest]]:
        """The results in results/, newest first, read one at a time. There is at least one."""
        found_any = False
        for candidate in runs_newest_first():
            outcome = _read_one(self.digest, self.with_labels, candidate)
            if not isinstance(outcome, NotAResultError):
                found_any = True
                yield candidate, outcome
        if not found_any:
            raise InputError(f"no results in {RESULTS_DIRECTORY}/; name a file or a directory")


def load(path: PathLike) -> Result[Summary]:
    """Read one result file, in any supported format, into the typed model."""
    return read_result(os.fspath(path), Summary)


def default_paths(paths: Iterable[PathLike], warnings: list[str]) -> list[str]:
    """`paths`, or else the newest run."""
    named = [os.fspath(path) for path in paths]
    return named or Reader(lambda path, _: path).read_paths((), warnings)


def path_text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def check_holds_results(path: str, outcomes: Sequence[object]) -> None:
    if all(isinstance(outcome, NotAResultError) for outcome in outcomes):
        others = f" ({listing(outcomes)})" if outcomes else ""
        raise InputError(f"{path}: no result files here{others}; check the path")


def skip_notice(error: NotAResultError) -> str:
    return f"skipped {error}"


def _read_one(
    digest: Callable[[str, Result[Any]], Digest], with_labels: bool, candidate: Candidate
) -> Digest | NotAResultError:
    try:
        summary_type: Any = Summary if with_labels else LazySummary
        return digest(candidate.path, read_result(candidate.path, summary_type))
    except NotAResultError as error:
        if candidate.named:
            raise NotAResultError(f"{error}; name a file that a benchmark run wrote") from None
        return error
