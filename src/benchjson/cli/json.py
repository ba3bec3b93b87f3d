"""bench-json."""

import argparse
import sys
from collections.abc import Sequence

import benchjson
from benchjson.cli import options
from benchjson.cli.console import DONE, GATE_FAILED, Console, run_command

_DESCRIPTION = """validate|convert|merge ...
Work on the result files themselves. Each action has its own --help."""
_VALIDATE = """[PATH ...]
Check results against the schema and for sense.
Exit status: 0 valid, 1 a problem was found, 2 not done."""
_CONVERT = """[PATH ...]
Write results of any format as current nvbench JSON, or as one tidy CSV."""
_MERGE = """PATH ... -o OUT.json
Join shards into a whole run, and repeated runs into replicates."""
_EXAMPLES = {
    "validate": "  bench-json validate results/\n",
    "convert": """\
  bench-json convert gbench.json -o run.json --cpu-as-gpu
  bench-json convert results/ -o all.csv
""",
    "merge": """\
  bench-json merge shards/ -o results/nightly.json
  bench-json merge main1.json main2.json main3.json -o main.json
""",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    actions = {
        "validate": (_validate_parser, _validate),
        "convert": (_convert_parser, _convert),
        "merge": (_merge_parser, _merge),
    }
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
    console.show(report, args)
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
    done = benchjson.convert(*args.paths, format=args.format, **options.keywords(args))
    console.write([done.text or ""])
    console.note([*done.warnings, *(f"wrote {path}" for path in done.files)])
    return DONE


def _merge_parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-json merge", _MERGE, _EXAMPLES["merge"])
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="result files or directories")
    add("-o", "--output", required=True, metavar="FILE", help="the merged result")
    add(
        "--allow-missing",
        action="store_true",
        help="go on without some shards; it counts as unfinished",
    )
    add("--mix-commits", action="store_true", help="go on though the runs are of different commits")
    add("--force", action="store_true", help="replace an existing output")
    return parser


def _merge(args: argparse.Namespace, console: Console) -> int:
    done = benchjson.merge(*args.paths, **options.keywords(args))
    counts = (
        f"{done.states} state(s) from {len(done.inputs)} file(s), {done.repeated} of them repeated"
    )
    console.note([*done.warnings, f"wrote {done.path}: {counts}"])
    return DONE
