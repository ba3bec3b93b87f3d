"""Which states a run's flags select."""

import json

import pytest

import benchjson

from suites import suite

BODY = """
    @bj.benchmark(bj.product(n=[1]).tagged("short") + bj.product(n=[2]).tagged("short", "long"))
    def add(state, n): ...

    @bj.benchmark(axes={"n": bj.pow2(3), "op": {"len": len, "max": max}}, min_time=7)
    def copy(state, n, op): ...

    @bj.benchmark(axes={"shape": [(2, 3)], "q": [0.5], "on": [True]}, threads=[1, 2], tags=["long"])
    def xor(state, shape): ...

    @bj.benchmark(devices=["cuda"])
    def kernel(state): ...
"""


@pytest.fixture
def listed(command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return lambda flags: command("run", suite(BODY), "--list", *flags.split())


def test_list(listed, golden):
    golden("list.md", listed("").out)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-b 0 -b x* -a threads=3", ["add 1 1", "add 2 1", "xor 2x3 0.5 True 3"]),
        (
            "-a n=[5:6] -b add -b copy -a op=max",
            ["add 5 1", "add 6 1", "copy 5 max 1", "copy 6 max 1"],
        ),
        ("-b add -a n[pow2]=10 -b add -a n=1", ["add 1024 1", "add 1 1"]),
        ("-b xor -a shape=4x4x4 -a q=2 -a on=false --threads 4", ["xor 4x4x4 2.0 False 4"]),
        ("--tag long --threads 1", ["add 2 1", "xor 2x3 0.5 True 1"]),
        ("--range a-b,K", ["add 1 1", "add 2 1", "kernel 1"]),
        ("--range a,k --devices cpu", ["add 1 1", "add 2 1"]),
        ("-b add -b copy -a op=len --threads 2", ["add 1 2", "add 2 2", "copy 8 len 2"]),
        ("--threads 2 -b add -b copy -a op=len", ["add 1 2", "add 2 2", "copy 8 len 2"]),
        ("-b add --threads 2 -b kernel --threads 3", ["add 1 2", "add 2 2", "kernel 3"]),
    ],
)
def test_flags_select(listed, flags, expected):
    states = json.loads(listed(flags + " --format json").out)["states"]
    assert [" ".join(map(str, [s["benchmark"], *s["axes"].values()])) for s in states] == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-b ad", "the benchmarks are: add, copy, xor, kernel"),
        ("-b add -a op=len", "the axes are: n, threads"),
        ("-a op=min", "op takes only: len, max"),
        ("-a n=big", "whole numbers"),
        ("--tag slow", "the tags are: long, short"),
        ("--range m-p", "the benchmarks are: add (cpu)"),
        ("--range z-a", "rising ranges"),
        ("--devices cuda", "--devices cuda: "),
        ("--devices tpu", "choose from cpu"),
        ("--stopping-criterion soon", "stdrel, entropy, sample-count"),
        ("--timeout -1", "timeout must be"),
    ],
)
def test_a_filter_that_selects_nothing_lists_the_choices(listed, flags, message):
    status, out, err = listed(flags)
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)


def test_directories_import_only_benchmark_files():
    suite(
        "from _shared import SIZES\n@bj.benchmark({'n': SIZES})\ndef same(state): ...",
        "all/copy.py",
    )
    suite("SIZES = [3]", "all/_shared.py")
    suite("from . import SIZES\n@bj.benchmark({'n': SIZES})\ndef same(state): ...", "all/pack/b.py")
    suite("SIZES = [4]", "all/pack/__init__.py")
    suite("raise SystemExit('a script, not to be imported')", "all/deploy.py")
    states = benchjson.list_benchmarks("all").states
    assert [(s.benchmark, s.axes["n"]) for s in states] == [("copy.same", 3), ("pack.b.same", 4)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "import absent_package",
            "suite.py: ModuleNotFoundError: No module named 'absent_package' (suite.py:3)",
        ),
        ("def (", "suite.py: SyntaxError"),
        ("os._exit(7)", "exited with status 7"),
        ("", "no benchmarks found"),
        ("bj.run(__file__)", "__main__"),
    ],
)
def test_a_file_that_cannot_be_loaded_gives_one_line(command, body, message):
    status, _, err = command("run", suite(body))
    assert (status, err.count("\n"), message in err) == (2, 1, True)
