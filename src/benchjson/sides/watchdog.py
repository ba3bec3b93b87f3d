"""Run by path. When its parent ends, even by SIGKILL, it kills all that the parent started.

Each line of its input is a process group to watch or, negated, to forget. Its argument is a
variable by which Linux shows the processes that have left their group.
"""

import contextlib
import os
import sys

_SIGKILL = 9


def _watch(marker: bytes) -> None:
    groups = set[int]()
    for group in map(int, sys.stdin):
        groups.add(group) if group > 0 else groups.discard(-group)
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, _SIGKILL)
    for pid in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else ()):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as variables:
            if marker in variables.read():
                os.kill(int(pid), _SIGKILL)


if __name__ == "__main__":
    _watch(f"{sys.argv[1]}=".encode())
