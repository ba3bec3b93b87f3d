"""Critical values of Student's t, without the second that importing SciPy takes."""

import math
from functools import lru_cache

# Past 30 degrees of freedom the value barely moves; rounding down keeps the cache small.
_COARSE_STEPS = (240, 120, 60, 30)


def critical_t(error_rate: float, freedom: float) -> float:
    """The t that |T| exceeds with probability `error_rate`. `freedom` is rounded down."""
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
