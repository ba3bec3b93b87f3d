"""What shows only in a process of its own: imports, pipes and launchers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchjson import BrokenDependencyError, MissingDependencyError, deps

from builders import benchmark, gpu, mixed_pair, result, state
from conftest import ROOT

LAUNCHERS = sorted((ROOT / "scripts").glob("bench-*"))


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def third_party_imports(*arguments):
    lines = python("-X", "importtime", *arguments).stderr.splitlines()
    return {line.split("|")[-1].strip().partition(".")[0] for line in lines} & set(deps._PACKAGES)


@pytest.mark.parametrize("launcher", LAUNCHERS, ids=lambda path: path.name)
def test_help_needs_no_package(launcher):
    assert not third_party_imports(launcher, "--help")
    bare = python("-S", launcher, "--help")
    assert (bare.returncode, "examples:" in bare.stdout) == (0, True)


def test_a_plain_comparison_loads_only_msgspec(pair):
    assert third_party_imports(ROOT / "scripts/bench-compare", *pair(*mixed_pair())) == {"msgspec"}


def test_a_missing_package_is_one_line_with_a_command(pair):
    done = python("-S", ROOT / "scripts/bench-compare", *pair(*mixed_pair()))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "msgspec is needed for reading and writing results but is not installed" in done.stderr
    assert sys.executable in done.stderr


def test_missing_and_broken_packages_are_told_apart(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tqdm", None)
    with pytest.raises(MissingDependencyError, match=r"progress bars.* install .*tqdm"):
        deps.require("tqdm")
    monkeypatch.delitem(sys.modules, "tqdm")
    monkeypatch.syspath_prepend(tmp_path)
    Path("tqdm.py").write_text("import a_package_it_needs")
    with pytest.raises(BrokenDependencyError, match=r"installed but fails.*a_package_it_needs"):
        deps.require("tqdm")


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe otherwise")
def test_output_piped_into_head_exits_quietly_with_its_verdict(pair):
    sides = [
        result(benchmark("k", *(state(gpu(t), {"N": n}) for n in range(3000)))) for t in (1.0, 2.0)
    ]
    command = [sys.executable, ROOT / "scripts/bench-compare", *pair(*sides)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_redirected_output_is_utf8_whatever_the_console(pair):
    content = result(benchmark("排序", state(gpu())))
    command = [sys.executable, ROOT / "scripts/bench-compare", *pair(content, content)]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "排序" in done.stdout.decode()
