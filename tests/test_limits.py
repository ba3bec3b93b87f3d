"""Hostile files: the stated limits, sidecar paths and names."""

import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import benchjson

from builders import benchmark, gpu, result, sidecar, single, state, summary, write
from conftest import ROOT
from histories import step, write_history

HOSTILE = "=a|b <script> $x^$ \x1b[31m\n`"
only_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps and devices")


def too_large():
    with open("a.json", "wb") as file:
        file.truncate(3 << 30)


def bomb():
    Path("a.json").write_bytes(gzip.compress(b" " * (64 << 20)) * 48)


def nested():
    Path("a.json").write_text('{"benchmarks": [], "x": ' + "[" * 10**6 + "]" * 10**6 + "}")


def crowded():
    states = ",".join(['{"name": ""}'] * 1_000_001)
    Path("a.json").write_text(f'{{"benchmarks": [{{"name": "k", "states": [{states}]}}]}}')


def many_devices():
    write(Path("a.json"), result(benchmark("k", *(state(device=n) for n in range(2000)))))


def sparse():
    states = (state(gpu(), {f"a{n}": 1}) for n in range(9000))
    write(Path("a.json"), result(benchmark("k", *states)))


def test_validate_refuses_the_states_that_the_other_commands_refuse(monkeypatch):
    monkeypatch.setattr("benchjson.results.reader.MAX_STATES", 2)
    write(Path("a.json"), result(benchmark("k", *(state(gpu(), {"n": n}) for n in range(3)))))
    [problem] = benchjson.validate("a.json").problems
    assert "over the limit of 2 states" in problem.message


@only_linux
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (too_large, "over the limit of 2048 MiB"),
        (bomb, "over the limit of 2048 MiB"),
        (nested, "nested too deeply"),
        (crowded, "over the limit of 1000000 states"),
        (many_devices, "over the limit of 1024 devices"),
        (sparse, "over the limit of 50000000 cells"),
    ],
)
def test_past_a_limit_it_refuses_within_caps(make, message):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    make()
    command = [sys.executable, ROOT / "scripts" / "bench-compare", "a.json", "a.json", "--verbose"]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True), (
        done.stderr
    )


@only_linux
@pytest.mark.parametrize(
    "recorded", ["/dev/zero", "pipe.bin", "../secret", "link.bin", "folder.bin", "huge.bin"]
)
def test_only_a_sidecar_is_ever_read(command, recorded):
    Path("secret").write_bytes(b"password")
    path = Path("in/a.json")
    samples = sidecar(path, [1.0, 2.0], recorded)
    os.remove("in/a.json-bin/0.bin")
    os.mkfifo("in/pipe.bin")
    os.symlink("../secret", "in/link.bin")
    os.mkdir("in/folder.bin")
    if recorded == "huge.bin":
        samples["data"][1]["value"] = str(1 << 32)
        with open("in/huge.bin", "wb") as file:
            file.truncate(4 << 32)
    write(path, single([*gpu(), samples]))
    assert command("plot", path, "--kind", "histogram").status == 2
    assert command("json", "validate", path).status == 1
    assert command("json", "convert", path, "-o", "out/a.json").status == 0
    assert command("json", "merge", path, "-o", "out/b.json").status == 0
    assert sorted(os.listdir("out")) == ["a.json", "b.json"]


def test_a_sidecars_path_does_not_choose_where_it_is_written():
    path = Path("deep/in/a.json")
    samples = sidecar(Path("deep/a.json"), [1.0], "../a.json-bin/0.bin")
    write(path, single([*gpu(1.0), samples]))
    before = set(Path().rglob("*"))
    benchjson.convert(path, output="deep/out/x/b.json")
    assert {p.parts[:2] for p in set(Path().rglob("*")) - before} == {("deep", "out")}
    assert benchjson.validate("deep/out").valid


@pytest.mark.parametrize(
    "words",
    [
        "compare a.json a.json",
        "walltime a.json",
        "walltime a.json --by axis",
        "walltime a.json --suggest",
        "table a.json",
        f"table a.json --columns={HOSTILE.strip().replace(' ', '_')} --group benchmark",
        "report results",
        "json validate bad.json",
    ],
)
def test_names_stay_text_in_every_output(command, words):
    axis = HOSTILE.strip().replace(" ", "_")
    figures = [*gpu(walltime=20.0), summary("own", HOSTILE, name=HOSTILE)]
    states = [state(figures, {axis: value}) | {"timeout": 15} for value in (HOSTILE, "b")]
    states.append(state(None, {axis: "c"}, skip=HOSTILE))
    content = result(benchmark(HOSTILE, *states), devices=[{"id": 0, "name": HOSTILE}])
    write(Path("a.json"), content)
    content["benchmarks"][0]["axes"] = None
    write(Path("bad.json"), content)
    write_history({HOSTILE: step(5, 2)}, runs=10)

    markdown, sheet, data = (
        command(*words.split(" "), "--format", f).out for f in ("markdown", "csv", "json")
    )
    assert "script" in markdown and "\x1b" not in markdown + sheet + data
    unfolded = re.sub("</?details>|</?summary>", "", markdown)
    assert not any(mark in unfolded.replace("\\" + mark, "") for mark in ("<", "$x"))
    for block in (block for block in markdown.split("\n\n") if block.startswith("|")):
        assert len({line.replace("\\|", "").count("|") for line in block.splitlines()}) == 1
    cells = [cell for row in csv.reader(io.StringIO(sheet)) for cell in row]
    assert not any(cell.startswith("=") for cell in cells)
    assert json.loads(data)


@pytest.mark.parametrize("kind", ["scaling", "change", "walltime", "history"])
def test_names_stay_text_in_plots(kind):
    write_history({HOSTILE: step(5, 2)}, runs=10)
    paths = ["results"] if kind == "history" else ["results/run0.json", "results/run9.json"]
    benchjson.plot(*paths, kind=kind, output="a.svg")
    texts = " ".join(node.text or "" for node in ElementTree.parse("a.svg").iter())
    assert "=a|b <script> $x^$ \\x1b[31m" in texts


def test_a_console_that_is_not_utf8(pair):
    content = result(benchmark("größe 行列", state(gpu(), {"é": "🚀"})))
    pair(content, content)
    variables = os.environ | {"PYTHONIOENCODING": "ascii", "LC_ALL": "C", "PYTHONUTF8": "0"}
    for name, words, status in (("compare", [], 0), ("table", [], 0), ("table", ["-b", "x"], 2)):
        command = [
            sys.executable,
            ROOT / "scripts" / f"bench-{name}",
            "ref.json",
            "cmp.json",
            *words,
        ]
        done = subprocess.run(command, env=variables, capture_output=True)
        assert (done.returncode, b"Traceback" in done.stderr) == (status, False)
        assert status or "größe 行列" in done.stdout.decode()
