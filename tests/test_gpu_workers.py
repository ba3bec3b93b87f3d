"""Real workers on virtual GPUs: forks, a trace that kills, and a stand-in for Nsight Compute."""

import os
import sys
from pathlib import Path

import pytest

import benchjson as bj
from benchjson.results import tags

from conftest import ROOT
from suites import ON_VIRTUAL_GPUS, suite

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

LOGGING = (
    ON_VIRTUAL_GPUS.partition("    @bj.benchmark")[0]
    + """
    import os
    print("import", os.getpid(), file=open("log", "a"), flush=True)

    @bj.benchmark(devices=["cuda"])
    def f(state):
        print("set-up", os.getpid(), file=open("log", "a"), flush=True)
        state.exec(lambda: gpu.launch(1e-4, name="void at::native::add<float>(int)"))
"""
)


@pytest.fixture(autouse=True)
def virtual_on_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))


def logged(kind):
    lines = [line.split() for line in Path("log").read_text().splitlines()]
    return [pid for word, pid in lines if word == kind]


@pytest.mark.parametrize(("processes", "workers"), [(None, 2), (5, 5)])
def test_one_import_serves_every_replicate(processes, workers):
    done = bj.run(suite(LOGGING), processes=processes, output="run.json")
    assert (len(logged("import")), len(logged("set-up")), done.failed) == (1, 5, 0)
    assert len(set(logged("set-up")) - set(logged("import"))) == workers


def test_a_process_with_a_thread_is_not_forked():
    thread = (
        "    import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
    )
    assert not bj.run(suite(f"{LOGGING}\n{thread}"), output="run.json").failed
    assert set(logged("set-up")) == set(logged("import"))


def test_a_trace_that_kills_its_process_costs_only_the_kernel_time():
    path = suite(f"{LOGGING}\n    gpu.edit_trace = lambda records: os.kill(os.getpid(), 9)")
    [row] = bj.run(path, output="run.json").tables[0].rows
    assert row.values[f"{tags.COLD_GPU}/mean"] == pytest.approx(1e-4)
    assert row.notes.startswith("with the trace, its process died of SIGKILL")
    assert f"{tags.KERNEL}/mean" not in row.values


def stand_in_for_ncu(monkeypatch, log):
    script = Path("bin/ncu")
    script.parent.mkdir()
    script.write_text(
        f"#!{sys.executable}\nimport os, sys\nwords = sys.argv[1:]\n"
        "open('ncu.words', 'w').write(' '.join(words))\n"
        f"open(words[words.index('--log-file') + 1], 'w').write({log!r})\n"
        "rest = words[words.index('--metrics') + 2:]\nos.execv(rest[0], rest)\n"
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent.resolve()}{os.pathsep}{os.environ['PATH']}")


def test_counters_join_their_kernel_and_the_state(monkeypatch):
    rows = [("ID", "Push/Pop_Range", "Kernel Name", "Metric Name", "Metric Unit", "Metric Value")]
    for launch, (nanoseconds, hits) in enumerate([("1,000", "20"), ("3,000", "60.0")]):
        for metric in (
            ("gpu__time_duration.sum", "ns", nanoseconds),
            ("lts__t_sector_hit_rate.pct", "%", hits),
            ("dram__bytes.sum", "byte", "1,048,576"),
            ("launch__registers_per_thread", "register/thread", "32"),
            ("l1tex__t_sector_hit_rate.pct", "%", "n/a"),
        ):
            rows.append(
                (launch, "<default>:benchjson#0:none", "void native::add<T1>(int)", *metric)
            )
    table = "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows)
    stand_in_for_ncu(monkeypatch, f"==PROF== Connected\n{table}\n")
    done = bj.run(suite(LOGGING), counters=True, output="run.json")
    assert done.tables[0].rows[0].values["nv/cupti/lts__t_sector_hit_rate.pct"] == 0.5
    [kernel] = bj.table("run.json", kernels=True).tables[0].rows
    wanted = {"time": 1e-4, "dram__bytes.sum": 2 << 20, "launch__registers_per_thread": 32}
    assert {name: kernel.values[name] for name in wanted} == pytest.approx(wanted)
    assert "--clock-control none" in Path("ncu.words").read_text()


@pytest.mark.parametrize(
    ("log", "remedy"),
    [
        (None, "ncu is not on PATH"),
        ("==ERROR== ERR_NVGPUCTRPERM - no permission", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("==ERROR== No driver", "Nsight Compute failed: No driver"),
    ],
)
def test_counters_that_cannot_be_read_get_the_remedy_before_any_measuring(monkeypatch, log, remedy):
    if log:
        stand_in_for_ncu(monkeypatch, log)
    else:
        monkeypatch.setattr("shutil.which", lambda name: None)
    with pytest.raises(bj.UsageError, match=remedy):
        bj.run(suite(LOGGING), counters=True, output="run.json")
    assert not os.path.exists("run.json")
