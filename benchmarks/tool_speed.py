"""Time every command and public function on inputs of many shapes, beside nvbench's tools."""

import argparse
import glob
import os
import re
import sys
import tempfile
from pathlib import Path

from _processes import best_of, installed, print_table
from _suites import Shape, write_suite

SHAPES = [
    Shape("Small", 1, 50),
    Shape("Usual", 50, 200),
    Shape("Tenfold", 500, 200),
    Shape("Tiny files", 3000, 2, axes=1),
    Shape("500 MB file", 1, 35_000),
    Shape("12 axes", 1, 4096, axes=12),
    Shape("1M samples", 1, 4, samples=1_000_000),
    Shape("Unicode", 10, 200, long_names=True),
]
# Name: (the command's words, the same through the API, the peer's words).
JOBS = {
    "compare": ("compare REF CMP", "to_text(compare(REF, CMP))", "compare-robust REF CMP"),
    "walltime": ("walltime REF", "to_text(walltime(REF))", "walltime REF"),
    "walltime --suggest": ("walltime REF --suggest", "to_text(suggest(REF))", None),
    "table": ("table REF", "to_text(table(REF))", "json-summary FILE"),
    "table, pivoted": ("table REF --columns Size", "to_records(table(REF, columns='Size'))", None),
    "report, two paths": (
        "report REF CMP -o OUT.html",
        "report(REF, CMP, output=OUT + '.html')",
        None,
    ),
    "report, history": ("report REF --format json", "to_text(history(REF), 'json')", None),
    "json validate": ("json validate REF", "validate(REF)", None),
    "json convert": (
        "json convert REF -o OUT --force",
        "convert(REF, output=OUT, force=True)",
        None,
    ),
    "json convert, CSV": ("json convert REF --to csv", "convert(REF, format='csv')", None),
    "json merge": (
        "json merge REF CMP -o OUT.json --force",
        "merge(REF, CMP, output=OUT + '.json', force=True)",
        None,
    ),
    "plot, one benchmark": ("plot FILE -o OUT.png", "plot(FILE, output=OUT + '.png')", None),
}
PLOTS = {
    "change": "compare-robust REF CMP --plot --plot-output OUT.png",
    "scaling": "compare-robust REF CMP --plot-along Size --plot-along-output OUT.png",
}
PLOT_SHAPES = [
    Shape("12 states", 1, 12, samples=1000),
    Shape("48 states", 1, 48, samples=1000),
    Shape("200 states", 1, 200, samples=1000),
]
# nvbench-histogram can only open a window, so this saves what it would show.
PEER_HISTOGRAM = """
import sys
from matplotlib import pyplot
from cuda.bench.scripts import nvbench_histogram
out = sys.argv.pop()
pyplot.show = lambda: pyplot.savefig(out)
nvbench_histogram.main()
"""
SUITE = """
import benchjson as bj

@bj.benchmark(axes={{"n": list(range({states})), "name": ["行列の積" * 20]}})
def empty(state, n, name):
    state.exec(int)
"""


def filled(prefix, words, names):
    program, *rest = words.split()
    for name, value in names.items():
        rest = [value + word[len(name) :] if word.startswith(name) else word for word in rest]
    return [installed(prefix + program), *rest]


def through_api(call, names):
    functions = "from benchjson import " + ", ".join(re.findall(r"(\w+)\(", call))
    return [
        sys.executable,
        "-c",
        "\n".join([functions, *(f"{k} = {v!r}" for k, v in names.items()), call]),
    ]


def paths_for(home, shape):
    ref, cmp = write_suite(home, shape)
    return {
        "REF": ref,
        "CMP": cmp,
        "FILE": min(glob.glob(f"{ref}/*.json")),
        "OUT": str(home / "out"),
    }


def time_job(job, shape, names, against):
    """A cell for each of the tables."""
    words, call, peer = job
    commands = [filled("bench-", words, names), through_api(call, names)]
    if peer and not ("FILE" in peer and shape.files > 1):
        commands.append(filled("nvbench-", peer, names))
    if against:
        commands.insert(2, [str(against / Path(commands[0][0]).name), *commands[0][1:]])
    for path in (path for side in ("REF", "CMP") for path in Path(names[side]).rglob("*.*")):
        if path.is_file():
            path.read_bytes()  # or the first command would pay for the disk
    ours, api, *theirs = best_of(commands, 3, 70 if commands[2:] else 2)
    other = theirs.pop(0) if against else None
    print(words, shape.name, f"{ours[0]:.2f} s", file=sys.stderr)
    ratios = [f" ({theirs[0][0] / seconds:.1f}x)" if theirs else "" for seconds, _ in (ours, api)]
    memory = f"{ours[1]:.0f}" + (f" ({theirs[0][1]:.0f})" if theirs else "")
    return (
        f"{ours[0]:.2f}{ratios[0]}",
        f"{api[0]:.2f}{ratios[1]}",
        memory,
        other and f"{other[0] / ours[0]:.2f}x, {other[1]:.0f} MiB",
    )


def plot_rows(home):
    for kind in (*PLOTS, "histogram"):
        cells = []
        for names in (paths_for(home, shape) for shape in PLOT_SHAPES):
            if kind in PLOTS:
                peer, inputs = filled("nvbench-", PLOTS[kind], names), "REF CMP"
            else:
                peer, inputs = (
                    [sys.executable, "-c", PEER_HISTOGRAM, names["REF"], names["OUT"] + ".png"],
                    "REF",
                )
            ours = filled("bench-", f"plot {inputs} --kind {kind} -o OUT.png", names)
            (mine, _), (theirs, _) = best_of([ours, peer], 2)
            cells.append(f"{mine:.2f} ({theirs / mine:.1f}x)")
        yield [kind, *cells]


def measuring_rows(home, sizes):
    """With the least sampling, so that what is left is the tools' own cost."""
    jobs = {
        "run --list": "run FILE --list",
        "run, 2 processes": "run FILE --processes 2 --min-time 0 -o OUT.json --force",
        "ab --self-test, 5 s": "ab FILE --self-test --budget 5",
    }
    for name, words in jobs.items():
        cells = []
        for states in sizes:
            (home / "suite.py").write_text(SUITE.format(states=states), encoding="utf-8")
            names = {"FILE": str(home / "suite.py"), "OUT": str(home / "run")}
            cells.append(f"{best_of([filled('bench-', words, names)], 1)[0][0]:.2f}")
        yield [name, *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="where to keep the generated inputs (6 GB)")
    parser.add_argument("--quick", action="store_true", help="leave out the two largest inputs")
    parser.add_argument("--only", default="", help="the jobs whose names hold this")
    parser.add_argument("--against", type=Path, help="the bin/ of another benchjson, to time too")
    args = parser.parse_args()
    os.environ["MPLBACKEND"] = "agg"
    shapes = [s for s in SHAPES if not (args.quick and s.files * s.states > 30_000)]
    with tempfile.TemporaryDirectory() as scratch:
        home = args.keep or Path(scratch)
        paths = [paths_for(home, shape) for shape in shapes]
        cells = {
            name: [time_job(job, *case, args.against) for case in zip(shapes, paths, strict=True)]
            for name, job in JOBS.items()
            if args.only in name
        }
        titles = ["Command, s", "Python API, s", "Peak MiB (the peer's)"]
        titles += ["The other benchjson's time over ours, and its peak"] if args.against else []
        for place, title in enumerate(titles):
            rows = [[name, *(cell[place] for cell in own)] for name, own in cells.items()]
            print_table([title, *(shape.name for shape in shapes)], rows)
        if args.only in "plot":
            print_table(["bench-plot, s", *(s.name for s in PLOT_SHAPES)], plot_rows(home))
        if args.only in "run":
            print_table(
                ["Measuring, s", "10 states", "100", "1000"], measuring_rows(home, (10, 100, 1000))
            )


if __name__ == "__main__":
    main()
