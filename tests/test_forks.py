"""bench-ab's pairs come from one parent, which must hold nothing of either side."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

import benchjson

from conftest import ROOT
from projects import benchmark, commit, put
from suites import ON_VIRTUAL_GPUS, suite

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    """Installs `dependency`, and gives the pids that imported it and those that set a state up."""
    home = tmp_path_factory.mktemp("outside")
    monkeypatch.setenv("PYTHONPATH", str(home / "site-packages"))
    monkeypatch.setenv("LOG", str(home / "log"))
    log = "def log(what): print(what, os.getpid(), file=open(os.environ['LOG'], 'a'), flush=True)\n"

    def install(body=""):
        put({home / "site-packages/dependency.py": f"import os\n{log}log('import')\n{body}"})

        def pids(what):
            lines = map(str.split, (home / "log").read_text().splitlines())
            return {pid for word, pid in lines if word == what}

        return pids

    return install


def judged(cost, head="", **sides):
    if not sides:
        commit({"lib.py": "COST = 1"})
        put({"lib.py": "COST = 2"})
    head += "\nimport dependency\n" + "import lib\n" * (not sides) + "dependency.log('file')"
    benchmark(cost, head)
    [row] = benchjson.ab("benchmarks", causes=False, **(sides or {"ref": "HEAD"})).rows
    assert (row.verdict, round(row.ref), round(row.cmp)) == ("SLOW", 1, 2)


def test_packages_are_imported_by_a_few_parents_and_the_sides_code_by_each_child(
    installed, monkeypatch
):
    monkeypatch.setattr("benchjson.running.ab.forks._CHEAP_SECONDS", 1e9)  # however busy we are
    pids = installed()
    judged("lib.COST")
    parents = pids("import") - pids("file")
    assert (1 < len(parents) < 6, len(pids("file") - pids("import"))) == (True, 12)


@pytest.mark.parametrize(
    "body", ["import lib", "try:\n    import lib\nexcept BaseException:\n    lib = None"]
)
def test_a_package_that_imports_the_project_is_not_shared(installed, body):
    installed(body)
    judged("dependency.lib.COST")


SIDES = {"ref_env": {"THE_COST": "1"}, "cmp_env": {"THE_COST": "2"}}


def test_a_variable_that_only_the_users_code_reads_is_set_in_each_child(installed):
    pids = installed()
    judged("int(os.environ['THE_COST'])", **SIDES)
    assert len(pids("file") - pids("import")) == 12


@pytest.mark.parametrize("head", ["", "# THE_COST"])
@pytest.mark.parametrize(
    "read", ["os.environ.get('THE_COST', 0)", "dict(os.environ).get('THE_COST', 0)"]
)
def test_a_variable_that_a_package_reads_as_it_is_imported_reaches_it(installed, head, read):
    installed(f"COST = int({read})")
    judged("dependency.COST", head, **SIDES)


def test_so_does_one_that_the_interpreter_reads(installed):
    installed()
    sides = {"ref_env": {"PYTHONOPTIMIZE": "1"}, "cmp_env": {"PYTHONOPTIMIZE": "2"}}
    judged("sys.flags.optimize", "# PYTHONOPTIMIZE", **sides)


def test_and_one_that_a_side_sets_before_it_imports_the_package(installed):
    installed("COST = int(os.environ.get('THE_COST', 0))")
    judged("dependency.COST", "import lib\nos.environ['THE_COST'] = str(lib.COST)")


def test_a_parent_with_a_thread_is_not_forked(installed):
    pids = installed(
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"
    )
    judged("lib.COST")
    assert pids("file") <= pids("import")


def test_what_breaks_in_a_forked_child_is_measured_in_fresh_ones(installed):
    installed("PID = os.getpid()")
    judged("lib.COST // (dependency.PID == os.getpid())")


def test_a_child_cleans_up_after_itself_but_not_after_its_parent(installed, tmp_path_factory):
    installed("import tempfile\nfolder = tempfile.TemporaryDirectory()")
    own = tmp_path_factory.mktemp("own")
    head = f"import tempfile\nfolder = tempfile.TemporaryDirectory(dir={str(own)!r})"
    judged("lib.COST * os.path.isdir(dependency.folder.name)", head)
    assert not os.listdir(own)


def test_a_pair_on_a_gpu_serves_several_rounds_and_is_judged_by_kernel_time(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    body = (
        ON_VIRTUAL_GPUS.partition("    @bj.benchmark")[0]
        + """
    @bj.benchmark(devices=["cuda"])
    def f(state):
        print(os.getpid(), file=open("log", "a"), flush=True)
        state.exec(lambda: gpu.launch(int(os.environ["THE_COST"]) * 1e-4))
    """
    )
    [row] = benchjson.ab(suite(body), **SIDES).rows
    assert (row.verdict, row.metric, row.change) == ("SLOW", "bj/kernel/time/gpu", pytest.approx(1))
    pids = Path("log").read_text().split()
    assert (len(pids), len(set(pids))) == (12, 4)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="it reads the type's struct")
def test_a_sides_classes_get_other_serial_numbers_in_every_process(installed):
    pids = installed()
    # tp_version_tag follows tp_del, the 48th pointer-sized field of a type.
    head = """
        import ctypes, dependency
        class Own: pass
        hasattr(Own, "anything")
        tag = ctypes.c_uint.from_address(id(Own) + 48 * ctypes.sizeof(ctypes.c_void_p)).value
        print("tag", tag, file=open(os.environ["LOG"], "a"), flush=True)
    """
    judged("lib.COST", textwrap.dedent(head))
    assert len(pids("tag")) > 10
