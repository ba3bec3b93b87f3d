"""Samples as a few figures, defined as nvbench defines them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# Slow spells only add time, so a low percentile repeats where the median does not.
FLOOR_PERCENTILE = 2
LEAST_SAMPLES_FOR_NOISE = 5


class SampleSummary(NamedTuple):
    size: int
    mean: float
    stdev: float  # infinite with too few samples
    min: float
    floor: float
    q1: float
    median: float
    q3: float
    max: float

    @property
    def noise(self) -> float:
        return self.stdev / self.mean if self.mean else math.inf


def summarize(samples: Sequence[float]) -> SampleSummary:
    ordered = sorted(samples)
    size = len(ordered)
    mean = math.fsum(ordered) / size
    stdev = math.inf
    if size >= LEAST_SAMPLES_FOR_NOISE:
        stdev = math.dist(ordered, [mean] * size) / math.sqrt(size - 1)
    levels = (0, FLOOR_PERCENTILE, 25, 50, 75, 100)
    return SampleSummary(size, mean, stdev, *(percentile(ordered, level) for level in levels))


def median(values: Sequence[float]) -> float:
    """The usual one, between the middle two. `statistics` takes 12 ms to import."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def percentile(ordered: Sequence[float], level: int) -> float:
    """The nearest sample, with halves rounded up; never a value between two."""
    return ordered[(level * (len(ordered) - 1) + 50) // 100]
