"""Samples are stamped with the cheap monotonic clock, and turned into Unix time afterwards."""

import time
from collections.abc import Callable
from typing import NamedTuple

from benchjson.stats.summary import median

_WARM_UP_READS = 8
_PAIRS = 65
# NTP slews a clock by at most this much, so a larger difference is a step.
_LARGEST_SLEW = 500e-6


class Clocks(NamedTuple):
    """Nanoseconds. Tests pass invented ones."""

    fast: Callable[[], int] = time.perf_counter_ns
    wall: Callable[[], int] = time.time_ns
    sleep: Callable[[float], None] = time.sleep


class UnixTime:
    """Create one before measuring, and call `convert` after."""

    def __init__(self, clocks: Clocks) -> None:
        self._clocks = clocks
        self._start = self._read_pairs()

    def convert(self, stamps: list[int]) -> list[int]:
        end = self._read_pairs()
        rate = median(
            [
                (wall_end - wall_start) / (fast_end - fast_start) if fast_end > fast_start else 1.0
                for (fast_start, wall_start), (fast_end, wall_end) in zip(
                    self._start, end, strict=True
                )
            ]
        )
        pairs = self._start + end
        if abs(rate - 1) > _LARGEST_SLEW:
            rate, pairs = 1.0, self._start
        # Floats hold only 53 bits, so both origins come off before anything is scaled.
        fast_origin, wall_origin = pairs[0]
        error = median([wall - wall_origin - (fast - fast_origin) * rate for fast, wall in pairs])
        return [wall_origin + round((stamp - fast_origin) * rate + error) for stamp in stamps]

    def _read_pairs(self) -> list[tuple[int, int]]:
        """Wall readings, each with the midpoint of the fast readings around it."""
        fast, wall = self._clocks.fast, self._clocks.wall
        reads = [(fast(), wall(), fast()) for _ in range(_WARM_UP_READS + _PAIRS)]
        return [((before + after) // 2, now) for before, now, after in reads[_WARM_UP_READS:]]
