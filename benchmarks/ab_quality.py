"""How well bench-ab tells real extra work from none, beside sequential runs given as long."""

import argparse
import contextlib
import io
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from _load import bursty_load
from _peers import NVBENCH_COMPARERS, as_gpu, nvbench_verdicts, pyperf_run, pyperf_verdicts
from _processes import ROOT, installed, print_table

WORKLOADS = ROOT / "benchmarks" / "workloads.py"
STATES = 12
EXTRAS = {"Unchanged": "0.00", "5% more work": "0.05", "10% more work": "0.10"}


def interleaved(path, extra, *flags):
    sides = ["--ref-env", "EXTRA=0.0", "--cmp-env", f"EXTRA={extra}"]
    start = time.perf_counter()
    done = subprocess.run(
        [installed("bench-ab"), path, *sides, "--format", "json", *flags], capture_output=True
    )
    return json.loads(done.stdout)["rows"], time.perf_counter() - start


def sequential(extra, seconds, scratch):
    """Each peer's verdicts on one run of each side, the two runs sharing `seconds`."""
    each = seconds / 2 / STATES
    for side, amount in (("ref", "0"), ("cmp", extra)):
        variables, path = {"EXTRA": amount}, scratch / f"{side}.json"
        flags = ["--processes", "1", "--min-time", str(each), "-o", path, "--force", "--no-samples"]
        subprocess.run(
            [installed("bench-run"), WORKLOADS, *flags],
            env=os.environ | variables,
            capture_output=True,
            check=True,
        )
        path.write_text(json.dumps(as_gpu(json.loads(path.read_text()))))
    for side, amount in (("ref", "0"), ("cmp", extra)):
        # Starting its processes takes pyperf the other half of its time.
        pyperf_run(scratch / f"pyperf-{side}.json", {"EXTRA": amount}, 2, each / 2)
    with contextlib.redirect_stderr(io.StringIO()):
        files = scratch / "ref.json", scratch / "cmp.json"
        verdicts = {tool: nvbench_verdicts(tool, *files)[0] for tool in NVBENCH_COMPARERS}
    return {
        "pyperf": pyperf_verdicts(scratch / "pyperf-ref.json", scratch / "pyperf-cmp.json"),
        **verdicts,
    }


def coverage(runs, unchanged):
    """Extra work is not exactly extra time, so there the truth is the mean over all runs."""
    held = []
    for rows in zip(*runs, strict=True):
        truth = 0 if unchanged else statistics.mean(row["change"] for row in rows)
        held += [row["low"] <= truth <= row["high"] for row in rows]
    return statistics.mean(held)


def shares(counts):
    return ", ".join(
        f"{count / counts.total():.0%} {verdict}" for verdict, count in counts.most_common()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=8, help="of bench-ab, for each change")
    parser.add_argument("--peer-runs", type=int, default=2)
    parser.add_argument("--load", action="store_true", help="with a bursty load on every core")
    parser.add_argument("--torch", action="store_true", help="also time a dozen torch states")
    args = parser.parse_args()
    table = []
    with tempfile.TemporaryDirectory() as scratch, bursty_load(args.load):
        for label, extra in EXTRAS.items():
            runs, durations = zip(
                *(interleaved(WORKLOADS, extra) for _ in range(args.runs)), strict=True
            )
            peers = defaultdict(Counter)
            for _ in range(args.peer_runs):
                for tool, verdicts in sequential(
                    extra, statistics.mean(durations), Path(scratch)
                ).items():
                    peers[tool].update(verdicts)
            counts = Counter(row["verdict"] for rows in runs for row in rows)
            ours = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
            took = f"{statistics.mean(durations):.0f} s, at most {max(durations):.0f}"
            held = f"{coverage(runs, label == 'Unchanged'):.0%}"
            table.append([label, ours, held, took, *map(shares, peers.values())])
        print_table(["Change", "bench-ab", "Intervals hold", "Time", *peers], table)
        if args.torch:
            rows, took = interleaved(WORKLOADS.with_name("torch_workloads.py"), "0.05")
            verdicts = shares(Counter(row["verdict"] for row in rows))
            print(f"12 torch states, 5% more work: {verdicts} in {took:.0f} s.")


if __name__ == "__main__":
    main()
