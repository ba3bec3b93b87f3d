"""From a path to a typed result, whichever tool wrote the file."""

import importlib
from functools import cache, partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from benchjson.errors import FileError, NotAResultError
from benchjson.results.identity import used_devices
from benchjson.results.json_text import decode_file
from benchjson.results.model import (
    BENCHJSON_FORMAT,
    FORMAT_MAJOR,
    Result,
    Summary,
    SummaryT,
)

MAX_STATES = 1_000_000
MAX_DEVICES = 1024

_TOOLS = "nvbench, Google Benchmark, pytest-benchmark, CodSpeed, asv, pyperf or hyperfine"
# Module in formats/: (the list at the root, keys that tell an entry of that list).
_SIGNATURES = {
    "google_benchmark": ("benchmarks", [{"real_time"}, {"cpu_time"}, {"run_type"}]),
    "pytest_benchmark": (
        "benchmarks",
        [{"stats", "name"}, {"stats", "params"}, {"fullname", "params"}],
    ),
    "pyperf": ("benchmarks", [{"runs"}]),
    "hyperfine": ("results", [{"command", key} for key in ("mean", "summary", "measurements")]),
}


class _Root(Struct):
    """What tells the formats apart. A field that is absent is empty."""

    benchmarks: list[Raw] = []
    results: list[Raw] | dict[str, Raw] = []
    commit_hash: Raw = Raw()
    params: Raw = Raw()
    creator: Raw = Raw()
    instrument: Raw = Raw()
    machine_info: Raw = Raw()
    metadata: Raw = Raw()


def read_result(path: str, summary_type: type[SummaryT]) -> Result[SummaryT]:
    """With `LazySummary`, an nvbench file's figures are decoded only when asked for."""
    return decode_file(path, partial(decode_result, path, summary_type))


def decode_result(path: str, summary_type: type, data: bytes) -> Result[Any]:
    decoder = _decoder(summary_type)
    try:
        result = decoder.decode(data)
    except msgspec.ValidationError:
        if name := _other_format(data):
            return within_limits(path, _read_other_format(name, path, data, summary_type))
        # Rare, so an untyped pass may tell an old, new or unrelated file from a damaged one.
        root, upgraded = _nvbench_root(path, data)
        if not upgraded:
            raise
        result = decoder.decode(msgspec.json.encode(root))
    if not result.benchmarks and (name := _other_format(data)):
        return within_limits(path, _read_other_format(name, path, data, summary_type))
    return _checked(path, result, data)


def decode_strictly(path: str, kind: Any, data: bytes) -> Result[Summary] | None:
    """As a `kind` of Result, with nothing converted or upgraded. None if it is not one."""
    try:
        result = msgspec.json.decode(data, type=kind)
        return (
            _checked(path, result, data) if result.benchmarks or not _other_format(data) else None
        )
    except msgspec.ValidationError:
        return None


def decode_untyped(path: str, data: bytes) -> Any:
    """An nvbench file unchecked, in today's layout. None for another tool's file."""
    return None if _other_format(data) else _nvbench_root(path, data)[0]


def _checked(path: str, result: Result[Any], data: bytes) -> Result[Any]:
    if not result.benchmarks:
        _check_is_result(path, msgspec.json.decode(data))
    _check_version(path, msgspec.to_builtins(result.meta))
    return within_limits(path, result)


def within_limits(path: str, result: Result[Any]) -> Result[Any]:
    states = sum(len(benchmark.states or ()) for benchmark in result.benchmarks or ())
    if states > MAX_STATES:
        raise FileError(path, f"over the limit of {MAX_STATES} states", "split the run")
    if states > MAX_DEVICES and len(used_devices(result).keys() - {None}) > MAX_DEVICES:
        raise FileError(path, f"over the limit of {MAX_DEVICES} devices", "split the run")
    return result


@cache
def _decoder(summary_type: type) -> msgspec.json.Decoder[Result[Any]]:
    # Not strict: hand-made files write "0" for 0.
    return msgspec.json.Decoder(Result[summary_type], strict=False)  # type: ignore[valid-type]


def _other_format(data: bytes) -> str | None:
    try:
        root = msgspec.json.decode(data, type=_Root)
        if root.creator and root.instrument:
            return "codspeed"
        if isinstance(root.results, dict) and root.commit_hash and root.params:
            return "asv"
        for name, (field, signatures) in _SIGNATURES.items():
            entries = getattr(root, field)
            for entry in entries[:1] if isinstance(entries, list) else ():
                fields = msgspec.json.decode(entry, type=dict[str, Raw])
                # A number under that key is a counter's.
                has_states = bytes(memoryview(fields.get("states", b"0"))[:1]) in b"[{n"
                if not has_states and any(fields.keys() >= wanted for wanted in signatures):
                    return None if _is_lookalike(name, root, fields) else name
    except msgspec.ValidationError:
        pass
    return None


def _is_lookalike(name: str, root: _Root, entry: dict[str, Raw]) -> bool:
    """Many tools write "stats" or "runs". Their sound files must not be called malformed."""
    if name == "pytest_benchmark":
        return not (root.machine_info or "fullname" in entry or b'"mean"' in bytes(entry["stats"]))
    if name == "pyperf":
        is_signed = root.metadata or not entry.keys().isdisjoint(("metadata", "common_metadata"))
        return not (is_signed or b'"values"' in bytes(entry["runs"]))
    return False


def _read_other_format(name: str, path: str, data: bytes, summary_type: type) -> Result[Any]:
    from benchjson.results.summaries import as_written

    result: Result[Any] = importlib.import_module(f"benchjson.results.formats.{name}").read(
        path, data
    )
    for benchmark in result.benchmarks or () if summary_type is Summary else ():
        for state in benchmark.states or ():
            state.summaries = list(as_written(state.summaries or ()))
    return result


def _nvbench_root(path: str, data: bytes) -> tuple[Any, bool]:
    """The root, and whether it had the layout of 2021."""
    root = msgspec.json.decode(data)
    _check_is_result(path, root)
    if not _has_keyed_states(root):
        return root, False
    from benchjson.results.formats.nvbench_2021 import upgrade

    return upgrade(root), True


def _check_is_result(path: str, root: Any) -> None:
    version = _dig(root, "meta", "version", "json")
    _check_version(path, _dig(root, "meta"))
    has_sections = isinstance(root, dict) and "devices" in root and "benchmarks" in root
    if not (version or has_sections or any("states" in entry for entry in _benchmarks(root))):
        raise NotAResultError(
            path, _part_of_asv(root) or f"not a result (it has no benchmarks of {_TOOLS})"
        )


def _part_of_asv(root: Any) -> str | None:
    parts = list(root.values()) if isinstance(root, dict) else []
    if parts and root.keys() >= {"machine", "version"}:
        return "not a result, but asv's description of a machine, whose results lie beside it"
    if any(isinstance(part, dict) and part.keys() >= {"param_names", "code"} for part in parts):
        return "not a result, but asv's list of benchmarks, whose results lie in the folders here"
    return None


def _check_version(path: str, meta: Any) -> None:
    ours = _dig(meta, "benchjson", "format")
    if isinstance(ours, int) and ours > BENCHJSON_FORMAT:
        raise FileError(path, f"written in benchjson's newer format {ours}", "upgrade benchjson")
    version = _dig(meta, "version", "json")
    major = str(_dig(version, "major") or _dig(version, "string")).partition(".")[0]
    if major.isdecimal() and float(major) > FORMAT_MAJOR:
        name = _dig(version, "string") or major
        problem = f"format version {name} is newer than the {FORMAT_MAJOR}.x"
        raise FileError(path, f"{problem} that this benchjson reads", "upgrade benchjson")


def _has_keyed_states(root: Any) -> bool:
    return any(isinstance(entry.get("states"), dict) for entry in _benchmarks(root))


def _benchmarks(root: Any) -> list[dict[str, Any]]:
    entries = _dig(root, "benchmarks")
    return [e for e in entries if isinstance(e, dict)] if isinstance(entries, list) else []


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
