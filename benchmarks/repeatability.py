"""How far each tool's figure moves between runs of unchanged code, and what its loop costs.

Every tool measures each of the dozen workloads for the same 0.3 s, in turns.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import benchjson

from _load import bursty_load
from _peers import pyperf_run
from _processes import ROOT, print_table

SECONDS = 0.3
FLOOR = "bj/cpu_only/time/cpu/floor"
TORCH = f"""
import json, sys, workloads
from torch.utils.benchmark import Timer
timers = (Timer("call()", globals={{"call": workloads.make(name)}}) for name in workloads.SIZES)
medians = [timer.blocked_autorange(min_run_time={SECONDS}).median for timer in timers]
with open(sys.argv[1], "w") as file:
    json.dump(medians, file)
"""
PYTEST = """
import pytest, workloads
@pytest.mark.parametrize("name", workloads.SIZES)
def test_workload(benchmark, name):
    benchmark(workloads.make(name))
"""
EMPTY = "import benchjson\n@benchjson.benchmark()\ndef empty(state): state.exec(lambda: None)"


def python(*arguments, cwd):
    variables = {"PYTHONPATH": str(ROOT / "benchmarks"), "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        check=True,
    )


def ours(scratch):
    run = benchjson.run(ROOT / "benchmarks" / "workloads.py", output=scratch, min_time=SECONDS)
    return [row.values[FLOOR] for row in run.tables[0].rows]


def torch_median(scratch):
    python("-c", TORCH, "torch.json", cwd=scratch)
    return json.loads((scratch / "torch.json").read_text())


def pytest_median(scratch):
    (scratch / "test_workloads.py").write_text(PYTEST)
    python(
        "-m",
        "pytest",
        f"--benchmark-max-time={SECONDS}",
        "--benchmark-json=pytest.json",
        cwd=scratch,
    )
    return [
        b["stats"]["median"]
        for b in json.loads((scratch / "pytest.json").read_text())["benchmarks"]
    ]


def pyperf_mean(scratch):
    return [benchmark.mean() for benchmark in pyperf_run(scratch / "pyperf.json", {}, 5, SECONDS)]


TOOLS = {
    "bench-run (floor)": ours,
    "torch.utils.benchmark (median)": torch_median,
    "pytest-benchmark (median)": pytest_median,
    "pyperf (mean)": pyperf_mean,
}


def overhead(scratch):
    (scratch / "empty.py").write_text(EMPTY)
    mine = benchjson.run(scratch / "empty.py", output=scratch).tables[0].rows[0].values
    theirs = statistics.median(timeit.repeat(lambda: None, number=20_000, repeat=400)) / 20_000
    median = mine["nv/cpu_only/time/cpu/median"]
    print(f"An empty call: {median * 1e9:.1f} ns, {median / theirs:.2f} times timeit's.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=8, help="about 35 s each")
    parser.add_argument("--load", action="store_true", help="with a bursty load on every core")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        overhead(Path(scratch))
        with bursty_load(args.load):
            rounds = [[tool(Path(scratch)) for tool in TOOLS.values()] for _ in range(args.runs)]
    rows = []
    for name, runs in zip(TOOLS, zip(*rounds, strict=True), strict=True):
        spreads = [statistics.stdev(map(math.log, figures)) for figures in zip(*runs, strict=True)]
        rows.append(
            [name, *(f"{pick(spreads):.2%}" for pick in (statistics.median, statistics.mean, max))]
        )
    print_table(["Stdev between runs", "Median workload", "Mean", "Worst"], rows)


if __name__ == "__main__":
    main()
