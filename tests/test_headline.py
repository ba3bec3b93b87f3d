"""One figure stands for a state, wherever it is shown."""

from pathlib import Path

import pytest

import benchjson

from builders import CPU, cpu, datum, gpu, single, summary, write
from conftest import ROOT

FROZEN = ROOT / "tests" / "frozen" / "0.2.0"


def skewed(floor, median, mean, processes=5, threads=1):
    summaries = [
        *cpu(mean, noise=0.3, min=floor * 0.99, median=median),
        summary("bj/cpu_only/time/cpu/floor", floor),
        summary("nv/cpu_only/bw/item_rate", 1000 / mean, name="Elem/s"),
    ]
    fields = {"samples": 60, "mean": mean, "median": median, "floor": floor}
    for number in range(processes):
        data = [datum(*field) for field in fields.items()]
        summaries.append({"tag": f"bj/replicate/{number}:{CPU}", "hide": True, "data": data})
    return single(summaries, axes={"threads": threads})


def drawn(path, **options):
    """The length of the only bar, or the height of the first point, and the axis's label."""
    axes = benchjson.plot(path, kind="scaling", **options).figures[0].axes[0]
    if axes.patches:
        return axes.patches[0].get_width(), axes.get_xlabel()
    return axes.lines[0].get_ydata()[0], axes.get_ylabel()


@pytest.mark.parametrize(
    ("options", "statistic", "values", "label"),
    [
        ({}, "floor", (2, 2.5), "time at the floor"),
        ({"threads": 2}, "median", (3, 9), "median time"),
        ({"processes": 1}, "mean", (4, 20), "mean time"),
    ],
)
def test_verdicts_pivots_plots_and_rates_agree(pair, options, statistic, values, label):
    paths = pair(skewed(2.0, 3.0, 4.0, **options), skewed(2.5, 9.0, 20.0, **options))
    comparison = benchjson.compare(*paths)
    [row] = comparison.rows
    assert (row.statistic, (row.ref, row.cmp)) == (statistic, values)
    pivot = benchjson.table(*paths, baseline="ref.json")
    assert [(r["statistic"], r["value"], r["speedup"]) for r in pivot.to_records()] == [
        (statistic, row.ref, 1),
        (statistic, row.cmp, pytest.approx(1 / (1 + row.change))),
    ]
    height, axis = drawn(paths[0])
    assert height == row.ref
    assert all(label in text for text in (axis, *map(benchjson.to_text, (comparison, pivot))))
    rate = pytest.approx(1000 / row.ref)
    assert benchjson.compare(*paths, metric="items").rows[0].ref == rate
    assert benchjson.table(paths[0], metric="items").to_records()[0]["value"] == rate
    assert drawn(paths[0], metric="items")[0] == rate
    flat = benchjson.to_text(benchjson.table(paths[0]))
    assert f" {1000 / row.ref:.3f} |" in flat
    assert (f"(headline: {statistic})" in flat) == (statistic != "mean")


@pytest.mark.parametrize(
    ("options", "statistic", "values"),
    [
        ({}, "floor", (2, 2.5)),
        ({"threads": 2}, "median", (3, 9)),
        ({"processes": 1}, "floor", (2, 2.5)),
    ],
)
def test_a_history_shows_what_a_verdict_on_its_merged_runs_would(options, statistic, values):
    for run in range(16):
        levels = (2.0, 3.0, 4.0) if run < 8 else (2.5, 9.0, 20.0)
        content = skewed(*levels, **options)
        content["meta"]["argv"] = ["program", str(run)]
        write(Path("all", "old" if run < 8 else "young", f"{run}.json"), content)
    [step] = benchjson.history("all").steps
    sides = [
        benchjson.merge(f"all/{side}", output=f"{side}.json").path for side in ("old", "young")
    ]
    [row] = benchjson.compare(*sides).rows
    assert (step.statistic, (step.value_before, step.value_after)) == (statistic, values)
    assert (row.statistic, (row.ref, row.cmp)) == (statistic, values)
    [rate] = benchjson.history("all", metric="items").steps
    assert rate.value_before == pytest.approx(1000 / values[0])


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("mean", 4),
        ("median", 3),
        ("min", 1.98),
        (f"{CPU}/mean", 4),
        ("nv/cpu_only/bw/item_rate", 250),
    ],
)
def test_a_metric_that_is_named_keeps_its_meaning(pair, metric, value):
    paths = pair(*[skewed(2.0, 3.0, 4.0)] * 2)
    assert benchjson.compare(*paths, metric=metric).rows[0].ref == value
    assert benchjson.table(paths[0], metric=metric).to_records()[0]["value"] == value
    assert drawn(paths[0], metric=metric)[0] == value


def test_a_gpu_state_is_its_mean_everywhere(pair):
    paths = pair(*[single(gpu(4.0, median=3.0, min=2.0))] * 2)
    assert benchjson.compare(*paths).rows[0].ref == drawn(paths[0])[0] == 4
    assert benchjson.table(paths[0], trim=True).to_records()[0]["value"] == 4


@pytest.mark.parametrize("names", [("before.json", "after.json"), ("ab/ref.json", "ab/cmp.json")])
def test_one_table_may_hold_states_with_different_headlines(names):
    paths = [FROZEN / name for name in names]
    rows = [row for row in benchjson.compare(*paths).rows if row.ref]
    pivot = benchjson.table(paths[0], columns="threads", benchmarks=["total"])
    assert [(r["statistic"], r["value"]) for r in pivot.to_records()] == [
        (row.statistic, row.ref) for row in rows
    ]
    assert (" (median)" in benchjson.to_text(pivot)) == (rows[0].statistic == "floor")


def test_a_row_that_is_not_judged_names_its_figure_too(compare):
    content = skewed(2.0, 3.0, 4.0)
    more = skewed(2.0, 3.0, 4.0)
    more["benchmarks"].append(more["benchmarks"][0] | {"name": "new"})
    added = compare(content, more).rows[1]
    assert (added.verdict, added.statistic, added.cmp) == ("ADDED", "floor", 2)
