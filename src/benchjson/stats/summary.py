"""Samples as a few figures, by default as nvbench defines them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# Slow periods only add time, so a low percentile repeats where the median does not.
FLOOR_PERCENTILE = 2
LEAST_SAMPLES_FOR_NOISE = 5


class SampleSummary(NamedTuple):
    size: int
    mean: float
    stdev: float
    min: float
    floor: float
    q1: float
    median: float
    q3: float
    max: float

    @property
    def noise(self) -> float:
        known = self.mean and self.size >= LEAST_SAMPLES_FOR_NOISE
        return self.stdev / self.mean if known else math.inf


def summarize(samples: Sequence[float]) -> SampleSummary:
    ordered = sorted(samples)
    size = len(ordered)
    mean = math.fsum(ordered) / size
    levels = (percentile(ordered, level) for level in (0, FLOOR_PERCENTILE, 25, 50, 75, 100))
    return SampleSummary(size, mean, _stdev(ordered, mean) if size > 1 else 0.0, *levels)


def describe(samples: Sequence[float]) -> dict[str, float]:
    """As other harnesses do it: quartiles interpolate, and two samples have a stdev."""
    ordered = sorted(samples)
    size = len(ordered)
    mean = sum(ordered) / size
    if size == 1 or not math.isfinite(mean):
        return {"mean": mean, "median": mean, "min": mean, "max": mean}
    q1, middle, q3 = quartiles(ordered)
    found = {"mean": mean, "stdev": _stdev(ordered, mean), "min": ordered[0], "max": ordered[-1]}
    return found | {"q1": q1, "median": middle, "q3": q3}


def quartiles(ordered: Sequence[float]) -> list[float]:
    """Interpolated between the two nearest samples."""
    found = []
    for quarter in (1, 2, 3):
        below, rest = divmod(quarter * (len(ordered) - 1), 4)
        step = (ordered[below + 1] - ordered[below]) * rest / 4 if rest else 0.0
        found.append(ordered[below] + step)
    return found


def median(values: Sequence[float]) -> float:
    """The usual one, between the middle two. `statistics` takes 12 ms to import."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def percentile(ordered: Sequence[float], level: int) -> float:
    """The nearest sample, with halves rounded up; never a value between two."""
    return ordered[(level * (len(ordered) - 1) + 50) // 100]


def _stdev(samples: Sequence[float], mean: float) -> float:
    return math.dist(samples, [mean] * len(samples)) / math.sqrt(len(samples) - 1)


def pooled_stdev(parts: Sequence[tuple[int, float, float | None]]) -> float | None:
    """Of all samples together, from each part's (size, mean, stdev). None if one is unknown."""
    if any(stdev is None and size > 1 for size, _, stdev in parts):
        return None
    total = sum(size for size, _, _ in parts)
    overall = sum(size * mean for size, mean, _ in parts) / total
    terms = [math.sqrt(size - 1) * (stdev or 0.0) for size, _, stdev in parts]
    terms += [math.sqrt(size) * (mean - overall) for size, mean, _ in parts]
    return math.hypot(*terms) / math.sqrt(total - 1)
