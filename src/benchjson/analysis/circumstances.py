"""What else changed at a step: the commits that it lies among, the machine and the software."""

import math
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from benchjson import deps
from benchjson.analysis.series import ADDED_AXES, Series, Step
from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.results.model import RunInfo
from benchjson.results.selection import parse_axis_spec
from benchjson.stats.steps import LEAST_RUNS, size_of_step

UNKNOWN_PATHS = "PATH"  # in a command, where the results do not name the benchmarks' files

_RUNS_FOR_THE_MACHINE = 10  # on each side; further off, the probe's own steps would blur it
_LEAST_MACHINE_CHANGE = 0.01
_EXPLAINED_SHARE = 2 / 3  # code follows the probe only roughly
_HASH = re.compile(r"[0-9a-f]{7,64}")
# Reading these harnesses' files may add an axis that their suites do not have.
_AXES_OF_READERS = {"asv": ("env", "_env"), "pytest-codspeed": ("id", "_id")}


class CommitLabel(Struct, gc=False):
    commit: str
    subject: str | None


# The first-parent commits after one commit and up to another, oldest first. Empty if unknown.
FindCommits = Callable[[str, str], list[CommitLabel]]


def commits_between(
    before: RunInfo | None, after: RunInfo | None, find: FindCommits
) -> tuple[list[CommitLabel], int | None]:
    """Those that are known of the commits that may hold a step, and how many were not measured."""
    if not (after and after.commit):
        return [], None
    last = [CommitLabel(after.commit, after.subject)]
    if not (before and before.commit):
        return last, None
    if before.commit == after.commit:
        return [], 0
    if before.commit == after.parent:
        return last, 0
    if _are_hashes(before.commit, after.commit) and (found := find(before.commit, after.commit)):
        return found, len(found) - 1
    if after.parent and before.depth and after.depth and after.depth - before.depth > 1:
        return last, after.depth - before.depth - 1
    return last, None


def _are_hashes(*commits: str | None) -> bool:
    """A result may come from anyone, and these reach git and the user's shell."""
    return all(_HASH.fullmatch(commit or "") for commit in commits)


def machine_change(series: Series, probes: Any, start: int, position: int, end: int) -> float:
    """The log of how much longer the probe took after a step; 0 unless that is beyond its noise.

    `probes` has a log for each run of the history, or NaN.
    """
    numpy = deps.require("numpy")
    if series.metric != tags.PROCESS_CPU and not series.metric.startswith("nv/cpu_only/"):
        return 0.0
    start = max(start, position - _RUNS_FOR_THE_MACHINE)
    own = probes[series.runs[start : min(end, position + _RUNS_FOR_THE_MACHINE)]]
    known = ~numpy.isnan(own)
    before, count = int(known[: position - start].sum()), int(known.sum())
    if min(before, count - before) < LEAST_RUNS:
        return 0.0
    change, low, high = size_of_step(own[known], 0, before, count)
    return 0.0 if low <= 0 <= high or abs(change) < _LEAST_MACHINE_CHANGE else change


def is_the_machines(step: Step, probe_change: float) -> bool:
    slower = math.log1p(max(step.change, -1 + 1e-12)) * (1 if step.unit == "s" else -1)
    return probe_change * slower > 0 and abs(probe_change) >= _EXPLAINED_SHARE * abs(slower)


def changed_settings(before: RunInfo | None, after: RunInfo | None) -> list[str]:
    """Of those that both runs record."""
    old, new = _settings(before), _settings(after)
    return [
        f"{name} {old[name]} to {new[name]}"
        for name in old
        if old[name] and new.get(name) and old[name] != new[name]
    ]


def _settings(info: RunInfo | None) -> dict[str, object]:
    if info is None:
        return {}
    method = f"{info.harness}{'' if info.source else f' {info.version}'}"
    others = {"timing method": method, "processes per state": info.processes}
    return {**(info.versions or {}), **others, "system": info.system, "build": info.build_type}


def bisect_command(step: Step, after: RunInfo | None, metric: str) -> str | None:
    """For the top of the repository. None where no range of commits can hold the step."""
    good, bad = step.commit_before, step.commit
    if not (after and good and bad and _are_hashes(good, bad)) or good == bad or step.uncommitted:
        return None
    paths = after.paths or [UNKNOWN_PATHS]
    words = [f"./{path}" if path.startswith("-") else path for path in paths]
    words += ["--good", good[:12], "--bad", bad[:12], *_option("-b", step.benchmark)]
    foreign = (*ADDED_AXES, *_AXES_OF_READERS.get(after.harness, ()))
    words += [word for spec in _axis_specs(step, foreign) for word in _option("-a", spec)]
    return shlex.join(["bench-bisect", *words, *(["--metric", metric] if metric != "time" else [])])


def _option(flag: str, value: str) -> list[str]:
    return [flag + value] if value.startswith("-") else [flag, value]


def _axis_specs(step: Step, foreign: Sequence[str]) -> Iterator[str]:
    """An axis that -a cannot spell is left out, which only searches more states."""
    for name, value in step.axes.items():
        for text in () if name in foreign else (f"{name}={value}", f"{name}=[{value}]"):
            try:
                spec = parse_axis_spec(text)
            except UsageError:
                continue
            if spec.name == name and len(spec.texts) == 1 and spec.matches(value):
                yield text
                break
