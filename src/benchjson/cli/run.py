"""bench-run."""

import argparse
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import benchjson
from benchjson.cli import measuring, options
from benchjson.cli.console import DONE, GATE_FAILED, Console, run_command

if TYPE_CHECKING:
    from benchjson.analysis.tables import Run

_DESCRIPTION = """FILE_OR_DIR ...
Measure benchmarks on CPU and CUDA, and write nvbench's JSON.
Exit status: 0 done, 1 a state failed, 2 not done."""
_EXAMPLES = """\
  bench-run benchmarks/
  bench-run ops.py -b add -a 'n[pow2]=[10:20:5]' --devices cuda -o add.json
  bench-run ops.py --tag short --processes 1
"""
_STREAMS = ("stdout", "stderr")


def main(argv: Sequence[str] | None = None) -> int:
    words = ["bench-run", *(sys.argv[1:] if argv is None else argv)]
    return run_command(_parser(), lambda args, console: _run(args, console, words), argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-run", _DESCRIPTION, _EXAMPLES)
    parser.add_argument(
        "paths", nargs="*", metavar="FILE_OR_DIR", help="Python files with benchmarks"
    )
    parser.add_argument("-l", "--list", action="store_true", help="show what would be measured")
    measuring.add_choices(parser)
    limits = measuring.add_limits(parser)
    limits.add_argument(
        "--processes",
        type=options.count,
        metavar="N",
        help="fresh processes per state; 1 is a quick look (default: 5, fewer for slow states)",
    )

    add = options.add_text_output(parser).add_argument
    add(
        "-o",
        "--output",
        "--json",
        "--jsonbin",
        metavar="FILE",
        help="the result (default: a new file in results/)",
    )
    add("--no-samples", dest="samples", action="store_false", help="write no sample sidecars")
    add("--csv", metavar="FILE", help="also write the table as CSV; a path, stdout or stderr")
    add("--md", "--markdown", metavar="FILE", help="also write the table as Markdown")
    add(
        "--export-nvbench",
        metavar="FILE",
        help="also write a copy with CPU times under GPU tags, for nvbench's tools",
    )
    add(
        "--force", action="store_true", help="replace existing outputs, once the new ones are whole"
    )
    add("--resume", action="store_true", help="finish an interrupted run")
    add("-q", "--quiet", action="store_true", help="print no table and no progress")
    return parser


def _run(args: argparse.Namespace, console: Console, words: list[str]) -> int:
    chosen = measuring.choices(args)
    if args.list:
        console.write(
            benchjson.to_text(benchjson.list_benchmarks(*args.paths, **chosen), args.format)
        )
        return DONE

    to_text = benchjson.to_text  # also checks that msgspec is there
    from benchjson.api.run_output import check_outputs, export_for_nvbench, write_text
    from benchjson.render.result_text import table_warnings

    streamed = args.output in _STREAMS
    extras = {"csv": args.csv, "markdown": args.md, "json": args.output if streamed else None}
    files = [
        path for path in (args.csv, args.md, args.export_nvbench) if path and path not in _STREAMS
    ]
    check_outputs(files, args.output, args.force or args.resume)
    done: Run = benchjson.run(
        *args.paths,
        output=None if streamed else args.output,
        processes=args.processes,
        samples=args.samples,
        force=args.force,
        resume=args.resume,
        progress=console.is_watched and not args.quiet,
        argv=words,
        **chosen,
    )
    outputs: list[tuple[Any, str]] = [(form, place) for form, place in extras.items() if place]
    if not args.quiet and "stdout" not in extras.values():
        outputs.insert(0, (args.format, "stdout"))
    for form, place in outputs:
        if place == "stdout":
            console.write(to_text(done, form))
        elif place == "stderr":
            print(to_text(done, form), file=sys.stderr, end="")
        else:
            write_text(place, to_text(done, form))
    if args.export_nvbench:
        export_for_nvbench(done.path, args.export_nvbench)
    console.note([*table_warnings(done.tables), f"wrote {done.path}"])
    return GATE_FAILED if done.failed else DONE
