"""What every rule returns, and the error rate that they share.

All rules work in natural logs of cmp / ref. docs/verdicts.md explains each.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

# The chance that any row of an unchanged suite gets an interval that excludes zero.
SUITE_ERROR_RATE = 0.05
# Allowances for drift suit a suite of this many rows, and grow as a critical value does.
CALIBRATION_ROWS = 12
LARGEST_LOG = 700.0  # exp() overflows just above
# Past 30 degrees of freedom the value barely moves; rounding down keeps the cache small.
_COARSE_STEPS = (240, 120, 60, 30)


class Interval(Struct, gc=False):
    change: float
    low: float
    high: float
    reason: str  # what did most to widen it

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def stretch(self, low: float, high: float, reason: str) -> None:
        """Widen to hold `low` and `high`, and blame `reason` if that was needed."""
        if low < self.low or high > self.high:
            self.low, self.high, self.reason = min(low, self.low), max(high, self.high), reason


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
