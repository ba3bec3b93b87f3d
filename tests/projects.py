"""Repositories for tests of sides. Their code says what a call costs, so no real time is judged."""

import textwrap
from pathlib import Path

import benchjson

from suites import git, states_of, suite

# A benchmark made with it reports `cost()` as a column, and as its time.
PRETEND = """
def pretend(state, cost):
    def call(timer):
        with timer:
            pass
        timer._start.__self__._timed += cost() * 10**9
        timer._start.__self__._watch = None  # or a real preemption would undo that

    state.summary("cost", cost())
    state.exec(call, timer=True)
"""

# Ships lib/ as `pkg`, with a cost that only the build works out, and the version that git gives.
BACKEND = """
import os, pathlib, subprocess, zipfile

def build_wheel(directory, config_settings=None, metadata_directory=None):
    print(file=open(os.environ["BUILD_LOG"], "a"))
    tag = subprocess.check_output(["git", "describe", "--tags"], text=True).strip()
    with zipfile.ZipFile(f"{directory}/pkg-1-py3-none-any.whl", "w") as wheel:
        wheel.write("lib/__init__.py", "pkg/__init__.py")
        cost = int(pathlib.Path("cost.in").read_text())
        wheel.writestr("pkg/made.py", f"COST = {cost}\\nTAG = {tag!r}")
        info = "pkg-1.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: pkg\\nVersion: 1")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
    pathlib.Path("left-by-the-build").touch()
    return "pkg-1-py3-none-any.whl"
"""


def put(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))


def commit(files=None):
    put(files or {})
    git("init")
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "Change")


def benchmark(cost, head="", name="benchmarks/suite.py"):
    """One benchmark, `work`, whose cost is the expression `cost`."""
    body = f"@bj.benchmark()\ndef work(state):\n    pretend(state, lambda: {cost})\n"
    return suite(f"{PRETEND}\n{textwrap.dedent(head)}\n{body}", name)


def cost_in(path, state="work"):
    return int(float(states_of(path)[state]["values"]["nv/python/cost"]))


def measured_costs(tmp_path_factory, *paths, ref="HEAD", **options):
    """What ref and cmp each found, and the warnings."""
    saved = tmp_path_factory.mktemp("saved")
    done = benchjson.ab(*paths or ["benchmarks"], ref=ref, budget=0.001, output=saved, **options)
    return [cost_in(saved / f"{side}.json") for side in ("ref", "cmp")], " ".join(done.warnings)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
