import gzip
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchjson
from benchjson.results.formats.hyperfine import recover_template

from builders import CPU
from other_tools import (
    gbench,
    gbench_rows,
    hyperfine,
    hyperfine_2,
    hyperfine_command,
    one_of_each,
    pyperf,
    pytest_case,
    pytest_file,
    save,
    steady,
)


def states(content):
    """(benchmark, axes, figures by tag, skip reason) for each state."""
    from benchjson.analysis.tables import file_tables

    path = content if isinstance(content, Path) else save("in.json", content)
    tables = file_tables("", benchjson.load(path), with_hidden=True).tables
    return [(t.benchmark, r.axes, r.values, r.skip_reason) for t in tables for r in t.rows]


def compared(ref, cmp, **options):
    return benchjson.compare(save("ref.json", ref), save("cmp.json", cmp), **options)


def verdicts(ref, cmp, **options):
    return [row.verdict for row in compared(ref, cmp, **options).rows]


@pytest.mark.parametrize("tool", one_of_each())
def test_every_command_reads_every_format(command, tool):
    assert verdicts(one_of_each()[tool], one_of_each()[tool]) == ["SAME", "SAME"]
    assert verdicts(one_of_each()[tool], one_of_each(1.5)[tool]) == ["SLOW", "SLOW"]
    walltime = benchjson.walltime("ref.json")
    assert walltime.total.walltime > 0
    assert any("estimate" in warning for warning in walltime.warnings) == (tool != "pyperf")
    assert command("table", "ref.json").status == 0
    assert command("json", "validate", "ref.json").status == 0
    assert benchjson.plot("ref.json", "cmp.json", kind="histogram").figures
    assert "secret" not in command("json", "convert", "ref.json").out


@pytest.mark.parametrize(("unit", "seconds"), [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1)])
@pytest.mark.parametrize("old", [False, True])
def test_google_repetitions_are_samples_and_aggregates_are_not(unit, seconds, old):
    [(name, _, figures, _)] = states(gbench(gbench_rows("f", [10.0, 12.0, 20.0], unit, old=old)))
    assert (name, figures["nv/cpu_only/sample_size"]) == ("f", 3)
    assert figures[f"{CPU}/mean"] == pytest.approx(14 * seconds)
    assert figures[f"{CPU}/median"] == pytest.approx(12 * seconds)
    assert figures["bj/process/time/cpu/mean"] == pytest.approx(7 * seconds)


@pytest.mark.parametrize("old", [False, True])
def test_google_aggregates_alone_give_no_samples_and_no_minimum(old):
    [(_, _, figures, _)] = states(gbench(gbench_rows("f", [10.0, 12.0, 14.0], old=old)[3:]))
    assert figures[f"{CPU}/stdev/absolute"] == pytest.approx(2e-9)
    assert figures.get("nv/cpu_only/sample_size") == (None if old else 3)
    assert f"{CPU}/min" not in figures


def test_an_old_benchmark_may_be_called_like_an_aggregate():
    found = states(
        gbench(
            gbench_rows("take", [1.0, 3.0], old=True),
            gbench_rows("take_mean", [5.0, 7.0], old=True),
            gbench_rows("find_median", [9.0], old=True),
        )
    )
    means = {name: round(figures[f"{CPU}/mean"] * 1e9) for name, _, figures, _ in found}
    assert means == {"take": 2, "take_mean": 6, "find_median": 9}


@pytest.mark.parametrize(
    ("run_name", "name", "axes"),
    [
        ("f/8/-2", "f", {"arg0": 8, "arg1": -2}),
        ("Fix/f/rows:8/min_time:0.100/real_time/threads:2", "Fix/f", {"rows": 8, "threads": 2}),
        ("ns::f<int, 4/2>/16/iterations:5/repeats:3", "ns::f<int, 4/2>", {"arg0": 16}),
        ("f/std::vector/type:float/8", "f/std::vector", {"type": "float", "arg1": 8}),
    ],
)
def test_google_arguments_are_axes(run_name, name, axes):
    assert states(gbench(gbench_rows(run_name, [1.0])))[0][:2] == (name, axes)


def test_google_settings_count_only_where_they_tell_states_apart():
    found = states(gbench(gbench_rows("f/8", [1.0]), gbench_rows("f/8/real_time", [2.0])))
    assert [axes["settings"] for _, axes, _, _ in found] == ["default", "real_time"]


def test_google_counters_errors_and_complexity():
    fit = {"name": "f_BigO", "big_o": "NlgN", "real_coefficient": 2.0, "cpu_coefficient": 2.0}
    counters = {"bytes_per_second": 5e9, "odd": math.nan, "low": -math.inf, "label": 'a ": NaN, '}
    measured, failed, skipped = states(
        gbench(
            gbench_rows("f/8", [1.0], **counters),
            [fit, {"name": "f_RMS", "rms": 0.1}],
            gbench_rows("g", [0.0], error_occurred=True, error_message="no device"),
            gbench_rows("h", [0.0], skipped=True, skip_message="not here"),
        )
    )
    figures = measured[2]
    assert figures["nv/cpu_only/bw/global/bytes_per_second"] == 5e9
    assert (math.isnan(figures["odd"]), figures["low"]) == (True, -math.inf)
    assert (figures["label"], figures["big_o"], figures["rms"]) == ('a ": NaN, ', "NlgN", 0.1)
    assert (failed[3], skipped[3]) == ("Unexpected error: no device", "not here")


def test_google_metrics_go_by_their_own_names():
    def side(cpu_factor, flops):
        rows = gbench_rows("f", steady(10), aggregates=False, flops=flops)
        return gbench([row | {"cpu_time": row["cpu_time"] * cpu_factor} for row in rows], mhz=flops)

    for metric, verdict in {
        None: "SAME",
        "cpu": "SLOW",
        "cpu_time": "SLOW",
        "flops": "FAST",
    }.items():
        assert verdicts(side(1, 100), side(2, 200), metric=metric) == [verdict]


@pytest.mark.parametrize(
    ("factor", "iterations", "verdict"),
    [(1, 1000, "UNSURE"), (1.7, 1000, "UNSURE"), (2, 1000, "SLOW"), (9, 1, "UNSURE")],
)
def test_one_repetition_is_never_same_and_shows_only_large_changes(factor, iterations, verdict):
    sides = (gbench(gbench_rows("f", [10.0 * f], iterations=iterations)) for f in (1, factor))
    assert verdicts(*sides) == [verdict]


def test_pytest_parameters_match_despite_addresses_order_and_subsets():
    def side(base, names, backwards=False):
        cases = []
        for place, name in enumerate(names):
            for n in (1, 2, 3):
                params = {
                    "f": f"UNSERIALIZABLE[<function <lambda> at {hex(base + place)}>]",
                    "n": n,
                }
                params = dict(reversed(params.items())) if backwards else params
                cases.append(pytest_case("test_f", steady(len(name)), params, f"{name}-{n}k"))
        return pytest_file(*cases)

    rows = compared(side(0x100, ["a", "bbbb"]), side(0x900, ["bbbb", "a"], backwards=True)).rows
    assert [(row.axes, row.verdict) for row in rows[2:4]] == [
        ({"f": "a", "n": 3}, "SAME"),
        ({"f": "bbbb", "n": 1}, "SAME"),
    ]
    assert verdicts(side(0x100, ["a", "bbbb"]), side(0x900, ["bbbb"])) == 3 * ["REMOVED"] + 3 * [
        "SAME"
    ]


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ("UNSERIALIZABLE[<function merge at 0x7f01>]", "merge"),
        ("UNSERIALIZABLE[<class 'numpy.float32'>]", "numpy.float32"),
        ("UNSERIALIZABLE[<a.B object at 0x7f01>]", "x0"),
        (list(range(99)), "x0"),
        ([2, 3], "[2,3]"),
        (True, "True"),
        (None, "None"),
        (math.nan, "nan"),
    ],
)
def test_pytest_values_get_stable_labels(value, label):
    [(name, axes, _, _)] = states(pytest_file(pytest_case("test_f", [1.0], {"x": value}, "x0")))
    assert (name, axes) == ("tests/test_a.py::test_f", {"x": label})


def test_pytest_with_and_without_data_and_on_another_clock():
    full = pytest_file(pytest_case("test_f", steady(1.0)))
    bare = pytest_file(
        pytest_case("test_f", steady(1.0), with_data=False), cpu="Some CPU @ 3.10GHz"
    )
    assert verdicts(full, bare, benchmarks=["test_f"]) == ["SAME"]
    assert "ops" not in states(bare)[0][2]
    with pytest.raises(benchjson.InputError, match="no selected state has its samples"):
        benchjson.plot("cmp.json", kind="histogram")
    with pytest.raises(benchjson.DeviceMismatchError):
        compared(full, pytest_file(*full["benchmarks"], cpu="Other CPU"))


def test_pyperf_leaves_out_warm_ups_and_keeps_processes_apart():
    Path("a.json.gz").write_bytes(
        gzip.compress(json.dumps(pyperf({"f": [[1.0, 2.0], [3.0]]})).encode())
    )
    [(_, _, figures, _)] = states(Path("a.json.gz"))
    assert (figures[f"{CPU}/max"], figures["nv/cpu_only/sample_size"]) == (3.0, 3)
    assert figures["nv/cpu_only/walltime"] == 2.5

    # The same values: either each process agrees with itself, or with the others.
    levels = [1.0, 1.3, 1.6]
    apart, mixed = ([[v] * 3 for v in levels], [levels] * 3)
    slower = lambda runs: pyperf({"f": [[1.2 * v for v in run] for run in runs]})  # noqa: E731
    assert verdicts(pyperf({"f": mixed}), slower(mixed)) == ["SLOW"]
    assert verdicts(pyperf({"f": apart}), slower(apart)) == ["UNSURE"]


@pytest.mark.parametrize(("unit", "shown"), [("byte", "B"), ("integer", None)])
def test_pyperf_units_that_are_no_times(unit, shown):
    ref, cmp = (pyperf({"f": [[v] for v in steady(level)]}, unit) for level in (7e6, 7.3e6))
    [row] = compared(ref, cmp).rows
    assert (row.unit, row.verdict, round(row.ref, -4)) == (shown, "SLOW", 7e6)
    noisy = pyperf({"f": [[6e6], [9e6], [7e6]]}, unit)
    assert verdicts(ref, noisy) == ["UNSURE"]
    with pytest.raises(benchjson.NothingToCompareError):  # never against seconds
        compared(ref, pyperf({"f": [[7e6]] * 3}))


@pytest.mark.parametrize("layout", [hyperfine, hyperfine_2])
def test_hyperfine_scans_and_failures(layout):
    commands = [
        hyperfine_command(text.format(n=n), [1.0, 2.0], codes, n=str(n))
        for n in (1, 10, 100)
        for text, codes in (
            ("zip -1 -j{n} 100", None),
            ("exit {n}", [0, {1: None, 10: 139}.get(n, n)]),
        )
    ]
    found = states(layout(*commands))
    assert [(name, axes) for name, axes, _, _ in found[:3]] == [
        ("zip -1 -j{n} 100", {"n": n}) for n in (1, 10, 100)
    ]
    assert (found[0][2][f"{CPU}/median"], found[0][2]["user"]) == (1.5, 0.001)
    killed = "Unexpected error: a signal in 1 of 2 runs"
    assert [reason for _, _, _, reason in found[3:]] == [killed, killed, None]
    assert found[5][2]["bj/exit_codes"] == "0,100"


def test_hyperfine_old_files_failures_and_renamed_commands():
    old = hyperfine(hyperfine_command("old/app", steady(1.0), "absent"))
    with pytest.raises(benchjson.NothingToCompareError, match="exit status 1, but 0 in ref"):
        compared(old, hyperfine(hyperfine_command("old/app", [0.1], [1])))
    renamed = compared(old, hyperfine_2(hyperfine_command("new/app", steady(2.0))))
    assert [row.verdict for row in renamed.rows] == ["SLOW"]
    assert renamed.warnings == ["comparing two commands: 'old/app' and 'new/app'"]
    scan = [hyperfine_command(f"f {n}", [1.0]) | {"parameter": str(n)} for n in (1, 2)]
    assert states(hyperfine(*scan))[1][:2] == ("f {parameter}", {"parameter": 2})


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        ("0.1 0.15 0.20", [0.1, 0.15, 0.2]),
        ("0.30 0.31 0.32", [0.3, 0.31, 0.32]),
        ("1.50 1.75 2.00", [1.5, 1.75, 2.0]),
        ("2.10 2.15 2.20", [2.1, 2.15, 2.2]),
        *((t, None) for t in ("3.9 3.10", "3.10 3.9", "3.10 3.11", "3.10 3.12 3.14", "007 x")),
    ],
)
def test_hyperfine_values_are_numbers_only_where_they_were(texts, values):
    commands = (hyperfine_command(f"run {text}", [1.0], v=text) for text in texts.split())
    assert [axes["v"] for _, axes, _, _ in states(hyperfine(*commands))] == (
        values or texts.split()
    )


@given(
    st.lists(st.sampled_from(["{a}", "{b}", "1", "0", " ", "x"]), max_size=8),
    st.lists(st.tuples(*[st.text("01x", max_size=3)] * 2), min_size=1, max_size=4),
)
def test_a_recovered_template_gives_the_commands_back(pieces, settings):
    cases = [("".join(pieces).format(a=a, b=b), {"a": a, "b": b}) for a, b in settings]
    template = recover_template(cases)
    assert [template.format(**values) for _, values in cases] == [text for text, _ in cases]


@given(st.lists(st.floats(1e-9, 1e3), min_size=2, max_size=30))
def test_statistics_of_samples_agree_with_the_standard_library(times):
    [(_, _, figures, _)] = states(hyperfine(hyperfine_command("f", times)))
    q1, median, q3 = statistics.quantiles(times, method="inclusive")
    expected = {"q1": q1, "median": median, "q3": q3, "stdev/absolute": statistics.stdev(times)}
    for name, value in expected.items():
        assert figures[f"{CPU}/{name}"] == pytest.approx(value, abs=1e-12 * max(times))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (hyperfine_2(hyperfine_command("f", [1.0])) | {"schema_version": 3}, "schema_version 3"),
        (pyperf({"f": [[1.0]]}) | {"version": "2.0"}, "pyperf's format 2.0"),
        (gbench(gbench_rows("f", [1.0], "min")), "'min' - at `$.benchmarks[0].time_unit`"),
        (pyperf({"f": [["x"]]}), "`$.benchmarks[0].runs[1].values[0]`"),
        (pytest_file({"name": "f", "stats": {"mean": 1, "rounds": 10**400}}), "too large"),
        (pytest_file({"name": "f", "stats": {}}), "`mean` - at `$.benchmarks[0].stats`"),
    ],
)
def test_a_bad_file_gets_one_line_with_the_cause(command, content, message):
    status, _, err = command("table", save("bad.json", content))
    assert (status, err.count("\n"), message in err) == (2, 1, True)


def test_public_files(public_data):
    real = public_data / "real"
    assert len(states(real / "gbench" / "UM_Coherence_GPUToGPU-0-1.json")) == 26
    assert {s[2]["nv/cpu_only/sample_size"] for s in states(real / "gbench" / "base.json")} == {20}
    for pattern, shared in (("pytest-benchmark/*", 56), ("pyperf/mult*", 3), ("hyperfine/*", 11)):
        rows = benchjson.compare(*sorted(real.glob(pattern))).rows
        assert sum(row.change is not None for row in rows) == shared


def test_fresh_output_of_pyperf():
    peer = pytest.importorskip("pyperf")
    flags = ["-p", "3", "--min-time", "0.001", "-o", "a.json.gz"]
    subprocess.run([sys.executable, "-m", "pyperf", "timeit", *flags, "1"], check=True)
    theirs, [(_, _, figures, _)] = peer.Benchmark.load("a.json.gz"), states(Path("a.json.gz"))
    assert figures["nv/cpu_only/sample_size"] == theirs.get_nvalue()
    assert figures[f"{CPU}/median"] == pytest.approx(theirs.median(), rel=1e-9)
    assert figures["nv/cpu_only/walltime"] == pytest.approx(theirs.get_total_duration())


@pytest.mark.parametrize(
    ("version", "time", "rate"),
    [
        (None, 25, 1e3),
        ("v1.8.5", 25, 1e3),
        ("v1.9.0", 100, 1e3),
        ("1.9.5", 100, 4e3),
    ],
)
def test_google_threads_mean_the_same_in_every_version(version, time, rate):
    content = gbench(gbench_rows("f/threads:4", [time], "us", threads=4, items_per_second=rate))
    content["context"] |= {"library_version": version} if version else {}
    [(_, _, figures, _)] = states(content)
    assert figures[f"{CPU}/mean"] == pytest.approx(100e-6)
    assert figures["nv/cpu_only/bw/item_rate"] == 4e3
    assert figures["nv/cpu_only/walltime"] == pytest.approx(1000 / 4 * 100e-6)


@pytest.mark.parametrize("time", [25, 100])
def test_google_threads_in_a_build_without_a_version(time):
    content = gbench(gbench_rows("f/threads:4", [time], threads=4, cpu_time=99))
    content["context"]["library_version"] = "v0.0.0"
    assert states(content)[0][2][f"{CPU}/mean"] == pytest.approx(100e-9)


def test_google_builds_and_machines_that_differ_get_a_warning():
    def side(**context):
        return gbench(gbench_rows("f", steady(1))) | {"context": context}

    ref, cmp = (
        side(library_build_type="debug", num_cpus=2),
        side(library_build_type="release", num_cpus=8),
    )
    assert compared(ref, cmp).warnings == [
        "ref's harness is a debug build and cmp's a release build",
        "ref ran on a machine with 2 CPUs and cmp with 8",
    ]


def test_google_aggregates_of_only_some_repetitions_are_a_failure():
    [(_, _, _, reason)] = states(gbench(gbench_rows("f", steady(1, 6), iterations=4)[6:]))
    assert reason == "Unexpected error: only 4 of 6 repetitions ran"


def test_google_states_are_in_the_order_of_their_indices():
    rows = [
        gbench_rows(f"{'ba'[f]}/{9 - n}", [1.0], family_index=f, per_family_instance_index=n)
        for f, n in ((1, 1), (0, 1), (1, 0), (0, 0))
    ]
    found = [(name, axes["arg0"]) for name, axes, _, _ in states(gbench(*rows))]
    assert found == [("b", 9), ("b", 8), ("a", 9), ("a", 8)]


@pytest.mark.parametrize("readers", [["csv"], ["csv", "fixed-width"]])
@pytest.mark.parametrize("opaque_reader", [False, True])
def test_pytest_ids_may_hold_hyphens(readers, opaque_reader):
    def opaque(name):
        return f"UNSERIALIZABLE[<a.B object at {hex(sum(name.encode()))}>]"

    wanted = [{"data": d, "reader": r} for d in ("all-zero", "mixed") for r in readers]
    cases = [
        pytest_case(
            "test_f",
            [1.0],
            {"data": opaque(w["data"]), "reader": (opaque if opaque_reader else str)(w["reader"])},
            f"{w['reader']}-{w['data']}",
        )
        for w in wanted
    ]
    found = [axes for _, axes, _, _ in states(pytest_file(*cases))]
    if opaque_reader and len(readers) == 1:  # nothing shows where one part of the id ends
        assert [axes["reader"] for axes in found] == ["csv", "csv"]
    else:
        assert found == wanted


@pytest.mark.parametrize("value", ["1", repr("long " * 20), "<a.B object at 0x7f01>"])
def test_pytest_enum_members_go_by_their_names(value):
    case = pytest_case("test_f", [1.0], {"x": f"UNSERIALIZABLE[<Mode.FAST: {value}>]"}, "x0")
    assert states(pytest_file(case))[0][1] == {"x": "Mode.FAST"}


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [(1, 1, "SLOW"), (1, 2, "FAILED"), (0, 1, "FAILED"), (1, 137, "FAILED")],
)
def test_hyperfine_exit_codes_fail_a_state_only_if_they_differ(before, after, verdict):
    def side(time, code):
        return hyperfine(
            hyperfine_command("grep", steady(time), [code] * 10), hyperfine_command("ls", steady(1))
        )

    assert verdicts(side(1, before), side(3, after)) == [verdict, "SAME"]
    benchjson.merge("ref.json", "cmp.json", output="both.json")
    same_codes = benchjson.compare("ref.json", "both.json").rows[0].verdict != "FAILED"
    assert same_codes == (before == after)
