"""Which files a path stands for."""

import os
import re
import time
from collections.abc import Iterable, Iterator

from msgspec import Struct

from benchjson.errors import InputError
from benchjson.paths import printable_path

RESULTS_DIRECTORY = "results"
RUN_TIME_FORMAT = "%Y%m%dT%H%M%SZ"

_SUFFIXES = (".json", ".json.gz")
_SIDECAR_FOLDERS = (".json-bin", ".json-freqs-bin", ".json-stamps-bin")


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
        if entry.is_dir():
            if not name.endswith(_SIDECAR_FOLDERS):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", visited)
        # A dangling link stays in, to be reported; a pipe would block.
        elif name.endswith(_SUFFIXES) and (entry.is_file() or not os.path.exists(entry.path)):
            own = os.path.join(real_path, entry.name)
            own = os.path.realpath(own) if entry.is_symlink() else own
            yield Candidate(entry.path, printable_path(prefix + entry.name), False, own)


def _age(candidate: Candidate) -> tuple[str, float]:
    modified = os.lstat(candidate.path).st_mtime
    stamp = re.match(r"\d{8}T\d{6}Z", os.path.basename(candidate.path))
    return stamp[0] if stamp else time.strftime(RUN_TIME_FORMAT, time.gmtime(modified)), modified
