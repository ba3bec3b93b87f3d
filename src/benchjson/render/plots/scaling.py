"""A metric along an axis: a panel per benchmark, a line per run and setting of the other axes."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from benchjson.analysis.plotted import sweep_axis
from benchjson.render import units
from benchjson.render.plots import canvas
from benchjson.render.plots.naming import headline_label, split_shared, state_parts, stdev_share
from benchjson.render.plots.rows import bar_pages
from benchjson.results.identity import grouped
from benchjson.results.observations import Observation

Line = list[Observation]

_PANEL = (8.4, 4.0)
_MOST_LINES = 8
_MOST_TICKS = 9
_MOST_MARKERS = 30
_DASHES = ("-", "--", ":", "-.")


def scaling_pages(points: list[Observation], along: str | None) -> list[canvas.Page]:
    """Benchmarks with no axis to sweep become bars, so nothing is left out."""
    panels: list[Callable[[Axes], None]] = []
    unswept: list[Observation] = []
    for group in grouped(
        points, lambda p: (p.benchmark, p.device_id, frozenset(p.axes), p.measured.source)
    ):
        if axis := along or sweep_axis(group):
            panels += [partial(_draw, axis, lines) for lines in _facets(group, axis)]
        else:
            unswept += group
    pages = canvas.grid_pages(panels, (3, 2 if len(panels) > 2 else 1), _PANEL)
    return pages + [
        page for g in grouped(unswept, lambda p: p.measured.source) for page in bar_pages(g)
    ]


def _facets(points: list[Observation], axis: str) -> Iterator[Sequence[Line]]:
    """Split by the other axes, first to last, until every line can have its own style."""
    runs = len({point.file for point in points})
    others = [name for name in points[0].axes if name != axis]
    settings = grouped(points, partial(_setting, axis))
    room = min(len(canvas.PALETTE), max(1, _MOST_LINES // runs))
    varied = [name for name in others if len({p.axes[name] for p in points}) > 1]
    if len(settings) > room and len(varied) > 1:
        for part in grouped(points, lambda p: p.axes[varied[0]]):
            yield from _facets(part, axis)
        return
    for chunk in canvas.chunks(settings, room):
        lines = [line for setting in chunk for line in grouped(setting, lambda p: p.file)]
        yield from canvas.chunks(lines, len(canvas.PALETTE)) if len(chunk) == 1 else [lines]


def _draw(axis: str, lines: Sequence[Line], axes: Axes) -> None:
    points = [point for line in lines for point in line]
    first = points[0]
    values = [point.value for point in points]
    position, log_x = _set_x_axis(axes, axis, points)
    log_y = log_x and min(values) > 0 and max(values) > 8 * min(values)
    size, symbol = units.choose_scale(min(values) if log_y else max(values), first.measured.unit)

    title, names = split_shared(state_parts([line[0] for line in lines], axis))
    runs = list(dict.fromkeys(point.file for point in points))
    keys = list(dict.fromkeys(_setting(axis, line[0]) for line in lines))
    for line, name in zip(lines, names, strict=True):
        run, setting = runs.index(line[0].file), keys.index(_setting(axis, line[0]))
        style = setting if len(keys) > 1 else run
        line = sorted(line, key=lambda point: position[point.axes[axis]])
        xs = [position[point.axes[axis]] for point in line]
        ys = [point.value / size for point in line]
        color = canvas.PALETTE[style]
        axes.plot(
            xs,
            ys,
            color=color,
            linestyle=_DASHES[run % len(_DASHES)],
            marker=canvas.MARKERS[style],
            markersize=4,
            markevery=math.ceil(len(xs) / _MOST_MARKERS),
            label=canvas.wrap(name, 2.6),
        )
        bands = [stdev_share(point) * y for point, y in zip(line, ys, strict=True)]
        lows = [y - band for y, band in zip(ys, bands, strict=True)]
        highs = [y + band for y, band in zip(ys, bands, strict=True)]
        axes.fill_between(xs, lows, highs, color=color, alpha=0.2, linewidth=0)

    if log_y:
        axes.set_yscale("log")
        canvas.label_decades(axes.yaxis, max(values) / min(values))
    elif min(values) >= 0:
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    label = canvas.with_unit(headline_label(points), symbol)
    axes.set_ylabel(canvas.wrap(label + ", ±1 stdev", 3.2))
    axes.set_title(canvas.wrap(title, 6.6), loc="left")
    if len(lines) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))


def _set_x_axis(axes: Axes, axis: str, points: list[Observation]) -> tuple[dict[Any, float], bool]:
    """Where each value lies, and whether the scale is logarithmic."""
    values: list[Any] = list(dict.fromkeys(point.axes[axis] for point in points))
    axes.set_xlabel(canvas.wrap(axis, 5, 1))
    if any(isinstance(value, str) for value in values):
        step = math.ceil(len(values) / _MOST_MARKERS)
        labels = [canvas.shorten(str(value), 18) for value in values[::step]]
        tilt: dict[str, Any] = {"rotation": 90} if len(labels) * max(map(len, labels)) > 50 else {}
        axes.set_xticks(range(0, len(values), step), labels, **tilt)
        return {value: number for number, value in enumerate(values)}, False

    values.sort()
    declared = axis in points[0].pow2_axes
    powers = all(value > 0 and math.log2(value).is_integer() for value in values)
    log = values[0] > 0 and (declared or powers or values[-1] >= 100 * values[0])
    if powers:
        axes.set_xscale("log", base=2)
        ticks = values[:: math.ceil(len(values) / _MOST_TICKS)]
        texts = units.axis_labels(ticks, declared or values[-1] > 4096)
        axes.set_xticks([float(tick) for tick in ticks], [texts[tick] for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    elif log:
        axes.set_xscale("log")
        canvas.label_decades(axes.xaxis, values[-1] / values[0])
    else:
        whole = all(isinstance(value, int) for value in values)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=whole))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.6g}"))
    return {value: float(value) for value in values}, log


def _setting(axis: str, point: Observation) -> object:
    return point.key.without(axis)
