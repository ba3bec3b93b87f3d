"""The binary files that hold a state's samples and their time stamps."""

import os
import stat
import sys
from array import array
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from benchjson import deps
from benchjson.errors import InputError
from benchjson.results import tags
from benchjson.results.json_text import MAX_BYTES
from benchjson.results.model import InlineSamples
from benchjson.results.view import StateView
from benchjson.results.writer import replacing

TIMES_FOLDER, FREQS_FOLDER, STAMPS_FOLDER = "-bin", "-freqs-bin", "-stamps-bin"
# Tag: the folder's suffix, and the type of an entry.
KINDS = {
    **dict.fromkeys(tags.SAMPLE_TIMES.values(), (TIMES_FOLDER, "<f4")),
    tags.SAMPLE_FREQS: (FREQS_FOLDER, "<f4"),
    tags.SAMPLE_STAMPS: (STAMPS_FOLDER, "<i8"),
}
HINTS = dict.fromkeys(tags.SAMPLE_TIMES.values(), "file/sample_times")
HINTS[tags.SAMPLE_FREQS] = "file/sample_freqs"


class Sidecar(Struct, gc=False):
    path: str | None  # None if the result names a sidecar that is absent or of the wrong size
    size: int = 0
    dtype: str = "<f4"
    content: bytes | None = None  # of inline samples, whose path is the result's own

    def read_bytes(self) -> bytes:
        if self.content is not None:
            return self.content
        wanted = self.size * int(self.dtype[-1])
        try:
            with open(self.path or "", "rb") as file:
                content = file.read(wanted)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}; check the sample file") from None
        if len(content) < wanted:
            raise InputError(f"{self.path} shrank while it was read; let the run finish")
        return content

    def read(self) -> Any:
        """The samples in collection order, as a NumPy array."""
        return deps.require("numpy").frombuffer(self.read_bytes(), dtype=self.dtype)


def little_endian(typecode: str, values: Iterable[float]) -> bytes:
    packed = array(typecode, values)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def folder_of(result_path: str, kind: str) -> str:
    return result_path.removesuffix(".gz") + kind


def write_sidecar(result_path: str, kind: str, name: str, content: bytes, mark: str = "") -> str:
    """Returns the `filename` by which the result refers to it."""
    folder = folder_of(result_path, kind)
    with replacing(os.path.join(folder, name), mark=mark) as file:
        file.write(content)
    return f"{os.path.basename(folder)}/{name}"


def find_sidecar(view: StateView, tag: str, with_inline: bool = True) -> Sidecar | None:
    """None if the state names no such sidecar."""
    summary = view.summaries.get(tag)
    if isinstance(summary, InlineSamples):
        return _from_inline(view, summary.samples, KINDS[tag][1]) if with_inline else None
    if summary is None:
        return None
    fields = view.fields(tag)
    size = str(fields.get("size"))
    kind, dtype = KINDS[tag]
    if "filename" in fields and size.isdecimal() and len(size) < 20:
        for path in _locations(view.path, kind, str(fields["filename"])):
            if _regular_size(path) == int(size) * int(dtype[-1]):
                return Sidecar(path, int(size), dtype)
    return Sidecar(None)


def describe_problem(view: StateView, tag: str) -> str | None:
    """Why a sidecar that the state names cannot be used."""
    if (found := find_sidecar(view, tag, with_inline=False)) is None or found.path:
        return None
    fields, (kind, dtype) = view.fields(tag), KINDS[tag]
    if "filename" not in fields or not str(fields.get("size")).isdecimal():
        return "a sidecar's summary needs a filename and a size"
    sizes = map(_regular_size, _locations(view.path, kind, str(fields["filename"])))
    if (actual := next((size for size in sizes if size is not None), None)) is None:
        return f"the sidecar {fields['filename']} is missing, or is no .bin file of up to 2 GiB"
    wanted = f"{fields['size']} samples of {dtype[-1]} bytes"
    return f"the sidecar {fields['filename']} has {actual} bytes, but its size says {wanted}"


def _from_inline(view: StateView, samples: Any, dtype: str) -> Sidecar:
    if isinstance(samples, bytes):
        return Sidecar(view.path, len(samples) // int(dtype[-1]), dtype, samples)
    if isinstance(samples, msgspec.Raw):
        try:
            samples = msgspec.json.decode(samples, type=list[float], strict=False)
        except msgspec.DecodeError as error:
            raise view.damaged("its samples", str(error)) from None
    return Sidecar(view.path, len(samples), content=little_endian("f", samples))


def _locations(result_path: str, kind: str, filename: str) -> list[str]:
    filename = filename.replace("\\", "/")
    directory = os.path.dirname(result_path)
    *_, folder, leaf = f"/{filename}".split("/")
    # Beside the JSON comes first: after a copy or a rename, the recorded path may hold a later run.
    return [
        os.path.join(folder_of(result_path, kind), leaf),
        os.path.join(directory, folder, leaf),
        os.path.join(directory, filename),
        os.path.join(directory, os.pardir, filename),
    ]


def _regular_size(path: str) -> int | None:
    """None for anything but a sidecar, since the path comes from a file and may be copied from."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            status = os.stat(path := os.path.realpath(path))
    except (OSError, ValueError):
        return None
    is_sidecar = stat.S_ISREG(status.st_mode) and path.lower().endswith(".bin")
    return status.st_size if is_sidecar and status.st_size <= MAX_BYTES else None
