"""From a path to decoded JSON, or to an error that names the file and the line."""

import contextlib
import json
import os
import re
import stat
import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any, BinaryIO, TypeVar

import msgspec

from benchjson.errors import FileError, NotAResultError

Decoded = TypeVar("Decoded")

MAX_BYTES = 2 << 30  # after decompression; four times the largest files met in practice

_REPAIR = "repair it or write it again"
_revision = attrgetter("st_size", "st_mtime_ns")
_GZIP_MAGIC = b"\x1f\x8b"
_WORTH_HUGE_PAGES = 32 << 20  # a smaller file reuses the memory of the one before
_ANYTHING = re.compile(rb"\S")
_CHUNK_BYTES = 64 << 10
_INFLATED_UNCOUNTED = 256 << 20
# Google Benchmark and Python's json module write these bare, which JSON forbids.
_NOT_FINITE = re.compile(rb"(NaN|Infinity|nan|inf)(?=\s*[,\]}])")


def decode_file(path: str, decode: Callable[[bytes], Decoded]) -> Decoded:
    """`decode` gets the file as UTF-8. Any msgspec error of its becomes a FileError."""
    try:
        data = _read_utf8(path)
        if not _ANYTHING.search(data):
            raise NotAResultError(path, "the file is empty")
        try:
            return _decode_allowing_nan(data, decode)
        except msgspec.ValidationError as error:
            raise malformed(path, error) from None
        except msgspec.DecodeError as error:
            raise _syntax_error(path, data[:], error) from None
    except UnicodeError as error:
        raise FileError(path, f"not JSON text ({error})", "save it as UTF-8") from None
    except OverflowError:
        raise FileError(path, "a number in it is too large", _REPAIR) from None
    except RecursionError:
        raise FileError(path, "JSON nested too deeply to be a result") from None
    except OSError as error:
        raise FileError(path, str(error.strerror or error), "check the path") from None


def malformed(
    path: str, problem: str | msgspec.ValidationError, tool: str = "", json_path: str = ""
) -> FileError:
    # msgspec gives the path in its text alone.
    if located := re.fullmatch(r"(.*) - at `(\$.*)`", str(problem), re.DOTALL):
        problem, json_path = located.groups()
    what = f"malformed {tool} result" if tool else "malformed result"
    return FileError(path, f"{what}: {problem}", "write it again", json_path=json_path)


def _decode_allowing_nan(data: bytes, decode: Callable[[bytes], Decoded]) -> Decoded:
    try:
        return decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        if (quoted := _quote_not_finite(data)) is None:
            raise
    return decode(quoted)


def _quote_not_finite(data: bytes) -> bytes | None:
    """Bare NaN and Infinity become nvbench's "nan" and "inf". None if there are none."""
    parts: list[bytes] = []
    copied = counted = quotes = 0
    for found in _NOT_FINITE.finditer(data):
        before = data[counted : found.start()]
        quotes += before.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"')
        counted = found.start()
        if quotes % 2 == 0:  # not inside a string
            sign = b"-" if before.endswith(b"-") else b""
            parts += [data[copied : counted - len(sign)], b'"%s%s"' % (sign, found[0][:3].lower())]
            copied = found.end()
    return b"".join([*parts, data[copied:]]) if parts else None


def _read_utf8(path: str) -> bytes:
    """Never by mapping the file, which ends in SIGBUS if another program truncates it."""
    with open(path, "rb", buffering=0) as file:
        before = os.fstat(file.fileno())
        is_large = sys.platform == "linux" and _WORTH_HUGE_PAGES < before.st_size <= MAX_BYTES
        data = (
            _read_large(file, before.st_size)
            if is_large
            else _read_limited(path, file, before.st_size)
        )
        after = os.fstat(file.fileno())
        if stat.S_ISREG(after.st_mode) and _revision(after) != _revision(before):
            raise FileError(path, "it changed while it was read", "let its writer finish")
    data = _gunzip(path, data) if data[:2] == _GZIP_MAGIC else data
    encoding = json.detect_encoding(data[:4])
    return data if encoding == "utf-8" else str(data, encoding).encode()


def _read_large(file: Any, size: int) -> Any:
    """Into huge pages, since faulting in small ones takes half as long as decoding does."""
    import mmap

    data, done = mmap.mmap(-1, size, mmap.MAP_PRIVATE), 0
    with contextlib.suppress(OSError):  # a kernel may be built without them
        data.madvise(mmap.MADV_HUGEPAGE)
    while done < size and (count := file.readinto(memoryview(data)[done:])):
        done += count
    return data


def _gunzip(path: str, packed: bytes) -> bytes:
    import gzip
    import io
    import zlib

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as inflated:
            head = inflated.read(_INFLATED_UNCOUNTED)
            # Count the rest first, so that a bomb is refused without being held.
            while inflated.tell() <= MAX_BYTES:
                if not inflated.read(1 << 20):
                    inflated.seek(len(head))
                    return head + inflated.read()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(path, f"damaged gzip data ({error})", "copy it again") from None
    raise _too_large(path)


def _read_limited(path: str, stream: BinaryIO, size: int) -> bytes:
    """One read of a regular file avoids a copy. A pipe has no size to go by."""
    chunks: list[bytes] = []
    total = 0
    while max(size, total) <= MAX_BYTES:
        chunks.append(stream.read(size + 1 if size else _CHUNK_BYTES))
        if not chunks[-1] or (total := total + len(chunks[-1])) == size:
            return b"".join(chunks)
    raise _too_large(path)


def _too_large(path: str) -> FileError:
    return FileError(path, f"over the limit of {MAX_BYTES >> 20} MiB of JSON", "split the run")


def _syntax_error(path: str, data: bytes, error: msgspec.DecodeError) -> FileError:
    found = re.fullmatch(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)", str(error))
    offset = int(found[2]) if found else len(data)
    line = data.count(b"\n", 0, offset) + 1
    column = offset - data.rfind(b"\n", 0, offset)
    if not found:
        words = "truncated JSON", "let the run finish, or copy the file again"
    elif not data.lstrip().startswith(b"{") and (start := data.find(b"\n{")) >= 0:
        first = data.count(b"\n", 0, start) + 2
        words = f"other text, such as a log, precedes the JSON on line {first}", "delete it"
    elif not data.lstrip().startswith((b"{", b"[")):  # it may be a sound file of another kind
        words = "not JSON, which is all that benchjson reads", "have the harness write JSON"
    elif found[1] == "trailing characters":
        words = "other text, such as a log or a second run, follows the JSON", "delete it"
    else:
        words = f"malformed JSON ({found[1]})", _REPAIR
    return FileError(path, *words, line=f"{line}:{column}")
