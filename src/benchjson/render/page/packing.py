"""A series' values as short text, so that a year of runs fits in a page. history.js unpacks it."""

import math
from typing import Any

from benchjson import deps
from benchjson.analysis.series import Series

DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"

# Each value takes two characters, or one if there are more than this: 4096 levels, or 64.
_MOST_FINE_VALUES = 1_500_000
_MOST_CLIPPED = 8  # at each end; more are the series' habit, and belong in its scale
_FAR_IN_SPANS = 4
_NEVER_FAR = math.log(1.5)
_LARGEST_JUMP_IN_SCALE = 10


def digits_per_value(series: list[Series]) -> int:
    return 2 if sum(len(one.values) for one in series) <= _MOST_FINE_VALUES else 1


def chart_range(series: Series) -> tuple[float, float, dict[int, float]]:
    """It holds every level, but no lone run so far out that the others would be a flat line.

    Those runs come third, by their position.
    """
    values = series.values
    least, most = float(values.min()), float(values.max())
    if math.log(most) - math.log(least) <= _NEVER_FAR:  # nearly every series
        return least, most, {}
    ordered = values.copy()
    ordered.sort()
    spare = min(max(len(ordered) // 10, 1), _MOST_CLIPPED) if len(ordered) > 4 else 0
    kept = [float(ordered[spare]), float(ordered[-1 - spare]), *series.levels]
    jumped = series.alert and series.alert.value_after
    if jumped and 1 / _LARGEST_JUMP_IN_SCALE < jumped / series.levels[-1] < _LARGEST_JUMP_IN_SCALE:
        kept.append(jumped)
    low, high = math.log(min(kept)), math.log(max(kept))
    reach = max(_FAR_IN_SPANS * (high - low), _NEVER_FAR)
    for value in [*ordered[:spare].tolist(), *ordered[len(ordered) - spare :].tolist()]:
        if low - reach <= math.log(value) <= high + reach:
            kept.append(value)
    low, high = min(kept), max(kept)
    beyond = ((values < low) | (values > high)).nonzero()[0].tolist()
    return low, high, {place: float(values[place]) for place in beyond}


def packed(values: Any, low: float, high: float, width: int) -> str:
    """Each value's position between `low` and `high`, on a log scale, as `width` digits."""
    numpy = deps.require("numpy")
    span = math.log(high) - math.log(low)
    shares = (numpy.log(values) - math.log(low)) / (span or 1)
    levels = numpy.rint(shares.clip(0, 1) * (len(DIGITS) ** width - 1)).astype(int)
    digits = numpy.stack(divmod(levels, len(DIGITS))[-width:], axis=1)
    return str(numpy.frombuffer(DIGITS.encode(), "u1")[digits].tobytes().decode())


def spans(runs: Any) -> list[int]:
    """The first and last of each stretch of consecutive runs."""
    numpy = deps.require("numpy")
    runs = numpy.asarray(runs)
    breaks = numpy.flatnonzero(numpy.diff(runs) != 1)
    firsts, lasts = runs[numpy.r_[0, breaks + 1]], runs[numpy.r_[breaks, len(runs) - 1]]
    return [int(run) for span in zip(firsts, lasts, strict=True) for run in span]
