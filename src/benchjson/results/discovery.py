"""Which files a path stands for."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from itertools import takewhile

from msgspec import Struct

from benchjson.errors import InputError

RESULTS_DIRECTORY = "results"
RUN_TIME_FORMAT = "%Y%m%dT%H%M%SZ"

_SUFFIXES = (".json", ".json.gz")
_SIDECAR_FOLDERS = (".json-bin", ".json-freqs-bin", ".json-stamps-bin")


class Candidate(Struct, frozen=True):
    """A file that may hold a result."""

    path: str
    name: str  # relative to the directory it was found in, with forward slashes
    named: bool  # given by the user, so it must be a result


def find_candidates(path: str) -> list[Candidate]:
    """`path` itself, or the JSON files at any depth below it, in order of name."""
    if not os.path.isdir(path):
        return [Candidate(path, printable_path(os.path.basename(path)), named=True)]
    return sorted(_walk(path, "", set()), key=lambda candidate: candidate.name)


def runs_newest_first() -> list[Candidate]:
    """The files in results/, by the UTC time in their names, else by modification time."""
    candidates = find_candidates(RESULTS_DIRECTORY) if os.path.isdir(RESULTS_DIRECTORY) else []
    return sorted(candidates, key=_age, reverse=True)


def file_sizes(candidates: Iterable[Candidate]) -> list[int]:
    return [os.path.getsize(c.path) if os.path.isfile(c.path) else 0 for c in candidates]


def printable_path(path: str) -> str:
    """File names may hold bytes that are not text, which JSON cannot carry."""
    return path.encode(errors="backslashreplace").decode()


def short_names(paths: list[str]) -> list[str]:
    """`paths` without the directories that they all share."""
    parts = [os.path.abspath(path).split(os.sep) for path in paths]
    levels = zip(*(part[:-1] for part in parts), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [printable_path("/".join(part[shared:])) for part in parts]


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
        if entry.is_dir():
            if not name.endswith(_SIDECAR_FOLDERS):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", visited)
        # A dangling link stays in, to be reported; a pipe would block.
        elif name.endswith(_SUFFIXES) and (entry.is_file() or not os.path.exists(entry.path)):
            yield Candidate(entry.path, printable_path(prefix + entry.name), named=False)


def _age(candidate: Candidate) -> tuple[str, float]:
    modified = os.lstat(candidate.path).st_mtime
    stamp = re.match(r"\d{8}T\d{6}Z", os.path.basename(candidate.path))
    return stamp[0] if stamp else time.strftime(RUN_TIME_FORMAT, time.gmtime(modified)), modified
