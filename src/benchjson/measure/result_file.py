"""A plan's tallies as a result file with its sidecars, cheap to write again and again."""

import contextlib
import glob
import os
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from benchjson.errors import BenchjsonError
from benchjson.measure.layout import result_benchmark, result_state
from benchjson.measure.plan import Plan
from benchjson.measure.tally import Tally
from benchjson.results import tags
from benchjson.results.making import make_record
from benchjson.results.model import Device, LazySummary, Meta, Result, Summary
from benchjson.results.reader import read_result
from benchjson.results.sidecars import (
    HINTS,
    STAMPS_FOLDER,
    TIMES_FOLDER,
    folder_of,
    little_endian,
    write_sidecar,
)
from benchjson.results.writer import remove_if_present, write_result


class ResultFile:
    def __init__(
        self, output: str, plan: Plan, meta: Meta, tallies: list[Tally], with_samples: bool
    ) -> None:
        assert meta.benchjson
        self.output = output
        self._plan, self._meta, self._info = plan, meta, meta.benchjson
        self._tallies, self._with_samples = tallies, with_samples
        self._states = [(b, state) for b in plan.benchmarks for state in b.states]
        self._benchmarks = [result_benchmark(benchmark) for benchmark in plan.benchmarks]
        self._encoded = [msgspec.Raw()] * len(tallies)
        self._revisions = [-1] * len(tallies)
        self._devices = {device.id: device for device in plan.devices}
        self._device_ids = [state.device_id for _, state in self._states]
        self._holds_output = False

    def write_unfinished(self, path: str) -> None:
        write_result(path, self._result(complete=False), durable=False)
        self._holds_output = self._holds_output or path == self.output

    def write(self, complete: bool = True) -> None:
        """Replace the output, and then drop the samples of the run that was there."""
        result = self._result(complete)
        replaced = None if self._holds_output else _run_at(self.output)
        write_result(self.output, result)
        if replaced and replaced != self._info.run:
            remove_samples(self.output, replaced)

    def _result(self, complete: bool) -> Result[Summary]:
        for number, tally in enumerate(self._tallies):
            if self._revisions[number] != tally.revision:
                self._encoded[number] = msgspec.Raw(self._encode(number))
                self._revisions[number] = tally.revision
        self._info.complete = complete
        encoded: Any = iter(self._encoded)
        device_ids = iter(self._device_ids)
        for written, planned in zip(self._benchmarks, self._plan.benchmarks, strict=True):
            written.states = [next(encoded) for _ in planned.states]
            written.devices = list({next(device_ids): None for _ in planned.states})
        devices = [self._devices[number] for number in sorted(set(self._device_ids))]
        return Result(meta=self._meta, devices=devices, benchmarks=self._benchmarks)

    def _device_of(self, number: int) -> Device:
        """The planned one, unless a cluster's worker named its own."""
        visits = self._tallies[number].visits
        if visits and visits[0].hardware:
            own = msgspec.convert(visits[0].hardware, Device)
            alike = (n for n, known in self._devices.items() if replace(own, id=n) == known)
            self._device_ids[number] = place = next(alike, max(self._devices) + 1)
            self._devices[place] = replace(own, id=place)
        return self._devices[self._device_ids[number]]

    def _encode(self, number: int) -> bytes:
        (benchmark, planned), tally = self._states[number], self._tallies[number]
        device = self._device_of(number)
        state = result_state(benchmark, planned, device, tally, self._info)
        if self._with_samples and state.summaries and not state.is_skipped:
            tag = tags.SAMPLE_TIMES[
                tags.CPU_ONLY if planned.target.device == "cpu" else tags.COLD_GPU
            ]
            times = self._sidecar(TIMES_FOLDER, number, "f", tally.samples)
            stamps = self._sidecar(STAMPS_FOLDER, number, "q", tally.stamps)
            state.summaries.append(make_record(tag, times, HINTS[tag]))
            state.summaries.append(make_record(tags.SAMPLE_STAMPS, stamps))
        return msgspec.json.encode(state)

    def _sidecar(
        self, kind: str, number: int, typecode: str, values: Sequence[float]
    ) -> dict[str, str | int]:
        # Named by run, so that no run overwrites the samples of a result that was renamed.
        name = f"{self._info.run}-{number}.bin"
        filename = write_sidecar(self.output, kind, name, little_endian(typecode, values))
        return {"filename": filename, "size": len(values)}


def remove_samples(output: str, run: str) -> None:
    for kind in (TIMES_FOLDER, STAMPS_FOLDER) if run.isalnum() else ():
        for path in glob.glob(os.path.join(glob.escape(folder_of(output, kind)), f"{run}-*.bin")):
            remove_if_present(path)


def _run_at(path: str) -> str | None:
    with contextlib.suppress(BenchjsonError):
        info = read_result(path, LazySummary).info
        return info.run if info else None
    return None
