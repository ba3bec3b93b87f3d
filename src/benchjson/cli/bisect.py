"""bench-bisect."""

import argparse
from collections.abc import Sequence

import benchjson
from benchjson.cli import judging, measuring, options
from benchjson.cli.console import DONE, INTERRUPTED, Console, run_command

_DESCRIPTION = """FILE_OR_DIR ... --good REV [--bad REV]
Find the commits that made benchmarks slower or faster.
Exit status: 0 searched, whatever was found; 2 not done."""
_EXAMPLES = """\
  bench-bisect benchmarks/ --good v1.4
  bench-bisect benchmarks/ --good v1.4 --bad main -b 'att*' --resume
  bench-bisect --good v1.4 --build 'make -j' --exec 'build/bench --jsonbin {out}'
"""


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _bisect, argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-bisect", _DESCRIPTION, _EXAMPLES)
    parser.add_argument(
        "paths", nargs="*", metavar="FILE_OR_DIR", help="Python files with benchmarks"
    )

    add = parser.add_argument_group("commits").add_argument
    add("--good", metavar="REV", required=True, help="a commit from before the change")
    add("--bad", metavar="REV", default="HEAD", help="a commit from after it (default: HEAD)")
    add("--resume", action="store_true", help="reuse the comparisons of an interrupted search")
    add("--build", metavar="CMD", help="run in a copy of each commit, in place of its backend")
    add("--no-build", dest="build", action="store_const", const=False, help="build nothing")
    add("--exec", dest="command", metavar="CMD", help="measure a program, as bench-ab does")
    add("--trust-sides", action="store_true", help="do not check that a commit runs its own code")

    measuring.add_choices(parser)
    measuring.add_limits(parser, interleaved=True).add_argument(
        "--budget",
        type=float,
        metavar="SECONDS",
        help="for each comparison (default: grows with its states)",
    )
    judging.add_thresholds(parser)
    add = options.add_text_output(parser).add_argument
    add("--no-causes", dest="causes", action="store_false", help="do not say where the time went")
    add("-q", "--quiet", action="store_true", help="show no progress")
    return parser


def _bisect(args: argparse.Namespace, console: Console) -> int:
    given = measuring.keywords(args, "quiet")
    found = benchjson.bisect(*args.paths, progress=not args.quiet, **given)
    console.note(found.warnings)
    console.show(found, args)
    return INTERRUPTED if found.unfinished else DONE
