"""bench-report."""

import argparse
from collections.abc import Sequence

import benchjson
from benchjson.cli import judging, options
from benchjson.cli.console import DONE, Console, run_command

_DESCRIPTION = """[PATH ...]
One page: the history of a directory, with each state's steps, or a comparison of two paths."""
_EXAMPLES = """\
  bench-report results/ -o report.html
  bench-report results/ --format markdown
  bench-report before.json after.json -o change.html
"""
_DEFAULT_PAGE = "bench-report.html"


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _report, argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-report", _DESCRIPTION, _EXAMPLES)
    options.add_inputs(parser, "all of results/")
    group = judging.add_thresholds(parser)
    group.add_argument(
        "--ignore-devices", action="store_true", help="compare across different hardware"
    )
    add = options.add_text_output(parser, "html").add_argument
    add("-o", "--output", metavar="FILE", help=f"default: {_DEFAULT_PAGE}, or stdout for text")
    add("--force", action="store_true", help="replace a file that is not a page")
    return parser


def _report(args: argparse.Namespace, console: Console) -> int:
    page = (args.output or _DEFAULT_PAGE) if args.format == "html" else None
    given = options.keywords(args, "output", "force")
    report = benchjson.report(*args.paths, output=page, progress=console.is_watched, **given)
    console.note(report.warnings)
    if page:
        console.note([f"wrote {page}"])
    else:
        console.show(report, args, args.output)
    return DONE
