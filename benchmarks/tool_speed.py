"""Time bench-compare and bench-walltime beside nvbench's tools, as whole processes."""

import argparse
import sys
import tempfile
from pathlib import Path

from _processes import SHARED, best_of, installed, make_suite, print_table

# Files, states per file, samples per state.
SHAPES = [(50, 200, 0), (1, 5000, 0), (5, 200, 1000), (1, 50, 0), (1000, 10, 0), (500, 200, 0)]
API = "import sys, benchjson; benchjson.to_text(benchjson.{}(*sys.argv[1:]))"


def measure(job, peer, paths, repeats):
    ours = installed(f"bench-{job}")
    commands = [
        [installed(peer), *paths],
        [ours, *paths],
        [ours, *paths, "--jobs", "1"],
        [sys.executable, "-c", API.format(job), *paths],
    ]
    (theirs, their_memory), (mine, _), (serial, memory), (api, _) = best_of(commands, repeats)
    ratios = [f"{theirs / seconds:.1f}x" for seconds in (mine, serial, api)]
    return [f"{theirs:.2f} s", f"{mine:.2f} s", *ratios, f"{their_memory:.0f}", f"{memory:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generator", default=SHARED / "tools" / "make_suite.py")
    parser.add_argument("--keep", type=Path, help="where to keep the generated inputs (3 GB)")
    parser.add_argument("--quick", action="store_true", help="leave out the largest inputs")
    args = parser.parse_args()
    compare, walltime = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for files, states, samples in SHAPES[:4] if args.quick else SHAPES:
            ref, cmp = make_suite(
                args.generator, args.keep or Path(scratch), files, states, samples
            )
            name = f"{files} x {states}" + (f", {samples} samples" if samples else "")
            repeats = 2 if files * states > 50_000 else 5
            compare.append(
                [name, *measure("compare", "nvbench-compare-robust", [ref, cmp], repeats)]
            )
            walltime.append([name, *measure("walltime", "nvbench-walltime", [ref], repeats)])
    columns = ["nvbench", "ours", "Ratio", "One core", "Python API", "nvbench MB", "Our MB"]
    print_table(["bench-compare", *columns], compare)
    print_table(["bench-walltime", *columns], walltime)


if __name__ == "__main__":
    main()
