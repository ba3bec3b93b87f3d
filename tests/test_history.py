import json
import math
from pathlib import Path

import numpy
import pytest

import benchjson
from benchjson.stats.steps import find_steps

from builders import A100, B200, cpu, gpu, single, summary, write
from histories import commits, step, write_history


def steps_of(*paths, **options):
    return [
        (s.benchmark, s.before, s.after, s.verdict)
        for s in benchjson.history(*paths, **options).steps
    ]


def noise(count, length, autocorrelation=0.0):
    values = numpy.random.default_rng(7).standard_normal((count, length))
    for run in range(1, length):
        values[:, run] += autocorrelation * values[:, run - 1]
    return values / values.std() / 100


def test_steps_are_found_sized_and_grouped(command, golden):
    levels = {"a": step(20, 1.25), "b": step(20, 0.5), "flat": step(0, 1), "late": step(31, 2)}
    write_history(levels, info=commits)
    status, out, err = command("report", "--format", "markdown")
    assert (status, err) == (0, "bench-report: using all of results/\n")
    golden("history.md", out)
    _, first, second = json.loads(command("report", "--format", "json").out)["steps"]
    assert (first["before"], first["after"], first["axes"]) == (
        "run19.json",
        "run20.json",
        {"N": 8},
    )
    assert first["low"] < 0.25 < first["high"] < 0.27 and second["verdict"] == "FAST"
    (figure,) = benchjson.plot("results", kind="history").figures
    assert [axes.get_title("left") for axes in figure.axes] == [
        f"{name} N=8" for name in ("late", "a", "b", "flat")
    ]
    assert figure.texts[0].get_text().startswith(f"{A100['name']} · a dot is a run")


@pytest.mark.parametrize("bad", [{0}, {17}, {39}, {8, 9, 30}])
def test_bad_nights_are_no_steps(bad):
    assert steps_of(write_history({"a": lambda run: 9e-3 if run in bad else 1e-3})) == []


def test_a_change_that_was_undone_is_two_steps_and_a_recent_one_shows():
    levels = {"bump": lambda run: 1.2e-3 if 70 <= run < 80 else 1e-3, "new": step(147, 1.5)}
    assert [s[::2] for s in steps_of(write_history(levels, runs=150))] == [
        ("new", "run147.json"),
        ("bump", "run80.json"),
        ("bump", "run70.json"),
    ]


@pytest.mark.parametrize("runs", [5, 6, 8])
def test_a_regression_that_was_soon_repaired_is_found_wherever_it_lies(runs):
    series, places = noise(40, 60), range(6, 46)
    for row, place in zip(series, places, strict=True):
        row[place : place + runs] += 0.25
    found = [[point.position for point in points] for points in find_steps(series, 0.01)]
    assert found == [[place, place + runs] for place in places]


def test_states_come_and_go_and_new_hardware_is_a_new_series():
    levels = {
        "gaps": lambda run: None if 15 <= run < 25 else step(20, 1.3)(run),
        "brief": lambda run: run == 3,
    }
    history = benchjson.history(write_history(levels))
    assert ([(s.before, s.after) for s in history.steps], history.too_short) == (
        [("run14.json", "run25.json")],
        1,
    )
    write_history(
        {"a": step(20, 0.3)}, directory="moved", device=lambda run: B200 if run >= 20 else A100
    )
    history = benchjson.history("moved")
    assert (history.steps, history.states) == ([], 2)


@pytest.mark.parametrize(
    ("info", "verdict"),
    [
        (None, "SLOW"),
        (lambda run: {"started": f"2026-01-01 10:{59 - run:02}:00"}, "FAST"),
        (lambda run: commits(run) | {"started": f"2026-01-01T10:{59 - run:02}:00Z"}, "SLOW"),
        (lambda run: {"commit_time": f"2026-01-01T12:00:00+00:{run:02}"}, "FAST"),
    ],
)
def test_the_order_is_by_commit_time_then_run_time_then_name(info, verdict):
    assert [s[3] for s in steps_of(write_history({"a": step(20, 2)}, info=info))] == [verdict]


@pytest.mark.parametrize(
    "layout", ["2026-01-{night:02}/{program}.json", "{program}/2026-01-{night:02}.json"]
)
def test_programs_that_share_a_name_keep_their_own_series(layout):
    for night in range(1, 21):
        for program, time in (("scan", 1.0), ("sort", 5.0 if night > 10 else 3.0)):
            write(Path("all", layout.format(night=night, program=program)), single(gpu(time)))
    [found] = benchjson.history("all").steps
    assert (found.program.removesuffix(".json"), found.change) == ("sort", pytest.approx(2 / 3))


def test_one_statistic_serves_a_whole_series_and_rates_are_better_higher():
    for run in range(30):
        minimum = {"min": 0.5} if run >= 15 else {}
        rate = summary("nv/cpu_only/bw/item_rate", 2.0 if run >= 10 else 1.0)
        write(Path(f"all/{run}.json"), single([*cpu(1.0, **minimum), rate]))
    assert steps_of("all") == []
    assert steps_of("all", metric="items") == [("kernel", "9.json", "10.json", "FAST")]
    assert steps_of("all", metric="items", min_change=1.5) == []


@pytest.mark.parametrize(("autocorrelation", "most"), [(0.0, 0.005), (0.3, 0.03)])
def test_false_steps_are_rare(autocorrelation, most):
    assert numpy.mean(list(map(bool, find_steps(noise(600, 100, autocorrelation), 0.01)))) <= most


def test_small_steps_are_placed_and_their_intervals_hold():
    series, change = noise(300, 40), math.log(1.03)
    series[:, 20:] += change
    found = [own[0] for own in find_steps(series, 0.01) if own]
    assert sum(abs(shift.position - 20) <= 3 for shift in found) >= 0.97 * 300
    assert sum(shift.low <= change <= shift.high for shift in found) >= 0.92 * 300


def test_the_recorded_noise_has_no_step(public_data):
    assert benchjson.history(public_data / "noise").steps == []


def test_a_page_never_replaces_a_result(command):
    write_history({"a": step(0, 1)}, runs=3)
    status, _, err = command("report", "results", "-o", "results/run0.json")
    assert (status, "must end in .html" in err) == (2, True)
    assert "too few runs" in command("report", "results", "--format", "markdown").out


def test_the_labels_of_close_steps_do_not_overprint():
    write_history({"a": lambda run: 1e-3 * 2 ** (min(run, 31) // 8)}, info=commits)
    (figure,) = benchjson.plot("results", kind="history").figures
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 3 and [box.count_overlaps(boxes) for box in boxes] == [1, 1, 1]
