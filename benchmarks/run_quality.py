"""How well separate bench-runs of the dozen workloads tell a change from none."""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import benchjson

from _load import bursty_load
from _processes import ROOT, installed, print_table

# Name: (variables for workloads.py, flags, runs per round).
RARE_FLAGS = ["-a", "name=[sum_tiny,loop,exp,cumsum,add_large,matmul]", "--min-samples", "500"]
CONDITIONS = {
    "base": ({}, [], 2),
    "more10": ({"EXTRA": "0.1"}, [], 1),
    "more25": ({"EXTRA": "0.25"}, [], 1),
    "rare0": ({"RARE": "0"}, RARE_FLAGS, 1),
    "rare1": ({"RARE": "1"}, RARE_FLAGS, 1),
}
ROWS = {
    "Unchanged": ("base", "base"),
    "10% more work": ("base", "more10"),
    "25% more work": ("base", "more25"),
    "One call in 50 is 100x slower": ("rare0", "rare1"),
    "Unchanged, 204 states": ("large", "large"),
}


def measure(path, variables, flags):
    """Seconds taken, or None if the run is there from before."""
    if path.exists():
        return None
    command = [installed("bench-run"), ROOT / "benchmarks" / "workloads.py", "-o", path, *flags]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
    return time.perf_counter() - start


def judged(directory, ref_name, cmp_name):
    sides = (directory.glob(f"{name}-*.json") for name in (ref_name, cmp_name))
    comparisons = [
        benchjson.compare(*pair) for pair in itertools.product(*sides) if len(set(pair)) == 2
    ]
    counts = Counter(row.verdict for comparison in comparisons for row in comparison.rows)
    shares = [
        f"{counts[v] / max(counts.total(), 1):.1%}" for v in ("FAST", "SLOW", "SAME", "UNSURE")
    ]
    return [*shares, f"{sum(not c.passed for c in comparisons)} of {len(comparisons)}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6, help="about 40 s each")
    parser.add_argument("--large", type=int, default=4, help="runs of 204 states, 2 minutes each")
    parser.add_argument("--load", action="store_true", help="with a bursty load on every core")
    parser.add_argument("--keep", type=Path, help="where to keep the runs, and find earlier ones")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        directory, durations = args.keep or Path(scratch), []
        with bursty_load(args.load):
            for turn in range(args.rounds):
                for name, (variables, flags, runs) in CONDITIONS.items():
                    for number in range(runs):
                        took = measure(directory / f"{name}-{turn}-{number}.json", variables, flags)
                        durations += [took] if took and name == "base" else []
            for number in range(args.large):
                measure(directory / f"large-{number}.json", {"COPIES": "17"}, [])
        rows = [[label, *judged(directory, *names)] for label, names in ROWS.items()]
    print_table(["Change", "FAST", "SLOW", "SAME", "UNSURE", "Exit 1"], rows)
    if durations:
        print(f"A default run of 12 states took {min(durations):.1f} to {max(durations):.1f} s.")


if __name__ == "__main__":
    main()
