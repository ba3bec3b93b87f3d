"""Arithmetic rate against FLOPs per byte, with a panel per device and the roof that is known."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from benchjson.analysis.panels import MOST_SERIES, Arrangement, chunks, place
from benchjson.analysis.pivot import BENCHMARK, DEVICE, FILE
from benchjson.analysis.roofline import Peaks, Placed
from benchjson.render.labels import shared_parts
from benchjson.render.plots import canvas, ticks
from benchjson.render.plots.naming import headline_label, split_shared, state_parts
from benchjson.results.identity import grouped

_PANEL = (8.4, 4.6)
_MOST_NAMED = 12  # points in a panel

Limits = tuple[float, float]


def roofline_pages(placed: list[Placed], chosen: Arrangement) -> list[canvas.Page]:
    # Each part of a roof must come into view, however far from it the states lie.
    known = {one.peaks for one in placed} - {Peaks()}
    intensities = [one.intensity for one in placed] + [x for own in known for x in _ridge(own)]
    xs = ticks.log_limits([x * room for x in intensities for room in (0.7, 2)])
    rates = [one.point.value for one in placed] + [own.roof(xs[0] * 2) for own in known]
    rates += [own.flops for own in known if own.flops]
    ys = ticks.log_limits([y * room for y in rates for room in (0.8, 1.5)])

    def panel_of(one: Placed) -> object:
        return one.peaks, *map(place(one.point).get, (DEVICE, *chosen.panels))

    def series_of(one: Placed) -> object:
        own = place(one.point)
        texts = [name for name, value in own.items() if isinstance(value, str)]
        return tuple(map(own.get, (FILE, *chosen.series) if chosen.series else (BENCHMARK, *texts)))

    panels = [
        partial(_draw, chunk, xs, ys)
        for own in grouped(placed, panel_of)
        for chunk in chunks(grouped(own, series_of), MOST_SERIES)
    ]
    return canvas.grid_pages(panels, (3, 2 if len(panels) > 2 else 1), _PANEL)


def _draw(series: Sequence[list[Placed]], xs: Limits, ys: Limits, axes: Axes) -> None:
    parts = [state_parts([one.point for one in own]) for own in series]
    title, names = split_shared([shared_parts(own) for own in parts])
    points = [one.point for own in series for one in own]
    for number, own in enumerate(series):
        spots = [(one.intensity, one.point.value) for one in own]
        color, label = canvas.PALETTE[number], canvas.wrap(names[number], 2.4)
        axes.plot(*zip(*spots, strict=True), canvas.MARKERS[number], color=color, ms=5, label=label)
        if len(points) <= _MOST_NAMED:
            for spot, name in zip(spots, split_shared(parts[number])[1], strict=True):
                text = canvas.shorten(name, 24)
                axes.annotate(text, spot, (6, -2), textcoords="offset points", size=7)
    peaks = series[0][0].peaks
    limits = ((peaks.bandwidth, "B/s"), (peaks.flops, "FLOP/s"))
    if named := [ticks.quantity(peak, unit, 3) for peak, unit in limits if peak]:
        corners, label = [xs[0], *_ridge(peaks), xs[1]], "peak: " + "\nand ".join(named)
        axes.plot(corners, list(map(peaks.roof, corners)), "--", color=canvas.GREY, label=label)
    axes.set(xscale="log", yscale="log", xlim=xs, ylim=ys)
    ticks.label_quantities(axes.xaxis, None)
    ticks.label_quantities(axes.yaxis, "FLOP/s")
    axes.set_xlabel("FLOPs per byte")
    axes.set_ylabel(canvas.wrap(headline_label(points), 3.4))
    axes.set_title(canvas.wrap(title, 6.6), loc="left")
    if named or len(series) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))


def _ridge(peaks: Peaks) -> list[float]:
    """The intensity at which the roof turns flat, if it has both parts."""
    return [peaks.flops / peaks.bandwidth] if peaks.flops and peaks.bandwidth else []
