"""bench-plot."""

import argparse
from collections.abc import Sequence

import benchjson
from benchjson.cli import options
from benchjson.cli.console import DONE, Console, run_command
from benchjson.render.escape import visible

_DESCRIPTION = """[PATH ...]
Draw results. The paths of the files written go to stdout."""
_EXAMPLES = """\
  bench-plot run.json -o scaling.png
  bench-plot before.json after.json -o change.svg
  bench-plot before.json after.json --kind histogram -a 'N[pow2]=20' --dark
"""


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _plot, argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-plot", _DESCRIPTION, _EXAMPLES)
    options.add_inputs(parser)
    group = parser.add_argument_group("plot")
    add = group.add_argument
    add(
        "--kind",
        choices=["scaling", "change", "histogram", "bandwidth", "walltime", "timeline", "history"],
        help="default: the one that fits the input",
    )
    add("-o", "--output", metavar="FILE", help="a PNG, SVG or PDF (default: open a window)")
    options.add_metric(group)
    add("--along", "--plot-along", metavar="AXIS", help="scaling: the x axis")
    add("--by", choices=["file", "benchmark", "state", "axis"], help="walltime: what a bar is")
    add("--ignore-devices", action="store_true", help="change: compare across different hardware")
    add("--dark", action="store_true", help="draw on a dark background")
    return parser


def _plot(args: argparse.Namespace, console: Console) -> int:
    drawing = benchjson.plot(*args.paths, show=True, **options.keywords(args))
    console.note(drawing.warnings)
    console.write(f"{visible(path)}\n" for path in drawing.files)
    return DONE
