"""From a path to decoded JSON, or to an error that names the file and the place."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar

import msgspec

from benchjson.errors import InputError, NotAResultError

Decoded = TypeVar("Decoded")

MAX_BYTES = 2 << 30  # after decompression; four times the largest files met in practice

_GZIP_MAGIC = b"\x1f\x8b"
_WORTH_MAPPING = 256 << 10
_CHUNK_BYTES = 64 << 20
_INFLATED_UNCOUNTED = 256 << 20
# Google Benchmark and Python's json module write these bare, which JSON forbids.
_NOT_FINITE = re.compile(rb"(NaN|Infinity|nan|inf)(?=\s*[,\]}])")


def decode_file(path: str, decode: Callable[[bytes], Decoded], briefly: bool = False) -> Decoded:
    """`decode` gets the file as UTF-8. Any msgspec error of its becomes an InputError.

    `briefly` promises that the outcome is soon dropped, so that it may point into the file itself.
    """
    try:
        data = (briefly and _mapped(path)) or _read_utf8(path)
        if isinstance(data, bytes) and (not data or data.isspace()):
            raise NotAResultError(f"{path}: the file is empty")
        try:
            return _decode_allowing_nan(data, decode)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: malformed result: {error}; write it again") from None
        except msgspec.DecodeError as error:
            raise InputError(f"{path}:{_syntax_problem(data[:], str(error))}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: not JSON text ({error}); save it as UTF-8") from None
    except OverflowError:
        raise InputError(
            f"{path}: a number in it is too large; repair it or write it again"
        ) from None
    except RecursionError:
        raise InputError(f"{path}: JSON nested too deeply to be a result") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the path") from None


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


def _mapped(path: str) -> Any:
    """Copying a large file into fresh memory takes half as long as decoding it."""
    if sys.platform != "linux" or not _WORTH_MAPPING <= os.stat(path).st_size <= MAX_BYTES:
        return None
    import mmap

    with open(path, "rb") as file, contextlib.suppress(OSError, ValueError):  # not every disk can
        if re.match(rb'{\s*"', file.peek(64)):  # plain UTF-8
            return mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE | mmap.MAP_POPULATE, mmap.PROT_READ)
    return None


def _read_utf8(path: str) -> bytes:
    with open(path, "rb") as file:
        compressed = file.peek(2).startswith(_GZIP_MAGIC)
        data = (
            _gunzip(path, file)
            if compressed
            else _read_limited(path, file, os.fstat(file.fileno()).st_size, MAX_BYTES)
        )
    encoding = json.detect_encoding(data)
    return data if encoding == "utf-8" else data.decode(encoding).encode()


def _gunzip(path: str, file: BinaryIO) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=file) as inflated:
            head = inflated.read(_INFLATED_UNCOUNTED)
            if len(head) == _INFLATED_UNCOUNTED and file.seekable():
                # Count first, so that a bomb is refused without being held.
                while inflated.read(1 << 20):
                    if inflated.tell() > MAX_BYTES:
                        raise _too_large(path)
                inflated.seek(len(head))
            return head + _read_limited(path, inflated, 0, MAX_BYTES - len(head))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: damaged gzip data ({error}); copy it again") from None


def _read_limited(path: str, stream: Any, size: int, limit: int) -> bytes:
    chunks: list[bytes] = []
    total = 0
    # One read of a regular file avoids a copy; pipes and gzip streams have no size to go by.
    while max(size, total) <= limit:
        if not (chunk := stream.read(size + 1 if size else _CHUNK_BYTES)):
            return b"".join(chunks)
        chunks.append(chunk)
        total += len(chunk)
    raise _too_large(path)


def _too_large(path: str) -> InputError:
    return InputError(f"{path}: over the limit of {MAX_BYTES >> 20} MiB of JSON; split the run")


def _syntax_problem(data: bytes, message: str) -> str:
    found = re.fullmatch(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)", message)
    offset = int(found[2]) if found else len(data)
    line = data.count(b"\n", 0, offset) + 1
    column = offset - data.rfind(b"\n", 0, offset)
    place = f"{line}:{column}"
    if not found:
        return f"{place}: truncated JSON; let the run finish, or copy the file again"
    if not data.lstrip().startswith(b"{") and (start := data.find(b"\n{")) >= 0:
        first = data.count(b"\n", 0, start) + 2
        return f"{place}: other text, such as a log, precedes the JSON on line {first}; delete it"
    if found[1] == "trailing characters":
        return f"{place}: other text, such as a log or a second run, follows the JSON; delete it"
    return f"{place}: malformed JSON ({found[1]}); repair it or write it again"
