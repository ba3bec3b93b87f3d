"""Suites written for asv. They log what happens or return values, so no real time is judged."""

import json
import os
import sys
from pathlib import Path

import pytest

import benchjson
from benchjson.errors import UsageError
from benchjson.suites.asv.values import size_of_copy
from benchjson.suites.files import find_benchmark_files

from other_tools import asv_file, asv_times, save
from projects import commit, put
from suites import states_of

LOG = """
import os
def log(text):
    with open(os.environ["ASV_LOG"], "a") as file:
        print(text, file=file)
"""
QUICK = {"min_time": 0.002, "min_samples": 2, "processes": 1}


@pytest.fixture
def logged(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("log") / "log"
    monkeypatch.setenv("ASV_LOG", str(path))
    return lambda: path.read_text().splitlines()


def asv_suite(text, **files):
    put({"asv.conf.json": "{}", "benchmarks/__init__.py": LOG, "benchmarks/m.py": text, **files})


def measured(text, **options):
    asv_suite(text)
    benchjson.run("benchmarks", output="out.json", **QUICK | options)
    return {name.strip(): state for name, state in states_of("out.json").items()}


def listed(path="."):
    return [(state.benchmark, state.axes) for state in benchjson.list_benchmarks(path).states]


def count(state):
    return float(state["values"]["bj/count/mean"])


def test_names_and_axes_are_asvs():
    asv_suite(
        """
        import abc
        from asv_runner.benchmarks.mark import parameterize, skip_benchmark

        class _Base:
            def time_inherited(self, n, kind): pass
        class Abstract(abc.ABC):
            @abc.abstractmethod
            def time_never(self): pass
        class Suite(_Base):
            params, param_names = ([1, 2], [len]), ["threads"]
            def helper(self): pass
        class Flat:
            params = ["a"]
            def PeakMemOld(self, x): pass
            def Timeless(self): pass
        @parameterize({"n": [0.5]})
        def track_marked(n): pass
        @skip_benchmark
        def time_dropped(): pass
        def renamed(): pass
        renamed.benchmark_name = "custom.mem_it"
        """,
        **{"benchmarks/sub/__init__.py": "def timeraw_top(): pass"},
    )
    assert listed() == [
        ("m.Suite.time_inherited", {"threads": 1, "param2": "len"}),
        ("m.Suite.time_inherited", {"threads": 2, "param2": "len"}),
        ("m.Flat.PeakMemOld", {"param1": "a"}),
        ("m.track_marked", {"n": 0.5}),
        ("custom.mem_it", {}),
        ("sub.timeraw_top", {}),
    ]


@pytest.mark.parametrize("named", [".", "ci/asv.conf.json", "ci/speed/deep", "ci/speed/deep/m.py"])
def test_benchmark_dir_begins_the_names(named):
    configuration = """{ // "benchmark_dir": "no",
        "url": "http://x/*", matrix: {"benchmark_dir": "no"}, /* } */ benchmark_dir: 'speed', }"""
    put({"ci/asv.conf.json": configuration, "ci/speed/deep/m.py": "def time_f(): pass"})
    put({"ci/speed/__init__.py": "", "ci/speed/deep/__init__.py": ""})
    assert listed(named) == [("deep.m.time_f", {})]


def test_without_a_configuration_a_script_is_not_taken_for_a_suite():
    put(
        {
            "benchmarks/real.py": "class A:\n    def time_f(self): pass",
            "benchmarks/tool.py": "def time_it(function): pass",
            "app/clock.py": "def time_now(): pass",
        }
    )
    assert find_benchmark_files(["."]) == [os.path.abspath("benchmarks/real.py")]


def test_our_own_files_may_lie_among_them():
    ours = "import benchjson\n@benchjson.benchmark\ndef ours(state): pass"
    asv_suite("def time_f(): pass", **{"benchmarks/ours.py": ours})
    assert listed() == [("m.time_f", {}), ("ours", {"threads": 1})]


def test_what_is_wrong_gets_one_line():
    put({"asv.conf.json": '{"benchmark_dir": "gone"}'})
    with pytest.raises(UsageError, match=r"asv.conf.json: there is no directory .*gone"):
        listed("asv.conf.json")
    asv_suite("params = 3\ndef time_f(n): pass")
    with pytest.raises(UsageError, match=r"m.py: m.time_f: params must be a list"):
        listed()


def test_every_call_gets_a_fresh_set_up_at_every_level(logged):
    measured(
        """
        import gc
        from . import log
        def setup(n): log("module")
        def teardown(n): log("/module")
        class A:
            params, number = [7], 1
            def setUp(self, n): log("class")
            def teardown(self, n): log("/class")
            def time_f(self, n):
                log(f"call {n}")
                open(os.environ["ASV_LOG"] + ".gc", "a").write(f"{gc.isenabled()} ")
                open("litter", "w").close()
                return map(str, "lazy")
            time_f.setup = lambda n: log("method")
            time_f.teardown = lambda n: log("/method")
        import os
        """
    )
    once = ["module", "class", "method", "call 7", "/method", "/class", "/module"]
    assert len(logged()) > len(once)
    assert logged() == once * (len(logged()) // len(once))
    assert set(Path(os.environ["ASV_LOG"] + ".gc").read_text().split()[1:6]) == {"False"}
    assert not Path("litter").exists()


def test_skips_and_failures():
    states = measured(
        """
        from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params
        class Absent:
            def setup(self): raise NotImplementedError("no solver")
            def teardown(self): self.solver.close()
            def time_f(self): pass
            def peakmem_f(self): pass
        def time_late(): raise SkipNotImplemented("not here")
        def time_broken(): raise NotImplementedError
        def peakmem_broken(): 1 / 0
        def timeraw_broken(): return "1 / 0"
        def time_never_run(): yield
        def track_nan(): return float("nan")
        def track_text(): return "3"
        @skip_for_params([(1,)])
        def track_some(n): return n
        track_some.params = [1, 2]
        """
    )
    reasons = {name: state.get("skip_reason") for name, state in states.items()}
    assert "lazy generator" in reasons.pop("m.time_never_run")
    assert reasons == {
        "m.Absent.time_f": "no solver",
        "m.Absent.peakmem_f": "no solver",
        "m.time_late": "not here",
        "m.time_broken": "Unexpected error: NotImplementedError (m.py:9)",
        "m.peakmem_broken": "Unexpected error: ZeroDivisionError: division by zero (m.py:10)",
        "m.timeraw_broken": "Unexpected error: ZeroDivisionError: division by zero",
        "m.track_nan": "it returned NaN",
        "m.track_text": "Unexpected error: a track_ benchmark must return a number, not str",
        "m.track_some param1=1": "these parameters are marked to be skipped",
        "m.track_some param1=2": None,
    }


def test_timeout_becomes_the_hang_limit():
    from benchjson.running.messages import ListStates
    from benchjson.running.process import Worker

    text = """
        def time_usual(): pass
        class Slow:
            timeout = 100
            def setup_cache(self): pass
            setup_cache.timeout = 1000
            def time_f(self): pass
        """
    asv_suite(text, **{"asv.conf.json": '{"default_benchmark_timeout": 4}'})
    with Worker(1) as worker:
        found = worker.ask(ListStates([os.path.abspath("benchmarks/m.py")]), 60)
    assert [one.limits for one in found.benchmarks] == [
        {"timeout": 2, "hang_limit": 13},
        {"timeout": 15, "hang_limit": 1205},
    ]


def test_timeraw_runs_in_a_new_interpreter_each_time(logged):
    states = measured(
        """
        def timeraw_f():
            return "log(f'{os.getpid()} {os.environ[name]}')", '''
                import os, sys
                assert "benchmarks.m" not in sys.modules
                from benchmarks import log
                name = "GIVEN"
                '''
        timeraw_f.env = {"GIVEN": 5}
        """
    )
    assert int(states["m.timeraw_f"]["values"]["nv/cpu_only/sample_size"]) >= 2
    assert len(set(logged())) == len(logged())
    assert {line.split()[1] for line in logged()} == {"5"}


def test_a_peak_is_that_of_its_own_state():
    states = measured(
        """
        def peakmem_large(): b"x" * 100_000_000
        def peakmem_small(): pass
        class Cached:
            def setup_cache(self): return len(b"x" * 100_000_000)
            def peakmem_small(self, size): pass
        """
    )
    peaks = {name: float(state["values"]["bj/memory/mean"]) for name, state in states.items()}
    assert peaks["m.peakmem_large"] - peaks["m.peakmem_small"] == pytest.approx(1e8, rel=0.1)
    assert peaks["m.Cached.peakmem_small"] == pytest.approx(peaks["m.peakmem_small"], abs=1e7)


def test_mem_is_what_a_shallow_copy_adds():
    assert size_of_copy(["x" * 9999] * 100) == sys.getsizeof([0] * 100)
    assert size_of_copy("x" * 9999) == 0


CACHED = """
    import project
    from . import log
    class Base:
        def setup_cache(self):
            log(f"cache {project.SIZE}")
            open("made", "w").write(str(project.SIZE))
            return [project.SIZE]
    class A(Base):
        params = [0, 1]
        def track_value(self, cache, n):
            return n * (cache.pop() + int(open("made").read()))
    class B(Base):
        def mem_list(self, cache): return [0] * cache[0]
        def track_fixed(self, cache): return -3
    """


def test_setup_cache_runs_once_for_all_processes(logged):
    put({"project.py": "SIZE = 100"})
    states = measured(CACHED, processes=2)
    assert [count(states[f"m.A.track_value param1={n}"]) for n in (0, 1)] == [0, 200]
    assert count(states["m.B.track_fixed"]) == -3
    assert states["m.B.mem_list"]["values"]["bj/memory/sample_size"] == "2"
    assert logged() == ["cache 100"]


def test_bench_ab_judges_values_with_a_cache_for_each_side(logged):
    asv_suite(CACHED, **{"project.py": "SIZE = 100"})
    commit()
    put({"project.py": "SIZE = 150"})
    done = benchjson.ab("benchmarks", ref="HEAD")
    assert [row.verdict for row in done.rows] == ["SAME", "SLOW", "SLOW", "SAME"]
    assert (done.rows[1].ref, done.rows[1].cmp) == (200, 300)
    assert logged() == ["cache 100", "cache 150"]


def test_both_sides_run_todays_version_of_a_class():
    text = "import project\nclass A:\n    def track_f(self): return project.cost({})"
    asv_suite(text.format(1), **{"project.py": "def cost(n): return 3 * n"})
    commit()
    put({"benchmarks/m.py": text.format(10), "project.py": "def cost(n): return 2 * n"})
    [row] = benchjson.ab("benchmarks", ref="HEAD", budget=0.001).rows
    assert (row.ref, row.cmp) == (30, 20)


def test_a_run_has_the_states_of_asvs_own_file():
    measured(
        """
        class Graph: pass
        class A:
            params, param_names = ([1, None], ["a b"], [Graph(), Graph()]), ["n", "text"]
            def time_f(self, *params): pass
        def track_size(): return 64
        track_size.unit = "bytes"
        """,
        processes=2,
    )
    graphs = [f"<benchmarks.m.Graph object> ({n})" for n in (0, 1)]
    row = asv_times(*[1e-7] * 4, params=[["1", "None"], ["'a b'"], graphs])
    names = {"m.A.time_f": {"param_names": ["n", "text", "param3"]}}
    save("benchmarks.json", names | {"m.track_size": {"unit": "bytes"}})
    cpu = json.loads(Path("out.json").read_text())["devices"][0]["name"]
    save(
        "old.json",
        asv_file({"m.A.time_f": row, "m.track_size": {"result": [32]}}, params={"cpu": cpu}),
    )
    rows = benchjson.compare("old.json", "out.json").rows
    assert [bool(row.ref and row.cmp) for row in rows] == [True] * 5
    assert rows[-1].verdict == "SLOW"
