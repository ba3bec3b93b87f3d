"""Two separate bench-runs."""

import pytest

import benchjson
from benchjson.running.measurements import Measurements
from benchjson.running.messages import Measured
from benchjson.timers.base import Samples

from builders import CPU, cpu, datum, single, summary
from conftest import ROOT
from virtual import pooled

STEADY = [1.0, 1.002, 1.004, 1.01, 1.6]  # one process met a slow spell


def measured(floors, factor=1.0, core=1.0, memory=1.0, touched=1 << 20, tail=1.0, threads=1):
    floors = [1e-3 * floor * factor for floor in floors]
    mean = sum(floors) / len(floors) * 1.05 * tail
    summaries = [
        *cpu(mean, noise=0.2, min=min(floors), median=sorted(floors)[len(floors) // 2] * 1.02),
        summary("bj/cpu_only/time/cpu/floor", min(floors)),
        summary("nv/cpu_only/bw/item_rate", 1000 / mean),
    ]
    for number, floor in enumerate(floors):
        fields = {
            "samples": 60,
            "mean": floor * 1.05 * tail,
            "median": floor * 1.02,
            "floor": floor,
        }
        fields |= {"core_probe": core, "memory_probe": memory, "working_set": touched}
        summaries.append(
            {"tag": f"bj/replicate/{number}:{CPU}", "data": [datum(*f) for f in fields.items()]}
        )
    content = single(summaries, axes={"threads": threads})
    content["meta"]["benchjson"] = {
        "format": 1,
        "version": "0",
        "run": "a",
        "complete": True,
        "cpu": "X",
    }
    return content


@pytest.mark.parametrize(
    ("cmp", "verdict", "reason"),
    [
        (measured(STEADY), "SAME", None),
        (measured(STEADY, 1.1), "SLOW", None),
        (measured(STEADY, 0.9), "FAST", None),
        (measured([1.1, 1.3, 1.3, 1.4, 1.4]), "UNSURE", "processes disagree"),
        (measured(STEADY, 1.1, core=1.1), "UNSURE", "machine's speed changed"),
        (measured(STEADY, 1.0, core=0.9), "UNSURE", "machine's speed changed"),
        (measured(STEADY, 1.3, core=1.1), "SLOW", None),
        (measured(STEADY, 1.25, memory=1.2, touched=24 << 20), "UNSURE", "machine's speed changed"),
        (measured(STEADY, 1.25, memory=1.2), "SLOW", None),
        (measured(STEADY, tail=2.98), "UNSURE", "only some calls changed"),
        (measured(STEADY, 0.9, tail=2.98), "UNSURE", "only some calls changed"),
    ],
)
def test_floors(compare, cmp, verdict, reason):
    (row,) = compare(measured(STEADY), cmp).rows
    assert (row.statistic, row.verdict, row.reason) == ("floor", verdict, reason)
    assert row.ref_median == pytest.approx(1.004e-3 * 1.02)


def test_a_rate_follows_its_time(compare):
    (row,) = compare(measured(STEADY), measured(STEADY, 1.1), metric="items").rows
    assert (row.verdict, row.ref, row.change) == (
        "SLOW",
        pytest.approx(1e6),
        pytest.approx(1 / 1.1 - 1),
    )
    assert row.low < row.change < row.high < 0


def test_a_floor_that_came_from_slower_processes_raises_no_alarm(compare):
    inflated = measured(STEADY)
    summaries = inflated["benchmarks"][0]["states"][0]["summaries"]
    summaries[:] = [summary(s["tag"], 1.6e-3) if "floor" in s["tag"] else s for s in summaries]
    (row,) = compare(measured(STEADY), inflated).rows
    assert (row.cmp, row.verdict) == (1.6e-3, "UNSURE")


def test_the_floor_is_for_one_thread_and_for_two_replicated_sides(compare):
    assert compare(*[measured(STEADY, threads=2)] * 2).rows[0].statistic == "median"
    assert compare(measured(STEADY), measured([1.0])).rows[0].statistic == "mean"
    assert compare(measured(STEADY), single(cpu(), axes={"threads": 1})).rows[0].statistic == "mean"


@pytest.mark.parametrize(
    "speeds",
    [(1.0, 0.92, 1.001, 1.7, 1.002), (1.0, 1.1, 1.2, 2.0, 2.001)],
    ids=["higher clocks", "a slow minority that agrees"],
)
def test_the_floor_is_that_of_the_usual_speed(speeds):
    found = Measurements()
    for speed in speeds:
        found.add(Measured(CPU, {CPU: Samples("", [speed] * 10)}, replicate={"core_probe": speed}))
    assert pooled(found, "bj/cpu_only/time/cpu/floor") == 1.0


def test_a_statistic_that_is_named_is_the_one_compared():
    path = ROOT / "tests" / "frozen" / "format1.json"
    for statistic in ("mean", "median", "min"):
        row = benchjson.compare(path, path, metric=f"nv/cpu_only/time/cpu/{statistic}").rows[0]
        assert row.statistic == statistic
