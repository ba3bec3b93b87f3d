"""What lets a comparison pass, beyond the verdict on each measured row."""

import random
from pathlib import Path

import pytest

import benchjson

from builders import (
    A100,
    CPU,
    benchmark,
    cpu,
    datum,
    gpu,
    result,
    sidecar,
    single,
    state,
    summary,
    write,
)
from histories import commits, step, write_history
from other_tools import (
    gbench,
    gbench_rows,
    hyperfine,
    hyperfine_command,
    pyperf,
    pytest_case,
    pytest_file,
)

BOOM = "Unexpected error: boom"
HOST = {"id": 1, "name": "Some CPU"}


@pytest.mark.parametrize(
    ("ref", "cmp"), [(None, BOOM), (BOOM, BOOM), (BOOM, None), ("too big", "too big")]
)
def test_nothing_measured_is_not_done(command, pair, ref, cmp):
    files = pair(*(single(None if skip else gpu(), skip=skip) for skip in (ref, cmp)))
    status, out, err = command("compare", *files, "--fail-on", "never")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "no state was measured on both sides" in err
    assert (cmp or ref) in err


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_state_that_fails_on_both_sides(command, pair, interleaved):
    def side(name):
        content = result(benchmark("k", state(gpu(), {"n": 1}), state(None, {"n": 2}, skip=BOOM)))
        info = {"format": 1, "version": "0.2.0", "run": "r", "complete": True, "side": name}
        content["meta"] |= {"benchjson": info} if interleaved else {}
        return content

    files = pair(side("ref"), side("cmp"))
    status, out, _ = command("compare", *files, "--changed")
    line = "Gate failed: 1 FAILED" if interleaved else "1 state failed on both sides: k n=2"
    assert (status, line in out) == (int(interleaved), True)


@pytest.mark.parametrize("gpus", [1, 2])
@pytest.mark.parametrize("harness", ["bench-run", "nvbench"])
def test_a_gpu_that_cmp_lacks_fails_its_states(compare, harness, gpus):
    def side(devices, *states):
        return result(
            benchmark("kernel", *states),
            benchmark("parse", state(cpu(), device=9)),
            devices=[*devices, HOST | {"id": 9}],
        )

    ref = side(
        [A100 | {"id": n} for n in range(gpus)], *(state(gpu(), device=n) for n in range(gpus))
    )
    if harness == "nvbench":
        cmp = side([], state(device=None, skip=BOOM))
    else:
        cmp = side([{"id": 1, "name": "no GPU"}], state(device=1, skip="in any words"))
    assert [row.verdict for row in compare(ref, cmp).rows] == ["FAILED"] * gpus + ["SAME"]
    assert [row.verdict for row in compare(cmp, ref).rows] == ["SKIPPED"] * gpus + ["SAME"]
    assert compare(cmp, cmp).passed


def test_gpus_pair_with_gpus(compare):
    ref = result(benchmark("k", state(gpu()), state(cpu(), device=1)), devices=[A100, HOST])
    cmp = result(benchmark("k", state(cpu(1e-2))), devices=[{"id": 0, "name": "Other CPU"}])
    assert {r.verdict for r in compare(ref, cmp, ignore_devices=True).rows} == {"SLOW", "REMOVED"}


def one_repetition(factors, iterations=1000):
    return gbench(
        *(gbench_rows(f"f/{n}", [100 * f], iterations=iterations) for n, f in enumerate(factors))
    )


def of_states(kind):
    return lambda factors: result(
        benchmark("k", *(state(kind(1e-3 * f), {"n": n}) for n, f in enumerate(factors)))
    )


def with_processes(factors):
    runs = [[1.0 + n / 1000] * 3 for n in range(5)]
    return pyperf({f"f{n}": [[v * f for v in r] for r in runs] for n, f in enumerate(factors)})


@pytest.mark.parametrize(
    ("side", "drift", "shift"),
    [
        (one_repetition, 1.5, 2.1),
        (lambda factors: one_repetition(factors, iterations=1), 1.5, 2.1),
        (of_states(gpu), 1.02, 1.03),
        (of_states(cpu), 1.04, 1.06),
        (with_processes, 1.07, 1.1),
    ],
)
def test_a_shift_that_no_row_shows_fails_the_gate(compare, side, drift, shift):
    same, slow = side([1] * 200), side([shift] * 200)
    found = compare(same, slow)
    assert (found.counts["SLOW"], found.passed, found.failed_on) == (0, False, ["SLOW"])
    assert found.suite_shift.change == pytest.approx(shift - 1)
    assert "Gate failed: the suite is SLOW" in benchjson.to_text(found)
    assert compare(same, slow, fail_on="failed").passed
    assert compare(same, slow, min_change=shift).passed
    assert compare(same, side([drift] * 200)).passed
    faster = compare(slow, same)
    assert (faster.passed, faster.suite_shift.verdict) == (True, "FAST")


def test_a_shift_of_part_of_a_suite_counts_and_follows_the_filters(compare):
    sides = one_repetition([1] * 240), one_repetition([2.1] * 20 + [1] * 220)
    shift = compare(*sides).suite_shift
    assert (shift.verdict, shift.shifted, shift.rows, shift.change) == ("SLOW", 20, 240, None)
    assert compare(*sides, axes=["arg0=[15:239]"]).passed
    assert not compare(*sides, axes=["arg0=[0:19]"]).passed


def test_a_fall_of_all_rates_is_slow(compare):
    def side(rate):
        rows = (gbench_rows(f"f/{n}", [100], items_per_second=rate) for n in range(200))
        return gbench(*rows)

    assert compare(side(2.1), side(1.0), metric="items").suite_shift.verdict == "SLOW"


@pytest.mark.parametrize(
    ("shift", "luck", "passed"), [(1, 0, True), (1.02, 0, False), (1, 0.03, True)]
)
def test_interleaved_rows_are_pooled_but_not_their_shared_luck(compare, shift, luck, passed):
    generator = random.Random(3)
    lucks = [1 + luck * n for n in (1, -1, 2, 1, -1, 2)]

    def side(name, factors):
        states = []
        for n in range(100):
            summaries = cpu(median=1e-3)
            for pair, factor in enumerate(factors):
                time = 1e-3 * factor * generator.gauss(1, 0.04)
                fields = {"samples": 9, "mean": time, "median": time, "pair": pair, "side": name}
                data = [datum(*field) for field in fields.items()]
                summaries.append({"tag": f"bj/replicate/{pair}:{CPU}", "data": data})
            states.append(state(summaries, {"n": n}))
        return result(benchmark("k", *states))

    found = compare(side("ref", [1] * 6), side("cmp", [shift * own for own in lucks]))
    assert (found.counts["SLOW"], found.passed) == (0, passed)


def stalled(level, stalls=2, count=200):
    times = [level * (1 + n % 7 / 500) for n in range(count)] + [0.5] * stalls
    return hyperfine(hyperfine_command("f", times))


@pytest.mark.parametrize(
    ("ref", "cmp", "verdict"),
    [
        (stalled(1e-3), stalled(1.2e-3), "SLOW"),
        (stalled(1e-3), stalled(1.2e-3, stalls=0), "SLOW"),  # although the mean fell
        (stalled(1e-3), stalled(1e-3), "SAME"),
        (stalled(1e-3, stalls=0), stalled(1e-3), "UNSURE"),  # the stalls may be the regression
    ],
)
def test_quartiles_stand_in_for_a_stdev_that_stalls_have_set(compare, ref, cmp, verdict):
    assert compare(ref, cmp).rows[0].verdict == verdict


def test_stalls_hide_no_regression_on_a_gpu(compare):
    def side(level):
        return single(gpu(1.5e-3, noise=3.0, q1=level * 0.99, median=level, q3=level * 1.01))

    [row] = compare(side(1e-3), side(1.1e-3)).rows
    assert (row.verdict, row.statistic) == ("SLOW", "median")


@pytest.mark.parametrize(("factor", "verdict"), [(1, "SAME"), (1.08, "SLOW")])
def test_many_processes_that_agree_narrow_the_allowance(compare, factor, verdict):
    def side(level):
        return pyperf(
            {f"f{n}": [[level * (1 + p / 2000)] * 3 for p in range(20)] for n in range(90)}
        )

    assert compare(side(1), side(factor)).counts[verdict] == 90


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        (gbench(gbench_rows("f", [1.0], iterations=1)), "--benchmark_repetitions"),
        (pytest_file(pytest_case("test_f", [1.0])), "--benchmark-min-rounds"),
        (pyperf({"f": [[1.0]]}), "--values"),
        (hyperfine(hyperfine_command("f", [1.0])), "--runs"),
        (single(gpu(samples=1)), "nvbench's --min-samples"),
    ],
)
def test_a_remedy_names_the_flags_of_the_harness(command, pair, content, flag):
    advice = command("compare", *pair(content, content)).out.partition("To settle")[2]
    assert (flag in advice, "bench-run" in advice) == (True, False)


def test_a_step_from_edits_is_not_charged_to_a_commit(command):
    def info(run):
        return commits(min(run, 30)) | {"dirty": run > 30, "started": commits(run)["commit_time"]}

    write_history({"early": step(10, 2), "late": step(31, 2)}, info=info)
    out = command("report", "results", "--format", "markdown").out
    assert "## Uncommitted changes around 3030303030 (run31.json)" in out
    assert "## 0909090909..1010101010 (run10.json)" in out


def test_samples_that_contradict_their_summaries_are_never_used():
    from benchjson.results.sidecars import find_sidecar
    from benchjson.results.view import benchmark_views

    def samples_of(path):
        [(_, _, [view])] = benchmark_views(path, benchjson.load(path))
        found = find_sidecar(view, "nv/json/bin:nv/cold/sample_times")
        return found.path and found.read().tolist()

    for name, time in (("old.json", 1.0), ("new.json", 2.0)):
        write(Path(name), single([*gpu(time), sidecar(Path(name), [time] * 4)]))
    Path("new.json").replace("old.json")
    assert samples_of("old.json") == [2.0] * 4
    sidecar(Path("new.json"), [3.0] * 4)  # a later run took the recorded name
    assert samples_of("old.json") is None
    [problem] = benchjson.validate("old.json").problems
    assert "do not have the state's mean" in problem.message


def test_a_lost_sidecar_leaves_no_directory_in_a_converted_file():
    lost = sidecar(Path("elsewhere.json"), [1.0], "/home/ada/work/a.json-bin/0.bin")
    write(Path("ada/a.json"), single([*gpu(), lost, summary("x", 1)]))
    benchjson.convert("ada/a.json", output="out/b.json")
    assert "ada" not in Path("out/b.json").read_text() + benchjson.convert("ada/a.json").text
