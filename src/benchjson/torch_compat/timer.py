"""`benchjson.Timer`: a Python statement, timed in this very process by the loop of `timeit`."""

import contextlib
import importlib.util
import re
import sys
import textwrap
import timeit
from bisect import insort
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from benchjson import deps
from benchjson.stats.summary import median, quartiles
from benchjson.timers.clock import BLOCK_SECONDS, MOST_WARM_UP, BlockSize, Clocks, until_settled
from benchjson.timers.gpu_guard import gpu_synchronizer
from benchjson.timers.isolation import set_torch_threads
from benchjson.torch_compat.measurement import Measurement, TaskSpec

Callback = Callable[[int, float], object]  # the calls in a block, and its seconds

_LEAST_BLOCKS_FOR_IQR = 4
_ADAPTIVE_BLOCKS_AS_FOR = 0.05  # seconds; its own min_run_time is too short to size blocks by

_OVERHEADS_PER_BLOCK = 1000  # so that waiting for a GPU adds at most 0.1% to a block
_MOST_BLOCKS = 1000


class Timer:
    """Times a Python statement in this process, as torch.utils.benchmark's Timer does.

    `setup` runs before each block of calls, untimed. Unless you pass a `timer`, the GPU is
    synchronized around each block. torch's thread count is `num_threads` meanwhile.
    """

    def __init__(
        self,
        stmt: str = "pass",
        setup: str = "pass",
        global_setup: str = "",
        timer: Callable[[], float] | None = None,
        globals: dict[str, Any] | None = None,
        label: str | None = None,
        sub_label: str | None = None,
        description: str | None = None,
        env: str | None = None,
        num_threads: int = 1,
        language: Any = "python",
    ) -> None:
        if str(getattr(language, "name", language)).lower() not in ("py", "python") or global_setup:
            raise NotImplementedError(
                "benchjson's Timer times Python statements only; for C++ and global_setup, "
                "use torch.utils.benchmark, whose measurements benchjson.save accepts"
            )
        if not (isinstance(stmt, str) and isinstance(setup, str)):
            raise ValueError(
                "stmt and setup must be strings; to time a function, "
                "write Timer('f()', globals={'f': f})"
            )
        if num_threads < 1:
            raise ValueError(f"num_threads is {num_threads}; give a count of at least 1")
        stmt, setup = (textwrap.dedent(code).removeprefix("\n").rstrip() for code in (stmt, setup))
        names = dict(globals or {})
        # torch's Timer offers that name unasked. The import is slow, so ours waits for a mention.
        if "torch" not in names and re.search(r"\btorch\b", f"{stmt}\n{setup}") and _has_torch():
            names["torch"] = deps.require("torch")
        self._spec = TaskSpec(stmt, setup, "", label, sub_label, description, env, num_threads)
        self._loop = StatementLoop(stmt or "pass", setup or "pass", names, num_threads, timer)

    def timeit(self, number: int = 1_000_000) -> Measurement:
        """One block of `number` calls, after a hundredth as many to warm up."""
        with self._loop.ready(max(number // 100, 2)):
            return Measurement(number, [self._loop.block(number)], self._spec)

    def blocked_autorange(
        self, callback: Callback | None = None, min_run_time: float = 0.2
    ) -> Measurement:
        """Blocks of calls, until their times add up to `min_run_time` seconds."""
        return self._measure(min_run_time, lambda _, total: total >= min_run_time, callback)

    def adaptive_autorange(
        self,
        threshold: float = 0.1,
        *,
        min_run_time: float = 0.01,
        max_run_time: float = 10.0,
        callback: Callback | None = None,
    ) -> Measurement:
        """Blocks of calls, until IQR / median is below `threshold` or the time is up."""
        ordered: list[float] = []

        def is_enough(block: float, total: float) -> bool:
            insort(ordered, block)
            q1, median, q3 = quartiles(ordered)
            steady = len(ordered) >= _LEAST_BLOCKS_FOR_IQR and q3 - q1 < threshold * median
            return (steady and total >= min_run_time) or bool(max_run_time and total > max_run_time)

        return self._measure(_ADAPTIVE_BLOCKS_AS_FOR, is_enough, callback)

    def collect_callgrind(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(
            "benchjson does not count instructions with Callgrind; use torch.utils.benchmark"
        )

    def repeat(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError("use blocked_autorange, which repeats and chooses the number")

    autorange = repeat

    def _measure(
        self, seconds: float, is_enough: Callable[[float, float], bool], callback: Callback | None
    ) -> Measurement:
        blocks: list[float] = []
        total = 0.0
        with self._loop.ready(1):
            calls, measured = self._loop.warm_up(seconds)
            while True:
                blocks.append(measured.pop() if measured else self._loop.block(calls))
                total += blocks[-1]
                if callback:
                    callback(calls, blocks[-1])
                if is_enough(blocks[-1], total):
                    return Measurement(calls, blocks, self._spec)


def _has_torch() -> bool:
    if "torch" in sys.modules:
        return sys.modules["torch"] is not None
    return importlib.util.find_spec("torch") is not None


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
