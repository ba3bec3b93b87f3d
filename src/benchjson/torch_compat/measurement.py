"""`TaskSpec` and `Measurement`."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from operator import attrgetter
from typing import Any

from benchjson.errors import UsageError
from benchjson.render import units
from benchjson.results.identity import grouped
from benchjson.stats.summary import NOISY_IQR, VERY_NOISY_IQR, figures_of_times, quartiles


@dataclass(frozen=True)
class TaskSpec:
    """What a Timer measures. Measurements with equal specs are replicates."""

    __module__ = "benchjson"  # so that pickles name the public path, which never moves

    stmt: str
    setup: str = "pass"
    global_setup: str = ""
    label: str | None = None
    sub_label: str | None = None
    description: str | None = None
    env: str | None = None
    num_threads: int = 1

    @property
    def title(self) -> str:
        if self.label is None and "\n" in self.stmt:
            return _section(f"stmt: ({self.sub_label})" if self.sub_label else "stmt:", self.stmt)
        name = self.stmt if self.label is None else self.label
        return f"{name}: {self.sub_label}" if self.sub_label else name

    def setup_str(self) -> str:
        return "" if self.setup in ("", "pass") else _section("setup:", self.setup)

    def summarize(self) -> str:
        parts = filter(None, (self.title, self.description, self.setup_str()))
        return "\n".join(f"{part}\n" if "\n" in str(part) else str(part) for part in parts)


_SPEC_FIELDS = tuple(spec_field.name for spec_field in fields(TaskSpec))


@dataclass(repr=False)
class Measurement:
    """Seconds for each block of `number_per_run` calls. The statistics are per call.

    The fields of `task_spec` read as its own. Without samples, the statistics are NaN.
    """

    __module__ = "benchjson"

    number_per_run: int
    raw_times: list[float]
    task_spec: TaskSpec
    metadata: dict[Any, Any] | None = field(default=None)  # yours; merging drops it

    def __getattr__(self, name: str) -> Any:
        if name not in _SPEC_FIELDS:
            raise AttributeError(f"'Measurement' object has no attribute {name!r}")
        return getattr(self.task_spec, name)

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @property
    def times(self) -> list[float]:
        calls = self.number_per_run or 1
        return [seconds / calls for seconds in self.raw_times]

    @property
    def median(self) -> float:
        return self._quartiles[1]

    @property
    def mean(self) -> float:
        return math.fsum(self._ordered) / len(self._ordered) if self._ordered else math.nan

    @property
    def iqr(self) -> float:
        return self._quartiles[2] - self._quartiles[0]

    @property
    def relative_iqr(self) -> float:
        q1, median, q3 = self._quartiles
        return (q3 - q1) / median if median else math.inf if q3 > q1 else 0.0

    @property
    def significant_figures(self) -> int:
        """From 1 to 4: how many digits of the median the samples support."""
        return figures_of_times(self._ordered, self.median)

    @property
    def has_warnings(self) -> bool:
        return self.relative_iqr >= NOISY_IQR

    def meets_confidence(self, threshold: float = NOISY_IQR) -> bool:
        """Whether IQR / median is below `threshold`."""
        return self.relative_iqr < threshold

    @property
    def title(self) -> str:
        return self.task_spec.title

    @property
    def as_row_name(self) -> str:
        return self.task_spec.sub_label or self.task_spec.stmt or "[Unknown]"

    @staticmethod
    def merge(measurements: Iterable[Any]) -> list["Measurement"]:
        """One measurement per spec, with all its times, as blocks of one call."""
        return [
            Measurement(1, [time for own in group for time in own.times], spec)
            for spec, group in replicates_by_spec(measurements).items()
        ]

    def __repr__(self) -> str:
        count = len(self.raw_times)
        unit, scale = select_unit(self.median)
        q1, median, q3 = (f"{seconds / scale:.2f}" for seconds in self._quartiles)
        lines = [f"Median: {median} {unit}" if count > 1 else f"{median} {unit}"] if count else []
        if count >= 4:
            lines.append(f"IQR:    {self.iqr / scale:.2f} {unit} ({q1} to {q3})")
        sizes = [
            units.counted(count, "measurement"),
            units.counted(self.number_per_run, "run") + " per measurement" * (count > 1),
            units.counted(self.task_spec.num_threads, "thread"),
        ]
        lines.append(", ".join(sizes))
        if self.has_warnings:
            advice = "other load on this machine may be showing"
            if self.relative_iqr >= VERY_NOISY_IQR:
                advice = "something else is disturbing this machine, or the calls differ"
            lines.append(f"WARNING: the IQR is {self.relative_iqr:.1%} of the median; {advice}")
        return "\n  ".join([f"<benchjson.Measurement>\n{self.task_spec.summarize()}", *lines])

    @cached_property
    def _ordered(self) -> list[float]:
        return sorted(self.times)

    @cached_property
    def _quartiles(self) -> list[float]:
        if not self.raw_times:
            return [math.nan] * 3
        # Dividing three numbers, not all, is what makes a large Compare quick.
        return [block / (self.number_per_run or 1) for block in quartiles(sorted(self.raw_times))]


def select_unit(t: float) -> tuple[str, float]:
    """The unit in which `t` seconds read as at least 1, and its length in seconds."""
    scale, unit = units.choose_scale(abs(t), "s")
    return unit, scale


def unit_to_english(u: str) -> str:
    return units.TIME_UNIT_NAMES[u]


def as_measurement(item: Any) -> Measurement:
    """Ours, or torch's, which has the same fields."""
    if isinstance(item, Measurement):
        return item
    try:
        spec = TaskSpec(*(getattr(item.task_spec, name) for name in _SPEC_FIELDS))
        return Measurement(item.number_per_run, item.raw_times, spec, item.metadata)
    except AttributeError:
        raise NotAMeasurementError(
            f"a {type(item).__name__} is not a Measurement; pass what Timer's methods return"
        ) from None


class NotAMeasurementError(UsageError, ValueError):
    """torch raises a ValueError here."""


def replicates_by_spec(measurements: Iterable[Any]) -> dict[TaskSpec, list[Measurement]]:
    groups = grouped(map(as_measurement, measurements), attrgetter("task_spec"))
    return {group[0].task_spec: group for group in groups}


def _section(heading: str, code: str) -> str:
    return f"{heading}\n{textwrap.indent(code, '  ')}" if "\n" in code else f"{heading} {code}"
