"""A result as it must be written at another path, and so that nvbench's own tools accept it."""

import hashlib
import os
from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import replace

from benchjson.results import sidecars, tags
from benchjson.results.model import (
    CPU_NAME,
    Benchmark,
    Device,
    InlineSamples,
    Meta,
    Result,
    Summary,
    Versions,
)
from benchjson.results.privacy import clean_name
from benchjson.results.summaries import (
    NVBENCH_FORMAT,
    as_written,
    declare_axes,
    make_datum,
    make_record,
    make_summary,
    value_as_written,
)
from benchjson.results.view import StateView, benchmark_views
from benchjson.results.writer import write_result

_SYNTHETIC_CLOCK = 1e9
_GPU_WALLTIMES = (tags.COLD_WALLTIME, tags.BATCH_WALLTIME, tags.CUPTI_WALLTIME)


class Export:
    """Rewrites one result in place. `target` of None means that it is printed."""

    def __init__(
        self, source: str, target: str | None, cpu_as_gpu: bool = False, copy_samples: bool = True
    ) -> None:
        self.lost_samples = 0  # states whose samples were missing, or have nowhere to go
        self.has_cpu_times = False  # that nvbench's comparers will not show
        self.writes_nulls = False  # the result is of a type that does
        self._source, self._target = source, target
        self._cpu_as_gpu, self._copy_samples = cpu_as_gpu, copy_samples
        self._way_back = os.path.relpath(
            *(os.path.dirname(path) or os.curdir for path in (source, target or source))
        )
        # The way may lead through a directory that is named for a user.
        way_down = [part for part in self._way_back.split(os.sep) if part != os.pardir]
        from_home = clean_name(os.path.abspath(source))
        if from_home.startswith("~") and len(way_down) >= from_home.count(os.sep):
            self._copy_samples, self._way_back = True, os.curdir

    def write(self, result: Result[Summary]) -> None:
        assert self._target is not None
        write_result(self._target, self.prepare(result))

    def prepare(self, result: Result[Summary]) -> Result[Summary]:
        """Writes the sidecars."""
        devices = {device.id: device for device in result.devices or ()}
        cpu = max(devices, default=-1) + 1
        for _, benchmark, lazy_views in benchmark_views(self._source, result):
            views = list(lazy_views)
            used, walltimes = [], self.walltimes_of(view.summaries for view in views)
            for view in views:
                if (number := view.device_id) is None:  # nvbench's comparers need a device
                    view.state.device = cpu
                    view.state.name = f"Device={cpu} {view.state.name}".rstrip()
                    devices.setdefault(cpu, Device(cpu, CPU_NAME))
                elif number not in devices:
                    devices[number] = Device(number, f"Device {number}")
                used.append(cpu if number is None else number)
                self.rewrite(view, walltimes)
            benchmark.devices = list(dict.fromkeys([*(benchmark.devices or ()), *used]))
            benchmark.axes = self._listed(benchmark.axes)
            _declare_used_axes(benchmark, views)
        result.devices = list(devices.values())
        return complete_outline(result)

    def rewrite(self, view: StateView, walltimes: list[str]) -> None:
        """One state. nvbench-walltime needs it to have all its benchmark's `walltimes`."""
        state = view.state
        exported = tags.CPU_AS_GPU in view.summaries
        summaries = []
        for summary in as_written(view.summaries.values() if exported else state.summaries or ()):
            if summary.tag not in sidecars.KINDS and len(summary.data or ()) < 2:
                summaries.append(summary)
            elif carried := self._carried(view, summary):  # it may name a file
                summaries.append(carried)
        if (exported or self._cpu_as_gpu) and (copies := _gpu_copies(summaries)):
            summaries = [s for s in summaries if s.tag not in copies] + list(copies.values())
            walltimes = [tag for tag in walltimes if tag not in copies]
        elif tags.CPU_ONLY + "/mean" in view.summaries:
            self.has_cpu_times = True
        for tag in walltimes if summaries or walltimes else _GPU_WALLTIMES[:2]:
            if tag not in view.summaries:
                summaries.append(make_summary(tag, 0.0, "Walltime", hidden=True))
        state.summaries, state.is_skipped = summaries, bool(state.is_skipped)
        state.axis_values = self._listed(state.axis_values)
        for datum in state.axis_values or ():
            value_as_written(datum)

    def walltimes_of(self, states: Iterable[Collection[str]]) -> list[str]:
        """Those that any of a benchmark's states will have, given the tags of each."""
        found = set[str]()
        for own in states:
            found.update(filter(own.__contains__, _GPU_WALLTIMES))
            if tags.CPU_WALLTIME in own and (self._cpu_as_gpu or tags.CPU_AS_GPU in own):
                found.add(tags.COLD_WALLTIME)
        return [tag for tag in _GPU_WALLTIMES if tag in found]

    def _listed(self, items: list[Any] | None) -> list[Any] | None:
        """The model leaves out a list that is None, and nvbench's tools need it to be there."""
        return [] if items is None and not self.writes_nulls else items

    def _carried(self, view: StateView, summary: Summary) -> Summary | None:
        inline = isinstance(summary, InlineSamples)
        if inline and self._target is None:
            self.lost_samples += 1
            return None
        if summary.tag in sidecars.KINDS and self._target and (inline or self._copy_samples):
            found = sidecars.find_sidecar(view, summary.tag)
            if found and found.path:
                return self._with_own_sidecar(summary, found, self._target)
            self.lost_samples += 1
        for datum in summary.data or ():
            if datum.name == "filename":
                datum.value = self._path_from_target(str(datum.value))
        return summary

    def _path_from_target(self, filename: str) -> str:
        """Without the directories of an absolute path, which may be named for a user."""
        path = filename.replace("\\", "/")
        if path.startswith("/") or path[1:3] == ":/":
            return "/".join(path.split("/")[-2:])
        way = self._way_back.replace(os.sep, "/")
        return filename if way == os.curdir else f"{way}/{path}"

    def _with_own_sidecar(self, summary: Summary, found: sidecars.Sidecar, target: str) -> Summary:
        content = found.read_bytes()
        # Named by content, so that it cannot overwrite the samples of a result that was renamed.
        name = f"{hashlib.sha256(content).hexdigest()[:20]}.bin"
        kind = sidecars.KINDS[summary.tag][0]
        filename = sidecars.write_sidecar(target, kind, name, content, f".{os.getpid()}")
        if isinstance(summary, InlineSamples):
            fields: dict[str, str | int] = {"filename": filename, "size": found.size}
            return make_record(summary.tag, fields, sidecars.HINTS.get(summary.tag))
        data = [
            make_datum(d.name, filename) if d.name == "filename" else d for d in summary.data or ()
        ]
        return replace(summary, data=data)


def complete_outline(result: Result[Summary]) -> Result[Summary]:
    """Adds what nvbench's tools expect around the states."""
    result.meta = result.meta or Meta()
    result.meta.version = result.meta.version or Versions()
    result.meta.version.json = result.meta.version.json or NVBENCH_FORMAT.json
    for axis in (axis for benchmark in result.benchmarks or () for axis in benchmark.axes or ()):
        axis.flags = axis.flags or ""
        for value in axis.values or ():
            if value.input_string is None:
                value.input_string = str(value.value)
    return result


def _declare_used_axes(benchmark: Benchmark[Summary], views: list[StateView]) -> None:
    declared = {axis.name: axis for axis in benchmark.axes or ()}
    for used in declare_axes([view.axes() for view in views]):
        axis = declared.get(used.name)
        if axis is None:
            benchmark.axes = [*(benchmark.axes or ()), used]
        elif not axis.values:
            axis.type, axis.values = used.type, used.values
        else:
            axis.type = axis.type or used.type


def _gpu_copies(own: list[Summary]) -> dict[str, Summary]:
    copies = [
        replace(
            s,
            tag=s.tag.replace(tags.CPU_ONLY, tags.COLD_GPU).replace("nv/cpu_only/", "nv/cold/"),
            hide="Copied for nvbench's tools.",
        )
        for s in own
        if "nv/cpu_only/" in s.tag and s.tag.startswith("nv/")
    ]
    if not copies:
        return {}
    # nvbench-compare-robust says FAST or SLOW only where it has a clock.
    copies.append(
        make_summary(tags.CLOCK_RATE, _SYNTHETIC_CLOCK, "Synthetic Clock Rate", hidden=True)
    )
    copies.append(
        make_summary(
            tags.CPU_AS_GPU, "The cold tags are copies of CPU times.", "Export", hidden=True
        )
    )
    return {summary.tag: summary for summary in copies}
