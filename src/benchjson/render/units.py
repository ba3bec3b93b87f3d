"""Every number that people read is formatted here. Values are scaled only for display."""

import math
from collections.abc import Iterable

from benchjson.results.model import Scalar

_DECIMAL_PREFIXES = ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "K"), (1.0, ""))
# Unit: its scales, largest first.
_SCALES: dict[str | None, tuple[tuple[float, str], ...]] = {
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")),
    "B": ((2.0**40, "TiB"), (2.0**30, "GiB"), (2.0**20, "MiB"), (2.0**10, "KiB"), (1.0, "B")),
    "fraction": ((0.01, "%"),),
    **{
        unit: tuple((size, prefix + symbol) for size, prefix in _DECIMAL_PREFIXES)
        for unit, symbol in (
            ("B/s", "B/s"),
            ("Hz", "Hz"),
            ("/s", "/s"),
            ("FLOP/s", "FLOP/s"),
            ("items/s", "elem/s"),
        )
    },
}
TIME_UNIT_NAMES = {"ns": "nanosecond", "us": "microsecond", "ms": "millisecond", "s": "second"}
# Unit: the words for a rise and for a fall.
_DIRECTIONS: dict[str | None, tuple[str, str]] = {
    "s": ("slower", "faster"),
    "B": ("more", "less"),
    **dict.fromkeys(("B/s", "FLOP/s", "items/s"), ("faster", "slower")),
}
_LARGEST_PLAIN_CHANGE = 1e4
_WIDE_CHANGE = 9.0  # tenfold
_ROUNDS_UP_TO_ONE = 0.9999995  # 999.9996 us must read 1.000 ms, not 1000.000 us


def choose_scale(value: float, unit: str | None) -> tuple[float, str]:
    """The divisor and symbol that show `value` as at least 1."""
    scales = _SCALES.get(unit) or ((1.0, unit or ""),)
    for scale in scales:
        if value >= scale[0] * _ROUNDS_UP_TO_ONE:
            return scale
    return scales[-1]


def format_pair(a: float | None, b: float | None, unit: str | None) -> tuple[str, str]:
    """Two values on the scale of the smaller, so that they can be read against each other."""
    if unit not in _SCALES:
        return _plain(a), _plain(b)
    if unit == "fraction":
        return format_percent(a), format_percent(b)
    size, symbol = choose_scale(min(a, b) if a and b else a or b or 0.0, unit)
    return (
        "" if a is None else f"{a / size:.3f} {symbol}",
        "" if b is None else f"{b / size:.3f} {symbol}",
    )


def _plain(value: float | None) -> str:
    """A count keeps its digits, where five significant ones would read 2e+05."""
    if value is None:
        return ""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def format_quantity(value: float | None, unit: str | None) -> str:
    return format_pair(value, None, unit)[0]


def format_percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction * 100:.2f}%"


def format_change(fraction: float | None, decimals: int = 2) -> str:
    if fraction is None:
        return ""
    return (
        f"{fraction * 100:+.{decimals}f}%"
        if fraction < _LARGEST_PLAIN_CHANGE
        else f"{fraction * 100:+.1e}%"
    )


def format_ratio(ratio: float, figures: int = 3, sign: str = "x") -> str:
    rounded = f"{ratio:.{figures - 1}e}"
    if not 1e-6 <= ratio < 1e6:
        return rounded + sign
    return f"{float(rounded):.{max(figures - 1 - int(rounded.partition('e')[2]), 0)}f}{sign}"


def describe_change(fraction: float | None, unit: str | None, decimals: int = 2) -> str:
    """A percentage, or from a factor of two a ratio with its direction: 31.7× slower."""
    if fraction is None or not _is_large(fraction):
        return format_change(fraction, decimals)
    rise, fall = _DIRECTIONS.get(unit, ("higher", "lower"))
    return f"{_factor(fraction, fraction)} {rise if fraction > 0 else fall}"


def describe_interval(change: float | None, low: float | None, high: float | None) -> str:
    """In the terms of `describe_change`."""
    if change is None or low is None or high is None or low <= -1:
        return format_interval(low, high)
    if not _is_large(change):  # a very wide interval is cmp over ref, whichever way that is
        is_wide = _WIDE_CHANGE <= high < math.inf
        return f"[{_factor(low, 1)}, {_factor(high, 1)}]" if is_wide else format_interval(low, high)
    least, most = (low, high) if change > 0 else (high, low)
    return f"[{_factor(least, change)}, {_factor(most, change)}]"


def _is_large(fraction: float) -> bool:
    """From what would read +100.00% or -50.00%."""
    return 0.99995 <= fraction < math.inf or -1 < fraction <= -0.49995


def _factor(fraction: float, direction: float) -> str:
    return format_ratio(1 + fraction if direction > 0 else 1 / (1 + fraction), sign="×")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def format_interval(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    if high < _LARGEST_PLAIN_CHANGE:  # the usual case, and a third of a large report's formatting
        return f"[{low * 100:+.1f}%, {high * 100:+.1f}%]"
    return f"[{format_change(low, 1)}, {format_change(high, 1)}]"


def format_clock(seconds: float) -> str:
    """[hh:][mm:]s.mmm, cut off and not rounded, as nvbench-walltime does."""
    whole = int(seconds)
    milliseconds = int(seconds * 1000 % 1000)
    if whole < 60:
        return f"{whole}.{milliseconds:03}"
    minutes, whole = divmod(whole, 60)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours:02}:" if hours else "") + f"{minutes:02}:{whole:02}.{milliseconds:03}"


def axis_labels(values: Iterable[Scalar], pow2: bool = False) -> dict[Scalar, str]:
    """A label for each value of one axis. Floats get five digits, or all if those collide."""
    labels = {value: _axis_label(value, pow2) for value in set(values)}
    if len(set(labels.values())) < len(labels):
        labels.update({value: repr(value) for value in labels if isinstance(value, float)})
    return labels


def _axis_label(value: Scalar, pow2: bool) -> str:
    if pow2 and isinstance(value, int) and value > 0 and value.bit_count() == 1:
        return f"2^{int(math.log2(value))}"
    return f"{value:.5g}" if isinstance(value, float) else str(value)
