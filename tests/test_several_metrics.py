"""Several metrics under one gate, memory's verdicts, percentiles, and an axis within one file."""

import json
import random
import statistics
from pathlib import Path

import pytest

import benchjson
from benchjson.analysis.compare import open_rows
from benchjson.analysis.rules import Rules
from benchjson.results import inputs, tags
from benchjson.results.model import Summary
from benchjson.results.reader import read_result

from builders import (
    CPU,
    benchmark,
    cpu,
    datum,
    gpu,
    result,
    sidecar,
    single,
    state,
    summary,
    write,
)

MIB = 1 << 20
BOTH = ("--metric", "time", "--metric", "memory")


def sized(size, time=1e-3, estimated=False):
    marks = [summary(tags.MEMORY_ESTIMATED, 1)] * estimated
    return single([*cpu(time), summary(tags.CALL_MEMORY, size, hint="bytes"), *marks])


def verdicts(found):
    return [row.verdict for row in found.rows]


def test_a_row_per_metric_and_one_gate(command, pair, monkeypatch):
    files, reads = pair(sized(MIB), sized(2 * MIB)), []
    monkeypatch.setattr(inputs, "read_result", lambda *a: reads.append(a) or read_result(*a))
    status, out, _ = command("compare", *files, *BOTH)
    assert (status, len(reads)) == (1, 2)
    assert "Gate failed: 1 MORE" in out and "SLOW" not in out
    assert "Geomean change in memory: 2.00× more" in out
    rows = json.loads(command("compare", *files, *BOTH, "--format", "json").out)["rows"]
    assert [(r["metric_name"], r["verdict"]) for r in rows] == [
        ("time", "SAME"),
        ("memory", "SLOW"),
    ]
    assert "1 LESS" in command("compare", *files[::-1], "--metric", "memory").out


def test_the_configuration_names_metrics_and_a_flag_overrides_it(compare):
    Path("pyproject.toml").write_text('[tool.benchjson]\nmetric = ["time", "memory"]\n')
    assert verdicts(compare(sized(MIB), sized(2 * MIB))) == ["SAME", "SLOW"]
    assert compare(sized(MIB), sized(2 * MIB), metric="time").passed


def test_each_metric_has_its_own_direction(compare):
    def side(factor):
        rate = summary(tags.BANDWIDTHS[0], 1e9 / factor)
        return single([*gpu(1e-3 * factor), rate, summary("score", 10.0 * factor)])

    found = compare(side(1), side(2), metric=["time", "bandwidth", "score"], higher_is_better=True)
    assert verdicts(found) == ["SLOW", "SLOW", "FAST"]


def test_the_rows_of_all_metrics_share_the_error_rate(compare):
    def side(states):
        return result(benchmark("k", *(state(gpu(median=1e-3), {"n": n}) for n in range(states))))

    two = compare(side(50), side(50), metric=["time", "median"]).rows[0]
    assert two.high == compare(side(100), side(100)).rows[0].high
    assert two.high > compare(side(50), side(50)).rows[0].high


@pytest.mark.parametrize(
    ("ref", "cmp", "verdict"),
    [
        (sized(0), sized(96), "SAME"),
        (sized(32), sized(700), "SAME"),
        (sized(0), sized(5000), "SLOW"),
        (sized(50_000), sized(55_000), "SLOW"),
        (sized(MIB, estimated=True), sized(2 * MIB, estimated=True), "UNSURE"),
        (sized(80 * MIB, estimated=True), sized(99 * MIB, estimated=True), "UNSURE"),
        (sized(80 * MIB), sized(90 * MIB, estimated=True), "UNSURE"),
        (sized(80 * MIB), sized(160 * MIB, estimated=True), "SLOW"),
    ],
)
def test_memory_is_judged_beyond_its_jitter(compare, ref, cmp, verdict):
    assert verdicts(compare(ref, cmp, metric="memory")) == [verdict]


def sampled(name, size, slow_share=0.0, seed=0, calls=1):
    draw, path = random.Random(seed), Path(name)
    slow = round(size * slow_share)
    samples = [draw.gauss(1e-3, 3e-6) * (3 if n < slow else 1) for n in range(size)]
    mean = statistics.fmean(samples)
    noise, middle = statistics.stdev(samples) / mean, statistics.median(samples)
    named = sidecar(path, samples) | {"tag": tags.SAMPLE_TIMES[CPU]}
    own = cpu(mean, noise=noise, samples=size, median=middle)
    return write(path, single([*own, named, summary(tags.CALLS, size * calls)]))


@pytest.mark.parametrize(
    ("size", "slow_share", "expected"),
    [
        (1000, 0, ["SAME", "SAME"]),
        (1000, 0.1, ["SLOW", "SLOW"]),
        (2000, 0.02, ["not SLOW", "SLOW"]),
        (40, 0, ["UNSURE", "UNSURE"]),
        (40, 0.025, ["UNSURE", "UNSURE"]),
        (40, 1, ["SLOW", "SLOW"]),
    ],
)
def test_percentiles_see_slow_calls_and_need_samples(size, slow_share, expected):
    files = sampled("a.json", size), sampled("b.json", size, slow_share, seed=1)
    found = benchjson.compare(*files, metric=["p95", "p99"])
    for row, wanted in zip(found.rows, expected, strict=True):
        assert row.verdict != "SLOW" if wanted == "not SLOW" else row.verdict == wanted


def test_one_line_says_why_there_is_no_percentile(command, pair):
    blocks = sampled("a.json", 200, calls=50)
    status, _, err = command("compare", blocks, blocks, "--metric", "p99")
    assert status == 2 and "average of a block" in err and err.count("\n") == 1
    status, _, err = command("compare", *pair(sized(1), sized(1)), "--metric", "p95")
    assert status == 2 and "samples were not kept" in err


def interleaved(side, floors):
    def replicate(number, floor):
        fields = {"samples": 9, "mean": 2e-3, "median": 2e-3, "floor": floor}
        fields |= {"run": "r", "pair": number, "side": side}
        return {"tag": tags.replicate(CPU, number), "data": [datum(*f) for f in fields.items()]}

    own = [*cpu(2e-3, noise=0.3, median=2e-3, min=min(floors)), summary(tags.INTERIM_CHECKS, 1)]
    return write(Path(f"{side}.json"), single([*own, *map(replicate, range(6), floors)]))


def test_min_and_median_are_judged_by_their_own_pairs():
    ref = interleaved("ref", [1e-3] * 6)
    found = benchjson.compare(ref, interleaved("cmp", [1.04e-3] * 6), metric=["median", "min"])
    assert [(row.verdict, row.pairs) for row in found.rows] == [("SAME", 6), ("SLOW", 6)]


def test_a_state_stays_open_while_any_of_its_rows_is_unsure():
    files = interleaved("ref", [1e-3] * 6), interleaved("cmp", [0.8e-3, 1.3e-3] * 3)
    results = [read_result(str(file), Summary) for file in files]
    assert not open_rows(Rules({}), False, *results)
    assert len(open_rows(Rules({"metric": ["time", "min"]}), False, *results)) == 1


@pytest.fixture
def variants():
    times = {("a", 1): 1e-3, ("b", 1): 2e-3, ("c", 1): 5e-4, ("a", 2): 1e-3, ("b", 2): 3e-3}
    states = [state(gpu(time), {"impl": impl, "n": n}) for (impl, n), time in times.items()]
    states.append(state(None, {"impl": "c", "n": 2}, skip=tags.failure("no memory")))
    return write(Path("one.json"), result(benchmark("k", *states)))


def test_an_axis_within_one_file_gives_verdicts_and_winners(variants):
    found = benchjson.compare(variants, axis="impl", baseline="a")
    assert verdicts(found) == ["SLOW", "FAST", "SLOW", "FAILED"]
    assert [(w.axes, w.values) for w in found.winners] == [({"n": 1}, ["c"]), ({"n": 2}, ["a"])]


def test_an_axis_is_a_gate_only_with_the_flag(command, variants):
    Path("pyproject.toml").write_text('[tool.benchjson]\nfail-on = "slow"\n')
    question = "compare", variants, "--axis", "impl", "--baseline", "a"
    status, out, _ = command(*question)
    assert status == 0 and "1 FAILED, but this is no gate" in out
    assert "1 FAILED" in command(*question, "--format", "csv").err
    assert command(*question, "--fail-on", "slow").status == 1
    assert command(*question, "--fail-on", "slow", "-a", "impl=c").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--axis impl", "go together"),
        ("--axis kind --baseline a", "the axes are: impl, n"),
        ("--axis impl --baseline z", "must be one value of impl: a, b, c"),
        ("one.json --axis impl --baseline a", "name one file"),
    ],
)
def test_a_wrong_axis_gets_one_line(command, variants, arguments, message):
    status, _, err = command("compare", variants, *arguments.split())
    assert status == 2 and message in err and err.count("\n") == 1


@pytest.mark.parametrize(
    ("metric", "offered"),
    [("flops", "time, gpu, mean"), ("nv/cold/time/gpu/maen", "nv/cold/time/gpu/mean, ")],
)
def test_a_refusal_offers_only_metrics_that_the_files_have(command, pair, metric, offered):
    files = pair(single(gpu()), single(gpu()))
    choices = command("compare", *files, "--metric", metric).err.split("choose from ")[1].strip()
    assert choices.startswith(offered)
    for choice in choices.split(", "):
        assert "error" not in command("compare", *files, "--metric", choice).err
