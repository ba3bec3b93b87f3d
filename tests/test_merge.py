import gzip
import json
import os
import random
import statistics
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchjson
from benchjson.results.model import Device
from benchjson.running.messages import Measured
from benchjson.running.plan import Plan, PlannedBenchmark, PlannedState
from benchjson.running.provenance import run_meta
from benchjson.running.result_file import ResultFile, RunResult
from benchjson.sides.git import Checkout
from benchjson.stats.stopping import Limits
from benchjson.stats.summary import percentile, pooled_stdev
from benchjson.suites.protocol import Target
from benchjson.timers.base import Samples

from builders import (
    A100,
    B200,
    CPU,
    GPU,
    benchmark,
    gpu,
    result,
    sidecar,
    single,
    state,
    summary,
    write,
)
from other_tools import gbench, gbench_rows, save


def with_commit(content, commit, run):
    info = {"format": 1, "version": "0.1.0", "run": run, "complete": True, "commit": commit}
    return content | {"meta": content["meta"] | {"benchjson": info}}


def merged(name, *contents, **options):
    for number, content in enumerate(contents):
        write(Path(name, f"{number}.json"), content)
    return benchjson.merge(name, output=f"{name}.json", **options)


def figures(path):
    from benchjson.analysis.tables import file_tables

    return [
        row.values for t in file_tables("", benchjson.load(path), True).tables for row in t.rows
    ]


def test_repeats_add_up_and_keep_their_samples():
    runs = [[1.0, 2.0, 3.0], [4.0, 5.0, 9.0]]
    for number, samples in enumerate(runs):
        path, mean = Path(f"in/{number}.json"), statistics.mean(samples)
        own = gpu(
            mean,
            noise=statistics.stdev(samples) / mean,
            samples=3,
            walltime=2.0,
            median=samples[1],
            min=samples[0],
        )
        write(
            path, single([*own, summary("nv/cold/bw/item_rate", 8 / mean), sidecar(path, samples)])
        )
    benchjson.merge("in", output="out.json")
    [found] = figures("out.json")
    assert (found["nv/cold/sample_size"], found["nv/cold/walltime"]) == (6, 4.0)
    assert [found[f"{GPU}/{name}"] for name in ("mean", "min", "median")] == [4.0, 1.0, 4.0]
    assert found[f"{GPU}/stdev/absolute"] == pytest.approx(statistics.stdev(runs[0] + runs[1]))
    assert found["nv/cold/bw/item_rate"] == pytest.approx(2.0)
    assert [path.stat().st_size for path in Path("out.json-bin").iterdir()] == [24]


@given(st.lists(st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=6), min_size=2, max_size=5))
def test_a_pooled_stdev_is_that_of_all_samples(runs):
    parts = [(len(r), statistics.mean(r), statistics.stdev(r) if r[1:] else None) for r in runs]
    everything = [sample for run in runs for sample in run]
    assert pooled_stdev(parts) == pytest.approx(statistics.stdev(everything), abs=1e-9)


def test_five_runs_a_side_settle_what_one_cannot():
    generator = random.Random(1)

    def runs(level, scatter=0.003):
        return [single(gpu(level * generator.gauss(1, scatter), noise=0.15)) for _ in range(5)]

    sides = {"ref": runs(1.0), "same": runs(1.0), "slow": runs(1.03), "erratic": runs(1.03, 0.1)}
    paths = {name: merged(name, *contents).path for name, contents in sides.items()}
    verdicts = [
        benchjson.compare("ref.json", paths[name]).rows[0].verdict for name in list(sides)[1:]
    ]
    assert verdicts == ["SAME", "SLOW", "UNSURE"]
    assert benchjson.compare("ref/0.json", "slow/0.json").rows[0].verdict == "UNSURE"


def test_runs_of_one_repetition_become_evidence():
    for name, level in (("ref", 100), ("cmp", 125)):
        runs = [save(f"{name}{n}.txt", gbench(gbench_rows("f", [level + n / 2]))) for n in range(5)]
        benchjson.merge(*runs, output=f"{name}.json")
    assert benchjson.compare("ref.json", "cmp.json").rows[0].verdict == "SLOW"
    later = save("later.json", gbench(gbench_rows("f", [99])))
    grown = benchjson.merge("ref.json", later, output="grown.json")
    assert (grown.states, figures(grown.path)[0]["nv/cpu_only/sample_size"]) == (1, 6)


def test_unlike_hardware_is_never_pooled_and_ids_do_not_matter():
    contents = [
        result(benchmark("k", state(gpu(time), device=device["id"])), devices=[device])
        for time, device in ((1.0, A100), (5.0, B200), (3.0, A100 | {"id": 2}))
    ]
    done = merged("all", *contents)
    tables = benchjson.table(done.path).tables
    assert [(t.device_id, t.device, t.rows[0].values[f"{GPU}/mean"]) for t in tables] == [
        (0, "NVIDIA A100", 2.0),
        (1, "NVIDIA B200", 5.0),
    ]
    assert benchjson.validate(done.path).valid


def test_a_failure_in_one_run_shows_but_a_skip_does_not():
    def run(*reasons):
        return result(
            benchmark("k", *(state(gpu(), {"N": n}, skip=r) for n, r in enumerate(reasons)))
        )

    done = merged("all", run(None, None), run("Unexpected error: no", "busy"))
    rows = benchjson.table(done.path).tables[0].rows
    assert [row.skip_reason for row in rows] == ["Unexpected error: no", None]


def test_commits_are_mixed_only_on_request():
    contents = [with_commit(single(gpu()), commit * 40, commit) for commit in "ab"]
    with pytest.raises(benchjson.UsageError, match=r"aaaaaaaaaa \(all/0.json\).*--mix-commits"):
        merged("all", *contents)
    assert benchjson.load(merged("all", *contents, mix_commits=True).path).info.commit is None


def test_no_run_counts_twice():
    done = merged("all", single(gpu(1.0)), single(gpu(1.0)), single(gpu(2.0)))
    assert done.warnings == ["skipped all/1.json: it is the same run as all/0.json"]
    with pytest.raises(benchjson.UsageError, match="hold the same run"):
        benchjson.merge("all.json", "all/2.json", output="again.json")
    for _ in range(2):
        assert len(benchjson.merge("all", output="all/out.json", force=True).inputs) == 2


def test_a_large_merge_is_the_same_in_one_process_or_several(monkeypatch):
    def run(seed):
        own = random.Random(seed)
        states = [
            [state(gpu(own.random()), {"N": n}) for n in range(size)] for size in (130, 1, 60)
        ]
        return result(*(benchmark(f"k{n}", *members) for n, members in enumerate(states)))

    monkeypatch.setattr("benchjson.results.parallel._BYTES_PER_FORKED_WORKER", 1 << 40)
    whole = Path(merged("all", run(1), run(2)).path).read_bytes()
    monkeypatch.setattr("benchjson.results.parallel._BYTES_PER_FORKED_WORKER", 1)
    benchjson.merge("all", output="again.json.gz")
    assert gzip.decompress(Path("again.json.gz").read_bytes()) == whole
    assert [len(b["states"]) for b in json.loads(whole)["benchmarks"]] == [130, 1, 60]
    assert benchjson.validate("all.json").valid
    damaged = run(2)
    damaged["benchmarks"][2]["states"][-1]["summaries"][1]["data"][0]["value"] = "fast"
    with pytest.raises(benchjson.InputError, match="'fast' is not a number"):
        merged("all", run(1), damaged, force=True)
    assert Path("all.json").read_bytes() == whole
    assert sorted(os.listdir()) == ["again.json.gz", "all", "all.json"]


def test_a_run_that_0_2_0_merged_does_not_count_twice_either():
    path = write(Path("a.json"), single(gpu()))
    earlier = with_commit(single(gpu(2.0)), None, "x")
    earlier["meta"]["benchjson"]["merged"] = [
        "85b03329de42",
        "another",
    ]  # the id that 0.2.0 gives a.json
    with pytest.raises(benchjson.UsageError, match="hold the same run"):
        benchjson.merge(write(Path("b.json"), earlier), path, output="c.json")


@given(st.lists(st.lists(st.integers(1, 2000), min_size=5, max_size=60), min_size=2, max_size=4))
def test_merged_runs_pool_as_the_processes_of_one_run_do(runs):
    planned = PlannedState(Target("", "f", {}, "cpu", 1), 0, {}, [], Limits(), False, None)
    plan = Plan([PlannedBenchmark("f", 0, [], [planned])], [Device(0, "CPU")], {})

    def written(name, processes):
        run = RunResult(plan, run_meta(Path(name).stem, Checkout(), {}, [1]))
        for samples in processes:
            series = {CPU: Samples("CPU Time", list(map(float, samples)))}
            stamps = [0] * len(samples)
            run.states[0].add(Measured(CPU, series, stamps, replicate={"core_probe": 1.0}))
        ResultFile(name, run, with_samples=True).write()
        return name

    parts = [written(f"part{number}.json", [samples]) for number, samples in enumerate(runs)]
    [apart] = figures(benchjson.merge(*parts, output="merged.json", force=True).path)
    [together] = figures(written("whole.json", runs))
    everything = sorted(sample for samples in runs for sample in samples)
    expected = {
        "nv/cpu_only/sample_size": len(everything),
        "bj/cpu_only/time/cpu/floor": percentile(everything, 2),
        f"{CPU}/min": everything[0],
        f"{CPU}/median": percentile(everything, 50),
        f"{CPU}/q3": percentile(everything, 75),
        f"{CPU}/stdev/absolute": statistics.stdev(everything),
    }
    for found in (apart, together):
        assert {tag: found[tag] for tag in expected} == pytest.approx(expected, abs=1e-9)
    assert together[f"{CPU}/mean"] == pytest.approx(statistics.mean(everything))
    assert apart[f"{CPU}/mean"] == pytest.approx(statistics.mean(map(statistics.mean, runs)))


@pytest.mark.parametrize("runs", [1, 2])
def test_fields_that_the_model_does_not_know_are_kept(runs):
    def parts(root):
        [bench] = root["benchmarks"]
        [own], [axis] = bench["states"], bench["axes"]
        mean = next(s for s in own["summaries"] if s["tag"] == f"{GPU}/mean")
        outside = [root, root["meta"], root["devices"][0], bench, axis, axis["values"][0]]
        return [*outside, own, own["axis_values"][0], mean, mean["data"][0]]

    extra = {"name": "unit", "type": "string", "value": "s"}
    for run in range(runs):
        content = result(benchmark("k", state(gpu(1e-3 * (run + 1)), {"N": 1})), devices=[{**A100}])
        for number, part in enumerate(parts(content)):
            part[f"new{run}"] = [number, None]
        parts(content)[-2]["data"].append(extra)
        write(Path(f"in/{run}.json"), content)
    benchjson.merge("in", output="out.json")
    merged = parts(json.loads(Path("out.json").read_text()))
    for run in range(runs):
        assert [part[f"new{run}"] for part in merged] == [[n, None] for n in range(10)]
    assert merged[-2]["data"][1:] == [extra]
