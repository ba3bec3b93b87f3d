"""Flags that several commands share."""

import argparse
import os
from collections.abc import Callable
from typing import Any, NoReturn

from benchjson import __version__
from benchjson.errors import UsageError
from benchjson.options import parse_percent


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, examples: str) -> None:
        super().__init__(
            prog=prog,
            usage="%(prog)s [options] " + description.partition("\n")[0],
            description=description.partition("\n")[2],
            epilog="examples:\n" + examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.add_argument("--version", action="version", version=f"benchjson {__version__}")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


def percent(text: str) -> float:
    try:
        return parse_percent(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def add_paths(parser: argparse.ArgumentParser, default: str = "the newest run in results/") -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help=f"result files or directories (default: {default})",
    )


def add_inputs(
    parser: argparse.ArgumentParser, default: str = "the newest run in results/"
) -> None:
    add_paths(parser, default)
    add_jobs(parser)
    add_filters(parser)


def keywords(args: argparse.Namespace, *own: str) -> dict[str, Any]:
    """The flags as the API's arguments, but for those that are the command's `own` business."""
    left_out = {"paths", "filters", "format", "color", "verbose", *own}
    given = {name: value for name, value in vars(args).items() if name not in left_out}
    return given | (_filters(args) if "filters" in args else {})


def add_filters(
    parser: argparse.ArgumentParser, effect: str = "keeps these values"
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("filters")
    text = "a benchmark's name, index or glob; repeatable"
    add_ordered(group, ["-b", "--benchmark"], str, "NAME", text)
    text = f"N=16, N=[1,2], N=[2:10:2] or N[pow2]=4: {effect}, for the latest -b or for all"
    add_ordered(group, ["-a", "--axis"], str, "AXIS=VALUES", text)
    return group


def add_ordered(
    group: argparse._ArgumentGroup,
    flags: list[str],
    kind: Callable[[str], Any],
    metavar: str,
    text: str,
) -> None:
    """Such flags are kept in one list, since each may go with the -b before it."""
    name = next(flag for flag in flags if flag.startswith("--"))[2:].replace("-", "_")

    def number(value: str) -> tuple[str, Any]:  # argparse shows this name in its messages
        return name, kind(value)

    group.add_argument(
        *flags, dest="filters", action="append", type=number, metavar=metavar, help=text
    )


def _filters(args: argparse.Namespace) -> dict[str, Any]:
    """The API's `benchmarks` and `axes`: each -a belongs to the -b before it."""
    shared: list[str] = []
    benchmarks: list[tuple[str, list[str]]] = []
    for kind, text in args.filters or ():
        if kind == "benchmark":
            benchmarks.append((text, []))
        elif kind == "axis":
            (benchmarks[-1][1] if benchmarks else shared).append(text)
    return {"benchmarks": benchmarks, "axes": shared}


def add_metric(group: argparse._ActionsContainer, repeatable: bool = False) -> None:
    group.add_argument(
        "--metric",
        action="append" if repeatable else "store",
        help="kernel, gpu, batch, cpu, min, median, mean, p95, p99, bandwidth, items, flops, "
        f"memory or any numeric summary tag{'; repeatable' if repeatable else ''} (default: time)",
    )
    group.add_argument(
        "--higher-is-better",
        action="store_const",
        const=True,
        help="for a custom tag: a rise is an improvement",
    )
    group.add_argument(
        "--lower-is-better",
        dest="higher_is_better",
        action="store_const",
        const=False,
        help="for a custom tag: a fall is an improvement",
    )


def add_text_output(
    parser: argparse.ArgumentParser, default: str | None = None
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=[*filter(None, [default]), "text", "markdown", "json", "csv", "latex", "rst"],
        default=default,
        help=f"default: {default or 'text on a terminal, else markdown'}",
    )
    group.add_argument("--verbose", action="store_true", help="every figure and every row")
    group.add_argument(
        "--color",
        action=argparse.BooleanOptionalAction,
        help="default: only on a terminal, and not if NO_COLOR is set",
    )
    return group


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j",
        "--jobs",
        type=count,
        metavar="N",
        default=os.cpu_count(),
        help="processes for reading large inputs (default: one per core)",
    )
