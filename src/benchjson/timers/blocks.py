"""How many calls make a block, and how long to warm up: for bench-run and for `Timer`."""

import math
from collections.abc import Callable

# Long enough to hide the clock's cost; short enough for some blocks to dodge every interruption.
BLOCK_SECONDS = 1e-3
LEAST_WARM_UP = 0.008
MOST_WARM_UP = 0.5

_LARGEST_GROWTH = 10
_MOST_CALLS = 1 << 30
_STILL_SETTLING = 0.98  # the later half of the warm-up must beat the earlier by this to go on


class BlockSize:
    def __init__(self, seconds: float = BLOCK_SECONDS) -> None:
        self.calls = 1
        self.growing = True
        self._seconds = seconds
        self._least_cost = math.inf

    def adjust(self, block_seconds: float) -> int:
        """After a block of `calls`. By the fastest one, so that a slow call cannot shrink them."""
        self._least_cost = min(self._least_cost, max(block_seconds, 1e-9) / self.calls)
        wanted = min(max(1, round(self._seconds / self._least_cost)), _MOST_CALLS)
        self.growing = wanted > self.calls * 2
        self.calls = min(wanted, self.calls * _LARGEST_GROWTH)
        return self.calls


def until_settled(
    sample: Callable[[], float], now: Callable[[], int], most_seconds: float = MOST_WARM_UP
) -> float:
    """Sample until the times stop falling, within a cap. Returns the latest."""
    start = now()
    times: list[float] = []
    check_at = LEAST_WARM_UP
    while True:
        times.append(sample())
        elapsed = (now() - start) / 1e9
        if elapsed >= most_seconds:
            return times[-1]
        if elapsed >= check_at and (half := len(times) // 2):
            if min(times[half:]) >= _STILL_SETTLING * min(times[:half]):
                return times[-1]
            check_at = 2 * elapsed
