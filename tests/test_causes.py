"""Where the time went. Profiles are taken on an invented clock, or only their counts are judged."""

import itertools
import json
import pstats
import random
import textwrap
from pathlib import Path

import pytest
from msgspec.structs import replace

import benchjson
from benchjson.analysis.causes import find_causes
from benchjson.analysis.comparison import Cause, Row
from benchjson.api import causes as api
from benchjson.render.causes import cause_blocks
from benchjson.render.html import html_text
from benchjson.render.markdown import markdown_pieces
from benchjson.results.profiles import Function, Profiled, Profiles, pstats_bytes
from benchjson.running.ab.profiles import NO_TIME, Profiler, kernel_profiles
from benchjson.running.messages import CloseState, Failed, OpenProfile, ProfileTurn, Turn
from benchjson.running.plan import PlannedState
from benchjson.running.rounds import Job
from benchjson.running.worker.profiling import serve_profile
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Target

from projects import commit, put
from suites import suite
from virtual import Gpu, Time, defined, measure

LIBRARY = """
def work():
    for _ in range(4):
        leaf()
    Table().look_up()

def leaf():
    spend(10)

class Table:
    def look_up(self):
        spend(60)
"""


def profile_of(source, turns=8, call="work", **options):
    """`spend` takes microseconds, and is inlined so that they are its caller's own."""
    time = Time()
    scope = {"time": time}
    exec(compile(source.replace("spend(", "time.now += 1000 * ("), "lib.py", "exec"), scope)
    options = {name: scope.get(value, value) for name, value in options.items()}
    benchmark = defined(lambda state: state.exec(scope[call], **options))
    requests = iter([*[ProfileTurn(None, 3)] * turns, CloseState()])
    request = OpenProfile(Target("", benchmark.name, {}, "cpu", 1), Limits())
    found = serve_profile(benchmark, request, time.clocks, lambda turn: next(requests))
    assert isinstance(found, Profiled), found
    return found


def causes_of(ref, cmp, measured, turns=8):
    pairs = [(profile_of(ref, turns), profile_of(cmp, turns))]
    profiles = Profiles(pairs, {"lib.py": (ref.encode(), cmp.encode())})
    return find_causes(profiles, *(seconds * 1e-6 for seconds in measured))


def test_a_function_is_matched_although_its_lines_move():
    slower = "# Moved.\n\n" + LIBRARY.replace("spend(60)", "spend(70)")
    (cause,), note = causes_of(LIBRARY, slower, (100, 110))
    assert (cause.name, cause.file, cause.line) == ("Table.look_up", "lib.py", 13)
    assert (cause.in_diff, cause.ref_calls, cause.cmp_calls, note) == (True, 1, 1, None)
    assert (cause.ref_time, cause.cmp_time) == pytest.approx((60e-6, 70e-6))


@pytest.mark.parametrize(
    ("ref", "added"),
    [
        ("def leaf(x):", "@typing.overload\ndef leaf(x: int): ...\n"),
        ("@leaf.register\ndef _(x: int):", "@leaf.register\ndef _(x: str): ...\n"),
    ],
)
def test_a_function_is_matched_although_namesakes_come_before_it(ref, added):
    head = "import functools, typing\ndef work(): leaf(1)\n"
    head += "@functools.singledispatch\ndef leaf(x): ...\n" * ("register" in ref)
    (cause,), _ = causes_of(
        f"{head}{ref}\n  spend(60)", f"{head}{added}{ref}\n  spend(70)", (60, 70)
    )
    assert (cause.ref_calls, cause.cmp_calls, cause.time_change) == (1, 1, pytest.approx(10e-6))


def test_added_calls_are_charged_to_the_edited_caller():
    (caller, leaf), _ = causes_of(LIBRARY, LIBRARY.replace("range(4)", "range(6)"), (100, 120))
    assert (caller.name, caller.in_diff, leaf.name, leaf.in_diff) == ("work", True, "leaf", False)
    assert (caller.in_callees, leaf.time_change) == pytest.approx((20e-6, 20e-6))
    assert (leaf.ref_calls, leaf.cmp_calls) == (4, 6)


def test_a_function_that_only_one_side_calls():
    checking = LIBRARY.replace("    Table()", "    check()\n    Table()") + "def check(): spend(30)"
    (_, added), _ = causes_of(LIBRARY, checking, (100, 130))
    (_, removed), _ = causes_of(checking, LIBRARY, (130, 100))
    assert (added.name, added.ref_calls, added.ref_time) == ("check", 0, 0)
    assert (removed.name, removed.cmp_calls, removed.cmp_time) == ("check", 0, 0)
    assert (added.time_change, removed.time_change) == pytest.approx((30e-6, -30e-6))


def test_a_lambda_counts_as_the_function_around_it():
    slower = LIBRARY.replace(
        "spend(60)", "spend(60); (lambda: setattr(time, 'now', time.now + 9000))()"
    )
    (cause,), _ = causes_of(LIBRARY, slower, (100, 109))
    assert (cause.name, cause.cmp_calls) == ("Table.look_up", 1)


def test_definitions_are_found_past_decorators_and_strings():
    source = """
def same(function):
    return function

class Table:
    '''It has no
def look_up(self):
    '''
    @same
    # A remark's quote.
    def look_up(
        self,
    ):
        def inner():
            spend(60)
        inner()

def work():
    Table().look_up()
"""
    (cause,), _ = causes_of(source, "\n" + source.replace("60", "90"), (60, 90))
    assert (cause.name, cause.line, cause.in_diff) == ("Table.look_up.<locals>.inner", 15, True)


def test_inflated_times_are_scaled_down_and_small_ones_are_said_to_be():
    slower = LIBRARY.replace("spend(60)", "spend(80)")
    (inflated,), note = causes_of(LIBRARY, slower, (50, 55))
    assert (inflated.ref_time, inflated.time_change, note) == (
        pytest.approx(30e-6),
        pytest.approx(5e-6),
        None,
    )
    (small,), note = causes_of(LIBRARY, slower, (100, 200))
    assert small.time_change == pytest.approx(20e-6) and "only 20% of the change" in note


def test_too_few_turns_show_only_changes_in_calls():
    causes, note = causes_of(LIBRARY, LIBRARY.replace("spend(60)", "spend(70)"), (100, 110), 2)
    assert not causes and "numbers of calls" in note
    causes, _ = causes_of(LIBRARY, LIBRARY.replace("range(4)", "range(5)"), (100, 110), 2)
    assert [cause.name for cause in causes] == ["work", "leaf"]


def test_noise_and_the_luck_of_a_process_are_no_causes():
    generator = random.Random(0)

    def side():
        functions = []
        for line in range(1, 21):
            luck = generator.gauss(1, 0.05) / line
            seconds = [luck * generator.lognormvariate(0, 0.2) for _ in range(12)]
            functions.append(Function(f"f{line}", "lib.py", line, seconds, [1.0] * 12))
        return Profiled([1] * 12, functions)

    found = [find_causes(Profiles([(side(), side()) for _ in "abc"]), 3.6, 4.0) for _ in range(50)]
    assert sum(bool(causes) for causes, _ in found) <= 2
    assert all("of the change" in note for causes, note in found if not causes)


UNTIMED = """
def prepare(): spend(500)
async def prepare_later(): prepare()
async def work_later(): work()
def manual(timer):
    prepare()
    with timer:
        work()
"""


@pytest.mark.parametrize(
    "options",
    [
        {"before": "prepare"},
        {"call": "manual", "timer": True},
        {"call": "work_later", "before": "prepare_later"},
    ],
)
def test_only_what_is_timed_is_profiled(options):
    functions = {f.name: f for f in profile_of(LIBRARY + UNTIMED, **options).functions}
    assert "prepare" not in functions
    assert (functions["leaf"].calls, functions["leaf"].seconds) == (
        [4] * 8,
        pytest.approx([40e-6] * 8),
    )


def test_pstats_reads_the_sum_of_the_profiles():
    Path("a.prof").write_bytes(pstats_bytes([profile_of(LIBRARY, 1), profile_of(LIBRARY, 2)]))
    primitive, calls, own, total, callers = pstats.Stats("a.prof").stats["lib.py", 7, "leaf"]
    assert (primitive, calls, own, total) == pytest.approx((36, 36, 360e-6, 360e-6))
    assert callers == {("lib.py", 2, "work"): pytest.approx((36, 36, 360e-6, 360e-6))}


def test_kernels_that_were_added_removed_or_changed():
    def runs(**kernels):
        gpu = Gpu(Time())

        def call():
            for name, microseconds in kernels.items():
                gpu.launch(microseconds * 1e-6, name=f"void ns::{name}<float>(int)")

        function = lambda state: state.exec(call)  # noqa: E731
        return [measure(function, gpu.time, gpu, 1, min_time=0.002).measured[0] for _ in range(6)]

    profiles = kernel_profiles(runs(same=90, grown=50, gone=20), runs(same=90, grown=110, new=40))
    causes, note = find_causes(profiles, 160e-6, 240e-6)
    assert [(c.name, c.ref_calls, c.cmp_calls, round(c.time_change * 1e6)) for c in causes] == [
        ("grown", 1, 1, 60),
        ("new", 0, 1, 40),
        ("gone", 1, 0, -20),
    ]
    assert note is None and "not traced" in kernel_profiles([], []).problem


@pytest.mark.parametrize("cuda_graph", [False, True])
def test_profile_has_the_cuda_profiler_on_for_one_launch(cuda_graph):
    gpu = Gpu(Time())
    found = measure(
        lambda state: state.exec(lambda: gpu.launch(1e-3), cuda_graph=cuda_graph),
        *(gpu.time, gpu, 1),
        profile=True,
    )
    log = [entry for entry in gpu.log if entry in ("benchjson", "launch", "profiled")]
    assert log == ["benchjson", "launch", "profiled"]
    assert (found.samples[0] < 1e-4) == cuda_graph  # the virtual graph replays in 5 us


class Pairs:
    """Stands for WorkerPairs and its workers, on an invented clock."""

    def __init__(self):
        self.now, self.random, self.sides = 0.0, random.Random(0), ()

    def hash_seed(self):
        return "1"

    def start(self, *arguments):
        self.now += 0.1
        return self

    def __enter__(self):
        return {0: self, 1: self}

    def __exit__(self, *exception):
        pass

    def ask(self, request, seconds):
        self.now += 0.01
        if isinstance(request, OpenProfile) and request.target.benchmark == "broken":
            return Failed("it broke")
        return Profiled() if isinstance(request, CloseState) else Turn([0.01])


def test_the_first_states_are_profiled_within_the_time_and_past_a_failure():
    def job(number, name):
        state = PlannedState(Target("", name, {}, "cpu", 1), 0, {}, [], Limits(), False, None)
        return Job(number, (state, state))

    pairs, names = Pairs(), ["broken", *"abcdefghij"]
    profiler = Profiler(pairs, 1.0, lambda: pairs.now)
    broken, first, *_, last = profiler.profile(list(itertools.starmap(job, enumerate(names))))
    assert pairs.now <= 1.0
    assert "it broke" in broken.problem and first.pairs and last.problem == NO_TIME


def test_names_stay_text_in_the_fold():
    cause = Cause("<b>|x", "a_*.py", 3, True, 0, 1e-6, 0, 2, 1e-6, 0)
    row = Row("", "</summary>", "CPU", {}, change=0.1, verdict="SLOW", causes=(cause,))
    blocks = list(cause_blocks([row, replace(row, metric_name="median")]))
    markdown, page = "".join(markdown_pieces(blocks, False)), html_text(blocks)
    for text in (markdown, page):
        assert text.count("</summary>") == 1 and "<b>" not in text.replace(r"\<b>", "")
        assert "in the diff, only in cmp" in text


@pytest.mark.parametrize(("verdict", "name"), [("SLOW", "check"), ("FAST", "leaf")])
def test_the_title_names_a_cause_that_went_the_rows_way(verdict, name):
    moved = LIBRARY.replace("spend(10)", "pass").replace("spend(60)", "check()")
    causes, _ = causes_of(LIBRARY, moved + "def check(): spend(90)", (100, 90))
    causes = tuple(c for wanted in ("leaf", "check") for c in causes if c.name == wanted)
    [fold] = cause_blocks([Row("", "a", "CPU", {}, change=0.1, verdict=verdict, causes=causes)])
    assert fold.title.endswith(f"see {name}")


def test_a_brief_report_shows_the_same_causes_once_for_a_benchmark():
    def row(benchmark, size, name):
        cause = Cause(name, "a.py", 3, True, 0, 1e-6, 0, 2, 1e-6, 0)
        return Row("", benchmark, "CPU", {"n": size}, change=0.1, verdict="SLOW", causes=(cause,))

    rows = [row("a", 1, "f"), row("a", 2, "f"), row("a", 3, "g"), row("b", 1, "f")]
    assert [len(fold.blocks) for fold in cause_blocks(rows, is_brief=True)] == [1, 0, 1, 1]
    assert [len(fold.blocks) for fold in cause_blocks(rows)] == [1, 1, 1, 1]


@pytest.fixture
def project(monkeypatch):
    """The verdict rests on an invented cost, and the cause on a number of calls."""
    monkeypatch.setattr(api, "_TIME_SHARE", 1000)
    library = "COST = {}\ndef work():\n    for _ in range({}):\n        leaf()\n"
    library += "def leaf():\n    sum(range(20000))\n"
    commit({"pkg/lib.py": library.format(1, 1)})
    put({"pkg/lib.py": "\n" + library.format(2, 9)})
    body = """
        from pkg import lib

        @bj.benchmark()
        def work(state):
            def call(timer):
                with timer:
                    lib.work()
                timer._start.__self__._timed = lib.COST * 10**6 * timer._start.__self__.calls
                timer._start.__self__._watch = None  # or a real preemption would undo that

            state.exec(call, timer=True)
    """
    suite(textwrap.dedent(body), "benchmarks/suite.py")


def test_bench_ab_names_the_function_and_saves_the_profiles(project, command):
    put({"out/profiles/9-earlier.ref.prof": "", "out/profiles/mine.prof": ""})
    status, out, _ = command("ab", "benchmarks", "--ref", "HEAD", "-o", "out", "--format", "json")
    (row,) = json.loads(out)["rows"]
    causes = {cause["name"]: cause for cause in row["causes"]}
    assert (status, causes["work"]["in_diff"], causes["work"]["line"]) == (1, True, 3)
    leaf = [causes["leaf"][field] for field in ("file", "in_diff", "ref_calls", "cmp_calls")]
    assert leaf == ["pkg/lib.py", False, 1, 9]
    saved = sorted(path.name for path in Path("out/profiles").iterdir())
    names = [f"1-work-threads=1.{side}.prof" for side in ("cmp", "ref")]
    assert saved == [*names, "causes.html", "mine.prof"]
    assert ("pkg/lib.py", 5, "leaf") in pstats.Stats(f"out/profiles/{names[1]}").stats
    assert "pkg/lib.py:6" in Path("out/profiles/causes.html").read_text("utf-8")


def test_the_verdict_stands_without_causes(project, command, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("no profiler")

    monkeypatch.setattr(api, "Profiler", fail)
    status, out, err = command("ab", "benchmarks", "--ref", "HEAD", "--no-causes")
    assert status == 1 and "<details>" not in out and "causes" not in err
    failed = benchjson.ab("benchmarks", ref="HEAD")
    assert failed.rows[0].verdict == "SLOW" and "no profiler" in " ".join(failed.warnings)
