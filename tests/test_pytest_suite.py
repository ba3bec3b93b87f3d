"""Suites for pytest-benchmark and CodSpeed, run unedited in real workers. No time is judged."""

import json
import os
import textwrap
from pathlib import Path

import pytest

import benchjson
from benchjson.errors import UsageError
from benchjson.results.formats.pytest_names import Case, as_stored, name_states
from benchjson.results.tags import is_failure
from benchjson.running.expressions import Expression
from benchjson.suites.files import find_benchmark_files

from suites import PLAIN, QUICK, git, states_of, suite

ONCE = [*QUICK, "--processes", "1", "-o", "run.json"]


def write(**files):
    """In a name, __ stands for a slash."""
    for name, text in files.items():
        path = Path("pytest.ini" if name == "ini" else name.replace("__", "/") + ".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        head = "[pytest]\n" if name == "ini" else "import pytest\n"
        path.write_text(head + textwrap.dedent(text), encoding="utf-8")


@pytest.fixture
def run(command):
    def states(*arguments):
        outcome = command("run", *arguments, *ONCE)
        assert os.path.exists("run.json"), outcome.err
        return {name.partition("::")[2] or name: s for name, s in states_of("run.json").items()}

    return states


def reasons(states):
    return {
        name.strip(): state["skip_reason"] for name, state in states.items() if state["is_skipped"]
    }


def listed(*paths, **options):
    return [(s.benchmark, s.axes) for s in benchjson.list_benchmarks(*paths, **options).states]


def test_the_fixture(run):
    write(
        test_it="""
        import gc, textwrap
        from pytest_benchmark.fixture import BenchmarkFixture

        @pytest.mark.benchmark(group="marked", min_rounds=3, disable_gc=True)
        def test_call(benchmark: BenchmarkFixture):
            assert benchmark.enabled and benchmark.name == "test_call"
            benchmark.extra_info.update(rows=3, shape=[1], time=2.5)
            seen = set()
            add = lambda a, target: seen.add(gc.isenabled()) or a + target
            assert benchmark(add, 1, target=2) == 3
            assert False in seen and gc.isenabled()
            assert 0 < benchmark.stats.stats.min <= benchmark.stats["max"]

        def test_rounds(benchmark):
            benchmark.group, log = "set", []
            def setup():
                log.append("s")
                return ([7],), {}
            def target(items):
                log.append("c")
                return items.pop()
            end = lambda items: log.append("t")
            assert benchmark.pedantic(target, setup=setup, teardown=end, rounds=2) == 7
            assert len(log) > 6 and "".join(log) == "sct" * (len(log) // 3)

        def test_arguments(benchmark):
            assert benchmark.pedantic(int, args=("11",), kwargs={"base": 2}, iterations=5) == 3

        def test_codspeed_gives_setup_the_arguments(codspeed_benchmark):
            setup = lambda items: items.append(4)
            assert codspeed_benchmark.pedantic(list.pop, args=([],), setup=setup) == 4

        def test_one_call_only(benchmark):
            items = [5]
            assert benchmark.pedantic(items.pop, rounds=1, iterations=1) == 5

        def test_weave(benchmark_weave):
            benchmark_weave(textwrap.TextWrapper.wrap, lazy=True)
            assert textwrap.fill("a b", 1) == "a\\nb"

        def test_not_a_benchmark():
            assert False
        """
    )
    states = run(".")
    assert (len(states), reasons(states)) == (6, {})
    values = states["test_call "]["values"]
    assert (values["group"], values["rows"], "shape" in values) == ("marked", "3", False)
    assert states["test_rounds "]["values"]["group"] == "set"
    assert int(states["test_one_call_only "]["values"]["nv/cpu_only/sample_size"]) > 1


def test_skips_and_failures(run):
    write(
        ini="filterwarnings = error",
        test_absent="pytest.importorskip('no_such_package')\ndef test_a(benchmark): ...",
        test_it="""
        import warnings

        def test_wrong(benchmark):
            assert benchmark(int) == 1

        @pytest.mark.skipif(True, reason="not here")
        def test_skipped(benchmark): ...

        @pytest.mark.xfail(reason="known")
        def test_xfail(benchmark):
            assert benchmark(int)

        @pytest.mark.xfail(strict=True, reason="mended")
        def test_xpass(benchmark):
            benchmark(int)

        def test_unused(benchmark): ...

        def test_twice(benchmark):
            benchmark(int), benchmark(int)

        def test_warns(benchmark):
            benchmark(warnings.warn, "old")

        def test_caught(benchmark):
            with pytest.raises(ValueError):
                benchmark(int, "x")

        def test_lacks(benchmark, mocker_of_nothing): ...

        @pytest.fixture
        def checked():
            yield
            assert False, "left open"

        def test_teardown(benchmark, checked):
            benchmark(int)
        """,
    )
    found = reasons(run("."))
    for name, failed, text in [
        ("test_wrong", True, "assert benchmark(int) == 1 (test_it.py:6)"),
        ("test_skipped", False, "not here"),
        ("test_xfail", False, "expected to fail: known"),
        ("test_xpass", True, "XPASS(strict)] mended"),
        ("test_unused", False, "did not call"),
        ("test_twice", True, "used twice"),
        ("test_warns", True, "UserWarning: old"),
        ("test_caught", True, "ValueError"),
        ("test_lacks", True, "no fixture 'mocker_of_nothing'"),
        ("test_teardown", True, "left open"),
        ("test_absent.py ", False, "no_such_package"),
    ]:
        reason = found[name.strip()]
        assert text in reason and is_failure(reason) == failed, name


def test_one_session_serves_all_files_and_scopes(run):
    tests = """
        @pytest.mark.parametrize("n", [1, 2])
        def test_it(timed, per_session, per_module, per_test, n):
            timed(int)
    """
    write(
        ini="""
        addopts = --benchmark-disable --benchmark-sort name --codspeed --cov src --cov-report=xml
            -n auto -p pytest_cov --strict-markers --strict-config --junitxml=j.xml
            --doctest-modules -m "not benchmark"
        required_plugins = pytest-benchmark
        filterwarnings = error
        python_files = bench_*.py
        """,
        conftest="""
        def note(text):
            with open("log", "a") as file:
                file.write(text + " ")

        def logged(scope):
            def fixture():
                note("+" + scope)
                yield
                note("-" + scope)
            return pytest.fixture(scope=scope)(fixture)

        per_session, per_module, per_test = map(logged, ["session", "module", "function"])

        def pytest_sessionstart(session):
            assert session.config.getoption("--benchmark-only")
            note("start")

        def pytest_benchmark_update_json(config, benchmarks, output_json): ...
        """,
        b__conftest="@pytest.fixture\ndef timed(benchmark):\n    return benchmark",
        b__bench_one=tests,
        b__bench_two=tests,
        b__base="def test_abstract(benchmark):\n    raise NotImplementedError",
        b__bench_whole="""
        from pytest_codspeed import BenchmarkFixture
        pytestmark = pytest.mark.benchmark
        calls = []

        @pytest.fixture
        def repeated():
            yield calls
            assert len(calls) > 6

        class TestWhole:
            def test_it(self, repeated):
                repeated.append(1)
        """,
    )
    assert reasons(run("b")) == {}
    assert len(states_of("run.json")) == 5
    log = Path("log").read_text().split()
    counts = [log.count(word) for word in ("start", "+session", "+function", "-function")]
    assert (counts, log[-1]) == ([1, 1, 4, 4], "-session")
    assert 2 <= log.count("+module") == log.count("-module")
    assert not {"j.xml", ".pytest_cache"} & set(os.listdir())


def test_an_old_file_and_a_new_run_have_the_same_states(run):
    write(
        test_it="""
        @pytest.mark.parametrize("size", [1, None, (2, 3)])
        @pytest.mark.parametrize("make", [dict, pytest.param(lambda: 0, id="own")])
        def test_it(benchmark, make, size):
            benchmark(make)

        @pytest.mark.parametrize("threads", [2])
        def test_pool(benchmark, threads):
            benchmark(int)
        """
    )
    makers = {"dict": "<class 'dict'>", "own": "<function <lambda> at 0x7f01>"}
    cases = [
        ("test_it", f"{id_}-{size_id}", {"make": f"UNSERIALIZABLE[{text}]", "size": size})
        for id_, text in makers.items()
        for size_id, size in (("1", 1), ("None", None), ("size2", [2, 3]))
    ]
    tests = [
        {"name": f"{name}[{id_}]", "fullname": f"test_it.py::{name}[{id_}]"}
        | {"param": id_, "params": params, "stats": {"mean": 1.0}}
        for name, id_, params in [*cases, ("test_pool", "2", {"threads": 2})]
    ]
    assert not reasons(run("test_it.py"))
    cpu = json.loads(Path("run.json").read_text())["devices"][0]["name"]
    old = {"machine_info": {"cpu": {"brand_raw": cpu}}, "benchmarks": tests, "version": "5.1.0"}
    Path("old.json").write_text(json.dumps(old))
    rows = benchjson.compare("old.json", "run.json").rows
    assert len(rows) == 7 and not {row.verdict for row in rows} & {"ADDED", "REMOVED"}


def test_values_that_cannot_name_a_state():
    values = {"set": {"a", "b"}, "keys": {(1, 2): 3}, "one": 1, "same": 1.0}
    cases = [Case(f"t.py::f[{id_}]", {"x": as_stored(v)}, id_) for id_, v in values.items()]
    assert [axes for _, axes in name_states([*cases, Case("t.py::g[a-b]")])] == [
        *({"x": "set"}, {"x": "keys"}, {"x": 1, "id": "one"}, {"x": 1.0, "id": "same"}),
        {"id": "a-b"},
    ]


def test_selection_in_a_mixed_project():
    suite(PLAIN, "b/ours.py")
    write(
        b__test_it="""
        @pytest.mark.parametrize("n", [1, pytest.param(2, id="big", marks=pytest.mark.slow)])
        def test_sum(benchmark, n):
            benchmark(str, "benchjson")
        """
    )
    name = "b/test_it.py::test_sum"
    assert listed("b", keyword="BIG or absent") == [("absent", {"threads": 1}), (name, {"n": 2})]
    assert listed("b", keyword="sum", marker="not slow") == [(name, {"n": 1})]
    assert listed("b", marker="slow", threads=2) == [(name, {"n": 2, "threads": 2})]
    with pytest.raises(UsageError, match="select nothing"):
        listed("b", marker="slo")


@pytest.mark.parametrize(
    ("text", "holds"),
    [("", True), ("y or n and n", True), ("(y or n) and n", False), ("not n and not not y", True)]
    + [(text, None) for text in ("y y", "y and", "(y", "y)", "or", "y(a=1)", "(" * 5000)],
    ids=lambda value: str(value)[:20],
)
def test_expressions(text, holds):
    if holds is None:
        with pytest.raises(UsageError, match="join words"):
            Expression("-k", text)
    else:
        assert Expression("-k", text).holds("y".__eq__) == holds


def test_which_files_are_found():
    write(
        a__micro="def test_a(\n    n: tuple[int, int],  # (size)\n    benchmark,\n) -> None: ...",
        a__script="def report(benchmark):\n    print(benchmark)",
        a__test_plain="def test_a():\n    'not a benchmark'",
    )
    assert find_benchmark_files(["a"]) == [os.path.abspath("a/micro.py")]
    os.remove("a/micro.py")
    with pytest.raises(UsageError, match="pytest-benchmark, CodSpeed or asv"):
        find_benchmark_files(["a"])
    Path("pyproject.toml").write_text('[tool.pytest]\npython_functions = [\n  "rep*",\n]')
    assert find_benchmark_files(["a"]) == [os.path.abspath("a/script.py")]


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({"conftest": "import no_such_package"}, "'no_such_package' (conftest.py:2)"),
        ({"ini": "addopts = --no-such-flag"}, "unrecognized arguments: --no-such-flag; install"),
        ({"test_it": "def test_a(benchmark): ]"}, "SyntaxError"),
        ({"test_it": "@pytest.mark.parametrize('n', [1])\ndef test_a(benchmark): ..."}, "'n'"),
    ],
)
def test_a_broken_suite_gets_one_line(command, files, text):
    write(**{"test_it": "def test_a(benchmark): ..."} | files)
    status, _, err = command("run", "test_it.py", "--list")
    assert status == 2 and text in err and len(err.splitlines()) == 1


@pytest.mark.parametrize("needs_new_code", [False, True])
def test_both_sides_get_todays_fixtures_and_their_own_code(command, needs_new_code):
    conftest = "from helper import SIZE\n@pytest.fixture\ndef size():\n    return SIZE + {}\n"
    write(
        project="def work(): return 'old'",
        tests__helper="SIZE = 10",
        tests__conftest=conftest.format(1),
        tests__test_it="""
        import project

        def test_it(benchmark, size):
            benchmark.extra_info["saw"] = f"{benchmark(project.work)} {size}"
        """,
    )
    git("init", "-q", "-b", "main"), git("add", "."), git("commit", "-qm", "First")
    write(
        project="def work(): return 'new'\nADDED = 1",
        tests__helper="SIZE = 20",
        tests__conftest=conftest.format(2) + "from project import ADDED" * needs_new_code,
    )
    _, out, err = command("ab", "tests", "--ref", "main", "--budget", "0.01", "-o", "ab")
    assert os.path.exists("ab/ref.json"), err
    saw = [s["values"]["saw"] for f in ("ref", "cmp") for s in states_of(f"ab/{f}.json").values()]
    assert saw == ["old 21" if needs_new_code else "old 22", "new 22"]
    assert ("ref cannot import today's" in out + err) == needs_new_code


def test_timed_code_among_the_tests_is_each_sides_own(command):
    test = """
        def work(): return {!r}

        def test_it(benchmark):
            benchmark.extra_info["saw"] = benchmark.pedantic(work, setup=list)
    """
    write(tests__test_it=test.format("old"), ini="")
    git("init", "-q", "-b", "main"), git("add", "."), git("commit", "-qm", "First")
    write(ini="xfail_strict = true")
    ab = ["ab", "tests", "--ref", "main", "--budget", "0.01"]
    assert "import nothing from either side's tree" in command(*ab).err
    write(tests__test_it=test.format("new"))
    command(*ab, "-o", "ab")
    saw = [s["values"]["saw"] for f in ("ref", "cmp") for s in states_of(f"ab/{f}.json").values()]
    assert saw == ["old", "new"]


def test_the_fixture_awaits_a_coroutine_and_gives_its_result(run):
    write(
        ini="filterwarnings = error",
        test_a="""
        async def work(n):
            return n + 1

        def test_function(benchmark):
            assert benchmark(work, 1) == 2

        def test_lambda(benchmark):
            assert benchmark(lambda: work(1)) == 2
        """,
    )
    states = run("test_a.py")
    assert (len(states), reasons(states)) == (2, {})
