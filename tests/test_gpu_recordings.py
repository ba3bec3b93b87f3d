"""The CUDA timer and the verdicts on what a real GPU recorded. Skipped without the recordings."""

import gzip
import itertools
import json
import statistics
from collections import Counter

import pytest

import benchjson as bj
from benchjson.results import tags
from benchjson.results.kernels import short_names
from benchjson.running.counters import read_launches

from conftest import ROOT
from virtual import Gpu, Time, gpu_result

RECORDINGS = ROOT.parent / "shared" / "data" / "gpu"
pytestmark = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="needs the GPU recordings")


class Replay(Gpu):
    """Each set-up plays the next recorded process: its kernels, gaps, times and launches."""

    def __init__(self, processes):
        super().__init__(Time())
        self.processes = processes

    def benchmark(self, name):
        processes = itertools.cycle(self.processes)

        def function(state):
            process = next(processes)
            series, records = process["workloads"][name], process["records"][name][0]
            times = {how: itertools.cycle(series[f"busy/{how}"]) for how in ("read", "write")}
            busy = statistics.mean(series["busy/read"])
            # The recorded blocker was not checked, so in one process the events hold the launch.
            idle = min(statistics.median(series["events/read"]) - self.EVENT - busy, busy / 2 + 5e3)
            launch = series["launch_ns"]
            state.exec(lambda: self.play(records, next(times[self.flushed]), idle, launch))

        return function

    def play(self, records, busy, idle, launch):
        """The time that the events had beyond the kernels goes into equal gaps."""
        scale, count = busy / sum(end - start for start, end, *_ in records), len(records)
        for start, end, name, stream in records:
            seconds, gap = (end - start) * scale / 1e9, round(max(idle, 0) / count)
            self.launch(seconds, launch / count / 1e9, stream, name, gap=gap)


@pytest.fixture(scope="module")
def processes():
    paths = sorted((RECORDINGS / "methods").glob("*.json.gz"))
    return [json.loads(gzip.decompress(path.read_bytes())) for path in paths]


def replayed(path, processes):
    gpu = Replay(processes)
    return gpu_result(path, {n: gpu.benchmark(n) for n in sorted(processes[0]["records"])}, gpu)


def nsight_times(name):
    text = (RECORDINGS / "ncu" / "cold.csv").read_text("utf-8")
    calls = read_launches(text, f"{name}#").values()
    return [[launch.metrics["gpu__time_duration.sum"] / 1e9 for launch in call] for call in calls]


def test_kernel_times_are_near_those_of_nsight_compute(processes):
    distances = []
    for table in bj.table(replayed("run.json", processes[:5])).tables:
        calls, [row] = nsight_times(table.benchmark), table.rows
        assert "trace" not in (row.notes or "")
        reference = statistics.median(map(sum, calls))
        if reference >= 20e-6 and len(calls[0]) == 1:
            distances.append(abs(row.values[f"{tags.KERNEL}/mean"] / reference - 1))
    assert len(distances) == 7
    assert statistics.median(distances) < 0.02
    assert max(distances) < 0.05


def verdicts(paths):
    pairs = itertools.combinations(paths, 2)
    return Counter(row.verdict for pair in pairs for row in bj.compare(*pair).rows)


def test_replayed_runs_of_unchanged_code_are_the_same(processes):
    found = verdicts([replayed(f"{n}.json", processes[n : n + 5]) for n in (0, 5, 10)])
    assert found["SAME"] >= 0.9 * found.total()
    assert found["FAST"] + found["SLOW"] == 0


def test_recorded_runs_of_unchanged_code_are_the_same():
    found = verdicts(sorted((RECORDINGS / "bench-run").glob("ours?.json")))
    assert found["SAME"] >= 0.8 * found.total() > 0
    assert found["FAST"] + found["SLOW"] == 0


def test_recorded_kernels_get_short_names(processes):
    for trials in processes[0]["records"].values():
        names = short_names(list({record[2] for record in trials[0]}))
        assert not any("::" in name or "<" in name or len(name) > 64 for name in names)
