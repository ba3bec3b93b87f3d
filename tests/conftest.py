import importlib
import itertools
import os
import random
import shutil
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import benchjson

from builders import write

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("BENCHJSON_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture(autouse=True)
def seeded_orders(monkeypatch):
    """The runner shuffles with unseeded generators. In this process, they repeat."""
    seeds = itertools.count()

    class Seeded(random.Random):
        def __init__(self, seed=None):
            super().__init__(next(seeds) if seed is None else seed)

    monkeypatch.setattr(random, "Random", Seeded)


@pytest.fixture
def command(capsys):
    def run(name, *arguments):
        status = importlib.import_module(f"benchjson.cli.{name}").main([*map(str, arguments)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def pair():
    return lambda ref, cmp: (write(Path("ref.json"), ref), write(Path("cmp.json"), cmp))


@pytest.fixture
def compare(pair):
    return lambda ref, cmp, **options: benchjson.compare(*pair(ref, cmp), **options)


@pytest.fixture
def golden():
    """Compare text with a committed file. UPDATE_GOLDEN=1 rewrites the files instead."""

    def check(name, text):
        path = ROOT / "tests" / "golden" / name
        if os.environ.get("UPDATE_GOLDEN"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8")

    return check


@pytest.fixture
def public_data():
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the public sample files are absent")
    return path


@pytest.fixture
def nvbench_tool():
    def find(name):
        path = shutil.which(f"nvbench-{name}", path=os.path.dirname(sys.executable))
        return path or pytest.skip("cuda-bench is not installed")

    return find
