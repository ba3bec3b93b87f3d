"""hyperfine's --export-json: the flat layout of 1.x, and `schema_version` 2."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import msgspec
from msgspec import Struct

from benchjson.errors import FileError
from benchjson.results import tags
from benchjson.results.formats import building
from benchjson.results.formats.building import Entry
from benchjson.results.json_text import malformed
from benchjson.results.model import Result, Scalar, Summary
from benchjson.results.summaries import make_number

TOOL = "hyperfine"
_SERIES = {
    "time_wall_clock": tags.CPU_ONLY,
    "time_cpu": tags.PROCESS_CPU,
    "memory_peak_resident": tags.MEMORY,
}
_OWN_NAMES = {"time_user": "user", "time_system": "system"}  # as in 1.x, so that the two compare
_HINTS = {"second": "duration", "byte": "bytes", None: "cost"}
_SIGNALS = range(129, 193)  # hyperfine, like a shell, adds 128 to a signal's number
_STEPS_PER_CHARACTER = 20  # backtracking is rare; a name that needs more keeps its own text


class _Parameter(Struct):
    value: str


class _Quantity(Struct, gc=False):
    value: float | None = None
    unit: str | None = None


class _Statistics(Struct, kw_only=True):
    mean: float | None = None
    stddev: float | None = None
    median: float | None = None
    min: float | None = None
    max: float | None = None
    count: int | None = None
    unit: str | None = None


class _Command(_Statistics):
    command: str
    parameters: dict[str, str | int | float | _Parameter] | None = None
    # 1.x
    parameter: str | int | float | None = None  # before 1.11
    times: list[float] | None = None
    exit_codes: list[int | None] = []  # since 1.12; null is death by a signal too
    user: float | None = None
    system: float | None = None
    memory_usage_byte: list[float] | None = None
    # 2
    name: str | None = None
    environment: dict[str, Any] | None = None
    measurements: list[dict[str, _Quantity | int | None]] = []
    summary: dict[str, _Statistics] = {}


class _Metadata(Struct):
    start_time: str | None = None


class _Version(Struct):
    schema_version: int = 1


class _File(Struct):
    results: list[_Command]
    metadata: _Metadata | None = None


def read(path: str, data: bytes) -> Result[Summary]:
    if (version := building.decode(path, data, _Version, TOOL).schema_version) > 2:
        problem = f"hyperfine's schema_version {version} is newer than the 2"
        raise FileError(path, f"{problem} that this benchjson reads", "upgrade benchjson")
    file = building.decode(path, data, _File, TOOL)
    for number, command in enumerate(file.results):
        _as_version_2(command)
        if flaw := _flaw(command):
            raise malformed(path, f"a command {flaw}", TOOL, f"$.results[{number}]")
    _keep_own_peaks(file.results)
    texts = [_parameter_texts(command) for command in file.results]
    values = {
        name: _typed([own[name] for own in texts if name in own])
        for name in {name for own in texts for name in own}
    }
    entries = [
        _entry(benchmark, {name: values[name][text] for name, text in own.items()}, command)
        for benchmark, own, command in zip(
            _names(file.results, texts), texts, file.results, strict=True
        )
    ]
    started = file.metadata.start_time if file.metadata else None
    info = building.run_info(TOOL, data, started=started, estimated_walltime=True)
    return building.build_result(entries, info)


def _as_version_2(command: _Command) -> None:
    if command.mean is None:
        return
    command.summary = {"time_wall_clock": command}
    for name, seconds in (("time_user", command.user), ("time_system", command.system)):
        if seconds is not None:
            command.summary[name] = _Statistics(mean=seconds, unit="second")


def _keep_own_peaks(commands: list[_Command]) -> None:
    """Before 1.21 a run's memory is the peak of all runs so far, earlier commands' too."""
    peaks = list(chain(*(command.memory_usage_byte or () for command in commands)))
    if peaks != sorted(peaks):
        return
    earlier = 0.0
    for command in commands:
        peak = max(command.memory_usage_byte or [earlier])
        command.memory_usage_byte, earlier = [peak] if peak > earlier else None, peak


def _samples(command: _Command, metric: str) -> list[float]:
    old = {"time_wall_clock": command.times, "memory_peak_resident": command.memory_usage_byte}
    found = (run.get(metric) for run in command.measurements)
    return old.get(metric) or [
        q.value for q in found if isinstance(q, _Quantity) and q.value is not None
    ]


def _exit_codes(command: _Command) -> list[Any]:
    return command.exit_codes or [run.get("exit_code", 0) for run in command.measurements]


def _has_times(command: _Command) -> bool:
    known = command.summary.get("time_wall_clock")
    return bool(_samples(command, "time_wall_clock") or (known and known.mean is not None))


def _failure(command: _Command) -> str | None:
    """Any other exit status was accepted with --ignore-failure, and may be the usual one."""
    codes = _exit_codes(command)
    # On Windows a crash is a negative status.
    if killed := [c for c in codes if not isinstance(c, int) or c in _SIGNALS or c < 0]:
        return f"a signal in {len(killed)} of {len(codes)} runs"
    if (bad := list(filter(None, codes))) and not _has_times(command):
        return f"exit status {bad[0]} in {len(bad)} of {len(codes)} runs"
    return None


def _flaw(command: _Command) -> str | None:
    if _failure(command):
        return None
    known = command.summary.get("time_wall_clock")
    if not _has_times(command):
        return "has no times"
    units = {getattr(run.get("time_wall_clock"), "unit", None) for run in command.measurements}
    odd = (units | {known and known.unit}) - {None, "second"}
    return f"has times in {odd.pop()!r}, not in seconds" if odd else None


def _entry(name: str, axes: dict[str, Scalar], command: _Command) -> Entry:
    variables = msgspec.json.encode(command.environment or {}, order="sorted").decode()
    entry = Entry(name, axes, [], tiebreak=("environment", variables))
    if failure := _failure(command):
        entry.skip_reason = tags.failure(failure)
        return entry
    entry.summaries += _figures(command)
    if any(codes := _exit_codes(command)):
        text = ",".join(sorted(set(map(str, codes))))
        entry.summaries.append(make_number(tags.EXIT_CODES, text, "Exit Status"))
    return entry


def _figures(command: _Command) -> Iterator[Summary]:
    for metric, series in _SERIES.items():
        samples, known = _samples(command, metric), command.summary.get(metric)
        if samples:
            yield from building.sample_figures(series, samples)
        elif known and known.mean is not None:
            given = {name: getattr(known, name) for name in ("mean", "median", "min", "max")}
            yield from building.figures(series, known.count, stdev=known.stddev, **given)
        if samples and series == tags.CPU_ONLY:
            yield from building.calls_and_walltime(len(samples), sum(samples) / len(samples))
    for metric, known in command.summary.items():
        if metric not in _SERIES and known.mean is not None:
            name, hint = _OWN_NAMES.get(metric, metric), _HINTS.get(known.unit)
            if samples := _samples(command, metric):
                yield from building.sampled_counter(name, hint, samples)
            else:
                yield from building.counter(name, hint, known.count, known.mean, known.stddev)


def _parameter_texts(command: _Command) -> dict[str, str]:
    if command.parameter is not None:
        return {"parameter": str(command.parameter)}
    return {
        name: value.value if isinstance(value, _Parameter) else str(value)
        for name, value in sorted((command.parameters or {}).items())
    }


def _typed(texts: list[str]) -> dict[str, Scalar]:
    """A scan's 0.10, 0.15, 0.20 are numbers, but a list's 3.9, 3.10 and 3.10, 3.11 are not."""
    values = {text: building.number_or_text(text) for text in texts}
    if not any(isinstance(value, str) for value in values.values()):
        return values
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,15})(\.\d+)?", text) for text in values):
        are_versions = _are_versions(list(values))
        return {text: text if are_versions else float(text) for text in values}
    return values


def _are_versions(texts: list[str]) -> bool:
    """Of decimals, of which some end in a zero."""
    wholes, _, digits = zip(*(text.partition(".") for text in texts), strict=True)
    # A scan rises, and its step decides the digits of all values but the first.
    if len(set(map(len, digits))) > 1 and not all(
        float(a) < float(b) and len(a.partition(".")[2]) <= len(b.partition(".")[2])
        for a, b in pairwise(texts)
    ):
        return True
    if len(set(wholes)) > 1 or wholes[0] == "0" or any(own.startswith("0") for own in digits):
        return False
    return len(texts) == 1 or any(len(own) > 1 and own[-1] not in "05" for own in digits)


def _names(commands: list[_Command], texts: list[dict[str, str]]) -> list[str]:
    """hyperfine runs every command with each setting, so a setting's Kth result is command K's."""
    names = [command.name or command.command for command in commands]
    seen: Counter[tuple[tuple[str, str], ...]] = Counter()
    members: dict[tuple[tuple[str, ...], int], list[int]] = {}
    for number, own in enumerate(texts):
        seen[setting := tuple(own.items())] += 1
        members.setdefault((tuple(own), seen[setting]), []).append(number)
    for (parameters, _), numbers in members.items():
        cases = [(names[number], texts[number]) for number in numbers]
        if parameters and (template := recover_template(cases)) is not None:
            for number in numbers:
                names[number] = template
    return names


def recover_template(cases: list[tuple[str, dict[str, str]]]) -> str | None:
    """The text that gives each command when its parameters are put in, if there is one.

    hyperfine records `sleep 1` and `sleep 2`, but not the `sleep {n}` that they came from.
    """
    commands = [command for command, _ in cases]
    values = {name: [own[name] for _, own in cases] for name in cases[0][1]}
    varying = {name: found for name, found in values.items() if len(set(found)) > 1}
    pieces = _common_pieces(commands, varying)
    if pieces is None:
        return None
    # With one value there is no evidence, so it counts only where it stands as a whole word.
    constant = {
        found[0]: name for name, found in values.items() if name not in varying and found[0]
    }
    words = "|".join(map(re.escape, sorted(constant, key=len, reverse=True))) or "(?!)"
    placeholders = "|".join(re.escape(f"{{{name}}}") for name in values)
    return re.sub(
        rf"{placeholders}|(?<![^\W_])({words})(?![^\W_])",
        lambda found: f"{{{constant[found[1]]}}}" if found[1] else found[0],
        "".join(pieces),
    )


def _common_pieces(commands: list[str], varying: dict[str, list[str]]) -> list[str] | None:
    """A depth-first search. Each step takes one parameter, or one character, from every command."""
    ends = [len(command) for command in commands]
    pieces: list[str] = []
    stack = [([0] * len(commands), 0, "")]
    for _ in range(_STEPS_PER_CHARACTER * (ends[0] + 1)):
        if not stack:
            break
        offsets, depth, piece = stack.pop()
        pieces[depth:] = [piece]
        if offsets == ends:
            return pieces
        character = commands[0][offsets[0] : offsets[0] + 1]
        choices = [(character, [character] * len(commands))] if character else []
        choices += [(f"{{{name}}}", found) for name, found in reversed(varying.items())]
        for label, texts in choices:
            if all(map(str.startswith, commands, texts, offsets)):
                after = [offset + len(text) for offset, text in zip(offsets, texts, strict=True)]
                stack.append((after, depth + 1, label))
    return None
