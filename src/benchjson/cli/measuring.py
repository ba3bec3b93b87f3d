"""Flags that choose states and say how long to measure them."""

import argparse
from collections import Counter
from typing import Any

from benchjson.cli import options

# The others say when to stop sampling, which bench-ab decides by its verdicts.
_INTERLEAVED_LIMITS = (
    *("--skip-time", "--throttle-threshold", "--throttle-recovery-delay", "--hang-limit"),
    *("--cold-warmup-runs", "--cold-max-warmup-walltime", "--flush", "--no-batch", "--no-trace"),
)


def add_choices(parser: argparse.ArgumentParser) -> None:
    group = options.add_filters(parser, "replaces the axis's values")
    group.add_argument(
        "--tag", dest="tags", action="append", default=[], help="states with this tag; repeatable"
    )
    group.add_argument("-k", dest="keyword", metavar="EXPR", help="by parts of names, as in pytest")
    group.add_argument("-m", dest="marker", metavar="EXPR", help="by marks or tags, as in pytest")
    group.add_argument(
        "--without",
        action="append",
        default=[],
        metavar="[NAME:]AXIS=VALUES",
        help="leave these states out; repeatable",
    )
    group.add_argument(
        "--range", dest="letters", metavar="A-C,X", help="benchmarks by first letter"
    )
    text = "cpu, cuda, GPU ids or all (default: the CPU and the first GPU)"
    options.add_ordered(group, ["-d", "--devices", "--device"], str, "LIST", text)
    text = "thread counts, such as 1,2 (default: the benchmark's)"
    options.add_ordered(group, ["--threads"], _counts, "LIST", text)


def add_limits(
    parser: argparse.ArgumentParser, interleaved: bool = False
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(
        "limits",
        "A flag that is given more than once goes with the -b before it.",
    )
    for flag, kind, metavar, text in (
        ("--min-samples", options.count, "N", "default: 10"),
        ("--min-time", float, "SECONDS", "least time sampling (default: 0.3; GPU 0.05)"),
        ("--max-noise", options.percent, "PERCENT", "stdev to aim for (default: 0.5 on a GPU)"),
        ("--timeout", float, "SECONDS", "most time spent sampling (default: 15)"),
        ("--skip-time", _seconds_or_off, "SECONDS", "skip states whose call is faster"),
        ("--stopping-criterion", str, "NAME", "stdrel (default), entropy or sample-count"),
        ("--target-samples", options.count, "N", "for sample-count (default: 100)"),
        ("--max-angle", float, "DEGREES", "for entropy (default: 0.048)"),
        ("--min-r2", float, "R2", "for entropy (default: 0.36)"),
        ("--throttle-threshold", options.percent, "PERCENT", "of the GPU's clock (default: 75)"),
        ("--throttle-recovery-delay", float, "SECONDS", "the pause after that (default: 0.05)"),
        ("--cold-warmup-runs", options.count, "N", "least calls to warm up with (default: 1)"),
        ("--cold-max-warmup-walltime", _seconds_or_off, "SECONDS", "most time for those calls"),
        ("--batch-target-time", float, "SECONDS", "for a GPU's batches (default: 0.08)"),
        ("--flush", str, "HOW", "of a GPU's L2: clean (default), write (nvbench's) or none"),
        (
            "--hang-limit",
            float,
            "SECONDS",
            "kill a process that spends longer on one state (default: 20 timeouts, at least 30)",
        ),
    ):
        if not interleaved or flag in _INTERLEAVED_LIMITS:
            options.add_ordered(group, [flag], kind, metavar, text)
    for flag, setting, text in (
        ("--no-batch", ("batch", False), "measure no batch time on a GPU"),
        ("--no-trace", ("trace", False), "measure no kernel time, only between events"),
        ("--trace-memory", ("trace_memory", True), "an exact peak memory, even for slow calls"),
        ("--profile", ("profile", True), "one call, with no warm-up, for a profiler"),
    ):
        if not interleaved or flag in _INTERLEAVED_LIMITS:
            group.add_argument(
                flag, dest="filters", action="append_const", const=setting, help=text
            )
    return group


def keywords(args: argparse.Namespace, *own: str) -> dict[str, Any]:
    """The API's arguments. A flag given once holds for the whole run, wherever it stands."""
    chosen = options.keywords(args, *own)
    uses = Counter(name for name, _ in args.filters or ())
    per_benchmark: dict[str, dict[str, Any]] = {}
    scope = chosen
    for name, value in args.filters or ():
        if name == "benchmark":
            scope = per_benchmark.setdefault(value, {})
        elif name != "axis":
            (scope if uses[name] > 1 else chosen)[name] = value
    return chosen | {"per_benchmark": {b: flags for b, flags in per_benchmark.items() if flags}}


def _counts(text: str) -> list[int]:
    return list(dict.fromkeys(options.count(part.strip()) for part in text.strip("[]").split(",")))


def _seconds_or_off(text: str) -> float:
    return max(float(text), 0.0)  # nvbench writes -1 for off
