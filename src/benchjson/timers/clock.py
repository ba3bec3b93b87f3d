"""Clocks, and blocks of calls that are long enough for them.

Samples are stamped with the cheap monotonic clock, and turned into Unix time afterwards.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from benchjson.stats.summary import median
from benchjson.timers.preemption import watch_for_preemption

_WARM_UP_READS = 8
_PAIRS = 65
# NTP slews a clock by at most this much, so a larger difference is a step.
_LARGEST_SLEW = 500e-6

# Long enough to hide the clock's cost; short enough for some blocks to dodge every interruption.
BLOCK_SECONDS = 1e-3
TURN_BLOCK_SECONDS = 0.07e-3  # the sooner the other side follows, the more noise they share
LEAST_WARM_UP = 0.008
MOST_WARM_UP = 0.5
SLOW_CALL_SECONDS = 0.003  # such a call refills the caches in a small part of its time

_LARGEST_GROWTH = 10
_MOST_CALLS = 1 << 30
_STILL_SETTLING = 0.98  # the later half of the warm-up must beat the earlier by this to go on


class Clocks(NamedTuple):
    """Nanoseconds. Tests pass invented ones."""

    fast: Callable[[], int] = time.perf_counter_ns
    wall: Callable[[], int] = time.time_ns
    sleep: Callable[[float], None] = time.sleep
    cpu: Callable[[], int] = time.process_time_ns
    watch: Callable[[], Callable[[], bool]] = watch_for_preemption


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


class BlockSize:
    def __init__(self, seconds: float = BLOCK_SECONDS) -> None:
        self.calls = 1
        self.growing = True
        self._seconds = seconds
        self.least_cost = math.inf  # of a call, with its untimed parts

    def adjust(self, block_seconds: float) -> int:
        """After a block of `calls`. By the fastest one, so that a slow call cannot shrink them."""
        self.least_cost = min(self.least_cost, max(block_seconds, 1e-9) / self.calls)
        wanted = min(max(1, round(self._seconds / self.least_cost)), _MOST_CALLS)
        self.growing = wanted > self.calls * 2
        self.calls = min(wanted, self.calls * _LARGEST_GROWTH)
        return self.calls


def until_settled(
    sample: Callable[[], float],
    now: Callable[[], int],
    most_seconds: float = MOST_WARM_UP,
    least_seconds: float = LEAST_WARM_UP,
    warm: float = 0.0,
) -> float:
    """Sample until the times stop falling or are under `warm`, within a cap. Gives the latest."""
    start = now()
    times: list[float] = []
    check_at = least_seconds
    while True:
        times.append(sample())
        elapsed = (now() - start) / 1e9
        if elapsed >= most_seconds or times[-1] < warm:
            return times[-1]
        if elapsed >= check_at and (half := len(times) // 2):
            if min(times[half:]) >= _STILL_SETTLING * min(times[:half]):
                return times[-1]
            check_at = 2 * elapsed
