"""Which files, devices and states meet."""

import gzip
import os
from pathlib import Path

import pytest

import benchjson

from builders import A100, B200, benchmark, cpu, gpu, result, single, state, write


def verdicts(comparison):
    return [row.verdict for row in comparison.rows]


def sweep(*values, name="kernel", mean=1e-3):
    return benchmark(name, *(state(gpu(mean), {"N": n}) for n in values))


def test_a_subset_compares_what_is_shared_and_lists_the_rest(compare):
    comparison = compare(result(sweep(1, 2), sweep(1, name="old")), result(sweep(3, 2)))
    assert [(r.benchmark, r.axes["N"], r.verdict) for r in comparison.rows] == [
        ("kernel", 1, "REMOVED"),
        ("kernel", 2, "SAME"),
        ("kernel", 3, "ADDED"),
        ("old", 1, "REMOVED"),
    ]
    assert comparison.passed


def test_nothing_matching_exits_2_and_shows_both_sides(command, pair):
    status, _, err = command("compare", *pair(result(sweep(1, 2)), result(sweep(7, name="new"))))
    assert status == 2
    assert "kernel on NVIDIA A100 N=[1, 2]" in err
    assert "new on NVIDIA A100 N=[7]" in err


def test_axis_values_match_by_type_and_in_any_order(compare):
    cmp = single(gpu(), axes={"T": "F32", "Q": 1.0})
    cmp["benchmarks"][0]["states"][0]["axis_values"][1]["value"] = "1"
    assert verdicts(compare(single(gpu(), axes={"Q": 1.0, "T": "F32"}), cmp)) == ["SAME"]
    with pytest.raises(benchjson.NothingToCompareError):
        compare(single(gpu(), axes={"T": "1.0"}), single(gpu(), axes={"T": "1"}))


def test_floats_that_print_alike_stay_apart(compare):
    near, far = state(gpu(1e-3), {"Q": 0.1000001}), state(gpu(5e-3), {"Q": 0.1000002})
    comparison = compare(result(benchmark("k", near, far)), result(benchmark("k", far, near)))
    assert verdicts(comparison) == ["SAME", "SAME"]
    assert "| 0.1000002 |" in benchjson.to_text(comparison)


def test_states_and_benchmarks_with_one_name_stay_apart(compare):
    ref = result(sweep(1, 1), sweep(1, mean=5e-3))
    comparison = compare(ref, result(sweep(1, 1), sweep(1, mean=9e-3)))
    assert [(r.repeat, r.verdict) for r in comparison.rows] == [
        (1, "SAME"),
        (2, "SAME"),
        (3, "SLOW"),
    ]


def test_the_same_model_under_another_id_is_paired(compare):
    cmp = result(benchmark("kernel", state(gpu(), device=1)), devices=[B200, A100 | {"id": 1}])
    comparison = compare(single(gpu()), cmp)
    assert (verdicts(comparison), comparison.warnings) == (["SAME"], [])


def test_different_models_stop_unless_ignored(command, pair):
    files = pair(single(gpu(2e-3)), result(benchmark("kernel", state(gpu())), devices=[B200]))
    status, out, err = command("compare", *files)
    assert (status, out) == (2, "")
    assert '"sm_version": [800, 1000]' in err
    assert "--ignore-devices" in err
    status, out, _ = command("compare", *files, "--ignore-devices")
    assert status == 0
    assert "1 FAST" in out
    assert "NVIDIA A100, then NVIDIA B200" in out


def test_a_driver_update_only_warns(compare):
    device = A100 | {"name": "A100", "ptx_version": 870}
    comparison = compare(single(gpu()), result(benchmark("kernel", state(gpu())), devices=[device]))
    assert verdicts(comparison) == ["SAME"]
    assert "ptx_version" in comparison.warnings[0]


def two_devices(first, second):
    states = state(gpu(1e-3), device=0), state(gpu(2e-3), device=1)
    return result(benchmark("kernel", *states), devices=[first, second | {"id": 1}])


@pytest.mark.parametrize("second", [A100, B200])
def test_two_devices_give_each_state_once(compare, second):
    rows = compare(two_devices(A100, second), two_devices(A100, second)).rows
    assert [(row.device_id, row.verdict) for row in rows] == [(0, "SAME"), (1, "SAME")]


def test_a_device_that_one_side_lacks_is_removed(compare):
    assert verdicts(compare(two_devices(A100, B200), single(gpu()))) == ["SAME", "REMOVED"]


def test_devices_can_be_chosen(command, pair):
    files = pair(two_devices(A100, B200), two_devices(A100, B200))
    status, out, _ = command(
        "compare", *files, "--reference-devices", "0", "--compare-devices", "1"
    )
    assert (status, "- 0 FAST, 1 SLOW, 0 SAME, 0 UNSURE\n" in out) == (1, True)
    assert "it used: 0 (NVIDIA A100)" in command("compare", *files, "--compare-devices", "5").err
    assert (
        command("compare", *files, "--reference-devices", "0,1", "--compare-devices", "1").status
        == 2
    )


def test_cpu_only_states_ignore_their_device_field(compare):
    ref = result(benchmark("parse", state(cpu(), device=None)), devices=[])
    cmp = result(benchmark("parse", state(cpu(2e-3), device=None) | {"device": 5}), devices=[B200])
    assert [(row.device, row.verdict) for row in compare(ref, cmp).rows] == [("CPU", "SLOW")]
    stand_in = result(benchmark("parse", state(cpu())), devices=[{"id": 0, "name": "CPU"}])
    assert verdicts(compare(ref, stand_in)) == ["SAME"]


def test_directories_pair_by_relative_path():
    for path in ("ref/x/a.json", "cmp/x/a.json", "ref/y/a.json", "cmp/b.json", "cmp/c.json"):
        write(Path(path), single(gpu()))
    Path("ref/c.json.gz").write_bytes(gzip.compress(Path("cmp/c.json").read_bytes()))
    comparison = benchjson.compare("ref", "cmp")
    assert [(row.file, row.verdict) for row in comparison.rows] == [
        ("b.json", "ADDED"),
        ("c.json", "SAME"),
        ("x/a.json", "SAME"),
        ("y/a.json", "REMOVED"),
    ]
    assert (comparison.only_in_ref, comparison.only_in_cmp) == (["y/a.json"], ["b.json"])


@pytest.mark.parametrize("side", ["ref", "cmp"])
@pytest.mark.parametrize("text", ["", "{}"])
def test_a_result_whose_counterpart_is_not_one_is_an_error(command, side, text):
    for path in ("ref/a.json", "cmp/a.json", "ref/b.json", "cmp/b.json"):
        write(Path(path), single(gpu()))
    Path(side, "b.json").write_text(text)
    status, _, err = command("compare", "ref", "cmp")
    assert (status, os.path.join(side, "b.json") in err) == (2, True)


def test_without_paths_the_newest_run_meets_the_newest_that_holds_its_states(command):
    runs = {"01": sweep(1, 2), "02": sweep(1, 2, 3), "03": sweep(1), "04": sweep(1, 2)}
    for day, content in reversed(runs.items()):
        write(Path(f"results/202601{day}T000000Z-abc.json"), result(content))
    comparison = benchjson.compare()
    assert (Path(comparison.ref).name[:8], Path(comparison.cmp).name[:8]) == (
        "20260102",
        "20260104",
    )
    assert "20260104" in command("walltime").err


@pytest.mark.parametrize("paths", [["results"], ["results/a.json", "results"]])
def test_a_file_never_passes_by_meeting_itself_in_its_directory(command, paths):
    write(Path("results/a.json"), result(sweep(1, 2)))
    status, _, err = command("compare", *paths)
    assert (status, "would meet itself" in err) == (2, True)


def test_without_paths_or_results(command):
    assert "no results in results/" in command("compare").err
