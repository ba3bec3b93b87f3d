"""Building summaries, and writing files so that a crash never leaves half of one."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from benchjson.results import tags
from benchjson.results.model import Datum, Result, Scalar, Summary, Version, Versions
from benchjson.stats.evidence import Replicate

NVBENCH_FORMAT = Versions(Version(1, 0, 0, "1.0.0"))

_HIDDEN = "Hidden by default."
_TYPES = {int: "int64", float: "float64", str: "string"}


def make_datum(name: str, value: Scalar) -> Datum:
    return Datum(name, _TYPES[type(value)], str(value))


def make_summary(
    tag: str, value: Scalar, name: str, hint: str | None = None, hidden: bool = False
) -> Summary:
    hide = _HIDDEN if hidden else None
    return Summary(
        tag, name, None, hint or tags.known_hint(tag), hide, [make_datum("value", value)]
    )


def make_record(tag: str, fields: Mapping[str, Scalar], hint: str | None = None) -> Summary:
    """A hidden summary with several named values."""
    return Summary(tag, tag, None, hint, _HIDDEN, [make_datum(*field) for field in fields.items()])


def make_replicates(timing: str, replicates: Iterable[Replicate]) -> list[Summary]:
    return [
        make_record(tags.replicate(timing, number), msgspec.to_builtins(replicate))
        for number, replicate in enumerate(replicates)
    ]


def write_result(path: str, result: Result[Any], durable: bool = True) -> None:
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
