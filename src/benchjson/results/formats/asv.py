"""One result file of asv: a commit, on one machine and in one environment. Versions 1 and 2.

Parameters' names and benchmarks' units are in benchmarks.json, beside the machine's directory.
"""

import contextlib
import itertools
import math
import os
import re
import zlib
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import lru_cache, partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from benchjson.errors import FileError
from benchjson.results import tags
from benchjson.results.asv_names import axis_labels, axis_names, series_of
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.json_text import decode_file, malformed
from benchjson.results.model import Result, Summary
from benchjson.results.reader import MAX_STATES
from benchjson.results.summaries import make_number
from benchjson.stats.summary import IQR_PER_STDEV

_TOOL = "asv"
_LIST = "benchmarks.json"
_FILE_NAME = re.compile(r"([0-9a-f]{8})-(.+)\.json(?:\.gz)?")
_UNITS = {"time": "seconds", "timeraw": "seconds", "mem": "bytes", "peakmem": "bytes"}

_Numbers = list[float | None] | None  # one for each combination of the parameters


class _Row(Struct, gc=False):
    result: _Numbers = None  # a median. None has failed, and NaN was skipped
    params: list[list[str]] | None = None
    started_at: float | None = None
    duration: float | None = None
    stats_q_25: _Numbers = None
    stats_q_75: _Numbers = None
    stats_number: list[int | None] | None = None
    stats_repeat: list[int | None] | None = None
    samples: list[list[float] | None] | None = None


class _Machine(Struct):
    cpu: str | None = None
    num_cpu: str | int | None = None
    os: str | None = None
    arch: str | None = None


class _Version(Struct):
    version: int = 1


class _File(_Version, kw_only=True):
    commit_hash: str
    results: dict[str, Any]
    result_columns: list[str] = []
    date: float | None = None  # of the commit; like every time here, in Unix milliseconds
    params: _Machine | None = None
    python: str | None = None
    started_at: dict[str, float | None] = {}  # these two only in version 1
    duration: dict[str, float | None] = {}


class _Listed(Struct, gc=False):
    param_names: list[str] = []
    unit: str | None = None


def read(path: str, data: bytes) -> Result[Summary]:
    if (version := building.decode(path, data, _Version, _TOOL).version) not in (1, 2):
        problem = f"asv's format {version} is not one that this benchjson reads (1, 2)"
        raise FileError(path, problem, "upgrade benchjson")
    file = building.decode(path, data, _File, _TOOL)
    if version == 2 and "result" not in file.result_columns:
        raise malformed(path, "there is no column 'result'", _TOOL, "$.result_columns")
    rows = {name: _row(path, file, name) for name in sorted(file.results)}
    folder, file_name = os.path.split(os.path.abspath(path))
    listed = _find_list(folder)
    if listed is None and (name := next((n for n, row in rows.items() if row.params), None)):
        raise FileError(
            path,
            f"asv keeps the names of the parameters of {name} in {_LIST}, which is not here",
            "copy that beside this file, or into the directory above",
        )
    entries = [
        entry
        for name, row in rows.items()
        for entry in _entries(path, name, row, (listed or {}).get(name) or _Listed())
    ]
    if env := _other_environments(folder, _revision(folder)).get(file_name):
        for entry in entries:
            entry.axes["_env" if "env" in entry.axes else "env"] = env

    machine = file.params or _Machine()
    cores, python = str(machine.num_cpu), file.python or ""
    info = building.run_info(
        _TOOL,
        data,
        started=_time(min((row.started_at for row in rows.values() if row.started_at), default=0)),
        commit=file.commit_hash,
        commit_time=_time(file.date),
        versions={"python": python} if re.fullmatch(r"[\w.]+", python) else None,  # not a path
        system=" ".join([*(machine.os or "").split()[:1], machine.arch or ""]).strip() or None,
        cpu=" ".join((machine.cpu or "").split()) or None,
        cores=int(cores) if re.fullmatch(r"[0-9]{1,6}", cores) else None,
        estimated_walltime=True,
    )
    return building.build_result(entries, info)


def _row(path: str, file: _File, name: str) -> _Row:
    value, where = file.results[name], f"$.results[{name!r}]"
    if file.version == 1:
        fields = _as_in_version_2(value)
        fields |= {"started_at": file.started_at.get(name), "duration": file.duration.get(name)}
    elif isinstance(value, list):  # without the nulls at its end
        fields = dict(zip(file.result_columns, value, strict=False))
    else:
        raise malformed(path, "a benchmark's results are not a list", _TOOL, where)
    if isinstance(values := fields.get("result"), list):  # a track_ benchmark returns anything
        fields["result"] = [_as_number(value) for value in values]
    try:
        return msgspec.convert(fields, _Row, strict=False)
    except msgspec.ValidationError as error:
        raise malformed(path, str(error).replace("`$", f"`{where}"), _TOOL) from None


def _as_number(value: Any) -> Any:
    if isinstance(value, int | float) or value in ("nan", "inf", "-inf"):
        return float(value)
    return None


def _as_in_version_2(value: Any) -> dict[str, Any]:
    fields = dict(value) if isinstance(value, dict) else {"result": value}
    for key in ("result", "stats", "number"):  # without parameters, early files have no lists
        if fields.get(key) is not None and not isinstance(fields[key], list):
            fields[key] = [fields[key]]
    samples = fields.get("samples")
    if isinstance(samples, list) and samples and isinstance(samples[0], int | float):
        fields["samples"] = [samples]
    stats = [own if isinstance(own, dict) else {} for own in fields.get("stats") or ()]
    for key, earlier in (("q_25", ""), ("q_75", ""), ("number", ""), ("repeat", "n")):
        fields[f"stats_{key}"] = [own.get(key, own.get(earlier)) for own in stats]
    return fields | ({"stats_number": fields["number"]} if fields.get("number") else {})


def _entries(path: str, name: str, row: _Row, listed: _Listed) -> Iterator[Entry]:
    params = row.params or []
    count = math.prod(map(len, params))
    if count > MAX_STATES or (row.result is not None and len(row.result) != count):
        problem = f"{len(row.result or ())} results for {count} combinations of parameters"
        raise malformed(path, problem, _TOOL, f"$.results[{name!r}]")
    kind = re.match(r"timeraw|time|mem|peakmem|", name.rpartition(".")[2].lower())
    unit = listed.unit or _UNITS.get(kind[0] if kind else "", "unit")
    names, series = axis_names(listed.param_names, len(params)), series_of(unit)
    for number, labels in enumerate(itertools.product(*map(axis_labels, params))):
        entry = Entry(name, dict(zip(names, labels, strict=True)), [])
        value = _at(row.result, number)
        if value is None:
            entry.skip_reason = tags.failure("asv recorded no result")
        elif math.isnan(value):
            entry.skip_reason = "asv skipped it"
        else:
            entry.summaries = _figures(series, value, row, number)
            if series == tags.COUNT and unit != "unit":
                entry.summaries.append(make_number(tags.CUSTOM_PREFIX + "unit", unit, "Unit"))
        yield entry


def _figures(series: str, value: float, row: _Row, number: int) -> list[Summary]:
    samples, size = _at(row.samples, number), _at(row.stats_repeat, number)
    q1, q3 = _at(row.stats_q_25, number), _at(row.stats_q_75, number)
    if samples:
        found, size = building.sample_figures(series, samples, main=True), len(samples)
    elif size and q1 is not None and q3 is not None:
        stdev = (q3 - q1) / IQR_PER_STDEV if size > 1 else None
        found = building.figures(series, size, True, median=value, q1=q1, q3=q3, stdev=stdev)
    else:  # a time has noise that one value cannot show; anything else is taken at its word
        size = 1 if series == tags.CPU_ONLY else None
        return building.figures(series, size, True, mean=value)
    if series == tags.CPU_ONLY:
        found += building.calls_and_walltime(size * (_at(row.stats_number, number) or 1), value)
    return found


def _at(values: list[Any] | None, number: int) -> Any:
    return values[number] if values and number < len(values) else None


def _time(milliseconds: float | None) -> str | None:
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if milliseconds:
            return datetime.fromtimestamp(milliseconds // 1000, timezone.utc).isoformat()
    return None


def _revision(path: str) -> object:
    with contextlib.suppress(OSError):
        return (found := os.stat(path)).st_mtime_ns, found.st_size
    return None


def _find_list(folder: str) -> dict[str, _Listed] | None:
    for place, name in itertools.product((os.path.dirname(folder), folder), (_LIST, f"{_LIST}.gz")):
        if os.path.isfile(path := os.path.join(place, name)):
            return _read_list(path, _revision(path))
    return None


@lru_cache(maxsize=4)
def _read_list(path: str, revision: object) -> dict[str, _Listed]:
    def decode(data: bytes) -> dict[str, _Listed]:
        part = partial(building.decode, path, tool=_TOOL)
        entries: dict[str, Raw] = part(data, dict[str, Raw])
        return {name: part(raw, _Listed) for name, raw in entries.items() if name != "version"}

    try:
        return decode_file(path, decode)
    except FileError as error:  # never as "not a result", for which the result would be skipped
        raise FileError(path, error.problem, "have asv write it again", line=error.line) from None


@lru_cache(maxsize=16)
def _other_environments(folder: str, revision: object) -> dict[str, str]:
    """By file name, those whose times would mix with a more used one's at the same commit.

    The rest get no axis, so that a history goes on through a renamed environment and into our runs.
    """
    names: list[str] = []
    with contextlib.suppress(OSError):
        names = sorted(os.listdir(folder))
    files = list(filter(None, map(_FILE_NAME.fullmatch, names)))
    commits: dict[str, set[str]] = {}
    for file in files:
        commits.setdefault(file[2], set()).add(file[1])
    taken, others = set[str](), dict[str, str]()
    for env in sorted(commits, key=lambda env: (-len(commits[env]), env)):
        if taken.isdisjoint(commits[env]):
            taken |= commits[env]
        else:  # the name of an existing environment spells its path
            is_path = env.startswith("existing")
            others[env] = f"existing-{zlib.crc32(os.fsencode(env)):08x}" if is_path else env
    return {file[0]: others[file[2]] for file in files if file[2] in others}
