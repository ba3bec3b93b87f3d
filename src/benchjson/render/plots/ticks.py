"""Axes whose ticks carry their units. Data stays in seconds, bytes and plain ratios."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

from benchjson.render import units

_LOG_ABOVE = 8  # the ratio of the largest value to the least
_ROUND_STEPS_BELOW = 4  # a log axis that spans less has too few ticks at 1, 2 and 5
_COUNTS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_FURTHEST = 1e100  # matplotlib overflows on a log axis near the limits of a float


def number(value: float, digits: int = 6) -> str:
    """With no exponent, over the range in which people write numbers out."""
    value = float(f"{value:.{digits}g}") + 0.0
    if 1e5 <= abs(value) < 1e15:
        size, prefix = next(count for count in _COUNTS if abs(value) >= count[0])
        return f"{value / size:g}{prefix}"
    return f"{value:.15f}".rstrip("0").rstrip(".") if 1e-9 <= abs(value) < 1 else f"{value:g}"


def quantity(value: float, unit: str | None, digits: int = 6) -> str:
    """`1 us`, `2.5 GB/s`, `40%`."""
    size, symbol = units.choose_scale(abs(float(f"{value:.{digits}g}")), unit)
    text = number(value / size, digits)
    return text + symbol if symbol == "%" else f"{text} {symbol}".strip() if value else "0"


def times(ratio: float, digits: int = 6) -> str:
    return f"{number(ratio, digits)}\N{MULTIPLICATION SIGN}"


def change(ratio: float) -> str:
    """A small one reads best as a percentage, and a large one as a ratio."""
    return f"{round((ratio - 1) * 100, 1) + 0.0:+.1f}%" if 0.5 < ratio < 2 else times(ratio, 3)


def needs_log(values: Sequence[float]) -> bool:
    return min(values) > 0 and max(values) > _LOG_ABOVE * min(values)


def log_limits(values: Iterable[float], margin: float = 0.06) -> tuple[float, float]:
    ordered = sorted(min(max(value, 1 / _FURTHEST), _FURTHEST) for value in values)
    room = max((ordered[-1] / ordered[0]) ** margin, 1.005)
    return ordered[0] / room, ordered[-1] * room


class _RoundValues(Locator):
    """Round in the unit shown, which for bytes is a power of two."""

    def __init__(self, unit: str | None, most: int) -> None:
        self._unit, self._most = unit, most

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = sorted(map(float, axis.get_view_interval()))
        if axis.get_scale() == "log" and low > 0 and high >= _ROUND_STEPS_BELOW * low:
            return self._on_log_scale(low, high)
        size = units.choose_scale(high, self._unit)[0]
        steps = MaxNLocator(self._most - 1, steps=[1, 2, 5, 10])
        found = (tick * size for tick in steps.tick_values(low / size, high / size))
        return [tick for tick in found if low <= tick <= high]

    def _on_log_scale(self, low: float, high: float) -> list[float]:
        base = 2.0 if self._unit == "B" else 10.0
        powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
        for multiples in ((1, 2, 5), (1, 3)) if base == 10 else ():
            found = [m * base**p for p in powers for m in multiples if low <= m * base**p <= high]
            if len(found) <= self._most + 1:
                return found
        stride = math.ceil(max(len(powers) - 2, 1) / (self._most + 1))
        return [base**p for p in powers if p % stride == 0 and low <= base**p <= high]


def label_quantities(axis: Any, unit: str | None, most: int = 7) -> None:
    """Call it after the scale is set. matplotlib's own log labels need mathtext, which is off."""
    axis.set_major_locator(_RoundValues(unit, most))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: quantity(value, unit)))


def label_ratios(axis: Any, as_change: bool = False) -> None:
    """For a log axis, on which half and double lie equally far from 1."""

    def text(ratio: float, _: object) -> str:
        low, high = sorted(axis.get_view_interval())
        if as_change and high < _ROUND_STEPS_BELOW * low and high < 2:
            return f"{round((ratio - 1) * 100, 6):+g}%" if round(ratio, 9) != 1 else "0%"
        return times(ratio)

    label_quantities(axis, None, 8)
    axis.set_major_formatter(FuncFormatter(text))
