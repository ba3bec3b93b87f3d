"""Writing files so that a crash never leaves half of one."""

import contextlib
import os
from typing import Any

import msgspec

from benchjson.results.model import Result


def write_result(path: str, result: Result[Any] | dict[str, Any], durable: bool = True) -> None:
    data = msgspec.json.encode(result) + b"\n"
    if path.endswith(".gz"):
        import gzip

        data = gzip.compress(data, 6)
    write_whole(path, data, durable)


def write_whole(path: str, data: bytes, durable: bool = False) -> None:
    """`path` holds its old content or the new, whatever happens. `durable` covers power loss."""
    path = os.path.realpath(path)
    directory, name = os.path.split(path)
    os.makedirs(directory, exist_ok=True)
    temporary = os.path.join(directory, f".{name}.tmp")
    try:
        with open(temporary, "wb") as file:
            file.write(data)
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
