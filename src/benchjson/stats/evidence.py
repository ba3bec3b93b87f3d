"""What one side of a comparison knows about one metric of one state."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

# What disturbs a figure between runs; it decides which rule gives the interval.
Behaviour = Literal["gpu", "cpu", "exact"]


class Replicate(Struct, gc=False, omit_defaults=True):
    """One process's statistics of one timing. Times are seconds per call."""

    samples: int
    mean: float
    median: float
    floor: float | None = None  # the 2nd percentile
    noise: float | None = None  # stdev / mean
    run: str | None = None  # replicates of one run share its slow periods
    pair: int | None = None  # the same number on both sides means measured interleaved
    side: str | None = None  # ref or cmp, in a pair
    paired: float | None = None  # cmp's over ref's is the pair's median ratio, turn by turn
    core_probe: float | None = None  # CPU: the time of fixed arithmetic in the same process
    memory_probe: float | None = None  # CPU: the time of a fixed copy
    working_set: int | None = None  # CPU, on Linux: the bytes touched while sampling


class Estimate(Struct, gc=False):
    """One state's figures for one metric."""

    source: str  # the tag, or the series, that they come from
    unit: str | None
    statistics: dict[str, float]  # by name, the source's own first; empty if nothing was accepted
    behaviour: Behaviour
    noise: float | None = None  # stdev / mean; NaN if unusable, None if never recorded (batch)
    samples: int | None = None
    replicated: bool = False  # several processes measured it
    interleaved: bool = False  # they took turns with those of another side
    best: float | None = None  # CPU: the metric at the fastest sample
    clock_factor: float | None = None  # GPU: multiplies the metric into clock-free units
    time: float | None = None  # GPU: the mean time behind the metric
    levels: tuple[float, ...] = ()  # GPU: sample times known exactly (minimum, quartiles, ...)
    replicates: tuple[Replicate, ...] = ()
    work: float | None = None  # for a rate: the rate times the time
    checks: int = 1  # how often paired evidence was judged while it grew
    averaged: bool = False  # CPU: its one sample is the mean of many calls


class Context(Struct, gc=False):
    """What the rest of the comparison tells about one row."""

    rows: int = 1  # how many rows share the error rate
    typical_noise: float = 0.0  # the larger of the two files' median noise
    same_machine: bool = False
    # Both sides' sample times. A function, because few rows need them and reading is slow.
    sample_times: Callable[[], Sequence[float]] = tuple
