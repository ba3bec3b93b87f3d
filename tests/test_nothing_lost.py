"""Failures cost one state; interruptions cost nothing that was finished."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import benchjson
from benchjson.running import output
from benchjson.running.journal import Journal
from benchjson.sides import processes

from conftest import ROOT
from suites import PLAIN, QUICK, states_of, suite, wait_for

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals")


@posix_only
def test_each_kind_of_failure_costs_only_its_state(command):
    path = suite("""
        import ctypes
        ENDS = {
            "fine": int,
            "raises": lambda: 1 / 0,
            "crashes": lambda: ctypes.string_at(0),
            "memory": lambda: bytes(1 << 60),
            "killed": lambda: os.kill(os.getpid(), 9),
            "exits": lambda: os._exit(0),
            "hangs": lambda: time.sleep(600),
        }

        @bj.benchmark(axes={"end": ENDS})
        def risky(state, end):
            state.exec(end if "BREAK" in os.environ else int)
    """)
    flags = [path, "--processes", "2", "--hang-limit", "3", *QUICK]
    command("run", *flags, "-o", "ref.json")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BREAK", "1")
        status, _, err = command("run", *flags, "-o", "cmp.json")
    assert (status, err.count("FAILED")) == (1, 6)
    reasons = {
        name.partition("=")[2]: state.get("skip_reason")
        for name, state in states_of("cmp.json").items()
    }
    assert reasons.pop("fine") is None
    causes = [
        "ZeroDivisionError",
        "SIGSEGV",
        "MemoryError",
        "out of memory",
        "status 0",
        "no answer in 3 s",
    ]
    assert all(cause in reason for cause, reason in zip(causes, reasons.values(), strict=True))
    assert benchjson.compare("ref.json", "cmp.json").counts["FAILED"] == 6


# The fourth process run stalls, holding the GIL, for as long as the file `stall` exists.
STALLING = """
    @bj.benchmark(axes={"n": range(5)})
    def step(state, n):
        with open("log", "a") as file:
            print(n, file=file)
        if os.path.exists("stall") and len(open("log").readlines()) == 4:
            with open("pid.tmp", "w") as file:
                print(os.getpid(), file=file)
            os.rename("pid.tmp", "pid")
            sum(range(10**13)) if sys.platform == "linux" else time.sleep(600)
        state.exec(int)
"""
FLAGS = ["suite.py", "-o", "out.json", "--processes", "1", *QUICK]


def is_alive(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return status.strip()[:1] not in ("", "Z")


def measured(path):
    return [name for name, state in states_of(path).items() if not state["is_skipped"]]


def stop_midway(how, *flags, watch="out.json"):
    suite(STALLING)
    Path("stall").touch()
    Path("log").unlink(missing_ok=True)
    command = [sys.executable, ROOT / "scripts/bench-run", *FLAGS, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: Path("pid").exists() and len(measured(watch)) == 3)
        process.send_signal(how)
        wait_for(lambda: not is_alive(Path("pid").read_text().strip()))
        err = process.stderr.read()
    Path("stall").unlink()
    return err


@posix_only
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_is_readable_fails_gates_and_resumes(command, how):
    err = stop_midway(getattr(signal, how))
    assert "Traceback" not in err
    assert ("--resume" in err) == (how == "SIGINT")
    status, out, _ = command("compare", "out.json", "out.json")
    assert (status, "out.json is unfinished" in out) == (1, True)
    assert "--resume finishes it" in command("run", *FLAGS).err
    assert "other states" in command("run", *FLAGS, "--resume", "-a", "n=1").err

    with open("out.json.journal", "ab") as journal:
        journal.write(b'[4, {"torn')
    assert command("run", *FLAGS, "--resume").status == 0
    assert (len(measured("out.json")), len(Path("log").read_text().split())) == (5, 6)
    assert benchjson.compare("out.json", "out.json").passed
    assert not Path("out.json.journal").exists()
    assert command("run", *FLAGS, "--resume").status == 0
    assert len(Path("log").read_text().split()) == 6


@posix_only
def test_resume_refuses_changed_code(command):
    stop_midway(signal.SIGKILL)
    suite(STALLING + "\n    FASTER = True")
    assert "the code has changed" in command("run", *FLAGS, "--resume").err


@posix_only
def test_an_output_is_replaced_only_with_force_and_only_when_the_new_one_is_whole(command):
    command("run", suite(PLAIN), *FLAGS[1:])
    old, old_samples = Path("out.json").read_bytes(), set(Path("out.json-bin").iterdir())
    assert "--force replaces it" in command("run", *FLAGS).err
    stop_midway(signal.SIGKILL, "--force", watch="out.json.partial")
    assert Path("out.json").read_bytes() == old
    assert all(path.exists() for path in old_samples)
    assert command("run", *FLAGS, "--resume").status == 0
    assert (len(measured("out.json")), len(list(Path("out.json-bin").iterdir()))) == (5, 5)
    assert not Path("out.json.partial").exists()


def test_a_renamed_result_keeps_its_samples_when_the_name_is_used_again(command):
    command("run", suite(PLAIN), *FLAGS[1:])
    Path("out.json").rename("before.json")
    before = {path: path.read_bytes() for path in Path("out.json-bin").iterdir()}
    command("run", *FLAGS)
    assert {path: path.read_bytes() for path in before} == before
    assert benchjson.compare("before.json", "out.json").warnings == []


def test_a_full_disk_stops_the_run_and_it_resumes(command, monkeypatch):
    suite(STALLING)
    append, room = Journal.append, iter(range(2))

    def until_full(*arguments):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        append(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", until_full)
        status, _, err = command("run", *FLAGS)
    assert (status, "No space left" in err, "--resume" in err) == (2, True, True)
    assert benchjson.load("out.json").unfinished
    assert command("run", *FLAGS, "--resume").status == 0
    assert len(Path("log").read_text().split()) == 6


@pytest.mark.parametrize("flag", ["-o", "--csv"])
def test_an_unwritable_output_is_refused_before_measuring(command, flag):
    status, _, err = command("run", suite(STALLING), flag, "suite.py/out")
    assert (status, "cannot write" in err, Path("log").exists()) == (2, True, False)


@pytest.mark.parametrize("copy", ["base.json", "kept/base.json"])
def test_a_copy_keeps_its_samples_when_the_original_is_replaced(command, copy):
    command("run", suite(PLAIN), *FLAGS[1:])
    Path("kept").mkdir()
    Path(copy).write_bytes(Path("out.json").read_bytes())
    command("run", *FLAGS, "--force")
    assert benchjson.compare(copy, "out.json").warnings == []


def test_a_name_is_reserved_before_anything_is_written(command, monkeypatch):
    monkeypatch.setattr(output, "RUN_TIME_FORMAT", "now")
    with output.choose_output(None, None, False, False) as (taken, _):
        assert "another run is writing" in command("run", suite(PLAIN), "-o", taken, "--force").err
        assert benchjson.run("suite.py", processes=1, min_time=0).path != taken
    assert sorted(path.name for path in Path("results").glob("*.json")) == ["now_2.json"]
    assert not list(Path("results").glob(".*"))


@posix_only
@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("program", ["bench-run", "bench-ab --self-test"])
def test_no_signal_leaves_a_benchmarks_children_behind(how, program, tmp_path):
    suite("""
        import subprocess

        @bj.benchmark()
        def serves(state):
            for apart in (False, sys.platform == "linux"):
                child = subprocess.Popen(["sleep", "600"], start_new_session=apart)
                print(child.pid, file=open("pids", "a"), flush=True)
            state.exec(lambda: time.sleep(0.3))
    """)
    name, *flags = program.split()
    line = [sys.executable, ROOT / "scripts" / name, "suite.py", *flags]
    Path("pids").touch()
    with subprocess.Popen(line, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        wait_for(lambda: len(Path("pids").read_text().split()) >= 4)
        process.send_signal(getattr(signal, how))
    wait_for(lambda: not any(map(is_alive, Path("pids").read_text().split())))
    assert process.returncode not in (0, 1)


def test_a_pause_of_ours_does_not_count_towards_the_hang_limit(monkeypatch):
    clock, waits = [0.0], []
    monkeypatch.setattr(processes.time, "monotonic", lambda: clock[0])
    for timeout in processes.polls(1):
        clock[0] += timeout if waits else 600
        waits.append(timeout)
    assert waits == [0.5, 0.5, 0.5]
