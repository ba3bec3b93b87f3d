"""Broken standard streams and terminating signals, which show only in a process of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import benchjson

from builders import benchmark, gpu, result, state
from conftest import ROOT
from suites import QUICK, states_of, suite, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")

FAULTS = ["closed", "full", "broken"]
TALKATIVE = """
    import subprocess

    @bj.benchmark
    def talks(state):
        print("out" * 9000, flush=True)
        print("err", file=sys.stderr)
        subprocess.run(["echo", "child"], check=True)
        state.exec(int)
"""
HELD = """
    @bj.benchmark(isolate=True)
    def held(state):
        with open("processes", "a") as file:
            file.write("x")
        while os.path.getsize("processes") > 2 and not os.path.exists("go"):
            open("held", "w").close()
            time.sleep(0.02)
        state.exec(int)
"""


def launcher(name, *words):
    return [sys.executable, str(ROOT / "scripts" / f"bench-{name}"), *map(str, words)]


def run(fault, descriptors, *command):
    unread, pipe = os.pipe()
    os.close(unread)
    target = {"closed": "&-", "full": "/dev/full", "broken": f"&{pipe}"}[fault]
    script = 'exec "$@" ' + " ".join(f"{number}>{target}" for number in descriptors)
    words = ["bash", "-c", script, "bash", *launcher(*command)]
    try:
        return subprocess.run(words, capture_output=True, text=True, pass_fds=[pipe])
    finally:
        os.close(pipe)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_status_does_not_depend_on_the_streams(pair, fault):
    ref, cmp = pair(*(result(benchmark("k", state(gpu(t)))) for t in (1.0, 2.0)))
    for words, status in (([ref, ref], 0), ([ref, cmp], 1), ([ref, "gone"], 2), (["--what"], 2)):
        assert run(fault, [1, 2], "compare", *words).returncode == status
    done = run(fault, [1], "compare", ref, cmp)
    assert (done.returncode, done.stderr.count("\n")) == (1, fault == "full")


@pytest.mark.parametrize("words", ["table ref.json", "json convert ref.json", "compare --help"])
def test_a_printout_that_is_the_whole_job_is_not_done_on_a_full_disk(pair, words):
    pair(*[result(benchmark("k", state(gpu())))] * 2)
    done = run("full", [1], *words.split())
    assert (done.returncode, done.stderr.count("\n"), "No space" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_benchmark_that_prints_is_measured_and_every_output_written(fault):
    flags = [*QUICK, "--processes", "1", "-o", "a.json", "--csv", "a.csv"]
    assert run(fault, [1, 2], "run", suite(TALKATIVE), *flags).returncode == 0
    assert not states_of("a.json")["talks"]["is_skipped"]
    assert "talks" in Path("a.csv").read_text()


def test_what_a_benchmark_prints_still_reaches_stderr():
    done = run("closed", [0], "run", suite(TALKATIVE), *QUICK, "--processes", "1", "-q")
    assert "out" * 9000 + "\nerr\nchild\n" in done.stderr


def start_held(*command, before=()):
    process = subprocess.Popen([*before, *launcher(*command)], stderr=subprocess.PIPE, text=True)
    wait_for(Path("held").exists)
    return process


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_run_is_saved(name):
    number = getattr(signal, name)
    plain = ["env", "--default-signal=HUP"]
    with start_held("run", suite(HELD), *QUICK, "-o", "a.json", before=plain) as process:
        process.send_signal(number)
        process.send_signal(number)
        assert ("--resume" in process.stderr.read(), process.wait()) == (True, 128 + number)
    assert not states_of("a.json")["held"]["is_skipped"]


def test_a_terminated_ab_saves_its_pairs():
    with start_held("ab", suite(HELD), "--self-test", "-o", "out", "-q") as process:
        process.terminate()
        assert ("Traceback" in process.stderr.read(), process.wait()) == (False, 143)
    assert benchjson.load("out/cmp.json").unfinished


def test_a_run_under_nohup_goes_on():
    flags = [*QUICK, "--processes", "3", "-o", "a.json", "-q"]
    with start_held("run", suite(HELD), *flags, before=["nohup"]) as process:
        process.send_signal(signal.SIGHUP)
        Path("go").touch()
        assert process.wait() == 0
