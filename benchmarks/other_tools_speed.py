"""Time bench-compare beside other harnesses' comparers, and Timer and Compare beside torch's."""

import argparse
import os
import random
import sys
import tempfile
import timeit
from pathlib import Path

from torch.utils import benchmark as reference

import benchjson

import _other_files as files
from _processes import best_of, installed, print_table


def comparers(directory, compare_py):
    google = [sys.executable, compare_py, "benchmarks"]
    pytest = [installed("pytest-benchmark"), "compare"]
    pyperf = [sys.executable, "-m", "pyperf", "compare_to"]
    for peer, make, count, size, what in (
        (google, files.google_benchmark, 5000, 1, "repetition"),
        (google, files.google_benchmark, 2000, 10, "repetitions"),
        (google, files.google_benchmark, 20, 10, "repetitions"),
        (pytest, files.pytest_benchmark, 5000, 0, "raw times"),
        (pytest, files.pytest_benchmark, 1000, 1000, "raw times"),
        (pytest, files.pytest_benchmark, 20, 0, "raw times"),
        (pyperf, files.pyperf, 2000, 20, "processes"),
        (pyperf, files.pyperf, 20, 20, "processes"),
    ):
        paths = files.write_pair(directory, make, count, size)
        commands = [[*peer, *paths], [installed("bench-compare"), *paths]]
        (theirs, _), (ours, _) = best_of(commands, 3)
        name = f"{make.__name__}, {count} x {size} {what}"
        yield name, f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}x"


def tables():
    def seconds(module, decorated):
        generator = random.Random(0)
        results = [
            module.Measurement(
                100,
                [generator.uniform(1e-3, 1.2e-3) for _ in range(100)],
                module.TaskSpec("f()", "pass", "", f"op{n // 500}", f"row {n // 10}", f"c{n % 10}"),
            )
            for n in range(2000)
        ]
        began = timeit.default_timer()
        table = module.Compare(results)
        if decorated:
            table.trim_significant_figures(), table.colorize(), table.highlight_warnings()
        str(table)
        return timeit.default_timer() - began

    for decorated in (False, True):
        runs = [[seconds(module, decorated) for module in (reference, benchjson)] for _ in range(5)]
        theirs, ours = map(min, zip(*runs, strict=True))
        name = "Compare, 2000 x 100 times" + ", all options" * decorated
        yield name, f"{theirs * 1e3:.0f} ms", f"{ours * 1e3:.0f} ms", f"{theirs / ours:.1f}x"


def overheads():
    for stmt in ("pass", "f()"):
        timers = [module.Timer(stmt, "f = lambda: 0") for module in (reference, benchjson)]
        runs = [[timer.blocked_autorange().median for timer in timers] for _ in range(9)]
        theirs, ours = map(min, zip(*runs, strict=True))
        figures = f"{theirs * 1e9:.2f} ns", f"{ours * 1e9:.2f} ns", f"{theirs / ours:.3f}x"
        yield f"Timer, `{stmt}`", *figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compare-py", default="/usr/share/benchmark/compare.py")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # pytest-benchmark would load the conftest.py of a project here
        rows = [*comparers(Path(scratch), args.compare_py), *tables(), *overheads()]
    print_table(["Input", "Peer", "Ours", "Ratio"], rows)


if __name__ == "__main__":
    main()
