"""How often bench-bisect names the commit that added 4% of work, beside `asv find`."""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from _load import bursty_load
from _processes import ROOT, print_table

WORDS = 1000
# The extra work is the same loop over more words, so it costs its share of the time.
LIBRARY = """
from project import other

WORDS = [f"w{{n * 7919 % 100:02}}" for n in range({words})]
{padding}

def count():
    seen = {{}}
    for word in WORDS:
        seen[word] = seen.get(word, 0) + len(word.upper())
    return seen
"""
OURS = """
import benchjson as bj
from project import core

@bj.benchmark
def count(state):
    state.exec(core.count)
"""
THEIRS = "from project import core\n\ndef time_count():\n    core.count()\n"
# asv find refuses an existing environment. Copying in place of a build is its quickest setting.
COPY = (
    "python -c \"import shutil, sys, sysconfig; shutil.copytree(sys.argv[1] + '/project', "
    "sysconfig.get_path('purelib') + '/project', dirs_exist_ok=True)\" {build_dir}"
)
REMOVE = (
    'python -c "import shutil, sysconfig; '
    "shutil.rmtree(sysconfig.get_path('purelib') + '/project', ignore_errors=True)\""
)
ASV = {
    "version": 1,
    "project": "project",
    "repo": ".",
    "branches": ["main"],
    "environment_type": "virtualenv",
    "benchmark_dir": "asv_benchmarks",
    "build_command": [],
    "install_command": [COPY],
    "uninstall_command": [REMOVE],
}


def git(home, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", home, *identity, *arguments], text=True).strip()


def make_project(home, commits, culprit, step, generator):
    """Each commit edits code that is imported but never called. Gives the hashes, good first."""
    for folder in ("project", "benchmarks", "asv_benchmarks"):
        (home / folder).mkdir()
    for name, text in {
        "project/__init__.py": "",
        "benchmarks/suite.py": OURS,
        "asv_benchmarks/__init__.py": "",
        "asv_benchmarks/suite.py": THEIRS,
        "asv.conf.json": json.dumps(ASV),
    }.items():
        (home / name).write_text(text)
    git(home, "init", "-q", "-b", "main")
    edits = {"core": "", "other": ""}
    for number in range(commits + 1):
        values = [generator.random() for _ in range(generator.randrange(20))]
        edits[generator.choice(list(edits))] += f"\ndef unused_{number}():\n    return {values}\n"
        words = round(WORDS * (1 + step)) if culprit and number >= culprit else WORDS
        (home / "project/core.py").write_text(LIBRARY.format(words=words, padding=edits["core"]))
        (home / "project/other.py").write_text(edits["other"])
        git(home, "add", "--all")
        git(home, "commit", "-qm", f"Edit {number}")
    return git(home, "rev-list", "--reverse", "HEAD").split()


def run(home, *command):
    # asv writes its machine file to the home directory.
    env = os.environ | {"BENCHJSON_CACHE": str(home / ".cache"), "HOME": str(home)}
    done = subprocess.run([sys.executable, *command], cwd=home, env=env, capture_output=True)
    if done.returncode:
        sys.exit(f"{command} failed: {(done.stdout + done.stderr).decode()[-1000:]}")
    return done.stdout.decode()


def bench_bisect(home, hashes):
    flags = ["--good", hashes[0], "--format", "json"]
    found = json.loads(run(home, ROOT / "scripts" / "bench-bisect", "benchmarks", *flags))
    return [finding["commit"] for finding in found["findings"] if finding["commit"]]


def asv_find(home, hashes):
    # The whole branch, since good..main would leave out the good end.
    text = run(home, "-m", "asv", "find", "main", "time_count")
    named = re.findall(r"Greatest regression found: ([0-9a-f]+)", text)
    return [commit for commit in hashes if commit.startswith(tuple(named))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20, help="with a step")
    parser.add_argument("--null-trials", type=int, default=10, help="with none")
    parser.add_argument("--asv-trials", type=int, default=5, help="of each kind, at most")
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--step", type=float, default=4, help="in percent")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--load", action="store_true", help="with a bursty load on every core")
    args = parser.parse_args()
    has_asv = Path(sys.executable).with_name("asv").exists()
    generator, outcomes = random.Random(args.seed), {}
    for label, trials in ((f"{args.step:g}% step", args.trials), ("No step", args.null_trials)):
        for trial in range(trials):
            culprit = generator.randint(1, args.commits) if label != "No step" else None
            with tempfile.TemporaryDirectory() as scratch:
                home = Path(scratch)
                hashes = make_project(home, args.commits, culprit, args.step / 100, generator)
                tools = {"bench-bisect": bench_bisect}
                if has_asv and trial < args.asv_trials:
                    tools["asv find"] = asv_find
                    run(home, "-m", "asv", "machine", "--yes")
                    # Its environment is not timed. This exits 1 even when it works.
                    setup = [sys.executable, "-m", "asv", "setup"]
                    subprocess.run(setup, cwd=home, capture_output=True)
                for tool, find in tools.items():
                    with bursty_load(args.load):
                        began = time.perf_counter()
                        named = [hashes.index(commit) for commit in find(home, hashes)]
                        took = time.perf_counter() - began
                    outcome = "none" if not named else "right" if named == [culprit] else "wrong"
                    outcomes.setdefault((label, tool), []).append((outcome, took))
                    print(f"{tool}: {culprit} planted, {named} in {took:.0f} s", file=sys.stderr)
    table = []
    for (label, tool), own in outcomes.items():
        counts, times = Counter(outcome for outcome, _ in own), [took for _, took in own]
        took = f"{statistics.median(times):.0f} s, at most {max(times):.0f}"
        table.append([label, tool, counts["right"], counts["wrong"], counts["none"], took])
    print_table(["History", "Tool", "Right commit", "Wrong commit", "None named", "Time"], table)


if __name__ == "__main__":
    main()
