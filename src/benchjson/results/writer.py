"""Writing files: checked beforehand, and so that a crash never leaves half of one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec

from benchjson.errors import UsageError
from benchjson.results.model import Result


def write_result(path: str, result: Result[Any] | dict[str, Any], durable: bool = True) -> None:
    write_json(path, [msgspec.json.encode(result)], durable)


def write_json(path: str, pieces: Iterable[bytes], durable: bool = True) -> None:
    with replacing(path, durable) as file, contextlib.ExitStack() as stack:
        if path.endswith(".gz"):
            import gzip

            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file))
        file.writelines(chain(pieces, [b"\n"]))


@contextlib.contextmanager
def replacing(path: str, durable: bool = False, mark: str = "") -> Iterator[Any]:
    """`path` holds its old content or the new, whatever happens. `durable` covers power loss.

    `mark` keeps apart the temporary files of processes that may write one path at once.
    """
    path = os.path.realpath(path)
    directory, name = os.path.split(path)
    os.makedirs(directory, exist_ok=True)
    temporary = os.path.join(directory, f".{name}{mark}.tmp")
    try:
        with open(temporary, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        remove_if_present(temporary)
        raise


def remove_if_present(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.remove(path)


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
    with writing(path, advice), replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextlib.contextmanager
def writing(path: str, advice: str = "choose another path") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}; {advice}") from None
