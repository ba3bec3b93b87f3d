"""bench-ab --exec beside hyperfine, on a command of 20 ms that gets 3% slower, or does not."""

import argparse
import json
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from _load import bursty_load
from _processes import installed, print_table

COMMAND = 'python -c "import pkg"'
SECONDS = 0.020
PACKAGE = "import hashlib\nblock = bytes(1000)\nfor _ in range({}):\n    hashlib.md5(block)\n"


def write(side, rounds):
    side.mkdir(exist_ok=True)
    (side / "pkg.py").write_text(PACKAGE.format(rounds))


def least_seconds(side, rounds):
    write(side, rounds)
    times = []
    for _ in range(30):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-B", "-c", "import pkg"], cwd=side, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def ours(home):
    start, flags = time.perf_counter(), ["--ref", "../ref", "--exec", COMMAND, "--format", "json"]
    done = subprocess.run([installed("bench-ab"), *flags], cwd=home / "cmp", capture_output=True)
    [row] = json.loads(done.stdout)["rows"]
    return row["verdict"], row["change"], time.perf_counter() - start, row["ref"]


def hyperfine(home):
    """It gives a ratio and that ratio's stdev. A ratio within one stdev of 1 counts as UNSURE."""
    lines = [
        f"{sys.executable} -c 'import os; os.chdir(\"{s}\"); import pkg'" for s in ("ref", "cmp")
    ]
    start, flags = time.perf_counter(), ["-N", "--warmup", "3", "--export-json", "out.json"]
    subprocess.run(["hyperfine", *flags, *lines], cwd=home, capture_output=True, check=True)
    ref, cmp = json.loads((home / "out.json").read_text())["results"]
    ratio = cmp["mean"] / ref["mean"]
    stdev = ratio * math.hypot(*(side["stddev"] / side["mean"] for side in (ref, cmp)))
    verdict = "UNSURE" if abs(ratio - 1) < stdev else "SLOW" if ratio > 1 else "FAST"
    return verdict, ratio - 1, time.perf_counter() - start, ref["median"]


def row(label, outcomes):
    verdicts, changes, seconds, times = zip(*outcomes, strict=True)
    return [
        label,
        ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).most_common()),
        f"{min(changes):+.1%} to {max(changes):+.1%}",
        f"{statistics.median(times) * 1e3:.1f} ms",
        f"{statistics.mean(seconds):.1f} s, at most {max(seconds):.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--peer-runs", type=int, default=5)
    parser.add_argument("--load", action="store_true", help="with a bursty load on every core")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        start = least_seconds(home / "ref", 0)
        each = (least_seconds(home / "ref", 10_000) - start) / 10_000
        rounds = max(round((SECONDS - start) / each), 0)
        write(home / "ref", rounds)

        def rows():
            for change in (0.03, 0):
                write(home / "cmp", rounds + round(change * (start + rounds * each) / each))
                yield row(f"{change:.0%}, bench-ab", [ours(home) for _ in range(args.runs)])
                if shutil.which("hyperfine"):
                    theirs = [hyperfine(home) for _ in range(args.peer_runs)]
                    yield row(f"{change:.0%}, hyperfine", theirs)

        with bursty_load(args.load):
            print_table(["Slower by", "Verdicts", "Changes found", "Ref", "Time"], rows())


if __name__ == "__main__":
    main()
