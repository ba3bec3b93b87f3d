"""`measure` and `ab` on functions, by invented time; and in a real Jupyter kernel."""

import asyncio
import itertools
import os
import random
import subprocess
import sys
import traceback
from unittest import mock

import pytest

import benchjson as bj
from benchjson.running import inline
from benchjson.stats.paired import luck_of_fixed_inputs
from benchjson.timers import devices, gpu_guard
from benchjson.timers.cuda.device import Record

from virtual import Gpu, Time


@pytest.fixture
def time(monkeypatch):
    invented = Time()
    monkeypatch.setattr(inline, "Clocks", lambda: invented.clocks)
    monkeypatch.setattr(os, "fork", None, raising=False)
    return invented


def test_measure_gives_the_usual_call_in_a_fifth_of_a_second(time):
    costs = itertools.cycle([2e-3] * 9 + [2e-2])
    found = bj.measure(lambda: time.spend(next(costs)), name="work")
    assert (found.time, float(found), time.now < 0.21e9) == (2e-3, 2e-3, True)
    assert repr(found).startswith("work: 2.000 ms (median time of ")
    assert "<table" in found._repr_html_()
    assert bj.compare(found.save("a.json"), bj.save(found, "b.json")).rows[0].ref == 2e-3
    with pytest.raises(bj.UsageError, match="force"):
        found.save("a.json")


@pytest.mark.parametrize(
    ("cost", "verdict"), [(1, "SAME"), (1.015, "SAME"), (1.03, "SLOW"), (0.9, "FAST")]
)
def test_two_functions_are_judged_with_room_for_the_luck_of_one_process(time, cost, verdict):
    found = bj.ab(lambda: time.spend(1e-4), lambda: time.spend(cost * 1e-4), budget=0.3)
    [row] = found.rows
    assert (row.verdict, row.change) == (verdict, pytest.approx(cost - 1))
    assert (row.high - row.change > 0.013, found.passed) == (True, True)
    assert str(found) == repr(found) == bj.to_text(found).rstrip()


def test_scatter_that_the_machine_explains_is_less_of_a_warning_about_layout():
    changes = [-0.02, -0.01, 0.0, 0.01, 0.02]
    noisy, quiet = (luck_of_fixed_inputs(changes, [error] * 5) for error in (0.02, 0.0))
    assert (noisy, quiet) == pytest.approx((0.0148, 0.0371), abs=1e-4)


def test_each_pair_calls_from_another_depth(time):
    depths = set()

    def work():
        depths.add(sum(1 for _ in traceback.walk_stack(None)))
        time.spend(1e-3)

    assert bj.ab(work, work, budget=5).rows[0].pairs == 14  # though six would settle it
    assert max(depths) - min(depths) > 20


def test_setup_gives_every_pair_inputs_of_its_own(time):
    generator, used = random.Random(0), set()

    def work(cost, extra=1.0):
        used.add(cost)
        time.spend(cost * extra)

    found = bj.ab(work, lambda cost: work(cost, 1.02), setup=lambda: generator.gauss(1e-4, 1e-7))
    assert (found.rows[0].verdict, len(used)) == ("SLOW", 2 * found.rows[0].pairs)


def test_several_functions_have_a_winner_and_one_file(time):
    costs = {"eager": 3e-4, "compiled": 1e-4, "by hand": 2e-4}
    found = bj.ab(
        {name: lambda c=cost: time.spend(c) for name, cost in costs.items()}, output="out"
    )
    assert [winner.values for winner in found.winners] == [["compiled"]]
    again = bj.compare(found.save("all.json"), axis="name", baseline="eager")
    for saved in (again, bj.compare("out/ref.json", "out/cmp.json")):
        assert [(r.axes, r.verdict, r.pairs) for r in saved.rows] == [
            (r.axes, r.verdict, r.pairs) for r in found.rows
        ]


def test_an_unsure_row_says_how_long_it_would_take(time):
    generator = random.Random(0)
    found = bj.ab(time.spend, time.spend, setup=lambda: generator.uniform(1e-4, 1.5e-4))
    assert time.now / 1e9 == pytest.approx(1, abs=0.05)  # the budget
    assert found.rows[0].more_seconds > 0
    assert "s more would probably do; try budget=" in str(found)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bj.ab(int), "two functions or more"),
        (lambda: bj.ab(int, 3), "b is no function"),
        (lambda: bj.measure(3), "call is no function"),
        (lambda: bj.ab(int, str, ref="main"), "their own sides"),
        (lambda: bj.ab(int, str, tags=["x"]), "no option 'tags'"),
        (lambda: bj.measure(int, device="gpu"), '"cpu" or "cuda:N"'),
        (lambda: bj.measure(lambda: map(str, "ab")), "lazy map"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(bj.UsageError, match=message):
        call()


def test_a_call_that_uses_the_gpu_is_timed_there(time, monkeypatch):
    gpu, torch = Gpu(time), mock.MagicMock()
    torch.autograd._profiler_enabled.return_value = True
    torch.cuda._sleep = gpu.block
    torch.cuda.synchronize = gpu.synchronize
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(gpu_guard, "_other_accelerator", lambda torch: None)
    monkeypatch.setattr(gpu_guard, "_uses_cuda", lambda torch: True)
    monkeypatch.setattr(gpu_guard, "trace_gpus", gpu.trace)
    monkeypatch.setattr(devices, "_gpu", lambda index: gpu)
    monkeypatch.setattr(inline, "describe_gpu", lambda index: {"id": index, "name": "GPU"})
    monkeypatch.setattr(inline, "loaded_versions", dict)
    kernel, on_the_host = lambda: gpu.launch(1e-4), lambda: time.spend(3e-4)
    found = bj.measure(kernel)
    assert (found.device, found.time) == ("GPU", pytest.approx(1e-4))
    assert bj.measure(on_the_host).device != "GPU"
    assert bj.ab(kernel, lambda: gpu.launch(2e-4)).rows[0].metric == "bj/kernel/time/gpu"
    assert bj.ab(on_the_host, kernel).rows[0].cmp == pytest.approx(1.08e-4)  # with its launch
    gpu.edit_trace = lambda records: list[Record]()
    with pytest.raises(bj.UsageError, match="cannot tell whether this call uses the GPU"):
        bj.measure(kernel)


@pytest.mark.filterwarnings("ignore")
def test_in_a_jupyter_kernel(monkeypatch, tmp_path, request):
    pytest.importorskip("ipykernel")
    from jupyter_client.manager import run_kernel

    request.addfinalizer(lambda: asyncio.set_event_loop(None))  # the client leaves one set
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        "import asyncio, benchjson as bj\ndef f(): sum(range(100))\nbj.measure(f, min_time=0.01)",
        "n = 200\nbj.ab(f, lambda: sum(range(n)), budget=0.1)",
        "bj.measure(lambda: asyncio.sleep(0), min_time=0.01)",
    ]
    with run_kernel(kernel_name="python3") as client:
        for cell in cells:
            outputs = []
            reply = client.execute_interactive(cell, timeout=60, output_hook=outputs.append)
            assert reply["content"]["status"] == "ok", reply["content"]
            [shown] = [o["content"]["data"] for o in outputs if o["msg_type"] == "execute_result"]
            assert "<table" in shown["text/html"] and ".0x<" not in shown["text/html"]
            assert "median time" in shown["text/plain"]


def test_two_functions_get_a_sentence_and_no_talk_of_gates(time):
    functions = {"old": lambda: time.spend(1e-4), "new": lambda: time.spend(4e-4)}
    [line] = str(bj.ab(functions, budget=0.3)).splitlines()
    assert line.startswith("new against old: SLOW, 4.00× slower [")
    assert line.endswith("median time 400.000 us against 100.000 us")
    assert "Gate failed" in str(bj.ab(functions, budget=0.3, fail_on="slow"))


@pytest.mark.parametrize(("first", "untimed"), [(1, 1), (3, 2)])
def test_later_pairs_warm_a_slow_call_up_only_until_it_is_as_fast_as_before(time, first, untimed):
    inputs = []

    def setup():
        inputs.append([])
        return inputs[-1]

    def work(calls):
        time.spend(0.02 * (1 if calls else first))
        calls.append(1)

    assert bj.ab(work, work, setup=setup, budget=5).rows[0].cmp == pytest.approx(0.02)
    assert {len(calls) for calls in inputs[-10:]} == {untimed + 4}  # and four turns


def test_time_that_other_programs_take_at_random_does_not_blur_a_change(time):
    generator = random.Random(0)

    def crowded(seconds):
        time.spend(seconds)
        time.preempt(generator.uniform(0, 5e-3))

    [row] = bj.ab(lambda: crowded(5e-3), lambda: crowded(5.15e-3)).rows
    assert (row.verdict, row.change, row.pairs) == ("SLOW", pytest.approx(0.03), 8)


@pytest.mark.parametrize("way", ["sleep", "preempt"])
def test_time_off_the_core_that_only_one_side_has_is_a_slowdown(time, way):
    def waits():
        time.spend(5e-3)
        (time.preempt if way == "preempt" else time.clocks.sleep)(1e-3)

    [row] = bj.ab(lambda: time.spend(5e-3), waits).rows
    assert (row.verdict, row.change) == ("SLOW", pytest.approx(0.2))


def test_a_call_that_spins_until_a_deadline_is_no_faster_for_being_preempted(time):
    def spin(calls):
        calls.append(lost := 5e-4 * (len(calls) > 3))
        time.spend(1e-3 - lost)
        if lost:
            time.preempt(lost)

    row = bj.ab(lambda calls: time.spend(1e-3), spin, setup=list).rows[0]
    assert (row.verdict, row.cmp) == ("SAME", pytest.approx(1e-3))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells preemption apart")
def test_a_child_or_a_socket_may_be_what_takes_the_core():
    program = """
import socket, subprocess
from benchjson.timers.preemption import _may_have_helpers
print(_may_have_helpers())
with socket.socket(socket.AF_UNIX):
    print(_may_have_helpers())
with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
    print(_may_have_helpers())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["False", "True", "True"]
