"""bench-run with real workers: what it writes, and what it keeps apart."""

import csv
import getpass
import json
import re
import socket
import subprocess
import textwrap
import time
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import benchjson
from benchjson.render.tables import TablesReport

from conftest import ROOT
from suites import PLAIN, QUICK, git, states_of, suite


def test_a_default_run_and_the_tools_that_follow(command):
    began = time.time()
    status, out, err = command("run", suite(PLAIN), *QUICK)
    (path,) = Path("results").glob("*.json")
    assert re.fullmatch(r"\d{8}T\d{6}Z\.json", path.name)
    assert (status, err.splitlines()[-1]) == (0, f"bench-run: wrote {path}")
    assert all(
        text in out for text in ("threads", "Floor", "FLOP/s", "128.000 B", "skipped: not today")
    )
    assert sorted(p.name.partition(".")[2] for p in path.parent.iterdir()) == [
        "json",
        "json-bin",
        "json-stamps-bin",
    ]
    jsonschema.validate(
        json.loads(path.read_text()), json.loads((ROOT / "schemas/result.schema.json").read_text())
    )

    values = states_of(path)["total n=2^4"]["values"]
    sizes = [int(values[f"bj/replicate/{k}:nv/cpu_only/time/cpu"]) for k in range(5)]
    samples = np.fromfile(path.parent / values["nv/json/bin:nv/cpu_only/sample_times"], "<f4")
    stamps = np.fromfile(path.parent / values["bj/json/stamps-bin:sample_stamps"], "<i8") / 1e9
    assert sum(sizes) == len(samples) == len(stamps) == int(values["nv/cpu_only/sample_size"])
    assert samples.mean() == pytest.approx(float(values["nv/cpu_only/time/cpu/mean"]), rel=1e-5)
    assert began < stamps.min() < stamps.max() < time.time()

    command("run", "suite.py", *QUICK)
    rows = benchjson.compare().rows
    assert [row.statistic for row in rows] == ["floor", "floor", None]
    assert "Set-up" in command("walltime").out
    (figure,) = benchjson.plot(path, kind="timeline").figures
    assert len(figure.axes[0].lines[1].get_xdata()) == len(samples)


LOGGING = """
    def log(*words):
        with open("log", "a") as file:
            print(os.getpid(), *words, file=file)

    @bj.benchmark(axes={"n": range(6)})
    def shared(state, n):
        log("shared", n)
        state.exec(int)

    @bj.benchmark(axes={"n": range(2)}, isolate=True)
    def alone(state, n):
        log("alone", n)
        state.exec(int)
"""


def test_fresh_workers_visit_the_states_in_new_orders():
    benchjson.run(suite(LOGGING), min_time=0, processes=4)
    by_process = {}
    for line in Path("log").read_text().splitlines():
        by_process.setdefault(line.split()[0], []).append(line.partition(" ")[2])
    visits = sorted(by_process.values(), key=len)
    assert [len(states) for states in visits] == [1] * 8 + [6] * 4
    assert len({tuple(states) for states in visits[8:]}) > 1


def test_a_large_suite_gets_more_processes():
    path = suite("@bj.benchmark({'n': range(51)})\ndef many(state): state.skip('quickly')")
    assert benchjson.run(path).result.meta.benchjson.processes == 9


def test_threads_hold_for_libraries_and_never_pair_silently(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "9")
    path = suite("""
        @bj.benchmark()
        def counted(state, threads):
            for name in ("OMP", "MKL", "OPENBLAS"):
                state.check(os.environ[f"{name}_NUM_THREADS"], str(state.threads))
            state.exec(int)
    """)
    runs = [
        benchjson.run(path, output=f"{n}.json", threads=n, processes=1, min_time=0) for n in (1, 2)
    ]
    assert [run.failed for run in runs] == [0, 0]
    with pytest.raises(benchjson.NothingToCompareError, match=r"threads=\[2\]"):
        benchjson.compare("1.json", "2.json")


def test_dynamo_is_reset_between_states():
    path = suite("""
        import types
        compiled = []
        sys.modules["torch._dynamo"] = types.SimpleNamespace(reset=compiled.clear)

        @bj.benchmark(axes={"n": range(9)})
        def shapes(state, n):
            compiled.append(n)
            state.check(compiled, [n])
            state.exec(int)
    """)
    assert benchjson.run(path, processes=1, min_time=0).failed == 0


def test_overridden_values_reach_the_benchmark():
    path = suite("""
        @bj.benchmark(axes={"shape": [(1, 2)], "on": [True], "q": [0.5], "n": bj.pow2(1)})
        def typed(state, **axes):
            state.check(repr([*axes.values()]), "[(4, 5, 6), False, 2.0, 3, 1]")
            state.exec(int)
    """)
    run = benchjson.run(
        path, axes=["shape=4x5x6", "on=False", "q=2", "n=3"], processes=1, min_time=0
    )
    assert run.failed == 0


def test_without_a_gpu_cuda_states_are_skipped_with_the_reason(command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    path = suite('@bj.benchmark(devices=["cpu", "cuda"])\ndef both(state): state.exec(int)')
    assert command("run", path, "-o", "a.json", *QUICK).status == 0
    on_cpu, on_gpu = benchjson.load("a.json").benchmarks[0].states
    assert (on_cpu.is_skipped, on_gpu.is_skipped, "no GPU" in on_gpu.skip_reason) == (
        False,
        True,
        True,
    )


def test_printing_never_reaches_stdout(capfd):
    from benchjson.cli.run import main

    path = suite("""
        print("on import")
        @bj.benchmark()
        def chatty(state):
            os.write(1, b"raw")
            state.check(sys.stdin.read(), "")
            state.exec(lambda: print("x" * 99))
    """)
    assert main([str(path), "--json", "stdout", "--processes", "1", *QUICK]) == 0
    out, err = capfd.readouterr()
    assert json.loads(out)["benchmarks"][0]["name"] == "chatty"
    assert "on import" in err


def test_further_outputs(command):
    flags = [
        "--jsonbin",
        "new/a.json.gz",
        "--csv",
        "new/a.csv",
        "--md",
        "new/a.md",
        "--no-samples",
        "--processes",
        "1",
    ]
    out = command("run", suite(PLAIN), *flags, *QUICK).out
    assert Path("new/a.md").read_text() == out
    rows = list(csv.DictReader(Path("new/a.csv").read_text().splitlines()))
    assert [(row["n"], row["Skipped"]) for row in rows] == [("4", "No"), ("16", "No"), ("", "Yes")]
    assert sorted(path.name for path in Path("new").iterdir()) == ["a.csv", "a.json.gz", "a.md"]
    assert benchjson.walltime("new").total.states == 3


def test_nvbench_tools_read_our_files(command, nvbench_tool):
    command(
        "run",
        suite(PLAIN),
        "-o",
        "a.json",
        "--export-nvbench",
        "for/b.json",
        "--json",
        "copy/c.json",
        *QUICK,
    )
    for tool, arguments, expected in [
        ("json-summary", ["a.json"], "CPU Time"),
        ("json-summary", ["copy/c.json"], "CPU Time"),
        ("walltime", ["a.json"], "Benchmark: total"),
        ("compare-robust", ["a.json", "a.json"], "total"),
        ("compare-legacy", ["a.json", "a.json"], "Summary"),
        ("json-summary", ["for/b.json"], "CPU Time"),
        ("walltime", ["for/b.json"], "Isolated"),
        ("compare-robust", ["for/b.json"] * 2, "SAME"),
        ("compare-legacy", ["for/b.json"] * 2, "SAME"),
    ]:
        done = subprocess.run([nvbench_tool(tool), *arguments], capture_output=True, text=True)
        assert (done.returncode, expected in done.stdout) == (0, True), (tool, done.stderr)
    assert "nv/cold/time" not in Path("a.json").read_text()
    exported = benchjson.compare("for/b.json", "for/b.json")
    assert (exported.rows[0].metric, exported.warnings) == ("nv/cpu_only/time/cpu", [])


def test_the_file_records_the_commit_and_nothing_private(command, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    path = suite(
        PLAIN + "\n    @bj.benchmark()\n    def reads(state): open(os.path.abspath('absent'))"
    )
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    for name, dirty in (("a.json", False), ("b.json", False), ("c.json", True)):
        if dirty:
            path.write_text(path.read_text() + "\n")
        command("run", path.resolve(), "-o", Path(name).resolve(), "--processes", "1", *QUICK)
        info = benchjson.load(name).meta.benchjson
        assert (info.commit, info.dirty) == (git("rev-parse", "HEAD").strip(), dirty)
    words = set(re.findall(r"[\w.-]+", Path("c.json").read_text()))
    assert not words & {"hunter2", getpass.getuser(), socket.gethostname(), Path.cwd().name}
    assert info.versions["python"] and info.cpu and info.threads == [1]


def test_noisy_states_get_warnings():
    from benchjson.analysis.tables import Table, TableRow
    from benchjson.render.tables import table_warnings

    rows = [TableRow({"n": n}, {}, None, iqr, None) for n, iqr in enumerate([0.09, 0.11, 0.3])]
    tables = [Table("k", "CPU", 0, (), {}, rows)]
    assert [
        re.match(r"warning: (.*), with an IQR over (\S+)", line).groups()
        for line in table_warnings(tables)
    ] == [("k n=1: noisy", "10%"), ("k n=2: very noisy", "25%")]
    assert re.findall(r"!+ IQR \d+%", benchjson.to_text(TablesReport(tables, []))) == [
        "! IQR 11%",
        "!! IQR 30%",
    ]


@pytest.mark.parametrize("progress", [True, False])
def test_a_state_that_keeps_the_run_waiting_is_named_once(capsys, monkeypatch, progress):
    monkeypatch.setattr("benchjson.running.slow_states.SLOW_SECONDS", 0)
    path = suite("""
        @bj.benchmark(axes={"n": [7]})
        def nap(state, n):
            time.sleep(1.2)
            state.exec(lambda: None)
    """)
    benchjson.run(path, processes=1, min_time=0, progress=progress)
    assert capsys.readouterr().err.count("nap n=7 has run for") == progress


def test_a_syntax_error_in_an_import_names_none_of_our_lines(command):
    Path("broken.py").write_text("def (")
    status, _, err = command("run", suite("import broken\n" + textwrap.dedent(PLAIN)))
    assert status == 2 and err.endswith("(broken.py, line 1) (suite.py:3)\n")
