"""How many digits of a figure its samples support, and when they are too spread to trust."""

import math
from collections.abc import Sequence

# IQR / median from which samples deserve a warning, and a stronger one.
NOISY_IQR = 0.10
VERY_NOISY_IQR = 0.25

MOST_FIGURES = 4
_Z_90_PERCENT = 1.645
_MIDDLE_STDEV_PER_IQR = 0.28  # of the middle half of a normal distribution
_IQR_PER_STDEV = 1.349
_LEAST_TIMER_ERROR = 25e-9


def figures_of_times(ordered: Sequence[float], median: float) -> int:
    """As torch.utils.benchmark has it: from the standard error of the middle half."""
    middle = ordered[len(ordered) // 4 : math.ceil(3 * len(ordered) / 4)]
    if not middle:
        return 1
    # The population's stdev over the root of the count.
    error = math.dist(middle, [sum(middle) / len(middle)] * len(middle)) / len(middle)
    return _figures(median, max(_Z_90_PERCENT * error, _LEAST_TIMER_ERROR))


def figures_of_summary(samples: int | None, spread: float | None, noise: float | None) -> int:
    """The same from IQR / median, or else from stdev / mean, where the samples are gone."""
    if spread is None:
        spread = None if noise is None else noise * _IQR_PER_STDEV
    if not (samples and spread):
        return MOST_FIGURES
    error = _Z_90_PERCENT * _MIDDLE_STDEV_PER_IQR * spread / math.sqrt(samples / 2)
    return max(_figures(1.0, error), 2)  # one figure could be off by a third


def trim_sigfig(x: float, n: int) -> float:
    """`x` rounded to `n` significant figures."""
    if n != int(n):
        raise ValueError(f"n is {n!r}; give a whole number of figures")
    if not (x and math.isfinite(x)):
        return float(x)
    return float(round(x, int(n) - whole_digits(x)))


def whole_digits(x: float) -> int:
    """The power of ten at or above `x`: 2 for 34, and -1 for 0.034."""
    return math.ceil(math.log10(abs(x))) if x and math.isfinite(x) else 1


def _figures(value: float, error: float) -> int:
    return max((n for n in range(2, MOST_FIGURES + 1) if value >= error * 10**n), default=1)
