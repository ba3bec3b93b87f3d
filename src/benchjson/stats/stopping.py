"""When a state has been measured enough: nvbench's criteria, fed one sample at a time."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from benchjson.errors import UsageError
from benchjson.options import LimitOptions, check_choice, check_names

# Each with its own parameters.
CRITERIA = {
    "stdrel": ("min_time", "max_noise"),
    "entropy": ("max_angle", "min_r2"),
    "sample-count": ("target_samples",),
}
FLUSHES = ("clean", "write", "none")
GPU_MAX_NOISE = 0.005

_CPU_MIN_TIME, _GPU_MIN_TIME = 0.3, 0.05  # a GPU has no slow periods to outlast
_BATCH_TIME = 0.08  # a power-hungry kernel has lost the boost clock by then
_LEAST_FOR_ENTROPY = 10  # two samples that tie would look settled


@dataclass(frozen=True)
class Limits:
    """For all of a state's processes together. Times are seconds; ratios are fractions."""

    min_samples: int = 10
    min_time: float | None = None  # None: as suits the device
    max_noise: float | None = None  # None: 0.5% on a GPU; no limit on a CPU
    timeout: float = 15.0
    skip_time: float | None = None
    stopping_criterion: str = "stdrel"
    target_samples: int = 100
    max_angle: float = 0.048  # degrees
    min_r2: float = 0.36
    throttle_threshold: float = 0.75
    throttle_recovery_delay: float = 0.05
    cold_warmup_runs: int = 1
    cold_max_warmup_walltime: float | None = None
    batch_target_time: float | None = None  # None: `min_time`, if that is given
    flush: str = "clean"
    trace: bool = True
    hang_limit: float | None = None  # None: 20 timeouts, and at least 30 s
    batch: bool = True
    profile: bool = False
    trace_memory: bool = False  # to the end of the call, however slow that makes it

    def __post_init__(self) -> None:
        if self.stopping_criterion not in list(CRITERIA):
            raise UsageError(f"stopping_criterion must be one of {', '.join(CRITERIA)}")
        check_choice("flush", self.flush, FLUSHES)
        for name in ("min_samples", "target_samples", "cold_warmup_runs"):
            if not isinstance(getattr(self, name), int) or getattr(self, name) < 1:
                raise UsageError(f"{name} must be a whole number of at least 1")
        for name in (field.name for field in fields(self) if field.type is not str):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and 0 <= value < math.inf):
                raise UsageError(f"{name} must be a number of at least 0")

    def sampling_time(self, on_gpu: bool) -> float:
        default = _GPU_MIN_TIME if on_gpu else _CPU_MIN_TIME
        return default if self.min_time is None else self.min_time

    @property
    def batch_time(self) -> float:
        """Above zero, since a batch is wanted even where no time is given for it."""
        given = (self.batch_target_time, self.min_time, _BATCH_TIME)
        return max(min(next(t for t in given if t is not None), self.timeout), 1e-9)

    @property
    def seconds_until_hung(self) -> float:
        return max(20 * self.timeout, 30) if self.hang_limit is None else self.hang_limit


def make_limits(
    declared: Mapping[str, Any], overrides: Mapping[str, Any] | None = None, benchmark: str = ""
) -> Limits:
    """A criterion among `overrides` replaces the declared one, and that one's parameters."""
    options = {**declared, **(overrides or {})}
    check_names(options, LimitOptions)
    limits = Limits(**options)
    given, active = declared if overrides is None else overrides, limits.stopping_criterion
    for criterion, names in CRITERIA.items():
        for name in names if criterion != active else ():
            if given.get(name) is not None:
                raise UsageError(
                    f"{benchmark}{benchmark and ': '}{name} (--{name.replace('_', '-')}) is for "
                    f"the stopping criterion {criterion}, not {active}; leave it out, or set "
                    f"stopping_criterion (--stopping-criterion) to {criterion}"
                )
            options.pop(name, None)
    return Limits(**options)


class StdRel:
    """Stop when the noise is low, or when it or the mean has stopped moving.

    It sees one of `shares` equal parts of the samples, and answers for them all.
    """

    def __init__(self, max_noise: float, shares: int = 1) -> None:
        self._max_noise, self._shares = max_noise, shares
        self._count, self._mean, self._squares = 0, 0.0, 0.0
        self._noises: deque[float] = deque(maxlen=max(512 // shares, 16))

    def add(self, sample: float) -> None:
        self._count += 1
        step = sample - self._mean
        self._mean += step / self._count
        self._squares += step * (sample - self._mean)
        if self._count >= 5:
            stdev = math.sqrt(self._squares / (self._count - 1))
            self._noises.append(stdev / self._mean if self._mean else 0.0)

    def stop_reason(self) -> str | None:
        if self._max_noise == math.inf:
            return "min-time"
        if not self._noises:
            return None
        if self._noises[-1] < self._max_noise:
            return "max-noise"
        count = self._count * self._shares
        if count >= 100 and self._noises[-1] / math.sqrt(count) < self._max_noise / 2:
            return "stable mean"
        if len(self._noises) > max(64 // self._shares, 8) and count % 16 < self._shares:
            mean = sum(self._noises) / len(self._noises)
            variance = sum((noise - mean) ** 2 for noise in self._noises) / len(self._noises)
            if math.sqrt(variance) < 0.05 * mean:
                return "stable noise"
        return None


class Entropy:
    """Stop when new samples have stopped adding information. `shares` is as for StdRel."""

    def __init__(self, max_angle: float, min_r2: float, shares: int = 1) -> None:
        self._max_angle, self._min_r2, self._shares = max_angle, min_r2, shares
        self._counts: Counter[float] = Counter()
        self._count = 0
        self._sum_c_log_c = 0.0
        self._entropies: deque[float] = deque(maxlen=max(299 // shares, _LEAST_FOR_ENTROPY))

    def add(self, sample: float) -> None:
        seen = self._counts[sample]
        self._counts[sample] += 1
        self._count += 1
        self._sum_c_log_c += (seen + 1) * math.log2(seen + 1) - seen * math.log2(seen or 1)
        self._entropies.append(math.log2(self._count) - self._sum_c_log_c / self._count)

    def stop_reason(self) -> str | None:
        if self._count < 2 or self._count % 2:
            return None
        slope, r2 = _fit_line(self._entropies)
        angle = math.degrees(math.atan(slope / self._shares))
        return "entropy" if angle <= self._max_angle and r2 >= self._min_r2 else None


class SampleCount:
    def __init__(self, target: int) -> None:
        self._left = target

    def add(self, sample: float) -> None:
        self._left -= 1

    def stop_reason(self) -> str | None:
        return "sample-count" if self._left <= 0 else None


class ProcessStop:
    """Ends one process run: it takes its share of whatever the earlier ones left of the limits.

    What entropy or a noise target needs is not known beforehand. So the first process finds the
    size of a share, and the others take as many samples: each then weighs the same in the result.
    """

    def __init__(
        self,
        limits: Limits,
        on_gpu: bool,
        earlier: list[float],
        walltime: float,
        done: int,
        left: int,
    ) -> None:
        """`done` processes came before, taking `walltime`; `left` remain, this one included."""
        self._samples_due = max(1, math.ceil((limits.min_samples - len(earlier)) / left))
        self._timeout = max(limits.timeout - walltime, 0) / left
        self._time_due = 0.0
        self._at_share: str | None = None  # the reason to give, if the share alone ends it
        self._criterion: StdRel | Entropy | SampleCount
        shares = 1 if earlier else left
        if limits.stopping_criterion == "sample-count":
            share = math.ceil((limits.target_samples - len(earlier)) / left)
            self._criterion = SampleCount(len(earlier) + share)
        elif limits.stopping_criterion == "entropy":
            self._criterion = Entropy(limits.max_angle, limits.min_r2, shares)
            if earlier:
                self._at_share = "entropy"
            else:
                least = min(limits.min_samples, _LEAST_FOR_ENTROPY)
                self._samples_due = max(self._samples_due, least)
        else:
            # On a CPU the next process differs by more than further samples could tell.
            default = GPU_MAX_NOISE if on_gpu else math.inf
            max_noise = default if limits.max_noise is None else limits.max_noise
            self._criterion = StdRel(max_noise, shares)
            if earlier and max_noise < math.inf:
                first = StdRel(max_noise, done + left)
                for sample in earlier[: len(earlier) // done]:
                    first.add(sample)
                # A target that the first met must not be claimed for processes that disagree.
                met = first.stop_reason() in ("max-noise", "stable mean")
                self._at_share = "even shares" if met else "stable noise"
            min_time = limits.sampling_time(on_gpu)
            self._time_due = max(min_time / (done + left), (min_time - walltime) / left)
        if self._at_share:
            self._samples_due = max(self._samples_due, len(earlier) // done)
        for sample in earlier:
            self._criterion.add(sample)

    def add(self, sample: float) -> None:
        self._samples_due -= 1
        self._criterion.add(sample)

    def stop_reason(self, elapsed: float) -> str | None:
        due = self._samples_due > 0 or elapsed < self._time_due
        reason = None if due else self._criterion.stop_reason() or self._at_share
        return reason or ("timeout" if elapsed > self._timeout else None)


def _fit_line(values: Iterable[float]) -> tuple[float, float]:
    """The slope and R squared of a least-squares line through evenly spaced values."""
    ys = list(values)
    mean, middle = sum(ys) / len(ys), (len(ys) - 1) / 2
    xx = len(ys) * (len(ys) ** 2 - 1) / 12
    xy = sum((x - middle) * y for x, y in enumerate(ys))
    yy = sum((y - mean) ** 2 for y in ys)
    return (0.0, 1.0) if yy < 1e-20 else (xy / xx, xy * xy / (xx * yy))
