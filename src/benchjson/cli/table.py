"""bench-table."""

import argparse
from collections.abc import Sequence

import benchjson
from benchjson.cli import options
from benchjson.cli.console import DONE, Console, run_command

_DESCRIPTION = """[PATH ...]
Print results: each state's figures, or one metric in a pivot table."""
_EXAMPLES = """\
  bench-table run.json
  bench-table run.json --rows n --columns dtype --group threads --trim
  bench-table before.json after.json --columns file --baseline before.json
"""


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _table, argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-table", _DESCRIPTION, _EXAMPLES)
    options.add_inputs(parser)
    text = "each GPU state's kernels, with their calls, times and counters"
    parser.add_argument("--kernels", action="store_true", help=text)
    group = parser.add_argument_group(
        "pivot", "NAMES are axes, device, file or benchmark. What is not named goes to the rows."
    )
    for flag, text in (
        ("rows", "down the side"),
        ("columns", "along the top"),
        ("group", "a section each"),
    ):
        group.add_argument(
            f"--{flag}",
            type=lambda names: [name.strip() for name in names.split(",")],
            action="extend",
            default=[],
            metavar="NAMES",
            help=text,
        )
    options.add_metric(group)
    group.add_argument("--baseline", metavar="VALUE", help="show speed-ups over it; or NAME=VALUE")
    group.add_argument(
        "--trim", action="store_true", help="only the digits that the samples support"
    )
    add = options.add_text_output(parser).add_argument
    add("-o", "--output", metavar="FILE", help="write there, and not to stdout")
    add("--force", action="store_true", help="replace that file")
    return parser


def _table(args: argparse.Namespace, console: Console) -> int:
    given = options.keywords(args, "output", "force")
    report = benchjson.table(*args.paths, progress=console.is_watched, **given)
    console.note(report.warnings)
    console.show(report, args, args.output)
    return DONE
