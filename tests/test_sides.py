"""Each side runs its own code, or the run stops."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import benchjson
from benchjson.errors import Warnings
from benchjson.running.cluster.bundle import make_bundle
from benchjson.running.run import RunOptions, open_side
from benchjson.sides import cache
from benchjson.sides.interpreter import describe_interpreter
from benchjson.sides.projects import find_projects
from benchjson.sides.trees import list_files

from builders import benchmark as benchmark_entry
from builders import gpu, result, state
from projects import BACKEND, PRETEND, benchmark, commit, cost_in, measured_costs, put, snapshot
from suites import QUICK, git, suite

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
ONE_PAIR = ["--ref", "HEAD", "--budget", "0.001", "-q"]
RUN = ["benchmarks", "--processes", "2", *QUICK]
PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def costs(tmp_path_factory):
    return partial(measured_costs, tmp_path_factory)


@pytest.fixture
def environment(tmp_path_factory):
    """An empty Python, as the options that make both sides use it, and its site-packages."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    return {"ref_python": python, "cmp_python": python}, next(home.glob("lib/*/site-packages"))


def changed(name, text="COST = {}", **others):
    commit({name: text.format(1), **others})
    put({name: text.format(2)})


CHILDREN = """
    import multiprocessing, subprocess
    ASK = "import pkg; print(pkg.COST)"
    def child(*command, **options):
        return int(subprocess.check_output(command, **options))
    def pooled():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(eval, ["__import__('pkg').COST"])
"""


@pytest.mark.parametrize(
    "cost",
    [
        "child(sys.executable, '-c', ASK, cwd='/')",
        "child(sys.executable, '-I', '-c', ASK, env={})",
        "child('sh', '-c', f'cd /; python -c \"{ASK}\"')",
        "child(os.path.join(os.path.dirname(sys.executable), 'tool'))",
        "pooled()",
    ],
    ids=["plain", "isolated", "shell", "console script", "spawned pool"],
)
def test_children_get_their_sides_code(costs, environment, cost):
    pythons, packages = environment
    changed("python/pkg/__init__.py")
    (packages / "editable.pth").write_text(str(Path("python").resolve()))
    tool = pythons["ref_python"].with_name("tool")
    tool.write_text(f"#!{pythons['ref_python']}\nimport pkg; print(pkg.COST)")
    tool.chmod(0o755)
    benchmark(cost, CHILDREN)
    before = snapshot()
    assert costs(**pythons)[0] == [1, 2]
    assert snapshot() == before


def test_a_child_keeps_the_users_packages_and_prefix(costs, environment):
    pythons, packages = environment
    changed("lib.py")
    (packages / "installed.py").write_text("")
    ask = f"import installed, sys; print(int(sys.prefix == {str(packages.parents[2])!r}))"
    benchmark(f"lib.COST * child(sys.executable, '-I', '-c', {ask!r})", CHILDREN + "    import lib")
    assert costs(**pythons)[0] == [1, 2]


def test_a_finder_that_gives_a_folder_another_name(costs, environment):
    pythons, packages = environment
    changed("lib/core.py", **{"lib/__init__.py": ""})
    file = Path("lib/__init__.py").resolve()
    (packages / "sitecustomize.py").write_text(
        "import importlib.util as u, sys\nclass Finder:\n def find_spec(name, *_):\n"
        f"  if name == 'pkg': return u.spec_from_file_location(name, '{file}')"
        "\nsys.meta_path.append(Finder)"
    )
    benchmark("pkg.core.COST", "import pkg.core")
    assert costs(**pythons)[0] == [1, 2]


def test_a_monorepos_namespace_packages_win_over_installed_ones(costs, environment):
    pythons, packages = environment
    others = {f"{name}/pyproject.toml": f"[project]\nname = '{name}'" for name in "ab"}
    others["a/ns/one.py"] = "N = 10"
    changed("b/src/ns/two/__init__.py", **others)
    put({packages / "ns/two/__init__.py": "COST = 7", packages / "ns/three.py": "N = 100"})
    benchmark("one.N + two.COST + three.N", "from ns import one, two, three")
    assert costs(**pythons)[0] == [111, 112]


def test_an_edit_or_a_checkout_during_the_run_changes_neither_side(costs):
    changed("lib.py")
    edit = f"open({str(Path('lib.py').resolve())!r}, 'w').write('COST = 9')"
    benchmark("lib.COST", f"{edit}\nimport lib")
    assert costs()[0] == [1, 2]


def test_neither_side_has_bytecode_or_a_path_that_the_other_lacks(costs, monkeypatch):
    changed("lib.py", **{".gitignore": "__pycache__\nstray"})
    subprocess.run([sys.executable, "-m", "compileall", "-q", "."], check=True)
    put({"stray": ""})
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    benchmark("len(os.listdir()) * 1000 + len(lib.__file__)", "import lib")
    (ref, cmp), _ = costs()
    assert (ref, ref // 1000) == (cmp, 4)  # .git, .gitignore, benchmarks and lib.py


def test_workers_compile_a_side_once_although_no_bytecode_may_be_written(costs, monkeypatch):
    changed("lib.py")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    head = """
        compiled = []
        sys.addaudithook(lambda event, given: event == "compile" and compiled.append(given[1]))
        import lib
    """
    benchmark("lib.COST + 10 * compiled.count(lib.__file__) + 100 * len(os.listdir())", head)
    assert (costs()[0], list(Path().rglob("*.pyc"))) == ([301, 302], [])


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ("runpy.run_path(HERE + '/lib.py')['COST']", "not in its own copy"),
        ("int(open(HERE + '/lib.py').read()[-1])", "not in its own copy"),
        ("len(subprocess.check_output(['cat', HERE + '/lib.py']))", "not in its own copy"),
        ("runpy.run_path(COPY + '/lib.py')['COST']", "and not its own lib.py"),
    ],
    ids=["run", "read", "program", "copy"],
)
def test_a_file_that_differs_and_comes_from_elsewhere_stops_the_run(
    costs, tmp_path_factory, cost, message
):
    changed("lib.py", **{"other.py": ""})
    copy = Path(shutil.copy("lib.py", tmp_path_factory.mktemp("copy"))).parent
    benchmark(cost, f"import other, runpy, subprocess\nHERE, COPY = '{Path.cwd()}', '{copy}'")
    with pytest.raises(benchjson.SharedCodeError, match=message):
        costs()
    assert len(set(costs(trust_sides=True)[0])) == 1


def test_an_installed_release_of_the_package_stops_the_run(costs, environment):
    pythons, packages = environment
    changed("code/here/pkg/core.py", **{"code/here/pkg/__init__.py": "", "other.py": ""})
    put({packages / "pkg/__init__.py": "", packages / "pkg/core.py": "COST = 7"})
    benchmark("pkg.core.COST", "import other, pkg.core")
    with pytest.raises(benchjson.SharedCodeError, match="not their own code/here/pkg"):
        costs(**pythons)


def test_a_fallback_for_an_ignored_build_product_stops_the_run(costs):
    choose = "try:\n from pkg.fast import COST\nexcept ImportError:\n COST = 5"
    changed("fast.in", **{"pkg/__init__.py": choose, ".gitignore": "fast.py"})
    shutil.copy("fast.in", "pkg/fast.py")
    benchmark("pkg.COST", "import pkg")
    with pytest.raises(benchjson.SharedCodeError, match=r"lacks pkg/fast\.py, which git ignores"):
        costs()
    assert costs(build="cp fast.in pkg/fast.py")[0] == [1, 2]


def test_a_changed_source_of_a_library_that_no_side_has_stops_the_run(costs):
    changed("kernel.c", **{"lib.py": "COST = 5", ".gitignore": "out/"})
    benchmark("lib.COST", "import lib")
    assert "neither side loaded a build of kernel.c" in costs()[1]
    put({"out/libkernel.so": ""})
    with pytest.raises(benchjson.SharedCodeError, match=r"your tree has out/libkernel\.so"):
        costs()


def test_ignored_data_of_the_benchmarks_reaches_both_sides(costs):
    changed("lib.py", **{".gitignore": "data/\nunused/"})
    put({"data/a": "", "data/b": "", "unused/c": ""})
    benchmark("lib.COST * len(glob.glob('data/*'))", "import glob, lib")
    assert costs() == ([2, 4], "both sides use your data, which git ignores")


def test_directories_keep_what_was_built_in_them(costs, tmp_path_factory):
    commit({".gitignore": "made.py"})
    benchmark("made.COST", "import made")
    old = shutil.copytree(".", tmp_path_factory.mktemp("old") / "project")
    put({"made.py": "COST = 2", old / "made.py": "COST = 1"})
    assert costs(ref=old)[0] == [1, 2]


# Benchmarks and their helpers

KERNEL = "COST = {}\ndef kernel(): return COST"
HIDDEN = """
    import functools
    class Compiled:  # as a JIT keeps it: the function itself never runs
        def __init__(self, fn): self.fn, self.cost = fn, fn()
        def __call__(self): return self.cost
    @Compiled
    def kernel(): return {}
"""


@pytest.mark.parametrize(
    "text", [KERNEL, HIDDEN, 'exec("def kernel(): return {}")'], ids=["plain", "compiled", "text"]
)
def test_a_helper_whose_timed_code_changed_is_not_shared(costs, text):
    benchmark("helper.kernel()", "import helper, other")
    changed("benchmarks/helper.py", text, **{"other.py": ""})
    found, warnings = costs()
    assert (found, "benchmarks/helper.py has changed, so each side" in warnings) == ([1, 2], True)


def test_a_helper_that_a_child_runs_is_not_shared(costs):
    benchmark("child(sys.executable, 'benchmarks/script.py')", CHILDREN)
    changed("benchmarks/script.py", "print({})")
    assert costs()[0] == [1, 2]


def test_timed_code_in_the_benchmark_file_is_not_shared(costs):
    benchmark("lib.same(kernel())", "import lib\ndef kernel(): return 1")
    commit({"lib.py": "def same(x): return x"})
    benchmark("lib.same(kernel())", "import lib\ndef kernel(): return 2")
    assert costs()[0] == [1, 2]


def test_a_helpers_set_up_and_a_benchmarks_own_edits_are_shared(costs):
    helper = "import lib\ndef size(): return {}\ndef run(n): return lib.times(n)"
    benchmark("helper.run(N)", "import helper\nN = helper.size()")
    changed("benchmarks/helper.py", helper, **{"lib.py": "def times(n): return 10 * n"})
    benchmark("helper.run(N) + 1", "import helper\nN = helper.size() + 1")
    found, warnings = costs()
    assert (found, "both sides use today's benchmarks/" in warnings) == ([31, 31], True)


def verdicts(**options):
    rows = benchjson.ab("benchmarks", ref="HEAD", budget=0.001, **options).rows
    return {" ".join([r.benchmark, *map(str, r.axes.values())][:-1]): r.verdict for r in rows}


def test_a_new_benchmark_in_an_old_file_leaves_the_old_ones_judged():
    benchmark("lib.COST", "import lib")
    commit({"lib.py": "COST = 1"})
    put({"lib.py": "COST = 1\nNEW = 1"})
    new = "@bj.benchmark()\ndef fresh(state): pretend(state, lambda: NEW)"
    benchmark("lib.COST", f"import lib\nfrom lib import NEW\n{new}")
    assert verdicts() == {"fresh": "ADDED", "work": "UNSURE"}


def test_an_axis_of_paths_made_from_the_files_own_names_one_state():
    changed("inputs/a.txt", "{}")
    suite(
        PRETEND
        + """
@bj.benchmark(axes={"path": [__file__.replace("benchmarks/suite.py", "inputs/a.txt")]})
def work(state, path): pretend(state, lambda: int(open(path).read()))
    """,
        "benchmarks/suite.py",
    )
    (row,) = benchjson.ab("benchmarks", ref="HEAD", budget=0.001).rows
    assert (round(row.change), "benchjson-ab" in row.axes["path"]) == (1, False)


def test_a_state_that_only_cmps_code_defines_is_added():
    each = "@bj.benchmark(axes={'k': list(lib.K)})\n"
    each += "def each(state, k): pretend(state, lambda: lib.K[k])"
    suite(f"{PRETEND}\nimport lib\n{each}", "benchmarks/suite.py")
    commit({"lib.py": "K = {'a': 1}"})
    put({"lib.py": "K = {'a': 1, 'b': 1}"})
    assert verdicts() == {"each a": "UNSURE", "each b": "ADDED"}


def test_an_unchanged_benchmark_that_fails_only_in_ref_is_no_pass(command):
    fine = "@bj.benchmark()\ndef fine(state): pretend(state, lambda: 1)"
    benchmark("1 // (lib.COST - 1)", f"import lib\n{fine}")
    changed("lib.py")
    status, _, err = command("ab", "benchmarks", *ONE_PAIR)
    assert (status, "not new or changed: ZeroDivisionError" in err) == (2, True)
    benchmark("2 // (lib.COST - 1)", f"import lib\n{fine}")
    assert verdicts()["work"] == "ADDED"


@pytest.mark.parametrize("cost", ["1 // 0", "state.skip('no')"])
def test_a_run_that_measured_nothing_is_not_done(command, cost):
    benchmark(cost, "import lib")
    changed("lib.py")
    assert command("ab", "benchmarks", *ONE_PAIR).status == 2


@pytest.mark.parametrize("flags", ["fcntl.LOCK_EX | fcntl.LOCK_NB", "fcntl.LOCK_EX"])
@pytest.mark.parametrize("at_import", [False, True])
def test_a_benchmark_that_holds_a_lock(costs, tmp_path_factory, flags, at_import):
    changed("lib.py")
    lock = tmp_path_factory.mktemp("lock") / "lock"
    head = f"import fcntl, lib\nfile = open('{lock}', 'w')\ndef hold(): fcntl.flock(file, {flags})"
    benchmark("hold() or lib.COST", head + "\nhold()" * at_import)
    found, warnings = costs()
    assert (found, "one at a time" in warnings) == ([1, 2], True)


def test_a_benchmark_that_skips_when_its_port_is_taken(costs):
    changed("lib.py")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    head = f"""
        import functools, lib, socket
        @functools.cache
        def server():
            try: return socket.create_server({address})
            except OSError: return None
    """
    benchmark("lib.COST if server() else state.skip('taken')", head)
    assert costs()[0] == [1, 2]


# Building


@pytest.fixture
def builds(tmp_path_factory, monkeypatch):
    """A project that needs building, and how often it has been built."""
    log = tmp_path_factory.mktemp("log") / "log"
    monkeypatch.setenv("BUILD_LOG", str(log))
    monkeypatch.setenv("BENCHJSON_CACHE", str(log.with_name("cache")))
    config = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
    init = "from pkg.made import COST, TAG\nassert TAG == 'v1'"
    benchmark("pkg.COST", "import pkg")
    changed(
        "cost.in",
        "{}",
        **{"pyproject.toml": config, "backend.py": BACKEND, "lib/__init__.py": init},
    )
    git("tag", "v1")
    return lambda: len(log.read_text())


def test_a_project_is_built_by_its_backend_once_for_each_tree(costs, builds, command):
    before = snapshot()
    assert (costs()[0], builds(), snapshot() == before) == ([1, 2], 2, True)
    assert (costs()[0], builds()) == ([1, 2], 2)
    assert command("run", *RUN, "-o", "out.json").status == 0
    assert (cost_in("out.json"), builds()) == (2, 2)
    put({"cost.in": "3"})
    assert (costs()[0], builds()) == ([1, 3], 3)
    assert "No module named 'pkg'" in command("run", *RUN, "--no-build").err


def test_a_failed_build_gives_its_cause(builds, command):
    commit({"cost.in": "many"})
    status, _, err = command("ab", "benchmarks", *ONE_PAIR)
    assert (status, err.count("\n"), "ValueError: invalid literal" in err) == (2, 1, True)


def test_the_cache_drops_the_least_recently_used(monkeypatch):
    monkeypatch.setenv("BENCHJSON_CACHE", "cache")
    monkeypatch.setattr(cache, "MOST_BYTES", 250)
    put({"built/file": "x" * 100})
    for age, letter in enumerate("ab"):
        cache.store(letter * 32, "built")
        os.utime(f"cache/builds/{letter * 32}", (age, age))
    assert cache.fetch("a" * 32, "used")
    cache.store("c" * 32, "built")
    assert [cache.fetch(letter * 32, letter) for letter in "abc"] == [True, False, True]


HATCH = "[build-system]\nbuild-backend = 'hatchling.build'\n"


@pytest.mark.parametrize(
    ("name", "text", "needed"),
    [
        ("pyproject.toml", "[project]\nname = 'a'\n[tool.coverage.run]\nsources = ['x']", False),
        ("pyproject.toml", "[tool.setuptools.packages.find]\nwhere = ['src']", False),
        ("pyproject.toml", HATCH + "[tool.hatch.build.targets.wheel]\npackages = ['src/a']", False),
        ("setup.py", "setup(package_dir={'': 'src'}, cmdclass={'test': Test})", False),
        ("setup.cfg", "[options]\npackage_dir =\n    = src\n", False),
        ("setup.cfg", "[options]\npackage_dir =\n    a = lib\n", True),
        ("setup.py", "setup(ext_modules=cythonize('a.pyx'))", True),
        ("pyproject.toml", "[tool.setuptools]\npackage-dir = {a = 'lib'}", True),
        ("pyproject.toml", "[tool.setuptools_scm]\nversion_file = 'a/_version.py'", True),
        ("pyproject.toml", HATCH + "[tool.hatch.build.hooks.vcs]\nversion-file = 'v.py'", True),
        ("pyproject.toml", HATCH + "[tool.hatch.build.targets.wheel]\npackages = ['py/a']", True),
        ("pyproject.toml", "[tool.poetry]\nbuild = 'build.py'", True),
        ("pyproject.toml", "[build-system]\nbuild-backend = 'maturin'", True),
    ],
)
def test_which_projects_need_building(name, text, needed):
    put({name: text})
    assert needs_building() == needed


def needs_building():
    here, python = str(Path.cwd()), describe_interpreter(sys.executable, {})
    side = SimpleNamespace(
        tree=here, original=here, files=list_files(here), interpreter=python, is_in_place=False
    )
    return bool(find_projects(side, [here], "")[1])


@pytest.mark.parametrize(
    "files",
    [
        {"pkg/made.py": ""},
        {"pkg/__init__.py": "from importlib.metadata import *\nV = version('pkg')"},
    ],
    ids=["ignored module", "metadata"],
)
def test_a_package_that_shows_that_it_needs_building(files):
    commit(
        {
            "pyproject.toml": "[project]\nname = 'pkg'",
            "pkg/__init__.py": "",
            ".gitignore": "made.py",
        }
    )
    assert not needs_building()
    put(files)
    assert needs_building()


# Git


def test_a_revision_has_its_own_attributes_and_submodules(costs, tmp_path_factory):
    inner = tmp_path_factory.mktemp("inner")
    put({inner / "part.py": "N = 10"})
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git("-C", inner, *step)
    commit({"lib.py": "COST = stored", ".gitattributes": "lib.py filter=large"})
    git("config", "filter.large.smudge", "sed s/stored/1/")
    for name in ("before", "absent"):
        git("-c", "protocol.file.allow=always", "submodule", "add", inner, name)
    commit()
    git("submodule", "deinit", "absent")
    git("mv", "before", "after")
    put({"lib.py": "COST = 2", ".gitattributes": ""})
    head = "sys.path += ['before', 'after']\nimport lib, part"
    benchmark("lib.COST + part.N + len(glob.glob('absent/*'))", f"import glob\n{head}")
    assert costs(build="true")[0] == [11, 12]
    shutil.rmtree(".git/modules/before/objects")
    os.mkdir(".git/modules/before/objects")
    with pytest.raises(benchjson.UsageError, match=r"git fetch origin [0-9a-f]{40}"):
        costs()


def test_gits_own_refusal_is_passed_on(command, monkeypatch):
    benchmark("1")
    commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert "dubious ownership" in command("ab", "benchmarks", *ONE_PAIR).err
    assert "dubious ownership" in command("run", *RUN, "-o", "out.json").err


# --exec


def program(*names, status=0):
    """It writes a result with these benchmarks, and exits."""
    text = json.dumps(result(*(benchmark_entry(name, state(gpu())) for name in names)))
    return f"import sys\nopen(sys.argv[1], 'w').write({text!r})\nsys.exit({status})"


@pytest.mark.parametrize(
    ("ref", "cmp", "status", "shown"),
    [
        (program("a", "b"), program("a", status=1), 1, "1 FAILED"),
        (program("a", "b"), program("a"), 0, "1 REMOVED"),
        (program("a", status=1), program("a", "b"), 2, "--exec failed for ref"),
        (program("a"), program("a", status=1), 2, "--exec failed for cmp"),
        (program("a"), "import time; time.sleep(600)", 2, "did not end in 3 s"),
    ],
    ids=["crashed", "removed", "ref crashed", "unexplained", "hung"],
)
def test_a_programs_failures(command, ref, cmp, status, shown):
    commit({"run.py": ref})
    put({"run.py": cmp})
    done = command("ab", "--exec", f"{PYTHON} run.py {{out}}", "--hang-limit", "3", *ONE_PAIR)
    assert (done.status, shown in done.out + done.err) == (status, True)


def test_a_programs_benchmark_that_is_named_by_its_path(command):
    commit(
        {
            "run.py": "import os\n"
            + program("HERE").replace("}')", "}'.replace('HERE', os.getcwd()))")
        }
    )
    assert "1 UNSURE" in command("ab", "--exec", f"{PYTHON} run.py {{out}}", *ONE_PAIR).out


@pytest.mark.parametrize("flags", ["--tag a", "--without n=1", "--devices cpu", "--no-batch"])
def test_flags_that_cannot_reach_a_program_are_refused(command, flags):
    status, _, err = command("ab", "--exec", "run {out}", *flags.split(), *ONE_PAIR)
    assert (status, f"{flags.split()[0]} cannot reach" in err) == (2, True)


# bench-run


def info_of(path):
    return benchjson.load(path).info


def test_a_run_times_the_trees_code_and_writes_nothing_there(
    command, monkeypatch, tmp_path_factory
):
    packages, out = (
        tmp_path_factory.mktemp("a") / "site-packages",
        tmp_path_factory.mktemp("b") / "o.json",
    )
    put({packages / "pkg/__init__.py": "COST = 7"})
    monkeypatch.setenv("PYTHONPATH", str(packages))
    benchmark("pkg.COST", "import pkg")
    commit({"src/pkg/__init__.py": "COST = 1"})
    before = snapshot()
    command("run", *RUN, "-o", out)
    assert (cost_in(out), bool(info_of(out).commit), snapshot() == before) == (1, True, True)

    git("mv", "src", "elsewhere")
    err = command("run", *RUN, "-o", "out.json").err
    assert (cost_in("out.json"), info_of("out.json").commit) == (7, None)
    assert f"pkg came from {packages}" in err


def test_a_run_stops_when_its_code_changes_and_resumes_only_with_the_same(command):
    edit = "os.path.exists('edit') and open('late.py', 'w').write('COST = 22')"
    benchmark(
        "[__import__('late').COST, os.path.exists('out.json.journal') and seen()][0]",
        f"""
        def seen():
            if open("out.json.journal").read().count("Measured"):
                {edit}
    """,
    )
    commit()
    put({"late.py": "COST = 1", "edit": ""})
    status, _, err = command("run", *RUN, "-o", "out.json")
    assert (status, "late.py changed during the run" in err) == (2, True)
    os.remove("edit")
    assert "the code has changed" in command("run", *RUN, "-o", "out.json", "--resume").err
    put({"late.py": "COST = 1"})
    assert command("run", *RUN, "-o", "out.json", "--resume").status == 0
    assert cost_in("out.json") == 1


def test_a_module_that_the_benchmark_writes_itself_does_not_stop_a_run(command):
    commit()
    put({"made.py": "left by the last run"})
    benchmark("made.COST", "open('made.py', 'w').write(f'COST = 1 # {os.getpid()}')\nimport made")
    assert command("run", *RUN, "-o", "out.json").status == 0


def test_a_switch_of_branch_that_only_changes_data_stops_a_run(command):
    benchmark("os.system('git checkout -q other') + 1")
    commit({"size.txt": "1"})
    git("branch", "other")
    commit({"size.txt": "2"})
    assert "size.txt changed during the run" in command("run", *RUN, "-o", "out.json").err


def test_helpers_of_one_name_in_two_folders(command):
    for folder, cost in (("a", 1), ("b", 2)):
        benchmark("impl.COST", "import impl", f"benchmarks/{folder}/suite.py")
        put({f"benchmarks/{folder}/impl.py": f"COST = {cost}"})
    command("run", *RUN, "-o", "out.json")
    assert [cost_in("out.json", f"{folder}.suite.work") for folder in "ab"] == [1, 2]
    put({"impl.py": "COST = 3"})
    assert "rename one of them" in command("run", *RUN, "-o", "again.json").err


@pytest.mark.parametrize(
    "text",
    [
        "from _common import timed\n@timed\ndef work(): pass",
        "import _common\n@_common.bj.benchmark()\ndef work(s): s.exec(int)",
        "from _common import timed as t\ndef work(): pass\nt(work)",
        "mark = __import__('_common').bj.benchmark\n@mark\ndef work(state): state.exec(int)",
    ],
)
def test_a_file_that_gets_the_decorator_from_a_module_of_its_own(text):
    common = """
        import benchjson as bj
        def timed(f): return bj.benchmark(name=f.__name__)(lambda state: state.exec(f))
        def plot(): raise SystemExit("a script was run")
    """
    script = "from _common import plot\nplot()"
    put({"benchmarks/_common.py": common, "benchmarks/b.py": text, "benchmarks/draw.py": script})
    assert [state.benchmark for state in benchjson.list_benchmarks("benchmarks").states] == ["work"]


def test_a_cluster_is_sent_the_code_that_is_imported_late():
    files = [str(benchmark("__import__('pkg').COST").resolve())]
    commit({"src/pkg/__init__.py": "COST = 1", "tests/__init__.py": ""})
    with open_side(files, RunOptions(), Warnings()) as (side, _):
        bundle, _ = make_bundle(files, side, [], [])
    assert sorted(bundle.files) == ["benchmarks/suite.py", "src/pkg/__init__.py"]
    assert bundle.import_roots == ["src"]
