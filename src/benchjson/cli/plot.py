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
  bench-plot before.json after.json --kind speedup --title 'After the rewrite'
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
        choices=[
            *("scaling", "speedup", "heatmap", "roofline", "change"),
            *("histogram", "bandwidth", "walltime", "timeline", "history"),
        ],
        metavar="KIND",
        help="%(choices)s (default: the one that fits the input)",
    )
    add("-o", "--output", metavar="FILE", help="a PNG, SVG or PDF (default: open a window)")
    options.add_metric(group)
    add("--along", "--plot-along", metavar="AXIS", help="the x axis")
    for flag, text in (("--series", "a line"), ("--panels", "a panel")):
        text += " for each value of these axes, or of file, benchmark or device"
        add(flag, metavar="NAMES", type=_names, action="extend", default=[], help=text)
    add("--baseline", metavar="VALUE", help="speedup, heatmap: an axis's value, or a file")
    add("--title", metavar="TEXT", help="a title for each page")
    add("--by", choices=["file", "benchmark", "state", "axis"], help="walltime: what a bar is")
    for name, unit in (("flops", "FLOP/s"), ("bandwidth", "bytes/s")):
        add(f"--peak-{name}", metavar="RATE", type=float, help=f"roofline: the device's {unit}")
    add("--ignore-devices", action="store_true", help="change: compare across different hardware")
    add("--dark", action="store_true", help="draw on a dark background")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _plot(args: argparse.Namespace, console: Console) -> int:
    drawing = benchjson.plot(*args.paths, show=True, **options.keywords(args))
    console.note(drawing.warnings)
    console.write(f"{visible(path)}\n" for path in drawing.files)
    return DONE
