"""bench-walltime."""

import argparse
from collections.abc import Sequence
from typing import Any

import benchjson
from benchjson.cli import options
from benchjson.cli.console import DONE, Console, run_command

_DESCRIPTION = """[PATH ...]
Show where a suite's time goes: by file, benchmark, state and axis value."""
_EXAMPLES = """\
  bench-walltime results/
  bench-walltime results/ --by state --top 10
  bench-walltime results/ --by axis --sort time --format csv
  bench-walltime --suggest
"""


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _walltime, argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-walltime", _DESCRIPTION, _EXAMPLES)
    options.add_inputs(parser)
    add = options.add_text_output(parser).add_argument
    add("--by", choices=["file", "benchmark", "state", "axis"], help="one table, across all files")
    add("--sort", choices=["input", "time"], default="input", help="time puts the longest first")
    add("--top", type=options.count, metavar="N", help="only the N longest rows of each table")
    add("--split-axes", action="store_true", help="a column per axis in place of the state's name")
    add("--suggest", action="store_true", help="what would save most, and the flags that do it")
    return parser


def _walltime(args: argparse.Namespace, console: Console) -> int:
    shared = options.keywords(args, "by", "sort", "split_axes", "suggest")
    shared["progress"] = console.is_watched
    if args.suggest and args.by:
        raise benchjson.UsageError("choose one of --suggest and --by")
    by: Any = args.by or ("state" if args.format == "csv" else None)
    report = (
        benchjson.suggest(*args.paths, **shared)
        if args.suggest
        else benchjson.walltime(*args.paths, by=by, sort=args.sort, **shared)
    )
    console.note(report.warnings)
    console.show(report, args, split_axes=args.split_axes)
    return DONE
