"""Each state's samples: as histograms, or against the time of day to match a system log."""

from collections.abc import Sequence
from datetime import timezone
from functools import partial

from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from benchjson.analysis.panels import Arrangement, Mark, Panel, chunks, families, split_panels
from benchjson.analysis.plotted import Histogram, histogram_of, trace
from benchjson.render.labels import metric_label, shared_parts
from benchjson.render.plots import canvas, ticks
from benchjson.render.plots.naming import split_shared, state_parts
from benchjson.results.identity import grouped
from benchjson.results.observations import Observation

_SHAPE = (5, 4)
_PANEL = (3.7, 2.4)


def histogram_pages(points: list[Observation], chosen: Arrangement) -> list[canvas.Page]:
    """Samples are read as each page is drawn, so only that page's are in memory."""
    marks = [Mark(point, point.value) for point in points]
    panels = [p for own in families(marks, chosen) for p in split_panels(own, chosen, None)]
    return [_page(chunk) for chunk in chunks(panels, _SHAPE[0] * _SHAPE[1])]


def _page(chunk: Sequence[Panel]) -> canvas.Page:
    panels = [[mark.point for mark in panel.marks] for panel in chunk]
    every = iter(state_parts([point for panel in panels for point in panel]))
    parts = [[next(every) for _ in panel] for panel in panels]
    shared, names = split_shared([shared_parts(own) for own in parts])
    series = [split_shared(own)[1] for own in parts]
    runs = list(dict.fromkeys(name for own in series for name in own if name))
    # With few series each keeps its colour across the page, and one legend serves all panels.
    page_runs = runs if len(runs) <= len(canvas.PALETTE) else None

    titles = [canvas.wrap(name, 3) for name in names]
    columns = min(_SHAPE[1], len(panels))
    width, height = _PANEL if len(panels) > 2 else (6.0, 3.6)
    legend_width = 1.5 if page_runs is None else 0.0
    heading = canvas.wrap(shared, width * columns - 1, 2)
    top, title_height = (
        0.15 + 0.17 * (heading.count("\n") + 1),
        0.15 * max(t.count("\n") + 2 for t in titles),
    )
    legend_columns = max(int(width * columns / 3), 1)
    legend_height = (
        0.1 + 0.3 * -(-len(runs) // legend_columns) if page_runs and len(runs) > 1 else 0
    )

    def draw(figure: Figure) -> None:
        for number, (points, title) in enumerate(zip(panels, titles, strict=True)):
            row, column = divmod(number, columns)
            corner = column * (width + legend_width) + 0.7, top + row * height + title_height
            axes = canvas.add_axes(figure, *corner, width - 1.0, height - title_height - 0.5)
            _draw(axes, histogram_of(points), title, series[number], page_runs)
        canvas.add_title(figure, heading)
        if page_runs and len(runs) > 1:
            handles = [Patch(color=color) for color in canvas.PALETTE[: len(runs)]]
            labels = [canvas.wrap(run, 2.6) for run in runs]
            figure.legend(handles, labels, loc="lower center", ncols=legend_columns)

    size = (
        (width + legend_width) * columns,
        top + height * -(-len(panels) // columns) + legend_height,
    )
    return canvas.Page(size, draw, has_margins=True)


def _draw(
    axes: Axes, histogram: Histogram, title: str, names: list[str], page_runs: list[str] | None
) -> None:
    for number, (name, shares) in enumerate(zip(names, histogram.shares, strict=True)):
        color = canvas.PALETTE[page_runs.index(name) if page_runs and name else number]
        color = canvas.GREY if page_runs and not name else color
        xs, ys = histogram.edges.repeat(2), [0, *(shares * 100).repeat(2), 0]
        label = f" {canvas.shorten(name, 24)}"
        axes.fill_between(xs, ys, fc=color + "66", ec=color, lw=1, label=label)
    if histogram.log:
        axes.set_xscale("log")
    axes.set_ylim(bottom=0)
    if page_runs is None and len(names) > 1:
        axes.legend(fontsize=6, loc="upper left", bbox_to_anchor=(1.0, 1.0))
    ticks.label_quantities(axes.xaxis, "s", 4 if histogram.log else 5)
    axes.yaxis.set_major_locator(MaxNLocator(4))
    outside = f"; {histogram.outside} outside" if histogram.outside else ""
    axes.set_xlabel(metric_label(histogram.points[0].sampled) + outside)
    axes.set_ylabel("samples (%)")
    # Fixed positions spare matplotlib from measuring every tick again.
    axes.set_title(title, loc="left", fontsize=8.5, y=1)
    box = [dots / axes.figure.dpi for dots in axes.bbox.size]  # inches
    axes.xaxis.set_label_coords(0.5, -0.27 / box[1])
    axes.yaxis.set_label_coords(-0.38 / box[0], 0.5)


def timeline_pages(points: list[Observation]) -> list[canvas.Page]:
    panels = [partial(_draw_timeline, run) for run in grouped(points, lambda point: point.file)]
    return canvas.grid_pages(panels, (3, 1), (12.0, 4.2))


def _draw_timeline(points: list[Observation], axes: Axes) -> None:
    title, names = split_shared(state_parts(points))
    # Many states cannot be told apart by colour, so each is shown against its own median.
    relative = len(points) > len(canvas.PALETTE)
    for number, (point, name) in enumerate(zip(points, names, strict=True)):
        found = trace(point)
        axes.plot(
            found.stamps,
            found.relative if relative else found.seconds,
            ".",
            color=canvas.PALETTE[0 if relative else number],
            markersize=3,
            label=None if relative else canvas.wrap(name, 2.6),
            rasterized=True,
        )
    low, high = axes.get_ylim()
    if high > 5 * max(low, 0):
        axes.set_yscale("log")
    ticks.label_quantities(axes.yaxis, None if relative else "s")
    locator = dates.AutoDateLocator(tz=timezone.utc, maxticks=10)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    formatter = dates.ConciseDateFormatter(locator, tz=timezone.utc)  # type: ignore[no-untyped-call]
    # Its own choice, bare seconds, does not read as a time of day.
    formatter.formats[-1] = formatter.zero_formats[-1] = "%H:%M:%S.%f"
    formatter.offset_formats[-1] = "%Y-%b-%d"
    axes.xaxis.set_major_formatter(formatter)
    axes.set_xlabel("time (UTC)")
    label = " or ".join(sorted({metric_label(point.sampled) for point in points}))
    axes.set_ylabel(f"{label} / the state's median" if relative else label)
    axes.set_title(
        canvas.wrap(f"{len(points)} states: {title}" if relative else title, 9), loc="left"
    )
    if len(points) > 1 and not relative:
        axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), markerscale=3)
