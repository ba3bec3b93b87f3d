"""bench-ab with real repositories and workers. The times that are judged are invented."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest

import benchjson
from benchjson.sides.scratch import scratch_directory

from builders import gpu, single
from conftest import ROOT
from projects import snapshot
from suites import git, states_of, suite, wait_for

# Its timer reports what the library under test says that a call costs.
BENCHMARK = """
    def pretend(state, microseconds):
        def call(timer):
            with timer:
                pass
            timer._start.__self__._timed += microseconds * 1000
            timer._start.__self__._watch = None  # or a real preemption would undo that

        state.exec(call, timer=True)

    @bj.benchmark()
    def work(state):
        import lib
        state.summary("cost", lib.COST)
        pretend(state, lib.COST * 10**6)
"""
ONE_PAIR = ["--budget", "0.001", "-q"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals and a POSIX shell")


@pytest.fixture(autouse=True)
def own_temporary_directory(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    return path


def project(library="lib.py", benchmark=BENCHMARK):
    """A repository in which a call costs 1, and 2 in the working tree, which has the benchmark."""
    Path(library).parent.mkdir(parents=True, exist_ok=True)
    Path(library).write_text("COST = 1")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    Path(library).write_text("COST = 2")
    return suite(benchmark, "benchmarks/suite.py")


def costs(directory="out"):
    return [
        states_of(f"{directory}/{side}.json")["work"]["values"]["nv/python/cost"]
        for side in ("ref", "cmp")
    ]


def test_the_working_tree_against_a_revision(command, own_temporary_directory, tmp_path_factory):
    project()
    before, saved = snapshot(), tmp_path_factory.mktemp("saved")
    status, out, _ = command("ab", "benchmarks", "--ref", "HEAD", "-o", saved, "--format", "json")
    (row,) = json.loads(out)["rows"]
    assert (status, row["verdict"], row["pairs"], row["change"]) == (
        1,
        "SLOW",
        6,
        pytest.approx(1, abs=1e-3),
    )
    assert json.loads(
        command("compare", saved / "ref.json", saved / "cmp.json", "--format", "json").out
    )["rows"] == [row | {"causes": [], "causes_note": None}]
    assert snapshot() == before
    assert not list(own_temporary_directory.iterdir())
    assert "--force" in command("ab", "benchmarks", "--ref", "HEAD", "-o", saved).err


def test_a_spent_budget_does_not_let_a_plain_slowdown_pass():
    project()
    (slower,) = benchjson.ab("benchmarks", ref="HEAD", budget=0.001).rows
    (faster,) = benchjson.ab("benchmarks", cmp="HEAD", budget=0.001).rows
    assert (slower.verdict, faster.verdict, faster.pairs) == ("SLOW", "UNSURE", 1)


EDITABLE_FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "lib" else None
sys.meta_path.insert(0, Finder)
"""


@pytest.mark.parametrize("install", ["none", "path", "finder"])
def test_each_side_imports_its_own_code(command, monkeypatch, tmp_path_factory, install):
    library = Path("src" if install == "none" else "python", "lib", "__init__.py").resolve()
    project(library)
    site = tmp_path_factory.mktemp("site")
    if install == "finder":
        (site / "sitecustomize.py").write_text(EDITABLE_FINDER.format(str(library)))
    monkeypatch.setenv("PYTHONPATH", str(library.parents[1] if install == "path" else site))
    assert command("ab", "benchmarks", "--ref", "HEAD", "-o", "out", *ONE_PAIR).status == 1
    assert costs() == ["1", "2"]


def test_shared_code_stops_the_run(command, monkeypatch, tmp_path_factory):
    project("python/lib/__init__.py")
    site = tmp_path_factory.mktemp("site")
    (site / "lib.py").write_text("COST = 2")
    monkeypatch.setenv("PYTHONPATH", str(site))
    status, _, err = command("ab", "benchmarks", "--ref", "HEAD", *ONE_PAIR)
    assert (status, f"both sides imported lib from {site.resolve() / 'lib.py'}" in err) == (2, True)
    assert command("ab", "benchmarks", "--ref", "HEAD", "--trust-sides", *ONE_PAIR).status == 0


def test_benchmarks_that_use_neither_tree_stop_the_run(command):
    project("benchmarks/lib.py")
    status, _, err = command("ab", "benchmarks", "--ref", "HEAD", *ONE_PAIR)
    assert (status, "import nothing from either side's tree" in err) == (2, True)


def test_states_that_only_one_side_can_run():
    project(
        benchmark=BENCHMARK
        + """
    @bj.benchmark(axes={"needs": [1, 2, 3]})
    def picky(state, needs):
        import lib
        state.check(lib.COST, needs)
        pretend(state, 1)
    """
    )
    Path("new.py").write_text("")
    suite("import new\n@bj.benchmark()\ndef fresh(state): state.exec(int)", "benchmarks/fresh.py")
    comparison = benchjson.ab("benchmarks", ref="HEAD", budget=0.001)
    assert [row.verdict for row in comparison.rows] == [
        "ADDED",
        "SLOW",
        "FAILED",
        "ADDED",
        "FAILED",
    ]
    added = comparison.rows[0]
    assert "No module named 'new'" in added.reason and "Unexpected" not in added.reason
    assert added.statistic == comparison.rows[1].statistic == "median"
    with pytest.raises(benchjson.NothingToCompareError, match="no state was measured on both"):
        benchjson.ab("benchmarks/fresh.py", ref="HEAD", budget=0.001)


@posix_only
def test_a_build_runs_once_in_a_copy_of_each_tree(command):
    project("lib.in")
    before = snapshot()
    flags = ["benchmarks", "--ref", "HEAD", *ONE_PAIR]
    assert (
        "exit status 3, after: no compiler"
        in command("ab", *flags, "--build", "echo no compiler; exit 3").err
    )
    assert snapshot() == before
    assert command("ab", *flags, "--build", "cp lib.in lib.py", "-o", "out").status == 1
    assert (costs(), Path("lib.py").exists()) == (["1", "2"], False)


def test_directories_variables_and_an_interpreter_without_benchjson(command, tmp_path_factory):
    for name, text in (
        ("old", "COST = 1"),
        ("new", "import os\nCOST = int(os.environ.get('COST', 2))"),
    ):
        Path(name).mkdir()
        Path(name, "lib.py").write_text(text)
    bare = tmp_path_factory.mktemp("bare")
    venv.create(bare, symlinks=os.name != "nt")
    python = bare / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    flags = ["--ref", "old", "--cmp", "new", "--ref-python", python, "--cmp-env", "COST=7"]
    assert command("ab", suite(BENCHMARK), *flags, "-o", "out", *ONE_PAIR).status == 1
    assert costs() == ["1", "7"]


AXIS = """
    @bj.benchmark(axes={"impl": {"manual": 2, "fused": 1, "naive": 3}, "n": [1]})
    def race(state, impl):
        pretend(state, impl * 10**6)
"""


def test_an_axis_against_its_baseline(command):
    path = suite(BENCHMARK + AXIS)
    status, out, _ = command("ab", path, "--axis", "impl", "--baseline", "manual", "-q")
    assert (status, "1 FAST, 1 SLOW" in out) == (0, True)
    assert ["race", "1", "fused", "2.00×", "faster"] in [
        line.replace("|", "").split() for line in out.splitlines()
    ]


def test_self_test(command):
    path = suite(BENCHMARK + AXIS)
    out = command(
        "ab", path, "-b", "race", "-a", "impl=fused", "--self-test", "--budget", "2", "-q"
    ).out
    assert (
        "Self-test: 0 false alarms in 1 row; in this time the machine resolves a change of 0.0"
        in out
    )


@posix_only
def test_exec_alternates_whole_runs(command, tmp_path_factory):
    template = json.dumps(single(gpu(0.125)))
    Path("bench.py").write_text(
        "import sys, lib\n"
        f"open(sys.argv[1], 'w').write({template!r}.replace('0.125', str(lib.COST)))"
    )
    project()
    line = f"{shlex.quote(sys.executable)} bench.py {{out}}"
    status, out, _ = command("ab", "--ref", "HEAD", "--exec", line, "-o", "out", "--format", "json")
    (row,) = json.loads(out)["rows"]
    assert (status, row["ref"], row["cmp"], row["pairs"], row["verdict"]) == (1, 1, 2, 6, "SLOW")
    assert benchjson.compare("out/ref.json", "out/cmp.json").rows[0].low == row["low"]
    assert "exit status 9" in command("ab", "--ref", "HEAD", "--exec", "exit 9 # {out}").err
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "result.json"
    elsewhere.write_text(template)
    assert (
        "for both sides" in command("ab", "--ref", "HEAD", "--exec", f"cp {elsewhere} {{out}}").err
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux freezes the waiting side")
def test_the_waiting_side_is_frozen():
    path = suite("""
        import glob
        open(f"{os.getpid()}.pid", "w").close()

        @bj.benchmark()
        def alone(state):
            pids = {name[:-4] for name in glob.glob("*.pid")} - {str(os.getpid())}
            (other,) = pids & set(os.listdir("/proc"))
            deadline = time.monotonic() + 30
            while open(f"/proc/{other}/stat").read().split()[2] != "T":
                assert time.monotonic() < deadline
            state.exec(int)
    """)
    assert benchjson.ab(path, self_test=True, budget=0.001).rows[0].pairs >= 1


@posix_only
def test_ctrl_c_prints_what_is_known():
    path = suite("""
        @bj.benchmark()
        def waits(state):
            print(file=open("visits", "a"), flush=True)
            state.exec(int)
    """)
    line = [
        sys.executable,
        ROOT / "scripts/bench-ab",
        path,
        "--self-test",
        "--budget",
        "600",
        "-o",
        "out",
    ]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        wait_for(lambda: Path("visits").exists() and Path("visits").stat().st_size > 4)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, "## waits" in out, "unfinished" in out, "Traceback" in err) == (
        130,
        True,
        True,
        False,
    )
    assert not benchjson.compare("out/ref.json", "out/cmp.json").passed


def test_the_next_run_removes_only_scratch_whose_owner_died(monkeypatch):
    dying = "from benchjson.sides.scratch import *; s = scratch_directory(); "
    dying += "print(s.__enter__(), flush=True); os._exit(0)"
    with scratch_directory() as alive:
        env = os.environ | {"PYTHONPATH": str(ROOT / "src")}
        dead = subprocess.check_output([sys.executable, "-c", dying], text=True, env=env).strip()
        assert (os.path.isdir(dead), os.path.isdir(alive), str(os.getpid()) in alive) == (True,) * 3
        monkeypatch.setenv("BENCHMARK_USE_DEV_SHM", "1")
        with scratch_directory() as shared:
            assert (os.path.isdir(dead), os.path.isdir(alive)) == (False, True)
            assert "shm" in shared or not os.path.isdir("/dev/shm")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "say what to compare with"),
        ("--ref nowhere", "neither a directory nor a git revision"),
        ("--ref benchmarks", "both a revision and a directory"),
        ("--ref .", "both sides are the same"),
        ("--ref-python absent", "no such program"),
        ("--ref-env A", "not NAME=VALUE"),
        ("--ref-env OMP_NUM_THREADS=2", "--axis threads"),
        ("--axis n", "go together"),
        ("--axis n --baseline 1", "the axes are: threads"),
        ("--ref HEAD --fail-on late", "not a verdict"),
        ("--ref HEAD --exec {out}", "takes the place of benchmark files"),
    ],
)
def test_bad_flags_give_one_line(command, flags, message):
    project()
    git("branch", "benchmarks")
    status, out, err = command("ab", "benchmarks/suite.py", *flags.split())
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)
