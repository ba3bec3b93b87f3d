"""What the layers share: the device match, typed options, messages, suites, timers and blocks."""

import contextlib
import dataclasses
import html
import json
import os
import re
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchjson
from benchjson.options import LimitOptions
from benchjson.render import escape
from benchjson.render.document import Bullets, Column, Grid, Heading, Paragraph, Span
from benchjson.render.html import html_text
from benchjson.render.markdown import markdown_pieces
from benchjson.results import json_text
from benchjson.results.metrics import parse_metric
from benchjson.results.model import Device, LazySummary, RunInfo
from benchjson.results.observations import observe
from benchjson.results.reader import read_result
from benchjson.running.measurements import result_state
from benchjson.running.messages import Failed, Inventory, ListStates, Measure, Progress, TakeTurn
from benchjson.running.output import choose_output
from benchjson.running.plan import PlannedBenchmark, PlannedState
from benchjson.running.process import Worker
from benchjson.running.worker.measuring import measure_state
from benchjson.stats.stopping import Limits
from benchjson.suites import files
from benchjson.suites.decorator.benchmark import DecoratorSuite
from benchjson.suites.protocol import Declared, Reading, Target, Work
from benchjson.timers import devices
from benchjson.timers.base import Samples
from benchjson.timers.cpu import CpuTimer

from builders import A100, B200, benchmark, gpu, result, state, write
from suites import PLAIN, QUICK, suite
from virtual import Time, measure

XEON = {"id": 0, "name": "Xeon @ 2.0GHz"}


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (A100, A100 | {"id": 3, "name": "A100"}, True),
        (A100, {"id": 0, "name": "NVIDIA A100", "sm_version": 800}, True),
        (A100, A100 | {"number_of_sms": 14}, False),
        (A100, A100 | {"sm_version": 860}, False),
        (A100, B200, False),
        (XEON, {"id": 1, "name": "Xeon @ 2.1GHz"}, True),
        (XEON, {"id": 0, "name": "CPU"}, True),
        (XEON, {"id": 0, "name": "EPYC"}, False),
        (A100, {"id": 0, "name": "CPU"}, False),
    ],
)
def test_compare_merge_and_history_agree_on_what_is_the_same_device(a, b, same):
    paths = [
        write(
            Path(f"all/{n}.json"),
            result(benchmark("k", state(gpu(n), device=d["id"])), devices=[d]),
        )
        for n, d in ((1.0, a), (2.0, b))
    ]
    with contextlib.nullcontext() if same else pytest.raises(benchjson.DeviceMismatchError):
        assert benchjson.compare(*paths).counts["SLOW"] == 1
    assert benchjson.merge("all", output="merged.json").states == 2 - same
    assert benchjson.history("all").states == 2 - same


def test_a_cpu_without_a_name_does_not_join_two_models():
    for number, name in enumerate(["CPU", "Xeon", "EPYC"]):
        content = result(
            benchmark("k", state(gpu(1.0 + number))), devices=[{"id": 0, "name": name}]
        )
        write(Path(f"all/{number}.json"), content)
    merged = benchjson.load(benchjson.merge("all", output="merged.json").path)
    assert [device.name for device in merged.devices] == ["Xeon", "EPYC"]


def test_unlike_gpus_pair_with_each_other_and_not_with_a_cpu(compare):
    def side(cpu_time, *devices):
        times = [1.0 if "sm_version" in device else cpu_time for device in devices]
        states = [state(gpu(time), device=number) for number, time in enumerate(times)]
        return result(
            benchmark("k", *states), devices=[d | {"id": n} for n, d in enumerate(devices)]
        )

    found = compare(side(0.1, XEON, A100), side(1.0, B200, {"name": "EPYC"}), ignore_devices=True)
    assert [(row.cmp_device, row.verdict) for row in found.rows] == [
        ("EPYC", "SLOW"),
        ("NVIDIA B200", "SAME"),
    ]


@pytest.mark.parametrize("function", ["run", "list_benchmarks", "ab", "history", "report"])
def test_a_misspelt_option_is_refused_with_the_choices(function):
    with pytest.raises(benchjson.UsageError, match=r"no option 'min_chnage'; choose from .*axes"):
        getattr(benchjson, function)("anything", min_chnage=0.1)


def test_the_typed_limits_are_the_limits():
    assert LimitOptions.__annotations__ == Limits.__annotations__


@pytest.mark.parametrize(
    "request_", [TakeTurn(None), object, Inventory()], ids=["untimely", "unknown", "reply"]
)
def test_a_worker_says_so_when_it_cannot_serve_a_request(request_):
    if request_ is object:
        request_ = dataclasses.make_dataclass("Dance", [])()
    with Worker(1) as worker:
        answer = worker.ask(request_, 30)
        assert isinstance(answer, Failed)
        assert type(request_).__name__ in answer.reason
        assert isinstance(worker.ask(ListStates([]), 30), Inventory)


def test_a_new_timer_needs_only_its_class(monkeypatch):
    time = Time()

    class EnergyTimer(CpuTimer):
        def sample(self):
            self.series.setdefault("bj/energy", Samples("Energy")).values.append(len(self.samples))
            return super().sample()

        def readings(self):
            return {"bj/peak/max": Reading(7, "Peak")}

    monkeypatch.setitem(
        devices._DEVICES, "cpu", lambda _, clocks: lambda w, _: EnergyTimer(w, clocks)
    )
    limits = {"stopping_criterion": "sample-count", "target_samples": 10}
    found = measure(lambda state: state.exec(lambda: time.spend(1e-3)), time, processes=2, **limits)
    planned = PlannedState(Target("", "f", {}, "cpu", 1), 0, {}, [], Limits(), False, None)
    owner, info = PlannedBenchmark("f", 0, [], [planned]), RunInfo(1, "0", "run", True)
    summaries = result_state(owner, planned, Device(0, "CPU"), found, info).summaries
    values = {s.tag: getattr(s, "value", None) for s in summaries}
    assert [values[f"bj/energy/{name}"] for name in ("min", "mean", "median", "max")] == [
        0,
        2,
        2,
        4,
    ]
    assert values["bj/peak/max"] == 7


def test_a_new_kind_of_suite_needs_only_its_class(monkeypatch):
    time = Time()

    class Scripts:
        claims = staticmethod(lambda path: os.path.basename(path).startswith("time_"))

        def __init__(self, path, seen_as): ...

        def run(self, target, measure):
            measure(Work(lambda: time.spend(2e-3)))
            return Declared()

    monkeypatch.setattr(files, "KINDS", (Scripts, *files.KINDS))
    ours, theirs = suite(PLAIN, "b/ours.py"), suite("", "b/time_it.py")
    assert files.find_benchmark_files(["b"]) == [os.path.abspath(path) for path in (ours, theirs)]
    request = Measure(Target("", "it", {}, "cpu", 1), [], Limits(), Progress(), 1, False)
    run = measure_state(files.load_suite(str(theirs), str(theirs)), request, time.clocks)
    assert set(run.series[run.main].values) == {2e-3}


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("@bj.benchmark\ndef f(state): ...", True),
        ("from benchjson import benchmark as timed\n@timed()\ndef f(state): ...", True),
        ("for f in (): bj.benchmark(name='x')(f)", True),
        ("@bj.benchmark\ndef f(state:", True),
        ("# Run before @bj.benchmark(...)\nos.remove('data')", False),
        ("'See benchmark(), over there.'", False),
    ],
)
def test_only_code_that_uses_the_decorator_makes_a_file_a_suite(code, found):
    assert DecoratorSuite.claims(str(suite(code))) == found


def test_benchmarks_belong_to_the_file_whose_import_made_them():
    suite("def make(name): bj.benchmark(name=name)(lambda state: 0)\nmake('helpers')", "helper.py")
    listed = benchjson.list_benchmarks(suite("import helper\nfor n in 'ab': helper.make(n)"))
    assert [state.benchmark for state in listed.states] == ["a", "b"]


def test_a_run_that_another_version_began_is_not_resumed(command):
    command("run", suite(PLAIN), *QUICK, "--processes", "1", "-o", "out.json")
    meta = json.loads(Path("out.json").read_text())["meta"]
    meta["benchjson"] |= {"version": "0.2.0", "complete": False}
    header = {"meta": meta, "code": "", "states": "", "replacing": False}
    Path("out.json.journal").write_text(text := json.dumps(header) + '\n[0, {"samples": [1.0]}]\n')
    status, _, err = command("run", "suite.py", "-o", "out.json", "--resume")
    assert (status, "benchjson 0.2.0 began this run" in err) == (2, True)
    assert Path("out.json.journal").read_text() == text


def test_resuming_a_shard_does_not_take_another_shards_journal():
    Path("a-shard1of20.json.journal").touch()
    resume = partial(choose_output, ".", None, False, True, "-shard1of2")
    with pytest.raises(benchjson.UsageError, match="no unfinished run"), resume():
        pass
    Path("a-shard1of2.json.journal").touch()
    with resume() as (path, _):
        assert path.endswith("a-shard1of2.json")


@given(st.text(st.sampled_from("a|*_`<>&[]()\\#- \n\x1b"), max_size=12))
def test_each_back_end_keeps_text_as_text(text):
    table = Grid([Column(text, [text], tones=["SLOW"]), Column("n", ["1"])])
    blocks = [Heading(1, text), Paragraph(f"x{text}"), Bullets([[Span(text, "FAST")]]), table]
    lines = "".join(markdown_pieces(blocks, color=False)).splitlines()
    assert (len(lines), [len(re.findall(r"(?:^| )\|(?: |$)", line)) for line in lines[-3::2]]) == (
        9,
        [3, 3],
    )
    page = html_text(blocks)
    tags = {"div", "h3", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"</?(\w*)", page)) == tags
    assert html.unescape(re.search("<h3>(.*)</h3>", page)[1]) == escape.visible(text)


@pytest.mark.parametrize("rewrite", [lambda file: file.truncate(10), lambda file: file.write(b" ")])
@pytest.mark.parametrize("name", ["compare", "walltime", "table"])
def test_a_file_that_changes_while_it_is_read_gives_a_message(command, monkeypatch, rewrite, name):
    content = result(benchmark("k", *(state(gpu(), {"N": n}) for n in range(900))))
    paths, read = [write(Path("a.json"), content)] * 2, json_text._read_limited

    def read_beside_a_writer(*arguments):
        with open("a.json", "ab") as file:
            rewrite(file)
        return read(*arguments)

    monkeypatch.setattr(json_text, "_read_limited", read_beside_a_writer)
    status, out, err = command(name, *paths)
    assert (status, out) == (2, "")
    assert err.endswith("a.json: it changed while it was read; let its writer finish\n")


def test_a_file_that_is_emptied_just_after_it_was_read_does_not_kill_the_reader():
    path = write(
        Path("a.json"), result(benchmark("k", *(state(gpu(), {"N": n}) for n in range(900))))
    )
    lazy = read_result(str(path), LazySummary)
    path.write_text("")
    assert observe(parse_metric(None), "figures", "", lazy).states[-1].value == 1e-3
