"""bench-ab."""

import argparse
from collections.abc import Sequence

import benchjson
from benchjson.cli import judging, measuring, options
from benchjson.cli.console import INTERRUPTED, Console, run_command

_DESCRIPTION = """FILE_OR_DIR ... --ref REV
Measure two versions interleaved, and judge them.
Exit status: 0 passed, 1 a SLOW or FAILED row, 2 not done."""
_EXAMPLES = """\
  bench-ab benchmarks/ --ref main
  bench-ab benchmarks/ --ref-python old/bin/python --cmp-python new/bin/python
  bench-ab attention.py --axis impl --baseline manual
  bench-ab --ref main --build 'make -j' --exec 'build/bench --jsonbin {out}'
  bench-ab --ref main --exec 'python -c "import ops"'
  bench-ab benchmarks/ --self-test
"""


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _ab, argv)


def _parser() -> argparse.ArgumentParser:
    parser = options.Parser("bench-ab", _DESCRIPTION, _EXAMPLES)
    parser.add_argument(
        "paths", nargs="*", metavar="FILE_OR_DIR", help="Python files with benchmarks"
    )

    add = parser.add_argument_group("sides").add_argument
    for side, role in (("ref", "the baseline"), ("cmp", "the candidate")):
        add(f"--{side}", metavar="REV_OR_DIR", help=f"{role} (default: the working tree)")
        add(f"--{side}-python", metavar="PYTHON", help="its interpreter")
        add(
            f"--{side}-env",
            type=_variable,
            action="append",
            default=[],
            metavar="K=V",
            help="a variable for it; repeatable",
        )
    add("--build", metavar="CMD", help="run in a copy of each side's tree, in place of its backend")
    add("--no-build", dest="build", action="store_const", const=False, help="build nothing")
    add(
        "--exec",
        dest="command",
        metavar="CMD",
        help="time this command; or with {out}, read the result that it writes there",
    )
    add("--self-test", action="store_true", help="judge one side against itself")
    add("--trust-sides", action="store_true", help="do not check that each side runs its own code")

    measuring.add_choices(parser)
    limits = measuring.add_limits(parser, interleaved=True)
    limits.add_argument(
        "--budget",
        type=float,
        metavar="SECONDS",
        help="for measuring (default: grows with the suite)",
    )
    add = judging.add_flags(parser).add_argument
    add("--no-causes", dest="causes", action="store_false", help="do not say where the time went")
    add("-o", "--output", metavar="DIR", help="save ref.json and cmp.json there")
    add("--force", action="store_true", help="replace those files")
    add("-q", "--quiet", action="store_true", help="show no progress")
    return parser


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _ab(args: argparse.Namespace, console: Console) -> int:
    plots = judging.requested_plots(args)
    axis = judging.take_bare_axis(args)
    args.ref_env, args.cmp_env = dict(args.ref_env), dict(args.cmp_env)
    given = measuring.keywords(args, "quiet", *judging.PLOT_FLAGS)
    comparison = benchjson.ab(*args.paths, axis=axis, progress=not args.quiet, **given)
    status = judging.report(comparison, args, plots, console)
    return INTERRUPTED if comparison.unfinished else status
