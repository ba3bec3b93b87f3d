"""A bursty load on every core, like a busy neighbour's."""

import contextlib
import os
import random
import subprocess
import sys
import time


@contextlib.contextmanager
def bursty_load(enabled=True):
    command = [sys.executable, __file__, str(os.getpid())]
    burners = [subprocess.Popen(command) for _ in range(os.cpu_count() if enabled else 0)]
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


if __name__ == "__main__":
    memory = bytearray(32 << 20)
    while os.getppid() == int(sys.argv[1]):
        end = time.monotonic() + random.expovariate(1)
        while time.monotonic() < end:
            bytes(memory)  # takes cache and bandwidth as well as the core
        time.sleep(random.expovariate(1))
