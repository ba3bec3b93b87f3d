"""Checks on a path before anything is written there, and failures while writing."""

import contextlib
import os
from collections.abc import Iterator

from benchjson.errors import UsageError
from benchjson.results.writer import write_whole


def check_writable(path: str, force: bool, option: str = "--force") -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path} is not a regular file; choose another path")
    if os.path.lexists(path) and not force:
        raise UsageError(f"{path} exists; {option} replaces it")
    existing = os.path.dirname(os.path.abspath(path))
    while not os.path.lexists(existing):
        existing = os.path.dirname(existing)
    if not (os.path.isdir(existing) and os.access(existing, os.W_OK | os.X_OK)):
        raise UsageError(f"cannot write {path}: {existing} is not a writable directory")


def write_text(path: str, text: str, advice: str = "choose another path") -> None:
    with writing(path, advice):
        write_whole(path, text.encode(errors="backslashreplace"))


@contextlib.contextmanager
def writing(path: str, advice: str = "choose another path") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}; {advice}") from None
