"""Fixed work, timed beside a CPU state, that shows how fast the machine itself was.

A shared machine can be faster or slower for a whole run, which no sample of that run reveals.
"""

import zlib
from collections.abc import Callable
from functools import cache

_CORE_DATA = bytes(8 << 10)  # small, so that the state keeps its caches
_MEMORY_BYTES = 8 << 20  # far beyond a core's own cache, within the shared one
_MEMORY_COPIES = 6


def time_core(now: Callable[[], int]) -> float:
    start = now()
    zlib.adler32(_CORE_DATA)
    return (now() - start) / 1e9


def time_memory(now: Callable[[], int]) -> float:
    """This evicts the caches, so it comes after the samples."""
    source, target = _buffers()
    times = []
    for _ in range(_MEMORY_COPIES):
        start = now()
        target[:] = source
        times.append(now() - start)
    return min(times) / 1e9


@cache
def _buffers() -> tuple[memoryview, memoryview]:
    return memoryview(bytearray(b"1") * _MEMORY_BYTES), memoryview(bytearray(_MEMORY_BYTES))
