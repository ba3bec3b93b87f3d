"""Several results as one. A state that is in more than one becomes their replicates."""

import re
from collections import Counter
from sys import intern
from typing import Any

from msgspec.structs import replace

from benchjson.results.hardware import UNNAMED_CPU, Hardware, hardware_of
from benchjson.results.making import declare_axes
from benchjson.results.model import CPU_NAME, Axis, Benchmark, Device, Meta, Result, State, Summary
from benchjson.results.repeats import Repeat, pooled_state
from benchjson.results.view import Axes, benchmark_views, declared_values, pow2_axes


class Pool:
    """Unlike hardware is never pooled: it gets a device of its own."""

    def __init__(self, with_samples: bool = False) -> None:
        self._with_samples = with_samples
        self._devices: dict[Hardware, Device] = {}
        self._benchmarks: dict[str, list[Benchmark[Summary]]] = {}
        self._states: dict[tuple[str, Hardware, Any, int], list[Repeat]] = {}
        self._positions: dict[Any, int] = {}

    def add(
        self,
        path: str,
        result: Result[Summary],
        run: str,
        pair: int | None = None,
        side: str | None = None,
    ) -> None:
        own = hardware_of(result)
        hardware: dict[int | None, tuple[Hardware, Device]] = dict(own.items())
        # The same as the stand-in of a file that was converted or merged before.
        hardware[None] = UNNAMED_CPU, Device(max(own, default=-1) + 1, CPU_NAME)
        shard = result.info.shard if result.info else None
        positions = iter(shard.positions if shard else ())
        seen: Counter[object] = Counter()
        for _, benchmark, views in benchmark_views(path, result):
            self._benchmarks.setdefault(benchmark.name, []).append(benchmark)
            for view in views:
                kind, device = hardware[view.device_id]
                if kind not in self._devices:
                    self._add_device(kind, device)
                state = (benchmark.name, kind, frozenset(view.axes().items()))
                seen[state] += 1
                key = (*state, seen[state])
                self._states.setdefault(key, []).append(Repeat(view, run, pair, side))
                self._positions.setdefault(key, next(positions, len(self._positions)))

    def _add_device(self, kind: Hardware, device: Device) -> None:
        taken = {known.id for known in self._devices.values()}
        self._devices[kind] = replace(device, id=max(taken) + 1) if device.id in taken else device

    def repeated(self) -> list[list[Repeat]]:
        return [repeats for repeats in self._states.values() if len(repeats) > 1]

    def result(self, meta: Meta) -> Result[Summary]:
        members: dict[str, list[tuple[State[Summary], Axes, int]]] = {}
        for key in sorted(self._states, key=self._positions.__getitem__):
            repeats = self._states[key]
            state = pooled_state(repeats, self._with_samples)
            state.device = device = self._devices[key[1]].id
            state.name = re.sub(r"^(Device=\d+ ?)?", f"Device={device} ", state.name).rstrip()
            members.setdefault(key[0], []).append((state, repeats[0].view.axes(), device))
        benchmarks = [
            replace(
                self._benchmarks[name][0],
                states=[state for state, _, _ in own],
                devices=list(dict.fromkeys(device for _, _, device in own)),
                axes=_joined_axes(self._benchmarks[name], [axes for _, axes, _ in own]),
            )
            for name, own in members.items()
        ]
        if len({benchmark.index for benchmark in benchmarks}) < len(benchmarks):
            benchmarks = [replace(benchmark, index=n) for n, benchmark in enumerate(benchmarks)]
        devices = sorted(self._devices.values(), key=lambda device: device.id)
        return Result(meta=meta, devices=devices, benchmarks=benchmarks)


def share_labels(result: Result[Summary]) -> None:
    """Every state repeats them, and they would be half of the memory that a pool takes."""
    known: dict[tuple[Any, ...], tuple[Any, ...]] = {}
    for benchmark in result.benchmarks or ():
        for s in (summary for state in benchmark.states or () for summary in state.summaries or ()):
            labels = (s.tag, s.name, s.description, s.hint, s.hide)
            s.tag, s.name, s.description, s.hint, s.hide = known.setdefault(labels, labels)
            for datum in s.data or ():
                datum.name, datum.type = intern(datum.name), datum.type and intern(datum.type)


def _joined_axes(parts: list[Benchmark[Summary]], points: list[Axes]) -> list[Axis]:
    """The values that are used, each in the words of the first file that declared it."""
    declared = [axis for part in reversed(parts) for axis in part.axes or ()]
    kinds = {axis.name: axis.type for axis in declared}
    pow2 = set.intersection(*(set(pow2_axes(part)) for part in parts))
    worded = {
        (axis.name, value): entry
        for axis in declared
        if (axis.flags == "pow2") == (axis.name in pow2)
        for entry in axis.values or ()
        for value in declared_values(replace(axis, values=[entry]))
    }
    axes = declare_axes(
        points, [name for name in pow2 if all(type(p.get(name, 1)) is int for p in points)]
    )
    for axis in axes:
        axis.type = "type" if kinds.get(axis.name) == "type" else axis.type
        axis.values = [worded.get((axis.name, entry.value), entry) for entry in axis.values or ()]  # type: ignore[arg-type]
    return axes
