"""`--counters`: one call of each GPU state under Nsight Compute, and what its CSV says."""

import csv
import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchjson.errors import UsageError, Warnings, some_of
from benchjson.results.identity import grouped
from benchjson.results.kernels import COUNTERS, by_kernel, function_name, kernel_tag
from benchjson.running.messages import Counters, Failed, Launch, Measured, Profile, is_spoiled
from benchjson.running.plan import PlannedState
from benchjson.running.process import Worker
from benchjson.suites.protocol import Reading

_DURATION = "gpu__time_duration.sum"  # nanoseconds
_LABEL = "benchjson#"
_NO_PERMISSION = "ERR_NVGPUCTRPERM"


def count_states(
    states: Sequence[PlannedState], env: Mapping[str, str], warnings: Warnings
) -> dict[int, Counters]:
    """By the states' numbers."""
    on_gpus = [(n, state) for n, state in enumerate(states) if state.target.device[:5] == "cuda:"]
    if not on_gpus:
        raise UsageError("--counters needs a state on a GPU, and none is selected; leave it out")
    if not (program := shutil.which("ncu")):
        raise UsageError(
            "--counters needs Nsight Compute, and ncu is not on PATH; install it from the CUDA "
            "toolkit or from conda-forge's nsight-compute, and add its folder to PATH"
        )
    found: dict[int, Counters] = {}
    failed: set[int] = set()
    for left in grouped(on_gpus, lambda item: _needs(item[1])):
        while left:
            found |= _count_some(program, left, env, failed)
    if missing := [s.target.benchmark for n, s in on_gpus if n not in found and n not in failed]:
        warnings.add("left out", f"Nsight Compute saw no kernel of {some_of(missing)}")
    return found


def _needs(state: PlannedState) -> object:
    return state.target.threads, state.import_group, state.limits.flush == "none"


def _count_some(
    program: str, left: list[tuple[int, PlannedState]], env: Mapping[str, str], failed: set[int]
) -> dict[int, Counters]:
    """Takes states off `left` until their worker is spoiled."""
    first, lost = left[0][1], ""
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory, "counters.csv")
        log.touch()
        command = [
            *(program, "--csv", "--log-file", os.fspath(log), "--print-units", "base", "--nvtx"),
            *("--clock-control", "none", "--profile-from-start", "off"),
            *("--cache-control", "none" if first.limits.flush == "none" else "all"),
            *("--metrics", ",".join([_DURATION, *COUNTERS])),
        ]
        with Worker(first.target.threads, env=env, under=command) as worker:
            while left:
                number, state = left.pop(0)
                # CUPTI serves one profiler at a time, and Nsight Compute does its own flushing.
                limits = dataclasses.replace(state.limits, trace=False, flush="none", profile=False)
                request = Profile(state.target, limits, f"{_LABEL}{number}")
                run = worker.ask(request, limits.seconds_until_hung)
                if not isinstance(run, Measured):
                    failed.add(number)  # measuring it will say why
                if is_spoiled(run):
                    lost = run.reason if isinstance(run, Failed) and run.lost else ""
                    break
        text = log.read_text("utf-8", "replace")
    _check_log(text, lost)
    return {number: Counters(launches) for number, launches in read_launches(text).items()}


def _check_log(text: str, lost: str) -> None:
    if _NO_PERMISSION in text:
        raise UsageError(
            f"--counters: this user may not read the GPU's counters ({_NO_PERMISSION}); run as "
            "root, give the container --cap-add SYS_ADMIN, or load the driver with "
            "NVreg_RestrictProfilingToAdminUsers=0"
        )
    errors = re.findall(r"^==ERROR== *(.*)", text, re.MULTILINE)
    if (errors or lost) and '"Metric Name"' not in text:
        cause = " ".join(errors) or lost
        raise UsageError(f"--counters: Nsight Compute failed: {cause:.400}; run without it")


def read_launches(text: str, label: str = _LABEL) -> dict[int, list[Launch]]:
    """By the number after `label` in the NVTX range that they lie in."""
    found: dict[int, dict[str, Launch]] = {}
    for row in csv.DictReader(line for line in text.splitlines() if line.startswith('"')):
        ranges = " ".join(str(value) for name, value in row.items() if "Range" in str(name))
        value = (row.get("Metric Value") or "").replace(",", "")  # in groups of three digits
        match = re.search(rf"{re.escape(label)}(\d+)", ranges)
        if match and re.fullmatch(r"\d+(\.\d*)?", value):  # or "n/a", where the GPU lacks it
            own = found.setdefault(int(match[1]), {})
            launch = own.setdefault(row["ID"], Launch(row["Kernel Name"], {}))
            launch.metrics[row["Metric Name"]] = float(value) / (
                100 if row["Metric Unit"] == "%" else 1
            )
    return {number: list(own.values()) for number, own in found.items()}


def counter_readings(launches: list[Launch], traced: Mapping[str, Reading]) -> dict[str, Reading]:
    """Each kernel's counters beside its time, and nvbench's for the state as a whole."""
    # The two tools spell a kernel's arguments differently, but meet the kernels in one order.
    names: dict[str, list[str]] = {}
    for figures in by_kernel(traced):
        name = traced[figures["time"]].name
        names.setdefault(function_name(name), []).append(name)
    found = {}
    for own in grouped(launches, lambda launch: launch.kernel):
        like = names.get(function_name(own[0].kernel))
        name = like.pop(0) if like else own[0].kernel
        if kernel_tag(name, "time") not in traced:
            seconds = sum(launch.metrics.get(_DURATION, 0.0) for launch in own) / 1e9
            found[kernel_tag(name, "time")] = Reading(seconds, name, "duration", True)
            found[kernel_tag(name, "calls")] = Reading(len(own), "Calls", hidden=True)
        for metric, value in _combined(own):
            kind = COUNTERS[metric]
            found[kernel_tag(name, metric)] = Reading(value, kind.column, kind.hint, True)
    for metric, value in _combined(launches):
        if (kind := COUNTERS[metric]).in_nvbench:
            found[f"nv/cupti/{metric}"] = Reading(value, kind.column, kind.hint)
    return found


def _combined(launches: list[Launch]) -> Iterable[tuple[str, float]]:
    for metric, kind in COUNTERS.items():
        known = [one.metrics for one in launches if metric in one.metrics]
        values, times = [m[metric] for m in known], [m.get(_DURATION) or 1.0 for m in known]
        if known and kind.over_launches == "mean":
            yield metric, sum(v * t for v, t in zip(values, times, strict=True)) / sum(times)
        elif known:
            yield metric, round(sum(values) if kind.over_launches == "sum" else max(values))
