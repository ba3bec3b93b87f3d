"""Samples as a few figures, by default as nvbench defines them, and the digits they support."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# Slow periods only add time, so a low percentile repeats where the median does not.
FLOOR_PERCENTILE = 2
LEAST_SAMPLES_FOR_NOISE = 5

# IQR / median from which samples deserve a warning, and a stronger one.
NOISY_IQR = 0.10
VERY_NOISY_IQR = 0.25

MOST_FIGURES = 4
_Z_90_PERCENT = 1.645
_MIDDLE_STDEV_PER_IQR = 0.28  # of the middle half of a normal distribution
IQR_PER_STDEV = 1.349
_LEAST_TIMER_ERROR = 25e-9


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
    mean = sum(ordered) / len(ordered)
    if len(ordered) == 1 or not math.isfinite(mean):
        return {"mean": mean, "median": mean, "min": mean, "max": mean}
    found = {"mean": mean, "stdev": _stdev(ordered, mean), "min": ordered[0], "max": ordered[-1]}
    return found | dict(zip(("q1", "median", "q3"), quartiles(ordered), strict=True))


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


def time_power(values: Sequence[float], times: Sequence[float]) -> int:
    """-1 if `values` vary inversely with `times`, as a rate does; 1 if with them; else 0."""
    if not 2 <= len(values) == len(times) or not all(0 < x < math.inf for x in (*values, *times)):
        return 0
    logs = list(map(math.log, times))
    # About one unrelated series in a thousand comes this close.
    tolerance = (max(logs) - min(logs)) * 1e-3 ** (1 / min(len(values) - 1, 3))
    for power in (-1, 1):
        rest = [math.log(value) - power * log for value, log in zip(values, logs, strict=True)]
        if max(rest) - min(rest) < tolerance:
            return power
    return 0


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
        spread = None if noise is None else noise * IQR_PER_STDEV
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
