"""What one side knows about a state, and the interval that every rule makes of two sides.

All rules work in natural logs of cmp / ref. docs/verdicts.md explains each.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

# What disturbs a figure between runs; it decides which rule gives the interval.
Behaviour = Literal["gpu", "cpu", "exact"]

# The chance that any row of an unchanged suite gets an interval that excludes zero.
SUITE_ERROR_RATE = 0.05
# Allowances for drift suit a suite of this many rows, and grow as a critical value does.
CALIBRATION_ROWS = 12
LARGEST_LOG = 700.0  # exp() overflows just above
# Past 30 degrees of freedom the value barely moves; rounding down keeps the cache small.
_COARSE_STEPS = (240, 120, 60, 30)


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
    averaged: bool = False  # its one sample stands for many calls
    times: tuple[float, ...] = ()  # for a figure without a unit: its state's mean times
    luck: float = 0.0  # what all its samples may share, since one process took them
    flush: str | None = None  # cold GPU times: how L2 was flushed
    quartile_noise: float | None = None  # from the IQR, only where a few outliers set the stdev
    ordered: Sequence[float] = ()  # for a percentile: every sample, the fastest first


class Context(Struct, gc=False):
    """What the rest of the comparison tells about one row."""

    rows: int = 1  # how many rows share the error rate
    typical_noise: float = 0.0  # the larger of the two files' median noise
    same_machine: bool = False
    # Both sides' sample times. A function, because few rows need them and reading is slow.
    sample_times: Callable[[], Sequence[float]] = tuple


class Interval(Struct, gc=False):
    change: float
    low: float
    high: float
    reason: str  # what did most to widen it
    margin: float = 0.0  # how far it reaches beyond the changes that were measured
    drift: float = 0.0  # what all the rows of a run may share of that, in a suite of a dozen
    pairs: list[float] | None = None  # each interleaved pair's change

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def holds(self, change: float) -> bool:
        return self.low <= change <= self.high

    def stretch(self, low: float, high: float, reason: str) -> None:
        """Widen to hold `low` and `high`, and blame `reason` if that was needed."""
        if low < self.low or high > self.high:
            self.low, self.high, self.reason = min(low, self.low), max(high, self.high), reason


def around_with_care(change: float, own: float, shared: float, reason: str) -> Interval:
    """`own` is a half-width for this row alone, and `shared` the wider one for a row among many.

    Only an alarm can be bought by trying many rows, so only the way past zero takes the wider.
    """
    near = max(abs(change) - shared, min(abs(change) - own, 0.0))
    low, high = (near, change + own) if change > 0 else (change - own, -near)
    return Interval(change, low, high, reason, shared)


def around(change: float, margin: float, reason: str, drift: float = 0.0) -> Interval:
    return Interval(change, change - margin, change + margin, reason, margin, drift)


@lru_cache(maxsize=16)
def suite_growth(rows: int) -> float:
    """How much wider a drift allowance must be for `rows` rows to pass as often as a dozen."""
    wide = critical_t(SUITE_ERROR_RATE / max(rows, CALIBRATION_ROWS), math.inf)
    return wide / critical_t(SUITE_ERROR_RATE / CALIBRATION_ROWS, math.inf)


def log_ratio(ref: float | None, cmp: float | None, fallback: float = 0.0) -> float:
    return math.log(cmp) - math.log(ref) if ref and cmp and min(ref, cmp) > 0 else fallback


def mean_and_variance(values: Sequence[float]) -> tuple[float, float]:
    mean = sum(values) / len(values)
    return mean, sum((value - mean) ** 2 for value in values) / (len(values) - 1)


def t_half_width(values: Sequence[float], error_rate: float) -> float:
    """Of the t-interval around the mean of two values or more."""
    variance = mean_and_variance(values)[1]
    return critical_t(error_rate, len(values) - 1) * math.sqrt(variance / len(values))


def critical_t(error_rate: float, freedom: float) -> float:
    """The t that |T| exceeds with probability `error_rate`. `freedom` is rounded down.

    SciPy has this, but takes a second to import.
    """
    for step in _COARSE_STEPS:
        if freedom >= step:
            return _solve(error_rate, step)
    return _solve(error_rate, max(1, int(freedom)))


@lru_cache(maxsize=1024)
def _solve(error_rate: float, freedom: int) -> float:
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        if 1 - _coverage(angle, freedom) > error_rate:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(high)


def _coverage(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) * tan(angle)): Abramowitz and Stegun 26.7.3 and 26.7.4."""
    cosine = math.cos(angle)
    odd = freedom % 2
    term, total = (cosine if odd else 1.0), 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total
