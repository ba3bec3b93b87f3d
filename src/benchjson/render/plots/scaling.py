"""A metric or a speed-up along an axis. Rivals share a panel, and panels share their scales."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from benchjson.analysis.panels import Arrangement, Mark, Panel, families, place, split_panels
from benchjson.analysis.pivot import BENCHMARK, FILE
from benchjson.analysis.plotted import sweep_axis
from benchjson.render import units
from benchjson.render.plots import canvas, ticks
from benchjson.render.plots.naming import band_label, headline_label, split_shared, state_parts
from benchjson.render.plots.rows import bar_pages
from benchjson.results.identity import grouped

_PANEL = (8.4, 4.0)
_MOST_TICKS = 9
_MOST_MARKERS = 30
_DASHES = ("-", "--", ":", "-.")


class _Sweep(NamedTuple):
    """What the panels of a family share, so that a place and a colour mean the same in each."""

    axis: str
    values: list[Any]
    colours: list[object]


class _Heights(NamedTuple):
    limits: tuple[float, float]
    log: bool


def scaling_pages(
    marks: list[Mark], chosen: Arrangement, baseline: str | None = None
) -> list[canvas.Page]:
    """With a `baseline`, the marks are speed-ups. Those with no axis to sweep become bars."""
    swept: list[tuple[_Sweep, Panel]] = []
    unswept: list[Mark] = []

    def axis_of(own: list[Mark]) -> str | None:
        taken = (*chosen.series, *chosen.panels)
        return chosen.along or sweep_axis([mark.point for mark in own], taken)

    for family in families(marks, chosen):
        benchmarks = grouped(family, lambda m: BENCHMARK in chosen.series or m.point.benchmark)
        for alike in grouped(((axis_of(own), own) for own in benchmarks), lambda item: item[0]):
            axis, own = alike[0][0], [mark for _, members in alike for mark in members]
            if axis is None:
                unswept += own
                continue
            panels = split_panels(own, chosen, axis)
            values = list(dict.fromkeys(mark.point.axes[axis] for mark in own))
            colours = list({key: None for panel in panels for key, _ in _styles(panel)})
            swept += [(_Sweep(axis, values, colours), panel) for panel in panels]

    drawers: list[Callable[[Axes], None]] = []
    # Benchmarks along other axes are not read against each other, and would only flatten the lines.
    for same in grouped(
        swept, lambda s: (s[0].axis, baseline or s[1].marks[0].point.measured.unit)
    ):
        heights = _heights([mark for _, panel in same for mark in panel.marks], baseline)
        drawers += [partial(_draw, sweep, panel, heights, baseline) for sweep, panel in same]
    pages = canvas.grid_pages(drawers, (3, 2 if len(drawers) > 2 else 1), _PANEL)
    for own in grouped(unswept, lambda mark: baseline or mark.point.measured.unit):
        pages += bar_pages(own, chosen, baseline)
    return pages


def _heights(marks: Sequence[Mark], baseline: str | None) -> _Heights:
    values = [mark.value for mark in marks]
    ends = [*values, *(end for mark in marks for end in mark.band or ())]
    if baseline is not None:
        return _Heights(ticks.log_limits([1.0, *ends]), True)
    if ticks.needs_log(values):
        return _Heights(ticks.log_limits(ends), True)
    return _Heights((min(0, *ends) * 1.08, max(0, *ends) * 1.08 or 1), False)


def _styles(panel: Panel) -> list[tuple[object, int]]:
    """For each line, what decides its colour, and its dash."""
    places = [place(line[0].point) for line in panel.lines]
    names = [name for name in panel.series if name != FILE] or [FILE]
    for by_colour in (names[:1], names):
        rest = [name for name in panel.series if name not in by_colour]
        keys = [tuple(map(own.get, rest)) for own in places]
        if len(dashes := list(dict.fromkeys(keys))) <= len(_DASHES):
            break
    colours = [
        (line[0].point.repeat, *map(own.get, by_colour))
        for line, own in zip(panel.lines, places, strict=True)
    ]
    if len(set(colours)) == 1 < len(colours):  # the dash alone would be hard to tell apart
        colours = [(1, *key) for key in keys]
    return [(colour, dashes.index(key)) for colour, key in zip(colours, keys, strict=True)]


def _draw(sweep: _Sweep, panel: Panel, heights: _Heights, baseline: str | None, axes: Axes) -> None:
    axis, points, styles = sweep.axis, [mark.point for mark in panel.marks], _styles(panel)
    position = _set_x_axis(axes, axis, sweep.values, axis in points[0].pow2_axes)
    colours = sweep.colours
    if len(colours) > len(canvas.PALETTE):
        colours = list(dict.fromkeys(colour for colour, _ in styles))
    title, names = split_shared(state_parts([line[0].point for line in panel.lines], axis))
    for line, name, (colour, dash) in zip(panel.lines, names, styles, strict=True):
        style = colours.index(colour) % len(canvas.PALETTE)
        line = sorted(line, key=lambda mark: position[mark.point.axes[axis]])
        xs = [position[mark.point.axes[axis]] for mark in line]
        axes.plot(
            xs,
            [mark.value for mark in line],
            color=canvas.PALETTE[style],
            linestyle=_DASHES[dash % len(_DASHES)],
            marker=canvas.MARKERS[style],
            markersize=4,
            markevery=math.ceil(len(xs) / _MOST_MARKERS),
            label=canvas.wrap(name, 2.6),
        )
        if any(mark.band for mark in line):
            lows, highs = zip(*(mark.band or (math.nan, math.nan) for mark in line), strict=True)
            axes.fill_between(xs, lows, highs, color=canvas.PALETTE[style], alpha=0.2, linewidth=0)

    ends = min(position.values()), max(position.values())
    axes.update_datalim([(end, heights.limits[1]) for end in ends])
    axes.set(yscale="log" if heights.log else "linear", ylim=heights.limits)
    axes.autoscale_view(scaley=False)
    label = headline_label(points)
    if baseline is None:
        ticks.label_quantities(axes.yaxis, points[0].measured.unit)
    else:
        axes.axhline(1, color=canvas.GREY, linewidth=1, zorder=1)
        ticks.label_ratios(axes.yaxis)
    band = band_label(panel.marks)
    texts = [baseline and f"speed-up over {baseline}", label, band and f"band: {band}"]
    axes.set_ylabel("\n".join(canvas.wrap(text, 3.8, 2) for text in texts if text))
    axes.set_title(canvas.wrap(title, 6.6), loc="left")
    if len(panel.lines) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), handlelength=3)


def _set_x_axis(axes: Axes, axis: str, values: list[Any], declared: bool) -> dict[Any, float]:
    """Where each value lies. `declared` says that the axis is one of powers of two."""
    axes.set_xlabel(canvas.wrap(axis, 5, 1))
    if any(isinstance(value, str) for value in values):
        step = math.ceil(len(values) / _MOST_MARKERS)
        labels = [canvas.shorten(str(value), 18) for value in values[::step]]
        tilt: dict[str, Any] = {"rotation": 90} if len(labels) * max(map(len, labels)) > 50 else {}
        axes.set_xticks(range(0, len(values), step), labels, **tilt)
        return {value: number for number, value in enumerate(values)}

    values = sorted(values)
    powers = all(value > 0 and math.log2(value).is_integer() for value in values)
    log = values[0] > 0 and (declared or powers or values[-1] >= 100 * values[0])
    if powers:
        axes.set_xscale("log", base=2)
        shown = values[:: math.ceil(len(values) / _MOST_TICKS)]
        texts = units.axis_labels(shown, declared or values[-1] > 4096)
        axes.set_xticks([float(tick) for tick in shown], [texts[tick] for tick in shown])
        axes.xaxis.set_minor_locator(NullLocator())
    elif log:
        axes.set_xscale("log")
        ticks.label_quantities(axes.xaxis, None)
    else:
        whole = all(isinstance(value, int) for value in values)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=whole))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: ticks.number(x)))
    return {value: float(value) for value in values}
