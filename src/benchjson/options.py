"""The keyword arguments that several public functions share. Ratios are fractions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from benchjson.errors import UnknownOptionError, UsageError
from benchjson.paths import PathLike

# A name, index or glob, alone or with axis filters that apply to it only.
BenchmarkFilter = str | tuple[str, Sequence[str]]


class Filters(TypedDict, total=False):
    benchmarks: Iterable[BenchmarkFilter]
    axes: Iterable[str]


class StepOptions(Filters, total=False):
    metric: str | Sequence[str] | None
    higher_is_better: bool | None
    min_change: float | None
    config: PathLike | None


class VerdictOptions(StepOptions, total=False):
    same_within: float | None
    fail_on: str | Iterable[str] | None
    only: str | Iterable[str] | None
    changed: bool
    threshold_diff: float
    ignore_devices: bool
    reference_devices: Sequence[int] | None
    compare_devices: Sequence[int] | None


class LimitOptions(TypedDict, total=False):
    """The fields of `stats.stopping.Limits`."""

    min_samples: int
    min_time: float | None
    max_noise: float | None
    timeout: float
    skip_time: float | None
    stopping_criterion: str
    target_samples: int
    max_angle: float
    min_r2: float
    throttle_threshold: float
    throttle_recovery_delay: float
    cold_warmup_runs: int
    cold_max_warmup_walltime: float | None
    batch_target_time: float | None
    flush: str
    trace: bool
    hang_limit: float | None
    batch: bool
    profile: bool
    trace_memory: bool


class BenchmarkOptions(LimitOptions, total=False):
    """What each benchmark of a run may have for itself."""

    devices: str | Iterable[str | int] | None
    threads: int | Sequence[int] | None


class StateOptions(BenchmarkOptions, Filters, total=False):
    tags: Sequence[str]
    keyword: str | None
    marker: str | None
    letters: str | None
    without: Iterable[str]
    per_benchmark: Mapping[str, BenchmarkOptions] | None


class AbOptions(StateOptions, VerdictOptions, total=False):
    pass


class BisectOptions(StateOptions, StepOptions, total=False):
    same_within: float | None


def check_names(options: Mapping[str, object], kind: type) -> None:
    """What a type checker would say, since a misspelt threshold must not pass unnoticed."""
    for name in options.keys() - kind.__annotations__.keys():
        raise UnknownOptionError(
            f"there is no option {name!r}; choose from {', '.join(kind.__annotations__)}"
        )


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{name} is {value!r}; choose from {', '.join(choices)}")


def check_count(name: str, count: int | None) -> None:
    if count is not None and count < 1:
        raise UsageError(f"{name} is {count}; give a count of at least 1")


def parse_percent(text: str) -> float:
    """`5` or `5%` as the fraction 0.05."""
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise ValueError(f"{text!r} is not a percentage; write one like 5 or 5%")
    return percent / 100
