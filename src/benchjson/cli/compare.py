"""bench-compare."""

import argparse
from collections.abc import Sequence

import benchjson
from benchjson.cli import judging, options
from benchjson.cli.console import Console, run_command

_DESCRIPTION = """[REF [CMP]]
Judge two result files, or two directories of them.
Exit status: 0 no regression shown, 1 a SLOW or FAILED row or a SLOW suite, 2 not done."""
_EXAMPLES = """\
  bench-compare before.json after.json
  bench-compare main/ branch/ --changed
  bench-compare a.json b.json -b 'copy*' -a 'N[pow2]=[20:24]' --metric bandwidth
  bench-compare before.json after.json --metric time --metric bandwidth
"""


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _compare, argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-compare", _DESCRIPTION, _EXAMPLES)
    add = parser.add_argument
    add("ref", nargs="?", metavar="REF", help="the baseline (default: an earlier run in results/)")
    add("cmp", nargs="?", metavar="CMP", help="the candidate (default: the newest run there)")
    options.add_jobs(parser)
    options.add_filters(parser)

    judging.add_flags(parser)
    return parser


def _compare(args: argparse.Namespace, console: Console) -> int:
    plots = judging.requested_plots(args)
    axis = judging.take_bare_axis(args)
    given = options.keywords(args, *judging.PLOT_FLAGS)
    comparison = benchjson.compare(axis=axis, progress=console.is_watched, **given)
    return judging.report(comparison, args, plots, console)
