"""Keeps a run's result file readable and current while the run goes on."""

import contextlib
import glob
import os
import sys
import time
from array import array
from typing import Any

import msgspec

from benchjson.errors import BenchjsonError
from benchjson.measure.journal import Header, Journal
from benchjson.measure.layout import result_benchmark, result_state
from benchjson.measure.messages import Visit
from benchjson.measure.plan import Plan
from benchjson.measure.tally import Tally
from benchjson.results import tags
from benchjson.results.model import LazySummary, Result, Summary
from benchjson.results.reader import read_result
from benchjson.results.sidecars import STAMPS_FOLDER, TIMES_FOLDER, folder_of
from benchjson.results.writer import make_record, remove_if_present, write_result, write_whole

PARTIAL_SUFFIX = ".partial"

# Rewriting a large file after every visit would take quadratic time; this caps it at a tenth.
_REST_PER_SAVING_SECOND = 10


class Recorder:
    def __init__(self, output: str, plan: Plan, header: Header, with_samples: bool) -> None:
        assert header.meta.benchjson
        self.output = output
        self.working = output + PARTIAL_SUFFIX if header.replacing else output
        self.tallies = [Tally() for _ in plan.states]
        self._plan, self._header, self._with_samples = plan, header, with_samples
        self._info = header.meta.benchjson
        self._journal = Journal(output)
        self._states = [(b, state) for b in plan.benchmarks for state in b.states]
        self._benchmarks = [result_benchmark(benchmark) for benchmark in plan.benchmarks]
        self._encoded = [msgspec.Raw()] * len(self._states)
        self._changed = set(range(len(self._states)))
        self._save_at = 0.0

    def begin(self) -> None:
        if abandoned := self._journal.header():
            self._remove_samples(
                abandoned.meta.benchjson.run
                if abandoned.replacing and abandoned.meta.benchjson
                else None
            )
        self._journal.begin(self._header)
        self.save()

    def resume(self) -> None:
        for number, visit in self._journal.replay():
            # Whatever ended the run may have caused the failure too, so it gets another try.
            if not visit.failure:
                self.tallies[number].add(visit)
        self.save()

    def add(self, number: int, visit: Visit) -> None:
        self._journal.append(number, visit)
        self.tallies[number].add(visit)
        self._changed.add(number)
        self.save_if_due()

    def save_if_due(self) -> None:
        if self._changed and time.monotonic() >= self._save_at:
            self.save()

    def save(self) -> None:
        self._encode_changed()
        began = time.monotonic()
        write_result(self.working, self._result(complete=False), durable=False)
        self._save_at = time.monotonic() + _REST_PER_SAVING_SECOND * (time.monotonic() - began)

    def finish(self) -> None:
        self._encode_changed()
        replaced = self._run_at_output()
        write_result(self.output, self._result(complete=True))
        if replaced != self._info.run:
            self._remove_samples(replaced)
        remove_if_present(self.output + PARTIAL_SUFFIX)
        remove_if_present(self._journal.path)

    def _result(self, complete: bool) -> Result[Summary]:
        self._info.complete = complete
        encoded: Any = iter(self._encoded)
        for written, planned in zip(self._benchmarks, self._plan.benchmarks, strict=True):
            written.states = [next(encoded) for _ in planned.states]
        return Result(
            meta=self._header.meta, devices=self._plan.devices, benchmarks=self._benchmarks
        )

    def _encode_changed(self) -> None:
        devices = {device.id: device for device in self._plan.devices}
        for number in sorted(self._changed):
            (benchmark, planned), tally = self._states[number], self.tallies[number]
            state = result_state(
                benchmark, planned, devices[planned.device_id], tally, self._info.run
            )
            if self._with_samples and not state.is_skipped:
                timing = tags.CPU_ONLY if planned.target.device == "cpu" else tags.COLD_GPU
                times = self._sidecar(TIMES_FOLDER, number, array("f", tally.samples))
                stamps = self._sidecar(STAMPS_FOLDER, number, array("q", tally.stamps))
                assert state.summaries
                state.summaries.append(
                    make_record(tags.SAMPLE_TIMES[timing], times, "file/sample_times")
                )
                state.summaries.append(make_record(tags.SAMPLE_STAMPS, stamps))
            self._encoded[number] = msgspec.Raw(msgspec.json.encode(state))
            self._changed.remove(number)

    def _sidecar(self, kind: str, number: int, values: "array[Any]") -> dict[str, str | int]:
        if sys.byteorder == "big":
            values.byteswap()
        # Named by run, so that no run overwrites the samples of a result that was renamed.
        folder, name = folder_of(self.output, kind), f"{self._info.run}-{number}.bin"
        write_whole(os.path.join(folder, name), values.tobytes())
        return {"filename": f"{os.path.basename(folder)}/{name}", "size": len(values)}

    def _run_at_output(self) -> str | None:
        with contextlib.suppress(BenchjsonError):
            meta = read_result(self.output, LazySummary).meta if self._header.replacing else None
            return meta.benchjson.run if meta and meta.benchjson else None
        return None

    def _remove_samples(self, run: str | None) -> None:
        for kind in (TIMES_FOLDER, STAMPS_FOLDER) if run and run.isalnum() else ():
            for path in glob.glob(
                os.path.join(glob.escape(folder_of(self.output, kind)), f"{run}-*.bin")
            ):
                remove_if_present(path)
