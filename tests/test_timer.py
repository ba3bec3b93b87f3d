"""Timer, Measurement, Compare and save. torch's own are the reference where it is installed."""

import math
import pickle
import random
import re
import subprocess
import sys
import types

import pytest

import benchjson
from benchjson import Compare, Measurement, TaskSpec, Timer
from benchjson.timers.clock import Clocks

from conftest import ROOT


@pytest.fixture
def reference():
    return pytest.importorskip("torch.utils.benchmark")


class Machine:
    """Invented time. `work` takes the next of `costs`, the last of them for ever."""

    def __init__(self, *costs):
        self.now, self.calls, self._costs = 0.0, 0, costs

    def work(self):
        self.pause(self._costs[min(self.calls, len(self._costs) - 1)])
        self.calls += 1

    def pause(self, seconds):
        self.now += seconds

    def timer(self, stmt="m.work()", setup="pass", **options):
        timer = Timer(stmt, setup, globals={"m": self}, **options)
        timer._loop.clocks = Clocks(fast=lambda: round(self.now * 1e9))
        return timer


def measured(times, **spec):
    return Measurement(10, [10 * time for time in times], TaskSpec("f()", **spec))


def random_measurements(module, seed, count=40):
    generator = random.Random(seed)
    found = []
    for number in range(count):
        level, noise = 10 ** generator.uniform(-6, -4), generator.choice([0.001, 0.03, 0.3])
        size = generator.choice([1, 2, 3, 7, 50])
        spec = module.TaskSpec(
            "f()",
            "pass",
            label="ab"[number % 2],
            sub_label=f"row {generator.randrange(3)}",
            description="c" * generator.randrange(1, 4),
            env=generator.choice(["main", "branch"]) if seed % 2 else None,
            num_threads=generator.choice([4, 1]),
        )
        times = [100 * level * generator.lognormvariate(0, noise) for _ in range(size)]
        found.append(module.Measurement(100, times, spec))
    return found


def test_blocks_last_a_millisecond_and_leave_out_the_first_call_and_the_set_up():
    machine, seen = Machine(3.0, 2e-6), []
    found = machine.timer(setup="m.pause(1e-4)").blocked_autorange(lambda *a: seen.append(a), 0.05)
    assert (found.number_per_run, found.median) == (500, pytest.approx(2e-6))
    assert 0.05 <= sum(found.raw_times) < 0.052
    assert seen == [(500, seconds) for seconds in found.raw_times]


def test_a_slow_set_up_is_not_repeated_hundreds_of_times():
    machine = Machine(1e-5)
    found = machine.timer(setup="m.pause(1.0)").blocked_autorange()
    assert len(found.raw_times) <= 5 and machine.now < 15


def test_a_slow_statement_runs_twice():
    machine = Machine(5.0)
    assert (machine.timer().blocked_autorange().times, machine.calls) == ([5.0], 2)


def test_timeit_is_one_block_after_a_warm_up():
    machine = Machine(1.0, 1e-3)
    found = machine.timer().timeit(500)
    assert (found.raw_times, found.number_per_run, machine.calls) == (
        [pytest.approx(0.5)],
        500,
        505,
    )


def test_adaptive_autorange_stops_when_steady_or_out_of_time():
    assert len(Machine(0.01).timer().adaptive_autorange().raw_times) == 4
    erratic = Machine(*[0.01, 0.03] * 999).timer().adaptive_autorange(max_run_time=1.0)
    assert 1.0 < sum(erratic.raw_times) < 1.04 and erratic.has_warnings


def test_the_gpu_is_waited_for_and_threads_are_restored(monkeypatch):
    machine, queued, threads = Machine(0.0), {0: 0.0, 1: 0.0, 2: 0.0}, [8]

    def synchronize(index=0):
        assert index != 2, "that GPU is unused"
        machine.pause(queued[index])
        queued[index] = 0.0

    cuda = types.SimpleNamespace(
        is_available=lambda: True,
        is_initialized=lambda: True,
        device_count=lambda: 3,
        memory_reserved=lambda index: index == 1,
        synchronize=synchronize,
    )
    torch = types.SimpleNamespace(
        cuda=cuda, get_num_threads=lambda: threads[-1], set_num_threads=threads.append
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    machine.queued = queued
    assert machine.timer(
        "m.queued[1] += 1e-4", num_threads=2
    ).blocked_autorange().median == pytest.approx(1e-4)
    with pytest.raises(ZeroDivisionError):
        machine.timer("1 / 0", num_threads=3).timeit(1)
    assert threads == [8, 2, 8, 3, 8]


def test_statements_are_dedented_and_globals_copied():
    names = {"x": 1}
    found = Timer("\n    y = x\n    y += z\n", "z = 2", globals=names).timeit(3)
    assert (found.stmt, names) == ("y = x\ny += z", {"x": 1})


def test_what_is_out_of_scope_says_so():
    with pytest.raises(NotImplementedError, match="Python statements only"):
        Timer("x", language="c++")
    with pytest.raises(NotImplementedError, match="Callgrind"):
        Timer().collect_callgrind(10)


def test_it_needs_no_torch():
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "from benchjson import Timer, Compare, set_torch_threads\n"
        "with set_torch_threads(2): m = Timer('\"torch\"', num_threads=2).timeit(5)\n"
        "print(Compare([m]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        env={"PYTHONPATH": ROOT / "src"},
        capture_output=True,
        text=True,
    )
    assert "2 threads" in done.stdout, done.stderr


def test_measurement_statistics_repr_and_pickle(golden):
    found = measured([1e-6, 2e-6, 4e-6, 8e-6], label="add", sub_label="f32", setup="a = 1\nb = 2")
    assert [found.median, found.mean, found.iqr] == pytest.approx([3e-6, 3.75e-6, 3.25e-6])
    assert pickle.loads(pickle.dumps(found)) == found
    golden("measurement.txt", f"{found!r}\n{measured([2e-3])!r}\n{measured([])!r}\n")


@pytest.mark.parametrize("times", [[], [0.0], [1e-3], [0.0] * 9])
def test_zero_and_single_samples_do_not_crash(times):
    found = measured(times)
    assert found.median == times[0] if times else math.isnan(found.median)
    assert (found.has_warnings, found.meets_confidence()) == (False, bool(times))
    table = Compare([found, measured([1e-6], description="other")])
    table.trim_significant_figures(), table.colorize(), table.highlight_warnings()
    assert "other" in str(table) and "other" in table._repr_html_()
    assert benchjson.validate(benchjson.save(found, "a.json")).valid
    assert (benchjson.select_unit(0), benchjson.trim_sigfig(0, 2)) == (("ns", 1e-9), 0)


@pytest.mark.parametrize("seed", range(6))
def test_values_agree_with_torch(reference, seed):
    ours, theirs = (random_measurements(module, seed) for module in (benchjson, reference))
    ours, theirs = ours + Measurement.merge(ours), theirs + reference.Measurement.merge(theirs)
    for mine, other in zip(ours, theirs, strict=True):
        for name in ("times", "median", "mean", "iqr"):
            assert getattr(mine, name) == pytest.approx(getattr(other, name), rel=1e-9, abs=1e-18)
        for name in ("significant_figures", "has_warnings", "title", "env", "as_row_name"):
            assert getattr(mine, name) == getattr(other, name)
        assert benchjson.select_unit(mine.median) == reference.select_unit(mine.median)
        trimmed = reference.trim_sigfig(mine.mean, 2)
        assert benchjson.trim_sigfig(mine.mean, 2) == pytest.approx(trimmed, rel=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_tables_agree_with_torch(reference, seed):
    def lines(module):
        table = module.Compare(random_measurements(reference, seed))
        for step in ("trim_significant_figures", "highlight_warnings")[: seed % 3]:
            getattr(table, step)()
        if seed >= 4:
            table.colorize(rowwise=seed >= 6)
        text = re.sub(r"(\x1b\[0m)+|\x1b\[2m", "", str(table))
        return [line.replace(" ", "") for line in text.splitlines() if not line.startswith("(! ")]

    assert lines(benchjson) == lines(reference)


def test_table(golden):
    table = Compare(random_measurements(benchjson, 1, 24))
    table.trim_significant_figures(), table.highlight_warnings()
    golden("torch_table.txt", str(table))


def test_measurements_that_share_their_labels_do_not_hide_each_other():
    specs = [TaskSpec(stmt, label="a", sub_label="b") for stmt in ("f()", "g()")]
    found = [Measurement(1, [time] * 9, spec) for time, spec in zip((1.0, 2.0), specs, strict=True)]
    assert re.findall(r"b(?: #2)? +\|  (\d\.0)", str(Compare(found))) == ["1.0", "2.0"]
    records = benchjson.table(benchjson.save(found, "a.json"), rows="code").to_records()
    assert [(r["code"], r["value"]) for r in records] == [("f()", 1.0), ("g()", 2.0)]


def test_saved_measurements_go_through_the_commands():
    for env, level in (("main", 1e-5), ("branch", 2e-5)):
        spec = {"label": "add", "sub_label": "f32", "description": "small", "env": env}
        benchjson.save([measured([level, level * 1.01] * 3, **spec)] * 2, f"{env}.json")
    [row] = benchjson.compare("main.json", "branch.json").rows
    assert (row.benchmark, row.verdict, row.change) == ("add", "SLOW", pytest.approx(1))
    assert row.axes == {"sub_label": "f32", "description": "small", "threads": 1}
    assert benchjson.table("main.json").tables[0].rows[0].values["nv/cpu_only/sample_size"] == 12
    for options in ({"columns": "env", "baseline": "main"}, {"baseline": "main.json"}):
        records = benchjson.table("main.json", "branch.json", **options).to_records()
        assert [record["speedup"] for record in records] == pytest.approx([1, 0.5])
    assert benchjson.plot("main.json", kind="histogram").figures
    with pytest.raises(benchjson.UsageError, match="force=True"):
        benchjson.save(measured([1.0]), "main.json")
    with pytest.raises(ValueError, match="a float is not a Measurement"):
        benchjson.save([1.0], "other.json")


def test_torchs_own_measurements_and_threads(reference):
    import torch

    before = torch.get_num_threads()
    check = "assert torch.get_num_threads() == 3"
    found = [
        module.Timer(check, num_threads=3, description=module.__name__).timeit(2)
        for module in (benchjson, reference)
    ]
    assert torch.get_num_threads() == before
    assert len(benchjson.table(benchjson.save(found, "a.json")).tables[0].rows) == 2
