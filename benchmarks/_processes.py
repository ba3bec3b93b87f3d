"""Time whole processes, for the scripts in this directory. Linux and macOS."""

import itertools
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def installed(command):
    """The command as installed beside this interpreter."""
    path = Path(sys.executable).with_name(command)
    if not path.exists():
        sys.exit(f"{path} is missing; see benchmarks/README.md")
    return str(path)


def run_once(command):
    """Seconds, and the peak resident MB of its largest process."""
    # Through a small process, since a child starts with its parent's peak as its own.
    done = subprocess.run(
        [sys.executable, "-S", "-c", _STOPWATCH, *command], capture_output=True, check=True
    )
    status, seconds, peak = map(float, done.stdout.split())
    if status not in (0, 1) or b"Traceback" in done.stderr:  # a crash exits 1, as a gate does
        sys.exit(f"{command} exited with {status:.0f}: {done.stderr.decode()[-500:]}")
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def best_of(commands, repeats, patience=10):
    """Each command's least time and most memory. They take turns, to share any slow spell.

    No further round begins after `patience` seconds.
    """
    runs, began = [], time.monotonic()
    while len(runs) < repeats and (not runs or time.monotonic() - began < patience):
        runs.append([run_once(command) for command in commands])
    return [
        (min(seconds for seconds, _ in own), max(memory for _, memory in own))
        for own in zip(*runs, strict=True)
    ]


def print_table(header, rows):
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
