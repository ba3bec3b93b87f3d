"""Files that a released benchjson wrote. They never change, and must always open whole."""

import json
import pickle

import pytest

import benchjson

from conftest import ROOT

FROZEN = ROOT / "tests" / "frozen"
RESULTS = sorted(FROZEN.rglob("*.json"))


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: str(path.relative_to(FROZEN)))
def test_a_result_opens_whole(path):
    assert benchjson.validate(path).valid
    assert benchjson.plot(path, kind="timeline").figures
    assert json.loads(benchjson.convert(path).text) == json.loads(path.read_text("utf-8"))


def test_a_result_of_0_1_0_is_judged_by_its_floors():
    rows = benchjson.compare(*[FROZEN / "format1.json"] * 2).rows
    assert [(row.axes.get("n"), row.statistic) for row in rows] == [
        (16, "floor"),
        (256, "floor"),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("name", "ref", "cmp"),
    [("separate", "before.json", "after.json"), ("interleaved", "ab/ref.json", "ab/cmp.json")],
)
def test_a_pair_of_0_2_0_gives_the_rows_that_it_gave_then(name, ref, cmp):
    home = FROZEN / "0.2.0"
    rows = json.loads(benchjson.to_text(benchjson.compare(home / ref, home / cmp), "json"))["rows"]
    for row, then in zip(rows, json.loads((home / f"{name}.rows").read_text()), strict=True):
        assert then["low"] is None or row["low"] <= then["change"] <= row["high"]
        kept = {k: v for k, v in then.items() if name == "separate" or k not in ("low", "high")}
        assert {k: row[k] for k in kept} == {
            k: pytest.approx(v) if type(v) is float else v for k, v in kept.items()
        }


def test_a_pickled_measurement_of_0_2_0_loads():
    found = pickle.loads((FROZEN / "0.2.0" / "measurement.pickle").read_bytes())
    assert (type(found), found.label, found.median) == (benchjson.Measurement, "frozen", 2e-4)
