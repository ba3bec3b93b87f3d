"""A result as it must be written at another path, and so that nvbench's own tools accept it."""

import hashlib
import os

from msgspec.structs import replace

from benchjson.results import sidecars, tags
from benchjson.results.making import (
    NVBENCH_FORMAT,
    as_written,
    declare_axes,
    make_datum,
    make_record,
    make_summary,
    value_as_written,
)
from benchjson.results.model import (
    CPU_NAME,
    Benchmark,
    Device,
    Meta,
    Result,
    State,
    Summary,
    Versions,
)
from benchjson.results.unwritten import InlineSamples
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
        self._source, self._target = source, target
        self._cpu_as_gpu, self._copy_samples = cpu_as_gpu, copy_samples
        self._way_back = os.path.relpath(
            *(os.path.dirname(path) or os.curdir for path in (source, target or source))
        )

    def write(self, result: Result[Summary]) -> None:
        assert self._target is not None
        write_result(self._target, self.prepare(result))

    def prepare(self, result: Result[Summary]) -> Result[Summary]:
        """Writes the sidecars."""
        result.meta = result.meta or Meta()
        result.meta.version = result.meta.version or Versions()
        result.meta.version.json = result.meta.version.json or NVBENCH_FORMAT.json
        devices = {device.id: device for device in result.devices or ()}
        cpu = max(devices, default=-1) + 1
        for _, benchmark, lazy_views in benchmark_views(self._source, result):
            views = list(lazy_views)
            places = [view.device_id for view in views]
            _complete_axes(benchmark, views)
            for view, place in zip(views, places, strict=True):
                self._rewrite(view)
                if place is None:  # nvbench's comparers need a device
                    view.state.device = cpu
                    view.state.name = f"Device={cpu} {view.state.name}".rstrip()
                    devices.setdefault(cpu, Device(cpu, CPU_NAME))
                else:
                    devices.setdefault(place, Device(place, f"Device {place}"))
            used = [cpu if place is None else place for place in places]
            benchmark.devices = list(dict.fromkeys([*(benchmark.devices or ()), *used]))
            _pad_walltimes([view.state for view in views])
        result.devices = list(devices.values())
        return result

    def _rewrite(self, view: StateView) -> None:
        state = view.state
        exported = tags.CPU_AS_GPU in view.summaries
        own = view.summaries.values() if exported else state.summaries or ()
        carried = (self._carried(view, s) if _may_name_a_file(s) else s for s in as_written(own))
        summaries = list(filter(None, carried))
        state.summaries = _with_gpu_tags(summaries) if exported or self._cpu_as_gpu else summaries
        state.is_skipped = bool(state.is_skipped)
        state.axis_values = state.axis_values or []
        for datum in state.axis_values:
            value_as_written(datum)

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
        for datum in summary.data or () if self._way_back != os.curdir else ():
            if datum.name == "filename" and not os.path.isabs(str(datum.value)):
                datum.value = f"{self._way_back}/{datum.value}".replace(os.sep, "/")
        return summary

    def _with_own_sidecar(self, summary: Summary, found: sidecars.Sidecar, target: str) -> Summary:
        content = found.read_bytes()
        # Named by content, so that it cannot overwrite the samples of a result that was renamed.
        name = f"{hashlib.sha256(content).hexdigest()[:20]}.bin"
        filename = sidecars.write_sidecar(target, sidecars.KINDS[summary.tag][0], name, content)
        if isinstance(summary, InlineSamples):
            fields: dict[str, str | int] = {"filename": filename, "size": found.size}
            return make_record(summary.tag, fields, sidecars.HINTS.get(summary.tag))
        data = [
            make_datum(d.name, filename) if d.name == "filename" else d for d in summary.data or ()
        ]
        return replace(summary, data=data)


def _may_name_a_file(summary: Summary) -> bool:
    return summary.tag in sidecars.KINDS or len(summary.data or ()) > 1


def _complete_axes(benchmark: Benchmark[Summary], views: list[StateView]) -> None:
    axes = benchmark.axes = benchmark.axes or []
    declared = {axis.name: axis for axis in axes}
    for used in declare_axes([view.axes() for view in views]):
        axis = declared.get(used.name)
        if axis is None:
            axes.append(used)
        elif not axis.values:
            axis.type, axis.values = used.type, used.values
        else:
            axis.type = axis.type or used.type
    for axis in axes:
        axis.flags = axis.flags or ""
        for value in axis.values or ():
            value.input_string = (
                str(value.value) if value.input_string is None else value.input_string
            )


def _pad_walltimes(states: list[State[Summary]]) -> None:
    """nvbench-walltime needs a benchmark's states to have summaries, and the same walltimes."""
    own = [{summary.tag for summary in state.summaries or ()} for state in states]
    needed = [tag for tag in _GPU_WALLTIMES if any(tag in found for found in own)]
    for state, found in zip(states, own, strict=True):
        state.summaries = (state.summaries or []) + [
            make_summary(tag, 0.0, "Walltime", hidden=True)
            for tag in (needed if found or needed else _GPU_WALLTIMES[:2])
            if tag not in found
        ]


def _with_gpu_tags(own: list[Summary]) -> list[Summary]:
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
        return own
    # nvbench-compare-robust says FAST or SLOW only where it has a clock.
    copies.append(
        make_summary(tags.CLOCK_RATE, _SYNTHETIC_CLOCK, "Synthetic Clock Rate", hidden=True)
    )
    copies.append(
        make_summary(
            tags.CPU_AS_GPU, "The cold tags are copies of CPU times.", "Export", hidden=True
        )
    )
    taken = {summary.tag for summary in copies}
    return [summary for summary in own if summary.tag not in taken] + copies
