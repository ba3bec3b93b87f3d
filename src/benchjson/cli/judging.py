"""The flags and the output that bench-compare and bench-ab share."""

import argparse
from typing import TYPE_CHECKING, Any

import benchjson
from benchjson import deps
from benchjson.cli import options
from benchjson.cli.console import DONE, GATE_FAILED, Console

if TYPE_CHECKING:
    from benchjson.render.comparison import ComparisonReport

PLOT_FLAGS = ("plot", "plot_output", "plot_along", "plot_along_output", "dark")


def add_thresholds(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    verdicts = parser.add_argument_group("verdicts")
    options.add_metric(verdicts, repeatable=True)
    add = verdicts.add_argument
    add(
        "--min-change",
        type=options.percent,
        metavar="PERCENT",
        help="the least FAST or SLOW change (default: 1)",
    )
    add(
        "--same-within",
        type=options.percent,
        metavar="PERCENT",
        help="the widest SAME interval (default: 2 for pairs; else GPU 5, CPU 10)",
    )
    add("--config", metavar="FILE", help="thresholds (default: [tool.benchjson] in pyproject.toml)")
    return verdicts


def add_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Returns the group of output flags."""
    add = add_thresholds(parser).add_argument
    add("--fail-on", metavar="VERDICTS", help="never, or a list (default: slow,failed)")
    add(
        "--baseline",
        metavar="VALUE",
        help="with --axis NAME: judge each other value against this one; no gate without --fail-on",
    )

    add = parser.add_argument_group("devices").add_argument
    add("--ignore-devices", action="store_true", help="compare across different hardware")
    add("--reference-devices", type=_device_ids, metavar="IDS", help="all, or ids such as 0,1")
    add("--compare-devices", type=_device_ids, metavar="IDS", help="paired with those in order")

    output = options.add_text_output(parser)
    add = output.add_argument
    add("--only", metavar="VERDICTS", help="show only these rows, such as slow,fast")
    add("--changed", action="store_true", help="hide SAME, UNSURE and SKIPPED rows")
    add(
        "--threshold-diff",
        type=options.percent,
        default=0.0,
        metavar="PERCENT",
        help="hide smaller changes; the exit status stays the same",
    )

    add = parser.add_argument_group("plots").add_argument
    add("--plot", action="store_true", help="draw the changes and their intervals")
    add("--plot-output", metavar="FILE", help="save that plot (PNG, SVG or PDF)")
    add("--plot-along", metavar="AXIS", help="draw both sides along an axis")
    add(
        "--plot-along-output",
        metavar="FILE",
        help="save that plot; may hold {benchmark}, {device}, {axis} and {pair}",
    )
    add("--dark", action="store_true", help="draw on a dark background")
    return output


def take_bare_axis(args: argparse.Namespace) -> str | None:
    """`--axis NAME` names the axis to compare along; `--axis NAME=VALUES` stays a filter."""
    bare = [entry for entry in args.filters or () if entry[0] == "axis" and "=" not in entry[1]]
    if len(bare) > 1:
        raise benchjson.UsageError("only one --axis NAME can be set against a --baseline")
    args.filters = [entry for entry in args.filters or () if entry not in bare]
    return bare[0][1] if bare else None


def requested_plots(args: argparse.Namespace) -> list[dict[str, Any]]:
    plots = []
    if args.plot or args.plot_output:
        plots.append({"kind": "change", "output": args.plot_output})
    if args.plot_along:
        plots.append(
            {"kind": "scaling", "along": args.plot_along, "output": args.plot_along_output}
        )
    elif args.plot_along_output:
        raise benchjson.UsageError("--plot-along-output needs --plot-along AXIS")
    for request in plots:
        deps.require("msgspec")
        from benchjson.api.plot import check_plot_request

        check_plot_request(request["kind"], request["output"])
    return plots


def report(
    comparison: "ComparisonReport",
    args: argparse.Namespace,
    plots: list[dict[str, Any]],
    console: Console,
) -> int:
    """Print and draw; return the exit status."""
    console.note(comparison.warnings)
    console.show(comparison, args)
    if args.format in ("json", "csv"):
        from benchjson.render.comparison import notes_beside_data

        console.note(notes_beside_data(comparison))

    if plots and all(row.change is None for row in comparison.rows):
        console.note(["nothing to plot: no row that is shown was measured on both sides"])
        plots = []
    for request in plots:
        drawn = benchjson.plot(comparison, show=True, dark=args.dark, **request)
        console.note([*drawn.warnings, *(f"wrote {path}" for path in drawn.files)])
    return DONE if comparison.passed else GATE_FAILED


def _device_ids(text: str) -> list[int] | None:
    if text.strip().lower() == "all":
        return None
    ids = [part.strip() for part in text.strip("[] ").split(",")]
    if not all(part.isdecimal() for part in ids):
        raise argparse.ArgumentTypeError(f"{text!r} is neither all nor ids such as 0,1")
    return [int(part) for part in ids]
