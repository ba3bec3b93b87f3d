"""bench-ab beside a suite's own harness, on code that has not changed.

Run it in a project's checkout, with a Python that has the project, its harness and benchjson. The
code at --ref must be as fast as the working tree's, so that every alarm is a false one.
"""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from _processes import ROOT, print_table

sys.path.append(str(ROOT / "src"))  # so that this also runs uninstalled

import benchjson

PYTEST_THRESHOLD = 0.05  # pytest-benchmark has none of its own; this is its manual's example


def timed(command):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    return done, time.perf_counter() - start


def by_pytest(arguments, scratch):
    """Its seconds, its alarms, and its file."""
    paths, seconds = [scratch / "first.json", scratch / "second.json"], 0.0
    for path in paths:
        flags = ["--benchmark-only", f"--benchmark-json={path}", "-p", "no:cacheprovider"]
        seconds += timed([sys.executable, "-m", "pytest", *arguments, *flags])[1]
    first, second = (json.loads(path.read_text())["benchmarks"] for path in paths)
    ratios = [
        b["stats"]["median"] / a["stats"]["median"] for a, b in zip(first, second, strict=True)
    ]
    return seconds, sum(abs(ratio - 1) > PYTEST_THRESHOLD for ratio in ratios), paths[0]


def by_asv(command):
    done, seconds = timed(shlex.split(command))
    if "Benchmarking" not in done.stdout:  # its status is 1 after an alarm, too
        sys.exit(done.stdout + done.stderr)
    return seconds, len(re.findall(r"(?m)^\|? *[+-] +\|? *\d", done.stdout)), None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ref", required=True)
    parser.add_argument("--asv", metavar="COMMAND", help="its `asv continuous`, for an asv suite")
    parser.add_argument("--results", help="the result file of that command's HEAD")
    args, selection = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        flags = ["--ref", args.ref, "--format", "json", "-o", scratch]
        done, ours = timed([sys.executable, ROOT / "scripts/bench-ab", *selection, *flags])
        if not done.stdout:
            sys.exit(done.stderr)
        counts = Counter(row["verdict"] for row in json.loads(done.stdout)["rows"])
        theirs, alarms, path = by_asv(args.asv) if args.asv else by_pytest(selection, scratch)
        both = benchjson.compare(
            path or args.results, scratch / "cmp.json", metric="median", ignore_devices=True
        )
    changes = [row.cmp / row.ref - 1 for row in both.rows if row.ref and row.cmp]
    near = f"{sum(abs(change) <= 0.1 for change in changes)} of {len(changes)}"
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    header = [
        "bench-ab",
        "Time",
        "Its harness's time",
        "Its alarms",
        "Medians within 10%",
        "Usual gap",
    ]
    row = [verdicts, f"{ours:.0f} s", f"{theirs:.0f} s", alarms, near]
    print_table(header, [[*row, f"{statistics.median(changes):+.1%}"]])


if __name__ == "__main__":
    main()
