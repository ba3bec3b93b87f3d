"""Each state's samples: as histograms, or against the time of day to match a system log."""

from collections.abc import Sequence
from datetime import timezone
from functools import partial

from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from benchjson.analysis.plotted import Histogram, histogram_of, trace
from benchjson.render import units
from benchjson.render.labels import metric_label
from benchjson.render.plots import canvas
from benchjson.render.plots.naming import split_shared, state_parts
from benchjson.results.identity import grouped
from benchjson.results.observations import Observation

_SHAPE = (5, 4)
_PANEL = (3.7, 2.4)


def histogram_pages(states: list[list[Observation]]) -> list[canvas.Page]:
    """Samples are read as each page is drawn, so only that page's are in memory."""
    panels = [list(part) for runs in states for part in canvas.chunks(runs, len(canvas.PALETTE))]
    return [_page(chunk) for chunk in canvas.chunks(panels, _SHAPE[0] * _SHAPE[1])]


def _page(panels: Sequence[list[Observation]]) -> canvas.Page:
    runs = list(dict.fromkeys(point.file for panel in panels for point in panel))
    parts = state_parts([panel[0] for panel in panels])
    if len(runs) > 1:
        parts = [{key: text for key, text in p.items() if key[0] != "run"} for p in parts]
    shared, names = split_shared(parts)
    # With few runs each keeps its colour across the page, and one legend serves all panels.
    page_runs = runs if len(runs) <= len(canvas.PALETTE) else None

    titles = [canvas.wrap(name, 3) for name in names]
    columns = min(_SHAPE[1], len(panels))
    width, height = _PANEL if len(panels) > 2 else (6.0, 3.6)
    legend_width = 0.0 if page_runs else 1.5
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
            corner = column * (width + legend_width) + 0.6, top + row * height + title_height
            axes = canvas.add_axes(figure, *corner, width - 0.85, height - title_height - 0.5)
            _draw(axes, histogram_of(points), title, page_runs)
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


def _draw(axes: Axes, histogram: Histogram, title: str, page_runs: list[str] | None) -> None:
    size, symbol = units.choose_scale(histogram.edges[-1], "s")
    edges = histogram.edges / size
    for number, (point, shares) in enumerate(zip(histogram.points, histogram.shares, strict=True)):
        color = canvas.PALETTE[page_runs.index(point.file) if page_runs else number]
        label = canvas.shorten(point.file, 24)
        xs, ys = edges.repeat(2), [0, *(shares * 100).repeat(2), 0]
        axes.fill_between(xs, ys, fc=color + "66", ec=color, lw=1, label=f" {label}")
    axes.set_ylim(bottom=0)
    if not page_runs:
        axes.legend(fontsize=6, loc="upper left", bbox_to_anchor=(1.0, 1.0))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    outside = f"; {histogram.outside} outside" if histogram.outside else ""
    axes.set_xlabel(canvas.with_unit(metric_label(histogram.points[0].sampled), symbol) + outside)
    axes.set_ylabel("samples (%)")
    # Fixed positions spare matplotlib from measuring every tick again.
    axes.set_title(title, loc="left", fontsize=8.5, y=1)
    box = axes.bbox.transformed(axes.figure.dpi_scale_trans.inverted()).size  # inches
    axes.xaxis.set_label_coords(0.5, -0.27 / box[1])
    axes.yaxis.set_label_coords(-0.38 / box[0], 0.5)


def timeline_pages(points: list[Observation]) -> list[canvas.Page]:
    panels = [partial(_draw_timeline, run) for run in grouped(points, lambda point: point.file)]
    return canvas.grid_pages(panels, (3, 1), (12.0, 4.2))


def _draw_timeline(points: list[Observation], axes: Axes) -> None:
    title, names = split_shared(state_parts(points))
    # Many states cannot be told apart by colour, so each is shown against its own median.
    relative = len(points) > len(canvas.PALETTE)
    size, symbol = units.choose_scale(min(point.value for point in points), "s")
    for number, (point, name) in enumerate(zip(points, names, strict=True)):
        found = trace(point)
        axes.plot(
            found.stamps,
            found.relative if relative else found.seconds / size,
            ".",
            color=canvas.PALETTE[0 if relative else number],
            markersize=3,
            label=None if relative else canvas.wrap(name, 2.6),
            rasterized=True,
        )
    low, high = axes.get_ylim()
    if high > 5 * max(low, 0):
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        canvas.label_decades(axes.yaxis, high / low)
    locator = dates.AutoDateLocator(tz=timezone.utc, maxticks=10)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=timezone.utc))  # type: ignore[no-untyped-call]
    axes.set_xlabel("time (UTC)")
    label = " or ".join(sorted({metric_label(point.sampled) for point in points}))
    axes.set_ylabel(
        f"{label} / the state's median" if relative else canvas.with_unit(label, symbol)
    )
    axes.set_title(
        canvas.wrap(f"{len(points)} states: {title}" if relative else title, 9), loc="left"
    )
    if len(points) > 1 and not relative:
        axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), markerscale=3)
