"""bench-run."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

import benchjson
from benchjson import deps
from benchjson.cli import measuring, options
from benchjson.cli.console import DONE, GATE_FAILED, Console, run_command
from benchjson.errors import UsageError

_DESCRIPTION = """FILE_OR_DIR ...
Measure benchmarks on CPU and CUDA, and write nvbench's JSON.
Exit status: 0 done, 1 a state failed, 2 not done."""
_EXAMPLES = """\
  bench-run benchmarks/
  bench-run ops.py -b add -a 'n[pow2]=[10:20:5]' --devices cuda -o add.json
  bench-run ops.py --tag short --processes 1
  bench-run benchmarks/ --devices all --jobs 8 --shard 1/4 -o shards/1.json
  bench-run benchmarks/ --commits v1.0..main --every 5
"""
_STREAMS = ("stdout", "stderr")
_OWN = ("list", "output", "csv", "md", "export_nvbench", "quiet")
_ONLY_FOR_MEASURING = (
    *("processes", "counters", "jobs", "cluster", "send"),
    *("samples", "force", "resume"),
)
_ONLY_WITH_COMMITS = ("commits", "every", "build_command", "trust_sides")
_NOT_WITH_COMMITS = (
    *("list", "counters", "shard", "balance", "cluster", "send"),
    *("csv", "md", "export_nvbench"),
)


def main(argv: Sequence[str] | None = None) -> int:
    words = ["bench-run", *(sys.argv[1:] if argv is None else argv)]
    return run_command(_parser(), lambda args, console: _run(args, console, words), argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-run", _DESCRIPTION, _EXAMPLES)
    parser.add_argument(
        "paths", nargs="*", metavar="FILE_OR_DIR", help="Python files with benchmarks"
    )
    parser.add_argument("-l", "--list", action="store_true", help="show what would be measured")
    text = "use the project as it is, even if it needs building"
    parser.add_argument("--no-build", dest="build", action="store_false", help=text)
    measuring.add_choices(parser)
    limits = measuring.add_limits(parser)
    limits.add_argument(
        "--processes",
        type=options.count,
        metavar="N",
        help="fresh processes per state; 1 is quick and rough (default: 5; 9 for large suites)",
    )
    limits.add_argument(
        "--counters", action="store_true", help="also run each GPU state under Nsight Compute"
    )

    add = parser.add_argument_group("measuring past commits").add_argument
    add("--commits", metavar="A..B", help="a result for each commit, in results/ or -o DIR")
    add("--every", type=options.count, metavar="N", help="only every Nth, counting back from B")
    add("--build", dest="build_command", metavar="CMD", help="build each commit's copy with this")
    add("--trust-sides", action="store_true", help="do not check that each ran its own code")

    add = parser.add_argument_group("spreading a run").add_argument
    add(
        "-j",
        "--jobs",
        type=options.count,
        default=1,
        metavar="N",
        help="GPUs to measure on at once",
    )
    add("--shard", metavar="I/N", help="only the Ith of N shares, from 1; see bench-json merge")
    add("--balance", metavar="OLD.json", help="even the shares by that run's walltimes")
    add("--cluster", metavar="ADDRESS", help="measure on the workers of this Dask scheduler")
    add("--send", action="append", default=[], metavar="PATH", help="more files for those workers")

    add = options.add_text_output(parser).add_argument
    add(
        "-o",
        "--output",
        "--json",
        "--jsonbin",
        action="append",
        default=[],
        metavar="FILE",
        help="the result (default: a new file in results/); further ones get copies",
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
    if args.commits is not None:
        return _run_commits(args, console, words)
    for name in _ONLY_WITH_COMMITS:
        if getattr(args, name):
            raise UsageError(f"{_flag(name)} is for past commits, so it needs --commits A..B")
    if args.list:
        given = measuring.keywords(args, *_OWN, *_ONLY_FOR_MEASURING, *_ONLY_WITH_COMMITS)
        console.show(benchjson.list_benchmarks(*args.paths, **given), args)
        return DONE

    deps.require("msgspec")
    from benchjson.render.tables import table_warnings
    from benchjson.results.writer import write_text
    from benchjson.running.output import RESULT_IS_SAVED, check_outputs, write_copy

    result, *copies = [path for path in args.output if path not in _STREAMS] or [None]
    texts: list[tuple[Any, str]] = [("json", path) for path in args.output if path in _STREAMS]
    texts += [
        (form, target) for form, target in (("csv", args.csv), ("markdown", args.md)) if target
    ]
    targets = [target for _, target in texts]
    extras = [*copies, *targets, args.export_nvbench]
    check_outputs([path for path in extras if path and path not in _STREAMS], result, args.force)

    given = measuring.keywords(args, *_OWN, *_ONLY_WITH_COMMITS)
    progress = console.is_watched and not args.quiet
    done = benchjson.run(*args.paths, output=result, progress=progress, argv=words, **given)
    if not args.quiet and "stdout" not in targets:
        console.show(done, args)
    for form, target in texts:
        text = benchjson.to_text(done, form)
        if target == "stdout":
            console.write([text])
        elif target == "stderr":
            print(text, file=sys.stderr, end="")
        else:
            write_text(target, text, RESULT_IS_SAVED)
    for path in copies:
        write_copy(done.path, path)
    if args.export_nvbench:
        write_copy(done.path, args.export_nvbench, cpu_as_gpu=True)
    console.note([*done.warnings, *table_warnings(done.tables), f"wrote {done.path}"])
    return GATE_FAILED if done.failed else DONE


def _run_commits(args: argparse.Namespace, console: Console, words: list[str]) -> int:
    given_too = [name for name in _NOT_WITH_COMMITS if getattr(args, name)]
    for name in given_too + ["jobs"] * (args.jobs > 1):
        raise UsageError(f"{_flag(name)} does not go with --commits; leave one of them out")
    if len(args.output) > 1 or set(args.output) & set(_STREAMS):
        raise UsageError("--commits writes a result per commit; give -o one directory")
    given = measuring.keywords(args, *_OWN, *_NOT_WITH_COMMITS, "jobs", "resume", "build_command")
    given |= {"every": args.every or 1, "build": args.build_command or args.build}
    output = next(iter(args.output), None)
    # It may take hours, so a log gets progress too.
    done = benchjson.run_commits(
        *args.paths, output=output, progress=not args.quiet, argv=words, **given
    )
    if not args.quiet:
        console.show(done, args)
    reasons = [f"{row.commit[:10]}: {row.reason}" for row in done.commits if row.reason]
    console.note([*done.warnings, *reasons])
    if not any(row.path for row in done.commits):
        raise UsageError("no commit could be measured; the reasons are above")
    return GATE_FAILED if done.failed else DONE


def _flag(name: str) -> str:
    return "--" + name.removesuffix("_command").replace("_", "-")
