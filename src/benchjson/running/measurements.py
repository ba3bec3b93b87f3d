"""All the process runs of one state."""

import math
from array import array
from typing import Any, Protocol, cast

from benchjson.results import tags
from benchjson.results.pooling import Part, number_in
from benchjson.running.messages import Failed, Measured, ProcessRun, Progress, Skipped
from benchjson.stats.evidence import Replicate
from benchjson.stats.summary import summarize
from benchjson.timers.base import Samples


class Measurements:
    def __init__(self) -> None:
        self.revision = 0  # counts the changes
        self._clear()

    def _clear(self) -> None:
        self.runs: list[ProcessRun] = []
        self.measured: list[Measured] = []  # their samples have moved into `parts`
        self.parts: list[Part] = []
        self.stamps = array("q")

    def add(self, run: ProcessRun) -> None:
        self.revision += 1
        if run.hardware:
            self._clear()
        self.runs.append(run)
        if isinstance(run, Measured):
            self.measured.append(run)
            self.parts.append(_part(run))
            self.stamps.extend(run.stamps)
            run.series, run.stamps = {tag: Samples(s.name) for tag, s in run.series.items()}, []

    @property
    def done(self) -> bool:
        return bool(self.runs) and self.runs[-1].final

    @property
    def failure(self) -> str | None:
        if not self.done or isinstance(last := self.runs[-1], Skipped):
            return None
        if isinstance(last, Failed):
            return last.reason
        throttled = "every trial was throttled; cool the GPU, or lower --throttle-threshold"
        return None if self.has_samples else throttled

    @property
    def has_samples(self) -> bool:
        return any(part.replicates for part in self.parts)

    @property
    def samples(self) -> list[float]:
        """Of the main series."""
        own = zip(self.measured, self.parts, strict=True)
        return [sample for run, part in own for sample in part.samples.get(run.main, ())]

    def progress(self) -> Progress:
        walltime = sum(run.walltime for run in self.measured)
        least_setup = min((run.setup for run in self.runs), default=None)
        return Progress(len(self.runs), self.samples, walltime, least_setup)


class Record(Protocol):
    """Where a run's measurements go, by the number of their state."""

    states: list[Measurements]

    def add(self, number: int, run: ProcessRun) -> None: ...

    def while_waiting(self) -> None: ...


def _part(run: Measured) -> Part:
    part = Part({tag: reading.value for tag, reading in run.readings.items()}, {})
    figures, further = part.figures, cast(dict[str, Any], run.replicate)
    figures[f"{tags.phase(run.main)}/walltime"] = run.walltime
    for series, samples in run.series.items():
        if not samples.values:
            continue
        own, part.samples[series] = summarize(samples.values), array("d", samples.values)
        found = {"mean": own.mean, "median": own.median, "min": own.min, "max": own.max}
        found |= {"stdev/absolute": own.stdev, "stdev/relative": own.stdev / (own.mean or math.inf)}
        figures |= {f"{series}/{statistic}": value for statistic, value in found.items()}
        if series == tags.CPU_ONLY:
            figures[tags.CPU_FLOOR] = own.floor
        if series == run.main:
            figures[tags.sample_size(series)] = own.size
            noise = own.noise if own.noise < math.inf else None
            part.replicates[series] = [
                Replicate(own.size, own.mean, own.median, own.floor, noise, **further)
            ]
    if each := number_in(figures, f"{tags.BATCH}/mean"):  # a series of which only this is known
        calls = int(figures[tags.sample_size(tags.BATCH)])
        part.replicates[tags.BATCH] = [Replicate(calls, each, each, pair=further.get("pair"))]
    return part
