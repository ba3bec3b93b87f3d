"""The binary files that hold a state's samples and their time stamps."""

import os
import stat
import sys
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from benchjson import deps
from benchjson.errors import InputError
from benchjson.results import tags
from benchjson.results.json_text import MAX_BYTES
from benchjson.results.model import InlineSamples
from benchjson.results.view import StateView, positive
from benchjson.results.writer import replacing
from benchjson.stats.replicated import pooled_mean

TIMES_FOLDER, FREQS_FOLDER, STAMPS_FOLDER = "-bin", "-freqs-bin", "-stamps-bin"
# Tag: the folder's suffix, and the type of an entry.
KINDS = {
    **dict.fromkeys(tags.SAMPLE_TIMES.values(), (TIMES_FOLDER, "<f4")),
    tags.SAMPLE_FREQS: (FREQS_FOLDER, "<f4"),
    tags.SAMPLE_STAMPS: (STAMPS_FOLDER, "<i8"),
}
HINTS = dict.fromkeys(tags.SAMPLE_TIMES.values(), "file/sample_times")
HINTS[tags.SAMPLE_FREQS] = "file/sample_freqs"
_TIMING_OF = {tag: timing for timing, tag in tags.SAMPLE_TIMES.items()}
_MEAN_TOLERANCE = 1e-3  # a summary may have been rounded


class Sidecar(Struct, gc=False):
    path: str | None  # None if the result names a sidecar that is absent or of the wrong size
    size: int = 0
    dtype: str = "<f4"
    content: bytes | None = None  # of inline samples, whose path is the result's own
    # What `checked` needs: the result's path, the recorded name, and the mean that it gives.
    claim: tuple[str, str, float] | None = None

    def checked(self) -> "Sidecar":
        """Of the files that the result may mean, the one whose samples have its mean.

        After a rename or a copy, a file of the right name and size may be another run's.
        """
        if not (self.claim and self.size):
            return self
        result_path, filename, mean = self.claim
        errors = {}
        for path in _candidates(result_path, TIMES_FOLDER, filename, self.size * 4):
            samples = array("f", Sidecar(path, self.size).read_bytes())
            if sys.byteorder == "big":
                samples.byteswap()
            if (error := abs(sum(samples) / self.size / mean - 1)) <= _MEAN_TOLERANCE:
                errors[path] = error
        return Sidecar(min(errors, key=errors.__getitem__), self.size) if errors else Sidecar(None)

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


def find_sidecar(
    view: StateView, tag: str, with_inline: bool = True, check: bool = True
) -> Sidecar | None:
    """None if the state names no such sidecar. Unless `check`, call `checked` before reading."""
    summary = view.summaries.get(tag)
    if isinstance(summary, InlineSamples):
        return _from_inline(view, summary.samples, KINDS[tag][1]) if with_inline else None
    if summary is None:
        return None
    fields = view.fields(tag)
    size, filename = str(fields.get("size")), str(fields.get("filename"))
    kind, dtype = KINDS[tag]
    if not ("filename" in fields and size.isdecimal() and len(size) < 20):
        return Sidecar(None)
    paths = _candidates(view.path, kind, filename, int(size) * int(dtype[-1]))
    if tag == tags.SAMPLE_FREQS and (times := find_sidecar(view, tags.SAMPLE_TIMES[tags.COLD_GPU])):
        # No summary vouches for clock rates, so they are taken from beside their times.
        folder = os.path.dirname(times.path or "").removesuffix(TIMES_FOLDER) + kind
        paths = iter(
            sorted(paths, key=lambda p: os.path.dirname(p) != folder) if times.path else ()
        )
    if (path := next(paths, None)) is None:
        return Sidecar(None)
    found = Sidecar(path, int(size), dtype)
    if tag in _TIMING_OF and (mean := _mean_of_samples(view, _TIMING_OF[tag], check)):
        found.claim = view.path, filename, mean
    return found.checked() if check else found


def _mean_of_samples(view: StateView, timing: str, check: bool) -> float | None:
    """A merged state's own mean counts each run once, whatever its number of samples."""
    if tags.replicate(timing, 1) not in view.summaries:
        return positive(view.number(f"{timing}/mean"))
    # Only our files have replicates, and their sidecars are named by run or by content.
    replicates = view.replicates(timing) if check else ()
    return pooled_mean(replicates) if replicates else None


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
    if (unchecked := find_sidecar(view, tag, check=False)) and unchecked.path:
        return f"the samples in {fields['filename']} do not have the state's mean"
    if actual == int(str(fields["size"])) * int(dtype[-1]):
        return None  # clock rates, which are lost with their times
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


def _candidates(result_path: str, kind: str, filename: str, size: int) -> Iterator[str]:
    paths = dict.fromkeys(_locations(result_path, kind, filename))
    return (path for path in paths if _regular_size(path) == size)


def _locations(result_path: str, kind: str, filename: str) -> list[str]:
    filename = filename.replace("\\", "/")
    directory = os.path.dirname(result_path)
    *_, folder, leaf = f"/{filename}".split("/")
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
