"""What every rule returns, and the error rate that they share.

All rules work in natural logs of cmp / ref. docs/verdicts.md explains each.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from benchjson.stats.student import critical_t

# The chance that any row of an unchanged suite gets an interval that excludes zero.
SUITE_ERROR_RATE = 0.05
# Allowances for drift suit a suite of this many rows, and grow as a critical value does.
CALIBRATION_ROWS = 12
LARGEST_LOG = 700.0  # exp() overflows just above


class Interval(Struct, gc=False):
    change: float
    low: float
    high: float
    doubt: str  # what did most to widen it

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def stretch(self, low: float, high: float, doubt: str) -> None:
        """Widen to hold `low` and `high`, and blame `doubt` if that was needed."""
        if low < self.low or high > self.high:
            self.low, self.high, self.doubt = min(low, self.low), max(high, self.high), doubt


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
