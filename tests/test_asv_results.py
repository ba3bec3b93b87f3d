"""The stored results of asv and of pytest-codspeed."""

import json
import math
from pathlib import Path

import pytest

import benchjson
from benchjson.analysis.tables import file_tables
from benchjson.results.asv_names import axis_labels

from other_tools import asv_file, asv_times, codspeed, pytest_case, pytest_file, save

TIME = "nv/cpu_only/time/cpu"
LISTED = {
    "m.time_f": {"param_names": ["n", "kind"], "unit": "seconds", "code": ""},
    "m.track_size": {"param_names": [], "unit": "bytes", "code": ""},
    "version": 2,
}


def stored(content, name="aaaaaaaa-py3.12", root="asv"):
    Path(root, "box").mkdir(parents=True, exist_ok=True)
    save(f"{root}/benchmarks.json", LISTED)
    save(f"{root}/box/machine.json", {"machine": "box", "version": 1})
    save(path := f"{root}/box/{name}.json", content)
    return path


def rows(path):
    tables = file_tables("", benchjson.load(path), with_hidden=True).tables
    return [(t.benchmark, r.axes, r.skip_reason or r.values) for t in tables for r in t.rows]


def verdicts(ref, cmp):
    paths = (stored(asv_file(own), root=root) for root, own in (("a", ref), ("b", cmp)))
    return {row.benchmark: row.verdict for row in benchjson.compare(*paths).rows}


def test_parameters_are_axes_and_gaps_are_skips_or_failures():
    row = asv_times(1.0, None, math.nan, 4.0, params=[["1", "2"], ["'a'", "None"]])
    found = rows(stored(asv_file({"m.time_f": row})))
    assert [axes for _, axes, _ in found] == [
        {"n": n, "kind": kind} for n in (1, 2) for kind in ("a", "None")
    ]
    first, failed, skipped, last = (outcome for _, _, outcome in found)
    assert (first[f"{TIME}/median"], last[f"{TIME}/median"], last["bj/calls"]) == (1.0, 4.0, 30)
    assert f"{TIME}/mean" not in first
    assert (failed, skipped) == ("Unexpected error: asv recorded no result", "asv skipped it")


@pytest.mark.parametrize(
    ("reprs", "labels"),
    [
        (["1", "2.5", "'x'", "True", "(1, 2)"], [1, 2.5, "x", "True", "(1, 2)"]),
        (["1", "'1'", "2", "2.0"], ["1 (0)", "1 (1)", "2 (0)", "2.0 (0)"]),
        (["<a.B object> (0)", "<a.B object at 0x7f>"], ["B (0)", "B (1)"]),
        (["<function f>", "<class 'a.B'>", "{'b', 'a'}"], ["f", "a.B", "{'a', 'b'}"]),
        (["nan", "1e999", repr(list(range(99)))], ["nan", "1e999", "#2"]),
    ],
)
def test_a_label_is_the_same_in_every_process(reprs, labels):
    assert axis_labels(reprs) == labels


def test_samples_are_used_where_they_were_kept():
    path = stored(asv_file({"m.time_g": asv_times(2.0, samples=[[1.0, 2.0, 6.0]])}))
    [(_, _, values)] = rows(path)
    assert (values[f"{TIME}/mean"], values[f"{TIME}/min"]) == (3.0, 1.0)
    assert benchjson.plot(path, kind="histogram").figures


def test_version_1_has_three_ways_to_write_a_result():
    stats = {"q_25": 1.9, "q_75": 2.1, "repeat": 8, "number": 2}
    results = {
        "m.time_a": 1.0,
        "m.time_b": {"result": 2.0, "stats": stats},
        "m.time_f": {"result": [3.0], "params": [["4"], ["u'x'"]], "stats": [stats]},
        "m.time_z": None,
    }
    a, b, f, z = rows(stored(asv_file({}, version=1) | {"results": results}))
    assert (a[2][f"{TIME}/mean"], b[2][f"{TIME}/q3"], b[2]["bj/calls"]) == (1.0, 2.1, 16)
    assert (f[1], f[2][f"{TIME}/median"]) == ({"n": 4, "kind": "x"}, 3.0)
    assert z[2].startswith("Unexpected error")


def test_the_default_metric_judges_times_sizes_and_tracked_values():
    def results(factor):
        values = {"m.peakmem_a": 1e6, "m.track_size": 64, "m.track_b": 7, "m.track_debt": -5}
        found = {name: {"result": [value * factor]} for name, value in values.items()}
        return found | {"m.time_g": asv_times(factor)}

    assert set(verdicts(results(1), results(1)).values()) == {"SAME"}
    changed = verdicts(results(1), results(1.5))
    assert changed.pop("m.track_debt") == "FAST"
    assert set(changed.values()) == {"SLOW"}
    units = {row.benchmark: row.unit for row in benchjson.compare("a", "b").rows}
    assert (units["m.track_size"], units["m.peakmem_a"], units["m.track_b"]) == ("B", "B", None)


def history(env, levels, first=0):
    for day, level in enumerate(levels, first):
        commit = f"{(99 - day):08x}" + "0" * 32  # the names sort against the dates
        times = asv_times(level * (1 + day % 3 / 1000))
        stored(asv_file({"m.time_g": times}, commit, day), f"{commit[:8]}-{env}")


def steps(command):
    done = command("report", "asv", "--format", "json")
    assert (done.status, done.err) == (0, "")
    return json.loads(done.out)["steps"]


def test_a_directory_is_a_history_through_a_renamed_environment(command):
    history("py3.11", [1.0] * 8)
    history("py3.12", [2.0] * 8, first=8)
    [step] = steps(command)
    assert (step["commit"][:8], step["verdict"], step["axes"]) == (f"{91:08x}", "SLOW", {})


def test_environments_that_measured_one_commit_stay_apart(command):
    history("py3.11", [1.0] * 16)
    history("py3.12", [5.0] * 8 + [3.0] * 8)
    [step] = steps(command)
    assert (step["verdict"], step["axes"]) == ("FAST", {"env": "py3.12"})
    assert step["bisect"].endswith("-b m.time_g")  # the suite has no such axis
    two = (f"asv/box/{99:08x}-py3.{minor}.json" for minor in (11, 12))
    assert [row.verdict for row in benchjson.compare(*two).rows] == ["SLOW"]


@pytest.mark.parametrize(
    "words",
    [
        "table asv",
        "walltime asv",
        "json validate asv",
        "json convert asv -o out",
        "json convert asv --to csv",
        "json merge asv -o out.json",
        "plot asv --kind scaling -o out.svg",
        "report asv -o out.html",
        "compare asv asv",
    ],
)
def test_every_command_reads_a_directory_and_keeps_the_host_out(command, words):
    row = asv_times(1.0, 2.0, params=[["1", "2"], ["'a'"]])
    stored(asv_file({"m.time_f": row, "m.mem_g": {"result": [64]}}))
    done = command(*words.split())
    assert done.status == 0, done.err
    assert "skipped" not in done.err
    written = [path.read_text() for path in Path().glob("out*/**/*.json")]
    assert "secret" not in done.out + "".join(written)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (LISTED, "asv's list of benchmarks"),
        ({"machine": "box", "version": 1}, "asv's description of a machine"),
        (asv_file({}, version=3), "asv's format 3 is not one"),
        (asv_file({"m.time_f": asv_times(1.0, params=[["1"]])}), "benchmarks.json, which is not"),
        (codspeed({}) | {"instrument": {"type": "simulation"}}, "--codspeed-mode walltime"),
        (codspeed({}) | {"creator": {"name": "codspeed-node"}}, "only pytest-codspeed's"),
        ({"benchmarks": [{"name": "a", "stats": {"avg": 1}}]}, "not a result"),
        ({"benchmarks": [{"name": "a", "runs": [1.5, 1.6]}]}, "not a result"),
        ("BenchmarkSort-8  1000  1234 ns/op", "not JSON"),
    ],
)
def test_a_sound_file_that_is_not_read_is_not_called_damaged(command, content, said):
    Path("in.json").write_text(content if isinstance(content, str) else json.dumps(content))
    done = command("table", "in.json")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert said in done.err
    assert "malformed" not in done.err


def test_a_damaged_file_is_named(command):
    path = stored(asv_file({"m.time_f": asv_times(1.0, params=[["1", "2"]])}))
    assert "1 results for 2 combinations" in command("table", path).err
    Path("asv/benchmarks.json").write_text("[]")
    assert "benchmarks.json: malformed asv result" in command("table", path).err


def test_codspeed_gives_the_time_of_one_call(command):
    save("in.json", codspeed({"tests\\t.py::Test::test_f[a-1]": 2e-3}))
    [(name, axes, values)] = rows("in.json")
    assert (name, axes) == ("tests/t.py::Test::test_f", {"id": "a-1"})
    assert (values[f"{TIME}/median"], values["bj/calls"]) == (2e-3, 200)
    converted = command("json", "convert", "in.json")
    assert converted.status == command("json", "validate", "in.json").status == 0
    assert "secret" not in converted.out


def test_a_test_is_one_state_under_either_plugin():
    samples = [1e-3, 1.001e-3] * 20
    cases = [
        pytest_case("test_f", samples),
        *(pytest_case("test_g", samples, {"n": n, "x": "a"}, f"a-{n}") for n in (1, 2)),
    ]
    save("ref.json", pytest_file(*cases))
    times = {case["fullname"]: time for case, time in zip(cases, (2e-3, 1e-3, 2e-3), strict=True)}
    save("cmp.json", codspeed(times))
    found = benchjson.compare("ref.json", "cmp.json").rows
    assert [(row.axes.get("n"), row.verdict) for row in found] == [
        (None, "SLOW"),
        (1, "SAME"),
        (2, "SLOW"),
    ]
    assert benchjson.history("ref.json", "cmp.json").states == 3
