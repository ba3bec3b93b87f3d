"""`benchjson.Timer`."""

import importlib.util
import re
import sys
import textwrap
from bisect import insort
from collections.abc import Callable
from typing import Any, NoReturn

from benchjson import deps
from benchjson.stats.summary import quartiles
from benchjson.torch_compat.measurement import Measurement, TaskSpec
from benchjson.torch_compat.statement import StatementLoop

Callback = Callable[[int, float], object]  # the calls in a block, and its seconds

_LEAST_BLOCKS_FOR_IQR = 4
_ADAPTIVE_BLOCKS_AS_FOR = 0.05  # seconds; its own min_run_time is too short to size blocks by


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
