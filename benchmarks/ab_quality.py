"""How well bench-ab tells real extra work from none, and from an edit that changes nothing."""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from _load import bursty_load
from _processes import ROOT, installed, print_table

LIBRARY = (ROOT / "benchmarks" / "library.py").read_text()
SUITE = """import benchjson as bj
import library

@bj.benchmark(axes={{"copy": range({copies}), "name": list(library.SIZES)}})
def workload(state, name):
    state.exec(library.make(name))
"""
IRRELEVANT = [
    ('"""A second', '"""' + "A longer docstring. " * 40 + "A second"),
    ("def to_json", "def unused(a, b):\n    return [a * x for x in range(b)]\n\n\ndef to_json"),
    ("import json\n", "import fractions\nimport json\n"),
    ("total", "running_sum"),
]
FINE = ["--min-change", "0.5%", "--same-within", "0.75%", "--budget", "12"]


def more_work(share):
    return [("EXTRA = 0.0", f"EXTRA = {share}")]


# The edits that its runs go through, the copies of the dozen, and bench-ab's flags.
CASES = {
    "unchanged": ([("", "")], 1, []),
    "irrelevant": (IRRELEVANT, 1, []),
    "2%": (more_work(0.02), 1, []),
    "5%": (more_work(0.05), 1, []),
    "1%-fine": (more_work(0.01), 1, FINE),
    "irrelevant-fine": (IRRELEVANT, 1, FINE),
    "204-states": (IRRELEVANT, 17, []),
}


def bench_ab(*arguments, directory=None):
    start, command = time.perf_counter(), [installed("bench-ab"), *arguments, "--format", "json"]
    done = subprocess.run(command, capture_output=True, cwd=directory)
    return json.loads(done.stdout)["rows"], done.returncode, time.perf_counter() - start


def between_trees(edit, copies, flags):
    with tempfile.TemporaryDirectory() as scratch:
        for side, source in (("ref", LIBRARY), ("cmp", LIBRARY.replace(*edit))):
            Path(scratch, side, "benchmarks").mkdir(parents=True)
            Path(scratch, side, "library.py").write_text(source)
            Path(scratch, side, "benchmarks", "suite.py").write_text(SUITE.format(copies=copies))
        return bench_ab("benchmarks", "--ref", "../ref", *flags, directory=Path(scratch, "cmp"))


def coverage(runs, unchanged):
    """Extra work is not exactly extra time, so there the truth is the mean over all runs."""
    held = []
    for rows in zip(*runs, strict=True):
        truth = 0 if unchanged else statistics.mean(row["change"] for row in rows)
        held += [row["low"] is None or row["low"] <= truth <= row["high"] for row in rows]
    return statistics.mean(held)


def summary(label, outcomes):
    runs, statuses, seconds = zip(*outcomes, strict=True)
    counts = Counter(row["verdict"] for rows in runs for row in rows)
    return [
        label,
        *(counts[verdict] for verdict in ("FAST", "SLOW", "SAME", "UNSURE")),
        f"{sum(statuses)} of {len(runs)}",
        f"{statistics.median(row['change'] for rows in runs for row in rows):+.1%}",
        f"{coverage(runs, '%' not in label):.0%}",
        f"{statistics.mean(seconds):.1f} s, at most {max(seconds):.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES][:-1], help="names in CASES, or torch")
    parser.add_argument("--runs", type=int, default=8, help="of bench-ab, for each case")
    parser.add_argument("--load", action="store_true", help="with a bursty load on every core")
    args = parser.parse_args()

    def outcomes(case):
        if case == "torch":
            path = ROOT / "benchmarks" / "torch_workloads.py"
            sides = ["--ref-env", "EXTRA=0.0", "--cmp-env", "EXTRA=0.00"]
            return [bench_ab(path, *sides) for _ in range(args.runs)]
        edits, copies, flags = CASES[case]
        edits = itertools.islice(itertools.cycle(edits), args.runs)
        return [between_trees(edit, copies, flags) for edit in edits]

    header = ["Change", "FAST", "SLOW", "SAME", "UNSURE", "Exit 1", "Median change"]
    with bursty_load(args.load):
        rows = (summary(case, outcomes(case)) for case in args.cases)
        print_table([*header, "Intervals hold", "Time"], rows)


if __name__ == "__main__":
    main()
