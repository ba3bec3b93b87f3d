"""What a state's visits add up to."""

from array import array
from itertools import accumulate, chain, compress

from benchjson.measure.messages import Progress, Visit
from benchjson.stats.replicated import at_usual_speed
from benchjson.stats.summary import FLOOR_PERCENTILE, SampleSummary, percentile, summarize


class Tally:
    def __init__(self) -> None:
        self.revision = 0  # counts the changes
        self._clear()

    def _clear(self) -> None:
        self.visits: list[Visit] = []  # without their samples, which are pooled below
        self.replicates: list[tuple[Visit, SampleSummary]] = []
        self.samples = array("d")
        self.host_samples = array("d")
        self.stamps = array("q")

    def add(self, visit: Visit) -> None:
        self.revision += 1
        if visit.hardware:
            self._clear()
        if visit.samples:
            self.replicates.append((visit, summarize(visit.samples)))
        self.samples.extend(visit.samples)
        self.host_samples.extend(visit.host_samples)
        self.stamps.extend(visit.stamps)
        visit.samples, visit.host_samples, visit.stamps = [], [], []
        self.visits.append(visit)

    @property
    def done(self) -> bool:
        return bool(self.visits) and self.visits[-1].final

    @property
    def failure(self) -> str | None:
        if not self.done or self.visits[-1].skip_reason:
            return None
        if self.visits[-1].failure or self.samples:
            return self.visits[-1].failure
        return "every trial was throttled; cool the GPU, or lower --throttle-threshold"

    def total(self, field: str) -> float:
        return float(sum(getattr(visit, field) for visit in self.visits))

    def floor(self) -> float:
        ends = accumulate(own.size for _, own in self.replicates)
        counted = at_usual_speed([visit.core_probe for visit, _ in self.replicates])
        parts = (
            self.samples[end - own.size : end]
            for (_, own), end in zip(self.replicates, ends, strict=True)
        )
        return percentile(sorted(chain(*compress(parts, counted))), FLOOR_PERCENTILE)

    def progress(self) -> Progress:
        least_setup = min((visit.setup for visit in self.visits), default=None)
        return Progress(
            len(self.visits), self.samples.tolist(), self.total("walltime"), least_setup
        )
