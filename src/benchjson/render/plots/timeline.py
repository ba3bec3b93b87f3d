"""Every sample of a run against the time of day, to match a spike with a system log."""

from datetime import timezone
from functools import partial

from matplotlib import dates
from matplotlib.axes import Axes

from benchjson.analysis.plotted import trace
from benchjson.render import units
from benchjson.render.labels import metric_label
from benchjson.render.plots import canvas
from benchjson.render.plots.naming import split_shared, state_parts
from benchjson.results.identity import grouped
from benchjson.results.observations import Observation


def timeline_pages(points: list[Observation]) -> list[canvas.Page]:
    panels = [partial(_draw, run) for run in grouped(points, lambda point: point.file)]
    return canvas.grid_pages(panels, (3, 1), (12.0, 4.2))


def _draw(points: list[Observation], axes: Axes) -> None:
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
    label = " or ".join(sorted({metric_label(point.measured.source) for point in points}))
    axes.set_ylabel(
        f"{label} / the state's median" if relative else canvas.with_unit(label, symbol)
    )
    axes.set_title(
        canvas.wrap(f"{len(points)} states: {title}" if relative else title, 9), loc="left"
    )
    if len(points) > 1 and not relative:
        axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), markerscale=3)
