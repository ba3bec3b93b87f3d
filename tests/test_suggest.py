import shlex
from pathlib import Path

import pytest

import benchjson

from builders import benchmark, gpu, result, state, write
from suites import QUICK, suite


def test_suggestions_for_nvbench(command, golden):
    states = [
        state(gpu(walltime=seconds * cost), {"T": kind, "N": n, "Only": 1}) | {"timeout": 15.0}
        for kind, cost in (("I32", 1.0), ("F64", 2.0))
        for n, seconds in ((16, 0.5), (256, 1.0), (4096, 7.51))
    ]
    write(Path("a.json"), result(benchmark("copy it", *states, pow2=["N"])))
    golden("suggest.md", command("walltime", "a.json", "--suggest", "--top", "3").out)
    first, *_, timeout = benchjson.suggest("a.json").suggestions
    assert (first.saving, first.flag) == (pytest.approx(22.53), "-b 'copy it' -a 'N[pow2]=[4,8]'")
    assert (timeout.saving, timeout.flag) == (pytest.approx(12.02), "--timeout 3")


def test_bench_runs_flags_remove_just_what_they_say(command):
    path = suite("""
        @bj.benchmark(axes={"n": [1, 2], "shape": ["a b", "[1,2]"]})
        def f(state, n, shape):
            state.exec(int)

        @bj.benchmark(axes={"n": [1, 2]}, min_time=9, timeout=0.02)
        def g(state, n):
            state.exec(int)
    """)
    command(
        "run",
        path,
        "-b",
        "f",
        *QUICK[:2],
        "-b",
        "g",
        "--min-time",
        "9",
        "--processes",
        "1",
        "-o",
        "a.json",
    )
    report = benchjson.suggest("a.json")
    assert [row.benchmark for row in report.suggestions if row.kind == "timeout"] == ["g", "g"]
    for row in report.suggestions[:3]:
        left = benchjson.list_benchmarks(path, without=shlex.split(row.flag)[1:]).states
        assert len(left) == 6 - row.states
        assert not any(s.benchmark == row.benchmark and s.axes[row.axis] == row.value for s in left)
