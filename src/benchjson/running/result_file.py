"""A plan's measurements as a result, in memory or as a file that is cheap to write often."""

import contextlib
import glob
import gzip
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from benchjson.errors import BenchjsonError
from benchjson.results import tags
from benchjson.results.identity import Devices, join_devices
from benchjson.results.model import (
    Benchmark,
    Device,
    InlineSamples,
    LazySummary,
    Meta,
    Result,
    State,
    Summary,
)
from benchjson.results.privacy import clean_summaries, clean_text
from benchjson.results.reader import read_result
from benchjson.results.sidecars import (
    HINTS,
    STAMPS_FOLDER,
    TIMES_FOLDER,
    folder_of,
    little_endian,
    write_sidecar,
)
from benchjson.results.summaries import as_written, declare_axes, make_record
from benchjson.results.writer import remove_if_present, write_result
from benchjson.running.measurements import Measurements, result_state
from benchjson.running.plan import Plan


class RunResult:
    def __init__(self, plan: Plan, meta: Meta) -> None:
        assert meta.benchjson
        self._clean_text = cache(clean_text)
        self.states = [Measurements() for _ in plan.states]
        self.info, self._plan, self._meta = meta.benchjson, plan, meta
        self.sides: dict[int, str] = {}  # by state, where it is not the run's
        self._planned = [(b, state) for b in plan.benchmarks for state in b.states]
        self._axes = [
            declare_axes([s.axes for s in b.states], b.pow2_axes) for b in plan.benchmarks
        ]
        self._devices: Devices = {device.id: device for device in plan.devices}
        self._device_ids: list[Any] = [state.device_id for state in plan.states]

    def state(self, number: int) -> State[Summary]:
        own = self.states[number]
        if own.runs and own.runs[0].hardware:  # a cluster's worker named its own
            named = msgspec.convert(own.runs[0].hardware, Device)
            self._device_ids[number] = join_devices(self._devices, {named.id: named})[named.id]
        info = replace(self.info, side=self.sides[number]) if number in self.sides else self.info
        state = result_state(
            *self._planned[number], self._devices[self._device_ids[number]], own, info
        )
        clean_summaries(state, self._clean_text)
        return state

    def state_with_samples(self, number: int) -> State[Summary]:
        """For a verdict on a percentile before there are any sidecars."""
        state, own = self.state(number), self.states[number]
        if not state.is_skipped and (tag := tags.SAMPLE_TIMES.get(own.measured[0].main)):
            samples = InlineSamples(tag, hide=True, samples=little_endian("f", own.samples))
            state.summaries = [*(state.summaries or ()), samples]
        return state

    def result(self, complete: bool, states: Iterable[Any] | None = None) -> Result[Summary]:
        """`states` are those of `state`, if the caller has them in some form already."""
        self.info.complete = complete
        ready = iter(list(map(self.state, range(len(self.states)))) if states is None else states)
        ids, benchmarks = iter(self._device_ids), []
        for planned, axes in zip(self._plan.benchmarks, self._axes, strict=True):
            own = list(islice(ready, len(planned.states)))
            devices = islice(ids, len(planned.states))
            benchmarks.append(
                Benchmark(planned.name, own, planned.index, [*dict.fromkeys(devices)], axes)
            )
        used = [self._devices[number] for number in sorted(set(self._device_ids))]
        return Result(meta=self._meta, devices=used, benchmarks=benchmarks)


class ResultFile:
    def __init__(self, output: str, run: RunResult, with_samples: bool) -> None:
        self.output, self._run, self._with_samples = output, run, with_samples
        self._encoded = [Raw()] * len(run.states)
        self._revisions = [-1] * len(run.states)
        self._holds_output = False

    def write_unfinished(self, path: str) -> None:
        write_result(path, self._result(complete=False), durable=False)
        self._holds_output = self._holds_output or path == self.output

    def write(self, complete: bool = True) -> None:
        """Replace the output, and then drop the samples of the run that was there."""
        result = self._result(complete)
        replaced = None if self._holds_output else _run_at(self.output)
        write_result(self.output, result)
        if replaced and replaced != self._run.info.run:
            remove_samples(self.output, replaced)

    def _result(self, complete: bool) -> Result[Summary]:
        for number, own in enumerate(self._run.states):
            if self._revisions[number] != own.revision:
                self._encoded[number], self._revisions[number] = self._encode(number), own.revision
        return self._run.result(complete, self._encoded)

    def _encode(self, number: int) -> Raw:
        state, own = self._run.state(number), self._run.states[number]
        state.summaries = list(as_written(state.summaries or ()))
        if self._with_samples and not state.is_skipped:
            if tag := tags.SAMPLE_TIMES.get(own.measured[0].main):
                times = self._sidecar(TIMES_FOLDER, number, "f", own.samples)
                state.summaries.append(make_record(tag, times, HINTS[tag]))
            stamps = self._sidecar(STAMPS_FOLDER, number, "q", own.stamps)
            state.summaries.append(make_record(tags.SAMPLE_STAMPS, stamps))
        return Raw(msgspec.json.encode(state))

    def _sidecar(
        self, kind: str, number: int, typecode: str, values: Sequence[float]
    ) -> dict[str, str | int]:
        # Named by run, so that no run overwrites the samples of a result that was renamed.
        name = f"{self._run.info.run}-{number}.bin"
        filename = write_sidecar(self.output, kind, name, little_endian(typecode, values))
        return {"filename": filename, "size": len(values)}


def remove_samples(output: str, run: str) -> None:
    """Unless a copy of that run's result, near enough to find them, still needs them."""
    folders = [folder_of(output, kind) for kind in (TIMES_FOLDER, STAMPS_FOLDER)]
    paths = [
        p
        for f in folders
        if run.isalnum()
        for p in glob.glob(os.path.join(glob.escape(f), f"{run}-*.bin"))
    ]
    if paths and not _is_named_nearby(output, run, since=min(map(os.path.getmtime, paths))):
        for path in paths:
            remove_if_present(path)


def _is_named_nearby(output: str, run: str, since: float) -> bool:
    directory = glob.escape(os.path.dirname(os.path.abspath(output)))
    for path in (p for depth in ("*", "*/*") for p in glob.iglob(f"{directory}/{depth}.json*")):
        if path.endswith((".journal", ".partial")):
            continue
        with contextlib.suppress(OSError, EOFError):
            if os.path.isfile(path) and os.path.getctime(path) >= since:
                with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
                    if any(run.encode() in chunk for chunk in _overlapping_chunks(file)):
                        return True
    return False


def _overlapping_chunks(file: Any) -> Iterator[bytes]:
    chunk = b""
    while more := file.read(1 << 20):
        yield (chunk := chunk[-64:] + more)


def _run_at(path: str) -> str | None:
    with contextlib.suppress(BenchjsonError):
        info = read_result(path, LazySummary).info
        return info.run if info else None
    return None
