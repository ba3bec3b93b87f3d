"""From a path to a typed result, or to an error that names the file and the place."""

import json
import os
import re
from functools import cache
from typing import Any, BinaryIO

import msgspec

from benchjson.errors import InputError, NotAResultError
from benchjson.results.model import BENCHJSON_FORMAT, FORMAT_MAJOR, Result, SummaryT

MAX_BYTES = 2 << 30  # after decompression; four times the largest files met in practice

_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 64 << 20


def read_result(path: str, summary_type: type[SummaryT]) -> Result[SummaryT]:
    """Read any nvbench file. With `LazySummary`, figures are decoded only when asked for."""
    try:
        data = _read_utf8(path)
        if not data or data.isspace():
            raise NotAResultError(f"{path}: the file is empty")
        try:
            return _decode(path, data, summary_type)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: malformed result: {error}; write it again") from None
        except msgspec.DecodeError as error:
            raise InputError(f"{path}:{_syntax_problem(data, str(error))}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: not JSON text ({error}); save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: JSON nested too deeply to be a result") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the path") from None


def _read_utf8(path: str) -> bytes:
    with open(path, "rb") as file:
        compressed = file.peek(2).startswith(_GZIP_MAGIC)
        data = _gunzip(path, file) if compressed else _read_limited(path, file)
    encoding = json.detect_encoding(data)
    return data if encoding == "utf-8" else data.decode(encoding).encode()


def _gunzip(path: str, file: BinaryIO) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=file) as inflated:
            return _read_limited(path, inflated, 0)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: damaged gzip data ({error}); copy it again") from None


def _read_limited(path: str, stream: Any, size: int | None = None) -> bytes:
    if size is None:
        size = os.fstat(stream.fileno()).st_size
    chunks: list[bytes] = []
    total = 0
    # One read of a regular file avoids a copy; pipes and gzip streams have no size to go by.
    while max(size, total) <= MAX_BYTES:
        if not (chunk := stream.read(size + 1 if size else _CHUNK_BYTES)):
            return b"".join(chunks)
        chunks.append(chunk)
        total += len(chunk)
    raise InputError(f"{path}: over the limit of {MAX_BYTES >> 20} MiB of JSON; split the run")


def _decode(path: str, data: bytes, summary_type: type) -> Result[Any]:
    decoder = _decoder(summary_type)
    try:
        result = decoder.decode(data)
    except msgspec.ValidationError:
        # Rare, so a second, untyped pass may tell an old, new or foreign file from a damaged one.
        root = msgspec.json.decode(data)
        _check_is_result(path, root)
        if not _has_keyed_states(root):
            raise
        from benchjson.results.nvbench_2021 import upgrade

        result = decoder.decode(msgspec.json.encode(upgrade(root)))
    if not result.benchmarks:
        _check_is_result(path, msgspec.json.decode(data))
    _check_version(path, msgspec.to_builtins(result.meta))
    return result


@cache
def _decoder(summary_type: type) -> msgspec.json.Decoder[Result[Any]]:
    # Not strict: hand-made files write "0" for 0.
    return msgspec.json.Decoder(Result[summary_type], strict=False)  # type: ignore[valid-type]


def _check_is_result(path: str, root: Any) -> None:
    version = _dig(root, "meta", "version", "json")
    _check_version(path, _dig(root, "meta"))
    has_sections = isinstance(root, dict) and "devices" in root and "benchmarks" in root
    if not (version or has_sections or any("states" in entry for entry in _benchmarks(root))):
        raise NotAResultError(f"{path}: not an nvbench result (it has no benchmarks with states)")


def _check_version(path: str, meta: Any) -> None:
    ours = _dig(meta, "benchjson", "format")
    if isinstance(ours, int) and ours > BENCHJSON_FORMAT:
        raise InputError(f"{path}: written in benchjson's newer format {ours}; upgrade benchjson")
    version = _dig(meta, "version", "json")
    major = str(_dig(version, "major") or _dig(version, "string")).partition(".")[0]
    if major.isdecimal() and float(major) > FORMAT_MAJOR:
        name = _dig(version, "string") or major
        raise InputError(
            f"{path}: format version {name} is newer than the {FORMAT_MAJOR}.x "
            "that this benchjson reads; upgrade benchjson"
        )


def _has_keyed_states(root: Any) -> bool:
    return any(isinstance(entry.get("states"), dict) for entry in _benchmarks(root))


def _benchmarks(root: Any) -> list[dict[str, Any]]:
    entries = _dig(root, "benchmarks")
    return [e for e in entries if isinstance(e, dict)] if isinstance(entries, list) else []


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _syntax_problem(data: bytes, message: str) -> str:
    found = re.fullmatch(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)", message)
    offset = int(found[2]) if found else len(data)
    line = data.count(b"\n", 0, offset) + 1
    column = offset - data.rfind(b"\n", 0, offset)
    if found:
        return f"{line}:{column}: malformed JSON ({found[1]}); repair it or write it again"
    return f"{line}:{column}: truncated JSON; let the run finish, or copy the file again"
