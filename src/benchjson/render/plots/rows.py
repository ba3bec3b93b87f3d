"""Plots with a labelled row per state: changes, bars and walltimes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from benchjson.analysis.comparison import Comparison, Row
from benchjson.analysis.walltime import WalltimeBy
from benchjson.render import units
from benchjson.render.labels import metric_label, verdict_word
from benchjson.render.plots import canvas
from benchjson.render.plots.canvas import Page
from benchjson.render.plots.naming import (
    Parts,
    headline_label,
    split_shared,
    state_parts,
    stdev_share,
)
from benchjson.render.walltime import PHASE_HEADERS
from benchjson.results import tags
from benchjson.results.identity import grouped
from benchjson.results.observations import Observation

ROWS_PER_PAGE = 50

_LONGEST_LABEL = 120
_LABEL_POINTS = 8.5
_AXES_INCHES, _ROW_INCHES = 6.8, 0.2
# Shape repeats what colour says, for print and for colour-blind readers.
_VERDICT_STYLES = {
    "SLOW": (canvas.VERMILION, "^"),
    "FAST": (canvas.BLUE, "v"),
    "UNSURE": (canvas.ORANGE, "D"),
    "SAME": (canvas.GREY, "o"),
}


def change_pages(comparison: Comparison, rows: list[Row]) -> list[Page]:
    """`rows` all have a change. The worst comes first."""
    is_higher = comparison.is_better_when_higher
    rows = sorted(rows, key=lambda row: (1 if is_higher(row) else -1) * (row.change or 0.0))
    metrics = sorted({metric_label(row.metric or "", row.statistic) for row in rows})
    better = " or ".join(sorted({"higher" if is_higher(row) else "lower" for row in rows}))

    def draw(axes: Axes, span: range) -> None:
        for verdict, (color, marker) in _VERDICT_STYLES.items():
            group = [(y, rows[y]) for y in span if rows[y].verdict == verdict]
            if bounded := [(y, r.low, r.high) for y, r in group if r.low is not None]:
                axes.hlines(*zip(*bounded, strict=True), color=color, linewidth=1.6)
            if group:
                changes = [row.change or 0.0 for _, row in group]
                word = " or ".join(dict.fromkeys(verdict_word(row) for _, row in group))
                axes.plot(changes, [y for y, _ in group], marker, color=color, ms=5, label=word)
        axes.axvline(0, color=canvas.GREY, linewidth=0.8, zorder=1)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{round(x * 100, 6):+g}%"))
        axes.set_xlabel(canvas.wrap(f"Change in {' or '.join(metrics)} (%); {better} is better", 6))

    parts = state_parts(rows)
    if len(comparison.metrics) > 1:
        parts = [p | {("metric", ""): row.metric_name} for p, row in zip(parts, rows, strict=True)]
    if comparison.files == 1:
        parts = [{key: text for key, text in p.items() if key[0] != "run"} for p in parts]
    return _pages(f"{comparison.cmp} against {comparison.ref}", parts, draw)


def bar_pages(points: list[Observation]) -> list[Page]:
    """A bar per point, with its noise. All points have one metric."""
    points = list(chain(*grouped(points, attrgetter("key"))))  # a state's runs go side by side
    first = points[0]
    runs = list(dict.fromkeys(point.file for point in points))
    label = headline_label(points)

    def draw(axes: Axes, span: range) -> None:
        shown = [points[y] for y in span]
        size, symbol = units.choose_scale(max(point.value for point in shown), first.measured.unit)
        values = [point.value / size for point in shown]
        bars = axes.barh(
            span,
            values,
            0.7,
            xerr=[abs(v) * stdev_share(p) for v, p in zip(values, shown, strict=True)],
            color=[canvas.PALETTE[runs.index(p.file) % len(canvas.PALETTE)] for p in shown],
            ecolor=canvas.GREY,
        )
        texts = [units.format_quantity(point.value, point.measured.unit) for point in shown]
        axes.bar_label(bars, texts, padding=3, fontsize=8)
        axes.margins(x=0.2)
        if first.measured.source == tags.UTILIZATION:
            axes.axvline(100, color=canvas.VERMILION, linewidth=1, linestyle="--", label="peak")
            axes.set_xlim(0, max(100, *values) * 1.15)
        axes.set_xlabel(canvas.wrap(canvas.with_unit(label, symbol) + "; lines show ±1 stdev", 6))

    return _pages("", state_parts(points), draw)


def walltime_pages(report: WalltimeBy) -> list[Page]:
    rows = report.rows

    def draw(axes: Axes, span: range) -> None:
        size, symbol = units.choose_scale(rows[span[0]].times.walltime, "s")
        ends = [0.0] * len(span)
        for (field, name), color in zip(PHASE_HEADERS.items(), canvas.PALETTE, strict=False):
            if getattr(report.total, field):
                widths = [getattr(rows[y].times, field) / size for y in span]
                axes.barh(span, widths, 0.7, left=ends, color=color, label=name)
                ends = [end + width for end, width in zip(ends, widths, strict=True)]
        for y, end in zip(span, ends, strict=True):
            axes.text(end, y, f" {units.format_percent(rows[y].share)}", va="center", fontsize=8)
        axes.set_xlim(0, max(ends) * 1.13)
        axes.set_xlabel(
            canvas.with_unit("Walltime", symbol) + "; labels show the share of the total"
        )

    parts: list[Parts] = [
        {
            ("benchmark", ""): row.benchmark or "",
            ("state", ""): f"{row.axis}={row.value}" if row.axis else row.state or "",
            ("run", ""): row.file or "",
        }
        for row in rows
    ]
    total = units.format_quantity(report.total.walltime, "s")
    return _pages(f"Walltime by {report.by}, {total} in all", parts, draw)


def _pages(heading: str, parts: Sequence[Parts], draw: Callable[[Axes, range], None]) -> list[Page]:
    shared, names = split_shared(parts)
    labels = [canvas.shorten(name, _LONGEST_LABEL) for name in names]
    left = canvas.inches_wide(labels, _LABEL_POINTS) + 0.25
    width = left + _AXES_INCHES + 0.35
    title = "\n".join(canvas.wrap(line, width - 1.5, 2) for line in (heading, shared) if line)
    paged = len(labels) > ROWS_PER_PAGE
    top = 0.22 + 0.17 * (title.count("\n") + 1 + paged)

    def draw_page(span: range, figure: Figure) -> None:
        axes = canvas.add_axes(figure, left, top, _AXES_INCHES, _ROW_INCHES * (len(span) + 3))
        axes.set_yticks([])
        draw(axes, span)
        axes.set_ylim(span[-1] + 0.7, span[0] - 0.7)
        # Ticks would do, but each is five artists.
        transform = axes.get_yaxis_transform()
        guides = LineCollection([[(0, y), (1, y)] for y in span], transform=transform, zorder=0.5)
        guides.set(color=canvas.GREY, alpha=0.2, linewidth=0.8)
        axes.add_collection(guides, autolim=False)
        for y in span:
            axes.text(
                -0.008,
                y,
                labels[y],
                transform=transform,
                ha="right",
                va="center",
                size=_LABEL_POINTS,
            )
        part = f"\nrows {span[0] + 1} to {span[-1] + 1} of {len(labels)}" * paged
        canvas.add_title(figure, (title + part).strip("\n"))
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="lower right", ncols=5)

    spans = [
        range(span[0], span[-1] + 1) for span in canvas.chunks(range(len(labels)), ROWS_PER_PAGE)
    ]
    return [
        Page(
            (width, top + _ROW_INCHES * (len(span) + 3) + 0.9),
            partial(draw_page, span),
            has_margins=True,
        )
        for span in spans
    ]
