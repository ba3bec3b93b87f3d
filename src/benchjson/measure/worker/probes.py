"""Fixed work, timed beside a CPU state, that shows how fast the machine itself was.

A shared machine can be faster or slower for a whole run, which no sample of that run reveals.
"""

import re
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


def forget_touched_memory() -> bool:
    """False where the system cannot tell which memory a process touches."""
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("1")
    except OSError:
        return False
    return True


def touched_bytes() -> int | None:
    """Of its own data: the libraries' code is shared, and other processes touch it too."""
    with open("/proc/self/smaps") as file:
        regions = re.findall(
            r"^Referenced: +(\d+) kB\nAnonymous: +(\d+)", file.read(), re.MULTILINE
        )
    return 1024 * sum(min(int(touched), int(anonymous)) for touched, anonymous in regions) or None


@cache
def _buffers() -> tuple[memoryview, memoryview]:
    return memoryview(bytearray(b"1") * _MEMORY_BYTES), memoryview(bytearray(_MEMORY_BYTES))
