"""Benchmark files for tests that start real workers. No test judges their times."""

import json
import subprocess
import textwrap
import time
from pathlib import Path

QUICK = ["--min-time", "0.002", "--min-samples", "6"]
HEAD = "import os, sys, time\nimport benchjson as bj\n"


def suite(body, name="suite.py"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(HEAD + textwrap.dedent(body), encoding="utf-8")
    return path


def states_of(path):
    """By benchmark name and state name, each with its summaries' main values under `values`."""
    return {
        f"{benchmark['name']} {state['name'].partition(' ')[2]}".removesuffix(" threads=1"): state
        | {"values": {s["tag"]: s["data"][0]["value"] for s in state["summaries"]}}
        for benchmark in json.loads(Path(path).read_text(encoding="utf-8"))["benchmarks"]
        for state in benchmark["states"]
    }


def git(*arguments):
    identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    return subprocess.run(
        ["git", *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


PLAIN = """
    @bj.benchmark(axes={"n": bj.pow2(2, 4)})
    def total(state, n):
        state.count(elements=n, flops=n, bytes_read=8 * n)
        state.summary("Size", 8 * n, "B")
        state.exec(lambda: sum(range(n)))

    @bj.benchmark
    def absent(state):
        state.skip("not today")
"""

# Gives each measuring process two invented GPUs. It needs this directory on PYTHONPATH.
ON_VIRTUAL_GPUS = """
    import sys, virtual
    from benchjson.running.worker import serve
    from benchjson.timers import devices, torch_gpu

    clock = virtual.Time()
    gpu = virtual.Gpu(clock)
    gpus = [{"id": n, "name": f"GPU {n}", "sm_version": 900, "uuid": f"fake{n}"} for n in (0, 1)]
    torch_gpu.find_gpus = lambda: (gpus, "")
    sys.modules["torch"] = None  # importing it would only take time
    devices._gpu, serve.Clocks = lambda index: gpu, lambda: clock.clocks

    @bj.benchmark(axes={"n": [1, 2, 3, 4]}, devices=["cpu", "cuda"])
    def f(state, n):
        state.summary("Place", state.device)
        on_cpu = state.device == "cpu"
        state.exec(lambda: clock.spend(1e-4) if on_cpu else gpu.launch(n * 1e-4))
"""
