"""Timing a Python statement in this very process. `timeit` compiles it into its loop."""

import contextlib
import sys
import timeit
from collections.abc import Callable, Iterator
from typing import Any

from benchjson.stats.summary import median
from benchjson.timers.blocks import BLOCK_SECONDS, MOST_WARM_UP, BlockSize, until_settled
from benchjson.timers.clock import Clocks
from benchjson.timers.gpu_guard import gpu_synchronizer
from benchjson.timers.isolation import set_torch_threads

_OVERHEADS_PER_BLOCK = 1000  # so that waiting for a GPU adds at most 0.1% to a block
_MOST_BLOCKS = 1000


class StatementLoop:
    def __init__(
        self,
        stmt: str,
        setup: str,
        names: dict[str, Any],
        threads: int,
        timer: Callable[[], float] | None,
    ) -> None:
        self.clocks = Clocks()
        self._loop: Any = timeit.Timer(stmt, setup, globals=names)
        self._threads, self._timer = threads, timer

    @contextlib.contextmanager
    def ready(self, first_calls: int) -> Iterator[None]:
        """Around all blocks. The first calls are untimed: they may compile, or import torch."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(set_torch_threads(self._threads, if_loaded=True))
            had_torch = "torch" in sys.modules
            self._loop.timer = self._timer or self._clock()
            self.block(first_calls)
            if not had_torch:
                stack.enter_context(set_torch_threads(self._threads, if_loaded=True))
            self._loop.timer = self._timer or self._clock()
            yield

    def block(self, calls: int) -> float:
        """Seconds for all the calls. The set-up runs first, untimed."""
        return max(float(self._loop.timeit(calls)), 1e-9)

    def warm_up(self, run_seconds: float) -> tuple[int, list[float]]:
        """The calls per block, and any block that was long enough to count as the whole run."""
        began = self.clocks.fast()
        overhead = self.block(0)
        setup = (self.clocks.fast() - began) / 1e9
        if setup < BLOCK_SECONDS:
            overhead = median([overhead, self.block(0), self.block(0)])
        # The set-up runs before each block, so blocks much shorter than it would waste the time.
        worthwhile = min(max(overhead * _OVERHEADS_PER_BLOCK, setup), run_seconds / 4)
        size = BlockSize(max(BLOCK_SECONDS, worthwhile, run_seconds / _MOST_BLOCKS))
        blocks: list[float] = []

        def sample() -> float:
            calls = size.calls
            blocks.append(self.block(calls))
            size.adjust(blocks[-1])
            return blocks[-1] / calls

        until_settled(sample, self.clocks.fast, min(MOST_WARM_UP, run_seconds))
        if blocks[1:] == [] and size.calls == 1 and blocks[0] >= run_seconds:
            return 1, blocks
        while size.growing:
            sample()
        return size.calls, []

    def _clock(self) -> Callable[[], float]:
        now, synchronize = self.clocks.fast, gpu_synchronizer()
        origin = now()

        def seconds() -> float:
            if synchronize:
                synchronize()
            return (now() - origin) / 1e9

        return seconds
