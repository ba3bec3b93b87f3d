"""Figures other than times: their names, their own noise, and which way is better."""

import json
from pathlib import Path

import pytest

import benchjson

from builders import CPU, cpu, single, summary
from other_tools import (
    gbench,
    gbench_rows,
    hyperfine,
    hyperfine_2,
    hyperfine_command,
    steady,
)
from suites import suite

NOISY = [100.0, 125.0, 104.0, 140.0, 101.0, 118.0]


def counted(times, count, **options):
    rows = gbench_rows("f", times, aggregates=False, **options)
    return gbench([row | {"c": count(row["cpu_time"])} for row in rows])


@pytest.mark.parametrize(
    "name",
    [
        "iterations",
        "real_time",
        "cpu_time",
        "threads",
        "name",
        "time_unit",
        "repetitions",
        "label",
        "skipped",
        "rms",
        "states",
    ],
)
def test_a_google_counter_may_have_any_name(name):
    text = json.dumps(gbench(gbench_rows("f", [5.0], "ms", iterations=20, LAST=4000.0)))
    path = Path("a.json")
    path.write_text(text.replace("LAST", name))
    [row] = benchjson.compare(path, path).rows
    assert (row.benchmark, row.metric, row.ref) == ("f", CPU, 5e-3)
    assert benchjson.walltime(path).total.walltime == pytest.approx(0.1)
    assert benchjson.compare(path, path, metric=name).rows[0].ref == 4000


@pytest.mark.parametrize("times", [steady(100), [100.0]])
def test_a_counter_that_varies_inversely_with_the_time_is_a_rate(compare, times):
    sides = (counted([t * f for t in times], lambda time: 1e9 / time) for f in (1, 3))
    found = compare(*sides, metric="c")
    assert (found.higher_is_better, found.rows[0].verdict) == (True, "SLOW")


def test_an_unknown_direction_is_asked_for(command, pair):
    files = pair(counted(NOISY, lambda _: 100.0), counted(NOISY, lambda _: 103.0))
    for sides in (files, files[::-1]):
        status, _, err = command("compare", *sides, "--metric", "c")
        assert (status, "--lower-is-better" in err) == (2, True)
    # It never varies, so 3% shows although the time is noisy.
    assert command("compare", *files, "--metric", "c", "--lower-is-better").status == 1
    assert command("compare", *files, "--metric", "c", "--higher-is-better").status == 0
    assert command("compare", files[0], files[0], "--metric", "c").status == 0


def test_a_fall_of_a_figure_without_a_unit_is_not_passed(compare):
    with pytest.raises(benchjson.UsageError, match="which way is better"):
        compare(*(single([*cpu(), summary("score", n)]) for n in (3.0, 2.0)), metric="score")


def test_a_noisy_counter_does_not_borrow_a_quiet_time(compare):
    def side(factor):
        rows = gbench_rows("f", steady(100, 6), aggregates=False)
        return gbench([row | {"c": c * factor} for row, c in zip(rows, NOISY, strict=True)])

    assert compare(side(1), side(1.1), metric="c").rows[0].verdict == "UNSURE"


def test_hyperfine_counters_have_their_own_noise(compare):
    def side(count):
        content = hyperfine_2(hyperfine_command("f", NOISY))
        for number, run in enumerate(content["results"][0]["measurements"]):
            run["instructions"] = {"value": count + number}
        return content

    found = compare(side(300_000), side(309_000), metric="instructions")
    assert (found.rows[0].verdict, "309002" in benchjson.to_text(found)) == ("SLOW", True)
    assert compare(side(309_000), side(300_000), metric="instructions").rows[0].verdict == "FAST"


def test_hyperfine_1_has_one_peak_which_may_be_an_earlier_commands(compare):
    def side(*peaks):
        commands = (hyperfine_command(f"c{n}", steady(1)) for n in range(len(peaks)))
        return hyperfine(
            *(c | {"memory_usage_byte": [p] * 10} for c, p in zip(commands, peaks, strict=True))
        )

    def verdicts(*peaks):
        return [row.verdict for row in compare(side(4e6, 4e6), side(*peaks), metric="memory").rows]

    assert verdicts(3.8e6, 3.8e6) == ["UNSURE", "UNSURE"]
    assert verdicts(4e7, 4e7) == ["SLOW", "UNSURE"]


def test_a_summary_keeps_every_process_and_merging_keeps_them_too():
    path = suite(
        """
        @bj.benchmark
        def f(state):
            with open("count", "ab") as file:
                file.write(b".")
                state.summary("turn", 100 + file.tell())
            state.summary("zero", 0)
            state.exec(lambda: None)
        """
    )
    for name in ("a.json", "b.json"):
        benchjson.run(path, output=name, processes=3, min_time=0)
    benchjson.merge("a.json", "b.json", output="both.json")
    [state] = json.loads(Path("both.json").read_text())["benchmarks"][0]["states"]
    own = [s["data"] for s in state["summaries"] if s["tag"].endswith(":nv/python/turn")]
    means = [float(d["value"]) for data in own for d in data if d["name"] == "mean"]
    assert means == [101, 102, 103, 104, 105, 106]
    [row] = benchjson.compare("a.json", "a.json", metric="turn").rows
    assert (row.ref, row.ref_noise) == (102, pytest.approx(1 / 102))
    assert benchjson.compare("a.json", "b.json", metric="zero").rows[0].verdict == "SAME"
