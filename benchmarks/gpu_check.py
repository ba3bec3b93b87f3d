"""Check CUDA timing on real hardware: python benchmarks/gpu_check.py

Sets cold and batch times beside torch.profiler's kernel times and Triton's do_bench, then counts
false alarms between repeated runs. Exits 1 if a target is missed. Needs 6 GB of GPU memory.
"""

import argparse
import itertools
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

from _processes import ROOT, print_table

sys.path.append(str(ROOT / "src"))  # so that this also runs uninstalled

import torch

import benchjson

import gpu_workloads

CALLS = 30


def profiled(call, flush):
    """Mean seconds in the call's own kernels, with the L2 cache flushed before each or never."""
    l2 = torch.empty(torch.cuda.get_device_properties(0).L2_cache_size, dtype=torch.uint8, device=0)
    call()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as trace:
        for _ in range(CALLS):
            if flush:
                l2.zero_()
                torch.cuda.synchronize()
            call()
        torch.cuda.synchronize()
    own = [
        e for e in trace.events() if e.device_type.name == "CUDA" and "FillFunctor" not in e.name
    ]
    return sum(event.device_time for event in own) / CALLS / 1e6


def is_close(ours, reference):
    return abs(ours - reference) <= max(0.03 * reference, 2e-6)


def accuracy_rows(run):
    from triton.testing import do_bench

    calls = [kernel(size, "cuda:0") for kernel, size in gpu_workloads.SIZES]
    # Before the profiler, which slows launches from then on.
    triton_times = [do_bench(call) / 1e3 for call in calls]
    for row, call, triton in zip(run.tables[0].rows, calls, triton_times, strict=True):
        cold, batch = (row.values[f"nv/{phase}/time/gpu/mean"] for phase in ("cold", "batch"))
        flushed, warm = profiled(call, flush=True), profiled(call, flush=False)
        checks = [
            is_close(cold, flushed),
            is_close(batch, warm),
            abs(cold - flushed) <= abs(triton - flushed),
        ]
        times = [f"{seconds * 1e6:.2f}" for seconds in (flushed, cold, triton, warm, batch)]
        yield [
            "{kernel} {size}".format(**row.axes),
            *times,
            *("yes" if ok else "NO" for ok in checks),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="where to keep the runs")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("this check needs a GPU")
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        paths = [(args.keep or Path(scratch)) / f"{number}.json" for number in range(args.runs)]
        runs = [benchjson.run(gpu_workloads.__file__, output=path, force=True) for path in paths]
        seconds = (time.perf_counter() - start) / args.runs
        counts = Counter(
            row.verdict
            for pair in itertools.combinations(paths, 2)
            for metric in ("gpu", "batch")
            for row in benchjson.compare(*pair, metric=metric).rows
        )
    print(f"{torch.cuda.get_device_name()}; {runs[0].result.meta.benchjson.versions}\n")
    rows = list(accuracy_rows(runs[0]))
    header = ["Kernel", "Profiler, flushed (us)", "Cold", "do_bench", "Profiler, warm", "Batch"]
    print_table([*header, "Cold close", "Batch close", "Closer than do_bench"], rows)
    print(f"Repeated runs, cold and batch: {dict(counts)}. A run took {seconds:.0f} s.")
    return int(any("NO" in row for row in rows) or counts["FAST"] + counts["SLOW"] > 0)


if __name__ == "__main__":
    sys.exit(main())
