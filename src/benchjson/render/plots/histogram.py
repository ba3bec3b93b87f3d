"""Each state's samples, with the runs overlaid."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from benchjson.analysis.points import Histogram, Point
from benchjson.render import units
from benchjson.render.labels import metric_label
from benchjson.render.plots import canvas
from benchjson.render.plots.naming import split_shared, state_parts

_SHAPE = (5, 4)
_PANEL = (3.7, 2.4)


def histogram_pages(
    states: list[list[Point]], count: Callable[[list[Point]], Histogram]
) -> list[canvas.Page]:
    """`count` is called as each page is drawn, so only that page's samples are in memory."""
    panels = [list(part) for runs in states for part in canvas.chunks(runs, len(canvas.PALETTE))]
    return [_page(chunk, count) for chunk in canvas.chunks(panels, _SHAPE[0] * _SHAPE[1])]


def _page(panels: Sequence[list[Point]], count: Callable[[list[Point]], Histogram]) -> canvas.Page:
    runs = list(dict.fromkeys(point.run for panel in panels for point in panel))
    parts = state_parts([panel[0] for panel in panels])
    if len(runs) > 1:
        parts = [{key: text for key, text in p.items() if key[0] != "run"} for p in parts]
    shared, names = split_shared(parts)
    # With few runs each keeps its colour across the page, and one legend serves all panels.
    page_runs = runs if len(runs) <= len(canvas.PALETTE) else None

    def draw_panel(points: list[Point], name: str, axes: Axes) -> None:
        _draw(axes, count(points), name, page_runs)

    draws = [partial(draw_panel, *entry) for entry in zip(panels, names, strict=True)]
    (grid,) = canvas.grid_pages(draws, _SHAPE, _PANEL if len(panels) > 2 else (6.0, 3.6))

    def draw(figure: Figure) -> None:
        grid.draw(figure)
        figure.suptitle(canvas.wrap(shared, grid.size[0] - 1, 2), fontsize=10)
        if page_runs and len(runs) > 1:
            handles = [Patch(color=color) for color in canvas.PALETTE[: len(runs)]]
            labels = [canvas.wrap(run, 2.6) for run in runs]
            figure.legend(handles, labels, loc="outside lower center", ncols=int(grid.size[0] / 3))

    return canvas.Page((grid.size[0], grid.size[1] + 0.7), draw)


def _draw(axes: Axes, histogram: Histogram, name: str, page_runs: list[str] | None) -> None:
    size, symbol = units.choose_scale(histogram.edges[-1], "s")
    edges = histogram.edges / size
    for number, (point, shares) in enumerate(zip(histogram.points, histogram.shares, strict=True)):
        color = canvas.PALETTE[page_runs.index(point.run) if page_runs else number]
        label = canvas.shorten(point.run, 24)
        axes.stairs(
            shares * 100, edges, fill=True, fc=color + "66", ec=color, lw=1, label=f" {label}"
        )
    if not page_runs:
        axes.legend(fontsize=6, loc="upper left", bbox_to_anchor=(1.0, 1.0))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    outside = f"; {histogram.outside} outside" if histogram.outside else ""
    axes.set_xlabel(canvas.with_unit(metric_label(histogram.points[0].metric), symbol) + outside)
    axes.set_ylabel("samples (%)")
    axes.set_title(canvas.wrap(name, 3), loc="left", fontsize=8.5)
