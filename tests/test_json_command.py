import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy
import pytest

import benchjson

from builders import benchmark, gpu, mixed_pair, result, sidecar, single, state, summary, write
from other_tools import one_of_each, save


def problems(content):
    return {p.path: p.message for p in benchjson.validate(write(Path("a.json"), content)).problems}


def test_sound_files_are_valid(command, pair):
    pair(*mixed_pair())
    assert command("json", "validate", ".") == (0, "2 files checked: valid.\n", "")


def test_every_schema_problem_has_its_path():
    content = mixed_pair()[0]
    content["devices"] = [{"id": "zero"}]
    content["benchmarks"][1]["states"][0]["summaries"][2]["data"] = 5
    assert list(problems(content)) == [
        "$.devices[0].id",
        "$.devices[0].name",
        "$.benchmarks[1].states[0].summaries[2].data",
    ]


def test_every_problem_of_sense_has_its_path():
    short = sidecar(Path("a.json"), [1.0, 2.0])
    short["data"][1]["value"] = "3"
    content = result(
        benchmark(
            "k",
            state([*gpu(), short], {"N": 1}),
            state(gpu(-1.0), {"N": 2}, device=0),
            state([*gpu(1.0, min=2.0), summary("x", 1)], {"N": 3}),
        )
    )
    states = content["benchmarks"][0]["states"]
    states[0]["axis_values"][0]["value"] = "7"
    states[1]["device"] = 4
    states[2]["axis_values"][0]["name"] = "M"
    states[2]["summaries"][-1]["data"][0]["value"] = "many"
    found = {
        path.removeprefix("$.benchmarks[0].states"): text
        for path, text in problems(content).items()
    }
    assert found == {
        "[0].axis_values[0].value": "'7' is not a declared value of 'N'",
        "[0].summaries[3].data": "the sidecar a.json-bin/0.bin has 8 bytes, "
        "but its size says 3 samples of 4 bytes",
        "[1].device": "device 4 is not one of its benchmark's",
        "[1].summaries[1].data": "nv/cold/time/gpu/mean is negative: -1",
        "[2].axis_values[0].name": "its benchmark declares no axis 'M'",
        "[2].summaries[1].data": "nv/cold/time/gpu/mean is 1, outside its minimum and maximum",
        "[2].summaries[4].data[0].value": "'many' is not a valid int64",
    }


def test_a_damaged_file_exits_1_and_a_missing_one_2(command):
    Path("cut.json").write_text('{"benchmarks": [')
    bad = one_of_each()["pyperf"]
    bad["benchmarks"][1]["runs"] = 3
    status, out, _ = command("json", "validate", "cut.json", save("b.json", bad))
    assert (status, "truncated" in out, "`$.benchmarks[1].runs`" in out) == (1, True, True)
    assert command("json", "validate", "gone.json").status == 2


def test_unknown_fields_survive(command):
    content = single([*gpu(), summary("mine", 1.5, note="n")], axes={"N": 4})
    [own] = content["benchmarks"]
    [point] = own["states"]
    places = [content, content["meta"], own, own["axes"][0], own["axes"][0]["values"][0], point]
    places += [point["axis_values"][0], point["summaries"][0], point["summaries"][0]["data"][0]]
    content["devices"] = [content["devices"][0] | {"pci": [1, None]}]
    for number, place in enumerate(places):
        place["extra"] = {"number": number, "big": 2**70}
    assert command("json", "convert", write(Path("a.json"), content), "-o", "b.json").status == 0
    assert json.loads(Path("b.json").read_text()) == content


def test_samples_go_along_and_nothing_is_replaced_unasked(command):
    source = Path("in/a.json")
    write(source, single([*gpu(1.5), sidecar(source, [1.0, 2.0])]))
    assert command("json", "convert", "in", "-o", "out").status == 0
    assert command("json", "convert", "in", "-o", "out").status == 2
    shutil.rmtree("in")
    assert benchjson.validate("out").valid
    [samples] = Path("out/a.json-bin").iterdir()
    assert numpy.fromfile(samples, "<f4").tolist() == [1.0, 2.0]


@pytest.mark.parametrize("tool", one_of_each())
def test_converted_files_compare_like_their_sources_and_suit_nvbench(tool, nvbench_tool):
    sources = [save(f"{n}.json", one_of_each(n)[tool]) for n in (1, 2)]
    benchjson.convert(*sources, output="out", cpu_as_gpu=True)
    converted = ["out/1.json", "out/2.json"]
    assert benchjson.validate("out").valid
    changes = [
        [(row.axes, row.change, row.low, row.verdict) for row in benchjson.compare(*sides).rows]
        for sides in (sources, converted, (sources[0], converted[1]))
    ]
    assert changes[0] == changes[1] == changes[2]

    def peer(name, *paths):
        done = subprocess.run(
            [nvbench_tool(name), *paths], capture_output=True, text=True, check=True
        )
        return done.stdout

    assert peer("compare-robust", "--no-color", *converted).count("SLOW ") == 2
    assert "Isolated" in peer("walltime", converted[0])
    assert "Samples" in peer("json-summary", converted[0])


def test_skipped_and_cpu_only_states_are_made_fit_for_nvbench(pair, nvbench_tool):
    benchjson.convert(pair(*mixed_pair())[0], output="out.json")
    for tool, count in (("walltime", 1), ("json-summary", 1), ("compare-robust", 2)):
        subprocess.run([nvbench_tool(tool), *["out.json"] * count], capture_output=True, check=True)
    assert benchjson.compare("ref.json", "out.json").counts["REMOVED"] == 0


def test_tidy_csv_has_one_header_for_all(command):
    for tool, content in one_of_each().items():
        save(f"{tool}.json", content)
    rows = list(csv.DictReader(io.StringIO(command("json", "convert", ".", "--to", "csv").out)))
    assert len(rows) == 10
    assert [(r["benchmark"], r["arg0"], r["n"], r["hits"]) for r in rows[1:3]] == [
        ("copy", "64", "", "3.0"),
        ("nap {n}", "", "1", ""),
    ]


@pytest.mark.parametrize("unknown", [False, True])
def test_nulls_survive_whether_or_not_the_model_knows_every_field(unknown):
    content = single([*gpu(noise=None), summary("mine", None)])
    content["benchmarks"][0]["states"][0] |= {"mine": None} if unknown else {}
    assert json.loads(benchjson.convert(write(Path("a.json"), content)).text) == content
