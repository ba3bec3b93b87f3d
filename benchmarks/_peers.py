"""Other tools, run on the same workloads and files."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from importlib import import_module

from _processes import ROOT

NVBENCH_COMPARERS = {"legacy": "nvbench_compare", "robust": "nvbench_compare_robust"}
_PYPERF_SCRIPT = """
import pyperf, workloads
runner = pyperf.Runner()
arguments = runner.parse_args()
for task, name in enumerate(workloads.SIZES):
    wanted = arguments.worker and arguments.worker_task == task
    runner.bench_func(name, workloads.make(name) if wanted else int)
"""


def as_gpu(result):
    """nvbench reads GPU tags only, and robust needs a clock before it says FAST or SLOW."""
    result = json.loads(json.dumps(result).replace("nv/cpu_only/time/cpu", "nv/cold/time/gpu"))
    clock = {"name": "value", "type": "float64", "value": "1e9"}
    for state in (state for benchmark in result["benchmarks"] for state in benchmark["states"]):
        state["summaries"].append({"tag": "nv/cold/sm_clock_rate/mean", "data": [clock]})
    return result


def nvbench_verdicts(tool, ref, cmp):
    """The verdict of each measured row, and whether the exit status is not zero."""
    peer = import_module(f"cuda.bench.scripts.{NVBENCH_COMPARERS[tool]}")
    peer.failure_count = 0  # legacy keeps its exit status in a global
    sys.argv = [tool, "--no-color", str(ref), str(cmp)]
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = peer.main()
    return re.findall(r"\b(FAST|SLOW|SAME|AMBG) *\|$", out.getvalue(), re.MULTILINE), bool(status)


def pyperf_run(path, variables, processes, seconds):
    """pyperf's suite for the dozen workloads, with about `seconds` of values for each."""
    import pyperf

    script = path.with_name("under_pyperf.py")
    script.write_text(_PYPERF_SCRIPT)
    path.unlink(missing_ok=True)
    # pyperf doubles its loops until a value takes --min-time, so one takes 1.4 times that.
    flags = ["-p", str(processes), "-n", "3", "--min-time", str(seconds / processes / 3 / 1.4)]
    variables = variables | {"PYTHONPATH": str(ROOT / "benchmarks"), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, script, *flags, "--copy-env", "-o", path]
    subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
    return pyperf.BenchmarkSuite.load(str(path))
