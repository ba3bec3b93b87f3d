import json
import random
import threading
import time
from pathlib import Path

import pytest

import benchjson
from benchjson.results.identity import state_key
from benchjson.running import local
from benchjson.running.measurements import Measurements
from benchjson.running.messages import Measured, Preload
from benchjson.running.plan import PlannedState
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Target
from benchjson.timers.base import Samples

from builders import benchmark, cpu, result, state, write
from conftest import ROOT
from suites import ON_VIRTUAL_GPUS, QUICK, states_of, suite

GRID = """
    @bj.benchmark(axes={"n": bj.pow2(1, 2, 3), "kind": ["a", "b"]})
    def total(state, n, kind):
        state.exec(lambda: sum(range(n)))

    @bj.benchmark
    def absent(state):
        state.skip("not today")
"""
MANY = '@bj.benchmark(axes={{"n": list(range({}))}})\ndef f(state, n): ...\n'


def listed(path, count, **options):
    return [
        {
            s.axes["n"]
            for s in benchjson.list_benchmarks(path, shard=(index, count), **options).states
        }
        for index in range(1, count + 1)
    ]


def outline(path):
    content = json.loads(Path(path).read_text())
    for own in content["benchmarks"]:
        for point in own["states"]:
            point["summaries"] = sorted(summary["tag"] for summary in point["summaries"])
    return content["devices"], content["benchmarks"]


def test_shares_cover_the_suite_once_and_stay_put_as_it_grows():
    small, large = (listed(suite(MANY.format(count)), 3) for count in (40, 60))
    assert sorted(n for share in small for n in share) == list(range(40))
    assert all(before <= after for before, after in zip(small, large, strict=True))
    assert (
        state_key("f", {"n": 1, "m": "a"}).digest()
        == state_key("f", {"m": "a", "n": 1.0}, 3).digest()
    )
    # As 0.2.0 has them.
    assert state_key("copy", {"n": 1024, "threads": 1}).digest().hex() == "9941adab2b02baa20ac946dc"
    assert (
        state_key("scan", {"threads": 2, "q": 0.5, "T": "f32"}).digest().hex()
        == "e76a0d1f8b7d1ec47bd5f548"
    )
    assert state_key("排序", {"x": 2.0}).digest().hex() == "1672fb596faa4a06ea3b4c56"


def test_balanced_shares_are_within_a_tenth_of_ideal():
    generator = random.Random(1)
    seconds = [generator.lognormvariate(0, 1.2) for _ in range(60)]
    states = [state(cpu(walltime=s), {"n": n, "threads": 1}) for n, s in enumerate(seconds[:55])]
    old = write(Path("old.json"), result(benchmark("f", *states)))
    shares = listed(suite(MANY.format(55)), 4, balance=old)
    assert max(sum(seconds[n] for n in share) for share in shares) < 1.1 * sum(seconds[:55]) / 4
    assert sum(map(len, listed(suite(MANY.format(60)), 2, balance=old))) == 60


def test_merged_shards_are_like_one_whole_run(command):
    flags = [suite(GRID), *QUICK, "--processes", "2", "-q"]
    assert command("run", *flags, "-o", "whole.json").status == 0
    for index in range(1, 6):  # some get no state
        assert command("run", *flags, "--shard", f"{index}/5", "-o", "parts/").status == 0
    parts = sorted(Path("parts").glob("*.json"), key=lambda path: path.name[-9:])

    status, _, err = command("json", "merge", *parts[1:-1], "-o", "merged.json")
    assert (status, "missing shards: 1/5, 5/5" in err, Path("merged.json").exists()) == (
        2,
        True,
        False,
    )
    assert command("json", "merge", *parts[1:], "-o", "some.json", "--allow-missing").status == 0
    assert benchjson.load("some.json").unfinished

    assert command("json", "merge", "parts", "-o", "merged.json").status == 0
    assert outline("merged.json") == outline("whole.json")
    Path("parts").rename("gone")
    assert benchjson.validate("merged.json").valid
    assert benchjson.plot("merged.json", kind="timeline").figures
    assert benchjson.compare("whole.json", "merged.json").rows[0].statistic == "floor"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--shard 0/2", "counts from 1"),
        ("--shard 3/2", "counts from 1"),
        ("--balance old.json", "needs --shard"),
        ("--shard 1/2 --balance old.json", "no walltime for any of these states"),
        ("--without total:n=3", "--without 'n=3' selects nothing; n takes: 2, 4, 8"),
        ("--without n", "write AXIS=VALUES"),
    ],
)
def test_wrong_flags(command, flags, message):
    write(Path("old.json"), result(benchmark("other", state(cpu(walltime=1.0)))))
    status, _, err = command("run", suite(GRID), "--list", *flags.split())
    assert (status, message in err) == (2, True)


def test_states_can_be_left_out(command):
    flags = ["--without", "total:n=2^3", "--without", "kind=[a]", "--processes", "1"]
    command("run", suite(GRID), *QUICK, *flags, "-o", "a.json")
    assert list(states_of("a.json")) == ["total n=2^1 kind=b", "total n=2^2 kind=b", "absent"]


class Machine:
    """Stands in for the worker processes, and notes which devices were busy together."""

    def __init__(self, meeting):
        self.busy, self.seen, self.lock = [], set(), threading.Lock()
        self.states, self.meeting = [], threading.Barrier(meeting, timeout=30)

    def __call__(self, threads):
        self.threads = threads
        return self

    def __enter__(self):
        return self

    def __exit__(self, *exception): ...

    def ask(self, request, *rest):
        if isinstance(request, Preload):
            return None  # so no worker is forked
        device = request.target.device
        with self.lock:
            self.busy.append(device)
            self.seen.add(tuple(sorted(self.busy)))
        if device != "cpu" and request.target.labels["n"] == 0 and not request.progress.runs:
            self.meeting.wait()
        time.sleep(0.002)
        with self.lock:
            self.busy.remove(device)
        return Measured("t", {"t": Samples("", [1.0])}, final=request.progress.runs == 1)

    def add(self, number, run):
        self.states[number].add(run)

    def close(self): ...

    while_waiting = close


@pytest.mark.parametrize("jobs", [1, 2, 4])
def test_jobs_use_several_gpus_at_once_but_never_one_twice(jobs):
    machine = Machine(jobs)
    states = [
        PlannedState(Target("a.py", "f", {"n": n}, device, 1), 0, {}, [], Limits(), False, None)
        for device in ("cpu", "cuda:0", "cuda:1", "cuda:2", "cuda:3")
        for n in range(3)
    ]
    machine.states = [Measurements() for _ in states]
    local.measure_here(states, machine, local.Replication(2, False), jobs, machine, machine(1))
    assert all(len(own.runs) == 2 for own in machine.states)
    assert max(map(len, machine.seen)) == jobs
    assert all(
        len(set(busy)) == len(busy) and (busy == ("cpu",) or "cpu" not in busy)
        for busy in machine.seen
    )


def test_jobs_give_the_result_that_one_job_gives(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    flags = [suite(ON_VIRTUAL_GPUS), *QUICK, "--processes", "2", "--devices", "all", "-q"]
    assert [command("run", *flags, "--jobs", n, "-o", f"{n}.json").status for n in (1, 2)] == [0, 0]
    assert outline("2.json") == outline("1.json")
    assert {row.change for row in benchjson.compare("1.json", "2.json").rows} == {0.0}
    assert "uuid" not in Path("2.json").read_text()
