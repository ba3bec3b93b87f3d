"""bench-json."""

import argparse
import sys
from collections.abc import Sequence

import benchjson
from benchjson.cli import options
from benchjson.cli.console import DONE, GATE_FAILED, Console, run_command

_DESCRIPTION = """validate|convert ...
Work on the result files themselves. Each action has its own --help."""
_VALIDATE = """[PATH ...]
Check results against the schema and for sense.
Exit status: 0 valid, 1 a problem was found, 2 not done."""
_CONVERT = """[PATH ...]
Write results of any format as current nvbench JSON, or as one tidy CSV."""
_EXAMPLES = {
    "validate": "  bench-json validate results/\n",
    "convert": """\
  bench-json convert gbench.json -o run.json --cpu-as-gpu
  bench-json convert results/ -o all.csv
""",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    actions = {"validate": (_validate_parser, _validate), "convert": (_convert_parser, _convert)}
    if words and words[0] in actions:
        make_parser, action = actions[words[0]]
        return run_command(make_parser(), action, argv, skip=1)
    parser = options.Parser("bench-json", _DESCRIPTION, "".join(_EXAMPLES.values()))
    parser.add_argument("action", choices=list(actions))
    return run_command(parser, lambda *_: parser.error("the action comes first"), argv)


def _validate_parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-json validate", _VALIDATE, _EXAMPLES["validate"])
    options.add_paths(parser)
    options.add_jobs(parser)
    options.add_text_output(parser)
    return parser


def _validate(args: argparse.Namespace, console: Console) -> int:
    report = benchjson.validate(*args.paths, jobs=args.jobs, progress=console.is_watched)
    console.note(report.warnings)
    console.write(benchjson.to_text(report, args.format))
    return DONE if report.valid else GATE_FAILED


def _convert_parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-json convert", _CONVERT, _EXAMPLES["convert"])
    options.add_paths(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="PATH",
        help="a file, or a directory for several (default: stdout)",
    )
    add("--format", "--to", choices=["json", "csv"], help="default: by the suffix of -o, else json")
    add(
        "--cpu-as-gpu",
        action="store_true",
        help="also put CPU times under GPU tags, the only ones that nvbench's comparers read",
    )
    add("--force", action="store_true", help="replace existing outputs")
    return parser


def _convert(args: argparse.Namespace, console: Console) -> int:
    done = benchjson.convert(
        *args.paths,
        output=args.output,
        format=args.format,
        cpu_as_gpu=args.cpu_as_gpu,
        force=args.force,
    )
    console.write(done.text or "")
    console.note([*done.warnings, *(f"wrote {path}" for path in done.files)])
    return DONE
