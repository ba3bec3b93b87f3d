"""Timing a command itself. Its real time is never judged."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

import benchjson
from benchjson.results import tags

from projects import commit, put
from suites import QUICK, states_of, suite

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
ONE_PAIR = ["--budget", "0.001", "-q"]


@pytest.fixture
def project():
    commit({"pkg.py": "data = b'x'"})
    put({"pkg.py": "data = b'x' * (64 << 20)"})


def test_each_side_runs_its_own_code_with_cpu_time_and_memory_beside(project, command):
    line = 'python -c "import pkg"'
    done = command("ab", "--ref", "HEAD", "--exec", line, "--format", "json", *ONE_PAIR)
    found = json.loads(done.out)
    [row], [cpu, memory] = found["rows"], found["beside"]
    assert (row["benchmark"], row["metric"], cpu["metric"]) == (
        line,
        tags.CPU_ONLY,
        tags.PROCESS_CPU,
    )
    assert memory["cmp"] - memory["ref"] == pytest.approx(64 << 20, rel=0.05)


def test_the_command_gets_the_users_variables_and_not_a_workers(
    project, monkeypatch, tmp_path_factory
):
    log = tmp_path_factory.mktemp("log") / "log"
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    line = f'cat pkg.py; echo "[$OMP_NUM_THREADS$BENCHJSON_WORKER]" >> {shlex.quote(str(log))}'
    benchjson.ab(ref="HEAD", command=line, budget=0.001)
    assert set(log.read_text().split()) == {"[]"}


def test_a_failure_of_either_side_ends_the_run(project, command):
    put({"pkg.py": "raise SystemExit('it broke')"})
    done = command("ab", "--ref", "HEAD", "--exec", "python pkg.py", *ONE_PAIR)
    assert (done.status, "exit status 1, after: it broke" in done.err) == (2, True)
    done = command("ab", "--cmp", "HEAD", "--exec", "python pkg.py", *ONE_PAIR)
    assert (done.status, "--exec fails for ref" in done.err) == (2, True)


def test_a_systems_program_is_allowed_but_not_one_that_may_be_the_projects(
    project, command, monkeypatch, tmp_path_factory
):
    programs = tmp_path_factory.mktemp("bin")
    for name in ("hyperfine", "installed"):
        (programs / name).write_text("#!/bin/sh\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    for line, status in (("sleep 0", 0), ("hyperfine 'sleep 0'", 0), ("hyperfine installed", 2)):
        done = command("ab", "--ref", "HEAD", "--exec", line, "--fail-on", "never", *ONE_PAIR)
        assert (done.status, "names no file of the tree" in done.err) == (status, not status)


@pytest.mark.skipif(sys.platform != "linux", reason="its peak memory is Linux's")
def test_a_benchmark_times_a_command_whose_peak_is_not_the_workers(command):
    path = suite("""
        held = b"x" * (100 << 20)

        @bj.benchmark(axes={"line": ["true", "cd . && test -n \\"$GIVEN\\""]})
        def small(state, line):
            state.exec_command(line, env={"GIVEN": "1"})
    """)
    assert command("run", path, *QUICK, "--processes", "2", "-o", "run.json").status == 0
    for state in states_of(Path("run.json")).values():
        assert 0 < float(state["values"][f"{tags.MEMORY}/mean"]) < 20 << 20
