"""Check CUDA timing on real hardware: python benchmarks/gpu_check.py

Sets our times beside nvbench's and Triton's do_bench, with Nsight Compute as the reference. Then
judges unchanged code. Exits 1 if a target is missed or cannot be checked.
"""

import argparse
import itertools
import os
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

SUITE = Path(__file__).with_name("gpu_workloads.py")
KERNEL, GPU = "bj/kernel/time/gpu/mean", "nv/cold/time/gpu/mean"
LEAST_SECONDS = 20e-6  # Nsight Compute reads about 1 us high, which is too much below this

NVBENCH = """
import sys, torch, cuda.bench as bench, gpu_workloads
def workload(state):
    call = gpu_workloads.WORKLOADS[state.get_string("name")]()
    torch.cuda.synchronize()
    def launcher(launch):
        with torch.cuda.stream(torch.cuda.ExternalStream(launch.get_stream().addressof())):
            call()
    state.exec(launcher)
bench.register(workload).add_string_axis("name", list(gpu_workloads.WORKLOADS))
bench.run_all_benchmarks(["nvbench", "--timeout", "3", "--json", sys.argv[1]])
"""
DO_BENCH = """
import triton.testing, gpu_workloads
for name, make in gpu_workloads.WORKLOADS.items():
    print(name, triton.testing.do_bench(make()) / 1e3)
"""


def timed(*arguments):
    """What a new Python prints, or None if it fails; and its seconds, the imports included."""
    places = [str(SUITE.parent), str(ROOT / "src"), os.environ.get("PYTHONPATH")]
    start, path = time.perf_counter(), os.pathsep.join(filter(None, places))
    env = os.environ | {"PYTHONPATH": path, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)
    if done.returncode:
        print(f"A run failed: {done.stderr[-600:]}", file=sys.stderr)
    return None if done.returncode else done.stdout, time.perf_counter() - start


def bench_run(path, benchmark, *flags):
    return timed(ROOT / "scripts/bench-run", SUITE, "-b", benchmark, "-o", path, "--force", *flags)[
        1
    ]


def figures(path, tag, kernels=False):
    """By the value of each state's first axis, and summed over its rows."""
    found = Counter()
    for table in benchjson.table(path, kernels=kernels).tables if path.exists() else ():
        for row in (row for row in table.rows if tag in row.values):
            found[next(iter(row.axes.values()))] += row.values[tag]
    return found


def accuracy(home, seconds):
    bench_run(home / "ncu.json", "workload", "--counters", "--no-trace", "--processes", "1")
    reference = figures(home / "ncu.json", "time", kernels=True)
    _, seconds["nvbench"] = timed("-c", NVBENCH, home / "nvbench.json")
    printed, seconds["do_bench"] = timed("-c", DO_BENCH)
    tools = {
        "bench-run": figures(home / "0.json", KERNEL),
        "nvbench": figures(home / "nvbench.json", GPU),
        "do_bench": {name: float(t) for name, t in map(str.split, (printed or "").splitlines())},
    }
    columns = [reference, *tools.values()]
    rows = ([n, *(f"{own.get(n, 0) * 1e6:.1f}" for own in columns)] for n in tools["bench-run"])
    print_table(["Microseconds", "Nsight Compute", *tools], rows)
    # Nsight Compute flushes the cache before each kernel, so it is no reference for several.
    launches = figures(home / "ncu.json", "calls", kernels=True)
    reference = {name: time for name, time in reference.items() if launches[name] == 1}
    for tool, own in tools.items():
        far = [abs(own[n] / t - 1) for n, t in reference.items() if t >= LEAST_SECONDS and n in own]
        middle, worst = (statistics.median(far), max(far)) if far else (None, None)
        is_ours = tool == "bench-run"
        yield f"{tool}: median distance", middle, 0.02 if is_ours else None
        yield f"{tool}: worst distance", worst, 0.05 if is_ours else None
        yield f"{tool}: seconds for a run", seconds[tool], 9 if is_ours else None


def placement(home):
    bench_run(home / "placed.json", "placed")
    found = figures(home / "placed.json", KERNEL)
    for way in ("side stream", "graph", "waits", "JAX"):
        distance = abs(found[way] / found["plain"] - 1) if found[way] and found["plain"] else None
        yield f"{way}: distance from one stream", distance, 0.05


def verdicts(paths):
    pairs = itertools.combinations(paths, 2)
    counts = Counter(row.verdict for pair in pairs for row in benchjson.compare(*pair).rows)
    yield "unchanged runs: share not SAME", 1 - counts["SAME"] / counts.total(), 0.1
    yield (
        "unchanged runs: share FAST or SLOW",
        (counts["FAST"] + counts["SLOW"]) / counts.total(),
        0.01,
    )
    start, sides = (
        time.perf_counter(),
        {"ref_env": {"WHICH_SIDE": "0"}, "cmp_env": {"WHICH_SIDE": "1"}},
    )
    rows = benchjson.ab(SUITE, benchmarks=["workload"], **sides).rows
    yield "bench-ab: seconds", time.perf_counter() - start, 20
    widths = [(row.high - row.low) / 2 for row in rows if row.low is not None]
    yield "bench-ab: half the median interval", statistics.median(widths), 0.007


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="where to keep the runs")
    args = parser.parse_args()
    if timed("-c", "import torch; assert torch.cuda.is_available(), 'no GPU'")[0] is None:
        sys.exit("this check needs torch and a GPU")
    with tempfile.TemporaryDirectory() as scratch:
        home = args.keep or Path(scratch)
        paths = [home / f"{number}.json" for number in range(args.runs)]
        seconds = {"bench-run": statistics.median(bench_run(path, "workload") for path in paths)}
        checks = [*accuracy(home, seconds), *placement(home), *verdicts(paths)]
    rows, missed = [], False
    for name, value, most in checks:
        is_met = most is None or (value is not None and value <= most)
        shown = "unknown" if value is None else f"{value:.3g}"
        rows.append([name, shown, most or "", "" if is_met else "MISSED"])
        missed |= not is_met
    print_table(["Figure", "Measured", "At most", ""], rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
