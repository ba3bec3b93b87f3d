"""How often bench-ab names the function in which a slowdown was planted.

Each trial copies a pure-Python library from the standard library into a scratch repository, picks
at random a function that its workload calls, and makes the workload about 10% slower there.
"""

import argparse
import ast
import cProfile
import importlib
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from _processes import ROOT, print_table

# A library: the set-up that defines `work`, where `lib` is the copy.
WORKLOADS = {
    "tomllib": r"""
text = "".join(f'[t{n}]\na = {n}\nb = "x {n}"\nc = [1.5, true, {{d = 2}}]\n' for n in range(12))
work = lambda: lib.loads(text)""",
    "difflib": r"""
a = [f"line {n} of the text\n" for n in range(12)]
b = [line.replace("3", "33").replace("7 of", "seven") for line in a]
work = lambda: list(lib.ndiff(a, b))""",
    "configparser": r"""
text = "".join(f"[s{n}]\na = {n}\nb = %(a)s and more\n" for n in range(10))
def work():
    parser = lib.ConfigParser()
    parser.read_string(text)
    return [parser.get(section, "b") for section in parser.sections()]""",
    "argparse": r"""
def work():
    parser = lib.ArgumentParser(prog="p")
    for n in range(8):
        parser.add_argument(f"--flag{n}", type=int, help="a number")
    return parser.parse_args(["--flag1", "3", "--flag5", "4"]), parser.format_help()""",
    "pprint": r"""
data = {f"key{n}": [{"a": list(range(12)), "b": ("x" * 30, n)}] * 2 for n in range(4)}
work = lambda: lib.pformat(data, width=50)""",
    "_pydecimal": r"""
values = [lib.Decimal(n) / 7 for n in range(1, 25)]
work = lambda: str(sum(v * v + v.sqrt() for v in values))""",
    "ipaddress": r"""
texts = [f"10.{n % 3}.{n}.0/24" for n in range(30)]
work = lambda: list(lib.collapse_addresses(map(lib.ip_network, texts)))""",
}
# A kind of slowdown: the statement that is planted, with N to size it.
PLANTS = {
    "inline loop": "for _planted in range(N): _planted * _planted",
    "built-in calls": "sorted(map(str, range(N)))",
    "library calls": "for _planted in range(N): _posixpath.join('a', 'b')",
    "new helper": "_planted_helper(N)",
}
HEAD = """import posixpath as _posixpath
def _planted_helper(n):
    for i in range(n): i * i
"""
BENCHMARK = """import benchjson as bj
import copied as lib
{workload}

@bj.benchmark()
def workload(state):
    state.exec(work)
"""


def load(tree, library):
    """The workload, on the copy as it is now."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "copied"]:
        del sys.modules[name]
    sys.path.insert(0, str(tree))
    importlib.invalidate_caches()
    scope = {"lib": importlib.import_module("copied")}
    sys.path.pop(0)
    exec(WORKLOADS[library], scope)
    return scope["work"]


def ratio(before, after):
    def seconds(work):
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return statistics.median(seconds(after) / seconds(before) for _ in range(60))


def make_repository(tree, library):
    source = Path(sysconfig.get_path("stdlib"), library)
    if source.is_dir():
        shutil.copytree(source, tree / "copied", ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(source.with_suffix(".py"), tree / "copied.py")
    (tree / "benchmarks").mkdir()
    (tree / "benchmarks" / "suite.py").write_text(BENCHMARK.format(workload=WORKLOADS[library]))
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm Copy"):
        subprocess.run(["git", *words.split()], cwd=tree, check=True)


def called_functions(tree, work):
    """As (file, definition), in an order that does not depend on the run."""
    profile = cProfile.Profile(builtins=False)
    profile.runcall(work)
    called = {(e.code.co_filename, e.code.co_firstlineno) for e in profile.getstats()}
    return [
        (path, node)
        for path in sorted(tree.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.FunctionDef)
        and node.body[0].lineno > node.lineno
        and (str(path), min(part.lineno for part in (node, *node.decorator_list))) in called
    ]


def plant(path, original, node, statement):
    """Also adds lines at the top, so that every function of the file moves."""
    lines = original.splitlines(keepends=True)
    first = node.body[ast.get_docstring(node) is not None and len(node.body) > 1]
    line = min(part.lineno for part in (first, *getattr(first, "decorator_list", ())))
    lines.insert(line - 1, " " * first.col_offset + statement + "\n")
    top = max((n + 1 for n, text in enumerate(lines) if text.startswith("from __fut")), default=0)
    path.write_text("".join([*lines[:top], HEAD, *lines[top:]]), "utf-8")
    return node.lineno + HEAD.count("\n")


def slow_down(tree, library, kind, size, generator):
    """The function's file and line. One so hot that the least plant is too much is passed over."""
    before = load(tree, library)
    candidates = called_functions(tree, before)
    for path, node in generator.sample(candidates, len(candidates)):
        original, count = path.read_text("utf-8"), 8
        for _ in range(8):
            line = plant(path, original, node, re.sub(r"\bN\b", str(count), PLANTS[kind]))
            extra = ratio(before, load(tree, library)) - 1
            if abs(extra - size) < size / 5:
                return path.relative_to(tree).as_posix(), line, node.name
            if count == (count := max(round(count * size / max(extra, size / 10)), 1)):
                break
        path.write_text(original, "utf-8")
    sys.exit(f"no function of {library} could be slowed by {size:.0%}")


def trial(library, kind, size, generator):
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch).resolve()
        make_repository(tree, library)
        file, line, name = slow_down(tree, library, kind, size, generator)
        command = [sys.executable, ROOT / "scripts" / "bench-ab", "benchmarks", "--ref", "HEAD"]
        done = subprocess.run([*command, "--format", "json", "-q"], cwd=tree, capture_output=True)
    if not done.stdout:
        sys.exit(done.stderr.decode())
    (row,) = json.loads(done.stdout)["rows"]
    places = [(cause["file"], cause["line"]) for cause in row["causes"]]
    rank = places.index((file, line)) + 1 if (file, line) in places else None
    # Beside the planted function, only what it calls more often has really changed.
    others = sum(c["ref_calls"] == c["cmp_calls"] for c in row["causes"] if not c["in_diff"])
    change = f"{row['change']:+.1%} {row['verdict']}"
    return [library, name, kind, change, rank, others, row["causes_note"] or ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--size", type=float, default=0.1, help="of the slowdown")
    parser.add_argument("--seed", type=int, default=0, help="chooses the functions")
    args = parser.parse_args()
    sys.dont_write_bytecode = True  # a plant of the same length would reuse it
    libraries = [name for name in WORKLOADS if name in sys.stdlib_module_names]
    kinds, rows = list(PLANTS), []
    for number in range(args.trials):
        library, kind = libraries[number % len(libraries)], kinds[number % len(kinds)]
        rows.append(trial(library, kind, args.size, random.Random(f"{args.seed} {number}")))
        print(*rows[-1], file=sys.stderr, flush=True)
    print_table(["Library", "Function", "Plant", "Row", "Rank", "Bystanders", "Note"], rows)
    ranks = [row[4] for row in rows]
    print(
        f"Of {len(rows)} planted functions, {ranks.count(1)} came first and "
        f"{sum(rank in (1, 2, 3) for rank in ranks)} among the first three. "
        f"{sum(row[5] > 0 for row in rows)} rows also named a function that had not changed."
    )


if __name__ == "__main__":
    main()
