"""States that are failing, and jumps that are too new to be steps."""

import json
from pathlib import Path

import pytest

import benchjson

from builders import A100, B200
from histories import failing, step, write_history
from suites import suite

FLAT = step(0, 1)


def alerts_of(*paths, **options):
    found = benchjson.history(*paths, **options).alerts
    return [(alert.benchmark, alert.verdict, alert.runs) for alert in found]


def test_text_and_json_have_them(command):
    write_history({"flat": FLAT, "tripled": step(38, 3), "broke": failing(30)}, noise=0)
    text = command("report", "--format", "markdown").out
    assert "Failed in the last 10 runs: Unexpected error: out of memory" in text
    assert "in the last 2 runs, from 1.000 ms to 3.000 ms" in text
    broke, tripled = json.loads(command("report", "--format", "json").out)["alerts"]
    assert (broke["kind"], broke["since"]) == ("failing", "run30.json")
    assert (tripled["kind"], tripled["change"]) == ("jump", pytest.approx(2))


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        (step(39, 3), [("a", "SLOW", [39])]),
        (step(39, 1.3), []),
        (step(38, 1.3), [("a", "SLOW", [38, 39])]),
        (step(38, 0.5), [("a", "FAST", [38, 39])]),
        (step(37, 3), []),  # three runs make a step
        (lambda run: 0.1 if run == 30 else step(38, 3)(run), [("a", "SLOW", [38, 39])]),
        (lambda run: 2e-3 if run % 4 == 3 else 1e-3, []),  # it often does that
        (failing(38), [("a", "FAILED", [38, 39])]),
        (failing(20, 39), []),
        (lambda run: failing(10)(run) if run < 20 else None, []),  # since removed
        (lambda run: step(18, 3)(run) if run < 20 else None, []),
        (lambda run: "Too large." if run > 30 else 1e-3, []),  # skipped on purpose
    ],
)
def test_what_is_marked(level, expected):
    assert alerts_of(write_history({"flat": FLAT, "a": level})) == expected


def test_noise_is_not_marked():
    assert alerts_of(write_history({f"k{n}": FLAT for n in range(100)}, 25, noise=0.1)) == []


def test_filters_and_thresholds_apply():
    results = write_history({"flat": FLAT, "a": failing(5), "b": step(8, 1.3)}, 10)
    assert [name for name, *_ in alerts_of(results)] == ["a", "b"]
    assert alerts_of(results, benchmarks=["b"], min_change=0.5) == []


def test_success_on_another_device_does_not_hide_a_failure():
    levels = {"flat": FLAT, "a": lambda run: 1e-3 if run % 2 else failing(6)(run)}
    results = write_history(levels, 10, device=lambda run: B200 if run % 2 else A100)
    assert alerts_of(results) == [("a", "FAILED", [6, 8])]


def test_a_failure_of_bench_run_joins_its_series():
    source = """
        import os

        @bj.benchmark(axes={"n": [1]})
        def fragile(state):
            assert not os.path.exists("broken")
            state.exec(int)
    """
    suite(source, "suite.py")
    for name in ("1", "2"):
        benchjson.run("suite.py", output=f"results/{name}.json", processes=1, min_time=0.002)
        Path("broken").touch()
    assert alerts_of("results") == [("fragile", "FAILED", [1])]
    benchjson.report("results", output="page.html")
    data = Path("page.html").read_text("utf-8").split('application/json">')[1].split("</")[0]
    assert len(json.loads(data)["rows"]) == 1
