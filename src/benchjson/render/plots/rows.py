"""Plots with a labelled row per state: changes, bars and walltimes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from benchjson.analysis.comparison import Comparison, Row
from benchjson.analysis.panels import Arrangement, Mark, chunks, families, place, split_panels
from benchjson.analysis.walltime import WalltimeBy
from benchjson.paths import short_names
from benchjson.render import units
from benchjson.render.labels import metric_label, verdict_word
from benchjson.render.plots import canvas, ticks
from benchjson.render.plots.canvas import Page
from benchjson.render.plots.naming import (
    Parts,
    band_label,
    headline_label,
    split_shared,
    state_parts,
)
from benchjson.render.walltime import PHASE_HEADERS
from benchjson.results import tags
from benchjson.results.view import positive

ROWS_PER_PAGE = 50

_LONGEST_LABEL = 120
_LABEL_POINTS = 8.5
_INTERVAL_ROOM = 2  # times beyond the furthest change; a wider interval runs off the edge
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
    ratios = [1.0, *filter(positive, (1 + (row.change or 0.0) for row in rows))]
    least, most = min(ratios) / _INTERVAL_ROOM, max(ratios) * _INTERVAL_ROOM
    ends = (1 + end for row in rows for end in (row.low, row.high) if end is not None)
    ratios += [min(max(end, least), most) for end in ends if end == end]
    # A fall to zero has no place on a ratio scale, so it is drawn at the edge and named.
    vanished = any((row.change or 0.0) <= -1 for row in rows)
    limits = ticks.log_limits([*ratios, least] if vanished else ratios, 0.04)

    def at(change: float | None) -> float:
        return min(max(1 + (change or 0.0), limits[0]), limits[1])

    def draw(axes: Axes, span: range) -> None:
        axes.set(xscale="log", xlim=limits)
        for verdict, (color, marker) in _VERDICT_STYLES.items():
            group = [(y, rows[y]) for y in span if rows[y].verdict == verdict]
            if bounded := [(y, at(r.low), at(r.high)) for y, r in group if r.low is not None]:
                axes.hlines(*zip(*bounded, strict=True), color=color, linewidth=1.6)
            if group:
                xs, ys = [at(row.change) for _, row in group], [y for y, _ in group]
                word = " or ".join(dict.fromkeys(verdict_word(row) for _, row in group))
                axes.plot(xs, ys, marker, color=color, ms=5, label=word, clip_on=False)
        for y in span:
            if (change := rows[y].change or 0.0) <= -1:
                axes.text(limits[0], y, f"  {change:+.0%}", size=8, va="bottom")
        axes.axvline(1, color=canvas.GREY, linewidth=0.8, zorder=1)
        ticks.label_ratios(axes.xaxis, as_change=True)
        axes.set_xlabel(canvas.wrap(f"Change in {' or '.join(metrics)}; {better} is better", 6))

    parts = state_parts(rows)
    if len(comparison.metrics) > 1:
        parts = [p | {("metric", ""): row.metric_name} for p, row in zip(parts, rows, strict=True)]
    if comparison.files == 1:
        parts = [{key: text for key, text in p.items() if key[0] != "run"} for p in parts]
    return _pages(" against ".join(short_names([comparison.cmp, comparison.ref])), parts, draw)


def bar_pages(marks: list[Mark], chosen: Arrangement, baseline: str | None = None) -> list[Page]:
    """A bar per mark, those compared side by side. With a `baseline`, the marks are speed-ups."""
    panels = [p for own in families(marks, chosen) for p in split_panels(own, chosen, None)]
    marks = [mark for panel in panels for mark in panel.marks]
    places = [(panel.series, place(mark.point)) for panel in panels for mark in panel.marks]
    keys = [tuple(map(own.get, series)) for series, own in places]
    colours = dict(zip(dict.fromkeys(keys), cycle(canvas.PALETTE)))
    points = [mark.point for mark in marks]
    first, label, band = points[0].measured, headline_label(points), band_label(marks)
    label = label if baseline is None else f"speed-up over {baseline}, by {label}"
    start = 0 if baseline is None else 1

    def draw(axes: Axes, span: range) -> None:
        values = [marks[y].value for y in span]
        widths = [value - start for value in values]
        axes.barh(span, widths, 0.7, left=start, color=[colours[keys[y]] for y in span])
        if bands := [(y, *own) for y in span if (own := marks[y].band)]:
            axes.hlines(*zip(*bands, strict=True), color=rcParams["text.color"], linewidth=1)
        for y, value in zip(span, values, strict=True):
            text = ticks.times(value, 3) if start else ticks.quantity(value, first.unit, 4)
            end = max(start, value, *(marks[y].band or ()))
            axes.text(end, y, f" {text}", va="center", size=8, clip_on=True)
        axes.margins(x=0.2)
        if start:
            ends = [end for mark in marks for end in (mark.value, *(mark.band or ()))]
            axes.set(xscale="log", xlim=ticks.log_limits([1.0, *ends], 0.12))
            axes.axvline(1, color=canvas.GREY, linewidth=0.8)
            ticks.label_ratios(axes.xaxis)
        else:
            ticks.label_quantities(axes.xaxis, first.unit)
        if first.source == tags.UTILIZATION and not start:
            axes.axvline(1, color=canvas.VERMILION, linewidth=1, linestyle="--", label="peak")
            axes.set_xlim(0, max(1, *values) * 1.15)
        axes.set_xlabel(canvas.wrap(label + (band and f"; lines: {band}"), 6.6))

    return _pages("", state_parts(points), draw)


def walltime_pages(report: WalltimeBy) -> list[Page]:
    rows = report.rows

    def draw(axes: Axes, span: range) -> None:
        ends = [0.0] * len(span)
        for (field, name), color in zip(PHASE_HEADERS.items(), canvas.PALETTE, strict=False):
            if getattr(report.total, field):
                widths = [getattr(rows[y].times, field) for y in span]
                axes.barh(span, widths, 0.7, left=ends, color=color, label=name)
                ends = [end + width for end, width in zip(ends, widths, strict=True)]
        for y, end in zip(span, ends, strict=True):
            axes.text(end, y, f" {units.format_percent(rows[y].share)}", va="center", fontsize=8)
        axes.set_xlim(0, max(ends) * 1.13)
        ticks.label_quantities(axes.xaxis, "s")
        axes.set_xlabel("Walltime; labels show the share of the total")

    files = list({row.file: None for row in rows if row.file})
    short = dict(zip(files, short_names(files), strict=True))
    parts: list[Parts] = [
        {
            ("benchmark", ""): row.benchmark or "",
            ("state", ""): f"{row.axis}={row.value}" if row.axis else row.state or "",
            ("run", ""): short.get(row.file or "", ""),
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

    spans = [range(span[0], span[-1] + 1) for span in chunks(range(len(labels)), ROWS_PER_PAGE)]
    return [
        Page(
            (width, top + _ROW_INCHES * (len(span) + 3) + 0.9),
            partial(draw_page, span),
            has_margins=True,
        )
        for span in spans
    ]
