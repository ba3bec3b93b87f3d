"""A real Dask scheduler and workers, on loopback."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest

import benchjson
from benchjson.running.cluster import spread, tasks, workers

from conftest import ROOT
from suites import ON_VIRTUAL_GPUS, QUICK, states_of, suite, wait_for

distributed = pytest.importorskip("distributed")

LOGGED = """
    import helper
    from project import work

    @bj.benchmark(axes={"n": list(range(6))})
    def f(state, n):
        def log(event):
            with open(os.environ["LOG"], "a") as file:
                print(event, n, os.getppid(), time.time(), file=file)

        log("begin")
        while os.path.exists(os.environ["LOG"] + ".hold") and n >= 3:
            time.sleep(0.02)
        state.summary("Size", work(helper.SIZE) + len(open("data.txt").read()))
        state.exec(int)
        log("end")
"""
OTHER_MACHINE = """
from benchjson.running import provenance
from benchjson.running.cluster import tasks
provenance.cpu_model, tasks._machine_id = lambda: "Other CPU", lambda: "other"
"""
FLAGS = [*QUICK, "--processes", "2", "--send", "data.txt", "-q"]


class Cluster:
    def __init__(self, directory):
        self.directory, self.processes, self.log = directory, [], directory / "log"
        directory.mkdir()
        self.log.touch()
        self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        wait_for(
            lambda: (
                (directory / "s.json").exists() and (directory / "s.json").read_text().endswith("}")
            )
        )
        self.address = json.loads((directory / "s.json").read_text())["address"]

    def _start(self, *words):
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--scheduler-file",
            "s.json",
        ]
        variables = os.environ | {
            "PYTHONPATH": f"{ROOT}/src{os.pathsep}{ROOT}/tests",
            "LOG": str(self.log),
        }
        self.processes.append(
            subprocess.Popen(command, cwd=self.directory, env=variables, stderr=subprocess.DEVNULL)
        )

    def add_workers(self, *preloads):
        for preload in preloads:
            flags = ["--preload", preload] if preload else []
            self._start(
                "worker",
                "--no-nanny",
                "--nthreads",
                "2",
                "--local-directory",
                ".",
                "--dashboard-address",
                "127.0.0.1:0",
                *flags,
            )
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(p.poll() is None for p in self.processes[1:]), 60)

    def events(self):
        return [line.split() for line in self.log.read_text().splitlines()]

    def start_run(self, *flags, output="out.json"):
        command = [
            sys.executable,
            ROOT / "scripts" / "bench-run",
            "benchmarks",
            "--cluster",
            self.address,
        ]
        run = subprocess.Popen(
            [*command, *FLAGS, "-o", output, *flags],
            env=os.environ | {"PYTHONPATH": "src"},
            stderr=subprocess.PIPE,
            text=True,
        )
        self.processes.insert(0, run)
        return run

    def hold(self):
        Path(f"{self.log}.hold").touch()

    def wait_until_held(self):
        wait_for(lambda: any(int(n) >= 3 for _, n, _, _ in self.events()))
        return next(int(worker) for _, n, worker, _ in self.events() if int(n) >= 3)

    def release(self):
        os.remove(f"{self.log}.hold")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    (tmp_path / "client").mkdir()
    monkeypatch.chdir(tmp_path / "client")
    suite(LOGGED, "benchmarks/suite.py")
    suite("SIZE = 20", "benchmarks/helper.py")
    suite("def work(n): return 2 * n", "src/project/__init__.py")
    Path("data.txt").write_text("ab")
    started = Cluster(tmp_path / "cluster")
    yield started
    for process in started.processes:
        process.kill()
        process.communicate()


def assert_whole(path="out.json"):
    found = states_of(path)
    assert [state["values"]["nv/python/Size"] for state in found.values()] == ["42"] * 6
    assert all(
        sum("replicate" in t and "cpu_only/time" in t for t in s["values"]) == 2
        for s in found.values()
    )
    assert benchjson.validate(path).valid and not benchjson.load(path).unfinished


def test_a_killed_workers_states_run_again_and_a_host_is_never_shared(cluster):
    cluster.add_workers(None, None)
    cluster.hold()
    runs = [cluster.start_run(), cluster.start_run("-a", "n=[0,1]", output="other.json")]
    victim = cluster.wait_until_held()
    os.kill(victim, signal.SIGKILL)
    time.sleep(0.1)
    cluster.release()
    assert [run.wait(120) for run in runs] == [0, 0]
    assert_whole()
    overlaps = [a for a, b in pairwise(cluster.events()) if a[0] == b[0] == "begin"]
    assert [int(event[2]) for event in overlaps] == [victim]


def test_results_are_saved_as_they_arrive_and_resume_on_unlike_hardware(cluster):
    cluster.add_workers(None)
    cluster.hold()
    run = cluster.start_run()
    first = cluster.wait_until_held()
    wait_for(lambda: not states_of("out.json")["f n=1"]["is_skipped"])
    run.send_signal(signal.SIGINT)
    assert (run.wait(60), "--resume" in run.stderr.read()) == (130, True)
    with tasks.whole_machine(lambda: None):  # the abandoned task lets go
        os.kill(first, signal.SIGKILL)
    wait_for(lambda: cluster.processes[-1].poll() is not None)
    cluster.release()
    del cluster.processes[0]
    run.stderr.close()
    cluster.add_workers(OTHER_MACHINE)
    assert cluster.start_run("--resume").wait(120) == 0
    assert_whole()
    tables = benchjson.table("out.json").tables
    assert [(t.device == "Other CPU", len(t.rows)) for t in tables] == [(False, 2), (True, 4)]


def test_each_state_runs_once_and_names_the_gpu_that_measured_it(cluster, monkeypatch):
    cluster.add_workers(None)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    run = benchjson.run(
        suite(ON_VIRTUAL_GPUS, "gpu/a.py"), cluster=cluster.address, processes=2, min_time=0.002
    )
    places = {t.device: {row.values["nv/python/Place"] for row in t.rows} for t in run.tables}
    assert (places["GPU 0"], places["GPU 1"], len(places)) == ({"cuda:0"}, {"cuda:1"}, 3)
    assert sum(len(table.rows) for table in run.tables) == 8
    assert benchjson.validate(run.path).valid


def test_a_lost_scheduler_ends_the_run_with_a_way_on(cluster):
    cluster.add_workers(None)
    scheduler = cluster.processes[0]
    cluster.hold()
    run = cluster.start_run()
    cluster.wait_until_held()
    scheduler.kill()
    status, err = run.wait(120), run.stderr.read()
    lines = [line for line in err.splitlines() if "waiting" not in line]
    assert (status, len(lines), "--resume" in err) == (2, 1, True), err


@pytest.fixture
def impatient(cluster, command, monkeypatch):
    """bench-run in this process, with its waits cut short."""
    monkeypatch.setenv("PYTHONPATH", "src")
    monkeypatch.setattr(workers, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(workers, "SCHEDULER_SECONDS", 4)
    monkeypatch.setattr(spread, "_STALL_SECONDS", 2)
    flags = ["--cluster", cluster.address, *FLAGS, "-o", "out.json"]
    return lambda: command("run", "benchmarks", *flags)


def after_first_batch(monkeypatch, action):
    record, actions = spread._Phase._record, [action]

    def recording(*arguments):
        record(*arguments)
        while actions:
            actions.pop()()

    monkeypatch.setattr(spread._Phase, "_record", recording)


def occupy(client, address):
    futures = [client.submit(time.sleep, 600, workers=[address], pure=False) for _ in range(2)]
    wait_for(lambda: len(client.call_stack().get(address, ())) == 2)
    return futures


def test_a_run_starts_without_a_busy_worker(cluster, impatient):
    cluster.add_workers(None, None)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        busy = min(client.nthreads())
        futures = occupy(client, busy)
        status, _, err = impatient()
        assert not any(future.done() for future in futures)
    assert (status, f"starting without the busy or silent worker(s) {busy}" in err) == (0, True)
    assert_whole()


def test_a_batch_is_taken_back_from_a_host_that_froze(cluster, impatient, monkeypatch):
    cluster.add_workers(None, OTHER_MACHINE)
    submit, victim = spread._Phase._submit, cluster.processes[-1]

    def submitting(*arguments):
        victim.send_signal(signal.SIGSTOP)
        return submit(*arguments)

    monkeypatch.setattr(spread._Phase, "_submit", submitting)
    status, _, err = impatient()
    assert (status, "waiting for the busy or silent" in err) == (0, True), err
    assert_whole()


@pytest.mark.parametrize(("process", "awaited"), [(0, "the scheduler"), (1, "silent worker")])
def test_what_froze_is_named_and_the_run_ends(cluster, impatient, monkeypatch, process, awaited):
    cluster.add_workers(None)

    def freeze():
        cluster.processes[process].send_signal(signal.SIGSTOP)
        monkeypatch.setattr(workers, "PATIENCE_SECONDS", 6)

    after_first_batch(monkeypatch, freeze)
    status, _, err = impatient()
    first, *_, last = err.splitlines()
    assert (status, awaited in err, "waiting" in first, "--resume" in last) == (2, *[True] * 3), err


def test_a_scheduler_that_is_frozen_from_the_start_is_one_line(cluster):
    cluster.processes[0].send_signal(signal.SIGSTOP)
    run = cluster.start_run()
    status, err = run.wait(120), run.stderr.read()
    assert (status, err.count("\n"), "no answer" in err) == (2, 1, True), err


def test_a_wait_for_another_measurement_is_named(cluster, impatient, monkeypatch):
    cluster.add_workers(None)
    announce = workers.Cluster.announce
    with contextlib.ExitStack() as held:
        after_first_batch(monkeypatch, lambda: held.enter_context(tasks.whole_machine(int)))
        monkeypatch.setattr(
            workers.Cluster,
            "announce",
            lambda self, text: (announce(self, text), "another" in text and held.close()),
        )
        status, _, err = impatient()
    assert (status, "waiting for another measurement" in err) == (0, True), err


def test_a_workers_own_name_stays_out_of_the_result(cluster):
    cluster.add_workers("import platform\nplatform.node = lambda: 'heron'")
    path = suite("@bj.benchmark\ndef f(state): state.skip('no data on heron')", "other/a.py")
    benchjson.run(path, cluster=cluster.address, output="out.json")
    assert states_of("out.json")["f"]["skip_reason"] == "no data on <host>"


def test_what_cannot_work_is_one_line(cluster, command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "src")
    monkeypatch.setattr("benchjson.running.cluster.workers.PATIENCE_SECONDS", 0.3)
    for flags, message in (
        ([cluster.address], "has had no worker"),
        ([cluster.address, "-d", "0"], "GPU ids mean nothing"),
        ([cluster.address, "--send", "gone"], "No such file"),
        (["nonsense://"], "cannot connect"),
    ):
        status, _, err = command("run", "benchmarks", "--cluster", *flags)
        assert (status, err.count("\n"), message in err) == (2, 1, True), err


def test_gpus_are_had_alone_and_beside_each_other():
    def refuse():
        raise TimeoutError

    def is_free(lock):
        try:
            with lock:
                return True
        except TimeoutError:
            return False

    with tasks.beside_others("GPU-test-a", lambda: None):
        assert is_free(tasks.beside_others("GPU-test-b", refuse))
        assert not is_free(tasks.beside_others("GPU-test-a", refuse))
        assert not is_free(tasks.whole_machine(refuse))


def test_a_pytest_suite_takes_its_configuration_along(cluster, command):
    cluster.add_workers("")
    suite("def bench_it(benchmark, n):\n    benchmark(int, n)", "tests/unit/test_it.py")
    suite("import pytest\n@pytest.fixture\ndef n(): return 1", "tests/conftest.py")
    Path("tests/pytest.ini").write_text("[pytest]\npython_functions = bench_*")
    outcome = command("run", "tests", "--cluster", cluster.address, *FLAGS, "-o", "out.json")
    assert outcome.status == 0, outcome.err
    assert not states_of("out.json")["unit/test_it.py::bench_it "]["is_skipped"]
